"""What the tests of `onnx2ir simplify` share."""

from collections import Counter

import onnx
from harness import assert_same, onnx2ir, random_feed, run_onnxruntime, save


def all_nodes(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from all_nodes(attribute.g)


def operators(proto):
    return Counter(node.op_type for node in all_nodes(proto.graph))


def simplify(proto, folder, *flags):
    """Return the result, having checked that it is valid, keeps the interface, and is left as it is by a second run."""
    once, twice = folder / "once.onnx", folder / "twice.onnx"
    onnx2ir("simplify", save(proto, folder), once, *flags)
    onnx2ir("simplify", once, twice)
    result = onnx.load(once)
    assert onnx.load(twice) == result
    onnx.checker.check_model(result)
    stored = {tensor.name for tensor in proto.graph.initializer}
    assert [port.name for port in result.graph.input] == [p.name for p in proto.graph.input if p.name not in stored]
    assert [port.name for port in result.graph.output] == [port.name for port in proto.graph.output]
    assert result.opset_import == proto.opset_import
    return result


def check(proto, folder, *feeds):
    """Simplify, compare the two models in ONNX Runtime, and return the operators that are left."""
    result = simplify(proto, folder)
    for feed in feeds or [random_feed(proto, size) for size in (2, 5)]:
        assert_same(run_onnxruntime(result, feed), run_onnxruntime(proto, feed))
    return operators(result)
