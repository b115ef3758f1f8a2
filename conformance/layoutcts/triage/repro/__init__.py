"""Standalone C programs that exit non-zero while a defect is there."""

import os
import re
import shlex
from importlib import import_module
from math import prod
from pathlib import Path
from types import ModuleType

from layoutcts.backends import ADAPTERS
from layoutcts.cases.case import Case, operands
from layoutcts.cases.ids import case_id
from layoutcts.cases.operation import Demand
from layoutcts.cases.outcomes import RULE_TEXTS
from layoutcts.cases.registry import operation
from layoutcts.errors import UsageError
from layoutcts.installation import installed_file
from layoutcts.results.records import Failure
from layoutcts.runner import staging
from layoutcts.runner.native import abi
from layoutcts.runner.protocol import Capabilities, Unsupported
from layoutcts.templating import environment_for
from layoutcts.triage.repro.tables import tensor_tables
from layoutcts.vendors import REPRODUCERS

_MOST_ELEMENTS = 1 << 20
_TEMPLATES = Path(__file__).with_name("templates")
_WITH_OUR_ABI = ("builtin", "remote")


def _comment(text: object) -> str:
    """Text that can neither end a C comment nor open another."""
    plain = "".join(character if " " <= character <= "~" else "?" for character in str(text))
    # A backslash, or the trigraph for one, would join the next line to this.
    return re.sub(r"\*(?=/)|/(?=\*)|\?(?=\?)", r"\g<0> ", plain.replace("\\", "/"))


def _braced(values: tuple[int, ...]) -> str:
    return "{" + (", ".join(map(str, values)) or "0") + "}"


def _vendor(spec: str) -> ModuleType | None:
    name = spec.partition(":")[0]
    return import_module(REPRODUCERS[name]) if name in REPRODUCERS else None


def template_for(spec: str, case: Case) -> Path:
    """Refuses a backend or a case that can have no reproducer."""
    name, vendors = spec.partition(":")[0], " or ".join(REPRODUCERS)
    instead = "use `run --case ID --dump DIR`"
    if sum(prod(tensor.dims) for tensor in operands(case).values()) > _MOST_ELEMENTS:
        raise UsageError("the case is too large to write out as C; make it smaller with `layoutcts shrink`")
    if vendor := _vendor(spec):
        return Path(vendor.template_for(case))
    if name in ADAPTERS and name not in _WITH_OUR_ABI:
        raise UsageError(f"a C reproducer needs a library with our ABI or {vendors}; for {name}, {instead}")
    if case.program:
        raise UsageError(f"a C reproducer of a {case.op} case is for {vendors} only; {instead}")
    return _TEMPLATES / "abi.c.j2"


def command_line(spec: str, case: Case) -> str | None:
    """The case in the words of the backend's own test driver, if there is one that can say it."""
    vendor = _vendor(spec)
    return vendor.command_line(case) if vendor else None


def promise(spec: str, case: Case, rule: str) -> str:
    """In the words of the backend's own documentation, where we know those."""
    vendor = _vendor(spec)
    return str(vendor.promise(case, rule)) if vendor else f"Rule {rule} of the specification: {RULE_TEXTS[rule]}."


def reproducer(spec: str, case: Case, capabilities: Capabilities, isa: str | None, failure: Failure | None) -> str:
    try:
        return _rendered(spec, case, capabilities, isa, failure)
    except Unsupported as reason:
        raise UsageError(f"there is no C reproducer for this case: {reason}") from None


def _abi_flags(capabilities: Capabilities) -> str:
    """A remote backend's library is on another machine, so only its user can name it."""
    library = os.path.abspath(capabilities.file) if capabilities.file else "YOUR_BACKEND.so"
    return shlex.join(["-I", str(installed_file("include")), library])


def _rendered(spec: str, case: Case, capabilities: Capabilities, isa: str | None, failure: Failure | None) -> str:
    template, vendor = template_for(spec, case), _vendor(spec)
    environment = environment_for(template.parent, _TEMPLATES, keep_trailing_newline=True)
    environment.filters.update(comment=_comment, braced=_braced, float_literal=lambda value: f"{float(value)!r}f")
    validity = operation(case.op).validity(case)
    return environment.get_template(template.name).render(
        case=case,
        id=case_id(case),
        capabilities=capabilities,
        isa=isa and "".join(filter(lambda character: character.isalnum() or character in "_-.", capabilities.isa)),
        failure=failure,
        rules=RULE_TEXTS,
        tensors=tensor_tables(case, capabilities.allowances, computed=not validity.must_refuse),
        must_refuse=validity.must_refuse,
        valid=validity.demand is Demand.COMPUTE,
        staging=staging,
        abi_argument=abi.argument_of,
        in_array=[role for role in case.tensors if abi.argument_of(role) < abi.argument_of("tensor_args")],
        free_roles=operation(case.op).opaque_roles,
        abi_flags=_abi_flags(capabilities),
        **vendor.variables(case, isa and capabilities.isa) if vendor else {},
    )
