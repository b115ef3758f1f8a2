"""A sample that also gives its gradients, and takes each incoming gradient as one more argument."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from layoutcts.arrays.array_views import DENSE, View, laid_out
from layoutcts.arrays.frameworks import TorchArrays, window
from layoutcts.arrays.subjects import Array, Sample, leaves


def dense_tensors(arrays: Sequence[Array], device: str = "cpu") -> list[Any]:
    import torch

    place = device if device.startswith("cuda") else "cpu"
    return [torch.tensor(array.values).to(place, getattr(torch, array.element.library_name)) for array in arrays]


def _averaged_where_shared(gradient: Any, view: View) -> Any:
    """Autograd may split a gradient in any way among elements that share memory. Only their mean is defined."""
    if gradient is None or view == DENSE:
        return gradient
    where = laid_out(view, tuple(gradient.shape))
    places = window(np.arange(where.size), where)
    element, values = TorchArrays().read(gradient)
    sums = np.zeros(where.size, np.result_type(values, np.float64))
    np.add.at(sums, places, values)
    counts = np.bincount(places.reshape(-1))
    return dense_tensors([Array("", element, sums[places] / counts[places])])[0]


def with_gradients(sample: Sample, fixed: Sequence[int] = (), device: str = "cpu") -> Sample:
    """Its result holds the function's own, and the gradient of each float argument that is not `fixed`."""
    import torch

    count = len(sample.arrays)
    varying = [position for position, array in enumerate(sample.arrays) if array.element.eps and position not in fixed]
    names = [array.name for array in sample.arrays]
    keys = [f"gradient of {names[position]}" for position in varying]

    def forward(tensors: Sequence[Any]) -> tuple[Any, dict[str, Any]]:
        for position in varying:
            tensors[position].requires_grad_()
        result = sample.call(tensors[:count])
        tracked = {path: leaf for path, leaf in leaves(result) if getattr(leaf, "requires_grad", False)}
        if not tracked:
            raise ValueError("no result has a gradient")
        return result, tracked

    def call(views: Sequence[View], tensors: Sequence[Any]) -> dict[str, Any]:
        result, tracked = forward(tensors)
        inputs = [tensors[position] for position in varying]
        gradients = torch.autograd.grad(list(tracked.values()), inputs, tensors[count:], allow_unused=True)
        averaged = map(_averaged_where_shared, gradients, (views[position] for position in varying))
        return {"forward": result, **dict(zip(keys, averaged, strict=True))}

    unshared_call = partial(call, (DENSE,) * count)

    try:
        tracked = forward(dense_tensors(sample.arrays, device))[1]
    except Exception:
        return sample._replace(call=unshared_call)  # which raises again, where that is recorded
    generator, incoming = np.random.default_rng(0), []
    for number, leaf in enumerate(tracked.values()):
        if not leaf.numel():
            return sample._replace(call=lambda tensors: None)
        element = TorchArrays().read(leaf).element
        values = element.rounded(generator.integers(-200, 200, tuple(leaf.shape)) / 100)
        incoming.append(Array("incoming_gradient" + f"_{number}" * (len(tracked) > 1), element, values))

    inputs = ", ".join(names[position] for position in varying)
    definition = (
        f"def with_gradients({', '.join(names)}, *incoming):\n"
        f"    inputs = [each.requires_grad_() for each in [{inputs}]]\n"
        f"    result = {sample.text(names)}\n"
        f"    outputs = [{', '.join(f'result{path}' for path in tracked)}]\n"
        f"    gradients = torch.autograd.grad(outputs, inputs, incoming, allow_unused=True)\n"
        f"    return {{'forward': result, **dict(zip({keys}, gradients))}}"
    )
    reference, reference_text = sample.reference, sample.reference_text
    return Sample(
        (*sample.arrays, *incoming),
        unshared_call,
        lambda names: f"with_gradients({', '.join(names)})",
        (*sample.preamble, definition),
        reference and (lambda tensors: reference(tensors[:count])),
        reference_text and (lambda names: reference_text(names[:count])),
        sample.may_write_inputs,
        lambda views: partial(call, views),
        unreferenced=("result['gradient",),
    )
