"""PaddlePaddle networks. paddle2onnx needs an older onnx, so it runs in the interpreter that PADDLE_PYTHON names."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnx

from ..network import Array, Feed, Group, Network
from .onnx_graph import expose_scores
from .pictures import photographs

IMPORT_ROOT = Path(__file__).resolve().parents[3]
FROM_LIBRARY = "`paddle.vision.models.{}`, exported by paddle2onnx"
REBUILT = "rebuilt in PaddlePaddle from its layer list, exported by paddle2onnx"


def build(name: str, make_samples: Callable[[], Array], target: Path) -> list[Feed]:
    if "PADDLE_PYTHON" not in os.environ:
        raise RuntimeError("set PADDLE_PYTHON to an interpreter that has requirements-paddle.txt installed")
    samples = make_samples()
    with tempfile.TemporaryDirectory() as scratch:
        samples_file = Path(scratch) / "samples.npy"
        np.save(samples_file, samples)
        python = Path(os.environ["PADDLE_PYTHON"]).absolute()
        command = [str(python), "-m", f"{__package__}.paddle_export", name, str(samples_file), str(target)]
        status = subprocess.run(command, cwd=IMPORT_ROOT, stdout=sys.stderr, check=False).returncode
    if status != 0:
        raise RuntimeError(f"the export from PaddlePaddle ended with status {status}")
    model = onnx.load(target)
    expose_scores(model.graph)
    onnx.save(model, target)
    return [{"x": samples[:1]}]


def _house_features() -> Array:
    return np.random.default_rng(0).uniform(-1, 1, (2, 13)).astype(np.float32)


def _images(size: int, channels: int = 3) -> Array:
    return photographs(2, size, size)[:, :channels]


SOURCES: list[tuple[str, str, Callable[[], Array]]] = [
    ("fit_a_line", REBUILT, _house_features),
    ("recognize_digits", REBUILT, partial(_images, 28, channels=1)),
    ("vgg16", FROM_LIBRARY.format("vgg16"), partial(_images, 224)),
    ("resnet50", FROM_LIBRARY.format("resnet50"), partial(_images, 224)),
    ("mobilenet", FROM_LIBRARY.format("mobilenet_v1"), partial(_images, 224)),
    ("se_resnext50", REBUILT, partial(_images, 224)),
    ("inception_v4", REBUILT, partial(_images, 299)),
]
NETWORKS = [
    Network(f"paddle_{name}", Group.CLASSIC, origin, partial(build, name, samples)) for name, origin, samples in SOURCES
]
