# mypy: disable-error-code="misc"
"""The PaddlePaddle architectures. Those that paddle.vision lacks follow the PaddlePaddle book and their papers."""

import paddle
from paddle import nn
from paddle.vision import models

Size = int | tuple[int, int]
ROW, COLUMN = (1, 7), (7, 1)


class Branches(nn.Layer):
    """Runs each branch on the same input and joins their channels."""

    def __init__(self, *branches: nn.Layer) -> None:
        super().__init__()
        self.branches = nn.LayerList(branches)

    def forward(self, x: paddle.Tensor) -> paddle.Tensor:
        return paddle.concat([branch(x) for branch in self.branches], axis=1)


class SqueezeExcitationBlock(nn.Layer):
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        outputs = 2 * width
        self.body = nn.Sequential(
            unit(inputs, width, 1), unit(width, width, 3, stride, groups=32), unit(width, outputs, 1, relu=False)
        )
        self.gate = nn.Sequential(
            nn.AdaptiveAvgPool2D(1),
            nn.Flatten(),
            nn.Linear(outputs, outputs // 16),
            nn.ReLU(),
            nn.Linear(outputs // 16, outputs),
            nn.Sigmoid(),
        )
        self.shortcut = nn.Identity() if inputs == outputs else unit(inputs, outputs, 1, stride, relu=False)

    def forward(self, x: paddle.Tensor) -> paddle.Tensor:
        features = self.body(x)
        return nn.functional.relu(self.shortcut(x) + features * self.gate(features).unsqueeze([2, 3]))


def unit(
    inputs: int, outputs: int, size: Size, stride: int = 1, *, padded: bool = True, groups: int = 1, relu: bool = True
) -> nn.Layer:
    """Convolution, BatchNormalization and ReLU."""
    kernel = (size, size) if isinstance(size, int) else size
    padding = [extent // 2 if padded else 0 for extent in kernel]
    convolution = nn.Conv2D(inputs, outputs, kernel, stride, padding, groups=groups, bias_attr=False)
    return nn.Sequential(convolution, nn.BatchNorm2D(outputs), nn.ReLU() if relu else nn.Identity())


def tower(channels: int, *steps: tuple[int, Size], then: nn.Layer | None = None) -> nn.Layer:
    """Units in a row, each given as its width and kernel size."""
    widths = [channels, *(width for width, _ in steps)]
    units = [unit(inputs, width, size) for inputs, (width, size) in zip(widths, steps, strict=False)]
    return nn.Sequential(*units, then or nn.Identity())


def halving(inputs: int, outputs: int) -> nn.Layer:
    return unit(inputs, outputs, 3, 2, padded=False)


def smoothed(inputs: int, outputs: int) -> nn.Layer:
    return nn.Sequential(nn.AvgPool2D(3, 1, 1), unit(inputs, outputs, 1))


def classifier(channels: int) -> nn.Layer:
    return nn.Sequential(nn.AdaptiveAvgPool2D(1), nn.Flatten(), nn.Dropout(0.2), nn.Linear(channels, 1000))


def recognize_digits() -> nn.Layer:
    first = nn.Conv2D(1, 20, 5), nn.ReLU(), nn.MaxPool2D(2), nn.BatchNorm2D(20)
    second = nn.Conv2D(20, 50, 5), nn.ReLU(), nn.MaxPool2D(2)
    return nn.Sequential(*first, *second, nn.Flatten(), nn.Linear(50 * 4 * 4, 10), nn.Softmax())


def se_resnext50() -> nn.Layer:
    layers, channels = [unit(3, 64, 7, 2), nn.MaxPool2D(3, 2, 1)], 64
    for width, depth, stride in (128, 3, 1), (256, 4, 2), (512, 6, 2), (1024, 3, 2):
        for index in range(depth):
            layers.append(SqueezeExcitationBlock(channels, width, stride if index == 0 else 1))
            channels = 2 * width
    return nn.Sequential(*layers, classifier(channels))


def inception_stem() -> nn.Layer:
    return nn.Sequential(
        halving(3, 32),
        unit(32, 32, 3, padded=False),
        unit(32, 64, 3),
        Branches(nn.MaxPool2D(3, 2), halving(64, 96)),
        Branches(
            tower(160, (64, 1), then=unit(64, 96, 3, padded=False)),
            tower(160, (64, 1), (64, ROW), (64, COLUMN), then=unit(64, 96, 3, padded=False)),
        ),
        Branches(halving(192, 192), nn.MaxPool2D(3, 2)),
    )


def inception_a() -> nn.Layer:
    return Branches(
        smoothed(384, 96), unit(384, 96, 1), tower(384, (64, 1), (96, 3)), tower(384, (64, 1), (96, 3), (96, 3))
    )


def inception_b() -> nn.Layer:
    return Branches(
        smoothed(1024, 128),
        unit(1024, 384, 1),
        tower(1024, (192, 1), (224, ROW), (256, COLUMN)),
        tower(1024, (192, 1), (192, ROW), (224, COLUMN), (224, ROW), (256, COLUMN)),
    )


def inception_c() -> nn.Layer:
    def fork(inputs: int) -> nn.Layer:
        return Branches(unit(inputs, 256, (1, 3)), unit(inputs, 256, (3, 1)))

    return Branches(
        smoothed(1536, 256),
        unit(1536, 256, 1),
        tower(1536, (384, 1), then=fork(384)),
        tower(1536, (384, 1), (448, (1, 3)), (512, (3, 1)), then=fork(512)),
    )


def inception_v4() -> nn.Layer:
    return nn.Sequential(
        inception_stem(),
        *(inception_a() for _ in range(4)),
        Branches(nn.MaxPool2D(3, 2), halving(384, 384), tower(384, (192, 1), (224, 3), then=halving(224, 256))),
        *(inception_b() for _ in range(7)),
        Branches(
            nn.MaxPool2D(3, 2),
            tower(1024, (192, 1), then=halving(192, 192)),
            tower(1024, (256, 1), (256, ROW), (320, COLUMN), then=halving(320, 320)),
        ),
        *(inception_c() for _ in range(3)),
        classifier(1536),
    )


ARCHITECTURES = {
    "fit_a_line": lambda: nn.Linear(13, 1),
    "recognize_digits": recognize_digits,
    "vgg16": models.vgg16,
    "resnet50": models.resnet50,
    "mobilenet": models.mobilenet_v1,
    "se_resnext50": se_resnext50,
    "inception_v4": inception_v4,
}
