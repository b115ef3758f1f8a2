"""However a run is split, stopped or spread, it gives the outcomes of one plain run."""

import json
import os
import resource
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import execnet.script.socketserver
import pytest

from layoutcts.plan.selection import Selection, families
from made_up import summary_in
from support import outcomes_in

ROOT = Path(__file__).parents[2]
ENVIRONMENT = {**os.environ, "PYTHONPATH": os.pathsep.join([str(ROOT / "tests"), os.environ.get("PYTHONPATH", "")])}
SWEEPS = ["--op", "reorder", "--sweep", "type_pairs,refusals", "--type", "u8,s4"]
SELECTION = ["--backend", "python:sample_backends:Mixed", "--profile", "quick", *SWEEPS]


def assert_same_results(folder, plain):
    assert outcomes_in(folder) == outcomes_in(plain)
    for key in ("totals", "verdict", "selection"):
        assert summary_in(folder)[key] == summary_in(plain)[key]
    ours, theirs = (
        {json.loads(line)["id"] for line in (path / "failures.jsonl").read_text().splitlines()}
        for path in (folder, plain)
    )
    assert ours == theirs


@pytest.fixture(scope="module")
def plain(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    assert cli("run", *SELECTION, "--jobs", 1, "--out", folder).returncode == 1
    assert set(outcomes_in(folder).values()) == set("pifcu")
    return folder


def wait_for(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("waited a minute in vain")


def descendants(pid):
    rows = [
        line.split() for line in subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,stat="], text=True).splitlines()
    ]
    children = [int(row[0]) for row in rows if int(row[1]) == pid]
    return children + [grandchild for child in children for grandchild in descendants(child)]


def is_running(pid):
    return subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()[
        :1
    ] not in ("", "Z")


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_leaves_no_worker_and_resumes(cli, plain, tmp_path, stop):
    command = [sys.executable, "-m", "layoutcts", "run", *SELECTION, "--jobs", "2", "--out", tmp_path]
    journal = tmp_path / "cases.jsonl.gz"
    with subprocess.Popen(
        command,
        env={**ENVIRONMENT, "MIXED_DELAY": "0.02"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as front:
        wait_for(lambda: journal.exists() and journal.stat().st_size > 0)
        workers = descendants(front.pid)
        front.send_signal(stop)
    assert len(workers) >= 3
    wait_for(lambda: not any(map(is_running, workers)))
    if stop == signal.SIGINT:
        totals = summary_in(tmp_path)["totals"]
        assert totals["not_run"] > 0
        assert sum(totals.values()) == len(outcomes_in(plain))
    with journal.open("ab") as file:
        file.write(journal.read_bytes()[:50])  # a write that was cut short
    assert cli("run", *SELECTION, "--out", tmp_path, "--resume").returncode == 1
    assert_same_results(tmp_path, plain)


def test_a_full_disk_is_named_and_loses_no_finished_family(cli, plain, tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))

    stopped = cli("run", *SELECTION, "--out", tmp_path, preexec_fn=small_disk)
    assert (stopped.returncode, "cannot write" in stopped.stderr, "Traceback" in stopped.stderr) == (2, True, False)
    assert cli("run", *SELECTION, "--out", tmp_path, "--resume").returncode == 1
    assert_same_results(tmp_path, plain)


def test_earlier_results_are_neither_overwritten_nor_resumed_by_another_run(cli, plain):
    before = {path.name: path.read_bytes() for path in plain.iterdir()}
    assert "--overwrite" in cli("run", *SELECTION, "--out", plain).stderr
    assert "backend name" in cli("run", *SELECTION[2:], "--out", plain, "--resume").stderr
    assert "selection sweeps" in cli("run", *SELECTION[:6], *SELECTION[8:], "--out", plain, "--resume").stderr
    assert {path.name: path.read_bytes() for path in plain.iterdir()} == before


def test_a_run_is_not_resumed_with_other_cases_from_a_pipe(cli, tmp_path):
    def run(dtype, *words):
        return cli("run", "--from", "-", "--out", tmp_path, *words, input=f"reorder/src=f32:a:2/dst={dtype}:a:2")

    assert [done.returncode for done in (run("f32"), run("s8", "--resume"), run("f32", "--resume"))] == [0, 2, 0]


def test_three_shards_merge(cli, plain, tmp_path):
    shards = [tmp_path / str(index) for index in (1, 2, 3)]
    for index, folder in enumerate(shards, 1):
        cli("run", *SELECTION, "--shard", f"{index}/3", "--out", folder)
    merged = ["--out", tmp_path / "merged"]
    assert "missing shard: 2/3" in cli("merge", shards[0], shards[2], *merged).stderr
    assert "from another run" in cli("merge", *shards, plain, *merged).stderr
    assert "both shard 1/3" in cli("merge", shards[0], *shards, *merged).stderr
    assert cli("merge", *shards, *merged).returncode == 1
    assert_same_results(tmp_path / "merged", plain)


def test_failures_can_be_run_again(cli, plain, tmp_path):
    assert cli("run", *SELECTION[:2], "--from", plain / "failures.jsonl", "--out", tmp_path).returncode == 1
    assert outcomes_in(tmp_path) == {name: letter for name, letter in outcomes_in(plain).items() if letter in "fc"}


def test_a_torn_journal_is_named(cli, plain, tmp_path):
    torn = shutil.copytree(plain, tmp_path / "torn")
    (torn / "cases.jsonl.gz").write_bytes((plain / "cases.jsonl.gz").read_bytes()[:-9])
    done = cli("merge", torn, "--out", tmp_path / "merged")
    assert (done.returncode, "cut short" in done.stderr) == (2, True)


def run_pytest(*words, cwd=ROOT):
    command = [sys.executable, "-m", "pytest", "-m", "conformance", "-q", "-p", "no:cacheprovider", *map(str, words)]
    environment = {name: value for name, value in ENVIRONMENT.items() if not name.startswith("PYTEST_")}
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=600)


def test_pytest_runs_what_the_command_runs(plain, tmp_path):
    done = run_pytest(*SELECTION, "--out", tmp_path)
    assert done.returncode == 1
    assert "replay: layoutcts run --backend python:sample_backends:Mixed --case " in done.stdout
    assert_same_results(tmp_path, plain)


def test_an_empty_shard_ends_under_pytest_as_in_the_command(tmp_path):
    words = ("generated/test_listed.py", "--case", "reorder/src=f32:a:2/dst=f32:a:2", "--shard=2/2")
    assert run_pytest(*words, "--out", tmp_path).returncode == 0
    assert "holds no case" in (tmp_path / "summary.json").read_text()
    assert run_pytest(*words, "--type=f64").returncode == 3
    assert run_pytest("generated/test_sum.py", "--op=sum", "--profile=quick", "--shard=900/1000").returncode == 0


def test_pytest_collects_the_families_of_the_plan():
    lines = run_pytest("--collect-only", "--op", "sum,graph").stdout.splitlines()
    collected = [line.partition("[")[2].removesuffix("]") for line in lines if "::" in line]
    assert sorted(collected) == sorted(family.name for family in families(Selection(ops=("sum", "graph"))))


def test_xdist_socket_workers_over_loopback(plain, tmp_path):
    servers, transports = [], []
    try:
        for host in (tmp_path / "first", tmp_path / "second"):
            shutil.copytree(ROOT / "generated", host / "generated")
            with socket.create_server(("127.0.0.1", 0)) as probe:
                address = f"127.0.0.1:{probe.getsockname()[1]}"
            command = [sys.executable, "-u", execnet.script.socketserver.__file__, address]
            servers.append(subprocess.Popen(command, cwd=host, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True))
            assert "Entering Accept loop" in servers[-1].stdout.readline()
            transports += ["--tx", f"socket={address}//chdir={host}"]
        done = run_pytest(*SELECTION, "--dist", "load", *transports, "--out", tmp_path / "out")
    finally:
        for server in servers:
            server.kill()
            server.communicate()
    assert done.returncode == 1, done.stdout + done.stderr
    assert_same_results(tmp_path / "out", plain)


@pytest.mark.parametrize("spread", [[], ["-n", "2"]])
def test_pytest_exits_2_for_a_backend_that_will_not_load(spread):
    done = run_pytest("--profile", "quick", "--op", "graph", "--backend", "missing.so", *spread)
    assert (done.returncode, "missing.so does not exist" in done.stdout) == (2, True)


def test_a_users_own_generated_folder_runs_just_their_axes(cli, tmp_path):
    assert (
        cli("generate", tmp_path / "generated", "--op", "reorder", "--tag", "nchw,aBcd6b", "--type", "f16").returncode
        == 0
    )
    done = run_pytest("--sweep", "tag_pairs,type_pairs,tails", "--out", tmp_path / "out", cwd=tmp_path)
    assert done.returncode == 0, done.stdout
    sides = {
        tuple(field.split("=")[1].split(":")[:2])
        for name in outcomes_in(tmp_path / "out")
        for field in name.split("/")[1:3]
    }
    assert sides == {("f16", "abcd"), ("f16", "aBcd6b")}
    assert summary_in(tmp_path / "out")["qualifying"] is False


def test_refusals_and_empty_tensors_alone_are_not_green(cli):
    done = cli("run", "--case", "reorder/src=f32:a:0/dst=f32:a:0", "--case", "reorder/src=f32:a:2/dst=f32:a:3")
    assert (done.returncode, "2 passed" in done.stdout) == (3, True)
