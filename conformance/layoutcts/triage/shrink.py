"""Shrinking: the simplest case that still breaks the same rule in the same kernel."""

import time
from collections.abc import Callable, Iterator
from itertools import islice
from math import inf, prod
from operator import attrgetter

from layoutcts.cases.case import DEFAULT_SETUP, Case, Quantization, operands
from layoutcts.cases.edits import (
    as_valid_as,
    axis_extents,
    changed,
    described,
    replacing,
    resized,
    starred_dims,
    with_params,
    without_operands,
    without_optional_dim,
    without_starred_dim,
)
from layoutcts.cases.ids import case_id
from layoutcts.cases.registry import operation
from layoutcts.formats.names import onednn_tags
from layoutcts.formats.tags import Tag, parse_tag, plain_tag, row_major
from layoutcts.formats.tensor import ANY, HOST_SCALAR, STRIDED, Tensor
from layoutcts.plan.families import ListedFamily
from layoutcts.results.records import Failure, Record
from layoutcts.runner.workers import Worker
from layoutcts.triage.shrink_graph import simpler_graphs

_BATCH = 8


def first_failure(worker: Worker, case: Case) -> Failure | None:
    return next(iter(worker.run(ListedFamily("probe", (case,))).failures), None)


def shrink(
    worker: Worker,
    case: Case,
    failure: Failure,
    waived: Callable[[Record], Record] = lambda record: record,
    seconds: float = inf,
) -> tuple[Case, Failure]:
    """Greedy, so it ends at a case that no single step simplifies, or takes no new step after `seconds`.

    It keeps to the kernel, and to the failures that `waived` leaves, so as not to slide to another defect.
    """
    tried, deadline = {case_id(case)}, time.monotonic() + seconds
    while time.monotonic() < deadline:
        candidates = _admissible(case, tried)
        while batch := {case_id(candidate): candidate for candidate in islice(candidates, _BATCH)}:
            failures = waived(worker.run(ListedFamily("shrink", tuple(batch.values())))).failures
            same = [
                found for found in failures if (found["rule"], found["kernel"]) == (failure["rule"], failure["kernel"])
            ]
            if same:
                case, failure = batch[same[0]["id"]], same[0]
                break
        else:
            break
    return case, failure


def _admissible(case: Case, tried: set[str]) -> Iterator[Case]:
    """The simpler cases that are as valid or as invalid as this one."""
    size = _complexity(case)
    for edited in _simpler(case):
        candidate = as_valid_as(case, edited)
        if candidate and (name := case_id(candidate)) not in tried and _complexity(candidate) < size:
            tried.add(name)
            yield candidate


def _complexity(case: Case) -> tuple[int, ...]:
    """Each step lowers this, so shrinking ends."""
    tensors = operands(case).values()
    tags = [tensor.format for tensor in tensors if tensor.tag not in (None, ANY)]
    blocks = [size for tag in tags for size, _ in parse_tag(tag).blocks]
    masks = sum(entry.mask != 0 for entry in case.attrs.scales + case.attrs.zero_points)
    view_parts = [part for each in tensors for part in (each.strides, each.offset, each.pad_lower, each.pad_upper)]
    has_later_variant = case.variant not in operation(case.op).variants[:1]
    return (
        any(tag not in onednn_tags() for tag in tags),  # a bug report is weaker for a layout that nobody uses
        case.program.count("+"),  # a graph's ops
        len(tensors) + len(case.attrs.post_ops) + masks,
        sum(value != default for value, default in zip(case.setup, DEFAULT_SETUP, strict=True)),
        sum(len(tensor.dims) for tensor in tensors),
        sum(map(bool, view_parts)),
        sum(tensor.dtype != _plain_type(role) for role, tensor in operands(case).items()) + has_later_variant,
        sum(tensor.format != row_major(len(tensor.dims)) for tensor in tensors),
        sum(blocks),
        case.params.text.count("/"),  # the parameters that are not at their defaults
        sum(map(_magnitude, case.params.values())),
        sum(prod(tensor.dims) + sum(tensor.dims) + sum(tensor.pad_lower + tensor.pad_upper) for tensor in tensors),
    )


def _magnitude(value: object) -> int:
    return sum(map(_magnitude, value)) if isinstance(value, tuple) else abs(value) if isinstance(value, int) else 0


def _simpler(case: Case) -> Iterator[Case]:
    yield from _with_fewer_options(case)
    yield from simpler_graphs(case) if case.program else _with_smaller_dims(case)
    yield from _with_simpler_tensors(case)


def _with_simpler_tensors(case: Case) -> Iterator[Case]:
    """Each change goes to all the tensors that are alike in that respect, and then to one alone."""
    tensors = described(case)
    for role, tensor in tensors.items():
        for simpler in _simpler_tensors(tensor, _plain_type(role)):
            if change := {field: new for field, new in simpler._asdict().items() if new != getattr(tensor, field)}:
                fields = attrgetter(*change)
                alike = [name for name, other in tensors.items() if fields(other) == fields(tensor)]
                yield from (changed(case, replacing(roles, change)) for roles in (alike, [role]))


def _with_fewer_options(case: Case) -> Iterator[Case]:
    for field, default in DEFAULT_SETUP._asdict().items():
        yield case.with_setup(**{field: default})
    for field, entries in case.attrs._asdict().items():
        options = [(), *(entries[:index] + entries[index + 1 :] for index in range(len(entries)))]
        if field != "post_ops":
            options.append(tuple(Quantization(entry.role) for entry in entries))
        yield from (case._replace(attrs=case.attrs._replace(**{field: option})) for option in options)
    yield from _with_fewer_operands(case)
    for parameter in operation(case.op).parameters:
        for value in parameter.simpler(case.params[parameter.name]) if parameter.name in case.params else ():
            yield with_params(case, {parameter.name: value})


def _with_fewer_operands(case: Case) -> Iterator[Case]:
    """Without what is optional, with fewer repeats, and with the first algorithm."""
    op = operation(case.op)
    first = case._replace(variant=op.variants[0]) if op.variants else case
    for each in (first, case) if op.outputs(first) == op.outputs(case) else (case,):
        yield each
        for operand in op.operands:
            own = [role for role in each.tensors if op.operand(role) is operand]
            for kept in sorted({0 if not operand.is_needed(each) else 1, len(own) // 2, len(own) - 1}):
                if 0 <= kept < len(own):
                    yield without_operands(each, own[kept:])


def _plain_type(role: str) -> str:
    """Libraries expect a select's condition in s8, so one in f32 may fail for a reason of its own."""
    return "s8" if role.endswith("_condition") else "f32"


def _simpler_tensors(tensor: Tensor, dtype: str) -> Iterator[Tensor]:
    rank = len(tensor.dims)
    yield tensor._replace(dtype=dtype)
    if tensor.format == HOST_SCALAR:
        return
    yield from (tensor._replace(offset=0), tensor._replace(pad_lower=()), tensor._replace(pad_upper=()))
    yield tensor._replace(format=row_major(rank), strides=())
    if tensor.format == STRIDED:
        yield tensor._replace(format=plain_tag(sorted(range(rank), key=lambda dim: -tensor.strides[dim])), strides=())
    elif tensor.format != ANY:
        order, blocks = parse_tag(tensor.format)
        for index, (size, dim) in enumerate(blocks):
            halved = ((size // 2, dim),)
            for kept in ((), halved) if size >= 4 else ((),):
                yield tensor._replace(format=str(Tag(order, blocks[:index] + kept + blocks[index + 1 :])))


def _with_smaller_dims(case: Case) -> Iterator[Case]:
    extents = axis_extents(case)
    yield without_optional_dim(case)
    for index in reversed(range(starred_dims(case))):
        yield without_starred_dim(case, index)
    for axis, extent in sorted(extents.items(), key=lambda item: -item[1]):
        for size in sorted({1, 2, 3, 4, 8, 16, extent // 2, extent // 2 + 1, extent - 16, extent - 8, extent - 1}):
            if 0 < size < extent:
                yield resized(case, axis, extent, size)
