from datetime import date

import pytest

from layoutcts.cases.ids import fields_of
from layoutcts.cases.matching import Matcher, members
from layoutcts.errors import UsageError
from layoutcts.report.totals import summary_text
from layoutcts.results.policy import Policy, PolicyFile
from layoutcts.results.toml_tables import condition_from
from layoutcts.results.waivers import parse_waivers
from layoutcts.triage.drafting import draft
from made_up import command, record_of, reorder, reorders, stored, summary_in

BAD, OTHER, GOOD = reorder(dst="s8:aBcd8b"), reorder(dst="u8:aBcd8b"), reorder(dst="s8:abcd")
ACME = {"name": "acme", "version": "1.0", "isa": "avx2"}


def waivers(**changes):
    keys = {"reason": '"tail für s8"', "rules": '["R1"]', "when": '"dst.dtype = s8"'} | changes
    return "format_version = 2\n\n[[waiver]]\n" + "".join(f"{key} = {text}\n" for key, text in keys.items() if text)


def judged(text, letter="f", day=None):
    record = record_of("family", {BAD: letter, OTHER: "f", GOOD: "p"})
    return Policy(PolicyFile("w.toml", text), day=day).applied(record, ACME).outcomes


@pytest.mark.parametrize(
    ("key", "fitting", "foreign"),
    [
        ("backend", '"acme"', '"other"'),
        ("version", '["0.9", "1.0"]', '"1.0.1"'),
        ("isa", '"avx2"', '"avx512"'),
        ("kernel", '"jit"', '"ji"'),
        ("kernel_like", '["ref*", "j*"]', '"ji"'),
        ("rules", '["R2", "R1"]', '"R10"'),
        ("except_ids", f'"{GOOD}"', f'"{BAD}"'),
        ("when", '["rank = 1", "dst.dtype = s8"]', '"dst.dtype = s8 and dst.plain"'),
    ],
)
def test_each_key_narrows_a_waiver(key, fitting, foreign):
    assert judged(waivers(**{key: fitting})) == "wfp"
    assert judged(waivers(**{key: foreign})) == "ffp"


def test_an_id_is_matched_in_any_spelling():
    assert judged(waivers(when="", ids=f'"{reorder("f32:nchw", "s8:nChw8c")}"')) == "wfp"


def test_a_waiver_for_wrong_data_does_not_cover_a_crash():
    assert judged(waivers(), "c") == "cfp"
    assert judged(waivers(rules='"R10"'), "c") == "wfp"


@pytest.mark.parametrize("written", ["2030-06-30", '"2030-06-30"'])
def test_a_waiver_holds_through_its_last_day(written):
    assert judged(waivers(expires=written), day=date(2030, 6, 30)) == "wfp"
    assert judged(waivers(expires=written), day=date(2030, 7, 1)) == "ffp"


def test_waived_failures_pass_in_part_and_are_named(tmp_path):
    summary = summary_in(stored(tmp_path, {BAD: "f", GOOD: "p"}, waivers(link='"https://example.com/1"')))
    assert (summary["verdict"], summary["exit_status"], summary["totals"]["waived"]) == ("conformant_in_part", 0, 1)
    assert "1  waiver 1: tail für s8 (https://example.com/1)" in summary_text(summary, None)
    assert (tmp_path / "failures.jsonl").read_text() == ""


def test_waivers_alone_are_not_green(tmp_path):
    assert summary_in(stored(tmp_path, {BAD: "f"}, waivers()))["exit_status"] == 3


def test_an_expired_waiver_fails_a_run_without_failures(tmp_path):
    summary = summary_in(stored(tmp_path, {GOOD: "p"}, waivers(expires="2001-01-01")))
    assert (summary["verdict"], summary["exit_status"]) == ("not_conformant", 1)
    assert "Expired after 2001-01-01: waiver 1" in summary_text(summary, None)


@pytest.mark.parametrize(
    ("changes", "line"), [({}, "Not needed: waiver 1: tail"), ({"version": '"0.1"'}, "for another backend")]
)
def test_a_waiver_that_is_not_needed_is_reported(tmp_path, changes, line):
    summary = summary_in(stored(tmp_path, {GOOD: "p"}, waivers(**changes)))
    assert (summary["verdict"], summary["exit_status"]) == ("conformant", 0)
    assert line in summary_text(summary, None)


def test_many_idle_waivers_are_only_counted(tmp_path):
    summary = summary_in(stored(tmp_path, {GOOD: "p"}, waivers(version='"0.1"')))
    assert "version or ISA: 190 waivers\n" in summary_text(summary | {"waivers": summary["waivers"] * 190}, None)


@pytest.mark.parametrize(("rules", "named"), [('"R1"', True), ('"R2"', False)])
def test_a_waiver_with_a_mistyped_kernel_is_told_the_real_one(tmp_path, rules, named):
    summary = summary_in(stored(tmp_path, {BAD: "f"}, waivers(kernel='"jti"', rules=rules)))
    assert ("does not name its kernel 'jit'" in summary_text(summary, None)) == named


SECOND = '\n[[waiver]]\nreason = "x"\nrules = "R1"\nwhen = [\n  "rank = 1",\n  "dst.dtyp = s8",\n]\n'


@pytest.mark.parametrize(
    ("text", "start", "cause"),
    [
        (waivers(reason=""), "w.toml:3: waiver 1: ", "'reason' is missing"),
        (waivers(reason='" "'), "w.toml:4: waiver 1: ", "is blank"),
        (waivers(rules='"R99"'), "w.toml:5: waiver 1: ", "unknown rule 'R99'"),
        (waivers(rules="[]"), "w.toml:5: waiver 1: ", "the list is empty"),
        (waivers(when=""), "w.toml:3: waiver 1: ", "selects no case"),
        (waivers(expire="2030-01-01"), "w.toml:7: waiver 1: ", "did you mean 'expires'"),
        (waivers(expires='"soon"'), "w.toml:7: waiver 1: ", "YYYY-MM-DD"),
        (waivers(version="3.13"), "w.toml:7: waiver 1: ", "text in quotes"),
        (waivers(ids='"reorder/src=f33:a:1"'), "w.toml:7: waiver 1: ", "f33"),
        (waivers() + SECOND, "w.toml:13: waiver 2: ", "did you mean 'dst.dtype'"),
        (waivers().replace("[[waiver]]", "[waiver]"), "w.toml:3: ", "double brackets"),
        (waivers().replace("[[waiver]]", "[[waivers]]"), "w.toml:3: ", "did you mean 'waiver'"),
        ('format_version = 1\nwaiver = [{reason = "x"}]', "w.toml: waiver 1: ", "'rules' is missing"),
        (waivers(reason='"open'), "w.toml is not valid TOML", "line 4"),
        ("", "w.toml", "format_version = 2"),
    ],
)
def test_a_malformed_file_is_named_with_its_line(text, start, cause):
    with pytest.raises(UsageError) as caught:
        parse_waivers("w.toml", text)
    assert str(caught.value).startswith(start)
    assert cause in str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_a_file_is_read_however_windows_saved_it(tmp_path, capsys, encoding):
    (tmp_path / "w.toml").write_bytes(waivers().replace("\n", "\r\n").encode(encoding))
    run = stored(tmp_path / "run", {BAD: "f", GOOD: "p"})
    done = command(capsys, "merge", run, "--waivers", tmp_path / "w.toml", "--out", tmp_path / "again")
    assert (done.status, "waiver 1: tail für s8" in done.out) == (0, True)


def test_a_malformed_file_costs_no_earlier_results(cli, tmp_path):
    (tmp_path / "w.toml").write_text(waivers(rules='"R99"'))
    run = stored(tmp_path / "run", {GOOD: "p"})
    before = summary_in(run)
    done = cli("run", "--case", GOOD, "--waivers", "w.toml", "--out", run, "--overwrite", cwd=tmp_path)
    assert (done.returncode, done.stderr.startswith("layoutcts: w.toml:5: ")) == (2, True)
    assert summary_in(run) == before


@pytest.mark.parametrize(
    ("version", "rules", "outcome", "unnamed"),
    [(2, '"R1"', "f", ["R5"]), (2, '["R1", "R5"]', "w", []), (1, '"R1"', "w", ["R5"]), (1, '"R5"', "f", [])],
)
def test_a_waiver_must_name_every_rule_that_a_failure_breaks_unless_of_format_1(version, rules, outcome, unnamed):
    record = record_of("family", {BAD: "f"})
    record.failures[0]["regions"] = ["data", "input"]
    policy = Policy(PolicyFile("w.toml", waivers(rules=rules).replace("version = 2", f"version = {version}")))
    assert policy.applied(record, ACME).outcomes == outcome
    assert policy.report(ACME)["waivers"][0]["unnamed_rules"] == unnamed
    (drafted,) = parse_waivers("draft", draft(lambda: [record], [ACME]))
    assert drafted.rules == ("R1", "R5")


def test_the_passes_that_waivers_would_cover_are_counted(tmp_path):
    entry = '[[waiver]]\nreason = "x"\nrules = "R1"\nwhen = "op = reorder"\n'
    text = waivers() + entry + f'except_ids = "{reorder()}"\n' + entry + 'kernel = "other"\n'
    summary = summary_in(stored(tmp_path, {BAD: "f", GOOD: "p", OTHER: "p", reorder(): "p"}, text))
    assert (summary["passed_under_waivers"], [each["passed"] for each in summary["waivers"]]) == (2, [1, 2, 0])


def test_many_selectors_at_once_agree_with_each_alone():
    texts = ["dst.dtype = s8", "src.tag != dst.tag and not dst.float", "every tensor.blocked", "src.elements >= 200"]
    texts += ["dst.dtype = s8|u8 and not dst.dtype = u8 and src.padded", "bias.present", "not bias.dtype = f32"]
    conditions = list(map(condition_from, texts))
    matcher = Matcher(conditions)
    for fields in map(fields_of, reorders()):
        holding = [place for place, condition in enumerate(conditions) if condition.holds(fields)]
        assert list(members(matcher.holding(fields, matcher.everything))) == holding
