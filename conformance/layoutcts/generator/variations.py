"""From one case to many: the same problem with unusual layouts on its operands."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

from layoutcts.cases.case import Case
from layoutcts.cases.registry import operation
from layoutcts.formats.tensor import ANY, Tensor
from layoutcts.generator import layouts
from layoutcts.generator.sweeps import content_hash, turn
from layoutcts.generator.tables import Tables

Vary = Callable[[Tensor], list[Tensor]]


def distinct(cases: Iterable[Case]) -> list[Case]:
    return list({(case.variant, *case.tensors.items(), *case[3:]): case for case in cases}.values())


def apart(case: Case, origin: Case) -> Case:
    """With data of its origin's own, for an edit that may make one case of two."""
    return case.with_setup(seed=1 + content_hash(origin) % 9973)


def _given(case: Case) -> dict[str, Tensor]:
    """The operands whose layout the case states."""
    return {role: tensor for role, tensor in case.tensors.items() if tensor.tag not in (None, ANY)}


def with_tensors(case: Case, tensors: dict[str, Tensor]) -> Case:
    """In place, the two roles of one buffer change together."""
    if case.setup.inplace and (shared := operation(case.op).in_place(case)):
        tensors = tensors | {twin: tensors[role] for role in shared if role in tensors for twin in shared}
    return Case(case.op, case.variant, case.tensors | tensors, *case[3:])


def in_turn(case: Case, vary: Vary, inputs_only: bool = False) -> list[Case]:
    """Each variation on each operand alone; then on all the operands that are described alike."""
    outputs = operation(case.op).outputs(case) if inputs_only else ()
    given = {role: tensor for role, tensor in _given(case).items() if role not in outputs}
    found = []
    for role, tensor in given.items():
        twins = [other for other in given if given[other][1:] == tensor[1:]]
        for option in vary(tensor):
            found.append({role: option})
            if len(twins) > 1 and role == twins[0]:
                found.append({twin: option._replace(dtype=given[twin].dtype) for twin in twins})
    return distinct(with_tensors(case, tensors) for tensors in found)


def views(case: Case) -> list[Case]:
    """Views on each operand, and strides of 0 on each input."""
    return in_turn(case, layouts.views) + ([] if case.setup.inplace else in_turn(case, layouts.repeated, True))


def on_all(case: Case) -> list[Case]:
    """Each view and explicit padding at once on all the operands that are described as the first is."""
    given = _given(case)
    first = next(iter(given.values()))
    twins = {role: tensor.dtype for role, tensor in given.items() if tensor[1:] == first[1:]}
    return distinct(
        with_tensors(case, {role: option._replace(dtype=dtype) for role, dtype in twins.items()})
        for option in layouts.views(first) + layouts.explicitly_padded(first)
    )


def mixed_views(case: Case) -> list[Case]:
    """A view on each operand in turn, and unlike views on all at once."""
    options = {role: layouts.views(tensor) for role, tensor in _given(case).items()}
    unlike = [
        {role: each[(first + 2 * at) % len(each)] for at, (role, each) in enumerate(options.items())}
        for first in range(max(map(len, options.values())))
    ]
    return distinct([*views(case), *(with_tensors(case, tensors) for tensors in unlike)])


def left_to_backend(case: Case) -> list[Case]:
    """`any` on each operand alone, and on all but one, wherever the operation allows it."""
    op, given = operation(case.op), _given(case)
    free = {role: tensor._replace(format=ANY) for role, tensor in given.items()}
    free = {role: each for role, each in free.items() if not op.validity(case.with_tensor(role, each)).must_refuse}
    choices = [{role: tensor} for role, tensor in free.items()]
    choices += [{role: tensor for role, tensor in free.items() if role != kept} for kept in given]
    found = distinct(with_tensors(case, tensors) for tensors in choices if tensors)
    return [each if next(iter(given)) in _given(each) else apart(each, case) for each in found]


def _with_open_outputs(case: Case) -> Case:
    outputs = {role: case.tensors[role]._replace(format=ANY) for role in operation(case.op).outputs(case)}
    return with_tensors(case, outputs)


def open_beside_views(case: Case) -> list[Case]:
    """Each view of `on_all`, with `any` on the outputs."""
    return on_all(_with_open_outputs(case))


def open_beside_odd_strides(case: Case) -> list[Case]:
    """`any` on the outputs, beside inputs whose strides are 0, leave gaps or reach far."""
    opened = _with_open_outputs(case)
    kinds = (layouts.repeated, layouts.padded_rows, lambda tensor: layouts.far_apart(tensor)[:1])
    return [each for kind in kinds for each in in_turn(opened, kind)]


def side_tags(case: Case, tables: Tables) -> list[Case]:
    """Every tag on each operand whose rank is not the case's, such as a bias. Those that are alike change together."""
    rank, given = len(next(iter(case.tensors.values())).dims), _given(case)
    return [
        with_tensors(case, {role: tensor._replace(format=tag) for role in given if given[role] == tensor})
        for tensor in dict.fromkeys(given.values())
        if len(tensor.dims) != rank
        for tag in (*tables.tags(len(tensor.dims)), *tables.unnamed(len(tensor.dims)))
        if tag != tensor.format
    ]


class ViewKind(NamedTuple):
    """One variation, said so that it fits a case of any size."""

    kind: str  # the function of layouts.py that lists the options
    operand: int | None = None  # counted, in a circle, among those that have options; None for each in its own way


NO_VIEW = ViewKind("")
VIEWS = tuple(
    ViewKind(kind, operand)
    for kind in ("leading_dimensions", "odd_offsets", "views", "explicitly_padded", "repeated", "odd_unit_strides")
    for operand in (*range(6), None)
)


@lru_cache(maxsize=4096)
def _options(kind: str, tensor: Tensor) -> list[Tensor]:
    vary: Vary = getattr(layouts, kind)
    return vary(tensor)


def options_by_role(case: Case, kind: str) -> dict[str, list[Tensor]]:
    found = {role: _options(kind, tensor) for role, tensor in _given(case).items() if not tensor.is_view}
    return {role: options for role, options in found.items() if options}


def viewed(case: Case, view: ViewKind) -> Case:
    """The case as it is, where no operand can take the view."""
    if view == NO_VIEW or not (options := options_by_role(case, view.kind)):
        return case
    roles = list(options) if view.operand is None else [list(options)[view.operand % len(options)]]
    chosen = {role: turn((role, view, case.tensors[role].dims), options[role]) for role in roles}
    if case.setup.inplace and (shared := operation(case.op).in_place(case)) and shared[0] in chosen:
        chosen.pop(shared[1], None)
    return with_tensors(case, chosen)
