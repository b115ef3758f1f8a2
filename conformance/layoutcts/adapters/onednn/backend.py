"""Cases as oneDNN primitives. What is particular to an operation is in its binding."""

from collections.abc import Mapping
from functools import lru_cache
from time import perf_counter
from typing import Any

from layoutcts.adapters.onednn.arguments import NUMBERS, argument_of
from layoutcts.adapters.onednn.calls import shared_roles
from layoutcts.adapters.onednn.compensation import with_sums
from layoutcts.adapters.onednn.descriptors import Descriptors
from layoutcts.adapters.onednn.isas import cap_isa
from layoutcts.adapters.onednn.library import (
    INVALID_ARGUMENTS,
    SUCCESS,
    check,
    ffi,
    required_function,
)
from layoutcts.adapters.onednn.operations import BINDINGS
from layoutcts.adapters.onednn.primitive_attributes import PrimitiveAttributes
from layoutcts.adapters.onednn.threads import Threads
from layoutcts.cases.case import WORKSPACE, Case, operands
from layoutcts.cases.operation import VALID
from layoutcts.cases.registry import operation
from layoutcts.errors import UsageError
from layoutcts.formats.geometry import Geometry
from layoutcts.formats.tensor import ANY, Tensor, dense
from layoutcts.ops.movement.reorder import COMPENSATION
from layoutcts.runner.protocol import (
    Backend,
    BackendError,
    Buffer,
    Capabilities,
    Primitive,
    Unsupported,
)

_KERNEL_NAME, _BY_ARGUMENT = 8, 255
_MOST_SCRATCH = 2**30  # some kernels want a copy of a view with all its gaps, and scratch is filled with poison
_ALLOCATE = 2**64 - 1  # in place of an address: oneDNN provides the memory

# What its documentation and its own test driver permit.
ALLOWANCES = frozenset({
    "s32_saturates_low", "s32_via_f32", "double_rounding", "bf16_flush", "zero_sign", "e3m0_ties", "e8m0_truncates",
    "reciprocal_scale", "masked_row_nan",
})  # fmt: skip
_WITHOUT_VNNI = ("sse41", "avx", "avx2", "avx512_core")


def _is_valid(case: Case) -> bool:
    return operation(case.op).validity(case) is VALID


class OneDnnBackend(Backend):
    def __init__(self, library: Any, path: str, isa: str | None) -> None:
        self.library, self.out = library, ffi.new("handle *")
        running, version = cap_isa(library, isa), library.dnnl_version()
        allowances = ALLOWANCES | {"int8_pair_saturation"} if running in _WITHOUT_VNNI else ALLOWANCES
        number = f"{version.major}.{version.minor}.{version.patch}"
        self.capabilities = Capabilities(
            "onednn",
            number,
            running,
            allowances=allowances,
            file=path,
            operations=frozenset((*BINDINGS, "graph")),
            extensions=frozenset({COMPENSATION}),
        )
        if library.dnnl_engine_create(self.out, 1, 0) != SUCCESS:
            raise UsageError(f"{path} has no CPU engine")
        self.engine = self.out[0]
        check(library.dnnl_stream_create(self.out, self.engine, 1), "creating a stream")
        self.stream = self.out[0]
        # With a cache, an outcome could depend on the cases that ran before.
        library.dnnl_set_primitive_cache_capacity(0)
        self.descriptors = Descriptors(library)
        self._new_attributes = PrimitiveAttributes(library, path, self.descriptors).create
        self._kept_attributes = lru_cache(maxsize=512)(self._new_attributes)
        self._threads = Threads(path, version.cpu_runtime)

    def create(self, case: Case) -> Primitive:
        self._threads.use(case.setup.threads)
        if case.op == "graph":
            from layoutcts.adapters.onednn.graph import GraphPrimitive

            return GraphPrimitive(self, self.engine, self.stream, case)
        if case.op not in BINDINGS:
            raise Unsupported(f"the adapter has no {case.op} operation")
        primitive = OneDnnPrimitive(self, self.describe(case), case)
        if primitive.scratch_bytes > _MOST_SCRATCH:
            primitive.close()
            raise Unsupported("oneDNN asks for more than 1 GiB of scratch memory")
        return primitive

    def describe(self, case: Case) -> Any:
        """The primitive descriptor, which the caller destroys."""
        binding = BINDINGS[case.op]
        call = binding.call(case)
        handles = {
            f"{role}_md": self.descriptors.at_creation(tensor, binding.runtime_dims(case, role))
            if tensor.runtime
            else self.descriptors.of(tensor).handle
            for role, tensor in case.tensors.items()
        }
        handles["engine"] = self.engine
        if compensated := self.compensated(case):
            handles["dst_md"] = compensated
        if further := binding.attribute_calls(case):
            handles["attr"] = self._new_attributes(case.attrs, binding.numbering, further)
        else:
            handles["attr"] = self._kept_attributes(case.attrs, binding.numbering)
        if call.hint:
            handles["hint"] = ffi.gc(self.describe(call.hint), self.library.dnnl_primitive_desc_destroy)
        c_types = (argument.c_type for argument in call.arguments)
        create = required_function(self.capabilities.file, call.function, "void **", *c_types)
        values = [argument.value(handles) for argument in call.arguments]
        started = perf_counter()
        status = create(self.out, *(ffi.NULL if value is None else value for value in values))
        self.seconds += perf_counter() - started
        if status == INVALID_ARGUMENTS and _is_valid(case) and (reason := binding.own_limit(case)):
            raise Unsupported(reason)
        check(status, case.op)
        return self.out[0]

    def compensated(self, case: Case) -> Any:
        """The descriptor of a dst with sums after its data, if the case has one."""
        if not case.params.text or COMPENSATION not in operation(case.op).extensions(case):
            return None
        if operation(case.op).validity(case).must_refuse:
            raise Unsupported("oneDNN has no call that checks a descriptor with sums")
        plain = self.descriptors.of(case.tensors["dst"]).handle
        return with_sums(self.library, self.capabilities.file, plain, case)


class OneDnnPrimitive(Primitive):
    def __init__(self, backend: OneDnnBackend, descriptor: Any, case: Case) -> None:
        library, self._backend, self._descriptor, self._case = backend.library, backend, descriptor, case
        self._primitive = None
        self._forward: OneDnnPrimitive | None = None
        name = ffi.new("char **")
        library.dnnl_primitive_desc_query(descriptor, _KERNEL_NAME, 0, name)
        self.kernel = ffi.string(name[0]).decode()
        scratch = library.dnnl_primitive_desc_query_md(descriptor, _BY_ARGUMENT, NUMBERS["scratch"])
        self.scratch_bytes = library.dnnl_memory_desc_get_size(scratch)
        self._arguments = {"scratch": (NUMBERS["scratch"], scratch)}
        self._resolved: dict[str, Geometry | None] = {}
        self.layouts, self.sizes = self._resolved, {}
        numbering = BINDINGS[case.op].numbering
        for role, tensor in operands(case).items():
            argument = argument_of(role, case, numbering)
            if tensor.format == ANY:
                handle = library.dnnl_primitive_desc_query_md(descriptor, _BY_ARGUMENT, argument)
                size = library.dnnl_memory_desc_get_size(handle)
                is_opaque = argument == NUMBERS["workspace"]
                self._resolved[role] = None if is_opaque else self._transparent(handle, tensor, size)
            else:
                handle, size = backend.descriptors.of(tensor._replace(runtime=False) if tensor.runtime else tensor)
            self._arguments[role], self.sizes[role] = (argument, handle), size
        if compensated := backend.compensated(case):
            self._arguments["dst"] = NUMBERS["dst"], compensated

    def _transparent(self, handle: Any, tensor: Tensor, size: int) -> Geometry | None:
        """The resolved layout, unless int8 data is to be halved, or followed by sums that only oneDNN can make."""
        descriptors = self._backend.descriptors
        geometry = descriptors.geometry(handle)
        if not geometry or tensor.dtype != "s8":
            return geometry
        return None if size > geometry.size or descriptors.has_hidden_flags(handle, len(tensor.dims)) else geometry

    def execute(self, buffers: Mapping[str, Buffer]) -> None:
        if WORKSPACE in buffers and (forward := BINDINGS[self._case.op].call(self._case).hint):
            self._forward = self._forward or OneDnnPrimitive(self._backend, self._backend.describe(forward), forward)
            self._forward.fill_workspace(buffers)
        addresses = {role: buffer.address for role, buffer in buffers.items()}
        if WORKSPACE in self._arguments:  # oneDNN may insist on one that is empty
            addresses.setdefault(WORKSPACE, _ALLOCATE)
        self._execute_at(addresses)

    def fill_workspace(self, backward: Mapping[str, Buffer]) -> None:
        """Run this forward pass on the buffers of its backward pass. Its other results are thrown away."""
        addresses = dict.fromkeys(self._arguments, _ALLOCATE)
        self._execute_at(addresses | {role: backward[role].address for role in shared_roles(self._case, backward)})

    def _execute_at(self, addresses: Mapping[str, int]) -> None:
        backend = self._backend
        if self._primitive is None:
            # Code is generated here rather than in create(), so that a crash in it is known by its kernel.
            started = perf_counter()
            status = backend.library.dnnl_primitive_create(backend.out, self._descriptor)
            backend.seconds += perf_counter() - started
            if status != SUCCESS:
                raise BackendError(f"the descriptor was accepted, but creating the primitive returned status {status}")
            self._primitive = backend.out[0]
        self._run(self._primitive, [(*self._arguments[role], address) for role, address in addresses.items()])

    def _run(self, primitive: Any, arguments: list[tuple[int, Any, int]]) -> None:
        backend = self._backend
        library, out, engine, memories = backend.library, backend.out, backend.engine, []
        status, started = SUCCESS, perf_counter()
        for argument, handle, address in arguments:
            if status := library.dnnl_memory_create(out, handle, engine, address):
                break
            memories.append((argument, out[0]))
        else:
            status = library.dnnl_primitive_execute(primitive, backend.stream, len(memories), memories)
            status = status or library.dnnl_stream_wait(backend.stream)
        for _, memory in memories:
            library.dnnl_memory_destroy(memory)
        backend.seconds += perf_counter() - started
        if status != SUCCESS:
            raise BackendError(f"execution returned status {status}")

    def pack(self, role: str, plain: Buffer, packed: Buffer) -> None:
        backend, tensor = self._backend, operands(self._case)[role]
        library, out, engine = backend.library, backend.out, backend.engine
        source, target = backend.descriptors.of(dense(tensor.dtype, tensor.dims)).handle, self._arguments[role][1]
        if library.dnnl_reorder_primitive_desc_create(out, source, engine, target, engine, ffi.NULL) != SUCCESS:
            raise BackendError(f"no reorder leads to the layout chosen for {role}")
        descriptor = ffi.gc(out[0], library.dnnl_primitive_desc_destroy)
        if library.dnnl_primitive_create(out, descriptor) != SUCCESS:
            raise BackendError(f"the reorder to the layout chosen for {role} could not be created")
        reorder = ffi.gc(out[0], library.dnnl_primitive_destroy)
        self._run(reorder, [(NUMBERS["src"], source, plain.address), (NUMBERS["dst"], target, packed.address)])

    def close(self) -> None:
        if self._forward:
            self._forward.close()
        library, started = self._backend.library, perf_counter()
        if self._primitive is not None:
            library.dnnl_primitive_destroy(self._primitive)
        library.dnnl_primitive_desc_destroy(self._descriptor)
        self._backend.seconds += perf_counter() - started
