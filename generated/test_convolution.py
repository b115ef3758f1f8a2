# Rendered by `layoutcts generate`. Do not edit: render it again.
# file test_convolution.py, operation convolution, templates 33da8d19ee91, text 233046b2db8a
"""The cases of convolution. A sweep's function is called for each point of the product of its axes."""

from layoutcts.formats.tags import channels_last, is_plain, row_major, tag_rank
from layoutcts.generator import depth, layouts, post_op_chains, shapes, variations
from layoutcts.generator.building import CaseBuilder
from layoutcts.generator.modes import EXECUTIONS, PLAIN, SAME, crossed, each, mixes, mode, with_half_bytes
from layoutcts.generator.pairs import AllPairs
from layoutcts.generator.refusals import refusals as broken
from layoutcts.generator.sweeps import rotating, sweep, turn, unique
from layoutcts.generator.tables import suite_tables
from math import prod
from layoutcts.formats.tags import LETTERS, tag_blocks
from layoutcts.generator.ladder import LADDER

OPERATION = "convolution"

tables = suite_tables()  # the types and tags of tables.py
build = CaseBuilder(OPERATION, tables)  # takes a tag for src, dst; sizes for n o c *i; and modes

RANKS = (3, 4, 5)


def passes(*mixes):
    """Each pass that takes each mix of types, with a bias and without. The data gradient has none."""
    return unique(
        mode(variant, mix, bias=None if variant == "backward_data" else bias)
        for mix in mixes
        for variant in ("forward", "inference", "backward_data", "backward_weights")[: 2 if "s8" in mix else 4]
        for bias in ("f32", None)
    )


def window(k, strides=1, left=0, right=0, dilation=0):
    return mode(k=k, strides=strides, pad_left=left, pad_right=right, dilation=dilation)


def spelt(name, letters, rank):
    """The tag of a name such as nCx8c or gOIx8i8o, in which x is the spatial dims and `letters` are the others."""
    named = LETTERS[: len(letters)]
    rest = LETTERS[len(letters) : len(letters) + rank - 2]
    table = dict(zip(letters + letters.upper(), named + named.upper()))
    return name if name == "any" else name.translate(str.maketrans({"g": "", "x": rest} | table))


def layer(path, dims, *modes):
    """A case in the layouts of a path. Scales along dim 0 of grouped weights become one for each output channel."""
    settings, rank = sum(modes, PLAIN).settings, len(dims) - 1
    src, weights, dst = path.split()
    is_grouped = bool(settings.get("g"))
    if "G" in weights and not is_grouped:
        weights = "any"
    own = mode(weights_tag=spelt(weights, "goi" if is_grouped else "oi", rank))
    if is_grouped and "scales" in settings:
        own += mode(scales=settings["scales"].replace("weights:1", "weights:3"))
    return build((spelt(src, "nc", rank), spelt(dst, "nc", rank)), dims, *modes, own)


def tuned_layer(tuned, dims, *modes):
    path, how = tuned
    return layer(path, dims, how, *modes)


def with_weights(src, weights, dims, *modes):
    """The channels suit the blocks of the weights, which are grouped if their tag has one dim more."""
    sizes, rank = dims(tag_blocks(weights)), tag_rank(src)
    *groups, outputs, inputs = sizes[: 2 - rank]
    kernel = mode(g=groups[0] if groups else None, k=sizes[2 - rank :], weights_tag=weights)
    source = tuple(size + 1 for size in sizes[2 - rank :])
    return build(src, (2, outputs, inputs, *source), *modes, kernel)


def all_twos(blocks):
    return (2,) * len(blocks)


def whole_blocks(blocks):
    return tuple(max(block, 1 + dim % 2) for dim, block in enumerate(blocks))


# A path is the layouts of src, the weights and dst. Every CPU has a tuned kernel for the first four.
PATHS = [
    *("any any any", "nxc any nxc", "ncx goix ncx", "nxc xigo nxc", "nCx8c any nCx8c", "nCx16c any nCx16c"),
    *("nxc gOIx8i8o nxc", "nxc gOIx8o8i nxc", "ncx any nCx8c", "ncx any nCx16c", "nCx4c any nCx4c", "nxc Goix8g nxc"),
    *("nxc gOIx16i16o nxc", "nxc gOIx2i8o4i nxc", "nxc any any", "any any nCx8c"),
]
FLOAT_PASSES, INT8_PASSES = passes("f32"), passes("u8 s8 u8", "s8 s8 f32", "u8 s8 s32", "s8 s8 s8")
HALF_PASSES = passes("bf16", "f16")
SHIFTED_INT8 = crossed(INT8_PASSES[3:6:2], each(zero_points=("", "src:0")))  # their sums need a correction
FORWARDS = [how for how in FLOAT_PASSES if how.settings["variant"] in ("forward", "inference")]

# A path with a pass and types that tuned kernels take on it. Repeats weight the rotation.
TUNED = [
    *((path, how) for path in [*PATHS[:8], *PATHS[:2], PATHS[4]] for how in [*FLOAT_PASSES, FLOAT_PASSES[4]]),
    *((path, how) for path in PATHS[:2] for how in INT8_PASSES),
    *(("nxc gOIx2i8o4i nxc", how) for how in INT8_PASSES[:4]),
    *((path, how) for path in ("any any any", "nCx16c any nCx16c") for how in HALF_PASSES[::2]),
]
EVERYWHERE = [(path, how) for path, how in TUNED if path in PATHS[:4]]

# Whole vectors, tails, a first layer, one channel; then groups; then depthwise.
DENSE = [mode(o=o, c=c) for o, c in ((16, 16), (19, 17), (8, 3), (35, 1), (1, 9), (32, 24), (67, 8))]
GROUPED = [mode(g=g, o=o, c=c) for g, o, c in ((2, 8, 8), (3, 5, 3), (2, 16, 16), (4, 4, 4), (1, 17, 9), (4, 2, 1))]
DEPTHWISE = [mode(g=g, o=1, c=1) for g in (8, 16, 19, 35)]
CHANNELS = DENSE + GROUPED + DEPTHWISE

WINDOWS = [
    window(3, 1, 1, 1),
    window(1),
    window(3, 2, 1, 0),
    window(1, 2),
    window((2, 3), (1, 2), (0, 1), (1, 0)),
    window((3, 2), 1, 2, 1, dilation=1),
]
IMAGES = [(2, 1, 1, 9), (2, 1, 1, 5, 7), (1, 1, 1, 3, 4, 5)]  # a mode sets the channels

# One dim's geometry. Padding may be negative, or wider than the kernel.
GEOMETRIES = [
    (k, strides, left, right, dilation)
    for k in (1, 2, 3, 5, 7)
    for strides in (1, 2, 3)
    for left in (0, 1, 2, 4)
    for right in (-1, 0, 1, 4)
    for dilation in (0, 2)
    if right > -strides
]

QUANTIZED = mode(scales="src:0+weights:1+dst:0")
ZERO_POINTS = ("src:0", "src:2", "dst:0", "dst:2", "src:0+dst:0", "src:2+dst:2")
INT8_MIXES = [f"{src} s8 {dst}" for src in ("u8", "s8") for dst in ("u8", "s8", "s32", "f32")]
CHAINS = each(post_ops=("sum:1+relu", "linear:2:1+sum:0.5", "sub@{channel}"))

# For the sweeps that give src and dst their tags. The weights are row-major, or left to the backend.
MODES = crossed(
    [*FLOAT_PASSES[::2], FLOAT_PASSES[5], INT8_PASSES[2], INT8_PASSES[5], HALF_PASSES[0]],
    [window(2), window(2, 2, 1, 0) + mode(g=2)],
    each(weights_tag=("any",)) + [PLAIN],
)
FUSED = crossed([FORWARDS[2], INT8_PASSES[2] + QUANTIZED], CHAINS, WINDOWS[0] + mode(weights_tag="any"))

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


@sweep(
    "quick",
    tuned=EVERYWHERE[::5],
    channels=[DENSE[1], GROUPED[0], DEPTHWISE[2]],
    kernel=rotating(WINDOWS, 3),
    dims=rotating(IMAGES),
)
def main_paths__layers(tuned, channels, kernel, dims):
    """The layouts that every library tunes x dense, grouped and depthwise layers x the usual windows."""
    return tuned_layer(tuned, dims, channels, kernel)


@sweep(tag=unique(tables.tags(*RANKS) + tables.unnamed(*RANKS)), tags=lambda tag: build.alone(tag), how=rotating(MODES[:20]))
def distinct_extents(tag, tags, how):
    """Every tag, and tags that oneDNN does not name, on each operand alone, on extents that all differ."""
    return build(tags, shapes.distinct_extents(build.blocks(tags)), how)


@sweep(
    tag=tables.tags(*RANKS),
    dims=lambda tag: [shapes.ragged(build.blocks(tag))],
    how=rotating(FLOAT_PASSES + INT8_PASSES[:2], 2),
)
def fast_blocked(tag, dims, how):
    """Each tag on both src and dst, beside weights that the backend lays out: a kernel may take it for its own."""
    return build(tag, shapes.shrunk(dims, build.blocks(tag), prod, 4096), how, mode(weights_tag="any"))


@sweep(
    rank=RANKS,
    weights=lambda rank: tables.tags(rank, rank + 1) + tables.unnamed(rank, rank + 1),
    src=rotating(lambda rank: [spelt(name, "nc", rank) for name in ("nxc", "ncx", "nCx8c", "nCx16c")], 2),
    ragged=(True, False),
    how=rotating(FLOAT_PASSES + INT8_PASSES[:2]),
)
def weights_tags(rank, weights, src, ragged, how):
    """Every tag on the weights, grouped and not x the layouts of tuned kernels x tails and whole blocks."""
    return with_weights(src, weights, shapes.ragged if ragged else whole_blocks, how)


@sweep(
    path=PATHS,
    channels=CHANNELS,
    kernel=WINDOWS,
    dims=rotating(IMAGES),
    how=rotating([*FLOAT_PASSES, *INT8_PASSES[2::5], HALF_PASSES[0]], 4),
)
def fast_usual(path, channels, kernel, dims, how):
    """Each path x dense, grouped and depthwise channels x the usual windows x passes and types."""
    return layer(path, dims, channels, kernel, how)


@sweep(
    geometry=GEOMETRIES,
    place=[(1, 0), (2, 0), (2, 1), (3, 0), (3, 1)],
    size=rotating((1, 2, 4, 7, 13, 26), 2),
    channels=rotating(CHANNELS[:3] + GROUPED[:2] + DEPTHWISE[1:3], 2),
    tuned=rotating(TUNED, 2),
)
def geometry(geometry, place, size, channels, tuned):
    """Kernel x stride x dilation x uneven and negative padding, on one spatial dim at a time x tuned kernels."""
    count, dim = place
    others = turn((geometry, size), [(1, 1, 0, 0, 0), (2, 1, 1, 0, 0), (1, 2, 0, 0, 0)])
    columns = zip(*(geometry if each == dim else others for each in range(count)))
    spatial = shapes.replaced((2,) * count, {dim: size})
    return tuned_layer(tuned, (1 + size % 2, 1, 1, *spatial), channels, window(*columns))


@sweep(geometry=GEOMETRIES, dims=IMAGES[1:], channels=rotating(CHANNELS[:3] + DEPTHWISE[1:3]), tuned=rotating(TUNED, 4))
def geometry__every_dim(geometry, dims, channels, tuned):
    """And on all of them at once, which is all that some kernels take."""
    is_costly = len(dims) > 5 and geometry[0] >= 5
    return tuned_layer(tuned, (1, 1, 1, 1, 2, 3) if is_costly else dims, channels, window(*geometry))


@sweep(tuned=unique(EVERYWHERE), channels=[DENSE[1], DENSE[4], GROUPED[0]], image=((35,), (8, 4), (3, 4, 5)))
def geometry__whole_image(tuned, channels, image):
    """A kernel as large as the image, which a library may hand to its inner product."""
    return tuned_layer(tuned, (2, 1, 1, *image), channels, window(image))


@sweep(
    geometry=GEOMETRIES,
    how=HALF_PASSES[:6:2] + HALF_PASSES[5:6],
    channels=rotating(CHANNELS),
    dims=rotating(IMAGES[:2]),
)
def geometry__half(geometry, how, channels, dims):
    """Every geometry in bf16 with the channels last, where kernels copy rows into pairs."""
    return layer(PATHS[1], dims, channels, window(*geometry), how)


@sweep(
    kernel=[window((2, 3, 5), 1, (1, 0, 0), (0, 1, 2)), window((2, 1, 6), 1, 0, (1, 0, 3)), window(3, 1, 1, 1)],
    channels=[mode(o=1, c=1), GROUPED[5], DENSE[0], DEPTHWISE[1]],
    image=[(1, 1, 3), (1, 2, 3), (2, 1, 4)],
    how=[*FLOAT_PASSES[::4], FLOAT_PASSES[5], *INT8_PASSES[3:6:2], HALF_PASSES[5]],
)
def geometry__overhanging(kernel, channels, image, how):
    """A kernel that is larger than src in several dims at once."""
    return layer(PATHS[1], (1, 1, 1, *image), channels, kernel, how)


@sweep(
    kernel=[window((1, 2), 1, (0, 1), 1, dilation=(0, 1)), window((2, 1), 1, (1, 0), 1, dilation=(1, 0)), window((1, 3), 1, 0, (1, 0))],
    channels=[DENSE[0], GROUPED[0], DEPTHWISE[1]],
    image=[(1, 1), (3, 1), (1, 3), (4, 3)],
    how=[FORWARDS[0], *SHIFTED_INT8],
)
def geometry__no_taps(kernel, channels, image, how):
    """Rows of dst that lie in the padding, beside columns whose dilated taps straddle src, and the reverse."""
    return layer(PATHS[1], (1, 1, 1, *image), channels, kernel, how)


@sweep(
    k=(11, 15, 31),
    channels=[DENSE[2], DEPTHWISE[1]],
    image=[(70,), (1, 70), (14, 14)],
    how=[*FLOAT_PASSES[::4], FLOAT_PASSES[5], INT8_PASSES[3]],
    path=rotating(PATHS[:2]),
)
def geometry__wide(k, channels, image, how, path):
    """Kernels as wide as recent networks have, whose taps outnumber the registers."""
    kernel = window((1, k)[-len(image) :], 1, (0, k // 2)[-len(image) :])
    return layer(path, (1, 1, 1, *image), channels, kernel, how)


# The dims and the mode that put a length on each axis in turn.
ALONG = {
    "n": lambda size: ((size, 8, 8, 3), PLAIN),
    "o": lambda size: ((1, size, 8, 2, 3), PLAIN),
    "c": lambda size: ((1, 16, size, 2, 3), PLAIN),
    "g": lambda size: ((1, 1, 1, 2, 3), mode(g=size)),
    "grouped": lambda size: ((1, size, 4, 3), mode(g=2)),
    "height": lambda size: ((1, 8, 3, size, 2), PLAIN),
    "width": lambda size: ((1, 17, 8, size), PLAIN),
    "depthwise width": lambda size: ((1, 1, 1, 2, size), mode(g=9)),
}


@sweep(axis=list(ALONG), size=shapes.TAIL_LENGTHS, kernel=rotating(WINDOWS[:4], 2), tuned=rotating(TUNED, 4))
def tails(axis, size, kernel, tuned):
    """Every tail length in the batch, the channels, the groups and the spatial dims x tuned kernels."""
    return tuned_layer(tuned, *ALONG[axis](size), kernel)


@sweep(
    outputs=(24, 33, 48, 65, 96, 130),
    width=range(1, 15),
    kernel=WINDOWS[:3],
    how=[FORWARDS[0], INT8_PASSES[3], HALF_PASSES[0], *FLOAT_PASSES[4:6], *HALF_PASSES[4:6]],
    path=rotating([*PATHS[:2], *PATHS[4:6]], 2),
)
def tails__tiles(outputs, width, kernel, how, path):
    """Several vectors of output channels x every small width, which together choose a tile of registers."""
    return layer(path, (1, outputs, 8, width), kernel, how)


@sweep(
    channels=each(g=(2,), o=(3, 17, 33, 65), c=(1, 2, 5)) + GROUPED[:4:3],
    kernel=[*WINDOWS[:4], window(3, 2), window(1, 2, 1)],
    how=[FORWARDS[0], *SHIFTED_INT8],
    path=PATHS[:2],
)
def tails__multipliers(channels, kernel, how, path):
    """Groups that make many channels of few x windows x the types whose sums need a correction."""
    return layer(path, IMAGES[0], channels, kernel, how)


@sweep(
    family_size=100,
    axis=list(ALONG),
    size=[size for size in LADDER if 67 < size < 5000],
    kernel=rotating(WINDOWS[:4], 2),
    tuned=rotating(EVERYWHERE, 2),
)
def sizes(axis, size, kernel, tuned):
    """The ladder of sizes on each axis x the layouts that every library tunes."""
    return tuned_layer(tuned, *ALONG[axis](size), kernel)


@sweep(
    family_size=8,
    axis=("width", "height"),
    size=[size for size in LADDER if size > 5000],
    tuned=rotating(EVERYWHERE, 2),
)
def sizes__long(axis, size, tuned):
    """Its top, where an index needs more than 16 bits."""
    return tuned_layer(tuned, (1, 2, 1, size) if axis == "width" else (1, 2, 1, size, 1), WINDOWS[0])


@sweep(
    dims=[(2, *dims) for dims in shapes.unit_dims((1,) * 4)],
    kernel=WINDOWS[:4],
    groups=each(g=(None, 1, 3)),
    tuned=rotating(TUNED, 6),
)
def unit_dims(dims, kernel, groups, tuned):
    """Dims of size 1, beside which different layouts look alike."""
    return tuned_layer(tuned, dims, groups, kernel)


@sweep(
    path=PATHS[1:4],
    how=[FLOAT_PASSES[0], *FLOAT_PASSES[4:6], INT8_PASSES[2]],
    channels=[DENSE[1], GROUPED[0], DEPTHWISE[2]],
    case=lambda path, how, channels: variations.in_turn(
        layer(path, (1, 1, 1, 5), how, channels, window(2)), layouts.odd_unit_strides
    ),
)
def unit_dims__strides(path, how, channels, case):
    """Strides that mean nothing, as that of a batch of 1 does x the plain paths x passes x groups."""
    return case


@sweep(
    src=("", "src:0+"),
    weights=("", "weights:0+", "weights:1+"),
    dst=("", "dst:0+"),
    mix=each(types=INT8_MIXES),
    channels=rotating(CHANNELS, 8),
    kernel=rotating(WINDOWS),
    path=rotating(PATHS[:4]),
    how=rotating(crossed(FORWARDS, [PLAIN, *CHAINS]), 2),
)
def scales(src, weights, dst, mix, channels, kernel, path, how):
    """Every combination of scales x int8 types x channels, with post-ops and without."""
    return layer(path, IMAGES[1], how, mix, channels, kernel, mode(scales=(src + weights + dst).rstrip("+")))


@sweep(
    points=each(zero_points=ZERO_POINTS),
    channels=CHANNELS,
    kernel=[*WINDOWS, window(3, 1, 4, 3), window(2, 3, 0, -1), window(1, (4, 1)), window(5, 2, 2, 4, dilation=1)],
    dims=rotating([*IMAGES, (1, 1, 1, 1, 1), (1, 1, 1, 29)], 2),
    path=rotating([*PATHS[:2], *PATHS[:4]]),
    how=rotating(crossed(FORWARDS, each(types=INT8_MIXES), [PLAIN, QUANTIZED]), 2),
)
def zero_points(points, channels, kernel, dims, path, how):
    """Zero points x channels x windows: a tap in the padding adds nothing, so each border has a correction of its own."""
    return layer(path, dims, how, points, channels, kernel)


# A path, channels and a window for each family of kernels, since each has an epilogue of its own.
FAMILIES = [
    (path, channels + kernel, how)
    for path, how in (
        *((path, FORWARDS[at % 4]) for at, path in enumerate(PATHS[:6])),
        ("nxc gOIx8i8o nxc", FORWARDS[0]),
        *((PATHS[1], how) for how in (INT8_PASSES[2], INT8_PASSES[5], HALF_PASSES[2])),
    )
    for channels, kernel in ((DENSE[1], WINDOWS[0]), (DENSE[5], WINDOWS[1]), (GROUPED[0], WINDOWS[2]), (DEPTHWISE[2], WINDOWS[0]))
]


def every_chain(family, dims):
    return post_op_chains.chains_for(layer(family[0], dims, *family[1:]), *post_op_chains.EVERY_KIND)


@sweep(
    family=FAMILIES,
    dims=rotating([(2, 1, 1, 7), (2, 1, 1, 3, 5), (2, 1, 1, 3, 5), (2, 1, 1, 2, 2, 3)]),
    chain=rotating(every_chain, 160),
)
def post_ops(family, dims, chain):
    """Every eltwise and binary post-op, prelu, long chains, and operands under every mask, layout, view and type."""
    return post_op_chains.attached(layer(family[0], dims, *family[1:]), chain)


@sweep(
    tags=tables.usual(3)[:5],
    dims=lambda tags: build.shapes(tags, shapes.with_tails),
    how=rotating(crossed(FORWARDS[0], mode(weights_tag='any')), 6),
    chain=lambda tags, dims, how: post_op_chains.chains_for(
        build(tags, dims, how), post_op_chains.trivial_constants
    ),
)
def post_ops__trivial(tags, dims, how, chain):
    """Post-ops whose constants are 0 or 1 x tags x modes."""
    return post_op_chains.attached(build(tags, dims, how), chain)


@sweep(
    tags=tables.usual(3)[:5],
    dims=lambda tags: build.shapes(tags, shapes.with_tails),
    how=rotating(crossed(FORWARDS[0], mode(weights_tag='any')), 2),
    chain=lambda tags, dims, how: post_op_chains.chains_for(
        build(tags, dims, how), post_op_chains.own_conditions, post_op_chains.typed_conditions
    ),
)
def post_op_operands__conditions(tags, dims, how, chain):
    """A select whose condition is unlike its operand x tags x modes."""
    return post_op_chains.attached(build(tags, dims, how), chain)


@sweep(
    tag=[tag for tag in tables.usual(3) if not is_plain(tag)],
    how=crossed(
        each(variant=("inference",), types=("u8 s8 f32", "s8 s8 u8"), bias=("f32", None)),
        [PLAIN, QUANTIZED, *each(zero_points=("src:0", "dst:0")), *CHAINS[1:]],
    ),
)
def post_ops__blocked(tag, how):
    """Each attribute alone on a dst with block padding, which a separate last step may forget."""
    return build(tag, build.shape(tag), how)


@sweep(
    geometry=GEOMETRIES[::3],
    chain=CHAINS,
    channels=rotating(CHANNELS, 2),
    dims=rotating(IMAGES[:2]),
    tuned=rotating([each for each in TUNED if "back" not in each[1].settings["variant"]], 2),
)
def post_ops__geometry(geometry, chain, channels, dims, tuned):
    """Post-ops where a position has few taps or none."""
    return tuned_layer(tuned, dims, channels, window(*geometry), chain)


@sweep(
    kernel=[window(1, (1, 2)), window(3, 3, 1, 0), window(2, 2, 1, 0), window(1, 2, 1)],
    image=[(1,), (2, 1), (1, 2)],
    channels=[DENSE[0], DENSE[4], GROUPED[0]],
    how=crossed([FORWARDS[0], INT8_PASSES[3]], each(post_ops=("", "sub@{full}"))),
)
def post_ops__narrow(kernel, image, channels, how):
    """Images that are narrower than the stride, so that some of its phases have no position."""
    return layer(PATHS[1], (2, 1, 1, *image), channels, kernel, how)


@sweep(
    family=FAMILIES[4:],
    how=rotating(lambda family: FLOAT_PASSES if family[2] in FORWARDS else family[2:], 2),
    case=lambda family, how: variations.views(layer(family[0], (2, 1, 1, 4), how, family[1])),
)
def views(family, how, case):
    """Offsets, windows, gaps and zero strides on each operand x the families of kernels x passes."""
    return case


@sweep(
    path=[*PATHS[1:3], PATHS[4]],
    how=[FORWARDS[0], FORWARDS[0] + CHAINS[2], INT8_PASSES[3] + QUANTIZED, *FLOAT_PASSES[4:6]],
    channels=[DENSE[0], DEPTHWISE[0], mode(g=1, o=1, c=1)],
    kernel=WINDOWS[:3],
    image=rotating([(4,), (3, 2), (1, 1)], 2),
    case=lambda path, how, channels, kernel, image: variations.in_turn(
        layer(path, (2, 1, 1, *image), how, channels, kernel), lambda tensor: layouts.views(tensor)[:3]
    ),
)
def views__layers(path, how, channels, kernel, image, case):
    """Offsets and windows x attributes x strides, and on dims of size 1, where a view passes for a dense tensor."""
    return case


@sweep(
    path=["ncx any ncx", "cxn any cxn", "ncx goix cnx", *PATHS[1:3]],
    dims=[(2, 1, 1, 1), (1, 1, 1, 5), (2, 1, 1, 5)],
    channels=[DENSE[0], DENSE[3], DENSE[4], GROUPED[3]],
    kernel=WINDOWS[:2],
    how=crossed([FORWARDS[0], INT8_PASSES[3], HALF_PASSES[0]], [PLAIN, *each(post_ops=("sub@{channel}", "ge@{channel}"))]),
)
def unit_dims__post_ops(path, dims, channels, kernel, how):
    """One pixel, one image or one channel x the plain layouts, which then look alike x a bias and post-ops."""
    return layer(path, dims, channels, kernel, how)


@sweep(
    tags=tables.usual(3)[:5],
    dims=lambda tags: build.shapes(tags, shapes.with_tails),
    how=rotating(MODES, 2),
    case=lambda tags, dims, how: variations.in_turn(build(tags, dims, how), layouts.explicitly_padded),
)
def explicit_padding(tags, dims, how, case):
    """Lower and upper padding in each dim of each operand x the usual tags x modes."""
    return case


@sweep(
    tags=[row_major(3)],
    dims=lambda tags: build.shapes(tags, shapes.with_tails),
    how=rotating(MODES, 3),
    case=lambda tags, dims, how: variations.in_turn(build(tags, dims, how), layouts.far_apart),
)
def far_offsets(tags, dims, how, case):
    """Offsets past 2^31 and 2^32, in a mapping that is barely touched."""
    return case


@sweep(
    tags=tables.usual(3, 4),
    dims=lambda tags: build.shapes(tags, shapes.with_tails),
    how=rotating([*MODES, *FUSED], 4),
    case=lambda tags, dims, how: variations.left_to_backend(build(tags, dims, how)),
)
def resolved_any(tags, dims, how, case):
    """`any` on each operand that may have it, alone and together x tags x modes."""
    return case


@sweep(
    bias_tag=tables.tags(1) + tables.unnamed(1),
    tuned=[each for each in unique(TUNED) if each[1].settings["bias"]],
    channels=rotating(CHANNELS),
)
def side_tags(bias_tag, tuned, channels):
    """Every tag on the bias x tuned kernels."""
    return tuned_layer(tuned, IMAGES[0], channels, WINDOWS[0], mode(bias_tag=bias_tag))


@sweep(
    factors=[(first, second) for first in tables.types for second in tables.types],
    dst=rotating(tables.types, 3),
    base=rotating(FLOAT_PASSES),
    path=rotating(PATHS[:3]),
)
def types(factors, dst, base, path):
    """Every pair of types as src and weights. Most are past a limit, where a refusal or a right answer passes."""
    return layer(path, (1, 8, 4, 3), base, mode(types=" ".join((*factors, dst))))


@sweep(dst=tables.types, factors=("f32 f32", "u8 s8"), path=PATHS[:3], chain=[PLAIN, CHAINS[2]], kernel=WINDOWS[:2])
def types__results(dst, factors, path, chain, kernel):
    """A result of every type x the usual factors x tuned kernels, whose last step may store any type as one it knows."""
    return layer(path, IMAGES[0], DENSE[0], kernel, chain, mode("inference", f"{factors} {dst}"))


BESIDE_ANY_BIAS = (*INT8_MIXES, "u8 s8 bf16", "f32", "f32 f32 s8", "f32 f32 u8")


@sweep(
    how=[
        *each(variant=("inference",), types=BESIDE_ANY_BIAS, bias=("u8", "s8", "s32", "bf16")),
        *(
            mode(variant, mix.replace("half", half), bias=bias)
            for half in ("bf16", "f16")
            for bias in (half, "f32")
            for variant, mix in (("forward", "half half f32"), ("forward", "half"), ("backward_weights", "half f32 half"))
        ),
        *each(variant=("backward_data",), types=("f32 bf16 bf16", "f32 f16 f16")),
    ],
    channels=rotating(CHANNELS, 4),
    kernel=rotating(WINDOWS, 2),
    path=rotating(PATHS[:6]),
)
def types__usual(how, channels, kernel, path):
    """The usual mixes, the bias's type included, on tuned kernels."""
    return layer(path, IMAGES[1], how, channels, kernel)


@sweep(
    tuned=unique(TUNED),
    channels=rotating(CHANNELS, 4),
    kernel=rotating(WINDOWS),
    data=rotating(each(data=("precise", "edges"))),
)
def values(tuned, channels, kernel, data):
    """Full-precision floats under the derived bound, and int8 over its whole range."""
    return tuned_layer(tuned, IMAGES[1], channels, kernel, data)


@sweep(
    family_size=200,
    tuned=unique(TUNED),
    way=EXECUTIONS[1:],
    channels=rotating(CHANNELS, 2),
    kernel=rotating(WINDOWS),
    dims=rotating([*IMAGES, (5, 1, 1, 9, 11)]),
)
def execution(tuned, way, channels, kernel, dims):
    """Threads, a second execution and misaligned buffers x tuned kernels."""
    return tuned_layer(tuned, dims, channels, kernel, way)


@sweep(path=PATHS[:3], how=FLOAT_PASSES[4:6], channels=DENSE[1:3], kernel=[*WINDOWS[2:4], window(1, (2, 1))], way=EXECUTIONS[1:3])
def execution__strided(path, how, channels, kernel, way):
    """Threads x strided gradients, for which each thread gathers its rows into scratch memory."""
    return layer(path, (1, 1, 1, 16, 20), how, channels, kernel, way)


@sweep(
    kernel=[window(3, 1, 1, 4), window(3, 1, 4, 1), window(5, 2, 2, 4)],
    width=(2, 4, 7),
    outputs=(16, 32),
    how=[FORWARDS[0], FLOAT_PASSES[4], *SHIFTED_INT8],
    way=each(threads=(2, 5)),
)
def execution__padded(kernel, width, outputs, how, way):
    """Threads on one short row, which they then cut into pieces, so that the padding spans several."""
    return layer(PATHS[1], (1, outputs, 4, width), kernel, how, way)


@sweep(
    family_size=6,
    problem=[
        ((1, 64, 3, 45, 45), window(7, 2, 3, 2)),
        ((2, 67, 64, 14, 14), WINDOWS[0]),
        ((1, 259, 131, 7, 7), WINDOWS[2]),
        ((3, 131, 523, 9, 9), WINDOWS[1]),
        ((2, 1, 1, 28, 28), WINDOWS[0] + mode(g=144)),
        ((1, 16, 16, 6, 9, 17), WINDOWS[0] + mode(g=2)),
    ],
    tuned=rotating([each for each in EVERYWHERE if each[1] not in HALF_PASSES], 8),
)
def large(problem, tuned):
    """Layers of real networks, where kernels block their loops."""
    return tuned_layer(tuned, *problem, mode(threads=2))


@sweep(
    "quick",
    how=[FLOAT_PASSES[0] + mode(g=2), FLOAT_PASSES[4], FLOAT_PASSES[5], INT8_PASSES[2] + mode(g=2)],
    case=lambda how: broken(build("abc", (3, 4, 6, 5), how, window(3))),
)
def refusals(how, case):
    """Problems that break a constraint."""
    return case


@sweep("quick", path=PATHS[:5], dims=shapes.empty((1,) * 4)[:3], how=rotating(FLOAT_PASSES, 3))
def refusals__empty(path, dims, how):
    """An empty batch, whose weights have a gradient of 0, and empty weights."""
    return layer(path, dims, how)


@sweep(
    "full",
    family_size=4000,
    rank=RANKS,
    how=[FLOAT_PASSES[0], *FLOAT_PASSES[4:6], INT8_PASSES[2]],
    weights=lambda rank: tables.tags(rank, rank + 1),
    src=lambda rank: tables.tags(rank),
)
def conv_formats(rank, how, weights, src):
    """Every src tag x every weights tag, grouped and not x each pass and int8, on all 2s."""
    return with_weights(src, weights, all_twos, how, mode(dst_tag="any"))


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
    dst=lambda rank: tables.tags(rank),
    ragged=(True, False),
    how=FLOAT_PASSES,
    mix=mixes(tables.types, tables.types, tables.types),
)
def product(rank, src, dst, ragged, how, mix):
    """A tag for each operand x shape x mode x a type for each operand."""
    tags = (src, dst,)
    return build(tags, build.shape(tags, shapes.with_tails if ragged else shapes.exact_blocks), how, mix)


def test_family(family, run_family):
    run_family(family)
