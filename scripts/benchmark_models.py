"""The benchmark's two synthetic models: very large weights, and very many nodes."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def save(path: Path, nodes: list[onnx.NodeProto], weights: list[TensorProto], shape: list[int]) -> None:
    ports = (nodes[0].input[0], nodes[-1].output[0])
    source, result = (helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in ports)
    graph = helper.make_graph(nodes, path.stem, [source], [result], weights)
    path.write_bytes(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString())


def write_matrix_stack(path: Path, count: int = 48, size: int = 4096) -> None:
    """MatMuls with 64 MiB of weights each, which are kept in a second file."""
    rng = np.random.default_rng(0)
    data = path.with_name(path.name + ".data")
    weights = []
    with data.open("wb") as file:
        for index in range(count):
            tensor = TensorProto(name=f"matrix{index}", data_type=TensorProto.FLOAT, dims=[size, size])
            tensor.data_location = TensorProto.EXTERNAL
            for key, value in (("location", data.name), ("offset", file.tell()), ("length", 4 * size * size)):
                tensor.external_data.add(key=key, value=str(value))
            file.write(((rng.random((size, size), dtype=np.float32) - 0.5) * np.float32((12 / size) ** 0.5)).data)
            weights.append(tensor)
    nodes = [helper.make_node("MatMul", [f"t{i}", w.name], [f"t{i + 1}"]) for i, w in enumerate(weights)]
    save(path, nodes, weights, [1, size])


def write_long_chain(path: Path, blocks: int = 25_000) -> None:
    """Tiny residual blocks of four nodes, each with weights of its own and a BatchNormalization to fuse."""
    rng = np.random.default_rng(0)
    nodes, weights = [], []
    for i in range(blocks):
        shapes = {f"filter{i}": (2, 2, 1, 1), **{f"{name}{i}": (2,) for name in ("scale", "bias", "mean", "var")}}
        weights += [numpy_helper.from_array(rng.uniform(0.5, 1, s).astype(np.float32), n) for n, s in shapes.items()]
        kernel, *statistics = shapes
        nodes += [
            helper.make_node("Conv", [f"t{i}", kernel], [f"c{i}"]),
            helper.make_node("BatchNormalization", [f"c{i}", *statistics], [f"n{i}"]),
            helper.make_node("Relu", [f"n{i}"], [f"r{i}"]),
            helper.make_node("Add", [f"r{i}", f"t{i}"], [f"t{i + 1}"]),
        ]
    save(path, nodes, weights, [1, 2, 4, 4])
