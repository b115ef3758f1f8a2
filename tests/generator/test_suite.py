"""The rendered modules are the only source of cases, for the command and for pytest."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from layoutcts.cases.ids import case_id
from layoutcts.cases.registry import operation_names
from layoutcts.generator.rendering import render
from layoutcts.generator.suite import Suite
from layoutcts.generator.writing import stale_files
from layoutcts.plan.families import Filter
from layoutcts.plan.selection import Selection, families
from layoutcts.report.operation_page import operation_page
from support import outcomes_in

ROOT = Path(__file__).parents[2]
QUICK_REORDERS = ("--profile", "quick", "--op", "reorder", "--rank", "1")


@pytest.fixture
def suite(tmp_path):
    return Path(shutil.copytree(ROOT / "generated", tmp_path / "suite", ignore=shutil.ignore_patterns("__pycache__")))


def run_pytest(folder, *words):
    command = [sys.executable, "-m", "pytest", "-q", "-m", "conformance", "-p", "no:cacheprovider", *map(str, words)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def ids_of(selection):
    return {case_id(case) for family in families(selection) for case in family.cases()}


def edit(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text(), count=1, flags=re.S)
    assert count
    path.write_text(text)


def test_what_is_rendered_is_fresh():
    assert stale_files(ROOT / "generated", render()) == []
    assert (ROOT / "docs" / "operations.md").read_text() == operation_page(operation_names()) + "\n"


def test_a_removed_sweep_leaves_both_fronts_and_withholds_the_verdict(cli, suite, tmp_path):
    assert Suite(str(ROOT / "generated")).shortfall() == ""
    edit(suite / "test_reorder.py", r"@sweep[^\n]*\ndef every_tag.*?\n\n\n", "")
    gone = ids_of(Selection("quick", ("reorder",), ("every_tag",)))
    kept = ids_of(Selection("quick", ("reorder",), filter=Filter(ranks=(1,)))) - gone
    assert cli("run", "--suite", suite, *QUICK_REORDERS, "--jobs", 1, "--out", tmp_path / "command").returncode == 0
    assert run_pytest(suite, "test_reorder.py", *QUICK_REORDERS, "--out", tmp_path / "pytest").returncode == 0
    assert gone and set(outcomes_in(tmp_path / "command")) == set(outcomes_in(tmp_path / "pytest")) == kept

    for path in suite.glob("test_*.py"):  # what is left of a whole `standard` is then small
        path.write_text(re.sub(r'@sweep\((?!"quick", tags=build)', "@(lambda *_, **__: id)(", path.read_text()))
    by_command = cli("run", "--suite", suite, "--jobs", 1, "--out", tmp_path / "whole")
    by_pytest = run_pytest(suite)
    for done in (by_command, by_pytest):
        assert "Verdict: incomplete (nothing failed, but the suite's test_reorder.py was edited)" in done.stdout
    assert not json.loads((tmp_path / "whole" / "summary.json").read_text())["qualifying"]


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda suite: (suite / "test_graph.py").unlink(), "has no test_graph.py"),
        (lambda suite: edit(suite / "tables.py", '"aBcd16b", ?', ""), "tables.py was edited"),
    ],
)
def test_a_suite_that_lacks_cases_says_so(suite, spoil, words):
    spoil(suite)
    assert words in Suite(str(suite)).shortfall()


def test_line_ends_of_windows_are_no_edit(suite):
    for path in suite.glob("*.py"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert Suite(str(suite)).shortfall() == ""


@pytest.mark.parametrize("stamp", ["# file test_binary.py, operation binary, templates 0123, text 0\n", ""])
def test_a_stale_suite_is_refused_with_the_command_that_renews_it(cli, suite, stamp):
    edit(suite / "test_binary.py", r"# file [^\n]*\n", stamp)
    for done in (cli("run", "--suite", suite), run_pytest(suite, "test_listed.py", "test_graph.py")):
        assert (done.returncode, f"layoutcts generate {suite}" in done.stdout + done.stderr) == (2, True)
    assert cli("generate", suite).returncode == cli("list", "--suite", suite, *QUICK_REORDERS).returncode == 0


def test_the_cases_come_from_the_tags_of_the_tables(cli, tmp_path):
    assert cli("generate", tmp_path, "--op", "reorder", "--tag", "ab,aB24b", "--type", "f16").returncode == 0
    selection = Selection(folder=str(tmp_path))
    tensors = [tensor for family in families(selection) for case in family.cases() for tensor in case.tensors.values()]
    assert {tensor.tag for tensor in tensors if len(tensor.dims) == 2} - {None, "any"} == {"ab", "aB24b"}
    assert {tensor.dtype for tensor in tensors} == {"f16"}
    assert selection.suite.shortfall()


@pytest.mark.parametrize("op", ["reorder", "softmax"])
def test_a_new_tag_adds_cases_and_renames_none(op):
    sweeps = ("every_tag", "distinct_extents", "vector_blocks", "fast_usual", "views")
    before = ids_of(Selection("standard", (op,), sweeps))
    after = ids_of(Selection("standard", (op,), sweeps, extra_tags=("aB24b", "aBdc4b", "abcDe8d")))
    assert before < after


def test_a_new_tag_replaces_no_case_of_quicks_slices():
    assert ids_of(Selection("quick", ("sum",))) <= ids_of(Selection("quick", ("sum",), extra_tags=("aB24b",)))


def test_a_vendors_sweeps_and_tags_add_to_the_verdict(cli, tmp_path):
    own, claim, suite = tmp_path / "own.py.j2", tmp_path / "claim.toml", tmp_path / "suite"
    own.write_text((ROOT / "docs" / "examples" / "my_sweeps.py").read_text().replace("my_panels", "{{ 'every_tag' }}"))
    claim.write_text('format_version = 1\ntags = ["aB24b"]\n')
    assert cli("generate", suite, "--sweeps-from", own, "--claim", claim).returncode == 0
    assert cli("generate", suite, "--claim", claim).returncode == 0  # and they outlive the next rendering
    ours, theirs = (
        ids_of(Selection("standard", ("reorder",), ("every_tag",), folder=each)) for each in ("", str(suite))
    )
    assert ours < theirs and all("24b" in name for name in theirs - ours)
    assert any("aB24b" in name for name in theirs) and any("aBcd24b:2x49x3x5" in name for name in theirs)
    assert Suite(str(suite)).shortfall() == ""


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('OPERATION = "reorder"', "", "must name its operation"),
        ("def my_panels(", "def my_panels((", "mine.py:15"),
        ("mode(types=types)", "mode(type=types)", "did you mean 'types'"),
        ("(2, channels, 3, 5)", "(2, channels, 3)", "rank"),
        ("return build(", "build(", "must return a case"),
    ],
)
def test_a_slip_in_a_vendors_sweeps_is_named(cli, tmp_path, old, new, words):
    (tmp_path / "mine.py").write_text((ROOT / "docs" / "examples" / "my_sweeps.py").read_text().replace(old, new))
    done = cli("generate", "suite", "--op", "reorder", "--sweeps-from", "mine.py", cwd=tmp_path)
    if not done.returncode:
        done = cli("run", "--suite", "suite", "--sweep", "my_panels", cwd=tmp_path)
    assert (done.returncode, words in done.stderr, "Traceback" in done.stderr) == (2, True, False), done.stderr


def test_generate_loses_nothing_of_the_users(cli, suite):
    copy = (suite / "test_reorder.py").read_text() + "def test_mine(): pass\n"
    (suite / "test_mine.py").write_text(copy)
    (suite / "test_binary.py").write_text(edited := (suite / "test_binary.py").read_text() + "# mine\n")
    assert "test_binary.py is stale" in cli("generate", suite, "--check").stderr
    assert cli("generate", suite, "--op", "reorder").returncode == 0
    assert ((suite / "test_mine.py").read_text(), (suite / "test_binary.py.kept1").read_text()) == (copy, edited)
    (suite / "test_reorder.py").write_text("mine")
    assert (cli("generate", suite).returncode, (suite / "test_reorder.py").read_text()) == (2, "mine")


@pytest.mark.parametrize("body", ["pass", "__import__('pytest').skip()"])
def test_an_item_that_does_not_run_its_cases_fails(suite, body):
    edit(suite / "test_graph.py", r"    run_family\(family\)", f"    {body}")
    assert run_pytest(suite, "test_graph.py", "--profile", "quick").returncode == 1


def test_a_module_that_does_not_import_fails_the_run_under_xdist(suite):
    (suite / "test_other.py").write_text("import nope\n")
    assert run_pytest(suite, "test_graph.py", "test_other.py", "--profile", "quick", "-n", 1).returncode == 1


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (("-k", "reorder and BF16"), "--type BF16"),
        (("-k", "nChw16c"), "--tag nChw16c"),
        (("-k", "backward_data"), "--alg backward_data"),
        (("-k", "every_op", "--claim", "missing.toml"), "missing.toml"),
    ],
)
def test_keywords_neither_run_a_part_in_silence_nor_hide_an_error(suite, words, named):
    done = run_pytest(suite, "test_graph.py", *words)
    assert (done.returncode, named in done.stdout) == (2, True), done.stdout


def test_a_marker_that_only_contains_our_word_brings_no_options(tmp_path):
    (tmp_path / "conftest.py").write_text('def pytest_addoption(parser): parser.addoption("--backend")\n')
    (tmp_path / "test_a.py").write_text("import pytest\n@pytest.mark.api_conformance\ndef test_a(): pass\n")
    assert run_pytest(tmp_path, "-m", "api_conformance").returncode == 0
