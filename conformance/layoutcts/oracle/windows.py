"""Gathering the windows of a source, and adding values back to where they came from."""

from collections.abc import Sequence
from functools import lru_cache
from math import prod

import numpy as np

from layoutcts.cases.windows import Window
from layoutcts.formats.numerics import Values

_CACHED_TABLE = 1 << 14  # positions times taps
_NONE = -(1 << 30)  # a position that stays below 0 whatever is added to it


def positions_along(window: Window, backward: bool) -> Values:
    """As `positions_read` for one dim, but counted from 0, with a negative number for none."""
    reach = np.arange(window.kernel) * (window.dilation + 1) - window.pad_left
    if backward:
        index, remainder = np.divmod(np.arange(window.size)[:, None] - reach, window.strides)
        return np.where((remainder == 0) & (index >= 0) & (index < window.count), index, _NONE)
    index = np.arange(window.count)[:, None] * window.strides + reach
    return np.where((index >= 0) & (index < window.size), index, _NONE)


def _table(windows: tuple[Window, ...], backward: bool) -> Values:
    table, step = np.ones((1, 1), np.int64), 1
    for window in reversed(windows):
        along = positions_along(window, backward) * step
        table = along[:, None, :, None] + table[:, None]
        table = table.reshape(prod(table.shape[:2]), prod(table.shape[2:]))
        step *= window.count if backward else window.size
    return np.maximum(table, 0)


_cached_table = lru_cache(maxsize=256)(_table)


def positions_read(windows: Sequence[Window], backward: bool) -> Values:
    """For each output and tap, the source's position; or backward, for each of the source's and tap, the output's.

    Positions count from 1 in row-major order, and 0 stands for none.
    """
    is_small = prod([max(window.size, window.count) * window.kernel for window in windows]) <= _CACHED_TABLE
    return (_cached_table if is_small else _table)(tuple(windows), backward)


def _taken(array: Values, windows: Sequence[Window], outside: float, backward: bool, has_taps: bool) -> Values:
    table, lead = positions_read(windows, backward), array.shape[: array.ndim - len(windows) - has_taps]
    taps = table.shape[1]
    width = taps if has_taps else 1  # the values at each position
    rows = array.reshape(prod(lead), prod(array.shape[len(lead) :]))
    padded = np.concatenate((np.full((len(rows), width), outside, array.dtype), rows), 1)
    taken = padded.take(table * taps + np.arange(taps) if has_taps else table, 1)
    return taken.reshape(*lead, *(window.size if backward else window.count for window in windows), taps)


def gathered(source: Values, windows: Sequence[Window], outside: float = 0) -> Values:
    """(..., source dims) to (..., output dims, taps): what each tap of each window reads."""
    return _taken(source, windows, outside, backward=False, has_taps=False)


def returned(outputs: Values, windows: Sequence[Window], per_tap: bool = False) -> Values:
    """(..., output dims) to (..., source dims, taps): for each tap, the output that reads a position through it.

    With `per_tap`, the outputs have a value for each tap, in a last dim.
    """
    return _taken(outputs, windows, 0, backward=True, has_taps=per_tap)
