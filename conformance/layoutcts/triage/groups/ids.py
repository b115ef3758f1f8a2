"""A million ids, kept as a small number for each field."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from itertools import count


class Ids:
    def __init__(self, ids: Sequence[str] = ()) -> None:
        self.number_of: dict[str, int] = defaultdict(count().__next__)
        self.numbers, self.lengths = array("i"), array("i")
        for start in range(0, len(ids), 1000):
            self.add(ids[start : start + 1000])

    def __len__(self) -> int:
        return len(self.lengths)

    def add(self, ids: Sequence[str]) -> None:
        if ids:
            self.numbers.extend(map(self.number_of.__getitem__, ("op=" + "/op=".join(ids)).split("/")))
            self.lengths.extend([each.count("/") + 1 for each in ids])
