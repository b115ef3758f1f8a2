"""Takes a run's records as they come, from any front, and ends with its summary."""

import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from layoutcts.plan.families import Family
from layoutcts.results.policy import Policy
from layoutcts.results.privacy import Censor
from layoutcts.results.records import STOPPED_NOTE, Diagnosis, Failure, Record, Records, diagnosed
from layoutcts.results.store import Results, ResultsWriter
from layoutcts.results.summary import Tally, is_whole, summary_of
from layoutcts.runner.settings import Settings

if TYPE_CHECKING:
    from layoutcts.triage.groups import Group

Diagnoser = Callable[[list[Failure], Records], Mapping[str, Diagnosis]]
_DIAGNOSED_GROUPS = 50
_MANY_CASES = 300_000


def diagnoser(settings: Settings) -> Diagnoser:
    """One that runs the failing cases again."""

    def diagnose(failures: list[Failure], records: Records) -> Mapping[str, Diagnosis]:
        from layoutcts.triage.diagnosis import diagnoses

        return diagnoses(settings, failures, records)

    return diagnose


class Destination(NamedTuple):
    folder: Path | None = None
    resume: bool = False
    overwrite: bool = False


class Collector:
    """Records go straight to disk, into a temporary folder if the user names none, so that memory stays flat."""

    def __init__(self, manifest: dict[str, Any], policy: Policy, destination: Destination, started: float) -> None:
        self.policy, self.tally, self.is_stored = policy, Tally(), destination.folder is not None
        self.backend = manifest["backend"]  # as the user gave it, for replay lines on the terminal
        self._censor, self._started = Censor(self.backend["spec"]), started
        self._manifest = self._censor.manifest(manifest)
        self._temporary = None if destination.folder else tempfile.TemporaryDirectory(prefix="layoutcts-")
        folder = Path(self._temporary.name) if self._temporary else Path(destination.folder or "")
        if destination.resume and folder.is_dir():
            policy.check_resumes(folder)
        self._writer = ResultsWriter(folder, self._manifest, destination.resume, destination.overwrite)
        self.finished: set[str] = set()
        self.groups: list[Group] = []  # of the unwaived failures, once the run is finished
        for record in self._writer.resumed():
            self._count(record)
        policy.store(folder)

    def _count(self, record: Record) -> Record:
        judged = self.policy.applied(record, self._manifest["backend"])
        self.finished.add(record.family)
        self.tally.add(judged)
        return judged

    def add(self, record: Record) -> Record:
        """Store a record, and return it with the policy applied."""
        record = self._censor.record(record)
        self._writer.add(record)
        return self._count(record)

    def would_fail(self, record: Record) -> bool:
        """Whether a record has a failure that no waiver covers. It is neither stored nor counted."""
        return bool(self.policy.applied(record, self._manifest["backend"], counted=False).failures)

    @property
    def results(self) -> Results:
        return Results(self._writer.folder)

    def judged_records(self) -> Iterator[Record]:
        backend = self._manifest["backend"]
        return (
            self.policy.applied(record, backend, counted=False)
            for record in self.results.records(torn_end_allowed=True)
        )

    def finish(
        self,
        planned: Iterable[Family],
        interrupted: bool,
        diagnose: Diagnoser | None = None,
        is_spare: Callable[[], bool] = lambda: False,
    ) -> dict[str, Any]:
        """Only each group's smallest member is diagnosed, so that the cost does not grow with the failures.

        `is_spare` is asked of a run without cases: whether it is a shard whose fellows have them all.
        """
        missing = sum(family.case_count() for family in planned if family.name not in self.finished)
        self.tally.add_not_run(missing, STOPPED_NOTE)
        if is_whole(self._manifest):
            lacking = (self._manifest.get("planned_cases") or 0) - self.tally.outcomes.total() - self.tally.left_out
            self.tally.add_not_run(max(lacking, 0), "they are in the plan, but in no record")
        spare = not self.tally.outcomes.total() and is_spare()
        wall = time.monotonic() - self._started
        summary = summary_of(self._manifest, self.tally, wall, interrupted, self.policy.report(self.backend), spare)
        if self.tally.outcomes.total() - missing > _MANY_CASES and (self.tally.failing or self.is_stored):
            print("\nSumming up, which may take half a minute", file=sys.stderr)
        if self.tally.failing:
            from layoutcts.triage.groups import group_failures

            self.groups = group_failures(self.judged_records)
        smallest = [group.smallest for group in self.groups[:_DIAGNOSED_GROUPS]]
        diagnoses = diagnose(smallest, self.results.records) if diagnose and smallest else {}
        self.groups = [group.diagnosed(diagnoses) for group in self.groups]
        summary["groups"] = [group.as_json() for group in self.groups]
        failures = (diagnosed(failure, diagnoses) for record in self.judged_records() for failure in record.failures)
        self._writer.finish(summary, failures if self.tally.failing else ())
        if self.is_stored:
            from layoutcts.report.files import write_reports

            write_reports(self._writer.folder, summary, self.judged_records, self.groups)
        return summary

    def close(self) -> None:
        self._writer.close()
        if self._temporary:
            self._temporary.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
