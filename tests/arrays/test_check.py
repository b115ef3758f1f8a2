import os
import random
import subprocess
import sys
import time
from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest

from layoutcts.arrays import CannotJudge, Constant, Filled, check, checked
from planted_bugs import PLANTED, as_if_dense, memory_order
from sound_functions import NUMPY

QUICK = {"effort": 0.05}
ON_THE_LADDER = {"from 65536": 1, "whole tiles": 1, "overrun": 1, "size 1": 0.2, "both at once": 0.3}


def failure_of(function, *texts, **options):
    with pytest.raises(AssertionError) as caught:
        check(function, *texts, **QUICK | options)
    return str(caught.value)


def first_snippet(message):
    return dedent(message.split("\n\n")[2])


def run_alone(snippet):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    return subprocess.run([sys.executable, "-c", snippet], env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("name", NUMPY)
def test_a_sound_function_passes(name):
    summary = check(*NUMPY[name], **QUICK)
    assert summary.passed > 20 and not summary.refusals


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_bug_is_named_and_its_lines_show_it_without_layoutcts(name):
    function, texts, words = PLANTED[name]
    message = failure_of(function, *texts, effort=ON_THE_LADDER.get(name, 0.1))
    assert [word for word in words if word not in message] == []
    snippet = first_snippet(message)
    assert "layoutcts" not in snippet
    if name != "uninitialised tail":  # plain NumPy may hand it the dense call's memory
        done = run_alone(snippet)
        assert done.returncode < 0 or "AssertionError" in done.stderr, snippet + done.stderr


def test_every_run_gives_the_same_text():
    assert failure_of(memory_order, "f32: a b c") == failure_of(memory_order, "f32: a b c")
    assert check(np.sin, "f32: a b", **QUICK) == check(np.sin, "f32: a b", **QUICK)


def test_no_longer_size_follows_a_slow_one():
    def slow_when_long(x):
        until = time.process_time() + (0 if x.shape[1] < 4000 else 0.11 if x.shape[1] < 60_000 else 1000)
        while time.process_time() < until:
            pass
        return x + 1

    assert check(slow_when_long, "f32: a b c", timeout=5).left_out_as_slow


def test_a_hang_is_a_failure():
    message = failure_of(lambda x: x if x.flags.c_contiguous else time.sleep(60), "f32: 3 4", timeout=1)
    assert "it hangs" in message and "When x is" in message


def test_an_exception_on_a_view_is_a_refusal():
    def dense_only(x):
        assert x.flags.c_contiguous, "wants a dense array"
        return x + 1

    summary = check(dense_only, "f32: a b", **QUICK)
    assert "Refusal when x is transposed: AssertionError: wants a dense array" in str(summary)


def test_an_exception_caused_by_what_lies_in_a_gap_is_a_failure():
    def validated(x):
        np.asarray_chkfinite(x.base)
        return x + 1

    assert "only if memory outside the elements holds NaN" in failure_of(validated, "f32: a b")


def always_raises(x):
    raise KeyError("no such kernel")


@pytest.mark.parametrize(
    ("function", "text", "words"),
    [
        (lambda x: x + np.random.rand(*x.shape), "f32: a b", "it is random"),
        (lambda x: x + 1e-9 * random.random(), "f64: a b", "it is random"),
        (lambda x: x * (np.random.default_rng().random(x.shape) > 0.01), "f32: a b", "it is random"),
        (lambda x: np.empty_like(x), "f32: a b", "uninitialised"),
        (lambda x: np.empty_like(x), "f32: 2 3", "uninitialised"),
        (always_raises, "f32: a b", "fails on dense inputs.*KeyError: 'no such kernel'"),
        (lambda x: os.abort(), "f32: a b", "fails on dense inputs.*SIGABRT"),
        (lambda x: x.relu(), "f32: 3", "say framework='torch'"),
        (np.linalg.inv, "f32|f16: n n", "when a is f16"),
        (lambda x: x * np.nan, "f32: a b", "no finite number"),
        (lambda x: None, "f32: a b", "returns nothing and writes nothing"),
        (lambda x: "done", "f32: a b", "no array of numbers"),
    ],
)
def test_what_cannot_be_judged_is_no_pass(function, text, words):
    with pytest.raises(CannotJudge, match=f"^cannot judge .*{words}"):
        check(function, text, **QUICK)


@pytest.mark.parametrize(
    ("texts", "options", "words"),
    [
        (["f32 a b"], {}, "expected types, a colon and axes"),
        (["f33: a b"], {}, "unknown type 'f33'"),
        (["f32: a, b"], {}, "an axis is a name"),
        (["f32: 0"], {}, "a size from 1"),
        (["f32: 99999 99999"], {}, "the limit"),
        (["bf16: a"], {}, "has no bf16"),
        (["s64 in 0..rows: a"], {}, "no argument's axis"),
        (["s64 in 3..3: a"], {}, "is empty"),
        ([], {}, "wrong number of arguments"),
        (["f32: a", "f32: a"], {}, "wrong number of arguments"),
        ([3], {}, "at least one array"),
        (["f32: a"], {"reference": lambda x, y: x}, "the reference"),
        (["f32: a"], {"framework": "math"}, "no from_dlpack"),
        (["f32: a"], {"framework": "no_such_library"}, "cannot import the framework"),
        (["f32: a"], {"device": "tpu"}, "no guarded memory on the device 'tpu'"),
        (["f32: a"], {"grad": True}, "needs framework='torch'"),
        (["f32: a"], {"effort": 0}, "effort= must be"),
        (["f32: dim"], {"sizes": {"dims": 4}}, "did you mean 'dim'"),
    ],
)
def test_a_wrong_description_gets_a_plain_error(texts, options, words):
    with pytest.raises(ValueError, match=words):
        check(lambda x: x, *texts, **options)


def add_into(x, y, *, out):
    np.add(x, y, out=out)


def test_a_reference_finds_what_is_wrong_in_every_layout():
    message = failure_of(lambda x: x.sum(0) / 4, "f32: a b", reference=lambda x: x.mean(0))
    assert "every argument is dense: against the reference" in message
    assert "AssertionError" in run_alone(first_snippet(message)).stderr
    assert "against the reference" in failure_of(add_into, *["f32: a"] * 3, reference=np.subtract)
    assert "against the reference" in failure_of(lambda x: np.negative(x, out=x), "f32: a", reference=lambda x: +x)


@pytest.mark.parametrize("reference", [np.add, add_into, lambda x, y: x.astype(float) + y])
def test_a_reference_may_return_what_the_function_writes(reference):
    assert check(add_into, *["f32: a"] * 3, reference=reference, **QUICK).written == ("out",)


def test_the_tolerance_can_be_tighter_or_wider():
    def off_by(share):
        return lambda x: x * np.float32(1 if x.flags.c_contiguous else 1 + share)

    assert check(off_by(1e-6), "f32: a b", **QUICK).passed
    assert "are wrong" in failure_of(off_by(1e-6), "f32: a b", tolerance=0)
    assert "are wrong" in failure_of(off_by(1e-3), "f32: a b")
    assert check(off_by(1e-3), "f32: a b", tolerance=0.01, **QUICK).tolerance == "0.01 of the largest dense result"


def test_an_infinity_is_right_only_where_rounding_could_reach_it():
    def logarithm(of):
        return lambda x: np.log(np.abs(of(x)) + np.float32(1e-9 * x.flags.c_contiguous))

    with np.errstate(divide="ignore"):
        assert check(logarithm(lambda x: x[0] - x[1]), "f32 in 1..2: 2 3", **QUICK).passed
        assert "-inf" in failure_of(logarithm(lambda x: x * 0), "f32 in 1..2: 2 3")


def test_every_kind_of_argument_reaches_the_function():
    bounds = np.array([[1, 5], [2, 7]])

    def picky(x, rows, fixed, rising, state, scale, mode, *, axis):
        assert x.shape[1] == 16 and x.min() >= 1 and len(set(rows)) == len(rows) and rows.max() < len(x)
        assert (fixed == bounds).all() and (np.diff(rising) > 0).all() and (scale, mode, axis) == (2.5, "mean", 1)
        state += 1
        return x[rows] * scale

    rising = Filled("f32: n", lambda generator, shape: np.arange(shape[0]))
    texts = "f32 in 1..2: r 2*half", "distinct s64 in 0..r: n", bounds, rising, "inout s32: n", 2.5, Constant("mean")
    summary = check(picky, *texts, keywords={"axis": 1}, sizes={"half": 8}, **QUICK)
    assert summary.passed > 50 and summary.written == ("state",) and not summary.refusals


def test_out_may_be_named():
    assert check(np.multiply, "f32: a", 2.0, out="f32: a", **QUICK).written == ("out",)


def test_a_new_interpreter_takes_closures():
    factor = 3
    assert "x is transposed" in failure_of(lambda x: as_if_dense(x) * factor, "f32: 3 4", fork=False)


def test_another_library_gets_only_the_layouts_that_it_takes_without_a_copy(tmp_path, monkeypatch):
    (tmp_path / "forwards_only.py").write_text(
        "import numpy\ndef from_dlpack(x):\n    return x.copy() if min(x.strides) < 0 else numpy.from_dlpack(x)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    summary = check(lambda x: x + 1, "f32: 3 4", framework="forwards_only", **QUICK)
    assert summary.passed and summary.skipped
    assert "forwards_only.from_dlpack(x)" in failure_of(memory_order, "f32: 3 4", framework="forwards_only")


@pytest.mark.parametrize("power", [2, 3])
@checked("f32: a b", **QUICK)
def test_the_decorator_leaves_other_parameters_to_pytest(x, power):
    return x**power


def test_the_decorated_test_fails_with_its_function():
    with pytest.raises(AssertionError, match="memory_order fails"):
        checked("f32: 3 4", **QUICK)(memory_order)()
