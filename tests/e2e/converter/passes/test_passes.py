"""Each pass: the structure that it leaves, the numbers, and the near misses that it must leave alone."""

import re

import numpy as np
import pytest
from harness import check, convert, layer_counts, model, noise, onnx2ir, save


def passes_run(proto, folder, *flags):
    """Check the numbers, and return how often each pass acted."""
    check(proto, folder, *flags)
    summary = onnx2ir(save(proto, folder), "-o", folder, *flags).stdout
    return {name: int(n) for name, n in re.findall(r"([a-z-]+) (\d+)", re.search("Optimised.*", summary)[0])}


def norm(channels):
    return {
        "g": noise(channels, seed=1),
        "b": noise(channels, seed=2),
        "m": noise(channels, seed=3),
        "v": abs(noise(channels)) + 1,
    }


def image(body, outputs="float y", **weights):
    """A graph on x[N,4,6,6] whose outputs have rank 4."""
    outputs = re.sub(r"float (\w+)", r"float[?,?,?,?] \1", outputs)
    return model(f"(float[N,4,6,6] x) => ({outputs}) {{ {body} }}", **weights)


def matrix(body, **weights):
    return model(f"(float[N,4] x) => (float[?,?] y) {{ {body} }}", **weights)


def ints(*values):
    return np.array(values, np.int64)


BN = "BatchNormalization(c, g, b, m, v)"
W = noise(4, 4, 3, 3)
PER_CHANNEL = noise(4, 1, 1)
PADS = ints(0, 0, 1, 2, 0, 0, 2, 1)

# For each pass: models on which it must act, with a layer type that must then be gone.
FIRES = {
    "fuse-scale-shift": [
        (image(f"c = Conv(x, w) y = {BN}", w=W, **norm(4)), "Multiply"),
        (image(f"c = Conv<group=2>(x, w, k) y = {BN}", w=noise(600, 2, 3, 3), k=noise(600), **norm(600)), "Multiply"),
        (image(f"c = ConvTranspose(x, w) y = {BN}", w=noise(4, 3, 2, 2), **norm(3)), "Multiply"),
        (image(f"c = ConvTranspose<group=2>(x, w) y = {BN}", w=noise(4, 150, 3, 3), **norm(300)), "Multiply"),
        (image("c = Conv(x, w) y = Div(c, k)", w=W, k=PER_CHANNEL), "Divide"),
        (image("c = Conv(x, w) y = Sub(k, c)", w=W, k=PER_CHANNEL), "Subtract"),
        (matrix(f"c = MatMul(x, w) y = {BN}", w=noise(4, 5000), **norm(5000)), "Multiply"),
        (matrix(f"c = Gemm<transB=1, alpha=2.0>(x, w, k) y = {BN}", w=noise(5, 4), k=noise(5), **norm(5)), "Multiply"),
    ],
    "fuse-input-scale": [
        (image("s = Mul(x, k) t = Add(s, k) y = Conv<group=2>(t, w)", w=noise(6, 2, 3, 3), k=PER_CHANNEL), "Multiply"),
        (image("s = Mul(x, k) y = Conv<pads=[1,1,1,1]>(s, w)", w=W, k=PER_CHANNEL), "Multiply"),
        (image("s = Mul(x, k) y = ConvTranspose(s, w)", w=W, k=PER_CHANNEL), "Multiply"),
        (matrix("t = BatchNormalization(x, g, b, m, v) y = MatMul(t, w)", w=noise(4, 2000), **norm(4)), "Multiply"),
    ],
    "fuse-bias": [
        (image("c = Conv(x, w, b) y = Sub(c, k)", w=W, b=noise(4), k=PER_CHANNEL), "Subtract"),
        (matrix("c = MatMul(x, w) y = Sub(c, k)", w=noise(4, 5), k=noise(5)), "Subtract"),
    ],
    "merge-scale-shifts": [
        (image(f"c = Sub(x, k) n = {BN} y = Div(n, k)", k=PER_CHANNEL, **norm(4)), "Divide"),
    ],
    "fuse-pad": [(image("p = Pad(x, pads) y = Conv<pads=[1,0,0,1]>(p, w)", w=W, pads=PADS), "Pad")],
    "fuse-transpose": [(image("t = Transpose<perm=[0,1,3,2]>(x) y = MatMul(x, t)"), "Transpose")],
    "merge-permutes": [(image("t = Transpose<perm=[0,2,3,1]>(x) y = Transpose<perm=[0,3,1,2]>(t)"), "Transpose")],
    "merge-reshapes": [(matrix("u = Unsqueeze(x, a) y = Reshape(u, s)", a=ints(1), s=ints(-1, 2)), "Unsqueeze")],
    "merge-casts": [(matrix("d = Cast<to=11>(x) f = Cast<to=1>(d) y = Relu(f)"), "Convert")],
    "fold-shapes": [
        (
            matrix(
                "s = Shape(x) n = Gather(s, i) t = Concat<axis=0>(n, two, two) r = Reshape(x, t) "
                "y = ReduceMax<axes=[1], keepdims=0>(r)",
                i=ints(0),
                two=ints(2),
            ),
            "ShapeOf",
        ),
    ],
    "fold-constants": [
        (matrix("e = Exp(k) y = Add(x, e)", k=noise(4)), "Exp"),
        (matrix("e = Neg(w) y = MatMul(x, e)", w=noise(4, 5000)), "Negative"),
    ],
    "remove-no-ops": [
        (matrix("a = Mul(x, one) y = Relu(a)", one=np.float32(1)), "Multiply"),
        (matrix("a = Slice(x, s, e) y = Relu(a)", s=ints(0), e=ints(2**63 - 1)), "Slice"),
        (matrix("a = Concat<axis=0>(x, none) y = Relu(a)", none=noise(0, 4)), "Concat"),
    ],
    "remove-dead": [(matrix("unused = Exp(x) y = Relu(x)"), "Exp")],
}

NEAR_MISSES = {
    "second consumer": ("fuse-scale-shift", image(f"c = Conv(x, w) n = {BN} y = Add(n, c)", w=W, **norm(4))),
    "graph output": ("fuse-scale-shift", image(f"c = Conv(x, w) y = {BN}", "float y, float c", w=W, **norm(4))),
    "shared weights": (
        "fuse-scale-shift",
        image(
            f"c = Conv(x, w) y = {BN} r = Relu(x) z = Conv(r, w)",
            "float y, float z",
            w=noise(200, 4, 3, 3),
            **norm(200),
        ),
    ),
    "factor per column": ("fuse-scale-shift", image("c = Conv(x, w) y = Mul(c, k)", w=W, k=noise(4))),
    "factor that broadcasts": ("fuse-scale-shift", image("c = Conv(x, w) y = Mul(c, k)", w=W[:1], k=PER_CHANNEL)),
    "constant over the result": ("fuse-scale-shift", image("c = Conv(x, w) y = Div(k, c)", w=W, k=PER_CHANNEL)),
    "channels are not columns": (
        "fuse-scale-shift",
        image(f"c = MatMul(x, w) y = {BN}", w=noise(6, 4), **norm(4)),
    ),
    "shift before padding": (
        "fuse-input-scale",
        image("s = Add(x, k) y = Conv<pads=[1,1,1,1]>(s, w)", w=W, k=PER_CHANNEL),
    ),
    "shift before deconvolution": (
        "fuse-input-scale",
        image("s = Add(x, k) y = ConvTranspose(s, w)", w=W, k=PER_CHANNEL),
    ),
    "addend per row": (
        "fuse-bias",
        model("(float[5,4] x) => (float[5,5] y) { c = MatMul(x, w) y = Add(c, k) }", w=noise(4, 5), k=noise(5, 1)),
    ),
    "integers": (
        "merge-scale-shifts",
        model("(int32[3,2] x) => (int32[3,2] y) { d = Div(x, k) y = Mul(d, k) }", k=np.array([3, 4], np.int32)),
    ),
    "padding with ones": ("fuse-pad", image("p = Pad(x, pads, one) y = Conv(p, w)", w=W, pads=PADS, one=np.float32(1))),
    "reflecting": ("fuse-pad", image('p = Pad<mode="reflect">(x, pads) y = Conv(p, w)', w=W, pads=PADS)),
    "cropping": ("fuse-pad", image("p = Pad(x, pads) y = Conv(p, w)", w=W, pads=ints(0, 0, -1, 0, 0, 0, 0, 0))),
    "padding channels": (
        "fuse-pad",
        image("p = Pad(x, pads) y = Conv(p, w)", w=noise(2, 5, 1, 1), pads=ints(0, 1, 0, 0, 0, 0, 0, 0)),
    ),
    "other axes": ("fuse-transpose", image("t = Transpose<perm=[0,2,1,3]>(x) y = MatMul(t, w)", w=noise(6, 2))),
    "lossy cast": ("merge-casts", matrix("i = Cast<to=6>(x) y = Cast<to=1>(i)")),
    "reversal": ("remove-no-ops", matrix("y = Slice(x, s, e, a, s)", s=ints(-1), e=ints(-9), a=ints(1))),
    "one that broadcasts": (
        "remove-no-ops",
        model("(float[4] x) => (float[2,4] y) { y = Mul(x, k) }", k=np.ones((2, 1), np.float32)),
    ),
    "other attributes": ("remove-duplicates", matrix("a = Elu<alpha=1.0>(x) b = Elu<alpha=2.0>(x) y = Add(a, b)")),
    "other constants": (
        "remove-duplicates",
        matrix("a = Max(x, j) b = Max(x, k) y = Add(a, b)", j=noise(4), k=noise(4, seed=1)),
    ),
}


@pytest.mark.parametrize(("name", "index"), [(name, i) for name, cases in FIRES.items() for i in range(len(cases))])
def test_a_pass_acts(name, index, tmp_path):
    proto, gone = FIRES[name][index]
    assert name in passes_run(proto, tmp_path)
    assert f'type="{gone}"' not in (tmp_path / "model.xml").read_text()


@pytest.mark.parametrize("name", FIRES)
def test_a_pass_can_be_switched_off(name, tmp_path):
    proto, gone = FIRES[name][0]
    assert name not in passes_run(proto, tmp_path, "--disable-pass", name)
    assert check(proto, tmp_path, "--disable-pass", "all")[gone] > 0


@pytest.mark.parametrize("case", NEAR_MISSES)
def test_a_near_miss_is_left_alone(case, tmp_path):
    name, proto = NEAR_MISSES[case]
    assert name not in passes_run(proto, tmp_path)


def test_duplicates_are_computed_once(tmp_path):
    proto = matrix("a = Max(x, j) b = Max(x, k) c = Exp(a) d = Exp(b) y = Mul(c, d)", j=noise(4), k=noise(4))
    layers = check(proto, tmp_path)
    assert (layers["Maximum"], layers["Exp"]) == (1, 1)
    assert check(proto, tmp_path, "--disable-pass", "remove-duplicates")["Exp"] == 2


def test_an_infinite_factor_stays_out_of_the_weights(tmp_path):
    proto = image("c = Conv(x, w) y = Mul(c, k)", w=W, k=np.full((4, 1, 1), np.inf, np.float32))
    assert layer_counts(convert(proto, tmp_path))["Multiply"] == 1


def test_weights_that_are_cut_into_pieces_fold(tmp_path):
    body = "p = Slice(w, a, b, one) q = Slice(w, b, c, one) j = Concat<axis=1>(q, p) y = MatMul(x, j)"
    layers = check(matrix(body, w=noise(4, 4000), a=ints(0), b=ints(2500), c=ints(4000), one=ints(1)), tmp_path)
    assert layers["Slice"] == layers["Concat"] == 0


def test_sizes_of_one_name_are_not_taken_for_equal(tmp_path):
    proto = model(
        "(float[N] a, float[N] b) => (int64[1] y) { s = Shape(a) t = Shape(b) y = Sub(s, t) }",
    )
    check(proto, tmp_path, feed={"a": noise(5), "b": noise(2)}, want=[ints(3)])


def test_a_part_of_a_huge_fill_is_small(tmp_path):
    proto = model(
        "(float[2,4] x) => (float[2,4] y) "
        "{ f = ConstantOfShape<value = float[1] {0.5}>(s) p = Slice(f, a, b) y = Add(x, p) }",
        s=ints(100_000, 100_000),
        a=ints(0, 0),
        b=ints(2, 4),
    )
    x = noise(2, 4)
    assert check(proto, tmp_path, feed={"x": x}, want=[x + 0.5])["Broadcast"] == 0
