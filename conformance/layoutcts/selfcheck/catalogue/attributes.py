"""Scales, zero points, post-ops, and what is appended to packed weights."""

from collections.abc import Mapping
from math import prod

import numpy as np

from layoutcts.cases.case import Case
from layoutcts.cases.operation import VALID
from layoutcts.cases.registry import operation
from layoutcts.formats.tensor import ANY, dense, geometry_of
from layoutcts.runner.protocol import Backend, Buffer, Primitive
from layoutcts.selfcheck.catalogue.fault import creation_fault, fault
from layoutcts.selfcheck.catalogue.run import FaultyRun, described, memory
from layoutcts.selfcheck.catalogue.triggers import (
    bare,
    count,
    dims,
    flat,
    only,
    post_ops,
    scale_mask,
    src1_keeps,
    tags,
    tails,
    types,
)


@fault(
    "per-axis index",
    "inner_product",
    lambda c: scale_mask(c, "weights") == 1 and dims(c)[0] == 1 and types(c, "src") == ("s8",),
    diagnosis="broadcast",
)
def first_scale_only(run: FaultyRun) -> None:
    """For a single s8 row, every output channel gets the first weight scale."""
    scales = run.load("scales_weights")
    run.compute(scales_weights=np.full_like(scales, scales[0]))


@fault("per-axis index", "reorder", lambda c: scale_mask(c, "dst") == 0b101 and types(c) == ("f32", "s8"))
def scale_axes_assumed_adjacent(run: FaultyRun) -> None:
    """From f32 to s8, dst scales along dims 0 and 2 are indexed by dims 0 and 1."""
    scales = tuple(entry._replace(mask=0b011) if entry.role == "dst" else entry for entry in run.case.attrs.scales)
    wrapped = np.resize(run.load("scales_dst"), prod(dims(run.case)[:2]))
    run.compute(run.case._replace(attrs=run.case.attrs._replace(scales=scales)), scales_dst=wrapped)


@fault(
    "per-axis index",
    "reorder",
    lambda c: scale_mask(c, "src") == 0b11 and 1 in tails(c.tensors["dst"]),
    diagnosis="overrun",
)
def scales_indexed_by_padded_extent(run: FaultyRun) -> None:
    """Scales along dims 0 and 1 are indexed with the padded extent of a blocked dst."""
    rows, columns = dims(run.case)[:2]
    pitch = geometry_of(run.tensors["dst"]).allocated_dims[1]
    run.compute(scales_src=run.load("scales_src", np.arange(rows)[:, None] * pitch + np.arange(columns)))


@fault(
    "scale misapplied",
    "binary",
    lambda c: scale_mask(c, "src1") == 0 and src1_keeps(c) and "sum" in post_ops(c),
    diagnosis="attribute",
)
def scalar_scaled_twice(run: FaultyRun) -> None:
    """With a sum, a scalar src1 is scaled before the loop and again inside it."""
    run.compute(scales_src1=np.square(run.values("scales_src1")).astype(np.float32))


@fault(
    "scale misapplied",
    "inner_product",
    lambda c: scale_mask(c, "dst") == 0 and types(c, "dst") == ("bf16",) and post_ops(c),
    diagnosis="attribute",
)
def dst_scale_inverted(run: FaultyRun) -> None:
    """After post-ops, a bf16 dst is multiplied by its scale instead of divided."""
    run.compute(scales_dst=(1 / run.values("scales_dst")).astype(np.float32))


@fault(
    "scale misapplied",
    "reorder",
    lambda c: scale_mask(c, "src") == 0 and post_ops(c) == ("sum",) and flat(c) and only(c, "f32"),
    diagnosis="attribute",
)
def scale_dropped_with_sum(run: FaultyRun) -> None:
    """A flat f32 reorder that accumulates leaves out the scale of src."""
    run.compute(scales_src=np.ones(1, np.float32))


@fault(
    "wrong old value",
    "inner_product",
    lambda c: post_ops(c)[:1] == ("sum",) and types(c, "src", "dst") == ("s8", "u8"),
)
def old_dst_read_as_signed(run: FaultyRun) -> None:
    """With an s8 src, a sum reads the old u8 dst as s8."""
    sums = run.load("dst").view(np.int8).astype(np.float32)
    run.compute(described(run.case, dst=dense("f32", sums.shape)), dst=sums)
    run.store_values("dst", sums)


@fault(
    "wrong old value",
    "binary",
    lambda c: "sum" in post_ops(c) and only(c, "f32") and flat(c) and count(c) > 8 and count(c) % 8,
)
def overlapping_tail_accumulates_twice(run: FaultyRun) -> None:
    """The f32 tail is a whole vector that overlaps the one before, so a sum counts some elements twice."""
    run.compute()
    total = count(run.case)
    run.compute_but("dst", np.r_[: total - 8, total // 8 * 8 : total])


@fault(
    "altered input",
    "binary",
    lambda c: scale_mask(c, "src1") == 0 and types(c, "src1") == ("f32",) and src1_keeps(c, 1),
)
def src1_scaled_where_it_lies(run: FaultyRun) -> None:
    """A per-channel f32 src1 is scaled once, in the caller's buffer. The results are right."""
    run.store_values("src1", run.values("src1") * run.values("scales_src1"))
    run.compute(scales_src1=np.ones(1, np.float32))


class _CompensatedProduct(Primitive):
    """Shifts an s8 src by 128, for the sake of u8 by s8 instructions, and takes 128 times each row's sum off."""

    kernel = "compensated"

    def __init__(self, sound: Backend, case: Case) -> None:
        chosen = {role: dense(t.dtype, t.dims) for role, t in case.tensors.items() if t.format == ANY}
        self._sound, self._case = sound, described(case, **chosen)
        self._rows, self._bytes = dims(case)[1], count(case, "weights")
        self.layouts = {role: geometry_of(tensor) for role, tensor in chosen.items()} | {"weights": None}
        self.sizes = {"weights": self._bytes + 4 * self._rows}

    def pack(self, role: str, plain: Buffer, packed: Buffer) -> None:
        weights = memory(plain.address, self._bytes).view(np.int8).reshape(self._rows, -1)
        sums = weights[:, : weights.shape[1] // 4 * 4].sum(axis=1, dtype=np.int32)
        packed.view()[:] = weights.tobytes() + sums.tobytes()

    def execute(self, buffers: Mapping[str, Buffer]) -> None:
        run = FaultyRun(self._sound, self._case, buffers, {})
        src, weights = (run.values(role).reshape(dims(self._case, role)[0], -1) for role in ("src", "weights"))
        result = (src + 128) @ weights.T - 128 * run.bytes("weights")[self._bytes :].view(np.int32)
        run.store_values("dst", result + run.values("bias") if "bias" in run.tensors else result)


@creation_fault(
    "appended data",
    "inner_product",
    lambda c: (
        operation(c.op).validity(c) == VALID
        and (c.variant, c.tensors["weights"].format, *types(c, "src")) == ("forward", ANY, "s8")
        and bare(c)
        and tags(c, "dst")[0] in ("ab", ANY)
        and count(c)
    ),
)
def compensation_misses_tail(sound: Backend, case: Case) -> Primitive:
    """The sums that are appended to packed s8 weights leave out the last terms, unless they come in fours."""
    return _CompensatedProduct(sound, case)


@fault(
    "per-axis index",
    "reorder",
    lambda c: scale_mask(c, "dst") == 0b10 and tags(c, "dst") == ("aBc16b",) and dims(c)[1] % 16 == 15,
)
def last_scale_of_longest_tail_repeated(run: FaultyRun) -> None:
    """Into nCw16c with a tail of 15 channels, the last one gets its neighbour's scale."""
    scales = run.load("scales_dst")
    run.compute(scales_dst=np.append(scales[:-1], scales[-2]))


@fault(
    "tail skipped",
    "inner_product",
    lambda c: post_ops(c)[:1] == ("sum",) and dims(c)[1] > 8 and dims(c)[1] % 8 == 7 and only(c, "f32"),
)
def sum_missing_in_column_tail(run: FaultyRun) -> None:
    """In a tail of 7 f32 columns, a sum takes the old dst for zero."""
    tail = run.offsets("dst")[:, -7:]
    run.store("dst", np.zeros_like(tail), tail)
    run.compute()
