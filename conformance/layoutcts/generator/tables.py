"""The tags and types that a suite ranges over, as its modules see them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, cached_property
from itertools import groupby, pairwise
from math import prod

from layoutcts.cases.case import Case
from layoutcts.cases.registry import operation
from layoutcts.errors import UsageError
from layoutcts.formats.dtypes import DTYPES
from layoutcts.formats.names import onednn_tags
from layoutcts.formats.tags import MAX_RANK, is_plain, parse_tag, row_major, tag_blocks, tag_rank
from layoutcts.generator import layouts
from layoutcts.generator.sweeps import unique

Tags = tuple[str, ...]


class Tables:
    """A method that takes ranks gives the tags of those, or of all if there are none."""

    def __init__(self, tags: Iterable[str], types: Iterable[str], added: Iterable[str] = ()) -> None:
        """Tags that are `added` get their turn, but change no list from which a sweep picks."""
        self._own, self.types, self._added = tuple(unique(tags)), tuple(types), tuple(added)
        self._tags = sorted(unique((*self._own, *self._added)), key=tag_rank)
        self._by_rank = {rank: tuple(group) for rank, group in groupby(self._tags, tag_rank)}

    def without_added(self) -> "Tables":
        return Tables(self._own, self.types) if self._added else self

    @cached_property
    def is_narrowed(self) -> bool:
        return not (set(onednn_tags()) <= set(self._tags) and set(DTYPES) <= set(self.types))

    def ranks(self, low: int = 1, high: int = MAX_RANK) -> tuple[int, ...]:
        return tuple(rank for rank in self._by_rank if low <= rank <= high)

    def tags(self, *ranks: int) -> Tags:
        return tuple(tag for rank in ranks or self._by_rank for tag in self._by_rank.get(rank, ()))

    def added(self, rank: int) -> Tags:
        """Those that the run asked for."""
        return tuple(tag for tag in self._added if tag_rank(tag) == rank)

    def blocked(self, *ranks: int) -> Tags:
        return tuple(tag for tag in self.tags(*ranks) if not is_plain(tag))

    def by_blocks(self, *ranks: int) -> list[Tags]:
        """In groups with equal blocks, whose cases share their dims and so their data."""
        return [tuple(group) for _, group in groupby(sorted(self.tags(*ranks), key=tag_blocks), tag_blocks)]

    def resized_blocks(self, *ranks: int) -> list[tuple[str, str]]:
        """Pairs of tags with several blocks, as many elements in those, and no difference but the blocks' sizes."""

        def outline(tag: str) -> tuple[object, ...]:
            order, blocks = parse_tag(tag)
            return order, tuple(dim for _, dim in blocks), prod(size for size, _ in blocks)

        nested = sorted((tag for tag in self.tags(*ranks) if len(parse_tag(tag).blocks) > 1), key=outline)
        return [pair for pair in pairwise(nested) if outline(pair[0]) == outline(pair[1])]

    @cache  # noqa: B019 (a process has a few tables)
    def usual(self, *ranks: int) -> Tags:
        """The layouts that libraries write fast kernels for; or the first few, where the tables have none of those."""
        found: list[str] = []
        for rank in ranks or self._by_rank:
            own = [tag for tag in self._own if tag_rank(tag) == rank]
            found += [tag for tag in layouts.usual_tags(rank) if tag in own] or own[:6]
        return tuple(found)

    def vector_blocks(self, *ranks: int) -> Tags:
        """The tags with one block, of as many elements as some vector has lanes, on whichever dim."""
        return tuple(
            tag for tag in self.tags(*ranks) if [size for size, _ in parse_tag(tag).blocks] in ([4], [8], [16])
        )

    def unnamed(self, *ranks: int) -> Tags:
        """Tags that oneDNN does not name."""
        listed = () if self.is_narrowed else layouts.UNNAMED_TAGS
        return tuple(tag for tag in listed if not ranks or tag_rank(tag) in ranks)

    def holds(self, case: Case) -> bool:
        """Whether a case keeps to the tables. Row-major is every tag's partner, and side operands have any type."""
        op = operation(case.op)
        typed = [role for role in case.tensors if not op.slots or op.slot_of(role) is not None]
        return (
            max((len(tensor.dims) for tensor in case.tensors.values()), default=0) in self._by_rank
            and all(case.tensors[role].dtype in self.types for role in typed)
            and all(
                tensor.tag in (None, "any", row_major(len(tensor.dims)), *self._by_rank.get(len(tensor.dims), ()))
                for tensor in case.tensors.values()
            )
        )


@cache
def whole_tables() -> Tables:
    return Tables(onednn_tags(), DTYPES)


def narrowed(tags: Tags, types: Tags, ranks: tuple[int, ...], added: Tags = ()) -> Tables:
    """An empty list means all of it."""
    kept = [tag for tag in (*(tags or onednn_tags()), *added) if not ranks or tag_rank(tag) in ranks]
    if not kept:
        raise UsageError("none of the tags has one of the ranks")
    return Tables(kept, types or DTYPES)


_LOADING: ContextVar[Tables] = ContextVar("the tables of the suite whose module is being loaded")


@contextmanager
def loading(tables: Tables) -> Iterator[None]:
    token = _LOADING.set(tables)
    try:
        yield
    finally:
        _LOADING.reset(token)


def suite_tables() -> Tables:
    """For a module of sweeps: those of `tables.py` beside it, with the tags that the run adds.

    pytest imports a module just to find its test, and then gets the whole tables.
    """
    return _LOADING.get(None) or whole_tables()
