"""A folder that includes what it may not fails to build."""

import shutil
import subprocess

import pytest
from built import call
from harness import ROOT

pytestmark = pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")

# The file that gets a new line, its target, what the line includes, and the complaint.
CASES = [
    ("support/text.cpp", "onnx2ir_support", '"ir/graph.hpp"', "may not depend on ir/"),
    ("ir/graph.hpp", "onnx2ir_ir", '"ir/xml/read.hpp"', "may not depend on ir/xml/"),
    ("ir/xml/read.cpp", "onnx2ir_xml", '"runtime/executor.hpp"', "may not depend on runtime/"),
    ("runtime/executor.cpp", "onnx2ir_runtime", '"frontends/onnx/model.hpp"', "may not depend on frontends/onnx/"),
    ("mapping/table.hpp", "onnx2ir_mapping", '"converter/targets/target.hpp"', "may not depend on converter/targets/"),
    ("converter/passes/optimize.cpp", "onnx2ir_passes", '"../targets/target.hpp"', "may not depend on ../targets/"),
    ("converter/compress/fp16.cpp", "onnx2ir_compress", '"converter/targets/target.hpp"', "may not depend"),
    ("converter/convert.cpp", "onnx2ir_converter", "<tools/verify/verify.hpp>", "may not depend on tools/verify/"),
    ("tools/verify/verify.cpp", "onnx2ir_tools", '"cli/console.hpp"', "may not depend on cli/"),
    ("ir/tensor.cpp", "onnx2ir_ir", "<sys/mman.h>", "only support/ may call the operating system"),
    ("cli/console.cpp", "onnx2ir", "<unistd.h>", "only support/ may call the operating system"),
]


def test_a_wrong_include_stops_the_build_before_anything_is_compiled(tmp_path):
    source, build = tmp_path / "source", tmp_path / "build"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build*", "dist", "out", "tests"))
    call("cmake", "-S", source, "-B", build)
    for name, target, header, complaint in CASES:
        check = ["cmake", "--build", build, "--target", f"{target}_includes"]
        call(*check)
        file = source / name
        original = file.read_text()
        file.write_text(f"{original}#include {header}\n")
        done = subprocess.run(check, capture_output=True, text=True)
        message = " ".join((done.stdout + done.stderr).split())
        assert done.returncode != 0 and f"{name} includes" in message and complaint in message
        file.write_text(original)

    with open(source / "support/error.cpp", "a") as file:
        file.write('#include "ir/graph.hpp"\n')
    assert subprocess.run(["cmake", "--build", build, "--target", "onnx2ir_support"], capture_output=True).returncode
    assert not list((build / "support").rglob("*.o"))
