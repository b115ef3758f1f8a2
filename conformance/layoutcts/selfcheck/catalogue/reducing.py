"""Slips that are particular to softmax, reduction and the normalisations: what goes into a sum, and whose it is."""

from math import prod

import numpy as np

from layoutcts.cases.case import Case
from layoutcts.cases.edits import with_params
from layoutcts.cases.operands import BACKWARD, FORWARD, INFERENCE
from layoutcts.formats.numerics import Values
from layoutcts.formats.tags import channels_last, tag_blocks
from layoutcts.formats.tensor import dense
from layoutcts.ops.reduction.reduction import folded_dims
from layoutcts.selfcheck.catalogue.fault import fault
from layoutcts.selfcheck.catalogue.run import FaultyRun
from layoutcts.selfcheck.catalogue.triggers import bare, dims, tag, tags, tails, types


def _is_f32(case: Case, *variants: str) -> bool:
    return (not variants or case.variant in variants) and bare(case) and set(types(case)) == {"f32"}


def _has_channels_last(case: Case) -> bool:
    return len(dims(case, "src")) > 2 and tag(case.tensors["src"]) == channels_last(len(dims(case, "src")))


def _source_with_padding(run: FaultyRun, dim: int) -> Values:
    """With the zeros that fill the last block of a dim."""
    values = run.values("src")
    missing = -values.shape[dim] % tag_blocks(run.tensors["src"].format)[dim]
    return np.pad(values, [(0, missing * (other == dim)) for other in range(values.ndim)])


def _compute_with_statistics(run: FaultyRun, mean: Values, variance: Values) -> None:
    statistics = {"mean": mean.astype(np.float32), "variance": variance.astype(np.float32)}
    tensors = {**run.case.tensors, **{role: dense("f32", values.shape) for role, values in statistics.items()}}
    run.compute(with_params(run.case, {"global_stats": True})._replace(tensors=tensors), **statistics)


def _infers_statistics(case: Case) -> bool:
    return _is_f32(case, INFERENCE) and not case.params["global_stats"] and not case.params.get("rms")


def _is_softmax(case: Case) -> bool:
    return _is_f32(case, FORWARD, INFERENCE) and case.params["algorithm"] == "softmax"


@fault("padding computed", "softmax", lambda c: _is_softmax(c) and c.params["axis"] in tails(c.tensors["src"]))
def padding_in_softmax(run: FaultyRun) -> None:
    """Where the axis ends in a partly filled block, the padding's zeros take their share of the probability."""
    axis = run.case.params["axis"]
    scores = _source_with_padding(run, axis)
    run.compute()
    terms = np.exp(scores - scores.max(axis, keepdims=True))
    run.store_values("dst", (terms / terms.sum(axis, keepdims=True)).take(range(dims(run.case)[axis]), axis))


@fault("arithmetic", "softmax", lambda c: _is_softmax(c) and _has_channels_last(c))
def peak_not_taken_off(run: FaultyRun) -> None:
    """With channels last, the exponentials are those of the scores themselves, and can overflow."""
    with np.errstate(all="ignore"):
        terms = np.exp(run.values("src").astype(np.float32))
        run.compute()
        run.store_values("dst", terms / terms.sum(run.case.params["axis"], keepdims=True))


def _has_gaps_after_rows(case: Case) -> bool:
    src = case.tensors["src"]
    is_along_rows = case.params["axis"] == len(src.dims) - 1 > 0 and src.strides[-1:] == (1,)
    return is_along_rows and src.dims[-2] > 1 and min(src.strides[:-1]) > src.dims[-1]


@fault("strided taken for dense", "softmax", lambda c: _is_softmax(c) and _has_gaps_after_rows(c))
def peak_taken_over_a_gap(run: FaultyRun) -> None:
    """The peak of a padded row takes in the element after the row, by `fmaxf`, which would drop a NaN."""
    scores, beyond = run.values("src"), run.load("src", run.offsets("src")[..., -1:] + 1).view(np.float32)
    peak = np.fmax(scores.max(-1, keepdims=True), beyond)
    run.compute()
    if np.any(peak > scores.max(-1, keepdims=True)):
        with np.errstate(all="ignore"):
            terms = np.exp(scores - peak)
            run.store_values("dst", terms / terms.sum(-1, keepdims=True))


@fault("unchecked layout", "softmax", lambda c: _is_f32(c, BACKWARD) and tags(c) == ("acdb", "abcd", "abcd"), "layout")
def result_read_as_its_gradient(run: FaultyRun) -> None:
    """A dst with channels last is read in the row-major layout of its gradient."""
    run.compute_tagged(dst="abcd")


def _folds_padding(case: Case, algorithm: str) -> bool:
    folds_channels = 1 in folded_dims(case) and 1 in tails(case.tensors["src"])
    return folds_channels and _is_f32(case) and case.params["algorithm"] == algorithm


@fault("padding computed", "reduction", lambda c: _folds_padding(c, "max"))
def padding_wins_the_maximum(run: FaultyRun) -> None:
    """The maximum over a partly filled block of channels is never below the padding's zero."""
    run.compute()
    run.store_values("dst", np.maximum(run.values("dst"), 0))


@fault("arithmetic", "reduction", lambda c: _folds_padding(c, "mean"))
def mean_counts_padding(run: FaultyRun) -> None:
    """The mean over a partly filled block of channels is divided by the padded count."""
    run.compute()
    run.store_values("dst", _source_with_padding(run, 1).mean(folded_dims(run.case), keepdims=True))


@fault(
    "tail skipped",
    "reduction",
    lambda c: c.params["algorithm"] == "sum" and _is_f32(c) and dims(c)[-1] == 1 and dims(c, "src")[-1] % 32 == 1,
)
def sum_skips_last_element(run: FaultyRun) -> None:
    """A sum along the last dim leaves out an element that follows whole strips of 32."""
    values = run.load("src")
    values[..., -1] = 0
    run.compute_from(src=values)


@fault("arithmetic", "layer_norm", lambda c: _infers_statistics(c) and dims(c)[-1] >= 512)
def sample_variance(run: FaultyRun) -> None:
    """In inference, the variance of a row of 512 or more is divided by n - 1."""
    values = run.values("src")
    _compute_with_statistics(run, values.mean(-1), values.var(-1, ddof=1))


@fault(
    "unchecked layout",
    "layer_norm",
    lambda c: _is_f32(c, FORWARD) and tags(c, "src", "variance") == ("bac", "ab"),
    "layout",
)
def statistics_follow_source(run: FaultyRun) -> None:
    """With the batch inside the sequence, the statistics are taken to be in that order too."""
    run.compute_tagged(**{role: "ba" for role in ("mean", "variance") if role in run.tensors})


@fault("arithmetic", "layer_norm", lambda c: _is_f32(c, BACKWARD) and c.params["global_stats"] and c.params["rms"])
def given_statistics_differentiated(run: FaultyRun) -> None:
    """With RMS, the gradient flows through the statistics even if they are given."""
    run.compute(with_params(run.case, {"global_stats": False}))


def _has_groups_of_4(case: Case) -> bool:
    return bool(dims(case, "src")[1] == 4 * case.params["groups"] > 4)


@fault(
    "per-axis index",
    "group_norm",
    lambda c: _infers_statistics(c) and _has_channels_last(c) and c.params["groups"] > 1 and prod(dims(c)[2:]) > 512,
)
def neighbours_statistics(run: FaultyRun) -> None:
    """With channels last and a large image, each group gets the statistics of the one before it."""
    values = np.roll(run.values("src").reshape(dims(run.case)[0], run.case.params["groups"], -1), 1, 1)
    _compute_with_statistics(run, values.mean(-1), values.var(-1))


@fault(
    "per-axis index",
    "group_norm",
    lambda c: _is_f32(c) and "scale" in c.tensors and tags(c, "src") == ("aBcd8b",) and _has_groups_of_4(c),
)
def scale_of_the_group(run: FaultyRun) -> None:
    """With two groups in each block of 8 channels, a channel gets the scale of the first in its group."""
    run.compute_from(scale=run.load("scale")[::4].repeat(4))


@fault("padding computed", "batch_norm", lambda c: _infers_statistics(c) and 0 in tails(c.tensors["src"]))
def padding_in_statistics(run: FaultyRun) -> None:
    """Where the batch ends in a partly filled block, the padding counts as images of zeros."""
    values = _source_with_padding(run, 0)
    axes = (0, *range(2, values.ndim))
    _compute_with_statistics(run, values.mean(axes), values.var(axes))


@fault(
    "arithmetic",
    "batch_norm",
    lambda c: c.variant == BACKWARD and c.params["fused"] == "relu" and "shift" in c.tensors and _has_channels_last(c),
)
def relu_cut_before_shift(run: FaultyRun) -> None:
    """With channels last, the backward pass takes the relu to have cut before the shift was added."""
    run.compute_from(shift=np.zeros_like(run.load("shift")))
