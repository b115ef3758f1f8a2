"""Tensors as oneDNN memory descriptors, and back."""

from functools import lru_cache
from itertools import count, takewhile
from typing import Any, NamedTuple

from layoutcts.adapters.onednn.library import SUCCESS, ffi
from layoutcts.formats.dtypes import DTYPES
from layoutcts.formats.geometry import Geometry
from layoutcts.formats.tags import Dims, parse_tag
from layoutcts.formats.tensor import HOST_SCALAR, STRIDED, Tensor, geometry_of
from layoutcts.runner.protocol import Unsupported

RUNTIME_DIM = -(2**63)
_STRIDES, _RANK, _DIMS, _OFFSET, _PADDED_DIMS, _KIND, _BLOCK_COUNT, _BLOCK_SIZES, _BLOCK_DIMS = (
    14, 256, 257, 259, 260, 262, 263, 264, 265,
)  # fmt: skip
_BLOCKED = 2


class Descriptor(NamedTuple):
    handle: Any
    size: int  # as oneDNN reports it


def parent_of(tensor: Tensor) -> tuple[Dims, Dims]:
    """A view is sub-memory of a parent that is just large enough: its dims, and where the view starts in it."""
    geometry = geometry_of(tensor)
    extents, start = list(geometry.extents), list(tensor.pad_lower or (0,) * len(tensor.dims))
    if tensor.offset:
        if tensor.format == STRIDED:
            outermost = max(range(len(extents)), key=lambda dim: (tensor.strides[dim], extents[dim]))
        else:
            outermost = parse_tag(tensor.format).order[0]
        blocks, remainder = divmod(tensor.offset, geometry.strides[outermost] or tensor.offset + 1)
        if remainder:
            raise Unsupported("oneDNN has no descriptor for an offset that is no whole number of rows")
        extents[outermost] += blocks * geometry.totals[outermost]
        start[outermost] += blocks * geometry.totals[outermost]
    return tuple(extents), tuple(start)


def without_unknown(tensor: Tensor, unknown: tuple[bool, ...]) -> Tensor:
    """With RUNTIME_DIM for the unknown dims, and for the strides that step over one of them."""
    dims = tuple(RUNTIME_DIM if hidden else size for size, hidden in zip(tensor.dims, unknown, strict=True))
    least = min((stride for stride, hidden in zip(tensor.strides, unknown, strict=False) if hidden), default=None)
    strides = tuple(RUNTIME_DIM if least is not None and stride > least else stride for stride in tensor.strides)
    return tensor._replace(dims=dims, strides=strides)


class Descriptors:
    def __init__(self, library: Any) -> None:
        self._library = library
        # Enumerators differ between releases, so they are found by name.
        names = (ffi.string(library.dnnl_fmt_tag2str(value)).decode() for value in count())
        self.tags = {name: value for value, name in enumerate(takewhile(lambda name: "_" not in name, names))}
        self._out, self._int32, self._int64 = ffi.new("handle *"), ffi.new("int32_t *"), ffi.new("int64_t *")
        self._array = ffi.new("int64_t **")
        self.of = lru_cache(maxsize=4096)(self._create)

    def _made(self, function: str, what: str, *arguments: Any) -> Any:
        try:
            status = getattr(self._library, f"dnnl_memory_desc_create_{function}")(self._out, *arguments)
        except (AttributeError, ffi.error):
            status = None
        if status != SUCCESS:
            raise Unsupported(f"oneDNN has no descriptor for {what}")
        return ffi.gc(self._out[0], self._library.dnnl_memory_desc_destroy)

    def _create(self, tensor: Tensor) -> Descriptor:
        if tensor.format == HOST_SCALAR:
            return Descriptor(self._made("host_scalar", "a host scalar", DTYPES[tensor.dtype].code), 0)
        if tensor.runtime:
            return Descriptor(self.at_creation(tensor, (True,) * len(tensor.dims)), 0)
        if tensor.is_view:
            return Descriptor(self._window(tensor), 0)
        handle = self._whole(tensor, tensor.dims)
        return Descriptor(handle, self._library.dnnl_memory_desc_get_size(handle))

    def at_creation(self, tensor: Tensor, unknown: tuple[bool, ...]) -> Any:
        """The handle for a run-time tensor, some of whose dims are unknown."""
        if tensor.is_view:  # its tag would promise strides and an offset that the view does not have
            raise Unsupported("oneDNN has no descriptor for a view with run-time dims")
        hidden = without_unknown(tensor, unknown)
        return self._whole(hidden, hidden.dims)

    def _whole(self, tensor: Tensor, dims: Dims) -> Any:
        dtype = DTYPES[tensor.dtype]
        what = f"{dtype.name} in this layout" if dtype.bits == 4 or tensor.format == STRIDED else dtype.name
        if tensor.format == STRIDED:
            if 0 in tensor.strides and not any(s and n > 1 for s, n in zip(tensor.strides, dims, strict=True)):
                raise Unsupported("oneDNN takes a tensor whose strides are all 0 for an empty one")
            return self._made("with_strides", what, len(dims), dims, dtype.code, tensor.strides)
        if tensor.format in self.tags:
            return self._made("with_tag", what, len(dims), dims, dtype.code, self.tags[tensor.format])
        # This constructor checks next to nothing, so it gets only what the public ones would take.
        if dtype.bits == 4:
            raise Unsupported(f"oneDNN has no descriptor for {what}")
        self._made("with_tag", what, 1, (1,), dtype.code, self.tags["a"])
        return self._made("with_string_tag", "an unnamed tag", len(dims), dims, dtype.code, tensor.format.encode())

    def _window(self, tensor: Tensor) -> Any:
        extents, start = parent_of(tensor)
        parent = self._whole(tensor, extents)
        return self._made("submemory", "a window that cuts through blocks", parent, tensor.dims, start)

    def _query(self, handle: Any, what: int, out: Any) -> Any:
        self._library.dnnl_memory_desc_query(handle, what, out)
        return out[0]

    def geometry(self, handle: Any) -> Geometry | None:
        """The layout that a descriptor's fields describe, if they describe one."""
        if self._query(handle, _KIND, self._int32) != _BLOCKED:
            return None
        rank, blocks = self._query(handle, _RANK, self._int32), self._query(handle, _BLOCK_COUNT, self._int32)
        dims, strides, sizes, blocked = (
            tuple(ffi.unpack(self._query(handle, what, self._array), length))
            for what, length in ((_DIMS, rank), (_STRIDES, rank), (_BLOCK_SIZES, blocks), (_BLOCK_DIMS, blocks))
        )
        offset = self._query(handle, _OFFSET, self._int64)
        return Geometry(dims, strides, tuple(zip(sizes, blocked, strict=True)), offset=offset)

    def has_hidden_flags(self, handle: Any, rank: int) -> bool:
        """Such as that for halved weights. No query shows them, but a descriptor with one cannot be permuted."""
        if self._library.dnnl_memory_desc_permute_axes(self._out, handle, tuple(range(rank))) != SUCCESS:
            return True
        self._library.dnnl_memory_desc_destroy(self._out[0])
        return False

    def padded_dims(self, handle: Any) -> Dims:
        return tuple(
            ffi.unpack(self._query(handle, _PADDED_DIMS, self._array), self._query(handle, _RANK, self._int32))
        )
