"""Finds short conditions that hold for failures and not for passes.

A condition is worth the nats that it saves in telling which cases failed, less what its terms cost to write down.
So a coincidence earns no term, and a defect that fails only some of its cases is still found whole.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from layoutcts.cases.selectors import Condition
from layoutcts.triage.groups.population import Numbers
from layoutcts.triage.groups.table import ABSENT, CODES, OTHER, FeatureTable

_SAMPLE = 1500  # failures, and passes, from which a term is chosen; the choice is then judged on all
_CANDIDATES = 4
_MOST_VALUES = 8
_TERM_COST = 3.0
# Among thousands of failures any trifle saves its cost. Beyond this many nats, a term must save a share of them.
_PLENTY = 120.0
_MOST_TERMS = 4
_MANY = 100


class Test(NamedTuple):
    column: int
    codes: frozenset[int]
    cost: float


class Rows(NamedTuple):
    """Cases, by their places in the table."""

    failed: Numbers
    passed: Numbers


def _nats(failed: Any, passed: Any) -> Any:
    """What it takes to tell which of these cases failed."""
    total = failed + passed + 1e-9
    return -failed * np.log(failed / total + 1e-12) - passed * np.log(passed / total + 1e-12)


def _saving(failed: Any, passed: Any, whole: Rows) -> Any:
    all_failed, all_passed = len(whole.failed), len(whole.passed)
    rest = np.maximum(all_failed - failed, 0), np.maximum(all_passed - passed, 0)
    saved = _nats(all_failed, all_passed) - _nats(failed, passed) - _nats(*rest)
    return np.where(failed * all_passed > passed * all_failed, _PLENTY * np.log1p(np.maximum(saved, 0) / _PLENTY), 0)


def _sharpening(failed: Any, passed: Any, within: Rows) -> Any:
    """Quinlan's FOIL gain, which favours a term that sheds passes even at the loss of many failures."""
    before = len(within.failed) / (len(within.failed) + len(within.passed))
    return failed * np.log((failed + 1e-9) / (failed + passed + 1e-3) / before)


class Search:
    def __init__(self, table: FeatureTable) -> None:
        self._table, self._random = table, np.random.default_rng(0)
        self._ordered = np.array([column.ordered for column in table.columns], bool)
        self._offsets = np.arange(len(table.columns))[:, None] * CODES
        self._value_costs = np.log([max(column.choices, 1) for column in table.columns])
        self._has_values = np.array([bool(column.values) for column in table.columns], bool)
        # Each column costs a little more than those before it, so that the plainer of two equals wins.
        self._costs = _TERM_COST + np.linspace(0, 0.5, len(table.columns))

    def condition(self, tests: Sequence[Test]) -> Condition:
        return Condition(tuple(self._table.columns[test.column].term(test.codes) for test in sorted(tests)))

    def holds(self, test: Test, rows: Numbers) -> Numbers:
        wanted = np.zeros(CODES, bool)
        wanted[list(test.codes)] = True
        return np.asarray(wanted.take(self._table.codes[test.column].take(rows)))

    def narrowed(self, rows: Rows, tests: Sequence[Test]) -> Rows:
        for test in tests:
            rows = Rows(*(part[self.holds(test, part)] for part in rows))
        return rows

    def _counts(self, rows: Numbers) -> Numbers:
        """For each column and code, about how many of the cases have it."""
        sample = np.sort(self._random.choice(rows, _SAMPLE)) if len(rows) > _SAMPLE else rows
        codes = self._table.codes.take(sample, axis=1) + self._offsets
        counts = np.bincount(codes.ravel(), minlength=len(codes) * CODES).reshape(-1, CODES)
        return counts * (len(rows) / max(len(sample), 1))

    def _candidates(self, within: Rows, worth: Callable[[Any, Any], Any]) -> Iterator[Test]:
        """The most promising further terms. Each takes the first few of a column's codes, in a suitable order."""
        failed, passed = self._counts(within.failed), self._counts(within.passed)
        count, codes = len(failed), np.arange(CODES)
        by_rate = np.argsort(-failed / (failed + passed + 2), axis=1, kind="stable")
        by_rate[self._ordered] = np.roll(codes, -1)
        columns = np.concatenate([np.arange(count), np.flatnonzero(self._ordered)])
        orders = np.concatenate([by_rate, np.tile(codes[::-1], (len(columns) - count, 1))])
        failed, passed = failed[columns[:, None], orders], passed[columns[:, None], orders]

        seen = failed + passed > 0
        named = np.cumsum(seen & (orders > OTHER), axis=1)
        other = np.cumsum(seen & (orders == OTHER), axis=1)
        listed = np.where(other == 0, named, 0)  # as `feature = values`
        unlisted = np.where(other == other[:, -1:], named[:, -1:] - named, 0)  # as `feature != values`
        inverted = (unlisted > 0) & ((listed == 0) | (unlisted < listed))
        written = np.where(inverted, unlisted, listed)
        written[self._ordered[columns] | ~self._has_values[columns]] = 1
        row, last = np.nonzero((failed > 0) & (written > 0) & (written <= _MOST_VALUES))
        costs = self._costs[columns[row]] + written[row, last] * self._value_costs[columns[row]]
        scores = worth(failed.cumsum(axis=1)[row, last], passed.cumsum(axis=1)[row, last]) - costs

        taken = set()
        for best in np.argsort(-scores, kind="stable")[:200].tolist():
            at, end, column = row[best], last[best] + 1, int(columns[row[best]])
            chosen, left = set(orders[at, :end].tolist()), set(orders[at, end:][seen[at, end:]].tolist())
            values = self._table.columns[column].values
            if self._ordered[column]:
                usable = ABSENT not in chosen and (OTHER not in chosen or max(chosen) <= len(values))
            elif not values:
                usable = (1 in chosen) != (2 in chosen)
            else:
                usable = True
                if inverted[at, end - 1]:
                    chosen |= set(range(OTHER, len(values) + 2)) - left
            if usable and left and at not in taken:
                taken.add(at)
                yield Test(column, frozenset(chosen), float(costs[best]))
                if len(taken) == _CANDIDATES:
                    return

    def _best(self, within: Rows, worth: Callable[[Any, Any], Any]) -> tuple[float, Test, Rows] | None:
        found = []
        for test in self._candidates(within, worth) if self._table.columns else ():
            rows = self.narrowed(within, [test])
            if len(rows.failed) and len(rows.passed) < len(within.passed):
                found.append((float(worth(len(rows.failed), len(rows.passed))) - test.cost, test, rows))
        return max(found, key=lambda each: each[0], default=None)

    def likely(self, whole: Rows) -> list[Test]:
        """The condition that is worth most. Passes may meet it too; with no terms, nothing stands out."""
        worth = partial(_saving, whole=whole)
        tests: list[Test] = []
        rows = whole
        # A term that was best when it was chosen may not be, once the others are there.
        for _ in range(2 if len(whole.failed) else 0):
            while len(tests) < _MOST_TERMS and (best := self._best(rows, worth)):
                if best[0] <= worth(*map(len, rows)):
                    break
                tests, rows = [*tests, best[1]], best[2]
            before = list(tests)
            for test in before if len(before) > 1 else ():
                others = [each for each in tests if each is not test]
                wider, kept = self.narrowed(whole, others), worth(*map(len, rows)) - test.cost
                best = self._best(wider, worth)
                if worth(*map(len, wider)) >= max(kept, best[0] if best else kept):
                    tests, rows = others, wider
                elif best and best[0] > kept + 1e-6:
                    tests, rows = [*others, best[1]], best[2]
            if tests == before:
                break
        return tests

    def purer(self, whole: Rows, tests: list[Test]) -> list[Test]:
        """With one more term, if that sheds nearly all of many passes. The failures it sheds have another cause."""
        met = self.narrowed(whole, tests)
        if len(met.failed) < _MANY or 8 * len(met.passed) < len(met.failed):
            return tests
        best = self._best(met, partial(_saving, whole=met))
        if not best or 2 * len(best[2].failed) < len(met.failed) or 10 * len(best[2].passed) > len(met.passed):
            return tests
        return self._needed(whole.passed, [*tests, best[1]], len(best[2].passed) + len(best[2].failed) // 100)

    def _needed(self, passed: Numbers, tests: list[Test], most_passes: int) -> list[Test]:
        for test in list(tests):
            others = [each for each in tests if each is not test]
            if len(self.narrowed(Rows(passed[:0], passed), others).passed) <= most_passes:
                tests = others
        return tests

    def certain(self, whole: Rows, most_terms: int) -> list[Test] | None:
        """A condition that some of the failures meet, and no pass."""
        tests: list[Test] = []
        rows = whole
        while len(rows.passed):
            best = self._best(rows, partial(_sharpening, within=rows))
            if not best or len(tests) == 2 * most_terms:
                return None
            tests, rows = [*tests, best[1]], best[2]
        tests = self._needed(whole.passed, tests, 0)
        return tests if len(tests) <= most_terms else None
