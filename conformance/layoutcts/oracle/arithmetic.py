"""The steps that references are written in. Each reference runs on points, and on intervals after a mismatch."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np

from layoutcts.formats.dtypes import DTYPES
from layoutcts.formats.numerics import Codes, Values, decode
from layoutcts.oracle.eltwise import TRANSCENDENTAL

N = TypeVar("N")

UFUNCS: dict[str, Any] = {
    "add": np.add,
    "mul": np.multiply,
    "max": np.maximum,
    "min": np.minimum,
    "div": np.divide,
    "sub": np.subtract,
    "ge": np.greater_equal,
    "gt": np.greater,
    "le": np.less_equal,
    "lt": np.less,
    "eq": np.equal,
    "ne": np.not_equal,
}


class Arithmetic(ABC, Generic[N]):
    """`N` is an array of numbers, or of intervals."""

    @abstractmethod
    def load(self, codes: Codes, dtype: str) -> N: ...

    @abstractmethod
    def exactly(self, values: Values) -> N:
        """Numbers that are known exactly, and which a kernel may round to f32."""

    @abstractmethod
    def binary(self, algorithm: str, left: N, right: N) -> N: ...

    @abstractmethod
    def select(self, condition: N, chosen: N, otherwise: N) -> N: ...

    @abstractmethod
    def rounded(self, function: Callable[[Values], Values], x: N) -> N:
        """A rising function that f32 rounds correctly."""

    @abstractmethod
    def transcendental(self, algorithm: str, x: N, alpha: float, beta: float) -> N: ...

    @abstractmethod
    def unscale(self, x: N, scale: N) -> N:
        """Division by a dst scale."""

    @abstractmethod
    def dot(self, left: Values, right: Values, integers: bool) -> N:
        """The product of two exactly known float64 matrices, accumulated in f32 or exactly."""

    @abstractmethod
    def total(self, x: N, axes: tuple[int, ...], keep_dims: bool = True) -> N:
        """A sum in f32 or wider, in any order."""

    @abstractmethod
    def rearranged(self, function: Callable[..., Values], *arrays: N) -> N:
        """A function that only moves, copies or picks the largest or smallest of elements, or adds constant ones."""

    @abstractmethod
    def either(self, usual: N, *others: N) -> N:
        """The results of several ways to compute one thing, all of which are allowed."""

    @abstractmethod
    def unless(self, undefined: Values, x: N) -> N:
        """Any result is allowed where the mask is set."""

    @abstractmethod
    def derived(self, x: N, usual: Callable[[Values], Values], bounds: Callable[[Any], Any]) -> N:
        """A step with a bound of its own: `usual` takes float64 numbers, and `bounds` an Interval."""

    def constant(self, value: float) -> N:
        return self.exactly(np.array(value, np.float32))

    def add(self, left: N, right: N) -> N:
        return self.binary("add", left, right)

    def sub(self, left: N, right: N) -> N:
        return self.binary("sub", left, right)

    def mul(self, left: N, right: N) -> N:
        return self.binary("mul", left, right)

    def magnitude(self, x: N) -> N:
        return self.binary("max", x, self.mul(x, self.constant(-1)))

    def clamped(self, x: N, low: N, high: N) -> N:
        return self.binary("min", self.binary("max", x, low), high)

    def divided(self, x: N, divisor: N) -> N:
        """A quotient, or a product with the reciprocal."""
        return self.either(self.binary("div", x, divisor), self.mul(x, self.binary("div", self.constant(1), divisor)))

    def scale_twice(self, x: N, first: N, second: N) -> N:
        """A product of three, in any order."""
        orders = ((x, first, second), (x, second, first), (first, second, x))
        return self.either(*(self.mul(self.mul(a, b), c) for a, b, c in orders))


class Points(Arithmetic[Values]):
    """Plain f32 arithmetic in the order written: one of the results that are allowed."""

    def load(self, codes: Codes, dtype: str) -> Values:
        return codes.view(np.float32) if dtype == "f32" else decode(codes, DTYPES[dtype], np.float32)

    def exactly(self, values: Values) -> Values:
        return np.asarray(values, np.float32)

    def binary(self, algorithm: str, left: Values, right: Values) -> Values:
        return np.asarray(UFUNCS[algorithm](left, right), np.float32)

    def select(self, condition: Values, chosen: Values, otherwise: Values) -> Values:
        return np.where(condition != 0, chosen, otherwise)

    def rounded(self, function: Callable[[Values], Values], x: Values) -> Values:
        return function(x)

    def transcendental(self, algorithm: str, x: Values, alpha: float, beta: float) -> Values:
        return TRANSCENDENTAL[algorithm](x.astype(np.float64), alpha, beta).astype(np.float32)

    def unscale(self, x: Values, scale: Values) -> Values:
        return self.binary("div", x, scale)

    def dot(self, left: Values, right: Values, integers: bool) -> Values:
        return np.asarray(left @ right + 0.0, np.float32)

    def total(self, x: Values, axes: tuple[int, ...], keep_dims: bool = True) -> Values:
        return np.asarray(x.sum(axes, np.float64, keepdims=keep_dims), np.float32)

    def rearranged(self, function: Callable[..., Values], *arrays: Values) -> Values:
        return np.asarray(function(*arrays), np.float32)

    def either(self, usual: Values, *others: Values) -> Values:
        return usual

    def divided(self, x: Values, divisor: Values) -> Values:
        return self.binary("div", x, divisor)

    def scale_twice(self, x: Values, first: Values, second: Values) -> Values:
        return self.mul(self.mul(x, first), second)

    def unless(self, undefined: Values, x: Values) -> Values:
        return x

    def derived(self, x: Values, usual: Callable[[Values], Values], bounds: Callable[[Any], Any]) -> Values:
        return np.asarray(usual(x.astype(np.float64)), np.float32)


POINTS = Points()
