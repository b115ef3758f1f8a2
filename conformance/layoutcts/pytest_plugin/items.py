"""The side of the plugin that collects and runs families. Under xdist, each of its workers has one."""

import argparse
from collections.abc import Callable, Generator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from layoutcts.cases.outcomes import PASSING
from layoutcts.cli.qualify import options as shared
from layoutcts.cli.qualify.manifest import manifest_of
from layoutcts.errors import UsageError
from layoutcts.generator.stamps import LISTED, TABLES
from layoutcts.plan.families import Family, ListedFamily
from layoutcts.plan.listed import point_out_invalid
from layoutcts.plan.selection import Selection, check_selection, families, families_of, is_spare_shard
from layoutcts.pytest_plugin.keywords import check_keywords
from layoutcts.report.terminal import failure_text, printable
from layoutcts.results.policy import Policy
from layoutcts.results.records import Record
from layoutcts.runner.workers import Worker

_DETAILED_FAILURES = 2
_SPARE_SHARD = ListedFamily("empty shard", ())  # its item writes the results that `merge` needs of every shard


def _is_ours(item: pytest.Item) -> bool:
    return "run_family" in getattr(item, "fixturenames", ())


class Items:
    """What a family's run gave travels on its report, which reaches the controller from any host."""

    def __init__(self, config: pytest.Config, options: argparse.Namespace) -> None:
        self._options = options
        self._processes = getattr(config, "workerinput", {}).get("workercount", 1)
        self._worker: Worker | None = None
        self._generated: dict[str, int] = {}  # cases in each family that the modules hold
        self._collected: dict[str, int] = {}  # and in each that pytest will run
        self._folder: Path | None = None
        self._modules: set[str] = set()  # of that folder, which pytest has collected
        self._keywords, self._is_asked_for = config.option.keyword, "not conformance" not in config.option.markexpr
        self._error: str | None = None
        self._message: dict[str, Any] = {}

    @cached_property
    def _selection(self) -> Selection:
        check_keywords(self._keywords)
        selection = replace(shared.selection_from(self._options), folder=str(self._folder))
        check_selection(selection)
        return selection

    @cached_property
    def _policy(self) -> Policy:
        return shared.policy_from(self._options)

    def _families(self, path: Path) -> list[Family]:
        self._folder = self._folder or path.parent
        if path.parent != self._folder:
            raise UsageError(f"{self._folder} and {path.parent} are two suites; name the one to run")
        selection = self._selection
        if not (stamp := selection.suite.stamps().get(path.name)):
            raise UsageError(f"{path} was not rendered by layoutcts; add your sweeps with `generate --sweeps-from`")
        self._modules.add(path.name)
        if selection.is_listed:
            point_out_invalid(listed := list(families(selection)) if path.name == LISTED else [])
            return listed
        is_wanted = path.name != LISTED and (not selection.ops or stamp.op in selection.ops)
        return list(families_of(selection, path.name)) if is_wanted else []

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if "run_family" not in metafunc.fixturenames:
            return
        path = metafunc.definition.path
        try:
            counted = [(family, count) for family in self._families(path) if (count := family.case_count())]
            if self._modules == {path.name} and is_spare_shard(self._selection):
                counted = [(_SPARE_SHARD, 0)]
        except UsageError as error:  # an item carries it, since an xdist controller collects nothing itself
            self._error = str(error)
            metafunc.parametrize("family", [None], ids=["bad usage"])
            return
        self._generated.update((family.name, count) for family, count in counted)
        metafunc.parametrize("family", [family for family, _ in counted], ids=[family.name for family, _ in counted])

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        """The modules do not import pytest, which would slow every worker's start."""
        if _is_ours(item):
            item.add_marker("conformance")

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, None, None]:
        def family_of(item: pytest.Item) -> object:
            return item.callspec.params["family"] if isinstance(item, pytest.Function) else None

        error_items = [item for item in items if _is_ours(item) and family_of(item) is None]
        yield
        error_items = error_items if self._is_asked_for else []
        # pytest makes a skipped item for a module with no families. -k must not hide the item that tells of an error.
        others = [item for item in items if not _is_ours(item)]
        ours = [(item, family) for item in items if _is_ours(item) and isinstance(family := family_of(item), Family)]
        self._collected = {family.name: self._generated[family.name] for _, family in ours}
        items[:] = [*(error_items[:1] or [item for item, _ in ours]), *others]

    def _start(self) -> Worker:
        settings = shared.settings_from(self._options)
        self._worker = Worker(settings)
        capabilities = self._worker.capabilities
        if 0 < capabilities.max_jobs < self._processes:
            raise UsageError(f"the backend takes at most {capabilities.max_jobs} jobs; use -n {capabilities.max_jobs}")
        self._manifest = manifest_of(self._selection, settings, self._worker, stored=bool(self._options.out))
        every_module = self._modules | {TABLES, LISTED} == {*self._selection.suite.stamps(), LISTED}
        whole = every_module and self._collected == self._generated
        self._manifest["qualifying"] &= whole
        self._message.update(manifest=self._manifest, plan=self._collected)
        return self._worker

    @pytest.fixture
    def run_family(self) -> Callable[[Family], None]:
        return self._run

    def _run(self, family: Family) -> None:
        try:
            if self._error is None:
                policy = self._policy
                record = (self._worker or self._start()).run(family)
        except UsageError as error:
            self._error = str(error)
        if self._error is not None:
            self._message["error"] = self._error
            pytest.fail(f"layoutcts: {printable(self._error)}", pytrace=False)
        if family is _SPARE_SHARD:
            self._message["is_spare"] = True
            return
        self._message["record"] = dict(vars(record))
        judged = policy.applied(record, self._manifest["backend"], counted=False)
        if judged.failures:
            pytest.fail(self._failure_text(judged), pytrace=False)
        if not any(outcome in judged.outcomes for outcome in PASSING):
            pytest.skip("no case passed: all are unsupported, waived, left out or not run")

    def _failure_text(self, record: Record) -> str:
        failures = record.failures
        detailed = [failure_text(failure, self._manifest["backend"]) for failure in failures[:_DETAILED_FAILURES]]
        rest = [printable(f"{failure['rule']} {failure['id']}") for failure in failures[_DETAILED_FAILURES:]]
        return "\n".join([f"{len(failures)} of {len(record.ids)} cases fail", *detailed, *rest])

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if _is_ours(item) and not self._message and (report.skipped or (report.when == "call" and report.passed)):
            report.outcome, report.longrepr = "failed", "layoutcts: this item ended without running its cases"
        if self._message:
            report.layoutcts, self._message = self._message, {}  # type: ignore[attr-defined]
        return report

    def pytest_unconfigure(self) -> None:
        if self._worker:
            self._worker.close()
