"""Paths of the bundled reorder that only a large tensor takes."""

import pytest

from layoutcts.cases.registry import parse_case
from layoutcts.runner.native.library import load
from layoutcts.runner.native.session import NativeSession


@pytest.mark.parametrize(
    "tensors",
    [
        "src=f32:ab:1456x1450/dst=f32:ba:1456x1450/guard=start",  # a sweep
        "src=f32:abcd:1x3x70x70/dst=f32:aBcd16b:1x3x70x70",  # a padded block that is assembled in a buffer
        "src=s8:acdb:2x33x30x30/dst=s8:aBcd32b:2x33x30x30",
    ],
)
def test_a_large_reorder_passes(tensors):
    result = NativeSession(load("")(None)).run(parse_case(f"reorder/{tensors}"))
    assert (result.failure, result.outcome.total) == (None, "passed")
