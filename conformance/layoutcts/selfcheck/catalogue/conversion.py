"""Element types, rounding and precision."""

import numpy as np

from layoutcts.formats.dtypes import DTYPES
from layoutcts.formats.numerics import Codes, Values, decode, rounded
from layoutcts.selfcheck.catalogue.fault import fault
from layoutcts.selfcheck.catalogue.run import FaultyRun
from layoutcts.selfcheck.catalogue.triggers import (
    bare,
    count,
    dims,
    flat,
    only,
    plain,
    post_ops,
    src1_keeps,
    tags,
    types,
)


@fault(
    "last nibble",
    "reorder",
    lambda c: types(c) == ("bf16", "u4") and flat(c) and count(c) % 2 and count(c) > 1,
    diagnosis="tail",
)
def last_nibble_dropped(run: FaultyRun) -> None:
    """From bf16 to u4, the last of an odd count of elements is not stored."""
    run.compute_but("dst", np.array([count(run.case) - 1]))


@fault("nibble order", "reorder", lambda c: types(c) == ("s4", "f32") and tags(c) == ("ba", "ab") and bare(c))
def nibble_chosen_by_logical_index(run: FaultyRun) -> None:
    """Transposing s4 to f32 finds the right byte, but picks its half by the logical index."""
    logical = np.arange(count(run.case)).reshape(dims(run.case))
    run.store_values("dst", decode(run.load("src", run.offsets("src") & ~1 | logical & 1), run.dtype("src")))


@fault(
    "nibble order",
    "reorder",
    lambda c: types(c) == ("f32", "f4_e2m1") and tags(c, "dst")[0].endswith("2b"),
    diagnosis="nibbles",
)
def nibbles_reversed(run: FaultyRun) -> None:
    """From f32 to f4_e2m1 with an innermost block of 2, the first element goes into the high half."""
    run.compute()
    stored = run.bytes("dst")
    stored[:] = stored << 4 | stored >> 4


@fault(
    "integer through float",
    "reorder",
    lambda c: only(c, "s32") and tags(c) == ("ab", "ba") and not dims(c)[0] % 8 and not dims(c)[1] % 8 and bare(c),
    diagnosis="precision",
)
def s32_tiles_pass_through_f32(run: FaultyRun) -> None:
    """An s32 transpose of whole 8 by 8 tiles goes through f32, without declaring it."""
    run.store_values("dst", run.unconverted())


def _wrapped(values: Values) -> Codes:
    """The low byte of the rounded value."""
    return np.asarray(np.rint(np.nan_to_num(values).clip(-(2.0**31), 2.0**31)), np.int64).astype(np.uint8)


@fault("saturation", "reorder", lambda c: types(c) == ("f32", "u8") and flat(c) and bare(c) and count(c) % 16)
def tail_not_clamped_below(run: FaultyRun) -> None:
    """From f32 to u8, the scalar tail clamps at 255 but not at 0."""
    run.compute()
    tail = np.arange(count(run.case) // 16 * 16, count(run.case))
    run.store("dst", _wrapped(np.minimum(run.load("src", tail).view(np.float32), 255)), tail)


@fault(
    "saturation",
    "binary",
    lambda c: c.variant == "mul" and only(c, "s8") and src1_keeps(c, 1) and bare(c) and plain(c.tensors["dst"]),
    diagnosis="wrapped",
)
def product_wraps(run: FaultyRun) -> None:
    """A per-channel s8 product wraps instead of saturating."""
    run.store("dst", _wrapped(run.unconverted()))


@fault(
    "saturation",
    "inner_product",
    lambda c: types(c, "src", "dst") == ("u8", "s8") and not post_ops(c) and tags(c, "dst") == ("ab",),
)
def lowest_s8_is_minus_127(run: FaultyRun) -> None:
    """From a u8 src, an s8 dst is clamped at -127."""
    run.store_values("dst", np.maximum(run.unconverted(), -127))


@fault(
    "special values",
    "reorder",
    lambda c: types(c) == ("f16", "f32") and bare(c) and tags(c) == ("abcd", "acdb"),
    diagnosis="flushed",
)
def subnormals_flushed(run: FaultyRun) -> None:
    """From f16 nchw to f32 nhwc, subnormals become zero."""
    values = run.values("src")
    run.store_values("dst", np.where(np.abs(values) < 2.0**-14, np.copysign(0, values), values))


@fault("special values", "reorder", lambda c: types(c) == ("f8_e4m3", "f16") and bare(c) and flat(c))
def nan_decoded_as_number(run: FaultyRun) -> None:
    """From f8_e4m3 to f16, the code of NaN is decoded as 480."""
    values = run.values("src")
    run.store_values("dst", np.where(np.isnan(values), np.copysign(480, values), values))


@fault("special values", "binary", lambda c: c.variant == "sub" and only(c, "f32") and bare(c) and flat(c))
def difference_negated_twice(run: FaultyRun) -> None:
    """An f32 a - b is computed as -(b - a), which gives the wrong zero, without declaring it."""
    run.store_values("dst", -(run.values("src1") - run.values("src")))


@fault(
    "rounding",
    "reorder",
    lambda c: types(c) == ("f32", "bf16") and tags(c) == ("abcd", "aBcd16b") and bare(c),
    diagnosis="truncated",
)
def blocked_bf16_truncated(run: FaultyRun) -> None:
    """From f32 nchw to bf16 nChw16c, the low bits are cut off."""
    run.compute()
    run.store("dst", run.load("src") >> 16)


@fault(
    "rounding",
    "inner_product",
    lambda c: c.variant == "backward_weights" and types(c, "src", "weights") == ("bf16", "bf16"),
    diagnosis="truncated",
)
def weight_gradient_truncated(run: FaultyRun) -> None:
    """A bf16 weight gradient is cut off from its f32 accumulator."""
    run.compute()
    gradient, src = (run.values(role).reshape(dims(run.case)[0], -1) for role in ("dst", "src"))
    sums = (gradient.T @ src).astype(np.float32).reshape(dims(run.case, "weights"))
    run.store("weights", sums.view(np.uint32) >> 16)


@fault(
    "rounding",
    "binary",
    lambda c: types(c, "src", "dst") == ("s8", "s8") and c.attrs.scales and not post_ops(c) and flat(c),
    diagnosis="ties",
)
def ties_rounded_away(run: FaultyRun) -> None:
    """Scaled s8 results are rounded with ties away from zero."""
    values = run.unconverted().astype(np.float64)
    run.store_values("dst", np.trunc(values + np.copysign(0.5, values)))


@fault("rounding", "reorder", lambda c: types(c) == ("f32", "f8_e5m2") and bare(c) and flat(c), diagnosis="precision")
def rounded_twice(run: FaultyRun) -> None:
    """From f32 to f8_e5m2 by way of f16, without declaring it."""
    run.store_values("dst", rounded(run.values("src"), DTYPES["f16"]))


def _with_bits(codes: Codes, bits: int) -> Codes:
    """f32 codes rounded to so many significant bits."""
    dropped = 24 - bits
    return np.asarray(codes + (1 << dropped - 1) >> dropped << dropped)


@fault(
    "lower precision",
    "inner_product",
    lambda c: c.variant == "forward" and only(c, "f32") and min(dims(c)) >= 16 and count(c, "src") >= 64 * dims(c)[0],
)
def f32_product_in_tf32(run: FaultyRun) -> None:
    """From 16 by 16 results of 64 terms up, f32 factors are rounded to 11 bits."""
    run.compute_from(src=_with_bits(run.load("src"), 11), weights=_with_bits(run.load("weights"), 11))


@fault(
    "lower precision",
    "inner_product",
    lambda c: c.variant == "backward_data" and only(c, "f32") and tags(c, "weights") == ("ba",),
    diagnosis="precision",
)
def f32_gradient_in_bf16(run: FaultyRun) -> None:
    """With transposed weights, the f32 data gradient rounds its factors to bf16."""
    factors = {role: rounded(run.values(role), DTYPES["bf16"]).astype(np.float32) for role in ("dst", "weights")}
    run.compute_from(**factors)


@fault("lower precision", "binary", lambda c: c.variant == "div" and only(c, "f32") and src1_keeps(c) and bare(c))
def division_by_reciprocal(run: FaultyRun) -> None:
    """An f32 division by a scalar multiplies by its reciprocal, which may be one bit off."""
    run.compute(run.case._replace(variant="mul"), src1=1 / run.bytes("src1").view(np.float32))
