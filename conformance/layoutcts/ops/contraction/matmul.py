"""Matmul's declaration."""

from layoutcts.cases import constraints as shared
from layoutcts.cases.case import QUANTIZATION_TYPES, Case, groups_of, post_op_tensors
from layoutcts.cases.constraints import broadcasts_to, invalid, limit
from layoutcts.cases.operands import In, Out
from layoutcts.cases.operation import Attributes, Operation, Shapes
from layoutcts.cases.parameters import Choice, Groups, Parameter, Params
from layoutcts.formats.dtypes import DTYPES
from layoutcts.formats.tags import MAX_RANK
from layoutcts.formats.tensor import ANY, dims_text

FACTORS = ("src", "weights")
SMALL_INTEGERS = ("s8", "u8", "s4", "u4")
SMALL_FLOATS = ("f8_e4m3", "f8_e5m2", "f4_e2m1", "f4_e3m0")
_FLOATS = ("f32", "bf16", "f16", *SMALL_FLOATS)
TYPES_OF = {
    "scales": ("f32", "bf16", "f16", "e8m0", "f8_e4m3", "f8_e5m2"),
    "zero_points": ("s32", *SMALL_INTEGERS),
}
# Every set of the batch, m, n and k, the whole one first.
RUNTIME_AXES = tuple("".join(axis for bit, axis in enumerate("bmnk") if mask >> bit & 1) for mask in range(15, 0, -1))


def _quantization_parameters(role: str, groups: tuple[tuple[int, int], ...]) -> list[Parameter]:
    found: list[Parameter] = []
    for kind, types in TYPES_OF.items():
        what = f"the {kind.replace('_', ' ')} of {role}"
        found.append(Choice(f"{role}_{kind}_type", f"the type of {what}", QUANTIZATION_TYPES[kind], types))
        if (role, kind) != ("dst", "zero_points"):
            meaning = f"the rows and columns that share one of {what}"
            found.append(Groups(f"{role}_{kind}_groups", meaning, examples=((1, 1), *groups)))
    return found


def _derived_dims(shapes: Shapes, params: Params) -> Shapes:
    src, weights = shapes["src"], shapes["weights"]
    dst = (
        *(other if size == 1 else size for size, other in zip(src[:-2], weights, strict=False)),
        *src[-2:-1],
        weights[-1],
    )
    groups = (*(1,) * (len(dst) - 2), *params["dst_scales_groups"])
    return {"dst": dst, "scale": tuple(-(-size // group) for size, group in zip(dst, groups, strict=False))}


def _ranks_differ(case: Case) -> str:
    ranks = {role: len(tensor.dims) for role, tensor in case.tensors.items()}
    if len(set(ranks.values())) == 1 and ranks["dst"] >= 2:
        return ""
    return "the ranks must be equal and 2 or more, but " + ", ".join(f"{role} has {n}" for role, n in ranks.items())


def _factors_misfit(case: Case) -> str:
    src, weights = (case.tensors[role].dims for role in FACTORS)
    if src[-1] != weights[-2]:
        return f"src has k = {src[-1]}, but the weights have k = {weights[-2]}"
    if any(size != other and 1 not in (size, other) for size, other in zip(src[:-2], weights, strict=False)):
        return f"the batch dims {dims_text(src[:-2])} and {dims_text(weights[:-2])} do not broadcast"
    return ""


def _results_misfit(case: Case) -> str:
    shapes = shared.shapes_of(case)
    return shared.derived_misfit(shapes, _derived_dims(shapes, case.params))


def _bias_misfits(case: Case) -> bool:
    return "bias" in case.tensors and not broadcasts_to(case.tensors["bias"].dims, case.tensors["dst"].dims)


def _groups_do_not_divide(case: Case) -> str:
    used = [(kind, role, mask) for kind in TYPES_OF for role, mask, _ in getattr(case.attrs, kind)]
    for kind, role, mask in [*used, ("scales", "dst", -1)] if "scale" in case.tensors else used:
        for size, group in zip(case.tensors[role].dims, groups_of(case, kind, role, mask), strict=True):
            if size % group:
                return (
                    f"a group of {group} for the {kind.replace('_', ' ')} of {role} does not divide its dim of {size}"
                )
    return ""


def runtime_choices(rank: int) -> tuple[str, ...]:
    """The values of `runtime_axes` that differ at a rank."""
    return RUNTIME_AXES if rank > 2 else ("bmnk", "m", "n", "k", "mn", "mk", "nk")


def runtime_dims(case: Case, role: str) -> tuple[bool, ...]:
    """For each dim of a tensor, whether `runtime_axes` names it. Where the bias is broadcast, it has no such dim."""
    dims, last_two = case.tensors[role].dims, {"src": "mk", "weights": "kn"}.get(role, "mn")
    named = zip(dims[::-1], last_two[::-1] + "b" * len(dims), strict=False)
    return tuple(axis in case.params["runtime_axes"] and (role != "bias" or size != 1) for size, axis in named)[::-1]


def _runtime_dims_disagree(case: Case) -> bool:
    if not any(tensor.runtime for tensor in case.tensors.values()):
        return False
    has_any = any(tensor.format == ANY for tensor in (*case.tensors.values(), *post_op_tensors(case.attrs)))
    return has_any or any(tensor.runtime != any(runtime_dims(case, role)) for role, tensor in case.tensors.items())


def _has_no_accumulator(case: Case) -> bool:
    src, weights = (case.tensors[role].dtype for role in FACTORS)
    if weights in SMALL_INTEGERS:
        return src not in (*_FLOATS, "s8", "u8")
    return src not in _FLOATS or weights not in _FLOATS


def _has_other_dynamic_scales(case: Case) -> bool:
    if "scale" not in case.tensors:
        return False
    is_static_too = any(entry.role == "dst" for entry in case.attrs.scales + case.attrs.zero_points)
    is_usual = case.tensors["dst"].dtype in SMALL_FLOATS and case.tensors["scale"].dtype in ("e8m0", "f8_e4m3")
    return is_static_too or not is_usual


def _float_has_zero_point(case: Case) -> bool:
    return any(
        entry.role != "dst" and DTYPES[case.tensors[entry.role].dtype].floating for entry in case.attrs.zero_points
    )


_EVERY_MASK = dict.fromkeys((*FACTORS, "dst"))

OPERATION = Operation(
    "matmul",
    "A batch of matrix products, whose factors may be quantised in groups.",
    formula=(
        "dst[b, m, n] = post_ops(sum(S[b, m, k] * W[b, k, n]) + bias[b, m, n]) / s_dst + zp_dst, "
        "where S = s_src * (src - zp_src) and W = s_weights * (weights - zp_weights)"
    ),
    example="matmul/src=f32:ab:2x3/weights=f32:ab:3x2/bias=f32:ab:1x2/dst=f32:ab:2x2",
    notes=(
        "A batch dim of 1 in src or the weights is repeated, and so is any dim of 1 in the bias. "
        "A mask names its tensor's own dims. Groups apply to those of its last two dims that the mask names, "
        "so that index k takes entry k // group. "
        "Integers are summed exactly, unless a scale or a zero point has groups or varies along k. "
        "All other sums are f32 in any order, under the bound of an inner product with a rounding more for each "
        "scale that may be applied inside the sum. With k = 0, the values of dst are left free. "
        "With the operand `scale`, s_dst is computed and stored there, from the largest magnitude A in each group, and "
        "dst saturates. In e8m0 it is P(A) / P(H), as in MX formats, where H is the highest value of dst's type and P "
        "rounds down to a power of two. In f8_e4m3 it is A / H within that type's positive range, or 1 where A is 0."
    ),
    reference=f"{__name__}_reference",
    operands=(
        In("src", "*b m k", broadcasts=True),
        In("weights", "*b k n", broadcasts=True),
        In("bias", "*b m n", needed=False, broadcasts=True, is_addend=True),
        Out("dst", "*b m n", derived=True),
        Out("scale", "*b m n", "the dynamic scales of dst, one a group", needed=False, dtype="e8m0", derived=True),
    ),
    parameters=(
        *_quantization_parameters("src", ((1, 32),)),
        *_quantization_parameters("weights", ((32, 1), (16, 1), (1, 16))),
        *_quantization_parameters("dst", ((1, 32),)),
        Choice(
            "runtime_axes", "the axes that run-time tensors need not share with other executions", "bmnk", RUNTIME_AXES
        ),
    ),
    attributes=Attributes(_EVERY_MASK, _EVERY_MASK, ("sum", "eltwise", "binary", "prelu")),
    axes="*b m n k",
    ranks=range(2, MAX_RANK + 1),
    slots=("src", "weights", "dst"),
    types=("f32", "bf16", "u8 s8 u8", "s8 s8 f32", "f32 s8 f32", "f32 u4 f32"),
    derive=_derived_dims,
    constraints=(
        shared.ALL_PRESENT,
        shared.NO_HOST_SCALARS,
        invalid("the ranks differ, or are below 2", _ranks_differ),
        invalid("src and the weights differ in k, or their batch dims do not broadcast", _factors_misfit),
        invalid("the dims of dst or of its dynamic scales do not follow from the factors'", _results_misfit),
        invalid("the bias does not broadcast to dst", _bias_misfits),
        invalid("a group does not divide its dim", _groups_do_not_divide),
        limit("beside run-time dims, a tensor is `any` or does not follow `runtime_axes`", _runtime_dims_disagree),
        limit("no accumulator is defined for these types", _has_no_accumulator),
        limit(
            "dynamic scales are not e8m0 or f8_e4m3, or dst has static ones or is not fp8 or fp4",
            _has_other_dynamic_scales,
        ),
        limit("a float factor has a zero point", _float_has_zero_point, on_attributes=True),
        shared.KNOWN_ATTRIBUTES,
        *shared.POST_OP_CONSTRAINTS,
    ),
)
