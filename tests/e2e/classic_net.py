"""Writes small classic IR files by hand, as Model Optimizer would have."""

from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import numpy as np

PRECISIONS = {"float32": "FP32", "float16": "FP16", "int32": "I32", "int64": "I64"}


def text(value):
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


class ClassicNet:
    """A port is (layer id, port id, shape). An input from layer None gets no edge, as in a body."""

    def __init__(self, version=5, precision="FP32"):
        self.root = Element("net", name="net", version=str(version), batch="1")
        self.layers, self.edges = SubElement(self.root, "layers"), SubElement(self.root, "edges")
        self.precision = precision
        self.weights = b""

    def store(self, array):
        """Return the attributes of its blob."""
        self.weights += array.tobytes()
        return {"offset": str(len(self.weights) - array.nbytes), "size": str(array.nbytes)}

    def add(self, kind, inputs, *shapes, data=None, blobs=None, name=None, precision=None):
        """Return the first output port."""
        number = str(len(self.layers))
        layer = SubElement(self.layers, "layer", id=number, name=name or f"{kind.lower()}{number}", type=kind)
        layer.set("precision", precision or self.precision)
        if data:
            SubElement(layer, "data", {key: text(value) for key, value in data.items()})
        lists = SubElement(layer, "input"), SubElement(layer, "output")
        for port, shape in enumerate([source[2] for source in inputs] + list(shapes)):
            element = SubElement(lists[port >= len(inputs)], "port", id=str(port))
            for size in shape:
                SubElement(element, "dim").text = str(size)
        for port, (source, source_port, _) in enumerate(inputs):
            if source is None:
                continue
            ends = {"from-layer": source, "from-port": source_port, "to-layer": number, "to-port": str(port)}
            SubElement(self.edges, "edge", ends)
        stored = SubElement(layer, "blobs")
        for tag, array in (blobs or {}).items():
            SubElement(stored, tag, self.store(array))
        return number, str(len(inputs)), shapes[0] if shapes else None

    def input(self, name, shape):
        return self.add("Input", [], shape, name=name)

    def const(self, array):
        return self.add("Const", [], array.shape, blobs={"custom": array}, precision=PRECISIONS[array.dtype.name])

    def integers(self, *values):
        return self.const(np.array(values, np.int32))

    def save(self, folder):
        indent(self.root)
        ElementTree(self.root).write(folder / "old.xml", xml_declaration=True, encoding="utf-8")
        (folder / "old.bin").write_bytes(self.weights)
        return folder / "old.xml"
