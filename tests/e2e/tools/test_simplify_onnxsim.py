"""onnxsim's command line: each flag has its meaning, or a refusal that gives the alternative."""

import re

import numpy as np
import onnx
import pytest
from harness import ROOT, assert_same, model, noise, onnx2ir, random_feed, run_onnxruntime, save
from simplifying import operators

NET = model(
    """(float[N,3,6,6] x) => (float[N,20,4,4] y, float[N,3,6,6] spare) {
        same = Identity(x) c = Conv(same, w) n = BatchNormalization(c, k, k, k, k)
        twice = Add(one, one) m = Mul(n, twice) ones = ConstantOfShape<value = float[1] {0.5}>(size)
        ramp = CumSum(ones, axis) y = Add(m, ramp) spare = Relu(x) }""",
    w=noise(20, 3, 3, 3),
    k=np.abs(noise(20)),
    one=np.float32(1),
    size=[20, 4, 4],
    axis=np.int64(0),
)
SOURCE = (ROOT / "cli/onnxsim_options.cpp").read_text()
REFUSED = re.findall(r"--[-\w]+", "".join(re.findall(r'refused\((?:\s*"[^"]*")+', SOURCE)))


def simplified(folder, *flags):
    """The result and the summary. The first output must be as it was."""
    summary = onnx2ir("simplify", save(NET, folder), folder / "out.onnx", *flags).stdout
    result, feed = onnx.load(folder / "out.onnx"), random_feed(NET, 2)
    assert_same(run_onnxruntime(result, feed)[:1], run_onnxruntime(NET, feed)[:1])
    return result, summary


@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        ("--skip-optimization", {"Identity", "BatchNormalization"}),
        ("--skip-optimization eliminate_identity", {"Identity"}),
        ("--skip-optimizer fuse_bn_into_conv", {"BatchNormalization"}),
        ("--skip-fuse-bn", {"BatchNormalization"}),
        ("--skip-constant-folding", {"CumSum", "ConstantOfShape"}),
        ("--no-large-tensor", {"CumSum", "ConstantOfShape"}),
        ("--no-large-tensor 1MB", set()),
        ("--enable-fuse-bn --dynamic-input-shape --include-subgraph --skip-schema-import --no-certify", set()),
        ("--custom-lib none.so --input-fill random", set()),
    ],
)
def test_what_is_skipped_stays(flags, kept, tmp_path):
    left = operators(simplified(tmp_path, *flags.split())[0])
    assert left.keys() & {"Identity", "BatchNormalization", "CumSum", "ConstantOfShape"} == kept


def test_unused_outputs_go(tmp_path):
    result, _ = simplified(tmp_path, "--unused-output", "spare")
    assert [port.name for port in result.graph.output] == ["y"]
    assert "Relu" not in operators(result)


@pytest.mark.parametrize("flags", ["--save-as-external-data", "--external-data-threshold 1KB"])
def test_the_weights_go_to_a_file_of_their_own(flags, tmp_path):
    simplified(tmp_path, *flags.split())
    stored = onnx.load(tmp_path / "out.onnx", load_external_data=False).graph.initializer
    assert any(tensor.data_location == onnx.TensorProto.EXTERNAL for tensor in stored)


@pytest.mark.parametrize("flag", ["--overwrite-input-shape", "--input-shape"])
def test_input_shapes_are_overwritten(flag, tmp_path):
    assert simplified(tmp_path, flag, "x:2,3,6,6")[0].graph.input[0].type.tensor_type.shape.dim[0].dim_value == 2


def test_the_check_runs_so_many_times_on_the_test_shapes(tmp_path):
    result, summary = simplified(tmp_path, "3", "--test-input-shape", "x:5,3,6,6", "--check-rtol", "0.02")
    assert summary.count("x f32[5,3,6,6]") == 3
    assert "tolerance 0.02" in summary
    assert result.graph.input[0].type.tensor_type.shape.dim[0].dim_param == "N"


def test_the_check_takes_input_data(tmp_path):
    np.save(tmp_path / "x.npy", noise(7, 3, 6, 6))
    assert "x f32[7,3,6,6] (given)" in simplified(tmp_path, "1", "--input-data-path", f"x:{tmp_path}/x.npy")[1]


def test_the_other_flags_are_refused_with_a_reason():
    assert len(REFUSED) > 50
    for flag in REFUSED:
        message = onnx2ir("simplify", "in.onnx", "out.onnx", flag, status=2).stderr
        assert flag in message
        assert "unknown option" not in message


def test_an_unknown_opset_is_not_folded(tmp_path):
    proto = model("(float[2] x) => (float[2] y) { two = Add(one, one) y = Mul(x, two) }", 99, one=np.float32(1))
    onnx2ir("simplify", save(proto, tmp_path), tmp_path / "out.onnx")
    assert operators(onnx.load(tmp_path / "out.onnx")) == operators(proto)
