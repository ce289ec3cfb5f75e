"""Detectors with their choice of the best boxes, and a speech front end. The weights are seeded."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from ..network import Feed, Group, Network
from .pictures import photographs

BEST_BOXES = 300


def build_yolo(target: Path) -> list[Feed]:
    os.environ["YOLO_OFFLINE"] = "true"
    from ultralytics.nn.tasks import DetectionModel

    from .torch_export import export_untrained

    def create() -> Any:
        model = DetectionModel("yolov10n.yaml", verbose=False)
        model.model[-1].export, model.model[-1].format = True, "onnx"
        return model

    return export_untrained(
        create, lambda net, image: (net(image),), target, {"image": photographs(1, 640, 640)}, ["boxes"]
    )


def build_ssdlite(target: Path) -> list[Feed]:
    from torchvision.models import detection

    from .torch_export import export_untrained

    def create() -> Any:
        return detection.ssdlite320_mobilenet_v3_large(weights=None, weights_backbone=None, num_classes=21)

    def call(net: Any, image: Any) -> tuple[Any, ...]:
        return tuple(net(image)[0].values())

    return export_untrained(create, call, target, {"image": photographs(1, 320, 320)}, ["boxes", "scores", "labels"])


def build_rt_detr(target: Path) -> list[Feed]:
    import transformers

    from .torch_export import export_untrained

    def create() -> Any:
        backbone = transformers.RTDetrResNetConfig(
            depths=[2, 2, 2, 2], hidden_sizes=[64, 128, 256, 512], layer_type="basic", out_indices=[2, 3, 4]
        )
        config = transformers.RTDetrConfig(
            backbone_config=backbone, encoder_in_channels=[128, 256, 512], decoder_layers=3, num_queries=BEST_BOXES
        )
        return transformers.RTDetrForObjectDetection(config)

    def call(net: Any, image: Any) -> tuple[Any, ...]:
        result = net(image)
        return result.logits, result.pred_boxes

    return export_untrained(create, call, target, {"image": photographs(1, 640, 640)}, ["scores", "boxes"])


def build_log_mel(target: Path) -> list[Feed]:
    """Whisper's front end, on 30 seconds of noise."""
    import torch
    from transformers.audio_utils import mel_filter_bank

    from .torch_export import export_untrained

    filters = torch.from_numpy(mel_filter_bank(201, 80, 0, 8000, 16000, "slaney", "slaney").T).float()
    window = torch.hann_window(400)

    def call(_: Any, wave: Any) -> tuple[Any, ...]:
        spectrum = torch.stft(wave, 400, 160, window=window, return_complex=False)
        return ((filters @ spectrum.pow(2).sum(-1)).clamp(min=1e-10).log10(),)

    wave = np.random.default_rng(0).normal(0, 0.1, (1, 480_000)).astype(np.float32)
    return export_untrained(torch.nn.Identity, call, target, {"wave": wave}, ["log_mel"])


NETWORKS = [
    Network("yolov10n", Group.BENCHMARK, "Ultralytics' YOLOv10-N", build_yolo),
    Network("ssdlite", Group.BENCHMARK, "torchvision's SSDlite, with its suppression", build_ssdlite),
    Network("rt_detr", Group.BENCHMARK, "RT-DETR on a ResNet-18, from transformers", build_rt_detr),
    Network("log_mel", Group.BENCHMARK, "Whisper's log-mel spectrum", build_log_mel),
]
