"""Quantised models: exact rounding, small weights, and integer kernels in OpenVINO."""

import numpy as np
import onnx
import pytest
from harness import (
    CORE,
    assert_same,
    check,
    convert,
    model,
    noise,
    onnx2ir,
    random_feed,
    refusal,
    run_builtin,
    run_onnxruntime,
    save,
)
from onnx import TensorProto
from onnx.reference import ReferenceEvaluator

f32 = np.float32


def dtype_of(kind):
    return onnx.helper.tensor_dtype_to_np_dtype(getattr(TensorProto, kind))


def levels(*shape, low=-63, high=63, dtype=np.int8):
    return np.random.default_rng(shape).integers(low, high + 1, shape).astype(dtype)


def scales(*shape):
    return (abs(noise(*shape)) + 0.5) / 64


def executed(xml):
    """The kinds of node that OpenVINO runs, with their precisions."""
    compiled = CORE.compile_model(str(xml), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    notes = (node.get_rt_info() for node in compiled.get_runtime_model().get_ops())
    return {(note["layerType"].astype(str), note["runtimePrecision"].astype(str)) for note in notes}


def stored_bytes(folder):
    return (folder / "model.bin").stat().st_size


# Rounding


@pytest.mark.parametrize("kind", ["UINT8", "INT8", "UINT16", "INT16"])
@pytest.mark.parametrize("scale", [2, 0.1, 7])
def test_halves_round_to_even_before_the_zero_point(tmp_path, kind, scale):
    proto = model(
        f"(float[N] x) => ({kind.lower()}[N] y) {{ y = QuantizeLinear(x, s, z) }}",
        21,
        s=f32(scale),
        z=np.array(3, dtype_of(kind)),
    )
    x = np.append(np.arange(-300, 600) / 2 * scale, [1e9, -1e9]).astype(f32)
    check(proto, tmp_path, feed={"x": x})


@pytest.mark.parametrize("kind", ["UINT4", "INT4", "INT8", "UINT16", "FLOAT8E4M3FN", "FLOAT8E5M2", "FLOAT4E2M1"])
@pytest.mark.parametrize(
    ("attributes", "shape"),
    [("axis=1", ()), ("axis=-2", (6,)), ("block_size=3", (2, 2, 4)), ("block_size=4", (2, 2, 4))],
)
def test_a_round_trip_keeps_its_rounding(tmp_path, kind, attributes, shape):
    proto = model(
        f"""(float[2,6,4] x) => (float[2,6,4] y) {{
            q = QuantizeLinear<{attributes}>(x, s, z) y = DequantizeLinear<{attributes}>(q, s, z) }}""",
        23,
        s=scales(*shape) * 8,
        z=levels(*shape, low=0, high=0 if "FLOAT" in kind else 5).astype(dtype_of(kind)),
    )
    feed = {"x": noise(2, 6, 4) * np.array([0.1, 1, 10, 100], f32)}
    check(proto, tmp_path, feed=feed, want=ReferenceEvaluator(proto).run(None, feed), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("x", [noise(40, 50), abs(noise(4, 5)), -abs(noise(4, 5)), np.zeros((2, 3), f32)])
def test_dynamic_quantization(tmp_path, x):
    proto = model("(float[N,M] x) => (uint8[N,M] y, float s, uint8 z) { y, s, z = DynamicQuantizeLinear(x) }")
    check(proto, tmp_path, feed={"x": x}, rtol=1e-6, atol=0)


@pytest.mark.parametrize("depth", [8, 3001])
def test_integer_products_are_exact_beyond_single_precision(tmp_path, depth):
    weights = levels(depth, 3, low=200, high=255, dtype=np.uint8)
    proto = model(
        "(uint8[N,K] x) => (int32[N,3] y) { y = MatMulInteger(x, w, x0, w0) }",
        w=weights,
        x0=np.uint8(1),
        w0=np.array([0, 1, 2], np.uint8),
    )
    x = levels(4, depth, low=200, high=255, dtype=np.uint8)
    check(proto, tmp_path, feed={"x": x}, want=[(x.astype(np.int32) - 1) @ (weights - np.arange(3, dtype=np.int32))])


def test_integer_convolution_pads_with_the_zero_point(tmp_path):
    proto = model(
        "(uint8[1,64,4,4] x) => (int32[1,2,4,4] y) { y = ConvInteger<pads=[1,1,1,1]>(x, w, x0) }",
        w=levels(2, 64, 3, 3, low=200, high=255, dtype=np.uint8),
        x0=np.uint8(9),
    )
    check(proto, tmp_path, feed={"x": levels(1, 64, 4, 4, low=200, high=255, dtype=np.uint8)})


# Weights


def convolution(weights, x_scale=0.03, x_zero=120):
    channels = len(weights)
    return model(
        f"""(float[1,8,6,6] x) => (float[1,{channels},6,6] y) {{
            xq = QuantizeLinear(x, xs, x0) xr = DequantizeLinear(xq, xs, x0)
            wr = DequantizeLinear<axis=0>(w, ws, w0) br = DequantizeLinear<axis=0>(bias, bs)
            c = Conv<pads=[1,1,1,1], group={8 // weights.shape[1]}>(xr, wr, br)
            yq = QuantizeLinear(c, ys, y0) y = DequantizeLinear(yq, ys, y0) }}""",
        xs=f32(x_scale),
        x0=np.uint8(x_zero),
        w=weights,
        ws=scales(channels),
        w0=np.zeros(channels, np.int8),
        bias=levels(channels, dtype=np.int32) * 20,
        bs=scales(channels) * f32(x_scale),
        ys=f32(0.3),
        y0=np.uint8(101),
    )


@pytest.mark.parametrize("shape", [(16, 8, 3, 3), (128, 8, 3, 3), (8, 1, 3, 3)])
def test_a_qdq_convolution_runs_in_integers(tmp_path, shape):
    weights = levels(*shape)
    assert check(convolution(weights), tmp_path)["FakeQuantize"] == 2
    assert ("Convolution", "u8") in executed(tmp_path / "model.xml")
    assert stored_bytes(tmp_path) < weights.nbytes + 8 * len(weights) + 200


def test_halves_that_fake_quantize_would_misround_are_rounded_exactly(tmp_path):
    proto = convolution(levels(16, 8, 3, 3), x_scale=0.5, x_zero=121)
    assert check(proto, tmp_path, feed={"x": levels(1, 8, 6, 6, low=-9, high=9, dtype=f32) / 4})["FakeQuantize"] == 1


@pytest.mark.parametrize(("high", "warns"), [(63, False), (127, True)])
def test_weights_that_can_saturate_draw_a_warning(tmp_path, high, warns):
    path = save(convolution(levels(16, 8, 3, 3, high=high)), tmp_path)
    assert ("VNNI" in onnx2ir(path, "-o", tmp_path / "model.xml").stderr) == warns


def test_ir_v7_rounds_exactly(tmp_path):
    proto = convolution(levels(16, 8, 3, 3))
    feed = random_feed(proto)
    assert_same(run_builtin(convert(proto, tmp_path, "--ir-version", "7"), feed), run_onnxruntime(proto, feed))


def test_qlinear_operators_run_in_integers(tmp_path):
    proto = model(
        """(float[1,8,4,4] x) => (float[16,5] y) {
            q = QuantizeLinear(x, s, z) c = QLinearConv(q, s, z, w, ws, w0, t, z, bias)
            rows = Reshape(c, shape) m = QLinearMatMul(rows, t, z, v, vs, w0, u, z) y = DequantizeLinear(m, u, z) }""",
        s=f32(0.031),
        t=f32(0.093),
        u=f32(0.37),
        z=np.uint8(128),
        w=levels(16, 8, 1, 1),
        ws=scales(16),
        w0=np.int8(0),
        bias=levels(16, dtype=np.int32),
        shape=[16, 16],
        v=levels(16, 5),
        vs=f32(0.017),
    )
    check(proto, tmp_path)
    assert {("Convolution", "u8"), ("FullyConnected", "u8")} <= executed(tmp_path / "model.xml")


def test_a_constant_image_below_its_zero_point(tmp_path):
    proto = model(
        "() => (uint8[1,2,4,4] y) { y = QLinearConv(x, s, z, w, s, w0, t, z) }",
        x=levels(1, 3, 4, 4, low=0, high=255, dtype=np.uint8),
        w=levels(2, 3, 1, 1),
        s=f32(0.013),
        t=f32(0.021),
        z=np.uint8(132),
        w0=np.int8(0),
    )
    check(proto, tmp_path)


def test_float_weights_of_a_trained_quantiser_are_stored_as_levels(tmp_path):
    weights = noise(100, 100)
    proto = model(
        """(float[2,100] x) => (float[2,100] y) {
            q = QuantizeLinear(w, s, z) r = DequantizeLinear(q, s, z) y = MatMul(x, r) }""",
        w=weights,
        s=scales(100),
        z=np.zeros(100, np.int8),
    )
    check(proto, tmp_path)
    assert stored_bytes(tmp_path) < weights.size * 1.1


def test_dynamically_quantised_weights_stay_bytes(tmp_path):
    weights = levels(400, 50)
    proto = model(
        """(float[N,400] x) => (float[N,50] y) {
            q, s, z = DynamicQuantizeLinear(x) p = MatMulInteger(q, w, z) f = Cast<to=1>(p)
            both = Mul(s, ws) y = Mul(f, both) }""",
        w=weights,
        ws=scales(50),
    )
    assert check(proto, tmp_path)["MatMul"] == 1
    assert stored_bytes(tmp_path) < weights.nbytes * 1.05


@pytest.mark.parametrize("element", ["float", "float16"])
def test_four_bit_blocks_stay_compressed(tmp_path, element):
    kind = dtype_of(element.upper())
    proto = model(
        f"""({element}[N,256] x) => ({element}[N,64] y) {{
            r = DequantizeLinear<axis=1, block_size=32>(w, s, z) y = Gemm<transB=1>(x, r) }}""",
        21,
        w=levels(64, 256, low=0, high=15).astype(dtype_of("UINT4")),
        s=scales(64, 8).astype(kind),
        z=levels(64, 8, low=0, high=15).astype(dtype_of("UINT4")),
    )
    feed = random_feed(proto)
    tolerance = {"rtol": 1e-2, "atol": 1e-2} if element == "float16" else {}
    check(proto, tmp_path, feed=feed, want=ReferenceEvaluator(proto).run(None, feed), **tolerance)
    assert stored_bytes(tmp_path) < 64 * 256 / 2 + 64 * 8 * (kind.itemsize + 0.5) + 100
    assert ("FullyConnected", "u4") in executed(tmp_path / "model.xml")
    # The values above show this only on a processor with VNNI.
    assert CORE.compile_model(tmp_path / "model.xml", "CPU").get_property("DYNAMIC_QUANTIZATION_GROUP_SIZE") == 0


@pytest.mark.parametrize("kind", ["INT4", "UINT8"])
@pytest.mark.parametrize(
    ("attributes", "grid"),
    [
        ("axis=0", (36,)),
        ("axis=0, block_size=6", (6, 8)),
        ("axis=0, block_size=16", (3, 8)),
        ("axis=1, block_size=2", (36, 4)),
        ("axis=1, block_size=1", (36, 8)),
    ],
)
def test_grids_that_the_compressed_kernel_would_misread(tmp_path, kind, attributes, grid):
    proto = model(
        f"(float[N,36] x) => (float[N,8] y) {{ r = DequantizeLinear<{attributes}>(w, s) y = MatMul(x, r) }}",
        21,
        w=levels(36, 8, low=0, high=7).astype(dtype_of(kind)),
        s=scales(*grid),
    )
    feed = random_feed(proto)
    check(proto, tmp_path, feed=feed, want=ReferenceEvaluator(proto).run(None, feed))


@pytest.mark.parametrize("reader", ["Gemm<transB=1>(x, r)", "Gather(r, rows)"])
@pytest.mark.parametrize(("block", "grid"), [(0, (384,)), (48, (6, 8)), (128, (6, 3))])
def test_grids_along_the_rows_of_a_table(tmp_path, reader, block, grid):
    proto = model(
        f"""(float[N,384] x, int64[N] rows) => (float[N,?] y) {{
            r = DequantizeLinear<axis=1, block_size={block}>(w, s) y = {reader} }}""",
        21,
        w=levels(6, 384, low=0, high=15).astype(dtype_of("UINT4")),
        s=scales(*grid),
    )
    feed = {"x": noise(3, 384), "rows": np.array([5, 0, -2])}
    counts = check(proto, tmp_path, feed=feed, want=ReferenceEvaluator(proto).run(None, feed))
    assert counts["PReLU"] == (block != 128)


def test_scales_that_do_not_fit_are_refused(tmp_path):
    proto = model("(int8[2,3] x) => (float[2,3] y) { y = DequantizeLinear(x, s) }", s=scales(4))
    assert "broadcast" in refusal(proto, tmp_path)


@pytest.mark.parametrize(("count", "is_warned_of"), [(2, False), (5, True)])
def test_much_dynamic_quantisation_is_warned_of(count, is_warned_of, tmp_path):
    steps = (
        f"q{i}, s{i}, z{i} = DynamicQuantizeLinear(x{i}) x{i + 1} = DequantizeLinear(q{i}, s{i}, z{i})"
        for i in range(count)
    )
    proto = model(f"(float[8] x0) => (x{count}) {{ {' '.join(steps)} }}")
    assert ("quantise dynamically" in onnx2ir(save(proto, tmp_path), "-o", tmp_path).stderr) == is_warned_of
