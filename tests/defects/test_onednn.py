"""Each defect that the docs list is real: its C program fails, and the library's own reference agrees with us."""

import re
import subprocess
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest

from layoutcts.cases.registry import parse_case
from layoutcts.errors import MissingIsa
from layoutcts.plan.families import ListedFamily
from layoutcts.results.waivers import WaiverIndex, parse_waivers
from layoutcts.runner.settings import Settings
from layoutcts.runner.workers import Worker
from layoutcts.triage.repro import reproducer
from layoutcts.triage.shrink import first_failure
from support import compiled_and_run, defects_section, onednn_flags

ROOT = Path(__file__).parents[2]
ROW = re.compile(r"^\|(.*)\| `?([^ `]+)`? \| `([^`]+=[^`]+)` \|$", re.M)
PAGE = defects_section("oneDNN")
ROWS, COUNTED = ROW.findall(PAGE), ROW.findall(PAGE.partition("### Differences from our rules")[0])
ONLY_ON = {
    "Only on SSE4.1": "sse41",
    "Only on AVX-512": "avx512_core",
    "Only with VNNI": "avx512_core_vnni",
    "Only on AMX": "avx10_1_512_amx",
}
SECONDS_OF_A_HANG = 2
UNLESS_THE_CPU_HAS = {"Without AVX-512 in the CPU": "avx512f", "without BF16 in the CPU": "avx512_bf16"}
WAIVERS = parse_waivers("waivers", (ROOT / "waivers" / "onednn-3.13.4.toml").read_text())


@pytest.fixture(scope="module")
def worker_for():
    @cache
    def started(spec, isa, **settings):
        worker = stack.enter_context(Worker(Settings(spec, isa, **settings)))
        try:
            assert worker.capabilities.isa == isa
        except MissingIsa:
            pytest.skip(f"this host lacks {isa}")
        return worker

    with ExitStack() as stack:
        yield started


def test_the_readme_counts_them():
    assert f"{len(COUNTED)} defects" in (ROOT / "README.md").read_text()


@pytest.mark.parametrize(("text", "kernel", "name"), ROWS, ids=range(len(ROWS)))
def test_a_listed_defect_is_real_and_waived(onednn, worker_for, tmp_path, text, kernel, name):
    case, isa = parse_case(name), next((isa for words, isa in ONLY_ON.items() if words in text), "avx2")
    if any(words in text and flag in Path("/proc/cpuinfo").read_text() for words, flag in UNLESS_THE_CPU_HAS.items()):
        pytest.skip("this host has the instruction")
    library = worker_for(onednn, isa, timeout=SECONDS_OF_A_HANG) if "never returns" in text else worker_for(onednn, isa)
    assert library.capabilities.version == "3.13.4"
    failure = first_failure(library, case)
    assert failure
    assert (failure["kernel"] or "none") == kernel
    assert WaiverIndex(WAIVERS).covering(failure)

    program = reproducer("onednn", case, library.capabilities, isa, failure)
    if failure["outcome"] == "timed_out":
        with pytest.raises(subprocess.TimeoutExpired):
            compiled_and_run(program, tmp_path, *onednn_flags(), seconds=SECONDS_OF_A_HANG)
    else:
        done = compiled_and_run(program, tmp_path, *onednn_flags())
        assert done.returncode < 0 if failure["outcome"] == "crashed" else done.returncode == 1

    has_second_opinion = case.op in ("binary", "inner_product", "matmul", "convolution")
    if case.op in ("pooling", "resampling", "lrn"):  # their reference kernels have faults of their own with views
        has_second_opinion = not any(tensor.is_view or tensor.strides for tensor in case.tensors.values())
    if has_second_opinion and kernel not in ("none", "ref:any", "ref_int8:any"):
        assert first_failure(worker_for("python:second_opinion:Reference", isa), case) is None


def test_weights_that_are_halved_without_sums_are_no_false_alarm(onednn, worker_for, tmp_path):
    case = parse_case("deconvolution.forward/src=s8:acb:1x1x1/weights=s8:any:1x1x1/dst=f32:acb:1x1x1/strides=2")
    library = worker_for(onednn, "avx512_core")
    assert library.run(ListedFamily("probe", (case,))).outcomes == "p"
    program = reproducer("onednn", case, library.capabilities, "avx512_core", None)
    assert compiled_and_run(program, tmp_path, *onednn_flags()).returncode == 0


def test_an_any_that_follows_far_strides_is_no_false_alarm(onednn, worker_for):
    case = parse_case("eltwise.forward/src=f32:strides1073741952:2/dst=f32:any:2/algorithm=relu")
    assert worker_for(onednn, "avx2").run(ListedFamily("probe", (case,))).outcomes == "p"


@pytest.mark.parametrize(("dst", "outcome"), [("strides6x3x1:2x2x2", "p"), ("abc:2x2x2:hi0x0x1", "u")])
def test_run_time_dims_promise_no_strides_that_a_view_breaks(onednn, worker_for, dst, outcome):
    factors = "src=f32:abc:2x2x1:runtime/weights=f32:abc:2x1x2:runtime"
    case = parse_case(f"matmul/{factors}/dst=f32:{dst}:runtime/runtime_axes=b/scales=dst:0")
    assert worker_for(onednn, "avx2").run(ListedFamily("probe", (case,))).outcomes == outcome


@pytest.mark.parametrize(("channels", "outcome"), [(19, "p"), (65537, "u")])
def test_only_a_large_group_norm_of_rank_2_is_declined(onednn, worker_for, channels, outcome):
    case = parse_case(f"group_norm.inference/src=f32:ba:2x{channels}/dst=f32:ba:2x{channels}")
    assert worker_for(onednn, "avx2").run(ListedFamily("probe", (case,))).outcomes == outcome


@pytest.mark.parametrize(
    ("isa", "shard"), [("sse41", "1/8"), ("avx2", "2/8"), ("avx512_core", "3/8"), ("avx512_core_vnni", "4/8")]
)
def test_the_waivers_cover_quick(cli, onednn, worker_for, isa, shard):
    worker_for(onednn, isa)
    words = ("--isa", isa, "--profile", "quick", "--shard", shard, "--waivers", "waivers/onednn-3.13.4.toml")
    done = cli("run", "--backend", onednn, "--jobs", 1, *words, cwd=ROOT)
    assert done.returncode == 0 and " waived" in done.stdout, done.stdout
