"""Scaled dot-product attention as a graph, in the forms that frameworks give it."""

from math import gcd
from typing import NamedTuple

from layoutcts.cases.case import Case
from layoutcts.formats.geometry import Geometry
from layoutcts.formats.tags import Dims, parse_tag, plain_tag
from layoutcts.formats.tensor import Tensor, dense, strided, with_gaps
from layoutcts.ops.graph.builder import Builder
from layoutcts.ops.graph.kinds import FLOATS, FP8
from layoutcts.ops.graph.model import OpAttributes

# Grouped heads come as a fifth dim, or as four dims that the graph reshapes. `shared` is multi-query attention.
HEADS = ("multi", "grouped", "reshaped", "shared")
PADDING_MASKS = ("added_padding", "kept_padding", "dropped_padding")
MASKS = ("none", "explicit_causal", "top_left", "bottom_right", *PADDING_MASKS)
SCALES = ("Divide", "Multiply", "none")
LAYOUTS = ("plain", "tokens", "key_columns", "key_transposed", "packed", "cache", "gaps", "merged_heads")


class Precision(NamedTuple):
    operands: str  # the type that the products take
    scores: str
    stored: tuple[str, str, str]  # of the query, the key and the value

    @property
    def is_quantized(self) -> bool:
        return self.stored[0] != self.operands


def _floats(operands: str, scores: str) -> Precision:
    return Precision(operands, scores, (operands, operands, operands))


PRECISIONS = {
    **{name: _floats(name, name) for name in FLOATS},
    **{f"{name}-f32": _floats(name, "f32") for name in FLOATS[1:]},
    "u8-s8": Precision("f32", "f32", ("u8", "s8", "s8")),
    "s8": Precision("f32", "f32", ("s8", "s8", "s8")),
    "u8": Precision("f32", "f32", ("u8", "u8", "u8")),
    "u8-bf16": Precision("bf16", "bf16", ("u8", "u8", "u8")),
    **{name: Precision("f32", "f32", (name, name, name)) for name in FP8},
    "k-s8": Precision("f32", "f32", ("f32", "s8", "f32")),
    "v-u8": Precision("f32", "f32", ("f32", "f32", "u8")),
    "kv-s4": Precision("f32", "f32", ("f32", "s4", "s4")),
    "kv-s8-f16": Precision("f16", "f32", ("f16", "s8", "s8")),
    "kv-u4-bf16": Precision("bf16", "f32", ("bf16", "u4", "u4")),
}

# Scales and zero points of the query, the key, the value and the result.
_SCALES = (0.0625, 0.05, 0.125, 0.02)
_ZERO_POINTS = {"u8": (131, 122, 137, 119), "s8": (3, -2, 5, -4)}


class Shape(NamedTuple):
    batch: int = 2
    heads: int = 2  # of keys; where heads are grouped, each serves two of the query's
    queries: int = 9
    keys: int = 19
    depth: int = 16
    value_depth: int = 16


class Attention(NamedTuple):
    precision: str = "f32"
    mask: str = "none"
    scale: str = "Divide"
    heads: str = "multi"
    layout: str = "plain"
    shape: Shape = Shape()

    def case(self) -> Case:
        graph = _AttentionBuilder(self)
        probabilities = graph.op("SoftMax", graph.scores(), dtype=graph.types.operands, axis=-1, inf_as_zero=True)
        return graph.finished(probabilities)

    def with_statistics(self) -> Case:
        """The forward pass of training."""
        graph, attrs = _AttentionBuilder(self), OpAttributes(axis=-1, inf_as_zero=True)
        probabilities, statistics = graph.add("SoftMax", (graph.scores(),), [graph.types.operands, "f32"], attrs)
        graph.output(statistics)
        return graph.finished(probabilities)

    def backward(self) -> Case:
        """The gradients of the value, the query and the key."""
        return _AttentionBuilder(self).gradients()


def _swapped(dims: Dims) -> Dims:
    return (*dims[:-2], dims[-1], dims[-2])


class _AttentionBuilder(Builder):
    def __init__(self, problem: Attention) -> None:
        super().__init__()
        self._problem, self._shape, self.types = problem, problem.shape, PRECISIONS[problem.precision]
        batch, heads = problem.shape[:2]
        self._query_heads, self._key_heads = {
            "multi": ((batch, heads), (batch, heads)),
            "shared": ((batch, heads), (batch, 1)),
            "grouped": ((batch, heads, 2), (batch, heads, 1)),
            "reshaped": ((batch, 2 * heads), (batch, heads)),
        }[problem.heads]
        self._key_is_transposed = problem.layout in ("key_columns", "key_transposed")

    def _laid_out(self, dtype: str, dims: Dims, role: int) -> Tensor:
        """Roles are numbered as in `_SCALES`."""
        tensor, layout, rank = dense(dtype, dims), self._problem.layout, len(dims)
        tokens_first = plain_tag((0, rank - 2, *range(1, rank - 2), rank - 1))
        if layout == "tokens":
            return tensor._replace(format=tokens_first)
        if layout == "key_columns" and role == 1:
            return tensor._replace(format=plain_tag(_swapped(tuple(range(rank)))))
        if layout == "packed" and role < 3:  # a token's query, key and value lie side by side
            return strided(dtype, dims, Geometry.from_tag(parse_tag(tokens_first), (*dims[:-1], 3 * dims[-1])).strides)
        if layout == "cache" and role in (1, 2):  # there is room for more tokens
            return with_gaps(tensor, (0,) * (rank - 2) + (6, 0))
        return with_gaps(tensor, (0,) * (rank - 1) + (4,)) if layout == "gaps" else tensor

    def _parameters(self, dtype: str, role: int) -> dict[str, object]:
        return (
            {"scales": (0.25,)} if dtype in FP8 else {"scales": (_SCALES[role],), "zps": (_ZERO_POINTS[dtype][role],)}
        )

    def _operand(self, role: int, matrix: Dims) -> str:
        dtype, dims = self.types.stored[role], (*(self._key_heads if role else self._query_heads), *matrix)
        name = self.input(self._laid_out(dtype, dims, role))
        if self.types.is_quantized:
            name = self.op("Dequantize", name, dtype="f32", **self._parameters(dtype, role))
        elif dtype != self.types.operands:
            name = self._decompressed(name, len(dims) - 1 - (role == 1 and self._key_is_transposed))
        if self._problem.heads == "reshaped":
            name = self.op("StaticReshape", name, shape=(*self._key_heads, 1 if role else 2, *matrix))
        return self.cast(name, self.types.operands)

    def _decompressed(self, name: str, depth_dim: int) -> str:
        dtype, _, dims, *_ = self.tensors[name]
        groups = tuple(gcd(size, 32) if dim == depth_dim else 1 for dim, size in enumerate(dims))
        counts = tuple(size // group for size, group in zip(dims, groups, strict=True))
        # Libraries pack zero points two to a byte only where each row of them is whole bytes.
        shift_type = dtype.replace("4", "8") if counts[-1] % 2 else dtype
        scales, zero_points = self.input(dense(self.types.operands, counts)), self.input(dense(shift_type, counts))
        mode = self.types.operands.replace("f32", "strict")
        self.options = self.options._replace(fpmath=mode, fpmath_on_integers=True)
        return self.op("DynamicDequantize", name, scales, zero_points, dtype=self.types.operands, group_shape=groups)

    def scores(self) -> str:
        shape, flipped = self._shape, self._key_is_transposed
        self._query = self._operand(0, (shape.queries, shape.depth))
        self._key = self._operand(1, (shape.depth, shape.keys) if flipped else (shape.keys, shape.depth))
        scores = self.op("MatMul", self._query, self._key, dtype=self.types.scores, transpose_b=not flipped)
        self._scale = "" if self._problem.scale == "none" else self.input(dense(self.types.operands, (1,)))
        return self._masked(self._scaled(scores))

    def _scaled(self, name: str) -> str:
        return self.op(self._problem.scale, name, self._scale) if self._scale else name

    def _masked(self, scores: str) -> str:
        mask, dtype = self._problem.mask, self.types.scores
        batch, *heads, queries, keys = self.tensors[scores].dims
        ones = (1,) * len(heads)
        if mask == "none":
            return scores
        if mask in ("explicit_causal", "added_padding"):
            dims = (1, *ones, queries, keys) if mask == "explicit_causal" else (batch, *ones, 1, keys)
            return self.op("Add", scores, self.input(dense(self.types.operands, dims)))
        if mask in PADDING_MASKS:
            condition = self.input(dense("boolean", (batch, *ones, 1, keys)))
        else:
            row = self.op("GenIndex", scores, dtype="s32", axis=-2)
            for kind in ("Add", "Subtract") if mask == "bottom_right" else ():
                row = self.op(kind, row, self.input(dense("s32", ()), host=not self.types.is_quantized))
            condition = self.op("GreaterEqual", row, self.op("GenIndex", scores, dtype="s32", axis=-1), dtype="boolean")
        filler = self.input(dense(dtype, (1,)))
        choices = (filler, scores) if mask == "dropped_padding" else (scores, filler)
        return self.op("Select", condition, *choices, dtype=dtype)

    def _quantized(self, name: str, dtype: str, parameters: dict[str, object]) -> str:
        return self.op("Quantize", self.cast(name, "f32"), dtype=dtype, **parameters)

    def finished(self, probabilities: str) -> Case:
        shape, (operands, _, (stored, _, _)) = self._shape, self.types
        if self.types.is_quantized:
            parameters: dict[str, object] = (
                {"scales": (2.0**-8,)} if stored in FP8 else {"scales": (1 / 255,), "zps": (0,)}
            )
            codes = self._quantized(probabilities, stored if stored in FP8 else "u8", parameters)
            probabilities = self.cast(self.op("Dequantize", codes, dtype="f32", **parameters), operands)
        result = self.op("MatMul", probabilities, self._operand(2, (shape.keys, shape.value_depth)))
        if self._problem.heads == "reshaped":
            result = self.op("StaticReshape", result, shape=(*self._query_heads, shape.queries, shape.value_depth))
        if self._problem.layout == "merged_heads":
            rank = len(self.tensors[result].dims)
            result = self.op("StaticTranspose", result, order=(0, rank - 2, *range(1, rank - 2), rank - 1))
            result = self.op("Reorder", result)
        if self.types.is_quantized:
            result = self._quantized(result, stored, self._parameters(stored, 3))
        return self.output(result, self._laid_out(stored, self.tensors[result].dims, 3)).case()

    def gradients(self) -> Case:
        shape, operands, scores = self._shape, self.types.operands, self.scores()
        statistics = self.input(dense("f32", (*self.tensors[scores].dims[:-1], 1)))
        probabilities = self.op("Exp", self.op("Subtract", scores, statistics))
        value, incoming = (
            self._operand(2, (shape.keys, shape.value_depth)),
            self._operand(0, (shape.queries, shape.value_depth)),
        )
        self.output(self.op("MatMul", self.cast(probabilities, operands), incoming, transpose_a=True))
        weighted = self.op("MatMul", incoming, value, dtype="f32", transpose_b=True)
        mean = self.op("ReduceSum", self.op("Multiply", probabilities, weighted), axes=(-1,), keep_dims=True)
        slope = self.cast(
            self._scaled(self.op("Multiply", probabilities, self.op("Subtract", weighted, mean))), operands
        )
        self.output(self.op("MatMul", slope, self._key))
        return self.output(self.op("MatMul", slope, self._query, transpose_a=True)).case()
