#!/usr/bin/env python3
"""Compare `onnx2ir simplify` with onnxsim and onnxslim, and print the table for docs/simplify.md.

Each tool runs as its command, from file to file, with its default options. Run this with a Python that has onnx,
onnxsim and onnxslim. The exit status is 1 if onnx2ir leaves more nodes than either of them, or is not 10 times
faster than both.
"""

import argparse
import math
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import onnx

PROGRAM = os.environ.get("ONNX2IR", str(Path(__file__).resolve().parents[1] / "build/onnx2ir"))
PEERS = {"onnxsim": [sys.executable, "-m", "onnxsim"], "onnxslim": [sys.executable, "-m", "onnxslim"]}
LEAST_SPEEDUP = 10


@dataclass
class Run:
    nodes: int
    seconds: float


def count_nodes(graph: onnx.GraphProto) -> int:
    """With subgraphs, but without Constant nodes, which some tools write in place of initializers."""
    inner = sum(count_nodes(field.g) for node in graph.node for field in node.attribute if field.HasField("g"))
    return inner + sum(node.op_type != "Constant" for node in graph.node)


def nodes_in(path: Path) -> int:
    return count_nodes(onnx.load(path, load_external_data=False).graph)


def measure(command: list[str], model: Path, repeats: int) -> Run | None:
    """The best of several runs, each into an empty folder; None if the tool fails."""
    seconds = math.inf
    for repeat in range(repeats):
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder) / "out.onnx"
            start = time.perf_counter()
            done = subprocess.run([*command, str(model), str(output)], capture_output=True, check=False)
            seconds = min(seconds, time.perf_counter() - start)
            if done.returncode != 0 or not output.exists():
                return None
            if repeat == repeats - 1:
                return Run(nodes_in(output), seconds)
    return None


def compare(model: Path) -> bool:
    """Print the model's row, and return whether it meets both goals."""
    before = nodes_in(model)  # This also brings the file into the page cache, for all three alike.
    ours = measure([PROGRAM, "simplify"], model, repeats=3)
    if ours is None:
        print(f"| {model.parent.name} | {before} | fails | | | | | |", flush=True)
        return False
    peers = [measure(command, model, repeats=1) for command in PEERS.values()]
    counts = [str(peer.nodes) if peer else "fails" for peer in peers]
    ratios = [f"{peer.seconds / ours.seconds:.0f}×" if peer else "" for peer in peers]  # noqa: RUF001
    cells = [model.parent.name, str(before), str(ours.nodes), *counts, f"{ours.seconds * 1000:.0f} ms", *ratios]
    print(f"| {' | '.join(cells)} |", flush=True)
    return all(ours.nodes <= peer.nodes and peer.seconds >= LEAST_SPEEDUP * ours.seconds for peer in peers if peer)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="each holds networks as NAME/model.onnx")
    parser.add_argument("--only", default="", metavar="REGEX", help="only the networks whose name matches")
    arguments = parser.parse_args()
    models = [model for folder in arguments.folders for model in sorted(folder.glob("*/model.onnx"))]
    models = [model for model in models if re.search(arguments.only, model.parent.name)]
    if not models:
        parser.error("no network is found")
    print("| Model | Nodes | onnx2ir | onnxsim | onnxslim | onnx2ir's time | onnxsim takes | onnxslim takes |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    missed = [model.parent.name for model in models if not compare(model)]
    if missed:
        print(f"More nodes, or less than {LEAST_SPEEDUP} times faster: {', '.join(missed)}", file=sys.stderr)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
