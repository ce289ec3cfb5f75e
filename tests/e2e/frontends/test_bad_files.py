"""Files that are no models, damaged models, and models beyond the limits are refused with their cause."""

import gzip
import io
import lzma
import pickle
import struct
import tarfile
import zipfile

import numpy as np
import onnx
import pytest
from harness import model, noise, onnx2ir, refusal
from onnx import helper, numpy_helper

HEADER = '<domain: "local", opset_import: ["" : 17, "local" : 1]>'


def graph(body="y = Add(x, w)", functions=()):
    text = f"(float[4] x) => (float[4] y) {{ {body} }}"
    return model(text, domains=["local"], functions="".join(HEADER + function for function in functions), w=noise(4))


SOUND = graph().SerializeToString()


def zipped(name):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, SOUND)
    return buffer.getvalue()


MISTAKES = {
    "empty": b"",
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
    "web page": b"\xef\xbb\xbf\n\n<!doctype HTML><title>Sign in</title>",
    "(HTML)": b"<!DOCTYPE html><html><body>404</body></html>",
    "server's error": b'<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>',
    "JSON": b'{"error": "gated"}',
    "'Entry not found'": b"Entry not found\n",
    "text format": str(graph()).encode(),
    "PyTorch checkpoint (a zip": zipped("archive/data.pkl"),
    "a zip archive, not": zipped("model.onnx"),
    "pickle": pickle.dumps({"epoch": 1}),
    "safetensors": struct.pack("<Q", 8) + b'{"w":{}}',
    "gzip": gzip.compress(SOUND),
    "xz": lzma.compress(SOUND),
    "tar archive": tarfile.TarInfo("model.onnx").tobuf() + SOUND,
    "TensorFlow Lite": b"\x1c\0\0\0TFL3" + bytes(40),
    "GGUF": b"GGUF\3\0\0\0",
    "starts with zeros": bytes(5000),
    "holds no graph": numpy_helper.from_array(noise(4), "input").SerializeToString(),
    "several models": SOUND * 2,
}


def refusal_of_bytes(content, folder, command="convert"):
    path = folder / "model.onnx"
    path.write_bytes(content)
    output = ["-o", folder / "out.xml"] if command == "convert" else [folder / "out.onnx"]
    message = onnx2ir(command, path, *output, status=1).stderr
    assert list(folder.iterdir()) == [path]
    return message.replace(str(path), "")


@pytest.mark.parametrize("cause", MISTAKES)
def test_a_mistake_is_named(cause, tmp_path):
    message = refusal_of_bytes(MISTAKES[cause], tmp_path)
    assert cause in message
    assert refusal_of_bytes(MISTAKES[cause], tmp_path, "simplify") == message


def test_a_file_cut_off_anywhere_is_called_truncated(tmp_path):
    whole = model("(float[4] x) => (float[4] y) { y = Add(x, w) }", w=noise(4)).SerializeToString()
    for size in range(1, len(whole)):
        assert "truncated" in refusal_of_bytes(whole[:size], tmp_path), size


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("a = Add(x, y) y = Relu(a)", "cycle"),
        ("y = If(x) <then_branch = p () => (float r) { r = Neg(y) }, else_branch = q () => (float w) {}>", "cycle"),
        ("y = Add(x, nowhere)", "nothing defines its input 'nowhere'"),
        ("z = Relu(x)", "nothing produces the output 'y'"),
        ("y = Relu(x) y = Neg(x)", "'y' is already defined by node"),
        ("w = Relu(x) y = Neg(w)", "'w' is already defined by an initializer"),
        ("y = Elu<alpha=1.0, alpha=2.0>(x)", "'alpha' is given twice"),
        ("y = Elu<alpha: float = @gain>(x)", "outside any function"),
    ],
)
def test_a_faulty_graph(body, cause, tmp_path):
    assert cause in refusal(graph(body), tmp_path)


@pytest.mark.parametrize(
    ("dims", "cause"),
    [([5], "needs 20 bytes"), ([-2, -2], "negative"), ([4, 2**62 + 1], "overflow"), ([1] * 32 + [4], "limit of 32")],
)
def test_faulty_dimensions(dims, cause, tmp_path):
    proto = graph()
    proto.graph.initializer[0].dims[:] = dims
    message = refusal(proto, tmp_path)
    assert cause in message
    assert "'w'" in message


def test_a_repeated_initializer_must_have_one_value(tmp_path):
    proto = graph()
    proto.graph.initializer.append(numpy_helper.from_array(noise(4), "w"))
    onnx.save(proto, tmp_path / "same.onnx")
    onnx2ir(tmp_path / "same.onnx", "-o", tmp_path)
    proto.graph.initializer.append(numpy_helper.from_array(noise(4, seed=1), "w"))
    assert "two different initializers" in refusal(proto, tmp_path)


@pytest.mark.parametrize(
    ("indices", "dims", "cause"),
    [
        ([0, 4], [4], "out of range"),
        ([1, 1], [4], "twice"),
        ([0, 1, 2], [4], "do not fit"),
        ([0, 1], [2**40], "16 GiB"),
    ],
)
def test_a_faulty_sparse_tensor(indices, dims, cause, tmp_path):
    proto = graph("y = Add(x, s)")
    parts = numpy_helper.from_array(noise(2), "s"), numpy_helper.from_array(np.array(indices))
    proto.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, dims))
    assert cause in refusal(proto, tmp_path)


def tower(height, body):
    """Functions F0, F1, ..., each calling the next."""
    return [f"F{level} (a) => (b) {{ {body.replace('NEXT', f'local.F{level + 1}')} }}" for level in range(height)]


@pytest.mark.parametrize(
    ("functions", "cause"),
    [
        (["F0 (a) => (b) { b = local.F1(a) }", "F1 (a) => (b) { b = local.F0(a) }"], "recursive"),
        (tower(60, "t = NEXT(a) b = NEXT(t)"), "limit of 1000000"),
        (tower(3000, "b = NEXT(a)"), "limit of 100 levels"),
        (["F0 (a) => (b) { b = Neg(x) }"], "function 'F0': node 'b' (Neg-17): nothing defines its input 'x'"),
        (["F0 () => (b) { b = Constant<value_float=1.0>() }"], "the function has only 0"),
        (["F0 (a) => (b) { b = Neg(a) }", "F0 (a) => (b) { b = Abs(a) }"], "defined twice"),
    ],
    ids=["recursion", "growth", "depth", "capture", "arity", "twice"],
)
def test_a_faulty_function(functions, cause, tmp_path):
    assert cause in refusal(graph("y = local.F0(x)", functions), tmp_path)


def field(number, payload):
    """One length-delimited field: protobuf itself will not nest messages this deep."""
    size, header = len(payload), [number << 3 | 2]
    while size > 127:
        header.append(size & 127 | 128)
        size >>= 7
    return bytes([*header, size]) + payload


def test_graphs_nested_too_deeply(tmp_path):
    inner = b""
    for _ in range(2000):
        inner = field(1, field(4, b"If") + field(5, field(1, b"then_branch") + field(6, inner)))
    proto = graph()
    proto.ClearField("graph")
    message = refusal_of_bytes(proto.SerializeToString() + field(7, inner), tmp_path)
    assert "limit of 100 levels" in message
    assert len(message) < 300


def test_names_that_are_not_text_are_spelled_out(tmp_path):
    content = graph("y = Add(x, ABCD)").SerializeToString().replace(b"ABCD", b"\xff\x1b[H")
    content = content.replace(b"local", b"lo\xffal")
    message = refusal_of_bytes(content, tmp_path)
    assert r"'\xff\x1b[H'" in message
    assert message.count("\n") == 1
