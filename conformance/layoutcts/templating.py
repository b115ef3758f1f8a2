"""The settings that all our Jinja2 templates share."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined


def environment_for(*folders: Path, **options: Any) -> Environment:
    loader = FileSystemLoader(folders)
    return Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, **options)
