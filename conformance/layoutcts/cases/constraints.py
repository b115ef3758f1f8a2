"""The constraints that several operations share, and the words in which an operation writes its own."""

from collections.abc import Callable, Mapping
from functools import lru_cache

from layoutcts.cases.case import Case, Quantization, post_op_kind, post_op_tensors
from layoutcts.cases.operands import BACKWARD, product_size
from layoutcts.cases.operation import Constraint, Demand, Operation, Shapes
from layoutcts.cases.parameters import Params
from layoutcts.formats.tags import Dims
from layoutcts.formats.tensor import ANY, HOST_SCALAR, Tensor, dims_text

Test = Callable[[Case], object]


def invalid(fault: str, is_broken: Test, on_attributes: bool = False) -> Constraint:
    """A problem with this fault is wrong on any backend."""
    return Constraint(Demand.REFUSE, fault, lambda _, case: is_broken(case), on_attributes)


def limit(fault: str, is_broken: Test, on_attributes: bool = False) -> Constraint:
    """A backend may refuse a problem with this fault, and must otherwise compute it rightly."""
    return Constraint(Demand.COMPUTE_OR_REFUSE, fault, lambda _, case: is_broken(case), on_attributes)


def _listed(roles: tuple[str, ...]) -> str:
    return f"{', '.join(roles[:-1])} or {roles[-1]}" if len(roles) > 1 else roles[0] if roles else "a tensor"


def _of_tensors(demand: Demand, roles: tuple[str, ...], fault: str, field: str, value: object) -> Constraint:
    """No tensor may have this value in a field. The role of a repeated operand stands for all its repeats."""
    place = Tensor._fields.index(field)

    def is_broken(op: Operation, case: Case) -> str:
        for role, tensor in case.tensors.items():
            if tensor[place] == value and (not roles or ((operand := op.operand(role)) and operand.role in roles)):
                return f"{role} {fault}"
        return ""

    return Constraint(demand, f"{_listed(roles)} {fault}", is_broken)


def given_layouts(*roles: str) -> Constraint:
    return _of_tensors(Demand.REFUSE, roles, "is `any`", "format", ANY)


def given_in_forward(role: str) -> Constraint:
    return invalid(
        f"{role} is `any` in a forward pass", lambda case: case.variant != BACKWARD and case.tensors[role].format == ANY
    )


def static_dims(*roles: str) -> Constraint:
    return _of_tensors(Demand.COMPUTE_OR_REFUSE, roles, "has run-time dims", "runtime", True)


def _missing(op: Operation, case: Case) -> str:
    for operand in op.operands:
        if operand.role not in case.tensors and operand.is_needed(case):
            return f"{operand.role} is missing"
    return ""


DEFINED_VARIANT = Constraint(
    Demand.REFUSE, "the algorithm or pass is undefined", lambda op, case: case.variant not in op.variants
)
ALL_PRESENT = Constraint(Demand.REFUSE, "a tensor that is needed is missing", _missing)
NO_HOST_SCALARS = _of_tensors(Demand.REFUSE, (), "is a host scalar", "format", HOST_SCALAR)
WELL_FORMED = (DEFINED_VARIANT, ALL_PRESENT, NO_HOST_SCALARS)  # the first constraints of an operation with variants


def shapes_of(case: Case) -> dict[str, Dims]:
    return {role: tensor.dims for role, tensor in case.tensors.items()}


@lru_cache(maxsize=1024)
def _misfit(op: Operation, params: Params, *rows: tuple[str, Dims]) -> str:
    shapes = {role: dims for role, dims in rows if role not in op.opaque_roles}
    starred = op.counts(shapes).starred
    sizes: dict[str, int] = {}
    products = []
    for role, dims in shapes.items():
        operand, names = op.operand(role), op.axis_names(role, starred, params, len(dims))
        assert operand
        if len(dims) != len(names):
            return f"{role} has rank {len(dims)}, not {len(names)}"
        for name, size in zip(names, dims, strict=True):
            if "." in name:
                products.append((role, name, size))
            elif operand.derived or (operand.broadcasts and size == 1):
                continue
            elif sizes.setdefault(name, size) != size:
                return f"the dims {dims_text(dims)} of {role} do not match the other tensors'"
    for role, name, size in products:
        if size != product_size(name, sizes):
            factors = " x ".join(f"{factor} = {sizes.get(factor, 1)}" for factor in name.split("."))
            return f"{role} has a dim of {size} where the other tensors give {factors}"
    return derived_misfit(shapes, op.derive(shapes, params)) if op.derive else ""


def derived_misfit(shapes: Shapes, derived: Shapes) -> str:
    for role, dims in derived.items():
        if shapes.get(role, dims) != dims:
            return f"{role} is {dims_text(shapes[role])}, not {dims_text(dims)}"
    return ""


DIMS_MATCH = Constraint(
    Demand.REFUSE,
    "the dims do not match the operands' axes",
    lambda op, case: _misfit(op, case.params, *[(role, tensor.dims) for role, tensor in case.tensors.items()]),
)
RANK_IN_RANGE = Constraint(
    Demand.REFUSE,
    "the rank is out of the operation's range",
    lambda op, case: op.counts(shapes_of(case)).rank not in op.ranks,
)


def _not_taken(op: Operation, entries: tuple[Quantization, ...], masks: Mapping[str, tuple[int, ...] | None]) -> bool:
    for entry in entries:
        operand = op.operand(entry.role)
        allowed = masks.get(operand.role if operand else "", ())
        if allowed is not None and entry.mask not in allowed:
            return True
    return False


def _other_attributes(op: Operation, case: Case) -> bool:
    taken, attrs = op.attributes, case.attrs
    return (
        _not_taken(op, attrs.scales, taken.scales)
        or _not_taken(op, attrs.zero_points, taken.zero_points)
        or any(post_op.dtype or post_op_kind(post_op.name) not in taken.post_ops for post_op in attrs.post_ops)
    )


FORWARD_ATTRIBUTES = Constraint(
    Demand.REFUSE_EITHER_WAY, "a backward pass has attributes", lambda op, case: op.result not in op.outputs(case), True
)
NO_ATTRIBUTES = Constraint(Demand.REFUSE_EITHER_WAY, "there are attributes", lambda op, case: True, True)
KNOWN_ATTRIBUTES = Constraint(
    Demand.COMPUTE_OR_REFUSE,
    "a scale, zero point or post-op is not among those that the operation takes, or a sum names a type",
    _other_attributes,
    True,
)


def _quantizes_another_input(op: Operation, case: Case) -> bool:
    pairs = (case.attrs.scales, op.attributes.scales), (case.attrs.zero_points, op.attributes.zero_points)
    return any(entry.role not in (op.result, *taken) for entries, taken in pairs for entry in entries)


# For an operation whose reference has no place for them, so that a backend cannot pass by dropping them.
UNQUANTIZED_INPUTS = Constraint(
    Demand.REFUSE_EITHER_WAY,
    "a scale or zero point is on a tensor for which the formula has none",
    _quantizes_another_input,
    True,
)


def broadcasts_to(dims: Dims, target: Dims) -> bool:
    return len(dims) == len(target) and all(size in (1, full) for size, full in zip(dims, target, strict=True))


POST_OP_CONSTRAINTS = (
    invalid(
        "a post-op clips to an empty range",
        lambda case: any(each.name in ("clip", "clip_v2") and each.alpha > each.beta for each in case.attrs.post_ops),
        on_attributes=True,
    ),
    Constraint(
        Demand.REFUSE,
        "a post-op's operand does not broadcast to the result",
        lambda op, case: any(
            not broadcasts_to(side.dims, case.tensors[op.result].dims) for side in post_op_tensors(case.attrs)
        ),
        True,
    ),
    limit(
        "a post-op's operand is f64 or has run-time dims",
        lambda case: any(side.dtype == "f64" or side.runtime for side in post_op_tensors(case.attrs)),
        on_attributes=True,
    ),
)
ATTRIBUTE_CONSTRAINTS = (FORWARD_ATTRIBUTES, KNOWN_ATTRIBUTES, *POST_OP_CONSTRAINTS)
