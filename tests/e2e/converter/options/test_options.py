"""Every row of the option table is in the command line, the Python module, the C++ library and the manual."""

import json
import re
from xml.etree import ElementTree

import onnx
import pytest
from built import BUILD, COMPILER, call, python_module
from harness import ROOT, model, noise, onnx2ir, save

ROWS = re.findall(r'^ +\{"(\w+)", "(-[^"]+)",', (ROOT / "converter/options/options.cpp").read_text(), re.MULTILINE)
FLAGS = {name: flags.split(",") for name, flags in ROWS}

NET = model(
    "(float[1,3,4,4] x, float k) => (y, half) { c = Conv(x, w) m = Mul(c, k) y = vendor.Twice(m) half = Sqrt(k) }",
    domains=["vendor"],
    w=noise(2, 3, 3, 3),
)
TWICE = '<domain: "vendor", opset_import: ["" : 17]> Twice (x) => (y) { y = Add(x, x) }'
# No conversion of NET succeeds unless this option has arrived.
LIBRARY = {"op_libraries": ["library.onnx"]}
SAMPLES = [
    {"ir_version": 7},
    {"target": "2022.3"},
    {"strict": True},
    {"fp16": True},
    {"model_name": "other"},
    {"tensor_iterator": True},
    {"keep_unknown": True},
    {"input": "x[2,3,4,4]"},
    {"input_shape": "[2,3,4,4],[]"},
    {"frozen_inputs": "k->2"},
    {"output": "m"},
    {"batch": 2, "frozen_inputs": "k->2"},
    {"static_shape": True},
    {"reverse_input_channels": True},
    {"mean_values": "x[1,2,3]"},
    {"scale_values": "x[1,2,3]"},
    {"scale": 0.5},
    {"layout": "x(nchw->nhwc)"},
    {"source_layout": "x(nchw)", "target_layout": "x(nhwc)"},
    {"stateful": "k=half"},
    {"compress_weights": "int4", "group_size": 32},
    {"disabled_passes": ["fuse-bias", "fuse-pad"]},
    {"disabled_workarounds": ["ceil-mode"]},
]


def test_each_option_has_a_sample():
    assert {name for sample in [LIBRARY, *SAMPLES] for name in sample} == set(FLAGS)


@pytest.mark.parametrize("command", ["convert", "coverage"])
def test_the_help_lists_each_flag(command):
    listed = re.findall(r"-[-\w]+", onnx2ir(command, "--help").stdout)
    assert [flag for flags in FLAGS.values() for flag in flags if flag not in listed] == []


def test_the_manual_has_each_option_in_a_table():
    rows = [line for line in (ROOT / "docs/commands.md").read_text().splitlines() if line.startswith("| `")]
    listed = {flag.replace("_", "-") for row in rows for flag in re.findall(r"--[-\w]+", row.split(" | ")[0])}
    assert [name for name, flags in FLAGS.items() if listed.isdisjoint(flags)] == []


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """A folder with the model, and with cli/N.xml for each sample N."""
    folder = tmp_path_factory.mktemp("options")
    save(NET, folder)
    onnx.save(model("() => () { }", domains=["vendor"], functions=TWICE), folder / "library.onnx")
    for index, sample in enumerate(SAMPLES):
        flags = [
            f"{FLAGS[name][-1]}={item}"
            for name, value in (LIBRARY | sample).items()
            for item in (value if isinstance(value, list) else [value])
        ]
        onnx2ir("model.onnx", "-o", f"cli/{index}.xml", *flags, cwd=folder)
    return folder


def assert_same_files(folder, work):
    for index, sample in enumerate(SAMPLES):
        for name in (f"{index}.xml", f"{index}.bin"):
            assert (folder / name).read_bytes() == (work / "cli" / name).read_bytes(), sample


def test_the_ir_records_the_options(work):
    for index, sample in enumerate(SAMPLES):
        record = ElementTree.parse(work / f"cli/{index}.xml").find("rt_info/onnx2ir")
        assert {entry.tag for entry in record} == {"source", "compatibility", *sample}


@pytest.mark.libraries
def test_python_takes_each_option(work, monkeypatch):
    module = python_module()
    assert set(module.Options.__annotations__) == set(module._native.options) == set(FLAGS)
    monkeypatch.chdir(work)
    for index, sample in enumerate(SAMPLES):
        module.convert("model.onnx", f"python/{index}.xml", **LIBRARY, **sample)
    assert_same_files(work / "python", work)


@pytest.mark.libraries
def test_the_library_takes_each_option(work):
    def literal(value):
        return f"{{{json.dumps(value)[1:-1]}}}" if isinstance(value, list) else json.dumps(value)

    lines = ["#include <onnx2ir/convert.hpp>", "int main() {", "onnx2ir::Options options;"]
    for index, sample in enumerate(SAMPLES):
        lines += [f"options.{name} = {literal(value)};" for name, value in (LIBRARY | sample).items()]
        lines += [f'onnx2ir::convert("model.onnx", "library/{index}.xml", options);', "options = {};"]
    (work / "main.cpp").write_text("\n".join([*lines, "}"]))
    flags = ["-std=c++20", f"-I{ROOT}/library/include", f"-I{ROOT}/runtime/include"]
    flags += [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lonnx2ir"]
    call(COMPILER, "main.cpp", *flags, "-o", "main", cwd=work)
    call(work / "main", cwd=work)
    assert_same_files(work / "library", work)
