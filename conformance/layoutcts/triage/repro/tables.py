"""A case's data, and the range of right results for each element, as C array text."""

import textwrap
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from layoutcts.cases.case import Case, operands
from layoutcts.formats.dtypes import DTYPES, DType
from layoutcts.formats.geometry import Geometry
from layoutcts.formats.numerics import Codes, Values, code_type, decode, encode
from layoutcts.formats.tensor import ANY, Tensor, geometry_of
from layoutcts.oracle.acceptance import INNER_ALLOWANCES, WIDENING_ALLOWANCES, wrong_elements
from layoutcts.oracle.reference import oracle_of
from layoutcts.runner.executions import data_of_run
from layoutcts.runner.staging import Answer

_ANYTHING = 2**63 - 1
_COMMENTED_ELEMENTS = 64


class TensorTable(NamedTuple):
    role: str
    tensor: Tensor
    dtype: DType
    geometry: Geometry | None  # None for `any`
    arrays: dict[str, str]  # some of initial, low and high; each has all the executions, end to end
    sum_count: int = 0  # of s32 values that follow the data; `arrays` then has them too

    @property
    def encoding(self) -> str:
        return "UNSIGNED" if self.dtype.lowest >= 0 else "SIGN_MAGNITUDE" if self.dtype.floating else "SIGNED"


def _ranks(codes: Codes, dtype: DType) -> Values:
    """Integers that are ordered as the values are; for an integer type, the values themselves. -0 is -1."""
    wide = codes.astype(np.uint64).astype(np.int64)
    if dtype.lowest >= 0:
        return wide
    if not dtype.floating:
        return decode(codes, dtype, np.int64)
    sign_bit = dtype.bits - 1
    magnitudes = wide & ((1 << sign_bit) - 1)
    return np.where(codes >> sign_bit, ~magnitudes, magnitudes)


def _right_range(answer: Answer, role: str, dtype: DType, allowances: frozenset[str]) -> tuple[Values, Values]:
    """The lowest and highest rank that the judge accepts, found by asking it about the codes at the edges."""
    oracle, expected = oracle_of(answer.case.op), answer.expected[role]
    bounds_under = cache(lambda granted: oracle.bounds(answer.case, answer.inputs, granted)[role])
    widest = bounds_under(allowances & frozenset(WIDENING_ALLOWANCES + INNER_ALLOWANCES))
    others = (widest.low, widest.high, 0.0, -0.0, 2147483520.0)
    edges = [expected, *(encode(np.broadcast_to(np.asarray(edge), expected.shape), dtype) for edge in others)]
    low = high = _ranks(expected, dtype)
    for edge in edges:
        for near in (edge, edge + 1, edge - 1):
            codes = near & 15 if dtype.bits == 4 else near
            right = ~wrong_elements(codes, expected, dtype, bounds_under, allowances)[0]
            ranks = np.where(right, _ranks(codes, dtype), low)
            low, high = np.minimum(low, ranks), np.maximum(high, ranks)
    free = widest.free | np.isnan(widest.low) | np.isnan(decode(expected, dtype))
    return np.where(free, -_ANYTHING, low), np.where(free, _ANYTHING, high)


def _array_text(arrays: Iterable[Values], dtype: DType) -> str:
    numbers = np.concatenate([array.reshape(-1) for array in arrays]).tolist() or [0]
    words = ("INT64_MIN" if n < -_ANYTHING else hex(n) if dtype.floating else str(n) for n in numbers)
    text = ", ".join(words)
    if dtype.floating and len(numbers) <= _COMMENTED_ELEMENTS:
        text = f"/* {', '.join(_value_text(number, dtype) for number in numbers)} */ {text}"
    return textwrap.fill(text, 116, initial_indent="    ", subsequent_indent="    ", break_on_hyphens=False)


def _value_text(rank: int, dtype: DType) -> str:
    if abs(rank) == _ANYTHING:
        return "any"
    magnitude = decode(np.array([max(rank, ~rank)], code_type(dtype)), dtype)[0]
    return f"{-magnitude if rank < 0 else magnitude:.9g}"


def tensor_tables(case: Case, allowances: frozenset[str], computed: bool) -> list[TensorTable]:
    runs = range(case.setup.runs if computed else 0)
    answers = [Answer(data_of_run(case, run)) for run in runs]
    tables = []
    for role, tensor in operands(case).items():
        dtype, arrays = DTYPES[tensor.dtype], {}
        is_output = bool(answers) and role in answers[0].expected
        if answers and (initial := answers[0].previous(role) if is_output else role) in answers[0].inputs:
            arrays["initial"] = _array_text((_ranks(answer.inputs[initial], dtype) for answer in answers), dtype)
        if is_output:
            lows, highs = zip(*(_right_range(answer, role, dtype, allowances) for answer in answers), strict=True)
            arrays["low"], arrays["high"] = _array_text(lows, dtype), _array_text(highs, dtype)
        geometry, sum_count = None if tensor.format == ANY else geometry_of(tensor), 0
        if is_output and geometry:
            found = (oracle_of(case.op).sums_after(case, role, each.expected[role], geometry) for each in answers)
            if sums := [vector for vector in found if vector is not None]:
                arrays["sums"], sum_count = _array_text(sums, DTYPES["s32"]), sums[0].size
        tables.append(TensorTable(role, tensor, dtype, geometry, arrays, sum_count))
    return tables
