"""Compares one operator with ONNX Runtime, with static and with dynamic shapes."""

import numpy as np
import onnx
from harness import check, run_onnxruntime
from onnx.reference import ReferenceEvaluator


class Const:
    """An input that is stored in the model."""

    def __init__(self, values, dtype=None):
        self.array = np.asarray(values, dtype)


class Fixed(Const):
    """An input that is fed at run time, but whose shape is never dynamic."""


def floats(*values):
    return Const(values, np.float32)


def ints(*values):
    return Const(values, np.int64)


def one_node(op, inputs, opset, outputs, dynamic, attributes):
    """Return a model and its feed."""
    names = ["" if given is None else f"x{index}" for index, given in enumerate(inputs)]
    results = [f"y{index}" for index in range(outputs)]
    graph = onnx.helper.make_graph([onnx.helper.make_node(op, names, results, **attributes)], op, [], [])
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in results)
    feed = {}
    for name, given in zip(names, inputs, strict=True):
        if type(given) is Const:
            graph.initializer.append(onnx.numpy_helper.from_array(given.array, name))
        elif given is not None:
            feed[name] = array = given.array if isinstance(given, Fixed) else np.asarray(given)
            shape = [None] * array.ndim if dynamic and not isinstance(given, Fixed) else array.shape
            element = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
            graph.input.append(onnx.helper.make_tensor_value_info(name, element, shape))
    return onnx.helper.make_model(graph, ir_version=10, opset_imports=[onnx.helper.make_opsetid("", opset)]), feed


def check_node(folder, op, *inputs, opset=18, outputs=1, want=None, reference=False, **attributes):
    """Return the layer counts of the dynamic model. With `reference`, ONNX's own evaluator is the truth."""
    for dynamic in (False, True):
        proto, feed = one_node(op, inputs, opset, outputs, dynamic, attributes)
        if want is None:
            want = ReferenceEvaluator(proto).run(None, feed) if reference else run_onnxruntime(proto, feed)
        counts = check(proto, folder, feed=feed, want=[np.asarray(array) for array in want])
    return counts
