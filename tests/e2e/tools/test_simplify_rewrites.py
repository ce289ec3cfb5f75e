"""Each case gives a model and the operators that must be left of it. ONNX Runtime checks the numbers."""

import numpy as np
import pytest
from harness import model, noise, onnx2ir, random_feed, run_onnxruntime, save
from simplifying import check, operators, simplify

WEIGHTS = {
    "w": noise(4, 4, 3, 3),
    "grouped": noise(4, 2, 3, 3),
    "large": noise(4, 4, 17, 17) / 17,
    "matrix": noise(4, 4),
    "list": noise(4),
    "channels": noise(4, 1, 1),
    "columns": noise(6),
    "gamma": noise(4, seed=1),
    "beta": noise(4, seed=2),
    "mean": noise(4, seed=3),
    "variance": abs(noise(4, seed=4)) + 0.5,
    "half": np.float32(0.5),
    "zero": np.int64(0),
    "one": np.int64(1),
    "at0": [0],
    "at1": [1],
    "at2": [2],
    "at3": [3],
    "rest": [-1],
    "end": [2**63 - 1],
    "border": [0, 0, 1, 2, 0, 0, 2, 1],
}
NORM = "gamma, beta, mean, variance"

IMAGE_CASES = {
    "conv_norm": (f"c = Conv(x, w, list) y = BatchNormalization(c, {NORM})", {"Conv": 1}),
    "conv_chain": (
        f"c = Conv(x, w) n = BatchNormalization(c, {NORM}) m = Mul(channels, n) y = Sub(m, channels)",
        {"Conv": 1},
    ),
    "grouped_deconvolution": (
        f"c = ConvTranspose<group=2, strides=[2,2]>(x, grouped) y = BatchNormalization(c, {NORM})",
        {"ConvTranspose": 1},
    ),
    "second_reader": (
        f"c = Conv(x, w) n = BatchNormalization(c, {NORM}) y = Add(c, n)",
        {"Conv": 1, "BatchNormalization": 1, "Add": 1},
    ),
    "large_shared_weights": (
        "c = Conv<pads=[8,8,8,8]>(x, large) m = Mul(c, channels) r = Relu(m) y = Conv<pads=[8,8,8,8]>(r, large)",
        {"Conv": 2, "Mul": 1, "Relu": 1},
    ),
    "scale_by_column": ("c = Conv<pads=[1,1,1,1]>(x, w) y = Mul(c, columns)", {"Conv": 1, "Mul": 1}),
    "norm_before_conv": (f"n = BatchNormalization(x, {NORM}) y = Conv(n, w)", {"Conv": 1}),
    "shift_before_padded_conv": ("s = Add(x, channels) y = Conv<pads=[1,1,1,1]>(s, w)", {"Add": 1, "Conv": 1}),
    "norm_chain": (
        f"n = BatchNormalization<epsilon=0.3>(x, {NORM}) m = Mul(n, channels) y = Add(m, channels)",
        {"BatchNormalization": 1},
    ),
    "pad": ("p = Pad(x, border) y = Conv<pads=[1,0,0,1]>(p, w)", {"Conv": 1}),
    "pad_with_a_value": ("p = Pad(x, border, half) y = Conv(p, w)", {"Pad": 1, "Conv": 1}),
    "pad_before_deconvolution": ("p = Pad(x, border) y = ConvTranspose(p, w)", {"Pad": 1, "ConvTranspose": 1}),
    "no_ops": (
        "a = Identity(x) b = Dropout(a) c = Cast<to=1>(b) d = Concat<axis=1>(c) e = Slice(d, at0, end, at2)"
        " f = Transpose<perm=[0,1,2,3]>(e) s = Shape(f) g = Reshape(f, s) h = Expand(g, s) y = Relu(h)",
        {"Relu": 1},
    ),
    "reversal": ("a = Slice(x, rest, lowest, at2, rest) y = Relu(a)", {"Slice": 1, "Relu": 1}),
    "transposes": ("a = Transpose<perm=[0,2,3,1]>(x) y = Transpose<perm=[1,0,2,3]>(a)", {"Transpose": 1}),
    "inverse_transposes": ("a = Transpose<perm=[0,2,3,1]>(x) b = Transpose<perm=[0,3,1,2]>(a) y = Neg(b)", {"Neg": 1}),
    "exact_casts": ("a = Cast<to=11>(x) b = Cast<to=1>(a) y = Neg(b)", {"Neg": 1}),
    "lossy_casts": ("a = Cast<to=6>(x) y = Cast<to=1>(a)", {"Cast": 2}),
    "unsqueeze_squeeze": ("a = Unsqueeze(x, at1) b = Squeeze(a, at1) y = Neg(b)", {"Neg": 1}),
    "slices": ("a = Slice(x, at1, at3, at2) y = Slice(a, at0, rest, at3)", {"Slice": 1}),
    "slices_of_one_axis": ("a = Slice(x, at1, end, at2) y = Slice(a, at1, rest, at2)", {"Slice": 2}),
    "concats": ("r = Relu(x) a = Concat<axis=3>(x, r) y = Concat<axis=-1>(r, a)", {"Relu": 1, "Concat": 1}),
    "crossed_concats": (
        "a = Concat<axis=3>(x, x) b = Concat<axis=3>(x, x) y = Concat<axis=2>(a, b)",
        {"Concat": 2},
    ),
    "twins": ("a = Elu<alpha=0.5>(x) b = Elu<alpha=0.5>(x) dead = Neg(x) y = Add(a, b)", {"Elu": 1, "Add": 1}),
    "near_twins": ("a = Elu<alpha=0.5>(x) b = Elu<alpha=0.6>(x) y = Add(a, b)", {"Elu": 2, "Add": 1}),
    "constants": ("k = Constant<value_float=2.0>() a = Mul(k, channels) b = Exp(a) y = Add(x, b)", {"Add": 1}),
    "dynamic_batch": (
        "s = Shape(x) n = Gather(s, zero) l = Unsqueeze(n, at0) t = Concat<axis=0>(l, at2, at2, six, rest)"
        " r = Reshape(x, t) p = Relu(r) y = Reshape(p, s)",
        {"Reshape": 2, "Relu": 1},
    ),
}

MATRIX_CASES = {
    "bias": ("p = MatMul(x, matrix) y = Add(list, p)", {"Gemm": 1}),
    "computed_addend": ("p = MatMul(x, matrix) y = Add(p, x)", {"Gemm": 1}),
    "gemm_norm": (
        f"g = Gemm<alpha=0.5, beta=2.0, transB=1>(x, matrix, list) y = BatchNormalization(g, {NORM})",
        {"Gemm": 1},
    ),
    "transposed_operand": ("t = Transpose(x) y = MatMul(x, t)", {"Gemm": 1}),
    "addend_that_enlarges": (
        "r = ReduceSum(x, at0) p = MatMul(r, matrix) y = Add(p, x)",
        {"ReduceSum": 1, "MatMul": 1, "Add": 1},
    ),
    "batched_product": (
        "u = Unsqueeze(x, at0) p = MatMul(u, matrix) a = Add(p, list) y = Squeeze(a, at0)",
        {"Unsqueeze": 1, "MatMul": 1, "Add": 1, "Squeeze": 1},
    ),
}

LOOP = """
    y = Loop(three, "", x) <body = body (int64 i, bool go, float[?,?] state) => (bool again, float[?,?] next) {
        again = Identity(go)
        s = Shape(state) n = Gather(s, one) f = Cast<to=1>(n) m = Mul(state, f)
        next = %s
    }>"""

FLOW_CASES = {
    "known_condition": (
        """s = Shape(x) n = Gather(s, one) c = Greater(n, one)
        t = If(c) <then_branch = a () => (float[?,4] r) { [same] k = Mul(x, half) r = Relu(k) },
                   else_branch = b () => (float[?,4] r) { r = Neg(x) }>
        [same] y = Exp(t)""",
        {"Mul": 1, "Relu": 1, "Exp": 1},
    ),
    "unknown_condition": (
        """s = Shape(x) n = Gather(s, zero) c = Greater(n, three) e = Exp(x)
        y, unused = If(c) <
            then_branch = a () => (float[?,4] r, float[?,4] u) { p = MatMul(x, matrix) r = Add(p, list) u = Sin(x) },
            else_branch = b () => (float[?,4] r, float[?,4] u) { i = Identity(x) r = Exp(i) u = Cos(e) }>""",
        {"Shape": 1, "Gather": 1, "Greater": 1, "If": 1, "Gemm": 1, "Exp": 1, "Identity": 1},
    ),
    "state_of_fixed_width": (LOOP % "Concat<axis=0>(m, x)", {"Loop": 1, "Identity": 1, "Mul": 1, "Concat": 1}),
    "state_that_widens": (
        LOOP % "Concat<axis=1>(m, x)",
        {"Loop": 1, "Identity": 1, "Shape": 1, "Gather": 1, "Cast": 1, "Mul": 1, "Concat": 1},
    ),
    "scan": (
        """last, y = Scan(list, x) <num_scan_inputs = 1,
            body = body (float[4] sum, float[4] row) => (float[4] next, float[4] out) {
            s = Shape(row) r = Reshape(row, s) k = Add(half, half) m = Mul(r, k) next = Add(sum, m) out = Neg(next)
        }>""",
        {"Scan": 1, "Add": 1, "Neg": 1},
    ),
}


def build(signature, body, **options):
    return model(f"{signature} {{ {body} }}", **WEIGHTS, lowest=[-(2**63)], six=[6], three=np.int64(3), **options)


@pytest.mark.parametrize("name", IMAGE_CASES)
def test_on_images(name, tmp_path):
    body, left = IMAGE_CASES[name]
    assert check(build("(float[n,4,6,6] x) => (float[?,?,?,?] y)", body), tmp_path) == left


@pytest.mark.parametrize("name", MATRIX_CASES | FLOW_CASES)
def test_on_matrices(name, tmp_path):
    body, left = (MATRIX_CASES | FLOW_CASES)[name]
    assert check(build("(float[n,4] x) => (float[?,?] y)", body), tmp_path) == left


@pytest.mark.parametrize(
    ("opset", "axes"), [(11, ("<axes=[3,0]>(x)", "<axes=[1]>(a)")), (13, ("(x, pair)", "(a, at1)"))]
)
def test_unsqueezes_merge_over_dynamic_sizes(opset, axes, tmp_path):
    body = f"a = Unsqueeze{axes[0]} y = Unsqueeze{axes[1]}"
    proto = build("(float[n,m,k] x) => (float[1,1,n,m,1,k] y)", body, opset=opset, pair=[3, 0])
    assert check(proto, tmp_path) == {"Unsqueeze": 1}


def test_a_model_that_takes_an_empty_input_still_does(tmp_path):
    body = "s = Shape(x) a = Gather(s, at0) b = Gather(s, at1) c = Gather(s, at2) d = Mul(b, c)"
    proto = build("(float[n,m,k] x) => (float[?,?] y)", body + " t = Concat<axis=0>(a, d) y = Reshape(x, t)")
    check(proto, tmp_path, {"x": noise(0, 2, 3)}, {"x": noise(2, 3, 4)})


def test_outputs_keep_their_names_when_their_nodes_go(tmp_path):
    outputs = "float[2] same, float[2] a, float[2] b, float k, float again, float[2] x"
    body = "same = Identity(x) a = Relu(x) b = Relu(x) k = Neg(half) again = Neg(half)"
    assert check(build(f"(float[2] x) => ({outputs})", body), tmp_path) == {"Relu": 1, "Identity": 3}


def test_folding_does_not_bloat_the_file(tmp_path):
    body = "big = Expand(half, size) small = ReduceMax(big) a = Add(x, big) y = Mul(a, small)"
    proto = build("(float[1] x) => (float[300,300] y)", body, size=[300, 300])
    assert check(proto, tmp_path) == {"Expand": 1, "Add": 1, "Mul": 1}
    assert (tmp_path / "once.onnx").stat().st_size < 1000


def test_equal_initializers_are_stored_once(tmp_path):
    table = noise(100, 100)
    other = table.copy()
    other[-1, -1] += 1
    body = "a = Max(x, first) b = Min(a, second) y = Add(b, other)"
    proto = build("(float[100] x) => (float[100,100] y)", body, first=table, second=table, other=other)
    assert [tensor.name for tensor in simplify(proto, tmp_path).graph.initializer] == ["first", "other"]


def test_quantization_pairs_stay(tmp_path):
    body = """q = QuantizeLinear(matrix, half) d = DequantizeLinear(q, half) e = DequantizeLinear(q, half)
        p = MatMul(x, d) a = Add(p, list) y = MatMul(a, e)"""
    proto = build("(float[n,4] x) => (float[n,4] y)", body)
    assert check(proto, tmp_path) == operators(proto)


def test_random_operators_stay(tmp_path):
    body = "a = RandomNormalLike(list) b = RandomNormalLike(list) d = Sub(a, b) y = Add(x, d)"
    proto = build("(float[4] x) => (float[4] y)", body)
    assert operators(simplify(proto, tmp_path)) == operators(proto)


def test_dropout_left_on_goes_with_a_warning(tmp_path):
    proto = build("(float[4] x) => (float[4] y)", "d = Dropout(x, half, on) y = Neg(d)", on=True)
    done = onnx2ir("simplify", save(proto, tmp_path), tmp_path / "out.onnx")
    assert done.stderr.count("training mode") == 1
    feed = random_feed(proto)
    np.testing.assert_array_equal(run_onnxruntime(simplify(proto, tmp_path), feed)[0], -feed["x"])


def test_dropout_that_an_input_switches_stays(tmp_path):
    proto = build("(float[4] x, bool on) => (float[4] y)", "d = Dropout(x, half, on) y = Neg(d)")
    assert operators(simplify(proto, tmp_path)) == operators(proto)


def test_sequences_stay(tmp_path):
    body = "s = SequenceConstruct(x, x) i = Identity(s) a = SequenceAt(i, one) b = Identity(a) y = Neg(b)"
    left = check(build("(float[4] x) => (float[4] y)", body), tmp_path)
    assert left == {"SequenceConstruct": 1, "SequenceAt": 1, "Neg": 1}
