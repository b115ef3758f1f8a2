"""Hypotheses: the kernel solved another problem, with a wrong broadcast, type or attribute."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from layoutcts.cases.case import Case, PostOp, quantization_dims
from layoutcts.cases.registry import operation
from layoutcts.formats.dtypes import DTYPES
from layoutcts.formats.numerics import Codes, decode, encode
from layoutcts.triage.diagnosis.scene import Explanation, Inputs, Scene

_Guess = tuple[str, Case | None, Inputs]  # what happened, and the problem and the inputs that it amounts to


def _findings(scene: Scene, hypothesis: str, guesses: Iterator[_Guess]) -> Iterator[Explanation]:
    for attempts, (text, case, inputs) in enumerate(guesses, 1):
        fits_here = scene.fits(case, inputs, attempts=attempts)
        if fits_here and all(other.fits(case, inputs) for other in scene.other_wrong_outputs):
            yield Explanation(hypothesis, text)


def _shaped_inputs(scene: Scene) -> dict[str, Codes]:
    """Scales and zero points get the dims that they vary along."""
    shaped = {role: codes for role, codes in scene.inputs.items() if role != scene.role}
    for kind in ("scales", "zero_points"):
        for role, mask, _ in getattr(scene.case.attrs, kind):
            shaped[f"{kind}_{role}"] = shaped[f"{kind}_{role}"].reshape(quantization_dims(scene.case, kind, role, mask))
    return shaped


def _broadcasts(scene: Scene) -> Iterator[_Guess]:
    for role, codes in _shaped_inputs(scene).items():
        varying = [dim for dim, size in enumerate(codes.shape) if size > 1]
        for dims in [[dim] for dim in varying] + [varying] * (len(varying) > 1):
            first = codes[tuple(slice(1 if dim in dims else None) for dim in range(codes.ndim))]
            along = f"dim {dims[0]}" if len(dims) == 1 else "every dim"
            repeated = np.broadcast_to(first, codes.shape).reshape(scene.inputs[role].shape)
            yield f"{role} was broadcast along {along}, where only its index 0 was read", None, {role: repeated}
        if codes.ndim == len(scene.dims) and codes.shape == scene.inputs[role].shape:
            for own, other in permutations(range(codes.ndim), 2):
                if codes.shape[other] == 1 < scene.dims[other] <= codes.shape[own]:
                    moved = codes.swapaxes(own, other).take(range(scene.dims[other]), other)
                    text = f"the wrong dim of {role} was broadcast: it varied along dim {other} instead of dim {own}"
                    yield text, None, {role: moved}


def wrong_broadcast(scene: Scene) -> Iterator[Explanation]:
    return _findings(scene, "broadcast", _broadcasts(scene))


def _may_have_been_ignored(scene: Scene, role: str) -> bool:
    """Small integers that are read as floats are next to zero, so losing their effect in any way looks the same."""
    return scene.fits(inputs={role: np.zeros_like(scene.inputs[role])})


def _types(scene: Scene) -> Iterator[_Guess]:
    for role, tensor in scene.case.tensors.items():
        if role == scene.role or (role in scene.inputs and not _may_have_been_ignored(scene, role)):
            for other in DTYPES.values():
                if other.bits == DTYPES[tensor.dtype].bits and other.name != tensor.dtype:
                    verb = "written" if role == scene.role else "read"
                    retyped = scene.case.with_tensor(role, tensor._replace(dtype=other.name))
                    yield f"{role} was {verb} as {other.name} instead of {tensor.dtype}", retyped, {}


def wrong_type(scene: Scene) -> Iterator[Explanation]:
    # A wrong type often makes NaN of everything, but so does any overflow: one value throughout tells nothing.
    if scene.actual.size == 1 or (scene.actual != scene.actual[:1]).any():
        yield from _findings(scene, "type", _types(scene))


def _attributes(scene: Scene) -> Iterator[_Guess]:
    attrs = scene.case.attrs
    for role, _, _ in attrs.scales:
        dtype = DTYPES[scene.tensors[f"scales_{role}"].dtype]
        scales = decode(scene.inputs[f"scales_{role}"], dtype, np.float32)
        for how, power in (("ignored", 0), ("applied twice", 2), ("inverted", -1)):
            yield f"the scale of {role} was {how}", None, {f"scales_{role}": encode(scales**power, dtype)}
    for role, _, _ in attrs.zero_points:
        name = f"zero_points_{role}"
        yield f"the zero point of {role} was ignored", None, {name: np.zeros_like(scene.inputs[name])}
    for index, post_op in enumerate(attrs.post_ops):
        without = (*attrs.post_ops[:index], PostOp("linear", 1), *attrs.post_ops[index + 1 :])
        case = scene.case._replace(attrs=attrs._replace(post_ops=without))
        yield f"post-op {index} ({post_op.name}) was skipped", case, {}
    for role in operation(scene.case.op).addends:
        if role in scene.inputs:
            yield f"the {role} was left out", None, {role: np.zeros_like(scene.inputs[role])}


def wrong_attribute(scene: Scene) -> Iterator[Explanation]:
    return _findings(scene, "attribute", _attributes(scene))
