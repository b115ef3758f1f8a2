"""Each defect that the docs list is real: its C program fails, and the library's own reference agrees with us."""

import re
from pathlib import Path

import pytest

from layoutcts.cases.features import fields_of
from layoutcts.ops import parse_case
from layoutcts.results.waivers import parse_waivers
from layoutcts.runner.settings import Settings
from layoutcts.runner.workers import Worker
from layoutcts.triage.repro import reproducer, template_for
from layoutcts.triage.shrink import first_failure
from support import compiled_and_run, onednn_flags

ROOT = Path(__file__).parents[2]
ROWS = re.findall(r"^\|.*\| `?([^ `]+)`? \| `([^`]+=[^`]+)` \|$", (ROOT / "docs" / "defects.md").read_text(), re.M)
WAIVERS = parse_waivers("waivers", (ROOT / "waivers" / "onednn-3.13.4.toml").read_text())


@pytest.fixture(scope="module")
def library(onednn):
    with Worker(Settings(onednn, "avx2")) as worker:
        if worker.capabilities.version != "3.13.4":
            pytest.fail(f"DNNLROOT has oneDNN {worker.capabilities.version}, not 3.13.4")
        yield worker


@pytest.fixture(scope="module")
def reference(onednn):
    with Worker(Settings("python:second_opinion:Reference", "avx2")) as worker:
        yield worker


def test_the_readme_counts_them():
    assert f"{len(ROWS)} defects" in (ROOT / "README.md").read_text()


@pytest.mark.parametrize(("kernel", "name"), ROWS, ids=range(len(ROWS)))
def test_a_listed_defect_is_real_and_waived(library, reference, tmp_path, kernel, name):
    case = parse_case(name)
    failure = first_failure(library, case)
    assert failure
    assert (failure["kernel"] or "none") == kernel
    assert any(waiver.covers(failure, fields_of(name)) for waiver in WAIVERS)

    program = reproducer(template_for("onednn", case), case, library.capabilities, "avx2", failure)
    done = compiled_and_run(program, tmp_path, *onednn_flags())
    assert done.returncode < 0 if failure["outcome"] == "crashed" else done.returncode == 1

    if case.op in ("binary", "inner_product") and kernel not in ("none", "ref:any"):
        assert first_failure(reference, case) is None
