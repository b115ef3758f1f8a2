"""The data and the mathematics that matrix products share."""

from layoutcts.cases.case import Case
from layoutcts.formats.dtypes import DTYPES
from layoutcts.formats.numerics import Values
from layoutcts.oracle import data
from layoutcts.oracle.arithmetic import Arithmetic, N
from layoutcts.oracle.attributes import Evaluation, has_transcendental
from layoutcts.oracle.intervals import Interval, biased_dot


def factor_pools(case: Case, first_role: str, output_role: str, terms: int) -> tuple[data.Pool, data.Pool]:
    """By default small integers, whose sums are exact in any order and seldom saturate the output."""
    first, output = (DTYPES[case.tensors[role].dtype] for role in (first_role, output_role))
    if case.setup.data != "exact":
        if first.floating:
            return data.precise(-2, 2), data.precise(-2, 2)
        # With weights of 7 bits, a pair of products fits in s16 whatever the source.
        return data.grid(-128, 255), data.grid(-64, 63) if case.setup.data == "precise" else data.grid(-128, 127)
    if has_transcendental(case):
        return data.sparse(-1, 1, _one_in(terms, 4)), data.grid(-2, 2, 0.25)
    if output.bits <= 8:
        return data.sparse(-2, 4, _one_in(terms, 32)), data.grid(-2, 3)
    if output.bits == 16 or terms > 2**12:
        return data.grid(-4, 4), data.grid(-3, 3)
    return data.grid(-32, 200 if first.name == "u8" else 32), data.grid(-16, 16)


def bias_pool(case: Case) -> data.Pool:
    return data.precise(-2, 2) if case.setup.data == "precise" else data.grid(-8, 12, 0.5)


def _one_in(terms: int, kept: int) -> int:
    return 1 << min(12, ((terms - 1) // kept).bit_length())


def are_integers(case: Case, roles: tuple[str, ...]) -> bool:
    return not any(DTYPES[case.tensors[role].dtype].floating for role in roles)


def factor(problem: Evaluation[N], role: str, scaled: bool) -> Values:
    """An input less its zero points; and times its scales, where those belong inside the sum."""
    values = problem.values(role)
    if (zero_points := problem.parameter_values("zero_points", role)) is not None:
        values = values - zero_points
    if scaled and (scales := problem.parameter_values("scales", role)) is not None:
        values = values * scales
    return values


def float_product(math: Arithmetic[N], left: Values, right: Values, bias: N | None, inner_scales: int = 0) -> N:
    """A kernel may start its accumulator at the bias, so the bias is one more term of the sum.

    Each of the scales that the factors already hold is a rounding, on whichever side of the sum a kernel applies it.
    """
    roundings = 1 + (bias is not None) + inner_scales
    return math.derived(
        math.constant(0) if bias is None else bias,
        lambda start: left @ right + start,
        lambda start: biased_dot(Interval(left, left), Interval(right, right), start, roundings),
    )


def scaled_product(
    math: Arithmetic[N], left: Values, right: Values, integers: bool, scales: list[N | None], bias: N | None
) -> N:
    """The product, times the two factors' scales that are the same for all terms of a sum, plus the bias."""
    is_scaled = any(scale is not None for scale in scales)
    if not integers and not is_scaled:
        return float_product(math, left, right, bias)
    value = math.dot(left, right, integers)
    if is_scaled:
        value = math.scale_twice(value, *(math.constant(1) if scale is None else scale for scale in scales))
    return value if bias is None else math.add(value, bias)
