"""What a check tells its user."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from textwrap import indent
from typing import NamedTuple

from layoutcts.arrays.array_views import FEATURE_TEXTS
from layoutcts.arrays.hunt import Attempt, Defect
from layoutcts.cases.outcomes import Rule
from layoutcts.wording import counted

_SHOWN_CAUSES, _SHOWN_REFUSALS = 8, 5


class Refusal(NamedTuple):
    """An exception on a view whose dense copy works."""

    layout: str
    error: str
    trials: int


class LayoutCause(NamedTuple):
    """Defects of the same arguments with the same effect. The first is the one to show."""

    defects: tuple[Defect, ...]

    @property
    def title(self) -> str:
        first, *others = dict.fromkeys(defect.smallest.layout_text() for defect in self.defects)
        return f"{first}, or in {counted(len(others), 'other layout')}" if others else first

    def __str__(self) -> str:
        first, *others = self.defects
        smallest = first.smallest
        lines = [f"When {smallest.layout_text()}: {smallest.fault.text}."]
        if first.diagnosis:
            lines.append(f"Diagnosis: {first.diagnosis}.")
        if smallest.fault.rule == Rule.INPUT and not smallest.trial.varied:
            lines.append("If the function is meant to change it, start that argument's text with 'inout'.")
        if not first.recurs:
            lines.append("It did not recur in a new process, so it depends on earlier calls or on chance.")
        lines.append(f"Smallest case: {smallest.case_text()}")
        lines += dict.fromkeys(
            f"Also when {each.smallest.layout_text()}: {each.smallest.case_text()}" for each in others
        )
        return "\n".join([*lines, "", indent(first.snippet, "    ")]).rstrip()


def causes_of(defects: Iterable[Defect]) -> list[LayoutCause]:
    alike = defaultdict(list)
    for defect in defects:
        rule = defect.smallest.fault.rule
        effect = Rule.DATA if rule in (Rule.GAP, Rule.GUARD) and defect.diagnosis else rule
        alike[defect.smallest.names_at_fault, effect].append(defect)
    return [LayoutCause(tuple(sorted(each, key=lambda defect: not defect.recurs))) for each in alike.values()]


def refusals_of(attempts: Iterable[Attempt]) -> tuple[Refusal, ...]:
    """One for each argument and kind of view that is refused on its own. Other refused trials count under those."""
    refused = [attempt for attempt in attempts if attempt.verdict.refusal]
    firsts: dict[frozenset[tuple[str, str]], Attempt] = {}
    counts: Counter[frozenset[tuple[str, str]]] = Counter()
    for attempt in sorted(refused, key=lambda each: len(_named_features(each))):
        features = _named_features(attempt)
        key = next((known for known in firsts if known <= features), features)
        firsts.setdefault(key, attempt)
        counts[key] += 1
    return tuple(
        Refusal(
            " and ".join(f"{name} is {FEATURE_TEXTS[feature]}" for name, feature in sorted(key)) or "all is dense",
            attempt.verdict.refusal,
            counts[key],
        )
        for key, attempt in firsts.items()
    )


def _named_features(attempt: Attempt) -> frozenset[tuple[str, str]]:
    pairs = zip(attempt.slots, attempt.trial.views, strict=True)
    return frozenset((slot.name, feature) for slot, view in pairs for feature in view.features)


@dataclass(frozen=True)
class CheckSummary:
    function: str
    passed: int  # trials
    failed: int
    skipped: int  # trials that had no dense result to be held against, or whose layout the framework lacks
    shapes: int  # on which trials ran
    rejected: int  # sizes and types for which the function has no dense result
    refusals: tuple[Refusal, ...]
    written: tuple[str, ...]  # the arguments that were judged as outputs
    tolerance: str
    left_out_as_slow: bool = False

    def __str__(self) -> str:
        refused = sum(refusal.trials for refusal in self.refusals)
        counts = {"failed": self.failed, "refused": refused, "skipped": self.skipped}
        others = "".join(f", {count:,} {word}" for word, count in counts.items() if count)
        lines = [f"{self.function}: {self.passed:,} trials passed{others}, on {counted(self.shapes, 'shape')}."]
        if self.written:
            lines.append(f"It writes {', '.join(self.written)}.")
        if self.rejected:
            lines.append(f"It has no dense result for {self.rejected:,} other shapes.")
        if self.left_out_as_slow:
            lines.append("Its longest sizes were left out, since they would take long.")
        lines.append(f"Tolerance: {self.tolerance}.")
        return "\n".join([*lines, *_refusal_lines(self.refusals)])


def _refusal_lines(refusals: Iterable[Refusal]) -> list[str]:
    layouts_by_error = defaultdict(list)
    for refusal in refusals:
        layouts_by_error[refusal.error].append(refusal.layout)
    lines = []
    for error, (first, *others) in layouts_by_error.items():
        also = f" (also in {counted(len(others), 'other layout')})" if others else ""
        lines.append(f"Refusal when {first}: {error}{also}")
    if rest := lines[_SHOWN_REFUSALS:]:
        return [*lines[:_SHOWN_REFUSALS], f"There are {len(rest)} more kinds of refusal."]
    return lines


def failure_message(summary: CheckSummary, causes: Sequence[LayoutCause]) -> str:
    head = f"{summary.function} fails for {counted(len(causes), 'cause')}."
    parts = [f"{number}. {cause}" for number, cause in enumerate(causes[:_SHOWN_CAUSES], 1)]
    rest = [f"Also when {cause.title}." for cause in causes[_SHOWN_CAUSES:]]
    return "\n\n".join([head, *parts, *rest, str(summary)])
