"""A case's neighbours: the same problem after a few random edits, which follow from its operation's declaration."""

from contextlib import suppress
from math import prod
from random import Random
from typing import Any

from layoutcts.cases.case import MAX_POST_OPS, Attrs, Case, Quantization
from layoutcts.cases.constraints import shapes_of
from layoutcts.cases.edits import (
    as_valid_as,
    axis_extents,
    changed,
    described,
    replacing,
    resized,
    with_params,
    without_operands,
)
from layoutcts.cases.parameters import Integer, Integers, Number
from layoutcts.cases.registry import operation
from layoutcts.errors import UsageError
from layoutcts.formats.dtypes import DTYPES
from layoutcts.formats.tags import plain_tag
from layoutcts.formats.tensor import ANY, Tensor, geometry_of
from layoutcts.generator import layouts, post_op_chains
from layoutcts.generator.tables import whole_tables
from layoutcts.generator.variations import with_tensors
from layoutcts.triage.strategies import WAYS_TO_RUN, is_disputed

_SIZES = (1, 1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 8, 16, 17, 32)  # fast kernels single out dims of 1, and of a vector's width
_NUMBERS = (0.0, 0.0, 1.0, -1.0, 0.1, 3.0, 100.0)
_TYPES = ("f32", "f32", "s8", "u8", "s32", "bf16")
_MOST_ELEMENTS, _MOST_STEPS = 1 << 15, 1 << 19
_CHAINS = (*post_op_chains.EVERY_KIND, post_op_chains.own_conditions, post_op_chains.trivial_constants)
_VIEWS = (layouts.views, layouts.explicitly_padded, layouts.odd_unit_strides)


def _padded_size(case: Case) -> int:
    return max(prod(t.dims if t.format == ANY else geometry_of(t).allocated_dims) for t in case.tensors.values())


def _steps(case: Case) -> int:
    """Of a plain loop over every axis, such as the products of a convolution."""
    return prod(axis_extents(case).values())


def is_small(case: Case) -> bool:
    return _padded_size(case) <= _MOST_ELEMENTS and _steps(case) <= _MOST_STEPS


class Editor:
    """Every edit may leave the case as it is, or make it invalid; `neighbour` keeps those that do neither."""

    def __init__(self, chance: Random) -> None:
        self._chance = chance
        self._weights = {
            self._resize: 8,
            self._set_parameter: 4,
            self._retype: 2,
            self._retag: 2,
            self._change_post_ops: 2,
            self._change_quantization: 2,
            self._change_setup: 1,
            self._view: 0.5,
            self._drop_operand: 0.3,
        }

    def neighbour(self, case: Case) -> Case:
        edits = self._chance.choices(list(self._weights), list(self._weights.values()), k=self._chance.randint(2, 4))
        for edit in edits:
            with suppress(UsageError):  # a view of a tensor that cannot have one
                if (edited := as_valid_as(case, edit(case))) and is_small(edited):
                    case = edited
        return case

    def _sometimes(self, share: float) -> bool:
        return self._chance.random() < share

    def _resize(self, case: Case) -> Case:
        axis, extent = self._chance.choice(list(axis_extents(case).items()))
        size = round(300 ** self._chance.random()) if self._sometimes(0.3) else self._chance.choice(_SIZES)
        return resized(case, axis, extent, size) if extent else case

    def _set_parameter(self, case: Case) -> Case:
        parameters = [each for each in operation(case.op).parameters if each.examples and each.name in case.params]
        if not parameters:
            return case
        parameter = self._chance.choice(parameters)
        value: Any = self._chance.choice(parameter.examples)
        if isinstance(parameter, Integer) and self._sometimes(0.7):
            value = max(parameter.low, self._chance.choice((-2, -1, 0, 0, 1, 1, 1, 2, 2, 3, 4, 5, 7)))
            if isinstance(parameter, Integers):
                old = case.params[parameter.name]
                dim = self._chance.randrange(len(old))
                value = (*old[:dim], value, *old[dim + 1 :])
        elif isinstance(parameter, Number) and self._sometimes(0.4):
            value = self._chance.choice(_NUMBERS)
        counts = operation(case.op).counts(shapes_of(case))
        return with_params(case, {parameter.name: parameter.fitted(value, counts)})

    def _some_roles(self, case: Case, field: str) -> tuple[list[str], Tensor]:
        """One operand, or all that are like it in this field."""
        tensors = described(case)
        role, tensor = self._chance.choice(list(tensors.items()))
        alike = [other for other, each in tensors.items() if getattr(each, field) == getattr(tensor, field)]
        return alike if self._sometimes(0.5) else [role], tensor

    def _retype(self, case: Case) -> Case:
        dtype = self._chance.choice(list(DTYPES) if self._sometimes(0.1) else _TYPES)
        return changed(case, replacing(self._some_roles(case, "dtype")[0], {"dtype": dtype}))

    def _retag(self, case: Case) -> Case:
        roles, tensor = self._some_roles(case, "format")
        rank, tables = len(tensor.dims), whole_tables()
        permuted = plain_tag(self._chance.sample(range(rank), rank))
        kinds = (
            tables.usual(rank),
            tables.usual(rank),
            tables.vector_blocks(rank),
            tables.tags(rank),
            [permuted],
            [ANY],
        )
        tag = self._chance.choice(self._chance.choice(kinds) or [permuted])

        def retagged(role: str, old: Tensor) -> Tensor:
            return Tensor(old.dtype, tag, old.dims) if role in roles and len(old.dims) == rank else old

        return changed(case, retagged)

    def _view(self, case: Case) -> Case:
        role, tensor = self._chance.choice(list(case.tensors.items()))
        if role not in described(case) or tensor.tag in (None, ANY) or tensor.is_view:
            return case
        return with_tensors(case, {role: self._chance.choice(self._chance.choice(_VIEWS)(tensor) or [tensor])})

    def _drop_operand(self, case: Case) -> Case:
        op, role = operation(case.op), self._chance.choice(list(case.tensors))
        operand = op.operand(role)
        return without_operands(case, [role]) if operand and not operand.is_needed(case) else case

    def _change_post_ops(self, case: Case) -> Case:
        op = operation(case.op)
        result = case.tensors.get(op.result)
        kept = case.attrs.post_ops[: self._chance.randint(0, 1)]
        if not result or result.tag is None or len(result.dims) > 5 or self._sometimes(0.3):
            return post_op_chains.attached(case, kept)
        chain = self._chance.choice(post_op_chains.chains_for(case, self._chance.choice(_CHAINS)) or [()])
        return _with_attrs(case, case.attrs._replace(post_ops=(kept + chain)[:MAX_POST_OPS]))

    def _change_quantization(self, case: Case) -> Case:
        kind = self._chance.choice(("scales", "zero_points"))
        taken = {
            role: masks for role, masks in getattr(operation(case.op).attributes, kind).items() if role in case.tensors
        }
        if not taken:
            return case
        role, masks = self._chance.choice(list(taken.items()))
        entries = {entry.role: entry for entry in getattr(case.attrs, kind)}
        if not entries.pop(role, None):
            any_mask = self._chance.randrange(1 << len(case.tensors[role].dims))
            entries[role] = Quantization(role, self._chance.choice(masks or (0, any_mask)))
        return _with_attrs(
            case, case.attrs._replace(**{kind: tuple(entries[each] for each in taken if each in entries)})
        )

    def _change_setup(self, case: Case) -> Case:
        way = {field: self._chance.choice(choices) for field, choices in WAYS_TO_RUN.items()}
        return case.with_setup(seed=self._chance.randrange(1000), **way)


def _with_attrs(case: Case, attrs: Attrs) -> Case:
    edited = case._replace(attrs=attrs).with_setup(data="exact")
    return case if is_disputed(edited) else edited
