"""Exploring: random cases for a given time. It finds candidates for new sweeps, and never gives a verdict."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from math import prod
from random import Random
from typing import NamedTuple

from layoutcts.cases.case import BINARY_ALGORITHMS, GUARDED_ENDS, Case
from layoutcts.cases.ids import case_id
from layoutcts.cases.registry import operation, parse_case
from layoutcts.cases.scope import Scope, ScopeLine
from layoutcts.errors import UsageError
from layoutcts.generator import claimed
from layoutcts.generator.forms import FormSearch
from layoutcts.generator.made import builder_and_modes
from layoutcts.generator.tables import whole_tables
from layoutcts.plan.families import ListedFamily
from layoutcts.results.records import Failure, Record
from layoutcts.results.summary import Tally
from layoutcts.runner.workers import Worker
from layoutcts.triage.search import Search
from layoutcts.triage.shrink import shrink
from layoutcts.triage.strategies import explorable

_SHRUNK_PER_KIND = 3
_SECONDS_TO_SHRINK = 30  # each step on a hang takes a whole time-out
_FORMS, _SIZES_OF_A_FORM, _MOST_ELEMENTS = 100, 4, 100_000


class Finding(NamedTuple):
    failure: Failure
    near_waiver: int | None  # covers what it shrinks to, if waivers are no bar; then it is likely a known defect


def _inside(lines: list[ScopeLine], number: int) -> Iterator[Case]:
    """The lines take turns. New forms of one go to random sizes, views and ways of running."""
    line, chance = lines[number % len(lines)], Random(number)
    build, modes = builder_and_modes(line.op.name, whole_tables())
    deepening = claimed.Deepening(build, line.scope)
    for form in FormSearch(build, whole_tables(), modes, line, number).forms(_FORMS) * _SIZES_OF_A_FORM:
        dims = [1] * len(form.dims)
        for axis in chance.sample(range(len(dims)), len(dims)):
            dims[axis] = round((_MOST_ELEMENTS / prod(dims)) ** chance.random() ** 1.5)
        case = deepening(form, tuple(dims), number, chance.choice(claimed.VIEWS), chance.choice(claimed.WAYS))
        yield case.with_setup(guard=chance.choice(GUARDED_ENDS))


def _kind(failure: Failure) -> tuple[object, ...]:
    variant = failure["variant"] if failure["variant"] not in BINARY_ALGORITHMS else None
    views = any(tensor["offset"] or tensor["tag"] is None for tensor in failure["tensors"].values())
    return failure["op"], variant, failure["rule"], failure["kernel"], views, *failure["attrs"]


def explore(
    worker: Worker,
    ops: tuple[str, ...],
    seconds: float,
    first_seed: int,
    waived: Callable[[Record], Record],
    tally: Tally,
    scope: Scope | None = None,
) -> Iterator[Finding]:
    """Shrunk failures, a few of each kind. `waived` applies the waivers to a record. No case leaves the scope."""
    offered = tuple(name for name in explorable() if name in worker.capabilities.operations)
    if not ops and not offered:
        raise UsageError("the backend offers no operation that can be explored")
    search, lines = Search(ops or offered, first_seed), []
    if scope:
        declared = (operation(name) for name in explorable() if not ops or name in ops)
        if not (lines := [line for op in declared for line in scope.without("guard").lines_about(op)]):
            raise UsageError("the claim is about none of the operations to explore")

    def counted(record: Record) -> Record:
        judged = waived(record)
        inside = [each for each in judged.failures if not scope or scope.holds(parse_case(each["id"]))]
        return replace(judged, failures=inside)

    def near_waiver(case: Case, failure: Failure) -> int | None:
        smallest, _ = shrink(worker, case, failure, seconds=_SECONDS_TO_SHRINK)
        covered = waived(worker.run(ListedFamily("explore", (smallest,)))).waived
        return covered[0]["waiver"] if covered else None

    deadline = time.monotonic() + seconds
    kinds: Counter[tuple[object, ...]] = Counter()
    reported: set[str] = set()
    for number in count((first_seed << 32) + 1):
        if time.monotonic() >= deadline:
            return
        drawn = filter(scope.holds, _inside(lines, number)) if scope else search.next_round()
        cases = list({case_id(case): case for case in drawn}.values())
        record = waived(worker.run(ListedFamily("explore", tuple(cases))))
        if not scope:
            search.learn(cases, record)
        tally.add(record)
        for failure in record.failures:
            kinds[_kind(failure)] += 1
            if kinds[_kind(failure)] <= _SHRUNK_PER_KIND and (time.monotonic() < deadline or not reported):
                case, smallest = shrink(worker, parse_case(failure["id"]), failure, counted, _SECONDS_TO_SHRINK)
                if smallest["id"] not in reported:
                    reported.add(smallest["id"])
                    yield Finding(smallest, near_waiver(case, smallest))
