"""Pooling, resampling and LRN: edges, divisors, positions and workspaces."""

import numpy as np

from layoutcts.cases.case import WORKSPACE, Case
from layoutcts.cases.edits import with_params
from layoutcts.cases.outcomes import Rule
from layoutcts.formats.tensor import dense
from layoutcts.ops.window.pooling import windows
from layoutcts.selfcheck.catalogue.fault import fault
from layoutcts.selfcheck.catalogue.run import FaultyRun, described, memory
from layoutcts.selfcheck.catalogue.triggers import bare, count, dims, tags


def _forward(case: Case, algorithm: str, tag: str, dtype: str = "f32") -> bool:
    if case.variant == "backward" or case.params["algorithm"] != algorithm or not bare(case):
        return False
    return tags(case, "src", "dst") == (tag, tag) and case.tensors["src"].dtype == case.tensors["dst"].dtype == dtype


def _backward(case: Case, algorithm: str, tag: str) -> bool:
    if case.variant != "backward" or case.params["algorithm"] != algorithm:
        return False
    return tags(case, "diff_src", "diff_dst") == (tag, tag) and case.tensors["diff_src"].dtype == "f32"


@fault(
    "workspace",
    "pooling",
    lambda c: c.variant == "forward" and _forward(c, "max", "aBcd8b") and dims(c)[1] % 8,
    diagnosis="overrun",
    workspace=count,
)
def winners_of_padded_channels(run: FaultyRun) -> None:
    """In nChw8c, the workspace has a byte for each result, but winners are noted for the padded channels too."""
    run.compute()
    memory(run.buffers[WORKSPACE].address, run.buffers["dst"].size // 4)[:] = 0


@fault("windows", "pooling", lambda c: _forward(c, "max", "acdb") and any(c.params["pad_left"]))
def padding_counts_as_zero(run: FaultyRun) -> None:
    """In nhwc, a position before the source takes part in a maximum as a zero."""
    run.compute()
    starts = [np.arange(window.count) * window.strides < window.pad_left for window in windows(run.case)]
    results = run.values("dst")
    run.store_values("dst", np.where(np.logical_or.outer(*starts), np.maximum(results, 0), results))


@fault("windows", "pooling", lambda c: _forward(c, "avg_exclude_padding", "aBcde16b") and any(c.params["pad_right"]))
def divisor_includes_the_padding(run: FaultyRun) -> None:
    """In nCdhw16c, an average that should leave the padding out divides by the whole kernel."""
    run.compute(with_params(run.case, {"algorithm": "avg_include_padding"}))


@fault("workspace", "pooling", lambda c: _backward(c, "max", "acdb") and np.prod(c.params["kernel"]) > 256)
def winner_kept_in_a_byte(run: FaultyRun) -> None:
    """In nhwc, the winner's place in a window is kept in a byte, even where the window has over 256 places."""
    run.compute()
    gradients = run.values("diff_src")
    flat = gradients.reshape(*gradients.shape[:2], -1)
    wrapped = np.zeros_like(flat)
    for place in range(flat.shape[2]):
        wrapped[..., place % 256] += flat[..., place]
    run.store_values("diff_src", wrapped.reshape(gradients.shape))


@fault(
    "windows",
    "pooling",
    lambda c: _backward(c, "avg_include_padding", "abc") and c.params["strides"] > c.params["kernel"],
    diagnosis="unwritten",
)
def skipped_positions_not_cleared(run: FaultyRun) -> None:
    """In ncw, the gradient of a position that lies between two windows is never written."""
    (window,) = windows(run.case)
    between = (np.arange(window.size) + window.pad_left) % window.strides >= window.span
    run.compute_but("diff_src", run.offsets("diff_src")[..., between])


@fault("windows", "resampling", lambda c: _forward(c, "nearest", "acb") and dims(c)[2] > dims(c, "src")[2])
def position_without_the_half(run: FaultyRun) -> None:
    """In nwc, stretching reads at o * I / O, as if an element lay at the start of its cell and not in the middle."""
    size, outputs = dims(run.case, "src")[2], dims(run.case)[2]
    run.store("dst", run.load("src")[..., np.arange(outputs) * size // outputs])


@fault("windows", "resampling", lambda c: _forward(c, "linear", "abcd") and dims(c)[3] > dims(c, "src")[3])
def last_column_blends_with_the_next_row(run: FaultyRun) -> None:
    """In nchw, the right neighbour of a row's last element is not clamped, and so is the first of the next row."""
    run.compute()
    results, (size, outputs) = run.values("dst"), (dims(run.case, "src")[3], dims(run.case)[3])
    share = 0.5 - size / (2 * outputs)
    results[..., :-1, -1] += share * (results[..., 1:, 0] - results[..., :-1, -1])
    run.store_values("dst", results)


@fault("windows", "resampling", lambda c: _backward(c, "linear", "aBcd8b"))
def gradient_is_resampled(run: FaultyRun) -> None:
    """In nChw8c, the backward pass of `linear` resamples the gradient, instead of taking the transpose."""
    tensors = {"src": run.tensors["diff_dst"], "dst": run.tensors["diff_src"]}
    forward = run.case._replace(variant="inference", tensors=tensors)
    run.compute(forward, src=run.bytes("diff_dst"), dst=run.bytes("diff_src"))


@fault("windows", "lrn", lambda c: _forward(c, "across_channels", "aBcd8b") and dims(c)[1] > 16)
def window_ends_with_the_block(run: FaultyRun) -> None:
    """In nChw8c with three blocks or more, a window does not reach into the neighbouring blocks."""
    run.compute()
    for start in range(0, dims(run.case)[1], 8):
        block = run.values("src")[:, start : start + 8].astype(np.float32)
        results, tensor = np.empty_like(block), dense("f32", block.shape)
        run.compute(described(run.case, src=tensor, dst=tensor), src=block, dst=results)
        run.store("dst", results.view(np.uint32), run.offsets("dst")[:, start : start + 8])


@fault("windows", "lrn", lambda c: _forward(c, "within_channel", "abcde"))
def count_of_a_square(run: FaultyRun) -> None:
    """In ncdhw, a window within a channel is a cube, but its sum is divided by the count of a square."""
    run.compute(with_params(run.case, {"alpha": run.case.params["alpha"] * run.case.params["size"]}))


@fault("windows", "lrn", lambda c: _backward(c, "across_channels", "acdb") and c.params["beta"] != 0.75)
def backward_assumes_the_usual_exponent(run: FaultyRun) -> None:
    """In nhwc, the backward pass always takes two square roots, as is right for a beta of 0.75."""
    run.compute(with_params(run.case, {"beta": 0.75}))


@fault(
    "workspace",
    "lrn",
    lambda c: c.variant == "forward" and _forward(c, "across_channels", "acdb", "bf16") and count(c) >= 64,
    rule=Rule.NO_CRASH,
    diagnosis="overrun",
    workspace=lambda c: 2 * count(c),
)
def sums_wider_than_the_workspace(run: FaultyRun) -> None:
    """For bf16 in nhwc, the workspace is as large as dst, but the sums in it are read back as f32."""
    run.compute()
    memory(run.buffers[WORKSPACE].address, 4 * count(run.case)).sum()
