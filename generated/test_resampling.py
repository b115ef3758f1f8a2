# Rendered by `layoutcts generate`. Do not edit: render it again.
# file test_resampling.py, operation resampling, templates 7ebdfb38f31b, text fb919958802d
"""The cases of resampling. A sweep's function is called for each point of the product of its axes."""

from layoutcts.formats.tags import channels_last, is_plain, row_major, tag_rank
from layoutcts.generator import depth, layouts, post_op_chains, shapes, variations
from layoutcts.generator.building import CaseBuilder
from layoutcts.generator.modes import EXECUTIONS, PLAIN, SAME, crossed, each, mixes, mode, with_half_bytes
from layoutcts.generator.pairs import AllPairs
from layoutcts.generator.refusals import refusals as broken
from layoutcts.generator.sweeps import rotating, sweep, turn, unique
from layoutcts.generator.tables import suite_tables

OPERATION = "resampling"

tables = suite_tables()  # the types and tags of tables.py
build = CaseBuilder(OPERATION, tables)  # takes a tag for src, dst; sizes for n c *i *o; and modes

RANKS = (3, 4, 5)

ALGORITHMS = each(algorithm=("nearest", "linear"))
PASSES = [
    *each(variant=("forward", "inference", "backward"), types=("f32",)),
    *each(variant=("forward", "backward"), types=("bf16",)),
    *each(variant=("inference",), types=("s8", "u8", "u8 f32", "f32 s8")),
]
MODES = crossed(PASSES, ALGORITHMS)
WITH_POST_OPS = crossed(each(variant=("inference",), types=("f32", "bf16", "u8 s8")), ALGORITHMS)
FUSED = crossed(WITH_POST_OPS, each(post_ops=("linear:2:1", "sum:0.5+sub@{channel}")))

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


@sweep("quick", how=unique([*MODES, *FUSED]), tag=rotating(tables.usual(3, 4), 2))
def main_paths__modes(tag, how):
    """Each main mode on two of the usual tags."""
    return build(tag, build.shape(tag), how)


@sweep(tag=unique(tables.tags(*RANKS) + tables.unnamed(*RANKS)), tags=lambda tag: build.alone(tag), how=rotating(MODES))
def distinct_extents(tag, tags, how):
    """Every tag, and tags that oneDNN does not name, on each operand alone, on extents that all differ."""
    return build(tags, shapes.distinct_extents(build.blocks(tags)), how)


@sweep(
    tags=[tags for tags in build.beside_plain(tables.blocked(*RANKS)) if not all(map(is_plain, tags))],
    dims=rotating(lambda tags: build.shapes(tags, shapes.shape_classes), 2),
    how=rotating([*MODES, *FUSED], 1),
)
def fast_blocked(tags, dims, how):
    """Each blocked tag on all operands and on all but one x shape classes x modes."""
    return build(tags, dims, how)


@sweep(
    tag=tables.blocked(3, 4, 5),
    tags=rotating(lambda tag: build.beside_ordinary(tag), 1),
    how=MODES[:1],
)
def fast_blocked__ordinary(tag, tags, how):
    """Each blocked tag beside channels-last and beside a full transpose."""
    return build(tags, build.shape(tags), how)


@sweep(tag=tables.usual(3, 4, 5), dims=lambda tag: build.shapes(tag, shapes.thorough_shapes), how=rotating([*MODES, *FUSED], 8))
def fast_usual(tag, dims, how):
    """Each usual tag on all operands x every size-1 position and shape class x modes."""
    return build(tag, dims, how)


@sweep(
    tags=[tags for tags in build.pairs(tables.usual(3, 4, 5), tables.usual(3, 4, 5)) if len(set(tags)) > 1],
    dims=rotating(lambda tags: build.shapes(tags, shapes.thorough_shapes), 4),
    how=rotating([*MODES, *FUSED], 1),
)
def fast_usual__unlike(tags, dims, how):
    """Every pair of the usual tags, as one operand and the others."""
    return build(tags, dims, how)


@sweep(
    tags=[
        *build.pairs(layouts.plain_tags(3), layouts.plain_tags(3)),
        *build.pairs(layouts.plain_tags(4), layouts.plain_tags(4)),
        *build.beside_plain(layouts.plain_tags(5)),
    ],
    dims=rotating(lambda tags: build.shapes(tags, shapes.shape_classes)[: 7 if len(tags[0]) < 6 else 1], 1),
    how=rotating(MODES, 1),
)
def permutations(tags, dims, how):
    """Every pair of plain permutations to rank 4, and beyond that each beside row-major x shape classes x modes."""
    return build(tags, dims, how)


@sweep(
    tag=tables.vector_blocks(3, 4, 5),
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
    tag=[tag for rank in (3, 4,) for tag in layouts.ordinary_tags(rank)],
    dims=lambda tag: build.shapes(tag, shapes.unit_dims),
    how=rotating(MODES, 1),
    case=lambda tag, dims, how: variations.in_turn(build(tag, dims, how), layouts.odd_unit_strides),
)
def unit_dims__strides(tag, dims, how, case):
    """Strides that mean nothing, 0 among them, on the dims of size 1 of each operand."""
    return case


@sweep(
    rank=(3, 4,),
    how=rotating(MODES, 6),
    case=lambda rank, how: variations.in_turn(
        build(row_major(rank), (1,) * len(build.plain_blocks(rank)), how), layouts.odd_unit_strides
    ),
)
def unit_dims__single(rank, how, case):
    """The same where every dim is 1, so that no stride tells the tensor's size."""
    return case


@sweep(
    dims=shapes.every_tail(build.plain_blocks(3)),
    tags=[tag for tag in tables.usual(3) if tag[0] == "a"],
    how=rotating([*MODES, *FUSED], 2),
)
def tails(dims, tags, how):
    """Every tail length on each dim x the main kernels' layouts x modes."""
    return build(tags, dims, how)


ORDINARY = {rank: build.pairs(layouts.ordinary_tags(rank), layouts.ordinary_tags(rank)) for rank in (4,)}
KINDS = {rank: depth.kinds(build, depth.plain_f32(build, MODES), rank) for rank in ORDINARY}
PLAINEST = layouts.ordinary_tags(4)

PADDED = depth.padded_kinds(build, PLAINEST[0], KINDS[4])


@sweep(
    family_size=400,
    kind=KINDS[4],
    tag=PLAINEST,
    dims=shapes.lower_ladder(build.plain_blocks(4)),
    how=rotating(lambda kind: kind),
    way=rotating(depth.WAYS),
)
def sizes(kind, tag, dims, how, way):
    """The plainest layout x the ladder of sizes on each dim x each pass in f32, with and without optional operands."""
    return build(tag, dims, how, way)


@sweep(
    family_size=400,
    padded=PADDED,
    dims=rotating(shapes.lower_ladder(build.plain_blocks(4)), 2000 // max(len(PADDED), 1)),
    how=rotating(lambda padded: padded[0]),
    tag=rotating(PLAINEST),
)
def sizes__padded_rows(padded, dims, how, tag):
    """The same with a padded leading dimension on each operand alone, and on all."""
    return variations.viewed(build(tag, dims, how), padded[1])


@sweep(
    family_size=100,
    kind=KINDS[4],
    dims=rotating(
        shapes.several_large(build.plain_blocks(4)) + shapes.mixed_rungs(build.plain_blocks(4), 24), 200 // len(KINDS[4])
    ),
    tag=rotating(PLAINEST),
    how=rotating(lambda kind: kind),
    view=rotating(lambda kind: [variations.NO_VIEW, *(view for own, view in PADDED if own == kind)], 2),
    way=rotating(depth.WAYS),
)
def sizes__several(kind, dims, tag, how, view, way):
    """And equal sizes, whole tiles and remainders on several dims at once."""
    return variations.viewed(build(tag, dims, how, way), view)


@sweep(family_size=25, kind=KINDS[4], dims=shapes.past_each_limit(build.plain_blocks(4))[-2:], tag=rotating(PLAINEST))
def sizes__top(kind, dims, tag):
    """And the top of the ladder on the first dim and the last."""
    return build(tag, dims, kind[0])


@sweep(
    family_size=400,
    rank=list(ORDINARY),
    dims=lambda rank: shapes.lower_ladder(build.plain_blocks(rank)),
    tags=rotating(lambda rank: ORDINARY[rank], 1),
    how=rotating(lambda rank: [kind[0] for kind in KINDS[rank]]),
)
def sizes__layouts(rank, dims, tags, how):
    """The ladder on the other ordinary layouts."""
    return build(tags, dims, how)


@sweep(
    family_size=50,
    rank=list(ORDINARY),
    dims=lambda rank: shapes.several_large(build.plain_blocks(rank)),
    tags=rotating(lambda rank: ORDINARY[rank], 1),
    how=rotating(lambda rank: [kind[0] for kind in KINDS[rank]]),
)
def sizes__layouts_several(rank, dims, tags, how):
    """Several large dims there."""
    return build(tags, dims, how)


@sweep(
    family_size=25,
    rank=list(ORDINARY),
    dims=lambda rank: shapes.upper_ladder(build.plain_blocks(rank)),
    tags=rotating(lambda rank: ORDINARY[rank], 2),
    how=rotating(lambda rank: [kind[0] for kind in KINDS[rank]]),
)
def sizes__long(rank, dims, tags, how):
    """The rungs at which an index needs more than 16 bits."""
    return build(tags, dims, how)


@sweep(
    family_size=4,
    rank=list(ORDINARY),
    dims=lambda rank: shapes.beyond_caches(build.plain_blocks(rank)),
    tags=rotating(lambda rank: ORDINARY[rank], 1),
    how=rotating(lambda rank: [kind[0] for kind in KINDS[rank]]),
)
def sizes__streaming(rank, dims, tags, how):
    """Sizes at which stores bypass the caches."""
    return build(tags, dims, how)


@sweep(
    family_size=200,
    rank=list(ORDINARY),
    dims=lambda rank: shapes.ladder(build.plain_blocks(rank)) + shapes.several_large(build.plain_blocks(rank)),
    tags=rotating(lambda rank: ORDINARY[rank]),
    how=rotating(MODES, 1),
)
def sizes__modes(rank, dims, tags, how):
    """All those sizes with the other types and modes in rotation."""
    return build(tags, dims, how)


@sweep(
    tags=tables.usual(3, 4),
    dims=lambda tags: build.shapes(tags, shapes.with_tails, shapes.exact_blocks),
    how=rotating([*MODES, *FUSED], 1),
    case=lambda tags, dims, how: variations.views(build(tags, dims, how)),
)
def views(tags, dims, how, case):
    """Offsets, windows, gaps and zero strides on each operand in turn and on all x the usual tags x modes."""
    return case


@sweep(
    tags=[row_major(3)],
    dims=lambda tags: build.shapes(tags, shapes.with_tails),
    how=rotating(MODES, 12),
    case=lambda tags, dims, how: variations.views(build(tags, dims, how)),
)
def views__modes(tags, dims, how, case):
    """Each main mode meets each view."""
    return case


@sweep(
    tags=tables.usual(3, 4),
    dims=lambda tags: build.shapes(tags, shapes.with_tails),
    how=rotating([*MODES, *FUSED], 1),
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
    case=lambda how: variations.in_turn(build(row_major(3), (3, 5, 2, 2, 2)[: len(build.plain_blocks(3))], how), layouts.small_windows),
)
def views__small_windows(how, case):
    """A window that is smaller than a block of two dims."""
    return case


@sweep(
    tag=tables.usual(3, 4, 5)[::3],
    how=rotating([*MODES, *FUSED], 1),
    case=lambda tag, how: variations.mixed_views(build(tag, build.shape(tag), how)),
    way=rotating(EXECUTIONS[1:]),
)
def combinations(tag, how, case, way):
    """What the other sweeps keep apart: unlike views on all operands, with attributes, threads and misalignment."""
    return case.with_setup(**way.settings)


@sweep(
    tags=tables.usual(3, 4, 5) + tables.vector_blocks(3, 4),
    dims=lambda tags: build.shapes(tags, shapes.with_tails),
    how=rotating([*MODES, *FUSED], 2),
    case=lambda tags, dims, how: variations.left_to_backend(build(tags, dims, how)),
)
def resolved_any(tags, dims, how, case):
    """`any` on each operand that may have it, alone and together x tags x modes."""
    return case


@sweep(
    "standard",
    mix=mixes(tables.types, tables.types),
    tags=rotating(build.pairs(tables.usual(3)[:2], tables.usual(3)[:5]), 2),
    how=rotating(MODES),
)
def types(mix, tags, how):
    """Every mix of types, with layouts and modes in rotation."""
    return build(tags, build.shape(tags), how, mix)


@sweep(mix=with_half_bytes(mixes(tables.types, tables.types)), tag=[row_major(3)], how=rotating(MODES, 2))
def types__whole_bytes(mix, tag, how):
    """The mixes with a 4-bit type again, row-major and on even sizes, since many backends take no others."""
    return build(tag, build.shape(tag, shapes.exact_blocks), how, mix)


@sweep(
    tag=tables.usual(3, 4),
    dims=lambda tag: build.shapes(tag, shapes.with_tails, shapes.exact_blocks),
    how=rotating(MODES, 6),
    data=each(data=("precise",)),
)
def values(tag, dims, how, data):
    """Full-precision and special values x the usual tags, since each fast kernel has arithmetic of its own."""
    return build(tag, dims, how, data)


@sweep(
    tags=tables.usual(4)[:6],
    dims=lambda tags: build.shapes(tags, shapes.with_tails, shapes.exact_blocks),
    how=rotating(WITH_POST_OPS, 1),
    chain=lambda tags, dims, how: post_op_chains.chains_for(
        build(tags, dims, how), post_op_chains.every_eltwise, post_op_chains.every_binary, post_op_chains.long_chains
    ),
)
def post_ops(tags, dims, how, chain):
    """Every eltwise and binary post-op, prelu, and long chains x the usual tags x modes."""
    return post_op_chains.attached(build(tags, dims, how), chain)


@sweep(
    tags=tables.usual(4)[:6],
    dims=lambda tags: build.shapes(tags, shapes.with_tails, shapes.exact_blocks),
    how=rotating(WITH_POST_OPS, 1),
    chain=lambda tags, dims, how: post_op_chains.chains_for(
        build(tags, dims, how), post_op_chains.every_broadcast
    ),
)
def post_op_operands(tags, dims, how, chain):
    """A post-op's operand under every mask and layout x the usual tags x shape classes."""
    return post_op_chains.attached(build(tags, dims, how), chain)


@sweep(
    tags=tables.usual(4)[:6],
    dims=lambda tags: build.shapes(tags, shapes.with_tails),
    how=rotating(WITH_POST_OPS, 1),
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
        build(tags, dims, how), post_op_chains.own_conditions, post_op_chains.typed_conditions
    ),
)
def post_op_operands__conditions(tags, dims, how, chain):
    """A select whose condition is unlike its operand x tags x modes."""
    return post_op_chains.attached(build(tags, dims, how), chain)


@sweep(
    tag=[tag for rank in (3, 4,) for tag in layouts.plain_tags(rank)],
    dims=lambda tag: build.shapes(tag, shapes.with_tails, shapes.unit_dims),
    how=rotating(WITH_POST_OPS, 2),
    chain=rotating(each(post_ops=("sub@{channel}", "mul@{full}")), 2),
)
def post_ops__orders(tag, dims, how, chain):
    """Every order of the dims x dims of size 1 x an operand, whose index a kernel may take from the address."""
    return build(tag, dims, how, chain)


@sweep(
    tag=[tag for tag in tables.usual(3) if tag[0] == "a"],
    channels=range(2, 18),
    how=rotating(WITH_POST_OPS, 6),
    guard=each(guard=("start", "end")),
)
def post_ops__channels(tag, channels, how, guard):
    """Each count of channels up to a vector's, whose operand a kernel may load as a whole one."""
    return build(tag, shapes.replaced(build.shape(tag), {1: channels}), how, mode(post_ops="sub@{channel}"), guard)


@sweep(
    tags=tables.usual(3),
    dims=lambda tags: build.shapes(tags, shapes.with_tails),
    how=rotating(WITH_POST_OPS, 3),
    chain=lambda tags, dims, how: post_op_chains.chains_for(
        build(tags, dims, how), post_op_chains.shifted_and_selecting
    ),
)
def post_op_operands__masks(tags, dims, how, chain):
    """An offset, a select and a comparison under each usual mask."""
    return post_op_chains.attached(build(tags, dims, how), chain)


@sweep(
    tags=layouts.ordinary_tags(3),
    dims=lambda tags: build.shapes(tags, shapes.with_tails),
    how=crossed(WITH_POST_OPS, each(post_ops=("sub@{channel}", "mul@{full}"))),
    case=lambda tags, dims, how: variations.on_all(build(tags, dims, how))[:4],
)
def post_ops__views(tags, dims, how, case):
    """One view on all operands, beside a post-op that may take them to another kernel."""
    return case


@sweep(
    tag=layouts.ordinary_tags(3),
    how=crossed(WITH_POST_OPS, each(types=("f32 u8", "f32 s8", "s8 u8"), data=("exact", "edges"))),
)
def post_ops__narrowing(tag, how):
    """Values beyond the range of an 8-bit dst, which a post-op brings back into it."""
    return build(tag, build.shape(tag), how, mode(post_ops="linear:-0.25:1"))


@sweep(
    tags=[row_major(3)],
    dims=lambda tags: build.shapes(tags, shapes.with_tails),
    how=rotating(MODES, 6),
    case=lambda tags, dims, how: variations.open_beside_odd_strides(build(tags, dims, how)),
)
def resolved_any__strides(tags, dims, how, case):
    """`any` on the outputs beside strides of 0, with gaps or far apart, which they need not inherit."""
    return case


@sweep(
    tags=[tags for pair in tables.resized_blocks(3) for tags in build.alone(*pair)],
    how=rotating(MODES, 3),
)
def fast_blocked__resized(tags, how):
    """Tags that differ only in the sizes of their blocks, on a tensor within one block, where their strides agree."""
    return build(tags, (2,) * len(build.blocks(tags)), how)


@sweep(
    family_size=200,
    # Less than one vector; fewer whole ones than there are threads; ragged; and as large as a cache.
    dims=[(1, 3, 1, 2, 2, 1), (2, 16, 2, 2, 4, 4), (3, 35, 5, 9, 9, 7), (2, 67, 12, 13, 23, 25)],
    tags=tables.usual(4)[:6],
    how=rotating([*MODES, *FUSED], 2),
    way=EXECUTIONS,
)
def execution(dims, tags, how, way):
    """Threads, a second execution and misaligned buffers x tiny, ragged and cache-sized shapes x layouts x modes."""
    return build(tags, dims, how, way)


@sweep(tag=tables.usual(3, 4, 5), how=rotating([*MODES, *FUSED], 2), way=EXECUTIONS)
def execution__tags(tag, how, way):
    """The same on each usual tag."""
    return build(tag, build.shape(tag), how, way)


@sweep(
    family_size=12,
    dims=[(8, 64, 14, 14, 28, 28), (17, 131, 13, 11, 7, 9)],
    tags=tables.usual(4)[:6],
    how=rotating(MODES, 1),
)
def large(dims, tags, how):
    """Shapes beyond the caches, where kernels block their loops and stream their stores."""
    return build(tags, dims, how, mode(threads=2))


@sweep("quick", how=rotating(MODES, 4), case=lambda how: broken(build(row_major(3), (3, 4, 6, 5, 2)[: len(build.plain_blocks(3))], how)))
def refusals(how, case):
    """Problems that break a constraint."""
    return case


@sweep("quick", tag=tables.usual(3, 4)[::2], dims=lambda tag: shapes.empty(build.blocks(tag)), how=rotating(MODES, 2))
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
    how=crossed(MODES, mode(types="f32")),
    mix=mixes(tables.types, tables.types),
)
def product(rank, src, dst, ragged, how, mix):
    """A tag for each operand x shape x mode x a type for each operand."""
    tags = (src, dst,)
    return build(tags, build.shape(tags, shapes.with_tails if ragged else shapes.exact_blocks), how, mix)


TUNED = ("abc", "acb", "aBc8b", "abcd", "acdb", "aBcd8b", "aBcd16b", "acdeb", "aBcde8b")
TUNED_SIZES = {3: (5, 9), 4: (2, 5, 3, 9), 5: (2, 3, 2, 3, 2, 5)}  # the spatial sizes, by rank


@sweep(
    tag=TUNED,
    dims=lambda tag: [(2, channels, *TUNED_SIZES[tag_rank(tag)]) for channels in (16, 19)],
    types=each(variant=("inference",), types=("f32", "u8")),
    kind=rotating(ALGORITHMS),
    chain=lambda tag, dims, types, kind: post_op_chains.chains_for(
        build(tag, dims, types, kind), post_op_chains.every_broadcast, post_op_chains.every_binary, post_op_chains.long_chains
    ),
)
def post_op_operands__tuned(tag, dims, types, kind, chain):
    """Every mask and binary post-op x each layout of a tuned kernel x whole and ragged channels x floats and integers."""
    return post_op_chains.attached(build(tag, dims, types, kind), chain)


@sweep(
    tag=TUNED[1:],
    how=crossed([*PASSES[:3], mode("inference", "u8")], ALGORITHMS),
    case=lambda tag, how: variations.in_turn(
        build(tag, (2, 19, *TUNED_SIZES[tag_rank(tag)]), how), lambda tensor: layouts.views(tensor)[:4]
    ),
)
def views__tuned(tag, how, case):
    """Offsets and windows on each operand x each layout of a tuned kernel x every pass."""
    return case


@sweep(
    size=range(1, 25),
    outputs=range(1, 25),
    how=crossed(PASSES[1:3], ALGORITHMS),
    tag=rotating(("abc", "acb", "aBc8b")),
)
def ratios(size, outputs, how, tag):
    """Every ratio of small sizes, since a kernel rounds each position and its backward pass must agree."""
    return build(tag, (1, 3, size, outputs), how)


@sweep(
    sizes=[(5, 7, 10, 14), (12, 8, 6, 4), (7, 5, 7, 5), (4, 9, 13, 3), (3, 4, 5, 6, 8, 10), (4, 3, 7, 2, 5, 7)],
    channels=(1, 16, 19),
    tag=lambda sizes: tables.usual(2 + len(sizes) // 2),
    how=rotating([*MODES, *FUSED], 4),
)
def factors(sizes, channels, tag, how):
    """Doubling, halving, no change, and another factor in each dim x the usual tags x modes."""
    return build(tag, (2, channels, *sizes), how)


def test_family(family, run_family):
    run_family(family)
