"""A diff of two runs: its counts and groups, as data and as text."""

import json
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

from layoutcts.report.terminal import printable, replay_command
from layoutcts.results.diff import Change, Diff
from layoutcts.triage.groups import group_failures

_HEADINGS = {
    Change.NEW_FAILURES: "new failures",
    Change.LOST_SUPPORT: "lost support",
    Change.FIXES: "fixes",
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
    *(Change.GAINED_SUPPORT, Change.NEW_WAIVED_FAILURES, Change.FAILURES_NOW_UNSUPPORTED, Change.FAILURES_ONLY_IN_B),
)
_KEPT_REASONS = 500


def _by_reason(diff: Diff, change: Change) -> list[dict[str, Any]]:
    counts, shortest = Counter[str](), dict[str, str]()
    for text, reason in diff.cases(change):
        title = f"{text.partition('/')[0].partition('.')[0]}: {reason}"
        if title not in counts and len(counts) >= _KEPT_REASONS:
            title = "other reasons"
        counts[title] += 1
        shortest[title] = min(shortest.get(title, text), text, key=len)
    return [{"title": title, "count": count, "smallest": shortest[title]} for title, count in counts.most_common()]


def _groups(diff: Diff, change: Change) -> list[dict[str, Any]]:
    if change in _BY_REASON:
        return _by_reason(diff, change)
    return [group.as_json() for group in group_failures(partial(diff.failures_among_passes, change))]


def overview(diff: Diff, runs: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """`runs` describes the runs `a` and `b`."""
    return runs | {
        "regressions": diff.regressions,
        "in_both": diff.in_both,
        "counts": {change.name.lower(): diff.counts[change] for change in _HEADINGS},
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


def changes_text(found: dict[str, Any], shown: int) -> str:
    lines = []
    for side in "ab":
        run, backend = found[side], found[side]["backend"]
        scope = f"{run['profile']}, layoutcts {run['suite_version']}{', interrupted' * run['interrupted']}"
        lines.append(
            f"{side.upper()}: {run['folder']}: {backend['name']} {backend['version']}, {backend['isa']} ({scope})"
        )
    lines.append(f"{found['in_both']:,} cases ran in both" if found["in_both"] else "No case ran in both")
    for change, heading in _HEADINGS.items():
        if (count := found["counts"][change.name.lower()]) or change in _ALWAYS_SHOWN:
            lines.append(f"  {count:>9,}  {heading}")
    for change in _GROUPED:
        groups = found["groups"][change.name.lower()]
        lines += ["", f"{_HEADINGS[change][0].upper()}{_HEADINGS[change][1:]}:"] * bool(groups)
        for group in groups[:shown]:
            rules = f" ({', '.join(group['rules'])})" if "rules" in group else ""
            lines.append(f"  {group['count']:>9,}  {group['title']}{rules}")
            broken_now = change in (Change.NEW_FAILURES, Change.LOST_SUPPORT, Change.FAILURES_ONLY_IN_B)
            example = replay_command(group["smallest"], found["b"]["backend"]) if broken_now else group["smallest"]
            lines.append(f"  {'':9}    {example}")
        if rest := groups[shown:]:
            lines.append(f"  {sum(group['count'] for group in rest):>9,}  in {len(rest)} more (--show)")
    return "\n".join(map(printable, lines))
