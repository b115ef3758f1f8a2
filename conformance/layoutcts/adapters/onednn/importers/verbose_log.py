"""The records of `ONEDNN_VERBOSE` logs, from 0.x to 3.x. Memory grows only with the distinct ones."""

import re
from collections.abc import Iterator
from functools import partial

from layoutcts.adapters.onednn.binding import Binding
from layoutcts.adapters.onednn.importers.log_record import LogRecord
from layoutcts.adapters.onednn.operations import BINDINGS
from layoutcts.cases.case import Case
from layoutcts.plan.importers.problems import Problem, Uncheckable, Unchecked, case_or_unchecked

_MARKER = re.compile(r"(onednn|dnnl|mkldnn)_verbose,")
_MAX_RECORD = 8192
_BY_KIND = {binding.log_kind: binding for binding in BINDINGS.values()}

# The format's version, a time stamp, the component, the operation and the engine come before the primitive.
# 0.x has no engine.
_HEAD = re.compile(
    r"(?:v[0-9],)?(?:[0-9.]+,)?(?:(?P<component>primitive|graph|ukernel),)?"
    r"(?:exec|create|create_nested|compile)(?::(?:\w*cache_\w+|from_\w+|persistent_\w+|external|nested_\w+))?,"
    r"(?P<engine>(?:cpu|gpu)(?::[0-9]+)?,)?(?P<kind>\w*),"
)
_REMARK = re.compile(r"(?:[^,]*,){0,3}(?:info|error|warn|debuginfo|common|\w+:(?:check|dispatch))\b")
_FIELDS = re.compile(r"[^,]*,((?:[^,]*,){4}[^,]+),")  # after the kernel, and up to the time
_EARLY_FIELDS = re.compile(r"[^,]*,([^,]*,[^,]*,)([^,]*,[^,]+),")  # up to 1.0 there are no attributes
_EARLIEST_DESCRIPTOR = re.compile(r"\b(in|out):([a-z]+[0-9]+)_(\w+)")
_TIME = re.compile(r",[0-9.e+-]*\s*$")
_GRAPH_REASON = (
    "a log does not show how the ops of a graph partition are connected; "
    "dump it with ONEDNN_GRAPH_DUMP=subgraph, and give that JSON file to --from"
)


def has_record(line: str) -> bool:
    return "_verbose," in line and _MARKER.search(line) is not None


class Log:
    """Gives the problem of each record that it has not yet seen."""

    def __init__(self) -> None:
        self._seen: set[tuple[str, str]] = set()

    def problems(self, line: str, place: str) -> Iterator[Problem]:
        parts = _MARKER.split(line)  # output that was not flushed can leave two records on a line
        for library, record in zip(parts[1::2], parts[2::2], strict=True):
            head = _HEAD.match(record)
            if not head and _REMARK.match(record):
                continue
            fields = _fields(head, record[head.end() : _MAX_RECORD], library) if head else None
            if not head or not fields:
                yield Unchecked("", place, "a line of the log is cut short or garbled")
                continue
            kind = head["component"] if head["component"] in ("graph", "ukernel") else head["kind"]
            kind, fields = ("matmul", _gemm_as_matmul(fields)) if kind == "gemm_api" else _as_in_3x(kind, fields)
            if (kind, fields) not in self._seen:
                self._seen.add((kind, fields))
                yield _problem(kind, fields, head)


def _fields(head: re.Match[str], rest: str, library: str) -> str | None:
    """What tells one problem from another. For a primitive, these are the five fields of 3.x."""
    if head["component"] in ("graph", "ukernel"):
        return _TIME.sub("", rest)
    if whole := _FIELDS.match(rest):
        return whole[1] if head["engine"] else None
    if library == "mkldnn" and (early := _EARLY_FIELDS.match(rest)):
        return f"{_EARLIEST_DESCRIPTOR.sub(_in_later_form, early[1])},{early[2]}"
    return None


def _as_in_3x(kind: str, fields: str) -> tuple[str, str]:
    """2.x has a second version of some primitives, and log-softmax as a primitive of its own."""
    if kind == "logsoftmax":
        return "softmax", fields.replace(",axis:", ",alg:logsoftmax axis:")
    return kind.removesuffix("_v2"), fields


def _gemm_as_matmul(fields: str) -> str:
    """A call of oneDNN's BLAS functions has the leading dimensions of its factors among its attributes."""
    for key, name in (("lda", "src"), ("ldb", "wei")):
        if leading := re.search(rf"\b{key}:([0-9]+) ?", fields):
            fields = fields.replace(leading[0], "")
            for tag, strides in (("ab", f"{leading[1]}x1"), ("ba", f"1x{leading[1]}")):
                fields = re.sub(rf"({name}[_:]\w+::blocked:{tag}):+", rf"\g<1>:{strides}:", fields)
    return fields


def _in_later_form(descriptor: re.Match[str]) -> str:
    side, dtype, tag = descriptor.groups()
    return f"{'src' if side == 'in' else 'dst'}:{dtype}::blocked:{tag}"


def _problem(kind: str, fields: str, head: re.Match[str]) -> Problem:
    label = f"{kind},{fields}"
    if kind == "graph":
        return Unchecked(kind, label, _GRAPH_REASON)
    if kind not in _BY_KIND:
        return Unchecked(kind, label, f"layoutcts has no operation for oneDNN's {kind[:40]}")
    binding = _BY_KIND[kind]
    return case_or_unchecked(binding.op, partial(_case, binding, fields, head), lambda: label)


def _case(binding: Binding, fields: str, head: re.Match[str]) -> Case:
    if not head["engine"] and "::blocked:" not in fields:
        raise Uncheckable(f"a log of 0.x does not show the types of {binding.op}")
    record = LogRecord(fields, is_old=not head["component"])
    return record.with_attributes(binding.read_record(record))
