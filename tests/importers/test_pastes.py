"""A paste is read whole, or what was not read counts as not run."""

import pytest

from layoutcts.errors import UsageError
from layoutcts.plan.importers import read_problems

WORDS = "--reorder --dtag=ba 2x3"
TRANSPOSE = "reorder/src=f32:ab:2x3/dst=f32:ba:2x3"
COPY = "reorder/src=f32:a:5/dst=f32:a:5"
RECORD = "onednn_verbose,v1,primitive,exec,cpu,reorder,jit,undef,src:f32::blocked:a::f0 dst:f32::blocked:a::f0,,,5,0.1"
PASTES = [
    f"me@host:~/build$ OMP_NUM_THREADS=1 ./tests/benchdnn/benchdnn {WORDS}\nAborted (core dumped)",
    f"To see it, run `benchdnn {WORDS}` with `--mode=P` or without.",
    f"It fails for `{WORDS}`, but only there.",
    f"Run <code>benchdnn {WORDS}</code> twice.",
    f"## Steps\nRun this:\n```sh\n./benchdnn {WORDS}\n```\n2 of 3 runs fail.",
    f"```benchdnn {WORDS}```",
    f"Hello, this is wrong here:\n\n{WORDS}\n\nThanks",
    "My batch file:\n~~~\n--dtag=ba\n# a shape\n2x3\n~~~\nThanks",
    "> $ benchdnn --reorder \\\n> --dtag=ba 2x3\n\nI see it too.",
    "benchdnn --reorder\n--dtag=ba\n2x3",
    "benchdnn \u2013reorder \u2014dtag=ba 2\u00d73",
    f"7: create: {WORDS}\n7: run: {WORDS}\n1/1 Test #7: ours ...***Exception: SegFault",
    '7: Test command: /build/benchdnn "--reorder" "--dtag=ba" "2x3"\n7: Test timeout computed to be: 1500',
    f"#12 0.53 0:FAILED (errors:1 total:6) __REPRO: {WORDS}",
    f"benchdnn --mode=P {WORDS}\nOutput template: perf,%engine%,%prb%\nperf,cpu,jit:uni,,--mode=P {WORDS},0,0.1",
    f"benchdnn {WORDS}\nrun: {WORDS}\n0:PASSED __REPRO: {WORDS}\ntests:1 passed:1",
    f"```\n$ layoutcts run --case {TRANSPOSE}\n```",
]


@pytest.mark.parametrize("text", PASTES)
def test_a_paste_alone_and_beside_a_log(read, text):
    assert read(text) == [TRANSPOSE]
    assert read(f"{text}\n{RECORD}\n") == [TRANSPOSE, COPY]
    assert read(f"{RECORD}\n{text}\n") == [COPY, TRANSPOSE]


@pytest.mark.parametrize("text", [f"# ./benchdnn {WORDS}", "$ cat batch\n--reorder --dtag=ba\n2x3\n$ ./run.sh"])
def test_a_root_prompt_or_a_batch_before_a_log(read, text):
    assert read(f"{text}\n{RECORD}\n") == [TRANSPOSE, COPY]


@pytest.mark.parametrize("joint", [" && ./", "; ", " | tee log; build/"])
def test_two_commands_on_a_line(read, joint):
    assert read(f"benchdnn {WORDS}{joint}benchdnn --reorder 5") == [TRANSPOSE, COPY]


def test_a_command_may_end_a_sentence(read):
    assert read(f"To see it, run benchdnn {WORDS}.") == [TRANSPOSE]


def test_what_is_not_run_names_no_folder(tmp_path):
    (tmp_path / "inner").write_text("--batch=empty")
    (tmp_path / "empty").touch()
    (tmp_path / "paste").write_text(f"benchdnn --batch=inner\nTry {WORDS} too\nrun: --dtag=?")
    found = list(read_problems(str(tmp_path / "paste"), ()))
    assert [label for label, _ in found] == ["inner:1", "paste:2", "paste:3"]
    assert str(tmp_path) not in str(found)


def test_a_command_in_a_comment_is_not_read(read):
    assert read(f"# ./benchdnn {WORDS}\n# {RECORD}\n5 # see `--dtag`") == [COPY]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (f"It also fails with {WORDS} on my laptop", "was not read"),
        ("Try `--dtag=ba` with 2x3 as well", "was not read"),
        ("benchdnn --reorder --batch=inputs/absent", "empty or missing"),
        ("run: --reorder --dtag=b", "no problem follows"),
    ],
)
def test_what_cannot_be_read_is_not_run(read, text, reason):
    whole, skipped = read(f"benchdnn --reorder 5\n{text}\n")
    assert (whole, skipped.label) == (COPY, "work:2")
    assert reason in skipped.reason


def test_a_slip_in_a_fenced_batch_is_an_error(read):
    with pytest.raises(UsageError, match="work:3: at '2y3'"):
        read("```\n--dtag=ba 2x3\n2y3\n```\n")
