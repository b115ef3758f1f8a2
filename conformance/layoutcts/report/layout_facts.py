"""What `layoutcts layout` says of a tensor or a layout, as data and as text."""

from math import prod
from typing import Any

from layoutcts.errors import UsageError
from layoutcts.formats.dtypes import DTYPES
from layoutcts.formats.geometry import Geometry, checked_offset_of
from layoutcts.formats.layout import Layout, geometry_of_layout
from layoutcts.formats.openvino_names import is_openvino_name, logical_dims, openvino_formats
from layoutcts.formats.padding import extended
from layoutcts.formats.tags import LETTERS, Blocks, Dims, parse_tag
from layoutcts.formats.tensor import Tensor, geometry_of
from layoutcts.report.layout_picture import picture


def _placed(tensor: Tensor) -> tuple[Geometry, Dims]:
    """Where it lies, and its dims from the slowest to the fastest."""
    geometry, rank = geometry_of(tensor), len(tensor.dims)
    by_stride = tuple(sorted(range(rank), key=lambda dim: -geometry.strides[dim]))
    order = parse_tag(tensor.tag).order if tensor.tag else by_stride
    return geometry._replace(pad_lower=extended(tensor.pad_lower, rank)), order


def tensor_facts(tensor: Tensor, at: Dims | None) -> dict[str, Any]:
    geometry, order = _placed(tensor)
    facts = {
        "tag": tensor.tag,
        "count": prod(tensor.dims),
        "linear_size": geometry.size,
        "bytes_count": DTYPES[tensor.dtype].byte_count(geometry.size),
        "strides": geometry.strides,
        "blocks": geometry.blocks,
        "dims_order": order,
        "padded_dims": geometry.extents,
        "dtype": tensor.dtype,
        "origin": geometry.origin,
    }
    if at is None:
        return facts
    if len(at) != len(tensor.dims):
        raise UsageError(f"{len(at)} coordinates are given, but {tensor} has rank {len(tensor.dims)}")
    return facts | {"offset": checked_offset_of(geometry, at)}


def tensor_lines(tensor: Tensor, at: Dims | None) -> list[str]:
    (geometry, order), facts = _placed(tensor), tensor_facts(tensor, at)
    letters, bits = LETTERS[: len(order)], DTYPES[tensor.dtype].bits
    rows = {"Tensor": str(tensor), "Type": f"{tensor.dtype}, {bits} bits"}
    if not order:
        return _table(rows | {"Size": "one value, which stays in the host's memory"})
    rows["Order"] = _order_text(letters, order, geometry.blocks)
    rows |= _geometry_rows(geometry, letters, facts["bytes_count"])
    rows["Origin"] = f"the first element is at {_place(geometry.origin, bits)}"
    if at is not None:
        rows["Offset"] = f"({','.join(map(str, at))}) is at {_place(facts['offset'], bits)}"
    return [*_table(rows), "", *picture(geometry, order, letters, facts.get("offset"))]


def layout_facts(layout: Layout, at: Dims | None) -> dict[str, Any]:
    facts = {
        "tag": layout.format.tag,
        "count": None if layout.is_dynamic else layout.count,
        "linear_size": layout.linear_size,
        "bytes_count": layout.bytes_count,
        "pitches": layout.unblocked_pitches,
        "strides": layout.strides,
        "blocks": layout.format.blocks,
        "dims_order": layout.dims_order,
        "padded_dims": layout.padded_dims,
        "dynamic": layout.is_dynamic,
        "dtype": layout.dtype.name,
        "onednn_names": layout.format.onednn_names,
        "openvino_names": layout.format.openvino_names,
    }
    return facts if at is None else facts | {"offset": layout.linear_offset(at)}


def _letters(layout: Layout) -> str:
    """The dims' names, in the vocabulary that was asked in."""
    format = layout.format
    return (is_openvino_name(format.name) and logical_dims(format.kind, format.rank)) or LETTERS[: format.rank]


def layout_lines(layout: Layout, at: Dims | None) -> list[str]:
    rows = _name_rows(layout)
    if not layout.shape.has_upper_bound and at is None:
        return _table(rows | {"Size": "unknown: it needs an upper bound on every dim, such as 1..64"})
    offset = None if at is None else layout.linear_offset(at)
    rows |= _size_rows(layout)
    if at is not None and offset is not None:
        index = ",".join(map(str, extended(at, layout.format.rank)))
        rows["Offset"] = f"({index}) is at {_place(offset, layout.dtype.bits)}"
    return [*_table(rows), "", *picture(geometry_of_layout(layout), layout.dims_order, _letters(layout), offset)]


def _name_rows(layout: Layout) -> dict[str, str]:
    format, dtype, letters = layout.format, layout.dtype, _letters(layout)
    spelled = [name if name in openvino_formats() else f"{name} (not listed)" for name in format.openvino_names]
    about_type = f"{dtype}, {dtype.bits} bits"
    if dtype.openvino_name != dtype.name:
        about_type += f"; {dtype.openvino_name} in OpenVINO"
    if dtype.gpu_type != dtype:
        about_type += f"; OpenVINO's GPU plugin stores it as {dtype.gpu_type.openvino_name}"
    return {
        "Layout": str(layout),
        "Tag": format.tag,
        "oneDNN": ", ".join(format.onednn_names) or "no name",
        "OpenVINO": ", ".join(spelled) or "no name",
        "Type": about_type,
        "Order": _order_text(letters, format.order, format.blocks),
    }


def _order_text(letters: str, order: Dims, blocks: Blocks) -> str:
    inner = ", then ".join(f"{size} of {letters[dim]}" for size, dim in blocks)
    outer = f"{' '.join(letters[dim] for dim in order)}, slowest first"
    return f"{outer}; inside, blocks of {inner}" if inner else outer


def _place(offset: int, bits: int) -> str:
    byte, bit = divmod(offset * bits, 8)
    return f"{offset:,} (byte {byte:,}, {bit} bits in)" if bit else f"{offset:,} (byte {byte:,})"


def _by_dim(letters: str, values: Dims) -> str:
    return " ".join(f"{letter}={value}" for letter, value in zip(letters, values, strict=True))


def _size_rows(layout: Layout) -> dict[str, str]:
    geometry, letters = geometry_of_layout(layout), _letters(layout)
    rows = _geometry_rows(geometry, letters, layout.bytes_count, "at most " * layout.is_dynamic)
    if geometry.blocks:
        pitches = _by_dim(letters, layout.unblocked_pitches)
        rows["Pitches"] = f"{pitches} (OpenVINO's; they ignore blocks, so they are no strides)"
    return rows


def _geometry_rows(geometry: Geometry, letters: str, byte_count: int, bound: str = "") -> dict[str, str]:
    rows = {"Dims": bound + _by_dim(letters, geometry.dims)}
    if geometry.extents != geometry.dims:
        rows["Padded"] = _by_dim(letters, geometry.extents)
    if geometry.allocated_dims != geometry.extents:
        rows["Allocated"] = _by_dim(letters, geometry.allocated_dims)
    rows["Count"] = f"{bound}{prod(geometry.dims):,} elements"
    rows["Size"] = f"{bound}{geometry.size:,} elements, {byte_count:,} bytes"
    between = " (between blocks, in a blocked dim)" if geometry.blocks else ""
    rows["Strides"] = _by_dim(letters, geometry.strides) + between
    return rows


def _table(rows: dict[str, str]) -> list[str]:
    return [f"{label:<10} {text}" for label, text in rows.items()]
