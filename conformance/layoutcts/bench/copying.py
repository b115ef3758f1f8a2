"""The yardstick: a plain copy that moves as many bytes as a case reads and writes."""

import ctypes
import mmap
from concurrent.futures import ThreadPoolExecutor
from math import prod
from time import perf_counter

from layoutcts.cases.case import Case, operands
from layoutcts.cases.tensor import ANY, Tensor
from layoutcts.formats.dtypes import DTYPES
from layoutcts.formats.tags import tag_blocks

_ROUNDS, _ROUND_SECONDS = 4, 0.003
_WORTH_A_THREAD = 1 << 17  # bytes


def tensor_bytes(tensor: Tensor) -> int:
    """With block padding, but without gaps."""
    blocks = tag_blocks(tensor.tag) if tensor.tag not in (None, ANY) else (1,) * len(tensor.dims)
    padded = (size + -size % block for size, block in zip(tensor.stored_dims, blocks, strict=True))
    return DTYPES[tensor.dtype].byte_count(prod(padded))


def moved_bytes(case: Case) -> int:
    return sum(map(tensor_bytes, operands(case).values()))


def _repeat(target: int, source: int, size: int, count: int) -> None:
    for _ in range(count):
        ctypes.memmove(target, source, size)  # ctypes lets go of the interpreter's lock


def copy_seconds(moved: int, threads: int) -> float:
    """The C library's copy of half the bytes, since it reads and writes each, on one thread or on all if quicker."""
    size = max(1, moved // 2)
    buffers = [mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_ANON) for _ in range(2)]
    source, target = (ctypes.addressof(ctypes.c_char.from_buffer(buffer)) for buffer in buffers)
    for address in (source, target):
        ctypes.memset(address, 1, size)
    times: list[float] = []
    end = perf_counter() + _ROUNDS * _ROUND_SECONDS
    while len(times) < _ROUNDS or perf_counter() < end:
        started = perf_counter()
        ctypes.memmove(target, source, size)
        times.append(perf_counter() - started)
    if (threads := min(threads, size // _WORTH_A_THREAD)) > 1:
        # Each thread repeats its share, so that waking it counts for little.
        count, share = max(1, round(2 * _ROUND_SECONDS / min(times))), -(-size // threads)
        shares = [(target + at, source + at, min(share, size - at), count) for at in range(0, size, share)]
        with ThreadPoolExecutor(threads) as pool:
            for _ in range(_ROUNDS):
                started = perf_counter()
                list(pool.map(_repeat, *zip(*shares, strict=True)))
                times.append((perf_counter() - started) / count)
    return min(times)
