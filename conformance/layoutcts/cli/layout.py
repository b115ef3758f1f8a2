"""layoutcts layout"""

import argparse
import json
import re
from typing import Any

from layoutcts.errors import UsageError
from layoutcts.formats.layout import Layout, geometry_of_layout
from layoutcts.formats.layout_text import parse_numbers
from layoutcts.formats.openvino_names import is_openvino_name, logical_dims, openvino_formats
from layoutcts.formats.padding import Padding, extended
from layoutcts.formats.tags import LETTERS, Dims
from layoutcts.report.layout_picture import picture


def add_arguments(parser: argparse.ArgumentParser) -> None:
    # Otherwise argparse takes `-1,0` for an option.
    parser._negative_number_matcher = re.compile(r"-[0-9]")
    add = parser.add_argument
    add("layout", metavar="DTYPE:FORMAT:DIMS", help="in oneDNN's or OpenVINO's names: f32:b_fs_yx_fsv16:2x1..20x3x5")
    add("--pad-lower", metavar="0,1,..", help="elements before the data in each dim, in logical order")
    add("--pad-upper", metavar="0,1,..", help="elements after the data in each dim")
    add("--at", metavar="0,1,..", help="an element whose offset to show, in logical order")
    add("--json", action="store_true", help="print the facts as JSON, with no picture")


def main(options: argparse.Namespace) -> int:
    layout = _with_padding(Layout.parse(options.layout), options)
    at = None if options.at is None else parse_numbers(options.at, "--at")
    print(json.dumps(_facts(layout, at)) if options.json else "\n".join(_explanation(layout, at)))
    return 0


def _with_padding(layout: Layout, options: argparse.Namespace) -> Layout:
    sides = []
    for flag, text, amounts in (
        ("--pad-lower", options.pad_lower, layout.padding.lower),
        ("--pad-upper", options.pad_upper, layout.padding.upper),
    ):
        if text is not None:
            if amounts:
                raise UsageError(f"the layout's text already gives the padding that {flag} would set")
            amounts = parse_numbers(text, flag)
            if len(amounts) > layout.format.rank:
                raise UsageError(
                    f"{flag} has {len(amounts)} amounts, but {layout.format} has rank {layout.format.rank}"
                )
        sides.append(amounts)
    return layout.with_padding(Padding(*sides, dynamic_mask=layout.padding.dynamic_mask))


def _facts(layout: Layout, at: Dims | None) -> dict[str, Any]:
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


def _explanation(layout: Layout, at: Dims | None) -> list[str]:
    rows = _name_rows(layout)
    if not layout.shape.has_upper_bound and at is None:
        return _table(rows | {"Size": "unknown: it needs an upper bound on every dim, such as 1..64"})
    offset = None if at is None else layout.linear_offset(at)
    rows |= _size_rows(layout)
    if at is not None and offset is not None:
        byte, bit = divmod(offset * layout.dtype.bits, 8)
        place = f"byte {byte:,}" + (f", {bit} bits in" if bit else "")
        rows["Offset"] = f"({','.join(map(str, extended(at, layout.format.rank)))}) is at {offset:,} ({place})"
    return [*_table(rows), "", *picture(geometry_of_layout(layout), layout.dims_order, _letters(layout), offset)]


def _name_rows(layout: Layout) -> dict[str, str]:
    format, dtype, letters = layout.format, layout.dtype, _letters(layout)
    spelled = [name if name in openvino_formats() else f"{name} (not listed)" for name in format.openvino_names]
    about_type = f"{dtype}, {dtype.bits} bits"
    if dtype.openvino_name != dtype.name:
        about_type += f"; {dtype.openvino_name} in OpenVINO"
    if dtype.gpu_type != dtype:
        about_type += f"; OpenVINO's GPU plugin stores it as {dtype.gpu_type.openvino_name}"
    order = " ".join(letters[dim] for dim in format.order)
    blocks = ", then ".join(f"{size} of {letters[dim]}" for size, dim in format.blocks)
    return {
        "Layout": str(layout),
        "Tag": format.tag,
        "oneDNN": ", ".join(format.onednn_names) or "no name",
        "OpenVINO": ", ".join(spelled) or "no name",
        "Type": about_type,
        "Order": f"{order}, slowest first" + (f"; inside, blocks of {blocks}" if blocks else ""),
    }


def _size_rows(layout: Layout) -> dict[str, str]:
    geometry, letters = geometry_of_layout(layout), _letters(layout)

    def by_dim(values: Dims) -> str:
        return " ".join(f"{letter}={value}" for letter, value in zip(letters, values, strict=True))

    bound = "at most " * layout.is_dynamic
    rows = {"Dims": bound + by_dim(geometry.dims)}
    if layout.padding:
        rows["Padded"] = by_dim(geometry.extents)
    if geometry.allocated_dims != geometry.extents:
        rows["Allocated"] = by_dim(geometry.allocated_dims)
    rows["Count"] = f"{bound}{layout.with_shape(geometry.dims).count:,} elements"
    rows["Size"] = f"{bound}{layout.linear_size:,} elements, {layout.bytes_count:,} bytes"
    rows["Strides"] = by_dim(layout.strides) + (" (between blocks, in a blocked dim)" if geometry.blocks else "")
    if geometry.blocks:
        rows["Pitches"] = f"{by_dim(layout.unblocked_pitches)} (OpenVINO's; they ignore blocks, so they are no strides)"
    return rows


def _table(rows: dict[str, str]) -> list[str]:
    return [f"{label:<10} {text}" for label, text in rows.items()]
