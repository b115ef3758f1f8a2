"""The slow path: what is wrong with buffers whose bytes are not the expected ones, if anything is."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from itertools import zip_longest

import numpy as np

from layoutcts.cases.case import Case
from layoutcts.cases.outcomes import RULE_OF_REGION, Outcome
from layoutcts.formats.dtypes import DTYPES, DType
from layoutcts.formats.numerics import Codes, Values, code_type, decode, rounded
from layoutcts.formats.packing import GAP, PADDING, REGION_NAMES, Bytes, Placement
from layoutcts.oracle.acceptance import code_limits, wrong_elements
from layoutcts.oracle.intervals import Interval
from layoutcts.oracle.reference import oracle_of, sums_start
from layoutcts.results.records import Failure, Mismatch, failure_of
from layoutcts.runner.memory import Part
from layoutcts.runner.staging import Answer, Staged, Stager

SHOWN_PER_REGION = 4
_SUMS = "sums"  # counted apart, but data like any other
_SHARED_ELEMENTS = 1 << 15


def _bounds(answer: Answer, allowances: frozenset[str]) -> Mapping[str, Interval]:
    return oracle_of(answer.case.op).bounds(answer.case, answer.inputs, allowances)


_shared_bounds = lru_cache(maxsize=64)(_bounds)  # what misses the usual result in one layout mostly does in the next


def _is_small(answer: Answer) -> bool:
    return sum(codes.size for codes in (*answer.inputs.values(), *answer.expected.values())) <= _SHARED_ELEMENTS


def limits_of(stager: Stager, answer: Answer) -> Mapping[str, Part]:
    """The lowest and the highest codes of each output, with which the executor passes inexact results by itself."""
    if not answer.limits:
        with stager.in_oracle():
            bounds = (_shared_bounds if _is_small(answer) else _bounds)(answer, frozenset())
            for role, expected in answer.expected.items():
                dtype = DTYPES[answer.case.tensors[role].dtype]
                limits = code_limits(expected, bounds[role], dtype)
                answer.limits[role] = Part(np.ascontiguousarray(limits, code_type(dtype)))
    return answer.limits


def _shown(codes: Codes, position: int, dtype: DType) -> str:
    one = codes[position : position + 1]
    value = decode(one, dtype, np.float64 if dtype.floating else np.int64)[0]
    number = f"{value:.{17 if dtype.bits == 64 else 9}g}" if dtype.floating else str(value)
    return f"{number} (0x{int(one[0]):0{dtype.bits // 4}x})"


class Judgement:
    def __init__(self, stager: Stager, answer: Answer, declared: frozenset[str]) -> None:
        self._stager, self._answer, self._declared = stager, answer, declared
        self._widened_by = oracle_of(answer.case.op).WIDENED_BY
        self._bounds = _shared_bounds if _is_small(answer) else cache(_bounds)
        self.allowances: set[str] = set()
        self._counts: Counter[tuple[str, str]] = Counter()
        self._mismatches: list[Mismatch] = []

    def examine(self, staged: Staged, frame: Bytes) -> None:
        """Judge one buffer. `frame` is what it holds, framed as its images are."""
        image = staged.after or staged.before
        margin, end = image.margin, frame.size - image.margin
        self._bytes(staged, "guard", frame[:margin], image.frame[:margin], -margin)
        self._bytes(staged, "guard", frame[end:], image.frame[end:], image.size)
        if staged.is_output and staged.geometry:
            self._output(staged, self._stager.placement(staged.geometry, staged.dtype), frame[margin:end], image.body)
        elif staged.after:
            self._bytes(staged, "input", frame[margin:end], image.body, 0)

    def _bytes(self, staged: Staged, region: str, actual: Bytes, expected: Bytes, start: int) -> None:
        wrong = np.flatnonzero(actual != expected)
        self._counts[staged.role, region] += wrong.size
        for byte in wrong[:SHOWN_PER_REGION].tolist():
            self._add(staged.role, region, None, start + byte, f"0x{expected[byte]:02x}", f"0x{actual[byte]:02x}")

    def _add(self, role: str, region: str, at: list[int] | None, byte: int, expected: str, actual: str) -> None:
        self._mismatches.append(
            Mismatch(role=role, region=region, coordinate=at, byte_offset=byte, expected=expected, actual=actual)
        )

    def _output(self, staged: Staged, placement: Placement, body: Bytes, expected_body: Bytes) -> None:
        role, dtype = staged.role, staged.dtype
        actual, expected = placement.units(body), placement.units(expected_body)
        differs = actual != expected
        if differs[placement.offsets].any():
            self._data(staged, placement, actual)
            differs[placement.offsets] = False
        if differs.any():
            regions = placement.regions()
            for region in (PADDING, GAP):
                wrong = np.flatnonzero(differs & (regions == region))
                self._counts[role, REGION_NAMES[region]] += wrong.size
                first = wrong[:SHOWN_PER_REGION]
                indices = placement.padding_indices(first) if region == PADDING and first.size else []
                for position, index in zip_longest(first.tolist(), indices):
                    shown = _shown(expected, position, dtype), _shown(actual, position, dtype)
                    self._add(role, REGION_NAMES[region], index, placement.byte_offset(position), *shown)
        end, case = placement.image_bytes, self._answer.case
        # Sums are those of the values that were stored, so that a wrong or differently rounded one counts only once.
        sums = (
            oracle_of(case.op).sums_after(case, role, placement.unpack(body), placement.geometry)
            if case.params.text
            else None
        )
        gap_end = body.size if sums is None else sums_start(end)
        self._bytes(staged, "gap", body[end:gap_end], expected_body[end:gap_end], end)
        if sums is not None:
            self._sums(role, body[gap_end:].copy().view(np.int32), sums, gap_end)

    def _sums(self, role: str, actual: Values, expected: Values, start: int) -> None:
        wrong = np.flatnonzero(actual != expected)
        self._counts[role, _SUMS] += wrong.size
        for index in wrong[:SHOWN_PER_REGION].tolist():
            self._add(role, "data", None, start + 4 * index, str(expected[index]), str(actual[index]))

    def _data(self, staged: Staged, placement: Placement, units: Codes) -> None:
        role, dtype, dims = staged.role, staged.dtype, placement.geometry.dims
        actual, expected = units[placement.offsets], self._answer.expected[role].reshape(-1)
        unusual = np.flatnonzero(actual != expected)
        actual, expected = actual[unusual], expected[unusual]

        @cache
        def their_bounds(allowances: frozenset[str]) -> Interval:
            return self._bounds(self._answer, allowances)[role].at(dims, unusual)

        mask, used, bounds = wrong_elements(
            actual, expected, dtype, lambda granted: their_bounds(granted & self._widened_by), self._declared
        )
        self.allowances |= used
        wrong = np.flatnonzero(mask)
        self._counts[role, "data"] += wrong.size
        for index in wrong[:SHOWN_PER_REGION].tolist():
            coordinate = [int(part) for part in np.unravel_index(unusual[index], dims)]
            wanted = _shown(expected, index, dtype) + _range_text(bounds, index, dtype)
            byte = placement.byte_offset(int(placement.offsets[unusual[index]]))
            self._add(role, "data", coordinate, byte, wanted, _shown(actual, index, dtype))

    def failure(self, case: Case, kernel: str) -> Failure | None:
        counts = +self._counts
        wrong = {"data" if region == _SUMS else region for _, region in counts}
        regions = [region for region in RULE_OF_REGION if region in wrong]
        if not regions:
            return None
        message = "; ".join(self._summary(role, region, count) for (role, region), count in counts.items())
        failure = failure_of(case, Outcome.FAILED, RULE_OF_REGION[regions[0]], kernel, message)
        failure["regions"], failure["mismatches"] = regions, self._mismatches
        return failure

    def _summary(self, role: str, region: str, count: int) -> str:
        if region == "data":
            return f"{count} of {self._answer.expected[role].size} elements of {role} are wrong"
        return {
            _SUMS: f"{count} of the sums after {role} are wrong",
            "padding": f"{count} padding elements of {role} are not zero",
            "gap": f"{count} elements in the gaps of {role} changed",
            "guard": f"{count} bytes outside {role} changed",
            "input": f"{count} bytes of the input {role} changed",
        }[region]


def _range_text(bounds: Interval, index: int, dtype: DType) -> str:
    ends: Values = rounded(np.array([bounds.low[index], bounds.high[index]]), dtype)
    return f", or {ends[0]:.9g} to {ends[1]:.9g}" if ends[0] < ends[1] else ""


def judge(
    stager: Stager, answer: Answer, declared: frozenset[str], staged: Iterable[Staged], frames: Mapping[str, Bytes]
) -> Judgement:
    """`frames` holds the buffers that differ from their expected images."""
    judgement = Judgement(stager, answer, declared)
    with stager.in_oracle():
        for buffer in staged:
            if buffer.role in frames:
                judgement.examine(buffer, frames[buffer.role])
    return judgement
