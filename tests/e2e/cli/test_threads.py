"""Work that is spread over threads gives the right numbers. scripts/sanitize.sh runs these under ThreadSanitizer."""

import numpy as np
import onnx
import pytest
from harness import assert_same, check, convert, model, noise, onnx2ir, run_builtin, run_onnxruntime, run_openvino


def wide_layers(seed=0):
    """Over 8 MiB of weights, in FP16 too. Some are copied, and some scaled or transposed as they are written."""
    return model(
        """(float[1,1280,1,1] x) => (float[1,1280] y) {
          c = Conv(x, w) scaled = Mul(c, gain) flat = Flatten(scaled) r = Relu(flat)
          turned = Transpose(v) m = MatMul(r, turned) y = MatMul(m, u) }""",
        w=noise(1280, 1280, 1, 1, seed=seed) / 32,
        gain=noise(1280, 1, 1),
        v=noise(1280, 1280, seed=1) / 32,
        u=noise(1280, 1280, seed=2) / 32,
    )


FEED = {"x": noise(1, 1280, 1, 1)}


@pytest.mark.parametrize(("version", "run"), [(11, run_openvino), (7, run_builtin)])
@pytest.mark.parametrize("fp16", [False, True])
def test_weights_are_streamed_by_two_threads(version, run, fp16, tmp_path):
    proto = wide_layers()
    xml = convert(proto, tmp_path, "--ir-version", version, f"--fp16={fp16}")
    assert xml.with_suffix(".bin").stat().st_size // 1280**2 == 3 * (2 if fp16 else 4)
    got = [array.astype(np.float32) for array in run(xml, FEED)]
    assert_same(got, run_onnxruntime(proto, FEED), atol=1e-2 if fp16 else 1e-4)


def test_a_long_graph_is_studied_while_it_is_imported(tmp_path):
    links = " ".join(f"v{index + 1} = Sin(v{index})" for index in range(2500))
    assert check(model(f"(float[2] v0) => (float[2] v2500) {{ {links} }}"), tmp_path)["Sin"] == 2500


def test_jobs_convert_verify_and_fail_side_by_side(tmp_path):
    (tmp_path / "zoo").mkdir()
    good = {f"wide{seed}": wide_layers(seed) for seed in range(4)}
    bad = {f"unknown{n}": model("(float[2] x) => (float[2] y) { y = acme.Warp(x) }", domains=["acme"]) for n in (0, 1)}
    for name, proto in (good | bad).items():
        onnx.save(proto, tmp_path / f"zoo/{name}.onnx")
    done = onnx2ir("zoo", "-o", "out", "--jobs", 4, "--verify", "--verbose", status=1, cwd=tmp_path)
    assert done.stdout.endswith("Converted 4 of 6 models\n")
    assert sorted(line.split(": ")[1] for line in done.stderr.splitlines()) == [f"zoo/{name}.onnx" for name in bad]
    for name, proto in good.items():
        assert_same(run_openvino(tmp_path / f"out/{name}.xml", FEED), run_onnxruntime(proto, FEED))
