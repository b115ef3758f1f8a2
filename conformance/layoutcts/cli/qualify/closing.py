"""What the terminal shows after the last case."""

from pathlib import Path
from typing import Any

from layoutcts.cli.qualify.collector import Collector
from layoutcts.report.terminal import groups_text
from layoutcts.report.totals import summary_text


def closing_text(collector: Collector, summary: dict[str, Any], folder: Path | None = None) -> str:
    """`folder` is where the results went, if they were moved."""
    parts = []
    if collector.groups:
        parts.append(groups_text(collector.groups, collector.backend))
    parts.append(summary_text(summary, (folder or collector.results.folder) if collector.is_stored else None))
    return "\n\n".join(parts)
