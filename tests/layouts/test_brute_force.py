"""Offsets, sizes and `compatible` against a buffer that is laid out by padding, reshaping and transposing."""

import random
from collections import defaultdict
from itertools import combinations, product
from math import prod

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from layoutcts.formats.layout import geometry_of_layout
from layoutcts.formats.openvino_names import openvino_formats
from layoutcts.formats.tags import Tag
from layoutcts.layouts import Layout, Padding
from layoutcts.report.layout_picture import index_at


def laid_out(layout):
    """The row-major number of the element at each position of the buffer; -1 for padding."""
    dims, blocks, rank = layout.dims, layout.format.blocks, layout.format.rank
    lower, upper = ((*side, *[0] * rank)[:rank] for side in (layout.padding.lower, layout.padding.upper))
    sizes = [[size for size, blocked in blocks if blocked == dim] for dim in range(rank)]
    widths = [(lower[d], upper[d] + -(lower[d] + dims[d] + upper[d]) % prod(sizes[d])) for d in range(rank)]
    array = np.pad(np.arange(prod(dims)).reshape(dims), widths, constant_values=-1)
    array = array.reshape([n for d in range(rank) for n in (array.shape[d] // prod(sizes[d]), *sizes[d])])
    axes = [(dim, level) for dim in range(rank) for level in range(1 + len(sizes[dim]))]
    inner = [(dim, sum(other == dim for _, other in blocks[: at + 1])) for at, (_, dim) in enumerate(blocks)]
    return array.transpose([axes.index(axis) for axis in (*((dim, 0) for dim in layout.dims_order), *inner)]).ravel()


def check_offsets(layout, stride=1):
    buffer = laid_out(layout)
    assert (layout.linear_size, layout.count) == (buffer.size, (buffer >= 0).sum())
    assert layout.bytes_count == -(-buffer.size * layout.dtype.bits // 8)
    for number, index in list(enumerate(product(*map(range, layout.dims))))[::stride]:
        offset = layout.linear_offset(index)
        assert buffer[offset] == number
        assert index_at(geometry_of_layout(layout), layout.dims_order, offset) == index


@st.composite
def layouts(draw):
    rank = draw(st.integers(1, 4))
    blocks = draw(st.lists(st.tuples(st.integers(2, 4), st.integers(0, rank - 1)), max_size=3))
    tag = Tag(tuple(draw(st.permutations(range(rank)))), tuple(blocks))
    dims, lower, upper = (draw(st.lists(st.integers(0, top), min_size=rank, max_size=rank)) for top in (5, 3, 3))
    return Layout(draw(st.sampled_from(["f32", "u4", "u3", "i64"])), str(tag), dims, Padding(lower, upper))


@settings(max_examples=150)
@given(layouts())
def test_offsets_and_sizes(layout):
    check_offsets(layout)


@given(layouts())
def test_pitches_are_the_strides_of_the_format_without_blocks(layout):
    if 0 not in layout.padded_dims:
        stored = np.empty([layout.padded_dims[dim] for dim in layout.dims_order], np.uint8)
        assert layout.unblocked_pitches == stored.transpose(np.argsort(layout.dims_order)).strides


@given(layouts(), layouts(), layouts())
def test_the_order_is_total_and_texts_parse_back(a, b, c):
    assert (a < b) + (a == b) + (b < a) == 1
    low, middle, high = sorted((a, b, c))
    assert low <= middle <= high
    assert low <= high
    for copy in (Layout.parse(str(a)), Layout.from_json(a.to_json())):
        assert (copy, hash(copy)) == (a, hash(a))


def test_every_openvino_format_with_padding_that_is_no_multiple_of_a_block():
    for name, tag in openvino_formats().items():
        if tag:
            rank = Layout("f32", name).format.rank
            check_offsets(Layout("f32", name, (5, 35, 3, 2, 2, 1, 1, 2)[:rank], Padding((1, 3), (2, 0))), stride=97)


def random_layout(rng, factors):
    """The same factors, dealt to dims in another way each time, so that reshapes abound."""
    rank = rng.randint(1, 3)
    dims = [1] * rank
    for factor in factors:
        dims[rng.randrange(rank)] *= factor
    blocks = tuple((rng.choice((2, 2, 3, 4)), rng.randrange(rank)) for _ in range(rng.choice((0, 1, 1, 2))))
    lower, upper = ([rng.choice((0, 0, 0, 0, 0, 1, 2)) for _ in dims] for _ in range(2))
    return Layout("u8", str(Tag(tuple(rng.sample(range(rank), rank)), blocks)), dims, Padding(lower, upper))


def test_compatible_is_exact():
    rng, answers = random.Random(1), defaultdict(int)
    for factors in ((), (0, 2), (2, 3), (2, 2, 3), (2, 2, 2, 3), (2, 2, 3, 3), (2, 2, 2, 2, 2), (2, 3, 5)):
        # Only layouts of one size and origin are hard to tell apart.
        alike = defaultdict(list)
        for layout in dict.fromkeys(random_layout(rng, factors) for _ in range(300)):
            alike[layout.linear_size, layout.linear_offset()].append((layout, laid_out(layout).tobytes()))
        pairs = [pair for group in alike.values() for pair in combinations(group, 2)]
        pairs = rng.sample(pairs, min(len(pairs), 900))
        pairs += [(a[0], b[0]) for a, b in list(combinations(alike.values(), 2))[:200]]
        for (a, first), (b, second) in pairs:
            assert a.compatible(b) == (first == second), (a, b)
            answers[first == second, a.shape == b.shape] += 1
    assert len(answers) == 4
    assert min(answers.values()) > 50
