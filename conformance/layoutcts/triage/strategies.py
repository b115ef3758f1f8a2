"""Hypothesis strategies for layouts, and for cases outside the profiles. They follow from the declarations."""

from contextlib import suppress
from functools import cache
from math import prod
from typing import Any

from hypothesis import assume
from hypothesis import strategies as st

from layoutcts.cases.case import BINARY_ALGORITHMS, GUARDED_ENDS, Attrs, Case, PostOp, Quantization, Setup
from layoutcts.cases.edits import described
from layoutcts.cases.ids import case_id
from layoutcts.cases.operation import VALID
from layoutcts.cases.registry import FIRST_OPERATIONS, checked, operation, operation_names
from layoutcts.errors import UsageError, unknown
from layoutcts.formats.dtypes import DTYPES
from layoutcts.formats.tags import Dims, Tag, is_plain, row_major, tag_rank
from layoutcts.formats.tensor import ANY, Tensor, with_gaps
from layoutcts.generator import layouts, post_op_chains, shapes
from layoutcts.generator.building import CaseBuilder
from layoutcts.generator.modes import SAME, mode
from layoutcts.generator.tables import whole_tables
from layoutcts.generator.variations import with_tensors

_MOST_ELEMENTS = 1 << 15
_EXTENTS = st.sampled_from((2, 1, 3, 4, 5, 7, 8, 9, 15, 16, 17, 24, 32, 33, 64)) | st.integers(1, 130)
_MAIN_TYPES = st.sampled_from(("f32", "s8", "u8", "bf16", "s32"))
_TYPES = st.one_of(st.just("f32"), _MAIN_TYPES, _MAIN_TYPES.map(str), st.sampled_from(list(DTYPES)))
_SELDOM = st.sampled_from((False, False, False, True))
WAYS_TO_RUN: dict[str, tuple[Any, ...]] = {"guard": GUARDED_ENDS, "misalign": (0, 0, 1, 5), "threads": (1, 1, 1, 2, 5)}


def is_disputed(case: Case) -> bool:
    """Libraries disagree on whether a sum reads the result before or after its zero point, so no case has both."""
    is_shifted = any(entry.role == operation(case.op).result for entry in case.attrs.zero_points)
    return is_shifted and any(step.name == "sum" for step in case.attrs.post_ops)


@st.composite
def tags(draw: st.DrawFn, rank: int | None = None) -> str:
    """Any tag in the grammar, of up to three blocks."""
    rank = rank or draw(st.integers(1, 6))
    order = draw(st.permutations(range(rank)))
    block = st.tuples(st.sampled_from((2, 3, 4, 5, 8, 12, 16, 32)), st.integers(0, rank - 1))
    return str(Tag(tuple(order), tuple(draw(st.lists(block, max_size=3)))))


@cache
def _likely_tags(rank: int) -> st.SearchStrategy[str]:
    """Weighted towards those that reach fast kernels."""
    tables = whole_tables()
    plain = st.permutations(range(rank)).map(lambda order: str(Tag(tuple(order))))
    named = tables.tags(rank)
    usual, vectors = st.sampled_from(tables.usual(rank)), st.sampled_from(tables.vector_blocks(rank) or named)
    return st.one_of(usual, plain, vectors, tags(rank), st.sampled_from(named))


@cache
def _builder(name: str) -> CaseBuilder:
    return CaseBuilder(name, whole_tables())


class _Drawing:
    """Starts from a plain case, and keeps each drawn change that leaves it valid."""

    def __init__(self, draw: st.DrawFn, name: str) -> None:
        self._draw, self._build, self._op = draw, _builder(name), operation(name)
        ranks = self._op.ranks
        rank = draw(st.sampled_from([rank for rank in ranks if rank <= 6]) | st.sampled_from(ranks))
        # Operands mostly agree, as they do in real networks.
        main = draw(_likely_tags(rank))
        self._tags = tuple(draw(_likely_tags(rank)) if draw(_SELDOM) else main for _ in self._build.main_slots)
        self._dims = self._drawn_dims()
        self._settings: dict[str, Any] = {each.name: each.examples[0] for each in self._op.parameters if each.examples}
        self.case = self._build(self._tags, self._dims, mode(**self._settings))

    def _drawn_dims(self) -> Dims:
        blocks = self._build.blocks(self._tags)
        dims = tuple(self._draw(_EXTENTS | st.sampled_from((block, 2 * block))) for block in blocks)

        def cost(sizes: Dims) -> int:
            return max(prod(sizes) // 16, self._build.largest_buffer(self._tags, sizes))

        return shapes.shrunk(dims, blocks, cost, _MOST_ELEMENTS)

    def _one_of(self, choices: Any) -> Any:
        return self._draw(st.sampled_from(choices))

    def _mask(self, rank: int) -> int:
        return self._draw(st.just(0) | st.integers(0, (1 << rank) - 1))

    def _keep(self, case: Case) -> bool:
        with suppress(UsageError):
            if self._op.validity(case := checked(case)) is VALID and not is_disputed(case):
                self.case = case
                return True
        return False

    def _set(self, **settings: Any) -> None:
        if self._keep(self._build(self._tags, self._dims, mode(**self._settings | settings))):
            self._settings |= settings

    def draw_mode(self) -> None:
        op, draw = self._op, self._draw
        self._set(variant=self._one_of(op.variants or ("",)))
        for parameter in op.parameters:
            self._set(**{parameter.name: self._one_of(parameter.examples)} if parameter.examples else {})
        for axis, examples in op.sizes.items():
            self._set(**{axis: self._one_of(examples)})
        self._set(types=self._one_of(op.types))
        if draw(st.booleans()):
            main = draw(_TYPES)
            self._set(types=" ".join(draw(_TYPES) if draw(_SELDOM) else main for _ in op.slots))
        for operand in op.operands:
            if operand.repeated:
                self._set(repeats=tuple(draw(st.lists(st.sampled_from((SAME, SAME, 1, 3, 8, 16)), max_size=4))))
            if operand.needed is False and draw(st.booleans()):
                self._set(**{operand.role: operand.dtype})
            if operand.broadcasts and operand.role in self.case.tensors and draw(st.booleans()):
                self._set(**{f"{operand.role}_ones": self._mask(len(self.case.tensors[operand.role].dims))})
        if op.in_place(self.case) and draw(_SELDOM):
            self._set(inplace=True)

    def _unusual(self, tensor: Tensor) -> Tensor:
        if not (self._draw(_SELDOM) and self._draw(st.booleans())):
            return tensor
        options = layouts.views(tensor) + layouts.explicitly_padded(tensor) + layouts.odd_unit_strides(tensor)
        if is_plain(tensor.format):
            options.append(with_gaps(tensor, tuple(self._draw(st.integers(0, 2)) for _ in tensor.dims)))
        found: Tensor = self._one_of(options)
        return found

    def draw_layouts(self) -> None:
        for role in described(self.case):
            tensor = self.case.tensors[role]
            if tensor.tag in (None, ANY) or tensor.is_view:
                continue
            slot = self._op.slot_of(role)
            if slot is not None and slot not in self._build.main_slots and self._draw(st.booleans()):
                # Tuned kernels want such an operand in a layout of their own.
                self._keep(self.case.with_tensor(role, tensor._replace(format=ANY)))
                continue
            has_own_tag = len(tensor.dims) != tag_rank(self._tags[0]) or slot not in (None, *self._build.main_slots)
            if has_own_tag and self._draw(_SELDOM):
                tensor = tensor._replace(format=self._draw(_likely_tags(len(tensor.dims))))
            is_free = self._draw(_SELDOM) and self._draw(st.booleans())
            self._keep(
                with_tensors(self.case, {role: tensor._replace(format=ANY) if is_free else self._unusual(tensor)})
            )

    def _post_op(self, kind: str) -> tuple[PostOp, ...]:
        _, tag, dims, *_ = self.case.tensors[self._op.result]
        if kind in ("sum", "eltwise"):
            return (PostOp("sum", 0.5),) if kind == "sum" else self._one_of(post_op_chains.ELTWISE_CHAINS)
        own = tag if tag in whole_tables().tags(len(dims)) else row_major(len(dims))
        layout = self._draw(st.sampled_from((own, row_major(len(dims)))) | _likely_tags(len(dims)))
        operand = self._unusual(Tensor(self._draw(_TYPES), layout, shapes.with_ones(dims, self._mask(len(dims)))))
        if kind == "prelu":
            return (PostOp(kind, operand=operand._replace(dtype="f32")),)
        return (post_op_chains.binary_post_op(self._one_of(BINARY_ALGORITHMS), operand),)

    def _entries(self, taken: Any) -> tuple[Quantization, ...]:
        return tuple(
            Quantization(role, self._mask(len(self.case.tensors[role].dims)) if masks is None else self._one_of(masks))
            for role, masks in taken.items()
            if role in self.case.tensors and self._draw(_SELDOM)
        )

    def draw_attributes(self) -> None:
        def attach(**fields: Any) -> None:
            self._keep(self.case._replace(attrs=self.case.attrs._replace(**fields)))

        taken, result = self._op.attributes, self._op.result
        attach(scales=self._entries(taken.scales))
        attach(zero_points=self._entries(taken.zero_points))
        if taken.post_ops and result in self.case.tensors:
            kinds = self._draw(st.lists(st.sampled_from(taken.post_ops), max_size=2))
            attach(post_ops=tuple(step for kind in kinds for step in self._post_op(kind)))

    def draw_setup(self) -> None:
        setup = Setup(
            data="exact" if self.case.attrs != Attrs() else self._one_of(("exact", "precise", "specials")),
            seed=self._draw(st.integers(0, 999)),
            runs=1 + self._draw(_SELDOM),
            inplace=self.case.setup.inplace,
            **{field: self._one_of(choices) for field, choices in WAYS_TO_RUN.items()},
        )
        assume(self._keep(self.case._replace(setup=setup)))


@st.composite
def _cases(draw: st.DrawFn, name: str) -> Case:
    drawing = _Drawing(draw, name)
    drawing.draw_mode()
    drawing.draw_layouts()
    drawing.draw_attributes()
    drawing.draw_setup()
    return drawing.case


def explorable() -> list[str]:
    """A program has no strategy."""
    return [name for name in operation_names() if operation(name).operands]


def case_ids(*ops: str) -> st.SearchStrategy[str]:
    """The ids of valid cases of these operations; if none is named, of reorder, binary and inner product."""
    for op in ops:
        if op not in explorable():
            raise unknown("operation to explore", op, explorable())
    return st.one_of([_cases(op) for op in ops or filter(FIRST_OPERATIONS.__contains__, explorable())]).map(case_id)
