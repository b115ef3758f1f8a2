"""Softmax's declaration."""

from layoutcts.cases import constraints as shared
from layoutcts.cases.constraints import limit
from layoutcts.cases.operands import BACKWARD, FORWARDS, PASSES, In, Out
from layoutcts.cases.operation import Attributes, Operation
from layoutcts.cases.parameters import Axis, Word
from layoutcts.formats.dtypes import DTYPES
from layoutcts.formats.tensor import ANY

OPERATION = Operation(
    "softmax",
    "Turns each row along one dim into probabilities, or into their logarithms.",
    formula="dst = post_ops(s_src * exp(src) / sum(exp(src))) / s_dst\n"
    "diff_src = dst * (diff_dst - sum(dst * diff_dst))",
    example="softmax.forward/src=f32:ab:2x3/dst=f32:ab:2x3/axis=1",
    notes="The sums run along `axis`. For `log_softmax`, the result is `src - log(sum(exp(src)))`, and the gradient "
    "`diff_dst - exp(dst) * sum(diff_dst)`. A probability may be off by 2^-14 of itself, for the exponential, plus a "
    "rounding for each term of the sum; a logarithm by as much of 1. A probability below 2^-120 may be 0. A row that "
    "is all -Inf may give anything.",
    reference=f"{__name__}_reference",
    operands=(
        In("src", "*d", only=FORWARDS),
        Out("dst", "*d", "the backward pass reads it", reversed_in=(BACKWARD,), in_place_of="src"),
        In("diff_dst", "*d", only=(BACKWARD,)),
        Out("diff_src", "*d", only=(BACKWARD,), in_place_of="diff_dst"),
    ),
    variants=PASSES,
    parameters=(
        Word("algorithm", "whether the result is a logarithm", "softmax", ("softmax", "log_softmax")),
        Axis("axis", "the dim along which the rows run"),
    ),
    attributes=Attributes({"src": (0,), "dst": (0,)}, post_ops=("eltwise", "binary")),
    slots=("src diff_src", "dst diff_dst"),
    types=("f32", "bf16", "f16", "bf16 f32"),
    constraints=(
        *shared.WELL_FORMED,
        shared.given_layouts("src"),
        shared.static_dims(),
        shared.DIMS_MATCH,
        limit(
            "the backward pass reads a dst that is `any`",
            lambda case: case.variant == BACKWARD and case.tensors["dst"].format == ANY,
        ),
        limit(
            "a gradient is no float",
            lambda case: case.variant == BACKWARD and not all(DTYPES[t.dtype].floating for t in case.tensors.values()),
        ),
        *shared.ATTRIBUTE_CONSTRAINTS,
        shared.UNQUANTIZED_INPUTS,
    ),
)
