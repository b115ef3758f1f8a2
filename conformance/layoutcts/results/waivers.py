"""Waivers: failures that a vendor knows of. docs/qualify.md has the format."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from layoutcts.cases.ids import case_id, fields_of
from layoutcts.cases.matching import Matcher, members
from layoutcts.cases.outcomes import RULE_OF_REGION, RULE_TEXTS
from layoutcts.cases.registry import parse_case
from layoutcts.cases.selectors import Condition
from layoutcts.errors import unknown
from layoutcts.results.records import Failure, broken_rules
from layoutcts.results.toml_tables import Table, condition_from, read_table

_KEYS = (
    *("reason", "link", "expires", "backend", "version", "isa", "kernel", "kernel_like"),
    *("rules", "when", "ids", "except_ids"),
)


class Waiver(NamedTuple):
    """An empty `backends`, `versions` or `isas` stands for all, and so do no `kernels` and no `kernel_patterns`."""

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
    kernel_patterns: tuple[str, ...] = ()
    beside: tuple[str, ...] = ()  # rules that a failure may break too, if the one that it cites is in `rules`

    def is_for(self, backend: Mapping[str, Any]) -> bool:
        bounds = {"name": self.backends, "version": self.versions, "isa": self.isas}
        return all(not allowed or backend[key] in allowed for key, allowed in bounds.items())

    def is_expired(self, today: date) -> bool:
        return self.expires is not None and today > self.expires

    def takes_kernel(self, kernel: str | None) -> bool:
        name, patterns = kernel or "", self.kernel_patterns
        is_named = name in self.kernels or any(fnmatchcase(name, pattern) for pattern in patterns)
        return is_named or not (self.kernels or patterns)

    def takes_rules(self, failure: Failure) -> bool:
        return failure["rule"] in self.rules and all(rule in self.rules + self.beside for rule in broken_rules(failure))


class WaiverIndex:
    """Finds the waivers that select a case, without asking each in turn."""

    def __init__(self, waivers: Sequence[Waiver]) -> None:
        self._owners = [waiver for waiver in waivers for _ in waiver.conditions]
        self._matcher = Matcher([condition for waiver in waivers for condition in waiver.conditions])
        self._by_kernel: dict[str | None, int] = {None: self._matcher.everything}
        self._by_id: dict[str, list[Waiver]] = defaultdict(list)
        for waiver in waivers:
            for text in waiver.ids:
                self._by_id[text].append(waiver)

    def selecting(self, case: str, kernel: str | None = None) -> list[Waiver]:
        """In the order of the file. Without a kernel, those of every kernel."""
        if kernel not in self._by_kernel:
            owners = enumerate(self._owners)
            self._by_kernel[kernel] = sum(1 << place for place, waiver in owners if waiver.takes_kernel(kernel))
        among = self._by_kernel[kernel]
        holding = among and self._matcher.holding(fields_of(case), among)
        if not holding and case not in self._by_id:
            return []
        found = {self._owners[place].number: self._owners[place] for place in members(holding)}
        found |= {
            each.number: each for each in self._by_id.get(case, ()) if kernel is None or each.takes_kernel(kernel)
        }
        return [found[number] for number in sorted(found) if case not in found[number].except_ids]

    def covering(self, failure: Failure) -> Waiver | None:
        selecting = self.selecting(failure["id"], failure["kernel"] or "")
        return next((waiver for waiver in selecting if waiver.takes_rules(failure)), None)


def parse_waivers(name: str, text: str) -> list[Waiver]:
    file = read_table(name, text, ["waiver"])
    waivers = [_waiver(number, table) for number, table in enumerate(file.tables("waiver", _KEYS), 1)]
    return list(map(_from_format_1, waivers)) if file.version == 1 else waivers


def _from_format_1(waiver: Waiver) -> Waiver:
    """It named only the rule that a failure cites, whatever other regions were wrong."""
    return waiver._replace(beside=tuple(RULE_OF_REGION.values()))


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
        kernel_patterns=table.each("kernel_like", str),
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
