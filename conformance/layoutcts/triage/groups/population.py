"""The features of many cases at once. Each is worked out once for all the cases that agree in the parts it reads."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from hashlib import blake2b
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from layoutcts.cases.features import (
    CASE_FEATURES,
    POST,
    TENSOR,
    Feature,
    Parts,
    aspect_of,
    feature_named,
    parameters_by_name,
    tensor_in_id,
)
from layoutcts.cases.ids import is_tensor_field
from layoutcts.cases.selectors import Condition, Term
from layoutcts.cases.tensor_features import Aspect, Reader, Value, Values
from layoutcts.triage.groups.ids import Ids

Numbers = NDArray[Any]

_MOST_DIRECT_KEYS = 1 << 22  # for more, sorting is quicker than a table


class Coded(NamedTuple):
    """Case i has `distinct[indices[i]]`."""

    distinct: list[Any]
    indices: Numbers


def coded(items: Sequence[Any]) -> Coded:
    numbers: dict[Any, int] = defaultdict(count().__next__)
    indices = np.fromiter(map(numbers.__getitem__, items), np.int32, len(items))
    return Coded(list(numbers), indices)


def _renumbered(keys: Numbers) -> tuple[Numbers, Numbers]:
    """Equal keys get one number, counting from 0. Also the place of one key for each number."""
    if keys.max(initial=0) > _MOST_DIRECT_KEYS:
        numbers = np.unique(keys, return_inverse=True)[1].astype(np.int32)
    else:
        used = np.zeros(keys.max(initial=0) + 1, bool)
        used[keys] = True
        numbers = (np.cumsum(used, dtype=np.int32) - 1)[keys]
    examples = np.zeros(numbers.max(initial=-1) + 1, np.int32)
    examples[numbers] = np.arange(len(numbers), dtype=np.int32)
    return numbers, examples


def _combinations(size: int, parts: Iterable[Numbers]) -> tuple[Numbers, Numbers]:
    """As `_renumbered`, for keys of several parts."""
    keys, bound = np.zeros(size, np.int64), 1
    for part in parts:
        if bound > size:
            numbers, examples = _renumbered(keys)
            keys, bound = numbers.astype(np.int64), len(examples)
        choices = int(part.max(initial=0)) + 1
        keys, bound = keys * choices + part, bound * choices
    return _renumbered(keys)


def _rows(columns: Sequence[Coded], places: Numbers) -> Iterable[tuple[Any, ...]]:
    lists = [[distinct[index] for index in indices[places].tolist()] for distinct, indices in columns]
    return zip(*lists, strict=True) if lists else [()] * len(places)


def _standing_for(text: str, aspect: Aspect) -> str:
    """One tensor for all that have the same dims, or the same layout."""
    if aspect == "dims":
        return f"f32:any:{aspect_of(text, aspect)}"
    return f"f32:{aspect_of(text, aspect)}" if aspect == "layout" else text


@cache
def _remembering(readers: tuple[Reader, ...]) -> Callable[[str | None], tuple[Value | Values, ...]]:
    """Roles and kernels share many of their tensors, so each is read once."""

    @lru_cache(maxsize=1 << 15)
    def read_all(text: str | None) -> tuple[Value | Values, ...]:
        tensor = text and tensor_in_id(text)
        return tuple([read(tensor) if tensor else () for read in readers])

    return read_all


def _of_tensors(features: list[Feature], texts: Iterable[str | None]) -> Iterator[Coded]:
    rows = list(map(_remembering(tuple(filter(None, (feature.of_tensor for feature in features)))), texts))
    for place in range(len(features)):
        distinct, indices = coded([row[place] for row in rows])
        yield Coded([value if isinstance(value, tuple) else (value,) for value in distinct], indices)


def _of_fields(features: list[Feature], keys: list[str], rows: Iterable[tuple[str | None, ...]]) -> Iterator[Coded]:
    """A row at a time, so that its fields are parsed once."""
    numbers: list[dict[Values, int]] = [defaultdict(count().__next__) for _ in features]
    readers = [(feature.values, own) for feature, own in zip(features, numbers, strict=True)]
    found = array("i")
    for row in rows:
        fields = {key: text for key, text in zip(keys, row, strict=True) if text is not None}
        found.extend([number_of[read(fields)] for read, number_of in readers])
    return map(Coded, map(list, numbers), np.reshape(found, (-1, len(features))).T)


class Population:
    """Cases, as a column for each field of their ids. A case that lacks a field has None there."""

    def __init__(self, size: int, fields: dict[str, Coded]) -> None:
        self.size, self._fields = size, fields
        self.roles = [
            key for key, column in fields.items() if any(is_tensor_field(key, text or "") for text in column.distinct)
        ]
        self.parameters = [key for key in fields if key in parameters_by_name() and key not in CASE_FEATURES]
        self.subjects = self.roles + [POST] * ("post_ops" in fields)
        self._known: dict[str, Coded] = {}
        self._aspects: dict[tuple[str, Aspect], Numbers] = {}

    @classmethod
    def of(cls, ids: Ids) -> "Population":
        texts: dict[str, list[str | None]] = defaultdict(lambda: [None])
        keys: dict[str, int] = defaultdict(count().__next__)
        key_of, index_of = np.empty((2, len(ids.number_of)), np.int32)
        for field, number in ids.number_of.items():
            key, _, text = field.partition("=")
            key_of[number], index_of[number] = keys[key], len(texts[key])
            texts[key].append(text)
        numbers = np.asarray(ids.numbers)
        rows, field_keys = np.repeat(np.arange(len(ids), dtype=np.int32), ids.lengths), key_of[numbers]
        fields = {}
        for key, number in keys.items():
            here, indices = field_keys == number, np.zeros(len(ids), np.min_scalar_type(len(texts[key])))
            indices[rows[here]] = index_of[numbers[here]]
            fields[key] = Coded(texts[key], indices)
        return cls(len(ids), fields)

    @cached_property
    def fingerprints(self) -> Numbers:
        """A 64-bit hash of each id, which is the same in every process."""
        total = np.zeros(self.size, np.uint64)
        for key, (texts, indices) in self._fields.items():
            hashes = (
                bytes(8) if text is None else blake2b(f"{key}={text}".encode(), digest_size=8).digest()
                for text in texts
            )
            total += np.frombuffer(b"".join(hashes), "<u8")[indices]
        return total

    def part(self, rows: Numbers) -> "Population":
        fields = {}
        for key, (texts, indices) in self._fields.items():
            chosen = indices[rows]
            numbers, examples = _renumbered(chosen.astype(np.int32))
            if (used := [texts[index] for index in chosen[examples].tolist()]) != [None]:
                fields[key] = Coded(used, numbers.astype(indices.dtype))
        return Population(len(rows), fields)

    def followed_by(self, other: "Population") -> "Population":
        fields = {}
        for key in {**self._fields, **other._fields}:
            first, second = (each._fields.get(key, Coded([None], np.zeros(each.size, int))) for each in (self, other))
            texts, numbers = coded(first.distinct + second.distinct)
            own, others = numbers[: len(first.distinct)], numbers[len(first.distinct) :]
            fields[key] = Coded(texts, np.concatenate([own[first.indices], others[second.indices]]))
        return Population(self.size + other.size, fields)

    def _aspect(self, key: str, aspect: Aspect) -> Numbers:
        texts, indices = self._fields[key]
        if (key, aspect) not in self._aspects:
            self._aspects[key, aspect] = coded([text and aspect_of(text, aspect) for text in texts]).indices
        return self._aspects[key, aspect][indices]

    def study(self, names: Iterable[str]) -> None:
        """Work out several features together, which is quicker than one by one."""
        alike: dict[Parts, list[str]] = defaultdict(list)
        for name in names:
            if name not in self._known:
                alike[feature_named(name).reads].append(name)
        for reads, members in alike.items():
            parts = [
                (key, aspect)
                for subject, aspect in reads
                for key in (self.roles if subject == TENSOR else self._fields.keys() & {subject})
            ]
            classes, examples = _combinations(self.size, (self._aspect(*part) for part in parts))
            keys = [key for key, _ in parts]
            rows = _rows([self._fields[key] for key in keys], examples)
            features = list(map(feature_named, members))
            if len(keys) == 1 and all(feature.of_tensor for feature in features):
                columns = _of_tensors(features, (text and _standing_for(text, parts[0][1]) for (text,) in rows))
            else:
                columns = _of_fields(features, keys, rows)
            for name, (distinct, indices) in zip(members, columns, strict=True):
                self._known[name] = Coded(distinct, indices.astype(np.min_scalar_type(len(distinct)))[classes])

    def values(self, name: str) -> Coded:
        subject, _, rest = name.partition(".")
        if subject == TENSOR and name not in self._known:
            columns = [self.values(f"{each}.{rest}") for each in self.subjects]
            classes, examples = _combinations(self.size, (column.indices for column in columns))
            distinct, numbers = coded([tuple(sorted(set().union(*row))) for row in _rows(columns, examples)])
            self._known[name] = Coded(distinct, numbers[classes])
        if name not in self._known:
            self.study([name])
        return self._known[name]

    def _holds(self, term: Term) -> Numbers:
        columns = [self.values(term.feature), self.values(term.other or term.feature)]
        classes, examples = _combinations(self.size, (column.indices for column in columns))
        return np.array([term.accepts(*row) for row in _rows(columns, examples)], bool)[classes]

    def meeting(self, condition: Condition) -> Numbers:
        """The places of the cases for which it holds."""
        rows, left = np.arange(self.size), self
        for term in sorted(condition.terms, key=_dearness):
            if len(rows):
                kept = np.flatnonzero(left._holds(term))
                rows, left = rows[kept], left.part(kept)
        return rows


def _dearness(term: Term) -> int:
    """Most cases share their types and tags with many others, fewer their dims, and few a whole layout."""
    reads = feature_named(term.feature.replace(f"{TENSOR}.", "t0.")).reads
    return sum({"layout": 4, "dims": 1}.get(aspect, 0) * (3 if key == TENSOR else 1) for key, aspect in reads)
