"""A mode: what a case is apart from its dims and its main layouts. Modes combine, and the later one wins."""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import product
from typing import Any

from layoutcts.formats.dtypes import DTYPES
from layoutcts.generator.sweeps import unique

SAME = "same"  # in `repeats`: as large as the first


class Mode:
    """Equal modes are one object, so that they hash quickly."""

    __slots__ = ("_text", "settings")

    def __init__(self, settings: dict[str, Any], text: str) -> None:
        self.settings, self._text = settings, text

    def __repr__(self) -> str:
        return self._text

    def __add__(self, other: "Mode") -> "Mode":
        return _combined(self, other)


@lru_cache(maxsize=1 << 14)
def _combined(first: Mode, second: Mode) -> Mode:
    return mode(**{**first.settings, **second.settings})


_MODES: dict[str, Mode] = {}


def mode(variant: Any = "", types: str = "", **settings: Any) -> Mode:
    """`types` has a type for each slot, or one for all. A variant may be `rotating`, and then goes by the dims.

    A setting is one of:

    - a parameter, as `axis=-1`; or a field of the setup, as `data="precise"` or `inplace=True`;
    - `scales`, `zero_points` or `post_ops`, written as in an id. A post-op's operand may be `{full}`, `{channel}` or
      `{single}`, which are f32 and fit the result;
    - a role with a type, as `bias="f32"`, which also makes an optional operand present; None leaves it out;
    - `ROLE_tag`, a tag or `any`; or `ROLE_ones`, the mask of the dims in which the operand is broadcast, or a
      tuple of those dims, which wrap around;
    - an axis with its size, as `n=1`, or with the name of a free axis whose size it takes. An optional axis is present
      only if it is set;
    - `repeats`: a size, or SAME, for each further repeat of a repeated operand.
    """
    settings |= {name: value for name, value in (("variant", variant), ("types", types)) if value}
    text = f"mode({sorted(settings.items())})"
    return _MODES.get(text) or _MODES.setdefault(text, Mode(settings, text))


PLAIN = mode()


def each(**axes: Iterable[Any]) -> list[Mode]:
    """A mode for each combination of the values, as `each(axis=(0, 1), types=("f32", "bf16"))`."""
    return [mode(**dict(zip(axes, values, strict=True))) for values in product(*axes.values())]


def crossed(*groups: Sequence[Mode] | Mode) -> list[Mode]:
    """Each mode of each group with each of all the others."""
    listed = [[group] if isinstance(group, Mode) else group for group in groups]
    return unique(sum(modes, PLAIN) for modes in product(*listed))


def mixes(*types: Sequence[str]) -> list[Mode]:
    """Every combination of a type for each slot."""
    return [_typed(" ".join(mix)) for mix in product(*types)]


def with_half_bytes(some: Sequence[Mode]) -> list[Mode]:
    """The mixes in which two elements of some type share a byte."""
    return [mix for mix in some if any(DTYPES[name].bits < 8 for name in mix.settings["types"].split())]


@cache  # the operations' sweeps list the same few thousand mixes
def _typed(types: str) -> Mode:
    return mode(types=types)


# Ways to run a primitive that must not change its result.
EXECUTIONS = (
    *each(threads=(1, 2, 3, 17)),
    mode(runs=2),
    mode(runs=2, threads=2),
    mode(misalign=1),
    mode(misalign=3, threads=2),
)
