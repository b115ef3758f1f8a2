"""Eltwise's declaration."""

from layoutcts.cases import constraints as shared
from layoutcts.cases.case import ELTWISE_ALGORITHMS, Case
from layoutcts.cases.constraints import invalid, limit
from layoutcts.cases.operands import BACKWARD, FORWARDS, PASSES, In, Out
from layoutcts.cases.operation import Attributes, Operation
from layoutcts.cases.parameters import Flag, Number, Word
from layoutcts.formats.dtypes import DTYPES

# The algorithms whose slope can be told from their result.
USING_DST = ("relu", "tanh", "elu", "sqrt", "logistic", "exp", "clip_v2")


def data_role(case: Case) -> str:
    """The tensor that the function, or its slope, is taken of."""
    return "dst" if case.variant == BACKWARD and case.params["use_dst"] else "src"


def _is_not_invertible(case: Case) -> bool:
    algorithm, alpha = case.params["algorithm"], case.params["alpha"]
    return case.params["use_dst"] and (algorithm not in USING_DST or (algorithm in ("relu", "elu") and alpha < 0))


def _clips_to_nothing(case: Case) -> bool:
    return case.params["algorithm"] in ("clip", "clip_v2") and case.params["alpha"] > case.params["beta"]


def _has_unusual_type(case: Case) -> bool:
    algorithm, dtype = case.params["algorithm"], DTYPES[case.tensors[data_role(case)].dtype]
    if algorithm == "round":
        return dtype.name != "f32"
    return dtype.integer and (case.params["use_dst"] or algorithm not in ("relu", "linear", "clip"))


OPERATION = Operation(
    "eltwise",
    "Applies one function to each element.",
    formula="dst = post_ops(algorithm(src, alpha, beta))\ndiff_src = diff_dst * algorithm'(src, alpha, beta)",
    example="eltwise.forward/src=f32:ab:2x3/dst=f32:ab:2x3/algorithm=relu/alpha=0.25",
    notes="The functions and their tolerance are those of the post-ops of the same names. A slope that needs more "
    "than sums and products may be off by 2^-14 of the larger of 1 and itself. At a kink, relu and elu have their "
    "slope on the left, hardswish has that of its outer pieces, and abs, clip_v2 and hardsigmoid have 0; "
    "clip has 0 at alpha and 1 at beta.",
    reference=f"{__name__}_reference",
    operands=(
        In("src", "*d", needed=lambda case: data_role(case) == "src"),
        Out(
            "dst",
            "*d",
            "with use_dst, the backward pass reads it in place of src",
            reversed_in=(BACKWARD,),
            needed=lambda case: case.variant in FORWARDS or case.params["use_dst"],
            in_place_of="src",
        ),
        In("diff_dst", "*d", only=(BACKWARD,)),
        Out("diff_src", "*d", only=(BACKWARD,), in_place_of="diff_dst"),
    ),
    variants=PASSES,
    parameters=(
        Word("algorithm", "the function", None, ELTWISE_ALGORITHMS),
        Number("alpha", "its first constant", 0.0, (0.25, 0.0, 1.0, -2.0)),
        Number("beta", "its second constant", 0.0, (0.5, 0.0, 2.0, 3.0, -1.0)),
        Flag("use_dst", "the backward pass takes the slope from dst"),
    ),
    attributes=Attributes(post_ops=("binary",)),
    slots=("src diff_src", "dst diff_dst"),
    types=("f32", "bf16", "s8", "u8", "f16", "s32", "f32 s8"),
    constraints=(
        *shared.WELL_FORMED,
        shared.given_in_forward("src"),
        invalid("a backward pass has both src and dst", lambda c: {"src", "dst", "diff_src"} <= c.tensors.keys()),
        invalid("alpha is above beta in a clip", _clips_to_nothing),
        invalid("use_dst is set, but dst does not tell the slope", _is_not_invertible),
        invalid("round has no backward pass", lambda c: c.variant == BACKWARD and c.params["algorithm"] == "round"),
        shared.static_dims(),
        shared.DIMS_MATCH,
        limit("integers meet more than relu, linear or clip; or round meets another type than f32", _has_unusual_type),
        *shared.ATTRIBUTE_CONSTRAINTS,
        shared.UNQUANTIZED_INPUTS,
    ),
)
