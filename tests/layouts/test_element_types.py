from itertools import combinations

import numpy as np
import pytest

from layoutcts.formats.dtypes import DTYPES, LAYOUT_ONLY_DTYPES
from layoutcts.formats.numerics import code_type, decode, rounded
from layoutcts.layouts import ElementType, UsageError

ALL = [ElementType(name) for name in (*DTYPES, *LAYOUT_ONLY_DTYPES)]


def those(question):
    return {dtype.openvino_name for dtype in ALL if question(dtype)} - {"f4_e3m0"}  # which OpenVINO lacks


def test_sizes_and_limits():
    assert [ElementType(name).bits for name in ("u1", "u3", "nf4", "u6", "boolean", "i16")] == [1, 3, 4, 6, 8, 16]
    assert ElementType("i64").size == 8
    limits = {"i8": (-128, 127), "u64": (0, 2**64 - 1), "f16": (-65504, 65504), "i4": (-8, 7), "f8e4m3": (-448, 448)}
    assert {name: (ElementType(name).min, ElementType(name).max) for name in limits} == limits
    for name, message in (("u4", "no whole byte"), ("dynamic", "no size"), ("fp32", "did you mean 'f32'")):
        with pytest.raises(UsageError, match=message):
            _ = ElementType(name).size


def test_classes():
    narrow = {"f8e4m3", "f8e5m2", "f8e8m0", "f4e2m1"}
    assert those(lambda dtype: dtype.is_floating_point) == {"f64", "f32", "f16", "bf16", *narrow}
    assert those(lambda dtype: dtype.is_quantized) == {"i4", "i8", "u8", "i32", "nf4", *narrow}
    assert those(lambda dtype: dtype.is_i8_u8) == {"i8", "u8"}
    assert those(lambda dtype: dtype.is_i4_u4) == {"i4", "u4"}


def test_gpu_types():
    changed = {dtype.openvino_name: dtype.gpu_type.openvino_name for dtype in ALL if dtype.gpu_type != dtype}
    assert changed == {"i16": "f32", "u16": "f32", "f64": "f32", "u32": "i32", "u64": "i32", "boolean": "u8"}
    assert those(lambda dtype: not dtype.gpu_type.holds(dtype)) == {"f64", "u32", "u64"}


@pytest.mark.parametrize("source", [dtype for dtype in DTYPES.values() if dtype.bits <= 16], ids=lambda row: row.name)
def test_holds_against_every_value(source):
    values = decode(np.arange(1 << source.bits).astype(code_type(source)), source)
    for target in DTYPES.values():
        kept = np.array_equal(rounded(values, target), values, equal_nan=True)
        assert ElementType(target.name).holds(ElementType(source.name)) == kept, target.name


def test_the_wider_type_loses_nothing_in_either_order():
    known = {("f16", "bf16"): "f32", ("i8", "u8"): "i16", ("i32", "f32"): "f64", ("u8", "f16"): "f16"}
    assert {pair: ElementType(pair[0]).wider(ElementType(pair[1])).openvino_name for pair in known} == known
    for a, b in combinations(ALL, 2):
        if any(dtype.holds(a) and dtype.holds(b) for dtype in ALL):
            assert a.wider(b) == b.wider(a)
            assert a.wider(b).holds(a)
            assert a.wider(b).holds(b)
        else:
            with pytest.raises(UsageError, match="no type holds"):
                a.wider(b)
