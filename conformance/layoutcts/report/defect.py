"""One failure as a report for a library's tracker, in Markdown."""

import re
from pathlib import Path
from typing import Any

from layoutcts import __version__
from layoutcts.report.terminal import failure_text, printable
from layoutcts.results.records import Failure, broken_rules
from layoutcts.results.symptoms import symptom_of
from layoutcts.templating import environment_for


def _fenced(text: str, language: str) -> str:
    """With a fence that nothing in the text can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def _cell(text: str) -> str:
    return re.sub(r"[|<>\[\]`\\]", r"\\\g<0>", printable(text))


def defect_report(
    failure: Failure, manifest: dict[str, Any], promises: list[str], program: str | None, command: str | None
) -> str:
    environment = environment_for(Path(__file__).with_name("templates"))
    environment.filters.update(fenced=_fenced, cell=_cell)
    return environment.get_template("defect.md.j2").render(
        failure=failure,
        failure_text=failure_text(failure, manifest["backend"]),
        symptoms=[symptom_of(rule).text for rule in broken_rules(failure)],
        backend=manifest["backend"],
        host=manifest["host"],
        version=__version__,
        promises=promises,
        program=program,
        command=command,
    )
