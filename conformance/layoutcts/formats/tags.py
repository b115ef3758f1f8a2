"""The tag grammar: `ABcd4b16a4b` is an outer order of dims followed by inner blocks."""

import re
from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

from layoutcts.errors import UsageError

MAX_RANK = 12
MAX_BLOCKS = 12
MAX_TILE = 2**31
LETTERS = "abcdefghijkl"
TAG_SHAPE = re.compile(r"([a-lA-L]+)((?:[0-9]{1,10}[a-l])*)")

Dims = tuple[int, ...]
Blocks = tuple[tuple[int, int], ...]  # (size, dim), slowest first


class Tag(NamedTuple):
    order: Dims  # dims from the slowest to the fastest
    blocks: Blocks = ()

    @property
    def rank(self) -> int:
        return len(self.order)

    def __str__(self) -> str:
        blocked = {dim for _, dim in self.blocks}
        outer = "".join(LETTERS[dim].upper() if dim in blocked else LETTERS[dim] for dim in self.order)
        return outer + "".join(f"{size}{LETTERS[dim]}" for size, dim in self.blocks)


@lru_cache(maxsize=4096)
def block_totals(blocks: Blocks, rank: int) -> Dims:
    totals = [1] * rank
    for size, dim in blocks:
        totals[dim] *= size
    return tuple(totals)


@lru_cache(maxsize=8192)
def parse_tag(text: str) -> Tag:
    """Parse the letter form. `formats.names.canonical_tag` takes every other name to it."""
    match = TAG_SHAPE.fullmatch(text)
    if not match:
        raise UsageError(f"{text[:80]!r} is not a tag: expected letters a to l, then blocks such as 16b")
    outer, inner = match.groups()
    if len(outer) > MAX_RANK:
        raise UsageError(f"tag {text[:80]!r} has rank {len(outer)}; the limit is {MAX_RANK}")
    order = tuple(LETTERS.index(letter) for letter in outer.lower())
    if sorted(order) != list(range(len(order))):
        raise UsageError(f"tag {text!r} must hold each of the letters {LETTERS[: len(order)]!r} once")
    blocks = tuple((int(size), LETTERS.index(letter)) for size, letter in re.findall(r"([0-9]+)([a-l])", inner))
    for size, dim in blocks:
        if dim >= len(order):
            raise UsageError(f"tag {text!r} blocks dim {LETTERS[dim]!r}, which it does not have")
        if size < 2:
            raise UsageError(f"tag {text!r} has a block of {size}; a block holds 2 elements or more")
    if len(blocks) > MAX_BLOCKS or prod(size for size, _ in blocks) >= MAX_TILE:
        raise UsageError(f"tag {text[:80]!r} exceeds the limit of {MAX_BLOCKS} blocks or of 2^31 elements a tile")
    tag = Tag(order, blocks)
    if str(tag) != text:
        raise UsageError(f"in tag {text!r}, just the blocked dims take capitals; did you mean {str(tag)!r}?")
    return tag


@lru_cache(maxsize=8192)
def tag_blocks(text: str) -> Dims:
    """The total block of each dim; 1 where it has none."""
    tag = parse_tag(text)
    return block_totals(tag.blocks, tag.rank)


@lru_cache(maxsize=8192)
def tag_rank(text: str) -> int:
    return len(parse_tag(text).order)


def is_plain(text: str) -> bool:
    return not parse_tag(text).blocks


def plain_tag(order: Sequence[int]) -> str:
    return "".join(LETTERS[dim] for dim in order)


@lru_cache(maxsize=64)
def row_major(rank: int) -> str:
    return LETTERS[:rank]


def channels_last(rank: int) -> str:
    return "a" + LETTERS[2:rank] + "b" if rank > 1 else "a"
