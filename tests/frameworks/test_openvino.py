import subprocess
import sys
from importlib.util import find_spec

import pytest

from support import require

BLOCKED = "reorder/src=f32:aBc8b:2x11x3/dst=f16:ABc4b2a:2x11x3"
PASSING = [
    "reorder/src=f32:abcd:2x3x4x5/dst=f32:acdb:2x3x4x5",
    "reorder/src=f16:strides20x2:3x5:off7/dst=f32:ba:3x5:lo1x2:hi2x1/runs=2",
    "reorder/src=u8:strides0x1:3x5/dst=f32:ab:3x5/scales=src:2/zero_points=src:0",
    "reorder/src=s4:ab:4x6/dst=f32:ba:4x6",
    "reorder/src=f32:ab:3x5:runtime/dst=f32:ba:3x5:runtime",
    "reorder/src=f32:ab:4x19/dst=u8:ab:4x19/data=specials",
    "binary.sub/src=f32:acb:2x1x4/src1=s8:abc:1x3x4/dst=f32:any:2x3x4/post_ops=relu+mul@f32:abc:1x3x1/threads=2",
    "binary.select/src=f32:ab:3x5/src1=f32:ba:1x5/src2=s8:ab:3x1/dst=f32:ab:3x5",
    "inner_product.forward/src=f32:acb:3x5x7/weights=f32:cba:4x5x7/bias=f32:a:4/dst=f32:ba:3x4/data=precise",
    "inner_product.backward_data/src=f32:ba:3x5/weights=f32:ab:4x5/dst=f32:ab:3x4",
    "inner_product.backward_weights/src=f32:ab:3x5/weights=f32:ba:4x5/bias=f32:a:4/dst=f32:ab:3x4",
]
UNSUPPORTED = [
    BLOCKED,
    "reorder/src=f32:ab:2x4/dst=f4_e3m0:ab:2x4",
    "reorder/src=f32:strides7x2:2x3/dst=f32:ab:2x3",
    "binary.add/src=f32:a:4/src1=f32:a:4/dst=f32:a:4/post_ops=sum:1",
    "binary.add/src=f32:a:4/src1=f32:a:3/dst=f32:a:4",
]


@pytest.fixture(autouse=True, scope="module")
def installed():
    require(find_spec("openvino"), "OpenVINO")


@pytest.fixture(scope="module")
def results(run_cases):
    return run_cases("openvino", PASSING + UNSUPPORTED)


@pytest.mark.parametrize("case", PASSING + UNSUPPORTED)
def test_outcome(results, case):
    assert results[0][case] == ("p" if case in PASSING else "u")


def test_its_conventions_are_reported(results):
    assert {"integer_truncates", "integer_overflow"} <= results[1]["allowances_used"].keys()


def test_blocks_as_reshapes(run_cases):
    assert run_cases("openvino:blocked", [BLOCKED])[0] == {BLOCKED: "p"}


def test_the_isa_that_was_asked_for_runs(run_cases, results):
    if results[1]["backend"]["isa"] not in ("avx2", "avx512"):
        pytest.skip("the host has no ISA above sse41 to cap")
    outcomes, summary = run_cases("openvino", PASSING[:1], "--isa", "sse41")
    assert (summary["backend"]["isa"], *outcomes.values()) == ("sse41", "p")


def test_the_telemetry_package_is_never_imported(run_cases, tmp_path):
    """The stand-in only notes that it was imported."""
    mark = tmp_path / "imported"
    (tmp_path / "openvino_telemetry.py").write_text(f"open({str(mark)!r}, 'w').close()\nraise ImportError")
    run_cases("openvino", PASSING[:1], env={"PYTHONPATH": str(tmp_path)})
    assert not mark.exists()
    subprocess.run([sys.executable, "-c", "import openvino"], cwd=tmp_path, check=True)
    assert mark.exists()


def test_the_documented_defects(check_page, results):
    if results[1]["backend"]["isa"] not in ("avx2", "avx512"):
        pytest.skip("the page is about AVX2")
    check_page("openvino", "OpenVINO", "2026.5.1", "avx2")
