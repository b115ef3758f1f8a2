"""What the bundled products must get right on the host's best ISA, and the generated data does not reach."""

import numpy as np
import pytest

from layoutcts.cases.registry import parse_case
from layoutcts.runner.native.library import load
from layoutcts.runner.native.session import NativeSession
from own_data import execute

SUBNORMAL, HUGE = 2.0**-130, 2.0**100


@pytest.fixture(scope="module")
def builtin():
    return load("")(None)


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
    execute(primitive, {"src": as_bf16(src), "weights": as_bf16(weights), "dst": dst})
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


@pytest.mark.parametrize("scale", [0.37, -3.1, 113.7, 1e-30, 1.9999999])
def test_a_quantised_product_rounds_as_a_true_division_does(builtin, scale):
    """The bias puts each quotient beside a tie, where a plain product with the reciprocal falls on the wrong side."""
    scales = np.array([scale], np.float32)
    ties = (np.arange(255, dtype=np.float32) + 0.5) * scales
    bias = np.concatenate([np.nextafter(ties, -np.inf), ties, np.nextafter(ties, np.inf)])
    count = len(bias)
    primitive = builtin.create(
        parse_case(
            f"matmul/src=u8:ab:1x4/weights=s8:ab:4x{count}/bias=f32:ab:1x{count}/dst=u8:ab:1x{count}/scales=dst:0"
        )
    )
    src, weights, dst = np.zeros(4, np.uint8), np.zeros((4, count), np.int8), np.zeros(count, np.uint8)
    execute(primitive, {"src": src, "weights": weights, "bias": bias, "dst": dst, "scales_dst": scales})
    assert dst.tolist() == np.rint(bias / scales).tolist()


@pytest.mark.parametrize(("weights", "outputs"), [("20x1x1x3x3", 20), ("24x20x3x3", 24)])
def test_threads_add_up_their_copies_of_a_gradient(builtin, weights, outputs):
    case = parse_case(
        f"convolution.backward_weights/src=f32:any:3x20x30x30/weights=f32:any:{weights}/bias=f32:a:{outputs}"
        f"/dst=f32:any:3x{outputs}x30x30/pad_left=1x1/pad_right=1x1/threads=3"
    )
    result = NativeSession(builtin).run(case)
    assert (result.failure, result.outcome.total) == (None, "passed")
