"""A cache that is bounded by bytes, and whose hits cost one dictionary lookup."""

from collections.abc import Hashable
from typing import Generic, TypeVar

V = TypeVar("V")
_ENTRY_BYTES = 1024  # the key and the objects around the data


class ByteCache(Generic[V]):
    """Two generations: when the young one is full it becomes the old one, and what is hit there moves back."""

    def __init__(self, budget: int) -> None:
        self._limit, self._used = budget // 2, 0
        self._young: dict[Hashable, tuple[V, int]] = {}
        self._old: dict[Hashable, tuple[V, int]] = {}

    def get(self, key: Hashable) -> V | None:
        if entry := self._young.get(key):
            return entry[0]
        if entry := self._old.pop(key, None):
            return self.put(key, *entry)
        return None

    def put(self, key: Hashable, value: V, size: int) -> V:
        if size <= self._limit:
            if self._used + size > self._limit:
                self._old, self._young, self._used = self._young, {}, 0
            self._young[key] = value, size
            self._used += size + _ENTRY_BYTES
        return value
