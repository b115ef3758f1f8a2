"""The declaration of an operation. All that the harness knows of one is here, and none of it needs NumPy."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from layoutcts.cases.case import COMMON_FIELDS, Case
from layoutcts.cases.operands import Operand, Out, expanded
from layoutcts.cases.parameters import NO_PARAMS, Axis, Choice, Counts, Parameter, Params, Word, field_text, value_text
from layoutcts.errors import UsageError, unknown
from layoutcts.formats.tags import MAX_RANK, Dims

Shapes = Mapping[str, Dims]  # by role


class Demand(Enum):
    COMPUTE = "valid: it is computed rightly, or unsupported"
    COMPUTE_OR_REFUSE = "past a limit that a backend may have: a refusal or a right answer passes"
    REFUSE = "invalid: it is refused as such"
    REFUSE_EITHER_WAY = "both invalid and past a limit: any refusal passes"


class Validity(NamedTuple):
    demand: Demand
    reason: str = ""
    constraint: int = 0  # the number of the first that is broken

    @property
    def must_refuse(self) -> bool:
        return self.demand in (Demand.REFUSE, Demand.REFUSE_EITHER_WAY)


VALID = Validity(Demand.COMPUTE)


class Constraint(NamedTuple):
    """`is_broken` may return a text that says more than `fault`. It may rely on the invalid ones before it holding."""

    demand: Demand  # of a backend, for a problem that breaks it
    fault: str
    is_broken: Callable[["Operation", Case], object]
    on_attributes: bool = False  # a case without attributes cannot break it


class Attributes(NamedTuple):
    """The scales, zero points and post-ops that an operation's forward passes take."""

    scales: Mapping[str, tuple[int, ...] | None] = {}  # the masks of each role; None for any
    zero_points: Mapping[str, tuple[int, ...] | None] = {}
    post_ops: tuple[str, ...] = ()  # of sum, eltwise, binary and prelu


@dataclass(frozen=True, eq=False)
class Operation:
    """docs/add-an-operation.md walks through one."""

    name: str
    summary: str
    _: KW_ONLY
    formula: str
    example: str  # the id of a tiny case, which the specification shows with its numbers
    notes: str = ""  # what else the specification says: its tolerance, and what is left free
    reference: Any  # the name of the module with its data and its formula, which may import NumPy; or such an object
    operands: tuple[Operand, ...] = ()  # the first gives a case its rank
    variants: tuple[str, ...] = ()
    parameters: tuple[Parameter, ...] = ()
    attributes: Attributes = Attributes()  # noqa: RUF009 (immutable)
    constraints: tuple[Constraint, ...] = ()  # in the order in which a backend checks them
    axes: str = ""  # those whose sizes are free, in the order of a sweep's dims; by default the first operand's
    # Examples of the sizes of each other axis, which a sweep's mode sets. The first is its default.
    sizes: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    ranks: range = range(1, MAX_RANK + 1)
    # The operands that a sweep gives a tag and a type. The roles in one slot, such as "src diff_src", share theirs.
    slots: tuple[str, ...] = ()
    types: tuple[str, ...] = ("f32",)  # the main mixes: a type for each slot, or one for all
    derive: Callable[[Shapes, Params], Shapes] | None = None  # the dims of derived operands, from the others'
    fit: Callable[[Shapes, Params], Mapping[str, Any]] | None = None  # parameters to change, where dims are too small
    program_outputs: Callable[[Case], tuple[str, ...]] | None = None  # where a program takes the place of operands
    program_nodes: tuple[str, ...] = ()  # the ops that such a program may hold
    # The rest is for `bench`.
    is_bound_by_memory: bool = False  # it is timed beside a plain copy
    multiply_adds: Callable[[Case], int] | None = None  # its rate is then given in FLOP/s
    speed_heading: Callable[[Case], str] | None = None  # under which a case is compared with a tuned kernel

    @cached_property
    def roles(self) -> tuple[str, ...]:
        return tuple(operand.role for operand in self.operands)

    @lru_cache(maxsize=1024)  # noqa: B019 (declarations live as long as the process)
    def operand(self, role: str) -> Operand | None:
        return next((operand for operand in self.operands if operand.index_of(role) is not None), None)

    @cached_property
    def result(self) -> str:
        """The output that post-ops act on, and to whose dims an operand is broadcast."""
        return next((operand.role for operand in self.operands if isinstance(operand, Out)), "")

    @cached_property
    def maps(self) -> tuple[tuple[str, str], ...]:
        """The pairs of roles whose tags and types a report crosses."""
        first, *others = [slot.split() for slot in self.slots] or [[]]
        return tuple((row, column) for roles in others for row, column in zip(first, roles * len(first), strict=False))

    @cached_property
    def words(self) -> tuple[str, ...]:
        """Its passes and algorithms."""
        chosen = (each.examples for each in self.parameters if isinstance(each, Word) and not isinstance(each, Choice))
        return (*self.variants, *(word for words in chosen for word in words))

    @cached_property
    def opaque_roles(self) -> frozenset[str]:
        return frozenset(operand.role for operand in self.operands if operand.opaque)

    @cached_property
    def addends(self) -> tuple[str, ...]:
        return tuple(operand.role for operand in self.operands if operand.is_addend)

    @cached_property
    def axis_parameter(self) -> str:
        return next((parameter.name for parameter in self.parameters if isinstance(parameter, Axis)), "")

    def extensions(self, case: Case) -> frozenset[str]:
        """What a backend must declare, beyond the operation itself, to meet the case."""
        return frozenset(each.extension for each in self.parameters if each.extension and each.name in case.params)

    def outputs(self, case: Case) -> tuple[str, ...]:
        """The roles whose results are judged."""
        if self.program_outputs:
            return self.program_outputs(case)
        return tuple(filter(case.tensors.__contains__, self._written(case.variant, case.params)))

    @lru_cache(maxsize=1024)  # noqa: B019
    def _written(self, variant: str, params: Params) -> list[str]:
        bare = Case(self.name, variant, {}, params=params)
        return [operand.role for operand in self.operands if operand.is_written(bare) and not operand.opaque]

    def in_place(self, case: Case) -> tuple[str, str] | None:
        """The input and the output that are one buffer when the case runs in place."""
        for operand in self.operands:
            if operand.in_place_of in case.tensors and operand.role in self.outputs(case):
                return operand.in_place_of, operand.role
        return None

    def validity(self, case: Case) -> Validity:
        """The first broken constraint decides. If it is a limit, a later one may still make the problem invalid."""
        found = VALID
        for number, constraint in self._numbered[any(case.attrs)]:
            if not (broken := constraint.is_broken(self, case)):
                continue
            if found is VALID:
                fault = broken if isinstance(broken, str) else constraint.fault
                found = Validity(constraint.demand, f"{fault} (constraint {number} of {self.name})", number)
                if found.must_refuse:
                    break
            elif constraint.demand is not Demand.COMPUTE_OR_REFUSE:
                return found._replace(demand=Demand.REFUSE_EITHER_WAY)
        return found

    @cached_property
    def _numbered(self) -> dict[bool, list[tuple[int, Constraint]]]:
        """The constraints that a case can break, by whether it has attributes."""
        rows = list(enumerate(self.constraints, 1))
        return {True: rows, False: [row for row in rows if not row[1].on_attributes]}

    def counts(self, shapes: Shapes) -> Counts:
        """From the first starred operand that a case has."""
        return self._counts(tuple(shapes), *map(len, shapes.values()))

    @lru_cache(maxsize=1024)  # noqa: B019
    def _counts(self, roles: tuple[str, ...], *ranks: int) -> Counts:
        repeats = sum([operand.repeated for operand in map(self.operand, roles) if operand])
        for operand in self.operands:
            if operand.is_starred and operand.role in roles:
                rank = ranks[roles.index(operand.role)]
                return Counts(rank, max(rank - operand.fixed_rank, 0), repeats)
        return Counts(max(ranks, default=0), 0, repeats)

    @lru_cache(maxsize=4096)  # noqa: B019
    def axis_names(self, role: str, starred: int, params: Params, rank: int = 0) -> tuple[str, ...]:
        """A name for each dim of an operand. Those of a post-op have the result's."""
        operand = self.operand(role) or self.operand(self.result)
        assert operand
        names = operand.names(starred, rank)
        if not operand.own_size_along:
            return names
        own = params[operand.own_size_along]
        return tuple(f"{name}@{role}" if dim == own else name for dim, name in enumerate(names))

    def free_axes(self, starred: int) -> tuple[str, ...]:
        return expanded(self.axes or self.operands[0].axes, starred)

    @lru_cache(maxsize=1024)  # noqa: B019
    def starred_in(self, free_axes: int) -> int:
        """How many dims a `*` stands for, where there are so many free axes."""
        names = (self.axes or self.operands[0].axes).split()
        stars = sum(name[0] == "*" for name in names)
        return (free_axes - len(names) + stars) // stars if stars else 0

    @lru_cache(maxsize=1024)  # noqa: B019
    def slot_of(self, role: str) -> int | None:
        """The repeats of an operand take turns at those of its slots."""
        operand = self.operand(role)
        if operand and operand.repeated:
            own = [slot for slot, roles in enumerate(self.slots) if self.operand(roles.split()[0]) is operand]
            return own[(operand.index_of(role) or 0) % len(own)] if own else None
        return next((slot for slot, roles in enumerate(self.slots) if role in roles.split()), None)

    def params_from(self, given: Mapping[str, Any], counts: Counts) -> Params:
        """From values or their texts. Refuses one that is unknown, missing or out of range."""
        return self._params(tuple([(name, value_text(value)) for name, value in given.items()]), counts)

    @lru_cache(maxsize=4096)  # noqa: B019
    def _params(self, texts: Iterable[tuple[str, str]], counts: Counts) -> Params:
        given, names = dict(texts), [parameter.name for parameter in self.parameters]
        for name in given.keys() - names:
            listed = ", ".join(f"{each.name} ({each.allowed})" for each in self.parameters) or "no parameters"
            raise UsageError(
                f"{unknown('field', name, [*self.roles, *names, *COMMON_FIELDS])} ({self.name} takes {listed})"
            )
        values, shown = {}, ""
        for parameter in self.parameters:
            name = parameter.name
            default = None if parameter.default is None else parameter.fitted(parameter.default, counts)
            if default is None and name not in given:
                raise UsageError(f"{self.name} needs the parameter {name}: {parameter.allowed}")
            try:
                values[name] = parameter.parse(given[name], counts) if name in given else default
            except UsageError as error:
                raise UsageError(f"in the case id, at {f'{name}={given[name]}'[:120]!r}: {error}") from None
            if values[name] != default:
                shown += field_text(name, values[name])
            elif parameter.extension:
                del values[name]
        return Params(values, shown) if values else NO_PARAMS
