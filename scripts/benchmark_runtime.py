#!/usr/bin/env python3
"""Compare the built-in runtime's processor time with ONNX Runtime's, on one thread each.

Exits with status 1 if a model takes more than --limit times as long. Needs numpy and onnxruntime, and a release build.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime

ROUNDS = 5
WARM_UP_RUNS = 2


def one_thread_session(model: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def measure(model: Path, build: Path, runs: int, work: Path) -> tuple[float, float]:
    """The median milliseconds of our runtime and of ONNX Runtime. They take turns, so that both meet the same load."""
    session = one_thread_session(model)
    random = np.random.default_rng(0)
    feed = {}
    command = [str(build / "time_model"), str(WARM_UP_RUNS + runs), str(work / "model.xml")]
    for index, port in enumerate(session.get_inputs()):
        shape = [size if isinstance(size, int) else 1 for size in port.shape]
        feed[port.name] = random.standard_normal(shape).astype(np.float32)
        command.append(str(work / f"input_{index}.npy"))
        np.save(command[-1], feed[port.name])
    subprocess.run([build / "onnx2ir", model, "-o", work / "model.xml", "--quiet"], check=True)

    def time_theirs() -> float:
        start = time.process_time()
        session.run(None, feed)
        return 1000 * (time.process_time() - start)

    ours: list[float] = []
    theirs: list[float] = []
    for _ in range(ROUNDS):
        ours += map(float, subprocess.check_output(command, text=True).split()[WARM_UP_RUNS:])
        theirs += [time_theirs() for _ in range(WARM_UP_RUNS + runs)][WARM_UP_RUNS:]
    return statistics.median(ours), statistics.median(theirs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, metavar="MODEL.onnx", help="models with f32 inputs")
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parents[1] / "build")
    parser.add_argument("--runs", type=int, default=5, help=f"timed runs in each of {ROUNDS} rounds")
    parser.add_argument("--limit", type=float, default=4)
    args = parser.parse_args()

    print("| Model | Built-in runtime | ONNX Runtime | Ratio |\n|---|---|---|---|")
    worst = 0.0
    for model in args.models:
        with tempfile.TemporaryDirectory() as work:
            ours, theirs = measure(model, args.build, args.runs, Path(work))
        worst = max(worst, ours / theirs)
        print(f"| {model} | {ours:.1f} ms | {theirs:.1f} ms | {ours / theirs:.1f} |", flush=True)
    return 0 if worst <= args.limit else 1


if __name__ == "__main__":
    sys.exit(main())
