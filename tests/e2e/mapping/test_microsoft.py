"""The com.microsoft operators, against ONNX Runtime, which defines them."""

import numpy as np
import onnx
import pytest
from harness import check, model, noise, refusal, run_onnxruntime, shapes_flag

f32 = np.float32


def node(call, inputs, outputs="y", kind="float", **weights):
    """A model of one node, whose inputs have dynamic sizes on all axes but the last."""

    def declared(name, array):
        sizes = ["?"] * (array.ndim - 1) + list(map(str, array.shape[-1:]))
        element = {"float32": "float"}.get(array.dtype.name, array.dtype.name)
        return f"{element}[{','.join(sizes)}] {name}" if sizes else f"{element} {name}"

    ports = ", ".join(declared(name, np.asarray(array)) for name, array in inputs.items())
    proto = model(f"({ports}) => () {{ {outputs} = com.microsoft.{call} }}", 21, ["com.microsoft"], **weights)
    for name in filter(None, outputs.replace(" ", "").split(",")):
        element = getattr(onnx.TensorProto, "INT32" if name == "lengths" else kind.upper())
        proto.graph.output.append(onnx.helper.make_tensor_value_info(name, element, None))
    return proto


def check_node(folder, call, inputs, outputs="y", kind="float", **weights):
    return check(node(call, inputs, outputs, kind, **weights), folder, feed=inputs)


def tensors(**shapes):
    return {name: noise(*shape, seed=name) for name, shape in shapes.items()}


def levels(*shape, low=0, high=255, dtype=np.uint8):
    return np.random.default_rng(shape).integers(low, high + 1, shape).astype(dtype)


def ints(values):
    return np.array(values, np.int32)


# Fusions


@pytest.mark.parametrize(
    "call",
    [
        'FusedConv<activation="Relu", pads=[1,1,1,1]>(x, w, b, x)',
        'FusedConv<activation="Clip", activation_params=[-0.5, 2.0]>(x, w)',
        'FusedConv<activation="HardSigmoid", activation_params=[0.3, 0.4]>(x, w, b)',
        "FusedMatMul<alpha=0.5, transA=1>(x, x)",
        "FusedMatMul<transBatchA=1, transBatchB=1, transB=1>(x, x)",
        "Gelu(x)",
        "BiasGelu(x, row)",
        "FastGelu(x, row)",
        "QuickGelu(x)",
    ],
)
def test_fused_operators(tmp_path, call):
    check_node(tmp_path, call, tensors(x=(2, 3, 4, 5)), **tensors(w=(3, 3, 3, 3), b=(3,), row=(5,)))


def test_fused_gemm(tmp_path):
    call = 'FusedGemm<activation="LeakyRelu", activation_alpha=0.2, alpha=2.0, transB=1>(x, w, b)'
    check_node(tmp_path, call, tensors(x=(2, 5)), **tensors(w=(3, 5), b=(3,)))


def test_an_unknown_activation_is_refused(tmp_path):
    assert "'Cube'" in refusal(node('FusedGemm<activation="Cube">(x, x)', tensors(x=(2, 2))), tmp_path)


@pytest.mark.parametrize(
    "call", ["SkipLayerNormalization(x, skip, g, b, c)", "SkipSimplifiedLayerNormalization<epsilon=0.1>(x, skip, g, c)"]
)
def test_skip_normalizations(tmp_path, call):
    check_node(tmp_path, call, tensors(x=(2, 3, 8), skip=(3, 8)), "y, , , sum", **tensors(g=(8,), b=(8,), c=(8,)))


def test_the_default_domain_normalizations_of_old_opsets(tmp_path):
    text = "(float[N,8] x) => (float[N,8] y) { a = LayerNormalization(x, g, b) y = SimplifiedLayerNormalization(a, g) }"
    check(model(text, 12, **tensors(g=(8,), b=(8,))), tmp_path)


@pytest.mark.parametrize("rest", ["ids, words, places, kinds, g, b, mask", ", words, places, , g, b, mask, ids"])
def test_embed_layer_normalization(tmp_path, rest):
    inputs = {"ids": ints([[1, 0, 2], [3, 3, 1]]), "mask": ints([[1, 1, 0], [1, 1, 1]])}
    weights = tensors(words=(4, 8), places=(5, 8), kinds=(4, 8), g=(8,), b=(8,))
    check_node(tmp_path, f"EmbedLayerNormalization(ids, {rest})", inputs, "y, lengths, sum", **weights)


# Attention


@pytest.mark.parametrize(
    "mask",
    [
        ints([2, 3]),
        ints([3, 2, 1, 0]),
        ints([[1, 1, 0], [1, 0, 1]]),
        levels(2, 3, 3, high=1, dtype=np.int32) | ints([1, 0, 0]),
    ],
)
def test_attention_masks(tmp_path, mask):
    call = "Attention<num_heads=2, qkv_hidden_sizes=[8,8,4]>(x, w, b, mask, , bias)"
    check_node(tmp_path, call, tensors(x=(2, 3, 8), bias=(1, 2, 3, 3)) | {"mask": mask}, **tensors(w=(8, 20), b=(20,)))


@pytest.mark.parametrize("past", [0, 2])
def test_unidirectional_attention_with_a_past(tmp_path, past):
    call = "Attention<num_heads=2, unidirectional=1, scale=0.2>(x, w, b, , past)"
    inputs = tensors(x=(2, 3, 8), past=(2, 2, 2, past, 4))
    check_node(tmp_path, call, inputs, "y, present", **tensors(w=(8, 24), b=(24,)))


@pytest.mark.parametrize(
    "operator",
    [
        "Attention<num_heads=2, unidirectional=1>(x, w, b, mask)",
        "MultiHeadAttention<num_heads=2, unidirectional=1>(x, x, x, b, mask)",
    ],
)
def test_causal_attention_with_left_padding(tmp_path, operator):
    inputs = {"x": noise(2, 3, 8), "mask": ints([[0, 1, 1], [1, 1, 1]])}
    check_node(tmp_path, operator, inputs, **tensors(w=(8, 24), b=(24,)))


def test_multi_head_attention_with_a_past(tmp_path):
    call = "MultiHeadAttention<num_heads=2, unidirectional=1>(q, k, v, b, , , past_k, past_v)"
    inputs = tensors(q=(2, 3, 8), k=(2, 3, 8), v=(2, 3, 8), past_k=(2, 2, 2, 4), past_v=(2, 2, 2, 4))
    check_node(tmp_path, call, inputs, "y, keys, values", b=noise(24))


@pytest.mark.parametrize(("key", "value"), [((2, 5, 8), (2, 5, 6)), ((2, 2, 5, 4), (2, 2, 5, 4))])
def test_multi_head_cross_attention(tmp_path, key, value):
    inputs = tensors(q=(2, 3, 8), k=key, v=value) | {"mask": ints([4, 5])}
    check_node(
        tmp_path, "MultiHeadAttention<num_heads=2>(q, k, v, b, mask)", inputs, b=noise(22 if len(key) == 3 else 24)
    )


def check_grouped(folder, attributes, operands, *, tokens=3, slots=4, totals=(7,)):
    batch = len(totals)
    inputs = tensors(q=(batch, tokens, 64), k=(batch, tokens, 32), v=(batch, tokens, 32), qkv=(batch, tokens, 128))
    inputs |= tensors(past_k=(batch, 2, slots, 16), past_v=(batch, 2, slots, 16), bias=(1, 4, tokens, max(totals)))
    inputs |= {"last": ints(totals) - 1, "total": ints(max(totals))}
    call = f"GroupQueryAttention<num_heads=4, kv_num_heads=2, {attributes}>({operands})"
    check_node(folder, call, inputs, "y, keys, values", **tensors(cos=(12, 8), sin=(12, 8), sink=(4,)))


GROUPED = "q, k, v, past_k, past_v, last, total"


@pytest.mark.parametrize(
    "step",
    [
        {"slots": 0, "totals": (3, 3)},
        {"slots": 4, "totals": (7,)},
        {"slots": 10, "totals": (5,)},
        {"tokens": 1, "slots": 6, "totals": (7, 4)},
    ],
)
def test_group_query_attention_keeps_its_cache(tmp_path, step):
    check_grouped(tmp_path, "do_rotary=1", f"{GROUPED}, cos, sin", **step)


@pytest.mark.parametrize(
    ("attributes", "operands"),
    [
        ("do_rotary=1, rotary_interleaved=1", "qkv, , , past_k, past_v, last, total, cos, sin"),
        ("local_window_size=2", GROUPED),
        ("softcap=1.5, scale=0.4", f"{GROUPED}, , , , bias"),
        ("smooth_softmax=1", GROUPED),
        ("scale=0.1", f"{GROUPED}, , , , , sink"),
    ],
)
def test_group_query_attention_options(tmp_path, attributes, operands):
    check_grouped(tmp_path, attributes, operands)


@pytest.mark.parametrize(
    ("attributes", "shape", "places"),
    [
        ("interleaved=0", (2, 3, 16), [2]),
        ("interleaved=1", (2, 2, 3, 8), [[0, 1, 2], [5, 3, 4]]),
        ("num_heads=1, rotary_embedding_dim=8", (2, 3, 16), [[0, 1, 2], [5, 3, 4]]),
    ],
)
def test_rotary_embedding(tmp_path, attributes, shape, places):
    inputs = {"x": noise(*shape), "places": np.array(places)}
    check_node(
        tmp_path, f"RotaryEmbedding<{attributes}>(x, places, cos, sin)", inputs, **tensors(cos=(6, 4), sin=(6, 4))
    )


# Quantised operators

GRIDS = {"s": f32(0.0317), "t": f32(0.0713), "fine": f32(1 / 256), "z": np.uint8(121), "zero": np.uint8(0)}


@pytest.mark.parametrize(
    "call",
    [
        "QLinearAdd(x, s, z, row, t, zero, t, z)",
        "QLinearMul(x, s, z, row, fine, z, t, z)",
        "QLinearSigmoid(x, s, z, fine, zero)",
        "QLinearLeakyRelu<alpha=0.2>(x, s, z, t, z)",
        "QLinearSoftmax<opset=13, axis=1>(x, s, z, fine, zero)",
        "QLinearConcat<axis=1>(t, z, x, s, z, x, t, z)",
        "QLinearWhere(flags, x, s, z, row, t, zero, t, z)",
        "QLinearGlobalAveragePool<channels_last=1>(x, s, z, t, z)",
        "QLinearAveragePool<kernel_shape=[2,3], pads=[1,1,0,0]>(x, s, z, t, z)",
    ],
)
def test_qlinear_operators(tmp_path, call):
    check_node(tmp_path, call, {"x": levels(2, 3, 4, 5)}, kind="uint8", row=levels(5), flags=noise(5) > 0, **GRIDS)


@pytest.mark.parametrize(("output", "kind"), [("", "float"), (", t, z", "uint8")])
def test_qgemm(tmp_path, output, kind):
    weights = {"w": levels(4, 8, low=-63, high=63, dtype=np.int8), "ws": abs(noise(4)) / 50, "w0": np.zeros(4, np.int8)}
    call = f"QGemm<transB=1, alpha=0.5>(x, s, z, w, ws, w0, bias{output})"
    check_node(tmp_path, call, {"x": levels(3, 8)}, kind=kind, bias=levels(4, dtype=np.int32), **weights, **GRIDS)


@pytest.mark.parametrize(
    "call",
    [
        "DynamicQuantizeMatMul(x, w, ws, w0, b)",
        "MatMulIntegerToFloat(q, w, s, ws, z, w0, b)",
        "QAttention<num_heads=2>(q, w, b, s, ws, , z, w0)",
    ],
)
def test_dynamically_quantised_products(tmp_path, call):
    weights = {"w": levels(8, 12), "ws": abs(noise(12)) / 500, "w0": levels(12), "b": noise(12)}
    check_node(tmp_path, call, {"x": noise(2, 3, 8), "q": levels(2, 3, 8)}, **weights, **GRIDS)


@pytest.mark.parametrize("grid", [(2,), (2, 16)])
def test_dynamically_quantised_lstm(tmp_path, grid):
    weights = {
        "w": levels(2, 5, 16),
        "r": levels(2, 4, 16),
        "s": abs(noise(*grid)) / 200,
        "z": np.full(grid, 128, np.uint8),
    }
    call = 'DynamicQuantizeLSTM<hidden_size=4, direction="bidirectional">(x, w, r, b, , , , , s, z, s, z)'
    check_node(tmp_path, call, tensors(x=(3, 2, 5)), "y, h, c", b=noise(2, 32), **weights)


@pytest.mark.parametrize(
    ("bits", "depth", "rest"),
    [
        (4, 48, ""),
        (4, 48, ", packed, , b"),
        (4, 40, ", packed"),
        (4, 48, ", real"),
        (8, 48, ", packed"),
    ],
)
def test_matmul_n_bits(tmp_path, bits, depth, rest):
    weights = {"w": levels(6, 3, 2 * bits), "s": noise(18) / 20, "packed": levels(6 * (2 if bits == 4 else 3))}
    weights |= {"real": noise(18, seed=1), "b": noise(6)}
    call = f"MatMulNBits<K={depth}, N=6, bits={bits}, block_size=16>(x, w, s{rest})"
    check_node(tmp_path, call, tensors(x=(2, 3, depth)), **weights)


@pytest.mark.parametrize("kind", ["UINT8", "UINT4", "INT4"])
@pytest.mark.parametrize("rest", ["", ", z"])
def test_gather_block_quantized(tmp_path, kind, rest):
    dtype = onnx.helper.tensor_dtype_to_np_dtype(getattr(onnx.TensorProto, kind))
    packed = {"w": levels(5, 16), "z": levels(5, 1)}
    weights = (
        packed
        if kind == "UINT8"
        else {"w": levels(5, 32, high=7).astype(dtype), "z": levels(5, 2, high=7).astype(dtype)}
    )
    call = f"GatherBlockQuantized<block_size=16>(w, ids, s{rest})"
    check_node(tmp_path, call, {"ids": np.array([[4, 0], [-2, 1]])}, s=noise(5, 2), **weights)


def test_the_last_query_of_unidirectional_attention_sees_every_key(tmp_path):
    call = "MultiHeadAttention<num_heads=2, unidirectional=1>(q, k, v)"
    check_node(tmp_path, call, tensors(q=(1, 3, 8), k=(1, 5, 8), v=(1, 5, 8)))


def test_a_mask_with_offsets_holds_only_the_ends_of_the_rows(tmp_path):
    inputs = tensors(q=(2, 3, 8), k=(2, 3, 8), v=(2, 3, 8)) | {"m": ints([3, 2, 0, 3, 6, 0, 3, 6])}
    check_node(tmp_path, 'MultiHeadAttention<num_heads=2>(q, k, v, "", m)', inputs)


def test_a_first_prompt_counts_on_from_its_first_position(tmp_path):
    call = 'GroupQueryAttention<num_heads=2, kv_num_heads=1, do_rotary=1>(q, k, v, "", "", last, total, c, s, at)'
    inputs = tensors(q=(1, 3, 32), k=(1, 3, 16), v=(1, 3, 16)) | {"at": np.int64([[2, 5, 6]])}
    tables = {"c": noise(12, 8), "s": noise(12, 8, seed=1), "last": ints([2]), "total": ints(3)}
    check_node(tmp_path, call, inputs, "y, keys, values", **tables)


def test_rotary_tables_that_are_wider_than_the_rotation(tmp_path):
    call = "RotaryEmbedding<num_heads=2, rotary_embedding_dim=4>(x, at, c, s)"
    check_node(
        tmp_path, call, tensors(x=(1, 3, 16)) | {"at": np.int64([[1, 4, 2]])}, c=noise(6, 4), s=noise(6, 4, seed=1)
    )


@pytest.mark.parametrize("pads", [[0, 0], [1, 1], [0, 1]])
def test_a_quantised_average_counts_its_overhang(tmp_path, pads):
    call = f"QLinearAveragePool<kernel_shape=[3], strides=[2], ceil_mode=1, count_include_pad=1, pads={pads}>"
    check_node(tmp_path, call + "(x, s, z, t, z)", {"x": levels(1, 2, 6)}, kind="uint8", **GRIDS)


# Experts, hybrid layers and aliases


@pytest.mark.parametrize(
    ("settings", "rows"),
    [
        ('activation_type="relu"', 6),
        ('activation_type="gelu", normalize_routing_weights=1', 6),
        ('activation_type="silu"', 6),
        ('activation_type="swiglu", swiglu_fusion=1, swiglu_limit=2.0, activation_alpha=1.7, activation_beta=1.0', 12),
    ],
)
def test_mixture_of_experts(settings, rows, tmp_path):
    weights = tensors(up=(4, rows, 8), up_bias=(4, rows), down=(4, 8, 6), down_bias=(4, 8))
    call = f"MoE<k=2, {settings}>(x, scores, up, up_bias, down, down_bias)"
    check_node(tmp_path, call, tensors(x=(5, 8), scores=(5, 4)), **weights)


@pytest.mark.parametrize("normalizes", [0, 1])
@pytest.mark.parametrize("bits", [4, 8])
def test_quantised_experts(bits, normalizes, tmp_path):
    weights = {"up": levels(4, 64, 32 * bits // 8), "down": levels(4, 32, 32 * bits // 8)}
    weights |= {name: np.abs(array) / 2**bits for name, array in tensors(up_scale=(4, 64), down_scale=(4, 32)).items()}
    settings = (
        f'expert_weight_bits={bits}, normalize_routing_weights={normalizes}, activation_type="swiglu", swiglu_fusion=1'
    )
    call = f"QMoE<k=2, {settings}>(x, scores, up, up_scale, , down, down_scale)"
    check_node(tmp_path, call, tensors(x=(5, 32), scores=(5, 4)), **weights)


@pytest.mark.parametrize(
    ("call", "shapes"),
    [
        ('CDist<metric="euclidean">(a, b)', {"a": (5, 3), "b": (4, 3)}),
        ('CDist<metric="sqeuclidean">(a, b)', {"a": (5, 3), "b": (4, 3)}),
        ("TransposeMatMul<transA=1, alpha=0.5>(a, b)", {"a": (3, 5), "b": (3, 4)}),
        ("Trilu<upper=0>(a)", {"a": (4, 5)}),
        ("GridSample(a, b)", {"a": (1, 2, 4, 5), "b": (1, 3, 3, 2)}),
    ],
)
def test_small_operators(call, shapes, tmp_path):
    check_node(tmp_path, call, tensors(**shapes))


@pytest.mark.parametrize("layout", [0, 1])
def test_multimodal_rotation(layout, tmp_path):
    call = f"MRotaryEmbedding<mrope_section=[2,1,1], mrope_layout={layout}, num_heads=2>(x, places, cos, sin)"
    inputs = tensors(x=(2, 3, 16)) | {"places": levels(3, 2, 3, high=9, dtype=np.int64)}
    check_node(tmp_path, call, inputs, **tensors(cos=(10, 4), sin=(10, 4)))


@pytest.mark.parametrize("rule", ["linear", "gated", "delta", "gated_delta"])
def test_linear_attention(rule, tmp_path):
    inputs = {
        name: array / 3 for name, array in tensors(q=(2, 3, 16), k=(2, 3, 8), v=(2, 3, 6), past=(2, 2, 4, 3)).items()
    }
    inputs |= {"decay": -np.abs(noise(2, 3, 2))} if "gated" in rule else {}
    inputs |= {"rate": np.abs(noise(2, 3, 2, seed=1))} if "delta" in rule else {}
    gates = f"{'decay' * ('gated' in rule)}, {'rate' * ('delta' in rule)}".rstrip(", ")
    operands = f"q, k, v, past, {gates}".rstrip(", ")
    call = f'LinearAttention<q_num_heads=4, kv_num_heads=2, update_rule="{rule}">({operands})'
    check_node(tmp_path, call, inputs, "y, present")


def test_gated_delta_net(tmp_path):
    inputs = tensors(q=(2, 3, 2, 4), k=(2, 3, 2, 4), v=(2, 3, 2, 6), decay=(2, 3, 2), rate=(2, 3, 2), past=(2, 2, 6, 4))
    settings = 'qk_l2_norm=1, gate_activation="qwen", beta_activation="sigmoid"'
    call = f"GatedDeltaNet<{settings}>(q, k, v, , decay, rate, past, a, bias)"
    proto = node(call, inputs, "y, present", **tensors(a=(2,), bias=(2,)))
    check(proto, tmp_path, *shapes_flag(inputs), feed=inputs)


def silu(x):
    return x / (1 + np.exp(-x))


def group_norm(x, scale, shift):
    groups = x.reshape(2, -1, 2, 3)
    centred = groups - groups.mean((1, 3), keepdims=True)
    return (centred / np.sqrt(centred.var((1, 3), keepdims=True) + 1e-5)).reshape(x.shape) * scale + shift


def gelu(x):
    return run_onnxruntime(model("(float[?,?,?] x) => (float[?,?,?] y) { y = Gelu(x) }", 20), {"x": x})[0]


# ONNX Runtime has no CPU kernel for these, so the formulas of their schemas give the expected values.
@pytest.mark.parametrize(
    ("call", "shapes", "formula"),
    [
        ("BiasAdd(x, b, skip)", {"x": (2, 3, 6), "b": (6,), "skip": (2, 3, 6)}, lambda x, b, skip: x + b + skip),
        (
            "BiasSplitGelu(x, b)",
            {"x": (2, 3, 6), "b": (6,)},
            lambda x, b: (x + b)[..., :3] * gelu((x + b)[..., 3:].copy()),
        ),
        (
            "GroupNorm<groups=2, activation=1>(x, g, b)",
            {"x": (2, 4, 5, 6), "g": (6,), "b": (6,)},
            lambda *x: silu(group_norm(*x)),
        ),
        (
            "SkipGroupNorm<groups=2, activation=0>(x, g, b, skip, bias)",
            {"x": (2, 4, 5, 6), "g": (6,), "b": (6,), "skip": (2, 6), "bias": (6,)},
            lambda x, g, b, skip, bias: group_norm(x + skip[:, None, None] + bias, g, b),
        ),
        ("NhwcConv<kernel_shape=[1,1]>(x, w)", {"x": (2, 4, 5, 6), "w": (3, 1, 1, 6)}, lambda x, w: x @ w[:, 0, 0].T),
    ],
)
def test_operators_of_diffusion_models(call, shapes, formula, tmp_path):
    (name, x), *weights = tensors(**shapes).items()
    want = formula(x, *(array for _, array in weights))
    check(node(call, {name: x}, **dict(weights)), tmp_path, feed={name: x}, want=[want.astype(f32)])
