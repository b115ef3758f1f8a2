import json
import random

import pytest

from layoutcts.cases.case import Attrs
from layoutcts.cases.features import CASE_FEATURES, TENSOR_FEATURES, feature_named
from layoutcts.cases.ids import fields_of
from layoutcts.cases.selectors import Term
from layoutcts.errors import UsageError
from layoutcts.report.totals import summary_text
from layoutcts.results.claim import check_scope, parse_claim
from layoutcts.results.contradictions import contradiction
from made_up import command, reorder, stored, summary_in
from support import outcomes_in

CLAIM = """format_version = 2
scope = ["op = reorder and every tensor.dtype = f32|s8"]

[[exclude]]
when = "tensor.blocked"
reason = "no blocks yet"
"""
INSIDE, EXCLUDED, OUTSIDE = reorder(dst="s8:acdb"), reorder(dst="s8:aBcd8b"), reorder(dst="u8:acdb")


def test_unsupported_fails_inside_the_claim_and_is_explained_outside(tmp_path):
    outcomes = {reorder(): "p", INSIDE: "u", EXCLUDED: "u", OUTSIDE: "u"}
    summary = summary_in(stored(tmp_path, outcomes, claim=CLAIM, message="no kernel"))
    failure = json.loads((tmp_path / "failures.jsonl").read_text())
    assert (failure["id"], failure["rule"], summary["exit_status"]) == (INSIDE, "R12", 1)
    assert summary["reasons"]["unsupported"] == {
        "outside the claim: no blocks yet; the backend says: no kernel": 1,
        "outside the claim; the backend says: no kernel": 1,
    }


def test_a_claim_hides_no_failure(tmp_path):
    assert summary_in(stored(tmp_path, {reorder(): "p", OUTSIDE: "f"}, claim=CLAIM))["exit_status"] == 1


def test_an_invalid_problem_is_never_claimed(tmp_path):
    outcomes = {reorder(): "p", "reorder/src=f32:a:2/dst=f32:a:3": "u"}
    assert summary_in(stored(tmp_path, outcomes, claim=CLAIM))["verdict"] == "conformant_in_part"


def test_a_broken_claim_can_be_waived(tmp_path, capsys):
    run = stored(tmp_path / "run", {reorder(): "p", INSIDE: "u"}, claim=CLAIM)
    (tmp_path / "w.toml").write_text(command(capsys, "waive", run).out)
    assert command(capsys, "merge", run, "--waivers", tmp_path / "w.toml", "--out", tmp_path / "again").status == 0
    assert summary_in(tmp_path / "again")["totals"]["waived"] == 1


def test_only_claimed_tries_nothing_outside(cli, tmp_path):
    (tmp_path / "claim.toml").write_text(CLAIM)
    cases = [word for case in (INSIDE, EXCLUDED, OUTSIDE) for word in ("--case", case)]
    done = cli("run", *cases, "--claim", "claim.toml", "--only-claimed", "--out", "out", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert outcomes_in(tmp_path / "out") == {INSIDE: "p", EXCLUDED: "u", OUTSIDE: "u"}


def test_a_vendors_tag_joins_the_sweeps(tmp_path, capsys):
    (tmp_path / "claim.toml").write_text('format_version = 1\ntags = ["A7a"]')
    words = ["list", "--op", "reorder", "--product", "--rank", "1"]
    assert ":A7a:" not in command(capsys, *words).out
    assert ":A7a:" in command(capsys, *words, "--claim", tmp_path / "claim.toml").out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format_version = 1", "c.toml:1: the key 'scope' is missing"),
        ('format_version = 2\nscope = "node = MatMull"', "c.toml:2: .*did you mean 'MatMul'"),
        (CLAIM.replace("scope", "scopes"), "c.toml:2: unknown key 'scopes'; did you mean 'scope'"),
        (CLAIM.replace("reason =", "# ="), "c.toml:4: exclude 1: the key 'reason' is missing"),
        ('format_version = 1\n\ntags = ["aBcd"]', "c.toml:3: key 'tags': .*aBcd"),
    ],
)
def test_a_malformed_claim_is_named_with_its_line(text, message):
    with pytest.raises(UsageError, match=message):
        parse_claim("c.toml", text)


def claim_of(selector, version=2, more=""):
    return parse_claim("c.toml", f'format_version = {version}\nscope = [\n"op = graph",\n"{selector}",\n]\n{more}')


@pytest.mark.parametrize(("version", "claimed"), [(1, False), (2, True)])
def test_format_1_claims_nothing_of_later_operations(version, claimed):
    claim = claim_of("rank = 2 and not op = binary", version)
    assert (claim.why_outside("later/src=f32:ab:2x3/dst=f32:ab:2x3") is None) == claimed
    assert claim.why_outside(reorder("f32:ab", "f32:ba", "2x3")) is None


@pytest.mark.parametrize(
    "selector",
    [
        "op = reorder and src.tag = abcd and rank = 2",
        "every tensor.tag = nchw|nhwc and rank <= 3",
        "src.tag = ab and src.rank = 3",
        "op = reorder and op = binary",
        "op = reorder and variant = add",
        "op = reorder and weights.dtype = f32",
        "src.dtype = f32 and src.dtype = s8",
        "src.float and src.dtype = s8",
        "every tensor.dtype = f32 and dst.bits = 8",
        "src.plain and src.blocked",
        "src.tag = aBcd8b and every tensor.plain",
        "src.tag = aBcd8b and src.inner_block = 16",
        "rank >= 5 and rank <= 3",
        "rank = 13",
        "op = reorder and axis = 1",
        "op = reorder and src1.plain",
        "post_op = sum and not post_op = sum|relu",
    ],
)
def test_a_scope_that_cannot_be_met_is_refused_with_its_line(selector):
    with pytest.raises(UsageError, match=r"c\.toml:4: no problem can meet"):
        check_scope(claim_of(selector), "c.toml")


def test_a_scope_that_is_excluded_whole_is_refused():
    exclusion = '[[exclude]]\nwhen = "op = reorder and not src.float"\nreason = "later"'
    check_scope(claim_of("op = reorder and src.dtype = s8|f32", more=exclusion), "c.toml")
    with pytest.raises(UsageError, match=r"c\.toml:4: .* takes all of it"):
        check_scope(claim_of("op = reorder and src.dtype = s8|u8", more=exclusion), "c.toml")


def test_what_a_real_case_meets_is_never_called_a_contradiction(capsys):
    chance = random.Random(1)
    for case in chance.sample(command(capsys, "list", "--profile", "quick", "--shard", "1/8").out.split(), 150):
        fields = fields_of(case)
        subjects = [key for key, value in fields.items() if ":" in value and key not in (*Attrs._fields, "program")]
        names = [f"{chance.choice([*subjects, 'tensor'])}.{name}" for name in TENSOR_FEATURES]
        terms = []
        for feature in map(feature_named, [*CASE_FEATURES, *names]):
            for value in feature.values(fields)[:1] if chance.random() < 0.7 else ():
                test = () if feature.kind == "flag" else ("=", (value,))
                term = Term(feature.name, *test, every=chance.random() < 0.5)
                terms.append(term._replace(negated=not term.holds(fields)))
        assert contradiction(terms) is None, case


def test_a_no_break_space_shows_in_the_error():
    with pytest.raises(UsageError, match=r"line 2.*'scope =.xa0"):
        parse_claim("c.toml", 'format_version = 2\nscope =\N{NO-BREAK SPACE}"op = reorder"')


def test_a_quick_run_names_the_line_that_none_of_its_cases_meets(tmp_path):
    claim = 'format_version = 2\nscope = [\n"op = reorder",\n"src.elements = 7",\n]'
    folder = stored(tmp_path, {reorder(): "p"}, claim=claim, run={"profile": "quick", "qualifying": False})
    text = summary_text(summary_in(folder), None)
    assert "meets line 4 of the claim" in text and "line 3" not in text


def test_a_whole_run_that_meets_no_case_of_a_selector_is_not_green(tmp_path):
    claim = 'format_version = 2\nscope = [\n"op = reorder",\n"src.elements = 7",\n]'
    summary = summary_in(stored(tmp_path / "whole", {reorder(): "p"}, claim=claim))
    assert (summary["exit_status"], "line 4 of the claim" in summary["why_incomplete"]) == (3, True)
    assert (
        summary_in(stored(tmp_path / "shard", {reorder(): "p"}, claim=claim, run={"shard": [1, 2]}))["exit_status"] == 0
    )
