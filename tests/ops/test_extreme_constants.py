"""Constants that no profile uses, but that a user may type, must not fail a sound kernel."""

import pytest

from layoutcts.cases.registry import parse_case
from layoutcts.plan.families import ListedFamily
from layoutcts.runner.settings import Settings
from layoutcts.runner.workers import Worker

LRN = "lrn.backward/src=f32:abc:2x2x4/diff_dst=f32:abc:2x2x4/diff_src=f32:abc:2x2x4/algorithm=across_channels"
CASES = [
    f"{LRN}/alpha=10000/beta=9",
    f"{LRN}/beta=100",
    "lrn.forward/src=f32:ab:3x1/dst=f32:ab:3x1/algorithm=across_channels/beta=100",
    "lrn.forward/src=f32:abcd:7x3x9x4/dst=f32:abcd:7x3x9x4/algorithm=within_channel/alpha=0.1/k=-1",
    "batch_norm.backward/src=f32:ab:2x2/diff_dst=f32:ba:2x2/diff_src=f32:ba:2x2/mean=f32:a:2/variance=f32:a:2"
    "/diff_shift=f32:a:2/eps=-100/fused=relu",
    "eltwise.forward/src=f32:ab:3x67/dst=f32:ab:3x67/algorithm=pow/beta=-2/data=specials",
    "reduction/src=f32:a:2/dst=f32:a:1/algorithm=max/post_ops=clip_v2:2:1",
]


@pytest.mark.parametrize("backend", ["builtin", "onednn"])
def test_two_independent_libraries_pass(request, backend):
    spec = request.getfixturevalue("onednn") if backend == "onednn" else backend
    with Worker(Settings(spec)) as worker:
        record = worker.run(ListedFamily("constants", tuple(map(parse_case, CASES))))
    assert record.failures == []
    assert record.outcomes == "ppppppi"
