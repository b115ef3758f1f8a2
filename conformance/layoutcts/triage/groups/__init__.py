"""Failures grouped by cause. NumPy is imported only when there are passes to tell the failures from."""

from layoutcts.results.records import Records
from layoutcts.triage.groups.grouping import Group, findings

__all__ = ["Group", "group_failures"]


def group_failures(records: Records) -> list[Group]:
    return [finding.group for finding in findings(records)]
