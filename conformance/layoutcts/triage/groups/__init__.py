"""Failures grouped by cause. NumPy is imported only when there are passes to tell the failures from."""

from layoutcts.triage.groups.gathering import Group, Records, findings

__all__ = ["Group", "group_failures"]


def group_failures(records: Records) -> list[Group]:
    """The largest first. `records` is called twice; each unwaived failure is in one group."""
    return sorted((found.group for found in findings(records)), key=lambda group: (-group.count, group.title))
