"""The passes from ONNX to OpenVINO, and on the command line. Each has its own tests in tests/converter/passes."""

import re

import numpy as np
import pytest
from harness import check, model, noise, onnx2ir, save


def normalized(node, channels, **weights):
    """`node` on x[N,4,6,6], and then a BatchNormalization."""
    statistics = {name: noise(channels, seed=name) for name in "gbm"} | {"v": abs(noise(channels)) + 1}
    nodes = f"c = {node} y = BatchNormalization(c, g, b, m, v)"
    return model(f"(float[N,4,6,6] x) => (float[?,?,?,?] y) {{ {nodes} }}", **weights, **statistics)


def summary(proto, folder, *flags):
    """How often each pass acted, as the command reports it."""
    line = re.search("Optimised.*", onnx2ir(save(proto, folder), "-o", folder, *flags).stdout)[0]
    return {name: int(times) for name, times in re.findall(r"([a-z-]+) (\d+)", line)}


# These weights are large enough to be scaled only as the .bin is written.
@pytest.mark.parametrize(
    "proto",
    [
        normalized("Conv<group=2>(x, w, k)", 600, w=noise(600, 2, 3, 3), k=noise(600)),
        normalized("ConvTranspose<group=2>(x, w)", 300, w=noise(4, 150, 3, 3)),
    ],
    ids=["Conv", "ConvTranspose"],
)
def test_a_batch_normalization_goes_into_the_weights(proto, tmp_path):
    assert check(proto, tmp_path)["Multiply"] == 0


def test_the_summary_counts_what_a_pass_did(tmp_path):
    assert summary(normalized("Conv(x, w)", 4, w=noise(4, 4, 3, 3)), tmp_path)["fuse-scale-shift"] == 1


@pytest.mark.parametrize(("disabled", "factors"), [("fuse-scale-shift", 1), ("all", 1), ("fuse-pad", 0)])
def test_a_pass_can_be_switched_off(disabled, factors, tmp_path):
    proto = model("(float[N,4] x) => (float[N,5] y) { c = MatMul(x, w) y = Mul(c, k) }", w=noise(4, 5), k=noise(5))
    assert check(proto, tmp_path, "--disable-pass", disabled)["Multiply"] == factors


def test_sizes_of_one_name_are_not_taken_for_equal(tmp_path):
    proto = model("(float[N] a, float[N] b) => (int64[1] y) { s = Shape(a) t = Shape(b) y = Sub(s, t) }")
    check(proto, tmp_path, feed={"a": noise(5), "b": noise(2)}, want=[np.array([3], np.int64)])


def test_a_huge_fill_is_never_computed_if_only_a_part_is_read(tmp_path):
    proto = model(
        "(float[2,4] x) => (float[2,4] y) "
        "{ f = ConstantOfShape<value = float[1] {0.5}>(s) p = Slice(f, a, b) y = Add(x, p) }",
        s=[100_000, 100_000],
        a=[0, 0],
        b=[2, 4],
    )
    x = noise(2, 4)
    assert check(proto, tmp_path, feed={"x": x}, want=[x + 0.5])["Broadcast"] == 0
