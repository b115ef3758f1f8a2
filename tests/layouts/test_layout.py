import json
import pickle
import subprocess
import sys

import pytest

from layoutcts.layouts import Format, Layout, Padding, Shape, UsageError, transform

parse = Layout.parse
PADDED = Layout("f32", "b_fs_yx_fsv16", [2, 20, 3, 5], Padding([0, 3, 1, 0], [0, 0, 1, 2]))


def test_padding_comes_before_blocking():
    assert (PADDED.count, PADDED.linear_size, PADDED.bytes_count) == (600, 2240, 8960)
    assert (PADDED.padded_dims, PADDED.unblocked_pitches) == ((2, 23, 5, 7), (805, 35, 7, 1))
    assert PADDED.strides == (1120, 560, 112, 16)
    assert (PADDED.linear_offset(), PADDED.linear_offset([1, 13, 2, 4])) == (115, 2080)
    assert (PADDED.linear_offset([0, -3, -1, 0]), PADDED.linear_offset([1, 19, 3, 6])) == (0, 2230)


@pytest.mark.parametrize(
    "index", [(2, 0, 0, 0), (0, -4, 0, 0), (0, 20, 0, 0), (0, 0, 0, 7), (0, 0), (0,) * 5, (0.5,) * 4]
)
def test_an_index_outside_is_refused(index):
    with pytest.raises(UsageError):
        PADDED.linear_offset(index)


def test_dims_by_their_roles():
    layout = Layout("f16", "byxf", [2, 3, 4])
    assert (layout.dims, layout.dims_order, layout.ordered_dims) == ((2, 3, 4, 1), (0, 2, 3, 1), (2, 4, 1, 3))
    assert (layout.batch, layout.feature, *map(layout.spatial, range(3))) == (2, 3, 1, 4, 1)
    assert layout.linear_offset([1, 2, 3]) == 23
    with pytest.raises(UsageError, match="no weights format"):
        _ = layout.ofm
    grouped, weights = parse("f32:gyxio:2x3x5x7x11"), parse("f32:yxio:3x5x7x11")
    assert (grouped.group, grouped.ofm, grouped.ifm, *map(grouped.spatial, range(3))) == (2, 3, 5, 11, 7, 1)
    assert (weights.group, weights.ofm, weights.ifm, weights.format.spatial_rank) == (1, 3, 5, 2)


def test_empty_scalar_and_undecided_layouts():
    empty = parse("f32:bfyx:2x0x3x4")
    assert (empty.count, empty.linear_size, empty.linear_offset()) == (0, 0, 0)
    assert (Layout("f32", "bfyx").count, Layout("u4", "bfyx").bytes_count) == (1, 1)
    assert str(Layout()) == "dynamic:any::nopad"
    with pytest.raises(UsageError, match="`any`"):
        _ = Layout("f32", "any", [2]).linear_size
    assert not Layout().compatible(Layout())


def test_copies():
    assert PADDED.with_padding(Padding([1])).padded_dims == (4, 20, 3, 5)
    assert PADDED.with_shape([1, 1]).padded_dims == (1, 4, 3, 3)
    assert pickle.loads(pickle.dumps(PADDED)) == eval(repr(PADDED)) == PADDED


def test_padding():
    assert Padding([1, 2]) == Padding([1, 2, 0], [1, 2]) != Padding([1, 2], dynamic_mask=1)
    assert hash(Padding([1, 0])) == hash(Padding([1]))
    assert Padding([0, 5]) < Padding([1]) < Padding([1], dynamic_mask=2) < Padding([1], [1, 1])
    masked = Padding(dynamic_mask=4)
    assert (bool(masked), masked.is_dynamic, bool(Padding([], [0, 1]))) == (False, True, True)
    joined = Padding([1, 0, 4], [2], dynamic_mask=1).max(Padding([0, 3], [1, 1], dynamic_mask=4))
    assert joined == Padding([1, 3, 4], [2, 1], dynamic_mask=5)
    for bad in ([-1], [1.0], [True], [2**63], [1] * 13):
        with pytest.raises(UsageError):
            Padding(bad)


def test_dynamic_shapes():
    bounded = parse("f32:bfyx:1x2..8x3x4")
    assert (bounded.is_dynamic, bounded.linear_size, bounded.bytes_count) == (True, 96, 384)
    assert (bounded.padded_dims, bounded.linear_offset([0, 7, 0, 0])) == ((1, 8, 3, 4), 84)
    for query in ("count", "dims", "ordered_dims", "batch"):
        with pytest.raises(UsageError, match=r"static shape, but dim 1 of 1x2\.\.8x3x4 is 2\.\.8"):
            getattr(bounded, query)
    for shape in ("1x?", "2..", "..."):
        assert not Shape(shape).has_upper_bound
        with pytest.raises(UsageError, match="upper bound"):
            _ = bounded.with_shape(shape).linear_size
    assert Shape("[1, ?, 2..8, ..4, 3..3]") == Shape([1, -1, (2, 8), "0..4", 3])
    assert len({*map(Shape, ("...", "?", "0..", "", "1"))}) == 4
    assert sorted(map(Shape, ("...", "2..", "2..8", "2"))) == [*map(Shape, ("2", "2..8", "2..", "..."))]
    assert not bounded.identical(bounded)
    assert not bounded.compatible(bounded)
    assert not PADDED.with_padding(Padding(dynamic_mask=1)).is_dynamic


def test_identical_compares_shapes_as_written():
    assert PADDED.identical(PADDED.with_shape("2x20x3x5"))
    assert not parse("f32:bfyx:2x3").identical(parse("f32:bfyx:2x3x1x1"))


def test_custom_formats():
    small, large = (Layout("s8", Format.custom("ABcd8a8b", size), [9, 8]) for size in (1, 200))
    assert (small.bytes_count, large.bytes_count, large.linear_size, large.ofm) == (128, 200, 128, 9)
    assert small != large != Layout("s8", Format.custom("ABcd8b8a", 200), [9, 8])
    assert small.compatible(parse("s8:ABcd8a8b:9x8x1x1"))
    assert not small.compatible(large)
    assert Layout.from_json(large.to_json()) == large
    with pytest.raises(UsageError, match="descriptor size"):
        Format.custom("ab", 0)


@pytest.mark.parametrize(
    ("first", "second", "answer"),
    [
        ("bfyx:2x3x4x5", "bfzyx:6x20", True),
        ("byxf:2x8x3x3", "b_fs_yx_fsv8:2x8x3x3", True),
        ("bfyx:2x3", "oiyx:2x3x1x1", True),
        ("bfyx:2x32", "b_fs_yx_fsv16:2x32", True),
        ("g_os_is_zyx_isv16_osv16:1x16x16", "g_os_is_zyx_osv16_isv16:1x16x16", False),
        ("b_fs_yx_fsv8:16x32", "gs_oiyx_gsv16:16x32x1x1", False),
        ("bfyx:2x3", "bfyx:2x3:hi1", False),
        ("bfyx:2x3:dyn_pad_dims[1]", "bfyx:2x3", False),
        # Too large to visit each element.
        ("bfyx:2x1000000007", "bfyx:1000000007x2", True),
        ("b_fs_yx_fsv16:1x16000000000x3x3", "bs_fs_yx_bsv2_fsv8:16000000000x1x3x3", False),
        ("b_fs_yx_fsv16:1x16000000000x3x3", "byxf:1000000000x16x3x3", True),
    ],
)
def test_compatible(first, second, answer):
    first, second = parse(f"f32:{first}"), parse(f"f32:{second}")
    assert first.compatible(second) == second.compatible(first) == answer
    assert not first.compatible(Layout("i32", second.format, second.shape, second.padding))


@pytest.mark.parametrize(
    ("shape", "source", "target", "result"),
    [
        ("2x3x5x7", "bfyx", "byxf", "2x5x7x3"),
        ("2x5x7x3", "nhwc", "b_fs_zyx_fsv16", "2x3x1x5x7"),
        ("2x3x5x7x11x13", "bfwzyx", "bfzyx", "2x3x35x11x13"),
        ("2x3x5x7", "bfyx", "bs_f_bsv16", "2x105"),
        ("2x?x5", "bfyx", "bfvuwzyx", "2x?x1x1x1x1x5x1"),
        ("2x3x5x7", "bfzyx", "bfvuwzyx", "2x3x1x1x1x1x5x7"),
        ("2x3x2..4x5x7", "bfzyx", "bfyx", "2x3x10..20x7"),
        ("...", "bfyx", "nchw", "..."),
        ("2x3x5x7", "oiyx", "yxio", "5x7x3x2"),
        ("2x3x5x7x11", "goiyx", "ioyx", "5x6x7x11"),
        ("2x3x5000000000x7", "oiyx", "gioyx", "1x3x2x5000000000x7"),
    ],
)
def test_transform(shape, source, target, result):
    assert str(transform(shape, source, target)) == result


def test_conversion_to_weights_moves_no_element():
    pairs = "bfyx>oiyx fbyx>ioyx fyxb>iyxo byxf>oyxi byfx>oyix bxfy>oxiy yxfb>yxio b_fs_yx_fsv4>o_is_yx_isv4"
    pairs += " b_fs_yx_fsv16>o_is_yx_isv16 bs_fs_fsv8_bsv8>os_i_osv8__ai8 bfzyx>oizyx gyxio>gyxio"
    for data, weights in (pair.split(">") for pair in pairs.split()):
        layout = Layout("f32", data, [3, 5], Padding([1, 2]))
        assert (layout.to_weights().format.name, layout.to_weights().compatible(layout)) == (weights, True)
    assert [Format(name).to_weights(True).name for name in ("bfyx", "bfzyx", "bfwzyx")] == ["oiyx", "goiyx", "goizyx"]
    for name in ("bfwzyx", "fs_b_yx_fsv32"):
        with pytest.raises(UsageError, match="no weights format"):
            Format(name).to_weights()


def test_what_openvino_gets_wrong():
    assert parse("f32:os_is_yx_isv8_osv16_isv2:16x16x1x1").linear_offset([0, 1, 0, 0]) == 1
    assert parse("f32:g_os_zyx_is_osv16_isv16:1x16x1x1x1x16").linear_size == 4096
    assert parse("u4:os_is_yx_osv32_isv2:32x3x1x1").linear_size == 128
    flat = parse("f32:bs_f_bsv16:20x3")
    assert (flat.linear_offset([17, 2]), flat.unblocked_pitches) == (81, (3, 1))
    with pytest.raises(UsageError, match="outside dim 2"):
        parse("f32:bfvuwzyx:2x2x2").linear_offset([0, 0, 2])


def test_texts():
    assert str(PADDED) == "f32:b_fs_yx_fsv16:2x20x3x5:pad_l[0,3,1,0]:pad_u[0,0,1,2]"
    assert parse("f32:nChw16c:2x20x3x5:lo0x3x1:hi0x0x1x2") == PADDED
    assert str(Layout("s8", "bfyx", "...")) == "i8:bfyx:...:nopad"
    layout = Layout("f16", "bfyx", "1x?x2..8x4", Padding([0, 1], [0, 0, 2], dynamic_mask=4))
    assert str(layout) == "f16:bfyx:1x?x2..8x4:dyn_pad_dims[000000100]:pad_l[0,1,0,0]:pad_u[0,0,2,0]"
    assert parse(str(layout)) == layout
    assert layout.to_long_string().split(";\n") == [
        "\n{\n\tdata_type=f16",
        "\tformat=bfyx",
        "\tshape=[1,?,2..8,4]",
        "\tpad_l=[0, 1, 0, 0, 0, 0, 0, 0, 0, ]",
        "\tpad_u=[0, 0, 2, 0, 0, 0, 0, 0, 0, ]",
        "\tdyn_pad_dims=[000000100]",
        "}",
    ]


VERSION_1 = """{"format_version": 1, "dtype": "s8", "format": "byxf", "shape": "1x2..8",
 "pad_lower": [0, 1], "pad_upper": [], "dynamic_mask": 2}"""


@pytest.mark.parametrize("saved", [VERSION_1, "\ufeff" + VERSION_1, VERSION_1.encode("utf-16")])
def test_version_1_stays_readable(saved):
    assert Layout.from_json(saved) == Layout("i8", "byxf", [1, (2, 8)], Padding([0, 1], [], dynamic_mask=2))


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (VERSION_1[:-1], "bad JSON.*line 2"),
        (b"\xff\x00\xff", "bad JSON"),
        ("[]", "format_version"),
        (VERSION_1.replace('"shape"', '"dtype"'), "given twice"),
        (VERSION_1.replace('"shape"', '"shapes"'), "did you mean 'shape'"),
        (VERSION_1.replace(', "dynamic_mask": 2', ""), "dynamic_mask is missing"),
        *(
            (json.dumps(json.loads(VERSION_1) | change), message)
            for change, message in (
                ({"format_version": 2}, "this release reads 1"),
                ({"pad_lower": [-1]}, "lower padding of dim 0"),
                ({"pad_upper": [0, 0, 0, 0, 1]}, "dim 4 is padded"),
                ({"shape": None}, "shape is null"),
            )
        ),
    ],
)
def test_a_damaged_saved_layout_is_refused(saved, message):
    with pytest.raises(UsageError, match=message):
        Layout.from_json(saved)


def test_the_api_and_the_command_need_no_numpy():
    code = "import sys, layoutcts.layouts, layoutcts.cli.layout; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
