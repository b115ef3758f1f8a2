"""PReLU's declaration."""

from layoutcts.cases import constraints as shared
from layoutcts.cases.operands import BACKWARD, FORWARDS, PASSES, In, Out
from layoutcts.cases.operation import Operation

OPERATION = Operation(
    "prelu",
    "Multiplies each element that is not positive by a weight. The weights may be broadcast in any dims.",
    formula="dst = src if src > 0, else src * weights\n"
    "diff_src = diff_dst if src > 0, else diff_dst * weights\n"
    "diff_weights = sum(min(src, 0) * diff_dst) over the broadcast dims",
    example="prelu.forward/src=f32:ab:2x3/weights=f32:ab:1x3/dst=f32:ab:2x3",
    notes="The weights' gradient is summed in f32 or wider, in any order. It is 0 where src is empty.",
    reference=f"{__name__}_reference",
    operands=(
        In("src", "*d"),
        In("weights", "*d", broadcasts=True),
        Out("dst", "*d", only=FORWARDS),
        In("diff_dst", "*d", only=(BACKWARD,)),
        Out("diff_src", "*d", only=(BACKWARD,)),
        Out("diff_weights", "*d", "it has the dims of the weights", only=(BACKWARD,), derived=True),
    ),
    variants=PASSES,
    slots=("src", "weights diff_weights", "dst diff_dst diff_src"),
    types=("f32", "bf16", "s8", "u8 f32 u8", "f32 s8 f32", "bf16 f32 bf16"),
    derive=lambda shapes, params: {"diff_weights": shapes["weights"]},
    constraints=(
        *shared.WELL_FORMED,
        shared.given_in_forward("src"),
        shared.static_dims(),
        shared.DIMS_MATCH,
        shared.NO_ATTRIBUTES,
    ),
)
