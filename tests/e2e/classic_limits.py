"""Checks an IR v7 file against the limits of the Inference Engines of 2019 and 2020, which cannot be installed now."""

from collections import Counter
from math import prod
from xml.etree import ElementTree

WIDTHS = {"FP32": 4, "FP16": 2, "I32": 4}
MATH = "Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Floor HardSigmoid Log"
MATH += " Selu Sign Sin Sinh Softplus Softsign Tan"
ANY_RANK = "Input Const Reshape Permute Gather Pad ArgMax TopK ReduceSum ReduceProd TensorIterator"
# The ranks of the first input that each type of layer takes.
RANKS = {
    **dict.fromkeys(ANY_RANK.split(), range(33)),
    **dict.fromkeys(f"{MATH} Activation Clamp Concat Eltwise Power ReLU Tile".split(), range(1, 6)),
    **dict.fromkeys(["Convolution", "Deconvolution", "Pooling", "Resample"], (4, 5)),
    **dict.fromkeys(["Crop", "FullyConnected", "PReLU", "ScaleShift"], (2, 4, 5)),
    **dict.fromkeys(["LogSoftmax", "SoftMax", "Split"], range(2, 6)),
    **dict.fromkeys(["DetectionOutput", "GRUCell", "LSTMCell", "RNNCell"], (2,)),
    **dict.fromkeys(["FakeQuantize", "Interp", "MVN", "Norm", "PriorBox", "PriorBoxClustered", "RegionYolo"], (4,)),
    **dict.fromkeys(["Proposal", "PSROIPooling", "ROIPooling"], (4,)),
    "CTCGreedyDecoder": (3,),
    "GEMM": (2, 3, 4),
    "Select": range(1, 5),
}
TAKE_INTEGERS = "Concat Crop Eltwise Gather Permute Power Reshape Select Split TensorIterator Tile"
REQUIRED = {
    "Activation": "type",
    "Clamp": "min max",
    "Convolution": "kernel output strides pads_begin pads_end",
    "Deconvolution": "kernel output strides pads_begin pads_end",
    "DetectionOutput": "num_classes nms_threshold keep_top_k",
    "Interp": "pad_beg pad_end height width",
    "MVN": "eps",
    "Norm": "alpha beta local-size region",
    "Pad": "pads_begin pads_end pad_mode",
    "Pooling": "kernel strides pads_begin pads_end pool-method exclude-pad rounding_type",
    "Power": "power scale shift",
    "PriorBox": "flip clip offset",
}
UNSIGNED = "axis pads_begin pads_end order top_k keep_top_k background_label_id k share_location local-size"


class Layer:
    def __init__(self, element):
        self.element = element
        self.name, self.type = element.get("name"), element.get("type")
        self.data = next((data.attrib for data in element.findall("data")), {})
        self.input_ports, self.output_ports = element.findall("input/port"), element.findall("output/port")
        self.inputs = [dims(port) for port in self.input_ports]
        self.outputs = [dims(port) for port in self.output_ports]
        self.blobs = {b.tag: int(b.get("size")) // WIDTHS[b.get("precision")] for b in element.findall("blobs/*")}

    def ints(self, key):
        return [int(word) for word in self.data[key].split(",")]


def dims(port):
    return [int(dim.text) for dim in port]


def check_window(layer):
    (x,), (y,) = layer.inputs, layer.outputs
    kernel, strides, begin, end = map(layer.ints, ["kernel", "strides", "pads_begin", "pads_end"])
    assert len(kernel) == len(strides) == len(begin) == len(end) == len(x) - 2
    assert min(strides) > 0
    if layer.type == "Pooling":
        counts_padding = layer.data["pool-method"] == "avg" and layer.data["exclude-pad"] == "false"
        assert not counts_padding or begin == end
    else:
        assert layer.blobs["weights"] == x[1] * y[1] * prod(kernel) // int(layer.data["group"])
        assert layer.blobs.get("biases", y[1]) == y[1] == int(layer.data["output"])


def check_cell(layer):
    gates, size = {"RNNCell": 1, "GRUCell": 3, "LSTMCell": 4}[layer.type], int(layer.data["hidden_size"])
    assert layer.blobs["weights"] == gates * size * (layer.inputs[0][1] + size)
    assert layer.blobs["biases"] == (gates + int(layer.data.get("linear_before_reset", 0))) * size
    assert set(layer.data["activations"].split(",")) <= {"sigmoid", "tanh", "relu"}


def check_particulars(layer):
    x, y = next(iter(layer.inputs), None), layer.outputs[0]
    match layer.type:
        case "Convolution" | "Deconvolution" | "Pooling":
            check_window(layer)
        case "RNNCell" | "GRUCell" | "LSTMCell":
            check_cell(layer)
        case "Const":
            assert layer.blobs == {"custom": prod(y)}
        case "FullyConnected":
            assert layer.blobs["weights"] == prod(x[1:]) * y[1]
        case "ScaleShift":
            assert layer.blobs == {"weights": x[1], "biases": x[1]}
        case "Eltwise" | "GEMM":
            assert {len(shape) for shape in layer.inputs} == {len(y)}
            assert layer.data.get("operation") != "floor_mod"
        case "Select":
            assert layer.inputs == [y] * 3
            assert layer.input_ports[0].get("precision") == "I32"
        case "ReLU":
            assert set(layer.data) <= {"negative_slope"}
        case "Selu" | "HardSigmoid":
            assert all(map(float, layer.data.values()))
        case "Pad" if layer.data["pad_mode"] in ("reflect", "symmetric"):
            assert all(
                max(a, b) < n for a, b, n in zip(layer.ints("pads_begin"), layer.ints("pads_end"), x, strict=True)
            )
        case "Resample" if layer.data["type"].endswith("NEAREST"):
            assert all(new % old == 0 for old, new in zip(x, y, strict=True))


def check_layer(layer):
    assert layer.type in RANKS
    assert not layer.inputs or len(layer.inputs[0]) in RANKS[layer.type]
    assert all(size > 0 for shape in layer.inputs + layer.outputs for size in shape)
    assert {element.get("precision") for element in [layer.element, *layer.output_ports]} <= set(WIDTHS)
    ids = [int(port.get("id")) for port in layer.input_ports + layer.output_ports]
    assert ids == sorted(set(ids))
    if layer.inputs and layer.input_ports[0].get("precision", layer.element.get("precision")) == "I32":
        assert layer.type in TAKE_INTEGERS.split()
    assert set(REQUIRED.get(layer.type, "").split()) <= set(layer.data)
    assert "auto_pad" not in layer.data
    assert all(min(layer.ints(key)) >= 0 for key in UNSIGNED.split() if key in layer.data)
    check_particulars(layer)


def check_graph(graph, mapped=()):
    """Return the layers by id, and how often each output port is read."""
    layers = {element.get("id"): Layer(element) for element in graph.findall("layers/layer")}
    ports = {(key, p.get("id")): dims(p) for key, one in layers.items() for p in one.input_ports + one.output_ports}
    edges = [
        ((e.get("from-layer"), e.get("from-port")), (e.get("to-layer"), e.get("to-port"))) for e in graph.find("edges")
    ]
    assert all(ports[source] == ports[target] for source, target in edges)
    input_ports = [(key, port.get("id")) for key, layer in layers.items() for port in layer.input_ports]
    assert sorted([target for _, target in edges] + list(mapped)) == sorted(input_ports)
    readers = Counter(source for source, _ in edges)
    for key, layer in layers.items():
        try:
            check_layer(layer)
            assert layer.type != "GEMM" or readers[key, layer.output_ports[0].get("id")] <= 1
        except AssertionError as error:
            raise AssertionError(ElementTree.tostring(layer.element, encoding="unicode")) from error
        if layer.type == "TensorIterator":
            entries = layer.element.findall("port_map/input")
            inner, _ = check_graph(
                layer.element.find("body"), [(e.get("internal_layer_id"), e.get("internal_port_id")) for e in entries]
            )
            assert all(one.type != "Input" for one in inner.values())
    return layers, readers


def check_limits(xml):
    """Return the names of the network's outputs."""
    net = ElementTree.parse(xml).getroot()
    assert net.get("version") == "7"
    assert net.get("precision") in ("FP32", "FP16")
    names = [layer.get("name") for layer in net.iter("layer")]
    assert len(set(names)) == len(names)
    size = xml.with_suffix(".bin").stat().st_size
    assert all(int(blob.get("offset")) + int(blob.get("size")) <= size for blobs in net.iter("blobs") for blob in blobs)
    layers, readers = check_graph(net)
    return [
        layer.name if len(layer.outputs) == 1 else f"{layer.name}.{place}"
        for key, layer in layers.items()
        for place, port in enumerate(layer.output_ports)
        if not readers[key, port.get("id")]
    ]
