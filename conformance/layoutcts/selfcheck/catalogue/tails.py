"""Tails, padding and the ends of buffers."""

import numpy as np

from layoutcts.cases.case import Case
from layoutcts.formats.tensor import geometry_of
from layoutcts.selfcheck.catalogue.fault import fault
from layoutcts.selfcheck.catalogue.run import FaultyRun, memory
from layoutcts.selfcheck.catalogue.triggers import (
    all_row_major,
    bare,
    count,
    dims,
    flat,
    only,
    plain,
    post_ops,
    src1_keeps,
    tags,
    tails,
    types,
)


def _in_whole_vectors(elements: int, width: int) -> np.typing.NDArray[np.int64]:
    return np.arange(-(-elements // width) * width)


@fault(
    "unmasked load",
    "binary",
    lambda c: c.variant == "div" and only(c, "f16") and flat(c) and count(c) % 8,
    diagnosis="overrun",
)
def divisor_tail_load_unmasked(run: FaultyRun) -> None:
    """An f16 division loads the last divisors as a whole vector. Its results are right."""
    run.load("src1", _in_whole_vectors(count(run.case), 8))
    run.compute()


@fault(
    "unmasked load",
    "inner_product",
    lambda c: c.variant == "forward" and "bias" in c.tensors and types(c, "bias") == ("bf16",) and dims(c)[1] % 2,
    diagnosis="overrun",
)
def bias_loaded_in_pairs(run: FaultyRun) -> None:
    """A bf16 bias is loaded in pairs, two bytes too far when the count is odd."""
    run.load("bias", run.offsets("bias") + 1)
    run.compute()


@fault(
    "unmasked store",
    "reorder",
    lambda c: types(c) == ("f32", "bf16") and flat(c) and count(c) > 16 and count(c) % 16,
    diagnosis="overrun",
)
def tail_store_unmasked(run: FaultyRun) -> None:
    """A flat conversion from f32 to bf16 stores its tail as a whole vector."""
    run.compute()
    beyond = _in_whole_vectors(count(run.case), 16)[count(run.case) :]
    run.store("dst", np.zeros_like(beyond), beyond)


@fault(
    "unmasked store",
    "inner_product",
    lambda c: c.variant == "forward" and c.tensors["dst"].strides[1:] == (1,) and dims(c)[1] % 4 and only(c, "f32"),
)
def row_tail_store_unmasked(run: FaultyRun) -> None:
    """Each f32 row but the last is stored in vectors of 4, which spill into the gap after it."""
    beyond = run.offsets("dst")[:-1, -1:] + 1 + np.arange(-dims(run.case)[1] % 4)
    run.store("dst", np.zeros_like(beyond), beyond)
    run.compute()


@fault(
    "write before the buffer", "reorder", lambda c: only(c, "u8") and flat(c) and 1 < count(c) < 16, diagnosis="overrun"
)
def short_row_stored_backwards(run: FaultyRun) -> None:
    """A u8 copy ends with a vector that is aligned to its end, and so starts early when there are under 16 bytes."""
    run.compute()
    early = 16 - count(run.case)
    memory(run.buffers["dst"].address - early, early)[:] = 0


@fault(
    "tail skipped",
    "reorder",
    lambda c: tags(c) == ("aBcd16b", "acdb") and types(c) == ("u8", "f32") and dims(c)[1] > 16 and dims(c)[1] % 16,
    diagnosis="tail",
)
def channel_tail_skipped(run: FaultyRun) -> None:
    """From u8 nChw16c to f32 nhwc, the count of blocks is rounded down."""
    run.compute_but("dst", run.offsets("dst")[:, dims(run.case)[1] // 16 * 16 :])


@fault(
    "tail skipped",
    "binary",
    lambda c: only(c, "bf16") and flat(c) and count(c) > 32 and count(c) % 32 == 31,
    diagnosis="tail",
)
def longest_tail_one_short(run: FaultyRun) -> None:
    """The table of bf16 tail masks is wrong for a tail of 31, and leaves out the last element."""
    run.compute_but("dst", np.array([count(run.case) - 1]))


@fault(
    "tail skipped",
    "inner_product",
    lambda c: c.variant == "forward" and only(c, "f32") and all_row_major(c) and dims(c)[0] > 6 and dims(c)[0] % 6 == 5,
    diagnosis="tail",
)
def five_row_kernel_missing(run: FaultyRun) -> None:
    """The f32 product works on 6 rows at a time, and has no kernel for a rest of 5."""
    run.compute_but("dst", run.offsets("dst")[-5:])


@fault(
    "tails interact",
    "reorder",
    lambda c: (
        tags(c, "dst") == ("ABcd8a8b",)
        and plain(c.tensors["src"])
        and min(dims(c)[:2]) > 8
        and len(tails(c.tensors["dst"])) == 2
    ),
    diagnosis="tail",
)
def corner_tile_skipped(run: FaultyRun) -> None:
    """Into OIhw8o8i, either tail alone is handled, but the tile where two meet is skipped."""
    rows, columns = (size // 8 * 8 for size in dims(run.case)[:2])
    run.compute_but("dst", run.offsets("dst")[rows:, columns:])


def _terms(case: Case) -> int:
    return count(case, "src") // dims(case, "src")[0]


@fault(
    "tails interact",
    "inner_product",
    lambda c: (
        c.variant == "forward"
        and only(c, "f32")
        and _terms(c) > 512
        and _terms(c) % 512
        and dims(c)[1] > 16
        and dims(c)[1] % 16
    ),
)
def last_panel_lost_in_column_tail(run: FaultyRun) -> None:
    """An f32 reduction is cut into panels of 512, and the last, short one is lost for the columns of the tail."""
    weights = run.load("weights")
    weights.reshape(len(weights), -1)[len(weights) // 16 * 16 :, _terms(run.case) // 512 * 512 :] = 0
    run.compute_from(weights=weights)


@fault(
    "padding unwritten",
    "reorder",
    lambda c: tags(c) == ("acdb", "aBcd16b") and types(c) == ("f32", "s8") and tails(c.tensors["dst"]),
    diagnosis="padding_unwritten",
)
def padding_unwritten(run: FaultyRun) -> None:
    """From f32 nhwc to s8 nChw16c, the padding is left as it was."""
    run.compute_but_padding("dst")


@fault(
    "padding unwritten",
    "inner_product",
    lambda c: c.variant == "backward_data" and tags(c, "src") == ("aBcde8b",) and tails(c.tensors["src"]),
    diagnosis="padding_unwritten",
)
def gradient_padding_unwritten(run: FaultyRun) -> None:
    """The padding of a data gradient in nCdhw8c is left as it was."""
    run.compute_but_padding("src")


def _over_padding(run: FaultyRun) -> None:
    """Whole blocks are computed, for every tensor that has dst's shape."""
    dst = run.tensors["dst"]
    whole = geometry_of(dst).allocated_dims
    run.compute_as(**{role: t._replace(dims=whole) for role, t in run.case.tensors.items() if t.dims == dst.dims})


def _padded_alike(case: Case, tag: str) -> bool:
    return set(tags(case)) == {tag} and dims(case, "src") == dims(case, "src1") and bool(tails(case.tensors["dst"]))


@fault(
    "padding computed",
    "binary",
    lambda c: c.variant == "le" and _padded_alike(c, "aBcd8b") and bare(c),
    diagnosis="padding_computed",
)
def comparison_fills_padding(run: FaultyRun) -> None:
    """`le` runs over whole nChw8c blocks, and leaves 1 in the padding."""
    _over_padding(run)


@fault(
    "padding computed",
    "binary",
    lambda c: post_ops(c) == ("exp",) and _padded_alike(c, "aBcd16b"),
    diagnosis="padding_computed",
)
def post_op_fills_padding(run: FaultyRun) -> None:
    """An `exp` post-op is listed as keeping zeros, and runs over the padding of nChw16c."""
    _over_padding(run)


@fault(
    "padding computed",
    "reorder",
    lambda c: (
        [entry[:2] for entry in c.attrs.zero_points] == [("dst", 0)]
        and types(c) == ("f32", "u8")
        and tails(c.tensors["dst"])
    ),
    diagnosis="padding_computed",
)
def zero_point_fills_padding(run: FaultyRun) -> None:
    """Quantising f32 to u8 puts the zero point into the padding."""
    run.compute()
    run.store("dst", run.load("zero_points_dst").view(np.int32).clip(0, 255), run.padding("dst"))


@fault(
    "only channels padded",
    "binary",
    lambda c: tails(c.tensors["dst"]) == (2,) and len(set(tags(c))) == 1,
    diagnosis="padding_unwritten",
)
def only_channel_padding_cleared(run: FaultyRun) -> None:
    """With one layout on all operands, padding is not cleared when it lies in the third dim alone."""
    run.compute_but_padding("dst")


@fault(
    "in place",
    "binary",
    lambda c: c.setup.inplace and c.variant == "add" and src1_keeps(c) and tails(c.tensors["dst"]) and bare(c),
    diagnosis="padding_computed",
)
def in_place_keeps_dirty_padding(run: FaultyRun) -> None:
    """A scalar is added to whole blocks, and in place the padding is not cleared afterwards."""
    _over_padding(run)


@fault(
    "times zero",
    "inner_product",
    lambda c: (
        c.variant == "forward"
        and types(c, "src") == ("bf16",)
        and c.tensors["src"].strides[1:] == (1,)
        and c.tensors["src"].strides[0] > _terms(c)
        and _terms(c) % 2
    ),
)
def gap_multiplied_by_zero(run: FaultyRun) -> None:
    """bf16 terms are taken in pairs: after an odd row, what lies in the gap is multiplied by a weight of zero."""
    offsets = run.offsets("src")
    src = run.load("src", np.hstack((offsets, offsets[:, -1:] + 1)))
    run.compute_from(src=src, weights=np.pad(run.load("weights"), ((0, 0), (0, 1))))
