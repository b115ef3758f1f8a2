"""A row for each case, and the figures that sum the rows up."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle, islice
from statistics import geometric_mean, median
from typing import Any

from layoutcts.bench.copying import moved_bytes, tensor_bytes
from layoutcts.bench.sides import ROUNDS, Timing
from layoutcts.cases.case import NO_ATTRS, Case
from layoutcts.cases.ids import case_id
from layoutcts.cases.registry import BUILT_IN_OPERATIONS, operation

Row = dict[str, Any]

LARGE_BYTES = 2 << 20


def _work(case: Case, against_kernel: str) -> str:
    """The heading that a case is compared under."""
    op = operation(case.op)
    if op.is_bound_by_memory:
        names = [name for name in dict.fromkeys((*BUILT_IN_OPERATIONS, op.name)) if operation(name).is_bound_by_memory]
        kernels = "ref or simple" if against_kernel.startswith(("ref", "simple")) else "JIT or other tuned"
        return f"{' and '.join(names)}, against {kernels} kernels"
    if not op.operands:
        return op.name
    if against_kernel.rpartition("+")[2].startswith("ref"):  # a kernel may wrap another, and name both
        return f"{op.name}, against ref kernels"
    return op.speed_heading(case) if op.speed_heading else f"{op.name}, against tuned kernels"


def _is_large_move(case: Case) -> bool:
    """Whether it takes one large tensor to another of the same type, and computes nothing."""
    tensors = case.tensors.values()
    is_move = operation(case.op).is_bound_by_memory and len(tensors) == 2 and case.attrs == NO_ATTRS
    return is_move and len({tensor.dtype for tensor in tensors}) == 1 and min(map(tensor_bytes, tensors)) >= LARGE_BYTES


def row_of(case: Case, timings: Sequence[Timing], copy_rounds: list[float]) -> Row:
    """The timings are those of the backend, of the one that it is compared with, and of any further ones."""
    row: Row = {"id": case_id(case), "op": case.op, "against_seconds": None, "against_kernel": None}
    for prefix, timing in zip(("", "against_"), timings, strict=False):
        row |= {prefix + key: value for key, value in vars(timing).items()}
    row["also"] = [vars(timing) for timing in timings[2:]]
    row |= {"work": _work(case, row["against_kernel"] or ""), "bytes": moved_bytes(case)}
    row |= {"copy_seconds": min(copy_rounds, default=None), "copy_rounds": copy_rounds}
    row["speedup_spread"] = spread(_speedups(row)) if compared([row]) else None
    row["large_same_type"] = _is_large_move(case)
    if (multiply_adds := operation(case.op).multiply_adds) and row["seconds"]:
        row["flops"] = 2 * multiply_adds(case)
    return row


def round_ratios(numerators: Sequence[float], denominators: Sequence[float]) -> list[float]:
    """One for each round. A slow side sits out the later rounds, so its times are used again."""
    return [above / below for above, below in islice(zip(cycle(numerators), cycle(denominators)), ROUNDS)]


def spread(ratios: Sequence[float]) -> list[float]:
    return [min(ratios), max(ratios)]


def _speedups(row: Row) -> list[float]:
    return round_ratios(row["against_rounds"], row["rounds"])


def speedup(row: Row) -> float:
    return float(row["against_seconds"] / row["seconds"])


def compared(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if row["seconds"] and row["against_seconds"]]


def comparisons(rows: Sequence[Row]) -> list[dict[str, Any]]:
    """For each kind of work, how many times as fast the backend is as the other."""
    by_work = defaultdict(list)
    for row in sorted(compared(rows), key=lambda row: (not operation(row["op"]).is_bound_by_memory, row["work"])):
        by_work[row["work"]].append(row)
    return [
        {
            "work": work,
            "cases": len(members),
            "geometric_mean": geometric_mean(map(speedup, members)),
            "spread": spread([geometric_mean(each) for each in zip(*map(_speedups, members), strict=True)]),
            "worst": min(map(speedup, members)),
            "worst_id": min(members, key=speedup)["id"],
            "best": max(map(speedup, members)),
        }
        for work, members in by_work.items()
    ]


def copy_share(rows: Sequence[Row], rounds: Sequence[Sequence[float]]) -> dict[str, Any] | None:
    """The share of a plain copy's bandwidth that large same-type reorders reach, with a side's rounds for each row."""
    pairs = [(row["copy_rounds"], own) for row, own in zip(rows, rounds, strict=True) if row["large_same_type"] and own]
    if not pairs:
        return None
    shares = [min(copy) / min(own) for copy, own in pairs]
    medians = [median(each) for each in zip(*(round_ratios(*pair) for pair in pairs), strict=True)]
    return {"cases": len(shares), "median": median(shares), "spread": spread(medians), "worst": min(shares)}
