"""The flags of mo and ovc: paths, shapes, freezing, cutting and messages."""

from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from harness import (
    CORE,
    assert_same,
    convert,
    model,
    noise,
    onnx2ir,
    refusal,
    run_builtin,
    run_openvino,
    save,
)

RELU = "(float[1,4] x) => (float[1,4] y) { y = Relu(x) }"
TWO_INPUTS = "(float[N,M] a, float[K,3] b) => (float[N,M] y, float[K,3] z) { y = Relu(a) z = Neg(b) }"


def inputs_of(xml):
    return {port.any_name: str(port.partial_shape) for port in CORE.read_model(xml).inputs}


def outputs_of(xml):
    return [port.any_name for port in CORE.read_model(xml).outputs]


def named(proto):
    """Call each node after its operator."""
    for node in proto.graph.node:
        node.name = node.op_type.lower()
    return proto


@pytest.mark.parametrize(
    ("flags", "written"),
    [
        ("model.onnx", "model.xml"),
        ("--input_model model.onnx --framework=onnx", "model.xml"),
        ("-m model.onnx --output_dir out/deep --model_name net.v2", "out/deep/net.v2.xml"),
        ("--input-model=model.onnx --output-dir=out.xml", "out.xml/model.xml"),
        ("-m other.onnx -m model.onnx -o out -n a -n b", "out/b.xml"),
        ("model.onnx --output_model out/net", "out/net.xml"),
        ("model.onnx --output_model out/net.xml", "out/net.xml"),
        ("model.onnx --output_model out/", "out/model.xml"),
        ("model.onnx --output_model existing", "existing/model.xml"),
        ("--compress_to_fp16 model.onnx --progress --use_new_frontend --extensions=", "model.xml"),
    ],
)
def test_paths(flags, written, tmp_path):
    save(model(RELU), tmp_path)
    (tmp_path / "existing").mkdir()
    onnx2ir(*flags.split(), cwd=tmp_path)
    assert [path for path in tmp_path.rglob("*.xml") if path.is_file()] == [tmp_path / written]
    x = noise(1, 4)
    assert_same(run_openvino(tmp_path / written, {"x": x}), [np.maximum(x, 0)])


@pytest.mark.parametrize(
    ("flags", "shapes"),
    [
        (["--input", "a[1,?],b[1..10,3]"], {"a": "[1,?]", "b": "[1..10,3]"}),
        (["--input", "b[..4,3],a[1..,-1]"], {"b": "[..4,3]", "a": "[1..,?]"}),
        (["--input", "[1,5],[2,3]"], {"a": "[1,5]", "b": "[2,3]"}),
        (["--input", "b[2 3]{f32}"], {"a": "[?,?]", "b": "[2,3]"}),
        (["--input_shape", "(1,5), [2, 3]"], {"a": "[1,5]", "b": "[2,3]"}),
        (["--input=b,a", "--input-shape=[2,3],[1,5]"], {"b": "[2,3]", "a": "[1,5]"}),
        (["--input", "a[7,7]", "--input", "b[2,3]"], {"a": "[?,?]", "b": "[2,3]"}),
        (["--input", "a[1,5],b[2,3]", "--static_shape"], {"a": "[1,5]", "b": "[2,3]"}),
        (["--layout", "a(nc),b(c?)", "-b", "1"], {"a": "[1,?]", "b": "[?,3]"}),
    ],
)
def test_shapes(flags, shapes, tmp_path):
    xml = convert(model(TWO_INPUTS), tmp_path, *flags)
    assert list(inputs_of(xml).items()) == list(shapes.items())
    feed = {"a": noise(1, 5), "b": noise(2, 3)}
    for run in (run_openvino, run_builtin):
        assert_same(run(xml, feed), [np.maximum(feed["a"], 0), -feed["b"]])


def test_static_shape_warns_of_an_open_size(tmp_path):
    done = onnx2ir(save(model(TWO_INPUTS), tmp_path), "-o", tmp_path, "--static_shape", "--input", "a[1,2]")
    assert '--input "b[1,3]"' in done.stderr


def test_a_new_input_type_is_cast_to_the_models_own(tmp_path):
    xml = convert(model("(float[2] x) => (float[2] y) { y = Sqrt(x) }"), tmp_path, "--input", "x{u8}")
    assert CORE.read_model(xml).input().element_type.to_string() == "u8"
    assert_same(run_openvino(xml, {"x": np.uint8([2, 200])}), [np.sqrt(np.float32([2, 200]))])


@pytest.mark.parametrize(
    "flags",
    [
        ["--input", "x[2],flag->False,k[2]{i64}->[9007199254740993 -4],gain->0.5"],
        ["--freeze_placeholder_with_value", "flag->false,k->[9007199254740993,-4],gain->0.5", "--input_shape", "[2]"],
        ["--input", "flag->0,x,k->[9007199254740993,-4],gain[2]->0.5", "--input_shape", "[2]"],
    ],
)
def test_freezing(flags, tmp_path):
    proto = model("""(float[N] x, bool flag, int64[M] k, float[G] gain) => (float[N] y, int64[M] z) {
        chosen = If(flag) <then_branch = t () => (float[N] a) { a = Relu(x) },
                           else_branch = e () => (float[N] b) { b = Neg(x) }>
        y = Mul(chosen, gain)
        z = Identity(k)
    }""")
    xml = convert(proto, tmp_path, *flags)
    assert inputs_of(xml) == {"x": "[2]"}
    x = noise(2)
    assert_same(run_builtin(xml, {"x": x}), [-x / 2, np.int64([9007199254740993, -4])])
    assert_same(run_openvino(xml, {"x": x})[:1], [-x / 2])


def headed_and_tailed():
    return named(
        model(
            """(float[2,6] raw, float[1] extra) => (float[2,3] y) {
                decoded = acme.Decode(raw)
                positive = Relu(decoded)
                left, right = Split <axis = 1> (positive)
                difference = Sub(left, right)
                y = acme.Suppress(difference, extra)
            }""",
            domains=["acme"],
        )
    )


@pytest.mark.parametrize("start", ["decoded[2,6]", "relu[2,6]", "0:relu[2,6]", "decode:0[2 6]{f32}"])
def test_an_unsupported_head_and_tail_are_cut_off(start, tmp_path):
    xml = convert(headed_and_tailed(), tmp_path, "--input", start, "--output", "split:1,sub,positive", "--verify")
    assert inputs_of(xml) == {"decoded": "[2,6]"}
    assert outputs_of(xml) == ["right", "difference", "positive"]
    x = noise(2, 6)
    positive = np.maximum(x, 0)
    assert_same(run_openvino(xml, {"decoded": x}), [positive[:, 3:], positive[:, :3] - positive[:, 3:], positive])


def test_a_cut_takes_its_type_from_the_nodes_before_it_and_spares_their_other_outputs(tmp_path):
    proto = model("(int32[4] x) => (int32[2] y) { left, right = Split(x) y = Sub(left, right) }")
    xml = convert(proto, tmp_path, "--input", "right")
    assert inputs_of(xml) == {"x": "[4]", "right": "[2]"}
    assert_same(run_openvino(xml, {"x": np.int32([5, 7, 0, 0]), "right": np.int32([1, 2])}), [np.int32([4, 5])])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--output", "diference"], "did you mean 'difference'"),
        (["--input", "Postive[2,6]"], "did you mean 'positive'"),
        (["--output", "split:2"], "has no output 2"),
        (["--output", "out.xml"], "with -o"),
        (["--output", "sub,difference"], "twice"),
        (["--input", "decoded", "--output", "sub"], "shape of tensor 'decoded' is not known"),
        (["--input", "[2,6]"], "2 inputs"),
        (["--input", "extra->[1 2]"], "2 values do not fill shape [1]"),
        (["--input", "extra->1e99"], "not a value of type f32"),
        (["--mean_values", "rwa[1]"], "did you mean 'raw'"),
    ],
)
def test_what_does_not_fit_the_model_is_explained(flags, message, tmp_path):
    assert message in refusal(headed_and_tailed(), tmp_path, *flags)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--extension lib.so", "--op-library"),
        ("--transformations_config=yolo.json", "--output"),
        ("--framework tf", "only onnx"),
        ("--mean_vlaues [1]", "did you mean '--mean-values'"),
        ("--input x[1,4", "brackets"),
        ("--input x[5..2]", "range"),
        ("--input x{f33}", "not a type"),
        ("--input x[1,4] --input_shape [1,4]", "both"),
        ("--input --fp16", "needs a value"),
        ("--batch 0", "at least 1"),
        ("--scale 0", "divide by 0"),
        ("--scale 2 --scale_values [2]", "cannot go with"),
        ("--layout nc --source_layout nc", "cannot go with"),
        ("--layout [n,c]->[n*c]", "merged"),
        ("--compress_to_fp16=maybe", "True or False"),
        ("--data_type INT8", "FP16 or FP32"),
        ("--log_level LOUD", "DEBUG"),
        ("out.xml", "-o"),
    ],
)
def test_wrong_usage(flags, message, tmp_path):
    assert message in onnx2ir(save(model(RELU), tmp_path), *flags.split(), status=2, cwd=tmp_path).stderr
    assert not list(tmp_path.glob("*.xml"))


@pytest.mark.parametrize(
    ("flags", "summary", "warning"),
    [
        ("", True, True),
        ("--silent", False, False),
        ("--silent False", True, True),
        ("--quiet", False, True),
        ("--log_level=ERROR", False, False),
        ("--log_level WARNING", False, True),
        ("--silent --log_level=DEBUG", True, True),
    ],
)
def test_messages(flags, summary, warning, tmp_path):
    proto = model("(float[2] x, float[2] unused) => (float[2] y) { y = Relu(x) }")
    done = onnx2ir(save(proto, tmp_path), "-o", tmp_path, *flags.split())
    assert (bool(done.stdout), bool(done.stderr)) == (summary, warning)


def test_metadata_and_the_name_reach_the_ir(tmp_path):
    proto = model(RELU)
    labels = '["cat", "<dog>"]\n猫'
    onnx.helper.set_model_props(proto, {"labels": labels})
    xml = convert(proto, tmp_path, "--model_name", "pets")
    assert CORE.read_model(xml).get_rt_info(["framework", "labels"]).astype(str) == labels
    assert ElementTree.parse(xml).getroot().get("name") == "pets"
    onnx2ir(xml, "-o", tmp_path / "again.xml")
    assert CORE.read_model(tmp_path / "again.xml").get_rt_info(["framework", "labels"]).astype(str) == labels


def test_every_command_has_help_with_examples():
    overview = onnx2ir("--help").stdout
    commands = [line.split()[0] for line in overview.split("\n\n")[1].splitlines()[1:]]
    assert {"convert", "coverage", "ops", "inspect", "verify"} < set(commands)
    for command in commands:
        assert "Examples:\n  onnx2ir " in onnx2ir(command, "--help").stdout
    assert onnx2ir("--version").stdout.startswith("onnx2ir 0.")
