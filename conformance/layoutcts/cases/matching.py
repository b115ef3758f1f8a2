"""Many selectors at once, at a cost that follows the features that they name, not their number."""

from collections.abc import Iterator, Sequence

from layoutcts.cases.features import feature_named
from layoutcts.cases.ids import Fields
from layoutcts.cases.selectors import Condition, Term
from layoutcts.cases.tensor_features import Values

_REMEMBERED_VALUES = 20_000


def members(bits: int) -> Iterator[int]:
    """The places of the bits that are set, from the lowest."""
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


class _Question:
    """All the terms about one feature, or about one pair of features."""

    def __init__(self, feature: str, other: str) -> None:
        self._feature, self._other = feature, other
        self._terms: list[tuple[int, Term]] = []
        self._answers: dict[tuple[Values, Values], int] = {}
        self.askers = 0

    def add(self, bit: int, term: Term) -> None:
        self._terms.append((bit, term))
        self.askers |= bit

    def ruled_out(self, fields: Fields) -> int:
        others = feature_named(self._other).values(fields) if self._other else ()
        key = feature_named(self._feature).values(fields), others
        if (answer := self._answers.get(key)) is None:
            if len(self._answers) > _REMEMBERED_VALUES:
                self._answers.clear()
            answer = self._answers[key] = sum({bit for bit, term in self._terms if not term.accepts(*key)})
        return answer


class Matcher:
    """A set of conditions is an integer, in which bit i stands for condition i."""

    def __init__(self, conditions: Sequence[Condition]) -> None:
        self.everything = (1 << len(conditions)) - 1
        questions: dict[tuple[str, str], _Question] = {}
        for place, condition in enumerate(conditions):
            for term in condition.terms:
                about = term.feature, term.other
                questions.setdefault(about, _Question(*about)).add(1 << place, term)
        self._questions = sorted(questions.values(), key=lambda question: -question.askers.bit_count())

    def holding(self, fields: Fields, among: int) -> int:
        """Those of `among` that hold for a case."""
        for question in self._questions:
            if among & question.askers and not (among := among & ~question.ruled_out(fields)):
                break
        return among
