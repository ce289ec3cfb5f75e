"""--batch, on models that have their batch size baked in."""

import numpy as np
import pytest
from harness import (
    assert_same,
    convert,
    model,
    noise,
    onnx2ir,
    refusal,
    run_builtin,
    run_onnxruntime,
    run_openvino,
    save,
)


def named(proto):
    """Call each node after its operator."""
    for node in proto.graph.node:
        node.name = node.op_type.lower()
    return proto


def baked(body, shape="1,3,4,4", **targets):
    constants = {name: np.int64(value) for name, value in targets.items()}
    return model(f"(float[{shape}] x) => (float y) {{ {body} }}", w=noise(20, 3, 1, 1), **constants)


def without_output_shape(proto):
    proto.graph.output[0].type.tensor_type.ClearField("shape")
    return proto


HEAD = (
    "c = Conv(x, w) r = Reshape(c, s) t = Transpose <perm = [0,2,1,3]> (r) p = Softmax <axis = 1> (t) y = Reshape(p, e)"
)
REPAIRABLE = {
    "detector head": baked(HEAD, s=[1, 4, 5, 16], e=[1, 20, 16]),
    "remainder": baked("y = Reshape(x, s)", s=[1, -1]),
    "dynamic batch": baked("y = Reshape(x, s)", "N,3,4,4", s=[1, -1]),
    "shared target": baked("a = Reshape(x, s) k = Reshape(w, s) m = ReduceMax(k) y = Mul(a, m)", s=[1, -1]),
    "heads merged with the batch": baked(
        "r = Reshape(x, s) m = MatMul(r, r) y = Reshape(m, e)", s=[3, 4, 4], e=[1, 3, 16]
    ),
    "batch second": baked(
        "t = Transpose <perm = [1,0,2,3]> (x) r = Reshape(t, s) y = Transpose <perm = [1,0,2]> (r)", s=[3, 1, 16]
    ),
    "computed in part": baked(
        "all = Shape <start = 3> (x) t = Concat <axis = 0> (s, all) y = Reshape(x, t)", s=[1, -1]
    ),
}


@pytest.mark.parametrize("case", REPAIRABLE)
def test_a_baked_batch_is_repaired(case, tmp_path):
    proto = without_output_shape(REPAIRABLE[case])
    x = noise(3, 3, 4, 4)
    want = np.concatenate([run_onnxruntime(proto, {"x": sample[None]})[0] for sample in x])
    ways = [["--batch", "3"], ["-b", "3", "--ir-version", "7"]]
    if case != "dynamic batch":
        ways += [["--input", "x[3,3,4,4]"], ["--input_shape", "[?,3,4,4]"]]
    for flags in ways:
        run = run_builtin if "7" in flags else run_openvino
        assert_same(run(convert(proto, tmp_path, *flags), {"x": x}), [want])


def test_a_batch_above_one_is_repaired_too(tmp_path):
    xml = convert(baked("y = Reshape(x, s)", "4,3,4,4", s=[4, 6, -1]), tmp_path, "-b", "2")
    x = noise(2, 3, 4, 4)
    assert_same(run_openvino(xml, {"x": x}), [x.reshape(2, 6, 8)])


@pytest.mark.parametrize(
    ("body", "target", "node"),
    [
        ("r = Reshape(x, s) y = Softmax <axis = 0> (r)", [1, -1], "'softmax'"),
        ("r = Reshape(x, s) t = Transpose(r) y = MatMul(t, r)", [1, 48], "'matmul'"),
        ("c = Concat <axis = 0> (x, x) y = Reshape(c, s)", [1, -1], "'concat'"),
        ("r = Reshape(x, s) y = Relu(r)", [3, -1], "'reshape'"),
    ],
)
def test_a_batch_that_cannot_be_repaired_names_the_node_in_the_way(body, target, node, tmp_path):
    assert node in refusal(named(baked(body, s=target)), tmp_path, "--batch", "2")


def test_a_reshape_of_a_dynamic_axis_keeps_its_meaning(tmp_path):
    xml = convert(baked("y = Reshape(x, s)", "T,4", s=[1, -1]), tmp_path, "--input", "x[5,4]")
    x = noise(5, 4)
    assert_same(run_openvino(xml, {"x": x}), [x.reshape(1, 20)])


def test_batch_does_not_guess_at_channels(tmp_path):
    assert "--layout" in refusal(baked("y = Relu(x)", "3,4,4"), tmp_path, "--batch", "2")


def heads(body, size=1, **constants):
    """`r` is [size, 6, 8], by a Reshape that has the batch size baked in."""
    return model(f"(float[{size},3,4,4] x) => (y) {{ r = Reshape(x, s) {body} }}", 18, s=[size, 6, 8], **constants)


STEP = """step (int64 i, bool go, s0) => (bool on, t0, seen) {
    on = Identity(go) m = Mul(s0, r) t0 = Tanh(m) seen = Neg(t0) }"""
BRANCHES = "then_branch = a () => (p) { p = Relu(r) }, else_branch = b () => (q) { q = Identity(k) }"
FOLLOWING = {
    "class token": lambda n: heads("t = Expand(k, e) y = Concat<axis = 1>(t, r)", n, k=noise(1, 1, 8), e=[n, 1, 8]),
    "tiled token": lambda n: heads("t = Tile(k, e) y = Concat<axis = 1>(t, r)", n, k=noise(1, 2, 8), e=[n, 1, 1]),
    "zeros": lambda n: heads("t = ConstantOfShape(e) y = Concat<axis = 2>(r, t)", n, e=[n, 6, 2]),
    "expanded samples": lambda n: heads("m = ReduceMax(r, a) y = Expand(m, e)", n, a=[1], e=[n, 5, 8]),
    "top k": lambda n: heads("v, i = TopK<axis = 1>(r, k) y = GatherElements<axis = 1>(r, i)", n, k=[2]),
    "slice of all": lambda n: heads("y = Slice(r, a, b)", n, a=[0, 1], b=[n, 4]),
    "resize to sizes": lambda n: heads('y = Resize(r, "", "", e)', n, e=[n, 6, 16]),
    "attention": lambda n: heads(
        "t = Transpose<perm = [0,2,1]>(r) m = MatMul(r, t) p = Softmax(m) y = MatMul(p, r)", n
    ),
    "recurrent": lambda n: heads(
        "t = Transpose<perm = [1,0,2]>(r) all, h = GRU<hidden_size = 2>(t, w, u) y = Transpose<perm = [1,0,2]>(h)",
        n,
        w=noise(1, 6, 8),
        u=noise(1, 6, 2),
    ),
    "loop": lambda n: heads(
        f't = Expand(k, s) last, all = Loop(trips, "", t) <body = {STEP}> y = Transpose<perm = [1,0,2,3]>(all)',
        n,
        k=noise(6, 8),
        trips=3,
    ),
}


@pytest.mark.parametrize("batch", ["3", "-1"])
@pytest.mark.parametrize("old_size", [1, 2])
@pytest.mark.parametrize("name", FOLLOWING)
def test_each_sample_gets_the_result_that_it_has_alone(name, old_size, batch, tmp_path):
    xml = convert(FOLLOWING[name](old_size), tmp_path, "--batch", batch, "--verify")
    for x in [noise(size, 3, 4, 4) for size in ([3] if batch == "3" else [1, 5])]:
        want = np.concatenate([run_onnxruntime(FOLLOWING[name](1), {"x": sample[None]})[0] for sample in x])
        assert_same(run_openvino(xml, {"x": x}), [want])


@pytest.mark.parametrize("condition", [True, False])
def test_a_branch_without_samples_is_repeated_for_each(condition, tmp_path):
    proto = model(
        f"(float[1,48] x, bool c) => (y) {{ r = Reshape(x, s) y = If(c) <{BRANCHES}> }}", s=[1, 6, 8], k=noise(1, 6, 8)
    )
    feed = {"x": noise(3, 48), "c": np.array(condition)}
    want = np.concatenate([run_onnxruntime(proto, feed | {"x": sample[None]})[0] for sample in feed["x"]])
    assert_same(run_openvino(convert(proto, tmp_path, "--batch", "3"), feed), [want])


def test_a_constant_that_differs_between_the_old_samples_is_refused(tmp_path):
    assert "may mix" in refusal(heads("y = Add(r, k)", 2, k=noise(2, 6, 8)), tmp_path, "--batch", "4")


def test_flatten_has_no_batch_size_baked_in(tmp_path):
    proto = model("(float[N,3] x) => (y) { y = Flatten<axis = 0>(x) }")
    assert onnx2ir(save(proto, tmp_path), "-o", tmp_path).stderr == ""
