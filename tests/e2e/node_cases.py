"""ONNX's conformance cases, from the installed onnx package."""

import functools
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases

# The others cannot pass through an .npy file.
NUMPY_TYPES = {onnx.helper.np_dtype_to_tensor_dtype(np.dtype(code)) for code in "?efdbhilBHIL"}


@dataclass(frozen=True)
class Case:
    name: str
    model: onnx.ModelProto
    data_sets: list

    def has_plain_ports(self):
        graph = self.model.graph
        return all(port.type.tensor_type.elem_type in NUMPY_TYPES for port in (*graph.input, *graph.output))

    def feeds(self):
        """Yield each feed with its expected outputs."""
        stored = {tensor.name for tensor in self.model.graph.initializer}
        names = [port.name for port in self.model.graph.input if port.name not in stored]
        for inputs, outputs in self.data_sets:
            yield dict(zip(names, map(as_array, inputs), strict=True)), list(map(as_array, outputs))


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def stored_tensors(folder, kind):
    return [onnx.load_tensor(folder / f"{kind}_{index}.pb") for index in range(len(list(folder.glob(f"{kind}_*.pb"))))]


@functools.cache
def node_cases():
    # Some cases compute with infinities on purpose.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return [Case(case.name.removeprefix("test_"), case.model, case.data_sets) for case in collect_testcases()]


def model_cases():
    for folder in sorted((Path(onnx.__file__).parent / "backend/test/data/simple").glob("test_*")):
        sets = [(stored_tensors(one, "input"), stored_tensors(one, "output")) for one in folder.glob("test_data_set_*")]
        yield Case(folder.name.removeprefix("test_"), onnx.load(folder / "model.onnx"), sets)
