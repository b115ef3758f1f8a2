from random import Random

import pytest

from layoutcts.cases.ids import case_id, fields_of
from layoutcts.cases.operation import VALID
from layoutcts.cases.registry import operation, parse_case
from layoutcts.results.records import Record
from layoutcts.triage.neighbours import Editor, is_small
from layoutcts.triage.search import Search
from layoutcts.triage.strategies import explorable


def walk(name, steps):
    editor, case = Editor(Random(1)), parse_case(operation(name).example)
    return [case := editor.neighbour(case) for _ in range(steps)]


@pytest.mark.parametrize("name", explorable())
def test_neighbours_are_small_and_valid_and_have_ids(name):
    cases = walk(name, 150)
    assert len(set(map(case_id, cases))) > 75
    for case in cases:
        assert is_small(case) and operation(name).validity(case) is VALID
        assert parse_case(case_id(case)) == case


def test_a_walk_changes_every_part_of_a_case():
    cases = walk("convolution", 400)
    for key in ("strides", "dilation", "pad_left", "pad_right", "scales", "post_ops", "threads"):
        assert len({fields_of(case_id(case)).get(key) for case in cases}) > 2, key
    for field in ("dtype", "format", "dims"):
        assert len({getattr(case.tensors["dst"], field) for case in cases}) > 2, field


def test_a_rare_kernel_gets_as_many_cases_as_a_common_one():
    search = Search(("reorder",), 1)
    common = [parse_case(f"reorder/src=f32:a:{size}/dst=f32:a:{size}") for size in range(1, 100)]
    rare, failing = (parse_case(f"reorder/src=f32:{shape}/dst=f32:{shape}") for shape in ("ab:2x3", "abc:2x3x4"))
    cases = [*common, rare, failing]
    record = Record("", list(map(case_id, cases)), "p" * 100 + "f", ["common", "rare", "wrong"], [0] * 99 + [1, 2])
    search.learn(cases, record)
    guided = [search.next_round() for _ in range(3)][-1]
    ranks = [len(case.tensors["src"].dims) for case in guided]
    assert set(ranks) == {1, 2} and 0.4 < ranks.count(2) / len(ranks) < 0.6
