"""Slips that are particular to convolutions: borders, groups and the phases of a stride."""

import numpy as np

from layoutcts.cases.case import Case
from layoutcts.cases.constraints import shapes_of
from layoutcts.cases.operands import FORWARDS
from layoutcts.formats.tags import channels_last
from layoutcts.ops.contraction.convolution import BACKWARD_DATA, BACKWARD_WEIGHTS, grouped_dims, is_grouped
from layoutcts.selfcheck.catalogue.fault import fault
from layoutcts.selfcheck.catalogue.run import FaultyRun
from layoutcts.selfcheck.catalogue.triggers import scale_mask


def _has_channels_last(case: Case) -> bool:
    return all(case.tensors[role].format == channels_last(len(case.tensors[role].dims)) for role in ("src", "dst"))


def _groups(case: Case) -> int:
    return grouped_dims(shapes_of(case))[0]


@fault(
    "tail skipped",
    "convolution",
    lambda c: c.variant == BACKWARD_DATA and _has_channels_last(c) and c.params["pad_right"][-1] < 0,
    diagnosis="tail",
)
def cut_positions_unwritten(run: FaultyRun) -> None:
    """With channels last, the gradient of the last column is not written where negative padding cuts it off."""
    run.compute_but("src", run.offsets("src")[..., -1])


@fault(
    "per-axis index",
    "convolution",
    lambda c: _has_channels_last(c) and _groups(c) > 1 and scale_mask(c, "weights") == 3,
    diagnosis="broadcast",
)
def scales_of_first_group(run: FaultyRun) -> None:
    """With channels last, every group gets the weight scales of the first."""
    scales = run.load("scales_weights")
    run.compute(scales_weights=np.resize(scales[: len(scales) // _groups(run.case)], len(scales)))


@fault(
    "tail skipped",
    "convolution",
    lambda c: c.variant == BACKWARD_WEIGHTS and _has_channels_last(c) and c.tensors["dst"].dims[-1] % 28 == 1,
)
def gradient_skips_last_column(run: FaultyRun) -> None:
    """With channels last, the weights' gradient leaves out a column of dst that follows whole strips of 28."""
    gradient = run.load("dst")
    gradient[..., -1] = 0
    run.compute_from(dst=gradient)


@fault(
    "extents swapped",
    "deconvolution",
    lambda c: (
        c.variant in FORWARDS and _has_channels_last(c) and c.params["dilation"][-1] and c.params["strides"][-1] > 1
    ),
)
def dilated_kernel_flipped(run: FaultyRun) -> None:
    """With channels last, a stride and a dilation, the kernel is flipped along the last dim."""
    run.compute_from(weights=run.load("weights")[..., ::-1])


@fault(
    "extents swapped",
    "deconvolution",
    lambda c: c.variant in FORWARDS and is_grouped(shapes_of(c)) and c.tensors["weights"].dims[1:3] == (8, 8),
    diagnosis="layout",
)
def square_groups_transposed(run: FaultyRun) -> None:
    """In groups of 8 by 8 channels, the weights are read with src's channels first."""
    run.compute_from(weights=run.load("weights").swapaxes(1, 2))


@fault(
    "per-axis index",
    "deconvolution",
    lambda c: _has_channels_last(c) and ("src", 2) in [entry[:2] for entry in c.attrs.zero_points],
    diagnosis="broadcast",
)
def first_channel_zero_point(run: FaultyRun) -> None:
    """With channels last, every channel of src gets the first one's zero point."""
    points = run.load("zero_points_src")
    run.compute(zero_points_src=np.full_like(points, points[0]))
