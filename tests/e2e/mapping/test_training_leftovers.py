"""What training leaves in a model, random operators, and the normalisations."""

import re

import numpy as np
import pytest
from harness import check, convert, layer_counts, model, noise, onnx2ir, run_builtin, run_openvino, save

DRAWS = 20000


def warnings(proto, folder):
    return onnx2ir(save(proto, folder), "-o", folder).stderr


@pytest.mark.parametrize("shape", ["N, 3", "4, 3, 5, 2"])
def test_batch_normalization_in_training_mode_keeps_its_meaning(tmp_path, shape):
    proto = model(
        f"""(float[{shape}] x) => (y, mean, variance) {{
          y, mean, variance = BatchNormalization<training_mode = 1, momentum = 0.7>(x, g, b, m, v) }}""",
        g=noise(3),
        b=noise(3, seed=1),
        m=noise(3, seed=2),
        v=abs(noise(3, seed=3)),
    )
    check(proto, tmp_path)
    assert "training mode" in warnings(proto, tmp_path)


@pytest.mark.parametrize(("ratio", "warns"), [(0.5, True), (0.0, False)])
def test_dropout_left_on_is_removed(tmp_path, ratio, warns):
    proto = model("(float[4] x) => (y, mask) { y, mask = Dropout(x, ratio, on) }", ratio=np.float32(ratio), on=np.True_)
    check(proto, tmp_path, feed={"x": noise(4)}, want=[noise(4), np.ones(4, bool)])
    assert ("training mode" in warnings(proto, tmp_path)) == warns


@pytest.mark.parametrize("run", [run_openvino, run_builtin])
@pytest.mark.parametrize(
    ("draw", "dtype", "mean", "deviation"),
    [
        (f"RandomUniform<shape = [{DRAWS}], low = 2.0, high = 5.0>()", np.float32, 3.5, 3 / 12**0.5),
        ("RandomUniformLike(x)", np.float32, 0.5, 1 / 12**0.5),
        (f"RandomNormal<shape = [{DRAWS}], mean = -1.0, scale = 2.0>()", np.float32, -1, 2),
        ("RandomNormalLike<dtype = 10>(x)", np.float16, 0, 1),
        ("Bernoulli<dtype = 7>(x)", np.int64, 0.2, 0.4),
        (f"Multinomial<sample_size = {DRAWS}>(logits)", np.int32, 1.4, 0.44**0.5),
    ],
)
def test_twin_random_nodes_draw_apart_from_their_distribution(tmp_path, run, draw, dtype, mean, deviation):
    logits = np.log([[1, 4, 5]], dtype=np.float32)
    xml = convert(model(f"(float[N] x) => (a, b) {{ a = {draw} b = {draw} }}", logits=logits), tmp_path)
    assert layer_counts(xml)["RandomUniform"] == 2
    a, b = run(xml, {"x": np.full(DRAWS, 0.2, np.float32)})
    assert (a.dtype, a.size) == (dtype, DRAWS)
    a, b = a.ravel().astype(float), b.ravel().astype(float)
    # Each bound is seven standard errors.
    assert (a.mean(), a.std()) == pytest.approx((mean, deviation), abs=0.05 * deviation)
    assert abs(np.corrcoef(a, b)[0, 1]) < 0.05


@pytest.mark.parametrize("run", [run_openvino, run_builtin])
def test_seed_repeats_the_series_but_not_the_step(tmp_path, run):
    proto = model(
        """(int64 n) => (ys) { ys = Loop(n, yes) <body = b (i, go) => (more, y) {
          more = Identity(go)
          y = RandomUniform<shape = [8], seed = 0.0>() }> }""",
        yes=np.True_,
    )
    xml = convert(proto, tmp_path)
    (first,), (second,) = (run(xml, {"n": np.array(2)}) for _ in range(2))
    np.testing.assert_array_equal(first, second)
    assert not np.array_equal(first[0], first[1])


def test_each_pair_of_seeds_in_an_ir_gives_a_series_of_its_own(tmp_path):
    xml = convert(model("(float[8] x) => (y) { y = RandomUniformLike<seed = 1.0>(x) }"), tmp_path)

    def draw(global_seed, op_seed):
        text = re.sub(r'global_seed="\w+"', f'global_seed="{global_seed}"', xml.read_text())
        xml.write_text(re.sub(r'op_seed="\w+"', f'op_seed="{op_seed}"', text))
        return run_builtin(xml, {"x": noise(8)})[0].tobytes()

    pairs = [(5, 5), (6, 6), (5, 6), (6, 5)]
    series = [draw(*pair) for pair in pairs]
    assert [draw(*pair) for pair in pairs] == series
    assert len(set(series)) == len(pairs)


@pytest.mark.parametrize("shape", ["2, 6, 5", "N, 6, H, W", "2, 6, 2, 3, 4"])
@pytest.mark.parametrize(
    ("opset", "node"),
    [
        (17, "InstanceNormalization<epsilon = 0.1>(x, six, six)"),
        (21, "GroupNormalization<num_groups = 2>(x, six, six)"),
        (13, "MeanVarianceNormalization<axes = [2, 0]>(x)"),
        (17, "LpNormalization<p = 1, axis = 1>(x)"),
        (17, "LpNormalization(x)"),
    ],
)
def test_normalizations(tmp_path, opset, node, shape):
    check(model(f"(float[{shape}] x) => (y) {{ y = {node} }}", opset, six=noise(6)), tmp_path)


def test_group_normalization_of_opset_18_scales_groups(tmp_path):
    x, scale = noise(2, 6, 5), noise(2)
    groups = x.reshape(2, 2, -1)
    standard = (groups - groups.mean(2, keepdims=True)) / np.sqrt(groups.var(2, keepdims=True) + 1e-5)
    proto = model("(float[N, 6, 5] x) => (y) { y = GroupNormalization<num_groups = 2>(x, s, s) }", 18, s=scale)
    check(proto, tmp_path, feed={"x": x}, want=[((standard + 1) * scale[:, None]).reshape(x.shape)])


@pytest.mark.parametrize("shape", [(2, 5), (2, 5, 3), (1, 5, 2, 3), (1, 5, 2, 3, 2)])
@pytest.mark.parametrize("size", [2, 3, 4, 12])
def test_lrn_of_any_size_and_rank(tmp_path, size, shape):
    x = noise(*shape)
    sums = np.stack([(x[:, max(c - (size - 1) // 2, 0) : c + size // 2 + 1] ** 2).sum(1) for c in range(5)], 1)
    proto = model(f"(float{list(shape)} x) => (y) {{ y = LRN<size = {size}, alpha = 0.8, beta = 0.6, bias = 2.0>(x) }}")
    check(proto, tmp_path, feed={"x": x}, want=[x / (2 + 0.8 / size * sums) ** 0.6])
