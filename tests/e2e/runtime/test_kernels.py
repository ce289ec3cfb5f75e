"""The heavy kernels against ONNX Runtime, at sizes that cross their blocks, in the vector and the portable code."""

import numpy as np
import pytest
from harness import assert_same, convert, model, noise, random_feed, run_builtin, run_onnxruntime


@pytest.fixture(params=["vector", "portable"])
def agrees(request, monkeypatch, tmp_path):
    if request.param == "portable":
        monkeypatch.setenv("ONNX2IR_PORTABLE_KERNELS", "1")

    def compare(node, shape, **weights):
        open_shape = ",".join("?" * len(shape))
        proto = model(f"(float{list(shape)} x) => (float[{open_shape}] y) {{ {node} }}", opset=19, **weights)
        proto.graph.output[0].type.tensor_type.ClearField("shape")
        feed = random_feed(proto)
        assert_same(run_builtin(convert(proto, tmp_path), feed), run_onnxruntime(proto, feed), atol=3e-4)

    return compare


@pytest.mark.parametrize(
    ("shape", "weights", "attributes"),
    [
        ((2, 33, 19, 23), (13, 33, 3, 3), "pads = [1, 1, 1, 1]"),
        ((1, 300, 15, 17), (7, 300, 1, 1), "group = 1"),
        ((1, 4, 9, 9), (5, 4, 1, 1), "strides = [2, 2], pads = [1, 0, 0, 1]"),
        ((2, 6, 11, 37), (6, 1, 3, 3), "group = 6, pads = [1, 1, 1, 1]"),
        ((2, 6, 12, 37), (6, 1, 5, 3), "group = 6, strides = [2, 2], pads = [0, 1, 2, 0]"),
        ((1, 3, 9, 20), (3, 1, 2, 3), "group = 3, strides = [1, 3], dilations = [3, 2], pads = [4, 5, 0, 1]"),
        ((1, 3, 8, 8), (6, 1, 3, 3), 'group = 3, auto_pad = "SAME_LOWER", strides = [2, 2]'),
        ((1, 80, 700), (8, 40, 7), "group = 2, strides = [3], dilations = [2], pads = [20, 3]"),
        ((2, 2, 50), (2, 1, 4), "group = 2, pads = [3, 0]"),
        ((1, 2, 5, 6, 7), (4, 2, 2, 3, 2), "strides = [2, 1, 2], pads = [1, 0, 1, 0, 2, 1]"),
        ((1, 2, 5, 6, 7), (2, 1, 2, 3, 2), "group = 2, strides = [2, 1, 2], pads = [1, 0, 1, 0, 2, 1]"),
    ],
)
def test_convolution(agrees, shape, weights, attributes):
    agrees(f"y = Conv<{attributes}>(x, w, b)", shape, w=noise(*weights), b=noise(weights[0]))


@pytest.mark.parametrize(
    ("shape", "weights", "attributes"),
    [
        ((2, 10, 17, 19), (10, 40, 3, 3), "strides = [2, 2], pads = [1, 0, 1, 1], output_padding = [1, 0]"),
        ((1, 4, 9), (4, 3, 2), "group = 2, strides = [3], dilations = [2]"),
    ],
)
def test_deconvolution(agrees, shape, weights, attributes):
    agrees(f"y = ConvTranspose<{attributes}>(x, w)", shape, w=noise(*weights))


@pytest.mark.parametrize(("rows", "depth", "columns"), [(1, 70, 9), (13, 300, 250), (5, 3, 1), (7, 1, 25)])
@pytest.mark.parametrize(("flip_a", "flip_b"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_matrix_product(agrees, rows, depth, columns, flip_a, flip_b):
    weights = noise(columns, depth) if flip_b else noise(depth, columns)
    shape = (depth, rows) if flip_a else (rows, depth)
    agrees(f"y = Gemm<transA = {flip_a}, transB = {flip_b}>(x, w, b)", shape, w=weights, b=noise(columns))


@pytest.mark.parametrize(("left", "right"), [((2, 1, 5, 4), (3, 4, 6)), ((4,), (3, 4, 6)), ((2, 5, 4), (4,))])
def test_broadcast_matrix_product(agrees, left, right):
    agrees("y = MatMul(x, w)", left, w=noise(*right))


@pytest.mark.parametrize(
    "node",
    [
        "MaxPool<kernel_shape = [3, 2], strides = [2, 3], pads = [1, 1, 0, 1], ceil_mode = 1>",
        "MaxPool<kernel_shape = [2, 2], dilations = [2, 3]>",
        "AveragePool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]>",
        "AveragePool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1], count_include_pad = 1>",
        "LRN<size = 3, alpha = 0.5>",
        "Softmax<axis = 1>",
    ],
)
def test_windows_and_normalisation(agrees, node):
    agrees(f"y = {node}(x)", (2, 5, 10, 21))


def test_cast_to_half_and_back(agrees):
    agrees("h = Cast<to = 10>(x) y = Cast<to = 1>(h)", (3, 21))


def test_factor_per_row(agrees):
    agrees("y = Mul(x, w)", (5, 37), w=np.arange(5, dtype=np.float32).reshape(5, 1))
