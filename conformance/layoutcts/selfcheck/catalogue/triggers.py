"""The words that triggers are written in."""

from math import prod

from layoutcts.cases.case import NO_ATTRS, Case
from layoutcts.formats.tags import Dims, is_plain, row_major, tag_blocks
from layoutcts.formats.tensor import STRIDED, Tensor

INT8 = ("s8", "u8")


def types(case: Case, *roles: str) -> tuple[str, ...]:
    """Of some roles, or of all."""
    return tuple([case.tensors[role].dtype for role in roles or case.tensors])


def only(case: Case, dtype: str) -> bool:
    return all(tensor.dtype == dtype for tensor in case.tensors.values())


def tag(tensor: Tensor) -> str:
    """Empty for a view or a strided tensor, which fast kernels turn away."""
    return "" if tensor.format == STRIDED or tensor.is_view else tensor.format


def tags(case: Case, *roles: str) -> tuple[str, ...]:
    return tuple([tag(case.tensors[role]) for role in roles or case.tensors])


def dims(case: Case, role: str = "dst") -> Dims:
    return case.tensors[role].dims


def count(case: Case, role: str = "dst") -> int:
    return prod(case.tensors[role].dims)


def bare(case: Case) -> bool:
    return case.attrs == NO_ATTRS


def post_ops(case: Case) -> tuple[str, ...]:
    return tuple([post_op.name for post_op in case.attrs.post_ops])


def scale_mask(case: Case, role: str) -> int | None:
    return next((entry.mask for entry in case.attrs.scales if entry.role == role), None)


def plain(tensor: Tensor) -> bool:
    return bool(tag(tensor)) and is_plain(tensor.format)


def all_row_major(case: Case) -> bool:
    return all(tag(tensor) == row_major(len(tensor.dims)) for tensor in case.tensors.values())


def flat(case: Case) -> bool:
    """All operands have one plain layout and one shape, so that a single loop serves."""
    dst = case.tensors["dst"]
    return plain(dst) and all(tensor[1:] == dst[1:] for tensor in case.tensors.values())


def tails(tensor: Tensor) -> Dims:
    """The dims that end in a partly filled block."""
    blocks = tag_blocks(tensor.format) if tag(tensor) else ()
    return tuple([dim for dim, block in enumerate(blocks) if tensor.dims[dim] % block])


def kept(case: Case, operand: Tensor | None) -> Dims | None:
    """The dims along which a broadcast operand varies. None if it is absent, or not broadcast."""
    if operand is None or operand.dims == dims(case):
        return None
    return tuple([dim for dim, size in enumerate(operand.dims) if size > 1])


def src1_keeps(case: Case, *wanted: int) -> bool:
    """Whether src1 alone is broadcast, and varies along just these dims."""
    return kept(case, case.tensors["src1"]) == wanted and dims(case, "src") == dims(case)
