"""A million ids, kept as a small number for each field."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, count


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

    def at(self, places: Iterable[int]) -> Iterator[str]:
        fields, starts = list(self.number_of), array("q", accumulate(self.lengths, initial=0))
        spans = (self.numbers[starts[place] : starts[place + 1]] for place in places)
        return ("/".join(map(fields.__getitem__, span)).removeprefix("op=") for span in spans)
