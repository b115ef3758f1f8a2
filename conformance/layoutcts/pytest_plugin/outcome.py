"""The side of the plugin that gathers the records, writes the results and sets the exit status."""

import argparse
import time
from typing import Any

import pytest

from layoutcts.cli.qualify import options as shared
from layoutcts.cli.qualify.closing import closing_text
from layoutcts.cli.qualify.collector import Collector, diagnoser
from layoutcts.errors import UsageError
from layoutcts.pytest_entry import asks_for_conformance
from layoutcts.report.terminal import printable
from layoutcts.results.records import STOPPED_NOTE, Record
from layoutcts.results.store import differences


class RunOutcome:
    def __init__(self, options: argparse.Namespace) -> None:
        self._options, self._started = options, time.monotonic()
        self._collector: Collector | None = None
        self._manifest: dict[str, Any] = {}
        self._plan: dict[str, int] = {}
        self._error: str | None = None
        self._text = ""
        self._others_failed = self._is_spare = False

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._others_failed |= report.failed

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        message = vars(report).pop("layoutcts", None)  # pytest keeps every report, but need not keep every record
        self._others_failed |= report.failed and not message
        if not message or self._error:
            return
        try:
            self._take(message)
        except UsageError as error:
            self._error = str(error)
            distributor = self._session.config.pluginmanager.getplugin("dsession")
            (distributor or self._session).shouldstop = "layoutcts cannot go on"

    def _take(self, message: dict[str, Any]) -> None:
        if "error" in message:
            raise UsageError(message["error"])
        if not self._collector:
            self._manifest, self._plan = message["manifest"], message["plan"]
            policy, destination = shared.policy_from(self._options), shared.destination_from(self._options)
            self._collector = Collector(self._manifest, policy, destination, self._started)
        elif "manifest" in message and (found := differences(self._manifest, message["manifest"])):
            raise UsageError(f"the xdist workers do not run the same thing: {'; '.join(found)}")
        self._is_spare = "is_spare" in message
        if not self._is_spare:
            self._collector.add(Record(**message["record"]))

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        stopped = exitstatus == pytest.ExitCode.INTERRUPTED
        try:
            if self._error:
                raise UsageError(self._error)
            if self._collector:
                missing = sum(count for name, count in self._plan.items() if name not in self._collector.finished)
                self._collector.tally.add_not_run(missing, STOPPED_NOTE)
                diagnose = None if stopped else diagnoser(shared.settings_from(self._options))
                interrupted = stopped and not self._collector.tally.failing
                summary = self._collector.finish((), interrupted, diagnose, lambda: self._is_spare)
                self._text = closing_text(self._collector, summary)
                # pytest or another plugin may have a cause of its own to fail a clean run.
                session.exitstatus = 1 if self._others_failed else summary["exit_status"] or exitstatus
            elif (
                asks_for_conformance(session.config.option.markexpr)
                and exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED
            ):
                self._text = "No case was selected. Check the options, and that pytest can find `generated/` from here."
                session.exitstatus = 3
        except UsageError as error:
            self._text, session.exitstatus = f"layoutcts: {printable(str(error))}", 2
        finally:
            if self._collector:
                self._collector.close()

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._text:
            terminalreporter.section("layoutcts: a pytest item is a family; these are its cases")
            terminalreporter.write_line(self._text)
