"""A layout as text: OpenVINO's short and long forms, and the JSON that it is saved as."""

import json
import re
from typing import Any, NamedTuple

from layoutcts.errors import UsageError, unknown
from layoutcts.formats.element_types import ElementType
from layoutcts.formats.format import ANY, Format
from layoutcts.formats.padding import Padding, extended
from layoutcts.formats.shape import Shape
from layoutcts.formats.tags import Dims

FORMAT_VERSION = 1
_SLOTS = 9  # OpenVINO prints this many amounts and mask bits, whatever the rank
_SAVED_TYPES = {"dtype": str, "format": str, "shape": str, "pad_lower": list, "pad_upper": list, "dynamic_mask": int}
_JSON_NAMES = {str: "a string", list: "a list", int: "a whole number"}
_MODIFIERS = {"lower": r"pad_l\[(.*)\]|lo(.+)", "upper": r"pad_u\[(.*)\]|hi(.+)", "mask": r"dyn_pad_dims\[([01]+)\]"}


class Parts(NamedTuple):
    dtype: ElementType
    format: Format
    shape: Shape
    padding: Padding


def parse_numbers(text: str, what: str) -> Dims:
    if not re.fullmatch(r" *-?[0-9]{1,19} *([x,] *-?[0-9]{1,19} *)*", text):
        raise UsageError(f"bad {what} {text[:80]!r}: expected whole numbers, such as 0,1,2")
    return tuple(map(int, re.split("[x,]", text)))


def short_text(parts: Parts) -> str:
    dtype, format, shape, padding = parts
    text = f"{dtype.openvino_name}:{format}:{shape}"
    if padding.is_dynamic:
        text += f":dyn_pad_dims[{padding.dynamic_mask:0{_SLOTS}b}]"
    if padding:
        rank = padding.rank if format.tag == ANY else format.rank
        lower, upper = (",".join(map(str, extended(side, rank))) for side in (padding.lower, padding.upper))
        text += f":pad_l[{lower}]:pad_u[{upper}]"
    return text if padding or padding.is_dynamic else f"{text}:nopad"


def long_text(parts: Parts) -> str:
    dtype, format, shape, padding = parts
    slots = max(_SLOTS, padding.rank)
    lower, upper = ("".join(f"{n}, " for n in extended(side, slots)) for side in (padding.lower, padding.upper))
    fields = {
        "data_type": dtype.openvino_name,
        "format": format,
        "shape": f"[{str(shape).replace('x', ',')}]",
        "pad_l": f"[{lower}]",
        "pad_u": f"[{upper}]",
        "dyn_pad_dims": f"[{padding.dynamic_mask:0{slots}b}]",
    }
    return "\n{\n" + "".join(f"\t{key}={value};\n" for key, value in fields.items()) + "}"


def parse_short(text: str) -> Parts:
    fields = text.strip().split(":")
    if len(fields) < 3:
        raise UsageError(f"bad layout {text[:80]!r}: expected TYPE:FORMAT:DIMS, such as f32:b_fs_yx_fsv16:2x20x3x5")
    dtype, format, shape, *modifiers = fields
    if format.startswith("strides"):
        raise UsageError(f"bad layout {text[:80]!r}: a layout has a format and padding, not free strides")
    given: dict[str, str] = {}
    for modifier in modifiers if modifiers != ["nopad"] else ():
        key, value = _parse_modifier(modifier)
        if key in given:
            raise UsageError(f"bad layout {text[:80]!r}: {modifier[:40]!r} repeats what is already given")
        given[key] = value
    lower, upper = (parse_numbers(given.get(side, "0"), f"{side} padding") for side in ("lower", "upper"))
    padding = Padding(lower, upper, dynamic_mask=int(given.get("mask", "0"), 2))
    return Parts(ElementType(dtype), Format(format), Shape(shape), padding)


def _parse_modifier(modifier: str) -> tuple[str, str]:
    for key, pattern in _MODIFIERS.items():
        if match := re.fullmatch(pattern, modifier):
            return key, match[match.lastindex or 0]
    if modifier in ("pad", "dyn_pad_dims"):
        raise UsageError(f"{modifier!r}, as older OpenVINO prints it, lacks the amounts; write pad_l[0,1]:pad_u[0,1]")
    raise UsageError(
        f"bad layout modifier {modifier[:80]!r}: expected pad_l[N,N], pad_u[N,N], loNxN, hiNxN, dyn_pad_dims[BITS], "
        "or nopad alone"
    )


def json_text(parts: Parts) -> str:
    dtype, format, shape, padding = parts
    values = (dtype.name, format.name, str(shape), padding.lower, padding.upper, padding.dynamic_mask)
    return json.dumps({"format_version": FORMAT_VERSION, **dict(zip(_SAVED_TYPES, values, strict=True))})


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key[:40]!r} is given twice")
        found[key] = value
    return found


def parse_json(saved: str | bytes) -> Parts:
    try:
        text = saved.removeprefix("\ufeff") if isinstance(saved, str) else saved
        fields = json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"not a saved layout: bad JSON: {error}") from None
    if not isinstance(fields, dict) or "format_version" not in fields:
        raise UsageError("not a saved layout: expected a JSON object with a format_version")
    if (version := fields.pop("format_version")) != FORMAT_VERSION or version is True:
        raise UsageError(f"the saved layout has format_version {version!r:.40}; this release reads {FORMAT_VERSION}")
    for key in fields:
        if key not in _SAVED_TYPES:
            raise UsageError(f"in the saved layout: {unknown('key', key, _SAVED_TYPES)}")
    for key, expected in _SAVED_TYPES.items():
        if not isinstance(fields.get(key), expected):
            found = f"is {json.dumps(fields[key]):.40}" if key in fields else "is missing"
            raise UsageError(f"in the saved layout, {key} {found}; expected {_JSON_NAMES[expected]}")
    padding = Padding(fields["pad_lower"], fields["pad_upper"], dynamic_mask=fields["dynamic_mask"])
    return Parts(ElementType(fields["dtype"]), Format(fields["format"]), Shape(fields["shape"]), padding)
