# Rendered by `layoutcts generate`. Do not edit: render it again.
# file test_inner_product.py, operation inner_product, templates f5c17095ce72, text c3c5f830685c
"""The cases of inner_product. A sweep's function is called for each point of the product of its axes."""

from layoutcts.formats.tags import channels_last, is_plain, row_major, tag_rank
from layoutcts.generator import depth, layouts, post_op_chains, shapes, variations
from layoutcts.generator.building import CaseBuilder
from layoutcts.generator.modes import EXECUTIONS, PLAIN, SAME, crossed, each, mixes, mode, with_half_bytes
from layoutcts.generator.pairs import AllPairs
from layoutcts.generator.refusals import refusals as broken
from layoutcts.generator.sweeps import rotating, sweep, turn, unique
from layoutcts.generator.tables import suite_tables

OPERATION = "inner_product"

tables = suite_tables()  # the types and tags of tables.py
build = CaseBuilder(OPERATION, tables)  # takes a tag for src, weights; sizes for n o c *k; and modes

RANKS = (2, 3, 4, 5)


def passes(*mixes, bias=("f32",)):
    """Each pass that takes each mix of types. The data gradient has no bias."""
    return unique(
        mode(variant, mix, bias=None if variant == "backward_data" else each_bias)
        for mix in mixes
        for variant in ("forward", "backward_data", "backward_weights")[: 1 if "s8" in mix else 3]
        for each_bias in bias
    )


INT8, WIDE_INT8, EITHER = "u8 s8 u8", "s8 s8 f32", ("f32", None)
INT8_MIXES = [f"{src} s8 {dst}" for src in ("u8", "s8") for dst in ("u8", "s8", "s32", "f32", "bf16")]
MODES = passes("f32", "bf16", INT8)
WIDE_MODES = passes("f32", "bf16", WIDE_INT8)
CHAIN = mode("forward", post_ops="sum:0.5+linear:2:1", bias="f32")
FUSED = [*crossed(CHAIN, each(types=("f32", "bf16"))), CHAIN + mode(types=INT8, scales="src:0+weights:1+dst:0")]
WITH_POST_OPS = each(variant=("forward",), bias=("f32",), types=("f32", "bf16", "f16", INT8, WIDE_INT8))
USUAL_TYPES = [
    *passes("f32"),
    *(
        how
        for half in ("bf16", "f16")
        for output in (half, "f32")
        for how in (
            *each(variant=("forward",), types=(f"{half} {half} {output}",), bias=(None, half, "f32")),
            *each(variant=("backward_weights",), types=(f"{half} {output} {half}",), bias=(None, half, "f32")),
            mode("backward_data", f"{output} {half} {half}"),
        )
    ),
    *each(variant=("forward",), types=INT8_MIXES, bias=(None, "u8", "s8", "s32", "f32", "bf16")),
]
MATRICES = [("any", "any"), ("ab", "ab"), ("ab", "ba")]
PROBLEMS = [
    (("any", "any"), (5, 35, 19), mode(dst_tag="any")),
    (("ab", "ab"), (16, 32, 64), PLAIN),
    (("acdb", "cdba"), (3, 19, 5, 3, 2), PLAIN),
    (("aBc8b", "ABc8b8a"), (3, 11, 9, 2), mode(dst_tag="aB8b")),
    (("ab", "ba"), (7, 21, 10), mode(dst_tag="ba")),
    (("ab", "ab"), (1, 37, 18), PLAIN),
]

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


@sweep(
    "quick",
    dims=[(7, 17, 127), (5, 63, 131), (19, 3, 261)],
    how=MODES + WIDE_MODES[-1:],
    src=("ab", "ba"),
    weights=("ab", "ba"),
)
def odd_matrices(dims, how, src, weights):
    """Plain and transposed operands x odd sizes with a long sum, which no packing divides x main types x passes."""
    return build((src, weights), dims, how)


@sweep(
    "quick",
    problem=PROBLEMS[:3],
    how=USUAL_TYPES + [mode("forward", f"f32 f32 {name}", bias=name) for name in tables.types if name != "f32"],
)
def type_mixes(problem, how):
    """Every usual mix of types, the bias's included, in each pass; and every type as the output."""
    return build(*problem, how)


PAIR_MODES = crossed(passes("f32", bias=EITHER) + passes(INT8, WIDE_INT8), mode(dst_tag="any")) * 2 + passes("bf16")


@sweep(rank=RANKS, pair=lambda rank: AllPairs(build, tables.by_blocks(rank), shapes.CAP))
def tag_pairs(rank, pair):
    """Every pair of tags of one rank, with the modes in rotation."""
    tags, dims = pair
    return build(tags, dims, turn(dims, PAIR_MODES))


@sweep(tag=unique(tables.tags(*RANKS) + tables.unnamed(*RANKS)), tags=lambda tag: build.alone(tag), how=rotating(passes("f32")))
def distinct_extents(tag, tags, how):
    """Every tag, and tags that oneDNN does not name, on each operand alone, on extents that all differ."""
    return build(tags, shapes.distinct_extents(build.blocks(tags)), how)


@sweep(
    tag=tables.tags(*RANKS),
    tags=lambda tag: unique([(tag, tag), (tag, "any"), ("any", tag), (channels_last(tag_rank(tag)), tag), (tag, row_major(tag_rank(tag)))]),
    dims=lambda tags: build.shapes(tags, shapes.shape_classes),
    how=MODES,
)
def fast_blocked(tag, tags, dims, how):
    """Each tag on both operands, beside `any` and beside a plain one x shape classes x main types x every pass."""
    return build(tags, dims, how, mode(dst_tag="any"))


@sweep(
    tags=[
        *build.pairs(layouts.plain_tags(2), layouts.plain_tags(2)),
        *build.pairs(layouts.plain_tags(3), layouts.plain_tags(3)),
        *build.pairs(layouts.plain_tags(4), layouts.plain_tags(4)),
        *build.beside_plain(layouts.plain_tags(5)),
    ],
    dims=lambda tags: build.shapes(tags, shapes.shape_classes)[: 7 if len(tags[0]) < 6 else 1],
    how=MODES,
)
def permutations(tags, dims, how):
    """Every pair of plain permutations to rank 4, and beyond that each beside row-major x shape classes x modes."""
    return build(tags, dims, how)


@sweep(
    tags=[
        (src, weights)
        for src in layouts.plain_tags(5)
        for weights in layouts.plain_tags(5)
        if src != weights and src.replace("a", "") == weights.replace("a", "") and "a" in (src[0], weights[0], weights[-1])
    ],
    dims=lambda tags: build.shapes(tags, shapes.with_tails, shapes.exact_blocks),
    how=MODES,
)
def permutations__agreeing(tags, dims, how):
    """At rank 5, the same order of the summed dims, wherever the first dim lies."""
    return build(tags, dims, how)


@sweep(
    tags=[
        *(
            tags
            for tags in build.pairs(tables.usual(2, 3, 4), tables.usual(2, 3, 4))
            if tags[0] == tags[1] or all(map(is_plain, tags))
        ),
        *(tags for tag in tables.usual(2, 3, 4) for tags in ((tag, "any"), ("any", tag))),
    ],
    dims=lambda tags: build.shapes(tags, shapes.thorough_shapes),
    batch=lambda tags: [
        *each(n=(1,), dst_tag=("ab", "ba")), mode(n=2 * build.blocks(tags)[0] + 2), mode(n=3, dst_tag="ba")
    ],
    how=passes("f32", WIDE_INT8, bias=EITHER) + FUSED,
)
def fast_usual(tags, dims, batch, how):
    """Pairs of the usual tags and `any` x every size-1 position x plain dst tags x types x passes x attributes."""
    return build(tags, dims, how, batch)


@sweep(tag=tables.tags(2), ragged=(True, False), how=MODES, tags=MATRICES)
def dst_tags(tag, ragged, how, tags):
    """Every rank-2 tag on dst x plain and `any` operands x tails and exact blocks x types x passes."""
    dims = (shapes.with_tails if ragged else shapes.exact_blocks)(shapes.merged_blocks(tag))
    return build(tags, (*dims, 19), how, mode(dst_tag=tag))


@sweep(
    tag=tables.vector_blocks(2, 3, 4, 5),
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
    rank=(2, 3, 4,),
    how=rotating(MODES, 6),
    case=lambda rank, how: variations.in_turn(
        build(row_major(rank), (1,) * len(build.plain_blocks(rank)), how), layouts.odd_unit_strides
    ),
)
def unit_dims__single(rank, how, case):
    """The same where every dim is 1, so that no stride tells the tensor's size."""
    return case


@sweep(
    dims=unique(dims for n in shapes.TAIL_LENGTHS for dims in ((n, 17, 9), (7, n, 9), (7, 17, n), (1, n, 66 - n % 64))),
    how=WIDE_MODES + FUSED[::2],
    tags=MATRICES,
)
def tails(dims, how, tags):
    """Every tail length in the batch, the output channels and the input channels x layouts x types x passes."""
    return build(tags, dims, how)


ORDINARY = {rank: build.pairs(layouts.ordinary_tags(rank), layouts.ordinary_tags(rank)) for rank in (2, 4)}
KINDS = {rank: depth.kinds(build, depth.plain_f32(build, passes("f32", bias=EITHER) + passes("bf16", WIDE_INT8)[::3]), rank) for rank in ORDINARY}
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
    how=rotating(passes("f32", bias=EITHER) + passes("bf16", WIDE_INT8)[::3], 4),
)
def sizes__modes(rank, dims, tags, how):
    """All those sizes with the other types and modes in rotation."""
    return build(tags, dims, how)


@sweep(
    tags=[tag for tag in tables.usual(2, 3) if "A" not in tag] + [("AB16a16b", "AB16b16a")],
    dims=lambda tags: build.shapes(tags, shapes.with_tails, shapes.exact_blocks),
    how=passes("f32", "bf16", "f16", WIDE_INT8) + FUSED[::2],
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
    tags=[tag for tag in tables.usual(2, 3) if "A" not in tag] + [("AB16a16b", "AB16b16a")],
    dims=lambda tags: build.shapes(tags, shapes.with_tails),
    how=passes("f32", "bf16", "f16", WIDE_INT8) + FUSED[::2],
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
    tags=[("aBcd16b", "ABcd16b16a")],
    dims=lambda tags: build.shapes(tags, shapes.with_tails),
    how=crossed(WIDE_MODES, mode(n=2, dst_tag="AB16a16b")),
    case=lambda tags, dims, how: variations.in_turn(build(tags, dims, how), layouts.explicitly_padded),
)
def explicit_padding__blocks(tags, dims, how, case):
    """Inside blocks of the batch and of the output channels too."""
    return case


@sweep(
    tags=tables.usual(2, 3, 4, 5),
    dims=lambda tags: build.shapes(tags, shapes.with_tails),
    how=rotating([*MODES, *FUSED], 4),
    case=lambda tags, dims, how: variations.left_to_backend(build(tags, dims, how)),
)
def resolved_any(tags, dims, how, case):
    """`any` on each operand that may have it, alone and together x tags x modes."""
    return case


@sweep(
    tags=[row_major(rank) for rank in (3, 4,)],
    dims=lambda tags: build.shapes(tags, shapes.with_tails, shapes.exact_blocks),
    how=rotating(MODES, 8),
    case=lambda tags, dims, how: variations.side_tags(build(tags, dims, how), tables),
)
def side_tags(tags, dims, how, case):
    """Every tag on each operand that has a rank of its own."""
    return case


@sweep(mix=mixes(tables.types, tables.types, tables.types), variant=each(variant=("forward", "backward_data", "backward_weights")))
def type_triples(mix, variant):
    """Every type triple in each pass. Most are past a limit, where a refusal or a right answer passes."""
    return build("ab", (4, 18, 10), mix, variant)


@sweep(
    problem=PROBLEMS,
    how=[
        *crossed([how for how in USUAL_TYPES if how.settings.get("bias") in (None, "f32")], mode(data="precise")),
        *crossed(passes(*INT8_MIXES, bias=EITHER), mode(data="edges")),
    ],
)
def precision(problem, how):
    """Full-precision floats under the derived bound, and int8 over its whole range."""
    return build(*problem, how)


@sweep(
    problem=PROBLEMS,
    src=("", "src:0+"),
    weights=("", "weights:0+", "weights:1+"),
    dst=("", "dst:0+"),
    how=[
        *each(variant=("forward",), types=(*INT8_MIXES, "f32"), bias=EITHER, post_ops=("", "sum:0.5+linear:2:1")),
        *each(variant=("forward",), types=("u8 s8 f32", "s8 s8 s32"), data=("precise",)),
    ],
)
def scales(problem, src, weights, dst, how):
    """Every combination of scales x int8 and float types x bias or none x post-ops x layouts."""
    return build(*problem, how, mode(scales=(src + weights + dst).rstrip("+")))


@sweep(
    problem=PROBLEMS,
    how=WITH_POST_OPS,
    chain=lambda problem, how: post_op_chains.chains_for(build(*problem, how), *post_op_chains.EVERY_KIND),
)
def post_ops(problem, how, chain):
    """Every eltwise and binary post-op, prelu, long chains, and operands under every mask, layout, view and type."""
    return post_op_chains.attached(build(*problem, how), chain)


@sweep(
    tags=["ab"],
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
    tags=["ab"],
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
    problem=[
        *((("aBc8b", "ABc8b8a"), (3, columns, 16, 2), mode(dst_tag="aB8b")) for columns in (16, 19)),
        *((tag, (3, 11, 9, 2, 3, 2), mode(dst_tag="any")) for tag in ("abcde", "acdeb", "aBcde8b")),
    ],
    how=[
        *crossed(
            CHAIN,
            mode(post_ops="sum:0.5+sub@{channel}+relu:0.5"),
            [*each(types=("f32", "bf16", "f16")), *each(types=INT8_MIXES, scales=("src:0+weights:1+dst:0",))],
        ),
        *(how for how in passes("f32", "bf16", "f16") if how.settings["variant"] != "forward"),
    ],
    way=EXECUTIONS[::2],
)
def combinations__fused(problem, how, way):
    """Attributes with whole blocks, rank 5 and threads."""
    return build(*problem, how, way)


@sweep(
    family_size=200,
    # Less than one vector; fewer whole ones than there are threads; ragged; and as large as a cache.
    dims=[(1, 1, 3), (1, 70, 1), (4, 16, 32), (2, 3, 4099), (1031, 3, 2), (3, 1031, 2), (1, 259, 131), (67, 131, 259)],
    tags=[("any", "any"), ("ab", "ab"), ("ba", "ba")],
    how=WIDE_MODES + crossed(CHAIN, each(types=("f32", "bf16", WIDE_INT8), post_ops=("sum:1.5+relu:0.5",))) + [FUSED[2] + mode(post_ops="add@{channel}")],
    way=EXECUTIONS,
)
def execution(dims, tags, how, way):
    """Threads, a second execution and misaligned buffers x tiny, ragged and cache-sized shapes x layouts x modes."""
    return build(tags, dims, how, way)


@sweep(tag=tables.usual(2, 3, 4, 5), how=rotating([*MODES, *FUSED], 6), way=EXECUTIONS)
def execution__tags(tag, how, way):
    """The same on each usual tag."""
    return build(tag, build.shape(tag), how, way)


@sweep(
    family_size=12,
    dims=[(130, 515, 1030), (1, 1024, 1024), (259, 260, 1027)],
    tags=[("any", "any"), ("ab", "ab"), ("ba", "ba")],
    how=rotating(MODES, 2),
)
def large(dims, tags, how):
    """Shapes beyond the caches, where kernels block their loops and stream their stores."""
    return build(tags, dims, how, mode(threads=2))


@sweep(family_size=14, how=WIDE_MODES, way=EXECUTIONS[:2], dims=[(33, 129, 67, 7, 7), (130, 515, 1031)])
def large__passes(how, way, dims):
    """Each pass and main type there, with spatial dims too."""
    return build("any", dims, how, way, mode(dst_tag="any"))


@sweep("quick", how=passes("f32", "s8"), case=lambda how: broken(build(row_major(3), (3, 4, 6, 5, 2)[: len(build.plain_blocks(3))], how)))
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
    how=crossed(MODES, mode(dst_tag="any")),
    all_twos=(True, False),
    pair=lambda rank: AllPairs(build, tables.by_blocks(rank)),
)
def ip_formats(rank, how, all_twos, pair):
    """Every src tag x every weights tag x f32, bf16 and int8 x each pass, on all 2s and on a ragged shape."""
    tags, dims = pair
    return build(tags, (2,) * len(dims) if all_twos else dims, how)


@sweep(
    "full",
    tag=tables.tags(*RANKS),
    dims=lambda tag: unique([(2,) * (tag_rank(tag) + 1), shapes.ragged(build.blocks((tag, "any")))]),
    how=MODES,
)
def ip_formats__any(tag, dims, how):
    """And every src tag beside `any`."""
    return build((tag, "any"), dims, how, mode(dst_tag="any"))


@sweep("full", family_size=4000, tag=tables.tags(*RANKS), slot=range(2), dtype=tables.types, base=rotating(MODES))
def tag_types(tag, slot, dtype, base):
    """Every tag x type x operand."""
    tags = tuple(tag if other == slot else row_major(tag_rank(tag)) for other in range(2))
    types = " ".join(dtype if other == slot else "f32" for other in range(3))
    return build(tags, shapes.ragged(build.blocks(tags)), base, mode(types=types))


@sweep(
    "product",
    rank=RANKS,
    src=lambda rank: tables.tags(rank),
    weights=lambda rank: tables.tags(rank),
    ragged=(True, False),
    how=passes("f32"),
    mix=mixes(tables.types, tables.types, tables.types),
)
def product(rank, src, weights, ragged, how, mix):
    """A tag for each operand x shape x mode x a type for each operand."""
    tags = (src, weights,)
    return build(tags, build.shape(tags, shapes.with_tails if ragged else shapes.exact_blocks), how, mix)


def test_family(family, run_family):
    run_family(family)
