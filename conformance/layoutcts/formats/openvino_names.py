"""The format names of OpenVINO's GPU plugin, to tags and back: `b_fs_yx_fsv16` is `aBcd16b`."""

import re
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from layoutcts.errors import UsageError
from layoutcts.formats.tags import Tag, parse_tag

Kind = Literal["data", "weights", "grouped"]

# The dims of each rank, in logical order.
LOGICAL_DIMS: dict[Kind, tuple[str, ...]] = {
    "data": ("bf", "bfyx", "bfzyx", "bfwzyx", "bfuwzyx", "bfvuwzyx"),
    "weights": ("oi", "oiyx", "oizyx"),
    "grouped": ("goiyx", "goizyx"),
}
_DIM = "[bfoigvuwzyx]"
_TOKEN = re.compile(rf"(?P<whole>{_DIM}+)|(?P<sliced>{_DIM})s|(?P<blocked>{_DIM})s[av](?P<size>[0-9]{{1,10}})")
_ALIGNED = re.compile(rf"a({_DIM})([0-9]{{1,10}})")

# The first that matches the name of a format without a tag explains it.
_NO_TAG = (
    ("winograd", "it holds Winograd-transformed values, not the tensor's elements"),
    ("^image_2d|^nv12$", "it is a GPU image object, not a linear buffer"),
    ("_swizzled_by_[0-9]+$", "it permutes the output channels within each 32, and a tag keeps them in order"),
    ("_yxs_", "it merges y and x into one axis and blocks that, and a tag blocks each dim by itself"),
    ("_xs_.*_xsv2_.*__ao[0-9]+$", "it pairs columns, but stores the last one of an odd width in another way"),
    ("__a", "it rounds up a dim without blocking it; pad that dim explicitly instead"),
)


class NoTag(UsageError):
    """A format that is no blocked arrangement of a tensor's elements."""


class OpenVinoFormat(NamedTuple):
    tag: str
    kind: Kind


@cache
def openvino_formats() -> dict[str, str | None]:
    """The formats of OpenVINO 2026.5, each with its tag if it has one."""
    rows = Path(__file__).with_name("openvino_formats.tsv").read_text().splitlines()[1:]
    cells = (row.partition("\t") for row in rows)
    return {name: None if tag == "-" else tag for name, _, tag in cells}


def is_openvino_name(name: str) -> bool:
    """Whether a name is spelled in OpenVINO's manner, rightly or not. oi and io are oneDNN's too, and count as its."""
    return "_" in name or name == "nv12" or ("x" in name and _dims_with(name) is not None) or name in ("bf", "fb")


def logical_dims(kind: Kind, rank: int) -> str | None:
    return next((letters for letters in LOGICAL_DIMS[kind] if len(letters) == rank), None)


def _dims_with(letters: str) -> tuple[Kind, str] | None:
    found = ((kind, dims) for kind, options in LOGICAL_DIMS.items() for dims in options)
    return next(((kind, dims) for kind, dims in found if sorted(dims) == sorted(letters)), None)


def _no_tag(name: str) -> NoTag:
    reason = next(reason for pattern, reason in _NO_TAG if re.search(pattern, name))
    return NoTag(f"OpenVINO's format {name[:80]!r} has no tag: {reason}")


@lru_cache(maxsize=1024)
def parse_openvino_name(name: str) -> OpenVinoFormat:
    """A listed format, or any other name in the grammar."""
    if name not in openvino_formats():
        if re.search("_swizzled_by_[0-9]+$|_yxs_", name):
            raise _no_tag(name)
        return spelled_format(name)
    if (tag := openvino_formats()[name]) is None:
        raise _no_tag(name)
    return OpenVinoFormat(tag, "grouped" if "g" in name else "weights" if "o" in name else "data")


def spelled_format(name: str) -> OpenVinoFormat:
    """What a name's spelling says. Tokens run from the slowest to the fastest, as a tag's parts do."""
    body, _, alignment = name.partition("__")
    outer, sliced, blocks = "", set[str](), []
    for token in body.split("_"):
        if not (match := _TOKEN.fullmatch(token)):
            raise UsageError(f"{token[:40]!r} is none of: dims such as yx, a slice such as fs, a block such as fsv16")
        if match["blocked"]:
            blocks.append((int(match["size"]), match["blocked"]))
        elif blocks:
            raise UsageError(f"{token[:40]!r} follows a block, but blocks come last")
        else:
            outer += match["whole"] or match["sliced"]
            sliced.update(match["sliced"] or "")
    if not (found := _dims_with(outer)):
        choices = ", ".join(dims for options in LOGICAL_DIMS.values() for dims in options)
        raise UsageError(f"its dims {outer[:40]!r} are no ordering of any of {choices}")
    if odd := sorted(sliced ^ {letter for _, letter in blocks}):
        raise UsageError(f"{odd[0]} needs both a slice, {odd[0]}s, and a block, {odd[0]}svN, or neither")
    kind, dims = found
    if "__" in name:
        if not (aligned := _ALIGNED.fullmatch(alignment)) or aligned[1] not in dims:
            raise UsageError(f"{alignment[:40]!r} is no alignment of one of its dims, such as a{dims[1]}8")
        # Rounding up the fastest of the outer dims is the same as making it the slowest block.
        if aligned[1] != outer[-1] or aligned[1] in sliced:
            raise _no_tag(name)
        blocks.insert(0, (int(aligned[2]), aligned[1]))
    tag = str(Tag(tuple(map(dims.index, outer)), tuple((size, dims.index(letter)) for size, letter in blocks)))
    parse_tag(tag)  # holds the blocks to the limits of a tag
    return OpenVinoFormat(tag, kind)


def listed_names(tag: str, kind: Kind) -> list[str]:
    names = (name for name, other in openvino_formats().items() if other == tag)
    return [name for name in names if parse_openvino_name(name).kind == kind]


def spelling(tag: str, kind: Kind) -> str | None:
    """A tag's name in the grammar, whether OpenVINO lists it or not. None if that kind has no such rank."""
    order, blocks = parse_tag(tag)
    if not (dims := logical_dims(kind, len(order))):
        return None
    innermost = {dim: level for level, (_, dim) in enumerate(blocks)}
    tokens = [f"_{dims[dim]}s_" if dim in innermost else dims[dim] for dim in order]
    tokens += [f"_{dims[d]}s{'v' if innermost[d] == level else 'a'}{size}" for level, (size, d) in enumerate(blocks)]
    return "".join(tokens).replace("__", "_").strip("_")
