"""The bundled normalisations are more accurate than the specification asks, which allows a variance in one pass."""

import numpy as np
import pytest

from layoutcts.cases.registry import parse_case
from layoutcts.runner.native.library import load
from own_data import execute


@pytest.mark.parametrize(("mean", "deviation"), [(3, 1), (3000, 1), (1e19, 1e17)])
@pytest.mark.parametrize(("tag", "order"), [("ab", "C"), ("ba", "F")])
def test_a_large_mean_in_one_row_does_not_spoil_its_variance(tag, order, mean, deviation):
    src = np.random.default_rng(0).standard_normal((21, 100)).astype(np.float32, order=order)
    src[18] = src[18] * deviation + mean
    means, variances = np.empty((2, 21), np.float32)
    case = parse_case(f"layer_norm.forward/src=f32:{tag}:21x100/dst=f32:{tag}:21x100/mean=f32:a:21/variance=f32:a:21")
    execute(load("")(None).create(case), {"src": src, "dst": np.empty_like(src), "mean": means, "variance": variances})
    np.testing.assert_allclose(variances, src.astype(np.float64).var(axis=1), rtol=1e-4)
