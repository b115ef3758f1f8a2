import json
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from support import defects_section, outcomes_in

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def run_cases(cli, tmp_path_factory):
    """Each case's outcome letter, and the summary. A framework is slow to import, so tests share a run."""

    def run(backend, cases, *words, **options):
        folder = tmp_path_factory.mktemp("results")
        listed = (word for case in cases for word in ("--case", case))
        done = cli("run", "--backend", backend, "--jobs", 1, "--out", folder, *listed, *words, cwd=ROOT, **options)
        assert done.returncode in (0, 1, 3) and "Traceback" not in done.stderr, done.stderr
        return outcomes_in(folder), json.loads((folder / "summary.json").read_text())

    return run


@pytest.fixture(scope="session")
def check_page(tmp_path_factory):
    """Runs the examples of a library's defects, which hold for one release and ISA only."""

    def check(name, heading, release, isa=None):
        if version(name).partition("+")[0] != release:
            pytest.skip(f"the page is about {name} {release}")
        examples = tmp_path_factory.mktemp(name) / "defects.md"
        examples.write_text(defects_section(heading))
        script = (
            f"import doctest, layoutcts.backends; layoutcts.backends.load({name!r})({isa!r});"
            f"failed, tried = doctest.testfile({str(examples)!r}, module_relative=False); assert tried and not failed"
        )
        done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    return check
