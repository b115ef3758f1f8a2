import json

import pytest

from layoutcts.errors import UsageError
from layoutcts.results.claim import parse_claim
from made_up import command, reorder, stored, summary_in
from support import outcomes_in

CLAIM = """format_version = 1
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
        (CLAIM.replace("scope", "scopes"), "c.toml:2: unknown key 'scopes'; did you mean 'scope'"),
        (CLAIM.replace("reason =", "# ="), "c.toml:4: exclude 1: the key 'reason' is missing"),
        ('format_version = 1\n\ntags = ["aBcd"]', "c.toml:3: key 'tags': .*aBcd"),
    ],
)
def test_a_malformed_claim_is_named_with_its_line(text, message):
    with pytest.raises(UsageError, match=message):
        parse_claim("c.toml", text)
