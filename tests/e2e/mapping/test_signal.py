"""Fourier transforms against NumPy, and their windows and filters against ONNX Runtime."""

import numpy as np
import pytest
from harness import CORE, assert_same, check, convert, model, noise, onnx2ir, save


def pairs(z):
    return np.stack([z.real, z.imag], -1).astype(np.float32)


@pytest.mark.parametrize("length", [None, 4, 9])
@pytest.mark.parametrize("axis", [0, -2])
@pytest.mark.parametrize(
    ("attributes", "parts", "transform"),
    [
        ("inverse = 0", 2, np.fft.fft),
        ("inverse = 1", 2, np.fft.ifft),
        ("onesided = 1", 1, np.fft.rfft),
        ("inverse = 1, onesided = 1", 2, np.fft.irfft),
    ],
)
def test_dft(tmp_path, attributes, parts, transform, axis, length):
    x = noise(6, 3, 5, parts)
    result = transform(x[..., 0] + 1j * x[..., 1] if parts == 2 else x[..., 0], length, axis % 4)
    want = pairs(result) if np.iscomplexobj(result) else result[..., None].astype(np.float32)
    node = f"DFT<{attributes}>(x, {'n' if length else '_'}, axis)".replace("_", '""')
    proto = model(
        f"(float[A, 3, B, {parts}] x) => (y) {{ y = {node} }}", 20, n=np.int64(length or 0), axis=np.int64(axis)
    )
    check(proto, tmp_path, feed={"x": x}, want=[want])


@pytest.mark.parametrize(("inverse", "transform"), [(0, np.fft.fft), (1, np.fft.ifft)])
@pytest.mark.parametrize(("length", "transforms"), [(400, 2), (512, 1)])
def test_long_dft_is_accurate(tmp_path, length, transforms, inverse, transform):
    x = noise(2, length, 3, 2)
    proto = model(f"(float[N, {length}, 3, 2] x) => (y) {{ y = DFT<inverse = {inverse}>(x) }}")
    want = pairs(transform(x[..., 0] + 1j * x[..., 1], axis=1))
    counts = check(proto, tmp_path, feed={"x": x}, want=[want], rtol=0, atol=1e-5 * abs(want).max())
    assert counts["DFT"] + counts["IDFT"] == transforms


def test_one_compiled_dft_follows_the_axis_and_the_length(tmp_path):
    xml = convert(model("(float[4, 8, 6, 1] x, int64 n, int64 axis) => (y) { y = DFT(x, n, axis) }", 20), tmp_path)
    compiled = CORE.compile_model(xml, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    x = noise(4, 8, 6, 1)
    for n, axis in [(8, 1), (6, 0), (16, -2), (2, 1), (1, 0), (6, 2)]:
        got = compiled({"x": x, "n": np.array(n), "axis": np.array(axis)}).to_tuple()
        assert_same(got, [pairs(np.fft.fft(x[..., 0], n, axis % 4))])


@pytest.mark.parametrize(("parts", "onesided"), [(1, 1), (1, 0), (2, 0)])
def test_stft_of_any_length(tmp_path, parts, onesided):
    x, window = noise(2, 41, parts), noise(10)
    signal = x[..., 0] + 1j * x[..., 1] if parts == 2 else x[..., 0]
    spectrum = np.fft.fft(np.lib.stride_tricks.sliding_window_view(signal, 10, 1)[:, ::4] * window)
    text = f"(float[N, L, {parts}] x) => (y) {{ y = STFT<onesided = {onesided}>(x, hop, window) }}"
    want = pairs(spectrum[..., :6] if onesided else spectrum)
    check(model(text, hop=np.int64(4), window=window), tmp_path, feed={"x": x}, want=[want])


@pytest.mark.parametrize("periodic", [0, 1])
@pytest.mark.parametrize("kind", ["Hann", "Hamming", "Blackman"])
def test_windows(tmp_path, kind, periodic):
    proto = model(f"(int64 n) => (y) {{ y = {kind}Window<periodic = {periodic}>(n) }}")
    check(proto, tmp_path, feed={"n": np.array(11)})


@pytest.mark.parametrize(("bands", "length"), [(8, 16), (80, 400)])
def test_mel_filters_have_their_corners_worked_out_at_conversion(tmp_path, bands, length):
    proto = model(
        "(float[1] x) => (y) { m = MelWeightMatrix(bands, length, rate, low, high) y = Mul(x, m) }",
        bands=np.int64(bands),
        length=np.int64(length),
        rate=np.int64(16000),
        low=np.float32(20),
        high=np.float32(7600),
    )
    assert check(proto, tmp_path)["Floor"] == 0


@pytest.mark.parametrize(("source", "is_warned_of"), [("DFT(x)", True), ("Relu(x)", False)])
def test_the_phase_of_a_spectrum_is_warned_of(source, is_warned_of, tmp_path):
    steps = f"s = {source} re, im = Split <axis = 2, num_outputs = 2> (s) ratio = Div(im, re) y = Atan(ratio)"
    proto = model(f"(float[1,8,2] x) => (y) {{ {steps} }}")
    assert ("phase of a spectrum" in onnx2ir(save(proto, tmp_path), "-o", tmp_path).stderr) == is_warned_of
