"""Matmul's data and reference. NumPy hands each product of a batch to BLAS."""

from functools import partial

import numpy as np

from layoutcts.cases.case import Case, groups_of
from layoutcts.formats.dtypes import DTYPES, DType
from layoutcts.formats.numerics import Values, rounded
from layoutcts.ops.contraction.matmul import FACTORS
from layoutcts.ops.contraction.products import (
    are_integers,
    bias_pool,
    factor,
    factor_pools,
    float_product,
    scaled_product,
)
from layoutcts.oracle import data
from layoutcts.oracle.arithmetic import N
from layoutcts.oracle.attributes import Evaluation, spread

WIDENED_BY = frozenset({"reciprocal_scale", "int8_pair_saturation"})

_SUMMED_DIM = {"src": -1, "weights": -2}


def pools(case: Case) -> dict[str, data.Pool]:
    src, weights = factor_pools(case, "src", "dst", case.tensors["src"].dims[-1])
    if case.setup.data != "exact" and _decompresses(case):
        weights = data.grid(-128, 255)
    return {"src": src, "weights": weights} | ({"bias": bias_pool(case)} if "bias" in case.tensors else {})


def _decompresses(case: Case) -> bool:
    return DTYPES[case.tensors["src"].dtype].floating and not DTYPES[case.tensors["weights"].dtype].floating


def _dequantizes_first(case: Case) -> bool:
    """Whether some scale or zero point belongs inside the sum, which makes it a sum of floats."""
    for kind in ("scales", "zero_points"):
        for role, mask, _ in getattr(case.attrs, kind):
            if role in FACTORS:
                along_k = mask & (1 << (len(case.tensors[role].dims) + _SUMMED_DIM[role]))
                if along_k or max(groups_of(case, kind, role, mask)) > 1:
                    return True
    return _decompresses(case)


def _product(problem: Evaluation[N]) -> N:
    math, case = problem.math, problem.case
    first = _dequantizes_first(case)
    src, weights = (factor(problem, role, scaled=first) for role in FACTORS)
    bias = problem.dequantized("bias") if "bias" in case.tensors else None
    if first:
        return float_product(math, src, weights, bias, sum(entry.role in FACTORS for entry in case.attrs.scales))
    integers = are_integers(case, FACTORS)
    return scaled_product(math, src, weights, integers, [problem.parameter("scales", role) for role in FACTORS], bias)


def _power_below(values: Values) -> Values:
    return np.asarray(np.where(values > 0, np.ldexp(0.5, np.frexp(values)[1]), 0))


def _mx_scale(dst: DType, largest: Values) -> Values:
    scale = _power_below(largest) / _power_below(np.array(float(dst.highest)))
    return np.maximum(scale, DTYPES["e8m0"].lowest).astype(largest.dtype)


def _float_scale(dtype: DType, ratio: Values) -> Values:
    least = 2.0 ** (dtype.lowest_exponent + 1 - dtype.precision)
    return rounded(np.clip(ratio, least, dtype.highest), dtype).astype(ratio.dtype)


def _with_dynamic_scales(problem: Evaluation[N], value: N) -> dict[str, N]:
    math, case = problem.math, problem.case
    dst, dtype = (DTYPES[case.tensors[role].dtype] for role in ("dst", "scale"))
    dims, groups = case.tensors["dst"].dims, groups_of(case, "scales", "dst", -1)
    split = (*dims[:-2], dims[-2] // groups[-2], groups[-2], dims[-1] // groups[-1], groups[-1])
    magnitude = math.magnitude(value)
    largest = math.rearranged(lambda part: np.broadcast_to(part, dims).reshape(split).max((-3, -1)), magnitude)
    if dtype.name == "e8m0":
        scale = math.rounded(partial(_mx_scale, dst), largest)
    else:
        scale = math.rounded(partial(_float_scale, dtype), math.divided(largest, math.constant(dst.highest)))
        scale = math.select(math.binary("gt", largest, math.constant(0)), scale, math.constant(1))
    value = math.unscale(value, math.rearranged(partial(spread, groups=groups), scale))
    value = math.clamped(value, math.constant(dst.lowest), math.constant(dst.highest))
    return {"dst": value, "scale": scale}


def evaluate(problem: Evaluation[N]) -> dict[str, N]:
    value = problem.finished(_product(problem))
    results = _with_dynamic_scales(problem, value) if "scale" in problem.case.tensors else {"dst": value}
    has_no_terms = np.array(problem.case.tensors["src"].dims[-1] == 0)
    return {role: problem.math.unless(has_no_terms, result) for role, result in results.items()}
