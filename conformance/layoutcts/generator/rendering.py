"""Renders the templates into the modules of a suite."""

import json
import re
import textwrap
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, Template, TemplateError

from layoutcts.cases.registry import FIRST_OPERATIONS, operation, operation_names, own_operations
from layoutcts.errors import UsageError
from layoutcts.generator.building import CaseBuilder
from layoutcts.generator.stamps import LISTED, OWN, TABLES, TEMPLATES, module_name, stamped
from layoutcts.generator.tables import Tables, whole_tables
from layoutcts.templating import environment_for
from layoutcts.textfiles import read_text

_NO_OPERATION = "none"


def _rows(names: Iterable[str]) -> str:
    lines = textwrap.wrap(" ".join(json.dumps(name) + "," for name in names), 112)
    return "".join(f"    {line}\n" for line in lines)


def _literal(value: object) -> str:
    return repr(tuple(value) if isinstance(value, list | range) else value).replace("'", '"')


@cache
def _environment() -> Environment:
    environment = environment_for(TEMPLATES)
    environment.filters.update(literal=_literal, rows=_rows)
    return environment


def _tidied(text: str) -> str:
    """Two blank lines around each function, whatever white space the macros left."""
    text = re.sub(r"\n{3,}", "\n\n", text.strip())
    # A function with its decorator, its lines and the blank lines around it.
    function = r"\n+((?:@.*\n(?:[ )\]].*\n)*)?def .*(?:\n+ .*)*)\n*(?=\n|$)"
    return re.sub(r"\n{4,}", "\n\n\n", re.sub(function, r"\n\n\n\1\n\n", text)).strip() + "\n"


def _context(name: str) -> dict[str, Any]:
    op = operation(name)
    main_slots = CaseBuilder(name, whole_tables()).main_slots if op.operands else []
    main = [op.slots[slot].split()[0] for slot in main_slots]
    return {"op": op, "main": main, "is_first_operation": name in FIRST_OPERATIONS}


def _from_text(path: str, text: str, op: str) -> str:
    try:
        return _environment().from_string(text).render(_context(op))
    except TemplateError as error:
        raise UsageError(f"{path}:{getattr(error, 'lineno', 1)}: {error}") from None


def _own_template(op: str) -> Path | None:
    """That of a user's operation, if it has one."""
    own = Path(f"{own_operations()[op][1]}.j2") if op in own_operations() else None
    return own if own and own.exists() else None


@cache
def _template(op: str) -> Template:
    if own := _own_template(op):
        return _environment().from_string(read_text(str(own)))
    return _environment().get_template("operation.py.j2" if op in own_operations() else f"ops/{op}.py.j2")


def _module(op: str) -> str:
    if own := _own_template(op):
        return _from_text(str(own), read_text(str(own)), op)
    return _template(op).render(_context(op))


def with_other_sweeps(op: str, template: str, **more: object) -> str:
    """A module with the operation's builder and modes, and the sweeps of another template."""
    return _tidied(_environment().get_template(template).render(_context(op), base=_template(op), **more))


def _vendor_module(path: str) -> tuple[str, str, str]:
    """Its file name, its operation and its text. A `.j2` file may call the shared macros."""
    text = read_text(path)
    if not (named := re.search(r"""^OPERATION *= *["'](\w+)["']""", text, re.M)):
        raise UsageError(f'{path}: it must name its operation on a line such as OPERATION = "reorder"')
    op = operation(named[1]).name
    text = _from_text(path, text, op) if path.endswith(".j2") else text
    try:
        compile(text, path, "exec")
    except SyntaxError as error:
        raise UsageError(f"{path}:{error.lineno}: {error.msg}") from None
    stem = re.sub(r"\W", "_", Path(path).name.partition(".")[0], flags=re.ASCII)
    test = _environment().get_template("test.j2").render()
    return module_name(f"{op}_{OWN}_{stem}"), op, f"{text.strip()}\n\n\n{test}\n"


def render(ops: tuple[str, ...] = (), tables: Tables | None = None, sweep_files: Iterable[str] = ()) -> dict[str, str]:
    """The text of each module, by its file name: by default of every operation, over every tag and type."""
    environment = _environment()
    texts = {
        TABLES: (_NO_OPERATION, environment.get_template("tables.py.j2").render(tables=tables or whole_tables())),
        LISTED: (_NO_OPERATION, environment.get_template("listed.py.j2").render()),
        **{module_name(op): (op, _module(op)) for op in ops or operation_names()},
    }
    files = {name: stamped(name, op, _tidied(text)) for name, (op, text) in texts.items()}
    for path in sweep_files:
        name, op, text = _vendor_module(path)
        if name in files:
            raise UsageError(f"two files of sweeps would both become {name}; rename {path}")
        files[name] = stamped(name, op, text, own=True)
    return files
