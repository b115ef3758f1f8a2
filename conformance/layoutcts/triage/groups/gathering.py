"""Sorts a run's failures by operation and kernel, and sets each lot against the passes that it could have been."""

import pickle
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple

from layoutcts.cases.outcomes import Rule
from layoutcts.results.records import PACKED_NOTE, Diagnosis, Failure, Record, diagnosed
from layoutcts.triage.groups.ids import Ids

if TYPE_CHECKING:
    from layoutcts.cases.selectors import Condition
    from layoutcts.triage.groups.population import Numbers, Population

Records = Callable[[], Iterable[Record]]

# Wrong data, a stray write and a crash may be one defect. A wrong answer at creation is another.
_CREATION_RULES: dict[str, str] = {
    Rule.INVALID_REFUSED: "invalid",
    Rule.VALID_NOT_INVALID: "valid but refused",
    Rule.CLAIM: "claimed but unsupported",
}


@dataclass(frozen=True)
class Group:
    """Failures that seem to have one cause."""

    title: str
    op: str
    kernel: str | None
    condition: "Condition | None"  # which all of them meet; None if none stands out
    passing: int  # cases of the operation and kernel that meet the condition, yet passed
    rules: dict[str, int]  # failures under each, the commonest first
    smallest: Failure
    ids: list[str] = field(repr=False)

    @property
    def count(self) -> int:
        return len(self.ids)

    @property
    def exact(self) -> bool:
        """Whether it covers no passing case."""
        return not self.passing

    def diagnosed(self, diagnoses: Mapping[str, Diagnosis]) -> "Group":
        return replace(self, smallest=diagnosed(self.smallest, diagnoses))

    def as_json(self) -> dict[str, Any]:
        plain = {key: getattr(self, key) for key in ("title", "op", "kernel", "count", "passing", "rules")}
        return plain | {
            "condition": self.condition and str(self.condition),
            "smallest": self.smallest["id"],
            "diagnosis": self.smallest.get("diagnosis"),
        }


class _Lot(NamedTuple):
    op: str
    kernel: str | None
    creation_rule: str
    message: str  # says what is wrong with an invalid problem, which no feature does


class _Member(NamedTuple):
    size: int
    id: str
    rule: str
    record: int
    place: int


class _Passes:
    """Those of one operation."""

    def __init__(self) -> None:
        self.ids = Ids()
        self.spans: list[tuple[str, int, int]] = []  # a kernel, a record's number, and how many of the ids

    def has(self, kernel: str | None) -> bool:
        return any(kernel in (None, span[0]) for span in self.spans)

    @cached_property
    def _population(self) -> "Population":
        from layoutcts.triage.groups.population import Population

        return Population.of(self.ids)

    def of(self, kernel: str | None, records: set[int]) -> "tuple[Population, Numbers, Numbers]":
        """A kernel's, their places among the ids, and which of them are in these records."""
        import numpy as np

        lengths = [length for _, _, length in self.spans]
        rows = np.flatnonzero(np.repeat(np.array([kernel in (None, span[0]) for span in self.spans], bool), lengths))
        near = np.repeat([span[1] in records for span in self.spans], lengths)[rows]
        return self._population.part(rows), rows, near


def _op_of(case_id: str) -> str:
    return case_id.partition("/")[0].partition(".")[0]


def _gather_failures(records: Iterable[Record]) -> tuple[dict[_Lot, list[_Member]], dict[int, bytes]]:
    """Whole failures are kept compressed, by record, since only each group's smallest is ever needed."""
    lots, packed = defaultdict(list), {}
    for number, record in enumerate(records):
        if record.failures:
            packed[number] = zlib.compress(pickle.dumps(record.failures), 1)
        for place, failure in enumerate(record.failures):
            rule = failure["rule"] if failure["rule"] in _CREATION_RULES else ""
            message = failure["message"] if rule == Rule.INVALID_REFUSED else ""
            size = sum(prod(tensor["dims"]) for tensor in failure["tensors"].values())
            member = _Member(size, failure["id"], failure["rule"], number, place)
            lots[_Lot(failure["op"], failure["kernel"], rule, message)].append(member)
    return lots, packed


def _gather_passes(records: Iterable[Record], lots: dict[_Lot, list[_Member]]) -> dict[str, _Passes]:
    """Where the records are of several runs, a case that failed in one has not passed."""
    passes = {lot.op: _Passes() for lot in lots}
    failed: dict[tuple[str, str | None], set[str]] = defaultdict(set)
    for lot, members in lots.items():
        failed[lot.op, lot.kernel].update(member.id for member in members)
    for number, record in enumerate(records):
        alike = defaultdict(list)
        for match in re.finditer("[pi]+", record.outcomes):
            span = slice(*match.span())
            for case, note in zip(record.ids[span], record.note_of[span], strict=True):
                alike[case[: case.find("/")], note].append(case)
        for (head, note), ids in alike.items():
            op, kernel = _op_of(head), record.notes[note].removesuffix(PACKED_NOTE)
            if (op, kernel) in failed or (op, None) in failed:
                ids = [case for case in ids if case not in failed.get((op, kernel), ())]
                passes[op].ids.add(ids)
                passes[op].spans += [(kernel, number, len(ids))] * bool(ids)
    return passes


def _title(lot: _Lot, condition: "Condition | None", passing: int, whole: bool) -> str:
    stage = _CREATION_RULES.get(lot.creation_rule, "before a kernel was chosen")
    subject = f"{lot.op}, " + (f"kernel {lot.kernel}" if lot.kernel else stage)
    if lot.message or condition:
        return f"{subject}: {lot.message or condition}"
    if not passing:
        return subject
    return f"{subject}: {'' if whole else 'the rest, '}with no condition that stands out"


class Finding(NamedTuple):
    group: Group
    passes: "Callable[[], Population] | None"  # those that the group counts as `passing`
    passed_ids: Callable[[], list[str]] = list  # of the same


def findings(records: Records) -> Iterator[Finding]:
    lots, packed = _gather_failures(records())
    passes = _gather_passes(records(), lots) if lots else {}

    def group(lot: _Lot, members: Sequence[_Member], condition: "Condition | None", passing: int) -> Group:
        least = min(members, key=lambda member: (not member.size, member.size, len(member.id), member.id))
        return Group(
            title=_title(lot, condition, passing, whole=len(members) == len(lots[lot])),
            op=lot.op,
            kernel=lot.kernel,
            condition=condition,
            passing=passing,
            rules=dict(Counter(member.rule for member in members).most_common()),
            smallest=pickle.loads(zlib.decompress(packed[least.record]))[least.place],
            ids=list(dict.fromkeys(member.id for member in members)),
        )

    for lot, members in lots.items():
        if lot.message or not passes[lot.op].has(lot.kernel):
            yield Finding(group(lot, members, None, 0), None)
            continue
        from layoutcts.triage.groups.causes import causes
        from layoutcts.triage.groups.population import Population

        members.sort(key=lambda member: member.id)  # workers finish in any order
        failed = Population.of(Ids([member.id for member in members]))
        passed, rows, near = passes[lot.op].of(lot.kernel, {member.record for member in members})
        for condition, own, also in causes(failed, passed, near):
            found = group(lot, [members[at] for at in own.tolist()], condition if condition.terms else None, len(also))
            passed_ids = partial(passes[lot.op].ids.at, rows[also])
            yield Finding(found, partial(passed.part, also) if len(also) else None, passed_ids)
