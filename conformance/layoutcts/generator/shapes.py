"""Shapes that suit a layout. `blocks` is the total block of each dim, the largest among the operands."""

from collections.abc import Callable
from functools import lru_cache
from itertools import combinations, permutations
from math import prod

from layoutcts.formats.tags import Dims, tag_blocks
from layoutcts.generator.ladder import LADDER, REMAINDERS, THRESHOLDS, WHOLE_TILES
from layoutcts.generator.sweeps import turn, unique

CAP = 65536  # padded elements, or multiply-adds, of a case in the large sweeps
CROSS_CAP = 8192  # likewise where shapes are crossed with types and attributes
LADDER_CAP = 400_000  # and where several dims are large

_TAILS = (3, 19, 5, 7, 2, 3)
_WHOLE_VECTORS = (2, 16, 4, 8, 2, 2)


def merged_blocks(*tags: str) -> Dims:
    return tuple(map(max, zip(*map(tag_blocks, tags), strict=True)))


@lru_cache(maxsize=4096)
def padded_count(dims: Dims, blocks: Dims) -> int:
    return prod(-(-size // block) * block for size, block in zip(dims, blocks, strict=True))


def ragged(blocks: Dims) -> Dims:
    """One element more than a block in each blocked dim, and 2 in the others."""
    return tuple(block + 1 for block in blocks)


def shrunk(dims: Dims, blocks: Dims, cost: Callable[[Dims], int], cap: int) -> Dims:
    """Dims made smaller in rotation, until the cost is within the cap."""
    sizes, dim = list(dims), turn(blocks, range(len(dims)))
    while cost(tuple(sizes)) > cap and max(sizes) > 1:
        size, block = sizes[dim], blocks[dim]
        sizes[dim] = block - 1 if size > block > 2 else (size + 1) // 2
        dim = (dim + 1) % len(sizes)
    return tuple(sizes)


def _fitted(blocks: Dims, blocked: Callable[[int], int], plain: Dims, floor: Callable[[int], int]) -> Dims:
    """Blocked and plain dims by their own rules; then, over the cap, plain dims go to 2 and blocked to their floor."""
    sizes = [blocked(block) if block > 1 else (plain + (2,) * 6)[dim] for dim, block in enumerate(blocks)]
    for dim in sorted(range(len(blocks)), key=lambda dim: (blocks[dim] > 1, dim == 1, turn((dim, blocks), range(99)))):
        if padded_count(tuple(sizes), blocks) > CROSS_CAP:
            sizes[dim] = floor(blocks[dim]) if blocks[dim] > 1 else 2
    return tuple(sizes)


@lru_cache(maxsize=4096)
def with_tails(blocks: Dims) -> Dims:
    if len(blocks) <= 2 and max(blocks) == 1:
        return (5, 37)[-len(blocks) :]
    return _fitted(blocks, lambda block: block + 3 if block > 3 else 2 * block + 1, _TAILS, lambda block: block - 1)


@lru_cache(maxsize=4096)
def exact_blocks(blocks: Dims) -> Dims:
    """No padding and no tail, which some fast kernels insist on."""
    if len(blocks) <= 2 and max(blocks) == 1:
        return (16, 64)[-len(blocks) :]
    return _fitted(blocks, lambda block: 2 * block, _WHOLE_VECTORS, lambda block: block)


def equal_dims(blocks: Dims) -> Dims:
    """Equal extents; with blocks, the largest block on each blocked dim."""
    if max(blocks) > 1:
        return tuple(max(blocks) if block > 1 else 2 for block in blocks)
    return ((32, 16, 8, 8, 4, 3, *(2,) * 6)[len(blocks) - 1],) * len(blocks)


def with_ones(dims: Dims, mask: int) -> Dims:
    """Dims with 1 where the mask's bit is set."""
    return tuple([1 if mask >> dim & 1 else size for dim, size in enumerate(dims)]) if mask else dims


def distinct_extents(blocks: Dims) -> Dims:
    """Extents that all differ, with a second block in each blocked dim. Past rank 6, just neighbours differ."""
    if len(blocks) > 6:
        return tuple(block + 1 + dim % 2 for dim, block in enumerate(blocks))
    sizes = {dim: block + 1 for dim, block in enumerate(blocks) if block > 1}
    for dim in sorted(range(len(blocks)), key=lambda dim: dim not in sizes):
        others = {size for other, size in sizes.items() if other != dim}
        sizes[dim] = next(size for size in range(sizes.get(dim, 2), 2**32) if size not in others)
    return tuple(sizes[dim] for dim in range(len(blocks)))


def shape_classes(blocks: Dims) -> list[Dims]:
    """Tails, exact blocks, equal dims, and size-1 dims: in each position for plain layouts, else in one."""
    tails, exact = with_tails(blocks), exact_blocks(blocks)
    dims = range(len(blocks))
    ones = dims if max(blocks) == 1 and len(blocks) <= 4 else [turn(blocks, dims)]
    return unique(
        [tails, exact, equal_dims(blocks), *(with_ones(turn((dim, blocks), (tails, exact)), 1 << dim) for dim in ones)]
    )


def thorough_shapes(blocks: Dims) -> list[Dims]:
    """The shape classes with every size-1 position on both tails and exact blocks, and all spatial dims at 1."""
    bases = (with_tails(blocks), exact_blocks(blocks))
    masks = (0, *(1 << dim for dim in range(len(blocks))), ~3)
    return unique([equal_dims(blocks), *(with_ones(base, mask) for base in bases for mask in masks)])


def tails_but_last(blocks: Dims) -> Dims:
    return (*with_tails(blocks)[:-1], 1)


def unit_dims(blocks: Dims) -> list[Dims]:
    """Every choice of the dims that are 1, but for none and all."""
    sizes = (3, 5, 2, 7, 4, 6)[: len(blocks)]
    return [with_ones(sizes, mask) for mask in range(1, (1 << len(blocks)) - 1)]


def empty(blocks: Dims) -> list[Dims]:
    return [replaced((3,) * len(blocks), {dim: 0}) for dim in range(len(blocks))]


def batch_size(block: int, index: int) -> int:
    """For a free axis that the shaped tensor lacks. The first go with tails, exact blocks and equal dims."""
    return (block + 1 if block > 1 else 3, max(block, 4), max(block, 2), 1, 5, 2, 1)[index % 7]


def replaced(dims: Dims, sizes: dict[int, int]) -> Dims:
    return tuple(sizes.get(dim, size) for dim, size in enumerate(dims))


# Around every vector, block and unroll width up to 64 lanes, and two beyond.
TAIL_LENGTHS = (*range(1, 68), 127, 129, 255, 257)


def every_tail(blocks: Dims) -> list[Dims]:
    """Every tail length on each dim in turn, beside small ragged dims or beside whole vectors."""
    others = ((2, 17, 9, 3, 2, 2)[: len(blocks)], (1, 16, 8, 2, 2, 2)[: len(blocks)])
    return unique(replaced(turn((dim, n), others), {dim: n}) for dim in range(len(blocks)) for n in TAIL_LENGTHS)


_SMALL = (2, 3, 2, 3, 2, 2, *(1,) * 18)
_RAGGED = (7, 19, 3, 2, *(1,) * 20)
_LONG = 8192  # the rungs above are so long that the other dims get as small as keeps the layouts apart
_MIXED_CAP = 20_000
_LARGE_PAIRS = (
    *((size, size) for size in (*WHOLE_TILES, 33, 129)),
    *permutations(REMAINDERS[2:4]),
    *permutations(REMAINDERS[1::3]),
)
_LARGE_TRIPLES = ((19, 67, 131), (131, 19, 67), (67, 131, 19), (19, 131, 259), (64, 64, 64))


def _rung(rank: int, dim: int, size: int) -> Dims:
    """The other dims are small; or ragged, to leave tails of their own; or one is 1, which has kernels of its own."""
    if size > _LONG:
        return replaced((1,) * rank, {min(1, rank - 1): 2, rank - 1: 2, 0: 1 + (rank < 4), dim: size})
    with_one = replaced(_SMALL, {turn((size, dim), (0, 0, *range(rank))): 1})
    others = turn((dim, size), (_SMALL, with_one, _RAGGED if size <= 512 else with_one))
    return replaced(others[:rank], {dim: size})


def lower_ladder(blocks: Dims) -> list[Dims]:
    """The ladder of sizes on one dim at a time, while the others stay small; but for its longest rungs."""
    return unique(_rung(len(blocks), dim, size) for dim in range(len(blocks)) for size in LADDER if size <= _LONG)


def upper_ladder(blocks: Dims) -> list[Dims]:
    return [_rung(len(blocks), dim, size) for dim in range(len(blocks)) for size in LADDER if size > _LONG]


def ladder(blocks: Dims) -> list[Dims]:
    return lower_ladder(blocks) + upper_ladder(blocks)


def past_each_limit(blocks: Dims) -> list[Dims]:
    """The last rung of the panels on each dim, and the last of all on the first dim and the last."""
    rank = len(blocks)
    panels = [replaced(_SMALL[:rank], {dim: max(THRESHOLDS["cache panels"]) + 1}) for dim in range(rank)]
    return unique([*panels, *(_rung(rank, dim, LADDER[-1]) for dim in (0, rank - 1))])


def mixed_rungs(blocks: Dims, count: int = 120) -> list[Dims]:
    """Each dim, in some order, takes any rung that the others leave room for."""
    found = []
    for number in range(count):
        dims = [1] * len(blocks)
        for dim in sorted(range(len(blocks)), key=lambda dim: turn((number, dim), range(99))):
            room = min(_MIXED_CAP // prod(dims), _MIXED_CAP // 4 ** (dims.count(1) - 1))
            dims[dim] = turn((dim, number, "rung"), [size for size in LADDER if size <= max(room, 1)])
        found.append(tuple(dims))
    return unique(found)


def several_large(blocks: Dims) -> list[Dims]:
    """A dim as large as the last two together; and equal sizes, whole tiles and remainders on two dims and on three."""
    rank = len(blocks)
    found = [(*_SMALL[: rank - 3], side * side, side, side) for side in (4, 7, 8, 16) if rank > 2]
    found += [
        replaced(_SMALL[:rank], dict(zip(dims, sizes, strict=True)))
        for sizes in (*_LARGE_PAIRS, *_LARGE_TRIPLES)
        for dims in combinations(range(rank), len(sizes))
    ]
    return [dims for dims in found if prod(dims) <= LADDER_CAP]


def beyond_caches(blocks: Dims) -> list[Dims]:
    """Over a million elements, in no whole vectors. Kernels stream their stores from some such size."""
    sizes = {1: (1_048_583,), 2: (1031, 1021), 3: (7, 389, 391)}.get(len(blocks), (3, 67, 73, 75))
    return [(*sizes, *(1,) * (len(blocks) - len(sizes)))]
