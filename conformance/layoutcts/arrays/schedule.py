"""The sizes at which a function is tried, and how many trials each gets. Counts set the budget, never the clock."""

from collections.abc import Iterable, Iterator
from itertools import combinations, cycle, islice, pairwise, permutations, product
from math import ceil
from random import Random

from layoutcts.arrays.functions import FunctionSubject, SizesAndTypes
from layoutcts.arrays.hunt import Hunt
from layoutcts.formats.tags import Dims
from layoutcts.generator.ladder import LADDER, REMAINDERS, WHOLE_TILES

# Trials at an effort of 1.
_FIRST_SHAPE_TRIALS, _SMALL_TRIALS, _LADDER_TRIALS, _TILE_TRIALS, _LONG_TRIALS = 800, 2000, 2000, 700, 300
_FEWEST_TRIALS = 6  # of a problem
_PROBLEM_ELEMENTS = 2_500_000  # over all trials of a problem, so that large fixed sizes get fewer

_DISTINCT, _EVEN = (3, 5, 4, 2, 7, 6), (2, 6, 4, 8, 10, 12)
_SEARCHED_SIZES, _MOST_SEARCHED = (2, 3, 4, 1, 8, 16, 32, 64, 128, 256, 5, 7, 12, 60, 96, 192, 512), 600
_LONG_FROM, _LONG_SIZES = 1026, (2049, 4096, 16385, 65537)
_CHEAP_ELEMENTS, _TILE_ELEMENTS, _LONG_ELEMENTS = 4000, 70_000, 140_000  # of an argument

# The only use of the clock: a function may need the square of an axis in time or memory, or be slow throughout.
_SLOW_SECONDS = 0.1
_PROBED_SIZES, _STEEP_GROWTH, _NOTICEABLE_SECONDS = (512, 2048), 8, 0.003


def _with(sizes: Dims, changes: dict[int, int]) -> Dims:
    return tuple(changes.get(position, size) for position, size in enumerate(sizes))


class Schedule:
    def __init__(self, subject: FunctionSubject, hunt: Hunt, effort: float) -> None:
        self._subject, self._hunt, self._effort = subject, hunt, effort
        self._count = len(subject.axes)
        self._done: set[SizesAndTypes] = set()
        self._cuts: list[tuple[int, int]] = []  # an axis, and a size of 2 or 1 that the function accepts for it
        self._slow: list[Dims] = []
        self.left_out_as_slow = False

    def run(self) -> None:
        homes = {types: home for types in self._subject.type_mixes() if (home := self._home(types)) is not None}
        if not homes:
            return
        self._spend([SizesAndTypes(home, types) for types, home in homes.items()], _FIRST_SHAPE_TRIALS, thorough=True)
        small = [SizesAndTypes(sizes, types) for types, home in homes.items() for sizes in self._small(home)]
        self._spend([each for each in small if self._is_accepted(each)], _SMALL_TRIALS, thorough=True)
        types, home = next(iter(homes.items()))
        for size, position in product((2, 1), range(self._count)):
            cut = self._subject.allowed(_with(home, {position: size}))
            if size < home[position] and self._is_accepted(SizesAndTypes(cut, types)):
                self._cuts.append((position, size))
        for shapes, trials in ((self._ladder, _LADDER_TRIALS), (self._tiles, _TILE_TRIALS), (self._long, _LONG_TRIALS)):
            ordered = sorted(set(map(self._subject.allowed, shapes(home))), key=lambda sizes: (sum(sizes), sizes))
            ordered = ordered[:: ceil(1 / self._effort)]
            if trials == _LONG_TRIALS or self._effort >= len(homes):
                self._spend([SizesAndTypes(sizes, types) for sizes in ordered for types in homes], trials)
            else:
                mixes = list(homes)
                self._spend([SizesAndTypes(each, Random(str(each)).choice(mixes)) for each in ordered], trials)

    def _is_accepted(self, problem: SizesAndTypes) -> bool:
        return not self._hunt.is_over and not self._hunt.survey(problem).rejection

    def _spend(self, problems: Iterable[SizesAndTypes], trials: int, thorough: bool = False) -> None:
        """What a rejected problem leaves goes to the later ones."""
        waiting = [problem for problem in dict.fromkeys(problems) if problem not in self._done]
        left = trials * self._effort
        for index, problem in enumerate(waiting):
            if not thorough and self._is_too_slow(problem):
                self.left_out_as_slow = True
            elif self._is_accepted(problem):
                affordable = _PROBLEM_ELEMENTS * self._effort / self._subject.elements(problem.sizes)
                most = max(_FEWEST_TRIALS, round(min(left / (len(waiting) - index), affordable)))
                self._hunt.try_layouts(problem, most, thorough)
                self._done.add(problem)
                left -= most

    def _is_too_slow(self, problem: SizesAndTypes) -> bool:
        if any(all(size >= limit for size, limit in zip(problem.sizes, slow, strict=True)) for slow in self._slow):
            return True
        if self._hunt.is_over or self._hunt.survey(problem).seconds <= _SLOW_SECONDS:
            return False
        self._slow.append(problem.sizes)
        return True

    def _repeated(self, sizes: Iterable[int]) -> Dims:
        return tuple(islice(cycle(sizes), self._count))

    def _home(self, types: tuple[str, ...]) -> Dims | None:
        """The first small sizes that the function accepts. All later ones depart from them."""
        distinct, even = self._repeated(_DISTINCT), self._repeated(_EVEN)
        likely = [distinct, even, distinct[::-1], even[::-1]]
        for size in _SEARCHED_SIZES:
            likely += [_with(even, {position: size}) for position in reversed(range(self._count))]
            likely.append((size,) * self._count)
        searched = islice(product(_SEARCHED_SIZES, repeat=self._count), _MOST_SEARCHED)
        most = 4 * max(_TILE_ELEMENTS, self._subject.elements(self._subject.allowed(even)))
        for sizes in dict.fromkeys(map(self._subject.allowed, [*likely, *searched])):
            if self._subject.elements(sizes) <= most and self._is_accepted(SizesAndTypes(sizes, types)):
                return sizes
        return None

    def _small(self, home: Dims) -> Iterator[Dims]:
        """Dims of size 1 in every pattern, equal sizes, and the sizes in other orders."""
        positions = range(self._count)
        counts = range(1, self._count + 1) if self._count <= 4 else (1, self._count - 1, self._count)
        shapes = [_with(home, dict.fromkeys(ones, 1)) for count in counts for ones in combinations(positions, count)]
        shapes += [(2,) * self._count, (4,) * self._count, home[::-1], self._repeated(_EVEN)]
        shapes += [
            _with(home, {position: size}) for position in positions for size in self._subject.listed_sizes(position)
        ]
        if self._effort > 1:
            shapes += islice(product((1, 2, 3), repeat=self._count), 81)
        return map(self._subject.allowed, shapes)

    def _fitted(self, home: Dims, changes: dict[int, int], most: int) -> Iterator[Dims]:
        """The changed sizes, with the others cut as far as it takes to stay within `most` elements."""
        sizes, limit = self._subject.allowed(_with(home, changes)), most * max(1.0, self._effort)
        for position, size in self._cuts:
            if position not in changes and self._subject.elements(sizes) > (_CHEAP_ELEMENTS if size == 2 else limit):
                sizes = self._subject.allowed(_with(sizes, {position: size}))
        if self._subject.elements(sizes) <= max(limit, 2 * self._subject.elements(home)):
            yield sizes

    def _ladder(self, home: Dims) -> Iterator[Dims]:
        for position, size in product(range(self._count), LADDER):
            if size < _LONG_FROM:
                yield from self._fitted(home, {position: size}, _TILE_ELEMENTS)

    def _tiles(self, home: Dims) -> Iterator[Dims]:
        """Two dims that are large at once, and all of them."""
        pairs = [*pairwise(REMAINDERS), *((size, size) for size in WHOLE_TILES), (32, 64)]
        for (first, second), (one, other) in product(permutations(range(self._count), 2), pairs):
            if self._count <= 3 or abs(first - second) == 1 or self._effort > 1:
                yield from self._fitted(home, {first: one, second: other}, _TILE_ELEMENTS)
        for size in (8, 16, 17, 32, 33):
            yield from self._fitted(home, dict.fromkeys(range(self._count), size), _TILE_ELEMENTS)

    def _long(self, home: Dims) -> Iterator[Dims]:
        sizes = [size for size in LADDER if size >= _LONG_FROM] if self._effort > 1 else _LONG_SIZES
        types = min((problem.types for problem in self._done), default=())
        for position in range(self._count):
            shapes = [each for size in sizes for each in self._fitted(home, {position: size}, _LONG_ELEMENTS)]
            is_steep = bool(shapes) and self._grows_steeply(home, position, types)
            for shape in shapes:
                # After a slow one, a longer one could take so long that it would pass for a hang.
                if is_steep or self._is_too_slow(SizesAndTypes(shape, types)):
                    self.left_out_as_slow = True
                    break
                yield shape

    def _grows_steeply(self, home: Dims, position: int, types: tuple[str, ...]) -> bool:
        longer = next(self._fitted(home, {position: _PROBED_SIZES[1]}, _LONG_ELEMENTS), home)
        probes = [
            SizesAndTypes(self._subject.allowed(_with(longer, {position: size})), types) for size in _PROBED_SIZES
        ]
        if self._hunt.is_over or any(map(self._is_too_slow, probes)):
            return True
        short, long = (self._hunt.survey(probe).seconds for probe in probes)
        return long > max(_STEEP_GROWTH * short, _NOTICEABLE_SECONDS)
