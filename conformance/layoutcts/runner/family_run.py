"""One family on its way through a session, and through several workers if some of them end."""

import pickle
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from layoutcts.cases.case import Case
from layoutcts.cases.ids import case_id
from layoutcts.cases.outcomes import Outcome
from layoutcts.plan.families import Family
from layoutcts.results.records import STOPPED_NOTE, Record
from layoutcts.runner.deaths import death_text
from layoutcts.runner.endings import Result, crashed, timed_out
from layoutcts.runner.logbook import Logbook, Phase
from layoutcts.runner.output import HeldOutput
from layoutcts.runner.session import LostBatch, Observer, Session

_LEFT_OUT = "-"


class FamilyRun:
    def __init__(self, book: Logbook, family: Family, cases: list[Case]) -> None:
        self._book, self.family, self.cases = book, family, cases
        self._lost_batch: LostBatch | None = None

    @classmethod
    def begin(cls, book: Logbook, family: Family) -> Self:
        book.clear()
        book.append("family", family)
        book.phase = Phase.PREPARING
        return cls(book, family, family.cases())

    def blame(self, status: int | None, printed: str, timeout: float) -> None:
        """A worker's death is the outcome of the case that it was running. `status` is None for a hang."""
        book = self._book
        book.append("blamed", None)
        if book.batch:
            self._lost_batch = LostBatch(book.batch, status)
            book.set_batch(0)
        elif book.done < len(self.cases):
            case, kernel = self.cases[book.done], book.current_note()
            if status is None:
                result = timed_out(case, kernel, timeout)
            else:
                result = crashed(case, kernel, f"the worker died: {death_text(status)}")
            self._finish_case(result.with_output(printed), 0)

    def results(self, session: Session, output: HeldOutput | None = None) -> Iterator[Result]:
        """Run what the logbook has not seen yet. Each result is in the logbook when it is yielded."""
        book, observer = self._book, self._observer(session, output)
        seconds, session.stager.in_oracle = session.backend_seconds, book.in_oracle
        book.phase = Phase.IN_CASE
        for result in _within_claim(session, self.cases[book.done :], observer):
            before, seconds = seconds, session.backend_seconds
            self._finish_case(result, seconds - before)
            yield result
        book.phase = Phase.PREPARING

    def _observer(self, session: Session, output: HeldOutput | None) -> Observer:
        observer = Observer(on_kernel=self._book.note, on_progress=self._book.tick)
        observer = observer._replace(on_batch=self._book.set_batch, lost_batch=self._lost_batch)
        if output:
            observer = observer._replace(take_output=output.take)
        if session.settings.dump:
            from layoutcts.runner.dump import Dump

            dump = Dump(Path(session.settings.dump))
            observer = observer._replace(on_start=dump.clear, on_evidence=dump.write)
        return observer

    def _finish_case(self, result: Result, backend_seconds: float) -> None:
        book = self._book
        book.note(result.note)
        if result.failure:
            book.append("failure", pickle.dumps(result.failure))  # as bytes, which `reopen` passes over quickly
        if result.allowances:
            book.append("allowances", result.allowances)
        book.finish_case(result.outcome or _LEFT_OUT, backend_seconds)

    def record(self) -> Record:
        """Cases that have not had their turn are not run."""
        outcomes, notes, note_of = self._book.finished_cases()
        ids = list(map(case_id, self.cases))
        record = Record(self.family.name, ids[: len(outcomes)], outcomes, notes, note_of)
        record.backend_seconds, record.left_out = self._book.backend_seconds, outcomes.count(_LEFT_OUT)
        if record.left_out:
            kept = [index for index, outcome in enumerate(outcomes) if outcome != _LEFT_OUT]
            record.ids, record.note_of = [ids[index] for index in kept], [note_of[index] for index in kept]
            record.outcomes = outcomes.replace(_LEFT_OUT, "")
        entries = list(self._book.entries())
        record.failures = [pickle.loads(value) for kind, value in entries if kind == "failure"]
        record.allowances = dict(Counter(name for kind, value in entries if kind == "allowances" for name in value))
        waiting = [(name, STOPPED_NOTE) for name in ids[len(outcomes) :]]
        for label, reason in (*waiting, *self.family.skipped):
            if reason not in record.notes:
                record.notes.append(reason)
            record.ids.append(label)
            record.note_of.append(record.notes.index(reason))
            record.outcomes += Outcome.NOT_RUN
        return record


def _within_claim(session: Session, cases: list[Case], observer: Observer) -> Iterator[Result]:
    claim = session.settings.only_claimed
    if not claim:
        return session.run_all(cases, observer)
    reasons = [claim.why_outside(case_id(case)) for case in cases]
    claimed = session.run_all([case for case, reason in zip(cases, reasons, strict=True) if not reason], observer)
    return (Result(Outcome.UNSUPPORTED, reason) if reason else next(claimed) for reason in reasons)
