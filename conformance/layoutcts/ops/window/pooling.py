"""Pooling's declaration."""

from typing import Any

from layoutcts.cases import constraints as shared
from layoutcts.cases.case import Case
from layoutcts.cases.constraints import invalid, limit
from layoutcts.cases.operands import BACKWARD, FORWARDS, INFERENCE, PASSES, In, Out
from layoutcts.cases.operation import Attributes, Operation, Shapes
from layoutcts.cases.parameters import Integers, Params, Word
from layoutcts.cases.windows import DILATION, PAD_LEFT, PAD_RIGHT, STRIDES, Window, windows_of


def source_dims(shapes: Shapes) -> tuple[int, ...]:
    return shapes["diff_src"] if "diff_src" in shapes else shapes["src"]


def _windows(shapes: Shapes, params: Params) -> list[Window]:
    return windows_of(source_dims(shapes)[2:], params["kernel"], params)


def windows(case: Case) -> list[Window]:
    return _windows(shared.shapes_of(case), case.params)


def _output_dims(shapes: Shapes, params: Params) -> Shapes:
    dims = (*source_dims(shapes)[:2], *(window.count for window in _windows(shapes, params)))
    return {"dst": dims, "diff_dst": dims}


def _fitted(shapes: Shapes, params: Params) -> dict[str, Any]:
    fitted = [window.fitted() for window in _windows(shapes, params)]
    return {name: tuple(getattr(window, name) for window in fitted) for name in Window._fields[1:]}


def _is_max(case: Case) -> bool:
    return bool(case.params["algorithm"] == "max")


OPERATION = Operation(
    "pooling",
    "Takes the largest value, or the average, of each window of the spatial dims.",
    formula="dst[n, c, o] = post_ops(algorithm(src[n, c, o * strides + k * (dilation + 1) - pad_left] for k < kernel))",
    example="pooling.inference/src=f32:abc:1x1x4/dst=f32:abc:1x1x2/algorithm=max/kernel=2/strides=2",
    notes=(
        "Positions outside the source are skipped. `avg_exclude_padding` divides by the number of those inside, and "
        "`avg_include_padding` by the whole kernel. A maximum is exact. An average has the bound of a sum of products, "
        "which is 0 on small integers with a divisor that is a power of two. Backward, an average shares its gradient "
        "among its positions and a maximum gives it to the winner; positions that tie for a window may hold anything, "
        "and so may the result of a window that lies wholly in the padding."
    ),
    reference=f"{__name__}_reference",
    operands=(
        In(
            "src",
            "n c *i",
            "the backward pass of max has it too, and finds the winners again",
            needed=lambda case: case.variant != BACKWARD or _is_max(case),
        ),
        Out("dst", "n c *o", only=FORWARDS, derived=True),
        In("diff_dst", "n c *o", only=(BACKWARD,), derived=True),
        Out("diff_src", "n c *i", only=(BACKWARD,)),
        Out(
            "workspace",
            "",
            "where training may note the winners",
            needed=lambda case: case.variant != INFERENCE and _is_max(case),
        ),
    ),
    variants=PASSES,
    parameters=(
        Word("algorithm", "what a window gives", None, ("max", "avg_include_padding", "avg_exclude_padding")),
        Integers("kernel", "the positions in a window", examples=(2, 3, (1, 3), (3, 2), 5, 1)),
        STRIDES,
        DILATION,
        PAD_LEFT,
        PAD_RIGHT,
    ),
    attributes=Attributes(post_ops=("eltwise", "binary")),
    ranks=range(3, 6),
    slots=("src diff_src", "dst diff_dst"),
    types=("f32", "bf16", "s8", "u8"),
    derive=_output_dims,
    fit=_fitted,
    constraints=(
        *shared.WELL_FORMED,
        shared.given_layouts("src"),
        shared.static_dims(),
        shared.RANK_IN_RANGE,
        invalid("a window is longer than the padded source", lambda case: any(w.count < 1 for w in windows(case))),
        shared.DIMS_MATCH,
        limit(
            "a window may lie wholly in the padding, or a whole stride is cut off",
            lambda case: any(window != window.fitted() or not window.size for window in windows(case)),
        ),
        *shared.ATTRIBUTE_CONSTRAINTS,
    ),
)
