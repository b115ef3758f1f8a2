"""Layer, group and batch normalisation in oneDNN."""

from functools import partial
from math import prod
from typing import Any, NamedTuple

from layoutcts.adapters.onednn import calls, passes
from layoutcts.adapters.onednn.binding import Binding
from layoutcts.adapters.onednn.calls import HINT, NULL, Argument, Call, descriptors, enumerator, primitive_call
from layoutcts.adapters.onednn.importers import drivers
from layoutcts.adapters.onednn.importers.attribute_text import usual_mask
from layoutcts.adapters.onednn.importers.drivers import Chosen, Driver, Option, one_of, several
from layoutcts.adapters.onednn.importers.log_record import LogRecord
from layoutcts.adapters.onednn.importers.shape_text import (
    lettered_texts,
    one_shape,
    sane,
    spatial_sizes,
    spatial_text,
    strides_words,
    tag_of,
    tensor_of,
)
from layoutcts.cases.case import WORKSPACE, Case
from layoutcts.cases.operands import BACKWARD, FORWARD
from layoutcts.cases.parameters import Params, parse_number, parse_whole, value_text
from layoutcts.cases.registry import operation
from layoutcts.errors import UsageError
from layoutcts.formats.dtypes import DTYPES
from layoutcts.formats.tags import Dims
from layoutcts.formats.tensor import ANY, Tensor, dense, dims_text
from layoutcts.runner.protocol import Unsupported

_MOST_ELEMENTS_AT_RANK_2 = 4096  # of a group normalisation, whose time grows with their square
_FLAG_BITS = {"G": 0x1, "C": 0x2, "H": 0x4, "R": 0x8, "A": 0x10, "M": 0x20}
_LETTERS = {"layer_norm": "GCHM", "group_norm": "GCH", "batch_norm": "GCHRA"}
_FAR_STRIDE = 2**28
_STATISTICS = ("mean", "variance")
_INPUT_VECTORS, _GRADIENT_VECTORS = ("scale", "shift"), ("diff_scale", "diff_shift")
_VECTORS = _INPUT_VECTORS + _GRADIENT_VECTORS
_FORWARD_DATA, _BACKWARD_DATA = ("src", "dst"), ("src", "diff_dst", "diff_src")
# The pass, and whether it gives the gradients of the scale and the shift.
_DIRECTIONS = {word: (variant, False) for word, variant in passes.DIRECTIONS.items()} | {"BWD_DW": (BACKWARD, True)}

Problem = tuple[Dims, dict[str, Any]]  # the dims of src, and the parameters that are not flags


def _is_full_backward(case: Case) -> bool:
    return "diff_scale" in case.tensors or "diff_shift" in case.tensors


def _flags(case: Case) -> str:
    is_set = {
        "G": case.params["global_stats"],
        "C": "scale" in case.tensors,
        "H": ("diff_shift" if case.variant == BACKWARD else "shift") in case.tensors,
        "R": case.params.get("fused") == "relu",
        "A": case.params.get("fused") == "add_relu",
        "M": case.params.get("rms"),
    }
    return "".join(letter for letter in _FLAG_BITS if is_set[letter])


def _side_dims(op: str, dims: Dims, params: Params) -> dict[str, Dims]:
    channels = dims[-1:] if op == "layer_norm" else dims[1:2]
    statistics = {"layer_norm": dims[:-1], "group_norm": (dims[0], params.get("groups", 1))}.get(op, channels)
    return dict.fromkeys(_STATISTICS, statistics) | dict.fromkeys(_VECTORS, channels)


def _vector_type(case: Case, *roles: str) -> str:
    """That of a scale and a shift, or of their gradients. Only layer normalisation lets it be chosen."""
    types = [case.tensors[role].dtype for role in roles if role in case.tensors]
    return types[0] if types and case.op == "layer_norm" else "f32"


def _given_statistics(case: Case) -> list[str]:
    return [role for role in _STATISTICS if role in case.tensors and case.tensors[role].format != ANY]


def _check_implied_tensors(case: Case) -> None:
    """The call describes few of the tensors, and oneDNN fixes the others. So it can neither take nor refuse others."""
    tensors, op = case.tensors, operation(case.op)
    data = [tensors.get(role) for role in (_BACKWARD_DATA if case.variant == BACKWARD else _FORWARD_DATA)]
    if len({tensor and tensor.dims for tensor in data}) > 1 or not data[0] or len(data[0].dims) < 2:
        return
    for operand in op.operands:
        if callable(operand.needed) and operand.is_needed(case) != (operand.role in tensors):
            raise Unsupported(f"oneDNN's flags decide whether there is a {operand.role}")
    if case.variant == BACKWARD and ("scale" in tensors) != ("diff_scale" in tensors):
        raise Unsupported("oneDNN's flags tie diff_scale to scale")
    if case.variant == BACKWARD and "shift" in tensors and tensors["shift"].format == ANY:
        raise Unsupported("oneDNN's backward pass takes no shift, so it chooses no layout for one")
    if case.variant == BACKWARD and WORKSPACE in tensors and max(data[0].strides, default=0) >= _FAR_STRIDE:
        raise Unsupported("the forward pass that fills the workspace would need a dst as far spread as src")
    fixed = {role: dense("f32", dims) for role, dims in _side_dims(case.op, data[0].dims, case.params).items()}
    for pair in (_INPUT_VECTORS, _GRADIENT_VECTORS):
        fixed |= {role: fixed[role]._replace(dtype=_vector_type(case, *pair)) for role in pair}
    if case.op == "layer_norm" and (given := _given_statistics(case)):
        fixed |= dict.fromkeys(_STATISTICS, tensors[given[0]])
    for role, tensor in (fixed | dict.fromkeys(("src1", "diff_src1"), data[1] or data[0])).items():
        if tensors.get(role, tensor) not in (tensor, Tensor(tensor.dtype, ANY, tensor.dims)):
            raise Unsupported(f"oneDNN fixes the type and the layout of {role}")


def _forward_of(case: Case) -> Case | None:
    """The hint for a backward pass. It is given the statistics, so that its relu cuts where the case's does."""
    if operation(case.op).validity(case).must_refuse:
        return None
    src = case.tensors["src"]
    kept = {role: tensor for role, tensor in case.tensors.items() if not role.startswith("diff_")}
    params = Params({**case.params, "global_stats": case.params["global_stats"] or WORKSPACE in kept})
    return Case(case.op, FORWARD, {"src": src, "dst": Tensor(src.dtype, ANY, src.dims), **kept}, params=params)


def _type_argument(case: Case, *roles: str) -> Argument:
    name = _vector_type(case, *roles)
    return enumerator(name, DTYPES[name].code)


def _check_time(case: Case) -> None:
    """The smaller ones still run, and show what is wrong with that rank."""
    src = case.tensors.get("src")
    if case.op == "group_norm" and src and len(src.dims) == 2 and prod(src.dims) > _MOST_ELEMENTS_AT_RANK_2:
        raise Unsupported("oneDNN documents no group normalisation of rank 2, and takes minutes over a large one")


def _call(case: Case) -> Call:
    _check_implied_tensors(case)
    _check_time(case)
    name, is_backward = f"{case.op}alization", case.variant == BACKWARD
    own = [calls.dim(case.params["groups"])] if case.op == "group_norm" else []
    suffix = ""
    if case.op == "layer_norm":
        suffix = "_v2"
        own = descriptors(case, *_given_statistics(case)[:1]) or [NULL]
        if is_backward:
            own.append(_type_argument(case, *_GRADIENT_VECTORS))
        own.append(_type_argument(case, *_INPUT_VECTORS))
    own += [calls.real(case.params["eps"]), calls.integer(sum(_FLAG_BITS[letter] for letter in _flags(case)))]
    if not is_backward:
        tensors = descriptors(case, "src", "dst")
        return primitive_call(f"{name}_forward", passes.kind_of(case), *tensors, *own, suffix=suffix)
    kind = calls.BACKWARD if _is_full_backward(case) else calls.BACKWARD_DATA
    tensors = descriptors(case, "diff_src", "diff_dst", "src")
    return primitive_call(f"{name}_backward", kind, *tensors, *own, HINT, suffix=suffix, hint=_forward_of(case))


class _Described(NamedTuple):
    """A problem as benchdnn and the logs give it."""

    direction: tuple[str, bool]
    flags: str
    src: Tensor
    dst: Tensor  # or its gradient
    diff_src: Tensor
    statistics: Tensor | None = None
    vector_type: str = "f32"


def _case(op: str, given: _Described, numbers: dict[str, Any]) -> Case:
    (variant, has_gradients), flags, src, dst, diff_src, statistics, vector_type = given
    if len(src.dims) < 2:
        raise UsageError("a normalisation needs at least two dims")
    params = {**numbers, "global_stats": "G" in flags}
    if op == "layer_norm":
        params["rms"] = "M" in flags
    if op == "batch_norm":
        params["fused"] = "add_relu" if "A" in flags else "relu" if "R" in flags else "none"
    case = Case(op, variant, {}, params=Params(params))
    dims = _side_dims(op, src.dims, case.params)
    tensors = {"src": src, "dst": dst, "diff_dst": dst, "diff_src": diff_src, "src1": dst, "diff_src1": dst}
    tensors |= dict.fromkeys(_STATISTICS, statistics or dense("f32", dims["mean"]))
    tensors |= dict.fromkeys(_VECTORS, dense(vector_type, dims["scale"]))
    wanted = {"scale": "C" in flags, "diff_scale": "C" in flags and has_gradients}
    wanted |= {"shift": "H" in flags, "diff_shift": "H" in flags and has_gradients}
    present = [
        operand.role
        for operand in operation(op).operands
        if operand.is_in(variant) and not operand.opaque and wanted.get(operand.role, operand.is_needed(case))
    ]
    return case._replace(tensors={role: tensors[role] for role in present})


def _problem(op: str, text: str) -> Problem:
    """A log does not show eps, and then it is benchdnn's default."""
    if op == "layer_norm":
        return one_shape(text), {}
    keys = ("mb", "ic", "id", "ih", "iw", "eps")
    texts = lettered_texts(text, ("g", *keys) if op == "group_norm" else keys)
    numbers: dict[str, Any] = {"eps": parse_number(texts.pop("eps"))} if "eps" in texts else {}
    sizes = {key: parse_whole(number, 0, 2**31) for key, number in texts.items()}
    if "ic" not in sizes or (op == "group_norm" and "g" not in sizes):
        raise UsageError("the problem needs ic, and with groups g, as in g2mb2ic8ih5")
    numbers |= {"groups": sizes["g"]} if op == "group_norm" else {}
    return sane((sizes.get("mb", 2), sizes["ic"], *spatial_sizes(sizes, "i"))), numbers


def _letters(op: str, text: str) -> str:
    """Releases before 3.0 write S for a scale and a shift."""
    letters = "" if text == "none" else text.replace("S", "CH")
    if not set(letters) <= set(_LETTERS[op]):
        raise UsageError(f"expected flags from {_LETTERS[op]}, not {text[:40]!r}")
    return letters


def _two_tags(text: str) -> tuple[str, ...]:
    return several(drivers.tag, 2)(text if ":" in text else f"{text}:{ANY}")


def _from_options(op: str, problem: Problem, chosen: Chosen) -> Case:
    dims = sane((chosen.get("mb") or problem[0][0], *problem[0][1:]))
    strides = chosen.get("strides", ((), ()))
    src, dst = (tensor_of(chosen["dt"][side], chosen["tag"][side], dims, strides[side]) for side in (0, 1))
    if chosen["inplace"]:
        dst = drivers.in_place_of(src, dst)
    elif chosen["dir"][0] == BACKWARD and dst.format == ANY:
        dst = src._replace(dtype=dst.dtype)
    statistics = tensor_of("f32", chosen["stat_tag"], dims[:-1]) if "stat_tag" in chosen and dims[:-1] else None
    given = _Described(chosen["dir"], chosen["flags"], src, dst, src, statistics, chosen.get("ss_dt", "f32"))
    return _case(op, given, problem[1]).with_setup(inplace=chosen["inplace"])


def _from_record(op: str, record: LogRecord) -> Case:
    (dims, numbers), variant = _problem(op, record.problem), passes.of_record(record)
    if record.has("data"):
        src = record.tensor("data", dims)
        dst = diff_src = record.tensor("diff", dims) if variant == BACKWARD else src
    else:
        src, dst = record.tensor("src", dims), record.tensor("dst", dims)
        diff_src = record.tensor("diff_src", dims) if record.has("diff_src") else src
    statistics = record.tensor("stats", dims[:-1]) if record.has("stats") else None
    vector = record.descriptor("scale") or record.descriptor("shift")
    direction, flags = (variant, record.propagation == "backward"), _letters(op, record.value("flags"))
    vector_type = drivers.dtype(vector["dtype"]) if vector else "f32"
    return _case(op, _Described(direction, flags, src, dst, diff_src, statistics, vector_type), numbers)


def _words(case: Case) -> list[str]:
    src, dst = case.tensors["src"], case.tensors["diff_dst" if case.variant == BACKWARD else "dst"]
    wanted = case.variant, _is_full_backward(case)
    direction = next(word for word, meaning in _DIRECTIONS.items() if meaning == wanted)
    words = [f"--dir={direction}", f"--flags={_flags(case)}"]
    problem = f"mb{src.dims[0]}ic{src.dims[1]}{spatial_text(i=src.dims[2:])}eps{value_text(case.params['eps'])}"
    if case.op == "batch_norm":
        return [*words, f"--dt={src.dtype}", f"--tag={tag_of(src)}", *strides_words(src, dst), problem]
    words += [f"--dt={src.dtype}:{dst.dtype}", f"--tag={tag_of(src)}:{tag_of(dst)}"]
    if case.op == "group_norm":
        return [*words, f"g{case.params['groups']}{problem}"]
    words += [f"--stat_tag={tag_of(case.tensors['variance'])}"] if "variance" in case.tensors else []
    return [*words, f"--ss_dt={_vector_type(case, *_VECTORS)}", dims_text(src.dims)]


def _last_dim_is_channels(word: str, role: str, case: Case) -> int:
    return 1 << len(case.tensors["src"].dims) - 1 if word == "per_oc" else usual_mask(word, role, case)


def _binding(op: str, driver_name: str, own_options: dict[str, Option]) -> Binding:
    options = {
        "dir": Option(one_of("direction", _DIRECTIONS), "FWD_D"),
        "dt": Option(several(drivers.dtype, 2, or_one=True), "f32"),
        "tag": Option(_two_tags, "abx"),
        **own_options,
        "flags": Option(partial(_letters, op)),
        **drivers.ATTRIBUTE_OPTIONS,
        "inplace": Option(drivers.truth, "false"),
        # These choose benchdnn's data and how it compares results.
        **dict.fromkeys(("check-alg", "debug-check-ws"), Option(str)),
    }
    form, mask = (drivers.ONE_SHAPE, _last_dim_is_channels) if op == "layer_norm" else (drivers.LETTERED, usual_mask)
    driver = Driver(driver_name, options, form, partial(_problem, op), partial(_from_options, op), mask)
    return Binding(op, _call, driver, f"{op}alization", partial(_from_record, op), _words)


_BATCH = {"mb": Option(drivers.count, "0")}

BINDINGS = (
    _binding("layer_norm", "lnorm", {"stat_tag": Option(drivers.tag, ANY), "ss_dt": Option(drivers.dtype, "f32")}),
    _binding("batch_norm", "bnorm", {"strides": Option(several(drivers.strides, 2)), **_BATCH}),
    _binding("group_norm", "gnorm", _BATCH),
)
