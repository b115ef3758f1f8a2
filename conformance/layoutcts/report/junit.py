"""JUnit XML. As under pytest, a test is a family: CI servers cannot take a million."""

from collections import Counter
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from layoutcts.cases.outcomes import Outcome
from layoutcts.report.terminal import failure_text, printable
from layoutcts.report.totals import summary_text, totals_text
from layoutcts.results.records import Record

_IN_FULL, _BY_ID = 3, 20  # failures of a family


def _child(parent: Element, tag: str, text: str = "", **attributes: object) -> Element:
    """XML cannot hold most control characters, even escaped, so they are spelt out."""
    element = SubElement(parent, tag, {key: printable(str(value)) for key, value in attributes.items()})
    element.text = "\n".join(map(printable, text.split("\n")))
    return element


def _counts(element: Element) -> dict[str, str]:
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    seconds = sum(float(test.attrib["time"]) for test in element.iter("testcase"))
    return {key: str(sum(1 for _ in element.iter(tag))) for key, tag in tags.items()} | {"time": f"{seconds:.3f}"}


class JUnit:
    def __init__(self, summary: dict[str, Any]) -> None:
        self._summary = summary
        self._root = Element("testsuites", name="layoutcts")
        self._suites: dict[str, Element] = {}
        self._add_verdict()

    def _test(self, suite: str, classname: str, name: str, seconds: float) -> Element:
        if suite not in self._suites:
            self._suites[suite] = _child(self._root, "testsuite", name=suite)
        return _child(self._suites[suite], "testcase", classname=classname, name=name, time=f"{seconds:.3f}")

    def _add_verdict(self) -> None:
        """So that the file is green only if the run was: an expired waiver or an interruption fails no family."""
        summary, backend = self._summary, self._summary["backend"]
        test = self._test("verdict", "layoutcts", "verdict", 0)
        text = summary_text(summary, None)
        if status := summary["exit_status"]:
            _child(test, "failure" if status == 1 else "error", text, message=summary["verdict"], type="verdict")
        else:
            _child(test, "system-out", text)
        properties = Element("properties")
        described = {key: summary[key] for key in ("verdict", "suite_version", "profile")}
        described |= {f"backend.{key}": backend[key] for key in ("name", "version", "isa")}
        for name, value in (described | {f"cases.{key}": count for key, count in summary["totals"].items()}).items():
            _child(properties, "property", name=name, value=value)
        self._suites["verdict"].insert(0, properties)

    def add(self, record: Record) -> None:
        counts = record.counts()
        if not counts:  # a filter left nothing of it
            return
        totals = Counter[str]()
        for outcome, count in counts.items():
            totals[outcome.total] += count
        *scope, name = record.family.split(".", 2)
        classname = ".".join(["layoutcts", *scope])
        test = self._test(scope[0] if scope else name, classname, name, record.backend_seconds)
        if failures := record.failures:
            parts = [failure_text(failure, self._summary["backend"]) for failure in failures[:_IN_FULL]]
            rest = [f"{each['outcome'].upper()} {each['rule']} {each['id']}" for each in failures[_IN_FULL:_BY_ID]]
            rest += [f"and {len(failures) - _BY_ID:,} more, in failures.jsonl"] * (len(failures) > _BY_ID)
            rules = ",".join(sorted({failure["rule"] for failure in failures}))
            text = "\n\n".join([*parts, "\n".join(rest)]).strip()
            _child(test, "failure", text, message=totals_text(totals), type=rules)
        elif not totals[Outcome.PASSED.total]:
            _child(test, "skipped", message=totals_text(totals))
        else:
            _child(test, "system-out", totals_text(totals))

    def lines(self) -> Iterator[str]:
        for element in (self._root, *self._suites.values()):
            element.attrib.update(_counts(element))
        del self._root.attrib["skipped"]  # the schema has it only on a suite
        indent(self._root, " ")
        yield '<?xml version="1.0" encoding="utf-8"?>\n'
        yield tostring(self._root, encoding="unicode") + "\n"
