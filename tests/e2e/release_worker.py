"""Runs IR files in one OpenVINO release, which may need an old Python and may crash: release_worker.py RELEASE

Each line of standard input is a JSON list: an .xml, then one .npz of inputs for each inference. The answer is a line
with the error as a JSON string, or null. Each .npz then holds the outputs, in order.
"""

import ctypes
import json
import os
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np


def output_names(xml):
    """Up to IR v10, an output goes by the name of the layer that computes it."""
    net = ElementTree.parse(xml).getroot()
    layers = {layer.get("id"): layer for layer in net.find("layers")}
    sources = {edge.get("to-layer"): edge.get("from-layer") for edge in net.find("edges")}
    if net.get("version") == "7":
        return [layer.get("name") for key, layer in layers.items() if key not in sources.values()]
    return [layers[sources[key]].get("name") for key, layer in layers.items() if layer.get("type") == "Result"]


def load_since_2022(xml, release):
    if release < "2025":
        from openvino.runtime import Core
    else:
        from openvino import Core

    config = {"ENFORCE_BF16": "NO"} if release == "2022.1" else {"INFERENCE_PRECISION_HINT": "f32"}
    compiled = Core().compile_model(xml, "CPU", config)
    request = compiled.create_infer_request()

    def infer(feed):
        # Newer releases then compute in the caller's own arrays, as they do when a compiled model is called.
        request.infer(feed, **({"share_inputs": True} if release > "2024" else {}))
        return [request.get_output_tensor(index).data.copy() for index in range(len(compiled.outputs))]

    return infer


def load_in_2021(xml):
    from openvino.inference_engine import IECore

    network = IECore().load_network(xml, "CPU", {"ENFORCE_BF16": "NO"})

    def infer(feed):
        # It drops inputs that nothing reads.
        outputs = network.infer({name: feed[name] for name in network.input_info})
        return [outputs[name] for name in output_names(xml)]

    return infer


class ClassicEngine:
    """The Inference Engine 2020.4, which has only a C API here."""

    TYPES = {10: np.float32, 40: np.uint8, 70: np.int32}  # noqa: RUF012

    def __init__(self, xml):
        folder = Path(os.environ["PYTHONPATH"], "cv2")
        self.library, self.xml = ctypes.CDLL(str(folder / "libinference_engine_c_api.so")), xml
        core = self.ask("core_create", bytes(folder / "plugins.xml"))
        network = self.ask("core_read_network", core, xml.encode(), bytes(Path(xml).with_suffix(".bin")))
        config = (ctypes.c_char_p * 3)(b"ENFORCE_BF16", b"NO", None)
        self.request = self.ask(
            "exec_network_create_infer_request", self.ask("core_load_network", core, network, b"CPU", config)
        )

    def call(self, name, *arguments):
        status = getattr(self.library, "ie_" + name)(*arguments)
        if status:
            raise RuntimeError(f"{name} gave status {status}")

    def ask(self, name, *arguments, answer=ctypes.c_void_p):
        result = answer()
        self.call(name, *arguments, ctypes.pointer(result))
        return result

    def elements(self, name):
        blob = self.ask("infer_request_get_blob", self.request, name.encode())
        size, precision = (
            self.ask(f"blob_{what}", blob, answer=ctypes.c_int).value for what in ("byte_size", "get_precision")
        )
        start = ctypes.cast(self.ask("blob_get_buffer", blob), ctypes.POINTER(ctypes.c_uint8))
        return np.ctypeslib.as_array(start, [size]).view(self.TYPES[precision])

    def __call__(self, feed):
        for name, array in feed.items():
            self.elements(name)[:] = array.ravel()
        self.call("infer_request_infer", self.request)
        return [self.elements(name).copy() for name in output_names(self.xml)]


def run(release, xml, *files):
    old = {"2020.4": ClassicEngine, "2021.4": load_in_2021}
    infer = old[release](xml) if release in old else load_since_2022(xml, release)
    for file in files:
        np.savez(file, *infer(dict(np.load(file))))


if __name__ == "__main__":
    # Some releases print to standard output.
    with open(os.dup(sys.stdout.fileno()), "w", buffering=1) as answers:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        for line in sys.stdin:
            try:
                run(sys.argv[1], *json.loads(line))
                print("null", file=answers)
            except Exception as error:
                print(json.dumps(repr(error)), file=answers)
