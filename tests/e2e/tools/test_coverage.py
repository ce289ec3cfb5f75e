"""coverage, ops and inspect, and the warnings for faulty exports."""

import json
import os
import re
import shlex
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import onnx
import pytest
from harness import ROOT, assert_same, convert, model, noise, onnx2ir, run_openvino, save

GOOD = model("(float[N,4] x) => (float[N,3] y) { a = Relu(x) b = Relu(a) y = MatMul(b, w) }", w=noise(4, 3))


def custom(body, signature="(float[2,4] x) => (float[2,4] y)"):
    return model(f"{signature} {{ {body} }}", domains=["acme"])


def cover(*arguments, status):
    return json.loads(onnx2ir("coverage", "--json", *arguments, status=status).stdout)


@pytest.fixture
def folder(tmp_path):
    """Three models that Warp stops, one that Blur stops too, one that converts, and one that is no model."""
    (tmp_path / "deep").mkdir()
    onnx.save(GOOD, tmp_path / "good.onnx")
    for name in ("a", "deep/b"):
        onnx.save(custom("r = Relu(x) y = acme.Warp(r)"), tmp_path / f"{name}.onnx")
    onnx.save(custom("r = acme.Blur(x) y = acme.Warp(r)"), tmp_path / "c.onnx")
    (tmp_path / "broken.onnx").write_text("<html>")
    return tmp_path


def test_operators_are_listed_with_their_counts_and_layers(tmp_path):
    lines = onnx2ir("coverage", save(GOOD, tmp_path)).stdout.splitlines()
    assert lines[0].endswith("model.onnx: supported in IR v11")
    assert [line.split()[:2] for line in lines[2:-1]] == [["MatMul", "1"], ["Relu", "2"]]
    assert lines[-1].strip() == "Runs in OpenVINO 2022.3 and later"
    assert '--input "x[1,4]"' in onnx2ir("coverage", tmp_path, "--ir-version", "7", status=1).stdout
    assert "FullyConnected" in onnx2ir("coverage", tmp_path, "--ir-version", "7", "--batch", "1").stdout
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]


def test_every_blocker_is_listed_but_no_dead_one(tmp_path):
    proto = custom(
        """dead = acme.Unused(x)
        first = acme.Warp(x)
        y = If(c) <then_branch = t () => (float[2,4] inner) { inner = acme.Blur(first) },
                   else_branch = e () => (float[2,4] other) { other = Relu(x) }>""",
        "(float[2,4] x, bool c) => (float[2,4] y)",
    )
    (found,) = cover(save(proto, tmp_path), status=1)["models"]
    assert [(b["node"], b["operator"], b["opset"]) for b in found["blockers"]] == [
        ("first", "acme.Warp", 1),
        ("inner", "acme.Blur", 1),
    ]
    assert all(blocker["cause"] and blocker["remedy"] for blocker in found["blockers"])


def test_v7_lists_what_lowering_refuses_beside_what_import_does(tmp_path):
    proto = custom(
        "w = acme.Warp(x) r = Relu(w) y = Softmax(r) z = NonZero(x)",
        "(float[2,4] x) => (float[2,4] y, int64[2,?] z)",
    )
    (found,) = cover(save(proto, tmp_path), "--ir-version", "7", status=1)["models"]
    assert [(b["operator"], b["opset"]) for b in found["blockers"]] == [("acme.Warp", 1), ("NonZero", 17)]


def test_a_bad_file_stops_no_other_and_blockers_are_ranked(folder):
    report = cover(folder, status=1)
    assert [(os.path.relpath(m["path"], folder), m["supported"], bool(m["error"])) for m in report["models"]] == [
        ("a.onnx", False, False),
        ("broken.onnx", False, True),
        ("c.onnx", False, False),
        ("deep/b.onnx", False, False),
        ("good.onnx", True, False),
    ]
    assert (report["blockers"][0]["operator"], report["blockers"][0]["models"]) == ("acme.Warp", 3)
    assert "1 of 5 models" in onnx2ir("coverage", folder, status=1).stdout


def test_dynamic_inputs_rank_as_one_blocker(tmp_path):
    onnx.save(GOOD, tmp_path / "a.onnx")
    onnx.save(custom("y = Relu(z)", "(float[N] z) => (float[N] y)"), tmp_path / "b.onnx")
    assert [blocker["models"] for blocker in cover(tmp_path, "--ir-version", "7", status=1)["blockers"]] == [2]


def test_the_suggested_cuts_work(tmp_path):
    x = noise(2, 4)
    tail = custom("a = Relu(x) b = Neg(a) c = acme.Suppress(b, a) y = Abs(c)")
    head = custom("a = acme.Decode(x) b = Relu(a) y = Neg(b)")
    head.graph.value_info.append(onnx.helper.make_tensor_value_info("a", onnx.TensorProto.FLOAT, [2, 4]))
    for proto, name, want in [(tail, "x", [-x.clip(0), x.clip(0)]), (head, "a", [-x.clip(0)])]:
        flags = onnx2ir("coverage", save(proto, tmp_path), status=1).stdout.split("converts with")[1]
        assert_same(run_openvino(convert(proto, tmp_path, *shlex.split(flags)), {name: x}), want)
    del head.graph.value_info[:]
    assert '--input "a[SHAPE]"' in onnx2ir("coverage", save(head, tmp_path), status=1).stdout


class Tables(HTMLParser):
    """The tags of a page, and its tables as lists of rows of text."""

    def __init__(self, page):
        super().__init__()
        self.tags, self.tables, self.in_cell = set(), [], False
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        if tag == "table":
            self.tables.append([])
        elif tag == "tr":
            self.tables[-1].append([])
        elif tag in ("td", "th"):
            self.tables[-1][-1].append("")
            self.in_cell = True

    def handle_endtag(self, tag):
        self.in_cell = self.in_cell and tag not in ("td", "th")

    def handle_data(self, data):
        if self.in_cell:
            self.tables[-1][-1][-1] += data


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
@pytest.mark.posix
def test_the_page_in_a_browser(folder):
    markup = "<img src=x onerror=\"document.title='run'\"></table>"
    proto = custom("y = acme.Odd(x)")
    proto.graph.node[0].name = proto.graph.node[0].op_type = markup
    onnx.save(proto, folder / "<b>&.onnx")
    onnx2ir("coverage", ".", "--html", "page/coverage.html", status=1, cwd=folder)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync" + (" --no-sandbox" if os.geteuid() == 0 else "")
    url = (folder / "page/coverage.html").as_uri()
    command = ["chromium", *flags.split(), f"--user-data-dir={folder}/profile", "--dump-dom", url]
    page = Tables(subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout)
    assert not page.tags & {"img", "b", "script", "link"}
    blockers, (header, *rows) = page.tables
    assert blockers[1][:2] == ["3", "acme.Warp"]
    grid = {row[0]: {name: text for name, text in zip(header[1:], row[1:], strict=True) if text} for row in rows}
    assert grid["✓ ./good.onnx"] == {"MatMul": "1", "Relu": "2"}
    assert grid["✗ ./a.onnx"] == {"acme.Warp": "✗ 1", "Relu": "1"}
    assert grid["✗ ./<b>&.onnx"] == {f"acme.{markup}": "✗ 1"}


def test_the_manual_lists_the_operators_of_the_table():
    page = onnx2ir("ops", "--markdown").stdout
    assert (ROOT / "docs/operators.md").read_text() == page, "run scripts/generate_docs.sh"


def test_the_manual_lists_the_workarounds_of_the_table():
    marked = r"<!-- Generated: .*?-->\n\n(.*)\n<!-- End of generated "
    (table,) = re.findall(marked, (ROOT / "docs/limits.md").read_text(), re.DOTALL)
    assert table == onnx2ir("ops", "--workarounds", "--markdown").stdout, "run scripts/generate_docs.sh"


def test_ops_as_text_and_json():
    rows = json.loads(onnx2ir("ops", "--json").stdout)
    assert [row["name"] for row in rows] == [line.split()[0] for line in onnx2ir("ops").stdout.splitlines()[1:]]
    (matmul,) = [row for row in rows if row["name"] == "MatMul"]
    assert (matmul["first_opset"], matmul["last_opset"], matmul["layers"]) == (1, None, "MatMul")


def test_inspect(tmp_path):
    def inspect(path):
        facts = json.loads(onnx2ir("inspect", path, "--json").stdout)
        ports = [f"{port['name']} {port['type']}" for port in facts["inputs"] + facts["outputs"]]
        assert all(port in onnx2ir("inspect", path).stdout for port in ports)
        return facts["version"], ports, facts["opsets"], facts["operators"].get("MatMul"), facts["weight_bytes"]

    assert inspect(save(GOOD, tmp_path)) == (10, ["x f32[N,4]", "y f32[N,3]"], ["ai.onnx 17"], 1, 48)
    assert inspect(convert(GOOD, tmp_path)) == (11, ["x f32[?,4]", "y f32[?,3]"], ["opset1"], 1, 48)
    assert inspect(convert(GOOD, tmp_path, "--ir-version=7", "-b2"))[:2] == (7, ["x f32[2,4]", "y f32[2,3]"])
    assert "acme.Warp 1" in onnx2ir("inspect", save(custom("y = acme.Warp(x)"), tmp_path)).stdout


def diverged(*shape):
    weights = noise(*shape)
    weights.flat[-1] = np.nan
    return weights


SCALED = "(float[1,8,3,3] x) => (float[1,?,1,1] y) { c = Conv(x, w) y = Mul(c, g) }"
FAULTY = {
    "input 'b' is unused.*torch.where": model("(float[2] a, float[2] b) => (float[2] y) { dead = Neg(b) y = Relu(a) }"),
    "output 'y' does not depend.*torch.where": model(
        "(float[N] x) => (float[N] y) { s = Shape(x) y = ConstantOfShape(s) }"
    ),
    r"'y' \(Reshape-17\): a batch size is baked": model(
        "(float[N,2,2] x) => (float[1,?] y) { y = Reshape(x, s) }", s=np.int64([1, -1])
    ),
    r"'y' \(MatMul-17\).*NaN": model("(float[2,2] x) => (float[2,2] y) { y = MatMul(x, w) }", w=diverged(2, 2)),
    "'c'.*NaN": model(SCALED, w=diverged(500, 8, 3, 3), g=noise(500, 1, 1)),
}
SOUND = [
    model("(float[2] a, float[N] b) => (float[?] y) { s = Shape(b) y = Expand(a, s) }"),
    model("(float[T,4] x) => (float[1,T,4] y) { y = Reshape(x, s) }", s=np.int64([1, -1, 4])),
    model("(float[N,2,2] x) => (float[N,4] y) { y = Reshape(x, s) }", s=np.int64([-1, 4])),
    model("(float[2] x) => (float[2] y) { y = Add(x, mask) }", mask=np.float32([0, -np.inf])),
    model(SCALED, w=noise(500, 8, 3, 3), g=noise(500, 1, 1)),
]


@pytest.mark.parametrize("flags", [[], ["--fp16"]])
@pytest.mark.parametrize("pattern", FAULTY)
def test_a_faulty_export_draws_one_warning(pattern, flags, tmp_path):
    (warning,) = onnx2ir(save(FAULTY[pattern], tmp_path), "-o", tmp_path, *flags).stderr.splitlines()
    assert re.match(f"warning: .*{pattern}", warning)


@pytest.mark.parametrize("proto", SOUND)
def test_a_sound_export_draws_none(proto, tmp_path):
    assert onnx2ir(save(proto, tmp_path), "-o", tmp_path).stderr == ""
