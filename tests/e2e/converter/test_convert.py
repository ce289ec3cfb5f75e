"""The main job: a model goes in, and two files come out that compute the same."""

import numpy as np
import onnx
import pytest
from harness import (
    CORE,
    ROOT,
    assert_same,
    check,
    convert,
    layer_counts,
    model,
    noise,
    onnx2ir,
    random_feed,
    refusal,
    run_builtin,
    run_onnxruntime,
    save,
)

DIGITS = ROOT / "models/digits.onnx"
RELU = model("(float[2,3] x) => (float[2,3] y) { y = Relu(x) }")


def test_the_bundled_model_reads_its_digit_in_openvino(tmp_path):
    feed = {"image": np.load(ROOT / "models/digit.npy")}
    layers = check(onnx.load(DIGITS), tmp_path, feed=feed)
    assert layers["LSTMSequence"] == 1
    assert run_builtin(tmp_path / "model.xml", feed)[0].argmax() == 7


def test_the_bundled_model_shows_the_classic_layers(tmp_path):
    proto = onnx.load(DIGITS)
    xml = convert(proto, tmp_path, "--ir-version", "7")
    layers = layer_counts(xml)
    assert (layers["ScaleShift"], layers["Eltwise"], layers["TensorIterator"], layers["LSTMCell"]) == (1, 1, 1, 1)
    feed = random_feed(proto)
    assert_same(run_builtin(xml, feed), run_onnxruntime(proto, feed))


@pytest.mark.parametrize("version", ["7", "11"])
def test_the_same_input_gives_the_same_bytes(version, tmp_path):
    for folder in "ab":
        onnx2ir(DIGITS, "-o", tmp_path / folder, "--ir-version", version)
    for name in ("digits.xml", "digits.bin"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()


def test_the_summary_tells_what_was_done(tmp_path):
    summary = onnx2ir(DIGITS, cwd=tmp_path).stdout
    for fact in (
        "image f32[1,1,8,8]",
        "probabilities f32[1,10]",
        "BatchNormalization 4",
        "fuse-scale-shift",
        "digits.bin",
    ):
        assert fact in summary
    assert sorted(path.name for path in tmp_path.iterdir()) == ["digits.bin", "digits.xml"]
    assert onnx2ir(DIGITS, "--quiet", cwd=tmp_path).stdout == ""
    assert "LSTMSequence 1" in onnx2ir(DIGITS, "--verbose", cwd=tmp_path).stdout


def test_inputs_and_outputs_keep_their_names_order_and_types(tmp_path):
    proto = model(
        "(int64[2] z, float[2] a) => (float[2] second, int64[2] first, float[2] again, float[2] a, float[1] fixed) "
        "{ first = Neg(z) second = Relu(a) again = Identity(second) fixed = Identity(k) }",
        k=noise(1),
    )
    check(proto, tmp_path)
    network = CORE.compile_model(tmp_path / "model.xml", "CPU")
    for ports, declared in ((network.inputs, proto.graph.input), (network.outputs, proto.graph.output)):
        assert all(value.name in port.get_names() for port, value in zip(ports, declared, strict=True))


def test_all_unsupported_operators_are_named_and_earlier_output_stays(tmp_path):
    xml = convert(RELU, tmp_path)
    earlier = xml.read_bytes()
    proto = model("(float[2] x) => (float[2] y) { a = my.Warp(x) b = Relu(a) y = my.Blend(b) }", domains=["my"])
    message = refusal(proto, tmp_path)
    for fact in ("model.onnx", "node 'a' (my.Warp-1)", "node 'y' (my.Blend-1)", "--op-library"):
        assert fact in message
    assert xml.read_bytes() == earlier


def test_v7_refuses_a_dynamic_model_with_a_flag_that_works(tmp_path):
    proto = model("(float[N,3] x) => (float[N,3] y) { y = Relu(x) }")
    assert '--input "x[1,3]"' in refusal(proto, tmp_path, "--ir-version", "7")
    assert layer_counts(convert(proto, tmp_path, "--ir-version", "7", "--input", "x[1,3]"))["ReLU"] == 1


@pytest.mark.parametrize("flags", [["--ir-version", "9"], ["--disable-pass", "nothing"], ["--frobnicate"]])
def test_wrong_usage_has_status_2(flags, tmp_path):
    assert flags[0] in onnx2ir(save(RELU, tmp_path), *flags, status=2, cwd=tmp_path).stderr


@pytest.mark.parametrize("flags", [[], ["--tensor-iterator"]])
@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(("op", "gates"), [("RNN", 1), ("GRU", 3), ("LSTM", 4)])
def test_recurrent_layers(op, gates, direction, flags, tmp_path):
    k = 2 if direction == "bidirectional" else 1
    proto = model(
        f"(float[T,N,3] x) => (float[?,?,?,?] y, float[?,?,?] h) "
        f'{{ y, h = {op}<hidden_size=5, direction="{direction}">(x, w, r, b) }}',
        w=noise(k, gates * 5, 3) / 2,
        r=noise(k, gates * 5, 5) / 2,
        b=noise(k, gates * 10),
    )
    layers = check(proto, tmp_path, *flags, feed={"x": noise(4, 2, 3)})
    assert (layers["TensorIterator"], layers[f"{op}Sequence"]) == ((k, 0) if flags else (0, 1))


@pytest.mark.parametrize(
    ("shape", "first"),
    [("N,5,9", "ReduceMean<axes=[2]>(x)"), ("3,5,9", "ReduceMax<axes=[0]>(x)"), ("N,5,2,5", "MatMul(x, w)")],
)
def test_channel_constants_stay_on_their_axis_in_openvino(shape, first, tmp_path):
    spatial = [1] * (shape.count(",") - 1)
    body = f"{{ a = {first} r = Relu(a) y = Add(r, k) }}"
    output = ",".join("?" * (len(spatial) + 2))
    check(model(f"(float[{shape}] x) => (float[{output}] y) {body}", w=noise(5, 5), k=noise(5, *spatial)), tmp_path)


@pytest.mark.parametrize(("op", "reduction"), [("GlobalAveragePool", "ReduceMean"), ("GlobalMaxPool", "ReduceMax")])
def test_global_pooling_is_one_layer_in_both_versions(op, reduction, tmp_path):
    proto = model(f"(float[2,3,4,5] x) => (float[2,3,1,1] y) {{ y = {op}(x) }}")
    assert check(proto, tmp_path)[reduction] == 1
    assert layer_counts(convert(proto, tmp_path, "--ir-version", "7")) == {"Input": 1, "Pooling": 1}
