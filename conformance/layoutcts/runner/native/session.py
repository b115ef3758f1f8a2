"""Cases on a library with our C ABI. One call of the executor places the buffers, executes and compares."""

from collections.abc import Sequence

from layoutcts.cases.case import Case
from layoutcts.runner.endings import Result
from layoutcts.runner.executor import check_placed
from layoutcts.runner.native.abi import executor_library as calls
from layoutcts.runner.native.abi import tensor_struct
from layoutcts.runner.native.library import NativeBackend, NativePrimitive
from layoutcts.runner.protocol import BackendError, Primitive
from layoutcts.runner.session import Observer, Session
from layoutcts.runner.staging import Answer, Staged


class NativeSession(Session):
    backend: NativeBackend

    def _expect(self, cases: Sequence[Case | None]) -> None:
        for tensor in {tensor for case in cases if case and not case.program for tensor in case.tensors.values()}:
            tensor_struct(tensor)

    def create(self, case: Case) -> Primitive:
        return self.backend.create(case)

    def _close(self, primitive: Primitive) -> None:
        primitive.close()

    def _execute(
        self, case: Case, primitive: Primitive, answer: Answer, staged: list[Staged], observer: Observer
    ) -> Result:
        if observer.on_evidence:
            return super()._execute(case, primitive, answer, staged, observer)
        assert type(primitive) is NativePrimitive
        caller, placing = self.backend.caller, self._placings.of(case, staged, self._moves)
        differing = []
        if status := calls.call_and_compare(caller, primitive.handle, self._executor.struct, placing):
            check_placed(status)
            if status == calls.EXECUTION_FAILED:
                raise BackendError(f"execute() returned status {caller.status}")
            differing = self._executor.differing()
        return self._judged(case, primitive.kernel, answer, staged, differing, observer)
