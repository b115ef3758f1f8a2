"""What a faulty kernel works with: the real buffers, by address, and the sound backend."""

import ctypes
from collections.abc import Mapping
from typing import Any

import numpy as np

from layoutcts.cases.case import WORKSPACE, Case, operands
from layoutcts.formats.dtypes import DTYPES, DType
from layoutcts.formats.numerics import Codes, Values, code_type, decode, encode
from layoutcts.formats.packing import Bytes, Offsets, element_offsets
from layoutcts.formats.tensor import Tensor, dense, geometry_of
from layoutcts.runner.protocol import Backend, Buffer

_ALIGNMENT = 64


def memory(address: int, length: int) -> Bytes:
    """Whatever lies there. Touching a guard page through it kills the process, as it would a kernel."""
    return np.frombuffer(memoryview((ctypes.c_ubyte * length).from_address(address)), np.uint8)


class FaultyRun:
    """One execution."""

    def __init__(self, sound: Backend, case: Case, buffers: Mapping[str, Buffer], kept: dict[str, Any]) -> None:
        self._sound, self.case, self.buffers = sound, case, buffers
        self.tensors = operands(case)
        self.kept = kept  # lasts as long as the primitive

    def compute(self, case: Case | None = None, **private: Codes) -> None:
        """Run the sound kernel, for another problem if one is given. `private` arrays stand in for buffers."""
        case = case or self.case
        primitive = self._sound.create(case)
        try:
            arrays = {role: np.ascontiguousarray(array) for role, array in private.items()}
            buffers = {role: self.buffers[role] for role in operands(case) if role not in (*arrays, WORKSPACE)}
            for role, size in (("scratch", primitive.scratch_bytes), (WORKSPACE, primitive.sizes.get(WORKSPACE))):
                if size:
                    room = np.empty(size + _ALIGNMENT, np.uint8)
                    arrays[role] = room[-room.ctypes.data % _ALIGNMENT :]
            for role, array in arrays.items():
                buffers[role] = Buffer(array.ctypes.data, array.nbytes, 0, array.nbytes)
            primitive.execute(buffers)
        finally:
            primitive.close()

    def compute_as(self, **tensors: Tensor) -> None:
        """Run on the same buffers with other descriptors."""
        self.compute(described(self.case, **tensors))

    def compute_tagged(self, **tags: str) -> None:
        self.compute_as(**{role: self.tensors[role]._replace(format=tag, strides=()) for role, tag in tags.items()})

    def compute_from(self, **inputs: Codes) -> None:
        """Run with some inputs taken from row-major arrays. Not for 4-bit types."""
        tensors = {role: dense(self.tensors[role].dtype, codes.shape) for role, codes in inputs.items()}
        self.compute(described(self.case, **tensors), **inputs)

    def unconverted(self) -> Values:
        """The results in f32, before they are converted for dst. Not with a sum."""
        dims = self.tensors["dst"].dims
        results = np.empty(dims, np.float32)
        self.compute(described(self.case, dst=dense("f32", dims)), dst=results)
        return results

    def dtype(self, role: str) -> DType:
        return DTYPES[self.tensors[role].dtype]

    def bytes(self, role: str) -> Bytes:
        return memory(self.buffers[role].address, self.buffers[role].size)

    def offsets(self, role: str) -> Offsets:
        """Of each element, in the tensor's shape."""
        return element_offsets(geometry_of(self.tensors[role])).reshape(self.tensors[role].dims)

    def padding(self, role: str) -> Offsets:
        geometry = geometry_of(self.tensors[role])
        return np.setdiff1d(element_offsets(geometry, geometry.owned_dims), self.offsets(role))

    def load(self, role: str, offsets: Offsets | None = None) -> Codes:
        """The codes at some offsets, in or beyond the buffer; by default, of every element."""
        offsets = self.offsets(role) if offsets is None else offsets
        if self.dtype(role).bits == 4:
            return np.asarray(self._units(role, offsets)[offsets >> 1] >> (offsets & 1) * 4 & 15, np.uint8)
        return np.asarray(self._units(role, offsets)[offsets])

    def store(self, role: str, codes: Codes, offsets: Offsets | None = None) -> None:
        offsets = self.offsets(role) if offsets is None else offsets
        units = self._units(role, offsets)
        if self.dtype(role).bits != 4:
            units[offsets] = codes
            return
        for half in (0, 1):
            mine = offsets & 1 == half
            places = offsets[mine] >> 1
            units[places] = units[places] & 0xF0 >> 4 * half | codes[mine] << 4 * half

    def values(self, role: str) -> Values:
        return decode(self.load(role), self.dtype(role))

    def store_values(self, role: str, values: Values) -> None:
        self.store(role, encode(values, self.dtype(role)))

    def compute_but(self, role: str, offsets: Offsets, **inputs: Codes) -> None:
        """As `compute_from`, but these positions of an output stay as they were."""
        old = self.load(role, offsets)
        self.compute_from(**inputs)
        self.store(role, old, offsets)

    def compute_but_padding(self, role: str) -> None:
        self.compute_but(role, self.padding(role))

    def _units(self, role: str, offsets: Offsets) -> Codes:
        dtype = self.dtype(role)
        length = dtype.byte_count(int(offsets.max(initial=0)) + 1)
        return np.asarray(memory(self.buffers[role].address, length).view(code_type(dtype)))


def described(case: Case, **tensors: Tensor) -> Case:
    """The case with other descriptors, for its tensors or for post-op operands such as `post0`."""
    post_ops = tuple(
        post_op._replace(operand=tensors.get(f"post{index}", post_op.operand))
        for index, post_op in enumerate(case.attrs.post_ops)
    )
    changed = {role: tensors.get(role, tensor) for role, tensor in case.tensors.items()}
    return case._replace(tensors=changed, attrs=case.attrs._replace(post_ops=post_ops))
