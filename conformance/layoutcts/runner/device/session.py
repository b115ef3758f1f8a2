"""Cases on a device, in batches. A wait for the device costs more than a small case, so a batch waits once.

A fault ends the process, and does not say which launch caused it. So the next process runs that batch case by case.
"""

from collections.abc import Iterator, Sequence
from time import monotonic
from typing import NamedTuple

from layoutcts.cases.case import Case
from layoutcts.cases.outcomes import Rule
from layoutcts.cases.registry import operation
from layoutcts.runner.boundary import call_backend
from layoutcts.runner.deaths import death_text
from layoutcts.runner.device.interface import GRANULE
from layoutcts.runner.device.mirror import MirroredBackend, MirroredPrimitive
from layoutcts.runner.device.transfer import ROOM, Transfer
from layoutcts.runner.endings import Result, as_status, crashed, errored, judge_acceptance, judge_refusal, timed_out
from layoutcts.runner.protocol import Backend, BackendError, Buffer
from layoutcts.runner.session import NOBODY, LostBatch, Observer, Session
from layoutcts.runner.settings import Settings
from layoutcts.runner.staging import Answer, Staged, Stager, Unresolved

_MOST_CASES = 256
_MOST_MAPPED = 128 * GRANULE  # bytes of the device, where each buffer takes a granule at least
_SHARE_OF_TIMEOUT = 1 / 16  # a batch that takes longer is followed by a short one


class _Launch(NamedTuple):
    """A case that waits for the device."""

    primitive: MirroredPrimitive
    lane: Session  # holds its buffers on the host
    answer: Answer
    staged: list[Staged]
    twins: dict[str, Buffer]


# What is known of a case before its batch is launched: its result, its launch, or None if it is to run alone.
_Entry = Result | _Launch | None


class DeviceSession(Session):
    backend: MirroredBackend

    def __init__(self, backend: Backend, settings: Settings, stager: Stager | None = None) -> None:
        super().__init__(backend, settings, stager)
        self._transfer: Transfer | None = None
        self._lanes: list[Session] = []
        self._size = 1  # it grows, so that a process that is replaced often wastes little

    def run_all(self, cases: Sequence[Case], observer: Observer = NOBODY) -> Iterator[Result]:
        done = 0
        if lost := observer.lost_batch:
            yield from self._replayed(cases[: lost.size], lost, observer)
            done = lost.size
        while done < len(cases):
            window, started = cases[done : done + self._size], monotonic()
            entries = [None] if len(window) == 1 or observer.on_evidence else self._launched(window, observer)
            is_quick = monotonic() - started < self.settings.timeout * _SHARE_OF_TIMEOUT
            self._size = min(2 * self._size, _MOST_CASES) if is_quick else 2
            for case, entry in zip(window, entries, strict=False):
                yield self._result(case, entry, observer)
            done += len(entries)

    def _replayed(self, cases: Sequence[Case], lost: LostBatch, observer: Observer) -> Iterator[Result]:
        """The case at fault ends this process too. If none does, the last one answers for the batch."""
        started = monotonic()
        for case in cases[:-1]:
            yield self._result(case, None, observer)
        result = self._result(cases[-1], None, observer)
        story = f"in a batch of {len(cases)} cases that ends with this one; none of them does so alone"
        if lost.status is not None:
            result = crashed(cases[-1], result.note, f"the worker died: {death_text(lost.status)}, {story}")
        elif monotonic() - started < self.settings.timeout / 2:  # or else the batch was merely slow
            result = timed_out(cases[-1], result.note, self.settings.timeout, f", {story}")
        yield result

    def _launched(self, cases: Sequence[Case], observer: Observer) -> list[_Entry]:
        """Runs as many of the cases as fit in one transfer, and brings their buffers back."""
        transfer = self._transfer = self._transfer or Transfer(self.backend.device)
        entries: list[_Entry] = []
        launches: dict[int, _Launch] = {}
        mapped = 0
        for index, case in enumerate(cases):
            observer.on_batch(index + 1)
            entries.append(entry := self._prepared(case, len(launches), transfer))
            if isinstance(entry, _Launch):
                launches[index] = entry
                mapped += sum([max(GRANULE, twin.allocation_bytes) for twin in entry.twins.values()])
                if mapped >= _MOST_MAPPED or transfer.size >= ROOM // 2:
                    break
        with transfer.round_trip():
            for index, launch in launches.items():
                try:
                    call_backend(launch.primitive.inner.execute, launch.twins)
                except Exception as error:
                    entries[index] = errored(
                        cases[index], Rule.EXECUTES, launch.primitive.kernel, str(as_status(error))
                    )
                    del entries[index + 1 :]  # the backend's state is unknown, so they wait for the next batch
                    break
        for index, launch in launches.items():
            if index >= len(entries) or entries[index] is not launch:
                self._closed(cases[index], launch.primitive, Result(None, ""))
        observer.on_batch(0)
        return entries

    def _prepared(self, case: Case, lane_number: int, transfer: Transfer) -> _Entry:
        if declined := self.not_offered(case):
            return declined
        if case.setup.runs > 1:
            return None
        validity = operation(case.op).validity(case)
        try:
            primitive = self.create(case)
        except Exception as refusal:
            return judge_refusal(case, validity, as_status(refusal))
        assert isinstance(primitive, MirroredPrimitive)
        if early := judge_acceptance(case, validity, primitive.kernel, self.settings.skip_reference):
            return self._closed(case, primitive, early)
        try:
            answer, staged = self.stage(case, primitive)
        except (Unresolved, BackendError):
            self._closed(case, primitive, Result(None, ""))
            return None  # it fails again alone
        if lane_number == len(self._lanes):
            self._lanes.append(Session(self.backend, self.settings, self.stager))
        lane = self._lanes[lane_number]
        twins = primitive.twins(lane.place(case, staged), case.setup.guard, transfer)
        if transfer.size > ROOM:
            del self._lanes[lane_number]  # or every lane would come to keep the memory of a large case
        return _Launch(primitive, lane, answer, staged, twins)

    def _result(self, case: Case, entry: _Entry, observer: Observer) -> Result:
        if entry is None:
            return next(super().run_all([case], observer))
        if isinstance(entry, _Launch):
            kernel = entry.primitive.kernel
            observer.on_kernel(kernel)
            entry = self._closed(case, entry.primitive, entry.lane.verify(case, kernel, entry.answer, entry.staged))
        return entry.with_output(observer.take_output()) if entry.spoils_process else entry
