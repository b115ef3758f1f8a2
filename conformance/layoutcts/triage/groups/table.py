"""Features as columns of one-byte codes that a search can count, and the terms that sets of codes stand for."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from layoutcts.cases.features import CASE_FEATURES, POST, TENSOR, TENSOR_FEATURES, feature_named, parameters_by_name
from layoutcts.cases.parameters import Axis
from layoutcts.cases.selectors import Term
from layoutcts.cases.tensor_features import ALONG_AXIS, Value
from layoutcts.formats.dtypes import DTYPES
from layoutcts.triage.groups.population import Numbers, Population, coded

CODES = 128  # in a column
ABSENT, OTHER = 0, 1  # the codes of a case without the feature, and of a value that has no code of its own
_COMPARED = ("tag", "dtype", "order", "order_without_a", "blocks", "blocked_dims", "inner_dim", "dims")
_LONGEST_VALUE = 40
_MOST_SUBJECTS = 8  # a graph has more, and they mean something else in each


class Column(NamedTuple):
    """With `values`, code i + 2 is value i; if `ordered`, it is the numbers from value i up to the next."""

    feature: str
    choices: int = 1  # how many values the cases have
    values: tuple[Value, ...] = ()
    ordered: bool = False
    tests: tuple[Term, Term] | None = None  # without values: what holds for code 1, and what for code 2

    def term(self, codes: frozenset[int]) -> Term:
        """The term that holds for just these codes."""
        if self.tests:
            term = self.tests[(2 in codes) != (ABSENT in codes)]
            return term.negation() if ABSENT in codes else term
        if self.ordered:
            if OTHER in codes:
                return Term(self.feature, "<=", (int(self.values[max(codes) - 1]) - 1,))
            return Term(self.feature, ">=", (self.values[min(codes) - 2],))
        named = tuple(value for code, value in enumerate(self.values, 2) if (code in codes) != (OTHER in codes))
        if OTHER not in codes:
            return Term(self.feature, "=", named, every=ABSENT in codes)
        return Term(self.feature, "=", named, negated=True) if ABSENT in codes else Term(self.feature, "!=", named)


class FeatureTable(NamedTuple):
    columns: list[Column]
    codes: NDArray[np.uint8]  # a row for each column, and an entry for each case


def _columns(cases: Population, failing: int, name: str) -> Iterator[tuple[Column, list[int]]]:
    """Each with the code of each of the feature's distinct values."""
    (distinct, indices), kind = cases.values(name), feature_named(name).kind

    def yes_or_no(term: Term, choices: int = 1) -> tuple[Column, list[int]]:
        column = Column(name, choices, tests=(term._replace(negated=True), term))
        return column, [1 + term.accepts(values, ()) for values in distinct]

    several = name.startswith(f"{TENSOR}.") or any(len(values) > 1 for values in distinct)
    if kind == "flag":
        yield yes_or_no(Term(name))
        if several:
            yield yes_or_no(Term(name, every=True))
        return
    failures = np.bincount(indices[:failing], minlength=len(distinct))
    by_use = np.argsort(-failures, kind="stable").tolist()
    choices = len({value for values in distinct for value in values})
    if choices > CODES - 2:
        by_use = by_use[: np.count_nonzero(failures)]
    known = list(dict.fromkeys(value for index in by_use for value in distinct[index]))
    known = [value for value in known if len(str(value)) <= _LONGEST_VALUE]
    if name.endswith(".bits"):
        choices = len(DTYPES)  # so that a type is named where its width says no more
    if name.endswith("_mask"):
        yield yes_or_no(Term(name, ">=", (1,)))
    if several:
        yield from (yes_or_no(Term(name, "=", (value,)), choices) for value in known[:16])
        return
    if kind == "number" and not name.endswith("_mask"):
        cuts = sorted({int(value) + step for value in known for step in (0, 1)})
        cuts = cuts[:: len(cuts) // (CODES - 2) + 1]
        ranges = np.searchsorted(cuts, [int(values[0]) if values else 0 for values in distinct], "right").tolist()
        codes = [1 + index if values else ABSENT for values, index in zip(distinct, ranges, strict=True)]
        if cuts:
            yield Column(name, choices, tuple(cuts), ordered=True), codes
    if known and not name.endswith((".elements", "_multiple")):
        code_of = {value: code for code, value in enumerate(sorted(known[: CODES - 2]), 2)}
        codes = [code_of.get(values[0], OTHER) if values else ABSENT for values in distinct]
        yield Column(name, choices, tuple(code_of)), codes


def _comparisons(cases: Population, subjects: list[str], vectors: set[str]) -> Iterator[tuple[Column, Numbers]]:
    for aspect in _COMPARED:
        for second, first in combinations(subjects, 2):
            if aspect != "dtype" and (first in vectors or second in vectors):
                continue
            own, others = cases.values(f"{first}.{aspect}"), cases.values(f"{second}.{aspect}")
            same, differs = (Term(f"{first}.{aspect}", sign, other=f"{second}.{aspect}") for sign in ("=", "!="))
            numbers = coded([frozenset(values) for values in [(), *own.distinct, *others.distinct]]).indices[1:]
            mine, theirs = numbers[own.indices], numbers[len(own.distinct) :][others.indices]
            codes = (mine != theirs).astype(np.uint8) + 1
            codes[(mine == 0) | (theirs == 0)] = 1 if first == POST else ABSENT
            # Post-ops may have several operands, so there `=` is not the opposite of `!=`.
            yield (
                Column(same.feature, tests=(differs._replace(negated=True) if first == POST else same, differs)),
                codes,
            )


def _vectors(cases: Population, subjects: list[str]) -> set[str]:
    """Tensors of one dim beside larger ones. Their size is a dim of another tensor, and reads better as that."""
    ranks = {role: {rank for values in cases.values(f"{role}.rank").distinct for rank in values} for role in subjects}
    vectors = {role for role in subjects if role != POST and ranks[role] == {1}}
    return vectors if vectors != set(subjects) - {POST} else set()


def _all_columns(cases: Population, failing: int) -> Iterator[tuple[Column, Numbers]]:
    """The plainer ones first."""
    subjects = cases.subjects if len(cases.subjects) <= _MOST_SUBJECTS else []
    names = [*CASE_FEATURES, *cases.parameters]
    has_axis = any(isinstance(each, Axis) for name in cases.parameters for each in parameters_by_name()[name])
    for name in TENSOR_FEATURES:
        # A list of shapes is a list of cases, not a cause.
        if name != "dims" and (has_axis or name not in ALONG_AXIS):
            shared = feature_named(f"{TENSOR}.{name}").kind == "flag" or name.endswith(("dtype", "bits", "_mask"))
            names += [f"{subject}.{name}" for subject in subjects + [TENSOR] * shared]
    vectors = _vectors(cases, subjects)
    of_vectors = {(role, aspect) for role in vectors for aspect in ("dims", "ones")}
    names = [
        name
        for name in names
        if of_vectors.isdisjoint(feature_named(name).reads) or name.partition(".")[2] in ALONG_AXIS
    ]
    cases.study(name for name in names if not name.startswith(f"{TENSOR}."))
    for name in names:
        if subjects and name == f"{subjects[0]}.block_count":
            yield from _comparisons(cases, subjects, vectors)
        for column, codes in _columns(cases, failing, name):
            yield column, np.array(codes, np.uint8)[cases.values(name).indices]


def table_of(failed: Population, passed: Population) -> FeatureTable:
    """The failures come first. Of columns that say the same, the first is kept."""
    cases = failed.followed_by(passed)
    found: dict[tuple[bytes, bool], Column] = {}
    for column, codes in _all_columns(cases, failed.size):
        if codes.min() != codes.max():
            found.setdefault((codes.tobytes(), column.ordered), column)
    codes = np.frombuffer(b"".join(key[0] for key in found), np.uint8)
    return FeatureTable(list(found.values()), codes.reshape(len(found), cases.size))
