"""What the tests of several areas share."""

import os
import subprocess
from pathlib import Path

import pytest


def require(found, what):
    """A missing tool skips a test on a developer's machine, and fails it in CI."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
    return found


def outcomes_in(folder):
    """Each case's outcome letter, by id."""
    from layoutcts.results.store import Results

    return {name: letter for r in Results(folder).records() for name, letter in zip(r.ids, r.outcomes, strict=True)}


def compiled_and_run(source, folder, *flags, seconds=None):
    command = ["cc", "-std=c11", "-Wall", "-Wextra", "-Werror", "-xc", "-", "-xnone", "-o", folder / "repro", *flags]
    subprocess.run(command, input=source, text=True, check=True)
    return subprocess.run([folder / "repro"], capture_output=True, text=True, timeout=seconds)


def defects_section(library):
    page = (Path(__file__).parents[1] / "docs" / "defects.md").read_text()
    return page.split(f"\n## {library}\n")[1].split("\n## ")[0]


def onednn_flags():
    root = os.environ["DNNLROOT"]
    return [f"-I{root}/include", f"-L{root}/lib", f"-Wl,-rpath,{root}/lib", "-ldnnl"]
