"""Inner product's data and reference. Each pass is one matrix product, over all dims but the first."""

from math import prod

import numpy as np

from layoutcts.cases.case import Case
from layoutcts.formats.numerics import Values
from layoutcts.ops.contraction.inner_product import BACKWARD_DATA, FACTORS, FORWARD, OPERATION
from layoutcts.ops.contraction.products import are_integers, bias_pool, factor, factor_pools, scaled_product
from layoutcts.oracle import data
from layoutcts.oracle.arithmetic import N
from layoutcts.oracle.attributes import Evaluation

WIDENED_BY = frozenset({"reciprocal_scale", "int8_pair_saturation"})


def pools(case: Case) -> dict[str, data.Pool]:
    weights, factors = case.tensors["weights"].dims, FACTORS[case.variant]
    terms = {FORWARD: prod(weights[1:]), BACKWARD_DATA: weights[0]}.get(case.variant, case.tensors["src"].dims[0])
    found = dict(zip(factors, factor_pools(case, factors[0], OPERATION.outputs(case)[0], terms), strict=True))
    if "bias" in case.tensors and case.variant in (FORWARD, BACKWARD_DATA):
        found["bias"] = bias_pool(case)
    return found


def _after_the_sum(role: str, mask: int) -> bool:
    """Whether a scale is the same for all terms of a sum, so that it is applied to the accumulator."""
    return mask == 0 or (role == "weights" and mask == 1)


def _matrix(problem: Evaluation[N], role: str) -> Values:
    inside = any(named == role and not _after_the_sum(role, mask) for named, mask, _ in problem.case.attrs.scales)
    dims = problem.case.tensors[role].dims
    return factor(problem, role, scaled=inside).reshape(dims[0], prod(dims[1:]))


def _forward(problem: Evaluation[N]) -> N:
    math, case = problem.math, problem.case
    src, weights = _matrix(problem, "src"), _matrix(problem, "weights").T
    integers = are_integers(case, FACTORS[FORWARD])
    late = [role for role, mask, _ in case.attrs.scales if _after_the_sum(role, mask)]
    scales = [math.load(problem.inputs[f"scales_{role}"], "f32") if role in late else None for role in FACTORS[FORWARD]]
    bias = problem.dequantized("bias") if "bias" in case.tensors else None
    return problem.finished(scaled_product(math, src, weights, integers, scales, bias))


def evaluate(problem: Evaluation[N]) -> dict[str, N]:
    math, case = problem.math, problem.case
    if case.variant == FORWARD:
        return {"dst": _forward(problem)}

    def shaped(role: str, left: Values, right: Values) -> dict[str, N]:
        product = math.dot(left, right, integers=False)
        return {role: math.rearranged(lambda matrix: matrix.reshape(case.tensors[role].dims), product)}

    gradient = _matrix(problem, "dst")
    if case.variant == BACKWARD_DATA:
        return shaped("src", gradient, _matrix(problem, "weights"))
    bias = shaped("bias", gradient.T, np.ones((len(gradient), 1))) if "bias" in case.tensors else {}
    return shaped("weights", gradient.T, _matrix(problem, "src")) | bias
