"""Each workaround has a model here that is right with it, and that a real release gets wrong without it."""

import re
from dataclasses import dataclass

import numpy as np
import onnx
import pytest
import releases
from harness import as_given_by, assert_same, convert, model, noise, onnx2ir, random_feed, run_builtin, run_onnxruntime

INF, NAN = np.inf, np.nan
LARGE = np.int32([2**30 + 3, -(2**29) - 1, 77, 2**24 + 1])
ROWS = [re.split(r"\s{2,}", line) for line in onnx2ir("ops", "--workarounds").stdout.splitlines()[1:]]
TESTED = (releases.LATEST, *reversed(releases.OLDER))
RELEASES = {name: [release for release in TESTED if release <= span.split()[-1]] for name, span, _ in ROWS}


def floats(*values):
    return np.float32(values)


def packed(shape, kind=onnx.TensorProto.INT4):
    return np.round(noise(*shape) * 2).clip(-8, 7).astype(onnx.helper.tensor_dtype_to_np_dtype(kind))


@dataclass
class Case:
    proto: onnx.ModelProto
    feeds: list
    flags: tuple
    want: list | None


def case(inputs, body, *feeds, outputs="y", opset=21, flags=(), want=None, **constants):
    """Each feed gives some inputs, and the others are noise. Without any, dynamic sizes are 3 and then 2."""
    proto = model(f"({inputs}) => ({outputs}) {{ {body} }}", opset, **constants)
    feeds = [random_feed(proto) | {name: np.array(values) for name, values in feed.items()} for feed in feeds]
    feeds = feeds or [random_feed(proto, size) for size in (3, 2)]
    return Case(proto, feeds, flags, want)


def loop(inputs, states, body, *feeds, results="y", **constants):
    names = ", ".join(f"float[2] s{index}" for index in range(states.count(",") + 1))
    ends = ", ".join(f"float[2] t{index}" for index in range(states.count(",") + 1))
    graph = f"step (int64 i, bool go, {names}) => (bool on, {ends}) {{ on = Identity(go) {body} }}"
    return case(inputs, f'{results} = Loop(n, "", {states}) <body = {graph}>', *feeds, outputs=results, **constants)


LSTM = {"w": noise(1, 12, 5), "r": noise(1, 12, 3)}
SHARED = "t = Transpose<perm = [1,0,2]>(x) z = Relu(t) y = LSTM<hidden_size = 3>(x, w, r)"
BOXES = {"b": floats([[0, 0, 2, 2], [0, 0, 2, 1], [5, 5, 6, 6]]), "s": floats([[0.9, 0.8, 0.7]])}
ATTEND = "t = Transpose<perm = [0,1,3,2]>(x) s = MatMul(x, t) b = Add(s, m) p = Softmax(b) y = MatMul(p, v)"
STRICT = ("--strict",)

CASES = {
    "constant-activations": case(
        "float[4,32,3,3] x",
        "p = QuantizeLinear(x, k, z) a = DequantizeLinear(q, k, z) b = DequantizeLinear(p, k, z) y = Conv(a, b)",
        q=np.uint8(abs(noise(1, 32, 5, 5)) * 70),
        k=np.float32(0.1),
        z=np.uint8(128),
    ),
    "unusual-weight-grid": case(
        "float[3,24] x",
        "w = DequantizeLinear<axis = 0>(q, k) y = MatMul(x, w)",
        q=np.int8(noise(24, 256) * 20),
        k=abs(noise(24)),
    ),
    "packed-gather": case(
        "int64[2] x",
        "g = Gather(q, x) y = Cast<to = 1>(g)",
        {"x": np.int64([1, 70])},
        q=packed([100, 65]),
        want=[packed([100, 65])[[1, 70]].astype(np.float32)],
    ),
    "computed-filters": case("float[1,3,5,5] x, float[O,3,3,3] w", "y = Conv(x, w)"),
    "high-rank-window": case("float[1,1,3,3,3,3] x", "y = Conv(x, w)", w=noise(2, 1, 2, 2, 2, 2)),
    "wide-padding": case(
        "float[1,2,6,6] x",
        "c = Conv<pads = [1,1,1,1]>(x, w) r = Relu(c) y = Conv<strides = [2,2], pads = [1,1,1,1]>(r, v)",
        w=noise(4, 2, 3, 3),
        v=noise(3, 4, 1, 1),
    ),
    "one-column": case("float[3,1,16,3] x", "y = Conv<strides = [1,2]>(x, w)", w=noise(3, 1, 1, 2)),
    "one-dynamic-column": case(
        "float[N,1,H,W] x", "y = Conv<strides = [1,2]>(x, w)", {"x": noise(3, 1, 16, 3)}, w=noise(3, 1, 1, 2)
    ),
    "pad-before-deconvolution": case(
        "float[1,2,4,4] x",
        "t = Pad(x, p) y = ConvTranspose<strides = [2,2], pads = [1,1,1,1]>(t, w)",
        p=[0, 0, 1, 1] * 2,
        w=noise(2, 3, 3, 3),
    ),
    "factor-before-convolution": case(
        "float[1,2,4,3] x", "m = Mul(x, k) y = Conv<pads = [1,1,1,1]>(m, w)", k=noise(3), w=noise(2, 2, 3, 3)
    ),
    "channel-constant": case(
        "float[3,4,5] x", "v = GlobalMaxPool(x) z = GlobalMaxPool(v) y = Mul(v, k)", outputs="y, z", k=noise(4, 1)
    ),
    "integer-after-reduce": case(
        "bool[3,2,5] x", "c = Cast<to = 7>(x) s = ReduceSum<keepdims = 0>(c, a) y = Sub(s, k)", a=[-1], k=1
    ),
    "raised-rank": case("float[2,3] x", "t = Transpose(x) y = Mul(t, k)", k=floats([[2]])),
    "mean-without-axes": case(
        "float[4,4] x",
        "m = ReduceMean<keepdims = 0>(x, a) d = Sub(x, m) q = Pow(d, two) v = ReduceMean<keepdims = 0>(q, a) "
        "e = Add(v, k) s = Sqrt(e) y = Div(d, s)",
        a=[1],
        two=np.float32(2),
        k=np.float32(1e-5),
    ),
    "cast-before-non-zero": case("float[8] x", "c = Cast<to = 7>(x) y = NonZero(c)"),
    "computed-slopes": case("float[1,2,W] x, float[1,2,W] a", "s = Abs(a) y = PRelu(x, s)"),
    "magnitude-of-sizes": case(
        "float[N,6,W] x",
        "s = Shape<start = 2>(x) t = Concat<axis = 0>(k, s) y = Reshape(x, t) z = Abs(t)",
        outputs="y, z",
        k=[-1],
    ),
    "gather-of-one": case("float[N,2,W] x", "u = Unsqueeze(x, a) y = Gather<axis = -3>(u, i)", a=[1], i=[-1, 0, 0]),
    "vector-product": case("float[2,3,4] x", "v = MatMul(x, w) y = Mul(v, k)", w=noise(4), k=np.float32(2)),
    "stacked-weights": case("float[1,N,8] x", "y = MatMul(x, w)", w=noise(4, 8, 6)),
    "precise-product": case(
        "float[N,2] x",
        "y = ai.onnx.ml.LinearRegressor<coefficients = [0.5, 2.0, 3.0, -1.0], targets = 2>(x)",
        domains=["ai.onnx.ml"],
    ),
    "empty-sum": case(
        "float[M,K] x, float[K,N] w", "m = MatMul(x, w) y = Sigmoid(m)", {}, {"x": noise(2, 0), "w": noise(0, 3)}
    ),
    "changed-branch": case(
        "bool c, float[N,8] x",
        "y = If(c) <then_branch = a () => (p) { p = Abs(x) }, else_branch = b () => (q) { q = Neg(x) }>",
        {"c": True},
        {"c": False},
        {"c": True},
    ),
    "dynamic-branch": case(
        "bool c, float[N,2,4,4] x",
        "v = If(c) <then_branch = a () => (p) { p = Relu(x) }, else_branch = b () => (q) { q = Tanh(x) }> "
        "y = MaxPool<kernel_shape = [2,2]>(v)",
    ),
    "deep-crop": case("float[2,3] x", "y = Pad(x, p, k)", p=[0, -5, 0, 4], k=np.float32(7)),
    "sought-infinity": case(
        "float[2,2] x", "m = ReduceMax(x, a) y = IsInf(m)", {"x": floats([-INF, -INF], [-INF, 1])}, a=[1]
    ),
    "classified-operand": case(
        "float[4] x",
        "a = Neg(x) n = IsNaN(a) i = IsInf(a) bad = Or(n, i) y = Where(bad, zero, a)",
        {"x": floats(NAN, -INF, INF, 3)},
        zero=np.float32(0),
    ),
    "softplus-tail": case("float[3] x", "s = Softplus(x) y = Log(s)", {"x": floats(-40, -18, 3)}),
    "infinite-divisor": case("float[2] x, float[2] d", "y = Mod<fmod = 1>(x, d)", {"d": floats(INF, 2)}),
    "special-arguments": case(
        "float[4] x", "y = HardSigmoid(x) z = Gelu(x)", {"x": floats(NAN, INF, 1, -2)}, outputs="y, z", flags=STRICT
    ),
    "special-extremes": case(
        "float[2,2] x",
        "y = ReduceMax(x, a) z = Max(x, k)",
        {"x": floats([-INF, -INF], [NAN, NAN])},
        outputs="y, z",
        flags=STRICT,
        a=[1],
        k=np.float32(0),
    ),
    "shared-transposition": case("float[4,2,5] x", SHARED, outputs="y, z", **LSTM),
    "shared-iterator-input": case("float[4,2,5] x", SHARED, outputs="y, z", flags=("--tensor-iterator",), **LSTM),
    "empty-result": case("float[0,1,4] x", "y = MaxPool<kernel_shape = [2]>(x)"),
    "idle-loop": loop("float[2] x", "x", "t0 = Neg(s0)", n=0, flags=("--disable-pass", "skip-idle-loops")),
    "unread-loop-state": loop(
        "float[2] x, int64 n", "x", "c = Cast<to = 1>(i) t0 = Add(c, k)", {"n": np.int64(0)}, k=noise(2)
    ),
    "aliased-loop-state": loop(
        "float[2] x, float[2] w, int64 n",
        "x, w",
        "t0 = Identity(s1) t1 = Identity(s0)",
        {"n": np.int64(3)},
        results="y, z",
    ),
    "constant-loop": case(
        "float[1] x",
        "v = Loop(n, c, k) <body = step (int64 i, bool go, s) => (on, t) { on = Identity(go) "
        "u = Concat<axis = 0>(s, k) t = Neg(u) }> y = Mul(x, v)",
        c=True,
        n=3000,
        k=floats(1),
    ),
    "dft-length": case(
        "float[1,3001,2] x",
        "y = DFT(x)",
        {"x": noise(1, 3001, 2) / 8},
        want=[
            np.fft.fft((noise(1, 3001, 2) / 8).view(np.complex64).astype(complex), axis=1)
            .astype(np.complex64)
            .view(np.float32)
        ],
    ),
    "empty-extreme": case("float[2,0] x", "y = ReduceMax(x, a)", a=[1]),
    "negative-reduce-axes": case(
        "float[N,8,W] x", "u = Unsqueeze(x, a) y = ReduceMean<keepdims = 0>(u, b)", a=[2], b=[-3]
    ),
    "reduce-after-unsqueeze": case("float[2,3,4] x", "u = Unsqueeze(x, a) y = ReduceMax(u, b)", a=[3], b=[1]),
    "computed-reduce-axes": case(
        "float[2,3,4] x, int64[2] a", "y = ReduceSum<keepdims = 0>(x, a)", {"a": np.int64([0, 2])}
    ),
    "computed-squeeze-axes": case("float[1,3,1] x, int64[2] a", "y = Squeeze(x, a)", {"a": np.int64([0, 2])}),
    "computed-unsqueeze-axes": case("float[2,3] x, int64[2] a", "y = Unsqueeze(x, a)", {"a": np.int64([0, 2])}),
    "spare-channels": case(
        "float[N,3,3] x",
        "a = MaxPool<kernel_shape=[3], strides=[2], pads=[1,1]>(x) d = Reciprocal(a) y = ConvTranspose(d, w)",
        w=noise(3, 3, 3),
    ),
    "negative-unsqueeze": case(
        "float[N,M] x, float[N,3] z", "u = Unsqueeze(x, axes) m = GlobalMaxPool(u) y = Sub(m, z)", opset=17, axes=[-3]
    ),
    "computed-tile": case("float[N,1,3,4] x", "y = Tile(x, k)", k=[1, 2, 2, 1]),
    "cast-through-half": case(
        "float[1] x",
        "h = Cast<to = 10>(x) f = Cast<to = 1>(h) y = Sub(f, k)",
        {"x": floats(2049)},
        k=np.float32(2048),
        want=[floats(0)],
    ),
    "cast-to-float8": case("float[1] x", "h = Cast<to = 17>(x) y = Cast<to = 1>(h)", {"x": floats(1.06251)}),
    "cast-to-bool": case(
        "int32[2,4] x", "a, b = Split<axis = 1, num_outputs = 2>(x) y = Cast<to = 9>(b)", outputs="a, y"
    ),
    "f64-infinity": case("double[2] x", "y = Cast<to = 1>(x)", {"x": np.float64([INF, 1])}),
    "float-quotient": case("float[1] x", "q = Div(x, k) y = Floor(q)", {"x": floats(41)}, k=np.float32(41)),
    "zero-parameter": case("float[5] x", "y = HardSigmoid<beta = 0.0>(x)"),
    "lrn-channels": case(
        "float[2,C,3,4] x", "y = LRN<size = 5, alpha = 1.0>(x)", *({"x": noise(2, size, 3, 4)} for size in (8, 16, 1))
    ),
    "lrn-bias": case("float[2,5,3,4] x", "y = LRN<size = 3, alpha = 1.0, bias = 2.5>(x)"),
    "integer-division": case("int32[4] x", "y = Div(x, k)", {"x": LARGE}, k=np.int32(3)),
    "integer-reduction": case("int32[4] x", "y = ReduceMax(x)", {"x": LARGE}),
    "integer-function": case("int32[4] x", "y = Relu(x)", {"x": LARGE}),
    "narrow-integers": case("uint8[2] x", "y = Sub(k, x)", {"x": np.uint8([1, 200])}, k=np.uint8(3)),
    "integer-select": case(
        "int32[4] x, float[4] f",
        "c = Less(f, k) y = Where(c, x, z)",
        {"x": LARGE},
        k=np.float32(9),
        z=np.int32(0),
        flags=("--disable-workaround", "integer-choice"),
    ),
    "integer-resize": case(
        "int32[1,1,1,4] x", 'y = Resize(x, "", k)', {"x": LARGE.reshape(1, 1, 1, 4)}, k=floats(1, 1, 2, 2)
    ),
    "top-zero": case("float[4] x, int64[1] k", "y, i = TopK(x, k)", {"k": np.int64([0])}),
    "slice-before-gather": case(
        "float[4,4] x, int64[4,2] i",
        "s = Slice(x, a, b, c) y = GatherElements<axis = 1>(s, i)",
        {"i": np.full([4, 2], -1)},
        a=[0],
        b=[2],
        c=[1],
        flags=("--target", "2026.5"),
    ),
    "computed-pad-value": case("float[3] x, float k", "y = Pad(x, p, k)", p=[1, 1]),
    "slice-bounds": case(
        "float[N,2,4] x, bool c",
        """s = Slice(x, start, end, axis, step) y = If(c)
        <then_branch = a () => (float[?,2,4] p) { p = Relu(s) },
        else_branch = b () => (float[?,2,4] q) { q = Abs(s) }>""",
        start=[-1],
        end=[-(2**63)],
        axis=[0],
        step=[-2],
    ),
    "backward-range": case("int64 x", "y = Range(k, x, k)", {"x": np.int64(-3)}, k=1),
    "empty-roi": case("float[1,1,4,4] x, float[1,4] b", "y = RoiAlign(x, b, i)", {"b": floats([1, 1, 1, 1])}, i=[0]),
    "suppression-bounds": case(
        "float[1,N,C] b, float[1,1,N] s", "y = NonMaxSuppression(b, s, n, k)", BOXES, n=[2**62], k=floats(0.3)
    ),
    "suppression-threshold": case(
        "float[1,3,4] b, float[1,1,3] s", "y = NonMaxSuppression(b, s, n, k)", BOXES, n=[3], k=floats(0.5)
    ),
    "resize-axes": case("float[2,3,4] x", 'y = Resize<mode = "linear">(x, "", k)', k=floats(2, 1, 2)),
    "ceil-mode": case("float[1,2,H,W] x", "y = MaxPool<kernel_shape = [3,3], strides = [2,2], ceil_mode = 1>(x)"),
    "infinite-clamp": case("float[5] x", "y = Clip(x, k)", k=np.float32(0)),
    "unsigned-minimum": case("uint8[3] x, uint8[3] z", "y = Min(x, z)"),
    "arithmetic-after-reduce": case("float[2,3,5] x", "r = ReduceMean(x, a) y = Add(r, k)", a=[1], k=np.float32(0.1)),
    "computed-axis": case("float[2,3] x, int64[1] a", "y = ReduceSum<keepdims = 0>(x, a)", {"a": np.int64([1])}),
    "integer-choice": case(
        "int32[4] x, bool[4] c", "y = Where(c, x, k)", {"x": LARGE, "c": np.ones(4, bool)}, k=np.int32(0)
    ),
    "integer-comparison": case(
        "int32[4] x, int32[4] z", "y = Equal(x, z) w = Less(z, x)", {"x": LARGE, "z": LARGE - 1}, outputs="y, w"
    ),
    "extreme-of-two": case("float[3,4] x, float[3,1] z", "c = Concat<axis = 1>(x, z) y = ReduceMax(c, a)", a=[1]),
    "reduced-scalar": case("float[6] x", "m = ReduceMax<keepdims = 0>(x) y = Mul(x, m)"),
    "shared-broadcast": case(
        "float[9,1] x", "e = Expand(x, s) a = Add(e, k) y = Sub(a, e)", s=[9, 42], k=np.float32(1)
    ),
    "constant-channels": case("float[1,3] x", "c = Concat<axis = 1>(k, x) y = Neg(c)", k=noise(1, 4)),
    "thin-weights": case("float[2,3,4] x", "y = MatMul(x, w)", w=noise(2, 4, 1)),
    "pad-before-maximum": case("float[2,2,3] x", "m = Pad(x, p) y = MaxPool<kernel_shape = [1]>(m)", p=[0, 0, 1] * 2),
    "reduce-beside-reshape": case(
        "float[2,2,9] x", "u = Unsqueeze(x, a) m = ReduceMean(u, b) y = Sub(u, m)", a=[1], b=[3]
    ),
    "high-rank-select": case("float[2,1,3,1,3,8] x", "y = Trilu(x)"),
    "tiny-transposed-product": case("float[N,2,1] x", "t = Transpose<perm = [0,2,1]>(x) y = MatMul(x, t)"),
    "shared-reshape": case(
        "float[3,8,4] x", "f = Flatten<axis = 2>(x) y = Mul(f, k) z = GlobalMaxPool(x)", outputs="y, z", k=noise(4)
    ),
    "shared-erf-operand": case("float[3,8] x", "a = Abs(x) e = Erf(a) y = Add(e, a)"),
    "short-sum": case(
        "float[3,2] x, float[12,2] w",
        "y = Gemm<transB = 1>(x, w)",
        *[{"x": np.full((3, 2), NAN, np.float32)}, {}] * 4,
    ),
    "shared-queries": case("float[1,8,4] x, float[1,4,8] k", "s = MatMul(x, k) p = Softmax(s) y = MatMul(p, x)"),
    "computed-split": case(
        "float[6] x, int64[2] s", "y, z = Split(x, s)", {"s": [2, 4]}, {"s": [5, 1]}, {"s": [0, 6]}, outputs="y, z"
    ),
    "short-broadcast": case("float[4,5,6] x, float[1] v, int64[1] s", "e = Expand(v, s) y = Add(e, x)", {"s": [6]}),
    "scalar-slope": case("float x", "y = LeakyRelu(x)"),
    "thin-reflection": case("float[1,1,1,4] x", 'y = Pad<mode = "reflect">(x, p)', p=[0, 0, 0, 2, 0, 0, 0, 1]),
    "equal-booleans": case(
        "int32[3,H] x", "c = Cast<to = 9>(x) u = Unsqueeze(c, a) y = Equal(k, u)", a=[-2], k=[[True]]
    ),
    "unsqueezed-element": case("float[W] x", "r = Neg(x) g = Gather(r, i) y = Unsqueeze(g, a)", i=-1, a=[0]),
    "empty-reduction": case("float[N,2] x", "y = ReduceSum(x, a)", {}, {"x": noise(0, 2)}, a=[0]),
    "reshape-after-reduce": case(
        "float[1,5,4] x", "r = ReduceSum<keepdims = 0>(x, a) t = Transpose(r) y = Neg(t)", a=[1]
    ),
    "four-bit-order": case(
        "float[3,64] x", "w = DequantizeLinear(q, k) y = MatMul(x, w)", q=packed([64, 128]), k=np.float32(0.1)
    ),
    "any-factor-before-convolution": case(
        "float[1,2,4,5] x", "m = Mul(x, k) y = Conv<pads = [1,1,1,1]>(m, w)", k=noise(5), w=noise(2, 2, 3, 3)
    ),
    "uneven-attention": case("float[N,2,T,4] x, float[N,2,T,3] v, float[N,1,T,T] m", ATTEND),
    "short-mask": case("float[2,2,5,4] x, float[2,2,5,4] v, float[2,1,1,5] m", ATTEND),
    "fused-softsign": case("float[3,5] x", "m = MatMul(x, w) a = Add(m, x) y = Softsign(a)", w=noise(5, 5)),
    "dynamic-input-as-output": case("float[N,4] x, float[N,4] m", "y = Relu(x) z = Identity(m)", outputs="y, z"),
    "shared-output": case("float[2] x", "y = Relu(x) z = Identity(y) w = Identity(x)", outputs="y, z, w"),
    "dynamic-quantization": case(
        "float[3,64] x",
        "w = DequantizeLinear(q, k) y = MatMul(x, w)",
        q=np.uint8(abs(noise(64, 128)) * 40),
        k=np.float32(0.01),
    ),
}

NEEDS_AVX_512 = {
    "one-column",
    "one-dynamic-column",
    "dynamic-quantization",
    "precise-product",
    "short-sum",
    "shared-queries",
}
# OpenVINO cannot build its FFT kernel for AVX2 on a processor that has AVX-512.
NATIVE_ONLY = {"dft-length"}
# These read memory that may happen to be right.
NOT_ALWAYS_STRUCK = {"dynamic-branch", "deep-crop", "computed-split"}
# Only a classic IR has the pattern, so test_classic_reading.py shows the need.
STRUCK_ELSEWHERE = {"shared-iterator-input"}


def assert_right(release, xml, example, native=False):
    for got, feed in zip(releases.run_in(release, xml, *example.feeds, native=native), example.feeds, strict=True):
        want = example.want or run_onnxruntime(example.proto, feed)
        assert_same(as_given_by(release, got, want), want)


def test_each_workaround_has_a_case():
    assert CASES.keys() == RELEASES.keys()


@pytest.mark.parametrize("name", CASES)
def test_the_workaround_gives_the_right_result(name, tmp_path):
    example, release = CASES[name], RELEASES[name][0]
    xml = convert(example.proto, tmp_path, "--target", release, *example.flags)
    assert_right(release, xml, example, native=True)
    if name not in NATIVE_ONLY:
        assert_right(release, xml, example)
    for feed in example.feeds:
        assert_same(run_builtin(xml, feed), example.want or run_onnxruntime(example.proto, feed))


@pytest.mark.parametrize("name", sorted(CASES.keys() - NEEDS_AVX_512 - NOT_ALWAYS_STRUCK - STRUCK_ELSEWHERE))
def test_the_workaround_is_still_needed(name, tmp_path):
    example = CASES[name]
    with pytest.raises((AssertionError, ValueError, releases.EngineError), match=r"^(?!error:|warning:)"):
        for release in RELEASES[name]:
            xml = convert(example.proto, tmp_path, "--target", release, *example.flags, "--disable-workaround", name)
            assert_right(release, xml, example)


SIZES = [{"x": noise(size)} for size in (1, 2, 4, 9)]
OTHER_SHAPES = [
    *(
        (releases.LATEST, example)
        for example in (
            case("float[N,3] x", "s = Shape(x) n = Gather(s, i) y = Div(n, k)", i=np.int64(0), k=[2]),
            case("float[N,3] x", "s = Shape(x) n = Gather(s, i) y = Add(k, n)", i=np.int64(0), k=[[2]]),
            *(
                case("float[N] x", "p = Pad(x, w) y = Slice(p, s, e, a, d)", *SIZES, w=[1, 0], a=[0], s=s, e=e, d=d)
                for s, e, d in [([2], [-4], [-1]), ([-3], [-3], [-1]), ([-2], [-(2**63)], [-2])]
            ),
            case(
                "float[N,3,3] x",
                "a = MaxPool<kernel_shape=[3], strides=[2], pads=[1,1]>(x) d = Div(a, a) y = ConvTranspose(d, w)",
                w=noise(3, 3, 1),
            ),
            case("float[N,11] x", "s = Shape(x) m = ReduceMax<keepdims = 0>(s) y = Div(k, m)", k=[8]),
            case(
                "float[1,C,2,W] x",
                'r = Resize<mode = "linear">(x, "", s) y = Sub(r, k)',
                {"x": noise(1, 1, 2, 3)},
                s=floats(1, 1, 2, 2),
                k=noise(1, 3, 1, 1),
            ),
            case(
                "float[N,4,5] x",
                "m = GlobalAveragePool(x) y = Mul(m, k) s = Shape(m) z = Expand(k, s)",
                outputs="y, z",
                k=noise(4, 1),
            ),
            case(
                "float[A,B,C] p, float[A,D,E] q, float[2,A,1,2,B,F] v, float[2,A,1,2,G,C] w",
                "y = MatMul(p, q) z = MatMul(v, w)",
                outputs="y, z",
            ),
            case(
                "float[1,2,A,B,C] p, float[1,1,2,D,E,F] q",
                "y = Mul(p, p) s = Shape<start = 4, end = 5>(q) r = Concat<axis = 0>(k, s) z = Tile(q, r)",
                outputs="y, z",
                k=[1, 2, 1, 1, 1],
            ),
        )
    ),
    ("2023.3", case("float[1,2,8,4] x, float[1,2,8,8] m", ATTEND.replace("p, v", "p, x"))),
    ("2021.4", case("float[2,3,5] x", "y = MatMul(x, w)", w=noise(5, 7))),
    ("2021.4", case("float[5,3] x, float[5,4] w", "y = Gemm<transA = 1>(x, w)")),
    ("2022.1", case("float[3,2,5] x", "m = ReduceMean(x, a) y = Sub(x, m)", a=[2])),
    ("2022.1", case("float[3,2,5] x", "e = Exp(x) m = ReduceSum(e, a) y = Div(e, m)", a=[2])),
    ("2021.4", case("float[4,4,5] x", "u = Unsqueeze(x, a) y = ReduceSum<keepdims = 0>(u)", a=[2])),
    ("2021.4", case("float[4,3,16,4] x", "t = Transpose<perm = [3,0,2,1]>(x) y = ReduceSum<keepdims = 0>(t)")),
    ("2021.4", case("float[3,4] x", "y = MatMul(x, w)", w=noise(1, 4, 5))),
    ("2022.3", case("float[N,3,1] x", "y = MatMul(x, w)", {"x": noise(2, 3, 1)}, w=noise(2, 1, 5))),
    ("2022.3", case("float[N,1,3,1,T,8] x", "y = Trilu(x)")),
]


@pytest.mark.parametrize(("release", "example"), OTHER_SHAPES)
def test_other_shapes_of_the_same_faults(release, example, tmp_path):
    assert_right(release, convert(example.proto, tmp_path, "--target", release), example)
