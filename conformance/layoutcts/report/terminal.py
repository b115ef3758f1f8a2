"""Failures and their groups as plain text."""

import shlex
from collections.abc import Sequence
from textwrap import indent
from typing import TYPE_CHECKING, Any

from layoutcts.cases.outcomes import Rule
from layoutcts.results.records import Failure, Mismatch, broken_rules
from layoutcts.results.symptoms import symptom_of
from layoutcts.wording import counted

if TYPE_CHECKING:
    from layoutcts.triage.groups import Group

_SHOWN_IN_FULL, _SHOWN_GROUPS = 10, 50


def printable(text: str) -> str:
    """A backend's or a user's text, unable to steer the terminal."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def table_lines(rows: Sequence[Sequence[str]]) -> list[str]:
    """In columns, less those that are blank throughout."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width).rstrip() for row in rows
    ]


def element_text(wrong: Mismatch) -> str:
    return wrong["role"] + ("" if wrong["coordinate"] is None else str(wrong["coordinate"]).replace(" ", ""))


def replay_command(case: str, backend: dict[str, Any], after: str | None = None, claimed: bool = False) -> str:
    """`claimed`: the case fails only under the run's claim."""
    if "command" in backend:  # the run was another subcommand's
        return shlex.join(["layoutcts", *backend["command"], "--case", case])
    words = ["layoutcts", "run"]
    if backend["spec"] != "builtin":
        words += ["--backend", backend["spec"]]
    if backend["requested_isa"]:
        words += ["--isa", backend["requested_isa"]]
    if seconds := backend.get("case_timeout"):
        words += ["--case-timeout", f"{seconds:.7f}".rstrip("0").rstrip(".")]
    if claimed:
        words += ["--claim", backend.get("claim_file") or "CLAIM"]
    if after:
        words += ["--jobs", "1", "--case", after]
    return shlex.join([*words, "--case", case])


def diagnosis_lines(failure: Failure, with_map: bool = True) -> list[str]:
    if not (found := failure.get("diagnosis")):
        return []
    return [f"diagnosis: {found['text']}"] * bool(found["text"]) + found["map"] * with_map


def circumstance_lines(failure: Failure) -> list[str]:
    """The earlier case that a failure needs, and what the backend printed."""
    lines = []
    if after := failure.get("after"):
        lines.append(f"only after this case, in the same process: {after}")
    if printed := failure.get("stderr", "").strip():
        lines += ["the backend printed:", *(f"  {line.expandtabs()}" for line in printed.splitlines())]
    return lines


def failure_text(failure: Failure, backend: dict[str, Any]) -> str:
    lines = [
        f"{failure['outcome'].upper()} {failure['id']}",
        "  " + ", ".join(f"{symptom_of(rule).text} (rule {rule})" for rule in broken_rules(failure)),
        f"  {failure['message']}" + (f" (kernel {failure['kernel']})" if failure["kernel"] else ""),
    ]
    for wrong in failure["mismatches"]:
        where = f"{element_text(wrong)} at byte {wrong['byte_offset']}, {wrong['region']}"
        lines.append(f"    {where}: expected {wrong['expected']}, got {wrong['actual']}")
    lines += [f"  {line}" for line in circumstance_lines(failure) + diagnosis_lines(failure)]
    replay = replay_command(failure["id"], backend, failure.get("after"), failure["rule"] == Rule.CLAIM)
    lines.append(f"  replay: {replay}")
    return "\n".join(map(printable, lines))


def tail_lines(groups: "Sequence[Group]") -> list[list[str]]:
    """For each group, its tails in words. One loop may serve two kernels, in which it runs over other dims."""
    found, first_with = [], dict[object, int]()
    for number, group in enumerate(groups, 1):
        found.append([f"A tail: {tail}." for tail in group.tails])
        if group.tails and group.condition:
            on_any_dim = {(term.feature.rpartition("_")[2], *term[1:]) for term in group.condition.terms}
            first = first_with.setdefault((group.op, frozenset(on_any_dim)), number)
            found[-1] += [f"Group {first} fails at the same sizes, so one bug may cause both."] * (first != number)
    return found


def groups_text(groups: "list[Group]", backend: dict[str, Any]) -> str:
    """The first groups with their smallest member's failure, and the next with its id and diagnosis alone."""
    total = sum(group.count for group in groups)
    if total == 1:
        return failure_text(groups[0].smallest, backend)
    parts = [f"{total:,} failures in {counted(len(groups), 'group')}"]
    tails = tail_lines(groups)
    for number, group in enumerate(groups[:_SHOWN_GROUPS], 1):
        counts = ", ".join(f"{count:,} {symptom_of(rule).text} ({rule})" for rule, count in group.rules.items())
        if group.condition:
            counts += f"; {counted(group.passing, 'such case') if group.passing else 'no such case'} passed"
        head = [
            f"Group {number}: {group.title}",
            *(f"  {line}" for line in tails[number - 1]),
            f"  {counts}. The smallest:",
        ]
        in_full = number <= _SHOWN_IN_FULL
        brief = [group.smallest["id"], *diagnosis_lines(group.smallest, with_map=False)]
        smallest = failure_text(group.smallest, backend) if in_full else "\n".join(map(printable, brief))
        parts.append("\n".join([*map(printable, head), indent(smallest, "  ")]))
    if rest := groups[_SHOWN_GROUPS:]:
        parts.append(f"{sum(group.count for group in rest):,} failures are in further groups, which --out keeps")
    return "\n\n".join(parts)
