"""The buffers of an execution, packed as the executor's `placing`."""

from functools import lru_cache
from typing import Any

from layoutcts.cases.case import Case, operands
from layoutcts.formats.tensor import Tensor
from layoutcts.runner.executor import NO_IMAGE, OPERAND, PLACING
from layoutcts.runner.memory import Image
from layoutcts.runner.native.abi import argument_of, ffi, tensor_struct
from layoutcts.runner.staging import SCRATCH_ALIGNMENT, Staged, shared_buffer


def bare_placing(image: Image, guard: str) -> bytes:
    """Of one image without margins, which touches a guard page."""
    return PLACING.pack(0, guard == "start", 0, 0, 1) + OPERAND.pack(0, 1, 0, 0, 0) + image.struct + NO_IMAGE


@lru_cache(maxsize=1024)
def _head(role: str, declared_alignment: int, aligned_bits: int, descriptor: int) -> bytes:
    return OPERAND.pack(argument_of(role), max(declared_alignment, aligned_bits // 8, 1), 0, descriptor, 0)


class Placings:
    def __init__(self, alignment: int, margin: int) -> None:
        self._alignment, self._margin = alignment, margin
        self._described: list[Any] = []  # the structs that the last placing points to

    def of(self, case: Case, staged: list[Staged], moved: bool) -> bytes:
        """The staged buffers; then the input that shares an output's memory, if there is one."""
        setup, tensors, self._described = case.setup, operands(case), []
        fields: list[bytes] = []
        image, count = self._image, len(staged) + setup.inplace
        for role, dtype, _, before, after, _ in staged:
            descriptor = self._runtime(tensors[role]) if role in tensors and tensors[role].runtime else 0
            head = _head(role, self._alignment, dtype.bits if after else 8 * SCRATCH_ALIGNMENT, descriptor)
            fields += head, image(before), image(after) if after else NO_IMAGE
        if setup.inplace:
            read, written = shared_buffer(case)
            alias = 1 + [buffer.role for buffer in staged].index(written)
            descriptor = self._runtime(tensors[read]) if tensors[read].runtime else 0
            fields += OPERAND.pack(argument_of(read), 0, alias, descriptor, 0), NO_IMAGE, NO_IMAGE
        return PLACING.pack(self._margin, setup.guard == "start", setup.misalign, moved, count) + b"".join(fields)

    def for_packing(self, role: str, plain: Image, poisoned: Image) -> bytes:
        head = _head(role, self._alignment, 8 * SCRATCH_ALIGNMENT, 0)
        rows = [head + self._image(image) + NO_IMAGE for image in (plain, poisoned)]
        return PLACING.pack(self._margin, 0, 0, 0, 2) + b"".join(rows)

    def _runtime(self, tensor: Tensor) -> int:
        self._described.append(tensor_struct(tensor._replace(runtime=False)))
        return self._descriptor(self._described[-1])

    def _descriptor(self, struct: Any) -> int:
        return int(ffi.cast("uintptr_t", struct))

    def _image(self, image: Image) -> bytes:
        return image.struct
