"""What the builders that write ONNX directly have in common."""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ..network import Array, Feed


def declare(name: str, array: Array) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)


def layer_weights(random: np.random.Generator, shape: tuple[int, ...], fan_in: int) -> Array:
    """He initialisation, under which a layer and its ReLU keep the size of the signal."""
    weights: Array = random.normal(0, (2 / fan_in) ** 0.5, shape).astype(np.float32)
    return weights


def expose_scores(graph: onnx.GraphProto) -> None:
    """Make the input of a final Softmax an output too: most probabilities are too small to show an error."""
    if graph.node[-1].op_type == "Softmax":
        graph.output.append(helper.make_value_info(graph.node[-1].input[0], graph.output[0].type))


def save_with_weights(model: onnx.ModelProto, weights: Feed, target: Path) -> None:
    """Store each weight as ONNX IR version 3 requires: as an initializer and as an input."""
    for name, array in weights.items():
        model.graph.initializer.append(numpy_helper.from_array(array, name))
        model.graph.input.append(declare(name, array))
    onnx.save(model, target)
