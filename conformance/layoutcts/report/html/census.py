"""Outcomes counted by kernel, tags, types and broadcast. Memory grows with those, not with the cases."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import count
from typing import Any

from layoutcts.cases.ids import operation_of
from layoutcts.cases.outcomes import FAILING, Outcome
from layoutcts.formats.dtypes import DTYPES
from layoutcts.report.html.cells import cells_of
from layoutcts.results.records import PACKED_NOTE, Record

# The four counts of a cell share one integer, so that counting a case is one addition.
KINDS = ("passed", "failing", "waived", "unsupported")
_BITS = 40
_LETTERS_OF_KINDS = (Outcome.PASSED, FAILING, Outcome.WAIVED, Outcome.UNSUPPORTED)  # a refusal is no support
_WEIGHTS = {str(letter): 1 << _BITS * kind for kind, letters in enumerate(_LETTERS_OF_KINDS) for letter in letters}
_KEPT_KERNELS = 200  # of an operation; a backend may put a shape into every name

_TYPE_ORDER = {name: place for place, name in enumerate(DTYPES)}

# By (operation, subject, the rows' role, the columns' role, rank or 0, row), then by column.
_Rows = defaultdict[tuple[str, str, str, str, int, str], defaultdict[str, int]]


def unpacked(packed: int) -> list[int]:
    """A count for each of KINDS."""
    return [(packed >> _BITS * kind) % (1 << _BITS) for kind in range(len(KINDS))]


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
        self.kernels: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._rows: _Rows = defaultdict(lambda: defaultdict(int))

    def add(self, record: Record) -> None:
        rows, notes = self._rows, Counter[tuple[str, int, str]]()
        for text, letter, note in zip(record.ids, record.outcomes, record.note_of, strict=True):
            if weight := _WEIGHTS.get(letter):
                notes[operation_of(text), note, letter] += 1
                for cell in cells_of(text):
                    rows[cell[:6]][cell[6]] += weight
        for (op, note, letter), cases in notes.items():
            if letter != Outcome.UNSUPPORTED:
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
