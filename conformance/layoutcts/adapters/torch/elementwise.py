"""Concat, shuffle, eltwise, PReLU and sum, with autograd for the backward passes."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from layoutcts.adapters.torch.steps import (
    ARITHMETIC,
    ELTWISE,
    Kernel,
    Operands,
    dequantized,
    finish,
    kernel_name,
    only_type,
    store,
    store_gradients,
    tracked,
)
from layoutcts.cases.case import NO_ATTRS, Case
from layoutcts.cases.operands import BACKWARD
from layoutcts.ops.movement.concat import sources_of
from layoutcts.runner.protocol import Unsupported

aten = torch.ops.aten

# The operators that have an algorithm's very meaning, and write into a given tensor.
_INTO: dict[str, Callable[[Tensor, float, float, Tensor], Tensor]] = {
    "relu": lambda x, a, b, out: aten.leaky_relu.out(x, a, out=out),
    "tanh": lambda x, a, b, out: torch.tanh(x, out=out),
    "elu": lambda x, a, b, out: aten.elu.out(x, a, out=out),
    "square": lambda x, a, b, out: torch.square(x, out=out),
    "abs": lambda x, a, b, out: torch.abs(x, out=out),
    "sqrt": lambda x, a, b, out: torch.sqrt(x, out=out),
    "soft_relu": lambda x, a, b, out: aten.softplus.out(x, a, out=out),
    "logistic": lambda x, a, b, out: torch.sigmoid(x, out=out),
    "exp": lambda x, a, b, out: torch.exp(x, out=out),
    "gelu_tanh": lambda x, a, b, out: aten.gelu.out(x, approximate="tanh", out=out),
    "log": lambda x, a, b, out: torch.log(x, out=out),
    "gelu_erf": lambda x, a, b, out: aten.gelu.out(x, out=out),
    "round": lambda x, a, b, out: torch.round(x, out=out),
    "mish": lambda x, a, b, out: aten.mish.out(x, out=out),
}
# `clamp` passes a gradient at both of its ends, and `hardtanh` at neither.
_DIFFERENTIATED: dict[str, Callable[[Tensor, float, float], Tensor]] = {
    **ELTWISE,
    "clip": lambda x, a, b: torch.where(x > a, x.clamp(max=b), a),
    "clip_v2": lambda x, a, b: aten.hardtanh(x, a, b),
    "hardsigmoid": lambda x, a, b: functional.hardtanh(x * a + b, 0, 1),
    "hardswish": lambda x, a, b: x * functional.hardtanh(x * a + b, 0, 1),
}
_FROM_RESULT: dict[str, Callable[[Tensor, Tensor, float, float], Tensor]] = {
    "relu": lambda dy, y, a, b: aten.leaky_relu_backward(dy, y, a, True),
    "tanh": lambda dy, y, a, b: aten.tanh_backward(dy, y),
    "elu": lambda dy, y, a, b: aten.elu_backward(dy, a, 1, 1, True, y),
    "sqrt": lambda dy, y, a, b: dy / (2 * y),
    "logistic": lambda dy, y, a, b: aten.sigmoid_backward(dy, y),
    "exp": lambda dy, y, a, b: dy * y,
    "clip_v2": lambda dy, y, a, b: aten.hardtanh_backward(dy, y, a, b),
}


def _named(name: str, is_direct: bool, run: Callable[[bool, Case, Operands], object]) -> Kernel:
    return Kernel(kernel_name(name, is_direct), partial(run, is_direct))


def _concat(case: Case, operands: Operands) -> None:
    axis, roles = case.params["axis"], sources_of(case)
    if case.attrs != NO_ATTRS:
        finish(case, operands, torch.cat([dequantized(case, operands, role) for role in roles], axis))
    elif only_type(case):
        torch.cat([operands[role] for role in roles], axis, out=operands["dst"])
    else:
        store(operands["dst"], torch.cat([operands[role] for role in roles], axis))


def concat(case: Case) -> Kernel:
    """A probe would give dst a single element too."""
    return Kernel(kernel_name("cat", case.attrs == NO_ATTRS), _concat, probed=False)


def _shuffle(is_native: bool, case: Case, operands: Operands) -> None:
    source, target = (operands[role] for role in case.tensors)
    axis, size = case.params["axis"], case.params["group_size"]
    groups = size if case.variant == BACKWARD else source.shape[axis] // size
    if is_native:
        store(target, torch.channel_shuffle(source, groups))
    else:
        store(target, source.unflatten(axis, (groups, -1)).transpose(axis, axis + 1).flatten(axis, axis + 1))


def shuffle(case: Case) -> Kernel:
    dims = next(iter(case.tensors.values())).dims
    if 0 in dims:
        raise Unsupported("PyTorch cannot cut an empty tensor into groups")
    is_native = case.params["axis"] == 1 and len(dims) > 2 and only_type(case) in (*ARITHMETIC, "s32", "s8", "u8")
    return Kernel("channel_shuffle" if is_native else "transpose", partial(_shuffle, is_native), probed=False)


def _eltwise(is_direct: bool, case: Case, operands: Operands) -> None:
    algorithm, alpha, beta = (case.params[name] for name in ("algorithm", "alpha", "beta"))
    if is_direct:
        _INTO[algorithm](operands["src"], alpha, beta, operands["dst"])
    elif case.variant != BACKWARD:
        finish(case, operands, ELTWISE[algorithm](operands["src"].float(), alpha, beta))
    elif case.params["use_dst"]:
        gradient = _FROM_RESULT[algorithm](operands["diff_dst"].float(), operands["dst"].float(), alpha, beta)
        store(operands["diff_src"], gradient)
    else:
        src = tracked(operands["src"].float())
        result = _DIFFERENTIATED[algorithm](src, alpha, beta)
        if algorithm == "hardswish":
            # Autograd would multiply each factor of our product by diff_dst, and round more often than the formula.
            store(operands["diff_src"], operands["diff_dst"].float() * torch.autograd.grad(result.sum(), src)[0])
        else:
            store_gradients(result, operands["diff_dst"], {"src": src}, operands)


def eltwise(case: Case) -> Kernel:
    if case.attrs.scales or case.attrs.zero_points:
        raise Unsupported("PyTorch's functions of one element take no scales or zero points")
    algorithm = case.params["algorithm"]
    if case.variant == BACKWARD:
        return Kernel(f"{algorithm}_backward", partial(_eltwise, False))
    return _named(algorithm, algorithm in _INTO and only_type(case) in ARITHMETIC, _eltwise)


def _prelu(is_direct: bool, case: Case, operands: Operands) -> None:
    """`functional.prelu` takes weights by channel alone, and hands them to this operator, which takes any."""
    inputs = {role: operands[role] if is_direct else operands[role].float() for role in ("src", "weights")}
    if case.variant != BACKWARD:
        store(operands["dst"], aten._prelu_kernel(*inputs.values()))
        return
    inputs = {role: tracked(tensor) for role, tensor in inputs.items()}
    store_gradients(aten._prelu_kernel(*inputs.values()), operands["diff_dst"], inputs, operands)


def prelu(case: Case) -> Kernel:
    """In a narrow type, PyTorch rounds each term of the weights' gradient."""
    if case.variant == BACKWARD:
        return _named("prelu_backward", only_type(case) == "f32", _prelu)
    return _named("prelu", only_type(case) in ARITHMETIC, _prelu)


def _sum(is_direct: bool, case: Case, operands: Operands) -> None:
    factors = case.params["factors"]
    if is_direct:
        torch.add(operands["src"], operands["src1"], alpha=factors[1], out=operands["dst"])
        return
    terms = [operands[role].float() * factor for role, factor in zip(sources_of(case), factors, strict=True)]
    store(operands["dst"], torch.stack(terms).sum(0))


def total(case: Case) -> Kernel:
    factors = case.params["factors"]
    return _named("add", len(factors) == 2 and factors[0] == 1 and only_type(case) == "f32", _sum)
