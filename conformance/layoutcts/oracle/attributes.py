"""Scales, zero points and post-ops: their data, and their part in a reference."""

from collections.abc import Mapping
from typing import Generic

import numpy as np

from layoutcts.cases.case import COMPARISONS, NO_ATTRS, Case, PostOp, groups_of, operands, quantization_dims
from layoutcts.cases.registry import operation
from layoutcts.formats.dtypes import DTYPES
from layoutcts.formats.numerics import Codes, Values, decode
from layoutcts.oracle.arithmetic import Arithmetic, N
from layoutcts.oracle.data import Draw, Pool, choice, draw, grid, precise
from layoutcts.oracle.eltwise import TRANSCENDENTAL

CONDITIONS = choice(0, 0, 0, 0, 0, 0, 1, 1, -1, 2, 127, -128)
DIVISORS = choice(-4, -2, -1, -0.5, 0.25, 0.5, 1, 2, 4, 8)

# No scale is 1, and no two operands draw from the same set, so that one cannot stand in for another.
_FIRST_SCALES = choice(0.5, 0.75, 1.25, 1.5, 1.75, 2.5, 3)
_RESULT_SCALES = choice(0.25, 2, 4, 8)
_OTHER_SCALES = choice(0.125, 0.375, 0.625, 0.875, 1.125, 1.375, 2.25)
_POWERS_OF_TWO = choice(0.125, 0.25, 0.5, 2, 4)  # for a type that holds too few of the others


def attribute_sources(case: Case) -> dict[str, Draw]:
    """The data of every operand that the attributes add, and of the result if a sum reads it."""
    if case.attrs == NO_ATTRS:
        return {}
    op = operation(case.op)
    pools: dict[str, Pool] = {}
    tensors = operands(case)
    for role, _, value in case.attrs.scales:
        drawn = _RESULT_SCALES if role == op.result else _FIRST_SCALES if role == op.roles[0] else _OTHER_SCALES
        if tensors[f"scales_{role}"].dtype == "e8m0" and role != op.result:
            drawn = _POWERS_OF_TWO
        if case.setup.data == "precise":
            drawn = precise(-2, 2, signed=False)
        pools[f"scales_{role}"] = drawn if value is None else choice(value)
    for role, _, value in case.attrs.zero_points:
        pools[f"zero_points_{role}"] = grid(-4, 7) if value is None else choice(value)
    for index, post_op in enumerate(case.attrs.post_ops):
        if post_op.operand:
            small = post_op.name in (*COMPARISONS, "mul", "prelu")
            pools[f"post{index}"] = (
                DIVISORS if post_op.name == "div" else grid(-3, 3, 0.5) if small else grid(-12, 20, 0.5)
            )
        if post_op.condition:
            pools[f"post{index}_condition"] = CONDITIONS
    if case.attrs.has_sum and not case.setup.inplace:
        # Beyond 127, so that an old u8 read as s8 shows.
        pools[op.result] = grid(1, 160) if case.tensors[op.result].dtype == "u8" else grid(-24, 24, 0.5)
    return {role: draw(pool, tensors[role], role, case.setup.seed) for role, pool in pools.items()}


def spread(values: Values, groups: tuple[int, ...]) -> Values:
    """From a value for each group to one for each of its members."""
    for dim, group in enumerate(groups):
        if group > 1:
            values = values.repeat(group, dim)
    return values


def has_transcendental(case: Case) -> bool:
    return bool(case.attrs.post_ops) and any(post_op.name in TRANSCENDENTAL for post_op in case.attrs.post_ops)


class Evaluation(Generic[N]):
    """A case's inputs in one arithmetic."""

    def __init__(self, math: Arithmetic[N], case: Case, inputs: Mapping[str, Codes]) -> None:
        self.math, self.case, self.params, self.inputs = math, case, case.params, inputs
        self._op, self._operands, self._is_plain = operation(case.op), operands(case), case.attrs == NO_ATTRS

    def values(self, role: str) -> Values:
        """An input as plain float64 numbers."""
        return decode(self.inputs[role], DTYPES[self._operands[role].dtype])

    def load(self, role: str) -> N:
        return self.math.load(self.inputs[role], self._operands[role].dtype)

    def _parameter_codes(self, kind: str, role: str) -> Codes | None:
        for named, mask, _ in getattr(self.case.attrs, kind):
            if named == role:
                codes = self.inputs[f"{kind}_{role}"].reshape(quantization_dims(self.case, kind, role, mask))
                return spread(codes, groups_of(self.case, kind, role, mask))
        return None

    def parameter(self, kind: str, role: str, shape: tuple[int, ...] | None = None) -> N | None:
        """A tensor's `scales` or `zero_points`, shaped to broadcast against it."""
        if (codes := self._parameter_codes(kind, role)) is None:
            return None
        return self.math.load(codes.reshape(shape or codes.shape), self._operands[f"{kind}_{role}"].dtype)

    def parameter_values(self, kind: str, role: str) -> Values | None:
        """The same as plain float64 numbers."""
        codes = self._parameter_codes(kind, role)
        return None if codes is None else decode(codes, DTYPES[self._operands[f"{kind}_{role}"].dtype])

    def shifted(self, role: str) -> N:
        """An input less its zero point."""
        zero_point = self.parameter("zero_points", role)
        return self.load(role) if zero_point is None else self.math.sub(self.load(role), zero_point)

    def scaled(self, value: N, role: str) -> N:
        scale = self.parameter("scales", role)
        return value if scale is None else self.math.mul(value, scale)

    def dequantized(self, role: str) -> N:
        return self.load(role) if self._is_plain else self.scaled(self.shifted(role), role)

    def finished(self, value: N) -> N:
        """After the post-ops, and the result's scale and zero point."""
        if self._is_plain:
            return value
        for index, post_op in enumerate(self.case.attrs.post_ops):
            value = self._post_op(value, index, post_op)
        if (scale := self.parameter("scales", self._op.result)) is not None:
            value = self.math.unscale(value, scale)
        if (zero_point := self.parameter("zero_points", self._op.result)) is not None:
            value = self.math.add(value, zero_point)
        return value

    def _post_op(self, x: N, index: int, post_op: PostOp) -> N:
        math = self.math
        if post_op.name == "sum":
            own = self._operands[self._op.result].dtype
            dtype = post_op.dtype if post_op.dtype and DTYPES[post_op.dtype].bits == DTYPES[own].bits else own
            shared = self._op.in_place(self.case) if self.case.setup.inplace else None
            old = math.load(self.inputs[shared[0] if shared else self._op.result], dtype)
            shifted = math.sub(old, math.constant(post_op.beta))
            return math.add(x, math.mul(shifted, math.constant(post_op.alpha)))
        if post_op.operand is None:
            return eltwise(math, post_op, x)
        operand = self.load(f"post{index}")
        if post_op.name == "prelu":
            return leaky(math, x, operand)
        if post_op.name == "select":
            return math.select(self.load(f"post{index}_condition"), x, operand)
        return math.binary(post_op.name, x, operand)


def leaky(math: Arithmetic[N], x: N, slope: N) -> N:
    return math.select(math.binary("gt", x, math.constant(0)), x, math.mul(x, slope))


def eltwise(math: Arithmetic[N], post_op: PostOp, x: N) -> N:
    name, alpha, beta = post_op.name, math.constant(post_op.alpha), math.constant(post_op.beta)
    if name in TRANSCENDENTAL:
        return math.transcendental(name, x, float(np.float32(post_op.alpha)), float(np.float32(post_op.beta)))
    if name == "relu":
        return leaky(math, x, alpha)
    if name == "square":
        return math.mul(x, x)
    if name == "abs":
        return math.magnitude(x)
    if name in ("sqrt", "round"):
        return math.rounded(np.sqrt if name == "sqrt" else np.rint, x)
    if name in ("clip", "clip_v2"):
        return math.clamped(x, alpha, beta)
    linear = math.add(math.mul(x, alpha), beta)
    if name == "linear":
        return linear
    gate = math.clamped(linear, math.constant(0), math.constant(1))
    return gate if name == "hardsigmoid" else math.mul(x, gate)
