"""Seeds PyTorch modules and exports them to ONNX."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from ..comparison import mismatch
from ..engines import onnxruntime_session
from ..network import Feed
from .pictures import photographs

DynamicAxes = dict[str, dict[int, str]]


class _Call(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    """Gives a model the flat signature that ONNX needs."""

    def __init__(self, model: torch.nn.Module, call: Callable[..., Any]) -> None:
        super().__init__()
        self.model = model
        self.call = call

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.call(self.model, *inputs)


def export_trained(
    model: torch.nn.Module,
    call: Callable[..., Any],
    target: Path,
    *,
    feeds: list[Feed],
    outputs: list[str],
    axes: DynamicAxes,
    dynamo: bool,
) -> list[Feed]:
    """Export `call(model, *inputs)`, traced on the last feed, whose dynamic axes must be longer than 1."""
    module = _Call(model, call).eval().requires_grad_(False)
    example = feeds[-1]
    options: dict[str, Any] = {"opset_version": 17, "dynamic_axes": axes}
    if dynamo:
        shapes = tuple(dict.fromkeys(axes[name], torch.export.Dim.DYNAMIC) for name in example)
        options = {"opset_version": 20, "dynamic_shapes": (shapes,), "external_data": False, "verbose": False}
    torch.onnx.export(
        module,
        _tensors(example),
        str(target),
        input_names=list(example),
        output_names=outputs,
        dynamo=dynamo,
        **options,
    )
    _require_faithful(module, target, feeds[0], outputs)
    return feeds


def _require_faithful(module: torch.nn.Module, exported: Path, feed: Feed, outputs: list[str]) -> None:
    """Tracing can freeze a shape without saying so, which another shape reveals."""
    expected = {name: value.numpy() for name, value in zip(outputs, module(*_tensors(feed)), strict=True)}
    if reason := mismatch(onnxruntime_session(exported).run(None, feed), expected):
        raise ValueError(f"the export disagrees with PyTorch: {reason}")


def _tensors(feed: Feed) -> tuple[torch.Tensor, ...]:
    return tuple(map(torch.from_numpy, feed.values()))


def export_seeded(create: Callable[[], torch.nn.Module], target: Path, *, dynamic_batch: bool = False) -> list[Feed]:
    """Export an ImageNet classifier with seeded weights, keeping its BatchNormalization nodes."""
    torch.manual_seed(0)
    classifier = create().requires_grad_(False)
    images = photographs(2, 224, 224)
    _randomise(classifier)
    _measure_statistics(classifier, torch.from_numpy(images))
    torch.onnx.export(
        classifier,
        (torch.from_numpy(images[:1]),),
        str(target),
        input_names=["image"],
        output_names=["scores"],
        dynamic_axes={"image": {0: "batch"}, "scores": {0: "batch"}} if dynamic_batch else None,
        opset_version=17 if dynamic_batch else 11,
        do_constant_folding=False,
        dynamo=False,
    )
    return [{"image": images[:1]}, {"image": images}] if dynamic_batch else [{"image": images[:1]}]


def export_untrained(
    create: Callable[[], torch.nn.Module], call: Callable[..., Any], target: Path, feed: Feed, outputs: list[str]
) -> list[Feed]:
    """Export `call(model, *inputs)` with seeded weights, at the feed's shapes."""
    torch.manual_seed(0)
    module = _Call(create(), call).requires_grad_(False)
    _randomise(module)
    (sample,) = _tensors(feed)
    _measure_statistics(module, torch.cat([sample, sample.flip(-1)]))
    names: dict[str, Any] = {"input_names": list(feed), "output_names": outputs}
    torch.onnx.export(module, _tensors(feed), str(target), opset_version=17, dynamo=False, **names)
    return [feed]


def _randomise(classifier: torch.nn.Module) -> None:
    """Frameworks start biases at 0 and scales at 1, and a converter could lose those unnoticed."""
    for name, parameter in classifier.named_parameters():
        if parameter.dim() == 1 and name.endswith("bias"):
            parameter.uniform_(-0.2, 0.2)
        elif parameter.dim() == 1:
            parameter.uniform_(0.3, 0.9)
    for layer in classifier.modules():
        if isinstance(layer, torch.nn.Conv2d | torch.nn.Linear):
            gain = 2 if isinstance(layer, torch.nn.Conv2d) else 1
            layer.weight.normal_(0, (gain / layer.weight[0].numel()) ** 0.5)
        elif isinstance(layer, torch.nn.BatchNorm2d):
            layer.bias.add_(0.4)  # with half of each ReLU shut, a deep random network magnifies rounding errors


def _measure_statistics(classifier: torch.nn.Module, images: torch.Tensor) -> None:
    classifier.eval()
    for layer in classifier.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = None  # a plain average, here of one batch
            layer.train()
    classifier(images)
    classifier.eval()
