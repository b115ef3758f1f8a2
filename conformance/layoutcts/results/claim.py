"""A claim: a vendor's own tags, and the scope in which "unsupported" is a failure. docs/qualify.md has the format."""

from hashlib import sha256
from typing import NamedTuple

from layoutcts.cases.features import fields_of
from layoutcts.cases.selectors import Condition
from layoutcts.formats.names import canonical_tag
from layoutcts.results.toml_tables import condition_from, read_table

OUTSIDE = "outside the claim"


class Exclusion(NamedTuple):
    conditions: tuple[Condition, ...]
    reason: str


class Claim(NamedTuple):
    tags: tuple[str, ...]
    scope: tuple[Condition, ...]
    exclusions: tuple[Exclusion, ...]

    @property
    def digest(self) -> str:
        """Of the cases that it holds, whatever its comments and reasons say."""
        parts = (self.scope, *(exclusion.conditions for exclusion in self.exclusions))
        return sha256(repr([list(map(str, part)) for part in parts]).encode()).hexdigest()

    def why_outside(self, case_id: str) -> str | None:
        """None for a case that is claimed."""
        fields = fields_of(case_id)
        for conditions, reason in self.exclusions:
            if any(condition.holds(fields) for condition in conditions):
                return f"{OUTSIDE}: {reason}"
        return None if any(condition.holds(fields) for condition in self.scope) else OUTSIDE


def parse_claim(name: str, text: str) -> Claim:
    table = read_table(name, text, ("tags", "scope", "exclude"))
    exclusions = []
    for entry in table.tables("exclude", ("when", "reason")):
        entry.require("when", "reason")
        exclusions.append(Exclusion(entry.each("when", condition_from), entry.text("reason")))
    tags = tuple(dict.fromkeys(table.each("tags", canonical_tag)))
    if exclusions or not tags:
        table.require("scope")
    return Claim(tags, table.each("scope", condition_from), tuple(exclusions))
