"""ONNX Model Zoo graphs from the onnx package, which has constant fills where their large weights were."""

import math
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ..engines import onnxruntime_session
from ..network import Array, Feed, Group, Network
from .onnx_graph import declare, expose_scores, layer_weights, save_with_weights
from .pictures import photographs

SHIPPED_GRAPHS = Path(onnx.__file__).parent / "backend/test/data/light"
NAMES = "bvlc_alexnet inception_v1 inception_v2 resnet50 squeezenet densenet121 shufflenet vgg19 zfnet512"


def build(name: str, target: Path) -> list[Feed]:
    model = onnx.load(SHIPPED_GRAPHS / f"light_{name}.onnx")
    graph = model.graph
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    (image,) = (port.name for port in graph.input if port.name not in stored)
    feed = {image: photographs(1, 224, 224)}

    shapes = {key: array.shape for key, array in stored.items() if array.dtype == np.float32}
    for index in reversed(range(len(graph.node))):
        if graph.node[index].op_type == "ConstantOfShape":
            fill = graph.node.pop(index)
            shapes[fill.output[0]] = tuple(stored[fill.input[0]].tolist())
    used = {key for node in graph.node for key in node.input}
    random = np.random.default_rng(0)
    weights = {key: array for key, array in stored.items() if key in used}
    weights |= {key: _draw(random, shape, _role(graph, key)) for key, shape in shapes.items() if key in used}
    if any(node.op_type == "BatchNormalization" for node in graph.node):
        weights |= _measure_statistics(model, weights | feed)

    del graph.initializer[:], graph.input[:]
    graph.input.append(declare(image, feed[image]))
    expose_scores(graph)
    save_with_weights(model, weights, target)
    return [feed]


def _role(graph: onnx.GraphProto, value: str) -> tuple[str, int]:
    """The operator and input position at which a weight ends up."""
    node = next(node for node in graph.node if value in node.input)
    if node.op_type in ("Reshape", "Unsqueeze"):
        return _role(graph, node.output[0])
    return node.op_type, list(node.input).index(value)


def _draw(random: np.random.Generator, shape: tuple[int, ...], role: tuple[str, int]) -> Array:
    match role:
        case ("Conv" | "Gemm", 1):
            outputs = next(size for size in shape if size > 1)
            return layer_weights(random, shape, fan_in=math.prod(shape) // outputs)
        case ("BatchNormalization", 1) | ("Mul", _):
            limits = 0.5, 1.1
        case ("BatchNormalization", 2):
            limits = 0.2, 0.6  # with half of each ReLU shut, a deep random network magnifies rounding errors
        case _:
            limits = -0.2, 0.2
    return random.uniform(*limits, shape).astype(np.float32)


def _measure_statistics(model: onnx.ModelProto, values: Feed) -> Feed:
    """Run node by node, giving each BatchNormalization the mean and variance of what reaches it."""
    statistics: Feed = {}
    for node in model.graph.node:
        if node.op_type == "BatchNormalization":
            data, _, _, mean, variance = node.input
            statistics[mean] = values[data].mean(axis=(0, 2, 3))
            statistics[variance] = values[data].var(axis=(0, 2, 3)) + np.float32(0.01)  # a channel may be constant
            values |= statistics
        operands = {key: values[key] for key in node.input}
        inputs = [declare(key, array) for key, array in operands.items()]
        graph = helper.make_graph([node], "step", inputs, [helper.make_empty_tensor_value_info(node.output[0])])
        step = helper.make_model(graph, opset_imports=model.opset_import, ir_version=model.ir_version)
        (values[node.output[0]],) = onnxruntime_session(step.SerializeToString()).run(None, operands)
    return statistics


NETWORKS = [
    Network(f"zoo_{name}", Group.CLASSIC, "ONNX Model Zoo, as shipped in the onnx package", partial(build, name))
    for name in NAMES.split()
]
