"""A run's totals, waivers, claim and verdict as plain text."""

from pathlib import Path
from typing import Any

from layoutcts.report.terminal import printable, table_lines
from layoutcts.results.summary import holds_whole_operations, is_whole
from layoutcts.wording import plural

_SHOWN_REASONS = 5
KIND_HEADINGS = {
    "computed": "Computed and passed",
    "failing": "Failing",
    "waived": "Waived",
    "idle": "Refused rightly or empty",
    "unsupported": "Declined",
}


def totals_text(totals: dict[str, int], idle: int = 0) -> str:
    """`idle` of the passed cases judged no value."""
    parts = {name: f"{count:,} {name.replace('_', ' ')}" for name, count in totals.items()}
    if idle:
        parts["passed"] += f" ({totals['passed'] - idle:,} by computing values)"
    return ", ".join(text for name, text in parts.items() if totals[name] or name in ("passed", "failed"))


def scope_text(summary: dict[str, Any]) -> str:
    if summary["profile"] == "listed" or summary["selection"]["product"] or "dims" in summary["selection"]:
        return "chosen cases"
    whole_quick = summary["profile"] == "quick" and holds_whole_operations(summary) and not summary["selection"]["ops"]
    text = f"{'' if whole_quick or is_whole(summary) else 'part of the '}{summary['profile']} profile"
    return text + ", claimed cases only" * ("only_claimed" in summary["selection"])


def pass_rate(passed: int, failing: int, waived: int) -> str:
    """Of the cases that the backend took on. It is rounded down, so that only a clean result reads as 100%."""
    if not (judged := passed + failing + waived):
        return "-"
    return "100%" if passed == judged else f"{passed * 1000 // judged / 10:.1f}%"


def _operation_lines(operations: dict[str, dict[str, int]]) -> list[str]:
    kinds = [kind for kind in KIND_HEADINGS if kind == "computed" or any(each[kind] for each in operations.values())]
    rows = [["Operation", *(KIND_HEADINGS[kind] for kind in kinds)]]
    rows += [
        [op, *(f"{own[kind]:,}".rjust(len(KIND_HEADINGS[kind])) for kind in kinds)] for op, own in operations.items()
    ]
    return table_lines(rows) if operations else []


def _claim_line(claim: dict[str, Any]) -> str:
    cases = claim["cases"]
    if not (total := sum(cases.values())):
        return "Claim: no case of this run lies inside it"
    return f"Claim: {cases['passed']:,} of its {total:,} cases were computed and passed ({pass_rate(**cases)})"


def _unmet_lines(summary: dict[str, Any]) -> list[str]:
    """A mistake in one line of a claim must show in `quick` too, where the other lines make the run green."""
    if not holds_whole_operations(summary) or summary["totals"]["not_run"]:
        return []
    chosen = set(summary["selection"]["ops"])
    return [
        f"No valid case of this run meets line {selector['line']} of the claim: {selector['when']}"
        for selector in summary["claim"]["scope"]
        if not any(selector["cases"].values()) and (not chosen or chosen & set(selector["ops"]))
    ]


def _waiver_lines(summary: dict[str, Any]) -> list[str]:
    def named(waiver: dict[str, Any]) -> str:
        return f"waiver {waiver['number']}: {waiver['reason']}" + (f" ({waiver['link']})" if waiver["link"] else "")

    def numbers(waivers: list[dict[str, Any]]) -> str:
        if len(waivers) > _SHOWN_REASONS:
            return f"{len(waivers):,} waivers"
        return plural("waiver", len(waivers)) + " " + ", ".join(str(waiver["number"]) for waiver in waivers)

    lines = [f"Expired after {each['expires']}: {named(each)}" for each in summary["waivers"] if each["expired"]]
    used = sorted((each for each in summary["waivers"] if each["waived"]), key=lambda each: -each["waived"])
    if used:
        lines += ["Waived:", *(f"  {each['waived']:>9,}  {named(each)}" for each in used[:_SHOWN_REASONS])]
        if rest := used[_SHOWN_REASONS:]:
            lines.append(f"  {sum(each['waived'] for each in rest):>9,}  by {len(rest)} more")
    idle = [each for each in summary["waivers"] if not each["waived"] and not each["expired"]]
    if foreign := [each for each in idle if not each["for_this_backend"]]:
        lines.append(f"Not needed, being for another backend, version or ISA: {numbers(foreign)}")
    if unused := [each for each in idle if each["for_this_backend"]]:
        if is_whole(summary) and not summary["totals"]["not_run"]:
            lines += [f"Not needed: {named(each)}" for each in unused]
        else:
            lines.append(f"Not needed by the cases that ran, though others may need them: {numbers(unused)}")
    for each in unused:
        if (kernel := each.get("other_kernel")) is not None:
            lines.append(f"Waiver {each['number']} would cover a failure, but does not name its kernel {kernel!r}")
    for each in summary["waivers"]:
        if rules := each["unnamed_rules"]:
            lines.append(f"Waiver {each['number']} does not name {', '.join(rules)}, which its cases also break")
    if passed := summary["passed_under_waivers"]:
        lines.append(f"The waivers also match {passed:,} cases that passed, where they would hide a new failure")
    return lines


def summary_text(summary: dict[str, Any], folder: Path | None) -> str:
    backend, seconds = summary["backend"], summary["seconds"]
    cases = totals_text(summary["totals"], summary["passed_idle"])
    lines = []
    for outcome, reasons in summary["reasons"].items():
        lines.append(f"{outcome.replace('_', ' ').capitalize()}:")
        lines += [f"  {count:>9,}  {reason}" for reason, count in list(reasons.items())[:_SHOWN_REASONS]]
        if rest := list(reasons.values())[_SHOWN_REASONS:]:
            lines.append(f"  {sum(rest):>9,}  for {len(rest)} other reasons")
    lines += _waiver_lines(summary)
    if used := summary["allowances_used"]:
        lines.append("Allowances used: " + ", ".join(f"{name} ({count:,})" for name, count in used.items()))
    if summary["left_out"]:
        lines.append(f"Left out: {summary['left_out']:,} cases that fall to a reference kernel")
    lines += _operation_lines(summary["operations"])
    if summary["claim"]:
        lines += [_claim_line(summary["claim"]), *_unmet_lines(summary)]
    lines += [
        f"Backend: {backend['name']} {backend['version']}, ISA {backend['isa']}; {scope_text(summary)}",
        f"Cases: {cases} in {seconds['wall']:.1f} s ({seconds['backend']:.1f} s inside the backend)",
        f"Verdict: {summary['verdict']}" + (f" ({summary['why_incomplete']})" if summary["why_incomplete"] else ""),
    ]
    if folder:
        lines.append(f"Results: {folder}")
    return "\n".join(map(printable, lines))
