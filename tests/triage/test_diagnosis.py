import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from layoutcts.cases.registry import parse_case
from layoutcts.runner.deaths import WorkerDied
from layoutcts.runner.session import Session
from layoutcts.runner.settings import Settings
from layoutcts.selfcheck.catalogue import faults
from layoutcts.selfcheck.catalogue.fault import FaultyBackend, fault
from layoutcts.triage.diagnosis import diagnose_here, diagnoses
from layoutcts.triage.diagnosis.overruns import overruns

NHWC = "binary.add/src=s8:acdb:2x3x2x2/src1=s8:acdb:2x3x2x2/dst=s8:abcd:2x3x2x2"
FAULTY = ["--backend", "python:layoutcts.triage.catalogue:dst_layout_unchecked"]
SAID = "dst was written as acdb instead of abcd"


def failure_and_session(planted, case):
    session = Session(FaultyBackend(faults()[planted] if isinstance(planted, str) else planted, None))
    failure = session.run(parse_case(case)).failure
    assert failure
    return failure, session


def diagnosis_of(planted, case):
    failure, session = failure_and_session(planted, case)
    return diagnose_here(session, failure)


def on_every_reorder(execute):
    return fault("test", "reorder", lambda case: True)(execute)


@pytest.mark.parametrize(
    ("name", "case", "text"),
    [
        ("dst_layout_unchecked", NHWC, SAID),
        (
            "inner_blocks_swapped",
            "reorder/src=f32:abcd:17x18x1x2/dst=bf16:ABcd16b16a:17x18x1x2",
            "dst was written with its inner blocks swapped, as ABcd16a16b instead of ABcd16b16a",
        ),
        (
            "wrong_both_ways",
            "reorder/src=s8:abcd:18x17x1x2/dst=s8:ABcd4b16a4b:18x17x1x2",
            "dst was written as ABcd16b16a instead of ABcd4b16a4b",
        ),
        (
            "nibbles_reversed",
            "reorder/src=f32:ab:5x6/dst=f4_e2m1:aB2b:5x6",
            "dst was written with the two nibbles of each byte reversed",
        ),
        (
            "channel_tail_skipped",
            "reorder/src=u8:aBcd16b:2x19x2x2/dst=f32:acdb:2x19x2x2",
            "the tail of dst was skipped: nothing was written to dim 1 from index 16 on",
        ),
        (
            "corner_tile_skipped",
            "reorder/src=s8:abcd:9x9x2x2/dst=s8:ABcd8a8b:9x9x2x2",
            "the tail of dst was skipped: nothing was written to dim 0 from index 8 on and dim 1 from index 8 on",
        ),
        (
            "no_branch_for_layout",
            "binary.add/src=f32:bcda:2x3x2x2/src1=f32:bcda:1x3x1x1/dst=f32:bcda:2x3x2x2",
            "dst was never written",
        ),
        (
            "scaled_reorder_offset_lost",
            "reorder/src=f32:ab:3x5/dst=s8:ab:3x5:off2147483700/scales=src:0",
            "dst was written from the start of its buffer, without the view's offset of 2147483700",
        ),
        (  # every value that it reads is a NaN from the gap
            "broadcast_offset_lost",
            "binary.add/src=f32:ab:3x9/src1=f32:ab:1x9:off18/dst=f32:ab:3x9",
            "src1 was read from the start of its buffer, without the view's offset of 18",
        ),
        (
            "broadcast_offset_lost",
            "binary.sub/src=f32:a:37/src1=f32:a:1:off2/dst=f32:a:37",
            "src1 was read from the start of its buffer, without the view's offset of 2",
        ),
        (
            "gradient_rows_taken_as_dense",
            "inner_product.backward_data/src=f32:ab:4x9/weights=f32:ab:2x9/dst=f32:strides5x1:4x2",
            "dst was read densely, as ab, instead of by its strides",
        ),
        (
            "per_row_taken_for_per_column",
            "binary.add/src=f32:abcd:2x3x4x4/src1=f32:abcd:1x1x4x1/dst=f32:abcd:2x3x4x4",
            "the wrong dim of src1 was broadcast: it varied along dim 3 instead of dim 2",
        ),
        (
            "blocked_bf16_truncated",
            "reorder/src=f32:abcd:1x16x2x2/dst=bf16:aBcd16b:1x16x2x2/data=precise",
            "results were truncated instead of rounded",
        ),
        (
            "integer_bias_read_as_f32",
            "inner_product.forward/src=u8:ab:4x8/weights=s8:ab:9x8/bias=s32:a:9/dst=u8:ab:4x9",
            "bias was read as f32 instead of s32",
        ),
    ],
)
def test_it_says_what_happened(name, case, text):
    assert diagnosis_of(name, case)["text"] == text


@pytest.mark.parametrize("dtype", ["f32", "bf16", "s8", "u4"])
@pytest.mark.parametrize("seed", range(6))
def test_noise_gets_no_diagnosis(dtype, seed):
    @on_every_reorder
    def noise(run):
        run.compute()
        random, stored = np.random.default_rng(seed), run.bytes("dst")
        places = random.choice(stored.size, (1, 3, stored.size)[seed % 3], replace=False)
        stored[places] ^= random.integers(1, 255, places.size, np.uint8)

    found = diagnosis_of(noise, f"reorder/src=f32:abc:2x8x3/dst={dtype}:aBc4b:2x8x3/seed={seed}")
    assert (found["hypotheses"], found["text"]) == ([], "")
    assert "X" in found["map"][1]


@pytest.mark.parametrize("value", [0, np.nan])
def test_a_constant_output_gets_no_diagnosis(value):
    @on_every_reorder
    def constant(run):
        run.store_values("dst", np.full((3, 5), value))

    assert diagnosis_of(constant, "reorder/src=f32:aB16b:3x5:off96/dst=f32:ab:3x5")["text"] == ""


def test_an_input_without_effect_is_not_taken_for_one_of_another_type():
    """Read as f32, these small integers would be next to zero as well."""

    @fault("test", "binary", lambda case: True)
    def second_source_lost(run):
        run.compute_from(src1=np.zeros_like(run.load("src1")))

    cases = (f"binary.add/src=f32:a:37/src1=s32:a:1/dst=f32:a:37/seed={seed}" for seed in range(1, 9))
    session = Session(FaultyBackend(second_source_lost, None))
    failures = list(filter(None, (session.run(parse_case(case)).failure for case in cases)))
    assert failures and not any("type" in diagnose_here(session, each)["hypotheses"] for each in failures)


def test_a_guess_that_fits_only_one_of_the_wrong_outputs_is_not_offered():
    images = "/".join(f"{role}=f32:acdb:3x19x5x7" for role in ("src", "diff_dst", "diff_src"))
    vectors = "/".join(
        f"{role}=f32:a:19" for role in ("mean", "variance", "scale", "shift", "diff_scale", "diff_shift")
    )
    case = f"batch_norm.backward/{images}/{vectors}/global_stats/fused=relu/seed=3882"
    assert diagnosis_of("relu_cut_before_shift", case)["text"] == ""


def test_a_written_nan_is_not_taken_for_poison():
    @on_every_reorder
    def all_ones(run):
        run.bytes("dst")[:] = 0xFF

    assert diagnosis_of(all_ones, "reorder/src=f32:a:9/dst=f32:a:9")["text"] == ""


def test_zeros_in_s64_are_not_taken_for_a_wrap():
    @on_every_reorder
    def zeros(run):
        run.bytes("dst")[:] = 0

    assert diagnosis_of(zeros, "reorder/src=s8:a:40/dst=s64:a:40")["text"] == ""


@pytest.mark.parametrize("dtype", ["f32", "s8"])
def test_offsets_that_are_all_ignored(dtype):
    @on_every_reorder
    def from_the_start(run):
        run.compute_as(**{role: tensor._replace(offset=0) for role, tensor in run.tensors.items()})

    found = diagnosis_of(from_the_start, f"reorder/src={dtype}:ab:3x5:off15/dst={dtype}:ba:3x5:off18")
    assert found["text"] == "the offsets of the views were ignored: those of src and dst"


def test_a_tail_that_went_elsewhere_is_not_called_skipped():
    @on_every_reorder
    def misplaced(run):
        run.compute_but("dst", run.offsets("dst")[2])
        run.store("dst", run.load("src")[2], np.arange(5))

    assert diagnosis_of(misplaced, "reorder/src=f32:ab:3x5/dst=f32:ab:3x5:off10")["hypotheses"] == ["unwritten"]


def test_the_map_marks_each_region():
    @on_every_reorder
    def scribble(run):
        run.compute()
        run.store("dst", np.full(4, 0x5A, np.uint8), np.array([1, 5, 11, 12]))
        run.bytes("src")[2] ^= 1

    _, src, legend, dst = diagnosis_of(scribble, "reorder/src=s8:ab:2x3/dst=s8:aB4b:2x3:off4/guard=start")["map"]
    assert (src.split(), dst.split()) == (["0", "..I..."], ["0", "-G--.X.0", "...P!"])
    assert all(word in legend for word in ("X wrong", "P dirty padding", "G changed gap", "! written outside"))


def test_the_map_of_a_large_buffer_is_small_and_starts_at_the_damage():
    lines = diagnosis_of("channel_tail_skipped", "reorder/src=u8:aBcd16b:2x131x9x9/dst=f32:acdb:2x131x9x9")["map"]
    assert len(lines) <= 14
    assert lines[2].split()[:2] == ["512", "XXX....."]
    assert "more marks" in lines[-1]


def test_a_failure_that_does_not_repeat_gets_no_diagnosis():
    failure, session = failure_and_session("dst_layout_unchecked", NHWC)
    failure["mismatches"][0]["actual"] = "something else"
    assert diagnose_here(session, failure) is None


def test_a_backend_that_no_longer_loads_costs_only_the_diagnosis(capsys):
    failure, _ = failure_and_session("dst_layout_unchecked", NHWC)
    assert diagnoses(Settings("python:no_such_module:Backend"), [failure], list) == {}
    assert "the diagnosis stopped early" in capsys.readouterr().err


def test_a_run_shows_it_and_keeps_it_for_reports_and_merges(cli, tmp_path):
    run, merged = tmp_path / "run", tmp_path / "merged"
    larger = NHWC.replace("2x3x2x2", "2x5x3x3")
    done = cli("run", *FAULTY, "--case", larger, "--case", NHWC, "--jobs", "1", "--out", run)
    assert f"diagnosis: {SAID}\n" in done.stdout
    assert "dst in memory order" in done.stdout
    stored = {each["id"]: each for each in map(json.loads, (run / "failures.jsonl").read_text().splitlines())}
    assert (stored[NHWC]["diagnosis"]["text"], "diagnosis" in stored[larger]) == (SAID, False)
    assert SAID in cli("merge", run, "--out", merged).stdout

    page, summary = (run / "report.html").read_bytes(), (run / "summary.json").read_text()
    assert (cli("report", run).returncode, (run / "report.html").read_bytes()) == (0, page)
    (run / "summary.json").write_text(summary.replace(SAID, "other words"))
    assert (cli("report", run).returncode, (run / "report.html").read_bytes() != page) == (0, True)
    (run / "summary.json").write_text(summary.replace('"map"', '"chart"'))
    assert cli("report", run).returncode == 2


def test_pytest_shows_it():
    words = [sys.executable, "-m", "pytest", "generated", "-m", "conformance", *FAULTY, "--case", NHWC]
    done = subprocess.run([*words, "-pno:cacheprovider"], cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert f"diagnosis: {SAID}" in done.stdout


@pytest.mark.parametrize(
    ("name", "case", "text"),
    [
        ("tail_store_unmasked", "reorder/src=f32:a:20/dst=bf16:a:20", "dst was written past the end"),
        ("short_row_stored_backwards", "reorder/src=u8:a:3/dst=u8:a:3/guard=start", "dst was written before the start"),
        ("divisor_tail_load_unmasked", "binary.div/src=f16:a:9/src1=f16:a:9/dst=f16:a:9", "src1 was read past the end"),
    ],
)
def test_a_crash_names_the_buffer_and_the_access(cli, name, case, text):
    done = cli("run", "--backend", f"python:layoutcts.triage.catalogue:{name}", "--case", case)
    assert f"  diagnosis: {text} of its buffer\n" in done.stdout


@pytest.mark.parametrize("deaths", [[True], [False, False, False], [False, True, True, True, False, False]])
def test_a_crash_that_the_guard_pages_do_not_decide_gets_no_diagnosis(deaths):
    script = iter(deaths)

    def call(*_):
        if next(script):
            raise WorkerDied
        return ["src", "dst"]

    assert overruns(call, {"id": NHWC}) is None


def test_shrink_shows_it(cli):
    assert f"diagnosis: {SAID}" in cli("shrink", *FAULTY, NHWC).stderr
