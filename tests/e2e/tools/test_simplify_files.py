"""What `onnx2ir simplify` keeps, how it stores it, and its options."""

import re

import numpy as np
import onnx
import onnxruntime
import pytest
from harness import assert_same, model, noise, onnx2ir, random_feed, run_onnxruntime, save
from onnx import helper, numpy_helper
from simplifying import check, operators, simplify

UNKNOWN_FIELD = b"\xc2\x3e\x04kept"  # Field 1000, holding four bytes.


def dense(batch="n"):
    text = f"(float[{batch},32] x) => (float[{batch},32] y) {{ p = MatMul(x, w) a = Add(p, b) y = Identity(a) }}"
    return model(text, w=noise(32, 32), b=noise(32))


def save_with_data(proto, path, location):
    onnx.save(
        onnx.ModelProto.FromString(proto.SerializeToString()),
        path,
        save_as_external_data=True,
        location=location,
        size_threshold=0,
        convert_attribute=True,
    )
    return path


def assert_computes(path, proto):
    feed = random_feed(proto)
    assert_same(onnxruntime.InferenceSession(path).run(None, feed), run_onnxruntime(proto, feed))


def sizes(port):
    return [dim.dim_value or dim.dim_param for dim in port.type.tensor_type.shape.dim]


def test_prints_counts_and_sizes(tmp_path):
    arguments = "simplify", save(dense(), tmp_path), tmp_path / "new" / "out.onnx"
    printed = onnx2ir(*arguments).stdout
    for row in ("Gemm +0 +1", "MatMul +1 +0", "Nodes +3 +1", r"Size +4\.\d KiB +4\.\d KiB"):
        assert re.search(row, printed)
    assert onnx2ir(*arguments, "--quiet").stdout == ""


def test_annotations_and_unknown_fields_survive(tmp_path):
    proto = model(
        "(float[n,4] x) => (float[n,4] y) { i = Identity(x) a = Elu<alpha=0.5>(i) y = Add(a, w) }", w=noise(4)
    )
    helper.set_model_props(proto, {"labels": "cat\n猫"})
    proto.graph.value_info.append(helper.make_tensor_value_info("a", onnx.TensorProto.FLOAT, ["n", 4]))
    graph, elu = proto.graph, proto.graph.node[1]
    elu.metadata_props.add(key="source", value="line 3")
    for part in (proto, graph, elu, elu.attribute[0], graph.input[0], graph.value_info[0], graph.initializer[0]):
        part.doc_string = "a note"
        part.MergeFromString(UNKNOWN_FIELD)
    result = simplify(proto, tmp_path)
    elu.input[0] = "x"
    del graph.node[0]
    assert result == proto


def test_works_around_a_custom_operator(tmp_path):
    text = """(float[1,4,6,6] x) => (float[?,?,?,?] y) {
        k = Add(c, c) a = vendor.Warp<mode="odd">(x, k) twin = vendor.Warp<mode="odd">(x, k) dead = vendor.Warp(x)
        i = Identity(a) v = Conv(i, w) m = Mul(v, c) y = vendor.Join(m, twin) }"""
    result = simplify(model(text, domains=["vendor"], w=noise(4, 4, 1, 1), c=noise(4, 1, 1)), tmp_path)
    assert operators(result) == {"Warp": 2, "Conv": 1, "Join": 1}
    assert result.graph.node[0].attribute[0].s == b"odd"


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("a = Transpose<perm=[1,0]>(u) b = Transpose<perm=[1,0]>(a) y = Neg(b)", {"Neg": 1}),
        ("a = Flatten(u) b = Reshape(a, rows) p = MatMul(b, w) y = Add(p, w)", {"Reshape": 1, "Gemm": 1}),
        ("a = Cast<to=1>(u) y = Cast<to=1>(a)", {"Cast": 1}),
        ("a = Transpose<perm=[1,0]>(u) y = Cast<to=1>(a)", {"Transpose": 1, "Cast": 1}),
    ],
)
def test_what_follows_a_custom_operator_of_unknown_type(body, left, tmp_path):
    text = f"(float[4,4] x) => (float[4,4] y) {{ u = vendor.Warp(x) {body} }}"
    proto = model(text, domains=["vendor"], w=noise(4, 4), rows=[4, 4])
    assert operators(simplify(proto, tmp_path)) == {"Warp": 1, **left}


def test_functions_stay_and_are_seen_through(tmp_path):
    functions = '<domain: "local", opset_import: ["" : 17]> Twice (a) => (b) { b = Concat<axis=1>(a, a) }'
    text = "(float[n,2] x) => (float[n,4] y) { t = local.Twice(x) p = MatMul(t, w) y = Add(p, b) }"
    proto = model(text, domains=["local"], functions=functions, w=noise(4, 4), b=noise(4))
    proto.functions[0].overload = proto.graph.node[0].overload = "wide"
    assert check(proto, tmp_path) == {"Twice": 1, "Gemm": 1}
    assert onnx.load(tmp_path / "once.onnx").functions == proto.functions


def test_strings_and_sparse_initializers_stay_as_they_are(tmp_path):
    proto = model("(int64[2] i, float[9] x) => (string[2] s, float[9] y) { s = Gather(words, i) y = Add(x, mask) }")
    proto.graph.initializer.append(helper.make_tensor("words", onnx.TensorProto.STRING, [2], [b"a", b"b"]))
    values, indices = numpy_helper.from_array(noise(1), "mask"), numpy_helper.from_array(np.array([7]))
    proto.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [9]))
    assert simplify(proto, tmp_path) == proto


def test_an_old_model_loses_its_initializers_among_the_inputs(tmp_path):
    proto = dense()
    proto.ir_version, proto.opset_import[0].version = 3, 8
    proto.graph.input.extend(
        helper.make_tensor_value_info(t.name, t.data_type, t.dims) for t in proto.graph.initializer
    )
    assert check(proto, tmp_path) == {"Gemm": 1}


def test_external_data_stays_external_even_in_functions(tmp_path):
    functions = (
        '<domain: "local", opset_import: ["" : 17]> Shift (a) => (b) { k = Constant<value_int=0>() b = Add(a, k) }'
    )
    text = "(float[n,32] x) => (float[n,32] y) { p = MatMul(x, w) y = local.Shift(p) }"
    proto = model(text, domains=["local"], functions=functions, w=noise(32, 32))
    proto.functions[0].node[0].attribute[0].CopyFrom(helper.make_attribute("value", numpy_helper.from_array(noise(32))))
    output = tmp_path / "elsewhere" / "out.onnx"
    onnx2ir("simplify", save_with_data(proto, tmp_path / "in.onnx", "weights"), output)
    assert (output.parent / "out.onnx.data").stat().st_size == 32 * 32 * 4
    assert_computes(output, proto)


@pytest.mark.parametrize("location", [None, "model.onnx.data", "weights"])
@pytest.mark.parametrize("flags", [(), ("--verify",)])
def test_onto_itself(location, flags, tmp_path):
    path = save_with_data(dense(), tmp_path / "model.onnx", location) if location else save(dense(), tmp_path)
    onnx2ir("simplify", path, path, *flags)
    assert operators(onnx.load(path)) == {"Gemm": 1}
    assert_computes(path, dense())
    assert not list(tmp_path.glob(".*"))


def test_the_input_s_data_is_never_overwritten(tmp_path):
    source = save_with_data(dense(), tmp_path / "in.onnx", "out.onnx.data")
    onnx2ir("simplify", source, tmp_path / "out.onnx")
    assert "own weights" in onnx2ir("simplify", source, tmp_path / "out.onnx.data", status=1).stderr
    assert_computes(source, dense())
    assert_computes(tmp_path / "out.onnx", dense())


@pytest.mark.parametrize(
    "flags", [("--input", "x[3,32]"), ("--overwrite-input-shape", "x:3,32"), ("--overwrite-input-shape", "3,32")]
)
@pytest.mark.parametrize("batch", ["n", 1])
def test_input_shapes_reach_the_outputs(flags, batch, tmp_path):
    graph = simplify(dense(batch), tmp_path, *flags).graph
    assert sizes(graph.input[0]) == sizes(graph.output[0]) == [3, 32]
    assert_computes(tmp_path / "once.onnx", dense())


def test_several_shapes_follow_one_flag(tmp_path):
    proto = model("(float[n] a, float[m] b) => (int64[1] y) { c = Concat<axis=0>(a, b) y = Shape(c) }")
    proto.graph.input[1].name = proto.graph.node[0].input[1] = "b:0"
    graph = simplify(proto, tmp_path, "--overwrite-input-shape", "a:2", "b:0:3").graph
    assert not graph.node
    assert numpy_helper.to_array(graph.initializer[0]).tolist() == [5]


def test_wrong_usage(tmp_path):
    source = save(dense(), tmp_path)
    onnx2ir("simplify", source, status=2)
    onnx2ir("simplify", source, tmp_path / "a.onnx", tmp_path / "b.onnx", status=2)
    assert "'z'" in onnx2ir("simplify", source, tmp_path / "a.onnx", "--input", "z[1]", status=1).stderr


def test_stale_sizes_are_withdrawn(tmp_path):
    proto = model("(float[n,4] x) => (float[n,4] y) { a = Relu(x) y = Neg(a) }")
    proto.graph.value_info.append(helper.make_tensor_value_info("a", onnx.TensorProto.FLOAT, [1, 4]))
    assert sizes(simplify(proto, tmp_path).graph.value_info[0]) == ["", 4]


@pytest.mark.parametrize("body", ["y = Add(x, w)", "y = Transpose<perm=[1,1]>(x)", "y = Add(x, nowhere)"])
def test_an_invalid_model_is_refused_as_convert_does(body, tmp_path):
    source = save(model(f"(float[2,4] x) => (float[2,4] y) {{ {body} }}", w=noise(3)), tmp_path)
    output = tmp_path / "out.onnx"
    output.write_text("earlier")
    assert onnx2ir("simplify", source, output, status=1).stderr == onnx2ir(source, "-o", tmp_path, status=1).stderr
    assert output.read_text() == "earlier"


def test_verify_reports(tmp_path):
    assert re.search(
        "Verified +yes", onnx2ir("simplify", save(dense(), tmp_path), tmp_path / "o.onnx", "--verify").stdout
    )


def test_a_model_that_cannot_be_verified_is_not_replaced(tmp_path):
    path = save(
        model("(float[2] x) => (float[2] y) { i = Identity(x) y = vendor.Warp(i) }", domains=["vendor"]), tmp_path
    )
    before = path.read_bytes()
    assert "Warp" in onnx2ir("simplify", path, path, "--verify", status=1).stderr
    assert [(file, file.read_bytes()) for file in tmp_path.iterdir()] == [(path, before)]
