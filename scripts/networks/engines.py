"""The ways to convert and run a model. Each gives a function from inputs to outputs."""

import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime

from .network import Array, Feed

Engine = Callable[[Feed], list[Array]]

MODEL_AT_FAULT = 1
PROGRAM_SECONDS = 900


class RefusedError(Exception):
    """A converter declined the model."""


def onnxruntime_session(model: Path | bytes, *, optimised: bool = False) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if not optimised:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def optimised_onnxruntime(model: Path) -> Engine:
    session = onnxruntime_session(model, optimised=True)
    return lambda feed: list(session.run(None, feed))


def openvino_runtime(xml: Path) -> Engine:
    import openvino

    # The default precision is bfloat16 or float16 on processors that have them.
    compiled = openvino.Core().compile_model(xml, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return lambda feed: list(compiled(feed).to_tuple())


def builtin_runtime(program: Path, xml: Path) -> Engine:
    def run(feed: Feed) -> list[Array]:
        folder = Path(tempfile.mkdtemp(dir=xml.parent))
        arguments: list[str | Path] = ["run", xml, "-o", folder]
        for position, (name, array) in enumerate(feed.items()):
            file = folder / f"input_{position}.npy"
            np.save(file, array)
            arguments += ["--input", f"{name}={file}"]
        _require_success(_call(program, arguments))
        output_count = sum(1 for _ in folder.glob("output_*.npy"))
        return [np.load(folder / f"output_{position}.npy") for position in range(output_count)]

    return run


def convert_with_onnx2ir(program: Path, model: Path, xml: Path, flags: list[str]) -> None:
    finished = _call(program, ["convert", model, "-o", xml, "--quiet", *flags])
    if finished.returncode == MODEL_AT_FAULT:
        raise RefusedError(finished.stderr)
    _require_success(finished)


def convert_with_ovc(model: Path, xml: Path) -> None:
    import openvino

    try:
        openvino.save_model(openvino.convert_model(model), xml, compress_to_fp16=False)
    except Exception as error:
        raise RefusedError(str(error)) from error


def _call(program: Path, arguments: list[str | Path]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [program, *arguments], capture_output=True, text=True, errors="replace", timeout=PROGRAM_SECONDS, check=False
    )


def _require_success(finished: subprocess.CompletedProcess[str]) -> None:
    if finished.returncode != 0:
        raise RuntimeError(f"onnx2ir {finished.args[1]} ended with status {finished.returncode}. {finished.stderr}")
