"""A diff of two runs: its counts and groups, as data and as text."""

import json
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

from layoutcts.cases.ids import operation_of
from layoutcts.cases.outcomes import Rule
from layoutcts.report.terminal import printable, replay_command
from layoutcts.results.diff import Change, Diff
from layoutcts.results.runs import Run
from layoutcts.triage.groups import group_failures

HEADINGS = {
    Change.NEW_FAILURES: "new failures",
    Change.LOST_SUPPORT: "lost support",
    Change.FIXES: "fixes",
    Change.PASSES_BY_ALLOWANCE: "failures that pass where B needed a new allowance",
    Change.GAINED_SUPPORT: "gained support",
    Change.NEW_WAIVED_FAILURES: "new failures that B waives",
    Change.FAILURES_NOW_UNSUPPORTED: "failures that B no longer supports",
    Change.STILL_FAILING: "still failing, waived or not",
    Change.UNCHANGED: "unchanged otherwise",
    Change.FAILURES_ONLY_IN_B: "failures among the cases that only B ran",
    Change.ONLY_IN_B: "other cases that only B ran",
    Change.ONLY_IN_A: "cases that only A ran",
}
_ALWAYS_SHOWN = (Change.NEW_FAILURES, Change.LOST_SUPPORT, Change.FIXES)
_BY_REASON = (Change.LOST_SUPPORT, Change.GAINED_SUPPORT)
_GROUPED = (
    *_ALWAYS_SHOWN,
    Change.PASSES_BY_ALLOWANCE,
    Change.GAINED_SUPPORT,
    Change.NEW_WAIVED_FAILURES,
    Change.FAILURES_NOW_UNSUPPORTED,
    Change.FAILURES_ONLY_IN_B,
)
_KEPT_REASONS = 500


def _by_reason(diff: Diff, change: Change) -> list[dict[str, Any]]:
    counts, shortest = Counter[str](), dict[str, str]()
    for text, reason in diff.cases(change):
        title = f"{operation_of(text)}: {reason}"
        if title not in counts and len(counts) >= _KEPT_REASONS:
            title = "other reasons"
        counts[title] += 1
        shortest[title] = min(shortest.get(title, text), text, key=len)
    return [{"title": title, "count": count, "smallest": shortest[title]} for title, count in counts.most_common()]


def _groups(diff: Diff, change: Change) -> list[dict[str, Any]]:
    if change in _BY_REASON:
        return _by_reason(diff, change)
    return [group.as_json() for group in group_failures(partial(diff.failures_among_passes, change))]


def diff_of(a: Run, b: Run) -> Diff:
    return Diff(a.records, b.records, set(b.backend["allowances"]) - set(a.backend["allowances"]))


def why_undecided(diff: Diff, a: Run, b: Run) -> str | None:
    """Why finding no regression would not show that there is none."""
    if not diff.in_both:
        return "no case ran in both"
    if b.summary["interrupted"] or (b.summary["totals"]["not_run"] and diff.counts[Change.ONLY_IN_A]):
        return "B did not run all its cases"
    if a.summary["totals"]["not_run"] and diff.counts[Change.FAILURES_ONLY_IN_B]:
        return "A did not run all its cases, and B has failures that A did not reach"
    return None


def _described(run: Run) -> dict[str, Any]:
    keys = ("backend", "suite_version", "profile", "started", "verdict", "interrupted", "allowances_used")
    return {"folder": str(run.folder)} | {key: run.summary[key] for key in keys}


def overview(diff: Diff, a: Run, b: Run) -> dict[str, Any]:
    return {
        "a": _described(a),
        "b": _described(b),
        "undecided": why_undecided(diff, a, b),
        "regressions": diff.regressions,
        "in_both": diff.in_both,
        "counts": {change.name.lower(): diff.counts[change] for change in HEADINGS},
        "groups": {change.name.lower(): _groups(diff, change) for change in _GROUPED},
    }


def json_lines(diff: Diff, found: dict[str, Any]) -> Iterator[str]:
    """The overview, then the ids of the cases that changed. Those are streamed, since there may be a million."""
    yield json.dumps(found, indent=1).removesuffix("\n}") + ',\n "cases": {'
    for number, change in enumerate(_GROUPED):
        yield f'{"," * bool(number)}\n  "{change.name.lower()}": ['
        for place, (text, _) in enumerate(diff.cases(change)):
            yield f"{',' * bool(place)}\n   {json.dumps(text)}"
        yield "]"
    yield "\n }\n}\n"


def _replay(group: dict[str, Any], backend: dict[str, Any]) -> str:
    return replay_command(group["smallest"], backend, group.get("after"), Rule.CLAIM in group.get("rules", ()))


def changes_text(found: dict[str, Any], shown: int) -> str:
    lines = []
    for side in "ab":
        run, backend = found[side], found[side]["backend"]
        scope = f"{run['profile']}, layoutcts {run['suite_version']}{', interrupted' * run['interrupted']}"
        lines.append(
            f"{side.upper()}: {run['folder']}: {backend['name']} {backend['version']}, {backend['isa']} ({scope})"
        )
    lines.append(f"{found['in_both']:,} cases ran in both" if found["in_both"] else "No case ran in both")
    for change, heading in HEADINGS.items():
        if (count := found["counts"][change.name.lower()]) or change in _ALWAYS_SHOWN:
            lines.append(f"  {count:>9,}  {heading}")
    before, now = (found[side]["allowances_used"] for side in "ab")
    for name in now:
        if now[name] != before.get(name):
            lines.append(
                f"The allowance {name} was needed by {before.get(name, 0):,} cases in A and {now[name]:,} in B"
            )
    if found["undecided"] and found["in_both"]:
        lines.append(f"The comparison is incomplete: {found['undecided']}")
    for change in _GROUPED:
        groups = found["groups"][change.name.lower()]
        lines += ["", f"{HEADINGS[change][0].upper()}{HEADINGS[change][1:]}:"] * bool(groups)
        for group in groups[:shown]:
            rules = f" ({', '.join(group['rules'])})" if "rules" in group else ""
            lines.append(f"  {group['count']:>9,}  {group['title']}{rules}")
            broken_now = change in (Change.NEW_FAILURES, Change.LOST_SUPPORT, Change.FAILURES_ONLY_IN_B)
            example = _replay(group, found["b"]["backend"]) if broken_now else group["smallest"]
            lines.append(f"  {'':9}    {example}")
        if rest := groups[shown:]:
            lines.append(f"  {sum(group['count'] for group in rest):>9,}  in {len(rest)} more (--show)")
    return "\n".join(map(printable, lines))
