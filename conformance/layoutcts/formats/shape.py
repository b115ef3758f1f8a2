"""Shapes whose dims, or whose rank, may be unknown: `1x?x2..8x4`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import total_ordering
from math import inf

from layoutcts.errors import UsageError
from layoutcts.formats.padding import whole_number
from layoutcts.formats.tags import MAX_RANK, Dims

Bounds = tuple[int, int | None]  # a dim's least and greatest extent; None for no limit
DimLike = int | str | Bounds

UNKNOWN_RANK = "..."
_RANGE = re.compile(r"([0-9]{0,19})\.\.([0-9]{0,19})")


def _bounds(dim: DimLike, index: int) -> Bounds:
    what = f"dim {index}"
    if isinstance(dim, str):
        text = dim.strip()
        if text in ("?", "-1"):
            return 0, None
        if match := _RANGE.fullmatch(text):
            dim = int(match[1] or 0), int(match[2]) if match[2] else None
        elif re.fullmatch("[0-9]{1,19}", text):
            dim = int(text)
        else:
            raise UsageError(f"{what} is {text[:40]!r}; expected a whole number, ?, or bounds such as 2..8, 2.. or ..8")
    if not isinstance(dim, tuple):
        size = whole_number(dim, what, -1)
        return (0, None) if size == -1 else (size, size)
    low, high = dim
    low = whole_number(low, f"the lower bound of {what}")
    return low, None if high is None else whole_number(high, f"the upper bound of {what}", low)


def dim_text(bounds: Bounds) -> str:
    low, high = bounds
    if low == high:
        return str(low)
    return "?" if bounds == (0, None) else f"{low or ''}..{high or ''}"


@total_ordering
@dataclass(frozen=True, init=False, repr=False)
class Shape:
    """From text (`2x?x2..8`, `[2,?,2..8]`, `...`) or from dims: numbers, such texts, or pairs of bounds."""

    bounds: tuple[Bounds, ...] | None  # None when the rank is unknown

    def __init__(self, dims: "Shape | str | Iterable[DimLike]" = ()) -> None:
        if isinstance(dims, Shape):
            dims = str(dims)
        if isinstance(dims, str):
            text = dims.strip()
            text = text[1:-1].strip() if text.startswith("[") and text.endswith("]") else text
            if text == UNKNOWN_RANK:
                object.__setattr__(self, "bounds", None)
                return
            dims = re.split("[x,]", text) if text else ()
        bounds = tuple(_bounds(dim, index) for index, dim in enumerate(dims))
        if len(bounds) > MAX_RANK:
            raise UsageError(f"the shape has rank {len(bounds)}; the limit is {MAX_RANK}")
        object.__setattr__(self, "bounds", bounds)

    def __str__(self) -> str:
        return UNKNOWN_RANK if self.bounds is None else "x".join(map(dim_text, self.bounds))

    def __repr__(self) -> str:
        return f"Shape({str(self)!r})"

    def __lt__(self, other: "Shape") -> bool:
        return self._key < other._key if isinstance(other, Shape) else NotImplemented

    @property
    def _key(self) -> tuple[bool, list[tuple[int, float]]]:
        return self.bounds is None, [(low, inf if high is None else high) for low, high in self.bounds or ()]

    @property
    def rank(self) -> int | None:
        return None if self.bounds is None else len(self.bounds)

    @property
    def is_dynamic(self) -> bool:
        return self.bounds is None or any(low != high for low, high in self.bounds)

    @property
    def has_upper_bound(self) -> bool:
        return self.bounds is not None and all(high is not None for _, high in self.bounds)

    @property
    def dims(self) -> Dims:
        """Of a static shape."""
        for index, bounds in enumerate(self._ranked("a static shape")):
            if bounds[0] != bounds[1]:
                raise UsageError(f"this needs a static shape, but dim {index} of {self} is {dim_text(bounds)}")
        return self.max_dims

    @property
    def max_dims(self) -> Dims:
        """The upper bound of each dim."""
        found = []
        for index, (low, high) in enumerate(self._ranked("an upper bound on every dim")):
            if high is None:
                example = f"{low or ''}..{max(64, 2 * low)}"
                raise UsageError(
                    f"sizes need an upper bound, but dim {index} of {self} has none; give one, as {example}"
                )
            found.append(high)
        return tuple(found)

    def _ranked(self, needed: str) -> tuple[Bounds, ...]:
        if self.bounds is None:
            raise UsageError(f"this needs {needed}, but even the rank is unknown")
        return self.bounds
