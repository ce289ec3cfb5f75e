"""Sizes that the user gives stay open to OpenVINO's `reshape`, and what users look for in an IR is there."""

from xml.etree import ElementTree

import numpy as np
import onnx
import openvino
import pytest
import yaml
from harness import CORE, assert_same, convert, layer_counts, model, noise, onnx2ir, run_onnxruntime, save

PICTURE = "(float[N,2,H,W] x) => (y)"
MODELS = {
    "mean by size": model(
        PICTURE + "{ s = Shape<start = 2>(x) n = ReduceProd(s) c = Cast<to = 1>(n) t = ReduceSum(x, a) y = Div(t, c) }",
        a=[2, 3],
    ),
    "resize to the input": model(
        PICTURE + '{ c = Conv<strides = [2,2], group = 2>(x, w) s = Shape(x) y = Resize(c, "", "", s) }',
        w=noise(2, 1, 1, 1),
    ),
    "rounded up": model(PICTURE + "{ y = AveragePool<kernel_shape = [3,3], strides = [2,2], ceil_mode = 1>(x) }"),
    "same padding": model(
        PICTURE + '{ y = Conv<strides = [2,2], auto_pad = "SAME_UPPER">(x, w) }', w=noise(3, 2, 3, 3)
    ),
}
GIVEN = ("--input", "x[1,2,9,7]")
ALONE = "for this input size alone"


def run(network, feed, precision="f32"):
    return list(CORE.compile_model(network, "CPU", {"INFERENCE_PRECISION_HINT": precision})(feed).to_tuple())


@pytest.mark.parametrize("name", MODELS)
def test_the_ir_follows_a_reshape(name, tmp_path):
    summary = onnx2ir(save(MODELS[name], tmp_path), "-o", tmp_path, *GIVEN, "--verify").stdout
    assert ALONE not in summary
    assert "?" not in summary
    assert "-1" not in {dim.text for dim in ElementTree.parse(tmp_path / "model.xml").iter("dim")}
    network = CORE.read_model(tmp_path / "model.xml")
    assert list(network.input().shape) == [1, 2, 9, 7]
    for shape in ([1, 2, 9, 7], [2, 2, 6, 12]):
        network.reshape({"x": shape})
        feed = {"x": noise(*shape)}
        assert_same(run(network, feed), run_onnxruntime(MODELS[name], feed))


@pytest.mark.parametrize("flags", [["--static_shape"], ["--target", "2021.4"], ["--ir-version", "7"]])
def test_sizes_are_folded_on_request(flags, tmp_path):
    assert ALONE in onnx2ir(save(MODELS["mean by size"], tmp_path), "-o", tmp_path, *GIVEN, *flags).stdout
    assert "ShapeOf" not in layer_counts(tmp_path / "model.xml")


def test_keep_shape_ops_asks_for_the_default(tmp_path):
    flags = (*GIVEN, "--static_shape", "--keep_shape_ops")
    assert "ShapeOf" in layer_counts(convert(MODELS["mean by size"], tmp_path, *flags))


def test_sizes_that_conversion_needs_are_used(tmp_path):
    proto = model("(float[N,N] x) => (y) { y = Det(x) }")
    assert ALONE in onnx2ir(save(proto, tmp_path), "-o", tmp_path, "--input", "x[3,3]", "--verify").stdout


def test_sizes_that_do_not_fit_are_refused(tmp_path):
    proto = model("(float[N,K] x) => (y) { [product] y = MatMul(x, w) }", w=noise(4, 2))
    assert "'product'" in onnx2ir(save(proto, tmp_path), "-o", tmp_path, "--input", "x[1,5]", status=1).stderr


def test_inner_tensors_keep_all_their_names(tmp_path):
    body = "product = MatMul(x, w) biased = Add(product, b) same = Identity(biased) a = Relu(same) twin = Relu(biased)"
    proto = model(f"(float[2,4] x) => (y) {{ {body} y = Mul(a, twin) }}", w=noise(4, 4), b=noise(4))
    network = CORE.read_model(convert(proto, tmp_path))
    names = ["product", "biased", "same", "a", "twin"]
    ports = network.add_outputs(names)
    proto.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
    feed = {"x": noise(2, 4)}
    results = CORE.compile_model(network, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(feed)
    assert len(ports) == len(names)
    assert_same([results[name] for name in ["y", *names]], run_onnxruntime(proto, feed))


def test_arithmetic_on_positions_is_marked_as_precise(tmp_path):
    proto = model("(float[1,2,3,4,5] x, float[1,2,2,2,3] g) => (y) { r = Relu(x) y = GridSample(r, g) }", 20)
    layers = list(ElementTree.parse(convert(proto, tmp_path)).iter("layer"))
    marked = {layer.get("type") for layer in layers if layer.find("rt_info/attribute[@name='precise']") is not None}
    assert {"Floor", "Multiply"} <= marked
    assert "ReLU" not in marked


def test_a_log_mel_spectrum_in_bf16_is_as_good_as_openvinos_own(tmp_path):
    proto = model(
        """(float[1,2000,1] x) => (y) {
          s = STFT(x, step, window) q = Mul(s, s) p = ReduceSum<keepdims = 0>(q, a)
          m = MatMul(p, filters) y = Log(m) }""",
        step=160,
        window=np.float32(np.hanning(400)),
        a=[3],
        filters=np.eye(201, 20, -3, dtype=np.float32),
    )
    xml = convert(proto, tmp_path)
    compiled = CORE.compile_model(xml, "CPU", {"INFERENCE_PRECISION_HINT": "bf16"})
    if compiled.get_property("INFERENCE_PRECISION_HINT") != openvino.Type.bf16:
        pytest.skip("bf16 needs AVX-512")
    feed = {"x": noise(1, 2000, 1)}
    (want,) = run_onnxruntime(proto, feed)
    ours, theirs = (abs(run(network, feed, "bf16")[0] - want).max() for network in (xml, tmp_path / "model.onnx"))
    assert ours <= max(3 * theirs, 1e-2 * abs(want).max())


def test_a_linear_model_is_marked_as_precise_and_has_its_weights_first(tmp_path):
    body = "y = ai.onnx.ml.LinearRegressor<coefficients = [0.5, 2.0, 3.0, -1.0, 1.0, 7.0], targets = 3>(x)"
    xml = convert(model(f"(float[5,2] x) => (y) {{ {body} }}", domains=["ai.onnx.ml"]), tmp_path)
    product = ElementTree.parse(xml).find(".//layer[@type='MatMul']")
    assert product.find("rt_info/attribute[@name='precise']") is not None
    assert [size.text for size in product.findall("input/port[@id='0']/dim")] == ["3", "2"]


@pytest.mark.parametrize(("flags", "is_stable"), [([], False), (["--strict"], True)])
def test_a_large_top_k_keeps_the_order_of_ties_only_if_strict(flags, is_stable, tmp_path):
    proto = model("(float[2,500] x) => (y, i) { y, i = TopK(x, k) }", k=[40])
    xml = convert(proto, tmp_path, *flags)
    assert ('stable="true"' in xml.read_text()) == is_stable
    feed = {"x": np.round(noise(2, 500))}
    compared = 2 if is_stable else 1
    assert_same(run(xml, feed)[:compared], run_onnxruntime(proto, feed)[:compared])


@pytest.mark.parametrize(
    ("count", "flags", "is_stable"), [(40, (), True), (40, ("--input", "x[2,500]"), False), (100, (), False)]
)
def test_among_an_unknown_number_only_a_detectors_count_takes_the_fast_sort(count, flags, is_stable, tmp_path):
    proto = model("(float[2,N] x) => (y, i) { y, i = TopK(x, k) }", k=[count])
    xml = convert(proto, tmp_path, *flags)
    assert ('stable="true"' in xml.read_text()) == is_stable
    feed = {"x": np.round(noise(2, 500))}
    compared = 2 if is_stable else 1
    assert_same(run(xml, feed)[:compared], run_onnxruntime(proto, feed)[:compared])


def test_a_large_top_k_of_integers_keeps_the_order_of_ties(tmp_path):
    proto = model("(int64[2,500] x) => (y, i) { y, i = TopK(x, k) }", k=[40])
    feed = {"x": np.int64(noise(2, 500) * 2)}
    assert_same(run(convert(proto, tmp_path), feed), run_onnxruntime(proto, feed))


def test_an_ultralytics_export_gets_its_metadata_file(tmp_path):
    proto = model("(float[N,3,H,W] x) => (y) { y = Relu(x) }")
    names = {0: "person", 1: 'it\'s: a "#1" \\ é'}
    notes = {"task": "detect", "stride": 32, "imgsz": [64, 64], "names": names, "args": {"half": False, "opset": None}}
    hostile = {"author": "x\nevil: !!python/name:os.system", "kpt_shape": "!!python/name:os.system"}
    onnx.helper.set_model_props(proto, {key: str(value) for key, value in (notes | hostile).items()})
    convert(proto, tmp_path, "--input", "x[2,3,32,96]")
    file = tmp_path / "metadata.yaml"
    assert yaml.safe_load(file.read_text()) == notes | hostile | {"batch": 2, "imgsz": [32, 96]}

    file.write_text("mine: 1")
    assert "is kept" in onnx2ir(tmp_path / "model.onnx", "-o", tmp_path).stderr
    assert file.read_text() == "mine: 1"
