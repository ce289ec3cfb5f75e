"""`onnx2ir crop`, and linking what it leaves. These need the compiler, and the library beside the program."""

import shutil

import numpy as np
import pytest
from built import BUILD, COMPILER, call
from harness import ROOT, convert, model, noise, onnx2ir

LIBRARY = BUILD / "libonnx2ir_runtime.a"
MAPPING = BUILD / "cropper_mapping_cpu.cfg"
DEPENDENCIES = ["-lpugixml", "-lfmt"]

pytestmark = pytest.mark.libraries

PRINT_OUTPUT = """
#include <cstdio>
#include <exception>
#include <onnx2ir/runtime.hpp>

int main(int, char** argv) try {
  const onnx2ir::runtime::Model model(argv[1]);
  std::puts("loaded");
  const auto outputs = model.run({onnx2ir::runtime::Array::load_npy(argv[2])});
  for (const float value : outputs[0].values<float>()) std::printf("%a\\n", value);
} catch (const std::exception& error) {
  std::puts(error.what());
}
"""


def crop(*flags, library=LIBRARY, mapping=MAPPING, status=0):
    done = onnx2ir("crop", f"--packageFile={library}", f"--configFile={mapping}", *flags, status=status)
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """Two models under wanted/, one of them classic and with a body; another model; and a library for the two."""
    folder = tmp_path_factory.mktemp("crop")
    for name in ["wanted/deeper", "other"]:
        (folder / name).mkdir(parents=True)
    onnx2ir(ROOT / "models/digits.onnx", "-o", folder / "wanted/deeper/digits.xml", "--ir-version", 7)
    text = "(float[1,1,8,8] x) => (float[1,1,7,7] y) { n = LRN<size = 1>(x) y = MaxPool<kernel_shape = [2, 2]>(n) }"
    convert(model(text), folder / "wanted")
    text = "(float[1,1,8,8] x) => (float[1,1,9,9] y) { y = ConvTranspose(x, w) }"
    convert(model(text, w=noise(1, 1, 2, 2)), folder / "other")
    (folder / "wanted/notes.xml").write_text('<?xml version="1.0"?><notes/>')
    crop(f"--modelFolderPath={folder}/wanted", f"--outputFile={folder}/cropped.a")
    return folder


@pytest.fixture(scope="module")
def link(work):
    """Links a program that prints a model's output, and returns a function that runs it."""
    (work / "main.cpp").write_text(PRINT_OUTPUT)
    call(COMPILER, "-std=c++20", "-I", ROOT / "runtime/include", "-c", "main.cpp", cwd=work)

    def linked(name, *inputs):
        call(COMPILER, "main.o", *inputs, *DEPENDENCIES, "-o", name, cwd=work)
        return lambda xml: call(work / name, work / xml, ROOT / "models/digit.npy")

    return linked


@pytest.fixture(scope="module")
def full(link):
    return link("full", LIBRARY)


def assert_runs_only_the_wanted(run, full):
    for xml in ["wanted/deeper/digits.xml", "wanted/model.xml"]:
        assert run(xml) == full(xml)
    assert np.argmax([float.fromhex(line) for line in run("wanted/deeper/digits.xml").split()[1:]]) == 7
    assert len(full("other/model.xml").split()) == 1 + 81
    refusal = run("other/model.xml")
    assert "the kernel for Deconvolution layers was cropped" in refusal
    assert not refusal.startswith("loaded")


@pytest.mark.parametrize("linker", [name for name in ["bfd", "gold", "lld", "mold"] if shutil.which(f"ld.{name}")])
def test_links_into_a_program(work, link, full, linker):
    assert_runs_only_the_wanted(link(linker, "cropped.a", f"-fuse-ld={linker}"), full)


def test_links_into_a_shared_library(work, link, full):
    whole = ["-Wl,--whole-archive", "cropped.a", "-Wl,--no-whole-archive", "-Wl,--no-undefined"]
    call(COMPILER, "-shared", *whole, *DEPENDENCIES, "-o", "libcropped.so", cwd=work)
    assert_runs_only_the_wanted(link("shared", work / "libcropped.so"), full)


def test_keeps_only_the_readers_that_the_models_need(work, link, full):
    onnx2ir(ROOT / "models/digits.onnx", "-o", work / "digits.xml")
    onnx2ir(ROOT / "models/digits.onnx", "-o", work / "iterator.xml", "--tensor-iterator")
    crop(f"--modelFile={work}/digits.xml", f"--outputFile={work}/v11.a")
    run = link("v11", "v11.a")
    assert run("digits.xml") == full("digits.xml")
    assert "the reader for IR v7 was cropped" in run("wanted/deeper/digits.xml")
    assert "TensorIterator layers were cropped" in run("iterator.xml")
    assert full("iterator.xml").startswith("loaded")
    refusal = link("without_recurrence", "cropped.a")("digits.xml")
    assert "the layer type is unknown, or was cropped from this library" in refusal


def test_no_kernel_needs_more_than_its_lines_in_the_mapping():
    defined, needed = {}, {}
    for line in call("nm", "--portability", "--print-file-name", "--extern-only", LIBRARY).splitlines():
        place, symbol, kind = line[len(str(LIBRARY)) :].split()[:3]
        (needed if kind == "U" else defined).setdefault(place.strip("[]:"), set()).add(symbol)
    objects = {}
    for layer, _, name in (line.split(",") for line in MAPPING.read_text().split()):
        objects.setdefault(layer, set()).add(name)
    ours = set().union(*defined.values())
    for layer, names in objects.items():
        kept = names | objects["CommonFile"]
        available = set().union(*(defined.get(name, ()) for name in kept))
        assert set().union(*(needed.get(name, ()) for name in kept)) & ours <= available, layer


def test_replaces_the_library_and_reports(work, tmp_path):
    library = shutil.copy(LIBRARY, tmp_path / "odd $(name);.a")
    mapping = tmp_path / "edited.cfg"
    mapping.write_bytes(b"\xef\xbb\xbf" + MAPPING.read_bytes().replace(b"\n", b"\r\n\r\n"))
    report = crop(
        f"--modelFile={work}/wanted/model.xml,{work}/wanted/deeper/digits.xml", library=library, mapping=mapping
    )
    assert all(word in report for word in ["Norm", "RecurrentCell", "Before", "After"])
    assert library.read_bytes() == (work / "cropped.a").read_bytes()
    assert library.stat().st_size < LIBRARY.stat().st_size


def test_crops_another_back_end_by_its_own_mapping(work, tmp_path):
    names = ["core.o", "lrn.o", "lrn_in_half_precision.o", "shared.o", "conv.o", "unlisted.o"]
    for name in names:
        (tmp_path / name).write_text(name)
    call("ar", "rc", "gpu.a", *names, cwd=tmp_path)
    (tmp_path / "gpu.cfg").write_text(
        "# By hand\nCommonFile,common,core.o\nNORM,f32,lrn.o\nNorm,f16,lrn_in_half_precision.o\nNorm,f32,shared.o\n"
        "Convolution,f32,conv.o  # large\nConvolution,f32,shared.o"
    )
    crop(f"--modelFile={work}/wanted/model.xml", library=tmp_path / "gpu.a", mapping=tmp_path / "gpu.cfg")
    names.remove("conv.o")
    assert call("ar", "t", tmp_path / "gpu.a").split() == names
    assert call("ar", "p", tmp_path / "gpu.a") == "".join(names)


def test_errors_leave_the_library_intact(work, tmp_path):
    cropped = (work / "cropped.a").read_bytes()
    wanted = f"--modelFile={work}/wanted/model.xml"
    (tmp_path / "empty").mkdir()
    (tmp_path / "bad.cfg").write_text("CommonFile,common,graph.cpp.o\n\nNorm,norm.o\n")
    for contents, mapping, flags, status, message in [
        (cropped, MAPPING, [f"--modelFile={work}/other/model.xml"], 1, "been cropped, and lacks Deconvolution"),
        (cropped, MAPPING, [f"--modelFolderPath={tmp_path}/empty"], 1, "there is no IR model"),
        (cropped, MAPPING, [f"--modelFolderPath={tmp_path}/absent"], 1, "cannot search"),
        (cropped, MAPPING, [f"--modelFile={work}/other/model.onnx"], 1, "is not an IR file"),
        (cropped, MAPPING, [wanted, f"--outputFile={work}/wanted/model.xml"], 1, "would overwrite"),
        (cropped, MAPPING, [], 2, "exactly one"),
        (cropped, MAPPING, [wanted, f"--modelFolderPath={work}"], 2, "exactly one"),
        (cropped, tmp_path / "bad.cfg", [wanted], 1, "line 3 is 'Norm,norm.o'"),
        (b"!<arch>\n", MAPPING, [wanted], 1, "is not the library that"),
        (b"\x7fELF", MAPPING, [wanted], 1, "not a static library"),
        (cropped[:-100], MAPPING, [wanted], 1, "damaged or cut off"),
    ]:
        (tmp_path / "library.a").write_bytes(contents)
        assert message in crop(*flags, library=tmp_path / "library.a", mapping=mapping, status=status)
        assert (tmp_path / "library.a").read_bytes() == contents
