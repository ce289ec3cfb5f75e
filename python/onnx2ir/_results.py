"""What the functions return."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Conversion:
    xml: Path
    bin: Path
    layers: dict[str, int]
    """How many layers of each type the .xml has."""
    kept_fp32: dict[str, str]
    """With `fp16`, the constants that stay FP32, each with the reason."""
    warnings: list[str]
    compatibility: str = ""
    """Such as "Runs in OpenVINO 2023.3 and later"."""
    weight_errors: dict[str, float] = field(default_factory=dict)
    """With `compress_weights`, each layer's error as a part of its weights, both as root mean squares."""
    tokenizer_command: str = ""
    """For a language model, the command that completes the folder for OpenVINO GenAI."""


@dataclass(frozen=True)
class Problem:
    node: str | None
    operator: str | None
    opset: int | None
    cause: str
    remedy: str | None


@dataclass(frozen=True)
class Operator:
    name: str
    count: int
    layers: str | None
    """What it becomes; None for an operator that is not known."""
    blocked: int
    """How many of its nodes stop the conversion."""


@dataclass(frozen=True)
class Coverage:
    """True if the model converts."""

    supported: bool
    operators: list[Operator]
    blockers: list[Problem]
    warnings: list[Problem]
    cut: dict[str, str]
    """The `input` or `output` option that leaves the blockers out, if there is one."""
    compatibility: str | None = None
    """As for a conversion, if the model converts."""
    releases: dict[str, bool] = field(default_factory=dict)
    """With `target="all"`, whether the model converts for each tested release."""

    def __bool__(self) -> bool:
        return self.supported


@dataclass(frozen=True)
class Verification:
    """True if the models agree."""

    passed: bool
    errors: dict[str, float]
    """The largest absolute error in each output."""
    first_divergence: str | None
    """The first tensor that is wrong, where that is known."""
    warnings: list[str]
    report: str
    errors_at_default_precision: dict[str, float] = field(default_factory=dict)
    """With the engine "openvino", the same as `errors` at the device's default precision."""

    def __bool__(self) -> bool:
        return self.passed


@dataclass(frozen=True)
class Simplification:
    operators_before: dict[str, int]
    operators_after: dict[str, int]
    warnings: list[str]


@dataclass(frozen=True)
class Inspection:
    format: str
    """Either "ONNX" or "IR"."""
    version: int
    producer: str | None
    opsets: list[str]
    inputs: dict[str, str]
    """Each name with its type, such as "f32[batch,3,224,224]"."""
    outputs: dict[str, str]
    operators: dict[str, int]
    """An ONNX model's nodes, or an IR's layers."""
    weight_bytes: int
    metadata: dict[str, str]
