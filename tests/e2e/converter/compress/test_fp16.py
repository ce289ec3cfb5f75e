"""Which constants become FP16, and what the results then are."""

from xml.etree import ElementTree

import numpy as np
import pytest
from harness import (
    assert_same,
    convert,
    model,
    noise,
    onnx2ir,
    random_feed,
    run_builtin,
    run_onnxruntime,
    run_openvino,
    save,
)


def classifier():
    return model(
        """(float[1,16,6,6] x) => (float[1,300] y) {
            c = Conv(x, w) n = BatchNormalization(c, g, b, m, v) r = Relu(n) f = Flatten(r) y = Gemm(f, fc, bias)
        }""",
        w=noise(128, 16, 3, 3) / 12,
        **{name: abs(noise(128, seed=name)) + 0.5 for name in "gbmv"},
        fc=noise(2048, 300) / 45,
        bias=noise(300),
    )


@pytest.mark.parametrize(("version", "run"), [("11", run_openvino), ("7", run_builtin)])
def test_the_weights_halve(version, run, tmp_path):
    proto = classifier()
    full = convert(proto, tmp_path, "--ir-version", version).with_suffix(".bin").stat().st_size
    xml = convert(proto, tmp_path, "--ir-version", version, "--fp16", "--verify")
    assert xml.with_suffix(".bin").stat().st_size < 0.501 * full
    feed = random_feed(proto)
    assert_same(run(xml, feed), run_onnxruntime(proto, feed), atol=5e-3)
    root = ElementTree.parse(xml).getroot()
    assert root.get("precision") == "FP16" if version == "7" else root.findall(".//attribute[@name='decompression']")


@pytest.mark.parametrize(
    ("flags", "is_half"),
    [
        ("", False),
        ("--compress_to_fp16", True),
        ("--compress_to_fp16 True", True),
        ("--compress-to-fp16=false", False),
        ("--data_type=FP16", True),
        ("--data_type half --compress_to_fp16 False", False),
        ("--fp16 --data_type FP32", False),
        ("--data_type float --fp16", True),
    ],
)
def test_the_spellings(flags, is_half, tmp_path):
    w = noise(4, 3)
    xml = convert(model("(float[4,4] x) => (float[4,3] y) { y = MatMul(x, w) }", w=w), tmp_path, *flags.split())
    stored = w.astype(np.float16).astype(np.float32) if is_half else w
    assert_same(run_openvino(xml, {"x": np.eye(4, dtype=np.float32)}), [stored], rtol=0, atol=0)


def with_one(values, number):
    values.flat[-3] = number
    return values


FREQUENCIES = np.geomspace(1.3, 900, 8, dtype=np.float32)
KEPT = {
    "overflow in the last window": ("y = MatMul(x, k)", with_one(noise(8, 90000), 3e5), "would overflow"),
    "mask": ("y = Add(x, k)", with_one(np.zeros(8, np.float32), -1e9), "would overflow"),
    "tiny weights": ("y = MatMul(x, k)", noise(8, 1000) * 1e-8, "would vanish"),
    "one tiny factor": ("y = Mul(x, k)", with_one(noise(8), 1e-9), "would vanish"),
    "frequencies": ("a = Mul(x, k) y = Cos(a)", FREQUENCIES, "angle"),
    "projected frequencies": ("a = MatMul(x, k) t = Transpose(a) y = Sin(t)", noise(8, 6) * 100, "angle"),
    "bins": ("a = Mul(x, k) y = Floor(a)", FREQUENCIES, "threshold"),
    "offset": ("y = Sub(x, k)", noise(8) + 1000, "large offset"),
}


@pytest.mark.parametrize(("version", "run"), [("11", run_openvino), ("7", run_builtin)])
@pytest.mark.parametrize("case", KEPT)
def test_a_constant_that_fp16_would_harm_stays_and_is_named(case, version, run, tmp_path):
    body, constant, reason = KEPT[case]
    proto = model(
        f"(float[5,8] x) => (float[?,?] y, float[5,4] z) {{ {body} z = MatMul(x, plain) }}",
        k=constant,
        plain=noise(8, 4),
    )
    summary = onnx2ir(save(proto, tmp_path), "-o", tmp_path, "--fp16", "--ir-version", version).stdout
    (kept,) = [line for line in summary.splitlines() if "Kept FP32" in line]
    # IR v7 adds the negated offset, which is a new constant.
    name = "input 1 of y" if (case, version) == ("offset", "7") else "k"
    assert f" {name} (" in kept and reason in kept
    assert "1 constant compressed" in summary
    feed = random_feed(proto)
    want = run_onnxruntime(proto, feed)[0]
    assert_same(run(tmp_path / "model.xml", feed)[:1], [want], rtol=1e-4, atol=1e-4 * np.median(abs(want)))


@pytest.mark.parametrize(
    ("body", "constant"),
    [
        ("y = MatMul(x, k)", with_one(noise(8, 1000), 1e-20)),
        ("y = Add(x, k)", with_one(np.zeros(8, np.float32), -np.inf)),
        ("a = Mul(x, k) y = Cos(a)", np.arange(1, 9, dtype=np.float32)),
        ("a = MatMul(x, k) r = Relu(a) t = Transpose(r) m = MatMul(r, t) y = Sin(m)", noise(8, 8) / 8),
    ],
)
def test_near_misses_are_compressed(body, constant, tmp_path):
    proto = model(f"(float[5,8] x) => (float[?,?] y) {{ {body} }}", k=constant)
    xml = convert(proto, tmp_path, "--fp16")
    assert ElementTree.parse(xml).findall(".//data[@element_type='f16']")
    feed = random_feed(proto)
    assert_same(run_openvino(xml, feed), run_onnxruntime(proto, feed), atol=1e-2)
