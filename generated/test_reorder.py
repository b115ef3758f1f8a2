# Rendered by `layoutcts generate`. Do not edit: render it again.
# file test_reorder.py, operation reorder, templates 0ff08c364706, text 2ea6beef1b5c
"""The cases of reorder. A sweep's function is called for each point of the product of its axes."""

from layoutcts.formats.tags import channels_last, is_plain, row_major, tag_rank
from layoutcts.generator import depth, layouts, post_op_chains, shapes, variations
from layoutcts.generator.building import CaseBuilder
from layoutcts.generator.modes import EXECUTIONS, PLAIN, SAME, crossed, each, mixes, mode, with_half_bytes
from layoutcts.generator.pairs import AllPairs
from layoutcts.generator.refusals import refusals as broken
from layoutcts.generator.sweeps import rotating, sweep, turn, unique
from layoutcts.generator.tables import suite_tables
from layoutcts.formats.dtypes import DTYPES

OPERATION = "reorder"

tables = suite_tables()  # the types and tags of tables.py
build = CaseBuilder(OPERATION, tables)  # takes a tag for src, dst; sizes for *d; and modes

RANKS = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12)

MODES = each(types=("f32", "f32 s8", "u8 f32", "s8", "f32 bf16"))
MORE_TYPES = MODES + each(types=("s32", "bf16 f32", "f32 u8", "s32 s8", "f16", "s8 u8"))
EACH_TYPE = each(types=unique(mix for name in tables.types for mix in (f"f32 {name}", f"{name} f32", f"{name} {name}")))
HALF_BYTES = [how for how in EACH_TYPE if any(DTYPES[name].bits == 4 for name in how.settings["types"].split())]
TYPE_PAIRS = mixes(tables.types, tables.types)
SUM, SCALED = mode(post_ops="sum:0.5"), mode(scales="src:0+dst:0")
ONE_SCALE = each(scales=("src:0", "src:2", "dst:0", "dst:2"))
FUSED = crossed(MODES, [SCALED, SUM])
MATRICES = [("ab", "ab"), ("ab", "ba"), ("ab", "aB8b")]


def one_attribute(types):
    """Each scale alone, and each zero point of an integer side."""
    names = (types.settings["types"].split() * 2)[:2]
    integers = [role for role, name in zip(("src", "dst"), names, strict=True) if DTYPES[name].integer]
    return [*ONE_SCALE, *(mode(zero_points=f"{role}:{mask}") for role in integers for mask in (0, 2))]


def masks(rank):
    """Every mask on either side and on both, and its complement on the other side."""
    forms = ("src:{0}", "dst:{0}", "src:{0}+dst:{0}", "src:{0}+dst:{1}")
    return [form.format(mask, mask ^ (1 << rank) - 1) for mask in range(1 << rank) for form in forms]


def few_pairs(rank):
    return build.beside_plain(tables.usual(rank)) if rank < 5 else [("abcde", "acdeb"), ("abcde", "aBcde8b")]


# `quick` takes a slice of each sweep of `standard`: this share of a family.
QUICK_SHARE = 0.5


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


@sweep("quick", mix=TYPE_PAIRS, problem=[(("ab", "ba"), (6, 19)), (("abc", "aBc8b"), (2, 11, 3))])
def type_pairs(mix, problem):
    """Every type pair, on a transpose and into blocks."""
    return build(*problem, mix)


@sweep("quick", tags=few_pairs(4), attribute=[SUM, SCALED, mode(scales="src:2"), mode(zero_points="dst:0")])
def type_pairs__attributes(tags, attribute):
    """One case of each attribute on the usual tags."""
    return build(tags, build.shape(tags), mode(types="f32 s8"), attribute)


@sweep("quick", mix=TYPE_PAIRS, tags=MATRICES[:2] + [("ba", "ab")])
def type_pairs__specials(mix, tags):
    """Every type pair on special values, in a copy and both transposes of an odd count of elements."""
    return build(tags, (9, 67), mix, mode(data="specials"))


IMAGES = ("abcd", "acdb", "aBcd8b", "aBcd16b")


@sweep(
    "quick",
    tags=build.pairs(IMAGES, IMAGES),
    other=("bf16", "f16", "s8", "u8"),
    mix=lambda other: each(types=(f"f32 {other}", f"{other} f32"), data=("precise", "specials")),
)
def type_pairs__images(tags, other, mix):
    """Every pair of the four commonest layouts x f32 to and from each main type."""
    return build(tags, build.shape(tags), mix)


PAIR_MODES = MODES[:4] + each(types=("s32", "u8"))


@sweep(rank=RANKS, pair=lambda rank: AllPairs(build, tables.by_blocks(rank), shapes.CAP))
def tag_pairs(rank, pair):
    """Every pair of tags of one rank, with the modes in rotation."""
    tags, dims = pair
    return build(tags, dims, turn(dims, PAIR_MODES))


@sweep(tag=unique(tables.tags(*RANKS) + tables.unnamed(*RANKS)), tags=lambda tag: build.alone(tag), how=rotating(each(types=("s8",))))
def distinct_extents(tag, tags, how):
    """Every tag, and tags that oneDNN does not name, on each operand alone, on extents that all differ."""
    return build(tags, shapes.distinct_extents(build.blocks(tags)), how)


@sweep(
    tags=build.pairs(tables.unnamed(), tables.unnamed() + tables.usual(1, 2, 3, 4, 5)),
    how=MORE_TYPES[:7],
)
def distinct_extents__unnamed(tags, how):
    """Tags that oneDNN does not name, beside each other and the usual ones x types."""
    return build(tags, build.shape(tags), how)


@sweep(
    tags=[tags for tags in build.beside_plain(tables.blocked(*RANKS)) if not all(map(is_plain, tags))],
    dims=lambda tags: build.shapes(tags, shapes.shape_classes),
    how=crossed([*MODES[:3], MODES[4]], [PLAIN, SUM + mode(scales="src:2")]),
)
def fast_blocked(tags, dims, how):
    """Each blocked tag on all operands and on all but one x shape classes x modes."""
    return build(tags, dims, how)


@sweep(
    tag=tables.blocked(2, 3, 4, 5),
    tags=lambda tag: build.beside_ordinary(tag),
    how=MODES[:1],
)
def fast_blocked__ordinary(tag, tags, how):
    """Each blocked tag beside channels-last and beside a full transpose."""
    return build(tags, build.shape(tags), how)


@sweep(tag=tables.usual(1, 2, 3, 4, 5), dims=lambda tag: build.shapes(tag, shapes.thorough_shapes), how=[*MODES, *FUSED])
def fast_usual(tag, dims, how):
    """Each usual tag on all operands x every size-1 position and shape class x modes."""
    return build(tag, dims, how)


@sweep(
    tags=[tags for tags in build.pairs(tables.usual(1, 2, 3, 4, 5), tables.usual(1, 2, 3, 4, 5)) if len(set(tags)) > 1],
    dims=lambda tags: build.shapes(tags, shapes.thorough_shapes),
    how=[*MODES, *FUSED],
)
def fast_usual__unlike(tags, dims, how):
    """Every pair of the usual tags, as one operand and the others."""
    return build(tags, dims, how)


@sweep(
    tags=[
        *build.pairs(layouts.plain_tags(2), layouts.plain_tags(2)),
        *build.pairs(layouts.plain_tags(3), layouts.plain_tags(3)),
        *build.pairs(layouts.plain_tags(4), layouts.plain_tags(4)),
        *build.beside_plain(layouts.plain_tags(5)),
        *build.beside_plain(layouts.plain_tags(6)),
        *build.beside_plain(layouts.neighbours_swapped(7)),
        *build.beside_plain(layouts.neighbours_swapped(8)),
        *build.beside_plain(layouts.neighbours_swapped(9)),
        *build.beside_plain(layouts.neighbours_swapped(10)),
        *build.beside_plain(layouts.neighbours_swapped(11)),
        *build.beside_plain(layouts.neighbours_swapped(12)),
    ],
    dims=lambda tags: build.shapes(tags, shapes.shape_classes)[: 7 if len(tags[0]) < 6 else 1],
    how=MODES,
)
def permutations(tags, dims, how):
    """Every pair of plain permutations to rank 4, and beyond that each beside row-major x shape classes x modes."""
    return build(tags, dims, how)


@sweep(
    tag=tables.vector_blocks(1, 2, 3, 4, 5),
    dims=lambda tag: build.shapes(tag, shapes.with_tails, shapes.exact_blocks, shapes.tails_but_last),
    how=rotating([*MODES, *FUSED], 2),
)
def vector_blocks(tag, dims, how):
    """Every tag with one block of a vector's width, which a kernel may take for its own x shapes x modes."""
    return build(tag, dims, how)


@sweep(
    tag=[tag for rank in (3, 4,) for tag in layouts.plain_tags(rank)[1:]],
    tags=lambda tag: build.places(tag)[:: 2],
    dims=lambda tag: build.shapes(tag, shapes.unit_dims),
    how=rotating(MODES),
)
def unit_dims(tag, tags, dims, how):
    """Orders that differ only in dims of size 1, so that their strides look alike."""
    return build(tags, dims, how)


@sweep(
    tag=[tag for rank in (2, 3, 4,) for tag in layouts.ordinary_tags(rank)],
    dims=lambda tag: build.shapes(tag, shapes.unit_dims),
    how=rotating(MODES, 1),
    case=lambda tag, dims, how: variations.in_turn(build(tag, dims, how), layouts.odd_unit_strides),
)
def unit_dims__strides(tag, dims, how, case):
    """Strides that mean nothing, 0 among them, on the dims of size 1 of each operand."""
    return case


@sweep(
    rank=(1, 2, 3, 4,),
    how=rotating(MODES, 6),
    case=lambda rank, how: variations.in_turn(
        build(row_major(rank), (1,) * len(build.plain_blocks(rank)), how), layouts.odd_unit_strides
    ),
)
def unit_dims__single(rank, how, case):
    """The same where every dim is 1, so that no stride tells the tensor's size."""
    return case


@sweep(
    dims=[(16, 32), (35, 7), (21, 19), (1, 3)],
    mix=TYPE_PAIRS,
    data=each(data=("exact", "precise", "specials")),
    tags=[*MATRICES, ("aB16b", "ab"), ("aB16b", "aB16b"), ("AB4b16a4b", "ba")],
)
def conversions(dims, mix, data, tags):
    """Every type pair x copy, transpose and blocks x exact, full-precision and special values, in body and tail."""
    return build(tags, dims, mix, data)


@sweep(
    tags=unique(build.beside_plain(tables.usual(3, 4, 5)) + build.pairs(tables.usual(4)[:6], tables.usual(4)[:6])),
    mix=mixes(["f32"], ("bf16", "f16", "s8", "u8", "s32")) + mixes(("bf16", "f16", "s8", "u8", "s32"), ["f32"]) + mixes(["bf16"], ("s8", "u8")),
    data=each(data=("precise", "specials")),
)
def conversions__usual(tags, mix, data):
    """The main pairs on the usual tags, since each fast kernel has conversion code of its own."""
    return build(tags, build.shape(tags), mix, data)


@sweep(family_size=64, src=tables.types, dst=tables.types, tag=("ab", "ba"))
def bit_patterns(src, dst, tag):
    """Every type pair on every bit pattern of a source up to 16 bits, else on every rounding boundary of dst."""
    source, target = DTYPES[src].bits, DTYPES[dst].bits
    values = 1 << source if source <= 16 else 4 * (1 << target) + 1024 if target <= 16 else 32768
    return build(("ab", tag), (values // 64 + 2, 64), mode(types=f"{src} {dst}", data="edges"))


@sweep(
    dims=shapes.every_tail(build.plain_blocks(3)),
    tags=[("abc", "abc"), ("abc", "acb"), ("acb", "abc"), ("abc", "aBc8b"), ("aBc16b", "abc"), ("aBc8b", "aBc16b")],
    how=MORE_TYPES + crossed(MODES[1], [SUM, *ONE_SCALE[1::2]]),
)
def tails(dims, tags, how):
    """Every tail length on each dim x the main kernels' layouts x modes."""
    return build(tags, dims, how)


ORDINARY = {rank: build.pairs(layouts.ordinary_tags(rank), layouts.ordinary_tags(rank)) for rank in (2, 4)}
ORDINARY[4] += [("abcd", "aBcd8b"), ("aBcd8b", "abcd"), ("abcd", "aBcd16b"), ("aBcd16b", "acdb")]
KINDS = {rank: depth.kinds(build, [MODES[0], mode(types="f32 bf16", data="precise")], rank) for rank in ORDINARY}
PLAINEST = layouts.ordinary_tags(2)[:1]

PADDED = depth.padded_kinds(build, PLAINEST[0], KINDS[2])


@sweep(
    family_size=400,
    kind=KINDS[2],
    tag=PLAINEST,
    dims=shapes.lower_ladder(build.plain_blocks(2)),
    how=rotating(lambda kind: kind),
    way=rotating(depth.WAYS),
)
def sizes(kind, tag, dims, how, way):
    """The plainest layout x the ladder of sizes on each dim x each pass in f32, with and without optional operands."""
    return build(tag, dims, how, way)


@sweep(
    family_size=400,
    padded=PADDED,
    dims=rotating(shapes.lower_ladder(build.plain_blocks(2)), 8000 // max(len(PADDED), 1)),
    how=rotating(lambda padded: padded[0]),
    tag=rotating(PLAINEST),
)
def sizes__padded_rows(padded, dims, how, tag):
    """The same with a padded leading dimension on each operand alone, and on all."""
    return variations.viewed(build(tag, dims, how), padded[1])


@sweep(
    family_size=100,
    kind=KINDS[2],
    dims=rotating(
        shapes.several_large(build.plain_blocks(2)) + shapes.mixed_rungs(build.plain_blocks(2), 24), 800 // len(KINDS[2])
    ),
    tag=rotating(PLAINEST),
    how=rotating(lambda kind: kind),
    view=rotating(lambda kind: [variations.NO_VIEW, *(view for own, view in PADDED if own == kind)], 2),
    way=rotating(depth.WAYS),
)
def sizes__several(kind, dims, tag, how, view, way):
    """And equal sizes, whole tiles and remainders on several dims at once."""
    return variations.viewed(build(tag, dims, how, way), view)


@sweep(family_size=25, kind=KINDS[2], dims=shapes.past_each_limit(build.plain_blocks(2))[-2:], tag=rotating(PLAINEST))
def sizes__top(kind, dims, tag):
    """And the top of the ladder on the first dim and the last."""
    return build(tag, dims, kind[0])


@sweep(
    family_size=400,
    rank=list(ORDINARY),
    dims=lambda rank: shapes.lower_ladder(build.plain_blocks(rank)),
    tags=rotating(lambda rank: ORDINARY[rank], 8),
    how=rotating(lambda rank: [kind[0] for kind in KINDS[rank]]),
)
def sizes__layouts(rank, dims, tags, how):
    """The ladder on the other ordinary layouts."""
    return build(tags, dims, how)


@sweep(
    family_size=50,
    rank=list(ORDINARY),
    dims=lambda rank: shapes.several_large(build.plain_blocks(rank)),
    tags=rotating(lambda rank: ORDINARY[rank], 8),
    how=rotating(lambda rank: [kind[0] for kind in KINDS[rank]]),
)
def sizes__layouts_several(rank, dims, tags, how):
    """Several large dims there."""
    return build(tags, dims, how)


@sweep(
    family_size=25,
    rank=list(ORDINARY),
    dims=lambda rank: shapes.upper_ladder(build.plain_blocks(rank)),
    tags=rotating(lambda rank: ORDINARY[rank], 5),
    how=rotating(lambda rank: [kind[0] for kind in KINDS[rank]]),
)
def sizes__long(rank, dims, tags, how):
    """The rungs at which an index needs more than 16 bits."""
    return build(tags, dims, how)


@sweep(
    family_size=4,
    rank=list(ORDINARY),
    dims=lambda rank: shapes.beyond_caches(build.plain_blocks(rank)),
    tags=rotating(lambda rank: ORDINARY[rank], 7),
    how=rotating(lambda rank: [kind[0] for kind in KINDS[rank]]),
)
def sizes__streaming(rank, dims, tags, how):
    """Sizes at which stores bypass the caches."""
    return build(tags, dims, how)


@sweep(
    "quick",
    family_size=50,
    rank=list(ORDINARY),
    dims=lambda rank: shapes.past_each_limit(build.plain_blocks(rank)),
    tags=lambda rank: ORDINARY[rank][:4],
    how=rotating(lambda rank: [kind[0] for kind in KINDS[rank]]),
)
def sizes__past_limits(rank, dims, tags, how):
    """Each dim past the panels, and each tensor past 16-bit indices, on the ordinary layouts and two threads."""
    return build(tags, dims, how, mode(threads=2))


@sweep(
    family_size=200,
    rank=list(ORDINARY),
    dims=lambda rank: shapes.ladder(build.plain_blocks(rank)) + shapes.several_large(build.plain_blocks(rank)),
    tags=rotating(lambda rank: ORDINARY[rank]),
    how=rotating(MORE_TYPES, 4),
)
def sizes__modes(rank, dims, tags, how):
    """All those sizes with the other types and modes in rotation."""
    return build(tags, dims, how)


@sweep(
    family_size=64,
    dims=[(128, 128), (130, 131), (16, 1024), (1031, 17)],
    tags=build.beside_plain(tables.tags(2)),
    how=rotating(MODES),
)
def sizes__matrices(dims, tags, how):
    """Every tag of a matrix from 16,384 elements up, where libraries switch to kernels that cost more to set up."""
    return build(tags, dims, how)


@sweep(
    family_size=64,
    dims=[(128, 128), (130, 131)],
    tag=tables.blocked(2),
    tags=lambda tag: build.alone(tag, "ab") + build.alone(tag, "ba"),
)
def sizes__packed_matrices(dims, tag, tags):
    """Each blocked one to and from both plain orders in f32, whichever types it was meant for."""
    return build(tags, dims, MODES[0])


@sweep(
    family_size=64,
    dims=[(2, 32, 16, 16), (3, 35, 13, 17)],
    tags=build.pairs(tables.usual(4), tables.usual(4)),
    how=MODES[:2],
)
def sizes__images(dims, tags, how):
    """And every pair of the usual tags of an image."""
    return build(tags, dims, how)


@sweep(
    mix=MORE_TYPES,
    attribute=lambda mix: [PLAIN, SUM, *one_attribute(mix)],
    problem=[
        *((("ab", "ba"), (rows, columns)) for rows in (4, 8, 16, 32) for columns in (4, 8, 16, 32)),
        *(
            (tags, (2, 16, side))
            for side in (4, 8, 16)
            for tag in ("aBc4b", "aBc8b", "aBc16b", "acb")
            for tags in build.alone(tag)
        ),
    ],
)
def register_tiles(mix, attribute, problem):
    """Transposes of exactly one tile of registers, which have kernels of their own x types x each attribute."""
    return build(*problem, mix, attribute)


@sweep(
    tags=build.beside_plain([*tables.usual(1, 2, 3, 4), *layouts.plain_tags(3), "cBa2b", "aBc3b"]),
    dims=lambda tags: build.shapes(tags, shapes.thorough_shapes),
    mix=HALF_BYTES,
)
def half_bytes(tags, dims, mix):
    """Each 4-bit type on either side and both x the usual tags and permutations x odd, even and size-1 dims."""
    return build(tags, dims, mix)


@sweep(tag=tables.tags(), tags=lambda tag: build.alone(tag), mix=rotating(HALF_BYTES))
def half_bytes__tags(tag, tags, mix):
    """Every tag with a 4-bit type."""
    return build(tags, shapes.ragged(build.blocks(tags)), mix)


@sweep(
    rank=(1, 2, 3, 4, 5),
    tags=lambda rank: few_pairs(rank),
    dims=lambda tags: build.shapes(tags, shapes.with_tails, shapes.exact_blocks),
    how=lambda rank: [
        *each(types=("f32", "f32 s8", "s8 bf16"), scales=unique(masks(rank))),
        *(
            mode(types=mix, zero_points=points, scales=turn(points, ("", "src:0", "src:0+dst:0")))
            for mix in ("u8 s8", "s32 u8")
            for points in unique(masks(rank))
        ),
        # To and from floats, just the integer side has a zero point. Its sign matters, so both are spelt out.
        *each(types=("f32 u8", "f32 s8"), zero_points=("dst:0:5", "dst:0:-3", "dst:2"), scales=("", "src:0+dst:0")),
        *each(types=("u8 f32", "s8 f32"), zero_points=("src:0:5", "src:0:-3", "src:2"), scales=("", "src:0+dst:0")),
    ],
)
def quantization(rank, tags, dims, how):
    """Every mask of scales and of zero points, on either side and both x the usual tags x types."""
    return build(tags, dims, how)


@sweep(
    mix=TYPE_PAIRS,
    attribute=lambda mix: [SCALED, SUM, SUM + SCALED, *one_attribute(mix)],
    tags=[*MATRICES, ("ba", "ab"), ("ba", "ba")],
)
def quantization__types(mix, attribute, tags):
    """Every type pair x each attribute: a pair that a fast kernel declines reaches another."""
    return build(tags, (6, 20), mix, attribute)


@sweep(
    tags=few_pairs(2) + few_pairs(3),
    how=[
        *crossed(MORE_TYPES, [SCALED, ONE_SCALE[1]], mode(data="precise")),
        *each(types=("u8 s8", "u8 s32"), scales=("src:2", "dst:2"), zero_points=("src:0+dst:0", "src:2+dst:2")),
        *each(types=("f32 u8",), scales=("src:2", "dst:2"), zero_points=("dst:0", "dst:2")),
        *each(types=("s8 f32", "s8 bf16", "u8 f16"), scales=("src:2", "dst:2"), zero_points=("src:0", "src:2")),
    ],
)
def quantization__together(tags, how):
    """Scales on full-precision data, and with zero points."""
    return build(tags, build.shape(tags), how)


@sweep(
    tags=build.beside_plain(tables.usual(1, 2, 3, 4)),
    dims=lambda tags: build.shapes(tags, shapes.with_tails, shapes.exact_blocks),
    how=rotating(crossed(each(types=("f32", "f32 s8", "u8", "f32 u4", "s4 f32")), [PLAIN, SUM]) + [MODES[1] + SCALED], 7),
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
    tags=build.beside_plain(tables.usual(1, 2, 3, 4)),
    dims=lambda tags: build.shapes(tags, shapes.with_tails),
    how=rotating(crossed(each(types=("f32", "f32 s8", "u8", "f32 u4", "s4 f32")), [PLAIN, SUM]) + [MODES[1] + SCALED], 7),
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


@sweep(
    tags=MATRICES,
    dims=lambda tags: build.shapes(tags, shapes.with_tails),
    how=EACH_TYPE + crossed(mode(types="u8 s8"), [ONE_SCALE[1], mode(zero_points="src:0+dst:0")]),
    case=lambda tags, dims, how: variations.views(build(tags, dims, how)),
)
def views__types(tags, dims, how, case):
    """Every type, and each attribute, meets each view."""
    return case


@sweep(
    family_size=200,
    # Less than one vector; fewer whole ones than there are threads; ragged; and as large as a cache.
    dims=[(1, 3, 1, 2), (2, 16, 2, 2), (3, 35, 9, 7), (2, 67, 23, 25)],
    tags=few_pairs(4),
    how=crossed(each(types=("f32", "f32 s8", "f32 s4")), [PLAIN, SUM]),
    way=EXECUTIONS,
)
def execution(dims, tags, how, way):
    """Threads, a second execution and misaligned buffers x tiny, ragged and cache-sized shapes x layouts x modes."""
    return build(tags, dims, how, way)


@sweep(tag=tables.usual(1, 2, 3, 4, 5), how=rotating([*MODES, *FUSED], 6), way=EXECUTIONS)
def execution__tags(tag, how, way):
    """The same on each usual tag."""
    return build(tag, build.shape(tag), how, way)


@sweep(
    family_size=12,
    dims=[(16, 64, 28, 28), (17, 259, 13, 11)],
    tags=few_pairs(4),
    how=rotating(MODES, 2),
)
def large(dims, tags, how):
    """Shapes beyond the caches, where kernels block their loops and stream their stores."""
    return build(tags, dims, how, mode(threads=2))


@sweep(
    tags=MATRICES,
    how=EACH_TYPE + crossed(mode(types="u8 s8"), [SCALED, ONE_SCALE[3], mode(zero_points="src:0+dst:0")]),
    way=EXECUTIONS,
)
def execution__types(tags, how, way):
    """The same for every type and each attribute."""
    return build(tags, build.shape(tags), how, way)


def sums(*masks):
    """Either vector of sums and both, and the halving that goes with the first."""
    forms = (("s8s8_sums",), ("zero_point_sums",), ("s8s8_sums", "zero_point_sums"))
    found = [mode(**dict.fromkeys(names, mask)) for mask in masks for names in forms]
    return found + [how + mode(halved=True) for how in found if "s8s8_sums" in how.settings]


@sweep(
    "quick",
    tag=("ab", "ba", "Ab4a", "ABc2b8a4b", "ABcd4b16a4b", "aBCde2c8b4c"),
    how=sums(1, 3),
    src=rotating(("s8", "f32")),
)
def compensation(tag, how, src):
    """Sums after int8 weights, in some layouts that kernels keep weights in."""
    tags = (row_major(tag_rank(tag)), tag)
    return build(tags, shapes.ragged(build.blocks(tags)), how, mode(types=f"{src} s8"))


@sweep(
    tag=tables.tags(2, 3, 4, 5, 6),
    # Output channels, groups and their channels, and all of a matmul's weights but the summed dim.
    mask=lambda tag: unique([1, 3, (1 << tag_rank(tag)) - 1 - (1 << tag_rank(tag) - 2)]),
    how=rotating(lambda mask: sums(mask), 2),
    src=rotating(("s8", "f32", "bf16")),
    order=rotating(lambda tag: [row_major(tag_rank(tag)), row_major(tag_rank(tag))[::-1]]),
    extra=rotating(lambda mask: [PLAIN, PLAIN, SCALED, mode(scales=f"src:{mask}"), mode(data="edges"), mode(threads=3), mode(runs=2)]),
    is_whole=rotating((False, True)),
)
def compensation__tags(tag, mask, how, src, order, extra, is_whole):
    """Every tag x the usual masks, with types, scales, threads and whole blocks in rotation."""
    dims = (shapes.exact_blocks if is_whole else shapes.ragged)(build.blocks((order, tag)))
    return build((order, tag), dims, how, extra, mode(types=f"{src} s8"))


@sweep("quick", how=MODES[:2], case=lambda how: broken(build(row_major(3), (3, 4, 6, 5, 2)[: len(build.plain_blocks(3))], how)))
def refusals(how, case):
    """Problems that break a constraint."""
    return case


@sweep("quick", tag=tables.usual(1, 2, 3, 4)[::2], dims=lambda tag: shapes.empty(build.blocks(tag)), how=rotating(MODES, 2))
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


@sweep("full", family_size=4000, rank=RANKS, pair=lambda rank: AllPairs(build, tables.by_blocks(rank)))
def pair_shapes(rank, pair):
    """Every pair of tags, uncapped."""
    tags, dims = pair
    return build(tags, dims, turn(dims, PAIR_MODES))


@sweep(
    "full",
    family_size=4000,
    rank=RANKS,
    shape=range(4),
    mix=MODES + each(types=("s32", "u8")),
    pair=lambda rank: AllPairs(build, tables.by_blocks(rank)),
)
def pair_shapes__classes(rank, shape, mix, pair):
    """And on tails, exact blocks, a first dim of 1 and half blocks x the main types."""
    blocks = build.blocks(pair[0])
    tails, halves = shapes.with_tails(blocks), tuple(block // 2 or 2 for block in blocks)
    return build(pair[0], (tails, shapes.exact_blocks(blocks), (1, *tails[1:]), halves)[shape], mix)


@sweep("full", family_size=4000, tag=tables.tags(*RANKS), slot=range(2), dtype=tables.types, base=rotating(MODES))
def tag_types(tag, slot, dtype, base):
    """Every tag x type x operand."""
    tags = tuple(tag if other == slot else row_major(tag_rank(tag)) for other in range(2))
    types = " ".join(dtype if other == slot else "f32" for other in range(2))
    return build(tags, shapes.ragged(build.blocks(tags)), base, mode(types=types))


@sweep(
    "product",
    rank=RANKS,
    src=lambda rank: tables.tags(rank),
    dst=lambda rank: tables.tags(rank),
    ragged=(True, False),
    how=[PLAIN],
    mix=mixes(tables.types, tables.types),
)
def product(rank, src, dst, ragged, how, mix):
    """A tag for each operand x shape x mode x a type for each operand."""
    tags = (src, dst,)
    return build(tags, build.shape(tags, shapes.with_tails if ragged else shapes.exact_blocks), how, mix)


def test_family(family, run_family):
    run_family(family)
