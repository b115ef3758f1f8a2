"""Threads, scratch memory, alignment, and state that outlives an execution."""

import threading

import numpy as np

from layoutcts.cases.outcomes import Rule
from layoutcts.selfcheck.catalogue.fault import fault
from layoutcts.selfcheck.catalogue.run import FaultyRun, memory
from layoutcts.selfcheck.catalogue.triggers import (
    all_row_major,
    bare,
    count,
    dims,
    flat,
    only,
    scale_mask,
    tags,
    tails,
    types,
)


@fault(
    "work split",
    "reorder",
    lambda c: c.setup.threads > 1 and tags(c) == ("abcd", "acdb") and 0 < dims(c)[0] % c.setup.threads < dims(c)[0],
    diagnosis="tail",
)
def last_chunk_dropped(run: FaultyRun) -> None:
    """From nchw to nhwc, each thread takes an equal share of the batch, and nobody takes the rest."""
    run.compute_but("dst", run.offsets("dst")[-(dims(run.case)[0] % run.case.setup.threads) :])


@fault(
    "work split",
    "inner_product",
    lambda c: (
        c.setup.threads > 2
        and c.variant == "backward_weights"
        and "bias" in c.tensors
        and dims(c)[0] >= 16 * dims(c)[1]
    ),
)
def third_partial_sum_lost(run: FaultyRun) -> None:
    """A long batch with few outputs is shared between threads, and only two partial bias gradients are added up."""
    run.compute()
    share = -(-dims(run.case)[0] // run.case.setup.threads)
    run.store_values("bias", run.values("dst")[: 2 * share].sum(axis=0))


@fault(
    "work split",
    "binary",
    lambda c: c.setup.threads > count(c) // 16 > 0 and c.setup.threads > 2 and only(c, "f32") and flat(c),
    rule=Rule.FINISHES,
)
def idle_threads_miss_the_barrier(run: FaultyRun) -> None:
    """With more threads than f32 vectors, the idle ones leave early, and the rest wait for them for ever."""
    run.compute()
    threading.Barrier(run.case.setup.threads).wait()


@fault(
    "scratch memory",
    "inner_product",
    lambda c: c.variant == "forward" and dims(c)[0] == 1 and types(c, "src", "dst") == ("bf16", "bf16") and bare(c),
    scratch=lambda c: 4 * count(c),
)
def accumulator_not_cleared(run: FaultyRun) -> None:
    """A single bf16 row is accumulated in scratch memory that was never cleared."""
    run.compute()
    sums = run.bytes("scratch").view(np.float32)
    sums += run.unconverted().reshape(-1)
    run.store_values("dst", sums.reshape(dims(run.case)))


@fault(
    "scratch memory",
    "inner_product",
    lambda c: c.variant == "forward" and dims(c)[1] == 1 and types(c, "src") == ("u8",),
    scratch=lambda c: 4 * count(c),
    diagnosis="overrun",
)
def scratch_too_small(run: FaultyRun) -> None:
    """For a single int8 column, scratch is sized for the results, but cleared in whole tiles of 32."""
    memory(run.buffers["scratch"].address, -(-count(run.case) // 32) * 128)[:] = 0
    run.compute()


@fault(
    "stale state",
    "inner_product",
    lambda c: c.variant == "forward" and types(c, "weights") == ("s8",) and tags(c, "weights") == ("ab",),
)
def packed_weights_cached(run: FaultyRun) -> None:
    """Plain s8 weights are packed by the first execution, and never again."""
    run.compute_from(weights=run.kept.setdefault("weights", run.load("weights")))


@fault("stale state", "reorder", lambda c: scale_mask(c, "dst") is not None)
def scales_cached(run: FaultyRun) -> None:
    """The scales of dst are read by the first execution only."""
    run.compute(scales_dst=run.kept.setdefault("scales", run.load("scales_dst")))


@fault(
    "alignment assumed",
    "binary",
    lambda c: only(c, "f32") and flat(c) and all_row_major(c) and count(c) % 16 == 0 and not c.setup.inplace,
)
def aligned_loads_assumed(run: FaultyRun) -> None:
    """Whole f32 vectors of src1 are loaded by an instruction that drops the low 4 bits of the address."""
    run.compute(src1=memory(run.buffers["src1"].address & ~15, run.buffers["src1"].size))


@fault("alignment assumed", "reorder", lambda c: types(c) == ("bf16", "f32") and flat(c) and count(c) > 16)
def pairs_loaded_from_even_addresses(run: FaultyRun) -> None:
    """A flat conversion from bf16 loads pairs as 32-bit words, from an address that is rounded down."""
    run.compute(src=memory(run.buffers["src"].address & ~3, run.buffers["src"].size))


@fault(
    "work split",
    "reorder",
    lambda c: c.setup.threads > 1 and tags(c) == ("ab", "ba") and 0 < dims(c)[1] % c.setup.threads < dims(c)[1],
    diagnosis="tail",
)
def last_columns_dropped(run: FaultyRun) -> None:
    """A matrix transpose gives each thread an equal share of the columns, and nobody the rest."""
    run.compute_but("dst", run.offsets("dst")[:, -(dims(run.case)[1] % run.case.setup.threads) :])


@fault("work split", "binary", lambda c: c.setup.threads > 1 and c.setup.inplace and flat(c) and count(c) % 2)
def shares_overlap_in_place(run: FaultyRun) -> None:
    """Two threads both take the middle one of an odd count of elements, which matters only in place."""
    run.compute()
    run.compute_but("dst", np.delete(np.arange(count(run.case)), count(run.case) // 2))


@fault(
    "work split",
    "inner_product",
    lambda c: c.setup.threads > 1 and c.variant == "backward_weights" and tails(c.tensors["weights"]),
    diagnosis="padding_unwritten",
)
def shared_gradient_keeps_padding(run: FaultyRun) -> None:
    """When threads add up a blocked weight gradient, its padding is left as it was."""
    run.compute_but_padding("weights")


@fault("stale state", "binary", lambda c: c.variant == "select" and dims(c, "src2") != dims(c))
def condition_cached(run: FaultyRun) -> None:
    """A broadcast condition is expanded by the first execution, and never again."""
    run.compute_from(src2=run.kept.setdefault("condition", run.load("src2")))
