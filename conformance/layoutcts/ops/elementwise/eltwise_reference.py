"""Eltwise's data and reference. The functions themselves are those of the post-ops."""

from collections.abc import Callable
from functools import partial
from math import pi, sqrt

import numpy as np

from layoutcts.cases.case import Case, PostOp
from layoutcts.cases.operands import BACKWARD
from layoutcts.formats.dtypes import DTYPES
from layoutcts.formats.numerics import Values
from layoutcts.ops.elementwise.eltwise import data_role
from layoutcts.oracle import data
from layoutcts.oracle.arithmetic import Arithmetic, N
from layoutcts.oracle.attributes import Evaluation, eltwise
from layoutcts.oracle.eltwise import erf, logistic
from layoutcts.oracle.intervals import Interval, approximated, unless_power_overflows

_TANH_SCALE, _CUBE_SCALE = sqrt(2 / pi), 0.044715


def _gelu_tanh_slope(x: Values, alpha: float, beta: float) -> Values:
    tanh = np.tanh(_TANH_SCALE * (x + _CUBE_SCALE * x**3))
    return np.asarray((1 + tanh) / 2 * (1 + x * (1 - tanh) * _TANH_SCALE * (1 + 3 * _CUBE_SCALE * x**2)))


def _mish_slope(x: Values, alpha: float, beta: float) -> Values:
    tanh = np.tanh(np.logaddexp(0, x))
    return np.asarray(tanh + x * logistic(x) * (1 - tanh**2))


Slope = Callable[[Values, float, float], Values]

_OF_SRC: dict[str, Slope] = {
    "tanh": lambda x, a, b: 1 - np.tanh(x) ** 2,
    "elu": lambda x, a, b: np.where(x > 0, 1, a * np.exp(x)),
    "sqrt": lambda x, a, b: 0.5 / np.sqrt(x),
    "soft_relu": lambda x, a, b: logistic(a * x),
    "logistic": lambda x, a, b: logistic(x) * logistic(-x),
    "exp": lambda x, a, b: np.exp(x),
    "gelu_tanh": _gelu_tanh_slope,
    "swish": lambda x, a, b: logistic(a * x) * (1 + a * x * logistic(-a * x)),
    "log": lambda x, a, b: 1 / x,
    "pow": lambda x, a, b: a * b * np.power(x, b - 1) if b else np.zeros_like(x),
    "gelu_erf": lambda x, a, b: (1 + erf(x / sqrt(2))) / 2 + x * np.exp(-x * x / 2) / sqrt(2 * pi),
    "mish": _mish_slope,
}
_OF_DST: dict[str, Slope] = {
    "tanh": lambda y, a, b: 1 - y * y,
    "elu": lambda y, a, b: np.where(y > 0, 1, y + a),
    "sqrt": lambda y, a, b: 0.5 / y,
    "logistic": lambda y, a, b: y * (1 - y),
    "exp": lambda y, a, b: y,
}

# What a forward pass can have given.
_RESULTS = {"tanh": (-1, 1), "logistic": (0, 1), "sqrt": (0, 4), "exp": (0, 4)}
# Where an exponential overflows, underflows or drowns a 1 that is added to it.
_FAR = (2**-100, 2**-20, 9, 17, 20, 44, 45, 80, 87, 89, 104, 200, 2**10, 2**15)


def _data_pool(case: Case) -> data.Pool:
    algorithm, alpha, beta = (case.params[name] for name in ("algorithm", "alpha", "beta"))
    recipe, is_signed = case.setup.data, algorithm not in ("sqrt", "log") and (algorithm != "pow" or beta % 1 == 0)
    if data_role(case) == "dst" and algorithm in (*_RESULTS, "elu"):
        low, high = _RESULTS.get(algorithm, (-alpha, 2))
        return data.precise(-6, 0, low <= -1) if recipe == "precise" else data.grid(low, high, 1 / 64)
    if recipe == "precise":
        return data.precise(-4, 3, is_signed)
    if recipe == "specials":
        return data.choice(0, *_FAR, *(-value for value in _FAR if is_signed))
    if recipe == "edges":  # the kinks, and ties for round
        gate = (-beta / alpha, (1 - beta) / alpha) if alpha else ()
        return data.choice(0, -0.0, alpha, beta, *gate, 0.5, 1, 2.5, *((-0.5, -1, -1.5) if is_signed else ()))
    result = DTYPES[case.tensors["diff_src" if case.variant == BACKWARD else "dst"].dtype]
    if algorithm in ("relu", "linear", "abs", "round") and result.highest > 100:
        # Beyond 127, so that a u8 read as s8 shows.
        return data.grid(-60, 160 if DTYPES[case.tensors[data_role(case)].dtype].lowest == 0 else 60, 0.25)
    return data.grid(-6 if is_signed else 0, 6, 1 / 16)


def pools(case: Case) -> dict[str, data.Pool]:
    found = {data_role(case): _data_pool(case)}
    if case.variant == BACKWARD:
        found["diff_dst"] = data.precise(-2, 2) if case.setup.data == "precise" else data.grid(-4, 4, 0.25)
    return found


def _exact_slope(math: Arithmetic[N], function: PostOp, x: N) -> N:
    """Of the functions that are made of straight lines and parabolas."""
    zero, one, alpha, beta = map(math.constant, (0, 1, function.alpha, function.beta))
    above = partial(math.binary, "gt")
    if function.name == "relu":
        return math.select(above(x, zero), one, alpha)
    if function.name == "square":
        return math.add(x, x)
    if function.name == "abs":
        return math.sub(above(x, zero), above(zero, x))
    if function.name == "linear":
        return alpha
    if function.name in ("clip", "clip_v2"):
        return math.mul(above(x, alpha), math.binary("ge" if function.name == "clip" else "gt", beta, x))
    product = math.mul(x, alpha)
    gate = math.add(product, beta)
    if function.name == "hardsigmoid":
        return math.select(math.mul(above(gate, zero), above(one, gate)), alpha, zero)
    inner = math.either(math.add(math.add(product, product), beta), math.add(gate, product))
    return math.select(above(gate, zero), math.select(above(one, gate), inner, one), zero)


def evaluate(problem: Evaluation[N]) -> dict[str, N]:
    math, params, x = problem.math, problem.params, problem.load(data_role(problem.case))
    function = PostOp(params["algorithm"], float(np.float32(params["alpha"])), float(np.float32(params["beta"])))
    if problem.case.variant != BACKWARD:
        return {"dst": problem.finished(eltwise(math, function, x))}
    if formula := (_OF_DST if params["use_dst"] else _OF_SRC).get(function.name):

        def usual(values: Values) -> Values:
            return formula(values, function.alpha, function.beta)

        def bounds(x: Interval) -> Interval:
            # The slope of pow may also be had as its value over x.
            exponents = (function.beta - 1, function.beta) if function.name == "pow" and function.beta else ()
            return unless_power_overflows(approximated(usual, x), x, *exponents)

        slope = math.derived(x, usual, bounds)
    else:
        slope = _exact_slope(math, function, x)
    return {"diff_src": math.mul(problem.load("diff_dst"), slope)}
