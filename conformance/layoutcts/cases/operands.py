"""How an operation declares its operands: what each is called, its named axes, and which way its data flows."""

import re
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, lru_cache
from math import prod

from layoutcts.cases.case import WORKSPACE, Case

MAX_REPEATS = 256

# The usual passes. `forward` is that of training, which may keep something for the backward pass.
FORWARD, INFERENCE, BACKWARD = PASSES = ("forward", "inference", "backward")
FORWARDS = (FORWARD, INFERENCE)


@dataclass(frozen=True)
class Operand:
    """`axes` names the dims, as `n c *i`. Equal names have equal sizes, and a `*` stands for any number of dims.

    A first axis such as `g?` may be left out, and then has size 1. The size of `g.c` is the product of g and c.
    """

    role: str
    axes: str
    meaning: str = ""
    _: KW_ONLY
    only: tuple[str, ...] = ()  # the variants that have it, unless all do
    reversed_in: tuple[str, ...] = ()  # the passes in which it holds its gradient, which flows the other way
    given_with: str = ""  # a flag that makes this output an input
    needed: bool | Callable[[Case], bool] = True
    dtype: str = "f32"  # its usual type, where it is in no slot
    broadcasts: bool = False  # any dim may be 1, and is then repeated
    is_addend: bool = False  # it is only added to a sum of products, as a bias is; diagnoses use that
    repeated: bool = False  # there may be more: `src`, `src1`, `src2`...
    own_size_along: str = ""  # a parameter that names the dim in which the repeats may differ
    derived: bool = False  # the operation's `derive` gives its dims
    in_place_of: str = ""  # the input whose buffer this output may take

    @cached_property
    def opaque(self) -> bool:
        """Its size and contents are the backend's own, and only the memory around it is judged."""
        return self.role == WORKSPACE

    def is_output(self, variant: str) -> bool:
        return isinstance(self, Out) != (variant in self.reversed_in)

    def is_written(self, case: Case) -> bool:
        return self.is_output(case.variant) and not (self.given_with and case.params[self.given_with])

    def is_in(self, variant: str) -> bool:
        return not self.only or variant in self.only

    def is_needed(self, case: Case) -> bool:
        return self.is_in(case.variant) and (self.needed(case) if callable(self.needed) else self.needed)

    def repeat(self, index: int) -> str:
        return f"{self.role}{index or ''}"

    def index_of(self, role: str) -> int | None:
        """Which of its repeats a role is, if any."""
        match = re.fullmatch(rf"{self.role}([1-9][0-9]{{0,3}})?", role)
        return int(match[1] or 0) if match and (self.repeated or not match[1]) else None

    def names(self, starred: int, rank: int = 0) -> tuple[str, ...]:
        """With the optional axis only for a tensor whose rank has room for it."""
        names = expanded(self.axes.replace("?", ""), starred)
        return names[1:] if self.optional_axis and rank < len(names) else names

    @cached_property
    def optional_axis(self) -> str:
        return self.axes.partition("?")[0] if "?" in self.axes else ""

    @cached_property
    def fixed_rank(self) -> int:
        """Its rank without the starred dims and the optional one."""
        return len(self.axes.split()) - self.is_starred - bool(self.optional_axis)

    @cached_property
    def is_starred(self) -> bool:
        return "*" in self.axes


class In(Operand):
    """An operand that is read."""


class Out(Operand):
    """An operand that is written."""


def product_size(name: str, sizes: Mapping[str, int]) -> int:
    """Of an axis such as `g.c`."""
    return sizes[name] if name in sizes else prod([sizes.get(factor, 1) for factor in name.split(".")])


@lru_cache(maxsize=1024)
def expanded(axes: str, starred: int) -> tuple[str, ...]:
    """The name of each dim: `n *i` with two starred dims is n, i0 and i1."""
    names: list[str] = []
    for name in axes.split():
        names += [f"{name[1:]}{index}" for index in range(starred)] if name[0] == "*" else [name]
    return tuple(names)
