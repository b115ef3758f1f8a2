"""The data and the reference of all three normalisations.

They are one operation on an array of four dims: batch, group, channel within the group, and position.
"""

from collections.abc import Callable
from functools import cached_property
from math import prod
from typing import Generic, NamedTuple

import numpy as np

from layoutcts.cases.case import Case
from layoutcts.cases.operands import BACKWARD
from layoutcts.cases.registry import operation
from layoutcts.formats.dtypes import DTYPES
from layoutcts.formats.numerics import Codes, Values, encode
from layoutcts.formats.tags import Dims
from layoutcts.oracle import data
from layoutcts.oracle.arithmetic import N
from layoutcts.oracle.attributes import Evaluation, attribute_sources, leaky
from layoutcts.oracle.intervals import NOWHERE, UNIT_ROUNDOFF, Interval, accumulation_error
from layoutcts.oracle.reference import Source

_STEPS = 8 * UNIT_ROUNDOFF  # the roundings of the formula itself, however it is bracketed
_OVER_A_CHANNEL = (0, 3)

# With the usual eps, these variances have exact roots. No normalised value is 0, where a fused relu would be in doubt.
_EXACT = {
    "mean": data.choice(*(odd / 8 for odd in range(-23, 24, 2))),
    "variance": data.choice(3 / 16, 15 / 16, 63 / 16, 255 / 16),
    "scale": data.choice(-3, -2, -1.5, -0.5, 0.5, 1.5, 2, 2.5, 3),
    "shift": data.choice(*(odd / 128 for odd in range(-255, 256, 6))),
    "diff_dst": data.grid(-4, 6),
    "src1": data.grid(-3, 3),
}


def _view(case: Case) -> tuple[Dims, tuple[int, ...]]:
    """The four dims, and those over which the statistics run."""
    dims = case.tensors["src"].dims
    if case.op == "layer_norm":
        return (prod(dims[:-1]), 1, dims[-1], 1), (2, 3)
    groups = case.params.get("groups")
    if groups is None:
        return (dims[0], dims[1], 1, prod(dims[2:])), (0, 2, 3)
    return (dims[0], groups, dims[1] // groups, prod(dims[2:])), (2, 3)


def _folded(dims: Dims, axes: tuple[int, ...]) -> Dims:
    return tuple([1 if axis in axes else size for axis, size in enumerate(dims)])


class VariedSets(NamedTuple):
    """Noise with a centre and a spread for each set, or else the statistics of all large sets would be alike."""

    noise: data.Draw  # of f32
    dtype: str
    view: Dims
    axes: tuple[int, ...]

    def codes(self) -> Codes:
        dtype, sets = DTYPES[self.dtype], _folded(self.view, self.axes)
        bits = data.hashed(self.noise.stream ^ 1, prod(sets)).reshape(sets)
        spread, centre = 1 + bits % 3, (bits >> 8) % 17 - 8
        unit = 0.25 if dtype.floating else 1.0
        values: Values = self.noise.codes().view(np.float32).reshape(self.view) * (spread * unit)
        values += centre * unit
        values = values if dtype.lowest < 0 else np.abs(values) + 1
        stored = values.reshape(self.noise.dims)[tuple(map(slice, self.noise.stored_dims))]
        codes = encode(stored, dtype)  # no value reaches 34, and a type whose range ends earlier saturates
        return codes if codes.shape == self.noise.dims else np.broadcast_to(codes, self.noise.dims)


def sources(case: Case) -> dict[str, Source]:
    is_exact, seed, src = case.setup.data == "exact", case.setup.seed, case.tensors["src"]
    noise = data.draw(data.grid(-6, 6) if is_exact else data.precise(-1, 3), src._replace(dtype="f32"), "src", seed)
    found: dict[str, Source] = {"src": VariedSets(noise, src.dtype, *_view(case))}
    for role in _EXACT.keys() & case.tensors.keys() - set(operation(case.op).outputs(case)):
        pool = _EXACT[role] if is_exact else data.precise(-2, 2, signed=role != "variance")
        found[role] = data.draw(pool, case.tensors[role], role, seed)
    return {**found, **attribute_sources(case)}


class _Normalization(Generic[N]):
    """Values in float64, and how far from them f32 may land. An error is worked out only if bounds are wanted."""

    def __init__(self, problem: Evaluation[N]) -> None:
        self.problem, self.case = problem, problem.case
        self.view, self.axes = _view(self.case)
        self.count = prod(self.view[axis] for axis in self.axes)
        self.is_given = self.case.variant == BACKWARD or problem.params["global_stats"]
        self.is_centred = not problem.params.get("rms")
        self.eps = float(np.float32(problem.params["eps"]))
        self.x = self.input("src", self.view)
        channels, sets = _folded(self.view, _OVER_A_CHANNEL), _folded(self.view, self.axes)
        self.scale, self.shift = self.input("scale", channels, 1), self.input("shift", channels)
        self.mean = self.input("mean", sets) if self.is_given or not self.is_centred else self.average(self.x)
        centred = self.x - self.mean
        self.variance = self.input("variance", sets) if self.is_given else self.average(centred * centred)
        self.factor = 1 / np.sqrt(self.variance + self.eps)
        self.normal = centred * self.factor

    def input(self, role: str, dims: Dims, absent: float = 0) -> Values:
        return self.problem.values(role).reshape(dims) if role in self.problem.inputs else np.array(absent, ndmin=4)

    def average(self, values: Values) -> Values:
        return np.asarray(values.sum(self.axes, keepdims=True) / np.float64(self.count))

    def about(self, role: str, value: Values, error: Callable[[], Values]) -> N:
        """With the dims of a role. It is free where the error has no bound."""
        math, dims = self.problem.math, self.case.tensors[role].dims

        def bounds(_: Interval) -> Interval:
            radius = error()
            low, high, bounded = (value - radius).reshape(dims), (value + radius).reshape(dims), np.isfinite(radius)
            return Interval(
                low, high, NOWHERE if bounded.all() else ~np.broadcast_to(bounded, value.shape).reshape(dims)
            )

        return math.derived(math.constant(0), lambda _: value.reshape(dims), bounds)

    @cached_property
    def _sum_error(self) -> float:
        return 0 if self.is_given else accumulation_error(self.count + 3)

    def mean_error(self) -> Values:
        return self.average(np.abs(self.x)) * self._sum_error * self.is_centred

    def variance_error(self) -> Values:
        return np.asarray(4 * self._sum_error * (self.variance + self.mean**2))

    @cached_property
    def reach(self) -> Values:
        """How large the terms of a normalised value are before they cancel."""
        return np.asarray((np.abs(self.x) + np.abs(self.mean)) * self.factor)

    def result_error(self) -> Values:
        growth = 1 / np.sqrt(1 - self.variance_error() * self.factor**2)  # of the factor, at the least variance
        moved = np.abs(self.normal) * (growth - 1) + (self.mean_error() * self.factor + _STEPS * self.reach) * growth
        return np.asarray(np.abs(self.scale) * moved + _STEPS * np.abs(self.shift))

    def forward(self) -> dict[str, N]:
        problem, math, fused = self.problem, self.problem.math, self.problem.params.get("fused", "none")
        result = self.about("dst", self.scale * self.normal + self.shift, self.result_error)
        if fused == "add_relu":
            result = math.add(result, problem.load("src1"))
        if fused != "none":
            result = leaky(math, result, math.constant(0))
        found = {"dst": problem.finished(problem.scaled(result, "src"))}
        statistics = (("mean", self.mean, self.mean_error), ("variance", self.variance, self.variance_error))
        return found | {
            row[0]: self.about(*row) for row in statistics if row[0] in self.case.tensors and not self.is_given
        }

    def _passed_gradient(self) -> tuple[Values, Values]:
        """diff_dst behind a fused relu; and for each channel 0, or Inf if it is in doubt what the relu cut."""
        gradient = self.input("diff_dst", self.view)
        if self.problem.params.get("fused", "none") == "none":
            return gradient, np.zeros(1)
        result = self.scale * self.normal + self.shift + self.input("src1", self.view)
        in_doubt = ~(np.abs(result) > self.result_error()).all(_OVER_A_CHANNEL, keepdims=True)  # NaN is in doubt too
        return np.where(result > 0, gradient, 0), np.where(in_doubt, np.inf, 0)

    def backward(self) -> dict[str, N]:
        gradient, doubt = self._passed_gradient()
        scaled, flows = gradient * self.scale, not self.problem.params["global_stats"]
        through_statistics = self.average(scaled) * self.is_centred + self.normal * self.average(scaled * self.normal)

        def data_error() -> Values:
            size = np.abs(scaled)
            sums = (self.average(size) + self.reach * self.average(size * self.reach)) * flows
            return np.asarray(self.factor * (2 * _STEPS * size + accumulation_error(self.count + 24) * sums) + doubt)

        def channel_sum(terms: Values) -> Values:
            return np.asarray(terms.sum(_OVER_A_CHANNEL, keepdims=True))

        rounding = accumulation_error(self.view[0] * self.view[3] + 8)
        results: dict[str, tuple[Values, Callable[[], Values]]] = {
            "diff_src": (self.factor * (scaled - through_statistics if flows else scaled), data_error),
            "diff_src1": (gradient, lambda: doubt),
            "diff_scale": (
                channel_sum(gradient * self.normal),
                lambda: rounding * channel_sum(np.abs(gradient) * self.reach) + doubt,
            ),
            "diff_shift": (channel_sum(gradient), lambda: rounding * channel_sum(np.abs(gradient)) + doubt),
        }
        return {role: self.about(role, *result) for role, result in results.items() if role in self.case.tensors}


def evaluate(problem: Evaluation[N]) -> dict[str, N]:
    normalization = _Normalization(problem)
    return normalization.backward() if problem.case.variant == BACKWARD else normalization.forward()
