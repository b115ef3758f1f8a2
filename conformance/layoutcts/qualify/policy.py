"""A vendor's waivers and claim, which turn a backend's own outcomes into the ones that count."""

from typing import Any

from layoutcts.results.records import Record


class Policy:
    def applied(self, record: Record, backend: dict[str, Any], counted: bool = True) -> Record:
        return record

    def waiver_report(self) -> list[dict[str, Any]]:
        return []
