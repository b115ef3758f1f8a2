"""Resampling's declaration."""

from layoutcts.cases import constraints as shared
from layoutcts.cases.case import Case
from layoutcts.cases.operands import BACKWARD, FORWARDS, PASSES, In, Out
from layoutcts.cases.operation import Attributes, Operation
from layoutcts.cases.parameters import Word


def has_one_empty_side(case: Case) -> bool:
    return len({0 in tensor.dims for tensor in case.tensors.values()}) > 1


OPERATION = Operation(
    "resampling",
    "Stretches or shrinks the spatial dims, by the nearest element or by linear interpolation.",
    formula="dst[n, c, o] = post_ops(algorithm(src[n, c], at (o + 0.5) * I / O - 0.5)), for sizes I of src, O of dst",
    example="resampling.inference/src=f32:abc:1x1x2/dst=f32:abc:1x1x4/algorithm=linear",
    notes=(
        "`nearest` rounds the position, with a tie going up. `linear` blends the two elements around it, one dim after "
        "another. Both keep to the ends of the source, and the backward pass is the transpose. A position is exact if "
        "O / gcd(I, O) is a power of two and I * O is at most 2^23. Otherwise position s may be off by 4u (s + 1), "
        "with u = 2^-24, which moves the weights by as much and lets `nearest` take either side of a tie. The sum "
        "itself has the bound of a sum of products. Beside an empty tensor, a result may hold anything."
    ),
    reference=f"{__name__}_reference",
    operands=(
        In("src", "n c *i", only=FORWARDS),
        Out("dst", "n c *o", only=FORWARDS),
        In("diff_dst", "n c *o", only=(BACKWARD,)),
        Out("diff_src", "n c *i", only=(BACKWARD,)),
    ),
    variants=PASSES,
    parameters=(Word("algorithm", "what is read at a position between elements", None, ("nearest", "linear")),),
    attributes=Attributes(post_ops=("sum", "eltwise", "binary")),
    axes="n c *i *o",
    ranks=range(3, 6),
    slots=("src diff_src", "dst diff_dst"),
    types=("f32", "bf16", "s8", "u8"),
    constraints=(
        *shared.WELL_FORMED,
        shared.given_layouts("src"),
        shared.static_dims(),
        shared.RANK_IN_RANGE,
        shared.DIMS_MATCH,
        shared.limit("only one of the two tensors is empty", has_one_empty_side),
        *shared.ATTRIBUTE_CONSTRAINTS,
        shared.UNQUANTIZED_INPUTS,
    ),
)
