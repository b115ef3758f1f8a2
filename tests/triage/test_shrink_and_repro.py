import re
import subprocess

import pytest

from layoutcts.adapters.onednn.operations import BINDINGS
from layoutcts.adapters.onednn.reproducers.benchdnn import benchdnn_line
from layoutcts.cases.registry import parse_case
from layoutcts.errors import UsageError
from layoutcts.formats.names import onednn_tags
from layoutcts.installation import installed_file
from layoutcts.runner.native.library import BUILTIN_LIBRARY
from layoutcts.runner.protocol import Capabilities
from layoutcts.runner.settings import Settings
from layoutcts.runner.workers import Worker
from layoutcts.triage.repro import reproducer
from layoutcts.triage.shrink import first_failure, shrink
from support import compiled_and_run, onednn_flags

CRASHING = ["--backend", "python:sample_backends:Crashing"]

VARIED = [
    "reorder/src=f32:aBc8b:2x11x3:lo0x8x0/dst=u4:cba:2x11x3/data=specials/guard=start/misalign=1",
    "reorder/src=s8:strides9x1:3x4:off9/dst=s8:ba:3x4/scales=src:2/zero_points=dst:0/runs=2",
    "reorder/src=f32:ab:9x40/dst=f8_e4m3:ba:9x40/data=specials",
    "reorder/src=f32:strides600000000x1:2x3/dst=f32:ab:2x3",
    "binary.div/src=f32:aB8b:2x5/src1=bf16:any:1x5/dst=f32:aB8b:2x5/scales=src:0/post_ops=sum:0.5+tanh/inplace",
    "binary.select/src=f32:ab:2x5/src1=f32:ab:2x1/src2=s8:ab:2x5/dst=s32:ba:2x5/post_ops=select@f32:ab:2x5@s8:ab:2x5",
    "binary.add/src=f32:ab:2x5/src1=f32:scalar/dst=f32:ab:2x5",
    "binary.add/src=f32:ab:2x5:runtime/src1=f32:ab:2x5/dst=f32:ab:2x5",
    "inner_product.forward/src=s8:any:3x20/weights=s8:any:18x20/dst=f32:any:3x18/scales=weights:1/post_ops=prelu@f32:ab:1x18",
    "inner_product.backward_weights/src=f32:abc:3x5x2/weights=f32:any:4x5x2/bias=f32:a:4/dst=f32:ab:3x4/data=precise/threads=2",
]


def builtin_flags():
    library = installed_file(BUILTIN_LIBRARY)
    return ["-I", installed_file("include"), library, f"-Wl,-rpath,{library.parent}"]


def test_a_crash_shrinks_to_its_trigger(cli):
    large = (
        "binary.mul/src=s8:aBcd16b:3x19x7x5/src1=u8:acdb:1x19x1x5:off95/dst=bf16:abdc:3x19x7x5"
        "/scales=src:0/post_ops=relu/threads=2"
    )
    assert cli("shrink", *CRASHING, large).stdout == "binary.add/src=f32:a:7/src1=f32:a:1/dst=f32:a:7\n"


def test_a_named_tag_shrinks_to_a_named_one(cli):
    case = "reorder/src=f32:abc:2x17x3/dst=f32:aBc16b:2x17x3"
    shrunk = cli("shrink", "--backend", "python:sample_backends:CrashingOnBlocks", case).stdout
    assert parse_case(shrunk).tensors["dst"].format in onednn_tags()


def test_a_selects_condition_does_not_shrink_into_a_type_that_fails_by_itself(cli, onednn):
    case = "softmax.inference/src=f32:aBc16b:2x19x1/dst=f32:aBc16b:2x19x1/axis=1"
    case += "/post_ops=select@f32:abc:1x19x1@s8:abc:1x19x1"
    shrunk = parse_case(cli("shrink", "--backend", onednn, "--isa", "avx2", case).stdout)
    assert shrunk.attrs.post_ops[0].condition.dtype == "s8"
    assert shrunk.tensors["src"].format != "ab"


def test_a_passing_case_does_not_shrink(cli):
    done = cli("shrink", *CRASHING, "reorder/src=f32:a:3/dst=f32:a:3")
    assert (done.returncode, done.stdout) == (3, "")


def test_explore_prints_shrunk_ids(cli):
    done = cli("explore", *CRASHING, "--op", "reorder", "--seconds", "0.01", "--seed", "1")
    assert (done.returncode, done.stdout.split()[0]) == (1, "reorder/src=f32:a:7/dst=f32:a:7")


def test_explore_does_not_shrink_a_new_failure_into_a_waived_one(cli, tmp_path):
    known = "reorder/src=f32:a:7/dst=f32:a:7"
    (tmp_path / "w.toml").write_text(
        f'format_version = 1\n[[waiver]]\nreason = "known"\nrules = "R10"\nids = "{known}"\n'
    )
    options = ["--op", "reorder", "--seconds", "0.01", "--seed", "1", "--waivers", str(tmp_path / "w.toml")]
    done = cli("explore", *CRASHING, *options)
    assert done.returncode == 1
    assert done.stdout.split()[0] != known
    assert "a simpler case has waiver 1" in done.stderr


def test_shrinking_takes_no_step_after_its_time():
    case = parse_case("reorder/src=f32:ab:3x7/dst=f32:ba:3x7")
    with Worker(Settings(CRASHING[1])) as worker:
        failure = first_failure(worker, case)
        assert shrink(worker, case, failure, seconds=0)[0] == case != shrink(worker, case, failure)[0]


def test_explore_says_when_a_backend_has_nothing_for_it(cli):
    done = cli("explore", "--backend", "python:sample_backends:OnlyGraphs")
    assert (done.returncode, "offers no operation" in done.stderr) == (2, True)


def test_explore_finds_nothing_in_builtin(cli):
    done = cli("explore", "--seconds", "0.01", "--seed", "1")
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.parametrize("target", ["builtin", "onednn"])
def test_reproducers_of_passing_cases_exit_0(request, tmp_path, target):
    spec = request.getfixturevalue("onednn") if target == "onednn" else target
    flags = onednn_flags() if target == "onednn" else builtin_flags()
    with Worker(Settings(spec)) as worker:
        capabilities = worker.capabilities
    for name in VARIED if target == "builtin" else VARIED[2:]:
        done = compiled_and_run(reproducer(spec, parse_case(name), capabilities, None, None), tmp_path, *flags)
        assert (done.returncode, "right" in done.stdout) == (0, True), name + done.stdout


@pytest.mark.parametrize(
    ("damage", "status", "text"),
    [
        ("dst.data[0] ^= 1;", 1, "element at offset 0"),
        ("dst.data[12] = 1;", 1, "padding at offset 3"),
        ("dst.data[-1] = 0;", 1, "byte -1 must not change"),
        ("src.data[1] ^= 1;", 1, "src: byte 1"),
        ("dst.data[dst.bytes] = 0;", -11, ""),
    ],
)
def test_a_reproducer_sees_each_kind_of_damage(cli, tmp_path, damage, status, text):
    source = cli("repro", "reorder/src=f32:ab:2x3/dst=f32:aB4b:2x3").stdout
    done = compiled_and_run(
        source.replace("        execute();\n", f"        execute(); {damage}\n"), tmp_path, *builtin_flags()
    )
    assert (done.returncode, text in done.stdout) == (status, True)


def test_a_reproducer_builds_by_the_command_in_its_comment(cli, tmp_path):
    source = cli("repro", "reorder/src=f32:ab:2x3/dst=f32:aB4b:2x3").stdout
    (tmp_path / "repro.c").write_text(source)
    (command,) = re.findall(r"^ \* (cc repro\.c .*)", source, re.MULTILINE)
    assert subprocess.run(command, shell=True, cwd=tmp_path, check=False).returncode == 0


def test_a_backends_text_stays_a_comment(tmp_path):
    with Worker(Settings()) as worker:
        capabilities = worker.capabilities._replace(name="*/ #error out /*\n#error in\\")
    source = reproducer("builtin", parse_case(VARIED[2]), capabilities, None, None)
    assert compiled_and_run(source, tmp_path, *builtin_flags()).returncode == 0


def test_a_reproducer_creates_the_forward_pass_that_a_call_takes_as_its_hint(onednn, tmp_path, monkeypatch):
    binding = BINDINGS["inner_product"]

    def hinted(case):
        hint = case._replace(variant="forward") if case.variant != "forward" else None
        return binding.call(case)._replace(hint=hint)

    with Worker(Settings(onednn)) as worker:
        capabilities = worker.capabilities
    monkeypatch.setitem(BINDINGS, "inner_product", binding._replace(call=hinted))
    case = parse_case("inner_product.backward_data/src=f32:ab:2x3/weights=f32:ab:4x3/dst=f32:ab:2x4")
    source = reproducer(onednn, case, capabilities, None, None)
    assert "forward_primitive_desc_create(&hint" in source
    assert "right: 0 errors" in compiled_and_run(source, tmp_path, *onednn_flags()).stdout


def test_benchdnn_lines():
    case = parse_case(
        "binary.add/src=s8:abcd:2x3x2x2/src1=s8:abcd:1x3x1x1/dst=u8:acdb:2x3x2x2/post_ops=mul@f32:abcd:1x3x1x1"
    )
    assert benchdnn_line(case) == (
        "benchdnn --binary --alg=ADD --sdt=s8:s8 --ddt=u8 --stag=abcd:abcd --dtag=acdb "
        "--attr-post-ops=mul:f32:2:abcd 2x3x2x2:1x3x1x1"
    )
    assert benchdnn_line(parse_case("reorder/src=f32:a:3:off1/dst=f32:a:3")) is None


def test_a_view_that_onednn_cannot_describe_has_no_reproducer():
    case = parse_case("reorder/src=f32:ab:2x3:off1/dst=f32:ab:2x3")
    with pytest.raises(UsageError, match="no whole number of rows"):
        reproducer("onednn", case, Capabilities("onednn", "3", "avx2"), None, None)
