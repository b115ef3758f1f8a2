import runpy
from pathlib import Path

import pytest

from layoutcts.cases.ids import parse_id
from layoutcts.runner.native import abi
from layoutcts.runner.native.abi import ffi
from layoutcts.runner.native.problems import problem_struct

REORDER = "reorder/src=f32:ab:6x19/dst=f32:ba:6x19"

MATRIX = runpy.run_path(str(Path(__file__).parents[2] / ".ci" / "isa_matrix.py"))
ISAS = MATRIX["isas"]()


@pytest.fixture(scope="module")
def host_isas():
    """From worst to best, by the kernel's word and not the library's."""
    return [name for name in ISAS if not MATRIX["is_foreign"](name) and not MATRIX["why_host_cannot_run"](name)]


def opened(backend, isa):
    found = abi.new("lcts_capabilities")
    status = backend.open(isa.encode() if isa else ffi.NULL, found)
    return status, ffi.string(found.message if status else found.isa).decode()


def test_the_best_isa_is_the_default(backend, host_isas):
    assert opened(backend, None) == (abi.SUCCESS, host_isas[-1])


@pytest.mark.parametrize("isa", ISAS)
def test_a_forced_isa_runs_or_is_refused(backend, host_isas, isa):
    status, text = opened(backend, isa)
    if isa not in host_isas:
        assert status == abi.UNIMPLEMENTED
        return
    assert (status, text) == (abi.SUCCESS, isa)
    (problem, _owned), creation = problem_struct(parse_id(REORDER)), abi.new("lcts_creation")
    assert backend.create(problem, creation) == abi.SUCCESS
    assert ffi.string(creation.kernel).decode() == f"transpose:{isa}"
    backend.destroy(creation.primitive)


def test_an_unknown_isa_gets_the_list(backend):
    status, message = opened(backend, "avx")
    assert status == abi.INVALID_ARGUMENTS
    assert message.split(":")[1].split() == list(ISAS)
