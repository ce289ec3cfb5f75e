"""The classifiers of torchvision and of pretrainedmodels."""

from functools import partial
from pathlib import Path

from ..network import Feed, Group, Network

RESNETS = [f"resnet{depth}" for depth in (18, 34, 50, 101, 152)]
DENSENETS = [f"densenet{depth}" for depth in (121, 161, 169, 201)]
VGGS = [f"vgg{depth}" for depth in (11, 13, 16, 19)]


def build_torchvision(name: str, target: Path) -> list[Feed]:
    import torchvision

    from .torch_export import export_seeded

    return export_seeded(lambda: torchvision.models.get_model(name, weights=None), target)


def build_pretrainedmodels(name: str, target: Path) -> list[Feed]:
    import pretrainedmodels

    from .torch_export import export_seeded

    return export_seeded(lambda: getattr(pretrainedmodels, name)(pretrained=None), target)


NETWORKS = [
    Network(f"{package}_{name}", Group.CLASSIC, f"{package}, exported by PyTorch", partial(build, name))
    for package, build, names in [
        ("torchvision", build_torchvision, ["alexnet", *DENSENETS, *RESNETS, *VGGS]),
        (
            "pretrainedmodels",
            build_pretrainedmodels,
            ["alexnet", "fbresnet152", *RESNETS, "resnext101_32x4d", "resnext101_64x4d", "vgg11"],
        ),
    ]
    for name in names
]
