# Rendered by `layoutcts generate`. Do not edit: render it again.
# file test_matmul.py, operation matmul, templates 188874f1bb7c, text f0bfac7f6e32
"""The cases of matmul. A sweep's function is called for each point of the product of its axes."""

from layoutcts.formats.tags import channels_last, is_plain, row_major, tag_rank
from layoutcts.generator import depth, layouts, post_op_chains, shapes, variations
from layoutcts.generator.building import CaseBuilder
from layoutcts.generator.modes import EXECUTIONS, PLAIN, SAME, crossed, each, mixes, mode, with_half_bytes
from layoutcts.generator.pairs import AllPairs
from layoutcts.generator.refusals import refusals as broken
from layoutcts.generator.sweeps import rotating, sweep, turn, unique
from layoutcts.generator.tables import suite_tables
from layoutcts.generator.ladder import LADDER
from layoutcts.ops.contraction.matmul import SMALL_FLOATS, SMALL_INTEGERS, TYPES_OF, runtime_choices, runtime_dims

OPERATION = "matmul"

tables = suite_tables()  # the types and tags of tables.py
build = CaseBuilder(OPERATION, tables)  # takes a tag for src, weights, dst; sizes for *b m n k; and modes

RANKS = (2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12)

INT8, WIDE_INT8, DECOMPRESSED = "u8 s8 u8", "s8 s8 f32", "f32 s8 f32"
INT8_MIXES = [f"{src} s8 {dst}" for src in ("u8", "s8") for dst in ("u8", "s8", "s32", "f32", "bf16")]
MODES = [mode(types="f32"), mode(types="f32", bias="f32"), *each(types=("bf16", "u8 s8 s32", WIDE_INT8, DECOMPRESSED))]
FUSED = [
    *each(types=("f32", "bf16"), post_ops=("sum:0.5+linear:2:1",)),
    mode(types=INT8, scales="src:0+weights:0+dst:0", zero_points="src:0+weights:0+dst:0"),
]
WITH_POST_OPS = each(types=("f32", INT8, "bf16", WIDE_INT8))
KINDS = ("scales", "zero_points")
LONGER = crossed([*MODES, *FUSED], mode(k=19))  # for sweeps that shape only dst

# Sizes for m, n and k: ragged, whole vectors, a single row, a single column, and a sum of one term.
SIZES = [(5, 19, 11), (8, 32, 16), (1, 37, 18), (7, 1, 21), (3, 17, 1), (13, 67, 35)]


def batched(tags, sizes, *modes):
    """A case with these sizes for m, n and k, and as many small batch dims as its tags have."""
    batch = (2, 3, 2, 2, 1, 2, 1, 1, 2, 1)[: tag_rank(tags[0]) - 2]
    return build(tags, (*batch, *sizes), *modes)


def every_mask(rank):
    return range(1 << rank)


def bits(rank, axes):
    """The mask of a tensor's batch dims `b`, rows `r` and columns `c`."""
    rows = 1 << (rank - 2)
    masks = {"b": rows - 1, "r": rows, "c": 2 * rows}
    return sum(masks[axis] for axis in axes)


def row_bias(rank, dtype="f32"):
    return mode(bias=dtype, bias_ones=bits(rank, "br"), bias_tag=row_major(rank))


def layers(rank):
    """The modes that tuned kernels take, f32 the most often."""
    per_column = f"weights:{bits(rank, 'c')}"
    return [
        *MODES[:1],
        row_bias(rank),
        row_bias(rank) + mode(post_ops="sum:0.5+relu:0.5"),
        mode(types="f32", scales=f"src:0+{per_column}+dst:0"),
        mode(types="u8 s8 s32"),
        row_bias(rank) + mode(types=WIDE_INT8, scales=f"src:0+{per_column}", zero_points="src:0+weights:0"),
        row_bias(rank) + mode(types="bf16"),
        mode(types=DECOMPRESSED, scales=per_column, zero_points="weights:0"),
    ]


def transposed(rank):
    return layouts.neighbours_swapped(rank)[-1]


def transposes(rank):
    """Each factor as it is and transposed."""
    factors = (row_major(rank), transposed(rank))
    return [(src, weights, row_major(rank)) for src in factors for weights in factors]


def matrices(rank):
    """Those, and weights that the backend lays out."""
    return [*transposes(rank), (row_major(rank), "any", row_major(rank))]


def with_unit_stride(rank, dims):
    """The plain tags whose fastest dim is one of these, counted from the end."""
    return [tag for tag in layouts.plain_tags(rank) if tag[-1] in [row_major(rank)[dim] for dim in dims]]


def blas_layouts(rank):
    """Every triple in which each tensor has its rows or, for a factor, its columns adjacent."""
    factors = with_unit_stride(rank, (-1, -2))
    return [(src, weights, dst) for src in factors for weights in factors for dst in with_unit_stride(rank, (-1,))]


def batch_patterns(rank):
    """Each batch dim in both factors, or 1 in either, or 1 in all."""
    masks = every_mask(rank - 2)
    return [mode(src_ones=src, weights_ones=weights) for src in masks for weights in masks]


def few_patterns(rank):
    return batch_patterns(rank)[:3]


def at_run_time(case):
    tensors = {role: each._replace(runtime=any(runtime_dims(case, role))) for role, each in case.tensors.items()}
    return case._replace(tensors=tensors)


def quantized(kind, role, mask, dtype, groups=(1, 1)):
    return mode(**{kind: f"{role}:{mask}", f"{role}_{kind}_type": dtype, f"{role}_{kind}_groups": groups})


def joined(*modes):
    """Unlike `+`, this keeps the scales and zero points of them all."""
    texts = {kind: "+".join(filter(None, (how.settings.get(kind) for how in modes))) for kind in KINDS}
    return sum(modes, PLAIN) + mode(**texts)


def weight_parameters(rank, kind, types):
    """One for all; one for each column, row or matrix; and groups of rows or of columns."""
    shapes = [("", (1, 1)), ("c", (1, 1)), ("r", (1, 1)), ("rc", (1, 1)), ("bc", (1, 1)), ("r", (32, 1))]
    shapes += [(axes, groups) for axes in ("rc", "brc") for groups in ((16, 1), (32, 1), (64, 1), (1, 16))]
    return unique(quantized(kind, "weights", bits(rank, axes), dtype, groups) for axes, groups in shapes for dtype in types)


# `quick` takes a slice of each sweep of `standard`: this share of a family.
QUICK_SHARE = 0.025


@sweep("quick", tag=tables.tags(*RANKS), tags=rotating(lambda tag: build.alone(tag)), how=rotating(MODES))
def every_tag(tag, tags, how):
    """Every tag, on one operand beside plain ones."""
    return build(tags, shapes.ragged(build.blocks(tags)), how)


@sweep("quick", tags=build.pairs(layouts.ordinary_tags(4), tables.usual(4)), how=MODES[:1])
def main_paths(tags, how):
    """Both ordinary layouts beside each usual one, with tails: the first fast paths that anyone writes."""
    return build(tags, build.shape(tags), how)


@sweep("quick", how=unique([*MODES, *FUSED]), tag=rotating(tables.usual(2, 3, 4), 2))
def main_paths__modes(tag, how):
    """Each main mode on two of the usual tags."""
    return build(tag, build.shape(tag), how)


@sweep("quick", rank=(2, 3, 4), tags=matrices, how=layers, sizes=rotating([(7, 17, 127), (5, 63, 131), *SIZES]))
def odd_matrices(rank, tags, how, sizes):
    """Plain and transposed factors x the usual layers, on sizes that no packing divides."""
    return batched(tags, sizes, how)


@sweep(tag=unique(tables.tags(*RANKS) + tables.unnamed(*RANKS)), tags=lambda tag: build.alone(tag), how=rotating(MODES[:2] + MODES[3:4]))
def distinct_extents(tag, tags, how):
    """Every tag, and tags that oneDNN does not name, on each operand alone, on extents that all differ."""
    return build(tags, shapes.distinct_extents(build.blocks(tags)), how)


@sweep(
    tags=[tags for tags in build.beside_plain(tables.blocked(*RANKS)) if not all(map(is_plain, tags))],
    dims=rotating(lambda tags: build.shapes(tags, shapes.shape_classes), 1),
    how=rotating(MODES, 1),
)
def fast_blocked(tags, dims, how):
    """Each blocked tag on all operands and on all but one x shape classes x modes."""
    return build(tags, dims, how)


@sweep(
    tag=tables.blocked(2, 3, 4, 5),
    tags=rotating(lambda tag: build.beside_ordinary(tag), 1),
    how=MODES[:1],
)
def fast_blocked__ordinary(tag, tags, how):
    """Each blocked tag beside channels-last and beside a full transpose."""
    return build(tags, build.shape(tags), how)


@sweep(
    tags=[
        *build.pairs(layouts.plain_tags(2), layouts.plain_tags(2)),
        *build.pairs(layouts.plain_tags(3), layouts.plain_tags(3)),
        *build.pairs(layouts.plain_tags(4), layouts.plain_tags(4)),
        *build.beside_plain(layouts.plain_tags(5)),
        *build.beside_plain(layouts.neighbours_swapped(6)),
        *build.beside_plain(layouts.neighbours_swapped(7)),
        *build.beside_plain(layouts.neighbours_swapped(8)),
        *build.beside_plain(layouts.neighbours_swapped(9)),
        *build.beside_plain(layouts.neighbours_swapped(10)),
        *build.beside_plain(layouts.neighbours_swapped(11)),
        *build.beside_plain(layouts.neighbours_swapped(12)),
    ],
    dims=rotating(lambda tags: build.shapes(tags, shapes.shape_classes)[: 7 if len(tags[0]) < 6 else 1], 1),
    how=rotating(LONGER, 1),
)
def permutations(tags, dims, how):
    """Every pair of plain permutations to rank 4, and beyond that each beside row-major x shape classes x modes."""
    return build(tags, dims, how)


@sweep(rank=(2, 3), tags=blas_layouts, sizes=SIZES, pattern=batch_patterns, how=rotating(layers, 4))
def fast_usual(rank, tags, sizes, pattern, how):
    """Every layout that BLAS could take x shape classes x every broadcast of the batch x layers."""
    return batched(tags, sizes, how, pattern)


@sweep(tags=blas_layouts(4), pattern=rotating(batch_patterns(4), 5), sizes=rotating(SIZES, 2), how=rotating(layers(4)))
def fast_usual__rank4(tags, pattern, sizes, how):
    """The same with two batch dims, as attention has."""
    return batched(tags, sizes, how, pattern)


@sweep(
    tags=build.beside_plain(layouts.plain_tags(4)),
    pattern=batch_patterns(4),
    how=layers(4)[:1] + layers(4)[4:5],
    sizes=rotating([*SIZES, (3, 3, 3), (2, 2, 2)], 2),
)
def broadcasts(tags, pattern, how, sizes):
    """Every broadcast of two batch dims x each permutation on each tensor x f32 and int8."""
    return batched(tags, sizes, how, pattern)


@sweep(
    rank=(5, 6),
    pattern=batch_patterns,
    tags=rotating(lambda rank: build.beside_plain(layouts.neighbours_swapped(rank)), 8),
    how=rotating(layers),
)
def broadcasts__deep(rank, pattern, tags, how):
    """Every broadcast of three and four batch dims."""
    return batched(tags, (3, 9, 5), how, pattern)


@sweep(
    rank=(7, 8, 12),
    tags=matrices,
    ones=(0, 0b10101, 0b1100110, 0b1111111111),
    side=("src_ones", "weights_ones"),
    how=rotating(layers, 2),
)
def broadcasts__beyond(rank, tags, ones, side, how):
    """Some at the highest ranks."""
    return batched(tags, (2, 5, 3), how, mode(**{side: ones & bits(rank, "b")}))


@sweep(
    rank=(2, 3, 4),
    ones=every_mask,
    bias_tag=lambda rank: unique([row_major(rank), transposed(rank), row_major(rank)[::-1], "any", *tables.vector_blocks(rank)[:1]]),
    how=each(types=("f32", "bf16", WIDE_INT8, DECOMPRESSED)),
    tags=rotating(matrices, 2),
    sizes=rotating(SIZES, 2),
)
def bias(rank, ones, bias_tag, how, tags, sizes):
    """The bias in every broadcast x its layouts x types."""
    return batched(tags, sizes, how, mode(bias="f32", bias_ones=ones, bias_tag=bias_tag))


@sweep(
    dtype=tables.types,
    how=each(types=("f32", "bf16", "f16", *INT8_MIXES, DECOMPRESSED)),
    tags=rotating(matrices(2), 2),
)
def bias__types(dtype, how, tags):
    """A bias of every type."""
    return build(tags, SIZES[0], how, row_bias(2, dtype))


@sweep(
    rank=(2, 3, 4),
    axes=lambda rank: runtime_choices(rank),
    tags=transposes,
    how=layers,
    sizes=rotating([*SIZES, (35, 131, 67)], 2),
    pattern=rotating(batch_patterns),
)
def given_at_run_time(rank, axes, tags, how, sizes, pattern):
    """Each set of axes is known only at execution x plain and transposed factors x layers."""
    return at_run_time(batched(tags, sizes, how, pattern, mode(runtime_axes=axes)))


@sweep(
    rank=(2, 3),
    axes=("bmnk", "m", "n"),
    tags=transposes,
    how=rotating(layers, 3),
    case=lambda axes, tags, how: variations.in_turn(batched(tags, SIZES[0], how, mode(runtime_axes=axes)), layouts.padded_rows),
)
def given_at_run_time__padded_rows(rank, axes, tags, how, case):
    """And so are padded leading dimensions."""
    return at_run_time(case)


@sweep(
    tag=[tag for tag in tables.blocked(2, 3) if tag[: tag_rank(tag)] in ("AB", "BA", "aBC", "aCB")],
    sizes=[(5, 67, 19), (4, 64, 64), (1, 131, 35)],
    how=rotating(lambda tag: layers(tag_rank(tag)), 4),
    pattern=rotating(lambda tag: batch_patterns(tag_rank(tag))),
)
def packed_weights(tag, sizes, how, pattern):
    """Weights that are blocked along both k and n, as kernels pack them x shapes x layers."""
    plain = row_major(tag_rank(tag))
    return batched((plain, tag, plain), sizes, how, pattern)


TAILS = unique(
    dims
    for n in shapes.TAIL_LENGTHS
    for dims in ((n, 17, 9), (7, n, 9), (7, 17, n), (1, n, 66 - n % 64), (n, 1, 66 - n % 64))
)


@sweep(dims=TAILS, tags=matrices(2), how=rotating(layers(2), 3))
def tails(dims, tags, how):
    """Every tail length in m, n and k x layouts x layers."""
    return build(tags, dims, how)


ON_THE_LADDER = [
    shapes.replaced((3, 5, 2) if size > 1025 else (7, 19, 9), {axis: size}) for axis in range(3) for size in LADDER
] + shapes.several_large((1, 1, 1))


@sweep(family_size=200, dims=ON_THE_LADDER, tags=matrices(2), how=rotating(layers(2), 2))
def sizes(dims, tags, how):
    """The ladder of sizes on m, n and k, and several large at once x layouts x layers."""
    return build(tags, dims, how)


@sweep(
    family_size=200,
    dims=ON_THE_LADDER,
    tags=rotating(matrices(2), 2),
    how=rotating(layers(2)),
    case=lambda dims, tags, how: variations.in_turn(build(tags, dims, how), layouts.padded_rows),
)
def sizes__padded_rows(dims, tags, how, case):
    """And a padded leading dimension on each operand."""
    return case


@sweep(
    family_size=200,
    batch=[size for size in LADDER if size <= 1025],
    tags=rotating(matrices(3), 2),
    pattern=few_patterns(3),
    how=rotating(layers(3)),
)
def sizes__batch(batch, tags, pattern, how):
    """The ladder on the batch."""
    return build(tags, (batch, 2, 5, 3), how, pattern)


@sweep(
    rank=(2, 3, 4),
    tags=matrices,
    how=rotating(layers, 3),
    sizes=rotating(SIZES),
    pattern=rotating(few_patterns),
    case=lambda tags, how, sizes, pattern: variations.mixed_views(batched(tags, sizes, how, pattern)),
)
def views__matrices(rank, tags, how, sizes, pattern, case):
    """Offsets, windows, gaps and zero strides on the layouts that tuned kernels take."""
    return case


@sweep(
    rank=(2, 3, 4),
    tags=transposes,
    dims=lambda rank: shapes.unit_dims(build.plain_blocks(rank)),
    how=rotating(layers),
    case=lambda tags, dims, how: variations.in_turn(build(tags, dims, how), layouts.odd_unit_strides),
)
def unit_dims__strides(rank, tags, dims, how, case):
    """Strides that mean nothing, 0 among them, on the dims of size 1 of each operand."""
    return case


@sweep(
    how=MODES,
    sizes=[*SIZES[2:5], (1, 1, 1)],
    case=lambda how, sizes: variations.in_turn(build("ab", sizes, how), layouts.odd_unit_strides),
)
def unit_dims__vectors(how, sizes, case):
    """The same for each type on a row, a column and a single element, which have kernels of their own."""
    return case


@sweep(
    tags=["ab", "aB8b", "AB16a16b", "abc"],
    dims=lambda tags: build.shapes(tags, shapes.with_tails, shapes.exact_blocks),
    how=rotating(LONGER, 1),
    case=lambda tags, dims, how: variations.views(build(tags, dims, how)),
)
def views(tags, dims, how, case):
    """Offsets, windows, gaps and zero strides on each operand in turn and on all x the usual tags x modes."""
    return case


@sweep(
    tags=[row_major(2)],
    dims=lambda tags: build.shapes(tags, shapes.with_tails),
    how=rotating(MODES, 12),
    case=lambda tags, dims, how: variations.views(build(tags, dims, how)),
)
def views__modes(tags, dims, how, case):
    """Each main mode meets each view."""
    return case


@sweep(
    tags=["ab", "aB8b", "AB16a16b", "abc"],
    dims=lambda tags: build.shapes(tags, shapes.with_tails),
    how=rotating(LONGER, 1),
    case=lambda tags, dims, how: variations.in_turn(build(tags, dims, how), layouts.explicitly_padded),
)
def explicit_padding(tags, dims, how, case):
    """Lower and upper padding in each dim of each operand x the usual tags x modes."""
    return case


@sweep(
    tags=[row_major(3)],
    dims=lambda tags: build.shapes(tags, shapes.with_tails),
    how=rotating(MODES, 6),
    case=lambda tags, dims, how: variations.in_turn(build(tags, dims, how), layouts.far_apart),
)
def far_offsets(tags, dims, how, case):
    """Offsets past 2^31 and 2^32, in a mapping that is barely touched."""
    return case


@sweep(
    how=rotating(MODES, 4),
    case=lambda how: variations.in_turn(build(row_major(2), (3, 5, 2, 2, 2)[: len(build.plain_blocks(2))], how), layouts.small_windows),
)
def views__small_windows(how, case):
    """A window that is smaller than a block of two dims."""
    return case


@sweep(
    tag=tables.usual(2, 3, 4, 5)[::3],
    how=rotating([*MODES, *FUSED], 1),
    case=lambda tag, how: variations.mixed_views(build(tag, build.shape(tag), how)),
    way=rotating(EXECUTIONS[1:]),
)
def combinations(tag, how, case, way):
    """What the other sweeps keep apart: unlike views on all operands, with attributes, threads and misalignment."""
    return case.with_setup(**way.settings)


ORDERS = [tag for rank in (2, 3, 4) for tag in (row_major(rank), transposed(rank), channels_last(rank), row_major(rank)[::-1])]


@sweep(
    tags=ORDERS,
    dims=lambda tags: build.shapes(tags, shapes.with_tails),
    how=rotating([*MODES, *FUSED], 9),
    case=lambda tags, dims, how: variations.left_to_backend(build(tags, dims, how)),
)
def resolved_any(tags, dims, how, case):
    """`any` on each operand that may have it, alone and together x tags x modes."""
    return case


USUAL_SOURCES, USUAL_WEIGHTS = ("f32", "bf16", "f16", "u8", *SMALL_FLOATS), ("f32", "bf16", "f16", "s8", *SMALL_FLOATS)


@sweep(mix=mixes(tables.types, tables.types, ("f32",)) + mixes(USUAL_SOURCES, USUAL_WEIGHTS, tables.types[2:]))
def types(mix):
    """Every pair of factors' types, and the usual ones into every type. Many are past a limit."""
    return build("ab", (4, 18, 10), mix)


@sweep(dtype=tables.types, factors=("f32 f32", "u8 s8"), tag=("Ab4a", "aB8b"))
def types__padded(dtype, factors, tag):
    """A result of every type with block padding, which is cleared in units of that type."""
    return build(("ab", "ab", tag), (2, 6, 4), mode(types=f"{factors} {dtype}"))


FLOAT_MIXES = ("f32", "bf16", "f16", "bf16 bf16 f32", "f8_e4m3 f8_e5m2 f32", DECOMPRESSED, "f32 u4 f32")


@sweep(
    how=each(types=FLOAT_MIXES, data=("precise",)) + each(types=INT8_MIXES, data=("precise", "edges")),
    tags=matrices(2),
    sizes=SIZES,
)
def precision(how, tags, sizes):
    """Full-precision floats under the derived bound, and int8 over its whole range."""
    return build(tags, sizes, how)


@sweep(
    rank=(2, 3, 4),
    kind=KINDS,
    role=("src", "weights", "dst"),
    mask=every_mask,
    how=each(types=("f32", INT8, WIDE_INT8, DECOMPRESSED)),
    tags=rotating(matrices, 2),
    sizes=rotating(SIZES),
    pattern=rotating(batch_patterns),
)
def scales(rank, kind, role, mask, how, tags, sizes, pattern):
    """Scales and zero points under every mask on each tensor x types."""
    return batched(tags, sizes, how, pattern, mode(**{kind: f"{role}:{mask}"}))


def usual_scales(rank):
    per_row, per_column = f"src:{bits(rank, 'br')}", f"weights:{bits(rank, 'c')}"
    return ("", "src:0", per_column, "src:0+weights:0+dst:0", f"{per_row}+{per_column}")


@sweep(
    rank=(2, 3),
    scales=usual_scales,
    points=("", "src:0", "weights:0", "dst:0", "src:0+weights:0+dst:0"),
    how=each(types=("f32", *INT8_MIXES, "u8 u8 f32", "s8 s4 f32")),
    extra=rotating(
        lambda rank: [PLAIN, row_bias(rank), row_bias(rank, "s32") + mode(post_ops="relu:0.5"), mode(post_ops="add@{full}")],
        2,
    ),
    tags=rotating(matrices),
    sizes=rotating(SIZES),
)
def scales__together(rank, scales, points, how, extra, tags, sizes):
    """The usual scales x the usual zero points x every int8 mix, with a bias and post-ops."""
    return batched(tags, sizes, how, extra, mode(scales=scales, zero_points=points))


@sweep(
    typed=[(kind, dtype) for kind, dtypes in TYPES_OF.items() for dtype in dtypes],
    place=(("src", 0), ("weights", 0), ("weights", 2), ("dst", 0)),
    how=each(types=("f32", "bf16", INT8, WIDE_INT8, DECOMPRESSED, "f32 u4 f32")),
    tags=rotating(matrices(2), 2),
)
def every_scale_type(typed, place, how, tags):
    """Scales and zero points of every type on each tensor x the main types."""
    (kind, dtype), (role, mask) = typed, place
    return build(tags, SIZES[1], how, mode(**{kind: f"{role}:{mask}", f"{role}_{kind}_type": dtype}))


GROUPED_SIZES = [(1, 32, 64), (5, 48, 128), (3, 80, 192), (9, 16, 320)]


@sweep(
    rank=(2, 3),
    weights=SMALL_INTEGERS,
    parameter=lambda rank: weight_parameters(rank, "scales", ("f32", "bf16", "f16"))
    + weight_parameters(rank, "zero_points", ("s32", *SMALL_INTEGERS)),
    src=rotating(("f32", "bf16", "f32", "u8", "f32", "f16", "f32", "s8"), 2),
    tags=rotating(matrices, 2),
    sizes=rotating(GROUPED_SIZES),
    pattern=rotating(batch_patterns),
)
def groups(rank, weights, parameter, src, tags, sizes, pattern):
    """8-bit and 4-bit weights x scales or zero points in each grouping and type, under float and int8 sources."""
    return batched(tags, sizes, parameter, pattern, mode(types=f"{src} {weights} f32"))


@sweep(
    rank=(2, 3),
    scales=lambda rank: weight_parameters(rank, "scales", ("f32",)),
    points=lambda rank: weight_parameters(rank, "zero_points", ("u8",)),
    weights=rotating(SMALL_INTEGERS, 2),
    extra=rotating(lambda rank: [PLAIN, row_bias(rank), mode(post_ops="sum:0.5"), mode(threads=3)]),
    tags=rotating(matrices),
    sizes=rotating(GROUPED_SIZES),
)
def groups__together(rank, scales, points, weights, extra, tags, sizes):
    """Each grouping of the scales x each grouping of the zero points."""
    return batched(tags, sizes, joined(scales, points), extra, mode(types=f"f32 {weights} f32"))


@sweep(
    sizes=[(m, n, k) for m in (1, 4) for n in (1, 2, 7, 17, 34, 65) for k in (1, 2, 9, 34, 259)],
    weights=("s4", "u4"),
    tags=matrices(2),
    base=rotating(layers(2)[-1:] + MODES[:1]),
)
def groups__nibbles(sizes, weights, tags, base):
    """4-bit weights whose rows and columns end inside a byte."""
    return build(tags, sizes, base, mode(types=f"f32 {weights} f32"))


@sweep(
    rank=(2, 3),
    how=each(types=("u8 s8 f32", "s8 s4 f32", "s8 u8 bf16")),
    kind=KINDS,
    group=(16, 32, 64),
    axes=("c", "rc", "brc"),
    weights=rotating(lambda rank: [PLAIN, *weight_parameters(rank, "scales", ("f32", "f16"))], 4),
    tags=rotating(matrices),
    sizes=rotating(GROUPED_SIZES),
)
def groups__sources(rank, how, kind, group, axes, weights, tags, sizes):
    """An int8 source that is quantised in groups too."""
    own = quantized(kind, "src", bits(rank, axes), "f32" if kind == "scales" else "s32", (1, group))
    return batched(tags, sizes, how, joined(own, weights))


@sweep(
    "quick",
    block=((32, "e8m0"), (16, "f8_e4m3")),
    src=SMALL_FLOATS,
    dst=("f32", "bf16", *SMALL_FLOATS),
    weights=rotating(SMALL_FLOATS),
    rank=(2, 3),
    tags=rotating(matrices),
    extra=rotating([PLAIN, mode(bias="f32"), mode(post_ops="relu"), mode(data="precise"), mode(threads=3)]),
)
def microscaling(block, src, dst, weights, rank, tags, extra):
    """fp8 and fp4 factors in MX and NVFP4 blocks. A result of such a type gets its scales from the kernel."""
    (size, dtype), every_dim = block, bits(rank, "brc")
    scales = joined(
        quantized("scales", "src", every_dim, dtype, (1, size)), quantized("scales", "weights", every_dim, dtype, (size, 1))
    )
    if dst in SMALL_FLOATS:
        scales += mode(scale=dtype, scale_tag=row_major(rank), dst_scales_groups=(1, size))
    return batched(tags, (5, 64, 96), mode(types=f"{src} {weights} {dst}"), scales, extra)


@sweep(
    how=[
        *(
            mode(types=f"{src} {weights} f32") + scales
            for src in ("f32", "bf16")
            for weights in SMALL_FLOATS
            for scales in weight_parameters(2, "scales", ("f32", "e8m0", "f8_e5m2"))
        ),
        *(
            mode(types=f"bf16 bf16 {dst}") + quantized("scales", "dst", 3, dtype, (1, 32))
            for dst in SMALL_FLOATS
            for dtype in ("f32", "e8m0")
        ),
    ],
    tags=rotating(matrices(2)),
)
def microscaling__static(how, tags):
    """fp8 and fp4 weights under a wider source, and given scales for a result in blocks."""
    return build(tags, (3, 64, 64), how)


@sweep(
    "quick",
    how=[
        quantized(kind, "weights", 3, dtype, groups)
        for kind, dtype in (("scales", "f16"), ("zero_points", "u4"))
        for groups in ((32, 1), (48, 1), (1, 7))
    ],
    tags=matrices(2),
)
def groups__few(how, tags):
    """4-bit weights in groups, some of which do not divide their dim and must be refused."""
    return build(tags, (3, 32, 64), how, mode(types="f32 u4 f32"))


@sweep(
    rank=(2, 3, 4),
    dst=lambda rank: with_unit_stride(rank, (-1,))[:3],
    sizes=SIZES[:2],
    how=WITH_POST_OPS[:2],
    chain=lambda rank, dst, sizes, how: post_op_chains.chains_for(
        batched((dst, dst, dst), sizes),
        *(post_op_chains.EVERY_KIND if dst == row_major(rank) else [post_op_chains.every_broadcast]),
    ),
    pattern=rotating(few_patterns),
)
def post_ops(rank, dst, sizes, how, chain, pattern):
    """Every post-op, long chains, and operands under every mask, layout, view and type."""
    return post_op_chains.attached(batched((row_major(rank), row_major(rank), dst), sizes, how, pattern), chain)


@sweep(
    rank=(2, 3, 4),
    sizes=SIZES[1:],
    ones=every_mask,
    name=("prelu", "select", "add"),
    how=rotating(WITH_POST_OPS, 2),
    tags=rotating(matrices),
    pattern=rotating(few_patterns),
)
def post_ops__masks(rank, sizes, ones, name, how, tags, pattern):
    """PReLU, select and a sum of tensors under every mask x shape classes, each followed by another step."""
    case = batched(tags, sizes, how, pattern)
    side = case.tensors["dst"]._replace(dtype="f32", dims=shapes.with_ones(case.tensors["dst"].dims, ones))
    first = post_op_chains.binary_post_op(name, side._replace(format=channels_last(rank)) if name == "prelu" else side)
    following = turn((ones, sizes), [(), (first,), post_op_chains.ELTWISE_CHAINS[0]])
    return post_op_chains.attached(case, (first, *following))


@sweep(
    tags=["ab", "abc"],
    dims=lambda tags: build.shapes(tags, shapes.with_tails),
    how=rotating(WITH_POST_OPS, 6),
    chain=lambda tags, dims, how: post_op_chains.chains_for(
        build(tags, dims, how), post_op_chains.trivial_constants
    ),
)
def post_ops__trivial(tags, dims, how, chain):
    """Post-ops whose constants are 0 or 1 x tags x modes."""
    return post_op_chains.attached(build(tags, dims, how), chain)


@sweep(
    tags=["ab", "abc"],
    dims=lambda tags: build.shapes(tags, shapes.with_tails),
    how=rotating(WITH_POST_OPS, 2),
    chain=lambda tags, dims, how: post_op_chains.chains_for(
        build(tags, dims, how), post_op_chains.own_conditions, post_op_chains.typed_conditions
    ),
)
def post_op_operands__conditions(tags, dims, how, chain):
    """A select whose condition is unlike its operand x tags x modes."""
    return post_op_chains.attached(build(tags, dims, how), chain)


CROSSED_CHAINS = each(post_ops=("", "sub@{channel}", "ge@{full}"))


@sweep(
    sizes=SIZES,
    rank=(2, 3),
    how=[*WITH_POST_OPS, *FUSED[-1:]],
    chain=CROSSED_CHAINS,
    case=lambda rank, sizes, how, chain: variations.in_turn(
        batched(transposes(rank)[0], sizes, how, chain), lambda tensor: layouts.views(tensor)[:3] + layouts.padded_rows(tensor)
    ),
)
def post_ops__views(sizes, rank, how, chain, case):
    """Offsets, windows and padded rows x shape classes x types x post-ops, whose operand a kernel may index by the address."""
    return case


@sweep(rank=(2, 3, 4), axes=runtime_choices, how=[*WITH_POST_OPS, *FUSED[-1:]], chain=CROSSED_CHAINS, pattern=rotating(few_patterns, 2))
def post_ops__run_time(rank, axes, how, chain, pattern):
    """Run-time dims x types x post-ops."""
    return at_run_time(batched(transposes(rank)[0], SIZES[0], how, chain, pattern, mode(runtime_axes=axes)))


@sweep(how=each(types=("u8 s8 f32", WIDE_INT8), zero_points=("src:0", "src:0+weights:0"), runtime_axes=("bmnk", "m")), seed=range(20))
def given_at_run_time__zero_points(how, seed):
    """Zero points of either sign, which a kernel may pass on in its factor's type."""
    return at_run_time(build("ab", SIZES[0], how, mode(seed=seed)))


@sweep(
    scales=usual_scales(2),
    points=("", "src:0", "dst:0", "src:0+weights:0+dst:0"),
    how=each(types=(INT8, WIDE_INT8)),
    name=("ge", "div", "select"),
    sizes=[*SIZES[:3], (2, 105, 4)],
)
def post_ops__quantized(scales, points, how, name, sizes):
    """Scales x zero points x post-ops that need registers or masks of their own, of which a kernel may run out."""
    case = build("ab", sizes, how, mode(scales=scales, zero_points=points))
    return post_op_chains.attached(case, (post_op_chains.binary_post_op(name, case.tensors["dst"]._replace(dtype="f32")),))


@sweep(
    family_size=200,
    dims=[(1, 1, 3), (1, 70, 1), (2, 3, 4099), (1031, 3, 2), (1, 259, 131), (67, 131, 259), (5, 3, 19, 11), (2, 3, 35, 67, 33)],
    how=lambda dims: layers(len(dims) - 1),
    way=EXECUTIONS,
    tags=rotating(lambda dims: matrices(len(dims) - 1), 2),
    pattern=rotating(lambda dims: few_patterns(len(dims) - 1)),
)
def execution(dims, how, way, tags, pattern):
    """Threads, a second execution and misaligned buffers x tiny, ragged and cache-sized shapes x layers."""
    return build(tags, dims, how, way, pattern)


@sweep(
    family_size=12,
    dims=[(130, 515, 1030), (1, 1024, 1024), (12, 65, 65, 64)],
    how=lambda dims: layers(len(dims) - 1),
    tags=rotating(lambda dims: matrices(len(dims) - 1), 2),
)
def large(dims, how, tags):
    """Shapes beyond the caches, where kernels block their loops and divide the sum among threads."""
    return build(tags, dims, how, mode(threads=2))


@sweep("quick", how=MODES[1:2] + MODES[3:4], case=lambda how: broken(build(row_major(3), (3, 4, 6, 5, 2)[: len(build.plain_blocks(3))], how)))
def refusals(how, case):
    """Problems that break a constraint."""
    return case


@sweep("quick", tag=tables.usual(2, 3, 4)[::2], dims=lambda tag: shapes.empty(build.blocks(tag)), how=rotating(MODES, 2))
def refusals__empty(tag, dims, how):
    """Empty tensors."""
    return build(tag, dims, how)


@sweep(
    tag=[row_major(3)],
    dims=lambda tag: shapes.empty(build.blocks(tag)),
    how=rotating(MODES, 6),
    case=lambda tag, dims, how: variations.left_to_backend(build(tag, dims, how)),
)
def resolved_any__empty(tag, dims, how, case):
    """`any` beside an empty tensor, whose strides say nothing."""
    return case


@sweep(
    "full",
    family_size=4000,
    rank=RANKS,
    how=MODES[:1] + MODES[3:4],
    pair=lambda rank: [(src, weights) for src in tables.tags(rank) for weights in tables.tags(rank)],
)
def matmul_formats(rank, how, pair):
    """Every src tag x every weights tag x f32 and int8."""
    tags = (*pair, row_major(rank))
    blocks = build.blocks(tags)
    dims = shapes.shrunk(shapes.ragged(blocks), blocks, lambda dims: build.largest_buffer(tags, dims), shapes.CAP)
    return build(tags, dims, how)


@sweep("full", family_size=4000, tag=tables.tags(*RANKS), slot=range(3), dtype=tables.types, base=rotating(MODES))
def tag_types(tag, slot, dtype, base):
    """Every tag x type x operand."""
    tags = tuple(tag if other == slot else row_major(tag_rank(tag)) for other in range(3))
    types = " ".join(dtype if other == slot else "f32" for other in range(3))
    return build(tags, shapes.ragged(build.blocks(tags)), base, mode(types=types))


@sweep(
    "product",
    rank=RANKS,
    src=lambda rank: tables.tags(rank),
    weights=lambda rank: tables.tags(rank),
    dst=lambda rank: tables.tags(rank),
    ragged=(True, False),
    how=MODES[:1],
    mix=mixes(tables.types, tables.types, tables.types),
)
def product(rank, src, weights, dst, ragged, how, mix):
    """A tag for each operand x shape x mode x a type for each operand."""
    tags = (src, weights, dst,)
    return build(tags, build.shape(tags, shapes.with_tails if ragged else shapes.exact_blocks), how, mix)


def test_family(family, run_family):
    run_family(family)
