"""The typed parameters of an operation, such as an axis or a window's strides, and their text in an id."""

import re
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from math import isfinite
from typing import Any, Literal, NamedTuple

from layoutcts.errors import UsageError, unknown


def parse_whole(text: str, low: int, high: int) -> int:
    if not re.fullmatch(r"-?[0-9]{1,10}", text) or not low <= int(text) <= high:
        raise UsageError(f"expected a whole number from {low} to {high}, not {text[:40]!r}")
    return int(text)


def parse_number(text: str) -> float:
    try:
        if isfinite(struct.unpack("<f", struct.pack("<f", float(text)))[0]):
            return float(text)
    except (ValueError, OverflowError):
        pass
    raise UsageError(f"expected a number that is finite in f32, not {text[:40]!r}")


def value_text(value: object) -> str:
    if isinstance(value, tuple):
        return "x".join(map(value_text, value))
    if isinstance(value, float):
        return repr(value + 0.0).removesuffix(".0").replace("+", "")
    return "" if value is True else str(value)


def field_text(name: str, value: object) -> str:
    text = value_text(value)
    return f"/{name}={text}" if text else f"/{name}"


class Params(dict[str, Any]):
    """A case's parameters by name, defaults included. `text` is their part of the id. Never change one."""

    __slots__ = ("text",)

    def __init__(self, values: Mapping[str, Any] | None = None, text: str | None = None) -> None:
        super().__init__(values or {})
        self.text = "".join(map(field_text, self, self.values())) if text is None else text

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(self.text)

    def __repr__(self) -> str:
        return f"Params({dict(self)})"


NO_PARAMS = Params()


def without_bit(mask: int, dim: int) -> int:
    below, above = mask % (1 << dim), mask >> (dim + 1)
    return below | (above << dim)


def _nearer_zero(number: int) -> list[int]:
    return sorted(other for other in {0, 1, 2, number // 2, number - 1} if abs(other) < abs(number))


def _cycled(value: Any, length: int) -> tuple[Any, ...]:
    pattern = value if isinstance(value, tuple) else (value,)
    return tuple(pattern[index % len(pattern)] for index in range(max(length, 1)))


class Counts(NamedTuple):
    """What the range of a parameter may depend on."""

    rank: int
    starred: int  # dims that the `*` in the operands' axes stands for
    repeats: int  # of a repeated operand


@dataclass(frozen=True)
class Parameter:
    name: str
    meaning: str
    default: Any = None  # None: an id must give it
    examples: tuple[Any, ...] = ()  # what exploring draws from
    # For one that came after its operation was released: what a backend must declare to meet it. A case has such a
    # parameter only where it is not the default.
    extension: str = field(default="", kw_only=True)

    @property
    def kind(self) -> Literal["flag", "number", "word"]:
        """How a selector compares it."""
        return "number"

    @property
    def allowed(self) -> str:
        raise NotImplementedError

    def parse(self, text: str, counts: Counts) -> Any:
        raise NotImplementedError

    def fitted(self, value: Any, counts: Counts) -> Any:
        """A sweep's value, which it gives once for all ranks, as it is for one case."""
        return value

    def simpler(self, value: Any) -> Iterator[Any]:
        """What shrinking tries in its place."""
        if self.default is not None:
            yield self.default

    def without_dim(self, value: Any, dim: int, starred_index: int) -> Any:
        """The value in a case that has lost one of its starred dims."""
        return value


@dataclass(frozen=True)
class Word(Parameter):
    """One of the examples."""

    kind = "word"

    @property
    def allowed(self) -> str:
        return "one of " + ", ".join(self.examples)

    def parse(self, text: str, counts: Counts) -> str:
        if text not in self.examples:
            raise UsageError(f"{unknown(self.name, text, ())}; expected {self.allowed}")
        return text


@dataclass(frozen=True)
class Choice(Word):
    """A word that names no algorithm, such as a type."""


@dataclass(frozen=True)
class Flag(Parameter):
    default: bool = False
    examples: tuple[bool, ...] = (False, True)
    kind = "flag"
    allowed = "present or absent"

    def parse(self, text: str, counts: Counts) -> bool:
        if text not in ("", "False"):
            raise UsageError("it takes no value")
        return not text


@dataclass(frozen=True)
class Number(Parameter):
    kind = "word"
    allowed = "a number that is finite in f32"

    def parse(self, text: str, counts: Counts) -> float:
        return parse_number(text)


@dataclass(frozen=True)
class Numbers(Number):
    """One for each repeat of the repeated operand, as `0.5x-2`. A single number stands for all."""

    allowed = "a number that is finite in f32 for each source"

    def parse(self, text: str, counts: Counts) -> Any:
        numbers = tuple(map(parse_number, text.split("x")))
        if len(numbers) not in (1, counts.repeats):
            raise UsageError(f"expected one number, or one for each of the {counts.repeats} sources")
        return self.fitted(numbers, counts)

    def fitted(self, value: Any, counts: Counts) -> tuple[float, ...]:
        return tuple(map(float, _cycled(value, counts.repeats)))


@dataclass(frozen=True)
class Integer(Parameter):
    low: int = 1
    high: int = 2**20

    @property
    def allowed(self) -> str:
        return f"a whole number from {self.low} to {self.high}"

    def parse(self, text: str, counts: Counts) -> Any:
        return parse_whole(text, self.low, self.high)

    def simpler(self, value: Any) -> Iterator[Any]:
        yield from super().simpler(value)
        yield from _nearer_zero(value)


@dataclass(frozen=True)
class Integers(Integer):
    """One for each starred dim, as `3x2`. A single number stands for all."""

    @property
    def allowed(self) -> str:
        return f"{super().allowed} for each spatial dim"

    def parse(self, text: str, counts: Counts) -> tuple[int, ...]:
        numbers = tuple(parse_whole(item, self.low, self.high) for item in text.split("x"))
        if len(numbers) not in (1, counts.starred):
            raise UsageError(f"expected one number, or one for each of the {counts.starred} spatial dims")
        return self.fitted(numbers, counts)

    def fitted(self, value: Any, counts: Counts) -> tuple[int, ...]:
        return _cycled(value, counts.starred)

    def simpler(self, value: tuple[int, ...]) -> Iterator[Any]:
        yield from Parameter.simpler(self, value)
        for index, number in enumerate(value):
            yield from ((*value[:index], other, *value[index + 1 :]) for other in _nearer_zero(number))

    def without_dim(self, value: tuple[int, ...], dim: int, starred_index: int) -> tuple[int, ...]:
        return value[:starred_index] + value[starred_index + 1 :]


@dataclass(frozen=True)
class Mask(Parameter):
    """A set of dims, of which bit d is dim d."""

    default: int = 0
    allowed = "a mask of dims"

    def parse(self, text: str, counts: Counts) -> int:
        return parse_whole(text, 0, (1 << counts.rank) - 1)

    def without_dim(self, value: int, dim: int, starred_index: int) -> int:
        return without_bit(value, dim)


@dataclass(frozen=True)
class Groups(Parameter):
    """A size for each of a tensor's last two dims."""

    default: tuple[int, int] = (1, 1)
    kind = "word"
    allowed = "two whole numbers from 1 up, as 32x1"

    def parse(self, text: str, counts: Counts) -> tuple[int, ...]:
        if text.count("x") != 1:
            raise UsageError(f"expected {self.allowed}")
        return tuple(parse_whole(item, 1, 2**28) for item in text.split("x"))

    def simpler(self, value: tuple[int, ...]) -> Iterator[Any]:
        yield self.default
        yield tuple(max(size // 2, 1) for size in value)


@dataclass(frozen=True)
class Axis(Parameter):
    """One of the dims. In a sweep, it counts from the end if negative, and wraps around if too large."""

    examples: tuple[int, ...] = (1, -1, 0, 2, 3, -2)
    allowed = "a dim, counted from 0"

    def parse(self, text: str, counts: Counts) -> int:
        return parse_whole(text, 0, max(counts.rank - 1, 0))

    def fitted(self, value: int, counts: Counts) -> int:
        return value % counts.rank

    def without_dim(self, value: int, dim: int, starred_index: int) -> int:
        return value - 1 if value > dim else value
