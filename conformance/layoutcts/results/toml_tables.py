"""What the waiver and claim files share: TOML whose every key is checked, and whose errors name their place."""

import re
import tomllib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import date, datetime
from typing import Any, TypeVar

from layoutcts.cases.selectors import Condition, parse_condition
from layoutcts.errors import UsageError, unknown
from layoutcts.ops import OPERATION_NAMES, UNDEFINED_VARIANT, operation

FORMAT_VERSION = 1
T = TypeVar("T")


def condition_from(text: str) -> Condition:
    choices: dict[str, Collection[str]] = {"op": OPERATION_NAMES}
    if "variant" in text:
        choices["variant"] = [UNDEFINED_VARIANT, *(name for op in OPERATION_NAMES for name in operation(op).variants)]
    return parse_condition(text, choices)


class Table:
    def __init__(self, place: str, content: dict[str, Any], keys: Collection[str]) -> None:
        self.place, self._content = place, content
        for key in content:
            if key not in keys:
                raise UsageError(f"{place}: {unknown('key', key, keys)}")

    @contextmanager
    def _at(self, key: str) -> Iterator[None]:
        try:
            yield
        except UsageError as error:
            raise UsageError(f"{self.place}, key {key!r}: {error}") from None

    def require(self, *keys: str) -> None:
        for key in keys:
            if key not in self._content:
                raise UsageError(f"{self.place}: the key {key!r} is missing")
            if isinstance(value := self._content[key], str) and not value.strip():
                raise UsageError(f"{self.place}: the key {key!r} is blank")

    def text(self, key: str) -> str:
        with self._at(key):
            return _text(self._content.get(key, ""))

    def each(self, key: str, parse: Callable[[str], T]) -> tuple[T, ...]:
        """A string, or a list of them. Only a key that is absent gives none."""
        if key not in self._content:
            return ()
        value = self._content[key]
        with self._at(key):
            if value == []:
                raise UsageError("the list is empty")
            return tuple(parse(_text(item)) for item in (value if isinstance(value, list) else [value]))

    def day(self, key: str) -> date | None:
        value = self._content.get(key)
        if value is None or (isinstance(value, date) and not isinstance(value, datetime)):
            return value
        with self._at(key):
            try:
                return datetime.strptime(value, "%Y-%m-%d").date()
            except (TypeError, ValueError):
                raise UsageError(f"expected a day as YYYY-MM-DD, not {str(value)[:80]!r}") from None

    def tables(self, key: str, keys: Collection[str]) -> Iterator["Table"]:
        found = self._content.get(key, [])
        if not isinstance(found, list) or not all(isinstance(item, dict) for item in found):
            raise UsageError(f"{self.place}: each {key} starts with the line [[{key}]], in double brackets")
        for number, item in enumerate(found, 1):
            yield Table(f"{self.place}, {key} {number}", item, keys)


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise UsageError(f"expected text in quotes, not {str(value)[:80]}")
    return value


def read_table(name: str, text: str, keys: Collection[str]) -> Table:
    try:
        content = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{name} is not valid TOML: {error}") from None
    version = content.get("format_version")
    if type(version) is not int or version < 1:
        raise UsageError(f"{name} must start with the line `format_version = {FORMAT_VERSION}`")
    if version > FORMAT_VERSION:
        raise UsageError(f"{name} has format {version}; this layoutcts reads up to {FORMAT_VERSION}")
    return Table(name, content, ("format_version", *keys))


def quoted(text: str) -> str:
    """A TOML string that is also safe on a terminal. A lone surrogate, which TOML cannot hold, becomes U+FFFD."""
    escaped = re.sub("[\ud800-\udfff]", "\ufffd", text).replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(each if " " <= each <= "~" else _escape(ord(each)) for each in escaped) + '"'


def _escape(code: int) -> str:
    return f"\\u{code:04X}" if code <= 0xFFFF else f"\\U{code:08X}"
