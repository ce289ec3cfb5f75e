"""ONNX Model Zoo networks that the onnx package lacks, rebuilt from their layer lists."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper

from ..network import Array, Feed, Group, Network
from .onnx_graph import declare, expose_scores, layer_weights, save_with_weights
from .pictures import photographs

OPSET = 7  # the oldest that ONNX Runtime supports

# Per module: the 1x1 width, the 3x3 reduction and width, the 5x5 reduction and width, the pooling's projection.
GOOGLENET_STAGES = [
    [(64, 96, 128, 16, 32, 32), (128, 128, 192, 32, 96, 64)],
    [
        (192, 96, 208, 16, 48, 64),
        (160, 112, 224, 24, 64, 64),
        (128, 128, 256, 24, 64, 64),
        (112, 144, 288, 32, 64, 64),
        (256, 160, 320, 32, 128, 128),
    ],
    [(256, 160, 320, 32, 128, 128), (384, 192, 384, 48, 128, 128)],
]


@dataclass(frozen=True)
class Value:
    name: str
    channels: int


class Sketch:
    """A graph under construction. The methods spell layers as the Caffe2 and CNTK exporters did."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: Feed = {}
        self.random = np.random.default_rng(0)

    def apply(self, operator: str, x: Value, *operands: str, channels: int = 0, **attributes: Any) -> Value:
        name = f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, [x.name, *operands], [name], name=name, **attributes))
        return Value(name, channels or x.channels)

    def constant(self, array: Array) -> str:
        name = f"constant_{len(self.weights)}"
        self.weights[name] = array
        return name

    def kernel(self, *shape: int) -> str:
        return self.constant(layer_weights(self.random, shape, fan_in=math.prod(shape[1:])))

    def bias(self, *shape: int) -> str:
        return self.constant(self.random.uniform(-0.2, 0.2, shape).astype(np.float32))

    def reshape(self, x: Value, rows: int, columns: int) -> Value:
        return self.apply("Reshape", x, self.constant(np.array([rows, columns], np.int64)), channels=columns)

    def max_pool(self, x: Value, size: int, stride: int, pads: tuple[int, int] = (0, 0)) -> Value:
        before, after = pads
        return self.apply(
            "MaxPool", x, kernel_shape=[size, size], strides=[stride, stride], pads=[before, before, after, after]
        )

    def local_norm(self, x: Value) -> Value:
        return self.apply("LRN", x, size=5, alpha=1e-4, beta=0.75, bias=1.0)

    def caffe_conv(self, x: Value, channels: int, size: int, stride: int = 1, pad: int = 0, group: int = 1) -> Value:
        operands = self.kernel(channels, x.channels // group, size, size), self.bias(channels)
        window = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [pad] * 4}
        return self.apply("Relu", self.apply("Conv", x, *operands, channels=channels, group=group, **window))

    def caffe_dense(self, x: Value, channels: int) -> Value:
        return self.apply(
            "Gemm", x, self.kernel(channels, x.channels), self.bias(channels), channels=channels, transB=1
        )

    def cntk_conv(self, x: Value, channels: int, size: int) -> Value:
        kernel = self.kernel(channels, x.channels, size, size)
        x = self.apply("Conv", x, kernel, channels=channels, kernel_shape=[size, size], auto_pad="SAME_UPPER")
        return self.apply("Relu", self.apply("Add", x, self.bias(channels, 1, 1)))

    def cntk_dense(self, x: Value, channels: int) -> Value:
        """CNTK stores these weights with extra axes, so they reach the MatMul through a Reshape."""
        weights = Value(self.constant(layer_weights(self.random, (1, x.channels, channels), x.channels)), channels)
        x = self.apply("MatMul", x, self.reshape(weights, x.channels, channels).name, channels=channels)
        return self.apply("Add", x, self.bias(1, channels))


def googlenet(net: Sketch, x: Value) -> Value:
    rounding_up = (0, 1)  # Caffe rounds a pooling's size up, and this opset can only say so by padding
    x = net.local_norm(net.max_pool(net.caffe_conv(x, 64, 7, stride=2, pad=3), 3, 2, rounding_up))
    x = net.local_norm(net.caffe_conv(net.caffe_conv(x, 64, 1), 192, 3, pad=1))
    for stage in GOOGLENET_STAGES:
        x = net.max_pool(x, 3, 2, rounding_up)
        for width1, reduce3, width3, reduce5, width5, projection in stage:
            branches = [
                net.caffe_conv(x, width1, 1),
                net.caffe_conv(net.caffe_conv(x, reduce3, 1), width3, 3, pad=1),
                net.caffe_conv(net.caffe_conv(x, reduce5, 1), width5, 5, pad=2),
                net.caffe_conv(net.max_pool(x, 3, 1, (1, 1)), projection, 1),
            ]
            channels = sum(branch.channels for branch in branches)
            x = net.apply("Concat", branches[0], *(branch.name for branch in branches[1:]), channels=channels, axis=1)
    x = net.apply("Dropout", net.apply("AveragePool", x, kernel_shape=[7, 7]), ratio=0.4)
    return net.apply("Softmax", net.caffe_dense(net.reshape(x, 1, 1024), 1000))


def caffenet_features(net: Sketch, x: Value) -> Value:
    x = net.local_norm(net.max_pool(net.caffe_conv(x, 96, 11, stride=4), 3, 2, (0, 1)))
    x = net.local_norm(net.max_pool(net.caffe_conv(x, 256, 5, pad=2, group=2), 3, 2))
    for channels, group in (384, 1), (384, 2), (256, 2):
        x = net.caffe_conv(x, channels, 3, pad=1, group=group)
    x = net.reshape(net.max_pool(x, 3, 2), 1, 256 * 6 * 6)
    for _ in range(2):
        x = net.apply("Dropout", net.apply("Relu", net.caffe_dense(x, 4096)), ratio=0.5)
    return x


def caffenet(net: Sketch, x: Value) -> Value:
    return net.apply("Softmax", net.caffe_dense(caffenet_features(net, x), 1000))


def rcnn(net: Sketch, x: Value) -> Value:
    return net.caffe_dense(caffenet_features(net, x), 200)


def ferplus(net: Sketch, x: Value) -> Value:
    middle_grey = net.constant(np.array(127.5, np.float32))
    x = net.apply("Div", net.apply("Sub", x, middle_grey), middle_grey)
    for channels, depth in (64, 2), (128, 2), (256, 3), (256, 3):
        for _ in range(depth):
            x = net.cntk_conv(x, channels, 3)
        x = net.apply("Dropout", net.max_pool(x, 2, 2), ratio=0.25)
    x = net.reshape(x, 1, 256 * 4 * 4)
    for _ in range(2):
        x = net.apply("Dropout", net.apply("Relu", net.cntk_dense(x, 1024)), ratio=0.5)
    return net.cntk_dense(x, 8)


def mnist(net: Sketch, x: Value) -> Value:
    x = net.max_pool(net.cntk_conv(x, 8, 5), 2, 2)
    x = net.max_pool(net.cntk_conv(x, 16, 5), 3, 3)
    return net.cntk_dense(net.reshape(x, 1, 16 * 4 * 4), 10)


def build(layers: Callable[[Sketch, Value], Value], picture: Callable[[], Array], target: Path) -> list[Feed]:
    net, image = Sketch(), picture()
    result = layers(net, Value("image", image.shape[1]))
    output = helper.make_tensor_value_info(result.name, onnx.TensorProto.FLOAT, [1, result.channels])
    graph = helper.make_graph(net.nodes, layers.__name__, [declare("image", image)], [output])
    expose_scores(graph)
    model = helper.make_model(graph, ir_version=3, opset_imports=[helper.make_opsetid("", OPSET)])
    save_with_weights(model, net.weights, target)
    return [{"image": image}]


def _colour() -> Array:
    return photographs(1, 224, 224)


def _grey(size: int, white: float) -> Array:
    brightness = photographs(1, size, size).mean(axis=1, keepdims=True)
    scaled: Array = (brightness - brightness.min()) * (white / np.ptp(brightness))
    return scaled


ORIGIN = f"ONNX Model Zoo, rebuilt from its layer list at opset {OPSET}"
NETWORKS = [
    Network("zoo_bvlc_googlenet", Group.CLASSIC, ORIGIN, partial(build, googlenet, _colour)),
    Network("zoo_bvlc_reference_caffenet", Group.CLASSIC, ORIGIN, partial(build, caffenet, _colour)),
    Network("zoo_bvlc_reference_rcnn_ilsvrc13", Group.CLASSIC, ORIGIN, partial(build, rcnn, _colour)),
    Network("zoo_emotion_ferplus", Group.CLASSIC, ORIGIN, partial(build, ferplus, partial(_grey, 64, white=255))),
    Network("zoo_mnist", Group.CLASSIC, ORIGIN, partial(build, mnist, partial(_grey, 28, white=1))),
]
