"""Derived tolerances: every result that f32 arithmetic may give, as an interval.

Each step keeps the hull of its exact and its rounded result. Rounding is monotonic, so that covers fused
multiply-adds and wider intermediates, and where the data is exact the interval is a single value.
"""

from collections.abc import Callable
from functools import reduce
from math import prod
from typing import NamedTuple

import numpy as np

from layoutcts.cases.case import COMPARISONS
from layoutcts.formats.dtypes import DTYPES
from layoutcts.formats.numerics import Codes, Values, decode
from layoutcts.formats.tags import Dims
from layoutcts.oracle.arithmetic import UFUNCS, Arithmetic
from layoutcts.oracle.eltwise import TRANSCENDENTAL, TRANSCENDENTAL_ERROR, TURNING_POINTS

UNIT_ROUNDOFF = 2.0**-24
NOWHERE = np.array(False)


class Interval(NamedTuple):
    """Arrays that broadcast together. Where both ends are NaN, the result is NaN."""

    low: Values
    high: Values
    free: Values = NOWHERE  # where any result is allowed
    signed_zero: bool = False  # whether the sign of a zero is judged

    @property
    def ends(self) -> tuple[Values, ...]:
        """Just one, where the value is known exactly."""
        return (self.low,) if self.low is self.high else (self.low, self.high)

    def map(self, function: Callable[[Values], Values]) -> "Interval":
        """Rearranged, as by a reshape."""
        low, high, free = map(function, np.broadcast_arrays(self.low, self.high, self.free))
        return Interval(low, high, free)

    def flat(self, dims: Dims) -> "Interval":
        """With an entry for each element of a tensor, in row-major order."""
        low, high, free = (np.broadcast_to(part, dims).reshape(-1) for part in self[:3])
        return Interval(low, high, free, self.signed_zero)

    def at(self, dims: Dims, elements: Values) -> "Interval":
        """With an entry for each of these elements of a tensor, which count in row-major order."""
        low, high, free, signed_zero = self.flat(dims)
        return Interval(low[elements], high[elements], free[elements], signed_zero)


def _to_f32(values: Values) -> Values:
    return np.asarray(values, np.float32)


def hull(results: list[Values], free: Values = NOWHERE) -> Interval:
    """The smallest interval with the results and their roundings to f32."""
    if len(results) == 1:
        only, near = results[0], _to_f32(results[0])
        if not np.count_nonzero(only != near):
            return Interval(only, only, free)
        return Interval(np.minimum(only, near), np.maximum(only, near), free)
    low, high = reduce(np.minimum, results), reduce(np.maximum, results)
    if np.count_nonzero(some_nan := np.isnan(low)):
        free = free | some_nan & ~reduce(np.logical_and, map(np.isnan, results))
    return Interval(np.minimum(low, _to_f32(low)), np.maximum(high, _to_f32(high)), free)


def union(*options: Interval) -> Interval:
    ends = [end for option in options for end in option.ends]
    return hull(ends, reduce(np.logical_or, (option.free for option in options)))


def approximated(function: Callable[[Values], Values], x: Interval, turn: float | None = None) -> Interval:
    """A function that kernels approximate. It is monotonic on either side of `turn`, or x is a few roundings wide."""
    between = () if turn is None or x.low is x.high else (np.clip(turn, x.low, x.high),)
    ends = hull([function(point) for point in (*x.ends, *between)])
    size = np.maximum(np.abs(ends.low), np.abs(ends.high))
    error = TRANSCENDENTAL_ERROR * np.maximum(size, 1)
    unbounded = ~(size < 2.0**126) | ~np.isfinite(x.low + x.high)
    return Interval(ends.low - error, ends.high + error, x.free | unbounded)


def unless_power_overflows(result: Interval, x: Interval, *exponents: float) -> Interval:
    """A kernel takes a power before its factor, so the power may overflow where their product would not."""
    overflows = [~(np.abs(end) ** exponent < 2.0**126) for end in x.ends for exponent in exponents]
    return result._replace(free=reduce(np.logical_or, overflows, result.free))


def accumulation_error(terms: int) -> float:
    """Of a sum of products in f32 in any order, relative to the sum of their magnitudes."""
    return terms * UNIT_ROUNDOFF / (1 - terms * UNIT_ROUNDOFF) if terms < 2**23 else np.inf


def quantum(values: Values) -> float:
    """The largest power of two that divides every value."""
    sizes = np.abs(values, dtype=np.float64).reshape(-1)
    bits = sizes.view(np.uint64)
    # Clearing the lowest set bit of a fraction takes off just what that bit is worth. A power of two has none.
    steps = np.where(bits << 12, sizes - (bits & bits - 1).view(np.float64), sizes)
    return float(steps[steps > 0].min(initial=2.0**100))


def bounded_dot(a: Interval, b: Interval, more: Values | float = 0.0, roundings: int = 1) -> Interval:
    """A matrix product in f32 in any order, by midpoints and radii.

    `more` is the size of a further term, which the caller adds; `roundings` come on top of one for each term.
    """
    middles, radii, nan, free = [], [], NOWHERE, NOWHERE
    for x, axis in ((a, -1), (b, -2)):
        middle, radius = (x.low + x.high) / 2, (x.high - x.low) / 2
        if not (finite := np.isfinite(radius)).all() or x.free.any():
            is_nan = np.isnan(x.low) & np.isnan(x.high)
            nan = nan | is_nan.any(axis, keepdims=True)
            free = free | (x.free | ~finite & ~is_nan).any(axis, keepdims=True)
            middle, radius = np.where(finite, middle, 0), np.where(finite, radius, 0)
        middles.append(middle)
        radii.append(radius)
    left, right = map(np.abs, middles)
    centre, least = middles[0] @ middles[1], left @ right
    uncertain = radii[0].any() or radii[1].any()
    most = (left + radii[0]) @ (right + radii[1]) if uncertain else least
    error = most - least + accumulation_error(left.shape[-1] + roundings) * (most + more)
    if not uncertain:  # if every partial sum fits in 24 bits, no order rounds at all
        step = min(quantum(middles[0]) * quantum(middles[1]), quantum(np.atleast_1d(more)))
        error = np.where(most + more <= 2**24 * step, 0, error)
    centre = np.where(nan, np.nan, centre) if nan.any() else centre
    return Interval(centre - error, centre + error, free | ~(most < 2.0**127))


def biased_dot(a: Interval, b: Interval, bias: Interval, roundings: int) -> Interval:
    """With a bias as one more term of each sum, which it broadcasts against."""
    product = bounded_dot(a, b, np.maximum(np.abs(bias.low), np.abs(bias.high)), roundings)
    return hull([product.low + bias.low, product.high + bias.high], product.free | bias.free)


class Intervals(Arithmetic[Interval]):
    def __init__(self, allowances: frozenset[str]) -> None:
        self._allowances = allowances

    def load(self, codes: Codes, dtype: str) -> Interval:
        values = decode(codes, DTYPES[dtype])
        if DTYPES[dtype].precision <= 24:  # f32 holds it exactly
            return Interval(values, values)
        if dtype != "s64":
            return hull([values])
        # From 2^53 on, decoding has rounded: the integer itself lies somewhere between the neighbours.
        return hull([np.where(np.abs(values) < 2**53, values, np.nextafter(values, end)) for end in (-np.inf, np.inf)])

    def exactly(self, values: Values) -> Interval:
        return hull([np.asarray(values, np.float64)])

    def constant(self, value: float) -> Interval:
        number = np.array(np.float32(value), np.float64)
        return Interval(number, number)

    def binary(self, algorithm: str, left: Interval, right: Interval) -> Interval:
        corners = [np.asarray(UFUNCS[algorithm](x, y), np.float64) for x in left.ends for y in right.ends]
        free = left.free | right.free
        if algorithm in ("max", "min", "ge", "gt"):
            free = free | np.isnan(left.low) | np.isnan(right.low)
        if algorithm == "div":
            free = free | ((right.low < right.high) & (right.low <= 0) & (right.high >= 0))
        if algorithm in COMPARISONS:  # the sides may be equal somewhere between the corners
            meet = (left.low <= right.high) & (right.low <= left.high)
            corners.append(np.where(meet, float(UFUNCS[algorithm](0, 0)), corners[0]))
        return hull(corners, free)

    def select(self, condition: Interval, chosen: Interval, otherwise: Interval) -> Interval:
        def under(end: Values) -> Interval:
            low, high, free = (np.where(end != 0, x, y) for x, y in zip(chosen[:3], otherwise[:3], strict=True))
            return Interval(low, high, free)

        either = union(under(condition.low), under(condition.high))
        return either._replace(free=either.free | condition.free)

    def rounded(self, function: Callable[[Values], Values], x: Interval) -> Interval:
        return hull([function(x.low), function(x.high)], x.free)

    def transcendental(self, algorithm: str, x: Interval, alpha: float, beta: float) -> Interval:
        # x may be wide, as after a tie that can go either way.
        turn = TURNING_POINTS[algorithm](alpha) if algorithm in TURNING_POINTS else None
        result = approximated(lambda end: TRANSCENDENTAL[algorithm](end, alpha, beta), x, turn)
        return unless_power_overflows(result, x, beta) if algorithm == "pow" else result

    def unscale(self, x: Interval, scale: Interval) -> Interval:
        quotient = self.binary("div", x, scale)
        if "reciprocal_scale" not in self._allowances:
            return quotient
        # The reciprocal, its product with the other scales and the last product are a rounding each.
        error = np.where(np.frexp(scale.low)[0] == 0.5, 0, 4 * UNIT_ROUNDOFF)
        ends = [end * (1 + sign * error) for end in quotient[:2] for sign in (-1, 1)]
        return hull(ends, quotient.free)

    def dot(self, left: Values, right: Values, integers: bool) -> Interval:
        if not integers:
            return bounded_dot(Interval(left, left), Interval(right, right))
        exact = left @ right
        return hull([exact], self._may_saturate(left, right) | (np.abs(exact) >= 2**31))

    def total(self, x: Interval, axes: tuple[int, ...], keep_dims: bool = True) -> Interval:
        low, high, free = np.broadcast_arrays(*x[:3])
        magnitude = np.maximum(np.abs(low), np.abs(high)).sum(axes, keepdims=keep_dims)
        error = accumulation_error(prod(low.shape[axis] for axis in axes)) * magnitude
        if np.array_equal(low, high):  # if every partial sum fits in 24 bits, no order rounds at all
            error = np.where(magnitude <= 2**24 * quantum(low), 0, error)
        free = free.any(axes, keepdims=keep_dims) | ~(magnitude < 2.0**127)
        return Interval(low.sum(axes, keepdims=keep_dims) - error, high.sum(axes, keepdims=keep_dims) + error, free)

    def rearranged(self, function: Callable[..., Values], *arrays: Interval) -> Interval:
        # What is free is the widest of intervals, which is then free wherever it goes.
        low = function(*(np.where(x.free, -np.inf, x.low) for x in arrays))
        high = function(*(np.where(x.free, np.inf, x.high) for x in arrays))
        return Interval(low, high, (low == -np.inf) & (high == np.inf))

    def either(self, usual: Interval, *others: Interval) -> Interval:
        return union(usual, *others)

    def unless(self, undefined: Values, x: Interval) -> Interval:
        return x._replace(free=x.free | undefined)

    def derived(
        self, x: Interval, usual: Callable[[Values], Values], bounds: Callable[[Interval], Interval]
    ) -> Interval:
        return bounds(x)

    def _may_saturate(self, left: Values, right: Values) -> Values:
        if "int8_pair_saturation" not in self._allowances:
            return NOWHERE
        # Such kernels shift a signed source by 128 first, and pair products in an order of their own.
        largest = left.max(axis=-1, initial=0, keepdims=True) + 128 * (left.min(initial=0) < 0)
        return np.asarray(2 * largest * np.abs(right).max(axis=-2, initial=0, keepdims=True) > 32767)
