"""Where exploring looks next. Most random cases fall to a reference kernel, so it steers by the kernels that ran."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from random import Random

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings

from layoutcts.cases.case import Case
from layoutcts.cases.operation import VALID
from layoutcts.cases.outcomes import Outcome
from layoutcts.cases.registry import operation, parse_case
from layoutcts.errors import UsageError
from layoutcts.plan.families import Family
from layoutcts.plan.selection import Selection, families
from layoutcts.results.records import Record
from layoutcts.triage.neighbours import Editor, is_small
from layoutcts.triage.strategies import case_ids

_DRAWN, _WALK = 100, 8
_FAMILIES, _OF_A_FAMILY = 6, 100
_GUIDED, _KEPT_PER_KERNEL = 1000, 100
_CYCLE = 6  # rounds: one drawn, one from the profile, and the rest guided


def _drawn(ops: tuple[str, ...], number: int) -> Iterator[Case]:
    """Hypothesis only draws. Our own shrinker knows the cases' structure, and survives crashes."""
    names: dict[str, None] = {}

    @seed(number)
    @settings(
        max_examples=_DRAWN,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        derandomize=False,
        verbosity=Verbosity.quiet,
        suppress_health_check=list(HealthCheck),
    )
    @given(case_ids(*ops))
    def collect(name: str) -> None:
        names[name] = None

    collect()
    for name in names:
        with suppress(UsageError):  # padding took it past the limits on size
            yield parse_case(name)


class Search:
    """Gives the cases of one round after another, and learns from how they ended."""

    def __init__(self, ops: tuple[str, ...], first_seed: int) -> None:
        self._ops, self._number = ops, first_seed << 32
        self._chance = Random(first_seed)
        self._editor = Editor(self._chance)
        self._families: dict[str, list[Family]] = {}
        self._passed: dict[tuple[str, str, str], list[Case]] = defaultdict(list)  # by operation, variant and kernel

    def next_round(self) -> Iterator[Case]:
        turn, self._number = self._number % (1 << 32) % _CYCLE, self._number + 1
        if turn == 1:
            return self._beside_the_profile()
        return self._guided() if turn and self._passed else self._anywhere()

    def learn(self, cases: list[Case], record: Record) -> None:
        """Only passes are kept, since the neighbours of a failure mostly repeat it."""
        for index, case in enumerate(cases):
            if record.outcomes[index] == Outcome.PASSED:
                kept = self._passed[case.op, case.variant, record.kernel_of(index)]
                if len(kept) < _KEPT_PER_KERNEL:
                    kept.append(case)
                else:
                    kept[self._chance.randrange(len(kept))] = case

    def _anywhere(self) -> Iterator[Case]:
        """Hypothesis takes ten times as long to draw a case as a backend to run it, so each goes on a walk of edits."""
        for case in filter(is_small, _drawn(self._ops, self._number)):
            for _ in range(_WALK):
                yield case
                case = self._editor.neighbour(case)

    def _beside_the_profile(self) -> Iterator[Case]:
        """The sweeps know which layouts tuned kernels take."""
        for op in self._chance.choices(self._ops, k=_FAMILIES):
            if op not in self._families:
                self._families[op] = list(families(Selection(ops=(op,)))) if Selection().suite.modules(op) else []
            cases = self._chance.choice(self._families[op]).cases() if self._families[op] else []
            for case in self._chance.sample(cases, min(len(cases), _OF_A_FAMILY)):
                if operation(op).validity(case) is VALID and is_small(case):
                    yield self._editor.neighbour(case)

    def _guided(self) -> Iterator[Case]:
        """Every kernel gets an equal share, however seldom chance reaches it."""
        for kept in self._chance.choices(list(self._passed.values()), k=_GUIDED):
            yield self._editor.neighbour(self._chance.choice(kept))
