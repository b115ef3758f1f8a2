"""Named facts about a case, read from its id alone. docs/formats.md has the table.

Users' files hold these names, so one may be added, but none may change its meaning.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache, partial
from typing import NamedTuple

from layoutcts.cases.case import Attrs, Setup, post_op_kind, post_op_tensors
from layoutcts.cases.ids import Fields, parse_id, tensor_fields
from layoutcts.cases.operation import Operation
from layoutcts.cases.parameters import Parameter, value_text
from layoutcts.cases.registry import operation, operation_names
from layoutcts.cases.tensor_features import (
    ALONG_AXIS,
    NONE,
    OF_A_TENSOR,
    Aspect,
    Kind,
    Reader,
    Value,
    Values,
    letters_of,
)
from layoutcts.errors import UsageError, unknown
from layoutcts.formats.tags import Dims
from layoutcts.formats.tensor import STRIDED, Tensor, dims_text

Parts = tuple[tuple[str, Aspect], ...]  # of an id: a field's key, and what of it

POST, TENSOR = "post", "tensor"  # subjects that stand for several tensors
_MODIFIER = re.compile(":(strides|off|lo|hi|runtime)([0-9x]*)")


class Feature(NamedTuple):
    name: str
    kind: Kind
    values: Callable[[Fields], Values]
    # Cases that agree in these parts of their ids have the same values. Empty for `tensor.*`, which joins others.
    reads: Parts
    of_tensor: Callable[[Tensor], Value | Values] | None = None  # where one role's tensor is all that it reads


@lru_cache(maxsize=1 << 16)
def aspect_of(text: str, aspect: Aspect) -> str:
    """A part of a tensor's text. `ones` tells which dims are 0, 1 or more; a dense tensor's `pattern` adds its tag."""
    if aspect == "whole":
        return text
    if aspect == "layout":
        return text.partition(":")[2]
    dtype, tag, dims, *modifiers = f"{text}::".split(":")
    if aspect == "pattern":
        return text if modifiers[0] or tag.startswith(STRIDED) else f"{tag}:{_with_twos(dims)}"
    if aspect == "ones":
        return _with_twos(dims)
    return {"dtype": dtype, "format": tag, "dims": dims}[aspect]


@lru_cache(maxsize=8192)
def _with_twos(dims: str) -> str:
    return dims_text(tuple(min(size, 2) for size in _numbers(dims)))


@lru_cache(maxsize=8192)
def _numbers(text: str) -> Dims:
    return tuple(map(int, text.split("x"))) if text else ()


@lru_cache(maxsize=1024)
def tensor_in_id(text: str) -> Tensor:
    """From the text in an id that we wrote. `parse_tensor` also checks it, which takes ten times as long."""
    dtype, layout, *rest = text.split(":")
    dims = _numbers(rest[0]) if rest else ()
    if len(rest) < 2 and not layout.startswith(STRIDED):
        return Tensor(dtype, layout, dims)
    more = dict(_MODIFIER.findall(text))
    strides, lower, upper = (_numbers(more.get(key, "")) for key in (STRIDED, "lo", "hi"))
    offset = int(more.get("off", 0))
    return Tensor(dtype, STRIDED if strides else layout, dims, strides, offset, lower, upper, "runtime" in more)


_AGAINST_RESULT: dict[str, Kind] = {"broadcast": "flag", "broadcast_dims": "word"}
_MASKS = {
    "scale_mask": "scales",
    "zero_point_mask": "zero_points",
    "scale_mask_split": "scales",
    "zero_point_mask_split": "zero_points",
}
TENSOR_FEATURES = (*OF_A_TENSOR, *_AGAINST_RESULT, *_MASKS, *ALONG_AXIS)


@lru_cache(maxsize=256)
def _declaration(head: str) -> Operation | None:
    """Results may hold operations that this installation does not know."""
    name = head.partition(".")[0]
    return operation(name) if name in operation_names() else None


def _declarations() -> list[Operation]:
    return list(map(operation, operation_names()))


@lru_cache(maxsize=4096)
def _attrs(key: str, text: str | None) -> Attrs:
    return parse_id(f"/{key}={text}").attrs if text else Attrs()


def _tensors(subject: str, fields: Fields) -> list[Tensor]:
    if subject == POST:
        return post_op_tensors(_attrs("post_ops", fields.get("post_ops")))
    if subject == TENSOR:
        return list(map(tensor_in_id, tensor_fields(fields).values())) + _tensors(POST, fields)
    return [tensor_in_id(fields[subject])] if subject in fields else []


def _read_each(subject: str, read: Reader, fields: Fields) -> Values:
    if subject in fields:  # the usual way, kept short
        value = read(tensor_in_id(fields[subject]))
        return value if isinstance(value, tuple) else (value,)
    found: Values = ()
    for tensor in _tensors(subject, fields):
        value = read(tensor)
        found += value if isinstance(value, tuple) else (value,)
    return found


def _result_roles(op: Operation) -> tuple[str, ...]:
    """The result, and the gradient that has its dims in a backward pass."""
    return tuple(filter(op.operand, (op.result, f"diff_{op.result}")))


def _broadcast_sizes(subject: str, fields: Fields) -> dict[int, int]:
    """The result's size in each dim along which the subject may be repeated. A summed dim is none of those."""
    op = _declaration(fields["op"])
    operand = op and op.operand(op.result if subject == POST else subject)
    if not op or not operand or not (subject == POST or operand.broadcasts):
        return {}
    whole = next((tensor_in_id(fields[role]).dims for role in _result_roles(op) if role in fields), ())
    starred = len(whole) - operand.fixed_rank
    result_axes = op.operands[op.roles.index(op.result)].names(starred)
    summed = [dim for dim, axis in enumerate(operand.names(starred)) if axis not in result_axes]
    return {dim: size for dim, size in enumerate(whole) if dim not in summed}


def _broadcast(subject: str, kind: Kind, fields: Fields) -> Values:
    """Only a post-op's operands, and those that are declared so, are broadcast."""
    if subject == TENSOR:
        return tuple(value for each in (*tensor_fields(fields), POST) for value in _broadcast(each, kind, fields))
    sizes = _broadcast_sizes(subject, fields)
    repeated = [
        letters_of(dim for dim, size in sizes.items() if size != 1 and tensor.dims[dim : dim + 1] in ((1,), ()))
        for tensor in _tensors(subject, fields)
    ]
    return tuple(letters != NONE if kind == "flag" else letters for letters in repeated)


def _along_axis(subject: str, read: Callable[[Tensor, int], Value], fields: Fields) -> Values:
    op = _declaration(fields["op"])
    if not op or op.axis_parameter not in fields:
        return ()
    axis = int(fields[op.axis_parameter])
    return tuple(read(tensor, axis) for tensor in _tensors(subject, fields) if axis < len(tensor.dims))


def _masks(subject: str, key: str, kind: Kind, fields: Fields) -> Values:
    masks = [entry.mask for entry in getattr(_attrs(key, fields.get(key)), key) if subject in (entry.role, TENSOR)]
    return tuple("01" in f"{mask:b}" if kind == "flag" else mask for mask in masks)


def _tensor_feature(subject: str, name: str) -> Feature:
    def reading(aspect: Aspect, *more: tuple[str, Aspect]) -> Parts:
        return () if subject == TENSOR else (("post_ops", "whole") if subject == POST else (subject, aspect), *more)

    full = f"{subject}.{name}"
    if name in _MASKS:
        kind: Kind = "flag" if name.endswith("_split") else "number"
        return Feature(full, kind, partial(_masks, subject, _MASKS[name], kind), ((_MASKS[name], "whole"),))
    if name in _AGAINST_RESULT:
        kind = _AGAINST_RESULT[name]
        results: Parts = tuple({(role, "ones"): None for op in _declarations() for role in _result_roles(op)})
        return Feature(full, kind, partial(_broadcast, subject, kind), reading("ones", *results, *_OP))
    if name in ALONG_AXIS:
        kind, aspect, along = ALONG_AXIS[name]
        axes: Parts = tuple({(op.axis_parameter, "whole"): None for op in _declarations() if op.axis_parameter})
        return Feature(full, kind, partial(_along_axis, subject, along), reading(aspect, *axes, *_OP))
    kind, aspect, read = OF_A_TENSOR[name]
    return Feature(
        full, kind, partial(_read_each, subject, read), reading(aspect), None if subject in (POST, TENSOR) else read
    )


def _of_post_ops(name: str, kind: Kind, read: Callable[[Attrs], Iterable[Value]]) -> Feature:
    return Feature(
        name, kind, lambda fields: tuple(read(_attrs("post_ops", fields.get("post_ops")))), (("post_ops", "whole"),)
    )


def _of_setup(name: str, kind: Kind) -> Feature:
    default = Setup._field_defaults[name]

    def values(fields: Fields) -> Values:
        return (name in fields,) if kind == "flag" else (type(default)(fields.get(name, default)),)

    return Feature(name, kind, values, ((name, "whole"),))


def _of_program(name: str, pattern: str) -> Feature:
    def values(fields: Fields) -> Values:
        return tuple(dict.fromkeys(re.findall(pattern, fields.get("program", ""))))

    return Feature(name, "word", values, (("program", "whole"),))


def _all_dims(fields: Fields) -> list[tuple[int, ...]]:
    return [tensor_in_id(text).dims for text in tensor_fields(fields).values()]


_OP: Parts = (("op", "whole"),)
_ALL_DIMS: Parts = ((TENSOR, "ones"),)
CASE_FEATURES = {
    feature.name: feature
    for feature in (
        Feature("op", "word", lambda fields: (fields["op"].partition(".")[0],), _OP),
        Feature("variant", "word", lambda fields: (fields["op"].partition(".")[2] or NONE,), _OP),
        Feature("rank", "number", lambda fields: (max(map(len, _all_dims(fields)), default=0),), _ALL_DIMS),
        Feature("empty", "flag", lambda fields: (any(0 in dims for dims in _all_dims(fields)),), _ALL_DIMS),
        _of_setup("inplace", "flag"),
        Feature(
            "attribute",
            "word",
            lambda fields: tuple(key for key in Attrs._fields if key in fields),
            tuple((key, "whole") for key in Attrs._fields),
        ),
        _of_post_ops("post_op_kind", "word", lambda attrs: (post_op_kind(each.name) for each in attrs.post_ops)),
        _of_post_ops("post_op", "word", lambda attrs: (each.name for each in attrs.post_ops)),
        _of_post_ops("post_op_count", "number", lambda attrs: [len(attrs.post_ops)]),
        _of_post_ops(
            "post_op_chain",
            "word",
            lambda attrs: ["+".join(post_op_kind(each.name) for each in attrs.post_ops) or NONE],
        ),
        _of_post_ops("sum_scaled", "flag", lambda attrs: (op.alpha != 1 for op in attrs.post_ops if op.name == "sum")),
        _of_post_ops(
            "sum_zero_point", "flag", lambda attrs: (op.beta != 0 for op in attrs.post_ops if op.name == "sum")
        ),
        _of_post_ops("sum_dtype", "word", lambda attrs: (each.dtype for each in attrs.post_ops if each.dtype)),
        _of_post_ops(
            "condition_dtype", "word", lambda attrs: (each.condition.dtype for each in attrs.post_ops if each.condition)
        ),
        _of_program("node", r"=([A-Z]\w*)"),
        _of_program("node_attribute", r"[:+](?![tv][0-9])([a-z]\w*)"),
        _of_setup("data", "word"),
        _of_setup("threads", "number"),
        _of_setup("runs", "number"),
        _of_setup("misalign", "number"),
        _of_setup("guard", "word"),
    )
}


def _parameter_values(name: str, fields: Fields) -> Values:
    op = _declaration(fields["op"])
    parameter = next((each for each in op.parameters if each.name == name), None) if op else None
    if not parameter:
        return ()
    if parameter.kind == "flag":
        return (name in fields,)
    text = fields.get(name, value_text(parameter.default))
    return _numbers(text) if parameter.kind == "number" else (text,)


@cache
def parameters_by_name() -> dict[str, list[Parameter]]:
    """Operations that share the name of a parameter share its feature."""
    found: dict[str, list[Parameter]] = {}
    for op in _declarations():
        for parameter in op.parameters:
            found.setdefault(parameter.name, []).append(parameter)
    return found


def _is_subject(name: str) -> bool:
    numbered = re.fullmatch("t[0-9]{1,18}", name)  # a program's tensors
    return name in (POST, TENSOR) or bool(numbered) or any(op.operand(name) for op in _declarations())


def check_subject(name: str) -> None:
    """Refuses a feature of a tensor that no operation has."""
    subject, dot, rest = name.partition(".")
    if dot and not _is_subject(subject):
        roles = dict.fromkeys((TENSOR, *(role for op in _declarations() for role in op.roles), POST))
        raise unknown("feature", name, [f"{role}.{rest}" for role in roles])


@lru_cache(maxsize=4096)
def feature_named(name: str) -> Feature:
    if name in CASE_FEATURES:
        return CASE_FEATURES[name]
    subject, _, rest = name.partition(".")
    if rest in TENSOR_FEATURES:
        return _tensor_feature(subject, rest)
    if parameters := parameters_by_name().get(name):
        return Feature(name, parameters[0].kind, partial(_parameter_values, name), ((name, "whole"), *_OP))
    if name in TENSOR_FEATURES:
        raise UsageError(f"{name} belongs to a tensor: write `src.{name}` for one, or `every tensor.{name}` for all")
    if _is_subject(name):
        raise UsageError(f"{name} is a tensor: write one of its features, as `{name}.present` or `{name}.dtype`")
    subject = subject if _is_subject(subject) else TENSOR
    raise unknown(
        "feature", name, [*CASE_FEATURES, *parameters_by_name(), *(f"{subject}.{each}" for each in TENSOR_FEATURES)]
    )
