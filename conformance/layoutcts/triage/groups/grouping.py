"""Sets each lot of failures against its passes, and describes the groups that it falls into."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from layoutcts.results.records import Diagnosis, Failure, Record, diagnosed
from layoutcts.triage.groups.gathering import CREATION_RULES, Failures, Lot, Passes, gather_failures, gather_passes

if TYPE_CHECKING:
    from layoutcts.cases.selectors import Condition
    from layoutcts.triage.groups.population import Population

Records = Callable[[], Iterable[Record]]
_SEARCHED_LOTS = 60  # the largest; a backend may put a shape into every kernel's name


@dataclass(frozen=True)
class Group:
    """Failures that seem to have one cause."""

    title: str
    op: str
    kernel: str | None
    condition: "Condition | None"  # which all of them meet; None if none stands out
    count: int
    passing: int  # cases of the operation and kernel that meet the condition, yet passed
    rules: dict[str, int]  # failures under each, the commonest first
    smallest: Failure
    ids: Callable[[], Iterable[str]] = field(repr=False)

    def diagnosed(self, diagnoses: Mapping[str, Diagnosis]) -> "Group":
        return replace(self, smallest=diagnosed(self.smallest, diagnoses))

    def as_json(self) -> dict[str, Any]:
        plain = {key: getattr(self, key) for key in ("title", "op", "kernel", "count", "passing", "rules")}
        return plain | {
            "condition": self.condition and str(self.condition),
            "smallest": self.smallest["id"],
            "diagnosis": self.smallest.get("diagnosis"),
        }


class Passing(NamedTuple):
    """The cases that a group counts as `passing`."""

    population: "Callable[[], Population]"
    ids: Callable[[], Iterable[str]]


class Finding(NamedTuple):
    group: Group
    passes: Passing | None  # None for a lot that was not searched


class _Part(NamedTuple):
    lot: Lot
    members: Sequence[int]
    passing: int
    condition: "Condition | None" = None
    passes: Passing | None = None


def _searched(lot: Lot, failures: Failures, passes: Passes) -> Iterator[_Part]:
    import numpy as np

    from layoutcts.triage.groups.causes import causes
    from layoutcts.triage.groups.population import Population

    failed, (rows, near) = Population.of(failures.ids), passes.of(lot.kernel, set(failures.records))
    # Sorted, since workers finish in any order. Where the records are of several runs, a case that failed in one
    # has not passed.
    own, others = failed.fingerprints, passes.population.fingerprints[rows]
    order, kept = np.argsort(own), np.argsort(others)
    kept = kept[~np.isin(others[kept], own)]
    if not len(kept):
        yield _Part(lot, range(failed.size), 0)
        return
    rows = rows[kept]
    for condition, members, also in causes(failed.part(order), passes.population.part(rows), near[kept]):
        passing = Passing(partial(passes.population.part, rows[also]), partial(passes.ids.at, rows[also]))
        yield _Part(lot, order[members].data, len(also), condition if condition.terms else None, passing)


def _title(part: _Part, whole: bool) -> str:
    lot = part.lot
    stage = CREATION_RULES.get(lot.creation_rule, "before a kernel was chosen")
    subject = f"{lot.op}, " + (f"kernel {lot.kernel}" if lot.kernel else stage)
    if lot.message or part.condition:
        return f"{subject}: {lot.message or part.condition}"
    if not part.passing:
        return subject
    return f"{subject}: {'' if whole else 'the rest, '}with no condition that stands out"


def _read_again(records: Iterable[Record], places: Sequence[tuple[int, int]]) -> list[Failure]:
    wanted = defaultdict(list)
    for number, place in places:
        wanted[number].append(place)
    needed = enumerate(islice(records, max(wanted) + 1))
    found = {(number, place): record.failures[place] for number, record in needed for place in wanted.get(number, ())}
    return [found[place] for place in places]


def findings(records: Records) -> list[Finding]:
    """The largest first. `records` is called three times; each unwaived failure is in one group."""
    if not (lots := gather_failures(records())):
        return []
    passes, parts, searches = gather_passes(records(), lots), list[_Part](), 0
    for lot, failures in sorted(lots.items(), key=lambda item: (-len(item[1].ids), str(item[0]))):
        passing = 0 if lot.message else passes[lot.op].counts[lot.kernel]
        if passing and (searches := searches + 1) <= _SEARCHED_LOTS:
            parts += _searched(lot, failures, passes[lot.op])
        else:
            parts.append(_Part(lot, range(len(failures.ids)), passing))

    smallest = [(lots[part.lot], lots[part.lot].smallest(part.members)) for part in parts]
    examples = _read_again(records(), [(failures.records[at], failures.places[at]) for failures, at in smallest])
    found = []
    for part, example in zip(parts, examples, strict=True):
        failures = lots[part.lot]
        rules = Counter(map(failures.rules.__getitem__, part.members))
        group = Group(
            title=_title(part, whole=len(part.members) == len(failures.ids)),
            op=part.lot.op,
            kernel=part.lot.kernel,
            condition=part.condition,
            count=len(part.members),
            passing=part.passing,
            rules=dict(sorted(rules.items(), key=lambda item: (-item[1], item[0]))),
            smallest=example,
            ids=partial(failures.ids.at, part.members),
        )
        found.append(Finding(group, part.passes))
    return sorted(found, key=lambda finding: (-finding.group.count, finding.group.title))
