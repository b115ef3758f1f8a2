"""The specification of each operation, in Markdown, from its declaration and its reference."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from layoutcts.cases.case import operands
from layoutcts.cases.operands import Operand
from layoutcts.cases.operation import Demand, Operation
from layoutcts.cases.parameters import Parameter, value_text
from layoutcts.cases.registry import operation, parse_case
from layoutcts.formats.dtypes import DTYPES
from layoutcts.formats.numerics import decode
from layoutcts.runner.staging import Answer
from layoutcts.templating import environment_for

_FINDINGS = {Demand.REFUSE: "invalid", Demand.COMPUTE_OR_REFUSE: "optional", Demand.REFUSE_EITHER_WAY: "refused"}


def _flow(op: Operation, operand: Operand) -> str:
    variants = [variant for variant in op.variants or ("",) if operand.is_in(variant)]
    written = [variant for variant in variants if operand.is_output(variant)]
    if 0 < len(written) < len(variants):
        return f"written in {', '.join(written)}, else read"
    return ("written" if written else "read") + (f" in {', '.join(operand.only)}" if operand.only else "")


def _remarks(operand: Operand) -> str:
    remarks = (
        operand.meaning,
        operand.needed is not True and ("not in every problem" if operand.needed else "optional"),
        operand.given_with and f"always read with `{operand.given_with}`",
        operand.broadcasts and "any dim may be 1",
        operand.repeated and f"may be followed by `{operand.repeat(1)}`, `{operand.repeat(2)}` and so on",
        operand.in_place_of and f"may take the buffer of `{operand.in_place_of}`",
        operand.opaque and "the backend's own, and not in the id",
    )
    return "; ".join(remark for remark in remarks if remark)


def _listed(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def _default_text(parameter: Parameter) -> str:
    if parameter.default is None:
        return "must be given"
    return "absent" if parameter.default is False else value_text(parameter.default)


def _masks(taken: Mapping[str, tuple[int, ...] | None]) -> str:
    texts = {
        role: "any mask" if masks is None else f"mask {' or '.join(map(str, masks))}" for role, masks in taken.items()
    }
    return ", ".join(f"`{role}` ({text})" for role, text in texts.items())


def _example(op: Operation) -> list[str]:
    case = parse_case(op.example)
    with np.errstate(all="ignore"):
        answer, tensors = Answer(case), operands(case)
    lines = []
    for arrays, sign in ((answer.inputs, "is"), (answer.expected, "->")):
        for role, codes in arrays.items():
            values = decode(np.asarray(codes), DTYPES[tensors[role].dtype])
            numbers = np.array2string(values, 10_000, separator=", ", formatter={"all": lambda value: f"{value:.4g}"})
            lines.append(f"{role} {sign} {' '.join(numbers.split())}")
    return lines


def operation_page(names: Iterable[str]) -> str:
    environment = environment_for(Path(__file__).with_name("templates"))
    environment.filters.update(default_text=_default_text, remarks=_remarks, masks=_masks, example=_example)
    environment.filters.update(listed=_listed, quoted="`{}`".format)
    template = environment.get_template("operations.md.j2")
    return template.render(ops=list(map(operation, names)), flow=_flow, findings=_FINDINGS).strip()
