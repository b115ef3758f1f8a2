"""The input displacer: from a graph's structure, the inputs that random data would make meaningless.

It only decides. `fillings` makes the values.
"""

from collections.abc import Iterator
from typing import NamedTuple

from layoutcts.cases.case import RECIPES
from layoutcts.errors import unknown
from layoutcts.ops.graph.kinds import FP8, MOVES
from layoutcts.ops.graph.model import Op, Partition, ancestors

MAIN_OPS = ("MatMul", "Add", "Subtract", "Multiply", "Divide", "Maximum", "Minimum", "Select")
VALUE_KEEPING = (*MOVES, "TypeCast")
TRANSPARENT = (*VALUE_KEEPING, "Quantize", "Dequantize")

PLAIN = "plain"  # not displaced
UNDISPLACED_RECIPE, PADDED_RECIPE = "edges", "specials"


class Filling(NamedTuple):
    """What an input gets, and why."""

    name: str
    reason: str
    op: Op  # the op that the values are meant for
    position: int  # among that op's inputs
    chosen_at: str  # the tensor that is to hold them
    undone: tuple[Op, ...] = ()  # from there back to the input
    dequantize: Op | None = None  # whose scales and zero points the values suit


class _Walk(NamedTuple):
    """From an op's input towards its producers, through transparent ops of the partition."""

    op: Op
    position: int
    passed: tuple[Op, ...]

    @property
    def start(self) -> str:
        return self.op.inputs[self.position]

    @property
    def end(self) -> str:
        return self.passed[-1].inputs[0] if self.passed else self.start

    def filled(self, name: str, reason: str) -> tuple[str, Filling]:
        return self.end, Filling(name, reason, self.op, self.position, self.start, self.passed)


Found = Iterator[tuple[str, Filling]]


class _Displacer:
    def __init__(self, partition: Partition, pads: bool) -> None:
        self._partition, self._graph, self._pads = partition, partition.graph, pads
        self._producers = {name: op for op in partition.ops for name in op.outputs}

    def rules(self) -> Found:
        for op in self._partition.ops:
            if op.kind in MAIN_OPS:
                yield from self._mask(op)
                yield from self._lengths(op)
                yield from self._statistics(op)
                for position in range(len(op.inputs)):
                    yield from self._operand(self._walk(op, position, TRANSPARENT))

    def _walk(self, op: Op, position: int, through: tuple[str, ...] = VALUE_KEEPING) -> _Walk:
        walk = _Walk(op, position, ())
        while (producer := self._producers.get(walk.end)) and producer.kind in through:
            walk = walk._replace(passed=(*walk.passed, producer))
        return walk

    def _is_free(self, walk: _Walk) -> bool:
        """What another partition computes is an input here, but it is neither a mask nor a scale."""
        return walk.end not in self._graph.producers

    def _fed(self, op: Op, kind: str) -> list[Op]:
        """The partition's ops of a kind that read an op's result, directly or after a cast."""
        readers = [reader for reader in self._partition.ops if op.output in reader.inputs]
        later = [found for reader in readers if reader.kind == "TypeCast" for found in self._fed(reader, kind)]
        return [reader for reader in readers if reader.kind == kind] + later

    def _holds_scores(self, name: str) -> bool:
        return any(op.kind == "MatMul" for op in ancestors(self._graph.ops, name))

    def _operand(self, walk: _Walk) -> Found:
        op, source = walk.op, self._producers.get(walk.end)
        if source:
            if source.kind == "DynamicDequantize" and op.kind == "MatMul":
                yield from self._compressed(walk, source)
            return
        kinds = [passed.kind for passed in walk.passed]
        if "Dequantize" in kinds:
            dequantize, *undone = walk.passed[kinds.index("Dequantize") :]
            if op.kind == "MatMul" or self._graph.tensors[dequantize.inputs[0]].dtype not in FP8:
                reason = f"it reaches {op} through {dequantize}, where the type's whole range would saturate"
                chosen = dequantize.inputs[0]
                yield walk.end, Filling("quantization", reason, op, walk.position, chosen, tuple(undone), dequantize)
        elif op.kind == "MatMul" and "StaticReshape" in kinds:
            yield walk.filled("quantization", f"it is an operand of {op} under another shape")
        elif op.kind in ("Divide", "Multiply") and self._is_free(walk):
            yield walk.filled("pow2", f"it is an operand of {op}, which a power of two keeps exact")

    def _compressed(self, use: _Walk, dequantize: Op) -> Found:
        walk = self._walk(dequantize, 0)
        softmaxes = (op for op in self._graph.ops if op.kind == "SoftMax")
        if walk.end in self._partition.inputs and any(self._holds_scores(op.inputs[0]) for op in softmaxes):
            reason = f"it is a compressed key or value of {use.op}, whose error would grow in the softmax"
            yield walk.end, Filling("compressed", reason, use.op, use.position, walk.start, walk.passed, dequantize)

    def _mask(self, op: Op) -> Found:
        if op.kind not in ("Add", "Select") or self._graph.tensors[op.output].dtype == "s32":
            return
        backward = [reader for reader in self._fed(op, "Subtract") if self._fed(reader, "Exp")]
        readers = self._fed(op, "SoftMax") + backward
        *_, first, second = (self._walk(op, position) for position in range(len(op.inputs)))
        other, scores = (first, second) if self._is_free(first) else (second, first)
        if not readers or not self._holds_scores(scores.start):
            return
        site = f"{op}, which feeds {readers[0]}"
        if op.kind == "Select":
            yield from self._selected_mask(self._walk(op, 0), other, site)
        elif self._is_free(other):
            dims = self._graph.tensors[other.start].dims
            if len(dims) >= 2 and dims[-2] > 1:
                yield other.filled("causal_mask", f"it is added to each row of scores by {site}")
            else:
                yield other.filled("padding" if self._pads else "zero", f"its one row is added to the scores by {site}")

    def _selected_mask(self, condition: _Walk, filler: _Walk, site: str) -> Found:
        if self._is_free(condition):
            keeps = "true" if filler.position == 2 else "false"
            name, reason = "padding" if self._pads else "one", f"where it is {keeps}, the scores are kept by {site}"
            end, filling = condition.filled(name, reason)
            # The filling needs to know which operand the scores are.
            yield end, filling._replace(position=3 - filler.position)
        if self._is_free(filler) and (self._pads or not self._is_free(condition)):
            yield filler.filled("minus_infinity", f"it takes the place of masked scores in {site}")

    def _lengths(self, add: Op) -> Found:
        """A bottom-right mask keeps where row + keys - queries >= column."""
        if add.kind != "Add" or self._graph.tensors[add.output].dtype != "s32":
            return
        for subtract in self._fed(add, "Subtract"):
            if len(self._graph.tensors[subtract.output].dims) >= 2 and self._fed(subtract, "GreaterEqual"):
                for op, position, length in ((add, 1, "key"), (add, 0, "key"), (subtract, 1, "query")):
                    if self._is_free(walk := self._walk(op, position)):
                        reason = f"{op} shifts the diagonal of a bottom-right mask by it"
                        yield walk.filled(f"{length}_length", reason)

    def _statistics(self, op: Op) -> Found:
        if op.kind != "Subtract" or not self._fed(op, "Exp") or not self._holds_scores(op.inputs[0]):
            return
        walk, tensors = self._walk(op, 1), self._graph.tensors
        rows = (*tensors[op.inputs[0]].dims[:-1], 1)
        needed = {name for earlier in ancestors(self._partition.ops, op.inputs[0]) for name in earlier.inputs}
        if self._is_free(walk) and tensors[walk.start].dims == rows and walk.end not in needed:
            yield walk.filled("statistics", f"{op} and an Exp recover probabilities from it, which must sum to 1")


def displace(partition: Partition, recipe: str = "exact") -> dict[str, Filling]:
    """The filling of each input of a partition. Where several rules reach one, the first op's wins."""
    if recipe not in RECIPES:
        raise unknown("recipe", recipe, RECIPES)
    found: dict[str, Filling] = {}
    if recipe != UNDISPLACED_RECIPE:
        for name, filling in _Displacer(partition, pads=recipe == PADDED_RECIPE).rules():
            found.setdefault(name, filling)
    for name in partition.inputs:
        op = next(op for op in partition.ops if name in op.inputs)
        found.setdefault(name, Filling(PLAIN, f"it is filled as for {op} alone", op, op.inputs.index(name), name))
    return {name: found[name] for name in partition.inputs}
