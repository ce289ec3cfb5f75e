"""`onnx2ir verify` and `convert --verify`."""

from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from harness import ROOT, convert, model, noise, onnx2ir, save

DIGITS = ROOT / "models/digits.onnx"


def verify(folder, *flags, status=0):
    done = onnx2ir("verify", folder / "model.onnx", folder / "model.xml", *flags, status=status)
    return done.stdout + done.stderr


def two_products(last="Identity", second=None):
    return model(
        f"""(float[N, 8] x) => (float[N, 8] y) {{
            a = MatMul(x, first) early = Tanh(a) product = MatMul(early, second) y = {last}(product) }}""",
        first=noise(8, 8),
        second=noise(8, 8, seed=1) if second is None else second,
    )


def replace_weights(folder, old, new):
    data = (folder / "model.bin").read_bytes()
    assert old.tobytes() in data
    (folder / "model.bin").write_bytes(data.replace(old.tobytes(), new.tobytes()))


@pytest.mark.parametrize("version", [11, 7])
def test_passes_a_conversion_and_fails_damage_to_any_weights(tmp_path, version):
    xml = tmp_path / "digits.xml"
    assert "Verified   yes" in onnx2ir(DIGITS, "-o", xml, "--ir-version", version, "--verify").stdout
    intact = xml.with_suffix(".bin").read_bytes()
    blobs = [blob for blob in ElementTree.parse(xml).iter() if "offset" in blob.attrib and int(blob.get("size")) > 256]
    assert blobs
    for blob in blobs:
        start = int(blob.get("offset")) + 128
        xml.with_suffix(".bin").write_bytes(intact[:start] + np.ones(16, np.float32).tobytes() + intact[start + 64 :])
        assert "the models differ" in onnx2ir("verify", DIGITS, xml, status=1).stdout


def test_names_the_first_tensor_that_diverges(tmp_path):
    convert(two_products("Sigmoid"), tmp_path)
    replace_weights(tmp_path, noise(8, 8, seed=1), noise(8, 8, seed=2))
    assert "first at tensor 'product'" in verify(tmp_path, status=1)


def test_finds_damage_that_the_outputs_hide(tmp_path):
    convert(two_products("Sign"), tmp_path)
    replace_weights(tmp_path, noise(8, 8, seed=1), 2 * noise(8, 8, seed=1))
    report = verify(tmp_path, status=1)
    assert "y f32[2,8]: largest error 0 " in report
    assert "first at tensor 'product'" in report


@pytest.mark.parametrize("flags", [[], ["--input", "ids[2]"], ["--input", "ids[2]", "--ir-version", 7]])
def test_finds_damage_that_no_input_reaches(tmp_path, flags):
    table = noise(50000, 4)
    convert(model("(int64[N] ids) => (float[N, 4] y) { y = Gather(table, ids) }", table=table), tmp_path, *flags)
    verify(tmp_path)
    replace_weights(tmp_path, table[777], np.nextafter(table[777], np.float32(0)))
    verify(tmp_path)
    replace_weights(tmp_path, table[778], table[778] * np.float32([1, 1, 1.01, 1]))
    report = verify(tmp_path, status=1)
    assert "largest error 0 " in report
    assert "fresh conversion's: 1 of 200000 values are wrong" in report


def test_checks_compressed_weights_too(tmp_path):
    convert(two_products(), tmp_path, "--fp16")
    assert "as a fresh conversion gives them" in verify(tmp_path)


def test_tolerance_can_be_chosen(tmp_path):
    convert(two_products(), tmp_path)
    save(two_products(second=noise(8, 8, seed=1) * np.float32(1.01)), tmp_path)
    verify(tmp_path, status=1)
    verify(tmp_path, "--tolerance", "0.02")
    verify(tmp_path, "--tolerance", "-1", status=2)


def test_fails_another_models_files(tmp_path):
    convert(model("(float[4] x) => (float[4] y) { y = Relu(x) }"), tmp_path)
    for text, message in [
        ("(float[4] x) => (float[4] z) { z = Relu(x) }", "z f32[4]: is missing"),
        ("(float[4] x) => (float[8] y) { y = Concat<axis = 0>(x, x) }", "is f32[4], but should be f32[8]"),
        ("(float[4] x) => (double[4] y) { r = Relu(x) y = Cast<to = 11>(r) }", "is f32[4], but should be f64[4]"),
        ("(float[4] w) => (float[4] y) { y = Relu(w) }", "has an input 'x'"),
    ]:
        save(model(text), tmp_path)
        assert message in verify(tmp_path, status=1)


def test_tells_large_integers_apart(tmp_path):
    text = "(int64[4] x) => (int64[4] y) { y = Add(x, w) }"
    convert(model(text, w=np.int64(2**60)), tmp_path)
    save(model(text, w=np.int64(2**60 + 1)), tmp_path)
    assert "4 of 4 values are wrong" in verify(tmp_path, status=1)


@pytest.mark.parametrize("rows", [3, 50])
def test_token_indices_cover_their_table_and_stay_in_it(tmp_path, rows):
    table = noise(rows, 4)
    text = "(int64[20, 30] ids) => (float[600, 4] y) { flat = Reshape(ids, shape) y = Gather(table, flat) }"
    convert(model(text, table=table, shape=[-1]), tmp_path)
    verify(tmp_path)
    replace_weights(tmp_path, table[-1], -table[-1])
    assert "first at tensor 'y'" in verify(tmp_path, status=1)


def test_avoids_inputs_that_give_nan(tmp_path):
    convert(model("(float[9] x) => (float[9] y) { y = Log(x) }"), tmp_path)
    assert "NaN" not in verify(tmp_path)
    np.save(tmp_path / "x.npy", np.full(9, -1, np.float32))
    assert "holds NaN on these inputs" in verify(tmp_path, "--input", f"x={tmp_path}/x.npy")


def test_avoids_inputs_on_which_a_loop_never_ends(tmp_path):
    text = """(float[8] x) => (float[8] y) { y = Loop("", go, x) <body = doubling (int64 i, bool c, float[8] v)
        => (bool more, float[8] twice) { twice = Add(v, v) least = ReduceMin<keepdims = 0>(twice)
        more = Less(least, limit) }> }"""
    convert(model(text, go=np.bool_(True), limit=np.float32(10)), tmp_path)
    assert "Verified   yes" in verify(tmp_path)


def test_knows_what_a_fused_classic_layer_computes(tmp_path):
    text = "(float[1,2,5,5] x) => (float[1,3,3,3] y) { c = Conv(x, w) shifted = Add(c, b) y = Tanh(shifted) }"
    convert(model(text, w=noise(3, 2, 3, 3), b=noise(3, 1, 1)), tmp_path, "--ir-version", 7)
    verify(tmp_path)
    replace_weights(tmp_path, noise(3, 1, 1), -noise(3, 1, 1))
    assert "first at tensor 'shifted'" in verify(tmp_path, status=1)


def test_inputs_follow_the_seed_and_the_shapes(tmp_path):
    convert(two_products(), tmp_path)
    outputs = [verify(tmp_path, "--seed", seed).split("Output")[1] for seed in (1, 1, 2)]
    assert outputs[0] == outputs[1] != outputs[2]
    assert "x f32[7,8]" in verify(tmp_path, "--shape", "x[7,8]")
    convert(two_products(), tmp_path, "--input", "x[5,8]")
    assert "x f32[5,8]" in verify(tmp_path)


def test_asks_for_inputs_that_it_cannot_guess(tmp_path):
    convert(
        model("(float[77] x, int64[2] shape) => (float[?, ?] y) { y = Reshape<allowzero = 1>(x, shape) }"), tmp_path
    )
    assert "--input NAME=FILE" in verify(tmp_path, status=1)
    np.save(tmp_path / "shape.npy", [7, 11])
    assert "y f32[7,11]" in verify(tmp_path, "--input", f"shape={tmp_path}/shape.npy")


def test_takes_test_data_as_the_truth(tmp_path):
    convert(model("(float[4] x) => (float[4] y) { y = Neg(x) }"), tmp_path)
    for number, output in enumerate([-noise(4), noise(4)]):
        folder = tmp_path / f"test_data_set_{number}"
        folder.mkdir()
        onnx.save_tensor(onnx.numpy_helper.from_array(noise(4)), folder / "input_0.pb")
        onnx.save_tensor(onnx.numpy_helper.from_array(output), folder / "output_0.pb")
    verify(tmp_path, "--data", tmp_path / "test_data_set_0")
    assert "4 of 4 values are wrong" in verify(tmp_path, "--data", tmp_path, status=1)
    assert "cannot open" in verify(tmp_path, "--data", tmp_path / "absent", status=1)


@pytest.mark.parametrize("draw", ["RandomUniformLike<seed = 3.0>", "RandomNormalLike<seed = 3.0>", "RandomUniformLike"])
def test_both_models_draw_the_same_random_numbers(draw, tmp_path):
    convert(model(f"(float[8] x) => (float[8] y) {{ r = {draw}(x) y = Add(x, r) }}"), tmp_path, "--verify")


@pytest.mark.posix
def test_the_report_says_whether_openvino_took_part(tmp_path):
    digits = ROOT / "models/digits.onnx"
    assert "OpenVINO was not involved" in onnx2ir(digits, "-o", tmp_path, "--verify").stdout
    report = onnx2ir("verify", digits, tmp_path / "digits.xml", "--engine", "openvino", "--device", "CPU").stdout
    assert "OpenVINO 2026.5.1 on CPU" in report
    assert "probabilities at the default precision" in report


@pytest.mark.posix
def test_the_engine_openvino_finds_a_fault_of_openvino(tmp_path):
    proto = model("(float[8] x) => (y) { c = Cast<to = 7>(x) y = NonZero(c) }")
    flags = [save(proto, tmp_path), "-o", tmp_path, "--verify", "--disable-workaround", "cast-before-non-zero"]
    onnx2ir(*flags)
    assert "OpenVINO   y: is i64[1,8], but should be" in onnx2ir(*flags, "--engine", "openvino", status=1).stdout


@pytest.mark.posix
def test_the_engine_openvino_says_what_is_missing(tmp_path):
    flags = [ROOT / "models/digits.onnx", "-o", tmp_path, "--engine", "openvino"]
    assert "NOTHING" in onnx2ir(*flags, "--device", "NOTHING", status=1).stdout
    assert "pip install openvino" in onnx2ir(*flags, status=1, env={"PATH": str(tmp_path)}).stderr
    assert "needs the engine" in onnx2ir(*flags[:3], "--device", "GPU", status=2).stderr
