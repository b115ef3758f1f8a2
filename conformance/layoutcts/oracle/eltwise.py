"""The eltwise algorithms that need more than f32's correctly rounded operations, in float64."""

import math
from collections.abc import Callable

import numpy as np

from layoutcts.formats.numerics import Values

# Their results may be off by this much of max(1, |result|): an eighth of f16's rounding error, so
# polynomial approximations in f32 pass and a computation in 16 bits does not.
TRANSCENDENTAL_ERROR = 2.0**-14


def erf(x: Values) -> Values:
    return np.asarray(np.frompyfunc(math.erf, 1, 1)(x), np.float64)


def logistic(x: Values) -> Values:
    return np.asarray(1 / (1 + np.exp(-x)))


TRANSCENDENTAL: dict[str, Callable[[Values, float, float], Values]] = {
    "tanh": lambda x, a, b: np.tanh(x),
    "elu": lambda x, a, b: np.where(x > 0, x, a * np.expm1(x)),
    "soft_relu": lambda x, a, b: np.logaddexp(0, a * x) / a,
    "logistic": lambda x, a, b: logistic(x),
    "exp": lambda x, a, b: np.exp(x),
    "gelu_tanh": lambda x, a, b: x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))),
    "swish": lambda x, a, b: x * logistic(a * x),
    "log": lambda x, a, b: np.log(x),
    "pow": lambda x, a, b: a * np.power(x, b),
    "gelu_erf": lambda x, a, b: x / 2 * (1 + erf(x / math.sqrt(2))),
    "mish": lambda x, a, b: x * np.tanh(np.logaddexp(0, x)),
}

# Where those turn that may not be monotonic, given alpha.
TURNING_POINTS: dict[str, Callable[[float], float]] = {
    "elu": lambda a: 0,
    "gelu_tanh": lambda a: -0.7524614,
    "swish": lambda a: -1.2784645 / a if a else 0,
    "pow": lambda a: 0,
    "gelu_erf": lambda a: -0.7517915,
    "mish": lambda a: -1.1924312,
}
