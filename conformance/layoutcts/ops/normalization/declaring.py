"""What the declarations of the normalisations share."""

from layoutcts.cases import constraints as shared
from layoutcts.cases.case import Case
from layoutcts.cases.constraints import invalid, limit
from layoutcts.cases.operands import BACKWARD, FORWARDS, INFERENCE, In, Operand, Out
from layoutcts.cases.operation import Constraint, Demand, Operation
from layoutcts.cases.parameters import Flag, Number
from layoutcts.formats.dtypes import DTYPES
from layoutcts.formats.tensor import ANY

REFERENCE = "layoutcts.ops.normalization.reference"
PARAMETERS = (
    Number("eps", "what is added to the variance", 0.0625, (0.0625, 1e-5, 1.0)),
    Flag("global_stats", "the statistics are inputs, and constants to the backward pass"),
)
SLOTS = ("src diff_src", "dst diff_dst")

FORMULA = """h = (src - mean) / sqrt(variance + eps)
dst = {}
g = diff_dst * scale
diff_src = (g - avg(g) - h * avg(g * h)) / sqrt(variance + eps)
diff_scale = sum(diff_dst * h)
diff_shift = sum(diff_dst)"""
QUANTIZED = "post_ops(s_src * (scale * h + shift)) / s_dst"
NOTES = (
    "The variance is divided by the number of elements n, and `avg` runs over the same elements. With `global_stats`, "
    "both `avg` terms are left out. With q = (n + 3) / 2^24, the mean may be off by q avg(|src|) and the variance by "
    "4q avg(src^2), which allows one pass or two, in any order. The results may be off by what follows from that, plus "
    "a few roundings of their terms. The statistics of no elements are free."
)


def _has_statistics(case: Case) -> bool:
    return case.variant != INFERENCE or bool(case.params["global_stats"])


def _has_mean(case: Case) -> bool:
    return _has_statistics(case) and not case.params.get("rms")


def operands(data: str, statistics: str, derived: bool = False, shift_in: tuple[str, ...] = FORWARDS) -> list[Operand]:
    """From the axes of the data and of the statistics."""
    return [
        In("src", data),
        Out("dst", data, only=FORWARDS, in_place_of="src"),
        In("diff_dst", data, only=(BACKWARD,)),
        Out("diff_src", data, only=(BACKWARD,), in_place_of="diff_dst"),
        *(
            Out(role, statistics, reversed_in=(BACKWARD,), given_with="global_stats", needed=has, derived=derived)
            for role, has in (("mean", _has_mean), ("variance", _has_statistics))
        ),
        In("scale", "c", needed=False),
        In("shift", "c", only=shift_in, needed=False),
        Out("diff_scale", "c", only=(BACKWARD,), needed=False),
        Out("diff_shift", "c", only=(BACKWARD,), needed=False),
    ]


def _unused(op: Operation, case: Case) -> str:
    for operand in op.operands:
        if operand.role in case.tensors and callable(operand.needed) and not operand.needed(case):
            return f"this pass has no {operand.role} with these parameters"
    return ""


def _is_open(case: Case) -> bool:
    return case.tensors["src"].format == ANY


def _has_integer_gradient(case: Case) -> bool:
    return case.variant == BACKWARD and not all(
        DTYPES[case.tensors[role].dtype].floating for role in ("src", "diff_dst", "diff_src")
    )


def constraints(*own: Constraint) -> tuple[Constraint, ...]:
    return (
        *shared.WELL_FORMED,
        invalid("a forward pass's src is `any`", lambda case: case.variant != BACKWARD and _is_open(case)),
        limit("the backward pass's src is `any`", _is_open),
        shared.static_dims(),
        Constraint(Demand.REFUSE_EITHER_WAY, "a tensor is given that the parameters rule out", _unused),
        shared.RANK_IN_RANGE,
        *own,
        shared.DIMS_MATCH,
        limit("the rank is above 5", lambda case: len(case.tensors["src"].dims) > 5),
        limit("the backward pass has data that is no float", _has_integer_gradient),
        *shared.ATTRIBUTE_CONSTRAINTS,
        shared.UNQUANTIZED_INPUTS,
    )
