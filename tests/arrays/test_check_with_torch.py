import json
import shlex
from importlib.util import find_spec
from textwrap import dedent

import numpy as np
import pytest

from layoutcts.arrays import CannotJudge, check
from support import require

QUICK = {"framework": "torch", "effort": 0.05}


@pytest.fixture(scope="module")
def torch():
    require(find_spec("torch"), "PyTorch")
    import torch

    return torch


@pytest.fixture
def with_gelu_defect(torch):
    out = torch.zeros(2, 2).t()
    torch.nn.functional.gelu(torch.ones(2, 2), out=out)
    if out.any():
        pytest.skip("this PyTorch's gelu writes a transposed out")


def shown_by_its_lines(message, **names):
    with pytest.raises(AssertionError, match=r"not close|Not equal"):
        exec(dedent(message.split("\n\n")[2]), names)


def test_sound_functions_pass(torch):
    from sound_functions import torch_functions

    assert all(check(*row, **QUICK).passed > 20 for row in torch_functions().values())


def test_gelu_misses_a_transposed_out(torch, with_gelu_defect):
    with pytest.raises(AssertionError, match=r"(?s)out is transposed.*nothing was written to out") as caught:
        check(lambda x, out: torch.nn.functional.gelu(x, out=out), "f32: a b", "f32: a b", framework="torch")
    shown_by_its_lines(str(caught.value))


def test_the_incoming_gradient_gets_every_layout(torch):
    class Doubled(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return x * 2

        @staticmethod
        def backward(context, gradient):
            return gradient.as_strided(gradient.shape, torch.empty(gradient.shape).stride()) * 2

    def doubled(x):
        return Doubled.apply(x)

    assert check(doubled, "f32: 3 4", **QUICK).passed
    assert check(lambda x, w: (x * w).softmax(0), "f32: a b", "f32: b", grad=True, **QUICK).passed
    with pytest.raises(AssertionError, match=r"When incoming_gradient is transposed.*gradient of x") as caught:
        check(doubled, "f32: 3 4", grad=True, **QUICK)
    shown_by_its_lines(str(caught.value), doubled=doubled)


def test_a_gradient_that_is_only_rounding_noise_passes(torch):
    def attention(q, k, v):
        """With equal values for all positions, the gradient of q is 0."""
        return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)

    sizes = dict.fromkeys("bhsd", (2,))
    assert check(attention, *["f32: b h s d"] * 3, framework="torch", grad=True, sizes=sizes).passed

    def batch_norm(x):
        return torch.nn.functional.batch_norm(x, None, None, training=True)

    for text in ("f32: 4 4 4", "f32: 64 7 2", "bf16: 9 2 49"):
        assert check(batch_norm, text, framework="torch", grad=True).passed


def test_the_gradient_at_a_singular_matrix_may_be_nan(torch):
    assert check(lambda x: torch.linalg.slogdet(x)[1], "f32: 5 5", framework="torch", grad=True).passed


def test_a_gradient_that_is_wrong_only_for_a_broadcast_fails(torch):
    def squares(x):
        return x.square() if all(x.stride()) else x * x.detach()

    with pytest.raises(AssertionError, match=r"When x is broadcast.*gradient of x"):
        check(squares, "bf16: 9 49", framework="torch", grad=True)


def test_a_gradient_may_be_split_among_elements_that_share_memory(torch):
    def windows(x):
        return x.as_strided((2, 3), (x.stride(0), x.stride(0))).square()

    assert check(windows, "f32: 4", grad=True, **QUICK).passed


def test_out_may_be_marked_as_conjugated(torch):
    def solve(lu, b, out):
        torch.linalg.lu_solve(lu, torch.ones(1, dtype=torch.int32), b, left=False, out=out)

    assert check(solve, "c64: 1 1", "c64: 4 1", "c64: 4 1", **QUICK).passed


def test_a_reference_may_be_for_numpy_or_for_torch(torch):
    texts = ["f32|bf16: a 5"]
    assert check(lambda x: x.var(-1), *texts, reference=lambda x: np.var(x, -1, ddof=1), **QUICK).passed
    assert check(lambda x: x.var(-1), *texts, reference=lambda x: x.var(-1), **QUICK).passed
    with pytest.raises(AssertionError, match="against the reference") as caught:
        check(lambda x: x.var(-1), *texts, reference=lambda x: np.asarray(x).var(-1), **QUICK)
    shown_by_its_lines(str(caught.value))


def test_random_and_uninitialised_results_cannot_be_judged(torch):
    def seeded(x):
        torch.manual_seed(0)
        return torch.rand_like(x)

    for function in (torch.nn.Dropout(0.1), seeded, torch.empty_like):
        with pytest.raises(CannotJudge, match="random"):
            check(function, "f32: a b", **QUICK)


def test_threads_work_in_a_fork_of_a_process_that_has_used_them(torch):
    torch.ones(1 << 20).exp()
    assert check(lambda x: x.repeat(20_000, 1).exp().sum(0), "f32: 2 3", threads=2, timeout=20, **QUICK).passed


def test_the_operator_list_gives_a_results_folder(cli, tmp_path, with_gelu_defect):
    done = cli("check-torch", "--operator", "nn.functional.gelu,empty_like", "--out", tmp_path)
    assert done.returncode == 1, done.stderr
    summary = json.loads((tmp_path / "summary.json").read_text())
    (group,) = summary["groups"]
    assert group["kernels"] == ["nn.functional.gelu"] and ": out is " in group["title"]
    assert any("cannot judge" in reason for reason in summary["reasons"]["unsupported"])
    assert f"replay: layoutcts check-torch --case {shlex.quote(group['smallest'])}" in done.stdout
    with pytest.raises(AssertionError, match="not close"):
        exec("\n".join(group["diagnosis"]["map"]), {})
    (tmp_path / "report.html").unlink()
    assert cli("report", tmp_path).returncode == 0
    assert "nothing was written to out" in (tmp_path / "report.html").read_text()
