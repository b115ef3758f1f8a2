"""Jinja2 renders what a reader needs first. The maps and the failures go in as compressed data, for the script."""

import gzip
import json
from base64 import b64encode
from collections import Counter
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import Any

from markupsafe import Markup

from layoutcts.cases.outcomes import ALLOWANCES, Rule
from layoutcts.report.changes import HEADINGS
from layoutcts.report.html.census import KINDS, Census, unpacked
from layoutcts.report.html.failures import FailureList
from layoutcts.report.html.rendering import TEMPLATES, rendered
from layoutcts.report.terminal import printable, replay_command, tail_lines
from layoutcts.report.totals import KIND_HEADINGS, scope_text
from layoutcts.results.records import Record, broken_rules
from layoutcts.results.symptoms import SEVERITIES, SYMPTOMS, worst_severity
from layoutcts.triage.groups import Group
from layoutcts.wording import counted

_SCRIPTS = ("maps.js", "failures.js", "start.js")
_SHOWN_GROUPS, _LISTED_GROUPS, _SHOWN_KERNELS, _SHOWN_REASONS = 4, 100, 12, 20


def _cases(count: int) -> str:
    return counted(count, "case")


def _explanation(summary: dict[str, Any]) -> str:
    totals, verdict = summary["totals"], summary["verdict"]
    computed = f"{_cases(totals['passed'] - summary['passed_idle'])} computed values and passed."
    if verdict == "incomplete":
        why = summary["why_incomplete"]
        return f"{computed} {why[0].upper()}{why[1:]}."
    if verdict == "not_conformant":
        failing = totals["failed"] + totals["crashed"] + totals["timed_out"]
        expired = sum(waiver["expired"] for waiver in summary["waivers"])
        parts = [computed] + [f"{_cases(failing)} broke a rule."] * bool(failing)
        return " ".join(parts + [f"{expired} of the waivers expired."] * bool(expired))
    limits = {
        f"The backend declined {_cases(totals['unsupported'])}.": totals["unsupported"],
        f"Known failures were waived in {_cases(totals['waived'])}.": totals["waived"],
        f"Passing needed these allowances: {', '.join(summary['allowances_used'])}.": summary["allowances_used"],
    }
    only_claimed = "only_claimed" in summary["selection"]
    extent = "Every claimed case ran, and nothing else was tried." if only_claimed else "The whole profile ran."
    return " ".join([computed, extent, *(text for text, applies in limits.items() if applies)])


def _by_severity(groups: Sequence[Group]) -> dict[str, list[tuple[int, Group]]]:
    """Each group with its number. They come in order of severity."""
    found: dict[str, list[tuple[int, Group]]] = {}
    for number, group in enumerate(groups, 1):
        found.setdefault(group.severity, []).append((number, group))
    return found


def _facts(summary: dict[str, Any]) -> dict[str, str]:
    backend, host, seconds = summary["backend"], summary["host"], summary["seconds"]
    selection = summary["selection"] | summary["selection"].get("filter", {})
    chosen = [
        f"{key.replace('_', ' ')} {_listed(value)}".strip()
        for key, value in selection.items()
        if value and key not in ("filter", "profile")
    ]
    return {
        "Backend": f"{backend['name']} {backend['version']}, ISA {backend['isa']}, as {backend['spec']}",
        "Its SHA-256": backend["sha256"] or "unknown",
        "Selection": "; ".join([summary["profile"], *chosen, "shard {}/{}".format(*summary["shard"])]),
        "Host": f"{host['cpu']}, {host['cores']} cores, {host['machine']}, {host['system']}",
        "Started": summary["started"],
        "Time": f"{seconds['wall']:,.1f} s, with {seconds['backend']:,.1f} s inside the backend",
        "Suite": f"layoutcts {summary['suite_version']}",
    }


def _listed(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value)) if len(value) <= 12 else f"({len(value):,})"
    return "" if value is True else str(value)


def _with_rest(counts: Counter[str], shown: int) -> list[tuple[str, int]]:
    rows = list(counts.items())
    rest = [(f"{len(rows) - shown} others", sum(count for _, count in rows[shown:]))]
    return rows if len(rows) <= shown + 1 else rows[:shown] + rest


def _by_kind(packed: int) -> dict[str, int]:
    return dict(zip(KINDS, unpacked(packed), strict=True))


def _kernel_rows(kernels: Counter[str]) -> list[dict[str, Any]]:
    by_use = Counter(dict(sorted(kernels.items(), key=lambda item: (-sum(unpacked(item[1])), item[0]))))
    total = sum(unpacked(kernels.total()))
    return [
        {"name": name, "counts": _by_kind(packed), "cases": (cases := sum(unpacked(packed))), "share": cases / total}
        for name, packed in _with_rest(by_use, _SHOWN_KERNELS)
    ]


class Page:
    def __init__(self, summary: dict[str, Any], groups: Sequence[Group], changes: dict[str, Any] | None = None) -> None:
        self._summary, self._groups, self._changes = summary, groups, changes
        self._census, self._failures = Census(), FailureList(groups)
        self._severities = Counter[str]()  # of the failures one by one; a group has that of its worst

    def add(self, record: Record) -> None:
        self._census.add(record)
        self._failures.add(record)
        self._severities.update(worst_severity(broken_rules(failure)) for failure in record.failures)

    def _data(self) -> Markup:
        def replay(claimed: bool) -> str:
            return printable(replay_command("ID", self._summary["backend"], claimed=claimed).removesuffix(" --case ID"))

        data = {
            "matrices": list(self._census.matrices()),
            "failures": self._failures.with_groups(),
            "cells": list(self._failures.cell_numbers),
            "replay": replay(claimed=False),
            "claimedReplay": replay(claimed=True),
            "claimRule": Rule.CLAIM,
            "symptoms": {rule: symptom.text for rule, symptom in SYMPTOMS.items()},
        }
        return Markup(b64encode(gzip.compress(json.dumps(data, separators=(",", ":")).encode(), 6, mtime=0)).decode())

    def lines(self) -> Iterator[str]:
        summary, census = self._summary, self._census
        script = "\n".join((TEMPLATES / name).read_text("utf-8") for name in _SCRIPTS)
        return rendered(
            "report.html.j2",
            summary=summary,
            backend=summary["backend"],
            verdict=summary["verdict"].replace("_", " ").capitalize(),
            scope=scope_text(summary),
            explanation=_explanation(summary),
            operations=summary["operations"],
            kind_headings=KIND_HEADINGS,
            groups=self._groups,
            tails=tail_lines(self._groups),
            severities=_by_severity(self._groups),
            failures_by_severity={name: count for name in SEVERITIES if (count := self._severities[name])},
            changes=self._changes,
            change_headings={change.name.lower(): heading for change, heading in HEADINGS.items()},
            shown_groups=_SHOWN_GROUPS,
            listed_groups=_LISTED_GROUPS,
            kernels={op: _kernel_rows(kernels) for op, kernels in sorted(census.kernels.items())},
            reasons={name: _with_rest(Counter(each), _SHOWN_REASONS) for name, each in summary["reasons"].items()},
            has_failures=bool(self._failures.columns["id"]),
            unlisted=self._failures.unlisted,
            facts=_facts(summary),
            allowance_texts=ALLOWANCES,
            data=self._data(),
            script=Markup(script),
            script_hash=f"sha256-{b64encode(sha256(script.encode()).digest()).decode()}",
        )
