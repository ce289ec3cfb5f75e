"""Many models at once, the terminal, and whatever can go wrong while writing."""

import contextlib
import json
import os
import pty
import resource
import signal
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from harness import PROGRAM, assert_same, model, noise, onnx2ir, run_openvino, save


def times(factor):
    return model("(float[2] x) => (float[2] y) { y = Mul(x, k) }", k=np.float32([factor, factor]))


def factor_of(xml):
    return run_openvino(xml, {"x": np.ones(2, np.float32)})[0][0]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def out(tmp_path):
    """A folder with the result of an earlier conversion."""
    onnx2ir(save(times(2), tmp_path), "-o", tmp_path / "out")
    return tmp_path / "out"


def large_model(folder, mebibytes):
    """Its weights are a hole in an external file, so they take no time to make."""
    proto = model("(int64[1] i) => (float[1,256] y) { y = Gather(w, i) }")
    weights = proto.graph.initializer.add(name="w", data_type=onnx.TensorProto.FLOAT, dims=[mebibytes << 10, 256])
    weights.data_location = onnx.TensorProto.EXTERNAL
    weights.external_data.add(key="location", value="weights")
    with open(folder / "weights", "wb") as file:
        file.truncate(mebibytes << 20)
    return save(proto, folder)


def test_many_models_get_names_of_their_own_and_failures_stop_nothing(tmp_path):
    sources = {"zoo/a": 2, "zoo/deep/a": 3, "one/model": 4, "two/model": 5, "other/two/Model": 6}
    for name, factor in sources.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        onnx.save(times(factor), tmp_path / f"{name}.onnx")
    (tmp_path / "zoo/broken.onnx").write_bytes(b"")
    named = [f"{name}.onnx" for name in sources if not name.startswith("zoo")]
    done = onnx2ir("zoo", *named, "-o", "out", "--jobs", "3", status=1, cwd=tmp_path)
    *rows, total = [line.split() for line in done.stdout.splitlines()[1:]]
    assert total == ["Converted", "5", "of", "6", "models"]
    assert rows.pop(1) == ["zoo/broken.onnx", "FAILED"]
    assert {row[0].removesuffix(".onnx"): factor_of(tmp_path / row[-1]) for row in rows} == sources
    assert [row[-1] for row in rows][:3] == ["out/a.xml", "out/deep/a.xml", "out/one_model.xml"]
    assert done.stderr.startswith("error: zoo/broken.onnx") and "\r" not in done.stderr
    onnx2ir(*named, "-o", "one.xml", status=2, cwd=tmp_path)


@pytest.mark.parametrize("many", [False, True])
@pytest.mark.posix
def test_a_terminal_gets_a_progress_bar_that_vanishes(many, tmp_path):
    models = [save(times(2), tmp_path)] * 2 if many else [large_model(tmp_path, 64)]
    assert onnx2ir(*models, "-o", tmp_path).stderr == ""
    reader, terminal = pty.openpty()
    with subprocess.Popen([PROGRAM, *models, "-o", tmp_path], stdout=subprocess.DEVNULL, stderr=terminal):
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):
            while chunk := os.read(reader, 4096):
                shown += chunk
    os.close(reader)
    assert b"%" in shown
    assert shown.split(b"\r")[-2].isspace()


def test_an_output_that_is_an_input_is_refused(out, tmp_path):
    onnx.save(model("(float[2] x) => (float[2] y) { y = Relu(x) }"), tmp_path / "b.onnx")
    onnx.save(times(3), tmp_path / "a.onnx", save_as_external_data=True, location="b.bin", size_threshold=0)
    (tmp_path / "link.xml").symlink_to("a.onnx")
    inputs = [tmp_path / "a.onnx", tmp_path / "b.bin", *out.iterdir()]
    before = [path.read_bytes() for path in inputs]
    for arguments in [
        "a.onnx -o b.xml",
        "a.onnx -o link.xml",
        "b.onnx a.onnx",
        "out/model.xml -o out",
        "coverage a.onnx --html b.bin",
    ]:
        assert "which is an input" in onnx2ir(*arguments.split(), status=1, cwd=tmp_path).stderr
    assert [path.read_bytes() for path in inputs] == before


@pytest.mark.parametrize("room", [100, 1 << 19], ids=["in the .xml", "in the .bin"])
@pytest.mark.posix
def test_running_out_of_room_loses_nothing(room, out, tmp_path):
    before = contents(out)
    done = onnx2ir(
        *(large_model(tmp_path, 1), "-o", out),
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert "cannot write" in done.stderr
    assert contents(out) == before


@pytest.mark.posix
def test_a_read_only_folder(out, tmp_path):
    before = contents(out)
    out.chmod(0o555)
    # Root may write anywhere unless it gives up the right to.
    as_user = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []
    done = subprocess.run([*as_user, PROGRAM, save(times(3), tmp_path), "-o", out], capture_output=True, text=True)
    assert (done.returncode, contents(out)) == (1, before)
    assert "cannot write" in done.stderr and "Permission denied" in done.stderr


def test_a_folder_in_the_way(out, tmp_path):
    (out / "other.bin").mkdir()
    assert "other.bin" in onnx2ir(save(times(3), tmp_path), "-o", out / "other.xml", status=1).stderr
    assert not (out / "other.xml").exists()


def is_writing(process, folder):
    with contextlib.suppress(OSError):
        return sum(file.readlink().parent == folder for file in Path(f"/proc/{process.pid}/fd").iterdir()) == 2


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.posix
def test_being_stopped_while_writing_loses_nothing(stop, out, tmp_path):
    before = contents(out)
    command = [PROGRAM, large_model(tmp_path, 512), "-o", out]
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        while process.poll() is None and not is_writing(process, out):
            time.sleep(0.001)
        process.send_signal(stop)
    assert process.returncode == -stop
    assert contents(out) == before


@pytest.mark.posix
def test_standard_output_that_fails(out, tmp_path):
    command = [PROGRAM, save(times(3), tmp_path), "-o", out]
    with open("/dev/full", "w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert "cannot write to standard output" in done.stderr

    reader, writer = os.pipe()
    os.close(reader)
    save(times(4), tmp_path)
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr, factor_of(out / "model.xml")) == (0, b"", 4)

    save(times(5), tmp_path)
    subprocess.run(command, preexec_fn=lambda: os.closerange(0, 3), check=True)
    assert factor_of(out / "model.xml") == 5


AWKWARD = b"a\"b',<c>&]]>\\\x1b[2J\x07\r\n\xc2\x9b\xff\xfe\x00z"


def awkward(proto, path):
    """Save the model with each 'NAME' in it made awkward, which protobuf itself would not allow."""
    stand_in = "N" * len(AWKWARD)
    text = onnx.printer.to_text(proto).replace("NAME", stand_in)
    path.write_bytes(onnx.parser.parse_model(text).SerializeToString().replace(stand_in.encode(), AWKWARD))
    return path


def assert_harmless(text):
    assert all(letter == "\n" or letter.isprintable() for letter in text.decode())


@pytest.mark.parametrize("version", ["11", "7"])
@pytest.mark.posix
def test_awkward_names(version, tmp_path):
    good = model("(float[2] NAME, float[2] NAMEunused) => (float[2] NAMEy) { NAMEr = Relu(NAME) NAMEy = Neg(NAMEr) }")
    onnx.helper.set_model_props(good, {"NAME": "NAME"})
    bad = model("(float[2] x) => (float[2] NAMEy) { NAME = Relu(x) NAMEy = acme.NAME(NAME) }", domains=["acme"])
    good = awkward(good, tmp_path / os.fsdecode(b"good\x1b[2J\xff.onnx"))
    bad = awkward(bad, tmp_path / "bad.onnx")
    xml, page = tmp_path / "model.xml", tmp_path / "page.html"
    for status, *arguments in [
        (0, good, "-o", xml, "--ir-version", version, "--verify"),
        (1, good, bad, "-o", tmp_path / "many"),
        (1, good, "--output", "NAME"),
        (1, "coverage", good, bad, "--html", page),
        (1, "coverage", good, bad, "--json"),
        *((0, "inspect", path, *flags) for path in (good, bad, xml) for flags in ([], ["--json"])),
    ]:
        done = subprocess.run([PROGRAM, *arguments], capture_output=True)
        assert done.returncode == status, done.stderr
        assert_harmless(done.stdout + done.stderr)
        assert "--json" not in arguments or json.loads(done.stdout)
    ElementTree.parse(xml)
    assert_harmless(page.read_bytes())
    assert b"<c>" not in page.read_bytes()
    if version == "11":
        x = noise(2)
        assert_same(run_openvino(xml, {0: x, 1: x}), [-x.clip(0)])
