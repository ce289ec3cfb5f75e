"""A user's files as they really are: shared, protected, linked, piped, and changing."""

import ctypes
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from built import COMPILER, call
from harness import PROGRAM, assert_same, convert, model, noise, onnx2ir, run_builtin, run_onnxruntime, save

TIMES = model("(float[2] x) => (y) { y = Mul(x, k) }", k=np.float32([2, 3]))
LARGE = model("(float[1,2048] x) => (y) { y = MatMul(x, w) }", w=noise(2048, 1024))


def without_privileges():
    """For a child process: even root then obeys the modes of files."""
    drop_from_bounding_set, override, read_and_search = 24, 1, 2
    for capability in (override, read_and_search):
        ctypes.CDLL(None).prctl(drop_from_bounding_set, capability, 0, 0, 0)


def with_preloaded(folder, source):
    """An environment in which these C functions take the place of the C library's."""
    (folder / "preload.cpp").write_text(
        "#include <dlfcn.h>\n#include <errno.h>\n#include <stdlib.h>\n#include <sys/types.h>\n"
        "#define NEXT(name) reinterpret_cast<decltype(&name)>(dlsym(RTLD_NEXT, #name))\n"
        f'extern "C" {{ {source} }}'
    )
    call(COMPILER, "-shared", "-fPIC", "preload.cpp", "-o", "preload.so", "-ldl", cwd=folder)
    return os.environ | {"LD_PRELOAD": str(folder / "preload.so")}


@pytest.mark.libraries
def test_two_conversions_to_one_output_leave_a_whole_pair(tmp_path):
    slow = with_preloaded(
        tmp_path,
        "int usleep(unsigned); int getpid();"
        "int rename(const char* a, const char* b) { usleep(rand() % 7 * getpid() % 9 * 500); return "
        "NEXT(rename)(a, b); }",
    )
    sources = [tmp_path / f"{size}.onnx" for size in (2, 3, 4)]
    for source in sources:
        size = int(source.stem)
        onnx.save(model(f"(float[{size}] x) => (y) {{ y = Mul(x, k) }}", k=noise(size)), source)
    xml = tmp_path / "out/model.xml"
    with ThreadPoolExecutor(len(sources)) as pool:
        for _ in range(15):
            list(pool.map(lambda source: onnx2ir(source, "-o", xml, env=slow), sources))
            assert f'size="{xml.with_suffix(".bin").stat().st_size}"' in xml.read_text()
            assert len(list(xml.parent.iterdir())) == 2


@pytest.mark.libraries
def test_an_output_may_be_set_aside_while_it_is_checked(tmp_path):
    """As another conversion to the same output does."""
    vanishing = with_preloaded(
        tmp_path,
        "int unlink(const char*); int access(const char* path, int mode) { "
        "if (mode == 2) unlink(path); return NEXT(access)(path, mode); }",
    )
    xml = convert(LARGE, tmp_path)
    onnx2ir(save(TIMES, tmp_path), "-o", xml, env=vanishing)
    assert_same(run_builtin(xml, {"x": np.ones(2, np.float32)}), [np.float32([2, 3])])


@pytest.mark.libraries
def test_only_a_replacement_waits_for_the_disk(tmp_path):
    failing = with_preloaded(tmp_path, "int fsync(int) { errno = EIO; return -1; }")
    onnx2ir(save(TIMES, tmp_path), "-o", tmp_path, env=failing)
    before = (tmp_path / "model.bin").read_bytes()
    assert "Input/output error" in onnx2ir(save(LARGE, tmp_path), "-o", tmp_path, env=failing, status=1).stderr
    assert (tmp_path / "model.bin").read_bytes() == before


@pytest.mark.posix
def test_a_replaced_file_keeps_its_mode(tmp_path):
    xml = convert(TIMES, tmp_path)
    xml.chmod(0o600)
    xml.with_suffix(".bin").chmod(0o664)
    convert(LARGE, tmp_path)
    assert [path.stat().st_mode & 0o777 for path in (xml, xml.with_suffix(".bin"))] == [0o600, 0o664]


def test_a_read_only_file_is_not_replaced(tmp_path):
    xml = convert(TIMES, tmp_path)
    before = xml.read_text()
    xml.with_suffix(".bin").chmod(0o444)
    done = onnx2ir(save(LARGE, tmp_path), "-o", xml, status=1, preexec_fn=without_privileges)
    assert "Permission denied" in done.stderr
    assert xml.read_text() == before


@pytest.mark.posix
def test_a_link_is_written_through(tmp_path):
    (tmp_path / "store").mkdir()
    for name in ("model.xml", "model.bin"):
        (tmp_path / "store" / name).write_text("old")
        (tmp_path / name).symlink_to(f"store/{name}")
    assert convert(TIMES, tmp_path).is_symlink()
    assert_same(run_builtin(tmp_path / "store/model.xml", {"x": np.ones(2, np.float32)}), [np.float32([2, 3])])


@pytest.mark.posix
def test_a_folder_that_cannot_be_read_is_reported(tmp_path):
    (tmp_path / "in/locked").mkdir(parents=True)
    save(TIMES, tmp_path / "in")
    (tmp_path / "in/locked").chmod(0)
    done = onnx2ir(tmp_path / "in", "-o", tmp_path / "out", status=1, preexec_fn=without_privileges)
    (tmp_path / "in/locked").chmod(0o700)
    assert "locked': Permission denied" in done.stderr
    assert (tmp_path / "out/model.xml").exists()


@pytest.mark.posix
def test_a_model_comes_through_a_pipe(tmp_path):
    subprocess.run([PROGRAM, "/dev/stdin", "-o", tmp_path / "piped.xml"], input=LARGE.SerializeToString(), check=True)
    assert (tmp_path / "piped.bin").read_bytes() == convert(LARGE, tmp_path).with_suffix(".bin").read_bytes()


def test_a_pipe_without_a_writer_does_not_hang(tmp_path):
    os.mkfifo(tmp_path / "model.onnx")
    assert "empty" in onnx2ir(tmp_path / "model.onnx", "-o", tmp_path, status=1).stderr


@pytest.mark.libraries
def test_a_file_system_without_mmap_and_links(tmp_path):
    plain = with_preloaded(
        tmp_path,
        "int linkat() { errno = EPERM; return -1; }"
        "void* mmap(void* at, size_t size, int access, int flags, int file, off_t offset) {"
        "  if (file < 0) return NEXT(mmap)(at, size, access, flags, file, offset);"
        "  errno = ENODEV; return reinterpret_cast<void*>(-1); }",
    )
    onnx2ir(save(LARGE, tmp_path), "-o", tmp_path / "out", "--verify", env=plain)
    assert (tmp_path / "out/model.bin").read_bytes() == convert(LARGE, tmp_path).with_suffix(".bin").read_bytes()
    assert len(list((tmp_path / "out").iterdir())) == 2


@pytest.mark.libraries
@pytest.mark.parametrize("flags", [[], ["--fp16"], ["--ir-version=7"]])
def test_an_input_that_shrinks_is_blamed(flags, tmp_path):
    source = save(LARGE, tmp_path)
    shrinking = with_preloaded(
        tmp_path, f'int truncate(const char*, off_t); int fallocate() {{ truncate("{source}", 100); return -1; }}'
    )
    assert "input file was cut short" in onnx2ir(source, "-o", tmp_path / "out", *flags, env=shrinking, status=1).stderr
    assert list((tmp_path / "out").iterdir()) == []


def test_whatever_depth_is_written_is_read(tmp_path):
    branches = "then_branch = t () => (p) {{ p = deep.F{0}(c, x) }}, else_branch = e () => (q) {{ q = Neg(x) }}"
    heading = '<domain: "deep", opset_import: ["" : 17, "deep" : 1]>'
    inner = "then_branch = u () => (r) {{ r = If(c) <{0}> }}, else_branch = v () => (s) {{ s = Abs(x) }}"
    functions = [
        f"{heading} F{n} (c, x) => (y) {{ y = If(c) <{inner.format(branches.format(n + 1))}> }}" for n in range(33)
    ]
    functions.append(f"{heading} F{len(functions)} (c, x) => (y) {{ y = Relu(x) }}")
    proto = model("(bool c, float[2] x) => (y) { y = deep.F0(c, x) }", domains=["deep"], functions="\n".join(functions))
    xml = convert(proto, tmp_path)
    assert xml.read_text().count('type="If"') > 64
    assert_same(run_builtin(xml, {"c": np.array(True), "x": np.float32([-1, 2])}), [np.float32([0, 2])])


def test_ir_v7_takes_a_split_into_very_many_parts(tmp_path):
    parts = ", ".join(f"p{index}" for index in range(5000))
    proto = model(f"(float[5000] x) => (y) {{ {parts} = Split<num_outputs = 5000>(x) y = Sub(p0, p4999) }}", 18)
    feed = {"x": noise(5000)}
    got = run_builtin(convert(proto, tmp_path, "--ir-version", "7"), feed)
    assert run_onnxruntime(proto, feed)[0] in got
