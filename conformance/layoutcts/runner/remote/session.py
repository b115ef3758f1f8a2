"""Batches of cases over a link, with the results that a local session gives.

A case's requests go out without waiting for a reply, on the guess that it is accepted. Where the bytes depend on
the answer (`any`), or a refusal is likely and would waste them, a first pass over the batch asks just that.
"""

from collections import deque
from collections.abc import Callable, Generator, Hashable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from layoutcts.cases.case import Case
from layoutcts.cases.operation import VALID, Demand, Validity
from layoutcts.cases.outcomes import Outcome, Rule
from layoutcts.cases.registry import operation
from layoutcts.formats.packing import Bytes
from layoutcts.results.records import PACKED_NOTE
from layoutcts.runner.build import combined_sha256
from layoutcts.runner.endings import Result, crashed, errored, failed, judge_acceptance, judge_refusal, timed_out
from layoutcts.runner.executions import Execution, bystander_of, executions_of
from layoutcts.runner.judge import limits_of
from layoutcts.runner.memory import Image
from layoutcts.runner.native import abi
from layoutcts.runner.native.problems import roles_to_resolve
from layoutcts.runner.protocol import Backend, BackendError
from layoutcts.runner.remote.backend import RemoteBackend
from layoutcts.runner.remote.calls import Calls, Creation, Packing
from layoutcts.runner.remote.wire import EndCause, Lost, garbled
from layoutcts.runner.session import NOBODY, Evidence, Observer, Session
from layoutcts.runner.settings import Settings
from layoutcts.runner.staging import Answer, Staged, Stager, Unresolved

_BATCH = 512
_WINDOW = 256  # cases on their way at once
_WINDOW_BYTES = 16 << 20
_GRACE_SECONDS = 5.0  # the runner reports a hang itself; the host's own limit is for a link that has gone silent


class _Run(NamedTuple):
    execution: Execution
    answer: Answer
    staged: list[Staged]
    packings: list[Packing]


@dataclass(slots=True)
class _Job:
    case: Case
    validity: Validity
    resolved: list[str]
    observer: Observer
    asked: Creation | None = None  # the answer of the first pass
    result: Result | None = None
    kernel: str = ""
    runs: list[_Run] = field(default_factory=list)


def _arithmetic(case: Case) -> Hashable:
    return case.op, case.variant, case.setup.data, *[post_op.name for post_op in case.attrs.post_ops]


class RemoteSession(Session):
    is_local = False

    def __init__(self, backend: Backend, settings: Settings, stager: Stager | None = None) -> None:
        super().__init__(backend, settings, stager)
        assert isinstance(backend, RemoteBackend)
        self._remote, self._timeout = backend, settings.timeout
        self._calls = Calls(backend, self.stager, settings.timeout)
        self._window = 8  # it starts small, so that a backend that is replaced often wastes little
        self._expects_refusals = True
        self._inexact: set[Hashable] = set()  # arithmetic whose right results have not been the usual ones

    def build_sha256(self) -> str:
        return combined_sha256(self._remote.code)

    def run_all(self, cases: Sequence[Case], observer: Observer = NOBODY) -> Iterator[Result]:
        done = 0
        while done < len(cases):
            jobs = self._first_pass([self._job(case, observer) for case in cases[done : done + _BATCH]])
            yield from self._second_pass(jobs)
            done += len(jobs)

    def _first_pass(self, jobs: list[_Job]) -> list[_Job]:
        """The jobs up to the first that hangs, which is reported before another can."""
        doubtful = {index: job for index, job in enumerate(jobs) if not job.result and self._is_doubtful(job)}
        with closing(self._stream(list(doubtful.values()), self._ask, self._hear)) as heard:
            for (index, job), _ in zip(doubtful.items(), heard, strict=True):
                if job.result and job.result.outcome is Outcome.TIMED_OUT:
                    return jobs[: index + 1]
        return jobs

    def _second_pass(self, jobs: list[_Job]) -> Iterator[Result]:
        open_jobs = [job for job in jobs if not job.result]
        waits, refusals = set(map(id, open_jobs)), 0
        with closing(self._stream(open_jobs, self._submit, self._collect)) as finished:
            for job in jobs:
                if id(job) in waits:
                    next(finished)
                assert job.result
                refusals += job.result.outcome is Outcome.UNSUPPORTED
                self._expects_refusals = refusals * 8 > len(jobs)
                yield job.result

    def _job(self, case: Case, observer: Observer) -> _Job:
        observer.on_start(case)
        if declined := self.not_offered(case):
            return _Job(case, VALID, [], observer, result=declined)
        return _Job(case, operation(case.op).validity(case), roles_to_resolve(case), observer)

    def _is_doubtful(self, job: _Job) -> bool:
        may_not_execute = job.validity.demand is not Demand.COMPUTE or self.settings.skip_reference
        return bool(job.resolved) or may_not_execute or self._expects_refusals

    def _stream(
        self, jobs: list[_Job], send: Callable[[_Job], int], receive: Callable[[_Job], None]
    ) -> Generator[None, None, None]:
        """Yields as each job ends. The jobs that follow a lost runner's last one go again, to a new runner."""
        weights: deque[int] = deque()  # bytes that the host holds for each job that is on its way
        held = 0
        try:
            for done, job in enumerate(jobs):
                if not weights:
                    self._remote.ensure_running(job.observer.on_progress)
                    self._remote.link.patience = self._timeout + min(self._timeout, _GRACE_SECONDS)
                # Topped up in bursts, which the link writes at once.
                if len(weights) <= self._window // 2 and held <= _WINDOW_BYTES // 2:
                    while done + len(weights) < len(jobs) and len(weights) < self._window and held < _WINDOW_BYTES:
                        weights.append(send(jobs[done + len(weights)]))
                        held += weights[-1]
                        job.observer.on_progress()
                try:
                    receive(job)
                except Lost as loss:
                    self._remote.stop()
                    job.result = self._blame(job, loss).with_output(job.observer.take_output())
                if job.result and job.result.spoils_process:
                    self._remote.stop()
                    job.result = job.result.with_output(job.observer.take_output())
                job.runs = []
                held -= weights.popleft()
                if self._remote.is_running:
                    self._window = min(self._window + 1, _WINDOW)
                else:
                    weights.clear()
                    held, self._window = 0, 1
                job.observer.on_progress()
                yield
        finally:
            if weights:  # nobody will read their replies
                self._remote.stop()

    def _blame(self, job: _Job, loss: Lost) -> Result:
        if loss.cause is EndCause.NO_MEMORY:
            return Result(Outcome.NOT_RUN, str(loss))
        if loss.cause is EndCause.TIMED_OUT:
            return timed_out(job.case, job.kernel, self._timeout)
        return crashed(job.case, job.kernel, str(loss))

    def _ask(self, job: _Job) -> int:
        self._calls.create(job.case, job.resolved)
        self._calls.destroy()
        return 0

    def _hear(self, job: _Job) -> None:
        job.asked = self._created(job)
        self._calls.destroyed()

    def _created(self, job: _Job) -> Creation:
        """Gives the job its result if it is not to be executed."""
        job.kernel = ""
        creation = self._calls.created(job.resolved)
        if creation.status == abi.SUCCESS:
            job.kernel = creation.text
            job.result = judge_acceptance(job.case, job.validity, job.kernel, self.settings.skip_reference)
        else:
            job.result = judge_refusal(job.case, job.validity, abi.refusal_of(creation.status, creation.text))
        return creation

    def _submit(self, job: _Job) -> int:
        case, calls = job.case, self._calls
        try:
            job.runs = [self._stage(execution, job.asked) for execution in executions_of(case)]
        except Unresolved as error:
            job.result = failed(case, Rule.RESOLVES, job.kernel, str(error))
            return 0
        calls.create(case, job.resolved)
        weight, is_inexact = 0, _arithmetic(case) in self._inexact and not job.observer.on_evidence
        for index, (execution, answer, staged, packings) in enumerate(job.runs):
            if index == 1 or execution.moved:
                calls.set_bystander(None if execution.moved else bystander_of(case))
            for packing in packings:
                calls.pack(packing)
            calls.execute(case, staged, limits_of(self.stager, answer) if is_inexact else {}, execution.moved)
            weight += sum(buffer.weight for buffer in staged)
        calls.destroy()
        return weight

    def _stage(self, execution: Execution, asked: Creation | None) -> _Run:
        case, plains = execution.data, {}

        def placeholder(role: str, plain: Image, size: int) -> Bytes:
            plains[role] = plain
            return np.zeros(size, np.uint8)

        answer = self.stager.answer(case)
        layouts, sizes = (asked.layouts, asked.sizes) if asked else ({}, {})
        staged = self.stager.stage(case, answer, layouts, sizes, placeholder)
        packings = [Packing(each.role, plains[each.role], each.before) for each in staged if each.role in plains]
        return _Run(execution, answer, staged, packings)

    def _collect(self, job: _Job) -> None:
        if not job.runs:
            return
        creation = self._created(job)
        if not job.result and job.asked and (creation.layouts, creation.sizes) != (job.asked.layouts, job.asked.sizes):
            job.result = failed(job.case, Rule.RESOLVES, job.kernel, "`any` resolved differently the second time")
            self._remote.stop()  # it is about to execute on buffers of the wrong size
            return
        refused = job.result is not None
        for index, run in enumerate(job.runs):
            try:
                if index == 1 or run.execution.moved:
                    self._calls.bystander_set()
                result = self._judge(job, run, creation.scratch_bytes, refused)
            except Lost:
                if not (job.result and job.result.failure):
                    raise
                self._remote.stop()  # in a run that a local worker would not have begun
                return
            if result:
                earlier = job.result.allowances if job.result else frozenset()
                job.result = result._replace(allowances=result.allowances | earlier) if earlier else result
        self._calls.destroyed()

    def _judge(self, job: _Job, run: _Run, scratch_bytes: int, refused: bool) -> Result | None:
        """Reads the replies of one execution. None if the case was decided before it."""
        case, observer, (execution, answer, staged, packings) = job.case, job.observer, run
        decided = refused or bool(job.result and job.result.failure)
        errors = [error for packing in packings if (error := self._calls.packed(packing))]
        if observer.on_evidence and not decided and not errors:
            observer.on_evidence(Evidence(case, answer, staged, {}))
        frames = self._calls.executed(staged, scratch_bytes)
        if decided:
            return None
        if isinstance(frames, BackendError):
            return errored(case, Rule.EXECUTES, job.kernel, str(errors[0] if errors else frames))
        if errors:
            raise garbled("it reports an execution on an input that was not packed")
        if "scratch" in frames:
            staged = [*staged, self.stager.scratch(scratch_bytes)]
        note = job.kernel + PACKED_NOTE if packings else job.kernel
        result = self.conclude(case, note, answer, staged, frames, observer)
        if frames and not result.failure:
            self._inexact.add(_arithmetic(case))
        return execution.explained(result)
