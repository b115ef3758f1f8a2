"""Slips that are particular to matmul: broadcast batches, groups, and packed weights."""

import numpy as np

from layoutcts.cases.case import Case, quantization_dims
from layoutcts.formats.tags import row_major
from layoutcts.selfcheck.catalogue.fault import fault
from layoutcts.selfcheck.catalogue.run import FaultyRun
from layoutcts.selfcheck.catalogue.triggers import all_row_major, dims, scale_mask, tags, types


@fault(
    "pattern mistaken",
    "matmul",
    lambda c: (
        len(dims(c)) == 4 and dims(c, "weights")[1] == 1 < min(dims(c, "weights")[0], dims(c)[1]) and all_row_major(c)
    ),
)
def inner_broadcast_taken_for_outer(run: FaultyRun) -> None:
    """Weights that are broadcast along the second batch dim are indexed by the flat batch modulo their count."""
    weights, (outer, inner) = run.load("weights"), dims(run.case)[:2]
    chosen = np.arange(outer * inner).reshape(outer, inner) % outer
    run.compute_from(weights=weights[:, 0][chosen])


@fault(
    "pattern mistaken",
    "matmul",
    lambda c: "bias" in c.tensors and len(dims(c)) == 3 and dims(c, "bias")[1] == 1 < dims(c, "bias")[0],
    diagnosis="broadcast",
)
def bias_of_first_batch(run: FaultyRun) -> None:
    """A bias with one row for each matrix of the batch is taken for a single row."""
    run.compute_from(bias=run.load("bias")[:1])


def _has_row_groups(case: Case) -> bool:
    varies = scale_mask(case, "weights") == 3
    return varies and len(dims(case)) == 2 and case.params["weights_scales_groups"] == (16, 1)


@fault("per-axis index", "matmul", _has_row_groups)
def scale_groups_of_32_assumed(run: FaultyRun) -> None:
    """Scales in groups of 16 rows of the weights are fetched only every 32 rows."""
    scales = run.load("scales_weights").reshape(quantization_dims(run.case, "scales", "weights", 3))
    run.compute(scales_weights=scales[np.arange(len(scales)) & ~1])


@fault(
    "tail skipped",
    "matmul",
    lambda c: types(c, "weights")[0] in ("s4", "u4") and tags(c, "weights") == ("ba",) and dims(c, "src")[1] % 2,
)
def odd_nibble_dropped(run: FaultyRun) -> None:
    """With transposed 4-bit weights, the sum runs over whole bytes, and so misses the last term if k is odd."""
    src = run.load("src")
    src[:, -1] = 0
    run.compute_from(src=src)


def _has_padded_weights(case: Case) -> bool:
    weights = case.tensors["weights"]
    return len(weights.strides) == 2 and weights.strides[1] == 1 and weights.strides[0] > weights.dims[1] > 256


@fault("index from wrong layout", "matmul", _has_padded_weights, diagnosis="layout")
def wide_weights_taken_for_dense(run: FaultyRun) -> None:
    """Past 256 columns the weights are packed first, by a routine that ignores their leading dimension."""
    run.compute_tagged(weights=row_major(2))
