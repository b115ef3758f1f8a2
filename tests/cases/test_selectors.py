import re
from pathlib import Path

import pytest

from layoutcts.cases.features import CASE_FEATURES, TENSOR_FEATURES
from layoutcts.cases.ids import fields_of
from layoutcts.errors import UsageError
from layoutcts.results.toml_tables import condition_from

REORDER = "reorder/src=f32:acdb:2x17x1x3:off8/dst=s8:aBcd16b:2x17x1x3/scales=src:5/post_ops=sum:0.5/threads=2"
BINARY = "binary.add/src=u4:ab:4x6/src1=bf16:strides1x9:1x6/dst=u4:ab:4x6:hi0x2/post_ops=relu+mul@f32:ab:4x1"
MATMUL = "matmul/src=f32:abc:2x5x1/weights=f32:abc:1x1x7/bias=f32:abc:1x1x7/dst=f32:abc:2x5x7"
NORM = "reduction/src=f32:a:4/dst=f32:a:1/algorithm=norm_lp_sum/p=3/eps=1e-05"
SELECT = "binary.add/src=f32:a:2/src1=f32:a:2/dst=f32:a:2/post_ops=select@f32:a:2@u8:a:2"

HOLD = {
    SELECT: "condition_dtype = u8; not condition_dtype = f32; post.dtype = f32",
    MATMUL: "not src.broadcast; weights.broadcast_dims = a; bias.broadcast_dims = ab",
    NORM: "p = 3.0; eps = 1e-5; eps = 0.00001; not p != 3.00",
    REORDER: """op = reorder; variant = none; rank = 4; rank >= 4; rank <= 4; threads = 2; runs = 1; guard = end
        src.tag = nhwc; dst.tag = nChw16c; dst.dtype = s8|u8; dst.dtype != f32|u8; src.tag != dst.tag
        src.dims = dst.dims; src.float; src.plain; src.offset; src.view; dst.blocked; dst.padded; dst.bits = 8
        dst.padded_dim = b; dst.blocks = 16b; dst.blocked_dims = b; dst.block_count = 1; dst.inner_block = 16
        src.order = acdb; src.inner_dim = b; src.inner_size = 17; src.unit_dim = c; src.long_dims = abd
        src.elements = 102; src.scale_mask = 5; src.scale_mask_split; attribute = scales; attribute = post_ops
        sum_scaled; post_op_chain = sum; tensor.blocked; every tensor.rank = 4; not src1.present
        src.outer_dim = a
        every src1.dtype = f64; not src1.dtype = f32; op = reorder and not empty and not inplace""",
    BINARY: """variant = add; src1.strided; src1.gaps; src1.view; src1.tag = strides; src1.broadcast; src.row_major
        src1.broadcast_dims = a; post.broadcast_dims = b; post.dtype = f32; dst.explicit_padding; dst.gaps
        post_op = relu; post_op_kind = binary; post_op_count = 2; post_op_chain = eltwise+binary; tensor.bits = 32""",
}
FAIL = {
    REORDER: """op = binary; rank >= 5; rank <= 3; src.tag = dst.tag; dst.float; src.gaps; src.padded; dst.view
        src.row_major; dst.plain; every tensor.blocked; dst.scale_mask >= 0; src1.dtype != f32; src1.tag != src.tag
        sum_zero_point; tensor.broadcast; tensor.runtime; tensor.zero_stride; op = reorder and empty""",
    BINARY: "src.broadcast; dst.offset; every post_op_kind = binary; sum_scaled; attribute = scales; src1.plain",
}


@pytest.mark.parametrize(("stride", "is_far"), [(2**31 - 1, False), (2**31, True)])
def test_strides_are_far_once_an_offset_leaves_a_signed_32_bit_number(stride, is_far):
    case = f"reorder/src=f32:strides{stride}:2/dst=f32:a:2"
    assert condition_from("src.far_strides").holds(fields_of(case)) is is_far


@pytest.mark.parametrize(
    ("case", "text", "expected"),
    [
        pytest.param(case, text.strip(), table is HOLD, id=f"{case[:6]}: {text.strip()}")
        for table in (HOLD, FAIL)
        for case, texts in table.items()
        for text in re.split("[;\n]", texts)
    ],
)
def test_a_condition_means_what_it_says_and_prints_as_it_parses(case, text, expected):
    condition = condition_from(text)
    assert condition.holds(fields_of(case)) is expected
    assert condition_from(str(condition)) == condition


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("dst.dtyp = s8", "did you mean 'dst.dtype'"),
        ("dts.dtype = s8", "did you mean 'dst.dtype'"),
        ("op = reoder", "did you mean 'reorder'"),
        ("variant = ad", "did you mean 'add'"),
        ("dtype = f32", "`every tensor.dtype`"),
        ("not bias", "`bias.present`"),
        ("variant = relu", "`algorithm = relu`"),
        ("algorithm = add", "`variant = add`"),
        ("dst.dtype = s9", "s9"),
        ("dst.tag = aBcd16", "aBcd16"),
        ("op = reorder or op = binary", "there is no `or`"),
        ("op == reorder", "expected [not]"),
        ("rank > 3", "expected [not]"),
        ("", "expected [not]"),
        ("op = reorder and", "without quotes"),
        ("op = 'reorder'", "without quotes"),
        ("dst.dtype = s8,u8", "with | between"),
        ("dst.blocked = true", "is a flag"),
        ("dst.tag", "is no flag"),
        ("dst.tag >= 3", "is a number"),
        ("rank = four", "whole number"),
        ("dst.tag = src.dtype", "only with the tag"),
        ("dst.window_dim = 1", "a dim's letter"),
        ("eps = small", "expected a number"),
        ("dst.blocked_dims = ba", "in order"),
    ],
)
def test_a_mistake_is_named(text, hint):
    with pytest.raises(UsageError, match=re.escape(hint)):
        condition_from(text)


def test_the_manual_names_every_feature():
    manual = (Path(__file__).parents[2] / "docs" / "formats.md").read_text()
    assert [name for name in (*CASE_FEATURES, *TENSOR_FEATURES) if f"`{name}`" not in manual] == []
