"""Shuffle's declaration."""

from math import isqrt

from layoutcts.cases import constraints as shared
from layoutcts.cases.case import Case
from layoutcts.cases.constraints import invalid, limit
from layoutcts.cases.operands import BACKWARD, FORWARDS, PASSES, In, Out
from layoutcts.cases.operation import Operation, Shapes
from layoutcts.cases.parameters import Axis, Integer, Params


def proper_divisors(size: int) -> list[int]:
    """The group sizes that move anything."""
    small = [divisor for divisor in range(2, isqrt(size) + 1) if size % divisor == 0]
    return sorted({*small, *(size // divisor for divisor in small)})


def _nearest_group(shapes: Shapes, params: Params) -> dict[str, int]:
    size, wanted = next(iter(shapes.values()))[params["axis"]], params["group_size"]
    if size % wanted == 0 and wanted != size:
        return {}
    return {"group_size": min(proper_divisors(size), key=lambda group: abs(group - wanted), default=max(size, 1))}


def _axis_size(case: Case) -> int:
    size: int = next(iter(case.tensors.values())).dims[case.params["axis"]]
    return size


OPERATION = Operation(
    "shuffle",
    "Cuts one dim into groups, and takes the first of each group, then the second of each, and so on.",
    formula="dst[v * groups + w] = src[w * group_size + v] along axis, for v < group_size and w < groups\n"
    "diff_src[w * group_size + v] = diff_dst[v * groups + w]",
    example="shuffle.forward/src=f32:a:6/dst=f32:a:6/axis=0/group_size=2",
    notes="Each element is converted as by a reorder, and every bit is judged.",
    reference=f"{__name__}_reference",
    operands=(
        In("src", "*d", only=FORWARDS),
        Out("dst", "*d", only=FORWARDS),
        In("diff_dst", "*d", only=(BACKWARD,)),
        Out("diff_src", "*d", only=(BACKWARD,)),
    ),
    variants=PASSES,
    parameters=(
        Axis("axis", "the dim that is shuffled"),
        Integer("group_size", "the elements in a group of src", examples=(2, 3, 4, 8, 16, 1), high=2**28),
    ),
    slots=("src diff_dst", "dst diff_src"),
    types=("f32", "s8", "bf16", "s32", "f32 bf16"),
    fit=_nearest_group,
    constraints=(
        *shared.WELL_FORMED,
        shared.given_layouts("src"),
        shared.static_dims(),
        shared.DIMS_MATCH,
        invalid("the group size does not divide the axis", lambda case: _axis_size(case) % case.params["group_size"]),
        limit("the axis is empty", lambda case: not _axis_size(case)),
        shared.NO_ATTRIBUTES,
    ),
)
