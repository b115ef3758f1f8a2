"""Exploring: random cases for a given time. It finds candidates for new sweeps, and never gives a verdict."""

import time
from collections import Counter
from collections.abc import Callable, Iterator

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings

from layoutcts.cases.case import Case
from layoutcts.errors import UsageError
from layoutcts.ops import parse_case
from layoutcts.plan.families import ListedFamily
from layoutcts.results.records import Failure, Record
from layoutcts.results.summary import Tally
from layoutcts.runner.workers import Worker
from layoutcts.triage.shrink import shrink
from layoutcts.triage.strategies import case_ids

_BATCH = 250
_SHRUNK_PER_KIND = 3


def _drawn(ops: tuple[str, ...], number: int) -> Iterator[Case]:
    """Hypothesis only draws. Our own shrinker knows the cases' structure, and survives crashes."""
    names: dict[str, None] = {}

    @seed(number)
    @settings(
        max_examples=_BATCH,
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
        try:
            yield parse_case(name)
        except UsageError:  # padding took it past the limits on size
            continue


def _kind(failure: Failure) -> tuple[object, ...]:
    variant = failure["variant"] if failure["op"] != "binary" else None
    views = any(tensor["offset"] or tensor["tag"] is None for tensor in failure["tensors"].values())
    return failure["op"], variant, failure["rule"], failure["kernel"], views, *failure["attrs"]


def explore(
    worker: Worker,
    ops: tuple[str, ...],
    seconds: float,
    first_seed: int,
    waived: Callable[[Record], Record],
    tally: Tally,
) -> Iterator[Failure]:
    """Shrunk failures, a few of each kind. `waived` applies the waivers to a record."""
    deadline, number = time.monotonic() + seconds, first_seed << 32
    kinds: Counter[tuple[object, ...]] = Counter()
    reported: set[str] = set()
    while time.monotonic() < deadline:
        number += 1
        record = waived(worker.run(ListedFamily("explore", tuple(_drawn(ops, number)))))
        tally.add(record)
        for failure in record.failures:
            kinds[_kind(failure)] += 1
            if kinds[_kind(failure)] <= _SHRUNK_PER_KIND and (time.monotonic() < deadline or not reported):
                _, smallest = shrink(worker, parse_case(failure["id"]), failure, waived)
                if smallest["id"] not in reported:
                    reported.add(smallest["id"])
                    yield smallest
