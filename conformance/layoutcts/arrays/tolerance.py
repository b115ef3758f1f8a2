"""How far a result may lie from the dense one. docs/check.md states the rules."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from layoutcts.arrays.frameworks import Output
from layoutcts.arrays.subjects import Array
from layoutcts.formats.numerics import Values

Outputs = Mapping[str, Output]

_WIDE_EPS = 2.0**-23
_WIDE_UNITS, _NARROW_UNITS = 1024, 4
_OUTLIER = 1000  # times the largest input. A mask's -1e9 must not set the scale for the other elements.
_MOVES, _SPREAD_FACTOR = 16, 4


class Difference(NamedTuple):
    output: str
    text: str
    allowed: float = 0.0  # at the element that the text names
    coordinate: tuple[int, ...] | None = None


def coarsest_eps(arrays: Sequence[Array], outputs: Outputs) -> float:
    return max([array.element.eps for array in arrays] + [output.element.eps for output in outputs.values()])


def default_share(eps: float) -> float:
    """Of the largest dense result, for the coarsest type of a call."""
    return eps * (_WIDE_UNITS if eps <= _WIDE_EPS else _NARROW_UNITS)


def _distance(first: Values, second: Values) -> Values:
    """0 between equal values and between NaNs, and infinite between a number and a NaN."""
    wide = np.result_type(first, second, np.float64)
    distance = np.abs(first.astype(wide) - second.astype(wide))
    # Integers beyond 2^53 may differ by less than float64 shows.
    distance = np.where(np.isnan(distance), np.inf, np.maximum(distance, 5e-324))
    return np.where((first == second) | (np.isnan(first) & np.isnan(second)), 0, distance)


def _magnitudes(values: Values) -> Values:
    return np.asarray(np.abs(values.astype(np.result_type(values, np.float64))))


def _largest(values: Values, below: float = np.inf) -> float:
    magnitudes = _magnitudes(values)
    return float(magnitudes.max(initial=0, where=magnitudes < below))


def _is_due_to_a_pole(got: Values, expected: Values, spread: Values, huge: float) -> Values:
    """A large result that a rounding error moves by a tenth may as well be infinite, as a singular matrix's are.

    If it moves by a huge amount too, it may be NaN, which is what a sum of such infinities gives.
    """
    magnitudes = _magnitudes(expected)
    may_be = (np.isinf(got) & (magnitudes >= 1)) | (~np.isfinite(got) & (spread >= huge))
    return np.asarray(may_be & (10 * spread >= magnitudes))


def _points_at_equal_values(got: Values, expected: Values, source: Values) -> bool:
    """Whether two arrays of indices differ only in their choice among ties, along some dim or in the flat array."""
    if got.dtype.kind not in "iu" or got.dtype.itemsize < 4 or min(got.min(), expected.min()) < 0:
        return False
    flat = [(source.reshape(-1), 0)] * (got.size == 1 or got.shape == (source.size,))
    for values, dim in [*flat, *((source, dim) for dim in range(source.ndim))]:
        rest = values.shape[:dim] + values.shape[dim + 1 :]
        if got.shape == rest:
            pair = [np.expand_dims(each, dim) for each in (got, expected)]
        elif got.ndim == values.ndim and got.shape[:dim] + got.shape[dim + 1 :] == rest:
            pair = [got, expected]
        else:
            continue
        if max(got.max(), expected.max()) < values.shape[dim] and np.diff(np.sort(pair[0], dim), axis=dim).all():
            first, second = (np.take_along_axis(values, each.astype(np.int64), dim) for each in pair)
            if np.array_equal(first, second):
                return True
    return False


class Tolerance:
    """Around one dense result. `dense_outputs` calls the function on other values, and gives None if it raises.

    Repeated values can make a result cancel to nothing. So where a broadcast repeats them, `plain` is the
    result without it, which shows the real scale.
    """

    def __init__(
        self,
        arrays: Sequence[Array],
        expected: Outputs,
        dense_outputs: Callable[[Sequence[Array]], Outputs | None],
        sum_eps: float,
        share: float | None,
        plain: Outputs | None,
    ) -> None:
        self._arrays, self._expected, self._dense_outputs = arrays, expected, dense_outputs
        self._eps = coarsest_eps(arrays, expected)
        self._is_strict = share is not None and share < default_share(self._eps)
        # The worst error of the longest sum that a result may hold, as a share of that sum.
        sizes = [array.values.size for array in arrays]
        fewest = min((output.values.size or 1 for output in expected.values()), default=1)
        terms = max([max(sizes) // fewest, *(size for array in arrays for size in array.values.shape)])
        error_per_term = min(self._eps, sum_eps) / 2
        self._share = max(default_share(self._eps), terms * error_per_term) if share is None else share
        # Equal terms all round the same way, even in a sum over several axes that no result's shape shows.
        self._sum_error = (max(sizes) if plain else terms) * error_per_term
        self._spread: dict[str, Values] = {}
        self._related: list[Outputs] = []
        self._moves = self._measured_spreads(plain)

    def difference(self, got: Outputs, from_reference: bool = False, moving: bool = True) -> Difference | None:
        """The first output that is wrong. A reference's results may have other types."""
        if got.keys() != self._expected.keys():
            return Difference("result", f"it gives {', '.join(got) or 'nothing'}, not {', '.join(self._expected)}")
        for name, (element, values) in got.items():
            expected = self._expected[name]
            if element != expected.element and not from_reference:
                return Difference(name, f"{name} has the type {element.name}, not {expected.element.name}")
            if values.shape == expected.values.shape and values.tobytes() == expected.values.tobytes():
                continue
            found = self._difference(name, values, from_reference)
            while found and moving and not self._is_strict and next(self._moves, False):
                found = self._difference(name, values, from_reference)
            if found:
                return found
        return None

    def _difference(self, name: str, other: Values, from_reference: bool) -> Difference | None:
        own, spread = self._expected[name], self._spread.get(name, np.zeros(()))
        got, expected = (own.values, other) if from_reference else (other, own.values)
        if got.shape != expected.shape:
            is_unstable = np.isinf(spread).all() and spread.ndim == 0
            return None if is_unstable else Difference(name, f"{name} has the shape {got.shape}, not {expected.shape}")
        allowed = _SPREAD_FACTOR * spread
        huge = _OUTLIER * max(1.0, *(_largest(array.values) for array in self._arrays))
        if own.element.eps:
            magnitudes = np.nan_to_num(_magnitudes(expected), posinf=0)
            alike = [expected, *(outputs[name].values for outputs in self._related if name in outputs)]
            largest = max(_largest(values, huge) for values in alike)
            allowed = allowed + self._share * np.maximum(magnitudes, largest)
        distance = _distance(got, expected)
        wrong = (distance > allowed) & ~_is_due_to_a_pole(got, expected, spread, huge)
        if not wrong.any():
            return None
        if not self._is_strict and any(_points_at_equal_values(got, expected, each.values) for each in self._arrays):
            return None
        at = tuple(map(int, np.unravel_index(np.argmax(np.where(wrong, distance, 0)), got.shape)))
        element = f"{name}{list(at) if at else ''} is {got[at]!s}, not {expected[at]!s}"
        text = f"{np.count_nonzero(wrong)} of {got.size} elements of {name} are wrong: {element}"
        return Difference(name, text, float(np.broadcast_to(allowed, got.shape)[at]), at)

    def _measured_spreads(self, plain: Outputs | None) -> Iterator[bool]:
        """Each step moves the inputs by a rounding error, and notes how far each result moves.

        This tells cancellation, singular matrices and results on the edge of a step from wrong ones.
        """
        generator, unmoved = np.random.default_rng(0), self._expected
        if plain:  # the expected gradients are then means, in which moves and large values cancel
            unmoved = self._dense_outputs(self._arrays) or unmoved
            self._related = [plain, unmoved]
        for step in range(_MOVES if any(array.element.eps for array in self._arrays) else 0):
            moved = [self._moved(array, generator, together=step % 4 == 3) for array in self._arrays]
            for name, output in (self._dense_outputs(moved) or {}).items():
                if name in unmoved:
                    expected = unmoved[name].values
                    is_alike = output.values.shape == expected.shape
                    distance = _distance(output.values, expected) if is_alike else np.array(np.inf)
                    before = self._spread.get(name, np.zeros(()))
                    if not is_alike or not (before.ndim == 0 and np.isinf(before)):
                        self._spread[name] = np.maximum(before, distance) if is_alike else distance
            yield True

    def _moved(self, array: Array, generator: np.random.Generator, together: bool) -> Array:
        eps = array.element.eps
        if not eps:
            return array
        reach = max(16 * eps if eps <= _WIDE_EPS else 2 * eps, min(self._sum_error, 0.25))
        factors = 1 + generator.uniform(-reach, reach, () if together else array.values.shape)
        return array._replace(values=array.element.rounded(array.values * factors))
