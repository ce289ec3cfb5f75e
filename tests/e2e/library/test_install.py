"""What `cmake --install` and CPack make of the build folder. scripts/check_packages.sh starts from the source."""

import shutil

import numpy as np
import onnx
import pytest
from built import BUILD, call
from harness import ROOT, assert_same, convert, model, noise, run_onnxruntime, run_openvino, save

RELU = model("(float[4] x) => (float[4] y) { y = Relu(x) }")
UNKNOWN = model("(float[4] x) => (float[4] y) { r = Relu(x) a = acme.A(r) y = acme.B(a) }", domains=["acme"])
DENSE = model("(float[N,4] x) => (float[N,3] y) { same = Identity(x) y = MatMul(same, w) }", w=noise(4, 3))

pytestmark = [
    pytest.mark.libraries,
    pytest.mark.skipif(not (BUILD / "CMakeCache.txt").exists(), reason="the program is not in a build folder"),
]


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """An installed copy, which was then moved, and the build of an outside project that uses it."""
    folder = tmp_path_factory.mktemp("install")
    call("cmake", "--install", BUILD, "--prefix", folder / "first")
    prefix = (folder / "first").rename(folder / "moved")
    source = shutil.copytree(ROOT / "tests/install", folder / "source")
    call("cmake", "-S", source, "-B", folder / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", folder / "build")
    return folder


@pytest.fixture
def tool(work):
    return lambda *words, status=0: call(work / "build/tools_consumer", *words, status=status).splitlines()


def test_an_outside_project_finds_the_installed_library(work, tmp_path):
    consumer = work / "build/consumer"
    x = noise(4)
    xml = call(consumer, save(RELU, tmp_path), tmp_path / "out").strip()
    assert_same(run_openvino(xml, {"x": x}), [x.clip(0) / 4])
    assert call(work / "moved/bin/onnx2ir", "inspect", xml)
    assert call(consumer, save(UNKNOWN, tmp_path), tmp_path / "out", status=1).endswith("2 blockers\n")


def test_coverage(tool, tmp_path):
    assert tool("coverage", save(RELU, tmp_path)) == ["supported 1", "operator Relu 1"]
    assert tool("coverage", save(UNKNOWN, tmp_path)) == [
        "supported 0",
        *("operator Relu 1", "operator acme.A 0", "operator acme.B 0"),
        *("blocker a acme.A 1", "blocker y acme.B 1"),
        "cut output r",
    ]
    assert "missing.onnx" in tool("coverage", tmp_path / "missing.onnx", status=1)[0]


def test_verify_knows_the_options_and_finds_damage(tool, tmp_path):
    xml, x = convert(DENSE, tmp_path, "--scale", 4), noise(2, 4)
    np.save(tmp_path / "x.npy", x)
    words = ["verify", tmp_path / "model.onnx", xml, tmp_path / "x.npy"]
    assert tool(*words)[:2] == ["passed 1", "diverges nowhere"]
    weights = xml.with_suffix(".bin")
    weights.write_bytes(bytes(weights.stat().st_size))
    passed, _, error = tool(*words)
    assert passed == "passed 0"
    assert float(error.removeprefix("error y ")) == pytest.approx(abs(x / 4 @ noise(4, 3)).max(), rel=1e-4)


def test_simplify(tool, tmp_path):
    words = ["simplify", save(DENSE, tmp_path), tmp_path / "small.onnx"]
    assert tool(*words, "x[2,4]") == ["before Identity 1", "before MatMul 1", "after MatMul 1"]
    small, feed = onnx.load(tmp_path / "small.onnx"), {"x": noise(2, 4)}
    assert small.graph.input[0].type.tensor_type.shape.dim[0].dim_value == 2
    assert_same(run_onnxruntime(small, feed), run_onnxruntime(DENSE, feed))
    assert "brackets" in tool(*words, "x[2", status=2)[0]


def test_inspect(tool, tmp_path):
    assert tool("inspect", save(DENSE, tmp_path)) == [
        *("ONNX 10", "weights 48", "input x f32[N,4]", "output y f32[N,3]"),
        *("operator Identity 1", "operator MatMul 1"),
    ]
    assert tool("inspect", convert(DENSE, tmp_path))[:3] == ["IR 11", "weights 48", "input x f32[?,4]"]


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs Debian's packaging tools")
def test_the_deb_holds_a_working_program(tmp_path):
    call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path, "-D", "CPACK_DEBIAN_COMPRESSION_TYPE=zstd")
    (package,) = tmp_path.glob("onnx2ir_*.deb")
    assert "libprotobuf" in call("dpkg-deb", "--field", package, "Depends")
    call("dpkg-deb", "--extract", package, tmp_path / "root")
    call(tmp_path / "root/usr/bin/onnx2ir", save(RELU, tmp_path), cwd=tmp_path)
    x = noise(4)
    assert_same(run_openvino(tmp_path / "model.xml", {"x": x}), [x.clip(0)])
