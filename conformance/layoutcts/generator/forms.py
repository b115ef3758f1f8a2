"""Searches a line of a claim for forms: small cases inside it, which the sweeps then take to every size."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from random import Random
from typing import Any, NamedTuple, TypeVar

from layoutcts.cases.case import BINARY_ALGORITHMS, ELTWISE_ALGORITHMS, RECIPES, Case, post_op_kind
from layoutcts.cases.features import feature_named
from layoutcts.cases.ids import case_id, fields_of
from layoutcts.cases.operands import Operand
from layoutcts.cases.operation import VALID
from layoutcts.cases.parameters import Choice, Counts, Groups, Parameter, value_text
from layoutcts.cases.registry import checked
from layoutcts.cases.scope import ScopeLine
from layoutcts.errors import UsageError
from layoutcts.formats.tags import Dims, row_major, tag_rank
from layoutcts.formats.tensor import ANY, HOST_SCALAR, STRIDED
from layoutcts.generator import layouts, post_op_chains, variations
from layoutcts.generator.building import CaseBuilder, Settings
from layoutcts.generator.modes import PLAIN, SAME, Mode, mode
from layoutcts.generator.tables import Tables
from layoutcts.generator.variations import NO_VIEW, ViewKind

T = TypeVar("T")

_MOST_TRIES = 4000
_EASY = 12  # tries, within which a form was found by luck and not by repair
_SIZES = (2, 3, 5, 7, 4, 8)
_MAIN_TYPES = ("f32", "bf16", "f16", "s8", "u8")
_ON_VIEWS = ("offset", "explicit_padding", "view", "gaps", "zero_stride", "strided")
_ON_ATTRIBUTES = ("attribute", "post_op", "sum_", "post.", "_mask")
# A post-op that the claim names gets the arguments, and the steps before it, that the sweeps give it.
_ELTWISE = {
    chain[-1].name: "+".join(f"{step.name}:{step.alpha}:{step.beta}" for step in chain)
    for chain in post_op_chains.ELTWISE_CHAINS
}


class Form(NamedTuple):
    tag: str  # of the main operands, unless the mode has another for one
    dims: Dims
    how: Mode
    view: ViewKind = NO_VIEW

    def case(self, build: CaseBuilder, dims: Dims, way: Mode = PLAIN, view: ViewKind = NO_VIEW) -> Case | None:
        """None unless it is a valid problem."""
        with suppress(UsageError):
            case = variations.viewed(build(self.tag, dims, self.how, way), self.view)
            case = checked(variations.viewed(case, view))
            return case if build.op.validity(case) is VALID else None
        return None


class FormSearch:
    """Each choice of a form has a die. Dice are thrown again, one at a time, while that brings the form no further out.

    Choices keep to what the line allows for each operand on its own, and lean to the plainest.
    """

    def __init__(self, build: CaseBuilder, tables: Tables, modes: Sequence[Mode], line: ScopeLine, seed: int) -> None:
        self._build, self._op, self._tables, self._modes, self._line = build, build.op, tables, modes, line
        self._chance, self._dice = Random(seed), dict[str, int]()
        self._exclusions = line.scope.exclusions
        self._named_tags = [str(tag) for tag in line.named("tag".__eq__) if tag not in (ANY, STRIDED, HOST_SCALAR)]
        self._tags: dict[tuple[str, int], list[list[str]]] = {}
        demands = [term for term in line.terms if not term.negated]
        self._needs_view = any(term.feature.endswith(_ON_VIEWS) or STRIDED in term.operands for term in demands)
        self._needs_attributes = any(word in term.feature for term in demands for word in _ON_ATTRIBUTES)
        # Without scales and zero points, their types and groups would be noise in an id.
        self._may_quantize = line.allows("attribute", "scales") or line.allows("attribute", "zero_points")
        ranks = [rank for rank in self._op.ranks if rank in line.ranks and self._tag_choices(self._op.roles[0], rank)]
        asked = {*line.named("rank".__eq__), *map(tag_rank, self._named_tags)}
        ranks = [rank for rank in ranks if rank <= 5 or rank in asked] or ranks
        self._ranks = [rank for rank in ranks for _ in range({2: 5, 4: 3}.get(rank, 1))]
        self._sizes = (*_SIZES, *numbers_in(line) * 2)
        self._distance = cache(self._measured_distance)  # a die often changes nothing

    def forms(self, count: int) -> list[Form]:
        """So many, with repeats where the line has few; or none, if none was found."""
        found: list[Form] = []
        distance, since = float("inf"), 0
        for _ in range(_MOST_TRIES if self._ranks else 0):
            before, since = dict(self._dice), since + 1
            if self._dice:
                del self._dice[self._chance.choice(list(self._dice))]
            form = self._form()
            if (new := self._distance(form)) > distance:
                self._dice = before
            distance = min(distance, new)
            if new and since % (_MOST_TRIES // 8):
                continue
            found += [] if new else [form]
            if len(found) == count:
                break
            keeps = not new and since > _EASY
            self._dice = {name: die for name, die in self._dice.items() if keeps and self._chance.random() < 0.7}
            distance, since = float("inf"), 0
        return (found * count)[:count]

    def _measured_distance(self, form: Form) -> float:
        """How many terms fail, each for every value that fails it."""
        if not (case := form.case(self._build, form.dims)):
            return float("inf")
        fields = fields_of(case_id(case))
        distance = sum(exclusion.holds(fields) for exclusion in self._exclusions)
        for term in self._line.terms:
            if not term.holds(fields):
                values = () if term.other else feature_named(term.feature).values(fields)
                distance += 1 + sum(not term.accepts((value,), ()) for value in values) * term.binds_each_value
        return distance or not self._line.scope.holds(case)  # it may need an extension that the line does not name

    def _pick(self, name: str, choices: Sequence[T]) -> T:
        if len(choices) > 1 and name not in self._dice:
            self._dice[name] = self._chance.getrandbits(30)
        return choices[self._dice.get(name, 0) % len(choices)]

    def _sometimes(self, name: str, one_in: int) -> bool:
        return not self._pick(name, range(one_in))

    def _form(self) -> Form:
        variant, rank = self._pick("variant", self._line.variants), self._pick("rank", self._ranks)
        alike = [how for how in self._modes if how.settings.get("variant") == variant] or self._modes
        settings = self._pick("mode", alike).settings | ({"variant": variant} if variant else {})
        settings = {name: value for name, value in settings.items() if not name.endswith("_tag")}
        for parameter in self._op.parameters:
            settings |= self._parameter(parameter, settings, rank)
        for operand in self._op.operands:
            settings |= self._presence(operand, rank) if operand.is_in(variant) else {}
        dims = tuple(self._pick(f"size {axis}", self._sizes) for axis in range(len(self._build.plain_blocks(rank))))
        if exact := [text for text in self._line.named("dims".__eq__) if str(text).count("x") + 1 == len(dims)]:
            dims = tuple(map(int, str(self._pick("dims", exact)).split("x")))
        with suppress(UsageError):
            case = self._build(row_major(rank), dims, mode(**settings))
            settings |= self._types_and_tags(case) | self._attributes(case) | self._setup()
        view = (
            self._pick("view", variations.VIEWS) if self._needs_view and self._sometimes("has a view", 2) else NO_VIEW
        )
        return Form(row_major(rank), dims, mode(**settings), view)

    def _parameter(self, parameter: Parameter, settings: Settings, rank: int) -> Settings:
        """A parameter keeps the mode's value, unless the line or chance wants another."""
        name, named = parameter.name, []
        if not any(term.feature == name for term in self._line.terms):
            is_idle = isinstance(parameter, Choice | Groups) and not self._may_quantize
            if is_idle or not parameter.examples or not self._sometimes(f"another {name}", 4):
                return {}
        elif parameter.kind != "flag":
            for value in self._line.named(name.__eq__):
                with suppress(UsageError):
                    named.append(parameter.parse(value_text(value), Counts(rank, 1, 1)))
        own = [settings.get(name, parameter.default)]
        choices = [value for value in (*named * 2, *parameter.examples, *own) if value is not None]
        return {name: self._pick(name, choices)} if choices else {}

    def _presence(self, operand: Operand, rank: int) -> Settings:
        role, found = operand.role, dict[str, Any]()
        if operand.needed is False and not operand.opaque:
            found[role] = self._pick(f"has {role}", (operand.dtype, None))
        if operand.broadcasts and self._sometimes(f"{role} is broadcast", 4 if operand is self._op.operands[0] else 2):
            last = 1 << rank - 1
            found[f"{role}_ones"] = self._pick(f"{role} ones", (0, ~2, ~0, ~last, *range(1 << min(rank, 4))))
        if operand.repeated and self._sometimes("other repeats", 3):
            found["repeats"] = self._pick("repeats", [(SAME,) * count for count in range(5)])
        return found

    def _tag_choices(self, role: str, rank: int) -> list[list[str]]:
        """The allowed tags in classes, of which the usual ones are listed twice."""
        if (role, rank) not in self._tags:
            named = [tag for tag in self._named_tags if tag_rank(tag) == rank]
            ordinary, others = layouts.ordinary_tags(rank), self._tables.tags(rank)
            classes = (named, named, ordinary[:1], ordinary, ordinary, self._tables.usual(rank), others, [ANY])
            allowed = ([tag for tag in each if self._line.allows_tag(role, tag, rank)] for each in classes)
            self._tags[role, rank] = list(filter(None, allowed)) or [ordinary] * self._needs_view
        return self._tags[role, rank]

    def _types_and_tags(self, case: Case) -> Settings:
        """Operands mostly agree with the one before, as they do in real networks."""
        found: Settings = {}
        is_retyped, dtype, tag = self._sometimes("other types", 3), "", ""
        for role, tensor in case.tensors.items():
            if role in self._op.opaque_roles or not (rank := len(tensor.dims)):
                continue
            allowed = [name for name in self._tables.types if self._line.allows_type(role, name)]
            if allowed and (tensor.dtype not in allowed or (is_retyped and self._op.slot_of(role) is not None)):
                if dtype not in allowed or self._sometimes(f"{role} has its own type", 3):
                    dtype = self._pick(f"{role} type", allowed + [name for name in allowed if name in _MAIN_TYPES] * 3)
                found |= {role: dtype} if dtype != tensor.dtype else {}
            classes = self._tag_choices(role, rank) or [[tensor.format]]
            if not any(tag in each for each in classes) or self._sometimes(f"{role} has its own tag", 2):
                tag = self._pick(f"{role} tag", self._pick(f"{role} class", classes))
            found |= {f"{role}_tag": tag} if tag != tensor.format else {}
        return found

    def _attributes(self, case: Case) -> Settings:
        taken, found = self._op.attributes, dict[str, Any]()
        if not self._needs_attributes and not self._sometimes("attributes", 6):
            return found
        for key, masks_of in (("scales", taken.scales), ("zero_points", taken.zero_points)):
            entries = [
                f"{role}:{self._pick(f'{key} mask {role}', masks or (0, 0, 2, 1, 3))}"
                for role, masks in masks_of.items()
                if role in case.tensors and (self._needs_attributes or self._line.allows("attribute", key))
                if self._sometimes(f"{key} {role}", 3)
            ]
            found |= {key: "+".join(entries)} if entries else {}
        names = [*map(str, self._line.named("post_op".__eq__)), "sum", "relu", "linear", "add", "mul", "prelu"]
        names = [name for name in names if post_op_kind(name) in taken.post_ops and name != "select"]
        if names and self._op.result in case.tensors and (count := self._pick("post-ops", (0, 1, 1, 2, 3))):
            found["post_ops"] = "+".join(self._post_op(self._pick(f"post-op {at}", names), at) for at in range(count))
        return found

    def _post_op(self, name: str, at: int) -> str:
        if name in ELTWISE_ALGORITHMS:
            return _ELTWISE[name]
        if name in (*BINARY_ALGORITHMS, "prelu"):
            return f"{name}@{{{self._pick(f'post-op operand {at}', ('channel', 'full', 'single'))}}}"
        return self._pick(f"sum {at}", ("sum:1", "sum:0.5"))

    def _setup(self) -> Settings:
        """Only what the line rules out by default. The sweeps vary the rest."""
        found: Settings = {}
        usual: dict[str, Sequence[Any]] = {
            "inplace": (False, True),
            "data": RECIPES,
            "threads": (1, 2, 3),
            "runs": (1, 2),
            "misalign": (0, 1, 3),
        }
        for name, values in usual.items():
            allowed = [value for value in (*values, *self._line.named(name.__eq__)) if self._line.allows(name, value)]
            if allowed and values[0] not in allowed:
                found[name] = self._pick(name, allowed)
        return found


def numbers_in(line: ScopeLine) -> tuple[int, ...]:
    """The sizes that a line names and their neighbours, since a kernel's limits are where it goes wrong."""
    named = line.named(lambda name: name.endswith(("_size", "_multiple", "elements")))
    for dims in line.named("dims".__eq__):
        named += [size for size in str(dims).split("x") if size.isdigit()]
    sizes = [int(size) + step for size in named for step in (0, 0, -1, 1)]
    needs_ones = any(term.feature.endswith(("unit_dim", "long_dims")) for term in line.terms)
    return tuple(size for size in (*sizes, *[1] * needs_ones) if 0 < size <= 1 << 20)
