"""Changes to a case that keep its tensors consistent with each other, by its operation's named axes."""

from collections.abc import Callable, Mapping
from typing import Any

from layoutcts.cases.case import Case, Quantization, operands
from layoutcts.cases.constraints import shapes_of
from layoutcts.cases.parameters import Numbers, Params, without_bit
from layoutcts.cases.registry import checked, operation
from layoutcts.errors import UsageError
from layoutcts.formats.tags import Tag, parse_tag
from layoutcts.formats.tensor import ANY, Tensor

Change = Callable[[str, Tensor], Tensor]


def changed(case: Case, change: Change) -> Case:
    """The case with a change applied to every tensor, those of the post-ops included."""
    opaque = operation(case.op).opaque_roles
    post_ops = tuple(
        post_op._replace(
            operand=post_op.operand and change(f"post{index}", post_op.operand),
            condition=post_op.condition and change(f"post{index}_condition", post_op.condition),
        )
        for index, post_op in enumerate(case.attrs.post_ops)
    )
    tensors = {role: tensor if role in opaque else change(role, tensor) for role, tensor in case.tensors.items()}
    return case._replace(tensors=tensors, attrs=case.attrs._replace(post_ops=post_ops))


def described(case: Case) -> dict[str, Tensor]:
    """The operands whose type and layout the id states."""
    hidden = ("scales_", "zero_points_", *operation(case.op).opaque_roles)
    return {role: tensor for role, tensor in operands(case).items() if not role.startswith(hidden)}


def replacing(roles: list[str], fields: dict[str, object]) -> Change:
    return lambda role, tensor: tensor._replace(**fields) if role in roles else tensor  # type: ignore[arg-type]


def starred_dims(case: Case) -> int:
    return operation(case.op).counts(shapes_of(case)).starred


def _axes(case: Case, role: str) -> tuple[str, ...]:
    """A name for each dim. Dims of one name change together. A tensor of the wrong rank has names of its own."""
    op, rank = operation(case.op), len(operands(case)[role].dims)
    names = op.axis_names(role, starred_dims(case), case.params, rank) if op.operands else ()
    return (*names, *(f"{dim}@{role}" for dim in range(len(names), rank)))[:rank]


def _is_derived(case: Case, role: str) -> bool:
    op = operation(case.op)
    operand = op.operand(role) or op.operand(op.result)
    return bool(operand and operand.derived)


def axis_extents(case: Case) -> dict[str, int]:
    """Of the axes whose sizes can be chosen."""
    extents: dict[str, int] = {}
    for role, tensor in described(case).items():
        for axis, size in () if _is_derived(case, role) else zip(_axes(case, role), tensor.dims, strict=True):
            if "." not in axis:
                extents[axis] = max(size, extents.get(axis, 0))
    return extents


def rederived(case: Case) -> Case:
    """With the dims that follow from the others made right again. A post-op's operand follows the result."""
    op = operation(case.op)
    try:
        case = case._replace(params=op.params_from(case.params, op.counts(shapes_of(case))))
        derived = op.derive(shapes_of(case), case.params) if op.derive else {}
    except (UsageError, LookupError):  # it is too broken to have derived dims
        return case

    def change(role: str, tensor: Tensor) -> Tensor:
        dims = derived.get(role if role in case.tensors else op.result, ())
        if len(dims) != len(tensor.dims) or min(dims, default=0) < 0:
            return tensor
        if role not in case.tensors:
            dims = tuple(1 if old == 1 else new for old, new in zip(tensor.dims, dims, strict=True))
        return tensor._replace(dims=dims)

    return changed(case, change)


def with_params(case: Case, values: Mapping[str, Any]) -> Case:
    return rederived(case._replace(params=Params({**case.params, **values})))


def resized(case: Case, axis: str, extent: int, size: int) -> Case:
    def new_size(name: str, old: int) -> int:
        if "." in name and axis in name.split(".") and old % extent == 0:
            return old // extent * size
        return size if (name, old) == (axis, extent) else old

    def change(role: str, tensor: Tensor) -> Tensor:
        return tensor._replace(dims=tuple(map(new_size, _axes(case, role), tensor.dims)))

    return rederived(changed(case, change))


def _without(values: tuple[int, ...], dim: int) -> tuple[int, ...]:
    return values[:dim] + values[dim + 1 :]


def _without_dim(tensor: Tensor, gone: int) -> Tensor:
    if tensor.tag not in (None, ANY):
        order, blocks = parse_tag(tensor.format)
        kept = tuple((size, dim - (dim > gone)) for size, dim in blocks if dim != gone)
        tensor = tensor._replace(format=str(Tag(tuple(dim - (dim > gone) for dim in order if dim != gone), kept)))
    tensor = tensor._replace(dims=_without(tensor.dims, gone), strides=_without(tensor.strides, gone))
    return tensor.padded(_without(tensor.pad_lower, gone), _without(tensor.pad_upper, gone))


def _without_dims(case: Case, dim_of: Callable[[str], int | None]) -> Case:
    def masked(entry: Quantization) -> Quantization:
        dim = dim_of(entry.role)
        return entry if dim is None else entry._replace(mask=without_bit(entry.mask, dim))

    smaller = changed(case, lambda role, tensor: tensor if (dim := dim_of(role)) is None else _without_dim(tensor, dim))
    scales, zero_points = (tuple(map(masked, entries)) for entries in case.attrs[:2])
    return smaller._replace(attrs=smaller.attrs._replace(scales=scales, zero_points=zero_points))


def _has_optional_dim(case: Case, role: str) -> bool:
    operand = operation(case.op).operand(role)
    return bool(operand and _axes(case, role)[:1] == (operand.optional_axis,))


def without_optional_dim(case: Case) -> Case:
    """It stays valid only if that dim is 1."""
    return _without_dims(case, lambda role: 0 if _has_optional_dim(case, role) else None)


def without_starred_dim(case: Case, index: int) -> Case:
    """With one dim fewer in every operand that has starred dims."""
    op = operation(case.op)

    def dim_of(role: str) -> int | None:
        operand, rank = op.operand(role) or op.operand(op.result), len(operands(case)[role].dims)
        if not operand or not operand.is_starred or rank == 1:
            return None
        dim = index + next(at for at, name in enumerate(operand.axes.split()) if name[0] == "*")
        if operand.optional_axis and not _has_optional_dim(case, role):
            dim -= 1
        return dim if dim < rank else None

    smaller = _without_dims(case, dim_of)
    dim = dim_of(next(iter(case.tensors))) or 0
    given = (each for each in op.parameters if each.name in case.params)
    return with_params(smaller, {each.name: each.without_dim(case.params[each.name], dim, index) for each in given})


def without_operands(case: Case, roles: list[str]) -> Case:
    scales, zero_points = (tuple(each for each in entries if each.role not in roles) for entries in case.attrs[:2])
    tensors = {role: tensor for role, tensor in case.tensors.items() if role not in roles}
    fewer = case._replace(tensors=tensors, attrs=case.attrs._replace(scales=scales, zero_points=zero_points))
    op = operation(case.op)
    per_repeat = (each for each in op.parameters if isinstance(each, Numbers))
    counts = op.counts(shapes_of(fewer))
    return with_params(fewer, {each.name: each.fitted(case.params[each.name], counts) for each in per_repeat})


def as_valid_as(case: Case, edited: Case) -> Case | None:
    """The edited case, unless no backend could be asked it or it breaks other constraints than before."""
    try:
        edited = checked(edited)
    except UsageError:
        return None
    before, after = map(operation(case.op).validity, (case, edited))
    return edited if (before.demand, before.constraint) == (after.demand, after.constraint) else None
