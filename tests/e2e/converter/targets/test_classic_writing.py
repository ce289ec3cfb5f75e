"""ONNX to IR v7: the table's layers, the old engine's limits, and ONNX Runtime's numbers."""

from xml.etree import ElementTree

import numpy as np
import pytest
from classic_limits import check_limits
from harness import (
    assert_same,
    convert,
    layer_counts,
    model,
    noise,
    onnx2ir,
    random_feed,
    refusal,
    run_builtin,
    run_onnxruntime,
    save,
)

V7 = ("--ir-version", "7")


def ints(*values):
    return np.array(values, np.int64)


def floats(*values):
    return np.array(values, np.float32)


def check_classic(proto, folder, feed=None, want=None, **tolerance):
    """Return the types of the layers."""
    feed = random_feed(proto) if feed is None else feed
    want = run_onnxruntime(proto, feed) if want is None else want
    xml = convert(proto, folder, *V7)
    assert check_limits(xml) == [output.name for output in proto.graph.output]
    got = run_builtin(xml, feed)
    assert_same([g.astype(w.dtype) for g, w in zip(got, want, strict=True)], want, **tolerance)
    return set(layer_counts(xml)) - {"Input", "Const"}


def graph(inputs, body, outputs="float y", opset=17, **initializers):
    proto = model(f"({inputs}) => ({outputs}) {{ {body} }}", opset, **initializers)
    for output in proto.graph.output:
        output.type.tensor_type.ClearField("shape")
    return proto


def case(name, layers, *arguments, **options):
    return pytest.param(graph(*arguments, **options), set(layers.split()), id=name)


IMAGE = "float[2,4,6,5] x"
PAIR = "float[2,3,4] x, float[3,1] z"
W, B = noise(6, 4, 3, 2), noise(6)
NORM = {"s": noise(4), "b": noise(4, seed=1), "m": noise(4, seed=2), "v": noise(4, seed=3) ** 2}

ARITHMETIC = [
    case("sum", "Eltwise Reshape", PAIR, "y = Sum(x, z, x)"),
    case("sub", "Power Eltwise Reshape", PAIR, "y = Sub(x, z)"),
    case("div", "Power Eltwise Reshape", PAIR, "y = Div(z, x)"),
    case("by_constants", "Eltwise", "float[2,3] x", "t = Div(x, c) y = Sub(t, d)", c=noise(2, 3), d=noise(2, 1)),
    case("power", "Power", IMAGE, "a = Neg(x) b = Reciprocal(a) y = Pow(b, e)", e=np.float32(3)),
    case("scalars", "Reshape Eltwise ReLU", "float x, float z", "t = Mul(x, z) y = Relu(t)"),
    case("rank_7", "Reshape Eltwise Tile", "float[2,1,2,1,2,1,2] x, float[2,1,2,1,2,1] z", "y = Add(x, z)"),
    case("rank_6", "Reshape Eltwise Activation", "float[2,2,3,2,2,2] x, float[2,1] z", "t = Max(x, z) y = Tanh(t)"),
    case("clip", "Clamp", IMAGE, "y = Clip(x, low)", low=np.float32(-0.5)),
    case("leaky", "ReLU Activation", IMAGE, "a = LeakyRelu<alpha=0.3>(x) b = Elu<alpha=0.5>(a) y = Sigmoid(b)"),
    case("prelu", "PReLU", IMAGE, "y = PRelu(x, s)", s=noise(4, 1, 1)),
    case("prelu_by_column", "ReLU Eltwise", "float[2,4,3,4] x", "y = PRelu(x, s)", s=noise(4)),
    case("norm_3d", "Reshape ScaleShift", "float[2,4,3] x", "y = BatchNormalization(x, s, b, m, v)", **NORM),
    case("hard_sigmoid_at_0", "Power Clamp", IMAGE, "y = HardSigmoid<alpha=0.4, beta=0.0>(x)"),
    case("where", "Eltwise Reshape Tile Power Select", PAIR, "c = Less(x, z) y = Where(c, x, z)"),
    case("logic", "Eltwise Power Reshape", PAIR, "c = Less(x, z) n = Not(c) y = Xor(n, c)", "bool y"),
    case("to_integers", "Sign Abs Floor Eltwise Power", IMAGE, "y = Cast<to=6>(x)", "int32 y"),
]
WINDOWS = [
    case("conv", "Convolution", IMAGE, 'y = Conv<auto_pad="SAME_LOWER", strides=[2,1]>(x, w, b)', w=W, b=B),
    case(
        "conv_1d",
        "Reshape Convolution",
        "float[1,4,9] x",
        "y = Conv<group=2, pads=[2,0], dilations=[2]>(x, w)",
        w=noise(6, 2, 3),
    ),
    case("conv_3d", "Convolution", "float[1,2,4,4,4] x", "y = Conv(x, w)", w=noise(3, 2, 2, 1, 3)),
    case("conv_variable_bias", "Convolution Reshape Eltwise", f"{IMAGE}, float[6] b", "y = Conv(x, w, b)", w=W),
    case(
        "deconv",
        "Deconvolution",
        "float[1,6,3,3] x",
        "y = ConvTranspose<group=2, strides=[2,2], pads=[1,0,1,1], output_padding=[1,1]>(x, w)",
        w=W,
    ),
    case(
        "deconv_beyond",
        "Deconvolution Pad Eltwise",
        "float[1,6,3,3] x",
        "y = ConvTranspose<strides=[2,3], output_padding=[1,2]>(x, w, b)",
        w=W,
        b=noise(4),
    ),
    case("pool_ceil", "Pooling", IMAGE, "y = MaxPool<kernel_shape=[3,2], strides=[2,2], ceil_mode=1>(x)"),
    case("pool_1d", "Reshape Pooling", "float[1,2,7] x", "y = AveragePool<kernel_shape=[3], pads=[0,2]>(x)"),
    case(
        "pool_dilated", "Gather Pooling", IMAGE, "y = MaxPool<kernel_shape=[3,2], dilations=[2,3], pads=[2,1,1,0]>(x)"
    ),
    case(
        "pool_even_pads",
        "Pooling",
        IMAGE,
        "y = AveragePool<kernel_shape=[3,3], pads=[1,1,1,1], count_include_pad=1>(x)",
    ),
    case(
        "pool_end_pads",
        "Pad Pooling",
        IMAGE,
        "y = AveragePool<kernel_shape=[3,3], pads=[0,0,1,2], count_include_pad=1>(x)",
    ),
    case(
        "pool_volume_pads",
        "Pad Pooling",
        "float[1,2,4,5,6] x",
        "y = AveragePool<kernel_shape=[3,3,3], pads=[1,1,1,1,1,1], count_include_pad=1>(x)",
    ),
    case(
        "pool_overhang",
        "Pad Pooling",
        IMAGE,
        "y = AveragePool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1], count_include_pad=1, ceil_mode=1>(x)",
        opset=19,
    ),
]
MATRICES = [
    case("gemm", "FullyConnected", "float[3,4] x", "y = Gemm<alpha=0.5>(x, w, b)", w=noise(4, 6), b=B),
    case(
        "gemm_transposed", "Permute FullyConnected", "float[4,3] x", "y = Gemm<transA=1, transB=1>(x, w)", w=noise(6, 4)
    ),
    case("classifier", "FullyConnected", "float[2,4,1,1] x", "f = Flatten(x) y = MatMul(f, w)", w=noise(4, 6)),
    case("flattened", "Reshape FullyConnected", "float[2,2,2,1] x", "f = Flatten(x) y = MatMul(f, w)", w=noise(4, 6)),
    case("matmul_4d", "Reshape FullyConnected", IMAGE, "y = MatMul(x, w)", w=noise(5, 3)),
    case("matmul_vectors", "Reshape GEMM", "float[4] x, float[2,4,3] z", "y = MatMul(x, z)"),
    case("matmul_5d", "Reshape Tile GEMM", "float[2,1,3,2,4] x, float[2,1,4,3] z", "y = MatMul(x, z)"),
    case("gemm_read_twice", "GEMM Reshape ReLU Eltwise", "float[3,3] x", "p = MatMul(x, x) r = Relu(p) y = Mul(p, r)"),
]
REDUCTIONS = [
    case("mean", "Reshape Pooling", IMAGE, "y = ReduceMean<axes=[0,2,3], keepdims=0>(x)"),
    case("total", "Reshape Pooling Power", IMAGE, "y = ReduceSum(x, a)", a=ints(2)),
    case("max_of_negatives", "Abs Power Reshape Pooling", IMAGE, "a = Abs(x) n = Neg(a) y = ReduceMax<keepdims=0>(n)"),
    case("min", "Power Reshape Pooling", IMAGE, "y = ReduceMin<axes=[-1]>(x)"),
    case("length", "Power Reshape Pooling", IMAGE, "y = ReduceL2<axes=[1]>(x)"),
    case("product", "ReduceProd", IMAGE, "y = ReduceProd<axes=[1]>(x)"),
    case("arg_min", "Power ArgMax Reshape", IMAGE, "y = ArgMin<axis=2, keepdims=0>(x)", "int64 y"),
    case("top_indices", "TopK", IMAGE, "v, y = TopK<axis=2>(x, k)", "int64 y", k=ints(3)),
    case("top_both", "TopK Reshape", IMAGE, "v, y = TopK<largest=0>(x, k)", "int64 y, float v", k=ints(2)),
    case("softmax_1d", "Reshape SoftMax", "float[5] x", "y = Softmax(x)"),
    case("softmax_flat", "Reshape SoftMax", IMAGE, "y = Softmax<axis=2>(x)", opset=11),
    case("lrn", "Norm Power", IMAGE, "y = LRN<size=3, alpha=0.4, bias=2.5>(x)"),
    case(
        "instance_norm", "MVN ScaleShift", IMAGE, "y = InstanceNormalization(x, s, b)", s=noise(4), b=noise(4, seed=1)
    ),
    case("cumulative", "Crop Pad Eltwise", IMAGE, "y = CumSum<exclusive=1, reverse=1>(x, a)", a=np.int64(2)),
]
MOVEMENTS = [
    case("shuffle", "Reshape Permute", IMAGE, "y = DepthToSpace<blocksize=2>(x)"),
    case("concat", "Concat", IMAGE, "y = Concat<axis=-1>(x, e, x)", e=noise(2, 4, 6, 0)),
    case("split", "Split Eltwise", IMAGE, "a, b = Split<axis=-2>(x) y = Mul(a, b)"),
    case("split_with_rest", "Crop", IMAGE, "a, y = Split<axis=1>(x, s)", s=ints(1, 3)),
    case(
        "slice_3d",
        "Reshape Crop Gather",
        "float[4,5,6] x",
        "y = Slice(x, s, e, a, t)",
        s=ints(1, -1),
        e=ints(3, 0),
        a=ints(0, 2),
        t=ints(1, -2),
    ),
    case(
        "slice_6d",
        "Reshape Crop",
        "float[2,3,2,3,2,3] x",
        "y = Slice(x, s, e, a)",
        s=ints(1, 0),
        e=ints(3, 2),
        a=ints(1, 5),
    ),
    case("pad_and_crop", "Crop Pad", IMAGE, "y = Pad(x, p, v)", p=ints(0, 1, -2, 0, 0, 0, 1, -1), v=np.float32(2)),
    case(
        "pad_integers", "Tile Concat", "int32[2,3] x", "y = Pad(x, p, v)", "int32 y", p=ints(1, 0, 0, 2), v=np.int32(7)
    ),
    case("edge_of_integers", "Gather", "int32[2,3] x", 'y = Pad<mode="edge">(x, p)', "int32 y", p=ints(1, 0, 0, 2)),
    case("expand", "Reshape Tile", "float[3,1] x", "y = Expand(x, s)", s=ints(2, 3, 4)),
    case("gather_constants", "Gather", IMAGE, "y = Gather<axis=2>(x, i)", i=ints(-1, 0, 2)),
    case("scatter", "Reshape Concat Gather", "float[4,3] x, float[2,3] u", "y = ScatterND(x, i, u)", i=ints([3], [0])),
]


def resize(name, layers, attributes, *scales, inputs=IMAGE):
    return case(name, layers, inputs, f"y = Resize<{attributes}>(x, , s)", s=floats(*scales))


ASYMMETRIC = 'coordinate_transformation_mode="asymmetric"'
RESIZES = [
    resize("nearest", "Resample", 'mode="nearest"', 1, 1, 2, 3),
    resize("nearest_by_a_half", "Gather", f'nearest_mode="floor", {ASYMMETRIC}', 1, 1, 1.5, 1.4),
    resize("nearest_volume", "Gather", 'mode="nearest"', 1, 1, 3, 2, 2, inputs="float[1,2,2,2,2] x"),
    resize("linear_at_centres", "Resample", 'mode="linear"', 1, 1, 2, 2),
    resize("linear_at_corners", "Interp", f'mode="linear", {ASYMMETRIC}', 1, 1, 2, 3),
    resize("linear_aligned", "Interp", 'mode="linear", coordinate_transformation_mode="align_corners"', 1, 1, 0.5, 2),
    resize("linear_inexact_scale", "Permute Reshape FullyConnected", 'mode="linear"', 1, 1, 1.3, 1.7),
    resize("cubic", "Permute Reshape FullyConnected", 'mode="cubic"', 1, 1, 2, 2),
]


@pytest.mark.parametrize(("proto", "layers"), ARITHMETIC + WINDOWS + MATRICES + REDUCTIONS + MOVEMENTS + RESIZES)
def test_layers_and_values(proto, layers, tmp_path):
    assert check_classic(proto, tmp_path) == layers


def test_functions_without_a_layer_or_with_a_poor_one(tmp_path):
    names = ["Round", "Softplus", "Mish", "HardSwish", "Gelu", "LogSoftmax", "Selu", "Softsign", "Erf", "Exp", "Sign"]
    body = " ".join(f"{name.lower()} = {name}(x)" for name in names)
    proto = graph("float[1,11] x", body, ", ".join(f"float {name.lower()}" for name in names), opset=20)
    check_classic(proto, tmp_path, {"x": floats([-2.5, -1.5, -0.5, -0.3, 0, 0.49999997, 0.5, 1.5, 2.5, 3.7, 80])})


@pytest.mark.parametrize(
    ("node", "indices"),
    [
        ("Gather<axis=1>", [[-1, 0], [2, -3]]),
        ("GatherElements<axis=1>", [[-1, 0], [2, 1]]),
        ("GatherND", [[-1, 2], [0, -2]]),
    ],
)
def test_negative_indices_are_wrapped_before_the_gather(node, indices, tmp_path):
    proto = graph("float[2,3] x, int64[2,2] i", f"y = {node}(x, i)")
    assert {"Eltwise", "Gather"} <= check_classic(proto, tmp_path, {"x": noise(2, 3), "i": ints(*indices)})


@pytest.mark.parametrize("node", ["Add", "Sub", "Mul", "Div", "Mod", "Mod<fmod=1>", "Max"])
def test_integers_stay_exact(node, tmp_path):
    feed = {"x": np.int32([2**24 + 1, -(2**28) - 3, 7, -7, 6]), "z": np.int32([3, 5, -2, 2, -3])}
    proto = graph("int32[5] x, int32[5] z", f"y = {node}(x, z)", "int32 y")
    assert check_classic(proto, tmp_path, feed) == {"Eltwise"}


def test_wide_integers_are_computed_where_they_provably_fit(tmp_path):
    proto = graph(IMAGE, "i = ArgMax<axis=1>(x) t = Mul(i, c) y = Sub(t, c)", "int64 y", c=np.int64(100_000_001))
    assert "ArgMax" in check_classic(proto, tmp_path)


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(
    ("node", "gates", "outputs"),
    [
        ("RNN<", 1, "y, h"),
        ("GRU<linear_before_reset=1, ", 3, "y"),
        ("LSTM<clip=0.8, ", 4, "y, h, c"),
        ("LSTM<", 4, ", h"),
    ],
)
def test_recurrent_layers(node, gates, outputs, direction, tmp_path):
    count = 2 if direction == "bidirectional" else 1
    declared = ", ".join(f"float {name}" for name in outputs.replace(",", "").split())
    body = f'{outputs} = {node}hidden_size=3, direction="{direction}">(x, w, r, b, , h0)'
    weights = {"w": noise(count, gates * 3, 5), "r": noise(count, gates * 3, 3), "b": noise(count, gates * 6)}
    proto = graph(f"float[4,2,5] x, float[{count},2,3] h0", body, declared, **weights)
    assert {"TensorIterator", node.split("<")[0] + "Cell"} <= check_classic(proto, tmp_path)


def test_a_counted_loop_becomes_a_tensor_iterator(tmp_path):
    body = """y, all = Loop(n, , x) <body = step
        (int64 i, bool c, float[2,3] s) => (bool d, float[2,3] t, float[2,3] u) {
        d = Identity(c) f = Cast<to=1>(i) p = Mul(s, s) q = Add(p, f) t = Sin(q) u = Add(s, x) }>"""
    assert "TensorIterator" in check_classic(
        graph("float[2,3] x", body, "float y, float all", n=np.int64(40)), tmp_path
    )


def test_outputs_keep_their_names_and_order(tmp_path):
    body = "r = Relu(x) again = Identity(r) wired = Identity(x) b, a = Split(r) fixed = Identity(c) y = Add(r, c)"
    outputs = "float y, float r, float again, float wired, float fixed, float a, float b"
    proto = graph("float[2,3] x", body, outputs, c=noise(2, 3))
    proto.graph.node[0].name = "y"
    check_classic(proto, tmp_path)


def test_what_cannot_keep_its_form_is_announced(tmp_path):
    proto = graph("float[2] x, int64[2] unused", "y = Relu(x)", "float y, float x")
    warnings = onnx2ir(save(proto, tmp_path), "-o", tmp_path / "m.xml", *V7).stderr
    assert "output 'x' is called 'x_" in warnings
    assert "input 'unused' is i32" in warnings
    assert "input 'unused' is unused" in warnings


@pytest.mark.parametrize(
    ("proto", "x"),
    [
        (graph("uint8[3] x", "y = Add(x, x)", "uint8 y"), np.uint8([3, 128, 255])),
        (graph("int32[3] x", "y = Cast<to=3>(x)", "int8 y"), np.int32([-129, 127, 1000])),
    ],
)
def test_narrow_integers_wrap_round(proto, x, tmp_path):
    (got,) = run_builtin(convert(proto, tmp_path, *V7), {"x": x})
    np.testing.assert_array_equal(got, run_onnxruntime(proto, {"x": x})[0])


def test_an_f64_input_is_taken_as_f32_with_a_warning(tmp_path):
    proto = graph("double[2] x", "y = Neg(x)", "double y")
    assert "input 'x' is f32" in onnx2ir(save(proto, tmp_path), "-o", tmp_path, *V7).stderr


def test_a_body_is_the_three_layers_that_the_engine_fuses(tmp_path):
    proto = graph("float[4,2,5] x", "y = LSTM<hidden_size=3>(x, w, r)", w=noise(1, 12, 5), r=noise(1, 12, 3))
    body = ElementTree.parse(convert(proto, tmp_path, *V7)).find(".//body")
    assert [layer.get("type") for layer in body.iter("layer")] == ["Reshape", "LSTMCell", "Reshape"]


@pytest.mark.parametrize(
    ("proto", "cause"),
    [
        (graph("int64[2] x", "y = Mul(x, x)", "int64 y"), "I32"),
        (graph("int32[2,2] x", "y = MatMul(x, x)", "int32 y"), "FP32"),
        (graph("int64[2] x", "y = Equal(x, c)", "bool y", c=np.int64(2**40)), "does not fit into I32"),
        (graph("int32[2] x", "y = Cast<to=12>(x)", "uint32 y"), "wrap"),
        (graph("float[2] x", "h = Cast<to=10>(x) y = Cast<to=1>(h)"), "round to f16"),
        (graph(f"{IMAGE}, float[6,4,3,2] w", "y = Conv(x, w)"), "weights of a convolution to be constant"),
        (graph("float[1,1,2,2,2,2] x", "y = MaxPool<kernel_shape=[1,1,2,2]>(x)"), "at most 3 axes"),
        (graph("float[4] x, int64[2] s", "y = Reshape(x, s)"), "static shapes"),
        (graph("float[4] x", "y = Slice(x, s, s)", s=ints(1)), "empty tensor"),
    ],
)
def test_refusals(proto, cause, tmp_path):
    message = refusal(proto, tmp_path, *V7)
    assert cause in message
    assert "v11" in message


def test_every_blocker_is_reported_at_once_and_none_twice(tmp_path):
    body = """[first] a = Mod<fmod=1>(x, x) [second] b = NonZero(a) [follower] y = Cast<to=1>(b)
              [third] v, i = MaxPool<kernel_shape=[2,2]>(a) [fourth] u = Unheard(v)"""
    message = refusal(graph(IMAGE, body, "float y, int64 i, float u"), tmp_path, *V7)
    for node in ["'first' (Mod-17)", "'second' (NonZero-17)", "'third' (MaxPool-17)", "'fourth' (Unheard-17)"]:
        assert node in message
    assert "follower" not in message


def test_large_weights_are_transposed_band_by_band(tmp_path):
    weights = noise(2051, 5003)
    proto = model("(float[1,2051] x) => (float[1,5003] y) { y = MatMul(x, w) }", w=weights)
    convert(proto, tmp_path, "--ir-version", 7)
    assert (tmp_path / "model.bin").read_bytes() == weights.T.tobytes()
