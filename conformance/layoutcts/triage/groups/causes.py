"""Splits one kernel's failures by the conditions that set them apart from its passes."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from layoutcts.cases.selectors import Condition, Term
from layoutcts.triage.groups.population import Numbers, Population
from layoutcts.triage.groups.search import Rows, Search
from layoutcts.triage.groups.table import table_of

_SAMPLE = 10_000  # of the failures, of the passes near them, and of the other passes
_MOST_CAUSES = 8
_LEAST_FAILURES = 5  # something fits any handful, so fewer get a condition only if it is one exact term
_LEAST_FOR_ONE_TERM = 2
_MOST_PASSES = 4  # for each failure; a condition that more passes meet explains nothing...
_RARE = 200  # ...unless it holds for under 1 in this many of them


class Cause(NamedTuple):
    condition: Condition  # without terms for what is left over
    failed: Numbers  # places among the failures
    passed: Numbers  # places among the passes, of those that meet the condition too


def sample(rows: Numbers) -> Numbers:
    return np.sort(np.random.default_rng(0).choice(rows, _SAMPLE, replace=False)) if len(rows) > _SAMPLE else rows


def _conditions(failed: Population, passed: Population) -> Iterator[Condition]:
    if failed.size < _LEAST_FOR_ONE_TERM:
        return
    search = Search(table_of(failed, passed))
    rows = Rows(np.arange(failed.size), failed.size + np.arange(passed.size))
    for _ in range(2 * _MOST_CAUSES):
        if not (tests := search.likely(rows)):
            return
        tests = search.purer(rows, tests)
        met = search.narrowed(rows, tests)
        plain = len(tests) == 1 and not len(met.passed)
        if len(met.failed) >= (_LEAST_FOR_ONE_TERM if plain else _LEAST_FAILURES):
            yield search.condition(tests)
        rows = rows._replace(failed=np.setdiff1d(rows.failed, met.failed, assume_unique=True))


def causes(failed: Population, passed: Population, near: Numbers) -> Iterator[Cause]:
    """`near` marks the passes most like the failures.

    Where no term says which sizes fail, as for a tile of 6, the search cuts one defect into ranges of sizes. So causes
    that differ only in their sizes are joined again, unless one is exact, names a tail or one bound, and alone speaks
    of its dim.
    """
    alike: dict[frozenset[Term], list[Cause]] = defaultdict(list)
    found = list(_found(failed, passed, near))
    uses = Counter(extent for cause in found for extent in _extents(cause))
    for cause in found:
        on_shape = list(filter(_is_about_shape, cause.condition.terms))
        plain = len(on_shape) == 1 or any(term.feature.endswith("_multiple") for term in on_shape)
        if plain and not len(cause.passed) and all(uses[extent] == 1 for extent in _extents(cause)):
            yield cause
        else:
            alike[frozenset(cause.condition.terms) - set(on_shape)].append(cause)
    for own in alike.values():
        if len(own) == 1:
            yield own[0]
        else:
            common = set.intersection(*(set(each.condition.terms) for each in own))
            shared = Condition(tuple(term for term in own[0].condition.terms if term in common))
            yield Cause(shared, np.sort(np.concatenate([each.failed for each in own])), passed.meeting(shared))


def _is_about_shape(term: Term) -> bool:
    return term.feature.endswith(("_size", "_multiple", ".elements", ".unit_dim", ".long_dims"))


def _extents(cause: Cause) -> set[str]:
    """As `b`, for a term about `src.b_size` or `dst.b_multiple`."""
    features = (term.feature for term in cause.condition.terms if _is_about_shape(term))
    return {feature.partition(".")[2].partition("_")[0] for feature in features}


def _found(failed: Population, passed: Population, near: Numbers) -> Iterator[Cause]:
    """Conditions are learnt from a sample and then counted on all."""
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
