"""Every name of a layout, taken to its letter-form tag."""

from functools import cache, lru_cache
from pathlib import Path

from layoutcts.errors import UsageError, unknown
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


@lru_cache(maxsize=8192)
def canonical_tag(name: str) -> str:
    """The letter form of a tag or an alias."""
    if name in _tag_of_alias():
        return _tag_of_alias()[name]
    try:
        parse_tag(name)
    except UsageError as error:
        if TAG_SHAPE.fullmatch(name) and "did you mean" in str(error):
            raise
        nearest = unknown("tag", name, [*onednn_tags(), *_tag_of_alias()])
        if TAG_SHAPE.fullmatch(name):
            raise UsageError(f"{nearest} ({error})") from None
        raise nearest from None
    return name
