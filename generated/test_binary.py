# Rendered by `layoutcts generate`. Do not edit: render it again.
# file test_binary.py, operation binary, templates 5b24fd5d6db3, text 606708806957
"""The cases of binary. A sweep's function is called for each point of the product of its axes."""

from layoutcts.formats.tags import channels_last, is_plain, row_major, tag_rank
from layoutcts.generator import depth, layouts, post_op_chains, shapes, variations
from layoutcts.generator.building import CaseBuilder
from layoutcts.generator.modes import EXECUTIONS, PLAIN, SAME, crossed, each, mixes, mode, with_half_bytes
from layoutcts.generator.pairs import AllPairs
from layoutcts.generator.refusals import refusals as broken
from layoutcts.generator.sweeps import rotating, sweep, turn, unique
from layoutcts.generator.tables import suite_tables
from functools import lru_cache

OPERATION = "binary"

tables = suite_tables()  # the types and tags of tables.py
build = CaseBuilder(OPERATION, tables)  # takes a tag for src, src1, dst; sizes for *d; and modes

RANKS = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12)

ALGORITHMS = each(variant=("add", "mul", "max", "min", "div", "sub", "ge", "gt", "le", "lt", "eq", "ne", "select"))
TYPES = each(types=("f32", "s8", "u8 s8 f32", "bf16", "f32 f32 u8"))
# In these algorithms every element of both sources counts.
MODES = crossed(TYPES, mode(rotating(("add", "sub", "mul"))))
SCALED = mode(scales="src:0+src1:0")
CHAIN = SCALED + mode(post_ops="sum:0.5+linear:2:1")
FUSED = crossed(MODES[:2], CHAIN)
WITH_POST_OPS = MODES[:4]
SAME_TYPES = each(types=tables.types)
# No broadcast, one value a channel, and a single value.
SOURCES = each(src1_ones=(0, ~2, ~0))


@lru_cache(maxsize=1024)
def pattern(number):
    """The digits of a number in base 3 say which source, if either, is broadcast in each dim."""
    digits = [number // 3**dim % 3 for dim in range(12)]
    src, src1 = (sum(1 << dim for dim, digit in enumerate(digits) if digit == side) for side in (1, 2))
    return mode(src_ones=src, src1_ones=src1)


def broadcast_case(tag, how):
    """A source that is broadcast is as often plain as it is in dst's layout."""
    dims, masks = shapes.ragged(build.blocks(tag)), (how.settings["src_ones"], how.settings["src1_ones"])
    sources = [turn((side, mask), (tag, row_major(len(dims)))) if mask else tag for side, mask in enumerate(masks)]
    return build((*sources, tag), dims, turn(dims, MODES[:3]), how)


def true_masks(dims):
    """Those that broadcast only dims above 1."""
    return [
        mask for mask in range(1, 1 << len(dims)) if all(size > 1 for dim, size in enumerate(dims) if mask >> dim & 1)
    ]


# `quick` takes a slice of each sweep of `standard`: this share of a family.
QUICK_SHARE = 0.4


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


@sweep(
    "quick",
    algorithm=ALGORITHMS,
    mix=SAME_TYPES,
    problem=[("ab", (3, 19), PLAIN), ("aBc8b", (2, 11, 3), SOURCES[1])],
)
def algorithms(algorithm, mix, problem):
    """Every algorithm x every type, on a plain and a padded layout."""
    return build(*problem, algorithm, mix)


@sweep(
    group=tables.by_blocks(1, 2, 3, 4, 5, 6),
    number=lambda group: range(3 ** tag_rank(group[0])),
    tag=lambda group: group,
)
def broadcasts(group, number, tag):
    """Every tag x every broadcast pattern of the two sources, to rank 6."""
    return broadcast_case(tag, pattern(number))


@sweep(tag=unique(tables.tags(*RANKS) + tables.unnamed(*RANKS)), tags=lambda tag: build.alone(tag), how=rotating([MODES[1] + mode(types="s8 u8 s8")]))
def distinct_extents(tag, tags, how):
    """Every tag, and tags that oneDNN does not name, on each operand alone, on extents that all differ."""
    return build(tags, shapes.distinct_extents(build.blocks(tags)), how)


@sweep(
    tags=[tags for tags in build.beside_plain(tables.blocked(*RANKS)) if not all(map(is_plain, tags))],
    dims=lambda tags: build.shapes(tags, shapes.shape_classes),
    how=MODES[:2] + FUSED,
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


@sweep(tag=tables.blocked(), dims=lambda tag: build.shapes(tag, shapes.shape_classes), how=MODES[2:])
def fast_blocked__types(tag, dims, how):
    """Each blocked tag on all operands x the other main types."""
    return build(tag, dims, how)


@sweep(tag=tables.usual(1, 2, 3, 4, 5), dims=lambda tag: build.shapes(tag, shapes.thorough_shapes), how=MODES)
def fast_usual(tag, dims, how):
    """Each usual tag on all operands x every size-1 position and shape class x modes."""
    return build(tag, dims, how)


@sweep(
    tags=[tags for tags in build.pairs(tables.usual(1, 2, 3, 4, 5), tables.usual(1, 2, 3, 4, 5)) if len(set(tags)) > 1],
    dims=lambda tags: build.shapes(tags, shapes.thorough_shapes),
    how=MODES,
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
        *build.beside_plain(layouts.neighbours_swapped(6)),
        *build.beside_plain(layouts.neighbours_swapped(7)),
        *build.beside_plain(layouts.neighbours_swapped(8)),
        *build.beside_plain(layouts.neighbours_swapped(9)),
        *build.beside_plain(layouts.neighbours_swapped(10)),
        *build.beside_plain(layouts.neighbours_swapped(11)),
        *build.beside_plain(layouts.neighbours_swapped(12)),
    ],
    dims=lambda tags: build.shapes(tags, shapes.shape_classes)[: 7 if len(tags[0]) < 6 else 1],
    how=MODES[:2],
)
def permutations(tags, dims, how):
    """Every pair of plain permutations to rank 4, and beyond that each beside row-major x shape classes x modes."""
    return build(tags, dims, how)


@sweep(
    tag=unique([*tables.usual(1, 2, 3, 4, 5), *(tag for rank in (2, 3, 4) for tag in layouts.plain_tags(rank))]),
    dims=lambda tag: build.shapes(tag, shapes.thorough_shapes)[: None if tag in tables.usual(1, 2, 3, 4) else 3],
    source=lambda tag, dims: [
        *each(src_ones=true_masks(dims)),
        *each(src1_ones=true_masks(dims), src1_tag=unique([tag, *layouts.ordinary_tags(len(dims))])),
    ],
    how=MODES[:2] + FUSED,
)
def fast_broadcasts(tag, dims, source, how):
    """The usual tags and plain permutations x every mask on either source x its layouts x shape classes x types."""
    return build(tag, dims, how, source)


@sweep(
    tag=tables.usual(1, 2, 3, 4, 5, 6),
    dims=lambda tag: build.shapes(tag, shapes.with_tails, shapes.exact_blocks),
    condition=lambda tag, dims: each(
        src2_tag=unique([tag, channels_last(len(dims)), "any"]), src2_ones=range(1 << len(dims))
    ),
    how=crossed(TYPES[:2], mode("select")) + [mode("select", src1_ones=1)],
)
def conditions(tag, dims, condition, how):
    """Select: every mask of the condition, to rank 6 x the usual tags x the condition's layouts x types."""
    return build(tag, dims, how, condition)


@sweep(
    tag=tables.vector_blocks(1, 2, 3, 4, 5),
    dims=lambda tag: build.shapes(tag, shapes.with_tails, shapes.exact_blocks, shapes.tails_but_last),
    how=crossed([*MODES[:2], MODES[4]], each(post_ops=("relu", "linear:2:1", "add@{single}", "sum:0.5"))),
)
def vector_blocks(tag, dims, how):
    """Every tag with one block of a vector's width, which a kernel may take for its own x shapes x modes."""
    return build(tag, dims, how)


@sweep(
    tag=[tag for rank in (3, 4,) for tag in layouts.plain_tags(rank)[1:]],
    tags=lambda tag: build.places(tag)[:: 3],
    dims=lambda tag: build.shapes(tag, shapes.unit_dims),
    how=rotating(MODES),
)
def unit_dims(tag, tags, dims, how):
    """Orders that differ only in dims of size 1, so that their strides look alike."""
    return build(tags, dims, how)


@sweep(
    tag=[tag for rank in (2, 3, 4,) for tag in layouts.ordinary_tags(rank)],
    dims=lambda tag: build.shapes(tag, shapes.unit_dims),
    how=rotating(MODES, 3),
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
    tag=[tag for rank in (2, 3, 4) for tag in tables.usual(rank)[:6]],
    other=lambda tag: [
        other for other in unique(tables.usual(tag_rank(tag)) + tables.vector_blocks(tag_rank(tag))) if other != tag
    ],
    dims=lambda tag, other: build.shapes((tag, other, tag), shapes.with_tails, shapes.exact_blocks),
    source=lambda tag: each(src1_ones=unique([0, 1, 1 << tag_rank(tag) - 1, (1 << tag_rank(tag)) - 3])),
    mix=each(types=("f32", "f32 f32 u8", "u8 f32 s8", "f32 u8 f32")),
)
def unlike_sources(tag, other, dims, source, mix):
    """The usual tags x src1 in each of those and of the vector blocks x broadcasts x sources of unlike widths."""
    return build((tag, other, tag), dims, MODES[0], source, mix)


@sweep(
    tag=layouts.plain_tags(3)[1:] + layouts.plain_tags(4)[1:],
    dims=lambda tag: build.shapes(tag, shapes.unit_dims),
    source=lambda tag, dims: each(src1_ones=true_masks(dims), dst_tag=(tag, row_major(len(dims)))),
)
def unit_dims__broadcasts(tag, dims, source):
    """The same x every broadcast of src1."""
    return build(tag, dims, MODES[0], source)


@sweep(
    tag=tables.vector_blocks(3, 4),
    other=lambda tag: [
        other
        for other in tables.vector_blocks(tag_rank(tag))
        if other != tag and max(build.blocks(other)) == max(build.blocks(tag))
    ],
    long=lambda tag: range(tag_rank(tag)),
)
def unit_dims__blocks(tag, other, long):
    """Equal blocks on other dims, where all dims but one are 1."""
    return build((tag, other, tag), shapes.with_ones((3,) * tag_rank(tag), ~(1 << long)), MODES[0])


@sweep(
    tags=tables.tags(),
    dims=lambda tags: build.shapes(tags, shapes.with_tails),
    how=rotating([*MODES, *FUSED], 1),
    case=lambda tags, dims, how: variations.left_to_backend(build(tags, dims, how)),
)
def resolved_any(tags, dims, how, case):
    """`any` on each operand that may have it, alone and together x tags x modes."""
    return case


@sweep(tag=tables.usual(1, 2, 3, 4), source=lambda tag: [
    *each(src_ones=range(1, 1 << tag_rank(tag)), src1_tag=(tag, "any")),
    *each(src1_ones=range(1, 1 << tag_rank(tag)), src1_tag=(tag, "any")),
])
def resolved_any__broadcasts(tag, source):
    """`any` on dst, with either source broadcast."""
    return build(tag, build.shape(tag), MODES[0], source, mode(dst_tag="any"))


@sweep(
    dims=shapes.every_tail(build.plain_blocks(3)),
    tags=("abc", "acb", "aBc16b", "aBc8b"),
    how=rotating(crossed([*MODES, *crossed(MODES[0], each(types=("f16 f32 f16", "s32 u8 s32")) + [CHAIN] + each(post_ops=("sub@{full}", "sub@{channel}")))], each(src1_ones=(0, 7, 5, 3))), 24),
)
def tails(dims, tags, how):
    """Every tail length on each dim x the main kernels' layouts x modes."""
    return build(tags, dims, how)


@sweep(algorithm=ALGORITHMS, mix=SAME_TYPES, length=(1, 7, 11, 21), source=each(src1_ones=(0, 1)))
def tails__algorithms(algorithm, mix, length, source):
    """A stray load shows only at the guarded end, which rotates, so each algorithm and type gets several tails."""
    return build("ab", (3, length), algorithm, mix, source)


ORDINARY = {rank: build.pairs(layouts.ordinary_tags(rank), layouts.ordinary_tags(rank)) for rank in (2, 4)}
KINDS = {rank: depth.kinds(build, depth.plain_f32(build, crossed(MODES[:2], SOURCES + each(src1_ones=(1,)))), rank) for rank in ORDINARY}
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
    dims=rotating(shapes.lower_ladder(build.plain_blocks(2)), 6000 // max(len(PADDED), 1)),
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
        shapes.several_large(build.plain_blocks(2)) + shapes.mixed_rungs(build.plain_blocks(2), 24), 600 // len(KINDS[2])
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
    tags=rotating(lambda rank: ORDINARY[rank], 4),
    how=rotating(lambda rank: [kind[0] for kind in KINDS[rank]]),
)
def sizes__long(rank, dims, tags, how):
    """The rungs at which an index needs more than 16 bits."""
    return build(tags, dims, how)


@sweep(
    family_size=4,
    rank=list(ORDINARY),
    dims=lambda rank: shapes.beyond_caches(build.plain_blocks(rank)),
    tags=rotating(lambda rank: ORDINARY[rank], 5),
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
    how=rotating(crossed(MODES[:2], SOURCES + each(src1_ones=(1,))), 3),
)
def sizes__modes(rank, dims, tags, how):
    """All those sizes with the other types and modes in rotation."""
    return build(tags, dims, how)


@sweep(
    mix=mixes(tables.types, tables.types, tables.types),
    problem=[
        ("ab", (5, 21), MODES[0]),
        ("acb", (2, 19, 3), SOURCES[1]),
        ("aBc16b", (2, 19, 3), PLAIN),
        (("abc", "acb", "aBc8b"), (3, 9, 5), PLAIN),
    ],
    algorithm=rotating(ALGORITHMS),
)
def type_triples(mix, problem, algorithm):
    """Every type triple x plain, broadcast, padded and mixed layouts, with algorithms in rotation."""
    tags, dims, how = problem
    return build(tags, dims, algorithm, how, mix)


@sweep(
    tag=tables.usual(2, 3, 4),
    dims=lambda tag: build.shapes(tag, shapes.with_tails, shapes.exact_blocks),
    source=SOURCES,
    algorithm=ALGORITHMS,
    how=[
        *crossed(TYPES, [PLAIN, SCALED]),
        *crossed(
            each(types=("f32", "s8", "bf16", "u8 f32 u8", "s4 s8 s4")),
            [PLAIN, SCALED + mode(post_ops="linear:1:2+sum:0.5")],
            mode(inplace=True),
        ),
    ],
)
def padded_algorithms(tag, dims, source, algorithm, how):
    """Every algorithm x the usual tags x no, channel and single broadcast x types x scales x in place or not."""
    return build(tag, dims, how, source, algorithm)


@sweep(tag=tables.tags(*RANKS), how=rotating(MODES))
def in_place(tag, how):
    """Every tag in place."""
    return build(tag, build.shape(tag), how, mode(inplace=True))


@sweep(
    tag=tables.usual(1, 2, 3, 4, 5),
    dims=lambda tag: build.shapes(tag, shapes.with_tails, shapes.exact_blocks),
    how=crossed(MODES[:2] + FUSED, SOURCES),
    way=rotating(EXECUTIONS),
)
def in_place__usual(tag, dims, how, way):
    """The usual tags in place x modes, with threads."""
    return build(tag, dims, how, way, mode(inplace=True))


@sweep(
    tags=tables.usual(2, 3, 4)[::2],
    dims=lambda tags: build.shapes(tags, shapes.with_tails),
    how=rotating(crossed(MODES, mode(inplace=True)), 1),
    case=lambda tags, dims, how: variations.views(build(tags, dims, how)),
)
def in_place__views(tags, dims, how, case):
    """Views in place."""
    return case


@sweep(
    problem=[
        ("ab", (16, 64), PLAIN),
        ("ab", (147, 7), mode(src1_ones=1)),
        ("aBc8b", (9, 11, 7), PLAIN),
        (("ab", "ba", "ab"), (33, 35), PLAIN),
    ],
    algorithm=ALGORITHMS,
    how=[
        *each(
            types=unique(
                mix
                for name in tables.types
                for mix in (f"{name} {name} {name}", f"f32 f32 {name}", f"{name} {name} f32")
            ),
            data=("precise", "specials"),
        ),
        *crossed(TYPES, SCALED, mode(data="precise")),
    ],
)
def values(problem, algorithm, how):
    """Every algorithm x types, on full-precision data and on special values, in body and tail."""
    return build(*problem, algorithm, how)


@sweep(
    tag=tables.usual(4)[:6],
    source=SOURCES,
    algorithm=ALGORITHMS,
    mix=TYPES,
    data=each(data=("precise", "specials")),
)
def values__usual(tag, source, algorithm, mix, data):
    """Each fast kernel has arithmetic of its own, and may prepare a broadcast operand beforehand."""
    return build(tag, build.shape(tag), source, algorithm, mix, data)


@sweep(chain=post_op_chains.ELTWISE_CHAINS)
def values__post_ops(chain):
    """Each eltwise post-op on full-precision data."""
    return post_op_chains.attached(build("ab", (9, 67), MODES[0], mode(data="precise")), chain)


@sweep(
    tags=tables.usual(2, 3, 4),
    dims=lambda tags: build.shapes(tags, shapes.with_tails, shapes.exact_blocks),
    how=WITH_POST_OPS,
    chain=lambda tags, dims, how: post_op_chains.chains_for(
        build(tags, dims, how), post_op_chains.every_eltwise, post_op_chains.every_binary, post_op_chains.long_chains
    ),
)
def post_ops(tags, dims, how, chain):
    """Every eltwise and binary post-op, prelu, and long chains x the usual tags x modes."""
    return post_op_chains.attached(build(tags, dims, how), chain)


@sweep(
    tags=unique([*tables.usual(1, 2, 3, 4), *tables.usual(5)[:4], *layouts.plain_tags(3), *layouts.plain_tags(4)[::3]]),
    dims=lambda tags: build.shapes(tags, shapes.shape_classes),
    how=rotating(WITH_POST_OPS, 2),
    chain=lambda tags, dims, how: post_op_chains.chains_for(
        build(tags, dims, how), post_op_chains.every_broadcast
    ),
)
def post_op_operands(tags, dims, how, chain):
    """A post-op's operand under every mask and layout x the usual tags x shape classes."""
    return post_op_chains.attached(build(tags, dims, how), chain)


@sweep(
    tags=tables.usual(2, 3, 4),
    dims=lambda tags: build.shapes(tags, shapes.with_tails, shapes.exact_blocks),
    how=rotating(WITH_POST_OPS, 2),
    chain=lambda tags, dims, how: post_op_chains.chains_for(
        build(tags, dims, how), post_op_chains.every_view, post_op_chains.blocked_operands, post_op_chains.every_type
    ),
)
def post_op_operands__unusual(tags, dims, how, chain):
    """The operand as a view, with blocks of its own, and of every type."""
    return post_op_chains.attached(build(tags, dims, how), chain)


@sweep(
    tags=tables.usual(4)[:6],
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
    tags=tables.usual(4)[:6],
    dims=lambda tags: build.shapes(tags, shapes.with_tails),
    how=rotating(WITH_POST_OPS, 2),
    chain=lambda tags, dims, how: post_op_chains.chains_for(
        build(tags, dims, how), post_op_chains.own_conditions
    ),
)
def post_op_operands__conditions(tags, dims, how, chain):
    """A select whose condition is unlike its operand x tags x modes."""
    return post_op_chains.attached(build(tags, dims, how), chain)


@sweep(
    tags=["ab"],
    dims=lambda tags: build.shapes(tags, shapes.with_tails),
    how=crossed(MODES, SOURCES[2]),
    chain=lambda tags, dims, how: post_op_chains.chains_for(
        build(tags, dims, how), post_op_chains.every_binary
    ),
)
def post_ops__single(tags, dims, how, chain):
    """A single value as src1 has kernels of its own, which share registers with the post-ops."""
    return post_op_chains.attached(build(tags, dims, how), chain)


@sweep(
    tags=tables.usual(1, 2, 3, 4),
    dims=lambda tags: build.shapes(tags, shapes.with_tails, shapes.exact_blocks),
    how=[*each(variant=("sub",), types=("f32", "s8", "u4 s4 s4"), src1_ones=(0, 1)), mode("select"), mode("sub", "bf16") + CHAIN],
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
    tags=tables.usual(1, 2, 3, 4),
    dims=lambda tags: build.shapes(tags, shapes.with_tails),
    how=[*each(variant=("sub",), types=("f32", "s8", "u4 s4 s4"), src1_ones=(0, 1)), mode("select"), mode("sub", "bf16") + CHAIN],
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
    how=rotating([*MODES, *FUSED], 2),
    case=lambda tag, how: variations.mixed_views(build(tag, build.shape(tag), how)),
    way=rotating(EXECUTIONS[1:]),
)
def combinations(tag, how, case, way):
    """What the other sweeps keep apart: unlike views on all operands, with attributes, threads and misalignment."""
    return case.with_setup(**way.settings)


@sweep(
    tags=["ab"],
    dims=lambda tags: build.shapes(tags, shapes.with_tails),
    how=crossed(SAME_TYPES, mode("sub")),
    case=lambda tags, dims, how: variations.views(build(tags, dims, how)),
)
def views__types(tags, dims, how, case):
    """Every type meets each view."""
    return case


@sweep(
    problem=[
        *(("ab", (5, 21), how) for how in (PLAIN, mode(inplace=True), mode(src_ones=1), mode(src_ones=2, src1_ones=1))),
        *(("aBc8b", (2, 11, 3), SOURCES[1] + how) for how in each(inplace=(False, True))),
        (("acb", "any", "any"), (2, 19, 3), PLAIN),
    ],
    algorithm=ALGORITHMS,
    mix=each(types=("f32", "bf16", "f16", "s8", "u8", "s32")),
    attribute=[PLAIN, SCALED + mode(post_ops="sum:0.5+relu:0.5"), mode(post_ops="sub@{channel}")],
)
def combinations__algorithms(problem, algorithm, mix, attribute):
    """Algorithms x types x attributes with a broadcast src, in place and with `any`."""
    return build(*problem, algorithm, mix, attribute)


@sweep(src=layouts.plain_tags(3), dst=layouts.plain_tags(3), dims=shapes.shape_classes((1, 1, 1)), how=MODES[:2])
def combinations__single(src, dst, dims, how):
    """A single value as src1, between any two orders."""
    return build((src, "abc", dst), dims, how, SOURCES[2])


@sweep(
    family_size=200,
    # Less than one vector; fewer whole ones than there are threads; ragged; and as large as a cache.
    dims=[(1, 3, 1, 2), (2, 16, 2, 2), (3, 35, 9, 7), (2, 67, 23, 25)],
    tags=tables.usual(4)[:6],
    how=crossed(MODES[:2] + FUSED, [PLAIN, mode(src1_tag="abcd", src1_ones=12), mode(src1_tag="abdc")]) + [MODES[0] + mode(post_ops="mul@{channel}")],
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
    tags=tables.usual(4)[:6],
    how=rotating(MODES, 2),
)
def large(dims, tags, how):
    """Shapes beyond the caches, where kernels block their loops and stream their stores."""
    return build(tags, dims, how, mode(threads=2))


@sweep(
    how=ALGORITHMS + crossed(SAME_TYPES, mode("add")),
    source=each(src1_ones=(0, 1), src2_ones=(0, 1)),
    way=EXECUTIONS,
)
def execution__algorithms(how, source, way):
    """The same for each algorithm and each type."""
    return build("ab", (7, 19 + source.settings["src2_ones"]), how, source, way)


@sweep("quick", how=each(variant=("add", "select"), types=("f32", "s8")), case=lambda how: broken(build(row_major(3), (3, 4, 6, 5, 2)[: len(build.plain_blocks(3))], how)))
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


@sweep(
    "full",
    family_size=4000,
    group=tables.by_blocks(7, 8, 9, 10, 11, 12),
    number=lambda group: range(3 ** tag_rank(group[0])),
    tag=lambda group: group,
)
def high_rank_broadcasts(group, number, tag):
    """Every tag x every broadcast pattern of the two sources, ranks 7 to 12."""
    return broadcast_case(tag, pattern(number))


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
    src1=lambda rank: tables.tags(rank),
    dst=lambda rank: tables.tags(rank),
    ragged=(True, False),
    how=crossed(ALGORITHMS, SOURCES[:2]),
    mix=mixes(tables.types, tables.types, tables.types),
)
def product(rank, src, src1, dst, ragged, how, mix):
    """A tag for each operand x shape x mode x a type for each operand."""
    tags = (src, src1, dst,)
    return build(tags, build.shape(tags, shapes.with_tails if ragged else shapes.exact_blocks), how, mix)


def test_family(family, run_family):
    run_family(family)
