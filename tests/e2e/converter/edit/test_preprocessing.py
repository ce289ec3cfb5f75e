"""Mean, scale, reversed channels and layouts, against ONNX Runtime on input that NumPy has preprocessed."""

import numpy as np
import pytest
from harness import (
    CORE,
    assert_same,
    convert,
    layer_counts,
    model,
    noise,
    onnx2ir,
    refusal,
    run_builtin,
    run_onnxruntime,
    run_openvino,
    save,
)

MEAN = np.float32([123.675, 116.28, 103.53]).reshape(3, 1, 1)
SCALE = np.float32([58.395, 17.12, 157.375]).reshape(3, 1, 1)
RECIPE = [
    "--mean_values=data[123.675, 116.28, 103.53]",
    "--scale_values=data[58.395, 17.12, 157.375]",
    "--reverse_input_channels",
]
PICTURE = np.abs(noise(1, 3, 6, 5) * 80).clip(0, 255).round()
PREPROCESSED = (PICTURE[:, ::-1] - MEAN) / SCALE


def network(body, shape="1,3,6,5", weights=(4, 3, 3, 3)):
    return model(f"(float[{shape}] data) => (float[?,?,?,?] prob) {{ {body} }}", w=noise(*weights))


def test_an_open_model_zoo_command_line(tmp_path):
    proto = network("c = Conv <pads = [1,1,1,1]> (data, w) prob = Relu(c)", "N,3,H,W")
    onnx2ir(
        "--framework=onnx",
        f"--output_dir={tmp_path}/FP32",
        "--model_name=net",
        "--input=data",
        *RECIPE,
        "--output=prob",
        f"--input_model={save(proto, tmp_path)}",
        "--layout=data(NCHW)",
        "--input_shape=[1, 3, 6, 5]",
        "--compress_to_fp16=True",
        "--compress_to_fp16=False",
    )
    xml = tmp_path / "FP32/net.xml"
    assert_same(run_openvino(xml, {"data": PICTURE}), run_onnxruntime(proto, {"data": PREPROCESSED}))
    assert str(CORE.read_model(xml).get_parameters()[0].layout) == "[N,C,H,W]"


@pytest.mark.parametrize(
    ("body", "weights", "layers"),
    [
        ("prob = Conv(data, w)", (4, 3, 3, 3), {"Convolution", "Add"}),
        # Padding comes after the mean, so that cannot become a bias.
        ("prob = Conv <pads = [1,1,1,1]> (data, w)", (4, 3, 3, 3), {"Subtract", "Convolution"}),
        ("prob = Conv <group = 3> (data, w)", (3, 1, 3, 3), {"Gather", "GroupConvolution", "Add"}),
        ("c = Conv(data, w) prob = Add(c, data)", (3, 3, 1, 1), {"Gather", "Multiply", "Add", "Convolution"}),
    ],
)
def test_folding_into_the_first_convolution(body, weights, layers, tmp_path):
    proto = network(body, weights=weights)
    want = run_onnxruntime(proto, {"data": PREPROCESSED})
    xml = convert(proto, tmp_path, *RECIPE, "--verify")
    assert_same(run_openvino(xml, {"data": PICTURE}), want)
    assert set(layer_counts(xml)) - {"Parameter", "Const", "Result"} == layers
    assert_same(run_builtin(convert(proto, tmp_path, *RECIPE, "--ir-version", "7"), {"data": PICTURE}), want)


@pytest.mark.parametrize(("disabled", "is_folded"), [("fuse-pad", True), ("fuse-input-scale", False), ("all", False)])
def test_only_its_own_pass_switches_folding_off(disabled, is_folded, tmp_path):
    proto = network("prob = Conv(data, w)")
    xml = convert(proto, tmp_path, *RECIPE, "--disable-pass", disabled)
    assert_same(run_openvino(xml, {"data": PICTURE}), run_onnxruntime(proto, {"data": PREPROCESSED}))
    assert (set(layer_counts(xml)) == {"Parameter", "Const", "Convolution", "Add", "Result"}) == is_folded


def test_a_model_that_takes_nhwc(tmp_path):
    proto = network("t = Transpose <perm = [0,3,1,2]> (data) prob = Conv(t, w)", "1,6,5,3")
    want = run_onnxruntime(proto, {"data": PREPROCESSED.transpose(0, 2, 3, 1)})
    xml = convert(proto, tmp_path, *RECIPE, "--verify")
    assert_same(run_openvino(xml, {"data": PICTURE.transpose(0, 2, 3, 1)}), want)
    assert "Gather" not in layer_counts(xml)
    xml = convert(proto, tmp_path, *RECIPE, "--layout", "data(nhwc->nchw)", "--verify")
    assert_same(run_openvino(xml, {"data": PICTURE}), want)
    assert "Transpose" not in layer_counts(xml)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--mean_values", "[1,2,3]"], lambda x: x - np.float32([1, 2, 3]).reshape(3, 1, 1)),
        (["--scale_values", "(2,4,8)"], lambda x: x / np.float32([2, 4, 8]).reshape(3, 1, 1)),
        (["--scale_values", "data[255]"], lambda x: x / 255),
        (["--scale", "127.5", "--mean_values", "[127.5]"], lambda x: (x - 127.5) / 127.5),
        (["--scale", "-2"], lambda x: x / -2),
        (["--reverse-input-channels"], lambda x: x[:, ::-1]),
        (["--reverse_input_channels", "--reverse_input_channels=False"], lambda x: x),
        (["--layout", "n...c", "--mean_values", "[1 2 3 4 5]"], lambda x: x - np.float32([1, 2, 3, 4, 5])),
    ],
)
def test_each_step_alone(flags, expected, tmp_path):
    xml = convert(network("prob = Identity(data)"), tmp_path, *flags)
    assert_same(run_openvino(xml, {"data": PICTURE}), [expected(PICTURE)])


@pytest.mark.parametrize(
    "flags",
    [
        ["--layout", "data(nchw->nhwc),prob(NCHW->CNWH)"],
        ["--layout", "data([n,c,h,w]->[n,h,w,c]),prob([n,c,h,w]->[c,n,w,h])"],
        ["--source_layout", "data(nc...),prob(nchw)", "--target_layout", "data(n...c),prob[c,n,w,h]"],
    ],
)
def test_layouts_with_a_byte_input(flags, tmp_path):
    proto = network("prob = Conv(data, w)")
    xml = convert(proto, tmp_path, *flags, *RECIPE, "--input", "data[1,3,2..8,5]{u8}", "--verify")
    (want,) = run_onnxruntime(proto, {"data": PREPROCESSED})
    got = run_openvino(xml, {"data": PICTURE.transpose(0, 2, 3, 1).astype(np.uint8)})
    assert_same(got, [want.transpose(1, 0, 3, 2)])
    loaded = CORE.read_model(xml)
    assert str(loaded.input().partial_shape) == "[1,2..8,5,3]"
    assert (loaded.output().any_name, str(loaded.get_results()[0].layout)) == ("prob", "[C,N,W,H]")


def test_only_the_inputs_that_suit_are_changed(tmp_path):
    proto = model("""(int32[1,3] ids, float[1,3] info, float[1,3,6,5] data)
        => (int32[1,3] a, float[1,3] b, float[1,3,6,5] c) { a = Neg(ids) b = Neg(info) c = Neg(data) }""")
    feed = {"ids": np.int32([[1, 2, 3]]), "info": noise(1, 3), "data": PICTURE}
    xml = convert(
        proto, tmp_path, "--reverse_input_channels", "--input", "data", "--mean_values", "[7]", "--scale", "2"
    )
    assert_same(run_openvino(xml, feed), [-feed["ids"], -feed["info"] / 2, (7 - PICTURE[:, ::-1]) / 2])
    assert "i32" in refusal(proto, tmp_path, "--mean_values", "ids[1]")
    assert "3 inputs" in refusal(proto, tmp_path, "--mean_values", "[1]")


@pytest.mark.parametrize(
    ("shape", "flags", "message"),
    [
        ("1,3,5,3", ["--mean_values", "[1,2,3]"], "--layout"),
        ("1,3,6,5", ["--mean_values", "[1,2]"], "2 values"),
        ("1,1,6,5", ["--reverse_input_channels"], "3 channels"),
        ("1,3,6,5", ["--layout", "chw"], "rank 4"),
        ("1,3,6,5", ["--layout", "nchw->ndhw"], "same axes"),
    ],
)
def test_nothing_is_guessed(shape, flags, message, tmp_path):
    assert message in refusal(network("prob = Relu(data)", shape), tmp_path, *flags)
