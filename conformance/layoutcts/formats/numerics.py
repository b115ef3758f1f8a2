"""Strict numerics: between the codes that are stored and the values that they mean.

Codes are unsigned integers, one an element even for the 4-bit types.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layoutcts.formats.dtypes import DType

Codes = NDArray[Any]
Values = NDArray[Any]

_CODE_TYPES = {4: np.uint8, 8: np.uint8, 16: np.uint16, 32: np.uint32, 64: np.uint64}
_E3M0_MAGNITUDES = np.array([0, 0.25, 0.5, 1, 2, 4, 8, 16])


def code_type(dtype: DType) -> Any:
    return _CODE_TYPES[dtype.bits]


@cache
def _storage(name: str) -> Any:
    if hasattr(np, name):
        return getattr(np, name)
    import ml_dtypes

    return getattr(ml_dtypes, name)


def decode(codes: Codes, dtype: DType, into: Any = np.float64) -> Values:
    """The values of codes. In float64 that is exact, but for s64 beyond 2^53."""
    with np.errstate(invalid="ignore", over="ignore"):
        if dtype.storage:
            return codes.view(_storage(dtype.storage)).astype(into)
    if dtype.name == "boolean":
        return np.asarray(codes != 0).astype(into)
    return np.asarray(np.concatenate((_E3M0_MAGNITUDES, -_E3M0_MAGNITUDES)).astype(into)[codes])


def encode(values: Values, dtype: DType) -> Codes:
    """Round float32 or float64 values once, ties to even. NaN gives 0 in a type that has none."""
    with np.errstate(invalid="ignore", over="ignore"):
        if dtype.name == "boolean":
            return np.asarray(values != 0).astype(np.uint8)
        if not dtype.floating:
            return _encode_integer(values, dtype)
        if dtype.name == "e8m0":
            # Code 255 stands where 2^128 would, so overflow rounds to NaN by itself.
            codes = _nearest_code(values, 2.0 ** np.arange(-127, 129))
            return np.where(values > 0, codes, 255).astype(np.uint8)
        if dtype.bits == 4:
            values = np.clip(np.where(np.isnan(values), 0, values), dtype.lowest, dtype.highest)
        if dtype.storage is None:
            return (_nearest_code(np.abs(values), _E3M0_MAGNITUDES) | np.signbit(values) << 3).astype(np.uint8)
        if dtype.bits < 32 and values.dtype == np.float64:
            values = _round_to_odd(values)
        return values.astype(_storage(dtype.storage)).view(code_type(dtype))


def convert(codes: Codes, source: DType, target: DType) -> Codes:
    """One type's codes as another's: a same-type move keeps the bits, and integers never pass through a float."""
    if source == target:
        return codes
    if source.floating or (target.floating and source.bits < 64):
        return encode(decode(codes, source), target)
    integers = decode(codes, source, np.int64)
    if target.name == "boolean":
        return np.asarray(integers != 0).astype(np.uint8)
    if not target.floating:
        return _integer_codes(np.clip(integers, target.lowest, target.highest), target)
    if target.bits == 64:
        return encode(integers.astype(np.float64), target)
    # Fold the bits that float64 would round away into a sticky one, so that only the last rounding counts.
    sticky = (integers & ~0x7FF) | ((integers & 0x7FF != 0) << 11)
    return encode(np.where(np.abs(integers >> 53) > 1, sticky, integers).astype(np.float64), target)


def rounded(values: Values, dtype: DType) -> Values:
    """Values as the type would hold them."""
    return decode(encode(values, dtype), dtype)


def _encode_integer(values: Values, dtype: DType) -> Codes:
    whole = np.rint(values.astype(np.float64) if dtype.bits > 8 else values)
    whole = np.where(whole == whole, whole, 0)
    if dtype.bits == 64:
        inside = np.clip(whole, -(2.0**63), 2.0**63 - 1024).astype(np.int64)
        return _integer_codes(np.where(whole >= 2.0**63, dtype.highest, inside), dtype)
    return _integer_codes(np.minimum(np.maximum(whole, dtype.lowest), dtype.highest).astype(np.int32), dtype)


def _integer_codes(integers: Values, dtype: DType) -> Codes:
    return np.asarray(integers & 15 if dtype.bits == 4 else integers).astype(code_type(dtype))


def _nearest_code(values: Values, grid: Values) -> Codes:
    """The index of the nearest grid value; a tie goes to the even index."""
    middles = (grid[:-1] + grid[1:]) / 2
    below, above = np.searchsorted(middles, values, "left"), np.searchsorted(middles, values, "right")
    return np.where(below % 2 == 0, below, above)


def _round_to_odd(values: Values) -> Values:
    """To float32 in a way that leaves a later, narrower rounding correct. ml_dtypes would round twice."""
    nearest = values.astype(np.float32)
    truncated = nearest.view(np.uint32) - (np.abs(nearest) > np.abs(values)).astype(np.uint32)
    return np.asarray(truncated | (nearest != values).astype(np.uint32)).view(np.float32)
