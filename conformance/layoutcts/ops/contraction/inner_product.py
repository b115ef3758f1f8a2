"""Inner product's declaration."""

from math import prod

from layoutcts.cases import constraints as shared
from layoutcts.cases.case import Case
from layoutcts.cases.constraints import invalid, limit
from layoutcts.cases.operands import In, Out
from layoutcts.cases.operation import Attributes, Operation
from layoutcts.formats.tensor import ANY

FORWARD, BACKWARD_DATA, BACKWARD_WEIGHTS = PASSES = ("forward", "backward_data", "backward_weights")

# The two tensors that each pass multiplies.
FACTORS = {FORWARD: ("src", "weights"), BACKWARD_DATA: ("dst", "weights"), BACKWARD_WEIGHTS: ("dst", "src")}
_FLOATS = ("f32", "bf16", "f16", "f8_e5m2", "f8_e4m3")


def _has_no_accumulator(case: Case) -> bool:
    first, second = [case.tensors[role].dtype for role in FACTORS[case.variant]]
    int8 = case.variant == FORWARD and first in ("u8", "s8") and second == "s8"
    return not int8 and not (first in _FLOATS and second in _FLOATS)


def _speed_heading(case: Case) -> str:
    if case.variant not in FACTORS or any(each.format != ANY for role, each in case.tensors.items() if role != "bias"):
        return "inner product on given layouts, against tuned kernels"
    first = case.tensors.get(FACTORS[case.variant][0])
    types = first.dtype if first and first.dtype not in ("s8", "u8") else "int8"
    return f"inner product with any, {types} {case.variant}"


OPERATION = Operation(
    "inner_product",
    "A fully connected layer, and its two gradients. A gradient goes under the role of its tensor.",
    formula="dst[n, o] = post_ops(s_src * s_weights[o] * sum(src[n, c, k] * weights[o, c, k]) + bias[o]) / s_dst",
    example="inner_product.forward/src=f32:ab:1x3/weights=f32:ab:2x3/bias=f32:a:2/dst=f32:ab:1x2",
    reference=f"{__name__}_reference",
    operands=(
        In("src", "n c *k", reversed_in=(BACKWARD_DATA,)),
        In("weights", "o c *k", reversed_in=(BACKWARD_WEIGHTS,)),
        In("bias", "o", reversed_in=(BACKWARD_WEIGHTS,), needed=False, is_addend=True),
        Out("dst", "n o", reversed_in=(BACKWARD_DATA, BACKWARD_WEIGHTS)),
    ),
    variants=PASSES,
    attributes=Attributes({"src": (0,), "weights": (0, 1), "dst": (0,)}, {}, ("sum", "eltwise", "binary", "prelu")),
    axes="n o c *k",
    ranks=range(2, 6),
    slots=("src", "weights", "dst"),
    types=("f32", "bf16", "u8 s8 u8"),
    multiply_adds=lambda case: case.tensors["src"].dims[0] * prod(case.tensors["weights"].dims),
    speed_heading=_speed_heading,
    constraints=(
        *shared.WELL_FORMED,
        shared.static_dims(),
        shared.DIMS_MATCH,
        invalid("the weights are empty", lambda case: 0 in case.tensors["weights"].dims),
        limit("the rank is above 5", lambda case: len(case.tensors["src"].dims) > 5),
        limit("the data gradient has a bias", lambda case: case.variant == BACKWARD_DATA and "bias" in case.tensors),
        limit("no accumulator is defined for these types", _has_no_accumulator),
        *shared.ATTRIBUTE_CONSTRAINTS,
    ),
)
