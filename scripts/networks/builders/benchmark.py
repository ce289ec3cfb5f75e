"""Networks for timing the converter and trying the simplifier. They are in no table."""

import tempfile
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from ..network import Feed, Group, Network
from .pictures import photographs

TRAINED_RESNET = "resnet50.a1_in1k"
TIMM_MODELS = {
    "resnet18": "resnet18",
    "efficientnet_b0": "efficientnet_b0",
    "mobilenetv3": "mobilenetv3_large_100",
    "convnext_tiny": "convnext_tiny",
    "vit_tiny": "vit_tiny_patch16_224",
    "swin_tiny": "swin_tiny_patch4_window7_224",
}


def build_timm(architecture: str, target: Path) -> list[Feed]:
    import timm

    from .torch_export import export_seeded

    return export_seeded(lambda: timm.create_model(architecture), target, dynamic_batch=True)


def build_quantised_resnet(target: Path) -> list[Feed]:
    import timm
    from onnxruntime import quantization

    from .torch_export import export_trained

    feeds = [{"image": image[None]} for image in photographs(2, 224, 224)]
    resnet = timm.create_model(TRAINED_RESNET, pretrained=True)
    with tempfile.TemporaryDirectory() as scratch:
        unquantised = Path(scratch) / "float.onnx"
        export_trained(
            resnet,
            lambda net, image: (net(image),),
            unquantised,
            feeds=feeds,
            outputs=["scores"],
            axes={},
            dynamo=False,
        )
        quantization.quantize_static(
            unquantised,
            target,
            SimpleNamespace(get_next=partial(next, iter(feeds), None)),
            quant_format=quantization.QuantFormat.QDQ,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            per_channel=True,
            reduce_range=True,  # full-range weights saturate the int8 kernels of processors without VNNI
        )
    return feeds[:1]


NETWORKS = [
    Network("resnet50_int8", Group.BENCHMARK, f"timm/{TRAINED_RESNET}, quantised to QDQ", build_quantised_resnet),
    *(
        Network(f"timm_{name}", Group.BENCHMARK, f"timm's {model}, dynamic batch", partial(build_timm, model))
        for name, model in TIMM_MODELS.items()
    ),
]
