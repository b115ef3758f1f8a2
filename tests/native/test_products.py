"""What the bundled products must get right on the host's best ISA, and the generated data does not reach."""

import numpy as np
import pytest

from layoutcts.cases.registry import parse_case
from layoutcts.runner.native.library import load
from layoutcts.runner.native.session import NativeSession
from layoutcts.runner.protocol import Buffer

SUBNORMAL, HUGE = 2.0**-130, 2.0**100


@pytest.fixture(scope="module")
def builtin():
    return load("")(None)


def buffer_of(array):
    return Buffer(array.ctypes.data, array.nbytes, 0, array.nbytes)


def as_bf16(values):
    return (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)


@pytest.mark.parametrize(("in_src", "in_weights"), [(SUBNORMAL, HUGE), (HUGE, SUBNORMAL), (2.0**-70, 2.0**-70)])
@pytest.mark.parametrize("step", [0, 40, 69])
def test_a_bf16_product_keeps_subnormals(builtin, in_src, in_weights, step):
    """The BF16 and AMX instructions flush them."""
    src, weights, dst = np.zeros((40, 70)), np.zeros((128, 70)), np.ones((40, 128), np.float32)
    src[35, step], weights[100, step] = in_src, in_weights
    primitive = builtin.create(
        parse_case("inner_product.forward/src=bf16:ab:40x70/weights=bf16:ab:128x70/dst=f32:ab:40x128")
    )
    scratch = np.empty(primitive.scratch_bytes + 64, np.uint8)
    scratch = scratch[-scratch.ctypes.data % 64 :]
    arrays = {"src": as_bf16(src), "weights": as_bf16(weights), "dst": dst, "scratch": scratch}
    primitive.execute({role: buffer_of(array) for role, array in arrays.items()})
    primitive.close()
    assert dst[35, 100] == in_src * in_weights
    assert np.count_nonzero(dst) == 1


@pytest.mark.parametrize(("inputs", "outputs", "side"), [(64, 64, 9), (128, 20, 19), (64, 100, 5)])
def test_an_int8_convolution_with_whole_tiles_of_channels(builtin, inputs, outputs, side):
    case = parse_case(
        f"convolution.inference/src=u8:any:2x{inputs}x{side}x{side}/weights=s8:any:{outputs}x{inputs}x3x3"
        f"/dst=s32:any:2x{outputs}x{side}x{side}/pad_left=1x1/pad_right=1x1"
    )
    result = NativeSession(builtin).run(case)
    assert (result.failure, result.note.startswith("conv_")) == (None, True)
