"""The data and the reference of convolution and deconvolution. Each pass is a matrix product for each group."""

from collections.abc import Callable
from math import prod
from typing import Generic

import numpy as np

from layoutcts.cases.case import Case
from layoutcts.cases.constraints import shapes_of
from layoutcts.cases.operands import FORWARDS
from layoutcts.formats.numerics import Values
from layoutcts.ops.contraction import convolution
from layoutcts.ops.contraction.convolution import BACKWARD_DATA, BACKWARD_WEIGHTS, FACTORS
from layoutcts.ops.contraction.products import are_integers, bias_pool, factor, factor_pools, scaled_product
from layoutcts.oracle import data
from layoutcts.oracle.arithmetic import POINTS, N
from layoutcts.oracle.attributes import Evaluation
from layoutcts.oracle.windows import positions_read

WIDENED_BY = frozenset({"reciprocal_scale", "int8_pair_saturation"})

_GATHERED_AT_ONCE = 1 << 22  # elements


def _windowed_role(case: Case) -> str:
    """The tensor that the windows slide over."""
    return "src" if case.op == convolution.OPERATION.name else "dst"


def pools(case: Case) -> dict[str, data.Pool]:
    factors = FACTORS[case.variant]
    first, second = factor_pools(case, factors[0], convolution.OPERATION.outputs(case)[0], _terms(case))
    if case.tensors[factors[0]].dtype == "s8":  # even weights survive a kernel that halves them
        low, high, *_ = second.arguments
        second = data.grid(low, high, 2)
    found = dict(zip(factors, (first, second), strict=True))
    if "bias" in case.tensors and case.variant in FORWARDS:
        found["bias"] = bias_pool(case)
    return found


def _terms(case: Case) -> int:
    """In the longest sum."""
    shapes = shapes_of(case)
    _, outputs, inputs, *kernel = convolution.grouped_dims(shapes)
    if case.variant == BACKWARD_WEIGHTS:
        return shapes["src"][0] * min(prod(shapes[role][2:]) for role in ("src", "dst"))
    return prod(kernel) * (outputs if case.variant == BACKWARD_DATA else inputs)


class _Layer(Generic[N]):
    """In the shapes that the methods name, p is all the positions of a tensor, and k all the taps."""

    def __init__(self, problem: Evaluation[N]) -> None:
        self._problem, self._math, self._case = problem, problem.math, problem.case
        self._shapes = shapes_of(problem.case)
        self._groups, self._outputs, self._inputs, *kernel = convolution.grouped_dims(self._shapes)
        self._taps, self._batch = prod(kernel), self._shapes["src"][0]
        self._integers = are_integers(self._case, FACTORS[self._case.variant])

    def _is_late(self, role: str) -> bool:
        """Whether it has scales that are the same for all terms of a sum, and so are applied to the accumulator."""
        masks = (0, convolution.channel_mask(self._shapes)) if role == "weights" else (0,)
        return any(entry.role == role and entry.mask in masks for entry in self._case.attrs.scales)

    def _values(self, role: str) -> Values:
        return factor(self._problem, role, scaled=not self._is_late(role))

    def _images(self, role: str) -> Values:
        """(g, n, 1 + p, channels), with zeros at the first position."""
        _, channels, *spatial = self._shapes[role]
        values = self._values(role).reshape(self._batch, self._groups, channels // self._groups, prod(spatial))
        images = np.zeros((self._groups, self._batch, 1 + prod(spatial), channels // self._groups))
        images[:, :, 1:] = values.transpose(1, 0, 3, 2)
        return images

    def _rows(self, role: str) -> Values:
        """(g, channels, n * p)"""
        images = self._images(role)[:, :, 1:]
        return images.reshape(self._groups, prod(images.shape[1:3]), images.shape[-1]).transpose(0, 2, 1)

    def _reads_of(self, role: str) -> Values:
        windowed = _windowed_role(self._case)
        return positions_read(convolution.windows_over(windowed, self._shapes, self._case.params), role != windowed)

    def _gathers_mostly_zeros(self, source: str, target: str) -> bool:
        """If so, the usual result starts from the source's positions. Exact data has the same sums in any order.

        Bounds always gather, because a kernel that multiplies the zeros too has more terms.
        """
        (_, read, *positions), (_, written, *places) = self._shapes[source], self._shapes[target]
        is_exact = self._math is POINTS and self._case.setup.data == "exact"
        each = self._taps * self._batch
        scattered, gathered = prod(positions) * written * each, prod(places) * read * each
        return is_exact and 0 < scattered < min(gathered // 4, _GATHERED_AT_ONCE) and written <= read * self._taps

    def _weights(self) -> Values:
        """(g, o, c, k)"""
        return self._values("weights").reshape(self._groups, self._outputs, self._inputs, self._taps)

    def _in_parts(self, axis: int, count: int, elements: int, part: Callable[[slice], N]) -> N:
        """A result in slices along one axis, so that few of the gathered elements exist at once."""
        step = max(1, _GATHERED_AT_ONCE * count // max(elements, 1))
        parts = [part(slice(start, start + step)) for start in range(0, max(count, 1), step)]
        return self._math.rearranged(lambda *each: np.concatenate(each, axis), *parts) if parts[1:] else parts[0]

    def _spread(self, source: str, target: str, weights: Values, scales: list[N | None], bias: N | None) -> N:
        """The sums at each position of the target. The weights are (g, k, the source's channels, the target's)."""
        images, groups, places = self._images(source), self._groups, prod(self._shapes[target][2:])
        depth, channels = self._taps * images.shape[-1], weights.shape[-1]

        def part(batch: slice) -> N:
            left = images[:, batch].take(reads, 2).reshape(groups, -1, depth)
            return scaled_product(self._math, left, right, self._integers, scales, bias)

        def shaped(sums: Values) -> Values:
            split = sums.reshape(groups, self._batch, places, channels)
            return split.transpose(1, 0, 3, 2).reshape(self._shapes[target])

        if self._gathers_mostly_zeros(source, target):
            whole = self._scattered(images, weights, target)
            sums = scaled_product(self._math, whole, np.eye(channels), self._integers, scales, bias)
        else:
            reads, right = self._reads_of(source), weights.reshape(groups, depth, -1)
            sums = self._in_parts(1, self._batch, groups * self._batch * places * depth, part)
        return self._math.rearranged(shaped, sums)

    def _scattered(self, images: Values, weights: Values, target: str) -> Values:
        """(g, n * p, the target's channels): each product of a position and a tap is added where it belongs."""
        groups, room, channels = self._groups, 1 + prod(self._shapes[target][2:]), weights.shape[-1]
        terms = images[:, :, 1:] @ weights.transpose(0, 2, 1, 3).reshape(groups, 1, images.shape[-1], -1)
        starts = np.arange(groups * self._batch).reshape(-1, 1, 1) * room
        places = (starts + self._reads_of(target))[..., None] * channels + np.arange(channels)
        sums = np.bincount(places.reshape(-1), terms.reshape(-1), starts.size * room * channels)
        return sums.reshape(groups, self._batch, room, channels)[:, :, 1:].reshape(groups, -1, channels)

    def _by_column(self, values: N | None) -> N | None:
        """One value, or one for each output channel, shaped to broadcast against sums of (g, p, o)."""

        def shaped(each: Values) -> Values:
            return each.reshape(self._groups if each.size > 1 else 1, 1, -1)

        return None if values is None else self._math.rearranged(shaped, values)

    def forward(self) -> N:
        problem, weights = self._problem, self._weights().transpose(0, 3, 2, 1)
        scales = [problem.parameter("scales", role) if self._is_late(role) else None for role in ("src", "weights")]
        bias = self._by_column(problem.dequantized("bias") if "bias" in self._shapes else None)
        return problem.finished(self._spread("src", "dst", weights, list(map(self._by_column, scales)), bias))

    def data_gradient(self) -> N:
        return self._spread("dst", "src", self._weights().transpose(0, 3, 1, 2), [], None)

    def weights_gradients(self) -> dict[str, N]:
        is_swapped = self._gathers_mostly_zeros("src", "dst")
        whole, windowed = ("src", "dst") if is_swapped else ("dst", "src")
        math, groups, images, reads = self._math, self._groups, self._images(windowed), self._reads_of(windowed)
        left = self._rows(whole)
        (_, rows, depth), columns = left.shape, images.shape[-1]

        def part(taps: slice) -> N:
            read = images.take(reads[:, taps], 2)
            return math.dot(left, read.reshape(groups, depth, prod(read.shape[3:])), integers=False)

        def shaped(sums: Values) -> Values:
            split = sums.reshape(groups, rows, self._taps, columns)
            return split.transpose((0, 3, 1, 2) if is_swapped else (0, 1, 3, 2)).reshape(self._shapes["weights"])

        sums = self._in_parts(2, self._taps, groups * depth * self._taps * columns, part)
        found = {"weights": math.rearranged(shaped, sums)}
        if "bias" in self._shapes:
            gradient = self._rows("dst") if is_swapped else left
            ones = np.ones((gradient.shape[-1], 1))
            found["bias"] = math.rearranged(np.ravel, math.dot(gradient, ones, integers=False))
        return found


def evaluate(problem: Evaluation[N]) -> dict[str, N]:
    layer, variant = _Layer(problem), problem.case.variant
    if variant in FORWARDS:
        return {"dst": layer.forward()}
    return {"src": layer.data_gradient()} if variant == BACKWARD_DATA else layer.weights_gradients()
