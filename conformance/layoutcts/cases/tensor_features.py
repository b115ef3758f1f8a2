"""The features that one tensor settles by itself, or with the axis of its operation."""

from collections.abc import Callable, Iterable
from functools import partial
from math import prod
from typing import Literal

from layoutcts.formats.dtypes import DTYPES
from layoutcts.formats.recognition import leading_dimension
from layoutcts.formats.tags import LETTERS, Dims, Tag, parse_tag, row_major, tag_blocks
from layoutcts.formats.tensor import ANY, HOST_SCALAR, STRIDED, Tensor, dims_text, geometry_of

Value = str | int  # a flag is a bool
Values = tuple[Value, ...]  # none where a case lacks the subject, several where it has several
Kind = Literal["flag", "number", "word"]
Aspect = Literal["whole", "dtype", "format", "dims", "layout", "ones", "pattern"]

NONE = "none"


def _tag(tensor: Tensor) -> Tag | None:
    return None if tensor.format in (ANY, STRIDED, HOST_SCALAR) else parse_tag(tensor.format)


def letters_of(dims: Iterable[int]) -> str:
    return "".join(LETTERS[dim] for dim in dims) or NONE


def _blocks(tensor: Tensor) -> tuple[tuple[int, int], ...]:
    return tag.blocks if (tag := _tag(tensor)) else ()


def _order(tensor: Tensor) -> Dims:
    return tag.order if (tag := _tag(tensor)) else ()


def _channels_last(tensor: Tensor) -> bool:
    return tensor.format == f"a{LETTERS[2 : len(tensor.dims)]}b"


def _inner_dims(tensor: Tensor) -> tuple[int, ...]:
    """The fastest dim, if there is one."""
    if tag := _tag(tensor):
        return (tag.blocks[-1][1] if tag.blocks else tag.order[-1],)
    moving = [(stride, dim) for dim, stride in enumerate(tensor.strides) if stride and tensor.dims[dim] > 1]
    return (min(moving)[1],) if moving else ()


def _padded_dims(tensor: Tensor) -> list[int]:
    if not _blocks(tensor):
        return []
    extents = geometry_of(tensor).extents if tensor.is_view else tensor.dims
    return [dim for dim, block in enumerate(tag_blocks(tensor.format)) if extents[dim] % block]


def _window_dims(tensor: Tensor) -> Values:
    sides = (tensor.pad_lower, tensor.pad_upper)
    return tuple(LETTERS[dim] for dim in range(len(tensor.dims)) if any(side and side[dim] for side in sides))


def _has_gaps(tensor: Tensor) -> bool:
    if tensor.pad_lower or tensor.pad_upper:
        return True
    return tensor.format == STRIDED and geometry_of(tensor).size - tensor.offset > prod(tensor.stored_dims)


def _reaches_far(tensor: Tensor) -> bool:
    if tensor.format != STRIDED:
        return False
    return sum((size - 1) * stride for size, stride in zip(tensor.dims, tensor.strides, strict=False)) >= 2**31


# A reader gives one value, or a tuple of them.
Reader = Callable[[Tensor], Value | Values]


def _of_extent(name: str, aspect: Aspect, extents: Callable[[Tensor], Dims]) -> dict[str, tuple[Kind, Aspect, Reader]]:
    """Its size, and the largest power of two that divides it, which tells whether a vector loop leaves a tail."""
    return {
        f"{name}_size": ("number", aspect, extents),
        f"{name}_multiple": ("number", aspect, lambda tensor: tuple(size & -size for size in extents(tensor))),
    }


def _dim(dim: int, tensor: Tensor) -> Dims:
    return tensor.dims[dim : dim + 1]


OF_A_TENSOR: dict[str, tuple[Kind, Aspect, Reader]] = {
    "present": ("flag", "dtype", lambda tensor: True),
    "dtype": ("word", "dtype", lambda tensor: tensor.dtype),
    "float": ("flag", "dtype", lambda tensor: DTYPES[tensor.dtype].floating),
    "bits": ("number", "dtype", lambda tensor: DTYPES[tensor.dtype].bits),
    "blocked": ("flag", "format", lambda tensor: bool(_blocks(tensor))),
    "plain": ("flag", "format", lambda tensor: bool(_tag(tensor)) and not _blocks(tensor)),
    "strided": ("flag", "format", lambda tensor: tensor.format == STRIDED),
    "row_major": ("flag", "format", lambda tensor: tensor.format == row_major(len(tensor.dims))),
    "channels_last": ("flag", "format", _channels_last),
    "contiguous_rows": ("flag", "pattern", lambda tensor: leading_dimension(tensor, tensor.dtype) > 0),
    "permuted": ("flag", "format", lambda tensor: list(_order(tensor)) != sorted(_order(tensor))),
    "offset": ("flag", "pattern", lambda tensor: tensor.offset > 0),
    "explicit_padding": ("flag", "pattern", lambda tensor: bool(tensor.pad_lower or tensor.pad_upper)),
    "starts_late": ("flag", "pattern", lambda tensor: bool(tensor.offset or tensor.pad_lower)),
    "window_dim": ("word", "pattern", _window_dims),
    "view": ("flag", "pattern", lambda tensor: tensor.is_view or _has_gaps(tensor)),
    "gaps": ("flag", "pattern", _has_gaps),
    "zero_stride": ("flag", "pattern", lambda tensor: tensor.stored_dims != tensor.dims),
    "far_strides": ("flag", "pattern", _reaches_far),
    "runtime": ("flag", "pattern", lambda tensor: tensor.runtime),
    "padded": ("flag", "layout", lambda tensor: bool(_padded_dims(tensor))),
    "block_count": ("number", "format", lambda tensor: len(_blocks(tensor))),
    "blocked_dims": ("word", "format", lambda tensor: letters_of(sorted({dim for _, dim in _blocks(tensor)}))),
    "inner_dim": ("word", "pattern", lambda tensor: letters_of(_inner_dims(tensor))),
    "outer_dim": ("word", "format", lambda tensor: letters_of(_order(tensor)[:1])),
    "inner_block": ("number", "format", lambda tensor: blocks[-1][0] if (blocks := _blocks(tensor)) else 1),
    "blocks": ("word", "format", lambda tensor: "".join(f"{n}{LETTERS[d]}" for n, d in _blocks(tensor)) or NONE),
    "order": ("word", "format", lambda tensor: letters_of(_order(tensor))),
    "order_without_a": ("word", "format", lambda tensor: letters_of(filter(None, _order(tensor)))),
    "tag": ("word", "format", lambda tensor: tensor.format),
    "padded_dim": ("word", "layout", lambda tensor: tuple(LETTERS[dim] for dim in _padded_dims(tensor))),
    "rank": ("number", "ones", lambda tensor: len(tensor.dims)),
    "unit_dim": ("word", "ones", lambda tensor: tuple(LETTERS[d] for d, n in enumerate(tensor.dims) if n == 1)),
    "long_dims": ("word", "ones", lambda tensor: letters_of(d for d, n in enumerate(tensor.dims) if n > 1)),
    **{key: row for dim in range(5) for key, row in _of_extent(LETTERS[dim], "dims", partial(_dim, dim)).items()},
    **_of_extent("inner", "layout", lambda tensor: tuple(tensor.dims[dim] for dim in _inner_dims(tensor))),
    **_of_extent("spatial", "dims", lambda tensor: (prod(tensor.dims[2:]),) * (len(tensor.dims) > 2)),
    "elements_multiple": ("number", "dims", lambda tensor: prod(tensor.dims) & -prod(tensor.dims)),
    "elements": ("number", "dims", lambda tensor: prod(tensor.dims)),
    "dims": ("word", "dims", lambda tensor: dims_text(tensor.dims) or NONE),
}
# Of the dim that the operation's axis names.
ALONG_AXIS: dict[str, tuple[Kind, Aspect, Callable[[Tensor, int], Value]]] = {
    "axis_inner": ("flag", "pattern", lambda tensor, axis: axis in _inner_dims(tensor)),
    "axis_blocked": ("flag", "pattern", lambda tensor, axis: any(dim == axis for _, dim in _blocks(tensor))),
    "axis_padded": ("flag", "layout", lambda tensor, axis: axis in _padded_dims(tensor)),
    "axis_last": ("flag", "ones", lambda tensor, axis: axis == len(tensor.dims) - 1),
    "axis_size": ("number", "dims", lambda tensor, axis: tensor.dims[axis]),
}
