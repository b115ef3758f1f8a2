"""Reduction's data and reference."""

from functools import partial
from math import prod

import numpy as np

from layoutcts.cases.case import Case
from layoutcts.formats.dtypes import DTYPES
from layoutcts.ops.reduction.reduction import NORMS, folded_dims
from layoutcts.oracle import data
from layoutcts.oracle.arithmetic import N
from layoutcts.oracle.attributes import Evaluation, has_transcendental
from layoutcts.oracle.intervals import Interval, accumulation_error


def _count(case: Case) -> int:
    return prod(case.tensors["src"].dims[dim] for dim in folded_dims(case))


def _one_in(count: int, kept: int) -> int:
    """A power of two that leaves at most about `kept` of so many elements."""
    return 1 << min(12, (count // kept).bit_length())


def pools(case: Case) -> dict[str, data.Pool]:
    algorithm, count = case.params["algorithm"], _count(case)
    src, dst = (DTYPES[case.tensors[role].dtype] for role in ("src", "dst"))
    is_small = min(src.bits, dst.bits) <= 8 or has_transcendental(case)
    if case.setup.data == "precise" and (algorithm != "mul" or count <= 64):
        return {"src": data.precise(-1, 1)}
    if algorithm in ("max", "min"):
        # All on one side of zero, so that a zero of the padding would win.
        top = 30 if has_transcendental(case) else 127 if is_small else 4096
        is_negative = (algorithm == "max") != (case.setup.data == "edges") and max(src.lowest, dst.lowest) < 0
        return {"src": data.grid(-top, -1) if is_negative else data.grid(1, top)}
    if algorithm == "mul":
        return {"src": data.choice(2, -2, 0.5, *(1, -1) * _one_in(count, 6))}
    if algorithm == "mean":
        return {"src": data.grid(-4, 8) if has_transcendental(case) else data.grid(-40, 100)}
    return {"src": data.sparse(-3, 5, _one_in(count, 24)) if is_small or dst.bits == 16 else data.grid(-9, 12)}


def _product_bounds(axes: tuple[int, ...], largest: float, x: Interval) -> Interval:
    sizes, product = np.abs(x.low), x.low.prod(axes, keepdims=True)
    roundings = (np.frexp(sizes)[0] > 0.5).sum(axes, keepdims=True).max(initial=0)  # a power of two rounds nothing
    error = np.abs(product) * accumulation_error(2 * roundings)
    most = np.maximum(sizes, 1).prod(axes, keepdims=True)
    least = np.where((sizes > 0) & (sizes < 1), sizes, 1).prod(axes, keepdims=True)
    return Interval(product - error, product + error, ~(most < largest) | (least < 2.0**-126))


def _norm(problem: Evaluation[N], x: N, axes: tuple[int, ...]) -> N:
    math, algorithm, p = problem.math, problem.params["algorithm"], float(np.float32(problem.params["p"]))
    size = math.magnitude(x)
    terms = size if p == 1 else math.mul(x, x) if p == 2 else math.transcendental("pow", size, 1, p)
    step = "max" if algorithm.endswith("max") else "add"
    total = math.binary(step, math.total(terms, axes), math.constant(problem.params["eps"]))
    if "power" in algorithm or p == 1:
        return total
    return math.transcendental("pow", math.binary("max", total, math.constant(0)), 1, 1 / p)


def evaluate(problem: Evaluation[N]) -> dict[str, N]:
    math, case, algorithm = problem.math, problem.case, problem.params["algorithm"]
    x, axes, count = problem.shifted("src"), folded_dims(case), _count(case)
    if algorithm in NORMS:
        value = _norm(problem, x, axes)
    elif algorithm in ("max", "min"):
        pick, initial = (np.max, -np.inf) if algorithm == "max" else (np.min, np.inf)
        value = math.rearranged(lambda x: pick(x, axes, keepdims=True, initial=initial), x)
    elif algorithm == "mul":
        largest = 2.0**127 if DTYPES[case.tensors["src"].dtype].floating else 2.0**31
        value = math.derived(x, lambda x: x.prod(axes, keepdims=True), partial(_product_bounds, axes, largest))
    else:
        value = math.total(x, axes)
        value = math.divided(value, math.constant(count)) if algorithm == "mean" else value
    return {"dst": math.unless(np.array(count == 0), problem.finished(value))}
