"""A finished run, as the commands that read a results folder see it."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from layoutcts.results.policy import stored_policy
from layoutcts.results.records import STOPPED_NOTE, Record
from layoutcts.results.store import Results
from layoutcts.results.summary import Tally, summary_of


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder, self.results = folder, Results(folder)
        self.backend: dict[str, Any] = self.results.manifest["backend"]
        self._stored = self.results.summary()  # refuses a run that is still going on
        self._policy = stored_policy(folder)

    def records(self, counted: bool = False) -> Iterator[Record]:
        """Under the run's policy. `Record.waived` has the failures that were waived."""
        return (self._policy.applied(record, self.backend, counted) for record in self.results.whole_records())

    @cached_property
    def summary(self) -> dict[str, Any]:
        return self._stored if "operations" in self._stored else self._summed_up_again()

    def _summed_up_again(self) -> dict[str, Any]:
        """The summary of release 0.1.0 lacks the counts by operation, claim and waiver."""
        stored, tally = self._stored, Tally()
        for record in self.records(counted=True):
            tally.add(record)
        tally.add_not_run(sum(stored["totals"].values()) - tally.outcomes.total(), STOPPED_NOTE)
        policy = self._policy.report(self.backend)
        return stored | summary_of(
            self.results.manifest, tally, stored["seconds"]["wall"], stored["interrupted"], policy
        )
