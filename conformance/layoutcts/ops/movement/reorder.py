"""Reorder's declaration."""

from math import prod

from layoutcts.cases import constraints as shared
from layoutcts.cases.case import Case
from layoutcts.cases.constraints import invalid, limit
from layoutcts.cases.operands import In, Out
from layoutcts.cases.operation import Attributes, Operation
from layoutcts.cases.parameters import Flag, Mask
from layoutcts.formats.dtypes import DTYPES
from layoutcts.formats.tensor import geometry_of

COMPENSATION = "compensation"
# The vectors that may follow dst's data, in their order there, each with its factor.
SUMS = {"s8s8_sums": -128, "zero_point_sums": -1}


def _has_other_post_ops(case: Case) -> bool:
    post_ops = case.attrs.post_ops
    return len(post_ops) > 1 or any(post_op.beta for post_op in post_ops)


def _misplaces_sums(case: Case) -> bool:
    if not case.params:
        return False
    dst = case.tensors["dst"]
    return dst.dtype != "s8" or dst.is_view or (dst.tag is None and geometry_of(dst).size != prod(dst.dims))


OPERATION = Operation(
    "reorder",
    "Copies a tensor from any layout and type to any other.",
    formula="dst = (s_src * (src - zp_src) + beta * dst) / s_dst + zp_dst",
    example="reorder/src=f32:ab:2x3/dst=s8:ba:2x3/scales=src:0:0.5",
    notes=(
        "Compensation is the layout in which int8 kernels keep their weights. After the bytes of dst, rounded up to a "
        "multiple of 4, come the s8s8 sums and then the zero-point sums, where the mask of each is not 0. Each is a "
        "vector of s32, row-major over the padded dims in its mask, of sums of the stored values over all the other "
        "dims. The buffer is longer than the tensor by these vectors. Only a backend that declares the extension "
        "`compensation` meets these parameters, and only a selector that names one of them claims such a case."
    ),
    reference=f"{__name__}_reference",
    operands=(In("src", "*d"), Out("dst", "*d")),
    parameters=(
        Mask("s8s8_sums", "the dims that index a vector of -128 times the sums of dst", extension=COMPENSATION),
        Mask("zero_point_sums", "the dims that index a vector of the negated sums of dst", extension=COMPENSATION),
        Flag("halved", "values are halved before they are rounded", examples=(), extension=COMPENSATION),
    ),
    attributes=Attributes({"src": None, "dst": None}, {"src": None, "dst": None}, ("sum",)),
    slots=("src", "dst"),
    is_bound_by_memory=True,
    types=("f32", "f32 s8", "u8 f32", "s8", "f32 bf16"),
    constraints=(
        shared.ALL_PRESENT,
        shared.NO_HOST_SCALARS,
        shared.given_layouts(),
        shared.static_dims(),
        shared.DIMS_MATCH,
        limit(
            "a float has a zero point",
            lambda case: any(not DTYPES[case.tensors[each.role].dtype].integer for each in case.attrs.zero_points),
            on_attributes=True,
        ),
        shared.KNOWN_ATTRIBUTES,
        limit("there are several post-ops, or a sum has a zero point", _has_other_post_ops, on_attributes=True),
        *shared.POST_OP_CONSTRAINTS,
        invalid("compensation needs a dst of s8 that is no view and has no gaps", _misplaces_sums),
        limit(
            "compensation comes with a zero point or a post-op",
            lambda case: case.params and (case.attrs.zero_points or case.attrs.post_ops),
            on_attributes=True,
        ),
    ),
)
