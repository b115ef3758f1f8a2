"""Where each element of a tensor lies. Tags, strides, views and explicit padding all come down to this."""

from functools import lru_cache
from math import prod
from typing import NamedTuple

from layoutcts.errors import UsageError
from layoutcts.formats.tags import Blocks, Dims, Tag, block_totals


class Geometry(NamedTuple):
    """Strides (between blocks), padding and the offset count elements. Empty padding tuples mean none.

    Explicit padding is applied first and blocking second: a padded tensor is a window of a larger one.
    """

    dims: Dims
    strides: Dims
    blocks: Blocks = ()
    pad_lower: Dims = ()
    pad_upper: Dims = ()
    offset: int = 0

    @classmethod
    def from_tag(cls, tag: Tag, dims: Dims, pad_lower: Dims = (), pad_upper: Dims = (), offset: int = 0) -> "Geometry":
        strides = _dense_strides(tag, _with_padding(dims, pad_lower, pad_upper))
        return cls(dims, strides, tag.blocks, pad_lower, pad_upper, offset)

    @property
    def totals(self) -> Dims:
        return block_totals(self.blocks, len(self.dims))

    @property
    def extents(self) -> Dims:
        """Dims with their explicit padding."""
        return _with_padding(self.dims, self.pad_lower, self.pad_upper)

    @property
    def allocated_dims(self) -> Dims:
        """Extents rounded up to whole blocks."""
        if not self.blocks:
            return self.extents
        return tuple([-(-extent // total) * total for extent, total in zip(self.extents, self.totals, strict=True)])

    @property
    def owned_dims(self) -> Dims:
        """Dims with their block padding, which exists only where no upper padding follows the data."""
        if not self.pad_lower and not self.pad_upper:
            return self.allocated_dims
        none = (0,) * len(self.dims)
        rows = zip(self.dims, self.allocated_dims, self.pad_lower or none, self.pad_upper or none, strict=True)
        return tuple(size if upper or not size else allocated - lower for size, allocated, lower, upper in rows)

    @property
    def size(self) -> int:
        """Elements in the buffer. A strided tensor owns the gap after its last row, as in oneDNN."""
        totals = self.totals
        span, rows = prod(totals), 0
        for extent, total, stride in zip(self.extents, totals, self.strides, strict=True):
            count = -(-extent // total)
            if count == 0:
                return 0
            if count > 1:
                span += (count - 1) * stride
                rows = max(rows, count * stride)
        return self.offset + max(span, rows)

    @property
    def origin(self) -> int:
        """The offset of the first element."""
        return self.offset_of((0,) * len(self.dims))

    def offset_of(self, index: Dims) -> int:
        position = list(_with_padding(index, self.pad_lower, ()))
        offset, weight = self.offset, 1
        for size, dim in reversed(self.blocks):
            position[dim], digit = divmod(position[dim], size)
            offset += digit * weight
            weight *= size
        return offset + sum(block * stride for block, stride in zip(position, self.strides, strict=True))

    def overlaps(self) -> bool:
        """Whether two positions may share an address. A stride of 0 is a deliberate repeat, not an overlap."""
        totals = self.totals
        counts = (-(-extent // total) for extent, total in zip(self.extents, totals, strict=True))
        span = prod(totals)
        for stride, count in sorted(zip(self.strides, counts, strict=True)):
            if count > 1 and stride != 0:
                if stride < span:
                    return True
                span += (count - 1) * stride
        return False


@lru_cache(maxsize=4096)
def _dense_strides(tag: Tag, extents: Dims) -> Dims:
    totals = block_totals(tag.blocks, len(extents))
    strides = [0] * len(extents)
    step = prod(totals)
    for dim in reversed(tag.order):
        strides[dim] = step
        step *= -(-extents[dim] // totals[dim]) or 1
    return tuple(strides)


@lru_cache(maxsize=4096)
def size_of(geometry: Geometry) -> int:
    """For those who ask once a case."""
    return geometry.size


def checked_offset_of(geometry: Geometry, index: Dims) -> int:
    """For a user's index, which may reach into the explicit padding. Even an empty tensor has an origin."""
    lowers = geometry.pad_lower or (0,) * len(geometry.dims)
    for dim, (at, lower, extent) in enumerate(zip(index, lowers, geometry.extents, strict=True)):
        if any(index) and not 0 <= at + lower < extent:
            span = f"runs from {-lower} to {extent - lower - 1}, padding included" if extent else "is empty"
            raise UsageError(f"the coordinate {at} is outside dim {dim}, which {span}")
    return geometry.offset_of(index)


def _with_padding(dims: Dims, lower: Dims, upper: Dims) -> Dims:
    for amounts in (lower, upper):
        if amounts:
            dims = tuple(size + amount for size, amount in zip(dims, amounts, strict=True))
    return dims
