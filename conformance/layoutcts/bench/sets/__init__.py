"""The sets of cases that `bench` times. Each is a list of ids in a file here, but for the one that is drawn."""

from collections.abc import Iterable
from pathlib import Path

from layoutcts.bench.sets.drawn import drawn
from layoutcts.cases.case import Case
from layoutcts.cases.registry import parse_case


def cases_in(name: str, seed: int = 0) -> Iterable[Case]:
    if name == "drawn":
        return drawn(seed)
    lines = Path(__file__).with_name(f"{name}.txt").read_text().splitlines()
    return [parse_case(text) for line in lines if (text := line.partition("#")[0])]
