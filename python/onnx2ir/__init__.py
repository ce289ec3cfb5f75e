"""Converts ONNX models to OpenVINO IR.

A model is a path, the bytes of an ONNX file, or an `onnx.ModelProto`. Whatever is wrong with a model or a file raises
`Error`, and a malformed option `ValueError`. The GIL is released while the work is done.
"""

from __future__ import annotations

import contextlib
import importlib.util
import json
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypedDict

from . import _native
from ._native import Error
from ._results import Conversion, Coverage, Inspection, Operator, Problem, Simplification, Verification

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from typing_extensions import Unpack

__all__ = [
    "Conversion",
    "Coverage",
    "Error",
    "Inspection",
    "Model",
    "Operator",
    "Options",
    "Problem",
    "Simplification",
    "Verification",
    "convert",
    "coverage",
    "inspect",
    "ops",
    "simplify",
    "verify",
]
__version__ = _native.version


class _Message(Protocol):
    def SerializeToString(self) -> bytes: ...


_Path: TypeAlias = str | os.PathLike[str]
_Shape: TypeAlias = Sequence[int | str | None]
_Numbers: TypeAlias = str | float | Sequence[float] | Mapping[str, Sequence[float]]
Model: TypeAlias = _Path | bytes | bytearray | memoryview | _Message


class Options(TypedDict, total=False):
    """The flags of `onnx2ir convert`. Text is spelled as on the command line."""

    target: str
    ir_version: int
    strict: bool
    input: str | Mapping[str, _Shape]
    input_shape: str | _Shape
    output: str | Sequence[str]
    batch: int
    layout: str
    source_layout: str
    target_layout: str
    reverse_input_channels: bool
    mean_values: _Numbers
    scale_values: _Numbers
    fp16: bool
    tensor_iterator: bool
    keep_unknown: bool
    op_libraries: Sequence[_Path]
    disabled_passes: Sequence[str]
    model_name: str
    scale: float
    static_shape: bool
    frozen_inputs: str
    disabled_workarounds: Sequence[str]
    stateful: bool | str | Mapping[str, str]
    compress_weights: str
    group_size: int


def convert(model: Model, destination: _Path = "", **options: Unpack[Options]) -> Conversion:
    """Write the .xml that `destination` names, or else one in that folder, and the .bin beside it."""
    done = _native.call(
        "convert", **_source(model), destination=os.fsencode(destination), options=_native_options(options)
    )
    return Conversion(Path(os.fsdecode(done.pop("xml"))), Path(os.fsdecode(done.pop("bin"))), **done)


def coverage(model: Model, **options: Unpack[Options]) -> Coverage:
    """Tell whether `convert` would succeed, and list everything that is in the way.

    With `target="all"`, the result is that for the latest release, and has the verdict for each in `releases`.
    """
    in_all_releases = options.get("target") == "all"
    if in_all_releases:
        del options["target"]
    report = _native.call(
        "coverage", **_source(model), options=_native_options(options), in_all_releases=in_all_releases
    )
    (found,) = json.loads(report)["models"]
    if found["error"] is not None:
        raise Error(f"{found['path']}: {found['error']}")
    return Coverage(
        supported=found["supported"],
        operators=[Operator(**operator) for operator in found["operators"]],
        blockers=[Problem(**problem) for problem in found["blockers"]],
        warnings=[Problem(**problem) for problem in found["warnings"]],
        cut={flag: value for flag, value in (found["cut"] or {}).items() if isinstance(value, str)},
        compatibility=found["compatibility"],
        releases={release["target"]: release["supported"] for release in found.get("releases", [])},
    )


def ops(target: str = "latest") -> dict[str, str]:
    """The operators that this OpenVINO release can take, each with the oldest release that can."""
    rows = json.loads(_native.call("operators", options=[("target", target.encode())]))
    return {row["name"]: row["oldest_target"] for row in rows}


def verify(
    model: Model,
    xml: _Path,
    *,
    inputs: Mapping[str, ArrayLike] | None = None,
    shape: str | Mapping[str, _Shape] = "",
    data: _Path | None = None,
    seed: int = 0,
    tolerance: float | None = None,
    independent: bool = False,
    engine: str = "builtin",
    device: str = "",
    **options: Unpack[Options],
) -> Verification:
    """Run the model and the IR on the same inputs, and compare.

    Inputs that are not given are made up, in the sizes of `shape`; `data` is a folder of ONNX test data instead.
    `options` are those that the model was converted with, by default as the IR records them. With `independent`,
    ONNX Runtime runs the model as it is and OpenVINO the IR. With `engine="openvino"`, the installed OpenVINO runs
    the IR as well as the built-in runtime, on `device` or else on the CPU.
    """
    if independent and (options or shape or device or data is not None):
        raise ValueError("an independent check takes neither options nor data nor a shape nor a device")
    with _as_file(model) as path:
        if independent:
            from ._arrays import verify_independently

            return verify_independently(path, os.fspath(xml), inputs or {}, seed, tolerance)
        arrays = {}
        if inputs:
            from ._arrays import to_native

            arrays = {name: to_native(values) for name, values in inputs.items()}
        done = _native.call(
            "verify",
            model=os.fsencode(path),
            xml=os.fsencode(xml),
            inputs=arrays,
            shape=_spelled(shape),
            data=os.fsencode(data or ""),
            seed=seed,
            tolerance=tolerance,
            options=_native_options(options) if options else None,
            engine=engine,
            device=device,
            package=_openvino_package(),
        )
    errors = {key: _native.with_infinities(done[key]) for key in ("errors", "errors_at_default_precision")}
    return Verification(**done | errors)


def simplify(
    model: Model, destination: _Path, *, input: str | Mapping[str, _Shape] = "", verify: bool = False
) -> Simplification:
    """Write a smaller ONNX model that computes the same. With `verify`, a difference raises `Error`."""
    with _as_file(model) as path:
        files = {"model": os.fsencode(path), "destination": os.fsencode(destination)}
        return Simplification(**_native.call("simplify", **files, input=_spelled(input), verify=bool(verify)))


def inspect(model: Model) -> Inspection:
    """Describe an ONNX model or an IR as its file has it, whether or not it can be converted."""
    found = json.loads(_native.call("inspect", **_source(model)))
    ports = {side: {port["name"]: port["type"] for port in found[side]} for side in ("inputs", "outputs")}
    return Inspection(**found | ports)


def _openvino_package() -> bytes:
    """The folder of the OpenVINO that this interpreter would import, or nothing."""
    spec = importlib.util.find_spec("openvino")
    return os.fsencode(next(iter(spec.submodule_search_locations or []), "") if spec else "")


def _source(model: Model) -> dict[str, Any]:
    """The model's path or its contents, and whether it is the path."""
    if isinstance(model, str | os.PathLike):
        return {"model": os.fsencode(model), "is_path": True}
    if isinstance(model, bytes | bytearray | memoryview):
        return {"model": bytes(model), "is_path": False}
    if not hasattr(model, "SerializeToString"):
        raise TypeError(f"a model is a path, bytes or an onnx.ModelProto, not {type(model).__name__}")
    return {"model": model.SerializeToString(), "is_path": False}


@contextlib.contextmanager
def _as_file(model: Model) -> Iterator[str]:
    contents, is_path = _source(model).values()
    if is_path:
        yield os.fsdecode(contents)
        return
    with tempfile.TemporaryDirectory(prefix="onnx2ir-") as folder:
        path = Path(folder, "model.onnx")
        path.write_bytes(contents)
        yield str(path)


def _spelled(value: object) -> str:
    """A shape, a list of numbers, or a mapping from names to either, as the command line has it."""
    if isinstance(value, Mapping):
        return ",".join(_native.escaped_name(name) + _spelled(item) for name, item in value.items())
    if isinstance(value, Iterable) and not isinstance(value, str):
        return f"[{','.join(map(_spelled, value))}]"
    return "?" if value is None else str(value)


def _texts(name: str, value: Any) -> list[str]:
    """An option's value as the command line has it, once for each time that the flag would be given."""
    if _native.options[name] or (name == "stateful" and isinstance(value, bool)):
        return ["true"] if value else []
    if name == "stateful" and isinstance(value, Mapping):
        value = ",".join("=".join(map(_native.escaped_name, pair)) for pair in value.items())
    if name == "op_libraries":
        return [os.fsdecode(path) for path in value]
    if name in ("output", "disabled_passes", "disabled_workarounds") and not isinstance(value, str):
        value = ",".join(map(_native.escaped_name, value))
    text = _spelled(value)
    return [] if not text or (name in ("batch", "group_size") and text == "0") else [text]


def _native_options(options: Mapping[str, Any]) -> list[tuple[str, bytes]]:
    if unknown := options.keys() - _native.options.keys():
        raise TypeError(f"there is no option {min(unknown)!r}")
    given = {name: value for name, value in options.items() if value is not None}
    return [(name, os.fsencode(text)) for name, value in given.items() for text in _texts(name, value)]
