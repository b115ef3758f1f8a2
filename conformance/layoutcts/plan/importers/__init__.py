"""Users' files as cases."""

import json
from collections.abc import Iterator
from pathlib import Path

from layoutcts.cases.case import Case
from layoutcts.ops import parse_case
from layoutcts.plan.families import Skipped


def read_problems(path: str, ops: tuple[str, ...]) -> Iterator[Case | Skipped]:
    for line in Path(path).read_text().splitlines():
        if line.strip():
            yield parse_case(json.loads(line)["id"] if line.startswith("{") else line)
