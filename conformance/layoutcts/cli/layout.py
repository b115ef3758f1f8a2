"""layoutcts layout"""

import argparse
import json
import re

from layoutcts.errors import UsageError
from layoutcts.formats.layout import Layout
from layoutcts.formats.padding import Padding, extended
from layoutcts.formats.tensor import Tensor, dims_text, parse_numbers, parse_tensor, split_description
from layoutcts.report.layout_facts import layout_facts, layout_lines, tensor_facts, tensor_lines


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
    at = None if options.at is None else parse_numbers(options.at, "--at")
    if split_description(options.layout.strip()).needs_tensor:
        tensor = _tensor(options)
        print(json.dumps(tensor_facts(tensor, at)) if options.json else "\n".join(tensor_lines(tensor, at)))
    else:
        layout = _with_padding(Layout.parse(options.layout), options)
        print(json.dumps(layout_facts(layout, at)) if options.json else "\n".join(layout_lines(layout, at)))
    return 0


def _tensor(options: argparse.Namespace) -> Tensor:
    """One with strides, an offset or run-time dims, as in a case's id."""
    text = options.layout.strip()
    for name, amounts in (("lo", options.pad_lower), ("hi", options.pad_upper)):
        if amounts is not None:
            padding = extended(parse_numbers(amounts, "padding"), len(parse_tensor(text).dims))
            text += f":{name}{dims_text(padding)}"
    return parse_tensor(text)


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
