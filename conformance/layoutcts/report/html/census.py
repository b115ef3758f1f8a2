"""Outcomes counted by operation, kernel, tags, types and broadcast. Memory grows with those, not with the cases."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import count
from sys import intern
from typing import Any

from layoutcts.cases.outcomes import FAILING, PASSING, Outcome
from layoutcts.formats.dtypes import DTYPES
from layoutcts.formats.tags import LETTERS
from layoutcts.results.records import PACKED_NOTE, Record

# The four counts of a cell share one integer, so that counting a case is one addition.
KINDS = ("passed", "failing", "waived", "unsupported")
_BITS = 40
_LETTERS_OF_KINDS = (PASSING, FAILING, Outcome.WAIVED, Outcome.UNSUPPORTED)
_WEIGHTS = {str(letter): 1 << _BITS * kind for kind, letters in enumerate(_LETTERS_OF_KINDS) for letter in letters}
_KEPT_KERNELS = 200  # of an operation; a backend may put a shape into every name

# Parsing a million ids in full would take a minute. maps.js has the same reading, for the failures of a cell.
_TENSOR = r"=(\w+):(strides|\w+)[^:/]*:?([0-9x]*)[^/]*"
_USUAL = re.compile(
    rf"(\w+)[^/]*(?:/src{_TENSOR})?(?:/(src1|weights){_TENSOR})?(?:/(?:src2|bias)=[^/]*)?(?:/dst{_TENSOR})?", re.ASCII
)
_NUMBERED = re.compile(rf"/t[0-9]+{_TENSOR}", re.ASCII)
_TYPE_ORDER = {name: place for place, name in enumerate(DTYPES)}

# By (operation, subject, the rows' role, the columns' role, rank or 0, row), then by column.
_Rows = defaultdict[tuple[str, str, str, str, int, str], defaultdict[str, int]]


def unpacked(packed: int) -> list[int]:
    """A count for each of KINDS."""
    return [packed >> _BITS * kind & (1 << _BITS) - 1 for kind in range(len(KINDS))]


@lru_cache(maxsize=16384)
def _broadcast(dims: str, whole: str) -> str:
    """The dims' letters, with 1 for each that is repeated."""
    sizes = zip(LETTERS, dims.split("x"), whole.split("x"), strict=False)
    return intern("".join("1" if size == "1" != full else letter for letter, size, full in sizes))


def _tag_order(tag: str) -> tuple[Any, ...]:
    """Plain tags first, then by their blocks, so that the tags of one kernel lie together."""
    blocks = re.findall(r"([0-9]+)([a-z])", tag)
    return tag not in ("any", "strides", "scalar"), len(blocks), [(dim, int(size)) for size, dim in blocks], tag.lower()


_ORDERS: dict[str, Any] = {
    "tags": _tag_order,
    "types": lambda name: (_TYPE_ORDER.get(name, len(DTYPES)), name),
    "broadcasts": lambda label: (label.count("1"), label),
}


class Census:
    def __init__(self) -> None:
        self.operations: defaultdict[str, int] = defaultdict(int)
        self.kernels: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._rows: _Rows = defaultdict(lambda: defaultdict(int))

    def add(self, record: Record) -> None:
        rows, notes, idle = self._rows, Counter[tuple[str, int, str]](), str(Outcome.PASSED_IDLE)
        for text, letter, note in zip(record.ids, record.outcomes, record.note_of, strict=True):
            if not (weight := _WEIGHTS.get(letter)) or not (match := _USUAL.match(text)):
                continue
            op, src_type, src_tag, src_dims, role, other_type, other_tag, other_dims, dst_type, dst_tag, dst_dims = (
                match.groups()
            )
            notes[op, note, letter] += 1
            if letter == idle:  # in a map, a right refusal would read as support
                continue
            first, last = "src", "dst"
            if not src_type:
                if not (numbered := _NUMBERED.findall(text)):
                    continue
                first, last = "first tensor", "last tensor"
                (src_type, src_tag, src_dims), (dst_type, dst_tag, _) = numbered[0], numbered[-1]
            rank = src_dims.count("x") + 1
            if role:
                rows[op, "tags", first, role, rank, src_tag][intern(other_tag)] += weight
                rows[op, "types", first, role, 0, src_type][other_type] += weight
            if dst_type:
                rows[op, "tags", first, last, rank, src_tag][intern(dst_tag)] += weight
                rows[op, "types", first, last, 0, src_type][dst_type] += weight
                if role == "src1":
                    row = rows[op, "broadcasts", first, role, rank, _broadcast(src_dims, dst_dims)]
                    row[_broadcast(other_dims, dst_dims)] += weight
        for (op, note, letter), cases in notes.items():
            self.operations[op] += cases * _WEIGHTS[letter]
            if letter not in (Outcome.UNSUPPORTED, Outcome.PASSED_IDLE):
                kernels, name = self.kernels[op], record.notes[note].removesuffix(PACKED_NOTE) or "(unnamed)"
                kept = name in kernels or len(kernels) < _KEPT_KERNELS
                kernels[name if kept else "(others)"] += cases * _WEIGHTS[letter]

    def matrices(self) -> Iterator[dict[str, Any]]:
        """Cells go row by row: each lies `steps[i]` after the last, and has the counts `palette[cells[i]]`."""
        by_matrix: dict[tuple[str, str, str, str, int], dict[str, dict[str, int]]] = defaultdict(dict)
        for key, row in self._rows.items():
            by_matrix[key[:5]][key[5]] = row
        for (op, subject, row_role, column_role, rank), rows in sorted(by_matrix.items()):
            labels = sorted(rows, key=_ORDERS[subject])
            columns = sorted({column for row in rows.values() for column in row}, key=_ORDERS[subject])
            place_of = {column: place for place, column in enumerate(columns)}
            palette: dict[int, int] = defaultdict(count().__next__)
            steps, cells, previous = [], [], 0
            for number, label in enumerate(labels):
                start = number * len(columns)
                for place, packed in sorted((start + place_of[column], each) for column, each in rows[label].items()):
                    steps.append(place - previous)
                    cells.append(palette[packed])
                    previous = place
            yield {
                "op": op,
                "subject": subject,
                "roles": [row_role, column_role],
                "rank": rank,
                "rows": labels,
                "columns": columns,
                "steps": steps,
                "cells": cells,
                "palette": list(map(unpacked, palette)),
            }
