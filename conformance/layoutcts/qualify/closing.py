"""What follows the last case: the reports in the folder, and the text for the terminal."""

from itertools import islice
from typing import Any

from layoutcts.qualify.collector import Collector
from layoutcts.report import terminal

SHOWN_FAILURES = 5


def closing_text(collector: Collector, summary: dict[str, Any]) -> str:
    parts = []
    if collector.tally.failing:
        failures = (failure for record in collector.judged_records() for failure in record.failures)
        parts += [terminal.failure_text(failure, summary["backend"]) for failure in islice(failures, SHOWN_FAILURES)]
    parts.append(terminal.summary_text(summary, collector.results.folder if collector.is_stored else None))
    return "\n\n".join(parts)
