"""Reorders, binary operations and inner products whose layouts, types and broadcasts are drawn from a seed."""

from collections.abc import Iterator
from math import lcm, prod
from random import Random

from layoutcts.cases.case import Case
from layoutcts.formats.dtypes import DTYPES
from layoutcts.formats.tags import Dims, tag_blocks
from layoutcts.generator.building import CaseBuilder
from layoutcts.generator.modes import mode
from layoutcts.generator.tables import whole_tables
from layoutcts.ops.contraction.inner_product import BACKWARD_DATA, FORWARD, PASSES

_REORDERS, _BINARIES, _PRODUCTS = (CaseBuilder(name, whole_tables()) for name in ("reorder", "binary", "inner_product"))

# A reference kernel takes tens of milliseconds on these sizes, so that it can be repeated.
_DRAWN_ELEMENTS, _DRAWN_LARGE_BYTES, _DRAWN_MULTIPLY_ADDS = 150_000, 3 << 20, 3_000_000
_MAIN_TYPES = ("f32", "f32", "f32", "bf16", "f16", "s32", "s8", "u8")
_NARROW_TYPES = ("f8_e5m2", "f8_e4m3", "f4_e2m1", "s4", "u4")


class _Drawer:
    def __init__(self, seed: int) -> None:
        self._random = Random(seed)

    def _tags(self, count: int, usual_share: float, highest_rank: int = 6) -> list[str]:
        rank = min(self._random.choice((2, 3, 4, 4, 4, 5, 5, 6)), highest_rank)
        usual, named = whole_tables().usual(rank), whole_tables().tags(rank)
        pools = (usual if self._random.random() < usual_share else named for _ in range(count))
        return [self._random.choice(pool) for pool in pools]

    def _dims(self, blocks: Dims, elements: int) -> Dims:
        """About so many elements, in whole blocks, but for a tail on one blocked dim in three."""
        dims = [max(block, 2) for block in blocks]
        shares = [self._random.uniform(0.3, 1) for _ in dims]
        while prod(dims) < elements:
            (dim,) = self._random.choices(range(len(dims)), shares)
            dims[dim] += blocks[dim] * max(1, dims[dim] // (4 * blocks[dim]))
        return tuple(
            size - self._random.randrange(1, block) if size > block > 1 and self._random.random() < 1 / 3 else size
            for size, block in zip(dims, blocks, strict=True)
        )

    def _layouts(self, count: int, usual_share: float, elements: int) -> tuple[list[str], Dims]:
        while True:
            tags = self._tags(count, usual_share)
            blocks = tuple(map(lcm, *map(tag_blocks, tags)))
            if prod(max(block, 2) for block in blocks) <= elements:
                return tags, self._dims(blocks, elements)

    def large_reorder(self) -> Case:
        dtype = self._random.choice(("f32", "f32", "f32", "f32", "bf16", "s8"))
        tags, dims = self._layouts(2, 0.2, _DRAWN_LARGE_BYTES // DTYPES[dtype].item_bytes)
        return _REORDERS(tuple(tags), dims, mode(types=dtype))

    def reorder(self) -> Case:
        tags, dims = self._layouts(2, 0.5, _DRAWN_ELEMENTS)
        types = [self._random.choice(_MAIN_TYPES) for _ in range(2)]
        if self._random.random() < 0.2:
            types = self._random.sample(["f32", self._random.choice(_NARROW_TYPES)], 2)
        return _REORDERS(tuple(tags), dims, mode(types=" ".join(types)))

    def binary(self) -> Case:
        random = self._random
        mixed = random.random() < 0.5
        tags, dims = self._layouts(3 if mixed else 1, 0.6, _DRAWN_ELEMENTS)
        ones = random.randrange(1 << len(dims)) if random.random() < 0.6 else 0
        algorithm = random.choice(("add", "add", "mul", "mul", "sub", "div", "max", "min", "ge", "eq"))
        types = random.choice(("f32", "f32", *_BINARIES.op.types))
        return _BINARIES(tuple(tags) if mixed else tags[0], dims, mode(algorithm, types, src1_ones=ones))

    def inner_product(self) -> Case:
        while True:
            src, weights = self._tags(2, 0.5, highest_rank=5)
            blocks = _PRODUCTS.blocks((src, weights))
            if prod(max(block, 2) for block in blocks) <= _DRAWN_MULTIPLY_ADDS // 8:
                break
        # A batch of 16 and 32 output channels at least, since layers have them.
        least = (lcm(blocks[0], 16), lcm(blocks[1], 32), *blocks[2:])
        variant, types = self._random.choice([*((variant, "f32") for variant in PASSES), (FORWARD, "u8 s8 u8")])
        how = mode(variant, types, bias=None if variant == BACKWARD_DATA else "f32", dst_tag="ab")
        return _PRODUCTS((src, weights), self._dims(least, _DRAWN_MULTIPLY_ADDS), how)


def drawn(seed: int) -> Iterator[Case]:
    drawer = _Drawer(seed)
    for count, draw in (
        (30, drawer.large_reorder),
        (70, drawer.reorder),
        (80, drawer.binary),
        (20, drawer.inner_product),
    ):
        for _ in range(count):
            yield draw()
