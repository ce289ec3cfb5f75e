"""Builds small ONNX models, runs the program on them, and compares OpenVINO's results with ONNX Runtime's."""

import os
import re
import subprocess
import zlib
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import openvino
import releases

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("ONNX2IR", ROOT / "build/onnx2ir")).resolve()
CORE = openvino.Core()


def onnx2ir(*arguments, status=0, **options):
    """Run the program, expecting this exit status, or one of these."""
    done = subprocess.run(
        [PROGRAM, *map(str, arguments)], capture_output=True, text=True, errors="replace", timeout=60, **options
    )
    assert done.returncode in np.atleast_1d(status), f"exit status {done.returncode}: {done.stderr}"
    return done


def noise(*shape, seed=0, dtype=np.float32):
    """Normally distributed values that depend only on the arguments."""
    return np.random.default_rng(zlib.crc32(repr((shape, seed)).encode())).standard_normal(shape).astype(dtype)


def model(text, opset=17, domains=(), functions="", **initializers):
    """A model from ONNX's text syntax, "(float[2] x) => (float[2] y) { y = Add(x, w) }", with weights as keywords."""
    imports = ", ".join([f'"" : {opset}', *(f'"{domain}" : 1' for domain in domains)])
    result = onnx.parser.parse_model(f"<ir_version: 10, opset_import: [{imports}]> main {text} {functions}")
    result.graph.initializer.extend(onnx.numpy_helper.from_array(np.asarray(v), k) for k, v in initializers.items())
    return result


def save(proto, folder):
    path = folder / "model.onnx"
    onnx.save(proto, path)
    return path


def convert(proto, folder, *flags):
    """Return the .xml's path."""
    onnx2ir(save(proto, folder), "-o", folder / "model.xml", *flags)
    return folder / "model.xml"


def refusal(proto, folder, *flags):
    """Return the error message."""
    return onnx2ir(save(proto, folder), "-o", folder / "model.xml", *flags, status=1).stderr


def layer_counts(xml):
    return Counter(layer.get("type") for layer in ElementTree.parse(xml).iter("layer"))


def random_feed(proto, dynamic_size=3):
    """Noise for every input; all dynamic dimensions get one size."""
    stored = {tensor.name for tensor in proto.graph.initializer}
    feed = {}
    for port in (port for port in proto.graph.input if port.name not in stored):
        kind = port.type.tensor_type
        dtype = onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type)
        values = noise(
            *(d.dim_value if d.HasField("dim_value") else dynamic_size for d in kind.shape.dim), seed=port.name
        )
        by_kind = {"b": values > 0, "i": values * 10, "u": abs(values) * 10}
        feed[port.name] = np.asarray(by_kind.get(dtype.kind, values)).astype(dtype)
    return feed


def run_onnxruntime(proto, feed):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(proto.SerializeToString(), options).run(None, feed)


def run_openvino(xml, feed):
    compiled = CORE.compile_model(str(xml), "CPU", {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1})
    return list(compiled({name: np.array(array) for name, array in feed.items()}).to_tuple())


def run_builtin(xml, feed):
    """Run an IR file of any version with `onnx2ir run`."""
    folder = xml.parent / "run"
    folder.mkdir(exist_ok=True)
    for stale in folder.iterdir():
        stale.unlink()
    flags = []
    for index, (name, array) in enumerate(feed.items()):
        np.save(folder / f"input_{index}.npy", array)
        flags += ["--input", f"{name}={folder}/input_{index}.npy"]
    onnx2ir("run", xml, *flags, "-o", folder)
    return [np.load(folder / f"output_{index}.npy") for index in range(len(list(folder.glob("output_*.npy"))))]


def assert_same(got, want, rtol=1e-3, atol=1e-4):
    """Same number of outputs, shapes and types; equal integers; close floats."""
    assert [(g.shape, g.dtype) for g in got] == [(w.shape, w.dtype) for w in want]
    for actual, expected in zip(got, want, strict=True):
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(actual, expected, rtol=rtol, atol=atol)
        else:
            np.testing.assert_array_equal(actual, expected)


def as_given_by(release, got, want):
    """Up to 2022.1, outputs come in narrower types, and scalars as lists. IR v7 also has them in no order."""
    if release > "2022.1":
        return got
    if release == releases.CLASSIC:
        distance = lambda g, w: np.inf if g.size != w.size else np.nansum(abs(g - w.ravel().astype(float)))  # noqa: E731
        got = [min(got, key=lambda g: distance(g, w)) for w in want]
    return [cast(g, w) for g, w in zip(got, want, strict=True)]


def cast(got, want):
    result = got.astype(want.dtype).reshape(want.shape)
    assert want.dtype.kind == "f" or np.array_equal(result.ravel(), got.ravel()), f"{got} are not {want.dtype}"
    return result


def shapes_flag(feed):
    names = (re.sub(r"(\W)", r"\\\1", name) for name in feed)
    return ["--input", ",".join(f"{name}{list(np.shape(a))}" for name, a in zip(names, feed.values(), strict=True))]


def check_in_release(release, source, folder, flags, feeds, wants, **tolerance):
    """An IR for an older release is right in it, unless conversion refuses or warns with that release in mind."""
    xml = folder / release / "model.xml"
    if release <= "2022.1" and not flags and feeds[0]:
        flags, feeds, wants = shapes_flag(feeds[0]), feeds[:1], wants[:1]
    done = onnx2ir(source, "-o", xml, *flags, "--target", release, status=(0, 1))
    if done.returncode == 1:
        assert re.search("target|IR v10", done.stderr) or release == releases.CLASSIC, done.stderr
    elif not re.search(r"warning: .*(OpenVINO|IR v7|Inference Engine)", done.stderr):
        for got, want in zip(releases.run_in(release, xml, *feeds), wants, strict=True):
            assert_same(as_given_by(release, got, want), want, **tolerance)


def check_in_releases(*arguments, **tolerance):
    failures = {}
    for release in releases.chosen():
        try:
            check_in_release(release, *arguments, **tolerance)
        except (AssertionError, ValueError, releases.EngineError) as error:
            failures[release] = str(error)
    assert not failures, f"in {', '.join(failures)}: {failures[max(failures)]}"


def check(proto, folder, *flags, feed=None, want=None, **tolerance):
    """Convert to v11, compare OpenVINO, older releases and `run` with ONNX Runtime, and return the layer counts."""
    feed = random_feed(proto) if feed is None else feed
    want = run_onnxruntime(proto, feed) if want is None else want
    xml = convert(proto, folder, *flags)
    assert_same(run_openvino(xml, feed), want, **tolerance)
    assert_same(run_builtin(xml, feed), want, **tolerance)
    check_in_releases(folder / "model.onnx", folder, flags, [feed], [want], **tolerance)
    return layer_counts(xml)
