"""--compress-weights: what OpenVINO makes of the levels, against the float weights."""

import os
from xml.etree import ElementTree

import decoders
import numpy as np
import pytest
import releases
from harness import CORE, assert_same, convert, model, noise, onnx2ir, refusal, run_builtin, save
from numpy.linalg import norm

EXACT = {"INFERENCE_PRECISION_HINT": "f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0}


def products(weights, transposed=False):
    """The first output shows the weights, since the input is an identity matrix. The last product stays in int8."""
    depth, width = weights.shape
    return model(
        f"(float[{depth},{depth}] x) => (seen, y) {{ seen = Gemm<transB={int(transposed)}>(x, w) "
        f"y = MatMul(seen, last) }}",
        w=weights.T.copy() if transposed else weights,
        last=noise(width, 130),
    )


def levels_in(xml):
    data = [layer.find("data") for layer in ElementTree.parse(xml).iter("layer") if layer.get("type") == "Const"]
    found = [
        (one.get("element_type"), tuple(map(int, one.get("shape").split(",")))) for one in data if one.get("shape")
    ]
    return [(kind, shape) for kind, shape in found if kind in ("u4", "u8") and 1 not in shape]


def spanning_errors(weights, top, group):
    """The errors of grids that reach from each group's lowest weight to its highest, as NNCF's do."""
    groups = weights.reshape(-1, group, weights.shape[1])
    low, high = np.minimum(groups.min(1, keepdims=True), 0), np.maximum(groups.max(1, keepdims=True), 0)
    scale = (high - low) / top
    zero = np.round(-low / scale)
    return ((np.clip(np.round(groups / scale + zero), 0, top) - zero) * scale - groups).ravel()


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(
    ("depth", "flags", "kind", "group"),
    [
        (256, "int8", "u8", 256),
        (256, "int4", "u4", 128),
        (96, "int4", "u4", 32),
        (256, "int4 --group-size 16", "u4", 16),
        (90, "int4", "u8", 90),
    ],
)
def test_the_weights_are_at_least_as_close_as_plain_rounding(depth, flags, kind, group, transposed, tmp_path):
    weights = noise(depth, 77) * np.exp(noise(1, 77))
    source, xml = save(products(weights, transposed), tmp_path), tmp_path / "model.xml"
    summary = onnx2ir(source, "-o", xml, "--compress-weights", *flags.split(), "--verify", "--verbose").stdout
    grouped = (77, depth // group, group) if transposed else (depth // group, group, 77)
    plain = (77, depth) if transposed else (depth, 77)
    assert levels_in(xml) == [(kind, grouped if kind == "u4" else plain), ("u8", (77, 130))]
    feed = {"x": np.eye(depth, dtype=np.float32)}
    seen = CORE.compile_model(xml, "CPU", EXACT)(feed)[0]
    assert_same(run_builtin(xml, feed)[:1], [seen], rtol=2e-3)
    errors, plain_errors = (seen - weights).ravel(), spanning_errors(weights, 15 if kind == "u4" else 255, group)
    for power in (2, 4):
        assert norm(errors, power) <= norm(plain_errors, power) * (0.99 if kind == "u4" else 1.001)
    # A scale fitted by least squares would shrink the weights by about 1%.
    assert np.vdot(seen, weights) / np.vdot(weights, weights) == pytest.approx(1, abs=4e-3)
    assert f"seen {100 * norm(errors) / norm(weights):.1f}%" in summary


def test_four_bits_are_not_for_releases_that_misread_them(tmp_path):
    proto, flags = products(noise(128, 64)), ["--compress-weights", "int4"]
    assert "the oldest target that would do is 2023.3" in refusal(proto, tmp_path, *flags, "--target", "2022.3")
    assert "Runs in OpenVINO 2023.3 and later" in onnx2ir(save(proto, tmp_path), "-o", tmp_path, *flags).stdout


@pytest.mark.parametrize(
    ("release", "bits"), [*((one, "int8") for one in releases.OLDER), *((one, "int4") for one in releases.OLDER[3:])]
)
def test_older_releases_compute_the_same(release, bits, tmp_path):
    xml = convert(products(noise(128, 64)), tmp_path, "--compress-weights", bits, "--target", release)
    # The activations may be rounded to 8 bits, which holds these exactly.
    feed = {"x": np.eye(128, dtype=np.float32)}
    (got,) = releases.run_in(release, xml, feed)
    assert_same([next(one for one in got if one.shape == (128, 64))], run_builtin(xml, feed)[:1], rtol=2e-3)


@pytest.mark.parametrize("groups", [1, 4])
def test_convolutions_get_eight_bits(groups, tmp_path):
    proto = model(f"(float[1,32,5,5] x) => (y) {{ y = Conv<group={groups}>(x, w) }}", w=noise(64, 32 // groups, 3, 3))
    xml = convert(proto, tmp_path, "--compress-weights", "int4", "--verify")
    assert [kind for kind, _ in levels_in(xml)] == ["u8"]
    feed = {"x": noise(1, 32, 5, 5)}
    assert_same([CORE.compile_model(xml, "CPU", EXACT)(feed)[0]], run_builtin(xml, feed))


def test_tied_weights_are_stored_once_and_activations_may_be_rounded(tmp_path):
    xml = convert(decoders.built(), tmp_path, "--stateful", "--compress-weights", "int4", "--verify")
    tables = [one for one in ElementTree.parse(xml).iter("data") if one.get("shape") == "96,64"]
    assert [(one.get("element_type"), one.get("offset")) for one in tables] == [("u8", tables[0].get("offset"))] * 2
    assert "DYNAMIC_QUANTIZATION_GROUP_SIZE" not in xml.read_text()


@pytest.mark.parametrize(("flags", "is_half"), [((), True), (("--compress-weights", "int8"), False)])
def test_the_cache_may_be_rounded_to_8_bits_only_if_the_weights_are(flags, is_half, tmp_path):
    option = ElementTree.parse(convert(decoders.built(), tmp_path, "--stateful", *flags)).find(".//KV_CACHE_PRECISION")
    assert (option is not None and option.get("value") == "f16") == is_half


def test_the_levels_do_not_depend_on_the_processor(tmp_path):
    source = save(products(noise(256, 77)), tmp_path)
    for name, environment in (("wide", {}), ("portable", {"ONNX2IR_PORTABLE_KERNELS": "1"})):
        onnx2ir(source, "-o", tmp_path / f"{name}.xml", "--compress-weights", "int4", env=os.environ | environment)
    assert (tmp_path / "wide.bin").read_bytes() == (tmp_path / "portable.bin").read_bytes()


@pytest.mark.parametrize(
    ("value", "bits", "message"),
    [(np.nan, "int8", "NaN"), (np.inf, "int8", "infinite"), (np.nan, "int4", "NaN"), (1e6, "int4", "too large")],
)
def test_weights_that_no_grid_holds_are_refused(value, bits, message, tmp_path):
    weights = noise(128, 64)
    weights[5, 7] = value
    assert message in refusal(products(weights), tmp_path, "--compress-weights", bits)
    assert not list(tmp_path.glob("model.[xb]*"))


@pytest.mark.parametrize(
    "flags", ["--compress-weights int3", "--group-size 64", "--compress-weights int4 --group-size 48"]
)
def test_wrong_usage(flags):
    assert flags.split()[-2] in onnx2ir("model.onnx", *flags.split(), status=2).stderr
