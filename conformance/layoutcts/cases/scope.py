"""The scope of a claim, as the generator and the plan see it."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

from layoutcts.cases.case import Case
from layoutcts.cases.features import POST, TENSOR, parameters_by_name
from layoutcts.cases.ids import Fields, case_id, fields_of
from layoutcts.cases.matching import Matcher
from layoutcts.cases.operation import Operation
from layoutcts.cases.selectors import Condition, Term, hold_for_tensor, parse_condition, reading
from layoutcts.formats.tags import MAX_RANK, tag_rank
from layoutcts.formats.tensor import ANY


@cache
def _condition(text: str) -> Condition:
    return parse_condition(text, {})


class ScopeMatcher:
    """A selector promises nothing about an extension unless it names one of that extension's parameters."""

    def __init__(self, selectors: Sequence[Condition], exclusions: Sequence[Condition]) -> None:
        self._matcher = Matcher([*selectors, *exclusions])
        self._unaware: list[tuple[frozenset[str], int]] = []  # an extension's parameters; the selectors that name none
        declared = [each for named in parameters_by_name().values() for each in named if each.extension]
        for extension in {each.extension for each in declared}:
            names = frozenset(each.name for each in declared if each.extension == extension)
            unaware = (all(term.feature not in names for term in each.terms) for each in selectors)
            self._unaware.append((names, sum(bit << place for place, bit in enumerate(unaware))))

    def holding(self, fields: Fields) -> int:
        """A bit for each selector that claims a case, and above those one for each exclusion that takes it."""
        among = self._matcher.everything
        for parameters, unaware in self._unaware:
            if not parameters.isdisjoint(fields):
                among &= ~unaware
        return self._matcher.holding(fields, among)


class Scope(NamedTuple):
    """Selectors as text, so that it is small to send and can stand in a rendered module."""

    selectors: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()

    @property
    def conditions(self) -> list[Condition]:
        return list(map(_condition, self.selectors))

    @property
    def exclusions(self) -> list[Condition]:
        return list(map(_condition, self.excluded))

    @cache  # noqa: B019 (a process has a few scopes)
    def _matcher(self) -> ScopeMatcher:
        return ScopeMatcher(self.conditions, self.exclusions)

    def holds(self, case: Case) -> bool:
        holding = self._matcher().holding(fields_of(case_id(case)))
        is_excluded = holding >> len(self.selectors)
        return bool(holding) and not is_excluded

    def mentions(self, *features: str) -> bool:
        return any(term.feature in features for each in (*self.conditions, *self.exclusions) for term in each.terms)

    def without(self, feature: str) -> "Scope":
        """The wider scope that does not care about a feature of a case."""
        selectors = (
            str(Condition(tuple(term for term in each.terms if term.feature != feature))) or "rank >= 0"
            for each in self.conditions
        )
        excluded = (str(each) for each in self.exclusions if all(term.feature != feature for term in each.terms))
        return Scope(tuple(selectors), tuple(excluded))

    def lines_about(self, op: Operation) -> list["ScopeLine"]:
        lines = (ScopeLine(op, self._replace(selectors=(selector,))) for selector in dict.fromkeys(self.selectors))
        return [line for line in lines if line.variants]


class ScopeLine:
    """One selector on one operation, and what it rules out before a case is built. It errs on the side of yes."""

    def __init__(self, op: Operation, scope: Scope) -> None:
        self.op, self.scope = op, scope
        heads = {variant: {"op": f"{op.name}.{variant}".rstrip(".")} for variant in op.variants or ("",)}
        self.terms = list(scope.conditions[0].terms)
        for exclusion in scope.exclusions:
            rest = [term for term in exclusion.terms if term.feature != "op" or not term.holds({"op": op.name})]
            if len(rest) == 1:
                self.terms.append(rest[0].negation())
        on_head = [term for term in self.terms if term.feature in ("op", "variant")]
        self.variants = [variant for variant, head in heads.items() if all(term.holds(head) for term in on_head)]
        self.ranks = [rank for rank in range(MAX_RANK + 1) if self.allows("rank", rank)]
        self.allows_type = cache(self._allows_type)
        self.allows_tag = cache(self._allows_tag)

    def allows(self, feature: str, value: str | int) -> bool:
        """For a feature of which a case has one value."""
        return all(term.accepts((value,), ()) for term in self.terms if term.feature == feature and not term.other)

    def named(self, is_wanted: Callable[[str], bool]) -> list[str | int]:
        """The values that it names for some features, which go by their names without a subject."""
        terms = (term for term in self.terms if is_wanted(term.feature.rpartition(".")[2]))
        return list(dict.fromkeys(value for term in terms for value in term.operands))

    def _binding(self, role: str) -> Iterable[Term]:
        """The terms that a tensor in this role must meet."""
        for term in self.terms:
            subject, dot, _ = term.feature.partition(".")
            binds = subject == role != POST or (subject == TENSOR and term.binds_each_value)
            if dot and binds and not term.other:
                yield term

    def _allows_type(self, role: str, dtype: str) -> bool:
        return hold_for_tensor(reading(self._binding(role), "dtype"), f"{dtype}:a:2")

    def _allows_tag(self, role: str, tag: str, rank: int = 0) -> bool:
        """`any` needs its rank."""
        rank = rank or tag_rank(tag)
        needs_rows = any(term.feature.endswith(".contiguous_rows") and not term.negated for term in self._binding(role))
        if rank > max(self.ranks, default=0) or (needs_rows and (tag == ANY or not tag.islower())):
            return False
        return hold_for_tensor(reading(self._binding(role), "format"), f"f32:{tag}:{'x'.join('2' * rank)}")
