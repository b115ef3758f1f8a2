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


def code_type(dtype: DType) -> Any:
    return _CODE_TYPES[dtype.bits]


@cache
def _value_table(dtype: DType) -> Values:
    """The value of every code, for a type that NumPy lacks. ml_dtypes has most, but takes a second to import."""
    codes = np.arange(1 << dtype.bits)
    if dtype.name == "boolean":
        return np.asarray(codes != 0, np.float64)
    if not dtype.floating:
        return np.where(codes > dtype.highest, codes - codes.size, codes).astype(np.float64)
    if dtype.name == "e8m0":
        return np.append(np.ldexp(1.0, codes[:-1] - 127), np.nan)
    fraction_bits = dtype.precision - 1
    field, fraction = np.divmod(codes[: codes.size // 2], 1 << fraction_bits)
    significand = fraction + ((field > 0) << fraction_bits)
    magnitudes = np.ldexp(
        significand.astype(np.float64), np.maximum(field - 1, 0) + dtype.lowest_exponent - fraction_bits
    )
    beyond = np.flatnonzero(magnitudes > dtype.highest)
    magnitudes[beyond] = np.nan
    if beyond.size > 1:  # a type with a single such code spends it on NaN
        magnitudes[beyond[0]] = np.inf
    return np.concatenate((magnitudes, -magnitudes))


@cache
def _typed_table(dtype: DType, into: Any) -> Values:
    with np.errstate(invalid="ignore", over="ignore"):
        return _value_table(dtype).astype(into)


def decode(codes: Codes, dtype: DType, into: Any = np.float64) -> Values:
    """The values of codes. In float64 that is exact, but for s64 beyond 2^53."""
    if dtype.name == "bf16":
        values = np.asarray(codes.astype(np.uint32) << 16).view(np.float32)
        return values if into is np.float32 else _cast(values, into)
    if not dtype.storage:
        return np.asarray(_typed_table(dtype, into).take(codes))
    stored = codes.view(dtype.storage)
    return _cast(stored, into) if dtype.floating else stored.astype(into)


@np.errstate(invalid="ignore", over="ignore")
def _cast(values: Values, into: Any) -> Values:
    return values.astype(into)


def has_nan(codes: Codes, dtype: DType) -> bool:
    values = codes.view(dtype.storage) if dtype.storage else decode(codes, dtype, np.float32)
    return bool(np.count_nonzero(np.isnan(values)))


def encode(values: Values, dtype: DType) -> Codes:
    """Round float32 or float64 values once, ties to even. NaN gives 0 in a type that has none."""
    if dtype.name == "f32" and values.dtype == np.float32:
        return np.array(values, order="C").view(np.uint32)
    return _encode(values, dtype)


@np.errstate(invalid="ignore", over="ignore")
def _encode(values: Values, dtype: DType) -> Codes:
    if dtype.name == "boolean":
        return np.asarray(values != 0).astype(np.uint8)
    if not dtype.floating:
        return _encode_integer(values, dtype)
    if dtype.storage:
        stored: Codes = values.astype(dtype.storage).view(code_type(dtype))
        return stored
    if dtype.name == "e8m0":
        # Code 255 stands where 2^128 would, so overflow rounds to NaN by itself.
        codes = _nearest_code(values, np.ldexp(1.0, np.arange(-127, 129)))
        return np.where(values > 0, codes, 255).astype(np.uint8)
    return _encode_narrow_float(values, dtype)


def _encode_narrow_float(values: Values, dtype: DType) -> Codes:
    """By way of more bits, of which the last says whether any were lost. So only the last rounding counts."""
    near = values.astype(np.float32, copy=False)
    bits = near.view(np.uint32)
    if near is not values:
        bits = bits - (np.abs(near) > np.abs(values)) | (near != values)
    if dtype.bits <= 8:
        return np.asarray(_code_table(dtype).take(bits >> 16 | (bits & 0xFFFF != 0)))
    codes = np.asarray(bits + (bits >> 16 & 1) + np.uint32(0x7FFF) >> 16).astype(np.uint16)
    codes[np.isnan(near)] = 0x7FFF
    return codes


@cache
def _code_table(dtype: DType) -> Codes:
    """For each value of bf16, its code in a float type of up to 8 bits."""
    values = (np.arange(1 << 16, dtype=np.uint32) << 16).view(np.float32)
    sign, nan = 1 << dtype.bits - 1, np.isnan(values)
    magnitudes = np.where(nan, 0, np.minimum(np.abs(values, dtype=np.float64), 2.0 * dtype.highest))
    if dtype.precision == 1:
        codes = _nearest_code(magnitudes, _value_table(dtype)[:sign])
    else:
        fraction_bits, lowest = dtype.precision - 1, dtype.lowest_exponent
        exponents = np.frexp(np.maximum(magnitudes, 2.0**lowest))[1] - 1
        significands = np.rint(np.ldexp(magnitudes, fraction_bits - exponents)).astype(np.int32)
        codes = np.minimum((exponents - lowest << fraction_bits) + significands, _overflow_code(dtype))
    if dtype.has_nan:
        codes = np.where(nan, sign - 1, codes)
    return np.asarray(codes | (np.signbit(values) & ~nan) * sign).astype(code_type(dtype))


@cache
def _overflow_code(dtype: DType) -> int:
    """Inf where the type has it, else NaN, else the largest value."""
    return int(np.flatnonzero(_value_table(dtype) == dtype.highest)[0]) + dtype.has_nan


def convert(codes: Codes, source: DType, target: DType) -> Codes:
    """One type's codes as another's: a same-type move keeps the bits, and integers never pass through a float."""
    if source == target:
        return codes
    if source.name == "f32":
        return encode(codes.view(np.float32), target)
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
    inexact = (integers > 2**53) | (integers < -(2**53))
    return encode(np.where(inexact, sticky, integers).astype(np.float64), target)


def rounded(values: Values, dtype: DType) -> Values:
    """Values as the type would hold them."""
    return decode(encode(values, dtype), dtype)


def _encode_integer(values: Values, dtype: DType) -> Codes:
    whole = np.rint(values.astype(np.float64) if dtype.bits > 8 else values)
    if np.count_nonzero(nan := np.isnan(whole)):
        whole = np.where(nan, 0, whole)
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
