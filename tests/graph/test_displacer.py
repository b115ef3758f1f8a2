"""Each filling, through the public API."""

import json
import subprocess
import sys

import numpy as np
import pytest

from layoutcts.cases.ids import case_id
from layoutcts.graphs import Graph, UsageError
from layoutcts.ops.graph.attention import Attention, Shape

HIDDEN = -np.inf


def attention(*fields, data="exact", **more):
    return Graph(case_id(Attention(*fields, **more).case().with_setup(data=data)))


def names(graph, partition=None):
    return {name: filling.name for name, filling in graph.fillings(partition).items()}


def given(graph, filling):
    return [graph.inputs()[name] for name, found in names(graph).items() if found == filling]


def test_a_causal_mask_hides_its_whole_last_row():
    graph = attention(mask="explicit_causal", shape=Shape(1, 1, 4, 4))
    assert names(graph) == {"t0": "plain", "t1": "plain", "t2": "pow2", "t3": "causal_mask", "t4": "plain"}
    rows = ["".join("0" if x == 0 else "-" if x == HIDDEN else "?" for x in row) for row in graph.inputs()["t3"][0, 0]]
    assert rows == ["0---", "00--", "000-", "----"]
    result = graph.evaluate(graph.inputs())["t5"][0, 0]
    assert not result[3].any()
    assert np.array_equal(result[0], graph.inputs()["t4"][0, 0, 0])


@pytest.mark.parametrize(("kind", "values"), [("Divide", {2, 4, 8}), ("Multiply", {0.25, 0.5, 1})])
def test_pow2_behind_a_cast_and_a_transpose(kind, values):
    program = f"v0@f32=TypeCast:t1+v1@f32=StaticTranspose:v0:order=1,0+v2@f32=Tanh:t0+t2={kind}:v2,v1"
    graph = Graph(f"graph/t0=f32:ab:5x9/t1=bf16:ab:9x5/t2=f32:ab:5x9/program={program}")
    assert names(graph) == {"t0": "plain", "t1": "pow2"}
    assert set(graph.inputs()["t1"].flat) == values


@pytest.mark.parametrize(
    ("mask", "filling", "value"),
    [("added_padding", "zero", 0), ("kept_padding", "one", 1), ("dropped_padding", "one", 0)],
)
def test_a_padding_mask_keeps_every_score_unless_asked_to_pad(mask, filling, value):
    (values,) = given(attention(mask=mask), filling)
    assert (values == value).all()
    (padded,) = given(attention(mask=mask, data="specials"), "padding")
    assert (padded[..., 0] == value).all()
    assert (padded[..., -1] != value).all()


def test_a_bottom_right_mask_gets_the_lengths_and_minus_infinity():
    graph = attention(mask="bottom_right", shape=Shape(queries=3, keys=7))
    assert [given(graph, name) for name in ("key_length", "query_length", "minus_infinity")] == [[7], [3], [HIDDEN]]


def test_an_add_that_feeds_no_softmax_of_scores_is_no_mask():
    tensors = "graph/t0=f32:ab:4x4/t1=f32:ab:4x4/t2=f32:ab:4x4/program="
    for program in ("v0@f32=Add:t0,t1+t2=SoftMax:v0:axis=1", "v0@f32=MatMul:t0,t0+t2=Add:v0,t1"):
        assert names(Graph(tensors + program))["t1"] == "plain"


def test_quantized_data_stays_near_its_zero_point():
    near, whole = (attention("u8", data=data).inputs()["t1"] for data in ("exact", "edges"))
    assert (near.min(), near.max()) == (122 - 32, 122 + 32)
    assert (whole.min(), whole.max()) == (0, 255)


ROUTES = {
    "transpose": ("u8:abc:6x2x3", "v9@u8=StaticTranspose:t0:order=1,2,0"),
    "reshape": ("u8:a:36", "v9@u8=StaticReshape:t0:shape=2,3,6"),
    "cast": ("f16:abc:2x3x6", "v1@f32=TypeCast:t0+v9@u8=Quantize:v1:scales=0.5:zps=7"),
    "pair": (
        "s8:abc:6x2x3",
        "v1@f32=Dequantize:t0:scales=0.25:zps=-100+v2@f32=StaticTranspose:v1:order=1,2,0+v9@u8=Quantize:v2:scales=0.5:zps=7",
    ),
}


@pytest.mark.parametrize(("source", "route"), ROUTES.values(), ids=ROUTES)
def test_the_walk_is_undone(source, route):
    """Each row has a zero point of its own, so a wrong inverse puts data far from it."""
    product = "v0@f32=Dequantize:v9:axis=1:scales=0.5,0.5,0.5:zps=10,40,70+t2=MatMul:v0,t1"
    graph = Graph(f"graph/t0={source}/t1=f32:ab:6x4/t2=f32:abc:2x3x4/program={route}+{product}")
    assert names(graph) == {"t0": "quantization", "t1": "plain"}
    (operand,) = graph.evaluate({"t0": graph.inputs()["t0"]}, range(len(graph.ops) - 1)).values()
    assert np.abs(operand).max() == 2
    assert len(np.unique(operand)) > 6


def test_fp8_is_displaced_only_for_a_product():
    case = "graph/t0=f8_e4m3:ab:4x4/t1=f32:ab:4x4/t2=f32:ab:4x4/program=v0@f32=Dequantize:t0:scales=1+t2={}:v0,t1"
    assert [names(Graph(case.format(kind)))["t0"] for kind in ("MatMul", "Add")] == ["quantization", "plain"]
    assert names(Graph(case.format("Add").replace("f8_e4m3", "s8")))["t0"] == "quantization"


def test_the_first_rule_wins():
    graph = Graph("graph/t0=f32:a:64/t1=f32:a:64/t2=f32:a:64/program=v0@f32=Divide:t0,t1+t2=Multiply:v0,t1")
    assert set(graph.inputs()["t1"]) == {2, 4, 8}


@pytest.mark.parametrize(("precision", "lowest"), [("k-s8", -4), ("v-u8", 0)])
def test_compressed_data_is_small(precision, lowest):
    (values,) = given(attention(precision), "compressed")
    assert set(values.flat) == set(range(lowest, 5))


def test_statistics_make_each_row_sum_to_one():
    graph = Graph(case_id(Attention(mask="explicit_causal").backward()))
    ops = range(1 + next(index for index, op in enumerate(graph.ops) if "=Exp:" in op))
    assert "statistics" in names(graph, ops).values()
    probabilities = list(graph.evaluate(graph.inputs(ops), ops).values())[-1]
    assert np.allclose(probabilities.sum(-1)[..., :-1], 1, atol=1e-5)
    assert not probabilities[..., -1, :].any()


def test_a_partition_sees_only_its_own_ops(example):
    graph = Graph.read(example, "512=8")
    assert names(graph, [0]) == {"t0": "plain"}
    assert names(graph, [0, 1]) == {"t0": "quantization", "t1": "plain"}
    assert names(graph, [2, 3]) == {"t2": "pow2", "t3": "plain", "v1": "plain"}
    assert names(graph, [3, 4]) == {"t3": "causal_mask", "v2": "plain"}
    for outside in ([], [6], [-1]):
        with pytest.raises(UsageError, match="ops 0 to 5"):
            graph.fillings(outside)


def test_partitions_compose(example):
    graph = Graph.read(example, "512=8")
    values = graph.inputs()
    whole = graph.evaluate(values)["t5"]
    for part in ([0, 1], [2, 3, 4], [5]):
        values |= graph.evaluate({name: values[name] for name in graph.fillings(part)}, part)
    assert np.array_equal(values["t5"], whole)
    with pytest.raises(UsageError, match="t1 must be given, as 1x8x8x64"):
        graph.evaluate({**graph.inputs(), "t1": [1.0]})


def test_the_command_says_which_and_why(cli, example):
    rows = [" ".join(line.split()) for line in cli("graph", example, "--override", "512=8").stdout.splitlines()]
    assert "t3 4 f32 1x1x8x8 causal_mask it is added to each row of scores by Add v3, which feeds SoftMax v4" in rows
    found = json.loads(cli("graph", attention().id, "--partition", "0-1", "--json").stdout)
    assert [each["filling"] for each in found["inputs"].values()] == ["plain", "plain", "pow2"]
    refused = cli("graph", "reorder/src=f32:a:1/dst=f32:a:1")
    assert (refused.returncode, refused.stderr) == (2, "layoutcts: a case of reorder holds no graph\n")


def test_deciding_needs_no_numpy(example):
    code = "import sys, layoutcts.graphs as g; g.Graph.read(sys.argv[1]).fillings(); assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, example], check=True)
