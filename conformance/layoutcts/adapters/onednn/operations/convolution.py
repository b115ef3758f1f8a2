"""Convolution and deconvolution in oneDNN."""

from collections.abc import Mapping
from functools import partial
from math import prod
from typing import NamedTuple

from layoutcts.adapters.onednn import passes
from layoutcts.adapters.onednn.binding import Binding
from layoutcts.adapters.onednn.calls import HINT, Call, descriptors, dim_array, enumerator, primitive_call
from layoutcts.adapters.onednn.importers import drivers
from layoutcts.adapters.onednn.importers.attribute_text import usual_mask
from layoutcts.adapters.onednn.importers.drivers import Chosen, Driver, Option, one_of
from layoutcts.adapters.onednn.importers.log_record import LogRecord
from layoutcts.adapters.onednn.importers.shape_text import (
    lettered_sizes,
    sane,
    spatial_text,
    strides_words,
)
from layoutcts.adapters.onednn.operations import products
from layoutcts.cases.case import Case
from layoutcts.cases.constraints import shapes_of
from layoutcts.cases.parameters import Params
from layoutcts.cases.windows import Window
from layoutcts.errors import UsageError
from layoutcts.formats.tags import Dims
from layoutcts.ops.contraction.convolution import channel_mask, grouped_dims, is_grouped
from layoutcts.plan.importers.problems import Uncheckable, check_multiply_adds

_DIRECT = {"convolution": 0x1, "deconvolution": 0xA}
_GEOMETRY = ("strides", "dilation", "pad_left", "pad_right")
_LOGGED_PASSES = {"forward_inference": "inference", "forward_scoring": "inference"}
_LETTERS = "ioksdp"  # src, dst, kernel, stride, dilation and left padding
_KEYS = ("g", "mb", "ic", "oc", *(letter + axis for axis in "dhw" for letter in _LETTERS))
_WINOGRAD = "Winograd's transform is outside the tolerance of a sum of products"


def _call(case: Case) -> Call:
    src, weights, bias, dst = descriptors(case, "src", "weights", "bias", "dst")
    algorithm = enumerator(f"{case.op}_direct", _DIRECT[case.op])
    # oneDNN reads an entry for each spatial dim of a tensor, even if that has the wrong rank.
    longest = max((len(tensor.dims) - 2 for tensor in case.tensors.values()), default=0)
    columns = (case.params[name] for name in _GEOMETRY)
    geometry = [dim_array((*values, *values[-1:] * (longest - len(values)))) for values in columns]
    if case.variant == "backward_data":
        return primitive_call(f"{case.op}_backward_data", algorithm, src, weights, dst, *geometry, HINT)
    if case.variant == "backward_weights":
        return primitive_call(f"{case.op}_backward_weights", algorithm, src, weights, bias, dst, *geometry, HINT)
    return primitive_call(f"{case.op}_forward", passes.kind_of(case), algorithm, src, weights, bias, dst, *geometry)


class _Layer(NamedTuple):
    groups: int  # 0 where the weights have no such dim
    batch: int
    inputs: int  # channels of all groups
    outputs: int
    src: Dims  # spatial
    dst: Dims
    windows: list[Window]


def _spatial_dim(op: str, sizes: Mapping[str, int]) -> tuple[int, int, Window]:
    """The sizes of src and dst and the window, from the letters of one dim. The right padding follows from them."""
    if not sizes.get("i") or not sizes.get("k") or not sizes.get("s", 1):
        raise UsageError("each spatial dim needs a size and a kernel, as in ih5kh3, and a stride above 0")
    window = Window(0, sizes["k"], sizes.get("s", 1), sizes.get("d", 0), sizes.get("p", 0), 0)
    source, step, span, left = sizes["i"], window.strides, window.span, window.pad_left
    if op == "convolution":
        target = sizes.get("o") or (source - span + 2 * left) // step + 1
        size, count = source, target
    else:
        target = sizes.get("o") or (source - 1) * step + span - 2 * left
        size, count = target, source
    if target < 1:
        raise UsageError("the kernel and the padding leave nothing of dst")
    padding = (count - 1) * step + span - size
    if sizes.get("o") and "p" not in sizes:
        left = max(padding, 0) // 2
    return source, target, window._replace(size=size, pad_left=left, pad_right=padding - left)


def _layer(op: str, text: str) -> _Layer:
    """From `g2mb1ic4oc6_ih5oh3kh3sh2dh0ph1n"name"`. A dim that is left out repeats the one before it."""
    sizes = lettered_sizes(text, _KEYS)
    groups, inputs, outputs = sizes.get("g", 0), sizes.get("ic", 0), sizes.get("oc", 0)
    if not inputs or not outputs:
        raise UsageError(f"a {op} needs both ic and oc, as in mb2ic16oc8ih5kh3")
    if groups and (inputs % groups or outputs % groups):
        raise UsageError(f"{groups} groups do not divide both ic and oc, which count the channels of all groups")
    dims: list[tuple[int, int, Window]] = []
    for axis in "dhw":
        if own := {letter: sizes[letter + axis] for letter in _LETTERS if letter + axis in sizes}:
            dims.append(_spatial_dim(op, own))
        else:
            dims += dims[-1:]
    if not dims:
        raise UsageError(f"a {op} needs a spatial dim, as in mb2ic16oc8ih5kh3")
    src, dst, windows = zip(*dims, strict=True)
    return _Layer(groups, sizes.get("mb", 2), inputs, outputs, src, dst, list(windows))


def _shapes(layer: _Layer) -> dict[str, Dims]:
    groups, kernel = layer.groups or 1, tuple(window.kernel for window in layer.windows)
    weights = (groups, layer.outputs // groups, layer.inputs // groups, *kernel)
    check_multiply_adds(layer.batch * prod(weights) * prod(window.count for window in layer.windows))
    return {
        "src": sane((layer.batch, layer.inputs, *layer.src)),
        "weights": sane(weights if layer.groups else weights[1:]),
        "dst": sane((layer.batch, layer.outputs, *layer.dst)),
    }


def _params(layer: _Layer) -> Params:
    return Params({name: tuple(getattr(window, name) for window in layer.windows) for name in _GEOMETRY})


def _from_options(op: str, layer: _Layer, chosen: Chosen) -> Case:
    if chosen["alg"] == "winograd":
        raise Uncheckable(_WINOGRAD)
    layer = layer._replace(batch=chosen["mb"] or layer.batch)
    tensors = products.tensors_from(chosen, _shapes(layer)) | products.bias_from(chosen, layer.outputs)
    return Case(op, chosen["dir"][0], tensors, params=_params(layer))


def _from_record(op: str, record: LogRecord) -> Case:
    if "winograd" in record.auxiliary.get("alg", ""):
        raise Uncheckable(_WINOGRAD)
    variant = _LOGGED_PASSES.get(record.propagation) or record.pass_among(
        "forward", "backward_data", "backward_weights"
    )
    layer = _layer(op, record.problem)
    shapes = _shapes(layer) | ({"bias": (layer.outputs,)} if record.has("bia") else {})
    tensors = {role: record.tensor(role[:3], dims) for role, dims in shapes.items()}
    return Case(op, variant, tensors, params=_params(layer))


def _words(case: Case) -> list[str]:
    src, weights, dst = (case.tensors[role] for role in products.ROLES)
    words = [products.direction_word(case), *products.type_words(case), *products.tag_words(case)]
    shapes = shapes_of(case)
    strides, dilation, left, _ = (case.params[name] for name in _GEOMETRY)
    spatial = spatial_text(i=src.dims[2:], o=dst.dims[2:], k=grouped_dims(shapes)[3:], s=strides, d=dilation, p=left)
    groups = f"g{weights.dims[0]}" if is_grouped(shapes) else ""
    problem = f"{groups}mb{src.dims[0]}ic{src.dims[1]}oc{dst.dims[1]}_{spatial}"
    return [*words, *(strides_words(src, weights, dst) if case.op == "convolution" else ()), problem]


def _mask_of_word(word: str, role: str, case: Case) -> int:
    return channel_mask(shapes_of(case)) if (word, role) == ("per_oc", "weights") else usual_mask(word, role, case)


def _binding(op: str, driver: str) -> Binding:
    meanings = {"direct": "direct", "auto": "direct", "wino": "winograd"}
    algorithms = meanings | {f"{op}_{name}": meaning for name, meaning in (meanings | {"winograd": "winograd"}).items()}
    options = {
        "dir": Option(one_of("direction", products.DIRECTIONS), "FWD_B"),
        **products.TYPE_OPTIONS,
        **products.LAYOUT_OPTIONS,
        "alg": Option(one_of("algorithm", algorithms), "direct"),
        **drivers.ATTRIBUTE_OPTIONS,
        "mb": Option(drivers.count, "0"),
    }
    reader = Driver(driver, options, drivers.LETTERED, partial(_layer, op), partial(_from_options, op), _mask_of_word)
    return Binding(
        op, _call, reader, op, partial(_from_record, op), _words, products.NUMBERING, products.gradient_limit
    )


BINDINGS = (_binding("convolution", "conv"), _binding("deconvolution", "deconv"))
