"""Binary's declaration."""

from layoutcts.cases import constraints as shared
from layoutcts.cases.case import BINARY_ALGORITHMS, Case
from layoutcts.cases.constraints import invalid, limit
from layoutcts.cases.operands import In, Out
from layoutcts.cases.operation import Attributes, Operation


def _is_wider_than_sources(case: Case) -> bool:
    src, src1, dst = case.tensors["src"].dims, case.tensors["src1"].dims, case.tensors["dst"].dims
    return dst not in (src, src1) and any(size not in (a, b) for size, a, b in zip(dst, src, src1, strict=True))


OPERATION = Operation(
    "binary",
    "Combines two sources element by element. Either may be broadcast.",
    formula="dst = post_ops(algorithm(s_src * src, s_src1 * src1)); select takes src where src2 is not 0",
    example="binary.add/src=f32:ab:2x3/src1=f32:ab:1x3/dst=f32:ab:2x3",
    reference=f"{__name__}_reference",
    operands=(
        In("src", "*d", broadcasts=True),
        In("src1", "*d", broadcasts=True),
        In("src2", "*d", "select's condition", broadcasts=True, dtype="s8", needed=lambda c: c.variant == "select"),
        Out("dst", "*d", in_place_of="src"),
    ),
    variants=BINARY_ALGORITHMS,
    attributes=Attributes({"src": (0,), "src1": (0,)}, post_ops=("sum", "eltwise", "binary")),
    slots=("src", "src1", "dst"),
    is_bound_by_memory=True,
    types=("f32", "s8", "u8 s8 f32", "bf16", "f32 f32 u8"),
    constraints=(
        *shared.WELL_FORMED,
        shared.given_layouts("src"),
        shared.static_dims(),
        shared.DIMS_MATCH,
        invalid("dst is larger in some dim than both sources", _is_wider_than_sources),
        invalid("src2 is not s8", lambda case: "src2" in case.tensors and case.tensors["src2"].dtype != "s8"),
        shared.KNOWN_ATTRIBUTES,
        limit(
            "a sum has a zero point",
            lambda case: any(each.name == "sum" and each.beta for each in case.attrs.post_ops),
            on_attributes=True,
        ),
        *shared.POST_OP_CONSTRAINTS,
    ),
)
