"""A claim: a vendor's own tags, and the scope in which "unsupported" is a failure. docs/qualify.md has the format."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple

from layoutcts.cases.ids import fields_of
from layoutcts.cases.matching import members
from layoutcts.cases.registry import FIRST_OPERATIONS
from layoutcts.cases.scope import Scope, ScopeMatcher
from layoutcts.cases.selectors import Condition, Term
from layoutcts.errors import UsageError
from layoutcts.formats.names import canonical_tag
from layoutcts.results.contradictions import contradiction
from layoutcts.results.toml_tables import condition_from, read_table

OUTSIDE = "outside the claim"
_OPERATIONS_OF_FORMAT_1 = Term("op", "=", tuple(sorted(FIRST_OPERATIONS)))


class Exclusion(NamedTuple):
    conditions: tuple[Condition, ...]
    reason: str


class Standing(NamedTuple):
    """Of a case. It is claimed if `outside` is None."""

    selectors: tuple[int, ...]  # the places in the scope of those that claim it
    outside: str | None


@dataclass(frozen=True)
class Claim:
    tags: tuple[str, ...]
    scope: tuple[Condition, ...]
    exclusions: tuple[Exclusion, ...]
    lines: tuple[int, ...] = ()  # in the file, of each selector of the scope

    @property
    def digest(self) -> str:
        """Of the cases that it holds, whatever its comments and reasons say."""
        parts = (self.scope, *(exclusion.conditions for exclusion in self.exclusions))
        return sha256(repr([list(map(str, part)) for part in parts]).encode()).hexdigest()

    @property
    def as_scope(self) -> Scope:
        return Scope(tuple(map(str, self.scope)), tuple(str(condition) for condition, _ in self._excluded))

    @cached_property
    def _excluded(self) -> list[tuple[Condition, str]]:
        return [(condition, reason) for conditions, reason in self.exclusions for condition in conditions]

    @cached_property
    def _matcher(self) -> ScopeMatcher:
        return ScopeMatcher(self.scope, [condition for condition, _ in self._excluded])

    @cached_property
    def _standings(self) -> dict[int, Standing]:
        return {}

    def standing(self, case_id: str) -> Standing:
        holding = self._matcher.holding(fields_of(case_id))
        if holding not in self._standings:
            if excluding := holding >> len(self.scope):
                self._standings[holding] = Standing((), f"{OUTSIDE}: {self._excluded[next(members(excluding))][1]}")
            else:
                self._standings[holding] = Standing(tuple(members(holding)), None if holding else OUTSIDE)
        return self._standings[holding]

    def why_outside(self, case_id: str) -> str | None:
        """None for a case that is claimed."""
        return self.standing(case_id).outside


def parse_claim(name: str, text: str) -> Claim:
    table = read_table(name, text, ("tags", "scope", "exclude"))
    exclusions = []
    for entry in table.tables("exclude", ("when", "reason")):
        entry.require("when", "reason")
        exclusions.append(Exclusion(entry.each("when", condition_from), entry.text("reason")))
    tags = tuple(dict.fromkeys(table.each("tags", canonical_tag)))
    if exclusions or not tags:
        table.require("scope")
    scope = table.each("scope", condition_from)
    if table.version == 1:
        scope = tuple(map(_from_format_1, scope))
    return Claim(tags, scope, tuple(exclusions), table.each("scope", lambda item: table.line_of("scope", item)))


def _from_format_1(condition: Condition) -> Condition:
    """A selector that names no operation promised nothing about those that came later."""
    if any(term.feature == "op" and term.relation == "=" and not term.negated for term in condition.terms):
        return condition
    return Condition((_OPERATIONS_OF_FORMAT_1, *condition.terms))


def check_scope(claim: Claim, name: str) -> None:
    """Refuses a selector that promises nothing. The claim of a stored run is read without this."""
    for condition, line in zip(claim.scope, claim.lines, strict=True):
        if reason := contradiction(condition.terms) or _excluded_whole(condition, claim):
            raise UsageError(f"{name}:{line}: no problem can meet this selector of the scope: {reason}")


def _excluded_whole(condition: Condition, claim: Claim) -> str | None:
    for exclusion in claim.exclusions:
        for excluded in exclusion.conditions:
            escapes = (term.negation() for term in excluded.terms if term not in condition.terms)
            if all(contradiction([*condition.terms, escape]) for escape in escapes):
                return f"the exclusion `{excluded}` takes all of it"
    return None
