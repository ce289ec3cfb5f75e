"""`onnx2ir run`: its input files, its output files and its errors."""

import numpy as np
import onnx
import pytest
from harness import convert, model, noise, onnx2ir, save

X = noise(2, 3)


@pytest.fixture
def negate(tmp_path):
    """Runs y = -x on a file, or on an array that it saves."""
    xml = convert(model("(float[N, 3] x) => (float[N, 3] y) { y = Neg(x) }"), tmp_path)

    def run(source, status=0):
        if isinstance(source, np.ndarray):
            np.save(tmp_path / "x.npy", source)
            source = tmp_path / "x.npy"
        done = onnx2ir("run", xml, "--input", f"x={source}", "-o", tmp_path / "out", status=status)
        return done.stderr if status else np.load(tmp_path / "out/output_0.npy")

    return run


@pytest.mark.parametrize("array", [X, np.asfortranarray(X), X.astype(">f4"), X.astype(np.float64), X[:0]])
def test_reads_any_layout_of_the_same_values(negate, array):
    np.testing.assert_array_equal(negate(array), -X[: len(array)], strict=True)


@pytest.mark.parametrize("version", [(2, 0), (3, 0)])
def test_reads_later_npy_versions(negate, tmp_path, version):
    with (tmp_path / "a=b.npy").open("wb") as file:
        np.lib.format.write_array(file, X, version)
    np.testing.assert_array_equal(negate(tmp_path / "a=b.npy"), -X)


def test_reads_an_onnx_tensor(negate, tmp_path):
    onnx.save_tensor(onnx.numpy_helper.from_array(X), tmp_path / "x.pb")
    np.testing.assert_array_equal(negate(tmp_path / "x.pb"), -X)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.full((2, 3), 0.1), "do not all fit"),
        (np.full((2, 3), 2**24 + 1), "do not all fit"),
        (noise(2, 4), "'x' is f32[2,4], but must be f32[?,3]"),
        (np.array(["text"]), "type '<U4' is not supported"),
        (np.zeros((2, 3), np.complex64), "type '<c8' is not supported"),
    ],
)
def test_refuses_an_unsuitable_array(negate, array, message):
    assert message in negate(array, status=1)


@pytest.mark.parametrize("length", [3, 9, 40, 130])
def test_refuses_a_cut_off_file(negate, tmp_path, length):
    np.save(tmp_path / "cut.npy", X)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "cut.npy").read_bytes()[:length])
    assert "cut.npy" in negate(tmp_path / "cut.npy", status=1)


def test_never_overwrites_its_input(negate, tmp_path):
    negate(X)
    assert "would overwrite" in negate(tmp_path / "out/output_0.npy", status=1)
    np.testing.assert_array_equal(np.load(tmp_path / "out/output_0.npy"), -X)


def test_names_the_inputs(tmp_path):
    proto = model("(float[2] a, int64 b) => (float y) { y = Gather(a, b) }")
    xml = convert(proto, tmp_path)
    np.save(tmp_path / "a.npy", np.float32([5, 6]))
    np.save(tmp_path / "b.npy", 1)

    def run(*inputs, status=1, file=xml):
        return onnx2ir("run", file, *(f"--input={each}" for each in inputs), cwd=tmp_path, status=status).stderr

    run("a.npy", "b.npy", status=0)
    np.testing.assert_array_equal(np.load(tmp_path / "output_0.npy"), np.float32(6), strict=True)
    assert "input 'b' (i64[]) is not given" in run("a=a.npy")
    assert "no input 'c'; the model's inputs are 'a' f32[2], 'b' i64[]" in run("c=a.npy")
    assert "given twice" in run("a=a.npy", "a=a.npy")
    assert "convert the model first" in run(file=save(proto, tmp_path))
    np.save(tmp_path / "b.npy", 2)
    assert "(Gather): index 2 is out of range" in run("a.npy", "b.npy")
