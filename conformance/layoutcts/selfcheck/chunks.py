"""A small NumPy library that works in chunks, with ordinary bugs that can be switched on one at a time.

The name of the ISA is that of the bug to plant. catalogue/ordinary.tsv describes each.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from layoutcts.cases.case import NO_ATTRS, Case
from layoutcts.cases.operation import Demand
from layoutcts.cases.registry import operation
from layoutcts.formats.recognition import is_dense, leading_dimension
from layoutcts.runner.protocol import Backend, Capabilities, Primitive, Unsupported
from layoutcts.runner.wrapping import ArrayKernel

Array = NDArray[Any]


def _chunks(size: int, chunk: int, drop_rest: bool = False) -> Iterator[slice]:
    end = size // chunk * chunk if drop_rest and size > chunk else size
    return (slice(start, min(start + chunk, end)) for start in range(0, end, chunk))


def _as_if_dense(matrix: Array) -> Array:
    return as_strided(matrix, strides=(matrix.shape[1] * matrix.itemsize, matrix.itemsize))


def to_bf16(bug: str, src: Array, dst: Array) -> None:
    if bug == "wide_conversion_ignores_leading_dim" and src.shape[1] >= 64:
        src = _as_if_dense(src)
    for columns in _chunks(src.shape[1], 4096):
        values = src[:, columns]
        bits = values.view(np.uint32)
        cuts = bug == "last_chunk_truncated" and columns.start and values.shape[1] < 4096
        rounded = bits if cuts else bits + 0x7FFF + (bits >> 16 & 1)
        dst[:, columns] = np.where(np.isnan(values), 0x7FC0, rounded >> 16)


def transpose(bug: str, src: Array, dst: Array) -> None:
    if bug == "large_square_left_as_it_lies" and src.shape[0] == src.shape[1] and src.size >= 16384:
        src = src.T
    if bug == "row_count_in_signed_16_bits" and len(src) >= 1 << 15:
        return
    for rows in _chunks(len(src), 48, drop_rest=bug == "last_band_dropped_when_wide" and src.shape[1] > 48):
        dst[rows] = src[rows]


def multiply(bug: str, src: Array, src1: Array, dst: Array) -> None:
    if bug == "second_factor_takes_strides_of_first" and src.strides[0] < src1.strides[0]:
        src1 = as_strided(src1, strides=src.strides)
    parts = 4 if dst.size >= 1 << 16 else 1
    share = max(len(dst) // parts, 1)
    for rows in _chunks(len(dst), share, drop_rest=bug == "rest_of_four_shares_dropped"):
        if bug == "long_result_cleared_first" and dst.shape[1] > 512:
            dst[rows] = 0
        dst[rows] = src[rows] * src1[rows]


def softmax(bug: str, src: Array, dst: Array) -> None:
    if bug == "softmax_writes_dense_rows":
        dst = _as_if_dense(dst)
    powers = np.exp(src.astype(np.float64) - src.max(axis=1, keepdims=True, initial=-np.inf))
    chunks = _chunks(src.shape[1], 512, drop_rest=bug == "softmax_sum_misses_last_chunk")
    totals = sum((powers[:, columns].sum(axis=1, keepdims=True) for columns in chunks), np.zeros((len(src), 1)))
    if bug == "softmax_totals_kept_for_256_rows":
        totals = totals[np.arange(len(src)) % 256]
    dst[...] = powers / totals


def concat(bug: str, dst: Array, **sources: Array) -> None:
    start = 0
    for index in range(len(sources)):
        source = sources[f"src{index or ''}"]
        if bug == "later_sources_taken_as_dense" and index:
            source = _as_if_dense(source)
        for columns in _chunks(source.shape[1], 1024, drop_rest=bug == "long_source_loses_last_page"):
            dst[:, start + columns.start : start + columns.stop] = source[:, columns]
        start += source.shape[1]


def max_pool(bug: str, kernel: tuple[int, ...], strides: tuple[int, ...], src: Array, dst: Array) -> None:
    for channels in _chunks(dst.shape[1], 64, drop_rest=bug == "pooling_drops_channels_past_64"):
        for columns in _chunks(dst.shape[3], 32):
            left = columns.start * (1 if bug == "pooling_tile_start_ignores_stride" else strides[1])
            tile = dst[:, channels, :, columns]
            tile[...] = -np.inf
            for down, across in product(*map(range, kernel)):
                taps = src[:, channels, down :: strides[0], left + across :: strides[1]]
                np.maximum(tile, taps[:, :, : tile.shape[2], : tile.shape[3]], out=tile)


def _kernel_for(case: Case, bug: str) -> Callable[..., None] | None:
    tensors = case.tensors
    src, dst, params = tensors["src"], tensors["dst"], case.params
    matrices = all(len(each.dims) == 2 and leading_dimension(each, each.dtype) for each in tensors.values())
    if case.op == "reorder":
        if matrices and (src.dtype, dst.dtype) == ("f32", "bf16"):
            return partial(to_bf16, bug)
        return partial(transpose, bug) if is_dense(src, "f32", "ba") and is_dense(dst, "f32", "ab") else None
    if case.op == "pooling":
        simple = params["algorithm"] == "max" and not any(params["dilation"] + params["pad_left"] + params["pad_right"])
        fits = case.variant == "inference" and simple and all(is_dense(each, "f32", "nhwc") for each in (src, dst))
        return partial(max_pool, bug, params["kernel"], params["strides"]) if fits else None
    if not matrices or any(each.dtype != "f32" for each in tensors.values()):
        return None
    if case.op == "binary":
        return partial(multiply, bug) if case.variant == "mul" and src.dims == tensors["src1"].dims else None
    if case.op == "softmax":
        fits = case.variant != "backward" and (params["algorithm"], params["axis"]) == ("softmax", 1)
        return partial(softmax, bug) if fits else None
    return partial(concat, bug) if params["axis"] == 1 else None


class Chunks(Backend):
    def __init__(self, isa: str | None) -> None:
        operations = frozenset(("reorder", "binary", "softmax", "concat", "pooling"))
        self.capabilities = Capabilities("chunks", "1", isa or "sound", file=__file__, operations=operations)

    def create(self, case: Case) -> Primitive:
        takes = case.attrs == NO_ATTRS and {"src", "dst"} <= case.tensors.keys()
        if takes and operation(case.op).validity(case).demand is Demand.COMPUTE:  # noqa: SIM102 (a costly test)
            if kernel := _kernel_for(case, self.capabilities.isa):
                return ArrayKernel(case, np.errstate(all="ignore")(kernel), case.op)
        raise Unsupported("no kernel")
