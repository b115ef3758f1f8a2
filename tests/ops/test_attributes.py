"""A backend that drops an attribute must not pass."""

import pytest

from layoutcts.cases.registry import operation, operation_names
from layoutcts.oracle.reference import oracle_of
from layoutcts.plan.selection import Selection, families


def outputs_of(case, inputs):
    return [codes.tobytes() for codes in oracle_of(case.op).expected(case, inputs).values()]


@pytest.mark.parametrize("op", [name for name in operation_names() if name != "graph"])
def test_every_scale_that_may_be_accepted_changes_a_result(op):
    cases = [case for family in families(Selection("quick", (op,), ("refusals",))) for case in family.cases()]
    quantized = [case for case in cases if case.attrs.scales or case.attrs.zero_points]
    accepted, effective = set(), set()
    for case in quantized:
        if not operation(op).validity(case).must_refuse:
            kinds = {("scale", entry.role) for entry in case.attrs.scales}
            kinds |= {("zero point", entry.role) for entry in case.attrs.zero_points}
            inputs = {role: source.codes() for role, source in oracle_of(op).sources(case).items()}
            bare = case._replace(attrs=case.attrs._replace(scales=(), zero_points=()))
            accepted |= kinds
            if outputs_of(case, inputs) != outputs_of(bare, inputs):
                effective |= kinds
    assert quantized
    assert {(kind, role) for kind, role in accepted - effective if role != "src2"} == set()  # a condition is no number


@pytest.mark.parametrize(
    ("op", "types"), [("binary", {"s8"}), ("inner_product", {"s8"}), ("softmax", {"s8", "u8", "s32", "f32"})]
)
def test_only_later_operations_meet_a_condition_that_is_not_s8(op, types):
    cases = [case for family in families(Selection(ops=(op,), sweeps=("post_op_operands",))) for case in family.cases()]
    assert {step.condition.dtype for case in cases for step in case.attrs.post_ops if step.condition} == types
