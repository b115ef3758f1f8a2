"""One page that sets several runs side by side, on the cases that all of them ran."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, reduce

import numpy as np
from numpy.typing import NDArray

from layoutcts.cases.ids import fields_of, operation_of, tensor_fields
from layoutcts.cases.outcomes import FAILING, PASSING, Outcome
from layoutcts.errors import UsageError
from layoutcts.report.html.rendering import rendered
from layoutcts.report.totals import scope_text
from layoutcts.results.records import Record
from layoutcts.results.runs import Run
from layoutcts.results.toml_tables import condition_from
from layoutcts.triage.groups import group_failures

# A case belongs to the last of these that one of its tensors meets.
_LAYOUTS = {
    "row-major": "rank >= 0",
    "permuted": "tensor.permuted",
    "blocked": "tensor.blocked",
    "chosen by the backend": "tensor.tag = any",
    "strides": "tensor.strided",
    "views": "tensor.view",
}
_NO_VALUES = "invalid or empty problems"
_ROWS = (*_LAYOUTS, _NO_VALUES)
_CONDITIONS = list(map(condition_from, _LAYOUTS.values()))
Hashes = NDArray[np.int64]


@dataclass
class Score:
    """Of one run, on one operation's cases of one family of layouts."""

    passed: int = 0
    failing: int = 0
    waived: int = 0
    declined: int = 0
    causes: Counter[str] = field(default_factory=Counter)

    def add(self, letter: str, cause: str | None) -> None:
        self.passed += letter in PASSING
        self.failing += letter in FAILING
        self.waived += letter == Outcome.WAIVED
        self.declined += letter == Outcome.UNSUPPORTED
        if cause:
            self.causes[cause] += 1


@lru_cache(maxsize=65536)
def _layout_of(tensor: str) -> int:
    return max(place for place, condition in enumerate(_CONDITIONS) if condition.holds({"t0": tensor}))


def _row_of(case: str) -> int:
    return max(map(_layout_of, tensor_fields(fields_of(case)).values()), default=0)


def _hashes(ids: Iterable[str]) -> Hashes:
    """A million ids take 8 MB this way."""
    return np.fromiter(map(hash, ids), np.int64)


def _ran_and_idle(run: Run) -> tuple[Hashes, Hashes]:
    ran, idle = [_hashes(())], [_hashes(())]
    for record in run.results.whole_records():
        hashes, letters = _hashes(record.ids), np.array(list(record.outcomes), str)
        ran.append(hashes[letters != Outcome.NOT_RUN.value])
        idle.append(hashes[letters == Outcome.PASSED_IDLE.value])
    return np.unique(np.concatenate(ran)), np.concatenate(idle)


def _among(hashes: Hashes, known: Hashes) -> list[bool]:
    """`known` is sorted."""
    return list(np.searchsorted(known, hashes, "right") > np.searchsorted(known, hashes))


def _cases(record: Record, shared: Hashes, idle: Hashes) -> Iterator[tuple[str, str, int]]:
    """Each shared case's id, outcome and row."""
    hashes = _hashes(record.ids)
    marks = zip(_among(hashes, shared), _among(hashes, idle), strict=True)
    for case, letter, (is_shared, is_idle) in zip(record.ids, record.outcomes, marks, strict=True):
        if is_shared:
            yield case, letter, _ROWS.index(_NO_VALUES) if is_idle else _row_of(case)


def _scores(run: Run, shared: Hashes, idle: Hashes) -> dict[tuple[str, int], Score]:
    causes = {}
    for group in group_failures(run.records):
        causes.update(dict.fromkeys(group.ids(), f"{group.severity.capitalize()} in {group.title}"))
    scores: dict[tuple[str, int], Score] = defaultdict(Score)
    for record in run.records():
        for failure in record.waived:
            causes[failure["id"]] = f"Waived: {run.summary['waivers'][failure['waiver'] - 1]['reason']}"
        for case, letter, row in _cases(record, shared, idle):
            scores[operation_of(case), row].add(letter, causes.get(case))
    return scores


def scoreboard(runs: Sequence[Run]) -> Iterator[str]:
    ran, idle = zip(*map(_ran_and_idle, runs), strict=True)
    shared, idle_somewhere = reduce(np.intersect1d, ran), np.unique(np.concatenate(idle))
    if not len(shared):
        raise UsageError("these runs have no case in common, so there is nothing to compare")
    scores = [_scores(run, shared, idle_somewhere) for run in runs]
    operations: dict[str, dict[str, list[Score]]] = defaultdict(dict)
    for op, row in sorted(scores[0]):
        operations[op][_ROWS[row]] = [own[op, row] for own in scores]
    return rendered(
        "scoreboard.html.j2",
        runs=[
            run.summary | {"scope": scope_text(run.summary), "unshared": len(own) - len(shared)}
            for run, own in zip(runs, ran, strict=True)
        ],
        shared=len(shared),
        operations=operations,
    )
