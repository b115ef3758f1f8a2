"""Waivers: failures that a vendor knows of. docs/qualify.md has the format."""

from collections.abc import Mapping
from datetime import date
from typing import Any, NamedTuple

from layoutcts.cases.features import Fields
from layoutcts.cases.ids import case_id
from layoutcts.cases.outcomes import RULE_TEXTS
from layoutcts.cases.selectors import Condition
from layoutcts.errors import unknown
from layoutcts.ops import parse_case
from layoutcts.results.records import Failure
from layoutcts.results.toml_tables import Table, condition_from, read_table

_KEYS = ("reason", "link", "expires", "backend", "version", "isa", "kernel", "rules", "when", "ids", "except_ids")


class Waiver(NamedTuple):
    """An empty `backends`, `versions`, `isas` or `kernels` stands for all."""

    number: int
    reason: str
    link: str
    expires: date | None  # its last day
    backends: tuple[str, ...]
    versions: tuple[str, ...]
    isas: tuple[str, ...]
    kernels: tuple[str, ...]
    rules: tuple[str, ...]
    conditions: tuple[Condition, ...]
    ids: frozenset[str]
    except_ids: frozenset[str]

    def is_for(self, backend: Mapping[str, Any]) -> bool:
        bounds = {"name": self.backends, "version": self.versions, "isa": self.isas}
        return all(not allowed or backend[key] in allowed for key, allowed in bounds.items())

    def is_expired(self, today: date) -> bool:
        return self.expires is not None and today > self.expires

    def covers(self, failure: Failure, fields: Fields) -> bool:
        return (not self.kernels or (failure["kernel"] or "") in self.kernels) and self.selects(failure, fields)

    def selects(self, failure: Failure, fields: Fields) -> bool:
        """Whatever the kernel."""
        return (
            failure["rule"] in self.rules
            and failure["id"] not in self.except_ids
            and (failure["id"] in self.ids or any(condition.holds(fields) for condition in self.conditions))
        )


def parse_waivers(name: str, text: str) -> list[Waiver]:
    tables = read_table(name, text, ["waiver"]).tables("waiver", _KEYS)
    return [_waiver(number, table) for number, table in enumerate(tables, 1)]


def _waiver(number: int, table: Table) -> Waiver:
    table.require("reason", "rules")
    waiver = Waiver(
        number=number,
        reason=table.text("reason"),
        link=table.text("link"),
        expires=table.day("expires"),
        backends=table.each("backend", str),
        versions=table.each("version", str),
        isas=table.each("isa", str),
        kernels=table.each("kernel", str),
        rules=table.each("rules", _rule),
        conditions=table.each("when", condition_from),
        ids=frozenset(table.each("ids", _id)),
        except_ids=frozenset(table.each("except_ids", _id)),
    )
    if not waiver.conditions and not waiver.ids:
        raise table.error("it selects no case; give `when`, `ids` or both")
    return waiver


def _id(text: str) -> str:
    return case_id(parse_case(text))


def _rule(name: str) -> str:
    if name not in RULE_TEXTS:
        raise unknown("rule", name, map(str, RULE_TEXTS))
    return name
