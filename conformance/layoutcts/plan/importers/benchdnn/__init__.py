"""benchdnn batch files, command lines and `__REPRO:` lines, expanded as benchdnn expands them."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from itertools import product
from math import prod
from typing import Any, NamedTuple

from layoutcts.cases.case import Case
from layoutcts.errors import UsageError, unknown
from layoutcts.plan.families import Skipped
from layoutcts.plan.importers.benchdnn import default_scales
from layoutcts.plan.importers.benchdnn.drivers import DRIVERS, OTHER_DRIVERS, RUN_OPTIONS, Driver
from layoutcts.plan.importers.benchdnn.words import BEGIN, END, Word
from layoutcts.plan.importers.problems import (
    MAX_PROBLEMS,
    Inexpressible,
    Problem,
    blaming,
    case_or_skipped,
    error_at,
)


class _Item(NamedTuple):
    written: str  # as an option of its own; empty for the default
    value: Any  # or the Inexpressible that parsing it raised


class _Product(NamedTuple):
    """One problem word, with the options in force."""

    driver: str
    text: str
    problem: Any
    axes: tuple[tuple[_Item, ...], ...]


def read_benchdnn(words: Iterable[Word], ops: tuple[str, ...]) -> Iterator[Problem]:
    """All of the input is parsed and counted before any product is expanded, so that a refusal is quick."""
    for driver, text, problem, axes in list(_products(words, ops)):
        for items in product(*axes):
            label = partial(_label, driver, items, text)
            if driver in DRIVERS:
                yield case_or_skipped(partial(_built, DRIVERS[driver], problem, items), label)
            elif driver == "graph":
                yield Skipped(label(), "give the graph's JSON file itself to --from, and its shapes to --override")
            else:
                yield Skipped(label(), f"layoutcts has no operation for benchdnn's --{driver}")


def _label(driver: str, items: tuple[_Item, ...], problem: str) -> str:
    return " ".join([f"--{driver}", *(item.written for item in items if item.written), problem])


def _built(driver: Driver, problem: Any, items: tuple[_Item, ...]) -> Case:
    for _, value in items:
        if isinstance(value, Inexpressible):
            raise Inexpressible(str(value))
    return driver.build(problem, {name: item.value for name, item in zip(driver.options, items, strict=True)})


def _products(words: Iterable[Word], ops: tuple[str, ...]) -> Iterator[_Product]:
    driver, total = "", 0
    options: dict[str, Word] = {}
    axes: tuple[tuple[_Item, ...], ...] | None = None  # of `options`, once they are parsed
    outer: list[tuple[str, dict[str, Word]]] = []
    unused: Word | None = None
    for word in words:
        name, equals, _ = word.text.removeprefix("--").partition("=")
        if word.text == BEGIN:
            outer.append((driver, options))
            driver, options, axes = "", {}, None
        elif word.text == END:
            (driver, options), axes = outer.pop(), None
        elif re.fullmatch(r"-v[0-9]*", word.text) or (name in RUN_OPTIONS and name != word.text):
            continue
        elif word.text == "--reset":
            options, axes = {}, None
        elif word.text == f"--{name}" and name in (*DRIVERS, *OTHER_DRIVERS):
            options, driver, axes = {} if driver not in ("", name) else options, name, None
        elif word.text.startswith("-") and (driver, name) != ("graph", "case"):
            if not equals or not word.text.startswith("--") or (driver not in OTHER_DRIVERS and name not in _NAMES):
                raise error_at(word.place, word.text, _unknown_option(name))
            options[name], axes, unused = word, None, word
        else:
            driver = driver or _inferred(word, options, ops)
            axes = axes or _axes(driver, options)
            with blaming(word.place, word.text):
                problem = DRIVERS[driver].parse_problem(word.text) if driver in DRIVERS else None
                total += prod(map(len, axes))
                if total > MAX_PROBLEMS:
                    raise UsageError(f"this makes {total:,} problems; the limit is {MAX_PROBLEMS:,}")
            yield _Product(driver, word.text, problem, axes)
    if unused and not total:
        raise error_at(unused.place, unused.text, "no problem follows the options")


_NAMES = frozenset({default_scales.OPTION, *(name for driver in DRIVERS.values() for name in driver.options)})


def _unknown_option(name: str) -> UsageError:
    if name in _NAMES or name == "batch":
        return UsageError(f"expected --{name}=VALUE")
    known = sorted({*_NAMES, *RUN_OPTIONS, *DRIVERS, "reset", "batch"})
    return unknown("option", f"--{name.lstrip('-')}", (f"--{other}" for other in known))


def _inferred(word: Word, options: dict[str, Word], ops: tuple[str, ...]) -> str:
    """The form of the first problem tells two drivers. Plain dims could also be a mistake for those."""
    if re.match(r"_*(mb|[io]c|i[dhw])[0-9]", word.text):
        return "ip"
    if re.match(r"[0-9x]+:", word.text):
        return "binary"
    fitting = [name for name, driver in DRIVERS.items() if options.keys() <= driver.options.keys()] or list(DRIVERS)
    asked = [name for name in fitting if DRIVERS[name].op in ops]
    if not options and not asked and not re.match(r"[0-9]+(x|_?n|$)", word.text):
        message = "this is no benchdnn option or problem, and the file is no oneDNN log, list of case ids or graph"
        raise error_at(word.place, word.text, message)
    return (asked or fitting)[0]


def _axes(driver: str, options: dict[str, Word]) -> tuple[tuple[_Item, ...], ...]:
    if driver not in DRIVERS:
        lists = ((name, word.text.partition("=")[2].split(",")) for name, word in options.items())
        return tuple(tuple(_Item(item and f"--{name}={item}", None) for item in items) for name, items in lists)
    parsed = {}
    if driver == "reorder":
        options = default_scales.written_out(options)
    for name, word in options.items():
        try:
            if name not in DRIVERS[driver].options:
                raise UsageError(f"--{driver} has no such option")
            parsed[name] = _items(driver, name, word.text.partition("=")[2])
        except UsageError as error:
            raise error_at(word.place, word.text, error) from None
    return tuple(parsed.get(name) or _items(driver, name, "") for name in DRIVERS[driver].options)


@lru_cache(maxsize=1024)
def _items(driver: str, name: str, values: str) -> tuple[_Item, ...]:
    parse, default = DRIVERS[driver].options[name]

    def item(text: str) -> _Item:
        try:
            value = parse(text or default)
        except Inexpressible as reason:
            value = reason
        return _Item(text and f"--{name}={text}", value)

    if values.count(",") >= MAX_PROBLEMS:
        raise UsageError(f"this list alone is past the limit of {MAX_PROBLEMS:,} problems")
    return tuple(map(item, values.split(",")))
