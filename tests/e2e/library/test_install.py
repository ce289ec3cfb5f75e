"""What `cmake --install` and CPack make of the build folder. scripts/check_packages.sh starts from the source."""

import shutil
import subprocess

import pytest
from harness import PROGRAM, ROOT, assert_same, model, noise, run_openvino, save

BUILD = PROGRAM.parent
RELU = model("(float[4] x) => (float[4] y) { y = Relu(x) }")

pytestmark = pytest.mark.skipif(not (BUILD / "CMakeCache.txt").exists(), reason="the program is not in a build folder")


def run(*command, status=0, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def test_an_outside_project_finds_the_installed_library(tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    source = shutil.copytree(ROOT / "tests/install", tmp_path / "source")
    run("cmake", "-S", source, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path / "build")
    consumer = tmp_path / "build/consumer"
    x = noise(4)
    xml = run(consumer, save(RELU, tmp_path), tmp_path / "out").strip()
    assert_same(run_openvino(xml, {"x": x}), [x.clip(0) / 4])
    assert run(prefix / "bin/onnx2ir", "inspect", xml)
    unknown = model("(float[4] x) => (float[4] y) { a = acme.A(x) y = acme.B(a) }", domains=["acme"])
    assert run(consumer, save(unknown, tmp_path), tmp_path / "out", status=1).endswith("2 blockers\n")


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs Debian's packaging tools")
def test_the_deb_holds_a_working_program(tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path, "-D", "CPACK_DEBIAN_COMPRESSION_TYPE=zstd")
    (package,) = tmp_path.glob("onnx2ir_*.deb")
    assert "libprotobuf" in run("dpkg-deb", "--field", package, "Depends")
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    run(tmp_path / "root/usr/bin/onnx2ir", save(RELU, tmp_path), cwd=tmp_path)
    x = noise(4)
    assert_same(run_openvino(tmp_path / "model.xml", {"x": x}), [x.clip(0)])
