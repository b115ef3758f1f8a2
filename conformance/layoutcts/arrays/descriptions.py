"""What the user says of each argument, and which parameter of the function takes it."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from inspect import Parameter
from typing import Any, NamedTuple

import numpy as np

from layoutcts.arrays.elements import Element, element_named
from layoutcts.arrays.frameworks import NumPyArrays
from layoutcts.errors import UsageError
from layoutcts.formats.tags import MAX_RANK, Dims
from layoutcts.wording import counted

Maker = Callable[[np.random.Generator, Dims], Any]

_BOUND = r"-?[0-9]{1,18}(?:\.[0-9]+)?(?:e-?[0-9]{1,2})?|[^\W\d]\w*"
_HEAD = re.compile(rf"(?:(out|inout|distinct)\s+)?(\w+(?:\s*\|\s*\w+)*)(?:\s+in\s+({_BOUND})\s*\.\.\s*({_BOUND}))?")
_AXIS = re.compile(r"([0-9]{1,12})|(?:([0-9]{1,12})\*)?([^\W\d]\w*)")
_EXAMPLE = "such as 'f32|bf16: batch seq 64' or 's64 in 0..rows: batch'"


@dataclass(frozen=True)
class Constant:
    """An argument that is passed as it is. Only a text or an array needs this."""

    value: Any


@dataclass(frozen=True)
class Filled:
    """An array whose values come from `make(generator, shape)`, given a NumPy generator."""

    text: str
    make: Maker


class NamedAxis(NamedTuple):
    factor: int
    name: str  # empty for a fixed size


class ArraySpec(NamedTuple):
    elements: tuple[Element, ...]
    axes: tuple[NamedAxis, ...]
    manner: str = ""  # out, inout or distinct
    bounds: tuple[str, ...] = ()  # numbers or the names of axes: the lowest value, and one past the highest
    make: Maker | None = None

    def dims(self, sizes: Mapping[str, int]) -> Dims:
        return tuple(factor * sizes.get(name, 1) for factor, name in self.axes)


class BoundArgument(NamedTuple):
    name: str
    by_keyword: bool
    given: ArraySpec | Constant


def parse_text(text: str) -> ArraySpec:
    head, colon, tail = text.partition(":")
    try:
        if not colon or not (match := _HEAD.fullmatch(head.strip())):
            raise UsageError(f"expected types, a colon and axes, {_EXAMPLE}; other text goes in Constant()")
        manner, types, low, high = match.groups()
        elements = tuple(dict.fromkeys(element_named(name.strip()) for name in types.split("|")))
        axes = tuple(map(_parse_axis, tail.split()))
        if len(axes) > MAX_RANK:
            raise UsageError(f"it has {len(axes)} axes; the limit is {MAX_RANK}")
    except UsageError as error:
        raise UsageError(f"in the argument text {text[:80]!r}: {error}") from None
    return ArraySpec(elements, axes, manner or "", (low, high) if low else ())


def _parse_axis(word: str) -> NamedAxis:
    match = _AXIS.fullmatch(word)
    if not match or not (factor := int(match[1] or match[2] or 1)):
        raise UsageError(f"an axis is a name, a size from 1 or a multiple such as 2*half, not {word[:40]!r}")
    return NamedAxis(factor, match[3] or "")


def _understood(given: Any, framework: NumPyArrays) -> ArraySpec | Constant:
    if isinstance(given, str):
        return parse_text(given)
    if isinstance(given, Filled):
        return parse_text(given.text)._replace(make=given.make)
    if hasattr(given, "__dlpack__"):
        element, values = framework.read(given)
        if values.size:
            return ArraySpec((element,), tuple(NamedAxis(size, "") for size in values.shape), make=lambda *_: values)
    return given if isinstance(given, Constant) else Constant(given)


def signature_of(function: Callable[..., Any]) -> inspect.Signature | None:
    """A module's is that of its `forward`. Many compiled functions have none."""
    try:
        return inspect.signature(getattr(function, "forward", function))
    except (TypeError, ValueError):
        return None


def _places(signature: inspect.Signature | None, count: int, named: Sequence[str]) -> list[tuple[str, bool]]:
    """The name of each of `count` arguments, and whether it goes by keyword."""
    parameters = [each for each in signature.parameters.values() if each.name not in named] if signature else []
    places = [(each.name, False) for each in parameters if each.kind < Parameter.VAR_POSITIONAL]
    if not signature or not any(each.kind == Parameter.VAR_POSITIONAL for each in parameters):
        keywords = [each for each in parameters if each.kind == Parameter.KEYWORD_ONLY]
        wanted = [(each.name, True) for each in keywords if each.default is each.empty or each.name == "out"]
        required = sum(each.default is each.empty and each.kind < Parameter.VAR_POSITIONAL for each in parameters)
        if len(places) < count:
            places = places[: max(required, count - len(wanted))] + wanted
    return (places + [(f"arg{position}", False) for position in range(len(places), count)])[:count]


def bind(
    function: Callable[..., Any], name: str, given: Sequence[Any], keywords: Mapping[str, Any], framework: NumPyArrays
) -> tuple[BoundArgument, ...]:
    signature = signature_of(function)
    places = _places(signature, len(given), list(keywords)) + [(keyword, True) for keyword in keywords]
    arguments: list[BoundArgument] = []
    for (parameter, by_keyword), each in zip(places, [*given, *keywords.values()], strict=True):
        understood = _understood(each, framework)
        if isinstance(understood, ArraySpec) and parameter == "out" and not understood.manner:
            understood = understood._replace(manner="out")
        arguments.append(BoundArgument(parameter, by_keyword, understood))
    if signature and (problem := mismatch(signature, arguments)):
        count = counted(len(arguments), "argument")
        raise UsageError(f"wrong number of arguments: {name}{signature} cannot take the {count} described ({problem})")
    _check_specs([each.given for each in arguments if isinstance(each.given, ArraySpec)], framework)
    return tuple(arguments)


def mismatch(signature: inspect.Signature, arguments: Sequence[BoundArgument]) -> str:
    try:
        signature.bind(
            *(each for each in arguments if not each.by_keyword),
            **{each.name: each for each in arguments if each.by_keyword},
        )
    except TypeError as error:
        return str(error)
    return ""


def _check_specs(specs: Sequence[ArraySpec], framework: NumPyArrays) -> None:
    if not specs:
        raise UsageError(f"check() needs a text for at least one array argument, {_EXAMPLE}")
    names = {axis.name for spec in specs for axis in spec.axes}
    for spec in specs:
        for element in spec.elements:
            if not framework.has(element):
                raise UsageError(f"the framework {framework.name!r} has no {element.name} here; 'torch' does")
        named = [bound for bound in spec.bounds if bound.isidentifier()]
        if missing := set(named) - names:
            raise UsageError(f"the range {'..'.join(spec.bounds)} names {min(missing)!r}, which is no argument's axis")
        if spec.bounds and not named and float(spec.bounds[0]) >= float(spec.bounds[1]):
            raise UsageError(f"the range {'..'.join(spec.bounds)} is empty: its second number is left out of it")
