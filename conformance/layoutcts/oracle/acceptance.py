"""Which elements of an output are right, under strict numerics and then under a backend's allowances."""

from collections.abc import Callable

import numpy as np

from layoutcts.formats.dtypes import DTYPES, DType
from layoutcts.formats.numerics import Codes, Values, decode, encode, rounded
from layoutcts.oracle.intervals import NOWHERE, Interval

# These change the intervals themselves, so an oracle's `bounds` applies them.
WIDENING_ALLOWANCES = ("s32_via_f32", "reciprocal_scale", "int8_pair_saturation", "masked_row_nan")
# These are about a conversion, so they also widen the intervals of a graph that converts an inner tensor.
INNER_ALLOWANCES = ("double_rounding", "integer_truncates")


def _between(actual: Values, low: Values, high: Values, dtype: DType) -> Values:
    """Whether some value from low to high is stored as `actual`."""
    if dtype.name == "boolean":
        return np.where(actual != 0, (low != 0) | (high != 0), (low <= 0) & (high >= 0))
    floor, ceiling = rounded(low, dtype), rounded(high, dtype)
    overflows = np.isnan(floor) | np.isnan(ceiling)
    # An end that overflowed to NaN still lies beyond every finite value on its side.
    floor = np.where(np.isnan(floor), np.where(low > 0, np.inf, -np.inf), floor)
    ceiling = np.where(np.isnan(ceiling), np.where(high > 0, np.inf, -np.inf), ceiling)
    return np.where(np.isnan(actual), overflows, (floor <= actual) & (actual <= ceiling) & ~np.isnan(low))


def strictly_right(codes: Codes, expected: Codes, bounds: Interval, dtype: DType) -> Values:
    actual, usual = decode(codes, dtype), decode(expected, dtype)
    right = (codes == expected) | bounds.free | (np.isnan(actual) & np.isnan(usual))
    if dtype.has_nan:
        right |= np.isnan(bounds.low) & np.isnan(bounds.high) & np.isnan(actual)
    else:  # what a NaN becomes is then left free
        right |= np.isnan(bounds.low)
    if not bounds.signed_zero:
        right |= (actual == 0) & (usual == 0)
    if dtype.name == "boolean":
        return np.asarray(right | (codes <= 1) & _between(actual, bounds.low, bounds.high, dtype))
    wrong_zero = bounds.signed_zero & (actual == 0) & (usual == 0)
    inside = (bounds.low < bounds.high) & _between(actual, bounds.low, bounds.high, dtype)
    return np.asarray(right | inside & ~wrong_zero)


def code_limits(expected: Codes, bounds: Interval, dtype: DType) -> Codes:
    """A lowest and a highest code for each element, in two rows. Every code between them is strictly right.

    Codes are ordered by value, with both zeros of a float alike. What is right but lies in no such range, as another
    NaN does, is left to `strictly_right`.
    """
    ends = np.empty((2, *expected.shape), np.result_type(bounds.low, bounds.high))
    ends[0], ends[1] = bounds.low, bounds.high
    codes, is_range = encode(ends, dtype), (ends[0] < ends[1]) & (dtype.name != "boolean")
    if dtype.floating and dtype.bits == 8:  # some of these overflow to NaN
        is_range &= ~np.isnan(decode(codes, dtype)).any(axis=0)
    limits: Codes = np.where(is_range, codes, expected).reshape(2, -1)
    sign, ones = 1 << (dtype.bits - 1), (1 << dtype.bits) - 1
    if bounds.signed_zero and dtype.floating and dtype.lowest < 0:
        is_zero = (expected.reshape(-1) & (sign - 1)) == 0
        limits[:, is_zero] = [[1], [0]]  # no code but the usual one
    if bounds.free is not NOWHERE and np.any(bounds.free):
        widest = (0, ones) if dtype.lowest >= 0 else (ones if dtype.floating else sign, sign - 1)
        limits[:, np.broadcast_to(bounds.free, expected.shape).reshape(-1)] = np.array(widest, limits.dtype)[:, None]
    return limits


def _s32_saturates_low(actual: Values, bounds: Interval, dtype: DType) -> Values:
    return (bounds.high >= 2147483520) & (actual >= 2147483520) if dtype.name == "s32" else NOWHERE


def _double_rounding(actual: Values, bounds: Interval, dtype: DType) -> Values:
    allowed = NOWHERE
    if dtype.floating and dtype.bits < 32:
        for name in ("f32", "f16", "bf16") if dtype.bits <= 8 and dtype.name != "e8m0" else ("f32",):
            low, high = (rounded(end, DTYPES[name]) for end in bounds[:2])
            allowed = allowed | _between(actual, low, high, dtype) & _same_sign(actual, bounds)
    return allowed


def _same_sign(actual: Values, bounds: Interval) -> Values:
    """Keeps an allowance about rounding from excusing the sign of a zero too."""
    return np.asarray((actual != 0) | (not bounds.signed_zero) | (np.signbit(actual) == np.signbit(bounds.low)))


def _bf16_flush(actual: Values, bounds: Interval, dtype: DType) -> Values:
    subnormal = (bounds.low < 2.0**-126) & (bounds.high > -(2.0**-126))
    return subnormal & (actual == 0) & _same_sign(actual, bounds) if dtype.name == "bf16" else NOWHERE


def _zero_sign(actual: Values, bounds: Interval, dtype: DType) -> Values:
    return (actual == 0) & _between(actual, bounds.low, bounds.high, dtype) if dtype.floating else NOWHERE


def _e3m0_ties(actual: Values, bounds: Interval, dtype: DType) -> Values:
    if dtype.name != "f4_e3m0":
        return NOWHERE
    low, high = np.nextafter(bounds.low, -np.inf), np.nextafter(bounds.high, np.inf)
    return _between(actual, low, high, dtype) & _same_sign(actual, bounds)


def _e8m0_truncates(actual: Values, bounds: Interval, dtype: DType) -> Values:
    if dtype.name != "e8m0":
        return NOWHERE
    high = np.maximum(bounds.high, rounded(bounds.high, DTYPES["f32"]))  # it is f32's exponent that is rounded
    actual = np.where(np.isnan(actual), 2.0**128, actual)  # NaN is where the top binade rounds up to
    return np.asarray((bounds.low <= 0) | (actual > bounds.low / 2) & (actual <= high * 4 / 3))


def _e4m3_saturates(actual: Values, bounds: Interval, dtype: DType) -> Values:
    if dtype.name != "f8_e4m3":
        return NOWHERE
    above, below = bounds.high > dtype.highest, bounds.low < dtype.lowest
    return np.asarray(above & (actual == dtype.highest) | below & (actual == dtype.lowest))


def _integer_truncates(actual: Values, bounds: Interval, dtype: DType) -> Values:
    return _between(actual, np.trunc(bounds.low), np.trunc(bounds.high), dtype) if dtype.integer else NOWHERE


def _may_wrap(bounds: Interval, dtype: DType) -> Values:
    """Where a negative whole number, small enough to be known exactly, goes to an unsigned type."""
    low = bounds.low
    return np.asarray(
        (dtype.lowest == 0) & (low == bounds.high) & (low == np.trunc(low)) & (low < 0) & (low > -(2**53))
    )


def _unsigned_wraps(actual: Values, bounds: Interval, dtype: DType) -> Values:
    return _may_wrap(bounds, dtype) & (actual == bounds.low % 2.0**dtype.bits) if dtype.integer else NOWHERE


def _integer_overflow(actual: Values, bounds: Interval, dtype: DType) -> Values:
    beyond = (bounds.low <= dtype.lowest - 1.0) | (bounds.high >= dtype.highest + 1.0)
    return beyond & ~_may_wrap(bounds, dtype) if dtype.integer else NOWHERE


# What each allowance about the last conversion accepts.
CONVERSION_ALLOWANCES: dict[str, Callable[[Values, Interval, DType], Values]] = {
    "zero_sign": _zero_sign,
    "s32_saturates_low": _s32_saturates_low,
    "double_rounding": _double_rounding,
    "bf16_flush": _bf16_flush,
    "e3m0_ties": _e3m0_ties,
    "e8m0_truncates": _e8m0_truncates,
    "e4m3_saturates": _e4m3_saturates,
    "integer_truncates": _integer_truncates,
    "unsigned_wraps": _unsigned_wraps,
    "integer_overflow": _integer_overflow,
}
_STEPS = (
    *((name, True) for name in WIDENING_ALLOWANCES),
    *((name, False) for name in CONVERSION_ALLOWANCES),
    *((name, True) for name in INNER_ALLOWANCES),
)


def wrong_elements(
    codes: Codes,
    expected: Codes,
    dtype: DType,
    bounds_under: Callable[[frozenset[str]], Interval],
    declared: frozenset[str],
) -> tuple[Values, set[str], Interval]:
    """The elements that nothing excuses, the allowances that excused others, and the bounds that were applied."""
    used: set[str] = set()
    granted: frozenset[str] = frozenset()
    with np.errstate(all="ignore"):
        bounds = bounds_under(granted)
        wrong = ~strictly_right(codes, expected, bounds, dtype)
        for name, widens in _STEPS:
            if name not in declared or not wrong.any():
                continue
            excused = NOWHERE
            if widens:
                granted |= {name}
                if (wider := bounds_under(granted)) is not bounds:
                    bounds, excused = wider, strictly_right(codes, expected, wider, dtype)
            if name in CONVERSION_ALLOWANCES:
                # A backend that may lose the sign of a zero may also lose that of a zero that it has rounded to.
                judged = bounds._replace(signed_zero=False) if "zero_sign" in declared else bounds
                excused = excused | CONVERSION_ALLOWANCES[name](decode(codes, dtype), judged, dtype)
            if (wrong & excused).any():
                used.add(name)
                wrong = wrong & ~excused
    return wrong, used, bounds
