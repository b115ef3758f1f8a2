from collections import Counter

import pytest

from layoutcts.cases.outcomes import Outcome
from layoutcts.report.totals import summary_text
from layoutcts.results.summary import Tally, conclude
from made_up import command, reorder, reorders, stored, summary_in


@pytest.mark.parametrize(
    ("letters", "qualifying", "interrupted", "expired", "conclusion"),
    [
        ("pi", True, False, False, ("conformant", 0)),
        ("pu", True, False, False, ("conformant_in_part", 0)),
        ("pw", True, False, False, ("conformant_in_part", 0)),
        ("p", False, False, False, ("incomplete", 0)),
        ("pn", True, False, False, ("incomplete", 3)),
        ("p", True, True, False, ("incomplete", 3)),
        ("iuw", True, False, False, ("incomplete", 3)),
        ("pf", False, True, False, ("not_conformant", 1)),
        ("pc", True, False, False, ("not_conformant", 1)),
        ("pt", True, False, False, ("not_conformant", 1)),
        ("p", True, False, True, ("not_conformant", 1)),
    ],
)
def test_verdict_and_exit_status(letters, qualifying, interrupted, expired, conclusion):
    assert conclude(Tally(Counter(map(Outcome, letters))), qualifying, interrupted, expired)[:2] == conclusion


def test_a_run_that_needed_an_allowance_conforms_in_part(tmp_path):
    assert summary_in(stored(tmp_path, {reorder(): "p"}, allowances=["zero_sign"]))["verdict"] == "conformant_in_part"


def test_the_verdict_leads_with_the_cases_that_computed_values(tmp_path):
    summary = summary_in(stored(tmp_path, dict(zip(reorders(), "ppiiiuuuu", strict=False))))
    assert summary["operations"] == {"reorder": {"computed": 2, "failing": 0, "waived": 0, "idle": 3, "unsupported": 4}}
    lines = summary_text(summary, None).splitlines()
    assert ["reorder", "2", "3", "4"] in map(str.split, lines)
    assert "Cases: 5 passed (2 by computing values), 0 failed, 4 unsupported" in lines[-2]


def test_records_that_fall_short_of_the_plan_earn_no_verdict(tmp_path):
    summary = summary_in(stored(tmp_path, {reorder(): "p"}, run={"planned_cases": 3}))
    assert (summary["verdict"], summary["exit_status"], summary["totals"]["not_run"]) == ("incomplete", 3, 2)


@pytest.mark.parametrize(
    ("second", "cause"), [({"qualifying": False}, "only a part of its shard"), ({}, "was merged already")]
)
def test_shards_that_are_cut_or_overlap_do_not_merge(tmp_path, capsys, second, cause):
    a = stored(tmp_path / "a", {reorder(): "p"}, run={"shard": [1, 2]})
    b = stored(tmp_path / "b", {reorder(): "p"}, run={"shard": [2, 2]} | second)
    done = command(capsys, "merge", a, b, "--out", tmp_path / "merged")
    assert (done.status, cause in done.err) == (2, True)


def test_a_shard_may_be_empty_only_while_another_has_cases(tmp_path, capsys):
    one = ("run", "--jobs=1", "--case", reorder())
    for index in (1, 2):
        assert command(capsys, *one, f"--shard={index}/2", "--out", tmp_path / str(index)).status == 0
    assert "holds no case" in summary_in(tmp_path / "2")["why_incomplete"]
    assert command(capsys, "merge", tmp_path / "1", tmp_path / "2", "--out", tmp_path / "whole").status == 0
    assert command(capsys, *one, "--type=f64", "--shard=2/2").status == 3


def test_a_fault_of_the_suite_does_not_exit_as_a_verdict(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("layoutcts.cli.report.main", lambda options: 1 / 0)
    done = command(capsys, "report", tmp_path)
    assert (done.status, "ZeroDivisionError" in done.err) == (2, True)
