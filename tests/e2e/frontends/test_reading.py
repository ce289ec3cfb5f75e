"""The forms that an ONNX file may take: tensor storage, external data, node order, functions and libraries."""

import numpy as np
import onnx
import pytest
from harness import assert_same, check, convert, model, noise, onnx2ir, refusal, run_builtin, save
from onnx import TensorProto, helper, numpy_helper

SHIFT = "(float[300] x) => (float[300] y) { y = Add(x, w) }"
FLOATS = ["FLOAT", "DOUBLE", "FLOAT16", "BFLOAT16", "FLOAT8E5M2"]
INTEGERS = [f"{sign}INT{bits}" for sign in ("", "U") for bits in (4, 8, 16, 32, 64)]
HEADER = '<domain: "local", opset_import: ["" : 17, "local" : 1]>'


def with_external_weights(path, location, **fields):
    proto = model(SHIFT)
    tensor = proto.graph.initializer.add(name="w", data_type=TensorProto.FLOAT, dims=[300], data_location="EXTERNAL")
    for key, value in {"location": location, **fields}.items():
        tensor.external_data.add(key=key, value=str(value))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(proto.SerializeToString())
    return path


def put_weights(path, before=b""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(before + noise(300).tobytes() + b"more")
    return path


def assert_finds_weights(path, folder):
    onnx2ir(path, "-o", folder / "out.xml")
    assert_same(run_builtin(folder / "out.xml", {"x": np.zeros(300, np.float32)}), [noise(300)])


def local(body, functions, **weights):
    text = f"(float[2,4] x) => (float[2,4] y) {{ {body} }}"
    return model(text, domains=["local"], functions="".join(HEADER + function for function in functions), **weights)


@pytest.mark.parametrize("name", ["BOOL", *FLOATS, *INTEGERS])
def test_values_in_typed_lists(name, tmp_path):
    kind = getattr(TensorProto, name)
    values = np.resize([0, 1, 7, 3, 0 if name.startswith("U") else -6], 301).astype(
        helper.tensor_dtype_to_np_dtype(kind)
    )
    proto = model("(float[301] x) => (float[301] y) { f = Cast<to=1>(w) y = Add(x, f) }", opset=21)
    proto.graph.initializer.append(helper.make_tensor("w", kind, [301], values, raw=False))
    assert not proto.graph.initializer[0].raw_data
    assert_same(run_builtin(convert(proto, tmp_path), {"x": np.zeros(301, np.float32)}), [values.astype(np.float32)])


@pytest.mark.parametrize("indices", [[1, 6], [[0, 1], [1, 2]]])
@pytest.mark.parametrize("as_attribute", [False, True])
def test_sparse_tensors(indices, as_attribute, tmp_path):
    sparse = helper.make_sparse_tensor(
        numpy_helper.from_array(noise(2), "w"), numpy_helper.from_array(np.array(indices)), [2, 4]
    )
    proto = local("y = Add(x, w)", [])
    if as_attribute:
        proto.graph.node.append(helper.make_node("Constant", [], ["w"], sparse_value=sparse))
    else:
        proto.graph.sparse_initializer.append(sparse)
    want = np.ones((2, 4), np.float32)
    want.flat[[1, 6]] += noise(2)
    check(proto, tmp_path, feed={"x": np.ones((2, 4), np.float32)}, want=[want])


def test_external_data_at_an_odd_offset_without_a_length(tmp_path):
    put_weights(tmp_path / "sub" / "data", before=b"abc")
    assert_finds_weights(with_external_weights(tmp_path / "m.onnx", "sub/data", offset=3), tmp_path)


@pytest.mark.parametrize("model_is_a_link", [True, False])
def test_the_hugging_face_cache(model_is_a_link, tmp_path):
    folder = tmp_path / "snapshots" / "main" / "onnx"
    path = with_external_weights(folder / "m.onnx", "m.data")
    (folder / "m.data").symlink_to("../../../blobs/" + put_weights(tmp_path / "blobs" / "1a").name)
    if model_is_a_link:
        path.symlink_to("../../../blobs/" + path.rename(tmp_path / "blobs" / "2b").name)
    assert_finds_weights(path, tmp_path)


@pytest.mark.posix
def test_a_link_to_a_model_finds_the_data_beside_its_target(tmp_path):
    put_weights(tmp_path / "store" / "data")
    (tmp_path / "m.onnx").symlink_to(with_external_weights(tmp_path / "store" / "m.onnx", "data"))
    assert_finds_weights(tmp_path / "m.onnx", tmp_path)


@pytest.mark.parametrize(
    "location",
    [
        "../data",
        "sub/../../data",
        "{}/data",
        *(pytest.param(link, marks=pytest.mark.posix) for link in ("link", "up/data")),
    ],
)
def test_external_data_cannot_escape(location, tmp_path):
    path = with_external_weights(tmp_path / "model" / "m.onnx", location.format(tmp_path))
    (path.parent / "link").symlink_to(put_weights(tmp_path / "data"))
    (path.parent / "up").symlink_to(tmp_path)
    assert "outside the model's folder" in onnx2ir(path, "-o", tmp_path, status=1).stderr


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"location": "other"}, "'other' is missing"),
        ({"offset": 8}, "too short"),
        ({"offset": 2**64 - 1, "length": 1200}, "too short"),
        ({"offset": -1}, "not a number of bytes"),
        ({"length": 100}, "needs 1200 bytes"),
        ({"location": "pointer"}, "Git LFS"),
    ],
)
def test_faulty_external_data(fields, cause, tmp_path):
    put_weights(tmp_path / "data")
    (tmp_path / "pointer").write_text("version https://git-lfs.github.com/spec/v1\n")
    path = with_external_weights(tmp_path / "m.onnx", **{"location": "data", **fields})
    assert cause in onnx2ir(path, "-o", tmp_path, status=1).stderr


def test_unsorted_nodes_are_ordered_by_what_subgraphs_read_too(tmp_path):
    text = """(float[4] x, bool c) => (float[4] y) {
        a = Relu(x) b = Exp(a)
        t = If(c) <then_branch = p () => (float[4] r) { r = Neg(b) }, else_branch = q () => (float[4] r) { r = Abs(a) }>
        y = Add(t, x) }"""
    proto = model(text)
    proto.graph.node.reverse()
    check(proto, tmp_path)


def test_functions_nest_and_take_attributes(tmp_path):
    functions = [
        "Leaky <slope: float = 0.25> (a) => (b) { b = LeakyRelu<alpha: float = @slope>(a) }",
        "Plain <slope> (a) => (b) { b = LeakyRelu<alpha: float = @slope>(a) }",
        "Both <gain> (a) => (y) { x = local.Leaky<slope: float = @gain>(a) t = local.Plain(a) y = Add(x, t) }",
    ]
    x = noise(2, 4)

    def leaky(values, slope):
        return np.where(values > 0, values, values * slope)

    t = leaky(x, 0.5) + leaky(x, 0.01)
    proto = local("t = local.Both<gain=0.5>(x) y = local.Both(t)", functions)
    check(proto, tmp_path, feed={"x": x}, want=[leaky(t, 0.25) + leaky(t, 0.01)])


def test_overloads(tmp_path):
    proto = local("t = local.F(x) y = local.F(t)", ["F (a) => (b) { b = Neg(a) }", "F (a) => (b) { b = Exp(a) }"])
    proto.functions[1].overload = proto.graph.node[1].overload = "exp"
    check(proto, tmp_path, feed={"x": noise(2, 4)}, want=[np.exp(-noise(2, 4))])


def test_omitted_and_passed_through_values(tmp_path):
    functions = [
        "F (a, low, high) => (unused, b, same, a) { unused = Neg(a) b = Clip(a, low, high) same = Identity(b) }"
    ]
    proto = local('"", c, d, e = local.F(x, "", top) y = Sum(c, d, e)', functions, top=np.float32(0.1))
    x = noise(2, 4)
    check(proto, tmp_path, feed={"x": x}, want=[2 * np.minimum(x, 0.1) + x])


def test_a_function_has_its_own_opset(tmp_path):
    proto = local("y = local.F(x)", ["F (a) => (b) { b = Clip<min=0.0, max=0.5>(a) }"])
    proto.functions[0].opset_import[0].version = 6
    check(proto, tmp_path, feed={"x": noise(2, 4)}, want=[noise(2, 4).clip(0, 0.5)])


def test_names_in_a_function_s_subgraphs_do_not_capture_the_arguments(tmp_path):
    function = """F <k> (a, c) => (b) { b = If(c) <
        then_branch = p () => (float[2,4] r) { x = Constant<value_float: float = @k>() r = Mul(a, x) },
        else_branch = q () => (float[2,4] r) { r = Neg(a) }> }"""
    proto = local("y = local.F<k=3.0>(x, yes)", [function], yes=True)
    check(proto, tmp_path, feed={"x": noise(2, 4)}, want=[noise(2, 4) * 3])


@pytest.fixture
def library(tmp_path):
    proto = local(
        "y = Identity(x)",
        ["F (a) => (b) { b = Neg(a) }", "G (a) => (b) { b = Exp(a) }", "Relu (a) => (b) { b = Abs(a) }"],
    )
    proto.functions[2].domain = ""
    proto.ClearField("graph")
    onnx.save(proto, tmp_path / "library.onnx")
    return tmp_path / "library.onnx"


def test_a_library_fills_in_what_the_model_leaves_undefined(library, tmp_path):
    proto = local("t = local.F(x) y = local.G(t)", ["F (a) => (b) { b = Tanh(a) }"])
    assert "local.G" in refusal(proto, tmp_path)
    check(proto, tmp_path, "--op-library", library, feed={"x": noise(2, 4)}, want=[np.exp(np.tanh(noise(2, 4)))])


def test_a_library_does_not_replace_a_standard_operator_silently(library, tmp_path):
    done = onnx2ir(save(local("y = Relu(x)", []), tmp_path), "-o", tmp_path, "--op-library", library)
    assert "warning" in done.stderr
    assert "'Relu'" in done.stderr


def test_a_library_without_functions_is_refused(tmp_path):
    assert "no functions" in refusal(local("y = Relu(x)", []), tmp_path, "--op-library", tmp_path / "model.onnx")
