from importlib.util import find_spec

import pytest

from layoutcts.ops.graph.attention import MASKS, Attention
from support import require

ATTENTION = (
    "graph/t0=f32:abdc:1x2x9x16/t1=f32:abdc:1x2x9x16/t2=f32:abdc:1x2x9x16/t3=f32:abcd:1x2x9x16"
    "/program=v0@f32=MatMul:t0,t1:transpose_b+v1@f32=SoftMax:v0:axis=-1+t3=MatMul:v1,t2"
)
PASSING = [
    "reorder/src=f32:abcd:2x3x4x5/dst=bf16:acdb:2x3x4x5/data=precise",
    "reorder/src=f16:strides7x2:3x3:off5/dst=f32:ba:3x3:lo1x2:hi2x1/guard=start/misalign=3",
    "reorder/src=f32:strides0x1:3x5/dst=u8:ab:3x5/scales=src:2/zero_points=dst:0",
    "reorder/src=f32:ab:16x32/dst=s32:ab:16x32/data=specials",
    "binary.sub/src=f32:acb:2x1x4/src1=s8:abc:1x3x4/dst=f32:any:2x3x4/post_ops=sum:0.5+tanh+mul@f32:abc:1x3x1",
    "binary.mul/src=f32:ba:3x5/src1=f32:ab:3x1/dst=f32:ba:3x5/inplace",
    "binary.select/src=s64:ab:147x7/src1=s64:ab:1x7/src2=s8:ab:147x7/dst=s64:ab:147x7/data=specials",
    "inner_product.forward/src=f32:acb:3x5x7/weights=f32:cba:4x5x7/bias=f32:a:4/dst=f32:ba:3x4/data=precise",
    "inner_product.backward_data/src=bf16:ba:3x5/weights=bf16:ab:4x5/dst=bf16:ab:3x4",
    "inner_product.backward_weights/src=f32:ab:3x5/weights=f32:ba:4x5/bias=f32:a:4/dst=f32:ab:3x4/threads=2",
    "inner_product.forward/src=s8:strides70x1:1x64/weights=s8:ba:48x64/dst=s32:ab:1x48",
    "inner_product.forward/src=s8:ab:3x8/weights=s8:ab:4x8/dst=s32:ba:3x4",
    "inner_product.forward/src=s8:ba:3x5/weights=s8:ab:4x5/bias=f32:a:4/dst=u8:ab:3x4/scales=src:0+weights:1",
    "eltwise.backward/src=f32:a:67/diff_dst=f32:a:67/diff_src=f32:a:67/algorithm=hardswish/alpha=0.25/data=precise",
    ATTENTION,
    "graph/t0=f32:ab:2x8/t1=f32:ba:5x8/t2=f32:ab:2x5/program=v0@f32=MatMul:t0,t1:transpose_b+t2=SoftMax:v0:axis=-1",
]
UNSUPPORTED = [
    "reorder/src=f32:aB8b:2x11/dst=f32:ab:2x11",
    "reorder/src=f32:ab:2x4/dst=s4:ab:2x4",
    "binary.add/src=f32:a:4/src1=f32:a:3/dst=f32:a:4",
]
REFUSED = [  # past a limit
    "inner_product.forward/src=s8:abc:3x8x2/weights=s8:abc:4x8x2/dst=f32:ab:3x4/scales=src:2",
    "eltwise.forward/src=f32:ab:2x3/dst=f32:ab:2x3/algorithm=relu/scales=src:0",
]
# These two algorithms write one element past their output in `MIRRORING`.
INTO_THE_SENTINELS = "binary.max/src=f32:a:4/src1=f32:a:4/dst=f32:a:4/guard=start"
PAST_THE_ALLOCATION = "binary.min/src=f32:a:4/src1=f32:a:4/dst=f32:a:4"

MIRRORING = """
import sys
from functools import partial
from layoutcts.adapters.torch import steps
from layoutcts.adapters.torch.backend import TorchBackend

sys.modules["sympy"] = None  # no case may spend its time-out on so slow an import

def straying(right, first, second, out):
    right(first, second, out=out)
    if out.numel() > 1:
        out.as_strided((1,), (1,), out.storage_offset() + out.numel()).fill_(1)

steps.BINARY.update({name: partial(straying, steps.BINARY[name]) for name in ("max", "min")})

class Mirroring(TorchBackend):
    def __init__(self, isa):
        super().__init__("cpu", isa)
        self.mirrors = True
"""


@pytest.fixture(autouse=True, scope="module")
def installed():
    require(find_spec("torch"), "PyTorch")


def test_on_the_cpu_at_a_chosen_isa(run_cases):
    outcomes, summary = run_cases("torch", PASSING + UNSUPPORTED + REFUSED, "--isa", "scalar")
    assert outcomes == dict.fromkeys(PASSING, "p") | dict.fromkeys(UNSUPPORTED, "u") | dict.fromkeys(REFUSED, "i")
    assert summary["backend"]["isa"] == "scalar"


def test_buffers_copied_as_for_an_accelerator_show_stray_writes(run_cases, tmp_path):
    (tmp_path / "mirroring.py").write_text(MIRRORING)
    strays = [INTO_THE_SENTINELS, PAST_THE_ALLOCATION]
    outcomes, _ = run_cases("python:mirroring:Mirroring", PASSING + strays, env={"PYTHONPATH": str(tmp_path)})
    assert outcomes == dict.fromkeys(PASSING, "p") | dict.fromkeys(strays, "f")


@pytest.mark.parametrize("mask", MASKS)
def test_attention_is_one_call_under_every_mask(mask):
    from layoutcts.adapters.torch.operations import kernel_for

    assert kernel_for(Attention(mask=mask).case()).name == "scaled_dot_product_attention"


def test_a_device_that_is_absent(cli):
    done = cli("run", "--backend", "torch:cuda:99", "--case", PASSING[0])
    assert done.returncode == 2
    assert any(cause in done.stderr for cause in ("cuda:99", "no NVIDIA driver", "no CUDA device")), done.stderr


def test_the_documented_defect(check_page):
    check_page("torch", "PyTorch", "2.13.0")
