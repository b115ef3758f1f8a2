"""Local response normalisation's data and reference."""

from math import prod

import numpy as np

from layoutcts.cases.case import Case
from layoutcts.cases.operands import BACKWARD
from layoutcts.cases.windows import Window
from layoutcts.oracle import data
from layoutcts.oracle.arithmetic import Arithmetic, N
from layoutcts.oracle.attributes import Evaluation
from layoutcts.oracle.eltwise import TRANSCENDENTAL_ERROR
from layoutcts.oracle.intervals import Interval, hull
from layoutcts.oracle.taps import Taps, weighted_sums, window_taps

_LARGEST_POWER = 2.0**100  # a kernel may take its reciprocal, and products with either must stay normal in f32


def pools(case: Case) -> dict[str, data.Pool]:
    pool = data.precise(-2, 3) if case.setup.data == "precise" else data.grid(-6, 6, 0.25)
    return {role: pool for role in ("src", "diff_dst") if role in case.tensors}


def _neighbours(case: Case) -> dict[int, Taps]:
    dims, taps_by_dim = case.tensors["src"].dims, {}
    for dim in (1,) if case.params["algorithm"] == "across_channels" else range(2, len(dims)):
        reach = min((case.params["size"] - 1) // 2, dims[dim])
        taps_by_dim[dim] = window_taps(Window(dims[dim], 2 * reach + 1, 1, 0, reach, reach))
    return taps_by_dim


def _power(math: Arithmetic[N], base: N, exponent: float) -> N:
    """Its error also leaves room for any order of the products around it."""

    def bounds(x: Interval) -> Interval:
        ends = [end**exponent * (1 + sign * TRANSCENDENTAL_ERROR) for end in x.ends for sign in (-1, 1)]
        result = hull(ends)
        is_moderate = (result.low > 1 / _LARGEST_POWER) & (result.high < _LARGEST_POWER)
        return result._replace(free=x.free | ~(x.low > 0) | ~is_moderate)

    return math.derived(base, lambda x: x**exponent, bounds)


def evaluate(problem: Evaluation[N]) -> dict[str, N]:
    math, x, neighbours = problem.math, problem.load("src"), _neighbours(problem.case)
    alpha, beta, k = (float(np.float32(problem.params[name])) for name in ("alpha", "beta", "k"))
    count = prod(problem.params["size"] for _ in neighbours)
    share = alpha / count
    squares = weighted_sums(math, math.mul(x, x), neighbours)
    divided_last = math.divided(math.mul(math.constant(alpha), squares), math.constant(count))
    base = math.add(math.constant(k), math.either(math.mul(math.exactly(np.array(share)), squares), divided_last))
    if problem.case.variant != BACKWARD:
        return {"dst": math.mul(x, _power(math, base, -beta))}
    gradient = problem.load("diff_dst")
    through_others = weighted_sums(math, math.mul(math.mul(gradient, x), _power(math, base, -beta - 1)), neighbours)
    correction = math.mul(math.mul(math.exactly(np.array(2 * beta * share)), x), through_others)
    return {"diff_src": math.sub(math.mul(gradient, _power(math, base, -beta)), correction)}
