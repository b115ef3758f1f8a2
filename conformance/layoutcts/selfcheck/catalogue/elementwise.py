"""Slips that are particular to concat, shuffle, eltwise, PReLU and sum."""

import numpy as np

from layoutcts.cases.case import Case
from layoutcts.cases.edits import with_params, without_operands
from layoutcts.cases.operands import BACKWARD, FORWARDS
from layoutcts.formats.tags import tag_blocks
from layoutcts.ops.movement.concat import sources_of
from layoutcts.selfcheck.catalogue.fault import fault
from layoutcts.selfcheck.catalogue.run import FaultyRun
from layoutcts.selfcheck.catalogue.triggers import INT8, all_row_major, bare, dims, flat, only, tag, tags, tails, types


def _sizes(case: Case) -> list[int]:
    return [source.dims[case.params["axis"]] for source in sources_of(case).values()]


def _along_axis(case: Case, part: slice) -> tuple[slice, ...]:
    return (*(slice(None),) * case.params["axis"], part)


def _joins_inside_a_block(case: Case) -> bool:
    return set(tags(case)) == {"aBcd8b"} and case.params["axis"] == 1 and _sizes(case)[0] % 8 != 0


@fault("tails interact", "concat", _joins_inside_a_block)
def source_padding_copied_last(run: FaultyRun) -> None:
    """In nChw8c, the first source is copied last and in whole blocks, so its padding wipes the start of the second."""
    run.compute()
    end = _sizes(run.case)[0]
    wiped = run.offsets("dst")[:, end : end + -end % 8]
    run.store("dst", np.zeros_like(run.load("dst", wiped)), wiped)


@fault("per-axis index", "concat", lambda c: {"src1", "src3"} <= {entry.role for entry in c.attrs.scales})
def fourth_scale_from_second(run: FaultyRun) -> None:
    """The fourth source gets the scale of the second."""
    run.compute(scales_src3=run.load("scales_src1"))


@fault("tail skipped", "concat", lambda c: len(c.tensors) > 129 and only(c, "s8"), diagnosis="tail")
def sources_counted_in_a_byte(run: FaultyRun) -> None:
    """For s8, the sources after the 128th are not copied."""
    start = sum(_sizes(run.case)[:128])
    run.compute_but("dst", run.offsets("dst")[_along_axis(run.case, slice(start, None))])


def _is_lopsided(case: Case) -> bool:
    size, group = dims(case, "diff_src")[case.params["axis"]], int(case.params["group_size"])
    return 1 < group < size != group**2


@fault(
    "pattern mistaken",
    "shuffle",
    lambda c: c.variant == BACKWARD and set(tags(c)) == {"acdb"} and only(c, "bf16") and _is_lopsided(c),
)
def backward_not_inverted(run: FaultyRun) -> None:
    """For bf16 in nhwc, the backward pass shuffles as the forward one does."""
    size = dims(run.case, "diff_src")[run.case.params["axis"]]
    run.compute(with_params(run.case, {"group_size": size // run.case.params["group_size"]}))


@fault(
    "padding unwritten",
    "shuffle",
    lambda c: c.variant in FORWARDS and set(tags(c)) == {"aBcd16b"} and only(c, "s8") and tails(c.tensors["dst"]),
    diagnosis="padding_unwritten",
)
def shuffled_padding_unwritten(run: FaultyRun) -> None:
    """For s8 in nChw16c, the table of channels ends at the last real one, and the padding is not written."""
    run.compute_but_padding("dst")


def _is_eltwise(case: Case, variants: tuple[str, ...], algorithm: str) -> bool:
    return case.variant in variants and case.params["algorithm"] == algorithm and bare(case)


@fault(
    "padding computed",
    "eltwise",
    lambda c: _is_eltwise(c, FORWARDS, "exp") and only(c, "f32") and tails(c.tensors["dst"]) == (0,),
    diagnosis="padding_computed",
)
def exp_through_batch_padding(run: FaultyRun) -> None:
    """An f32 exp runs on through the padding of the batch, and leaves ones there."""
    run.compute()
    run.store("dst", np.array(1, np.float32).view(np.uint32), run.padding("dst"))


@fault("pattern mistaken", "eltwise", lambda c: _is_eltwise(c, (BACKWARD,), "clip") and all_row_major(c))
def clip_closed_like_clip_v2(run: FaultyRun) -> None:
    """On row-major tensors, the gradient of clip is 0 at beta too."""
    run.compute(with_params(run.case, {"algorithm": "clip_v2"}))


@fault("pattern mistaken", "eltwise", lambda c: _is_eltwise(c, (BACKWARD,), "gelu_erf") and only(c, "f32"))
def gelu_gradient_by_tanh(run: FaultyRun) -> None:
    """In f32, the gradient of the exact GELU is that of its tanh form."""
    run.compute(with_params(run.case, {"algorithm": "gelu_tanh"}))


@fault("saturation", "eltwise", lambda c: _is_eltwise(c, FORWARDS, "soft_relu") and flat(c) and only(c, "f32"))
def soft_relu_overflows(run: FaultyRun) -> None:
    """A flat f32 soft_relu takes the logarithm of an exponential that has overflowed."""
    overflows = run.values("src") * run.case.params["alpha"] > 88.8
    run.compute()
    run.store_values("dst", np.where(overflows, np.inf, run.values("dst")))


def _has_channel_weights(case: Case) -> bool:
    return [dim for dim, size in enumerate(dims(case, "weights")) if size > 1] == [1]


@fault(
    "index does not wrap",
    "prelu",
    lambda c: c.variant in FORWARDS and tag(c.tensors["src"]) == "aBcd8b" and _has_channel_weights(c) and only(c, "s8"),
)
def weights_of_first_block(run: FaultyRun) -> None:
    """For s8 in nChw8c, every block of channels gets the weights of the first."""
    weights = run.load("weights")
    run.compute_from(weights=weights[:, np.arange(weights.shape[1]) % tag_blocks("aBcd8b")[1]])


@fault(
    "tail skipped",
    "prelu",
    lambda c: c.variant == BACKWARD and c.setup.threads == 2 and _has_channel_weights(c) and dims(c, "src")[0] % 2,
)
def last_image_not_summed(run: FaultyRun) -> None:
    """Two threads share an odd batch, and its last image does not reach the weights' gradient."""
    gradient = run.load("diff_dst")
    gradient[-1] = 0
    run.compute()
    run.compute_but("diff_src", run.offsets("diff_src"), diff_dst=gradient)


@fault("pattern mistaken", "prelu", lambda c: c.variant == BACKWARD and only(c, "f32") and set(tags(c)) == {"acdb"})
def zero_taken_for_positive(run: FaultyRun) -> None:
    """For f32 in nhwc, the gradient passes unweighted where src is 0."""
    run.compute()
    run.store("diff_src", np.where(run.values("src") == 0, run.load("diff_dst"), run.load("diff_src")))


def _of_three(case: Case, dtypes: tuple[str, ...]) -> bool:
    return len(case.tensors) == 4 and flat(case) and len(set(types(case))) == 1 and types(case)[0] in dtypes


@fault("saturation", "sum", lambda c: _of_three(c, INT8) and not c.setup.inplace)
def partial_sum_kept_in_dst(run: FaultyRun) -> None:
    """Of three flat int8 sources, the sum of the first two is kept in dst, where it rounds and saturates."""
    run.compute(without_operands(run.case, ["src2"]))
    run.store_values("dst", run.values("dst") + run.values("src2") * run.case.params["factors"][2])


@fault("lower precision", "sum", lambda c: set(types(c)[:-1]) == {"bf16"} and types(c)[-1] == "f32" and flat(c))
def factors_rounded_to_bf16(run: FaultyRun) -> None:
    """For flat bf16 sources, the factors are cut to bf16 too."""
    factors = (np.array(run.case.params["factors"], np.float32).view(np.uint32) & 0xFFFF0000).view(np.float32)
    run.compute(with_params(run.case, {"factors": tuple(map(float, factors))}))


@fault("per-axis index", "sum", lambda c: len(c.tensors) > 17 and only(c, "f32"))
def factors_wrap_at_sixteen(run: FaultyRun) -> None:
    """In f32, the 17th source gets the factor of the first."""
    factors = run.case.params["factors"]
    run.compute(with_params(run.case, {"factors": (*factors[:16], factors[0], *factors[17:])}))
