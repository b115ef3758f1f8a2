"""A sweep: a function that makes one case, and the axes over whose product it is called.

Its size is known, and any slice of it is reached, without building the other cases.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import accumulate, groupby
from math import gcd, prod
from typing import Any, NamedTuple, TypeVar
from zlib import crc32

from layoutcts.cases.case import Case
from layoutcts.errors import UsageError, unknown
from layoutcts.formats.tensor import ANY, geometry_of

PROFILES = ("quick", "standard", "full")  # each holds the one before it
PRODUCT = "product"  # the sweeps of --product, which are in no profile
SLICE = "slice"  # the parts of the sweeps of `standard` that `quick` has too
SEEDS = 10_000  # of sweeps; a case that has a seed of its own adds so many times that
MAX_FAMILY = 65_535  # cases; a worker's logbook has room for so many

T = TypeVar("T")
Test = Callable[[Any], bool]
_Point = tuple[tuple[Any, ...], int]  # the values of the first axes, and their hash

_LONGEST_SLICED_AXIS = 5000
_LARGEST_SLICED_DIMS = 40_000
_LARGEST_SLICED_BUFFER = 1 << 27  # elements; `quick` runs where addresses are scarce, as under `ulimit -v`
_CASES_TOGETHER = 4


def profiles_up_to(profile: str) -> tuple[str, ...]:
    return PROFILES[: PROFILES.index(profile) + 1]


def unique(items: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(items))


def content_hash(value: object) -> int:
    return crc32(repr(value).encode())


def _mixed(first: int, second: int) -> int:
    mixed = (first * 0x632BE5AB + second + 1) * 0x9E3779B1 & 0xFFFFFFFF
    return (mixed ^ mixed >> 15) * 0x85EBCA6B >> 13 & 0x7FFFFFFF


def turn(content: object, choices: Sequence[T]) -> T:
    """One of the choices, by a hash of the content: never by a position, which a new tag would change."""
    return choices[_mixed(0, content_hash(content)) % len(choices)]


class Rotating(NamedTuple):
    choices: Any
    times: int


def rotating(choices: Sequence[Any] | Callable[..., Sequence[Any]], times: int = 1) -> Rotating:
    """An axis that is not crossed in full: each point of the axes before it gets so many of the choices."""
    return Rotating(choices, times)


# Its values; or a function that gives them, whose parameters name earlier axes; or either of those in rotation.
Axis = Sequence[Any] | Callable[..., Sequence[Any]] | Rotating


class _Level:
    """An axis whose values are known."""

    def __init__(self, choices: Sequence[Any], times: int | None) -> None:
        self.choices = choices
        self.length = len(choices) if times is None else min(times, len(choices))
        self._hashes: dict[int, int] = {}

    def place(self, index: int, number: int) -> int:
        """Among the choices."""
        count = len(self.choices)
        return (number + index * count // self.length) % count if self.length < count else index

    def at(self, index: int, number: int) -> tuple[Any, int]:
        """A value, and the hash of the point with it. `number` is the hash of the point so far."""
        if self.length < len(self.choices):
            index = self.place(index, number)
        value = self.choices[index]
        if (own := self._hashes.get(index)) is None:
            own = self._hashes[index] = content_hash(value)
        return value, _mixed(number, own)


class _Row(NamedTuple):
    """A point of the axes that others depend on, and the remaining axes there."""

    values: tuple[Any, ...]
    number: int
    levels: list[_Level]

    @property
    def size(self) -> int:
        return prod([level.length for level in self.levels])


class Bookmark(NamedTuple):
    """A row of a sweep, and the place of its first point. Who has one need not list the rows before it."""

    row: int
    place: int


@cache
def _parameters(function: Callable[..., Any]) -> tuple[str, ...]:
    return function.__code__.co_varnames[: function.__code__.co_argcount]


class Sweep:
    """A function `tails__fused` is the part `fused` of the sweep `tails`."""

    def __init__(self, function: Callable[..., Case], profile: str, family_size: int, axes: Mapping[str, Axis]) -> None:
        if profile not in (*PROFILES, PRODUCT):
            raise unknown("profile", profile, PROFILES)
        if not isinstance(family_size, int) or not 1 <= family_size <= MAX_FAMILY:
            raise UsageError(f"{function.__name__}: family_size must be from 1 to {MAX_FAMILY}, not {family_size!r}")
        self.name, _, part = function.__name__.partition("__")
        self.part, self.profile, self.family_size = part or "all", profile, family_size
        self.holds = " ".join((function.__doc__ or "").split())
        # Each has data of its own, which also keeps its ids apart from the others'.
        self.seed = crc32(function.__name__.encode()) % SEEDS
        self._function, self._names = function, tuple(axes)
        self._axes: list[tuple[Any, int | None]] = [
            axis if isinstance(axis, Rotating) else (axis, None) for axis in axes.values()
        ]
        self._fixed = [None if callable(choices) else _Level(choices, times) for choices, times in self._axes]
        if set(_parameters(function)) != set(axes):
            raise TypeError(f"the parameters of {function.__name__} are not its axes: {', '.join(axes)}")
        self._order = [self._names.index(name) for name in _parameters(function)]
        self._rows: dict[int, _Row] = {}

    def _level(self, position: int, values: tuple[Any, ...]) -> _Level:
        choices, times = self._axes[position]
        if fixed := self._fixed[position]:
            return fixed
        return _Level(choices(*[values[self._names.index(name)] for name in _parameters(choices)]), times)

    @cached_property
    def _heads(self) -> list[_Point]:
        """The points of the axes that others depend on. Each begins a row."""
        needed = [name for choices, _ in self._axes if callable(choices) for name in _parameters(choices)]
        depth = max((self._names.index(name) + 1 for name in needed), default=0)
        points: list[_Point] = [((), self.seed)]
        for position in range(depth):
            longer = []
            for values, number in points:
                level = self._level(position, values)
                for index in range(level.length):
                    value, mixed = level.at(index, number)
                    longer.append(((*values, value), mixed))
            points = longer
        return points

    def _row(self, at: int) -> _Row:
        if at not in self._rows:
            values, number = self._heads[at]
            rest = range(len(values), len(self._axes))
            self._rows[at] = _Row(values, number, [self._level(position, values) for position in rest])
        return self._rows[at]

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate((self._row(at).size for at in range(len(self._heads))), initial=0))

    @property
    def size(self) -> int:
        return self._starts[-1]

    @property
    def size_limit(self) -> int:
        """What a plan allows for."""
        return self.size

    def bookmark(self, place: int) -> Bookmark:
        row = bisect_right(self._starts, place) - 1
        return Bookmark(row, self._starts[row])

    def forget(self) -> None:
        """Let go of the rows, which may hold many cases. They are made again when needed."""
        vars(self).pop("_heads", None)
        self._rows = {}

    def cases(self, start: int, stop: int, bookmark: Bookmark | None = None) -> Iterator[tuple[Case, int]]:
        """Each with a hash of its point. The last axis varies fastest."""
        function, order = self._function, self._order
        in_order = order == sorted(order)
        at, first = bookmark or self.bookmark(start)
        while first < stop and at < len(self._heads):
            row = self._row(at)
            if span := range(max(start - first, 0), min(stop - first, row.size)):
                for values, number in _points(*row, span):
                    yield function(*(values if in_order else [values[position] for position in order])), number
            at, first = at + 1, first + row.size

    def cases_at(self, places: Iterable[int]) -> Iterator[tuple[Case, int]]:
        for _, pairs in groupby(enumerate(places), lambda pair: pair[1] - pair[0]):
            run = [place for _, place in pairs]
            yield from self.cases(run[0], run[-1] + 1)

    def places(self, tests: Mapping[str, Test]) -> Iterator[int]:
        """The places of the points whose values pass the tests of their axes. No case is built."""
        by_position = [tests.get(name) for name in self._names]
        for at, (values, number) in enumerate(self._heads):
            if all(test(value) for test, value in zip(by_position, values, strict=False) if test):
                yield from _places(self._starts[at], number, self._row(at).levels, by_position[len(values) :])

    def has_axis(self, name: str) -> bool:
        return name in self._names


class Slice(Sweep):
    """Some points of a sweep, spread evenly over each axis in turn. The hash of a point picks those below it.

    Only the axes on the way to these points are listed, and only by the worker that runs them.
    """

    def __init__(self, whole: Sweep, share: float) -> None:
        """`share` is of a family, whose size says how slow its cases are."""
        vars(self).update({name: value for name, value in vars(whole).items() if name not in ("_heads", "_starts")})
        self.profile, self._quota, self._rows = SLICE, round(share * whole.family_size), {}

    @property
    def size_limit(self) -> int:
        return self._quota

    def bookmark(self, place: int) -> Bookmark:
        return Bookmark(place, place)

    @cached_property
    def _heads(self) -> list[_Point]:
        return list(self._below((), self.seed, self._quota))

    def _below(self, values: tuple[Any, ...], number: int, quota: int) -> Iterator[_Point]:
        if len(values) == len(self._axes):
            yield values, number
            return
        level, name = self._level(len(values), values), self._names[len(values)]
        if not 0 < level.length <= _LONGEST_SLICED_AXIS:
            return
        # An axis of whole cases is costly to list, so several of them are taken together.
        least = _CASES_TOGETHER if self._names[-1] == "case" != name else 1
        count = min(level.length, -(-quota // least))
        for taken in range(count):
            value, mixed = level.at((number + taken * _scattering_step(level.length)) % level.length, number)
            if not _is_too_large(name, value):
                yield from self._below((*values, value), mixed, (quota + taken) // count)


def _is_too_large(axis: str, value: object) -> bool:
    """For a slice."""
    if isinstance(value, Case):
        given = (tensor for tensor in value.tensors.values() if tensor.format != ANY)
        return any(geometry_of(tensor).size > _LARGEST_SLICED_BUFFER for tensor in given)
    return axis == "dims" and isinstance(value, tuple) and prod(value) > _LARGEST_SLICED_DIMS


@cache
def _scattering_step(length: int) -> int:
    """Steps of the golden ratio reach every place once, and fall in with no period of a list."""
    return next(step for step in range(round(length * 0.618), length + 2) if gcd(step, length) == 1)


def _places(start: int, number: int, levels: list[_Level], tests: list[Test | None]) -> Iterator[int]:
    if not any(tests):
        yield from range(start, start + prod(level.length for level in levels))
        return
    (level, *rest), test = levels, tests[0]
    inner = prod(each.length for each in rest)
    for index in range(level.length):
        if not test or test(level.choices[level.place(index, number)]):
            yield from _places(start + index * inner, level.at(index, number)[1], rest, tests[1:])


def _points(values: tuple[Any, ...], number: int, levels: list[_Level], span: range) -> list[tuple[Any, int]]:
    """Axis by axis, keeping only the points that lead into the span."""
    points, first, inner = [(values, number)], 0, prod([level.length for level in levels])
    for level in levels:
        inner //= level.length
        start, stop = span.start // inner, -(-span.stop // inner)
        longer = []
        for position in range(start, stop):
            values, number = points[position // level.length - first]
            value, mixed = level.at(position % level.length, number)
            longer.append(((*values, value), mixed))
        points, first = longer, start
    return points


def sweep(profile: str = "standard", family_size: int = 1000, **axes: Axis) -> Callable[[Callable[..., Case]], Sweep]:
    """`profile` is the smallest that holds the sweep. Give slow cases a smaller `family_size`."""
    return lambda function: Sweep(function, profile, family_size, axes)
