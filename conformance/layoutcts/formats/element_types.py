"""Element types as a layout's user sees them: sizes, limits, classes and promotion."""

from dataclasses import dataclass

from layoutcts.errors import UsageError, unknown
from layoutcts.formats.dtypes import DTYPE_ALIASES, DTYPES, LAYOUT_ONLY_DTYPES, DType

DYNAMIC = "dynamic"  # a type that is not decided yet

_ROWS = DTYPES | LAYOUT_ONLY_DTYPES
_OPENVINO_NAMES = {ours: theirs for theirs, ours in DTYPE_ALIASES.items()}
_ON_GPU = {"s16": "f32", "u16": "f32", "f64": "f32", "u32": "s32", "u64": "s32", "boolean": "u8"}
_QUANTIZED_INTEGERS = ("s4", "s8", "u8", "s32", "nf4")
_PROMOTIONS = ("s4", "s8", "s16", "s32", "s64", "f16", "bf16", "f32", "f64")


@dataclass(frozen=True, order=True)
class ElementType:
    """A type by its oneDNN or OpenVINO name: `ElementType("i8") == ElementType("s8")`."""

    name: str

    def __post_init__(self) -> None:
        name = DTYPE_ALIASES.get(self.name, self.name)
        if name not in _ROWS and name != DYNAMIC:
            raise unknown("type", str(self.name), [*_ROWS, *DTYPE_ALIASES, DYNAMIC])
        object.__setattr__(self, "name", name)

    def __str__(self) -> str:
        return self.name

    @property
    def _row(self) -> DType:
        if self.name == DYNAMIC:
            raise UsageError("the type is `dynamic`, which has no size and no values yet")
        return _ROWS[self.name]

    @property
    def openvino_name(self) -> str:
        return _OPENVINO_NAMES.get(self.name, self.name)

    @property
    def gpu_type(self) -> "ElementType":
        """What OpenVINO's GPU plugin stores it as. That may lose values: ask `gpu_type.holds(...)`."""
        return ElementType(_ON_GPU.get(self.name, self.name))

    @property
    def bits(self) -> int:
        return self._row.bits

    @property
    def size(self) -> int:
        """Bytes an element."""
        if self.bits < 8:
            raise UsageError(f"an element of {self} has {self.bits} bits, which is no whole byte; use `bits`")
        return self.bits // 8

    @property
    def min(self) -> float:
        """The lowest finite value."""
        return self._row.lowest

    @property
    def max(self) -> float:
        """The highest finite value."""
        return self._row.highest

    @property
    def is_floating_point(self) -> bool:
        return self._row.floating

    @property
    def is_quantized(self) -> bool:
        """As OpenVINO classes types, which leaves out u4."""
        return self.name in _QUANTIZED_INTEGERS or (self.is_floating_point and self.bits <= 8)

    @property
    def is_i8_u8(self) -> bool:
        return self.name in ("s8", "u8")

    @property
    def is_i4_u4(self) -> bool:
        return self.name in ("s4", "u4")

    def byte_count(self, elements: int) -> int:
        return self._row.byte_count(elements)

    def holds(self, other: "ElementType") -> bool:
        """Whether every value of the other type is one of this type."""
        ours, theirs = self._row, other._row
        if ours == theirs:
            return True
        if ours.name == "nf4" or theirs.lowest < ours.lowest or theirs.highest > ours.highest:
            return False
        if not ours.floating:
            return not theirs.floating and theirs.name != "nf4"
        return theirs.precision <= ours.precision and _least_exponent(theirs) >= _least_exponent(ours)

    def wider(self, other: "ElementType") -> "ElementType":
        """The one of the two that holds the other, or else the narrowest usual type that holds both."""
        pair = sorted((self, other), key=lambda option: -option.bits)
        for option in (*pair, *map(ElementType, _PROMOTIONS)):
            if option.holds(self) and option.holds(other):
                return option
        raise UsageError(f"no type holds every value of both {self} and {other}")


def _least_exponent(dtype: DType) -> int:
    """Every value is a multiple of 2 to this power."""
    if dtype.name == "e8m0":
        return -127
    if dtype.name == "nf4":
        return -27  # its smallest magnitude is about 0.08, with 24 significant bits
    return dtype.lowest_exponent + 1 - dtype.precision if dtype.floating else 0
