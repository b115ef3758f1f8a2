import json
import re
import sys
from collections import Counter

import pytest

from layoutcts.bench import figures
from layoutcts.bench.copying import moved_bytes
from layoutcts.bench.sets import cases_in
from layoutcts.bench.sides import Timing
from layoutcts.cases.ids import case_id
from layoutcts.cases.operation import VALID
from layoutcts.cases.registry import operation, parse_case

SCRIPTED = ("--backend", "python:bench.scripted:Scripted")


def copies(*lengths):
    return [word for length in lengths for word in ("--case", f"reorder/src=f32:a:{length}/dst=f32:a:{length}")]


def bench(cli, *words, status=0):
    done = cli("bench", *words, "--json")
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def test_times_are_the_backends_own_without_the_warm_up(cli):
    result = bench(cli, *SCRIPTED, "--isa", "fast", "--against-isa", "slow", *copies(10, 20, 100))
    assert [row["seconds"] for row in result["cases"]] == pytest.approx([10e-6, 20e-6, 100e-6])
    assert [row["against_seconds"] for row in result["cases"]] == pytest.approx([40e-6, 80e-6, 400e-6])
    assert [row["against_kernel"] for row in result["cases"]] == ["tuned", "tuned", "ref:copy"]
    tuned, reference = result["comparisons"]
    assert (tuned["cases"], reference["cases"]) == (2, 1) and "ref" in reference["work"]
    assert tuned["geometric_mean"] == pytest.approx(4)


@pytest.mark.parametrize(("prefix", "other", "status"), [("", "against_", 1), ("against_", "", 0)])
def test_a_wrong_result_is_never_a_time_and_the_run_goes_on(cli, prefix, other, status):
    isas = ("fast", "faulty") if prefix else ("faulty", "fast")
    words = ("--isa", isas[0], "--against-isa", isas[1], "--case-timeout", "1.5", *copies(2, 3, 4, 5, 6, 7, 8, 9))
    result = bench(cli, *SCRIPTED, *words, status=status)
    rows = result["cases"]
    outcomes = ["failed", "failed", "crashed", "timed_out", "failed", "failed", "unsupported", "passed"]
    assert [row[prefix + "outcome"] for row in rows] == outcomes
    assert [bool(row[prefix + "seconds"]) for row in rows] == [False] * 7 + [True]
    assert all(row[other + "seconds"] for row in rows)
    assert [entry["cases"] for entry in result["comparisons"]] == [1]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_one_side_is_stopped_while_the_other_executes(cli, tmp_path):
    bench(cli, *SCRIPTED, "--isa", tmp_path, "--against-isa", tmp_path, *copies(10))
    assert [path.stem for path in tmp_path.glob("*.state")] == ["T"]


def test_alone_it_names_the_slowest_layouts_first(cli):
    done = cli("bench", *SCRIPTED, "--isa", "faulty", *copies(10, 4000, 2))
    assert done.returncode == 1
    assert done.stdout.index("f32:a:4000") < done.stdout.index("f32:a:10/")
    assert "FAILED reorder/src=f32:a:2/dst=f32:a:2: R1" in done.stdout


def test_outputs_that_are_read_are_restored_between_executions(cli, tmp_path):
    ids = [
        "binary.add/src=f32:ab:9x17/src1=f32:ab:9x17/dst=f32:ab:9x17/inplace",
        "reorder/src=f32:ab:9x17/dst=f32:ba:9x17/post_ops=sum:1",
        "inner_product.forward/src=f32:any:3x17/weights=f32:any:5x17/dst=f32:any:3x5",
    ]
    (tmp_path / "ids.txt").write_text("\n".join(ids))
    rows = bench(cli, "--from", tmp_path / "ids.txt", "--against-isa", "scalar", "--threads", "2")["cases"]
    assert [row["id"].replace("/threads=2", "") for row in rows] == ids
    assert all(row["seconds"] and row["against_seconds"] and "threads=2" in row["id"] for row in rows)


def test_a_spread_is_that_of_the_ratios_within_each_round():
    case = parse_case("reorder/src=f32:a:1048576/dst=f32:a:1048576")
    noisy = figures.row_of(case, [Timing(1, rounds=[1, 2, 4, 2]), Timing(2, rounds=[4, 2])], [1, 1])
    steady = figures.row_of(case, [Timing(1, rounds=[1]), Timing(4, rounds=[4])], [1])
    assert (noisy["speedup_spread"], steady["speedup_spread"]) == ([1, 4], [4, 4])
    assert figures.comparisons([noisy, steady])[0]["spread"] == pytest.approx([2, 4])
    assert figures.copy_share([noisy], [noisy["rounds"]])["spread"] == [0.25, 1]


def test_further_backends_are_checked_and_shown(cli):
    ids = ("reorder/src=f32:abc:64x96x96/dst=f32:cab:64x96x96", "reorder/src=f32:a:8/dst=f32:a:8")
    ids += ("reorder/src=f32:ab:8x8/dst=f32:aB4b:8x8",)
    words = ("--against", "builtin", "--also", "python:layoutcts.bench.numpy_copy:NumpyCopy", "--every", "2")
    done = cli("bench", *words, *(word for text in ids for word in ("--case", text)))
    assert done.returncode == 0 and ": 2 cases" in done.stdout, done.stderr
    for pattern in (
        r"numpy .*: geomean .*x \(.*x to .*x\), .* 1 cases",
        r"numpy .*: median",
        "1 unsupported: .*blocks",
    ):
        assert re.search(pattern, done.stdout), done.stdout


def test_transpositions_are_those_of_the_field():
    cases = cases_in("transpositions")
    assert Counter(len(case.tensors["src"].dims) for case in cases) == {2: 3, 3: 9, 4: 15, 5: 15, 6: 15}
    assert all(190e6 < moved_bytes(case) / 2 < 250e6 and operation(case.op).validity(case) == VALID for case in cases)
    # The permutation 2130 of 96x75x96x75. The field puts the fastest dim first, and a tag puts it last.
    assert "reorder/src=f32:abcd:75x96x75x96/dst=f32:dacb:75x96x75x96" in map(case_id, cases)


@pytest.mark.parametrize(
    ("tag", "kernel", "work"),
    [
        ("any", "gemm", "inner product with any, f32 forward"),
        ("ab", "gemm", "inner product on given layouts, against tuned kernels"),
        ("any", "ref:any", "inner_product, against ref kernels"),
    ],
)
def test_a_declaration_gives_the_heading_and_the_count_of_operations(tag, kernel, work):
    case = parse_case(f"inner_product.forward/src=f32:{tag}:3x7/weights=f32:any:5x7/dst=f32:any:3x5")
    row = figures.row_of(case, [Timing(1, rounds=[1]), Timing(2, kernel, rounds=[2])], [])
    assert (row["work"], row["flops"]) == (work, 2 * 3 * 5 * 7)


def test_against_onednn(cli, onednn):
    case = "reorder/src=f32:abcd:1x256x48x48/dst=f32:acdb:1x256x48x48"
    result = bench(cli, "--against", onednn, "--case", case)
    assert "against JIT or other tuned" in result["cases"][0]["work"], result["cases"][0]["against_kernel"]
    assert result["copy_share"]["cases"] == result["against_copy_share"]["cases"] == 1


def test_nothing_timed_is_no_success(cli):
    assert bench(cli, "--case", "reorder/src=f32:a:0/dst=f32:a:0", status=3)["cases"][0]["seconds"] is None


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--op", "reoder"), "did you mean 'reorder'"),
        (("--against", "/no/such.so"), "/no/such.so"),
        (("--against-isa", "avx3"), "avx3"),
        (("--also", "builtin"), "name the second with --against"),
        (("--set", "usual", *copies(1)), "--set does not go with"),
    ],
)
def test_bad_usage(cli, words, message):
    done = cli("bench", *words)
    assert done.returncode == 2 and message in done.stderr and "Traceback" not in done.stderr


def test_default_cases_are_valid_and_follow_the_seed():
    drawn = [[case_id(case) for case in cases_in("drawn", seed)] for seed in (0, 0, 1, 2, 3)]
    assert drawn[0] == drawn[1] and not set(drawn[0]) & set(drawn[2])
    assert Counter(parse_case(text).op for text in drawn[0]) == {"reorder": 100, "binary": 80, "inner_product": 20}
    for text in [*map(case_id, cases_in("usual")), *(text for texts in drawn for text in texts)]:
        case = parse_case(text)
        assert operation(case.op).validity(case) == VALID, text


def test_moved_bytes_count_block_padding_but_no_gaps():
    assert moved_bytes(parse_case("reorder/src=f32:strides100x1:2x17/dst=s4:aB16b:2x17")) == 2 * 17 * 4 + 2 * 32 // 2
