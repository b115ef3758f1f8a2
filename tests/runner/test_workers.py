import json
import subprocess

import pytest

from layoutcts.cases.registry import parse_case
from layoutcts.errors import UsageError
from layoutcts.installation import installed_file
from layoutcts.plan.families import ListedFamily
from layoutcts.runner.deaths import death_text
from layoutcts.runner.settings import Settings
from layoutcts.runner.workers import Worker, run_families


def family(*sizes, name="f"):
    return ListedFamily(name, tuple(parse_case(f"reorder/src=f32:a:{size}/dst=f32:a:{size}") for size in sizes))


def run(backend, cases, **settings):
    with Worker(Settings(f"python:sample_backends:{backend}", **settings)) as worker:
        return worker.run(cases)


def test_a_signal_without_a_name_is_told_by_its_number():
    assert [death_text(status) for status in (3, -11, -40)] == ["exit status 3", "SIGSEGV", "signal 40"]


def test_a_crash_is_its_cases_outcome_and_keeps_its_kernel():
    record = run("Crashing", family(3, 7, 4, 7))
    assert record.outcomes == "pcpc"
    assert [(f["rule"], f["kernel"], f["message"]) for f in record.failures] == [
        ("R10", "wrapped", "the worker died: SIGSEGV")
    ] * 2


def test_a_hang_meets_the_time_out():
    assert run("Hanging", family(7, 3), timeout=3).outcomes == "tp"


def test_the_backend_answers_for_neither_the_time_nor_the_memory_of_the_oracle():
    assert run("BesideSlowOracle", family(3), timeout=2).outcomes == "p"
    with pytest.raises(UsageError, match="the memory ran out"):
        run("BesideGreedyOracle", family(3))


def test_a_worker_is_replaced_after_a_stray_write():
    record = run("Scribbling", family(3, 7, 4))
    first, second, third = (record.notes[number] for number in record.note_of)
    assert (record.outcomes, first == second, second == third) == ("pfp", True, False)
    assert record.failures[0]["regions"] == ["guard"]
    assert record.failures[0]["mismatches"][0]["byte_offset"] == -1


def test_an_exception_in_a_python_backend_fails_its_case():
    (failure,) = run("Raising", family(3)).failures
    assert failure["rule"] == "R8"
    assert "KeyError: 'lost'" in failure["message"]


@pytest.mark.parametrize(
    ("backend", "rule", "message"),
    [
        ("ReturningNothing", "R7", "must return a Primitive, not None"),
        ("NamingNoKernel", "R7", "kernel must be a str"),
        ("RaisingOnClose", "R8", "close(): KeyError: 'handle'"),
        ("ResolvingToATag", "R9", "must resolve to a Geometry"),
    ],
)
def test_a_slip_in_a_python_backend_fails_its_case(backend, rule, message):
    case = parse_case("binary.add/src=f32:a:3/src1=f32:a:3/dst=f32:any:3")
    (failure,) = run(backend, ListedFamily("f", (case,))).failures
    assert (failure["rule"], message in failure["message"]) == (rule, True)


def test_a_valid_problem_may_not_be_called_invalid():
    assert run("Refusing", family(3)).failures[0]["rule"] == "R7"


def test_a_backend_caps_the_jobs():
    settings = Settings("python:sample_backends:OneJob")
    with Worker(settings) as worker:
        records = [record for _, record in run_families(worker, [family(3, name=name) for name in "abcd"], 4)]
    assert len(records) == 4
    assert len({record.notes[-1] for record in records}) == 1


def test_reference_kernels_can_be_left_out():
    cases = ListedFamily("f", tuple(parse_case(f"reorder/src=f32:ab:2x3/dst=f32:{tag}:2x3") for tag in ("ba", "aB8b")))
    record = run("ReferenceOnBlocks", cases, skip_reference=True)
    assert (record.ids, record.left_out) == (["reorder/src=f32:ab:2x3/dst=f32:ba:2x3"], 1)


def test_what_a_backend_prints_stays_out_of_the_output(cli):
    done = cli("run", "--backend", "python:sample_backends:Chatty", "--case", "reorder/src=f32:a:3/dst=s8:a:3")
    assert (done.returncode, "chatter" in done.stdout, "chatter" in done.stderr) == (0, False, True)


def test_in_process_dumps_the_bytes(cli, tmp_path):
    assert (
        cli("run", "--in-process", "--dump", tmp_path, "--case", "reorder/src=s8:ab:2x2/dst=s8:ba:2x2").returncode == 0
    )
    (folder,) = tmp_path.iterdir()
    src, expected, actual = (
        (folder / f"{name}.bin").read_bytes() for name in ("src.input", "dst.expected", "dst.actual")
    )
    assert expected == actual == bytes(src[index] for index in (0, 2, 1, 3))
    assert json.loads((folder / "case.json").read_text())["buffers"]["dst"]["layout"]["strides"] == [1, 2]


TABLE = "const lcts_backend *lcts_get_backend(void) { static lcts_backend b = {sizeof b, %s}; return &b; }"


@pytest.mark.parametrize(
    ("source", "prefix", "message"),
    [
        (TABLE % "2", "", "ABI version 2"),
        (TABLE % "1", "", r"no open\(\)"),
        ("int unrelated;", "", "does not export lcts_get_backend"),
        ("__attribute__((constructor)) static void boom(void) { __builtin_trap(); }", "", "crashed as it loaded"),
        ("const int *dnnl_version(void) { static int v[] = {2, 6, 3}; return v; }", "onednn:", "oneDNN 2.6; only 3.x"),
        ("int unrelated;", "onednn:", "is not oneDNN"),
    ],
)
def test_a_library_that_will_not_load_is_named(tmp_path, source, prefix, message):
    library, include = tmp_path / "lib.so", installed_file("include")
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library, "-I", include]
    subprocess.run(command, input=f'#include "layoutcts.h"\n{source}', text=True, check=True)
    with Worker(Settings(f"{prefix}{library}")) as worker, pytest.raises(UsageError, match=message):
        worker.run(family(3))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--backend", "onedn"], "did you mean 'onednn'"),
        (["--backend", "missing/lib.so"], "does not exist"),
        (["--backend", "python:sample_backends:Plane"], "did you mean 'Plain'"),
        (["--backend", "python:no_such_module:x"], "ModuleNotFoundError"),
        (["--backend", "python:sample_backends:NumberForVersion"], "version must be of type str"),
        *(([flag, ""], f"{flag}: the value is empty") for flag in ("--backend", "--isa", "--out", "--dump")),
        (["--isa", "avx3"], "avx3"),
        (["--tag", "nhcw1"], "did you mean"),
        (["--sweep", "tag_pair"], "did you mean 'tag_pairs'"),
    ],
)
def test_bad_usage_exits_2_without_a_traceback(cli, words, message):
    done = cli("run", *words)
    assert (done.returncode, message in done.stderr, "Traceback" in done.stderr) == (2, True, False)
