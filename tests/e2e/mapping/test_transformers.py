"""Attention, its relatives, and the passes that find them where exporters spell them out."""

import numpy as np
import pytest
from harness import (
    assert_same,
    check,
    convert,
    model,
    noise,
    random_feed,
    refusal,
    run_builtin,
    run_onnxruntime,
)
from onnx.reference import ReferenceEvaluator

SDPA = "ScaledDotProductAttention"
LOWEST = np.finfo(np.float32).min


def numbers(**values):
    return {name: np.float32(value) for name, value in values.items()}


def tensors(**shapes):
    return {name: noise(*shape, seed=name) for name, shape in shapes.items()}


# Operators


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_layer_normalization_with_its_statistics(tmp_path, axis):
    shape = (3, 3, 8)[axis:]
    proto = model(
        f"""(float[N,3,8] x) => (float[N,3,8] y, float[?,?,?] mean, float[?,?,?] inverse) {{
            y, mean, inverse = LayerNormalization<axis={axis}, epsilon=0.01>(x, gain, shift) }}""",
        **tensors(gain=shape, shift=shape),
    )
    assert check(proto, tmp_path)["MVN"] == 1


@pytest.mark.parametrize("operator", ["LayerNormalization", "RMSNormalization"])
def test_half_precision_statistics_do_not_overflow(tmp_path, operator):
    proto = model(
        f"(float16[2,8] x) => (float16[2,8] y) {{ y = {operator}(x, gain) }}", 23, gain=noise(8, dtype=np.float16)
    )
    check(proto, tmp_path, feed={"x": noise(2, 8, dtype=np.float16) * 1000}, rtol=1e-2)


@pytest.mark.parametrize("attributes", ["interleaved=0", "interleaved=1", "interleaved=1, rotary_embedding_dim=4"])
def test_rotary_embedding(tmp_path, attributes):
    pairs = 2 if "dim" in attributes else 4
    proto = model(
        f"""(float[N,S,16] x, int64[N,S] places) => (float[N,S,16] y) {{
            y = RotaryEmbedding<num_heads=2, {attributes}>(x, cos, sin, places) }}""",
        23,
        **tensors(cos=(9, pairs), sin=(9, pairs)),
    )
    check(proto, tmp_path, feed={"x": noise(2, 3, 16), "places": np.array([[0, 1, 2], [8, 4, 5]])})


@pytest.mark.parametrize("past", [0, 4])
@pytest.mark.parametrize("extra", ["", ", scale=0.3", ", softcap=2.0"])
def test_grouped_causal_attention_with_a_cache(tmp_path, past, extra):
    proto = model(
        f"""(float[N,S,16] q, float[N,S,8] k, float[N,S,6] v, float[N,2,P,4] past_k, float[N,2,P,3] past_v)
            => (float[N,S,12] y, float[N,2,T,4] keys, float[N,2,T,3] values) {{
            y, keys, values = Attention<q_num_heads=4, kv_num_heads=2, is_causal=1{extra}>(
                q, k, v, , past_k, past_v) }}""",
        23,
    )
    feed = tensors(q=(2, 3, 16), k=(2, 3, 8), v=(2, 3, 6), past_k=(2, 2, past, 4), past_v=(2, 2, past, 3))
    assert check(proto, tmp_path, feed=feed)[SDPA] == ("softcap" not in extra)


def test_attention_with_every_size_dynamic(tmp_path):
    proto = model("(float[N,H,L,E] q, float[N,G,S,E] k) => (float[N,H,L,E] y) { y = Attention(q, k, k) }", 23)
    check(proto, tmp_path, feed=tensors(q=(2, 4, 3, 8), k=(2, 2, 5, 8)))


@pytest.mark.parametrize("kind", ["bool", "float"])
@pytest.mark.parametrize("attributes", ["", "<softcap=30.0>"])
def test_a_query_that_sees_no_key_gives_zeros(tmp_path, kind, attributes):
    proto = model(
        f"""(float[1,2,2,4] q, float[1,2,3,4] k, {kind}[2,3] mask) => (float[1,2,2,4] y) {{
            y = Attention{attributes}(q, k, k, mask) }}""",
        23,
    )
    visible = np.array([[False, False, False], [True, False, True]])
    mask = visible if kind == "bool" else np.where(visible, 0, -np.inf).astype(np.float32)
    check(proto, tmp_path, feed=random_feed(proto) | {"mask": mask})


def test_a_short_mask_and_padded_keys(tmp_path):
    proto = model(
        """(float[N,2,L,4] q, float[N,2,S,4] k, float[N,1,L,M] mask, int64[N] lengths) => (float[N,2,L,4] y) {
            y = Attention(q, k, k, mask, , , lengths) }""",
        24,
    )
    feed = tensors(q=(2, 2, 3, 4), k=(2, 2, 6, 4), mask=(2, 1, 3, 4)) | {"lengths": np.array([3, 4])}
    check(proto, tmp_path, feed=feed, want=ReferenceEvaluator(proto).run(None, feed))


@pytest.mark.parametrize(
    "attribute", ["softcap=2.0", "softcap=2.0, qk_matmul_output_mode=1", "qk_matmul_output_mode=2"]
)
def test_the_cap_comes_before_the_mask(tmp_path, attribute):
    body = f"y, k, v, scores = Attention<{attribute}>(q, q, q, m)"
    proto = model(f"(float[1,1,2,4] q, float[2,2] m) => (y, scores) {{ {body} }}", 23)
    check(proto, tmp_path)


@pytest.mark.parametrize(
    ("heads", "message"), [("q_num_heads=3, kv_num_heads=2", "cannot share"), ("q_num_heads=0, kv_num_heads=1", "is 0")]
)
def test_impossible_heads_are_refused(tmp_path, heads, message):
    text = f"(float[1,2,12] q, float[1,2,8] k) => (float[1,2,12] y) {{ y = Attention<{heads}>(q, k, k) }}"
    assert message in refusal(model(text, 23), tmp_path)


# Activations

ERF_GELU = "a = Div(x, root2) g = Erf(a) b = Add(g, one) c = Mul(x, b) y = Mul(c, half)"
TANH_GELU = """a = Pow(x, three) b = Mul(a, cubic) c = Add(x, b) d = Mul(c, slope) g = Tanh(d)
    e = Add(g, one) f = Mul(x, half) y = Mul(f, e)"""
FACTORED_GELU = """a = Mul(x, slope) b = Mul(cubic, x) c = Mul(b, x) d = Add(one, c) e = Mul(a, d) g = Tanh(e)
    f = Add(one, g) h = Mul(half, f) y = Mul(x, h)"""
SWISH = "g = Sigmoid(x) y = Mul(g, x)"
QUICK_GELU = "a = Mul(x, three) g = Sigmoid(a) y = Mul(x, g)"
CLIPPED_SWISH = "a = Add(x, three) g = Clip(a, zero, six) b = Mul(x, g) y = Div(b, six)"
HARD_SWISH = "g = HardSigmoid<alpha=0.16666667>(x) y = Mul(x, g)"
CONSTANTS = numbers(zero=0, half=0.5, one=1, two=2, three=3, six=6, root2=2**0.5, cubic=0.044715, slope=0.79788456)
CONSTANTS |= numbers(epsilon=0.01, minus_half=-0.5, nearly_root2=1.41)


def elementwise(nodes):
    return model(f"(float[N,4,8] x, float[N,4,8] z) => (float[N,4,8] y) {{ {nodes} }}", **CONSTANTS)


@pytest.mark.parametrize(
    ("nodes", "fused"),
    [
        (ERF_GELU, "Gelu"),
        (TANH_GELU, "Gelu"),
        (FACTORED_GELU, "Gelu"),
        (SWISH, "Swish"),
        (QUICK_GELU, "Swish"),
        (CLIPPED_SWISH, "HSwish"),
        (HARD_SWISH, "HSwish"),
    ],
)
def test_a_spelled_out_activation_becomes_one_layer(tmp_path, nodes, fused):
    assert set(check(elementwise(nodes), tmp_path)) - {"Const", "Parameter", "Result"} == {fused}


@pytest.mark.parametrize(
    "nodes",
    [
        ERF_GELU.replace("root2", "nearly_root2"),
        ERF_GELU.replace("Mul(x, b)", "Mul(z, b)"),
        ERF_GELU.replace("c, half", "c, two"),
        TANH_GELU.replace("three", "two"),
        TANH_GELU.replace("cubic", "epsilon"),
        SWISH.replace("Sigmoid(x)", "Sigmoid(z)"),
        QUICK_GELU.replace("Mul(x, three)", "Add(x, three)"),
        CLIPPED_SWISH.replace("zero", "one"),
        CLIPPED_SWISH.replace("three", "two"),
        HARD_SWISH.replace("0.16666667", "0.2"),
    ],
)
def test_a_near_miss_of_an_activation_stays(tmp_path, nodes):
    assert not set(check(elementwise(nodes), tmp_path)) & {"Gelu", "Swish", "HSwish"}


# LayerNorm

SPREAD = "m = ReduceMean<axes=[-1]>(x) d = Sub(x, m) s = Pow(d, two) v = ReduceMean<axes=[2]>(s) e = Add(v, epsilon)"
LAYER_NORM = f"{SPREAD} r = Sqrt(e) y = Div(d, r)"


@pytest.mark.parametrize(
    ("nodes", "fuses"),
    [
        (LAYER_NORM, True),
        (LAYER_NORM.replace("Pow(d, two)", "Mul(d, d)"), True),
        (LAYER_NORM.replace("[-1]", "[1]").replace("[2]", "[1]"), True),
        (f"{SPREAD} r = Sqrt(e) i = Reciprocal(r) y = Mul(i, d)", True),
        (f"{SPREAD} i = Pow(e, minus_half) y = Mul(d, i)", True),
        (LAYER_NORM.replace("[2]", "[1]"), False),
        (LAYER_NORM.replace("Sub(x, m)", "Sub(z, m)"), False),
        (LAYER_NORM.replace("Sub(x, m)", "Sub(m, x)"), False),
        (LAYER_NORM.replace("Pow(d, two)", "Pow(x, two)"), False),
        (LAYER_NORM.replace("Add(v, epsilon) r = Sqrt(e)", "Sqrt(v) r = Add(e, epsilon)"), False),
    ],
)
def test_layer_norm_fusion(tmp_path, nodes, fuses):
    assert check(elementwise(nodes), tmp_path)["MVN"] == fuses


# Attention

PRODUCT = "t = Transpose<perm=[0,1,3,2]>(k) p = MatMul(q, t) s = Div(p, three)"
DYNAMO_PRODUCT = """size = Shape(k) tail = Shape<start=2>(k) flat = Concat<axis=0>(rest, tail) f = Reshape(k, flat)
    ft = Transpose<perm=[0,2,1]>(f) turned = Gather(size, order) t = Reshape(ft, turned)
    a = Mul(q, half) b = Mul(t, half) s = MatMul(a, b)"""
ADDED = "bias = Where(visible, zero, fill) m = Add(s, bias)"
FILLED = "m = Where(visible, s, fill)"
WEIGHTS = "w = Softmax(m) y = MatMul(w, v)"
GUARDED = "w = Softmax(m) nan = IsNaN(w) g = Where(nan, zero, w) y = MatMul(g, v)"


def check_attention(folder, nodes, fill, outputs=""):
    """The first row of the batch is masked throughout."""
    proto = model(
        f"""(float[N,2,L,4] q, float[N,2,S,4] k, float[N,2,S,3] v, bool[N,1,1,S] visible)
            => (float[N,2,L,3] y{outputs}) {{ {nodes} }}""",
        **numbers(zero=0, half=0.5, three=3, fill=fill),
        rest=[-1],
        order=[0, 1, 3, 2],
    )
    visible = np.array([[0, 0, 0, 0, 0], [1, 0, 1, 1, 0]], bool).reshape(2, 1, 1, 5)
    return check(proto, folder, feed=tensors(q=(2, 2, 3, 4), k=(2, 2, 5, 4), v=(2, 2, 5, 3)) | {"visible": visible})


@pytest.mark.parametrize(
    ("nodes", "fill"),
    [
        (f"{PRODUCT} m = Identity(s) {WEIGHTS}", 0),
        (f"{PRODUCT} {ADDED} {WEIGHTS}", -100),
        (f"{PRODUCT} {FILLED} {WEIGHTS}", LOWEST),
        (f"{PRODUCT} {FILLED} {GUARDED}", -np.inf),
        (f"{PRODUCT} n = Where(visible, s, fill) c = Cast<to=1>(visible) m = Add(c, n) {WEIGHTS}", LOWEST),
        (f"{DYNAMO_PRODUCT} {ADDED} {GUARDED}", -np.inf),
        (f"{DYNAMO_PRODUCT} {ADDED} {GUARDED}", LOWEST),
    ],
)
def test_spelled_out_attention_becomes_one_layer(tmp_path, nodes, fill):
    counts = check_attention(tmp_path, nodes, fill)
    assert (counts[SDPA], counts["MatMul"], counts["Transpose"]) == (1, 0, 0)


@pytest.mark.parametrize(
    ("nodes", "outputs"),
    [
        (f"{PRODUCT} {FILLED} {WEIGHTS}", ""),
        (f"{PRODUCT} {ADDED} {WEIGHTS}", ", float[N,2,L,S] w"),
        (f"{PRODUCT} {ADDED} {WEIGHTS}".replace("Softmax", "Softmax<axis=2>"), ""),
        (f"{PRODUCT} {ADDED} {WEIGHTS}".replace("Softmax", "LogSoftmax"), ""),
        (f"{PRODUCT} {ADDED} h = Mul(m, half) w = Softmax(h) y = MatMul(w, v)", ""),
        (f"{PRODUCT} {ADDED} {GUARDED}".replace("nan, zero", "nan, half"), ""),
    ],
)
def test_a_near_miss_of_attention_stays(tmp_path, nodes, outputs):
    assert check_attention(tmp_path, nodes, -100, outputs)[SDPA] == 0


def test_attention_in_ir_v7(tmp_path):
    proto = model(
        "(float[1,2,3,4] q, float[1,2,3,4] k) => (float[1,2,3,4] y) { y = Attention<is_causal=1>(q, k, k) }", 23
    )
    feed = random_feed(proto)
    assert_same(run_builtin(convert(proto, tmp_path, "--ir-version", "7"), feed), run_onnxruntime(proto, feed))


# Tied weights


@pytest.mark.parametrize(("projection", "copies"), [("transposed", 1), ("copy", 1), ("nearly", 2)])
def test_tied_weights_are_stored_once(tmp_path, projection, copies):
    table = noise(300, 32)
    nearly = table.T.copy()
    nearly[-1, -1] += 1
    proto = model(
        f"""(int64[N] ids) => (float[N,300] y) {{
            e = Gather(table, ids) transposed = Transpose(table) y = MatMul(e, {projection}) }}""",
        table=table,
        copy=table.T.copy(),
        nearly=nearly,
    )
    check(proto, tmp_path)
    assert (tmp_path / "model.bin").stat().st_size // table.nbytes == copies


def test_a_table_that_is_the_transposed_projection_is_stored_once_and_can_be_compressed(tmp_path):
    body = "table = Transpose(w) e = Gather(table, ids) y = MatMul(e, w)"
    proto = model(f"(int64[N] ids) => (float[N,3000] y) {{ {body} }}", w=noise(64, 3000))
    assert check(proto, tmp_path)["Transpose"] == 0
    assert (tmp_path / "model.bin").stat().st_size // (4 * 64 * 3000) == 1
    convert(proto, tmp_path, "--compress-weights", "int8")
    assert (tmp_path / "model.bin").stat().st_size // (64 * 3000) == 1
