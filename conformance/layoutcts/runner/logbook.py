"""A family's progress, in memory that outlives a crashed worker, so that the next one carries on."""

import mmap
import pickle
from collections import Counter
from collections.abc import Iterator
from typing import Any

from layoutcts.cases.case import Case
from layoutcts.cases.ids import case_id
from layoutcts.cases.outcomes import Outcome
from layoutcts.plan.families import Family
from layoutcts.results.records import Record
from layoutcts.runner.memory import NO_RESERVE
from layoutcts.runner.session import Result

MAX_FAMILY = 1 << 16
STARTING, IDLE, PREPARING, IN_CASE, IN_CALL = range(5)
_PHASE, _TICKS, _DONE, _LOG_BYTES, _NANOSECONDS = range(5)
_LEFT_OUT = "-"


def _shared(size: int) -> mmap.mmap:
    return mmap.mmap(-1, size, mmap.MAP_SHARED | mmap.MAP_ANON | NO_RESERVE)


class Logbook:
    """An outcome and a note's number for each case; the rare rest (new notes, failures) goes into a log."""

    def __init__(self) -> None:
        self._state = memoryview(_shared(64)).cast("q")
        self._outcomes = _shared(MAX_FAMILY)
        self._note_of = memoryview(_shared(4 * MAX_FAMILY)).cast("i")
        self._log = _shared(1 << 30)
        self._notes: dict[str, int] = {}

    @property
    def phase(self) -> int:
        return self._state[_PHASE]

    @phase.setter
    def phase(self, phase: int) -> None:
        self._state[_PHASE] = phase
        self._state[_TICKS] += 1

    @property
    def ticks(self) -> int:
        """Grows whenever the worker gets on."""
        return self._state[_TICKS]

    def tick(self) -> None:
        self._state[_TICKS] += 1

    @property
    def done(self) -> int:
        return self._state[_DONE]

    def begin(self, family: Family) -> None:
        self._state[_DONE] = self._state[_LOG_BYTES] = self._state[_NANOSECONDS] = self._note_of[0] = 0
        self._notes = {"": 0}
        self._append("family", family)

    def reopen(self) -> Family:
        """Take over from a worker that has ended."""
        entries = list(self._entries())
        self._notes = {note: number for number, note in enumerate(["", *(v for kind, v in entries if kind == "note")])}
        family: Family = entries[0][1]
        return family

    def note(self, text: str) -> None:
        """Of the case that is running."""
        number = self._notes.get(text)
        if number is None:
            self._append("note", text)
            number = self._notes[text] = len(self._notes)
        self._note_of[self._state[_DONE]] = number

    def current_note(self) -> str:
        return list(self._notes)[self._note_of[self.done]]

    def finish_case(self, result: Result, backend_seconds: float) -> None:
        outcome, note, failure, allowances = result
        self.note(note)
        if failure:
            self._append("failure", pickle.dumps(failure))  # as bytes, which `reopen` passes over quickly
        if allowances:
            self._append("allowances", allowances)
        state = self._state
        done = state[_DONE]
        self._outcomes[done], self._note_of[done + 1] = ord(outcome or _LEFT_OUT), 0
        state[_NANOSECONDS] += int(backend_seconds * 1e9)
        state[_DONE] = done + 1
        state[_TICKS] += 1

    def record(self, family: Family, cases: list[Case]) -> Record:
        outcomes, note_of = self._outcomes[: len(cases)].decode(), self._note_of[: len(cases)].tolist()
        record = Record(family.name, list(map(case_id, cases)), outcomes, list(self._notes), note_of)
        record.backend_seconds, record.left_out = self._state[_NANOSECONDS] / 1e9, outcomes.count(_LEFT_OUT)
        if record.left_out:
            kept = [index for index, outcome in enumerate(outcomes) if outcome != _LEFT_OUT]
            record.ids, record.note_of = [record.ids[index] for index in kept], [note_of[index] for index in kept]
            record.outcomes = outcomes.replace(_LEFT_OUT, "")
        entries = list(self._entries())
        record.failures = [pickle.loads(value) for kind, value in entries if kind == "failure"]
        record.allowances = dict(Counter(name for kind, value in entries if kind == "allowances" for name in value))
        for label, reason in family.skipped:
            if reason not in record.notes:
                record.notes.append(reason)
            record.ids.append(label)
            record.note_of.append(record.notes.index(reason))
            record.outcomes += Outcome.NOT_RUN
        return record

    def _append(self, kind: str, value: object) -> None:
        data, start = pickle.dumps((kind, value)), self._state[_LOG_BYTES]
        self._log[start : start + len(data)] = data
        self._state[_LOG_BYTES] = start + len(data)

    def _entries(self) -> Iterator[tuple[str, Any]]:
        self._log.seek(0)
        while self._log.tell() < self._state[_LOG_BYTES]:
            yield pickle.load(self._log)
