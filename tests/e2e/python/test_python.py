"""The Python module, as the build leaves it beside the program."""

import importlib.util
import itertools
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from built import PACKAGE_FOLDER, python_module
from harness import CORE, ROOT, assert_same, model, noise, run_onnxruntime, run_openvino, save

onnx2ir = python_module()
pytestmark = pytest.mark.libraries

NET = model(
    "(float[N,3,4,4] x) => (float[N,50,2,2] y) { c = Conv(x, w) same = Identity(c) y = Relu(same) }",
    w=noise(50, 3, 3, 3),
)


@pytest.mark.parametrize("form", ["path", "text", "bytes", "proto"])
def test_each_function_takes_each_form_of_model(form, tmp_path):
    path = save(NET, tmp_path)
    source = {"path": path, "text": str(path), "bytes": path.read_bytes(), "proto": NET}[form]
    done = onnx2ir.convert(source, tmp_path / "out")
    assert (done.xml, done.layers["Convolution"], done.warnings) == (tmp_path / "out/model.xml", 1, [])
    feed = {"x": noise(2, 3, 4, 4)}
    assert_same(run_openvino(done.xml, feed), run_onnxruntime(NET, feed))
    assert onnx2ir.coverage(source)
    assert not onnx2ir.coverage(source, ir_version=7)
    assert onnx2ir.verify(source, done.xml)
    assert "Identity" not in onnx2ir.simplify(source, tmp_path / "small.onnx", verify=True).operators_after
    assert_same(run_onnxruntime(onnx.load(tmp_path / "small.onnx"), feed), run_onnxruntime(NET, feed))


def test_options_may_be_python_values(tmp_path):
    options = {
        "input": {"x": [None, 3, 4, 4]},
        "output": ["c"],
        "mean_values": np.float32([1, 2, 3]),
        "scale_values": 2,
        "reverse_input_channels": True,
        "layout": "nchw->nhwc",
    }
    xml = onnx2ir.convert(NET, tmp_path / "net.xml", **options).xml
    x = noise(2, 3, 4, 4)
    (got,) = run_openvino(xml, {"x": x.transpose(0, 2, 3, 1)})
    assert got.min() < 0
    assert_same([got.clip(0)], run_onnxruntime(NET, {"x": (x[:, ::-1] - np.float32([[[1]], [[2]], [[3]]])) / 2}))
    assert onnx2ir.verify(NET, xml, **options)
    assert onnx2ir.verify(NET, xml)


def test_model_name_scale_and_static_shape(tmp_path):
    done = onnx2ir.convert(NET, tmp_path, model_name="edges", scale=4, static_shape=True)
    assert (done.xml, CORE.read_model(done.xml).friendly_name) == (tmp_path / "edges.xml", "edges")
    x = noise(2, 3, 4, 4)
    assert_same(run_openvino(done.xml, {"x": x}), run_onnxruntime(NET, {"x": x / 4}))
    assert ["input 'x'" in warning for warning in done.warnings] == [True]
    assert onnx2ir.convert(NET, tmp_path, batch=1, static_shape=True).warnings == []


@pytest.mark.parametrize("name", ["a,b", "a[0]", "a->b", "a\\,b"])
def test_a_name_in_a_list_is_taken_as_it_is(name, tmp_path):
    proto = model("(float[2] x) => (float[2] y) { a = Relu(x) b = Neg(x) sum = Add(a, b) y = Abs(sum) }")
    proto.graph.node[2].output[0] = proto.graph.node[3].input[0] = name
    x = np.float32([-1, 2])
    assert_same(run_openvino(onnx2ir.convert(proto, tmp_path, output=[name]).xml, {"x": x}), [x.clip(0) - x])
    assert_same(run_openvino(onnx2ir.convert(proto, tmp_path, input={name: [2]}).xml, {0: x}), [abs(x)])


def test_inspect(tmp_path):
    proto = onnx.ModelProto(producer_name="acme")
    proto.MergeFrom(NET)
    onnx.helper.set_model_props(proto, {"licence": "none"})
    assert onnx2ir.inspect(proto) == onnx2ir.inspect(save(proto, tmp_path))
    assert onnx2ir.inspect(proto) == onnx2ir.Inspection(
        format="ONNX",
        version=10,
        producer="acme",
        opsets=["ai.onnx 17"],
        inputs={"x": "f32[N,3,4,4]"},
        outputs={"y": "f32[N,50,2,2]"},
        operators={"Conv": 1, "Identity": 1, "Relu": 1},
        weight_bytes=50 * 27 * 4,
        metadata={"licence": "none"},
    )
    converted = onnx2ir.inspect(onnx2ir.convert(proto, tmp_path).xml)
    assert (converted.format, converted.version, converted.inputs) == ("IR", 11, {"x": "f32[?,3,4,4]"})
    with pytest.raises(onnx2ir.Error, match=r"missing\.onnx"):
        onnx2ir.inspect(tmp_path / "missing.onnx")


def test_threads_simplify_in_place_in_one_folder(tmp_path):
    paths = [tmp_path / f"{index}.onnx" for index in range(200)]
    for path in paths:
        onnx.save(NET, path)
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda path: onnx2ir.simplify(path, path, verify=True), paths))
    assert all(result.operators_after == {"Conv": 1, "Relu": 1} for result in results)
    assert set(tmp_path.iterdir()) == set(paths)


@pytest.mark.parametrize("independent", [False, True])
def test_verify_tells_right_from_wrong(independent, tmp_path):
    done = onnx2ir.convert(NET, tmp_path)
    assert onnx2ir.verify(NET, done.xml, independent=independent).errors["y"] < 1e-5
    done.bin.write_bytes((np.fromfile(done.bin, np.float32) * 1.5).tobytes())
    x = noise(1, 3, 4, 4)
    result = onnx2ir.verify(NET, done.xml, inputs={"x": x}, independent=independent)
    assert not result
    assert result.errors["y"] == pytest.approx(run_onnxruntime(NET, {"x": x})[0].max() / 2, rel=1e-3)


def test_errors_are_exceptions(tmp_path):
    unknown = model("(float[2] x) => (float[2] y) { r = Relu(x) y = acme.Warp(r) }", domains=["acme"])
    with pytest.raises(onnx2ir.Error, match=r"acme\.Warp-1"):
        onnx2ir.convert(unknown, tmp_path)
    report = onnx2ir.coverage(unknown)
    assert ([blocker.operator for blocker in report.blockers], report.cut) == (["acme.Warp"], {"output": "r"})
    for broken in (b"", b"\xff" * 99, tmp_path / os.fsdecode(b"missing\xff.onnx")):
        with pytest.raises(onnx2ir.Error):
            onnx2ir.coverage(broken)
    with pytest.raises(ValueError, match="input: the brackets"):
        onnx2ir.convert(NET, tmp_path, input="x[1")
    with pytest.raises(TypeError, match="fp32"):
        onnx2ir.convert(NET, tmp_path, fp32=True)
    assert not list(tmp_path.iterdir())


def test_other_threads_run_during_a_call(tmp_path):
    links = " ".join(f"v{index + 1} = Sin(v{index})" for index in range(5000))
    path = str(save(model(f"(float[2] v0) => (float[2] v5000) {{ {links} }}"), tmp_path))
    returned = []
    worker = threading.Thread(target=lambda: returned.append(onnx2ir.coverage(path)))
    # With so long a turn, the worker gives way before it has ended only if it releases the GIL itself.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        worker.start()
        ran_meanwhile = not returned
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert ran_meanwhile and returned[0]


def import_orders():
    """With the module first, last, and between each pair of the packages that are installed."""
    others = [name for name in ("onnx", "onnxruntime", "openvino", "torch") if importlib.util.find_spec(name)]
    turns = itertools.cycle([others, others[::-1]])
    return [[*order[:at], "onnx2ir", *order[at:]] for at, order in zip(range(len(others) + 1), turns, strict=False)]


@pytest.mark.parametrize("order", import_orders(), ids=" ".join)
def test_it_lives_beside_other_users_of_protobuf(order, tmp_path):
    script = f"""
import {", ".join(order)}
proto = onnx.load({str(ROOT / "models/digits.onnx")!r})
onnx.checker.check_model(proto)
assert onnx2ir.verify(proto, onnx2ir.convert(proto).xml, independent=True)
"""
    subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | {"PYTHONPATH": PACKAGE_FOLDER}, check=True
    )
