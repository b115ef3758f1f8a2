"""From a case to the bytes of each buffer, before and after a right execution."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from math import prod
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from layoutcts.cases.case import Case, operands
from layoutcts.cases.registry import operation
from layoutcts.formats.dtypes import DTYPES, DType
from layoutcts.formats.geometry import Geometry, size_of
from layoutcts.formats.numerics import Codes, code_type, has_nan
from layoutcts.formats.packing import SPARSE_FROM_BYTES, Bytes, Placement, address_table, is_gapless
from layoutcts.formats.tensor import ANY, MAX_BUFFER_BYTES, Tensor, dense, geometry_of
from layoutcts.oracle.cache import ByteCache
from layoutcts.oracle.reference import oracle_of, sums_start
from layoutcts.runner.memory import NO_PART, Image, Part, Scattered, Uniform

# Around and between inputs lies NaN, which shows even when multiplied by zero. Outputs have another byte
# there, so that a copied gap shows too. Both nibbles of each are alike, for the 4-bit types.
INPUT_FILL, OUTPUT_FILL, POISON = 0xFF, 0xAA, 0xFF
# A maximum or a minimum drops a NaN, so in an input's gaps it takes turns with a huge and a very negative number.
INPUT_GAPS = bytes((INPUT_FILL, 0x77, INPUT_FILL, 0xEE, 0x77, INPUT_FILL, 0xEE))
_GAPS = {INPUT_FILL: INPUT_GAPS, OUTPUT_FILL: bytes([OUTPUT_FILL]) * len(INPUT_GAPS)}
SCRATCH_ALIGNMENT = 64
_REDRAWS = 8
_AS_IS, _INVERTED, _HIDDEN = range(3)  # how an image shows its codes; hidden ones are all poison
_AHEAD_ELEMENTS, _AHEAD_BYTES = 2 << 20, 16 << 20


def shared_buffer(case: Case) -> tuple[str, str]:
    """The input and the output that are one buffer, in a case that runs in place."""
    shared = operation(case.op).in_place(case)
    assert shared
    return shared


def _buffers_of(case: Case) -> Mapping[str, Tensor]:
    """In place, the buffer is staged once, as the output."""
    if not case.setup.inplace:
        return operands(case)
    read = shared_buffer(case)[0]
    return {role: tensor for role, tensor in operands(case).items() if role != read}


class Answer:
    """A case's inputs and expected outputs, whatever their layouts."""

    def __init__(self, case: Case) -> None:
        oracle = oracle_of(case.op)
        self._has_nan: dict[str, bool] = {}
        self._parts: dict[int, Part] = {}
        self.limits: dict[str, Part] = {}  # the judge fills it in, once a result is not the usual one
        # Data that a do-nothing kernel would match is drawn again.
        for attempt in range(_REDRAWS):
            self.case = case.with_setup(seed=case.setup.seed + (attempt << 32)) if attempt else case
            self.sources = oracle.sources(self.case)
            self.inputs = {role: source.codes() for role, source in self.sources.items()}
            self.expected = oracle.expected(self.case, self.inputs)
            self.idle = all(map(self._needs_no_write, self.expected))
            if not self.idle:
                break

    def byte_count(self) -> int:
        return sum([array.nbytes for array in (*self.inputs.values(), *self.expected.values())])

    def previous(self, role: str) -> str | None:
        """The input that an output starts as, unless it starts as poison."""
        if self.case.setup.inplace and role == (shared := shared_buffer(self.case))[1]:
            return shared[0]
        return role if role in self.sources else None

    def has_nan(self, role: str, dtype: DType) -> bool:
        if role not in self._has_nan:
            self._has_nan[role] = has_nan(self.expected[role], dtype)
        return self._has_nan[role]

    def part(self, codes: Codes, dtype: DType) -> Part:
        """One of its arrays, as the executor reads it."""
        if not (found := self._parts.get(id(codes))):
            found = self._parts[id(codes)] = Part(np.ascontiguousarray(codes, code_type(dtype)))
        return found

    def _needs_no_write(self, role: str) -> bool:
        previous, expected = self.previous(role), self.expected[role]
        return expected.size == 0 or (previous is not None and np.array_equal(self.inputs[previous], expected))


class Staged(NamedTuple):
    """One buffer of a case."""

    role: str
    dtype: DType
    geometry: Geometry | None  # None for scratch, and for an input that the backend packed
    before: Image
    after: Image | None  # None for scratch and an opaque output, whose contents are free
    is_output: bool = False

    @property
    def weight(self) -> int:
        """The bytes that its images may come to hold."""
        return self.before.weight * (2 if self.is_output else 1)


# A case's answer, and its buffers unless they wait for the backend's choice of a layout.
Ready = tuple[Answer, list[Staged] | None]


class Unresolved(Exception):
    """The layout that a backend chose for `any` cannot hold the tensor."""


def check_resolved(role: str, tensor: Tensor, geometry: Geometry, size: int | None) -> None:
    if not isinstance(geometry, Geometry):
        raise Unresolved(f"{role} must resolve to a Geometry, not {geometry!r:.80}")
    if geometry.dims != tensor.dims:
        raise Unresolved(f"{role} resolved to the dims {geometry.dims}")
    numbers = (*geometry.strides, *geometry.pad_lower, *geometry.pad_upper, geometry.offset)
    bad_blocks = any(size < 1 or not 0 <= dim < len(tensor.dims) for size, dim in geometry.blocks)
    if bad_blocks or len(geometry.strides) != len(tensor.dims) or min(numbers) < 0:
        raise Unresolved(f"{role} resolved to impossible blocks, strides or padding")
    counts = (extent // total for extent, total in zip(geometry.allocated_dims, geometry.totals, strict=True))
    repeats = any(count > 1 and not stride for count, stride in zip(counts, geometry.strides, strict=True))
    if 0 not in tensor.dims and (repeats or geometry.overlaps()):
        raise Unresolved(f"{role} resolved to a layout whose elements overlap")
    needed = DTYPES[tensor.dtype].byte_count(size_of(geometry))
    if size is not None and size < needed:
        raise Unresolved(f"{role} resolved to a layout of {needed} bytes, but its size is reported as {size}")
    # A layout may follow the far strides of another operand. Only the pages that it touches take memory.
    touched = DTYPES[tensor.dtype].byte_count(prod(geometry.allocated_dims)) + max((size or 0) - needed, 0)
    if touched > 1 << 32 or needed > MAX_BUFFER_BYTES:
        raise Unresolved(f"{role} resolved to a layout of more than 4 GiB, or more than 64 GiB of addresses")


# Fills an opaque input: (role, dense data, bytes of the result) -> the result.
Packer = Callable[[str, Image, int], Bytes]


class _Addresses:
    """A geometry, as the executor reads it."""

    __slots__ = ("count", "gapless", "geometry", "size", "table")

    def __init__(self, geometry: Geometry) -> None:
        owned_dims = geometry.owned_dims
        self.geometry, self.size, self.count = geometry, size_of(geometry), prod(geometry.dims)
        self.gapless = is_gapless(geometry, owned_dims, self.size)
        self.table = Part(address_table(geometry, owned_dims))


class Stager:
    """Cases that share a shape share their data, so an input is packed and a result computed once for them all."""

    def __init__(self, alignment: int) -> None:
        self.margin = max(256, 2 * alignment)
        self.in_oracle: Callable[[], AbstractContextManager[None]] = nullcontext  # stops the clock of the time-out
        self._answers: ByteCache[Answer] = ByteCache(16 << 20, Answer.byte_count)
        self._placements: ByteCache[Placement] = ByteCache(24 << 20, attrgetter("owned.nbytes"))
        self._addresses: ByteCache[_Addresses] = ByteCache(24 << 20, attrgetter("table.size"))
        self._scratch: ByteCache[Staged] = ByteCache(64 << 20, attrgetter("before.size"))
        self._staged: ByteCache[Staged] = ByteCache(56 << 20, attrgetter("weight"))

    def ahead(self, cases: Sequence[Case | None]) -> list[Ready | None]:
        """What can be made before the backend sees these cases, a step at a time, for as many as fit in a few MB."""
        chosen, room = {}, _AHEAD_ELEMENTS
        for index, case in enumerate(cases):
            for tensor in case.tensors.values() if case else ():
                room -= prod(tensor.dims)
            if case and room >= 0:
                chosen[index] = case
        for tensor in {tensor for case in chosen.values() for tensor in case.tensors.values() if tensor.format != ANY}:
            self._addresses_of(geometry_of(tensor))
        answers = list(map(self.answer, chosen.values()))
        found: list[Ready | None] = [None] * len(cases)
        room = _AHEAD_BYTES
        for (index, case), answer in zip(chosen.items(), answers, strict=True):
            staged = []
            for role, tensor in (buffers := _buffers_of(case)).items():
                if tensor.format != ANY and room > 0:
                    staged.append(self._buffer(answer, role, tensor))
                    room -= staged[-1].before.size
            found[index] = answer, staged if len(staged) == len(buffers) else None
        return found

    def answer(self, case: Case) -> Answer:
        op, variant, tensors, attrs, setup, program, params = case
        shapes = [(role, each.dtype, each.dims, each.strides and each.stored_dims) for role, each in tensors.items()]
        key = (op, variant, attrs, setup.data, setup.seed, setup.inplace, program, params.text, *shapes)
        if found := self._answers[key]:
            return found
        with self.in_oracle():
            return self._answers.put(key, Answer(case))

    def placement(self, geometry: Geometry, dtype: DType) -> Placement:
        """Cases of one layout mostly follow each other in several types, which share the offsets."""
        found = self._placements[geometry]
        if found and found.dtype.bits == dtype.bits:
            return found
        return self._placements.put(geometry, Placement(geometry, dtype, found))

    def _addresses_of(self, geometry: Geometry) -> _Addresses:
        return self._addresses[geometry] or self._addresses.put(geometry, _Addresses(geometry))

    def stage(
        self, case: Case, answer: Answer, layouts: Mapping[str, Geometry | None], sizes: Mapping[str, int], pack: Packer
    ) -> list[Staged]:
        staged = []
        for role, tensor in _buffers_of(case).items():
            size = sizes.get(role)
            if tensor.format != ANY:
                buffer = self._buffer(answer, role, tensor)
                staged.append(
                    self._buffer(answer, role, tensor, None, size) if size and size > buffer.before.size else buffer
                )
            elif role in operation(case.op).opaque_roles:
                staged += [self.scratch(size)._replace(role=role)] if size else []
            elif resolved := layouts.get(role):
                staged.append(self._buffer(answer, role, tensor, resolved, size))
            elif role not in layouts or role in answer.expected:
                raise Unresolved(f"no layout is reported for {role}, which is `any`")
            else:
                staged.append(self._packed_by_backend(answer, role, tensor, size or 0, pack))
        return staged

    def _buffer(
        self, answer: Answer, role: str, tensor: Tensor, resolved: Geometry | None = None, size: int | None = None
    ) -> Staged:
        key = (answer if role in answer.expected else answer.sources[role], role, tensor, resolved, size)
        return self._staged[key] or self._staged.put(key, self._laid_out(answer, role, tensor, resolved, size))

    def _laid_out(
        self, answer: Answer, role: str, tensor: Tensor, resolved: Geometry | None, size: int | None
    ) -> Staged:
        if resolved:
            check_resolved(role, tensor, resolved, size)
        geometry, dtype = resolved or geometry_of(tensor), DTYPES[tensor.dtype]
        addresses = self._addresses_of(geometry)
        if role in answer.expected:
            if answer.case.params.text and (staged := self._with_sums(answer, role, geometry, dtype)):
                return staged
            return Staged(role, dtype, geometry, *self._output_images(answer, role, addresses, dtype, size or 0), True)
        image = self._described(answer, answer.inputs[role], addresses, dtype, size or 0, INPUT_FILL)
        return Staged(role, dtype, geometry, image, image)

    def _with_sums(self, answer: Answer, role: str, geometry: Geometry, dtype: DType) -> Staged | None:
        """An output whose buffer goes on with sums of its values. Both start as their complements."""
        expected = answer.expected[role]
        if (sums := oracle_of(answer.case.op).sums_after(answer.case, role, expected, geometry)) is None:
            return None
        start = sums_start(dtype.byte_count(geometry.size))
        size, previous = start + sums.nbytes, answer.previous(role)
        old, padding = (answer.inputs[previous], 0) if previous else (~expected, POISON)
        before = self.image(old, geometry, dtype, size, OUTPUT_FILL, padding)
        after = self.image(expected, geometry, dtype, size, OUTPUT_FILL)
        before.body[start:], after.body[start:] = (~sums).view(np.uint8), sums.view(np.uint8)
        return Staged(role, dtype, geometry, before, after, True)

    def _packed_by_backend(self, answer: Answer, role: str, tensor: Tensor, size: int, pack: Packer) -> Staged:
        dtype = DTYPES[tensor.dtype]
        plain = self.image(answer.inputs[role], geometry_of(dense(tensor.dtype, tensor.dims)), dtype, 0, INPUT_FILL)
        body = pack(role, plain, size)
        image = Image(np.pad(body, self.margin, constant_values=INPUT_FILL), self.margin, body.size)
        return Staged(role, dtype, None, image, image)

    def image(self, codes: Codes, geometry: Geometry, dtype: DType, size: int, fill: int, padding: int = 0) -> Image:
        """Packed by NumPy."""
        placement = self.placement(geometry, dtype)
        frame = placement.pack(codes, fill, padding, self.margin, _GAPS[fill])
        if size > placement.buffer_bytes and placement.pages is None:
            frame = np.concatenate((frame, np.full(size - placement.buffer_bytes, fill, np.uint8)))
            return Image(frame, self.margin, size)
        return Image(frame, self.margin, placement.buffer_bytes, placement.pages)

    def _described(
        self,
        answer: Answer,
        codes: Codes,
        addresses: _Addresses,
        dtype: DType,
        size: int,
        fill: int,
        shown: int = _AS_IS,
    ) -> Image:
        """The image, left for the executor to put together unless the buffer is huge or larger than its layout."""
        padding, needed = 0 if shown == _AS_IS else POISON, dtype.byte_count(addresses.size)

        def packed() -> Image:
            values = codes if shown == _AS_IS else ~codes if shown == _INVERTED else codes | ~codes
            return self.image(values, addresses.geometry, dtype, size, fill, padding)

        if size > needed or needed >= SPARSE_FROM_BYTES or codes.size != addresses.count:
            return packed()
        part = NO_PART if shown == _HIDDEN else answer.part(codes, dtype)
        manner = dtype.bits, addresses.gapless, shown == _INVERTED, padding, fill, _GAPS[fill]
        return Scattered(packed, self.margin, needed, addresses.table, part, *manner)

    def poisoned(self, size: int) -> Image:
        return self.scratch(size).before

    def scratch(self, size: int) -> Staged:
        if found := self._scratch[size]:
            return found
        image = Uniform(POISON, OUTPUT_FILL, self.margin, size)
        return self._scratch.put(size, Staged("scratch", DTYPES["u8"], None, image, None))

    def _output_images(
        self, answer: Answer, role: str, addresses: _Addresses, dtype: DType, size: int
    ) -> tuple[Image, Image]:
        """Poison is NaN where no result is NaN; else the complement of the result, which differs in every element."""
        expected = answer.expected[role]
        after = self._described(answer, expected, addresses, dtype, size, OUTPUT_FILL)
        if previous := answer.previous(role):
            return self._described(answer, answer.inputs[previous], addresses, dtype, size, OUTPUT_FILL), after
        shown = _HIDDEN if dtype.has_nan and not answer.has_nan(role, dtype) else _INVERTED
        if shown == _HIDDEN and addresses.gapless and after.size == dtype.byte_count(addresses.size):
            return self.poisoned(after.size), after
        return self._described(answer, expected, addresses, dtype, size, OUTPUT_FILL, shown), after
