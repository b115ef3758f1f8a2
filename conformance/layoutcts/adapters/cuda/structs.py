"""The structs of kernels/plans.h, and a kernel's launch."""

from functools import cache
from math import frexp
from pathlib import Path
from struct import pack
from typing import Any, NamedTuple

from layoutcts.formats.dtypes import DTYPES
from layoutcts.runner.native.declarations import ffi_for

KERNELS = Path(__file__).with_name("kernels")
ffi = ffi_for((KERNELS / "plans.h").read_text())
_KINDS = {"f32": "SINGLE", "f64": "DOUBLE", "e8m0": "POWER_OF_TWO", "boolean": "BOOLEAN"}


class Launch(NamedTuple):
    kernel: str
    blocks: int
    threads: int
    tables: bytes  # they go to the device's memory
    plan: bytes  # the kernel's struct, after the addresses that it starts with
    buffer_count: int  # how many buffers that struct has room for
    origins: tuple[int, ...]  # the bytes from the start of each buffer to where the plan counts from
    shared_bytes: int = 0

    def argument(self, addresses: list[int], tables: int) -> bytes:
        origins = [address + origin for address, origin in zip(addresses, self.origins, strict=True)]
        return pack(f"{len(origins)}Q{8 * (self.buffer_count - len(origins))}xQ", *origins, tables) + self.plan


@cache
def constant(name: str) -> int:
    return int(ffi.integer_const(name))


def packed(struct: str, fields: Any, start: str = "") -> bytes:
    """A struct's bytes, from the field `start` on."""
    return bytes(ffi.buffer(ffi.new(f"{struct} *", fields))[ffi.offsetof(struct, start) if start else 0 :])


@cache
def type_fields(name: str) -> dict[str, int]:
    dtype = DTYPES[name]
    kind = _KINDS.get(name, "NARROW" if dtype.floating else "INTEGER")
    fields = {"kind": constant(kind), "bits": dtype.bits}
    if kind == "INTEGER":
        fields |= {"lowest": int(dtype.lowest), "highest": int(dtype.highest)}
    if kind == "NARROW":
        fraction_bits, (significand, exponent) = dtype.precision - 1, frexp(dtype.highest)
        largest = ((exponent - 1 - dtype.lowest_exponent) << fraction_bits) + int(significand * 2**dtype.precision)
        fields |= {"fraction_bits": fraction_bits, "lowest_exponent": dtype.lowest_exponent}
        fields |= {"has_nan": dtype.has_nan, "largest_code": largest}
    return fields
