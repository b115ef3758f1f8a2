"""Every name of a layout, taken to its letter-form tag."""

from functools import cache, lru_cache
from pathlib import Path

from layoutcts.errors import UsageError, unknown
from layoutcts.formats.openvino_names import NoTag, is_openvino_name, openvino_formats, parse_openvino_name
from layoutcts.formats.tags import TAG_SHAPE, parse_tag


@cache
def onednn_tags() -> dict[str, tuple[str, ...]]:
    """oneDNN's named tags, each with its aliases.

    Aliases are looked up, never derived: a few, such as gIOhw2i8o16i2o, are not what their spelling implies.
    """
    rows = Path(__file__).with_name("onednn_tags.tsv").read_text().splitlines()[1:]
    cells = (row.partition("\t") for row in rows)
    return {tag: tuple(aliases.split(",")) if aliases else () for tag, _, aliases in cells}


@cache
def _tag_of_alias() -> dict[str, str]:
    return {alias: tag for tag, aliases in onednn_tags().items() for alias in aliases}


@cache
def openvino_only_tags() -> tuple[str, ...]:
    """The tags of OpenVINO's formats that oneDNN does not name."""
    return tuple(sorted({tag for tag in openvino_formats().values() if tag} - onednn_tags().keys()))


@lru_cache(maxsize=8192)
def canonical_tag(name: str) -> str:
    """The letter form of a tag, a oneDNN alias or an OpenVINO format."""
    if name in _tag_of_alias():
        return _tag_of_alias()[name]
    if name.startswith("custom"):
        raise UsageError(f"{name[:80]!r}: a case cannot carry a custom format's descriptor size; give its tag alone")
    if is_openvino_name(name):
        try:
            return parse_openvino_name(name).tag
        except NoTag:
            raise
        except UsageError as error:
            raise UsageError(f"{unknown('format', name, openvino_formats())} ({error})") from None
    try:
        parse_tag(name)
    except UsageError as error:
        if TAG_SHAPE.fullmatch(name) and "did you mean" in str(error):
            raise
        nearest = unknown("tag", name, [*onednn_tags(), *_tag_of_alias(), *openvino_formats()])
        if TAG_SHAPE.fullmatch(name):
            raise UsageError(f"{nearest} ({error})") from None
        raise nearest from None
    return name
