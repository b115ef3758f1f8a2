"""Splits one kernel's failures by the conditions that set them apart from its passes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from layoutcts.cases.selectors import Condition
from layoutcts.triage.groups.population import Numbers, Population
from layoutcts.triage.groups.search import Rows, Search
from layoutcts.triage.groups.table import table_of

_SAMPLE = 10_000  # of the failures, of the passes near them, and of the other passes
_MOST_CAUSES = 8
_LEAST_FAILURES = 5  # something fits any handful, so fewer get a condition only if it is one exact term
_MOST_PASSES = 4  # for each failure; a condition that more passes meet explains nothing...
_RARE = 200  # ...unless it holds for under 1 in this many of them


class Cause(NamedTuple):
    condition: Condition  # without terms for what is left over
    failed: Numbers  # places among the failures
    passed: Numbers  # places among the passes, of those that meet the condition too


def sample(rows: Numbers) -> Numbers:
    return np.sort(np.random.default_rng(0).choice(rows, _SAMPLE, replace=False)) if len(rows) > _SAMPLE else rows


def _conditions(failed: Population, passed: Population) -> Iterator[Condition]:
    search = Search(table_of(failed, passed))
    rows = Rows(np.arange(failed.size), failed.size + np.arange(passed.size))
    for _ in range(2 * _MOST_CAUSES):
        if not (tests := search.likely(rows)):
            return
        tests = search.purer(rows, tests)
        met = search.narrowed(rows, tests)
        plain = len(tests) == 1 and not len(met.passed)
        if len(met.failed) >= (2 if plain else _LEAST_FAILURES):
            yield search.condition(tests)
        rows = rows._replace(failed=np.setdiff1d(rows.failed, met.failed, assume_unique=True))


def causes(failed: Population, passed: Population, near: Numbers) -> Iterator[Cause]:
    """Conditions are learnt from a sample and then counted on all. `near` marks the passes most like the failures."""
    left, found = np.arange(failed.size), 0
    shown = np.concatenate([sample(np.flatnonzero(near)), sample(np.flatnonzero(~near))])
    for condition in _conditions(failed.part(sample(left)), passed.part(shown)):
        members = np.intersect1d(left, failed.meeting(condition), assume_unique=True)
        also = passed.meeting(condition)
        rare = len(members) >= _LEAST_FAILURES and len(also) * _RARE < passed.size
        if found < _MOST_CAUSES and len(members) and (rare or len(also) <= _MOST_PASSES * len(members)):
            yield Cause(condition, members, also)
            left, found = np.setdiff1d(left, members, assume_unique=True), found + 1
    if len(left):
        yield Cause(Condition(()), left, np.arange(passed.size))
