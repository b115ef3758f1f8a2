"""A family's progress, in memory that outlives a crashed worker, so that the next one carries on.

The supervisor makes it before the backend may have loaded, so this module must not import NumPy.
"""

import mmap
import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import Any

MAX_FAMILY = 1 << 16
NO_RESERVE = 0x4000 if sys.platform == "linux" else 0  # MAP_NORESERVE, which the mmap module lacks before 3.13
_PHASE, _TICKS, _DONE, _LOG_BYTES, _NANOSECONDS, _WORKERS, _BATCH, _IN_ORACLE = range(8)


class Phase(IntEnum):
    LOADING = 0
    OPENING = 1
    IDLE = 2
    PREPARING = 3
    IN_CASE = 4
    IN_CALL = 5
    RETIRING = 6  # the worker asks to be replaced


def _shared(size: int) -> mmap.mmap:
    return mmap.mmap(-1, size, mmap.MAP_SHARED | mmap.MAP_ANON | NO_RESERVE)


class Logbook:
    """An outcome and a note's number for each case; the rare rest (new notes, failures) goes into a log."""

    def __init__(self) -> None:
        self._state = memoryview(_shared(64)).cast("q")
        self._outcomes = _shared(MAX_FAMILY)
        self._note_of = memoryview(_shared(4 * MAX_FAMILY)).cast("i")
        self._log = _shared(1 << 30)
        self._notes: dict[str, int] = {}

    @property
    def phase(self) -> Phase:
        return Phase(self._state[_PHASE])

    @phase.setter
    def phase(self, phase: Phase) -> None:
        self._state[_PHASE], self._state[_IN_ORACLE] = phase, False
        self.tick()

    @property
    def ticks(self) -> int:
        """Grows whenever the worker gets on."""
        return self._state[_TICKS]

    def tick(self) -> None:
        self._state[_TICKS] += 1

    @property
    def is_in_oracle(self) -> bool:
        return bool(self._state[_IN_ORACLE])

    @contextmanager
    def in_oracle(self) -> Iterator[None]:
        """The oracle can take far longer than a tuned kernel, and the backend must not answer for that."""
        self._state[_IN_ORACLE] = True
        try:
            yield
        finally:
            self.tick()
            self._state[_IN_ORACLE] = False

    @property
    def batch(self) -> int:
        """How many cases, from the next one on, are on a device together. Any of them may be the cause of a death."""
        return self._state[_BATCH]

    def set_batch(self, count: int) -> None:
        self._state[_BATCH] = count
        self.tick()

    def count_worker(self) -> int:
        """1 for the first."""
        self._state[_WORKERS] += 1
        return self._state[_WORKERS]

    @property
    def done(self) -> int:
        return self._state[_DONE]

    @property
    def backend_seconds(self) -> float:
        return self._state[_NANOSECONDS] / 1e9

    @property
    def is_empty(self) -> bool:
        return not self._state[_LOG_BYTES]

    def clear(self) -> None:
        self._state[_DONE] = self._state[_LOG_BYTES] = self._state[_NANOSECONDS] = self._note_of[0] = 0
        self._state[_BATCH] = 0
        self._notes = {"": 0}

    def reopen(self) -> list[tuple[str, Any]]:
        """Take over from a worker that has ended. Returns the log."""
        entries = list(self.entries())
        notes = ["", *(value for kind, value in entries if kind == "note")]
        self._notes = {note: number for number, note in enumerate(notes)}
        return entries

    def note(self, text: str) -> None:
        """Of the case that is running."""
        number = self._notes.get(text)
        if number is None:
            self.append("note", text)
            number = self._notes[text] = len(self._notes)
        self._note_of[self._state[_DONE]] = number

    def current_note(self) -> str:
        return list(self._notes)[self._note_of[self.done]]

    def finish_case(self, letter: str, backend_seconds: float) -> None:
        state = self._state
        done = state[_DONE]
        self._outcomes[done], self._note_of[done + 1] = ord(letter), 0
        state[_NANOSECONDS] += int(backend_seconds * 1e9)
        state[_DONE] = done + 1
        state[_TICKS] += 1

    def finished_cases(self) -> tuple[str, list[str], list[int]]:
        """Their letters, all the notes, and the number of each one's note."""
        return self._outcomes[: self.done].decode(), list(self._notes), self._note_of[: self.done].tolist()

    def append(self, kind: str, value: object) -> None:
        data, start = pickle.dumps((kind, value)), self._state[_LOG_BYTES]
        self._log[start : start + len(data)] = data
        self._state[_LOG_BYTES] = start + len(data)

    def entries(self) -> Iterator[tuple[str, Any]]:
        self._log.seek(0)
        while self._log.tell() < self._state[_LOG_BYTES]:
            yield pickle.load(self._log)
