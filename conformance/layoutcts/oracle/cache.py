"""A cache that is bounded by bytes, and whose hits cost one dictionary lookup."""

from collections.abc import Callable, Hashable
from typing import TypeVar

V = TypeVar("V")
_ENTRY_BYTES = 1024  # the key and the objects around the data


class ByteCache(dict[Hashable, V | None]):
    """`cache[key]` is None for what it lacks.

    There are two generations: when the young one is full it becomes the old one, and what is hit there moves back.
    """

    __slots__ = ("_bytes_of", "_limit", "_old", "_used")

    def __init__(self, budget: int, bytes_of: Callable[[V], int]) -> None:
        self._limit, self._used, self._bytes_of = budget // 2, 0, bytes_of
        self._old: dict[Hashable, V | None] = {}

    def __missing__(self, key: Hashable) -> V | None:
        value = self._old.pop(key, None)
        return None if value is None else self.put(key, value)

    def put(self, key: Hashable, value: V) -> V:
        if (size := self._bytes_of(value)) <= self._limit:
            if self._used + size > self._limit:
                self._old, self._used = self.copy(), 0
                self.clear()
            self[key] = value
            self._used += size + _ENTRY_BYTES
        return value
