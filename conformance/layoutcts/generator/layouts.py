"""Layouts that the sweeps of several operations use: the usual tags, permutations, and a tensor's views."""

from functools import lru_cache
from itertools import permutations

from layoutcts.formats.dtypes import DTYPES
from layoutcts.formats.geometry import Geometry
from layoutcts.formats.names import openvino_only_tags
from layoutcts.formats.tags import LETTERS, Dims, channels_last, is_plain, parse_tag, plain_tag, row_major, tag_blocks
from layoutcts.formats.tensor import Tensor, geometry_of, strided, with_gaps
from layoutcts.generator.sweeps import unique

# Tags that oneDNN does not name: odd blocks, blocks on the last dim, three blocked dims, a dim blocked three times,
# and those of OpenVINO's formats.
UNNAMED_TAGS = (
    *("A3a", "A16a", "A4a2a", "aB3b", "BA5a3b", "aBc3b", "aBc7b5b", "abC8c", "CbA3a4c", "ABC2a3b4c", "aBcd6b"),
    *("aBcd128b", "abCd4c", "dcBa2b2b2b", "aBCD2d2c4b", "aBcdE3e5b", "abcdeFg4f", "abcdefghijkL3l"),
    *("Abcdefg4a", "abcdefgH4h", "ABcdefghiJ2a2b2j"),
    *openvino_only_tags(),
)


def ordinary_tags(rank: int) -> list[str]:
    """The layouts that even the smallest library knows: row-major, and channels last or a transposed matrix."""
    return unique([row_major(rank), "ba" if rank == 2 else channels_last(rank)])


def usual_tags(rank: int) -> list[str]:
    """The layouts that libraries write fast kernels for."""
    if rank == 1:
        return ["a"]
    rest = LETTERS[2:rank]
    blocked = [*(f"aB{rest}{block}b" for block in (4, 8, 16)), f"Ab{rest}16a", f"AB{rest}16a16b"]
    return unique([*ordinary_tags(rank), f"b{rest}a", *blocked])


def plain_tags(rank: int) -> list[str]:
    return [plain_tag(order) for order in permutations(range(rank))]


def neighbours_swapped(rank: int) -> list[str]:
    """Row-major with one pair of neighbouring dims swapped, for each pair."""
    tag = row_major(rank)
    return [tag[:dim] + tag[dim + 1] + tag[dim] + tag[dim + 2 :] for dim in range(rank - 1)]


def offset_view(tensor: Tensor, rows: int = 2) -> Tensor:
    """A slice along the outermost dim, which still looks dense."""
    outermost = parse_tag(tensor.format).order[0]
    return tensor._replace(offset=rows * geometry_of(tensor).strides[outermost])


def _on_dim(tensor: Tensor, dim: int, amount: int) -> Dims:
    return (0,) * dim + (amount,) + (0,) * (len(tensor.dims) - 1 - dim)


def padded_rows(tensor: Tensor) -> list[Tensor]:
    return leading_dimensions(tensor)[:1]


def leading_dimensions(tensor: Tensor) -> list[Tensor]:
    """A plain tensor whose leading dimension is larger than its rows, as BLAS allows: by 3, by 1, or to align them."""
    if not is_plain(tensor.format) or len(tensor.dims) < 2:
        return []
    inner = parse_tag(tensor.format).order[-1]
    return [with_gaps(tensor, _on_dim(tensor, inner, more)) for more in (3, 1, 32 - tensor.dims[inner] % 16)]


def odd_offsets(tensor: Tensor) -> list[Tensor]:
    """A plain tensor that starts at no multiple of a vector, nor of a 32-bit word if its type is narrower."""
    return [tensor._replace(offset=offset) for offset in (1, 3, 7)] if is_plain(tensor.format) else []


@lru_cache(maxsize=512)
def views(tensor: Tensor) -> list[Tensor]:
    """An offset; a block-aligned window in each dim; and for a plain tensor, gaps in each dim and an odd offset."""
    blocks = tag_blocks(tensor.format)
    found = [offset_view(tensor)]
    for dim, block in enumerate(blocks):
        found.append(tensor.padded(_on_dim(tensor, dim, block), _on_dim(tensor, dim, block * (dim % 2))))
    if max(blocks) == 1:
        found += [with_gaps(tensor, _on_dim(tensor, dim, 3)) for dim in range(len(blocks))]
        found += [with_gaps(tensor, (1,) * len(blocks)), with_gaps(tensor, (0,) * len(blocks), step=2)]
        found.append(with_gaps(tensor, (0,) * len(blocks))._replace(offset=5))
    return unique(found)


@lru_cache(maxsize=512)
def explicitly_padded(tensor: Tensor) -> list[Tensor]:
    """Lower, upper and both paddings in each dim, in amounts that are no multiple of a block; and in all dims."""
    rank = len(tensor.dims)
    found = [
        tensor.padded(_on_dim(tensor, dim, lower), _on_dim(tensor, dim, upper))
        for dim in range(rank)
        for lower, upper in ((3, 0), (0, 1), (5, 2))
    ]
    return [*found, tensor.padded(tuple(1 + dim % 2 for dim in range(rank)), (1,) * rank)]


def repeated(tensor: Tensor) -> list[Tensor]:
    """A plain input with a stride of 0 in each dim in turn."""
    found = []
    for dim in range(len(tensor.dims) * is_plain(tensor.format)):
        stored = tuple(1 if other == dim else size for other, size in enumerate(tensor.dims))
        strides = Geometry.from_tag(parse_tag(tensor.format), stored).strides
        found.append(strided(tensor.dtype, tensor.dims, (*strides[:dim], 0, *strides[dim + 1 :])))
    return found


def odd_unit_strides(tensor: Tensor) -> list[Tensor]:
    """A plain tensor whose dims of size 1 have strides of 0, 1, 2 and far too much. They mean nothing."""
    if not is_plain(tensor.format) or 1 not in tensor.dims:
        return []
    own = list(zip(tensor.dims, geometry_of(tensor).strides, strict=True))
    return [
        strided(tensor.dtype, tensor.dims, tuple(odd if size == 1 else stride for size, stride in own))
        for odd in (0, 1, 2, 9973)  # BLAS would refuse 2 as the leading dimension of a longer row
    ]


def far_apart(tensor: Tensor) -> list[Tensor]:
    """A small row-major tensor whose offsets pass 2^31 bytes, 2^31 elements and 2^32 elements."""
    inner = geometry_of(tensor).strides[1:]
    steps = max(1, tensor.dims[0] - 1)
    reaches = unique([2**31 * 8 // DTYPES[tensor.dtype].bits, 2**31, 2**32])
    found = [strided(tensor.dtype, tensor.dims, (reach // steps // 64 * 64 + 128, *inner)) for reach in reaches]
    return [*found, offset_view(tensor, 2**31 // geometry_of(tensor).strides[0] + 1)]


@lru_cache(maxsize=512)
def small_windows(tensor: Tensor) -> list[Tensor]:
    """A tensor that is smaller than a block of its first two dims, as each view of one that is blocked in both."""
    if len(tensor.dims) < 2:
        return []
    rest = LETTERS[2 : len(tensor.dims)]
    tensors = [tensor._replace(format=f"AB{rest}{blocks}") for blocks in ("16a16b", "16b16a", "8b8a")]
    return unique(option for each in tensors for option in views(each) + explicitly_padded(each))
