"""A layoutcts backend to start from: reorder between any two layouts of one type, of 8 bits or more."""

from collections.abc import Mapping
from time import perf_counter

import numpy as np
from numpy.typing import NDArray

from layoutcts.backend import (
    ANY,
    HOST_SCALAR,
    Attrs,
    Backend,
    Buffer,
    Capabilities,
    Case,
    Geometry,
    InvalidArguments,
    Primitive,
    Unsupported,
    UsageError,
    geometry_of,
)

ELEMENT_BYTES = {
    **dict.fromkeys(("s8", "u8", "boolean", "f8_e5m2", "f8_e4m3", "e8m0"), 1),
    **dict.fromkeys(("f16", "bf16"), 2),
    **dict.fromkeys(("f32", "s32"), 4),
    **dict.fromkeys(("f64", "s64"), 8),
}


class MyBackend(Backend):
    def __init__(self, isa: str | None) -> None:
        if isa not in (None, "numpy"):
            raise UsageError(f"my_backend has no ISA {isa!r}; its only one is numpy")
        self.capabilities = Capabilities(name="my_backend", version="0.1", isa="numpy", file=__file__)

    def create(self, case: Case) -> Primitive:
        """A problem that is wrong on any backend is invalid. One that you merely lack is unsupported."""
        if case.op != "reorder":
            raise Unsupported(f"{case.op} is not offered")
        src, dst = case.tensors.get("src"), case.tensors.get("dst")
        if not src or not dst:
            raise InvalidArguments("a tensor is missing")
        if src.runtime or dst.runtime:
            raise Unsupported("run-time dims")
        if {src.format, dst.format} & {ANY, HOST_SCALAR}:
            raise InvalidArguments("a reorder needs both layouts")
        if src.dims != dst.dims:
            raise InvalidArguments("the dims differ")
        if case.attrs != Attrs():
            raise Unsupported("attributes")
        if src.dtype != dst.dtype:
            raise Unsupported("conversions")
        if src.dtype not in ELEMENT_BYTES:
            raise Unsupported("this element type")
        return Reorder(self, geometry_of(src), geometry_of(dst), ELEMENT_BYTES[src.dtype])


class Reorder(Primitive):
    kernel = "any_layout"  # reports count cases by this name

    def __init__(self, backend: Backend, src: Geometry, dst: Geometry, element_bytes: int) -> None:
        self.backend, self.src, self.dst, self.element = backend, src, dst, f"u{element_bytes}"

    def execute(self, buffers: Mapping[str, Buffer]) -> None:
        started = perf_counter()
        src, dst = (np.frombuffer(buffers[role].view(), self.element) for role in ("src", "dst"))
        if self.dst.owned_dims != self.dst.dims:
            dst[offsets(self.dst, self.dst.owned_dims)] = 0  # block padding is zeroed; gaps stay as they are
        dst[offsets(self.dst, self.dst.dims)] = src[offsets(self.src, self.src.dims)]
        self.backend.seconds += perf_counter() - started


def offsets(layout: Geometry, dims: tuple[int, ...]) -> NDArray[np.int64]:
    """Where each index below `dims` lies, in elements."""
    found = np.array(layout.offset)
    for dim, size in enumerate(dims):
        position = np.arange(size) + (layout.pad_lower[dim] if layout.pad_lower else 0)
        in_tile, weight = np.zeros(size, np.int64), 1
        for block, blocked_dim in reversed(layout.blocks):
            if blocked_dim == dim:
                position, digit = np.divmod(position, block)
                in_tile += digit * weight
            weight *= block
        found = np.add.outer(found, position * layout.strides[dim] + in_tile)
    return found
