"""--target, and the promise "Runs in OpenVINO X and later"."""

import copy
import json
import re
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
import releases
from harness import (
    ROOT,
    check_in_release,
    convert,
    layer_counts,
    model,
    noise,
    onnx2ir,
    random_feed,
    refusal,
    run_onnxruntime,
    save,
)
from node_cases import node_cases

TARGETS = (releases.CLASSIC, *releases.OLDER, releases.LATEST)
DIGITS = ROOT / "models/digits.onnx"
RELU = model("(float[2] x) => (y) { y = Relu(x) }")
NON_ZERO = model("(float[4] x) => (y) { [find] y = NonZero(x) }")
ATTENTION = """(float[N,2,T,8] x, float[N,1,1,T] mask) => (y) {
    t = Transpose<perm = [0,1,3,2]>(x) s = MatMul(x, t) a = Mul(s, k) b = Add(a, mask)
    p = Softmax(b) y = MatMul(p, x) }"""
MODELS = {
    "one bound": (model("(float[2,3] x) => (y) { y = Clip(x, low) }", low=np.float32(0)), "2022.1"),
    "dynamic": (model("(float[N,3] x) => (y) { y = Softmax(x) }"), "2022.3"),
    "top k": (model("(float[2,9] x) => (y, i) { y, i = TopK(x, k) }", k=[3]), "2023.3"),
    "attention": (model(ATTENTION, k=np.float32(0.3)), "2023.3"),
    "half": (model("(float16[2] x) => (y) { y = Neg(x) }"), "2024.6"),
    "spectrum": (model("(float[1,64,1] x) => (y) { y = STFT(x, k, w) }", k=8, w=noise(12)), "2025.3"),
}


def claim(xml):
    return ElementTree.parse(xml).find("rt_info/onnx2ir/compatibility").get("value")


def without_record(xml):
    return re.sub("<onnx2ir>.*</onnx2ir>", "", xml.read_text(), flags=re.DOTALL)


@pytest.mark.parametrize("name", MODELS)
def test_the_promise_holds_from_its_release_on(name, tmp_path):
    proto, oldest = MODELS[name]
    xml = tmp_path / "model.xml"
    promise = f"Runs in OpenVINO {oldest} and later"
    assert promise in onnx2ir(save(proto, tmp_path), "-o", xml).stdout
    assert claim(xml) == promise
    feed = random_feed(proto)
    want = run_onnxruntime(proto, feed)
    for release in TARGETS[TARGETS.index(oldest) :]:
        for got, expected in zip(releases.run_in(release, xml, feed)[0], want, strict=True):
            np.testing.assert_allclose(got, expected, rtol=1e-3, atol=1e-4)
    plain = without_record(xml)
    assert without_record(convert(proto, tmp_path, "--target", oldest)) == plain


@pytest.mark.parametrize("release", releases.OLDER)
@pytest.mark.parametrize("name", ["one bound", "top k", "attention", "spectrum"])
def test_each_release_gets_a_form_that_it_has(name, release, tmp_path):
    proto = MODELS[name][0]
    feed = random_feed(proto)
    check_in_release(release, save(proto, tmp_path), tmp_path, [], [feed], [run_onnxruntime(proto, feed)])
    assert (tmp_path / release / "model.xml").exists()


@pytest.mark.parametrize(
    ("flags", "version"),
    [
        ("--target 2020.4", "7"),
        ("--target 2021.4.2", "10"),
        ("--ir-version 10", "10"),
        ("--target 2021.4 --ir-version 10", "10"),
        ("--target 2022.2", "11"),
        ("--target LATEST", "11"),
    ],
)
def test_the_release_chooses_the_format(flags, version, tmp_path):
    assert ElementTree.parse(convert(RELU, tmp_path, *flags.split())).getroot().get("version") == version


def test_a_release_between_two_tested_ones_gets_the_older_form(tmp_path):
    proto = MODELS["attention"][0]
    assert "ScaledDotProductAttention" not in layer_counts(convert(proto, tmp_path, "--target", "2023.1"))
    assert "ScaledDotProductAttention" in layer_counts(convert(proto, tmp_path, "--target", "2024.0"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [("--target 2022.7", "2022.3, 2023.0"), ("--target all", "and latest"), ("--target 2023.3 --ir-version 7", "v11")],
)
def test_wrong_targets(flags, message, tmp_path):
    assert message in onnx2ir(DIGITS, "-o", tmp_path, *flags.split(), status=2).stderr


def test_a_refusal_names_the_node_and_the_oldest_target_that_would_do(tmp_path):
    message = refusal(NON_ZERO, tmp_path, "--target", "2021.4")
    assert "'find' (NonZero" in message
    assert "the oldest target that would do is 2022.3" in message
    convert(NON_ZERO, tmp_path, "--target", "2022.3")


def test_v10_calls_its_layers_after_the_ports(tmp_path):
    proto = model("(float[2,9] x) => (best, places) { [first] r = Relu(x) [second] best, places = TopK(r, k) }", k=[3])
    net = ElementTree.parse(convert(proto, tmp_path, "--ir-version", "10"))
    assert {"x", "best", "places"} <= {layer.get("name") for layer in net.iter("layer")}


@pytest.mark.posix
def test_coverage_compares_the_releases(tmp_path):
    onnx.save(NON_ZERO, tmp_path / "a<b>.onnx")
    onnx.save(RELU, tmp_path / "relu.onnx")
    text = onnx2ir("coverage", tmp_path, "--target", "all", "--html", tmp_path / "page.html").stdout
    rows = [line.split() for line in text.splitlines()[:3]]
    verdicts = [["no"] * 3 + ["yes"] * 5, ["yes"] * 8]
    assert [row[1:] for row in rows] == [list(TARGETS), *verdicts]
    assert "2021.4: node 'find'" in text

    found = json.loads(onnx2ir("coverage", tmp_path, "--target", "all", "--json").stdout)["models"]
    assert [[entry["target"] for entry in one["releases"]] for one in found] == [list(TARGETS)] * 2
    assert [["yes" if entry["supported"] else "no" for entry in one["releases"]] for one in found] == verdicts

    page = (tmp_path / "page.html").read_text()
    assert re.findall(r'<td class="\w+">(yes|no)</td>', page) == verdicts[0] + verdicts[1]
    assert "a<b>" not in page


def test_ops_lists_what_a_release_takes():
    def names(*flags):
        return {row["name"] for row in json.loads(onnx2ir("ops", "--json", *flags).stdout)}

    assert {"NonZero", "Conv"} <= names()
    assert {"NonZero", "Conv"} & names("--target", "2021.4") == {"Conv"}


@pytest.mark.exhaustive
def test_each_operators_oldest_target_is_what_its_conformance_cases_reach(tmp_path):
    operators = {}
    for case in node_cases():
        if len(case.model.graph.node) > 1 or not case.has_plain_ports():
            continue
        proto = copy.deepcopy(case.model)
        # All inputs but the first are parameters.
        for name, values in list(next(case.feeds())[0].items())[1:]:
            proto.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
        del proto.graph.input[1:]
        node = proto.graph.node[0]
        operators[str(tmp_path / f"{case.name}.onnx")] = f"{node.domain}.{node.op_type}".lstrip(".")
        onnx.save(proto, tmp_path / f"{case.name}.onnx")
    reached = {}
    for found in json.loads(onnx2ir("coverage", tmp_path, "--target", "all", "--json", status=1).stdout)["models"]:
        name = operators[found["path"]]
        for entry in (entry for entry in found["releases"] if entry["supported"]):
            reached[name] = min(reached.get(name, entry["target"]), entry["target"])
    listed = {row["name"]: row["oldest_target"] for row in json.loads(onnx2ir("ops", "--json").stdout)}
    assert len(reached) > 170
    # These take their sizes from the one input that is left, so their cases have no static shape.
    sized_by_input = {
        "BlackmanWindow",
        "ConstantOfShape",
        "HammingWindow",
        "HannWindow",
        "MelWeightMatrix",
        "Range",
        "Loop",
    }
    differing = {name: oldest for name, oldest in reached.items() if oldest != listed[name]}
    assert differing.keys() == sized_by_input, differing
