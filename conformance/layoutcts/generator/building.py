"""Makes an operation's cases from tags, dims and modes, by its declaration alone."""

from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from typing import Any, NamedTuple

from layoutcts.cases.case import NO_ATTRS, Attrs, Case, Quantization, Setup
from layoutcts.cases.ids import parse_id
from layoutcts.cases.operands import Operand, product_size
from layoutcts.cases.operation import Operation
from layoutcts.cases.parameters import Counts, Params
from layoutcts.cases.registry import operation
from layoutcts.errors import unknown
from layoutcts.formats.tags import MAX_RANK, Dims, channels_last, row_major, tag_blocks, tag_rank
from layoutcts.formats.tensor import ANY, OPAQUE_TENSOR, Tensor, dense
from layoutcts.generator import shapes
from layoutcts.generator.modes import PLAIN, SAME, Mode
from layoutcts.generator.shapes import with_tails
from layoutcts.generator.sweeps import Rotating, content_hash, turn, unique
from layoutcts.generator.tables import Tables

Tags = tuple[str, ...]  # one for each main slot
Settings = dict[str, Any]

_tensor = lru_cache(maxsize=4096)(Tensor)  # a hit costs less than a new tuple, and is quick to compare


class _Problem(NamedTuple):
    """A case but for the tags of its main slots, for which `rows` has the slot's number."""

    variant: str
    rows: list[tuple[str, str, int | str, Dims]]  # role, type, tag, dims
    attrs: Attrs | Settings  # the settings, where a post-op's operand takes the result's tag
    setup: Setup
    params: Params


class _ModeOutline(NamedTuple):
    """What the problems of one mode and rank have in common, whatever their dims."""

    variant: str
    counts: Counts
    given: Settings
    params: Params
    present: dict[str, Operand]
    setup: Setup


class CaseBuilder:
    """`build(tags, dims, *modes)` is a case. The dims are the sizes of the operation's free axes.

    The tags are those of the main slots, which are the slots that have the case's rank. One tag stands for all.
    """

    def __init__(self, name: str, tables: Tables) -> None:
        self.op, self._tables = operation(name), tables
        self._first = self.op.operands[0]
        self.main_slots = [slot for slot, roles in enumerate(self.op.slots) if self._has_full_rank(roles.split()[0])]
        self._problem = lru_cache(maxsize=4096)(self._unshared_problem)
        self._outline = lru_cache(maxsize=4096)(self._unshared_outline)
        self.blocks = lru_cache(maxsize=None)(self._blocks)

    def __call__(self, tags: str | Tags, dims: Dims, *modes: Mode) -> Case:
        tags = (tags,) * len(self.main_slots) if isinstance(tags, str) else tags
        variant, rows, attrs, setup, params = self._problem(dims, *modes)
        tensors = {
            role: _tensor(dtype, tag if isinstance(tag, str) else tags[tag], sizes) for role, dtype, tag, sizes in rows
        }
        if not isinstance(attrs, Attrs):
            attrs = _attrs(attrs, tensors, self.op.result)
        case = Case(self.op.name, variant, tensors, attrs, setup, "", params)
        return self._in_place(case) if setup.inplace else case

    @lru_cache(maxsize=1024)  # noqa: B019 (a process has a few builders)
    def _has_full_rank(self, role: str) -> bool:
        operand = self.op.operand(role)
        if not operand or operand.optional_axis:
            return False
        return operand.is_starred and operand.fixed_rank == self._first.fixed_rank

    def _in_place(self, case: Case) -> Case:
        shared = self.op.in_place(case)
        if not shared or case.tensors[shared[0]].dims != case.tensors[shared[1]].dims:
            return case.with_setup(inplace=False)
        return case.with_tensor(shared[1], case.tensors[shared[0]])

    def _unshared_outline(self, mode: Mode, variant: str, free_axes: int) -> _ModeOutline:
        op, settings = self.op, mode.settings
        _check_names(self, tuple(settings))
        starred = op.starred_in(free_axes)
        repeats = 1 + len(settings.get("repeats", (SAME,))) if any(each.repeated for each in op.operands) else 0
        counts = Counts(self._first.fixed_rank + starred, starred, repeats)
        given = {each.name: each.fitted(settings[each.name], counts) for each in op.parameters if each.name in settings}
        params = op.params_from(given, counts)
        present = self._present(Case(op.name, variant, {}, params=params), settings, repeats)
        setup = Setup(**{name: value for name, value in settings.items() if name in Setup._fields})
        return _ModeOutline(variant, counts, given, params, present, setup)

    def _unshared_problem(self, dims: Dims, *modes: Mode) -> _Problem:
        op, mode = self.op, sum(modes, PLAIN)
        settings = mode.settings
        variant = settings.get("variant", op.variants[0] if op.variants else "")
        if isinstance(variant, Rotating):
            variant = turn(dims, variant.choices)
        variant, counts, given, params, present, setup = self._outline(mode, variant, len(dims))
        starred = counts.starred
        sizes = self._sizes(dims, settings, starred)
        found = {
            role: self._dims(role, operand, sizes, settings, starred, params)
            for role, operand in present.items()
            if not operand.derived and not operand.opaque
        }
        if op.fit and (changed := op.fit(found, params)):
            params = op.params_from({**params, **changed}, counts)
        found = {**found, **(op.derive(found, params) if op.derive else {})}
        types = self._types(settings, dims)
        rows = [self._row(role, operand, types, found.get(role, ()), settings) for role, operand in present.items()]
        # Two modes may come to the same parameters on small dims. Their cases then differ in their data.
        asked = [(name, settings[name]) for name in given]
        if fitted := [(name, value) for name, value in asked if not _is_as_given(params.get(name, value), value)]:
            setup = setup._replace(seed=1 + content_hash(fitted) % 997)
        attrs: Attrs | Settings = settings
        if settings.keys().isdisjoint(Attrs._fields):
            attrs = NO_ATTRS
        elif "{full}" not in settings.get("post_ops", ""):
            attrs = _attrs(settings, {row[0]: dense(row[1], row[3]) for row in rows}, op.result)
        return _Problem(variant, rows, attrs, setup, params)

    def _present(self, bare: Case, settings: Settings, repeats: int) -> dict[str, Operand]:
        return {
            operand.repeat(index): operand
            for operand in self.op.operands
            if operand.is_in(bare.variant) and settings.get(operand.role, operand.is_needed(bare))
            for index in range(repeats if operand.repeated else 1)
        }

    @lru_cache(maxsize=1024)  # noqa: B019
    def _axes(self, starred: int) -> list[tuple[str, str, Any]]:
        """Each axis, its name without a number, and the size that the declaration gives it, if any."""
        axes = unique(axis for operand in self.op.operands for axis in operand.names(starred, MAX_RANK))
        return [(axis, name := axis.rstrip("0123456789"), self.op.sizes.get(name, (None,))[0]) for axis in axes]

    def _sizes(self, dims: Dims, settings: Settings, starred: int) -> dict[str, int]:
        """Of each axis: from a mode, or else from the dims or the declaration."""
        free = dict(zip(self.op.free_axes(starred), dims, strict=True))
        sizes = {}
        for axis, name, usual in self._axes(starred):
            size = settings.get(name, free.get(axis, usual))
            if isinstance(size, tuple):  # a pattern for the starred dims
                size = size[int(axis.removeprefix(name)) % len(size)]
            if size is not None:
                sizes[axis] = free[size] if isinstance(size, str) else size
        return sizes

    def _dims(
        self, role: str, operand: Operand, sizes: dict[str, int], settings: Settings, starred: int, params: Params
    ) -> Dims:
        dims: list[Any] = []
        for name in self.op.axis_names(role, starred, params, MAX_RANK if operand.optional_axis in sizes else 0):
            axis, _, own = name.partition("@")
            size = product_size(axis, sizes)
            if own and (index := operand.index_of(role)):
                wanted = settings.get("repeats", (SAME,))[index - 1]
                size = size if wanted == SAME else wanted
            dims.append(size)
        ones = settings.get(f"{role}_ones", 0)
        mask = sum({1 << dim % len(dims) for dim in ones}) if isinstance(ones, tuple) else ones
        return shapes.with_ones(tuple(dims), mask)

    def _types(self, settings: Settings, dims: Dims) -> list[str]:
        types: list[str] = settings.get("types", self.op.types[0]).split()
        if not set(types) <= set(self._tables.types):
            types = [turn((types, dims), self._tables.types)]
        return types * len(self.op.slots) if len(types) == 1 else types

    def _row(
        self, role: str, operand: Operand, types: list[str], dims: Dims, settings: Settings
    ) -> tuple[str, str, int | str, Dims]:
        if operand.opaque:
            return role, *OPAQUE_TENSOR[:3]
        slot = self.op.slot_of(role)
        dtype = settings.get(role) or (operand.dtype if slot is None else types[slot])
        if slot in self.main_slots:
            tag: int | str = self.main_slots.index(slot)
        else:
            tag = 0 if self._has_full_rank(role) else row_major(len(dims))
        return role, dtype, settings.get(f"{role}_tag", tag), dims

    def places(self, tag: str, other: str = "") -> list[Tags]:
        """The tag on all main slots; then another, by default row-major, on each slot alone."""
        other = other or row_major(tag_rank(tag))
        return unique([(tag,) * len(self.main_slots), *self.alone(other, tag)])

    def alone(self, tag: str, other: str = "") -> list[Tags]:
        """The tag on each main slot alone, beside another, which is by default row-major."""
        other, count = other or row_major(tag_rank(tag)), len(self.main_slots)
        return unique([(other,) * chosen + (tag,) + (other,) * (count - 1 - chosen) for chosen in range(count)])

    def pairs(self, tags: Iterable[str], others: Iterable[str]) -> list[Tags]:
        """`places` for every pair of one rank."""
        ranked = [(other, tag_rank(other)) for other in others]
        pairs = [(tag, other) for tag in tags for other, rank in ranked if tag_rank(tag) == rank]
        return unique(placed for pair in pairs for placed in self.places(*pair))

    def beside_plain(self, tags: Iterable[str]) -> list[Tags]:
        """`places` for each tag beside row-major."""
        return unique(placed for tag in tags for placed in self.places(tag))

    def beside_ordinary(self, tag: str) -> list[Tags]:
        """`alone` beside channels-last and beside the reverse of row-major."""
        rank = tag_rank(tag)
        others = {channels_last(rank), row_major(rank)[::-1]} - {row_major(rank)}
        return [placed for other in sorted(others) for placed in self.alone(tag, other)]

    @lru_cache(maxsize=1024)  # noqa: B019
    def _slot_axes(self, slot: int, starred: int) -> list[int]:
        """For each dim of a slot, its place among the free axes. A derived dim goes with the first operand's."""
        free = self.op.free_axes(starred)
        operand = self.op.operand(self.op.slots[slot].split()[0])
        assert operand
        names = zip(operand.names(starred), self._first.names(starred), strict=True)
        # Of a product, the last factor counts.
        pairs = [(name.rpartition(".")[2], first) for name, first in names]
        return [free.index(name if name in free else first) for name, first in pairs]

    @lru_cache(maxsize=1024)  # noqa: B019
    def plain_blocks(self, rank: int) -> Dims:
        """A 1 for each free axis."""
        return (1,) * len(self.op.free_axes(rank - self._first.fixed_rank))

    def _blocks(self, tags: str | Tags) -> Dims:
        """The largest block on each free axis."""
        tags = (tags,) * len(self.main_slots) if isinstance(tags, str) else tags
        given = [self._slot_blocks(slot, tag) for slot, tag in zip(self.main_slots, tags, strict=True) if tag != ANY]
        return tuple(map(max, zip(*given, strict=True)))

    @cache  # noqa: B019
    def _slot_blocks(self, slot: int, tag: str) -> Dims:
        blocks = list(self.plain_blocks(tag_rank(tag)))
        for axis, block in self._blocked_axes(slot, tag):
            blocks[axis] = max(blocks[axis], block)
        return tuple(blocks)

    @cache  # noqa: B019
    def _blocked_axes(self, slot: int, tag: str) -> list[tuple[int, int]]:
        """The free axis and the block of each dim."""
        axes = self._slot_axes(slot, tag_rank(tag) - self._first.fixed_rank)
        return list(zip(axes, tag_blocks(tag), strict=True))

    def shapes(self, tags: str | Tags, *kinds: Callable[[Dims], Dims | list[Dims]]) -> list[Dims]:
        """Dims of these kinds for the last main slot. A free axis that it lacks, such as a batch, gets a few sizes."""
        return self._shapes(self.blocks(tags), kinds)

    @lru_cache(maxsize=8192)  # noqa: B019
    def _shapes(self, blocks: Dims, kinds: tuple[Callable[[Dims], Dims | list[Dims]], ...]) -> list[Dims]:
        axes = self._slot_axes(self.main_slots[-1], self.op.starred_in(len(blocks)))
        made = [kind(tuple(blocks[axis] for axis in axes)) for kind in kinds]
        listed = unique(dims for each in made for dims in (each if isinstance(each, list) else [each]))
        return [
            tuple(
                sizes[axes.index(axis)] if axis in axes else shapes.batch_size(block, index)
                for axis, block in enumerate(blocks)
            )
            for index, sizes in enumerate(listed)
        ]

    def shape(self, tags: str | Tags, kind: Callable[[Dims], Dims] = with_tails) -> Dims:
        return self.shapes(tags, kind)[0]

    def largest_buffer(self, tags: Tags, dims: Dims) -> int:
        """In padded elements."""
        largest = 0
        for axes in map(self._blocked_axes, self.main_slots, tags):
            count = 1
            for axis, block in axes:
                count *= -(-dims[axis] // block) * block
            largest = max(largest, count)
        return largest


def rank_with(op: Operation, dims: Dims) -> int:
    """Of the operation's cases whose free axes have these sizes; 0 if there are none."""
    starred = op.starred_in(len(dims))
    rank = op.operands[0].fixed_rank + starred
    return rank if starred >= 0 and rank in op.ranks and len(op.free_axes(starred)) == len(dims) else 0


def _is_as_given(value: object, given: object) -> bool:
    if isinstance(value, tuple):
        pattern = given if isinstance(given, tuple) else (given,)
        return value == (pattern * len(value))[: len(value)]
    return value == given


@lru_cache(maxsize=1024)
def _check_names(builder: CaseBuilder, names: tuple[str, ...]) -> None:
    op = builder.op
    known = ["variant", "types", "repeats", *Setup._fields, *Attrs._fields, *(each.name for each in op.parameters)]
    known += [axis.strip("*?") for operand in op.operands for axis in operand.axes.split()]
    for name in names:
        if name not in known and not op.operand(name.removesuffix("_tag").removesuffix("_ones")):
            raise unknown(f"setting of a mode of {op.name}", name, [*known, *op.roles])


def _attrs(settings: Settings, tensors: dict[str, Tensor], result: str) -> Attrs:
    text = "".join(f"/{key}={settings[key]}" for key in Attrs._fields if settings.get(key))
    if not text:
        return NO_ATTRS
    if "{" in text:
        _, tag, dims, *_ = tensors[result]
        text = text.format(
            full=Tensor("f32", tag, dims),
            channel=dense("f32", shapes.with_ones(dims, ~2)),
            single=dense("f32", (1,) * len(dims)),
        )
    attrs = _parsed_attrs(text)

    def fitted(entries: tuple[Quantization, ...]) -> tuple[Quantization, ...]:
        """A mask keeps to the dims that its tensor has, or to the first."""
        return tuple(
            each._replace(mask=each.mask % (1 << len(tensors[each.role].dims)) or min(each.mask, 1))
            for each in entries
            if each.role in tensors
        )

    return Attrs(fitted(attrs.scales), fitted(attrs.zero_points), attrs.post_ops)


@lru_cache(maxsize=1024)
def _parsed_attrs(text: str) -> Attrs:
    return parse_id(text).attrs
