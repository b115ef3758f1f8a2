"""A shared library with our C ABI: the bundled one, or a vendor's."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from layoutcts.backends import ADAPTERS, Opener
from layoutcts.cases.case import Case, operands
from layoutcts.errors import UsageError, unknown
from layoutcts.installation import installed_file
from layoutcts.runner.native import abi
from layoutcts.runner.native.abi import executor_library as calls
from layoutcts.runner.native.abi import ffi
from layoutcts.runner.native.problems import lent_problem, roles_to_resolve
from layoutcts.runner.protocol import Backend, BackendError, Buffer, Capabilities, Primitive, Unsupported

BUILTIN_LIBRARY = "liblayoutcts_builtin.so"


def load(argument: str) -> Opener:
    path = Path(argument) if argument else installed_file(BUILTIN_LIBRARY)
    if not path.is_file():
        if "/" in argument or "." in argument:
            raise UsageError(f"the backend library {argument} does not exist")
        raise unknown("backend", argument.partition(":")[0], ADAPTERS)
    try:
        library = ffi.dlopen(str(path.absolute()))
    except OSError as error:
        raise UsageError(f"cannot load the backend: {error}") from None
    try:
        table = library.lcts_get_backend()
    except (AttributeError, ffi.error):
        raise UsageError(f"{path} does not export lcts_get_backend; for oneDNN, use onednn:{path}") from None
    if table and table.abi_version != abi.ABI_VERSION:
        raise UsageError(
            f"{path} has ABI version {table.abi_version}, but this layoutcts has version {abi.ABI_VERSION}"
        )
    for name in ("open", "create", "execute", "destroy"):
        if not table or not _entry(table, name):
            raise UsageError(f"{path}: its lcts_backend has no {name}(), or too small a struct_size")
    return partial(NativeBackend, library, table, str(path))


def _entry(table: Any, name: str) -> Any:
    """A function of the table, unless the library was built before the ABI had it."""
    return getattr(table, name) if table.struct_size > ffi.offsetof("lcts_backend", name) else None


def _text(pointer: Any, otherwise: str = "") -> str:
    return str(ffi.string(pointer, 500).decode(errors="replace")) if pointer else otherwise


class NativeBackend(Backend):
    """Its calls go through the executor, which times them and keeps the floating-point modes apart."""

    def __init__(self, library: Any, table: Any, path: str, isa: str | None) -> None:
        self._library = library  # cffi closes a library that nothing refers to
        self.caller = ffi.new("caller *", [table])
        self.resolves, self.packs = bool(_entry(table, "resolve")), bool(_entry(table, "pack"))
        self._said, self._resolved = self.caller.text, abi.new("lcts_tensor")
        self._resolved_bytes = ffi.buffer(self._resolved)
        found = abi.new("lcts_capabilities")
        self._isa = isa.encode() if isa else ffi.NULL  # the backend may keep this pointer, or give it back
        status = table.open(self._isa, found)
        if status != abi.SUCCESS:
            raise abi.not_opened(Path(path).name, "this host", isa, status, _text(found.message))
        self.capabilities = Capabilities(
            _text(found.name, Path(path).stem),
            _text(found.version, "unknown"),
            _text(found.isa, "unknown"),
            found.alignment,
            abi.allowances_of(found.allowances),
            found.max_jobs,
            path,
            operations=abi.operations_of(found.operations),
            device=_text(found.device),
            extensions=abi.extensions_of(found.extensions),
        )
        self._use_stream = _entry(table, "use_stream")

    @property
    def seconds(self) -> float:  # type: ignore[override]
        seconds: float = self.caller.seconds
        return seconds

    def use_stream(self, stream: int) -> None:
        if self._use_stream:
            self._use_stream(ffi.cast("void *", stream))

    def create(self, case: Case) -> "NativePrimitive":
        if case.op not in self.capabilities.operations:
            raise Unsupported(f"{case.op} is not offered")
        problem, _owned = lent_problem(case)
        status = calls.call_create(self.caller, problem)
        said = ffi.string(self._said).decode(errors="replace")
        if status != abi.SUCCESS:
            raise abi.refusal_of(status, said)
        primitive = NativePrimitive(self, said, case)
        if self.resolves and (roles := roles_to_resolve(case)):
            self._resolve(primitive, roles)
        return primitive

    def _resolve(self, primitive: "NativePrimitive", roles: list[str]) -> None:
        layouts, sizes = {}, {}
        for role in roles:
            if calls.call_resolve(self.caller, primitive.handle, abi.argument_of(role), self._resolved) == abi.SUCCESS:
                layouts[role], sizes[role] = abi.resolved_layout(self._resolved_bytes[:])
        primitive.layouts, primitive.sizes = layouts, sizes


class NativePrimitive(Primitive):
    def __init__(self, backend: NativeBackend, kernel: str, case: Case) -> None:
        self._backend, self.kernel, self._case = backend, kernel, case
        self.handle, self.scratch_bytes = backend.caller.primitive, backend.caller.scratch_bytes

    def execute(self, buffers: Mapping[str, Buffer]) -> None:
        """For a caller that has placed the buffers, as a backend that wraps this one has."""
        tensors, structs, described = operands(self._case), [], []
        for role, (allocation, total, offset, _) in buffers.items():
            struct = abi.new("lcts_buffer")
            struct.argument, struct.allocation = abi.argument_of(role), ffi.cast("void *", allocation)
            struct.allocation_bytes, struct.offset = total, offset
            if role in tensors and tensors[role].runtime:
                described.append(abi.tensor_struct(tensors[role]._replace(runtime=False)))
                struct.tensor = described[-1]
            structs.append(struct)
        if status := calls.call_execute(self._backend.caller, self.handle, structs, len(structs)):
            raise BackendError(f"execute() returned status {status}")

    def pack(self, role: str, plain: Buffer, packed: Buffer) -> None:
        if not self._backend.packs:
            raise BackendError("the backend needs pack() here, but has none")
        caller = self._backend.caller
        if status := calls.call_pack(caller, self.handle, abi.argument_of(role), plain.address, packed.address):
            raise BackendError(f"pack() returned status {status}")

    def close(self) -> None:
        calls.call_destroy(self._backend.caller, self.handle)
