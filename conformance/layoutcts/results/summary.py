"""Totals, the verdict and the exit status."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from layoutcts.cases.outcomes import FAILING, TOTALS, Outcome
from layoutcts.results.records import Record

FORMAT_VERSION = 1
_KEPT_NOTES = 2000  # so that a backend whose every message differs cannot make memory grow


@dataclass
class Tally:
    """Sums over records whose waivers have been applied."""

    outcomes: Counter[Outcome] = field(default_factory=Counter)
    reasons: dict[str, Counter[str]] = field(default_factory=dict)  # of the cases unsupported or not run
    allowances: Counter[str] = field(default_factory=Counter)
    backend_seconds: float = 0.0
    left_out: int = 0

    def add(self, record: Record) -> None:
        counts = record.counts()
        self.outcomes += counts
        self.allowances.update(record.allowances)
        self.backend_seconds += record.backend_seconds
        self.left_out += record.left_out
        for outcome in (Outcome.UNSUPPORTED, Outcome.NOT_RUN):
            if counts[outcome]:
                numbers = Counter(
                    note for note, letter in zip(record.note_of, record.outcomes, strict=True) if letter == outcome
                )
                for number, count in numbers.items():
                    self.add_reason(outcome, record.notes[number], count)

    def add_reason(self, outcome: Outcome, reason: str, count: int) -> None:
        reasons = self.reasons.setdefault(outcome.total, Counter())
        reasons[reason if reason in reasons or len(reasons) < _KEPT_NOTES else "other reasons"] += count

    def add_not_run(self, count: int, reason: str) -> None:
        if count:
            self.outcomes[Outcome.NOT_RUN] += count
            self.add_reason(Outcome.NOT_RUN, reason, count)

    @property
    def totals(self) -> dict[str, int]:
        return {
            name: sum(count for outcome, count in self.outcomes.items() if outcome.total == name) for name in TOTALS
        }

    @property
    def failing(self) -> int:
        return sum(self.outcomes[Outcome(letter)] for letter in FAILING)


def conclude(tally: Tally, qualifying: bool, interrupted: bool, expired_waivers: bool) -> tuple[str, int]:
    """The verdict and the exit status. `qualifying`: the run was meant to hold all of `standard` or `full`."""
    if tally.failing or expired_waivers:
        return "not_conformant", 1
    if interrupted or tally.outcomes[Outcome.NOT_RUN] or not tally.outcomes[Outcome.PASSED]:
        return "incomplete", 3
    if not qualifying or tally.left_out:
        return "incomplete", 0
    in_part = tally.outcomes[Outcome.UNSUPPORTED] or tally.outcomes[Outcome.WAIVED]
    return "conformant_in_part" if in_part else "conformant", 0


def summary_of(
    manifest: dict[str, Any], tally: Tally, wall: float, interrupted: bool, waivers: list[dict[str, Any]]
) -> dict[str, Any]:
    """The contents of summary.json."""
    qualifying = manifest["qualifying"] and manifest["shard"][1] == 1
    verdict, status = conclude(tally, qualifying, interrupted, any(waiver["expired"] for waiver in waivers))
    return {
        **manifest,
        "verdict": verdict,
        "exit_status": status,
        "interrupted": interrupted,
        "totals": tally.totals,
        "passed_idle": tally.outcomes[Outcome.PASSED_IDLE],
        "left_out": tally.left_out,
        "seconds": {"wall": round(wall, 3), "backend": round(tally.backend_seconds, 6)},
        "reasons": {name: dict(reasons.most_common()) for name, reasons in tally.reasons.items()},
        "allowances_used": dict(tally.allowances.most_common()),
        "waivers": waivers,
    }
