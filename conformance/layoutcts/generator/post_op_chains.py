"""Post-ops for a result, as the shared sweeps attach them."""

from collections.abc import Callable, Iterable
from functools import lru_cache

from layoutcts.cases.case import BINARY_ALGORITHMS, POST_OPS, Case, PostOp, post_op_kind
from layoutcts.cases.registry import operation
from layoutcts.formats.dtypes import DTYPES
from layoutcts.formats.tags import Tag, channels_last, row_major
from layoutcts.formats.tensor import ANY, Tensor, dense
from layoutcts.generator import layouts
from layoutcts.generator.shapes import with_ones
from layoutcts.generator.sweeps import turn, unique

Chain = tuple[PostOp, ...]

# Keeps log, sqrt and pow inside their domains.
_POSITIVE = (PostOp("abs"), PostOp("linear", 1, 0.5))

ELTWISE_CHAINS: tuple[Chain, ...] = (
    *(
        (PostOp(name),)
        for name in ("relu", "tanh", "square", "abs", "logistic", "exp", "gelu_tanh", "gelu_erf", "round", "mish")
    ),
    *((PostOp(name, alpha),) for name, alpha in (("relu", 0.25), ("elu", 0.5), ("soft_relu", 2), ("swish", 1.5))),
    *((PostOp(name, 0.25, 0.5),) for name in ("linear", "hardsigmoid", "hardswish")),
    *((PostOp(name, -3, 5),) for name in ("clip", "clip_v2")),
    *((*_POSITIVE, last) for last in (PostOp("sqrt"), PostOp("log"), PostOp("pow", 2, 1.5))),
)


def chains_for(case: Case, *kinds: Callable[[Tensor], list[Chain]]) -> list[Chain]:
    """The chains of these kinds, made for the case's result, that its operation takes."""
    op = operation(case.op)
    result = case.tensors[op.result]
    result = Tensor("f32", row_major(len(result.dims)) if result.format == ANY else result.format, result.dims)
    return _chains(result, kinds, op.attributes.post_ops)


@lru_cache(maxsize=128)
def _chains(result: Tensor, kinds: tuple[Callable[[Tensor], list[Chain]], ...], taken: tuple[str, ...]) -> list[Chain]:
    chains = unique(chain for kind in kinds for chain in kind(result))
    names = {name for name in POST_OPS if post_op_kind(name) in taken}
    return [chain for chain in chains if names.issuperset([step.name for step in chain])]


def attached(case: Case, chain: Chain) -> Case:
    return case._replace(attrs=case.attrs._replace(post_ops=chain))


def binary_post_op(algorithm: str, operand: Tensor) -> PostOp:
    condition = operand._replace(dtype="s8") if algorithm == "select" else None
    return PostOp(algorithm, operand=operand, condition=condition)


def _reading(operands: Iterable[Tensor]) -> list[Chain]:
    """With algorithms in which every element of the operand counts."""
    return [(PostOp(turn(tuple(side), ("add", "sub", "mul")), operand=side),) for side in unique(operands)]


def _channel(result: Tensor) -> Tensor:
    return dense("f32", with_ones(result.dims, ~2))


def _masks(result: Tensor) -> range:
    return range(1 << len(result.dims))


def every_eltwise(result: Tensor) -> list[Chain]:
    return list(ELTWISE_CHAINS)


def every_binary(result: Tensor) -> list[Chain]:
    """Each binary algorithm, at full size and per channel; and prelu."""
    sides = (result, _channel(result))
    prelus: list[Chain] = [
        (PostOp("prelu", operand=dense("f32", with_ones(result.dims, mask))),) for mask in (0, ~2, ~0)
    ]
    return [(binary_post_op(algorithm, side),) for algorithm in BINARY_ALGORITHMS for side in sides] + prelus


def every_broadcast(result: Tensor) -> list[Chain]:
    """An operand under every mask, in the result's layout, the plain ones and `any`; at full size, transposed too."""
    rank = len(result.dims)
    tags = (result.format, row_major(rank), channels_last(rank), ANY)
    sides = [Tensor("f32", tag, with_ones(result.dims, mask)) for mask in _masks(result) for tag in tags]
    return _reading([*sides, result._replace(format=row_major(rank)[::-1])])


def blocked_operands(result: Tensor) -> list[Chain]:
    """An operand under every mask, with a block on each dim in turn, whatever the layout of the result."""
    order = tuple(range(len(result.dims)))
    tags = [str(Tag(order, ((4, dim),))) for dim in order]
    return _reading(Tensor("f32", tag, with_ones(result.dims, mask)) for mask in _masks(result) for tag in tags)


def every_view(result: Tensor) -> list[Chain]:
    """A full-size and a per-channel operand as views, with gaps, and with explicit padding."""
    sides = (result, _channel(result))
    return _reading(view for side in sides for view in (*layouts.views(side), layouts.explicitly_padded(side)[-1]))


def shifted_and_selecting(result: Tensor) -> list[Chain]:
    """Under each mask that kernels single out: an operand with an offset, a select, and a comparison."""
    last = 1 << (len(result.dims) - 1)
    sides = unique(dense("f32", with_ones(result.dims, ~kept)) for kept in (0, 2, 3, last, ~0))
    return [
        *_reading(map(layouts.offset_view, sides)),
        *((binary_post_op(algorithm, side),) for algorithm in ("select", "ge") for side in sides),
    ]


def own_conditions(result: Tensor) -> list[Chain]:
    """A select whose condition differs from its operand: in what it broadcasts, its layout or its view."""
    rank, full = len(result.dims), result._replace(dtype="s8")
    shapes = [with_ones(result.dims, mask) for mask in (0, ~2, 1, ~(1 << (rank - 1)), ~0)]
    conditions = [
        *(Tensor("s8", tag, dims) for dims in shapes for tag in (row_major(rank), row_major(rank)[::-1])),
        *layouts.views(full)[:3],
        full._replace(format=ANY),
    ]
    return [
        (PostOp("select", operand=side, condition=condition),)
        for side in (result, _channel(result))
        for condition in conditions
        if condition != side._replace(dtype="s8")
    ]


def typed_conditions(result: Tensor) -> list[Chain]:
    """A select whose condition is not s8."""
    conditions = [result._replace(dtype=dtype) for dtype in ("u8", "s32", "f32")]
    return [
        (PostOp("select", operand=side, condition=each),) for side in (result, _channel(result)) for each in conditions
    ]


def every_type(result: Tensor) -> list[Chain]:
    """A full-size, a per-channel and a single operand of every type."""
    shapes = [with_ones(result.dims, mask) for mask in (0, ~2, ~0)]
    return _reading(Tensor(dtype, result.format, dims) for dtype in DTYPES for dims in shapes)


def long_chains(result: Tensor) -> list[Chain]:
    """Steps that do not commute, several sums, and the longest chain allowed."""
    channel, scalar = _channel(result), dense("s8", with_ones(result.dims, ~0))
    return [
        (PostOp("sum", 1),),
        (PostOp("sum", 0.5, 3),),
        (PostOp("sum", -1.5), PostOp("relu")),
        (PostOp("relu"), PostOp("sum", 2)),
        (PostOp("linear", 2, 1), PostOp("sum", 0.5), PostOp("sub", operand=channel), PostOp("sum", 0.25)),
        (PostOp("mul", operand=scalar), PostOp("add", operand=channel), PostOp("clip", -40, 90)),
        (PostOp("max", operand=channel), PostOp("div", operand=dense("f32", result.dims)), PostOp("round")),
        (PostOp("linear", -1, 1), PostOp("add", operand=channel), PostOp("abs"), PostOp("sub", operand=scalar)) * 8,
    ]


def trivial_constants(result: Tensor) -> list[Chain]:
    """Constants of 0 and 1, for which a kernel may leave out a step."""
    dropped, kept = PostOp("sum", 0), PostOp("sum", 0.5)
    steps = (
        PostOp("linear", 0, 3),
        PostOp("linear", 1, 0),
        PostOp("relu", 1),
        PostOp("pow", 3, 0),
        PostOp("pow", 3, 1),
    )
    return [(dropped,), (dropped, kept), (kept, dropped), *((step,) for step in steps)]


EVERY_KIND = (every_eltwise, every_binary, long_chains, every_broadcast, blocked_operands, every_view, every_type)
