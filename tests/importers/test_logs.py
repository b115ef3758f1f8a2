import tracemalloc

import pytest

from layoutcts.plan.importers import read_problems

V3 = "onednn_verbose,v1,primitive,exec,cpu,"
REORDER = f"{V3}reorder,jit:uni,undef,src:f32::blocked:abc::f0 dst:f32:p:blocked:aBc8b::f0,,,1x3x2,0.004"
REORDER_ID = "reorder/src=f32:abc:1x3x2/dst=f32:aBc8b:1x3x2"
RNN = f"{V3}rnn,ref:any,forward_training,src_layer:f32::blocked:abc::f0,,alg:vanilla_lstm,l1t2mb2sic4,0.1"
GRAPH = "onednn_verbose,v1,graph,exec,cpu,7,sdp,a;b,,in0_f32:0:strided:undef:2x3:3s1,fpm:strict,kernel,dnnl_backend"
OLD_FIELDS = "cpu,reorder,jit:uni,undef,src_f32::blocked:abc:f0 dst_f32:p:blocked:aBc8b:f0,,,1x3x2,0.004"


@pytest.mark.parametrize(
    "line",
    [
        REORDER,
        REORDER.replace("v1,", "v1,1693533460193.346924,"),
        REORDER.replace("v1,", "").replace("src:", "src_").replace("dst:", "dst_"),
        REORDER.replace("exec", "create:cache_miss"),
        REORDER.replace("exec", "create_nested:cache_miss"),
        REORDER.replace(":abc:", "\N{INPUT SYMBOL FOR LATIN LETTERS}"),
        REORDER.replace("cpu", "gpu:0"),
        f"Epoch 1: 37%|###   | {REORDER}",
        REORDER + REORDER,
        f"onednn_verbose,exec,{OLD_FIELDS}",
        f"dnnl_verbose,exec,{OLD_FIELDS}",
        f"mkldnn_verbose,exec,{OLD_FIELDS.replace(',,,', ',num:1,')}",
        "mkldnn_verbose,exec,reorder,jit:uni,undef,in:f32_ncw out:f32_nCw8c,num:1,1x3x2,0.07",
    ],
)
def test_the_forms_of_a_record(read, line):
    assert read(f"loading, please wait\n--help shows more\n10x3\nonednn_verbose,info,cpu,isa:AVX2\n{line}\n") == [
        REORDER_ID
    ]


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ("reorder,jit,undef,src:f32::blocked:ab:8x1:f0 dst:s8::blocked:ba::f0,"
         "attr-scratchpad:user attr-scales:src0:2:f32 attr-zero-points:dst:0:s32,,2x3",
         "reorder/src=f32:strides8x1:2x3/dst=s8:ba:2x3/scales=src:2/zero_points=dst:0"),
        ("reorder,jit,undef,src_f32::blocked:ab:f0 dst_s8::blocked:ab:f0,attr-oscale:0:0.5 ,,2x3",
         "reorder/src=f32:ab:2x3/dst=s8:ab:2x3/scales=src:0:0.5"),
        ("binary,jit,undef,src:f32::blocked:ba::f0 src:u8::blocked:ab::f0 dst:f32:a:blocked:ba::f0,"
         "attr-post-ops:sum:0.5+eltwise_relu:0.1+binary_mul:f32:2,alg:binary_sub,2x3:1x3",
         "binary.sub/src=f32:ba:2x3/src1=u8:ab:1x3/dst=f32:ba:2x3/post_ops=sum:0.5+relu:0.1+mul@f32:any:1x3"),
        ("binary,jit,undef,src:f32::blocked:a::f0 src:f32::blocked:a::f0 src:s8::blocked:a::f0 "
         "dst:f32::blocked:a::f0,,alg:binary_select,4:1:4",
         "binary.select/src=f32:a:4/src1=f32:a:1/src2=s8:a:4/dst=f32:a:4"),
        ("inner_product,gemm,backward_data,src:f32:a:blocked:acb::f0 wei:f32::blocked:cba::f0 bia:undef::undef::: "
         "dst:f32::blocked:ab::f0,,,mb4ic3iw2oc8",
         "inner_product.backward_data/src=f32:acb:4x3x2/weights=f32:cba:8x3x2/dst=f32:ab:4x8"),
        ("inner_product,brg,forward_inference,src:s8::blocked:ab::f0 wei:s8:ap:blocked:AB4b16a4b::f1:s8m1 "
         "bia:f32::blocked:a::f0 dst:u8::blocked:ab::f0,attr-scales:wei:1:f32,,mb4ic3oc8",
         "inner_product.forward/src=s8:ab:4x3/weights=s8:any:8x3/bias=f32:a:8/dst=u8:ab:4x8/scales=weights:1"),
        ("reorder,jit:uni,undef,src:s8::blocked:deAbc16a::f8:zpm1 dst:s8::blocked:deAbc16a::f0,,,16x1x1x3x3",
         "reorder/src=s8:deAbc16a:16x1x1x3x3/dst=s8:deAbc16a:16x1x1x3x3"),
        ("gemm_api,,undef,src_s8::blocked:ab:f0 wei_s8::blocked:ab:f0 dst_s32::blocked:ab:f0,,,32x64:64x32",
         "matmul/src=s8:ab:32x64/weights=s8:ab:64x32/dst=s32:ab:32x32"),
        ("gemm_api,,undef,src_f32::blocked:ab:f0 wei_f32::blocked:ba:f0 dst_f32::blocked:ab:f0,"
         "lda:7 ldb:9 attr-scales:src:common:2 attr-post-ops:sum:0.5 ,,3x5:5x4",
         "matmul/src=f32:strides7x1:3x5/weights=f32:strides1x9:5x4/dst=f32:ab:3x4/scales=src:0:2/post_ops=sum:0.5"),
    ],
)  # fmt: skip
def test_one_record(read, record, expected):
    assert read(f"{V3}{record},0.01\n") == [expected]


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ("softmax_v2,jit,forward_inference,src_f32::blocked:ab:f0 dst_s8::blocked:ab:f0,,"
         "alg:softmax_accurate axis:1,2x3",
         "softmax.inference/src=f32:ab:2x3/dst=s8:ab:2x3/axis=1"),
        ("logsoftmax,jit,forward_inference,data_f32::blocked:ab:f0 diff_undef::undef::f0,,axis:1,2x3",
         "softmax.inference/src=f32:ab:2x3/dst=f32:ab:2x3/algorithm=log_softmax/axis=1"),
        ("pooling_v2,jit,forward_inference,src_f32::blocked:acb:f0 dst_f32::blocked:acb:f0 ws_undef::undef::f0,,"
         "alg:pooling_max,mb1ic8_iw8ow4kw2sw2dw0pw0",
         "pooling.inference/src=f32:acb:1x8x8/dst=f32:acb:1x8x4/algorithm=max/kernel=2/strides=2"),
    ],
)  # fmt: skip
def test_primitives_that_only_2x_has(read, record, expected):
    assert read(f"onednn_verbose,exec,cpu,{record},0.01\n") == [expected]


def test_repeats_run_once_and_other_primitives_are_not_run(read):
    whole, skipped = read("\n".join([REORDER, RNN, REORDER.replace("0.004", "7").replace("jit:uni", "simple"), RNN]))
    assert (whole, skipped.reason) == (REORDER_ID, "layoutcts has no operation for oneDNN's rnn")


def test_op_leaves_other_primitives_out_on_purpose(read):
    assert read(f"{REORDER}\n{RNN}\n{GRAPH}\n", "reorder") == [REORDER_ID]
    assert read(f"{RNN}\n", "reorder") == []


def test_a_partition_is_not_run_for_a_true_reason(read):
    (skipped,) = read(f"{GRAPH},0.03\n{GRAPH},0.05\n", "graph")
    assert "ONEDNN_GRAPH_DUMP" in skipped.reason


@pytest.mark.parametrize(
    "remark",
    [
        "v1,info,oneDNN v3.13.4 (commit 0)",
        "v1,primitive,info,template:operation,engine,primitive",
        "v1,primitive,create:check,binary,bad dimension src1:1,src/common/binary.cpp:142",
        "v1,1693533460193.3,primitive,create:dispatch,reorder,cpu,reorder,jit:uni,undef,src:f32,,,2x3,unsupported,a.cpp:1",
        "v1,graph,info,backend,0:dnnl_backend",
    ],
)
def test_remarks_are_no_problems(read, remark):
    assert read(f"onednn_verbose,{remark}\n{REORDER}\n") == [REORDER_ID]


@pytest.mark.parametrize(
    ("logged", "expected"),
    [
        ("binary_select:f32:2", "select@f32:any:1x3x1@s8:any:1x3x2"),
        ("binary_select:f32:6:acb", "select@f32:acb:1x3x2@s8:any:1x3x2"),
        ("binary_select:f32:2:6:acb", "select@f32:any:1x3x1@s8:acb:1x3x2"),
        ("binary_add:f32:6:abc:12x4x1", "add@f32:strides12x4x1:1x3x2"),
        ("eltwise_hardswish", "hardswish"),
    ],
)
def test_post_ops(read, logged, expected):
    assert read(REORDER.replace(",,,", f",attr-post-ops:{logged},,")) == [f"{REORDER_ID}/post_ops={expected}"]


def test_a_bare_soft_relu_of_2x_has_its_meaning_there(read):
    line = "dnnl_verbose,exec," + OLD_FIELDS.replace(",,,", ",post_ops:'eltwise_soft_relu;';,,")
    assert read(line) == [f"{REORDER_ID}/post_ops=soft_relu:1"]


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("aBc8b::f0", "aBc8b::f3:s8m1:sa0.25", "another factor"),
        ("p:blocked:aBc8b", ":wino:", "wino"),
        (",,,", ",attr-dropout,,", "dropout"),
        ("1x3x2", "*x3x2", "run-time dims"),
        ("src:f32", "source:f32", "source:f32"),
        ("1x3x2", "99999999x99999999x2", "limit"),
    ],
)
def test_what_no_case_expresses_is_not_run(read, old, new, reason):
    (skipped,) = read(REORDER.replace(old, new))
    assert reason in skipped.reason


def test_a_last_line_cut_anywhere_is_not_run(read):
    last = REORDER.replace("1x3x2", "1x3x256")
    for length in range(len("onednn_verbose,"), last.rindex(",") + 1):
        whole, skipped = read(f"{REORDER}\n{last[:length]}")
        assert (whole, skipped.label) == (REORDER_ID, "work:2")


def test_a_cut_line_in_the_middle_is_not_run(read):
    skipped, whole = read(f"starting\n{REORDER[:70]}\n{REORDER}\n")
    assert (skipped.label, whole) == ("work:2", REORDER_ID)


def test_repro_lines_among_records(read):
    assert read(f"{REORDER}\n0:PASSED __REPRO: --reorder 4\n") == [REORDER_ID, "reorder/src=f32:a:4/dst=f32:a:4"]


def test_memory_does_not_grow_with_the_log(tmp_path):
    def peak(repeats):
        (tmp_path / "log").write_text("".join(f"{REORDER}{n}\nstep {n}\n{RNN}\n" for n in range(repeats)))
        tracemalloc.start()
        try:
            assert len(list(read_problems(str(tmp_path / "log"), ()))) == 2
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(1000) * 1.5 > peak(10_000)
