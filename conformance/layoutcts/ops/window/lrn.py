"""Local response normalisation's declaration."""

from layoutcts.cases import constraints as shared
from layoutcts.cases.operands import BACKWARD, FORWARD, FORWARDS, PASSES, In, Out
from layoutcts.cases.operation import Operation
from layoutcts.cases.parameters import Integer, Number, Word

OPERATION = Operation(
    "lrn",
    "Local response normalisation: divides each element by a power of the sum of its neighbours' squares.",
    formula="dst = src * (k + alpha / count * sum(src^2 over the window))^-beta",
    example="lrn.inference/src=f32:ab:1x4/dst=f32:ab:1x4/algorithm=across_channels/size=3",
    notes=(
        "The window reaches (size - 1) // 2 elements to either side, and is cut off at the edges. `across_channels` "
        "runs along dim 1, with a count of `size`. `within_channel` covers every spatial dim, with a count of `size` "
        "to the power of their number. The power may be off by 2^-14 of itself, on top of the bounds of the sums. "
        "A result may hold anything where the base is not positive, or the power is outside 2^-100 to 2^100."
    ),
    reference=f"{__name__}_reference",
    operands=(
        In("src", "n c *i"),
        Out("dst", "n c *i", only=FORWARDS),
        In("diff_dst", "n c *i", only=(BACKWARD,)),
        Out("diff_src", "n c *i", only=(BACKWARD,)),
        Out("workspace", "", "where training may keep its sums", only=(FORWARD, BACKWARD)),
    ),
    variants=PASSES,
    parameters=(
        Word("algorithm", "the dims that the window runs along", None, ("across_channels", "within_channel")),
        Integer("size", "of the window", 5, (5, 3, 5, 1, 2, 4, 7)),
        Number("alpha", "scales the mean of the squares", 1.0, (1.0, 0.5, 3.0)),
        Number("beta", "the exponent", 0.75, (0.75, 0.75, 0.5, 1.0, 1.25)),
        Number("k", "is added to the scaled mean", 1.0, (1.0, 2.0, 0.25)),
    ),
    ranks=range(2, 6),
    slots=("src diff_src", "dst diff_dst"),
    types=("f32", "bf16", "f16"),
    constraints=(
        *shared.WELL_FORMED,
        shared.given_layouts("src"),
        shared.static_dims(),
        shared.invalid("the rank is below 2", lambda case: len(case.tensors["src"].dims) < 2),
        shared.DIMS_MATCH,
        shared.limit("the rank is above 5", lambda case: len(case.tensors["src"].dims) > 5),
        shared.NO_ATTRIBUTES,
    ),
)
