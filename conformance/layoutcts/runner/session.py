"""Cases on one backend, in this process."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import repeat
from typing import NamedTuple, Self

import numpy as np

from layoutcts.cases.case import Case
from layoutcts.cases.operation import VALID, Validity
from layoutcts.cases.outcomes import Outcome, Rule
from layoutcts.cases.registry import operation
from layoutcts.formats.packing import Bytes
from layoutcts.results.records import PACKED_NOTE
from layoutcts.runner import build
from layoutcts.runner.boundary import call_backend
from layoutcts.runner.endings import (
    Result,
    as_status,
    errored,
    failed,
    judge_acceptance,
    judge_refusal,
)
from layoutcts.runner.executions import Execution, bystander_of, executions_of
from layoutcts.runner.executor import Executor
from layoutcts.runner.judge import judge, limits_of
from layoutcts.runner.memory import Image
from layoutcts.runner.placing import Placings
from layoutcts.runner.protocol import Backend, BackendError, Buffer, Primitive
from layoutcts.runner.settings import Settings
from layoutcts.runner.staging import Answer, Ready, Staged, Stager, Unresolved, shared_buffer

_LONGEST_BATCH = 128
_EXECUTED = (Outcome.PASSED, Outcome.FAILED, Outcome.PASSED_IDLE)
_DEFAULT_SETTINGS = Settings()


class Evidence(NamedTuple):
    """One execution's bytes, for dumps and diagnosis."""

    case: Case
    answer: Answer
    staged: list[Staged]
    frames: Mapping[str, Bytes]  # what each buffer held afterwards; empty before the execution


def _ignore(*_: object) -> None:
    pass


class LostBatch(NamedTuple):
    """The first cases were on a device together when the last worker died."""

    size: int
    status: int | None  # None for a hang


class Observer(NamedTuple):
    """What a caller wants to be told while cases run."""

    on_start: Callable[[Case], None] = _ignore  # before the backend sees a case
    on_kernel: Callable[[str], None] = _ignore  # before the kernel can crash
    on_progress: Callable[[], None] = _ignore  # while a session watches the time-out itself
    on_evidence: Callable[[Evidence], None] | None = None  # before and after each execution
    take_output: Callable[[], str] = str  # what the backend has printed lately, to be kept with a failure
    on_batch: Callable[[int], None] = _ignore  # how many cases are on a device together; 0 once they are back
    lost_batch: LostBatch | None = None


NOBODY = Observer()


def _must_succeed(function: Callable[..., None], *arguments: object) -> None:
    try:
        call_backend(function, *arguments)
    except Exception as error:
        raise BackendError(str(as_status(error))) from error


class Session:
    is_local = True  # the backend runs in this process

    def __init__(self, backend: Backend, settings: Settings = _DEFAULT_SETTINGS, stager: Stager | None = None) -> None:
        self.backend, self.capabilities, self.settings = backend, backend.capabilities, settings
        self.stager = stager or Stager(self.capabilities.alignment)
        self._executor, self._placings = Executor(), Placings(self.capabilities.alignment, self.stager.margin)
        self._moves = False  # the next buffers go to other addresses

    def with_stager(self, stager: Stager) -> Self:
        """Another session on the same backend."""
        return type(self)(self.backend, self.settings, stager)

    @property
    def backend_seconds(self) -> float:
        return self.backend.seconds

    def build_sha256(self) -> str:
        return build.combined_sha256(build.local_code())

    def run_all(self, cases: Sequence[Case], observer: Observer = NOBODY) -> Iterator[Result]:
        """The oracle works a batch ahead: one step done for many cases in a row stays in the CPU's caches."""
        start, size, mostly_executes = 0, 1, False
        while batch := cases[start : start + size]:
            demands = [self.not_offered(case) or operation(case.op).validity(case) for case in batch]
            valid = [case if each is VALID else None for case, each in zip(batch, demands, strict=True)]
            self._expect(valid)
            ahead = self.stager.ahead(valid) if mostly_executes else repeat(None)
            executed = 0
            for case, demand, ready in zip(batch, demands, ahead, strict=False):
                observer.on_start(case)
                result = demand if isinstance(demand, Result) else self._run(case, demand, ready, observer)
                yield result.with_output(observer.take_output()) if result.spoils_process else result
                executed += result.outcome in _EXECUTED
            # Work done ahead is lost on a crash, so batches start small; and on a refusal.
            mostly_executes = 4 * executed >= 3 * (len(valid) - valid.count(None)) and executed > 0
            start, size = start + size, min(2 * size, _LONGEST_BATCH)

    def _expect(self, cases: Sequence[Case | None]) -> None:
        """The backend is about to be asked for these."""

    def run(self, case: Case, observer: Observer = NOBODY) -> Result:
        (result,) = self.run_all([case], observer)
        return result

    def _run(self, case: Case, validity: Validity, ready: Ready | None, observer: Observer) -> Result:
        try:
            primitive = self.create(case)
        except Exception as refusal:
            return judge_refusal(case, validity, as_status(refusal))
        kernel = primitive.kernel
        observer.on_kernel(kernel)
        early = judge_acceptance(case, validity, kernel, self.settings.skip_reference)
        return self._closed(case, primitive, early or self._execute_all(case, primitive, ready, observer))

    def _closed(self, case: Case, primitive: Primitive, result: Result) -> Result:
        try:
            self._close(primitive)
        except Exception as error:
            message = f"close(): {as_status(error)}"
            result = result if result.failure else failed(case, Rule.EXECUTES, primitive.kernel, message)
            return result._replace(spoils_process=True)
        return result

    def _close(self, primitive: Primitive) -> None:
        call_backend(primitive.close)

    def not_offered(self, case: Case) -> Result | None:
        """A backend meets only what it declares, so that it does not turn red because the suite has grown."""
        if case.op not in self.capabilities.operations:
            return Result(Outcome.UNSUPPORTED, f"{case.op} is not offered")
        if case.params.text and (missing := operation(case.op).extensions(case) - self.capabilities.extensions):
            return Result(Outcome.UNSUPPORTED, f"the extension {min(missing)} is not offered")
        return None

    def create(self, case: Case) -> Primitive:
        """The backend's primitive. A backend in Python may have returned anything."""
        primitive: object = call_backend(self.backend.create, case)
        if not isinstance(primitive, Primitive):
            raise BackendError(f"create() must return a Primitive, not {primitive!r:.80}")
        if not isinstance(primitive.kernel, str):
            raise BackendError(f"a Primitive's kernel must be a str, not {primitive.kernel!r:.80}")
        return primitive

    def _execute_all(self, case: Case, primitive: Primitive, ready: Ready | None, observer: Observer) -> Result:
        try:
            result = self._execute(case, primitive, *self.stage(case, primitive, ready), observer)
            if case.setup.runs == 1 or result.failure:
                return result
            _, *further, last = executions_of(case)
            with self._bystander(case):
                for execution in further:
                    result = self._execute_again(case, primitive, execution, result, observer)
            return self._execute_again(case, primitive, last, result, observer)
        except Unresolved as error:
            return failed(case, Rule.RESOLVES, primitive.kernel, str(error))
        except BackendError as error:
            return errored(case, Rule.EXECUTES, primitive.kernel, str(error))

    @contextmanager
    def _bystander(self, case: Case) -> Iterator[None]:
        """Its problem is not under test, so the backend may refuse it in any way."""
        other, primitive = bystander_of(case), None
        with suppress(Exception):
            primitive = self.create(other)
        try:
            yield
        finally:
            if primitive:
                with suppress(Exception):
                    call_backend(primitive.close)

    def _execute_again(
        self, case: Case, primitive: Primitive, execution: Execution, so_far: Result, observer: Observer
    ) -> Result:
        if so_far.failure:
            return so_far
        staging = self.stage(execution.data, primitive)
        self._moves = execution.moved
        try:
            result = self._execute(case, primitive, *staging, observer)
        finally:
            self._moves = False
        return execution.explained(result)._replace(allowances=result.allowances | so_far.allowances)

    def stage(self, case: Case, primitive: Primitive, ready: Ready | None = None) -> tuple[Answer, list[Staged]]:
        answer, staged = ready or (self.stager.answer(case), None)
        sizes = primitive.sizes
        if staged is None or (sizes and any(sizes.get(buffer.role, 0) > buffer.before.size for buffer in staged)):
            staged = self.stager.stage(case, answer, primitive.layouts, sizes, partial(self._pack, primitive))
        if primitive.scratch_bytes:
            staged.append(self.stager.scratch(primitive.scratch_bytes))
        return answer, staged

    def _pack(self, primitive: Primitive, role: str, plain: Image, size: int) -> Bytes:
        margin = self.stager.margin
        buffers = self._executor.place(self._placings.for_packing(role, plain, self.stager.poisoned(size)))
        _must_succeed(primitive.pack, role, *buffers)
        if 1 in self._executor.compare():
            raise BackendError(f"packing {role} wrote outside its buffer")
        return self._executor.read(1)[margin:-margin]

    def place(self, case: Case, staged: list[Staged]) -> dict[str, Buffer]:
        """Each buffer goes between its guards, with the image that it starts from."""
        placed = self._executor.place(self._placings.of(case, staged, self._moves))
        buffers = {buffer.role: each for buffer, each in zip(staged, placed, strict=False)}
        if case.setup.inplace:
            read, written = shared_buffer(case)
            buffers[read] = buffers[written]
        return buffers

    def verify(
        self, case: Case, kernel: str, answer: Answer, staged: list[Staged], observer: Observer = NOBODY
    ) -> Result:
        """Judge what the buffers hold. Only one that the executor cannot pass is read and decoded."""
        return self._judged(case, kernel, answer, staged, self._executor.compare(), observer)

    def _judged(
        self, case: Case, kernel: str, answer: Answer, staged: list[Staged], differing: list[int], observer: Observer
    ) -> Result:
        frames = {}
        for index in differing:
            buffer = staged[index]
            limits = limits_of(self.stager, answer) if buffer.is_output and not observer.on_evidence else None
            if not (limits and self._executor.is_within(index, limits[buffer.role], buffer.dtype)):
                frames[buffer.role] = self._executor.read(index)
        for buffer in staged:
            if not buffer.geometry and buffer.after and not kernel.endswith(PACKED_NOTE):
                kernel += PACKED_NOTE
        return self.conclude(case, kernel, answer, staged, frames, observer)

    def conclude(
        self,
        case: Case,
        note: str,
        answer: Answer,
        staged: list[Staged],
        frames: Mapping[str, Bytes],
        observer: Observer,
    ) -> Result:
        """The result of an execution after which just the buffers in `frames` differ from their expected images."""
        if observer.on_evidence:
            unchanged = {buffer.role: buffer.after.frame for buffer in staged if buffer.after}
            observer.on_evidence(Evidence(case, answer, staged, {**unchanged, **frames}))
        passed = Outcome.PASSED_IDLE if answer.idle else Outcome.PASSED
        if not frames:
            return Result(passed, note)
        judgement = judge(self.stager, answer, self.capabilities.allowances, staged, frames)
        if failure := judgement.failure(case, note.removesuffix(PACKED_NOTE)):
            return Result(Outcome.FAILED, note, failure, spoils_process="guard" in failure["regions"])
        return Result(passed, note, None, frozenset(judgement.allowances))

    def _execute(
        self, case: Case, primitive: Primitive, answer: Answer, staged: list[Staged], observer: Observer
    ) -> Result:
        buffers = self.place(case, staged)
        if observer.on_evidence:
            observer.on_evidence(Evidence(case, answer, staged, {}))
        _must_succeed(primitive.execute, buffers)
        return self.verify(case, primitive.kernel, answer, staged, observer)


# Overflow and NaN are results like any other here.
np.seterr(all="ignore")
