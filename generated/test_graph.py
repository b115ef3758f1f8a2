# Rendered by `layoutcts generate`. Do not edit: render it again.
# file test_graph.py, operation graph, templates 3abb4643c27f, text b8349f59ccb6
"""The cases of graph. A sweep's function is called for each point of the product of its axes."""

from layoutcts.formats.tags import channels_last, is_plain, row_major, tag_rank
from layoutcts.generator import depth, layouts, post_op_chains, shapes, variations
from layoutcts.generator.building import CaseBuilder
from layoutcts.generator.modes import EXECUTIONS, PLAIN, SAME, crossed, each, mixes, mode, with_half_bytes
from layoutcts.generator.pairs import AllPairs
from layoutcts.generator.refusals import refusals as broken
from layoutcts.generator.sweeps import rotating, sweep, turn, unique
from layoutcts.generator.tables import suite_tables
from layoutcts.ops.graph import samples
from layoutcts.ops.graph.attention import HEADS, LAYOUTS, MASKS, PADDING_MASKS, PRECISIONS, SCALES, Attention, Shape
from layoutcts.ops.graph.displacer import PADDED_RECIPE, UNDISPLACED_RECIPE
from layoutcts.ops.graph.kinds import FLOATS, FP8, SMALL_INTEGERS

OPERATION = "graph"

tables = suite_tables()  # the types and tags of tables.py

# One query, as in decoding; more queries than keys, so that a bottom-right mask hides whole rows; and tails.
SHAPES = (Shape(), Shape(1, 3, 1, 33, 32, 32), Shape(2, 2, 17, 7, 8, 24), Shape(1, 4, 16, 16, 64, 64))
LENGTHS = (1, 2, 7, 8, 15, 16, 17, 31, 33, 64, 65, 129)
LONG_SHAPES = (Shape(1, 3, 257, 300, 64, 64), Shape(2, 3, 1, 1031, 128, 128), Shape(1, 3, 130, 130, 288, 80))
EVERY_PRECISION = tuple(PRECISIONS)


def hiding(case, mask):
    """With a mask that hides something, even if it is one of padding."""
    return case.with_setup(data=PADDED_RECIPE) if mask in PADDING_MASKS else case


def attention(precision, mask, *more, **named):
    return hiding(Attention(precision, mask, *more, **named).case(), mask)


# `quick` takes a slice of each sweep of `standard`: this share of a family.
QUICK_SHARE = 0.3


@sweep("quick", 64, case=[*samples.float_ops("f32"), *samples.quantizing_ops("s8", False)])
def every_op(case):
    """Every op of a graph alone, once."""
    return case


@sweep(
    family_size=128,
    dtype=FLOATS,
    case=lambda dtype: [*samples.float_ops(dtype), *samples.other_forms(dtype)],
    data=("exact", "precise"),
)
def op_forms(dtype, case, data):
    """Each op alone x type x axis, transposition and broadcast."""
    return case.with_setup(data=data)


@sweep(
    dtype=(*SMALL_INTEGERS, *FP8),
    per_channel=(False, True),
    case=lambda dtype, per_channel: list(samples.quantizing_ops(dtype, per_channel)),
)
def op_forms__quantized(dtype, per_channel, case):
    """Each quantizing op x type x one scale or one a channel."""
    return case


@sweep(kind=("Add", "Divide"), host=(False, True))
def op_forms__scalars(kind, host):
    """Scalars, in a buffer and on the host."""
    return samples.with_scalar(kind, host)


@sweep(
    family_size=128,
    case=list(samples.float_ops("f32")),
    role=lambda case: list(case.tensors),
    tag=lambda case, role: layouts.plain_tags(len(case.tensors[role].dims))[1::2],
)
def op_forms__permuted(case, role, tag):
    """Each op x order of dims on each operand."""
    return case.with_tensor(role, case.tensors[role]._replace(format=tag))


@sweep(dtype=("u8", "s8", *FP8), route=("direct", "transpose", "reshape", "quantize", "cast", "requantize"))
def op_chains(dtype, route):
    """Quantized products whose input passes a transpose, a reshape, a cast or a quantize pair."""
    return samples.quantized_product(dtype, route)


@sweep(dtype=FLOATS)
def op_chains__capped(dtype):
    """Scores that a tanh caps."""
    return samples.soft_cap(dtype)


@sweep(
    "quick",
    64,
    problem=[
        *(("f32", mask, turn(mask, SCALES[:2])) for mask in MASKS),
        *((precision, "explicit_causal", "Multiply") for precision in EVERY_PRECISION[1:]),
        *(("f32", "top_left", "Divide", heads) for heads in HEADS[1:]),
    ],
)
def attention_basics(problem):
    """Attention under every mask, in every precision and with every kind of heads, once each."""
    return attention(*problem)


@sweep(family_size=64, precision=EVERY_PRECISION, mask=MASKS, heads=HEADS, scale=SCALES[:2], shape=rotating(SHAPES))
def attention_masks(precision, mask, heads, scale, shape):
    """Precision x mask x heads x scale by divide or multiply, over shapes in rotation."""
    return attention(precision, mask, scale, heads, shape=shape)


@sweep(
    family_size=64,
    precision=EVERY_PRECISION,
    mask=PADDING_MASKS,
    scale=SCALES[1:],
    heads=rotating(HEADS),
    shape=rotating(SHAPES),
)
def attention_unpadded(precision, mask, scale, heads, shape):
    """Precision x padding mask that hides nothing, with and without a scale."""
    return Attention(precision, mask, scale, heads, shape=shape).case()


@sweep(
    family_size=64,
    precision=EVERY_PRECISION,
    layout=LAYOUTS[1:],
    heads=HEADS[:2],
    mask=rotating(MASKS),
    scale=rotating(SCALES[:2]),
)
def attention_layouts(precision, layout, heads, mask, scale):
    """Precision x transposed, interleaved and strided operands."""
    return attention(precision, mask, scale, heads, layout)


SMALL = attention("f32", "explicit_causal", shape=Shape(2, 2, 5, 7, 8, 8))


@sweep(family_size=64, case=variations.views(SMALL) + variations.in_turn(SMALL, layouts.explicitly_padded))
def attention_layouts__views(case):
    """Views and explicit padding on each operand."""
    return case


@sweep(
    family_size=64,
    queries=LENGTHS,
    keys=LENGTHS,
    key_depth=rotating((6, 16, 34, 64)),
    value_depth=rotating((2, 16, 18, 40)),
    precision=rotating(("f32", "f32", "f32", "bf16-f32", "f16", "u8-s8", "k-s8")),
    mask=rotating(MASKS),
    scale=rotating(SCALES),
)
def attention_tails(queries, keys, key_depth, value_depth, precision, mask, scale):
    """Queries x keys around the widths of vectors and tiles, with depths, masks and precisions in rotation."""
    return attention(precision, mask, scale, shape=Shape(1, 3, queries, keys, key_depth, value_depth))


@sweep(
    family_size=64,
    precision=[name for name in PRECISIONS if not PRECISIONS[name].is_quantized],
    mask=MASKS[:4],
    shape=rotating(SHAPES),
)
def attention_precise(precision, mask, shape):
    """Precision x mask on full-precision data, which shows a kernel that computes in fewer bits."""
    return attention(precision, mask, shape=shape).with_setup(data="precise")


@sweep(family_size=64, precision=EVERY_PRECISION, mask=("none", "explicit_causal", "added_padding"))
def attention_undisplaced(precision, mask):
    """Precision x mask without the displacer: finite masks, whole ranges, and scores whose exponentials overflow."""
    return attention(precision, mask, "Multiply", shape=Shape(2, 2, 9, 19, 32, 16)).with_setup(data=UNDISPLACED_RECIPE)


@sweep(
    family_size=64,
    precision=("f32", "bf16-f32", "f16-f32"),
    mask=("none", "explicit_causal", "top_left", "added_padding"),
    scale=SCALES[:2],
    backward=(False, True),
    shape=rotating(SHAPES),
)
def attention_gradients(precision, mask, scale, backward, shape):
    """The forward pass with its statistics, and the backward pass that takes them."""
    problem = Attention(precision, mask, scale, shape=shape)
    return hiding(problem.backward() if backward else problem.with_statistics(), mask)


@sweep(precision=("f32", "bf16-f32", "u8-s8"), way=EXECUTIONS)
def attention_execution(precision, way):
    """Threads, a second execution and misaligned buffers."""
    return attention(precision, "top_left", shape=Shape(2, 4, 33, 47, 32, 32)).with_setup(**way.settings)


@sweep(shape=LONG_SHAPES, threads=(1, 2))
def attention_execution__long(shape, threads):
    """Sequences longer than a cache block."""
    return attention("f32", "bottom_right", shape=shape).with_setup(threads=threads)


@sweep("full", 128, precision=EVERY_PRECISION, mask=MASKS, heads=HEADS, layout=LAYOUTS, scale=SCALES, shape=SHAPES[1:3])
def attention_product(precision, mask, heads, layout, scale, shape):
    """Precision x mask x heads x layout x scale x shape."""
    return attention(precision, mask, scale, heads, layout, shape)


@sweep("full", 16, precision=EVERY_PRECISION, mask=MASKS, shape=LONG_SHAPES, scale=rotating(SCALES[:2]))
def attention_long(precision, mask, shape, scale):
    """Precision x mask x sequences longer than a cache block."""
    return attention(precision, mask, scale, shape=shape)


def test_family(family, run_family):
    run_family(family)
