"""Time whole conversions against `cp` and OpenVINO's converter, and print the tables of docs/performance.md.

    python scripts/benchmark.py NETWORKS WORK [--chart docs/speed.svg]

NETWORKS is the folder that `python -m scripts.networks build` filled. WORK needs 13 GB; the two synthetic models
are written there once.
"""

from __future__ import annotations

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmark_chart import draw_chart
from benchmark_models import write_long_chain, write_matrix_stack

PROGRAM = os.environ.get("ONNX2IR", "build/onnx2ir")
NETWORKS = {
    "SqueezeNet": "zoo_squeezenet",
    "ResNet-50": "torchvision_resnet50",
    "ResNet-152": "torchvision_resnet152",
    "DenseNet-201": "torchvision_densenet201",
    "VGG-19": "torchvision_vgg19",
    "MiniLM": "minilm",
}
SYNTHETIC = {"3 GB, external data": write_matrix_stack, "100,000 nodes": write_long_chain}
MOST_SECONDS = 60

# The first conversion loads OpenVINO's libraries; the second is the one that is timed.
WARM_PROCESS = """
import sys, time, openvino
load = openvino.convert_model if sys.argv[4] == "convert" else openvino.Core().read_model
for model in sys.argv[1:3]:
    start = time.perf_counter()
    openvino.save_model(load(model), sys.argv[3], compress_to_fp16=False)
print(time.perf_counter() - start)
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    mebibytes: float
    median_seconds: float = 0


def run(command: list[str], prints_time: bool = False) -> Cost:
    """GNU time starts the process, since a child of Python would count Python's memory as its own."""
    start = time.perf_counter()
    done = subprocess.run(["/usr/bin/time", "--format=%M", *command], capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
    return Cost(float(done.stdout) if prints_time else seconds, int(done.stderr.split()[-1]) / 1024)


def contenders(model: Path, out: Path, with_classic: bool) -> dict[str, Callable[[], Cost]]:
    xml = str(out / "model.xml")
    files = [str(path) for path in model.parent.glob(model.name + "*")]
    ours = [PROGRAM, str(model), "-o", xml, "--quiet"]
    ovc = [sys.executable, "-m", "openvino.tools.ovc", str(model), "--output_model", xml, "--compress_to_fp16=False"]
    warm = [sys.executable, "-c", WARM_PROCESS, "models/digits.onnx", str(model), xml]
    return {
        "cp": partial(run, ["cp", "--reflink=never", *files, str(out)]),
        "v11": partial(run, ours),
        **({"v7": partial(run, [*ours, "--ir-version", "7"])} if with_classic else {}),
        "fp16": partial(run, [*ours, "--fp16"]),
        "ovc": partial(run, ovc),
        "warm": partial(run, [*warm, "convert"], prints_time=True),
        "bare": partial(run, [*warm, "read"], prints_time=True),
    }


def measure(model: Path, out: Path, with_classic: bool, rounds: int, slow_rounds: int) -> dict[str, Cost]:
    """Each contender's best and median time, and highest memory. They take turns, each into an empty folder.

    In a virtual machine, a run that meets memory which the host has taken back takes several times as long, whichever
    program it is. That can decide a median, so the best time is the steadier figure.
    """
    runners = contenders(model, out, with_classic)
    costs: dict[str, list[Cost]] = {name: [] for name in runners}
    for turn in range(-1, rounds):  # The first fills the page cache, and does not count.
        for name, runner in runners.items():
            has_had_enough = sum(cost.seconds for cost in costs[name]) > MOST_SECONDS
            if has_had_enough or (name in ("ovc", "warm", "bare") and not 0 <= turn < slow_rounds):
                continue
            out.mkdir()
            costs[name] += [runner()][: turn + 1]
            shutil.rmtree(out)
    times = {name: [cost.seconds for cost in runs] for name, runs in costs.items()}
    return {
        name: Cost(min(times[name]), max(c.mebibytes for c in runs), statistics.median(times[name]))
        for name, runs in costs.items()
    }


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def report(results: dict[str, dict[str, Cost]]) -> str:
    times, memory = [], []
    for model, costs in results.items():
        copy, ours = costs["cp"].seconds, costs["v11"].seconds
        against_copy = [f"{costs[k].seconds / copy:.2f}" if k in costs else "" for k in ("v11", "v7", "fp16")]
        against_ours = [f"{costs[k].seconds / ours:.1f}" for k in ("ovc", "warm", "bare")]
        milliseconds = [f"{costs[k].seconds * 1000:.0f} ({costs[k].median_seconds * 1000:.0f})" for k in ("cp", "v11")]
        against_copy[0] += f" ({costs['v11'].median_seconds / costs['cp'].median_seconds:.2f})"
        times.append([model, *milliseconds, *against_copy, *against_ours])
        memory.append(
            [model, *(f"{costs[k].mebibytes:.0f}" if k in costs else "" for k in ("v11", "v7", "fp16", "ovc", "warm"))]
        )
    ratios = ["v11 / `cp`", "v7 / `cp`", "FP16 / `cp`", "`ovc` / v11", "warm / v11", "bare / v11"]
    return (
        table(["Best time (median)", "`cp`, ms", "v11, ms", *ratios], times)
        + "\n"
        + table(["Peak memory, MiB", "v11", "v7", "FP16", "`ovc`", "warm"], memory)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("networks", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--only", default="", metavar="REGEX", help="measure only the models whose name matches")
    parser.add_argument("--rounds", type=int, default=7, help="runs of cp and of onnx2ir")
    parser.add_argument("--openvino-rounds", type=int, default=3, help="runs of OpenVINO's converter")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg")
    args = parser.parse_args()

    out = args.work / "out"
    shutil.rmtree(out, ignore_errors=True)
    args.work.mkdir(parents=True, exist_ok=True)
    results = {}
    for name in [*NETWORKS, *SYNTHETIC]:
        if not re.search(args.only, name):
            continue
        if name in NETWORKS:
            model = args.networks / NETWORKS[name] / "model.onnx"
        elif not (model := args.work / f"{SYNTHETIC[name].__name__.removeprefix('write_')}.onnx").exists():
            SYNTHETIC[name](model)
        os.sync()
        print(name, file=sys.stderr)
        # MiniLM has dynamic shapes, which IR v7 cannot hold.
        results[name] = measure(model, out, name != "MiniLM", args.rounds, args.openvino_rounds)
    print(report(results))
    if args.chart:
        seconds = {name: {k: cost.seconds for k, cost in costs.items()} for name, costs in results.items()}
        args.chart.write_text(draw_chart(seconds))


if __name__ == "__main__":
    main()
