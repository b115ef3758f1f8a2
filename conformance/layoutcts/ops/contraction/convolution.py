"""Convolution's declaration, most of which deconvolution shares."""

from typing import Any

from layoutcts.cases import constraints as shared
from layoutcts.cases.case import Case
from layoutcts.cases.constraints import invalid, limit
from layoutcts.cases.operands import FORWARD, FORWARDS, INFERENCE, In, Out
from layoutcts.cases.operation import Attributes, Operation, Shapes
from layoutcts.cases.parameters import Params
from layoutcts.cases.windows import DILATION, PAD_LEFT, PAD_RIGHT, STRIDES, Window, windows_of
from layoutcts.formats.tags import Dims

BACKWARD_DATA, BACKWARD_WEIGHTS = "backward_data", "backward_weights"

# The two tensors that each pass multiplies.
FACTORS = {
    FORWARD: ("src", "weights"),
    INFERENCE: ("src", "weights"),
    BACKWARD_DATA: ("dst", "weights"),
    BACKWARD_WEIGHTS: ("dst", "src"),
}
_FLOATS = ("f32", "bf16", "f16", "f8_e5m2", "f8_e4m3")


def is_grouped(shapes: Shapes) -> bool:
    return len(shapes["weights"]) > len(shapes["src"])


def grouped_dims(shapes: Shapes) -> Dims:
    """The weights' dims as g, o, c and the kernel, with one group where they have none."""
    return shapes["weights"] if is_grouped(shapes) else (1, *shapes["weights"])


def channel_mask(shapes: Shapes) -> int:
    """That of the weights' scales, if there is one for each output channel."""
    return 3 if is_grouped(shapes) else 1


def windows_over(role: str, shapes: Shapes, params: Params) -> list[Window]:
    return windows_of(shapes[role][2:], grouped_dims(shapes)[3:], params)


def dst_dims(shapes: Shapes, spatial: list[int]) -> Shapes:
    groups, channels, *_ = grouped_dims(shapes)
    return {"dst": (shapes["src"][0], groups * channels, *spatial)}


def _fitted(shapes: Shapes, params: Params) -> dict[str, Any]:
    """More padding on the right, where the kernel would not fit."""
    windows = windows_over("src", shapes, params)
    return {"pad_right": tuple(max(each.pad_right, each.span - each.size - each.pad_left) for each in windows)}


def _has_no_accumulator(case: Case) -> bool:
    first, second = (case.tensors[role].dtype for role in FACTORS[case.variant])
    int8 = case.variant in FORWARDS and first in ("u8", "s8") and second == "s8"
    return not int8 and not (first in _FLOATS and second in _FLOATS)


def _has_other_scales(case: Case) -> bool:
    allowed = (0, channel_mask(shared.shapes_of(case)))
    return any(entry.role == "weights" and entry.mask not in allowed for entry in case.attrs.scales)


def _cuts_a_stride(case: Case) -> bool:
    return any(pad <= -stride for pad, stride in zip(case.params["pad_right"], case.params["strides"], strict=True))


FIRST_CONSTRAINTS = (
    *shared.WELL_FORMED,
    shared.static_dims(),
    shared.RANK_IN_RANGE,
    invalid(
        "the weights have neither the rank of src nor one more",
        lambda case: len(case.tensors["weights"].dims) - len(case.tensors["src"].dims) not in (0, 1),
    ),
    invalid("the weights are empty", lambda case: 0 in case.tensors["weights"].dims),
)
LAST_CONSTRAINTS = (
    shared.DIMS_MATCH,
    limit("a spatial dim of src is empty", lambda case: 0 in case.tensors["src"].dims[2:]),
    limit("negative padding cuts off a whole stride", _cuts_a_stride),
    limit("no accumulator is defined for these types", _has_no_accumulator),
    *shared.ATTRIBUTE_CONSTRAINTS,
    limit("the weights have neither one scale nor one for each output channel", _has_other_scales, on_attributes=True),
)

OPERATION = Operation(
    "convolution",
    "Slides a kernel over one to three spatial dims, within each group of channels; and its two gradients. "
    "A gradient goes under the role of its tensor.",
    formula="dst[n, g.o, p] = post_ops(s_src * s_weights[g, o] * sum((src[n, g.c, p * strides + k * (dilation + 1) - "
    "pad_left] - z_src[g.c]) * weights[g, o, c, k]) + bias[g.o]) / s_dst + z_dst[g.o]",
    example="convolution.forward/src=f32:abc:1x1x4/weights=f32:abc:1x1x2/dst=f32:abc:1x1x2/strides=2",
    notes="Weights of one more rank than src are grouped, even in one group; depthwise means that o and c are 1. "
    "A spatial dim of dst has (i + pad_left + pad_right - span) // strides + 1 positions, where a kernel spans "
    "(k - 1) * (dilation + 1) + 1. A tap outside src adds nothing, with a zero point too, and the gradient of a "
    "position that no tap reads is 0. The products may be summed in any order, in f32 or, if they are integers, "
    "exactly; a transform such as Winograd's is outside that bound. Beside an s8 src all weights are even, since "
    "kernels without a signed byte product halve them.",
    reference=f"{__name__}_reference",
    operands=(
        In("src", "n g.c *i", reversed_in=(BACKWARD_DATA,)),
        In("weights", "g? o c *k", reversed_in=(BACKWARD_WEIGHTS,)),
        In(
            "bias",
            "g.o",
            only=(*FORWARDS, BACKWARD_WEIGHTS),
            reversed_in=(BACKWARD_WEIGHTS,),
            needed=False,
            is_addend=True,
        ),
        Out("dst", "n g.o *p", reversed_in=(BACKWARD_DATA, BACKWARD_WEIGHTS), derived=True),
    ),
    variants=tuple(FACTORS),
    parameters=(STRIDES, DILATION, PAD_LEFT, PAD_RIGHT),
    attributes=Attributes(
        {"src": (0,), "weights": (0, 1, 3), "dst": (0,)},
        {"src": (0, 2), "dst": (0, 2)},
        ("sum", "eltwise", "binary", "prelu"),
    ),
    axes="n o c *i",
    sizes={"g": (None, None, None, 1, 2, 3), "k": (2, 1, 3, (1, 3), (3, 2), (5, 1))},
    ranks=range(3, 6),
    slots=("src", "weights", "dst"),
    types=("f32", "bf16", "u8 s8 u8", "s8 s8 f32"),
    derive=lambda shapes, params: dst_dims(shapes, [each.count for each in windows_over("src", shapes, params)]),
    fit=_fitted,
    constraints=(
        *FIRST_CONSTRAINTS,
        invalid(
            "the kernel is longer than the padded source",
            lambda case: any(each.count < 1 for each in windows_over("src", shared.shapes_of(case), case.params)),
        ),
        *LAST_CONSTRAINTS,
    ),
)
