"""Weighted sums that work on one dim after another, such as an average over a window or an interpolation."""

from collections.abc import Mapping
from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from layoutcts.cases.windows import Window
from layoutcts.formats.numerics import Values
from layoutcts.oracle.arithmetic import Arithmetic, N
from layoutcts.oracle.intervals import Interval, accumulation_error, quantum
from layoutcts.oracle.windows import positions_along


class Taps(NamedTuple):
    """What each output along a dim reads. Each array has a row for each output, and a column for each tap."""

    size: int  # of the source
    positions: Values
    weights: Values  # never negative; 0 for a tap that is not used
    slack: Values  # by how much a right kernel's weight may differ

    def transposed(self) -> "Taps":
        """The taps of the backward pass."""
        outputs, columns = np.nonzero(self.weights + self.slack)
        order = np.argsort(self.positions[outputs, columns], kind="stable")
        outputs, columns = outputs[order], columns[order]
        rows = self.positions[outputs, columns]
        places = np.arange(rows.size) - np.searchsorted(rows, rows)

        def table(entries: Values) -> Values:
            made = np.zeros((self.size, places.max(initial=-1) + 1), entries.dtype)
            made[rows, places] = entries
            return made

        weights, slack = self.weights[outputs, columns], self.slack[outputs, columns]
        return Taps(len(self.positions), table(outputs), table(weights), table(slack))


@lru_cache(maxsize=64)
def window_taps(window: Window) -> Taps:
    """A weight of 1 for each position of a window that lies in the source."""
    positions = positions_along(window, backward=False)
    inside = positions >= 0
    return Taps(window.size, positions * inside, inside.astype(np.float64), np.zeros(positions.shape))


def _sums(x: Values, taps_by_dim: Mapping[int, Taps], with_slack: bool = False) -> Values:
    # The dims that shrink come first, to keep the arrays small.
    for dim, taps in sorted(taps_by_dim.items(), key=lambda item: len(item[1].positions) - item[1].size):
        weights = taps.weights + taps.slack if with_slack else taps.weights
        rows = x.swapaxes(0, dim)  # in front, it leaves NumPy long inner loops
        rest = rows.shape[1:]
        read = rows.reshape(taps.size, prod(rest)).take(taps.positions, 0)
        x = np.einsum("otb,ot->ob", read, weights).reshape(len(weights), *rest).swapaxes(0, dim)
    return np.ascontiguousarray(x)


def weighted_sums(math: Arithmetic[N], x: N, taps_by_dim: Mapping[int, Taps]) -> N:
    """In any order, with the weights applied to each term or to any partial sum, by a product or a quotient."""

    def bounds(x: Interval) -> Interval:
        sizes = np.maximum(np.abs(x.low), np.abs(x.high))
        usual_size = _sums(sizes, taps_by_dim)
        has_slack = any(taps.slack.any() for taps in taps_by_dim.values())
        largest = _sums(sizes, taps_by_dim, with_slack=True) if has_slack else usual_size
        terms = prod(taps.positions.shape[1] for taps in taps_by_dim.values())
        rounding = accumulation_error(terms + 3 * len(taps_by_dim)) * largest
        low = high = _sums(x.low, taps_by_dim)
        if not np.array_equal(x.low, x.high):
            high = _sums(x.high, taps_by_dim)
        elif not has_slack:  # if every partial sum fits in 24 bits, no order rounds at all
            step = quantum(x.low) * prod(quantum(taps.weights) for taps in taps_by_dim.values())
            rounding = np.where(largest <= 2**24 * step, 0, rounding)
        error = largest - usual_size + rounding
        return Interval(low - error, high + error, x.free.any() | ~(largest < 2.0**127))

    return math.derived(x, lambda x: _sums(x, taps_by_dim) + 0.0, bounds)
