"""Explicit padding: elements before and after the data in each dim."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import zip_longest

from layoutcts.errors import UsageError
from layoutcts.formats.tags import MAX_RANK, Dims

LARGEST = 2**63 - 1


def whole_number(value: object, what: str, lowest: int = 0) -> int:
    """Takes NumPy's integers too, but no float and no bool."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or not lowest <= operator.index(value) <= LARGEST:
        start = "-2^63" if lowest < -LARGEST else lowest
        raise UsageError(f"{what} must be a whole number from {start} to 2^63 - 1, not {value!r:.40}")
    return operator.index(value)


def extended(values: Dims, length: int, fill: int = 0) -> Dims:
    return values + (fill,) * (length - len(values))


def _amounts(values: Iterable[int], side: str) -> Dims:
    """Without trailing zeros, so that equal paddings are equal tuples."""
    amounts = [whole_number(value, f"the {side} padding of dim {dim}") for dim, value in enumerate(values)]
    if len(amounts) > MAX_RANK:
        raise UsageError(f"the {side} padding has {len(amounts)} amounts; the limit is {MAX_RANK}")
    while amounts and not amounts[-1]:
        amounts.pop()
    return tuple(amounts)


@dataclass(frozen=True, order=True, init=False)
class Padding:
    """Amounts in logical order; those left out are 0. One list pads both sides alike.

    Bit n of `dynamic_mask` says that the padding of dim n is known only at run time.
    """

    lower: Dims
    upper: Dims
    dynamic_mask: int

    def __init__(self, lower: Iterable[int] = (), upper: Iterable[int] | None = None, *, dynamic_mask: int = 0) -> None:
        object.__setattr__(self, "lower", _amounts(lower, "lower"))
        object.__setattr__(self, "upper", self.lower if upper is None else _amounts(upper, "upper"))
        object.__setattr__(self, "dynamic_mask", whole_number(dynamic_mask, "the dynamic mask"))
        if self.dynamic_mask >> MAX_RANK:
            raise UsageError(f"the dynamic mask {dynamic_mask:#b} has more than {MAX_RANK} bits")

    def __bool__(self) -> bool:
        """Whether some amount is above 0, whatever the mask."""
        return bool(self.lower or self.upper)

    @property
    def is_dynamic(self) -> bool:
        return bool(self.dynamic_mask)

    @property
    def rank(self) -> int:
        """The least rank that has every padded or masked dim."""
        return max(len(self.lower), len(self.upper), self.dynamic_mask.bit_length())

    def max(self, other: "Padding") -> "Padding":
        """The larger amount in each slot, with the masks joined."""
        lower, upper = (
            [max(pair) for pair in zip_longest(ours, theirs, fillvalue=0)]
            for ours, theirs in ((self.lower, other.lower), (self.upper, other.upper))
        )
        return Padding(lower, upper, dynamic_mask=self.dynamic_mask | other.dynamic_mask)
