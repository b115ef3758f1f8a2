"""Sets each lot of failures against its passes, and describes the groups that it falls into."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, NamedTuple

from layoutcts.results.records import Diagnosis, Failure, Record, Records, diagnosed
from layoutcts.results.symptoms import SEVERITIES, worst_severity
from layoutcts.triage.groups.gathering import CREATION_RULES, Failures, Lot, Passes, gather_failures, gather_passes
from layoutcts.wording import plural

if TYPE_CHECKING:
    from layoutcts.cases.selectors import Condition
    from layoutcts.triage.groups.population import Numbers, Population

_NAMED_KERNELS = 3
_SEARCHED_LOTS = 60  # the largest; a backend may put a shape into every kernel's name
_EXTENTS = {
    **{letter: f"dim {dim}" for dim, letter in enumerate("abcde")},
    "inner": "the fastest dim",
    "spatial": "the product of the spatial dims",
    "elements": "the number of elements",
}


def _extent_text(feature: str) -> str:
    """As `dim 1 of src`, for `src.b_multiple`."""
    role, _, extent = feature.removesuffix("_multiple").partition(".")
    return f"{_EXTENTS[extent]} of {role}"


@dataclass(frozen=True)
class Group:
    """Failures that seem to have one cause."""

    title: str
    op: str
    kernels: list[str]  # the commonest first; empty where none was chosen
    condition: "Condition | None"  # which all of them meet; None if none stands out
    count: int
    passing: int  # cases of the operation and kernels that meet the condition, yet passed
    rules: dict[str, int]  # failures under each, the commonest first
    broken: list[str]  # those, and the rules of the other regions that were wrong
    smallest: Failure
    ids: Callable[[], Iterable[str]] = field(repr=False)

    @property
    def severity(self) -> str:
        return worst_severity(self.broken)

    @property
    def tails(self) -> list[str]:
        """In plain words, each term of the condition that stands for the tail of a loop."""
        return [
            f"{_extent_text(term.feature)} is no multiple of {1 << int(term.operands[0]).bit_length()}"
            for term in (self.condition.terms if self.condition else ())
            if term.feature.endswith("_multiple") and term.relation == "<="
        ]

    def diagnosed(self, diagnoses: Mapping[str, Diagnosis]) -> "Group":
        return replace(self, smallest=diagnosed(self.smallest, diagnoses))

    def as_json(self) -> dict[str, Any]:
        plain = {key: getattr(self, key) for key in ("title", "op", "kernels", "count", "passing", "rules", "severity")}
        return plain | {
            "condition": self.condition and str(self.condition),
            "smallest": self.smallest["id"],
            "after": self.smallest.get("after"),
            "diagnosis": self.smallest.get("diagnosis"),
        }


class Passing(NamedTuple):
    """The cases that a group counts as `passing`."""

    among: Passes
    rows: "list[Numbers]"

    def population(self) -> "Population":
        import numpy as np

        return self.among.population.part(np.concatenate(self.rows))

    def ids(self) -> Iterable[str]:
        return self.among.ids.at(chain(*self.rows))


class Finding(NamedTuple):
    group: Group
    passes: Passing | None  # None for a lot that was not searched


class _Part(NamedTuple):
    """Of a lot's failures."""

    lot: Lot
    failures: Failures
    members: Sequence[int]
    passing: int
    condition: "Condition | None" = None
    rows: "Numbers | None" = None  # of those passing, if the lot was searched
    under: "Callable[[Condition], _Part | None] | None" = None  # the same failures under another condition that fits


def _searched(lot: Lot, failures: Failures, passes: Passes) -> Iterator[_Part]:
    import numpy as np

    from layoutcts.triage.groups.causes import Cause, causes
    from layoutcts.triage.groups.population import Population

    failed, (rows, near) = Population.of(failures.ids), passes.of(lot.kernel, set(failures.records))
    # Sorted, since workers finish in any order. Where the records are of several runs, a case that failed in one
    # has not passed.
    own, others = failed.fingerprints, passes.population.fingerprints[rows]
    order, kept = np.argsort(own), np.argsort(others)
    kept = kept[~np.isin(others[kept], own)]
    if not len(kept):
        yield _Part(lot, failures, range(failed.size), 0)
        return
    rows = rows[kept]
    failed, passed = failed.part(order), passes.population.part(rows)

    def under(cause: Cause, condition: "Condition") -> _Part | None:
        """It must hold for all the failures, and for hardly more passes than their own."""
        if len(failed.part(cause.failed).meeting(condition)) < len(cause.failed):
            return None
        also = passed.meeting(condition)
        fits = len(also) <= min(len(cause.passed) + len(cause.failed) // 2, 2 * len(cause.failed))
        return part_of(Cause(condition, cause.failed, also)) if fits else None

    def part_of(cause: Cause) -> _Part:
        condition = cause.condition if cause.condition.terms else None
        members, also = order[cause.failed].data, rows[cause.passed]
        return _Part(lot, failures, members, len(also), condition, also, partial(under, cause))

    yield from map(part_of, causes(failed, passed, near[kept]))


def _under_common_conditions(parts: list[_Part]) -> list[_Part]:
    """One defect in two kernels may get a condition in each. A part takes another kernel's, where that fits it too."""
    from layoutcts.cases.ids import fields_of

    parts = sorted(parts, key=lambda part: len(part.members))
    for place, part in enumerate(parts):
        if not part.under or not part.lot.kernel:
            continue
        rivals = [other for other in reversed(parts) if other.lot.op == part.lot.op and other.lot.kernel]
        own = [other.condition for other in rivals if other.lot == part.lot]
        others = dict.fromkeys(other.condition for other in rivals if other.lot != part.lot and other.condition)
        if part.condition in others:
            continue
        example = fields_of(next(part.failures.ids.at(part.members[:1])))
        offered = (part.under(each) for each in others if each not in own and each.holds(example))
        parts[place] = next(filter(None, offered), part)
    return parts


def _joined(parts: Iterable[_Part]) -> Iterable[list[_Part]]:
    """Kernels that fail under one condition share a group, and so do an operation's leftovers."""
    alike = defaultdict(list)
    for number, part in enumerate(parts):
        joins = part.lot.kernel and not part.lot.creation_rule and (part.condition or part.passing)
        alike[(part.lot.op, part.condition, part.rows is None) if joins else number].append(part)
    return (sorted(each, key=lambda part: -len(part.members)) for each in alike.values())


def _title(parts: Sequence[_Part], kernels: Sequence[str]) -> str:
    lot, condition = parts[0].lot, parts[0].condition
    named = ", ".join(kernels[:_NAMED_KERNELS])
    if others := kernels[_NAMED_KERNELS:]:
        named += f" and {len(others)} more"
    stage = CREATION_RULES.get(lot.creation_rule, "before a kernel was chosen")
    subject = f"{lot.op}, " + (f"{plural('kernel', len(kernels))} {named}" if kernels else stage)
    if lot.message or condition:
        return f"{subject}: {lot.message or condition}"
    if not parts[0].passing:
        return subject
    whole = all(len(part.members) == len(part.failures.ids) for part in parts)
    return f"{subject}: {'' if whole else 'the rest, '}with no condition that stands out"


def _finding(parts: Sequence[_Part], smallest: Failure, passes: Passes) -> Finding:
    broken = [part.failures.rules[member] for part in parts for member in part.members]
    rules = Counter(each.partition(" ")[0] for each in broken)
    kernels = [part.lot.kernel for part in parts if part.lot.kernel]
    group = Group(
        title=_title(parts, kernels),
        op=parts[0].lot.op,
        kernels=kernels,
        condition=parts[0].condition,
        count=rules.total(),
        passing=sum(part.passing for part in parts),
        rules=dict(sorted(rules.items(), key=lambda item: (-item[1], item[0]))),
        broken=sorted({rule for each in set(broken) for rule in each.split()}, key=lambda rule: (len(rule), rule)),
        smallest=smallest,
        ids=lambda: chain.from_iterable(part.failures.ids.at(part.members) for part in parts),
    )
    rows = [part.rows for part in parts if part.rows is not None]
    return Finding(group, Passing(passes, rows) if rows else None)


def _read_again(records: Iterable[Record], places: Sequence[tuple[int, int]]) -> list[Failure]:
    wanted = defaultdict(list)
    for number, place in places:
        wanted[number].append(place)
    needed = enumerate(islice(records, max(wanted) + 1))
    found = {(number, place): record.failures[place] for number, record in needed for place in wanted.get(number, ())}
    return [found[place] for place in places]


def findings(records: Records) -> list[Finding]:
    """The most severe first, then the largest. Each unwaived failure is in one. `records` is called three times."""
    if not (lots := gather_failures(records())):
        return []
    passes, parts, searches = gather_passes(records(), lots), list[_Part](), 0
    for lot, failures in sorted(lots.items(), key=lambda item: (-len(item[1].ids), str(item[0]))):
        passing = 0 if lot.message else passes[lot.op].counts[lot.kernel]
        if passing and searches < _SEARCHED_LOTS:
            searches += 1
            parts += _searched(lot, failures, passes[lot.op])
        else:
            parts.append(_Part(lot, failures, range(len(failures.ids)), passing))

    joined = list(_joined(_under_common_conditions(parts) if searches > 1 else parts))
    smallest = [min(part.failures.smallest(part.members) for part in each) for each in joined]
    examples = _read_again(records(), [(each.record, each.place) for each in smallest])
    found = [_finding(each, example, passes[each[0].lot.op]) for each, example in zip(joined, examples, strict=True)]
    return sorted(found, key=lambda each: (SEVERITIES.index(each.group.severity), -each.group.count, each.group.title))
