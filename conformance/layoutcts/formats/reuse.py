"""Whether two geometries put the n-th element, counted in row-major order, at the same offset for every n.

The answer is exact without a visit to each element. An offset is a sum of one term for each dim, and along a dim
the steps from one element to the next repeat with every block.
"""

from itertools import chain, pairwise
from math import prod
from typing import NamedTuple

from layoutcts.formats.geometry import Geometry


class _Axis(NamedTuple):
    """One dim, or neighbours that act as one."""

    unit: int  # elements from one of its indices to the next
    size: int
    period: int  # indices after which its steps repeat


def _distance(geometry: Geometry, element: int) -> int:
    """From the first element to this one."""
    index = []
    for size in reversed(geometry.dims):
        element, digit = divmod(element, size)
        index.append(digit)
    return geometry.offset_of(tuple(reversed(index))) - geometry.origin


def _axes(geometry: Geometry) -> list[_Axis]:
    """The fastest first, without dims of 1. Neighbours that step evenly throughout are merged."""
    axes: list[_Axis] = []
    unit = 1
    for size, block in zip(reversed(geometry.dims), reversed(geometry.totals), strict=True):
        if size == 1:
            continue
        step = _distance(geometry, unit)
        even = all(_distance(geometry, index * unit) == index * step for index in range(2, min(size, block + 1)))
        if even and axes and axes[-1].period == 1 and step == axes[-1].size * _distance(geometry, axes[-1].unit):
            axes[-1] = axes[-1]._replace(size=axes[-1].size * size)
        else:
            axes.append(_Axis(unit, size, 1 if even else block))
        unit *= size
    return axes


def same_offsets(first: Geometry, second: Geometry) -> bool:
    count = prod(first.dims)
    if count != prod(second.dims):
        return False
    if count == 0:
        return True
    if first.origin != second.origin:
        return False
    sides = _axes(first), _axes(second)
    # Where both sides begin an axis, what lies inside is independent of what lies outside.
    cuts = sorted({axis.unit for axis in sides[0]} & {axis.unit for axis in sides[1]} | {count})
    for start, stop in pairwise(cuts):
        groups = [[axis for axis in axes if start <= axis.unit < stop] for axes in sides]
        # Sequences of steps with periods p and q that agree for p + q steps agree for ever (Fine and Wilf).
        enough = sum(axes[-1].unit * axes[-1].period for axes in groups) + start
        # Most differences show where an axis begins or ends, so those are tried first.
        likely = (axis.unit * index for axes in groups for axis in axes for index in (1, axis.size - 1))
        for element in chain(likely, range(start, min(stop, enough), start)):
            if _distance(first, element) != _distance(second, element):
                return False
    return True
