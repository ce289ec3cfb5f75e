"""Compares how fast OpenVINO runs the IR of onnx2ir and that of its own converter, and how large their weights are.

    python -m scripts.benchmark_latency CASE...

A case is a folder in the layout of the ONNX backend tests, such as `python -m scripts.networks build` writes.
"""

import argparse
import statistics
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import onnx
import openvino
from onnx import numpy_helper

from scripts.networks.engines import convert_with_onnx2ir, convert_with_ovc
from scripts.networks.network import Feed

WARM_UP_RUNS = 2
LEAST_PAIRS = 4


def first_feed(case: Path) -> Feed:
    graph = onnx.load(case / "model.onnx", load_external_data=False).graph
    stored = {tensor.name for tensor in graph.initializer}
    names = [port.name for port in graph.input if port.name not in stored]
    folder = case / "test_data_set_0"
    return {
        name: numpy_helper.to_array(onnx.load_tensor(folder / f"input_{position}.pb")).copy()
        for position, name in enumerate(names)
    }


@dataclass
class Contender:
    weight_bytes: int
    compiled: openvino.CompiledModel
    request: openvino.InferRequest
    seconds: list[float] = field(default_factory=list)

    @classmethod
    def load(cls, xml: Path, feed: Feed, settings: dict[str, str]) -> "Contender":
        compiled = openvino.Core().compile_model(xml, "CPU", settings)
        request = compiled.create_infer_request()
        for _ in range(WARM_UP_RUNS):
            request.infer(feed)
        return cls(xml.with_suffix(".bin").stat().st_size, compiled, request)

    def time_once(self) -> None:
        start = time.perf_counter()
        self.request.infer(share_outputs=True)
        self.seconds.append(time.perf_counter() - start)

    def nodes(self) -> Counter[str]:
        """The nodes that run on every call, by type and implementation. Those on weights alone run once, at loading."""
        varying: set[str] = set()
        counts: Counter[str] = Counter()
        for node in self.compiled.get_runtime_model().get_ordered_ops():
            kind, implementation = (node.get_rt_info()[key].astype(str) for key in ("layerType", "primitiveType"))
            if kind == "Input" or any(port.get_node().get_name() in varying for port in node.input_values()):
                varying.add(node.get_name())
                counts[f"{kind} {implementation}"] += 1
        return counts


def race(first: Contender, second: Contender, seconds: float) -> None:
    """Neighbouring runs are compared, which a drifting clock or load affects least."""
    order = [first, second]
    deadline = time.monotonic() + seconds
    while len(first.seconds) < LEAST_PAIRS or time.monotonic() < deadline:
        for contender in order:
            contender.time_once()
        order.reverse()


def measure(case: Path, arguments: argparse.Namespace) -> str:
    """The case's row of the table."""
    feed = first_feed(case)
    settings = {"INFERENCE_NUM_THREADS": str(arguments.threads)}
    if arguments.precision != "default":
        settings["INFERENCE_PRECISION_HINT"] = arguments.precision
    pairs: list[tuple[float, float]] = []
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, "ours.xml"), Path(folder, "theirs.xml")]
        convert_with_onnx2ir(arguments.program, case / "model.onnx", files[0], [])
        convert_with_ovc(case / "model.onnx", files[1])
        # Where the weights happen to land in memory changes the latency by several percent, so both are loaded anew.
        for load in range(arguments.loads):
            order = reversed(files) if load % 2 else files
            loaded = {xml: Contender.load(xml, feed, settings) for xml in order}
            ours, theirs = (loaded[xml] for xml in files)
            race(ours, theirs, arguments.seconds / arguments.loads)
            pairs += zip(ours.seconds, theirs.seconds, strict=True)
    cells = [
        case.name,
        *(f"{statistics.median(seconds) * 1000:.2f}" for seconds in zip(*pairs, strict=True)),
        f"{statistics.median(a / b for a, b in pairs):.3f}",
        f"{ours.weight_bytes / theirs.weight_bytes:.3f}",
        f"{ours.weight_bytes - theirs.weight_bytes:+}",
    ]
    if arguments.nodes:
        for extra in (ours.nodes() - theirs.nodes(), theirs.nodes() - ours.nodes()):
            cells.append(", ".join(f"{count} {kind}" for kind, count in sorted(extra.items())))
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="+", type=Path, metavar="CASE")
    parser.add_argument("--program", type=Path, default=Path("build/onnx2ir"), help="default: %(default)s")
    parser.add_argument("--seconds", type=float, default=8, help="to time each case for (default: %(default)s)")
    parser.add_argument("--loads", type=int, default=6, help="of each IR, sharing that time (default: %(default)s)")
    parser.add_argument("--threads", type=int, default=1, help="for inference (default: %(default)s)")
    parser.add_argument("--precision", default="f32", help="f32 (default), bf16, f16, or the device's: default")
    parser.add_argument("--nodes", action="store_true", help="list the executed nodes that only one of the IRs has")
    arguments = parser.parse_args()

    titles = ["Model", "onnx2ir, ms", "ovc, ms", "Latency ratio", ".bin ratio", ".bin difference, bytes"]
    titles += ["Nodes only in onnx2ir's", "Nodes only in ovc's"] if arguments.nodes else []
    print(f"| {' | '.join(titles)} |\n|{'---|' * len(titles)}")
    for case in arguments.cases:
        print(measure(case, arguments), flush=True)


if __name__ == "__main__":
    main()
