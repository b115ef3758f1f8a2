"""The failures that the page lists, as columns, which compress well."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from layoutcts.cases.outcomes import Outcome
from layoutcts.report.terminal import diagnosis_lines, printable
from layoutcts.results.records import Failure, Record
from layoutcts.triage.groups import Group

MOST_UNWAIVED, MOST_WAIVED = 60_000, 20_000
# Wrong bytes do not compress, so they are kept for some failures only. A replay shows those of the rest.
_ALL_DETAILED, _DETAILED_IN_A_FAMILY, _MOST_DETAILED = 1000, 3, 4000
_COLUMNS = ("id", "outcome", "rule", "kernel", "message", "group", "waiver", "detail")


def _detail(failure: Failure) -> str:
    rows = [("element", "byte", "region", "expected", "got")] * bool(failure["mismatches"])
    for wrong in failure["mismatches"]:
        place = wrong["role"] + ("" if wrong["coordinate"] is None else str(wrong["coordinate"]).replace(" ", ""))
        rows.append((place, str(wrong["byte_offset"]), wrong["region"], wrong["expected"], wrong["actual"]))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    text = "\n\n".join(filter(None, (table, "\n".join(diagnosis_lines(failure)))))
    return "\n".join(map(printable, text.split("\n")))


class FailureList:
    """Each group's smallest case comes first, and is listed whatever the limits."""

    def __init__(self, groups: Sequence[Group]) -> None:
        self.columns: dict[str, list[Any]] = {name: [] for name in _COLUMNS}
        self.unlisted = self._detailed = 0
        self._listed = Counter[bool]()
        self._group_of = {text: number for number, group in enumerate(groups, 1) for text in group.ids}
        self._ahead = {group.smallest["id"] for group in groups}
        for group in groups:
            self._list(group.smallest, detailed=True)

    def add(self, record: Record) -> None:
        for place, failure in enumerate(record.failures + record.waived):
            waived = "waiver" in failure
            if failure["id"] in self._ahead and not waived:
                self._ahead.remove(failure["id"])
            elif self._listed[waived] >= (MOST_WAIVED if waived else MOST_UNWAIVED):
                self.unlisted += 1
            else:
                most = _MOST_DETAILED if place < _DETAILED_IN_A_FAMILY else _ALL_DETAILED
                self._list(failure, self._detailed < most)

    def _list(self, failure: Failure, detailed: bool) -> None:
        waiver = failure.get("waiver", 0)
        self._listed[bool(waiver)] += 1
        self._detailed += detailed
        outcome = Outcome.WAIVED.total if waiver else failure["outcome"].replace("_", " ")
        texts = failure["id"], outcome, failure["rule"], failure["kernel"] or "", failure["message"]
        group = 0 if waiver else self._group_of.get(failure["id"], 0)
        row = *map(printable, texts), group, waiver, _detail(failure) if detailed else ""
        for column, value in zip(self.columns.values(), row, strict=True):
            column.append(value)
