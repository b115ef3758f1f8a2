"""What the pages share: their templates' filters, and the style sheet."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jinja2 import Environment
from markupsafe import Markup

from layoutcts.report.terminal import printable
from layoutcts.report.totals import pass_rate
from layoutcts.results.symptoms import symptom_of
from layoutcts.templating import environment_for

TEMPLATES = Path(__file__).with_name("templates")


def _environment() -> Environment:
    environment = environment_for(
        TEMPLATES, autoescape=True, finalize=lambda value: printable(value) if type(value) is str else value
    )
    environment.filters["number"] = "{:,}".format
    environment.filters["percent"] = lambda share: "<0.1%" if share < 0.001 else f"{share:.1%}"
    environment.tests["web_address"] = lambda text: bool(re.fullmatch(r"https?://[!-~]+", text or ""))
    environment.globals.update(pass_rate=pass_rate, symptom_of=symptom_of)
    return environment


def rendered(template: str, **values: Any) -> Iterator[str]:
    style = Markup((TEMPLATES / "report.css").read_text("utf-8"))
    return _environment().get_template(template).generate(style=style, **values)
