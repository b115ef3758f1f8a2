"""Input data: a table of codes, indexed by a counter-based hash. A released id keeps its bytes for good.

Only integer and exactly rounded operations go into a value, so it is the same on any machine and NumPy.
"""

from functools import lru_cache
from math import prod
from operator import attrgetter
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from layoutcts.formats.dtypes import DTYPES, DType
from layoutcts.formats.numerics import Codes, Values, code_type, convert, decode, encode, rounded
from layoutcts.formats.tags import Dims
from layoutcts.formats.tensor import Tensor
from layoutcts.oracle.cache import ByteCache

_TABLE_SIZE = 1 << 14
_SHORTEST_DRAW = 1 << 10
_PIECE = 1 << 14  # counters that are hashed together; they stay in the CPU's cache

# A shorter draw is the start of a longer one, so the longest of each kind is kept.
_longest_draws: ByteCache[Codes] = ByteCache(32 << 20, attrgetter("nbytes"))


def hashed(stream: int, count: int) -> NDArray[np.int64]:
    """32 well-mixed bits for each counter below `count`."""
    return np.concatenate([_piece(stream, start, count) for start in range(0, count or 1, _PIECE)])


def _piece(stream: int, start: int, count: int) -> NDArray[np.int64]:
    return _hashes(stream, start, _SHORTEST_DRAW if count <= _SHORTEST_DRAW else _PIECE)[: count - start]


@lru_cache(maxsize=64)
def _hashes(stream: int, start: int, length: int) -> NDArray[np.int64]:
    state = np.arange(start, start + length, dtype=np.uint32)
    state *= np.uint32(0x9E3779B1)
    state += np.uint32(stream)
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B)):
        state ^= state >> shift
        state *= np.uint32(factor)
    state ^= state >> 16
    return state.astype(np.int64)


class Pool(NamedTuple):
    """The values that an input is drawn from. Make one with the functions below."""

    kind: str
    arguments: tuple[Any, ...] = ()


def grid(low: float, high: float, step: float = 1) -> Pool:
    """The non-zero multiples of `step` in a range that the type holds exactly."""
    return Pool("grid", (low, high, step))


def sparse(low: int, high: int, one_in: int) -> Pool:
    """As `grid`, with zeros for all but one draw in so many."""
    return Pool("sparse", (low, high, one_in))


def choice(*values: float) -> Pool:
    """Those of the values that the type holds exactly. Repeat one to make it likelier."""
    return Pool("choice", values)


def shared_with(other: str) -> Pool:
    """As many different values as another type holds exactly too, so that a value tells where it came from."""
    return Pool("shared", (other,))


def precise(low: int, high: int, signed: bool = True) -> Pool:
    """Magnitudes from 2^low to 2^high with every bit of the significand in use, up to f32's 24."""
    return Pool("precise", (low, high, signed))


def edges(other: str) -> Pool:
    """In order: every code of a type up to 16 bits; of a wider one, the rounding boundaries of another type."""
    return Pool("edges", (other,))


def specials(other: str) -> Pool:
    """Zeros, infinities, NaN, subnormals, ties, and values at and beyond the limits of another type."""
    return Pool("specials", (other,))


class Draw(NamedTuple):
    """One input's data."""

    pool: Pool
    dtype: str
    dims: Dims
    stored_dims: Dims
    stream: int

    def codes(self) -> Codes:
        pool, dtype, dims, stored_dims, stream = self
        count, kind = prod(stored_dims), (pool, dtype, stream)
        longest = _longest_draws[kind]
        if longest is None or longest.size < count:
            step = max(_SHORTEST_DRAW, 1 << count.bit_length() >> 2)  # so that a slightly longer one finds it too
            longest = _longest_draws.put(kind, _drawn(*kind, count + -count % step))
        stored = longest[:count].reshape(stored_dims)
        return stored if dims == stored_dims else np.broadcast_to(stored, dims)


def _drawn(pool: Pool, dtype_name: str, stream: int, count: int) -> Codes:
    table = pool_table(pool, dtype_name)
    if pool.kind == "edges":
        codes = np.resize(np.roll(table, stream % table.size), count)
    else:
        codes = np.empty(count, table.dtype)
        for start in range(0, count, _PIECE):
            places = _piece(stream, start, count) * table.size
            places >>= 32
            table.take(places, out=codes[start : start + _PIECE], mode="clip")  # the default mode copies `out`
    codes.flags.writeable = False
    return codes


def draw(pool: Pool, tensor: Tensor, role: str, seed: int) -> Draw:
    return Draw(pool, tensor.dtype, tensor.dims, tensor.stored_dims, _stream(role, seed))


@lru_cache(maxsize=256)
def _stream(role: str, seed: int) -> int:
    return crc32(f"{role}:{seed}".encode())


@lru_cache(maxsize=1024)
def pool_table(pool: Pool, dtype_name: str) -> Codes:
    with np.errstate(all="ignore"):
        table: Codes = _TABLES[pool.kind](DTYPES[dtype_name], *pool.arguments)
    return table


def _all_codes(dtype: DType) -> Codes:
    return np.arange(2 if dtype.name == "boolean" else 1 << dtype.bits).astype(code_type(dtype))


def _exactly(values: Values, dtype: DType) -> Codes:
    if dtype.name == "boolean":
        return _all_codes(dtype)
    held = values[rounded(values, dtype) == values]
    return encode(held if held.size else np.array([1.0, 2.0]), dtype)


def _grid(dtype: DType, low: float, high: float, step: float) -> Codes:
    values = np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step
    return _exactly(values[values != 0], dtype)


def _sparse(dtype: DType, low: int, high: int, one_in: int) -> Codes:
    kept = _grid(dtype, low, high, 1)
    return np.concatenate((kept, np.zeros(kept.size * (one_in - 1), kept.dtype)))


def _choice(dtype: DType, *values: float) -> Codes:
    if len(values) == 1:
        return encode(np.array(values, np.float64), dtype)
    return _exactly(np.array(values, np.float64), dtype)


def _shared(dtype: DType, other_name: str) -> Codes:
    other = DTYPES[other_name]
    narrower = min(dtype, other, key=lambda candidate: candidate.bits)
    if narrower.bits <= 16:
        values = decode(_all_codes(narrower), narrower)
        values = values[(np.abs(values) >= 2.0**-6) & (np.abs(values) <= 2.0**15)]
    else:
        values = ((hashed(1, _TABLE_SIZE) >> 7) - 2**24 | 1) / (64.0 if dtype.floating and other.floating else 1.0)
    values = values[rounded(values, other) == values]
    if other.name == "boolean" and dtype.lowest <= 0:
        values = np.array([0.0, 1.0])
    return _exactly(values, dtype)


def _precise(dtype: DType, low: int, high: int, signed: bool) -> Codes:
    significands = (hashed(2, _TABLE_SIZE) >> 9 | 1 << 23).astype(np.float64)
    values = np.ldexp(significands, (hashed(3, _TABLE_SIZE) % (high - low) + low - 23).astype(np.int32))
    if signed and dtype.lowest < 0:
        values *= 1 - 2 * (hashed(4, _TABLE_SIZE) & 1)
    codes = encode(np.clip(values, dtype.lowest, dtype.highest), dtype)
    return _all_codes(dtype) if dtype.name == "boolean" else codes[decode(codes, dtype) != 0]


def _with_neighbours(codes: Codes, dtype: DType) -> Codes:
    near = np.concatenate((codes - 1, codes, codes + 1))
    return near & 15 if dtype.bits == 4 else near


def _distinct(codes: Codes) -> Codes:
    """In order. NumPy's own `unique` hashes integers, which is many times slower."""
    ordered = np.sort(codes)
    return np.asarray(ordered[np.append(True, ordered[1:] != ordered[:-1])])


def _edges(dtype: DType, other_name: str) -> Codes:
    if dtype.bits <= 16:
        return _all_codes(dtype)
    other = DTYPES[other_name]
    if other.bits <= 16:
        lower = np.unique(decode(_all_codes(other), other))
        lower = lower[np.isfinite(lower)]
        upper = np.append(lower[1:], 2 * lower[-1] - lower[-2])
    else:  # too many boundaries for all: a sample from every binade
        bits = (hashed(5, 4096).astype(np.uint64) << 32 | hashed(6, 4096).astype(np.uint64)) >> 64 - other.bits
        sample = bits if other.floating else bits >> (hashed(7, 4096) % other.bits).astype(np.uint64)
        lower, upper = (decode((sample + step).astype(code_type(other)), other) for step in (0, 1))
        lower, upper = lower[np.isfinite(lower + upper)], upper[np.isfinite(lower + upper)]
    middles = lower / 2 + upper / 2
    boundaries = _with_neighbours(encode(np.concatenate((middles, -middles)), dtype), dtype)
    return _distinct(np.concatenate((boundaries, encode(lower, dtype), _specials(dtype, other_name))))


def _specials(dtype: DType, other_name: str) -> Codes:
    if dtype.bits == 4 or dtype.name == "boolean":
        return _all_codes(dtype)
    other = DTYPES[other_name]
    limits = np.array([other.highest, other.lowest, dtype.highest, dtype.lowest], np.float64)
    half_step = limits * 2.0 ** -(other.precision + 1) if other.floating else 0.5
    tiny = decode(np.array([1], code_type(other)), other)[0]
    values = [0, 0.5, 1, 1.5, 2.5, tiny, tiny / 2, tiny * 1.5, 2**24 + 1, 2**24 + 3, 2**31, 2**32, 2**63, 1e30, np.inf]
    finite = np.concatenate((values, np.negative(values), limits, limits + half_step, limits + 1, limits * 2))
    codes = _with_neighbours(encode(finite, dtype), dtype)
    if dtype.has_nan:  # the hardware's default NaN differs between machines, so it is spelt out
        codes = np.append(codes, convert(np.array([0x7FC00000], np.uint32), DTYPES["f32"], dtype))
    return _distinct(codes)


_TABLES: dict[str, Any] = {
    "grid": _grid,
    "sparse": _sparse,
    "choice": _choice,
    "shared": _shared,
    "precise": _precise,
    "edges": _edges,
    "specials": _specials,
}
