"""The element types, a row each."""

from typing import NamedTuple

from layoutcts.errors import UsageError, unknown


class DType(NamedTuple):
    name: str
    code: int  # in the C ABI, which numbers them as oneDNN does
    bits: int
    floating: bool
    lowest: float
    highest: float
    precision: int  # significant bits
    storage: str | None  # the NumPy type with the same codes
    has_nan: bool = False

    @property
    def integer(self) -> bool:
        return not self.floating and self.name != "boolean"

    @property
    def item_bytes(self) -> int:
        return max(1, self.bits // 8)

    @property
    def lowest_exponent(self) -> int:
        """Of a normal value of a signed float."""
        return 2 - (1 << self.bits - self.precision - 1)

    def byte_count(self, elements: int) -> int:
        return (elements * self.bits + 7) // 8


def _float(name: str, code: int, bits: int, highest: float, precision: int, storage: str | None) -> DType:
    return DType(name, code, bits, True, -highest, highest, precision, storage, has_nan=bits > 4)


def _integer(name: str, code: int, bits: int, storage: str | None) -> DType:
    precision = bits - name.startswith("s")
    return DType(name, code, bits, False, 2**precision - 2**bits, 2**precision - 1, precision, storage)


DTYPES = {
    dtype.name: dtype
    for dtype in (
        _float("f64", 7, 64, (2 - 2.0**-52) * 2.0**1023, 53, "float64"),
        _float("f32", 3, 32, (2 - 2.0**-23) * 2.0**127, 24, "float32"),
        _float("f16", 1, 16, 65504, 11, "float16"),
        _float("bf16", 2, 16, (2 - 2.0**-7) * 2.0**127, 8, None),
        _float("f8_e5m2", 9, 8, 57344, 3, None),
        _float("f8_e4m3", 10, 8, 448, 4, None),
        DType("e8m0", 13, 8, True, 2.0**-127, 2.0**127, 1, None, has_nan=True),
        _float("f4_e2m1", 14, 4, 6, 2, None),
        _float("f4_e3m0", 15, 4, 16, 1, None),
        _integer("s64", 16, 64, "int64"),
        _integer("s32", 4, 32, "int32"),
        _integer("s8", 5, 8, "int8"),
        _integer("u8", 6, 8, "uint8"),
        _integer("s4", 11, 4, None),
        _integer("u4", 12, 4, None),
        DType("boolean", 8, 8, False, 0, 1, 1, None),
    )
}

# OpenVINO's other types. A layout may have one, but no case does, and the ABI has no code for them.
LAYOUT_ONLY_DTYPES = {
    dtype.name: dtype
    for dtype in (
        *(_integer(name, 0, int(name[1:]), None) for name in ("u1", "u2", "u3", "u6", "s16", "u16", "u32", "u64")),
        DType("nf4", 0, 4, False, -1, 1, 24, None),  # an index into a table of 16 f32 values
    )
}

# Other vocabularies' names for the same types.
DTYPE_ALIASES = {
    "i64": "s64",
    "i32": "s32",
    "i16": "s16",
    "i8": "s8",
    "i4": "s4",
    "f8e5m2": "f8_e5m2",
    "f8e4m3": "f8_e4m3",
    "f8e8m0": "e8m0",
    "f4e2m1": "f4_e2m1",
}


def parse_dtype(name: str) -> DType:
    try:
        return DTYPES[DTYPE_ALIASES.get(name, name)]
    except KeyError:
        if DTYPE_ALIASES.get(name, name) in LAYOUT_ONLY_DTYPES:
            raise UsageError(f"no case has the type {name!r}; only `layoutcts layout` and its API take it") from None
        raise unknown("type", name, [*DTYPES, *DTYPE_ALIASES]) from None
