"""The references of concat, shuffle, eltwise, PReLU and sum, beside PyTorch in f64; and their rules."""

from random import Random

import numpy as np
import pytest

from layoutcts.cases.case import ELTWISE_ALGORITHMS
from layoutcts.cases.edits import without_operands
from layoutcts.cases.ids import case_id
from layoutcts.cases.registry import operation, parse_case
from layoutcts.errors import UsageError
from layoutcts.formats.dtypes import DTYPES
from layoutcts.formats.numerics import decode, encode
from layoutcts.generator.building import CaseBuilder
from layoutcts.generator.modes import SAME, mode
from layoutcts.generator.tables import whole_tables
from layoutcts.ops.elementwise.eltwise import USING_DST
from layoutcts.oracle.acceptance import wrong_elements
from layoutcts.oracle.reference import oracle_of

torch = pytest.importorskip("torch")
functional = torch.nn.functional

FUNCTIONS = {
    "relu": lambda x, a, b: functional.leaky_relu(x, a),
    "tanh": lambda x, a, b: x.tanh(),
    "elu": lambda x, a, b: functional.elu(x, a),
    "square": lambda x, a, b: x.square(),
    "abs": lambda x, a, b: x.abs(),
    "sqrt": lambda x, a, b: x.sqrt(),
    "linear": lambda x, a, b: a * x + b,
    "soft_relu": lambda x, a, b: functional.softplus(x, a, 700),
    "hardsigmoid": lambda x, a, b: functional.hardsigmoid(6 * (a * x + b) - 3),
    "logistic": lambda x, a, b: x.sigmoid(),
    "exp": lambda x, a, b: x.exp(),
    "gelu_tanh": lambda x, a, b: functional.gelu(x, approximate="tanh"),
    "swish": lambda x, a, b: functional.silu(a * x) / a,
    "log": lambda x, a, b: x.log(),
    "clip": lambda x, a, b: x.clamp(a, b),
    "clip_v2": lambda x, a, b: functional.hardtanh(x, a, b),
    "pow": lambda x, a, b: a * x.pow(b),
    "gelu_erf": lambda x, a, b: functional.gelu(x),
    "round": lambda x, a, b: x.round(),
    "mish": lambda x, a, b: functional.mish(x),
    "hardswish": lambda x, a, b: x * functional.hardsigmoid(6 * (a * x + b) - 3),
}


def drawn(op, random, **settings):
    dims = tuple(random.choice((1, 2, 3, 4, 6, 12)) for _ in range(random.randint(1, 4)))
    how = mode(data="precise", seed=random.randrange(1000), **settings)
    return CaseBuilder(op, whole_tables())("abcd"[: len(dims)], dims, how)


def inputs_of(case):
    return {role: source.codes() for role, source in oracle_of(case.op).sources(case).items()}


def tensors_of(case, codes):
    return {
        role: torch.tensor(decode(each, DTYPES["f32"]), requires_grad=True)
        for role, each in codes.items()
        if role in case.tensors
    }


def assert_agrees(case, inputs, theirs, slack=1e-5):
    expected = oracle_of(case.op).expected(case, inputs)
    assert expected.keys() == theirs.keys()
    for role, result in theirs.items():
        ours = decode(expected[role], DTYPES["f32"])
        np.testing.assert_allclose(ours, result.detach().numpy(), slack, slack, err_msg=case_id(case))


def results_of(case, given, forward):
    """dst, or the gradients that autograd gives."""
    if case.variant != "backward":
        return {"dst": forward}
    roles = operation(case.op).outputs(case)
    sources = [given[role.removeprefix("diff_")] for role in roles]
    return dict(zip(roles, torch.autograd.grad(forward, sources, given["diff_dst"]), strict=True))


@pytest.mark.parametrize("algorithm", ELTWISE_ALGORITHMS)
def test_eltwise_agrees_with_pytorch(algorithm):
    random = Random(algorithm)
    for variant in ("forward", "backward")[: 1 + (algorithm != "round")] * 4:
        alpha, beta = random.choice((0.25, 1.5, -0.75)), random.choice((2, 2.5, 3))
        case = drawn("eltwise", random, variant=variant, algorithm=algorithm, alpha=alpha, beta=beta)
        given = tensors_of(case, inputs := inputs_of(case))
        assert_agrees(case, inputs, results_of(case, given, FUNCTIONS[algorithm](given["src"], alpha, beta)))


@pytest.mark.parametrize("algorithm", USING_DST)
def test_a_slope_from_dst_agrees_with_autograd(algorithm):
    settings = {"variant": "backward", "algorithm": algorithm, "alpha": 0.5, "beta": 2}
    case, using_dst = (drawn("eltwise", Random(7), **settings, use_dst=flag) for flag in (False, True))
    given = tensors_of(case, inputs := inputs_of(case))
    forward = FUNCTIONS[algorithm](given["src"], 0.5, 2)
    inputs = {"dst": encode(forward.detach().numpy(), DTYPES["f32"]), "diff_dst": inputs["diff_dst"]}
    assert_agrees(using_dst, inputs, results_of(case, given, forward))


@pytest.mark.parametrize(
    ("function", "points", "slopes"),
    [
        ("relu/alpha=0.25", (0, 1), (0.25, 1)),
        ("abs", (0, -1), (0, -1)),
        ("clip/alpha=-1/beta=2", (-1, 2), (0, 1)),
        ("clip_v2/alpha=-1/beta=2", (-1, 2), (0, 0)),
        ("hardsigmoid/alpha=0.25/beta=0.5", (-2, 2), (0, 0)),
        ("hardswish/alpha=0.25/beta=0.5", (-2, 2), (0, 1)),
    ],
)
def test_the_slopes_at_the_kinks_are_those_of_the_specification(function, points, slopes):
    case = parse_case(f"eltwise.backward/src=f32:a:2/diff_dst=f32:a:2/diff_src=f32:a:2/algorithm={function}")
    inputs = {"src": encode(np.array(points, float), DTYPES["f32"]), "diff_dst": encode(np.ones(2), DTYPES["f32"])}
    assert_agrees(case, inputs, {"diff_src": torch.tensor(slopes)}, 0)


@pytest.mark.parametrize("variant", ["forward", "backward"])
def test_prelu_agrees_with_pytorch(variant):
    random = Random(variant)
    for _ in range(30):
        case = drawn("prelu", random, variant=variant, weights_ones=random.randrange(16))
        given = tensors_of(case, inputs := inputs_of(case))
        forward = torch.ops.aten._prelu_kernel(given["src"], given["weights"])
        assert_agrees(case, inputs, results_of(case, given, forward), 1e-4)


@pytest.mark.parametrize("variant", ["forward", "backward"])
def test_shuffle_agrees_with_pytorch(variant):
    random = Random(variant)
    for _ in range(30):
        case = drawn("shuffle", random, variant=variant, axis=random.randrange(4), group_size=random.randint(1, 6))
        given = tensors_of(case, inputs := inputs_of(case))
        src = given.setdefault("src", next(iter(given.values())).detach().requires_grad_())
        channels = src.movedim(case.params["axis"], 0)
        shuffled = functional.channel_shuffle(channels[None, ..., None], len(channels) // case.params["group_size"])
        assert_agrees(case, inputs, results_of(case, given, shuffled[0, ..., 0].movedim(0, case.params["axis"])), 0)


def test_concat_and_sum_agree_with_pytorch():
    random = Random(0)
    for count in (0, 1, 2, 5) * 5:
        sizes = tuple(random.randrange(4) for _ in range(count))
        case = drawn("concat", random, axis=random.randrange(4), repeats=sizes)
        sources = tensors_of(case, inputs := inputs_of(case)).values()
        assert_agrees(case, inputs, {"dst": torch.cat(list(sources), case.params["axis"])}, 0)

        case = drawn("sum", random, factors=(0.1, -2, 0.75), repeats=(SAME,) * count)
        weighted = zip(tensors_of(case, inputs := inputs_of(case)).values(), case.params["factors"], strict=True)
        assert_agrees(case, inputs, {"dst": sum(source * factor for source, factor in weighted)})


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("shuffle.forward/src=f32:a:6/dst=f32:a:6/axis=0/group_size=4", "does not divide the axis"),
        ("eltwise.forward/src=f32:a:2/dst=f32:a:2/algorithm=abs/use_dst", "does not tell the slope"),
        ("eltwise.forward/src=f32:a:2/dst=f32:a:2/algorithm=clip/alpha=1", "alpha is above beta"),
        ("prelu.forward/src=f32:a:3/weights=f32:a:2/dst=f32:a:3", "do not match"),
        ("sum/src=f32:a:2/src1=f32:any:2/dst=f32:a:2", "src1 is `any`"),
        ("concat/src=f32:a:2/src1=f32:a:2/dst=f32:a:5/axis=0", "dst is 5, not 4"),
    ],
)
def test_an_invalid_problem_names_its_constraint(name, words):
    case = parse_case(name)
    validity = operation(case.op).validity(case)
    assert validity.must_refuse and words in validity.reason


def test_a_sum_has_a_factor_for_each_source():
    three = "sum/src=f32:a:2/src1=f32:a:2/src2=f32:a:2/dst=f32:a:2/factors="
    assert case_id(parse_case(f"{three}0.5")) == f"{three}0.5x0.5x0.5"
    assert case_id(without_operands(parse_case(f"{three}2x-1x3"), ["src2"])).endswith("factors=2x-1")
    with pytest.raises(UsageError, match="one for each of the 3 sources"):
        parse_case(f"{three}1x2")


@pytest.mark.parametrize(
    ("declared", "is_wrong"), [({"bf16_flush"}, True), ({"zero_sign"}, True), ({"bf16_flush", "zero_sign"}, False)]
)
def test_a_negative_subnormal_becomes_plus_zero_only_under_both_allowances(declared, is_wrong):
    case, subnormal = parse_case("concat/src=bf16:a:1/dst=bf16:a:1/axis=0"), np.array([0x8001], np.uint16)

    def bounds(granted):
        return oracle_of("concat").bounds(case, {"src": subnormal}, granted)["dst"]

    wrong, _, _ = wrong_elements(np.zeros(1, np.uint16), subnormal, DTYPES["bf16"], bounds, frozenset(declared))
    assert wrong.all() == is_wrong


@pytest.mark.parametrize(
    ("variant", "function", "x", "is_free"),
    [
        ("forward", "alpha=0/beta=-2", 2.0**-100, True),
        ("forward", "alpha=0.0009765625/beta=9", 2.0**15, True),
        ("forward", "alpha=0.0009765625/beta=8", 2.0**15, False),
        ("backward", "alpha=0/beta=-1", 2.0**-100, True),
        ("backward", "alpha=1/beta=9", 2.0**15, True),
        ("backward", "alpha=1/beta=8", 2.0**15, False),
        ("backward", "alpha=1/beta=0", 2.0**-127, False),
    ],
)
def test_pow_is_free_just_where_its_power_overflows(variant, function, x, is_free):
    roles = "dst=f32:a:1" if variant == "forward" else "diff_dst=f32:a:1/diff_src=f32:a:1"
    case = parse_case(f"eltwise.{variant}/src=f32:a:1/{roles}/algorithm=pow/{function}")
    inputs = {"src": encode(np.array([x]), DTYPES["f32"]), "diff_dst": encode(np.ones(1), DTYPES["f32"])}
    (result,) = oracle_of("eltwise").bounds(case, inputs, frozenset()).values()
    assert result.free.all() == is_free
