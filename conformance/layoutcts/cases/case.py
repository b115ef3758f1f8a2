"""The case: a value that holds all that affects an outcome."""

from functools import lru_cache
from math import prod
from typing import NamedTuple

from layoutcts.cases.parameters import NO_PARAMS, Params
from layoutcts.formats.tensor import Tensor

# In the order of the C ABI's enumerators, which count from 1.
BINARY_ALGORITHMS = ("add", "mul", "max", "min", "div", "sub", "ge", "gt", "le", "lt", "eq", "ne", "select")
ELTWISE_ALGORITHMS = (
    *("relu", "tanh", "elu", "square", "abs", "sqrt", "linear", "soft_relu", "hardsigmoid", "logistic", "exp"),
    *("gelu_tanh", "swish", "log", "clip", "clip_v2", "pow", "gelu_erf", "round", "mish", "hardswish"),
)
COMPARISONS = BINARY_ALGORITHMS[6:12]
POST_OPS = ("sum", "prelu", *ELTWISE_ALGORITHMS, *BINARY_ALGORITHMS)
POST_OP_KINDS = ("sum", "eltwise", "binary", "prelu")
MAX_POST_OPS = 32
MAX_THREADS = 1024

RECIPES = ("exact", "precise", "edges", "specials")
WORKSPACE = "workspace"  # the role of an operand that is the backend's own, of which an id says nothing
GUARDED_ENDS = ("start", "end")
# An operation may take other types, and groups, in parameters named as `src_scales_type` and `src_scales_groups` are.
QUANTIZATION_TYPES = {"scales": "f32", "zero_points": "s32"}


class Quantization(NamedTuple):
    """Scales or zero points of one tensor. Bit d of the mask: the value varies along dim d."""

    role: str
    mask: int = 0
    value: float | None = None  # the same everywhere; None leaves the values to the data recipe


class PostOp(NamedTuple):
    name: str  # sum, prelu, or an eltwise or binary algorithm
    alpha: float = 0.0  # also the scale of a sum
    beta: float = 0.0  # also the zero point of a sum
    operand: Tensor | None = None
    condition: Tensor | None = None
    dtype: str = ""  # a sum reads the old dst as this type


class Attrs(NamedTuple):
    scales: tuple[Quantization, ...] = ()
    zero_points: tuple[Quantization, ...] = ()
    post_ops: tuple[PostOp, ...] = ()

    @property
    def has_sum(self) -> bool:
        return any(post_op.name == "sum" for post_op in self.post_ops)


class Setup(NamedTuple):
    data: str = "exact"  # one of RECIPES
    seed: int = 0
    guard: str = "end"  # the side of each buffer that touches a guard page: one of GUARDED_ENDS
    misalign: int = 0  # units of alignment between a buffer and its guard page
    threads: int = 1
    runs: int = 1  # executions of the one primitive, each on new data
    inplace: bool = False


NO_ATTRS = Attrs()
DEFAULT_SETUP = Setup()
COMMON_FIELDS = (*Attrs._fields, *Setup._fields, "program")  # the keys in an id that are no operation's own


class Case(NamedTuple):
    """Never change `tensors`: cases share it. It is a dict, so compare and hash cases by their ids."""

    op: str
    variant: str  # the algorithm or the pass; empty where the operation has neither
    tensors: dict[str, Tensor]
    attrs: Attrs = NO_ATTRS
    setup: Setup = DEFAULT_SETUP
    program: str = ""  # shell-safe text, without "/", for an operation that is more than its variant
    params: Params = NO_PARAMS

    def with_tensor(self, role: str, tensor: Tensor) -> "Case":
        return self._replace(tensors={**self.tensors, role: tensor})

    def with_setup(self, **changes: int | str) -> "Case":
        return self._replace(setup=self.setup._replace(**changes))  # type: ignore[arg-type]


def operands(case: Case) -> dict[str, Tensor]:
    """Every buffer of a case: its tensors, then `scales_src`, `zero_points_dst`, `post0`, `post0_condition`..."""
    if case.attrs == NO_ATTRS:
        return case.tensors
    return _with_attributes(case.attrs, case.params, *case.tensors.items())


@lru_cache(maxsize=256)
def _with_attributes(attrs: Attrs, params: Params, *tensors: tuple[str, Tensor]) -> dict[str, Tensor]:
    case, found = Case("", "", dict(tensors), attrs, params=params), dict(tensors)
    for kind, usual_type in QUANTIZATION_TYPES.items():
        for role, mask, _ in getattr(case.attrs, kind):
            count = prod(quantization_dims(case, kind, role, mask)) if role in case.tensors else 1
            found[f"{kind}_{role}"] = Tensor(case.params.get(f"{role}_{kind}_type", usual_type), "a", (count,))
    for index, post_op in enumerate(case.attrs.post_ops):
        if post_op.operand:
            found[f"post{index}"] = post_op.operand
        if post_op.condition:
            found[f"post{index}_condition"] = post_op.condition
    return found


def post_op_tensors(attrs: Attrs) -> list[Tensor]:
    return [side for post_op in attrs.post_ops for side in (post_op.operand, post_op.condition) if side]


def post_op_kind(name: str) -> str:
    return name if name in POST_OP_KINDS else "eltwise" if name in ELTWISE_ALGORITHMS else "binary"


def masked_dims(dims: tuple[int, ...], mask: int) -> tuple[int, ...]:
    """Dims, with 1 where the mask's bit is clear."""
    return tuple(size if mask >> dim & 1 else 1 for dim, size in enumerate(dims))


def groups_of(case: Case, kind: str, role: str, mask: int) -> tuple[int, ...]:
    """For each dim of a tensor, how many neighbours share one of its `scales` or `zero_points`, where those vary."""
    rank = len(case.tensors[role].dims)
    groups = (1,) * rank + tuple(case.params.get(f"{role}_{kind}_groups", ()))
    return masked_dims(groups[len(groups) - rank :], mask)


def quantization_dims(case: Case, kind: str, role: str, mask: int) -> tuple[int, ...]:
    """The shape of a tensor's `scales` or `zero_points`, which lie in row-major order."""
    dims = masked_dims(case.tensors[role].dims, mask)
    if f"{role}_{kind}_groups" not in case.params:
        return dims
    return tuple(-(-size // group) for size, group in zip(dims, groups_of(case, kind, role, mask), strict=True))
