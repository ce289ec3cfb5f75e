"""The parts of `verify` that need NumPy, and the comparison of ONNX Runtime with OpenVINO."""

import importlib
import itertools
import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._results import Verification

Feed = dict[str, NDArray[Any]]


def to_native(values: ArrayLike) -> tuple[str, list[int], bytes]:
    array = np.asarray(values)
    element = "boolean" if array.dtype.kind == "b" else f"{array.dtype.kind}{8 * array.itemsize}"
    return element, list(array.shape), array.astype(array.dtype.newbyteorder("="), copy=False).tobytes()


def from_native(element: str, shape: list[int], data: bytes) -> NDArray[Any]:
    if element == "boolean":
        return np.frombuffer(data, bool).reshape(shape).copy()
    if element[1:] not in ("8", "16", "32", "64"):
        raise _native.Error(f"NumPy has no type for an input of {element}")
    return np.frombuffer(data, f"{element[0]}{int(element[1:]) // 8}").reshape(shape).copy()


def feeds(xml: str, given: Mapping[str, ArrayLike], seed: int) -> Iterator[Feed]:
    """The given inputs, completed in one way after another."""
    for attempt in itertools.count():
        made_up = _native.call("made_up_inputs", xml=os.fsencode(xml), seed=seed, attempt=attempt)
        if made_up is None:
            return
        yield {name: from_native(*array) for name, array in made_up.items()} | {
            name: np.array(values) for name, values in given.items()
        }


def run_onnxruntime(model: str, candidates: Iterator[Feed]) -> tuple[Feed, Feed]:
    """The first inputs on which the model runs, and its outputs."""
    onnxruntime = importlib.import_module("onnxruntime")
    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    settings.log_severity_level = 4
    failures: list[Exception] = []
    # Its exceptions have no base class of their own.
    try:
        session = onnxruntime.InferenceSession(model, settings, providers=["CPUExecutionProvider"])
    except Exception as failure:
        raise _native.Error(f"ONNX Runtime cannot load the model: {failure}") from failure
    names = [output.name for output in session.get_outputs()]
    for feed in candidates:
        try:
            return feed, dict(zip(names, session.run(names, feed), strict=True))
        except Exception as failure:
            failures.append(failure)
    raise _native.Error(f"ONNX Runtime cannot run the model: {failures[0]}; pass inputs of your own")


def run_openvino(xml: str, feed: Feed) -> tuple[list[NDArray[Any]], bool]:
    """The outputs, and whether the model holds 16-bit floats."""
    openvino = importlib.import_module("openvino")
    core = openvino.Core()
    try:
        model = core.read_model(xml)
        types = {port.element_type.to_string() for op in model.get_ops() for port in op.outputs()}
        outputs = core.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(feed).to_tuple()
    except RuntimeError as failure:
        raise _native.Error(f"OpenVINO cannot run {xml}: {failure}") from failure
    return list(outputs), bool(types & {"f16", "bf16"})


def compare(expected: NDArray[Any], actual: NDArray[Any], tolerance: float) -> tuple[bool, float]:
    """Whether the two agree, by the rule of the built-in check, and the largest error."""
    if expected.shape != actual.shape:
        return False, np.inf
    same = (expected == actual) | ((expected != expected) & (actual != actual))
    want, got = expected.astype(np.float64), actual.astype(np.float64)
    magnitudes = np.abs(np.where(np.isfinite(want), want, 0))
    with np.errstate(invalid="ignore"):
        errors = np.where(same, 0, np.nan_to_num(np.abs(want - got), nan=np.inf, posinf=np.inf))
    close = errors <= tolerance * (magnitudes + magnitudes.max(initial=0) / 10)
    return bool((close if expected.dtype.kind == "f" else same).all()), float(errors.max(initial=0))


def verify_independently(
    model: str, xml: str, inputs: Mapping[str, ArrayLike], seed: int, tolerance: float | None
) -> Verification:
    feed, expected = run_onnxruntime(model, feeds(xml, inputs, seed))
    actual, has_halves = run_openvino(xml, feed)
    if len(actual) != len(expected):
        raise _native.Error(f"the model has {len(expected)} outputs, but {xml} has {len(actual)}")
    if tolerance is None:
        tolerance = 5e-2 if has_halves else 1e-3
    results = {name: compare(want, got, tolerance) for (name, want), got in zip(expected.items(), actual, strict=True)}
    lines = [
        f"{name!r}: {'agrees' if ok else 'DIFFERS'}, largest error {error:.2g}" for name, (ok, error) in results.items()
    ]
    return Verification(
        passed=all(ok for ok, _ in results.values()),
        errors={name: error for name, (_, error) in results.items()},
        first_divergence=None,
        warnings=[
            f"output {name!r} is empty or holds NaN on these inputs, so it proves little"
            for name, values in expected.items()
            if values.size == 0 or (values != values).any()
        ],
        report="\n".join([f"OpenVINO against ONNX Runtime (tolerance {tolerance})", *lines]),
    )
