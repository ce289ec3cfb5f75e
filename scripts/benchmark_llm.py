"""Compare `--stateful --compress-weights` with NNCF and with optimum-intel, and print the tables of the manual.

    python scripts/benchmark_llm.py EXPORT MODEL TEXT WORK

EXPORT is the folder that `optimum-cli export onnx` has filled, MODEL the same model's name or folder, and TEXT a long
text for the perplexity. It needs nncf, optimum-intel and openvino-genai.
"""

from __future__ import annotations

import argparse
import os
import shutil
import statistics
import subprocess
import sys
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import openvino
import openvino_genai
from tokenizers import Tokenizer

PROGRAM = os.environ.get("ONNX2IR", "build/onnx2ir")
TOOLS = Path(sys.executable).parent
XML = "openvino_model.xml"
EXACT = {"INFERENCE_PRECISION_HINT": "f32", "KV_CACHE_PRECISION": "f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0}
WINDOW, NEW_TOKENS, TURNS = 512, 8, 6
PROMPT_LENGTHS = (16, 1024)
NNCF = """
import sys, nncf, openvino
source, target, bits, group = sys.argv[1:]
mode = nncf.CompressWeightsMode(bits + "_asym")
model = nncf.compress_weights(openvino.Core().read_model(source), mode=mode, group_size=int(group))
openvino.save_model(model, target, compress_to_fp16=False)
"""


def cost(*command: object) -> list[str]:
    """The CPU seconds and the peak memory in MiB."""
    timed = ["/usr/bin/time", "--format=%U %S %M", *map(str, command)]
    user, system, kibibytes = subprocess.run(timed, capture_output=True, text=True, check=True).stderr.split()[-3:]
    return [f"{float(user) + float(system):.2f}", f"{int(kibibytes) / 1024:.0f}"]


def perplexity(folder: Path, tokens: list[int]) -> float:
    """Over windows that do not overlap, each from an empty cache."""
    request = openvino.Core().compile_model(folder / XML, "CPU", EXACT).create_infer_request()
    losses = []
    for start in range(0, len(tokens) - WINDOW + 1, WINDOW):
        ids = np.array([tokens[start : start + WINDOW]])
        request.reset_state()
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "position_ids": np.arange(WINDOW)[None]}
        logits = request.infer(feed | {"beam_idx": np.zeros(1, np.int32)})["logits"][0, :-1]
        logits -= logits.max(-1, keepdims=True)
        losses.append(np.mean(np.log(np.exp(logits).sum(-1)) - logits[np.arange(WINDOW - 1), ids[0, 1:]]))
    return float(np.exp(np.mean(losses)))


def token_time(pipeline: openvino_genai.LLMPipeline, prompt: list[int]) -> float:
    """The median milliseconds between two tokens. The pipeline has a prompt cached when it comes again."""
    result = pipeline.generate(openvino.Tensor(np.array([prompt])), max_new_tokens=NEW_TOKENS, ignore_eos=True)
    return float(np.median(np.diff(result.perf_metrics.raw_metrics.m_new_token_times)))


def compare_speed(ours: Path, theirs: Path, prompts: list[list[int]], rounds: int) -> list[list[float]]:
    """For each prompt, the tokens per second of both with the default settings, and the median ratio of neighbours.

    The turns are short, since a shared machine's speed drifts within seconds. Each round loads the pipelines anew and
    in the other order, since their place in memory matters.
    """
    pairs: list[list[tuple[float, float]]] = [[] for _ in prompts]
    for order in islice(cycle([(ours, theirs), (theirs, ours)]), rounds):
        pipelines = {folder: openvino_genai.LLMPipeline(folder, "CPU") for folder in order}
        for prompt, found in zip(prompts, pairs, strict=True):
            turns = [{folder: token_time(pipelines[folder], prompt) for folder in order} for _ in range(1 + TURNS)]
            found += [(turn[ours], turn[theirs]) for turn in turns[1:]]
    return [[*(1000 / np.median(found, axis=0)), statistics.median(b / a for a, b in found)] for found in pairs]


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("export", "model", "text", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--group-size", default="64", help="for the others' int4, which must fit every layer")
    parser.add_argument("--tokens", type=int, default=8192, help="how much of the text to read")
    parser.add_argument("--rounds", type=int, default=6)
    args = parser.parse_args()
    tokenizer = Tokenizer.from_file(str(args.export / "tokenizer.json"))
    tokens = tokenizer.encode(args.text.read_text(encoding="utf-8")).ids[: args.tokens]

    def convert(folder: Path, *flags: str) -> list[str]:
        return cost(PROGRAM, args.export / "model.onnx", "-o", folder / XML, "--stateful", *flags)

    def report(name: str, folder: Path, costs: list[str]) -> None:
        size = (folder / XML).with_suffix(".bin").stat().st_size
        print_row(name, *costs, f"{size / 1e6:.1f}", f"{perplexity(folder, tokens):.2f}")

    shutil.rmtree(args.work, ignore_errors=True)
    print_row("Weights", "CPU seconds", "Peak MiB", "`.bin`, MB", "Perplexity")
    report("f32", args.work / "fp32", convert(args.work / "fp32"))
    for bits, group in (("int8", "-1"), ("int4", args.group_size)):
        report(f"{bits}, onnx2ir", args.work / bits, convert(args.work / bits, "--compress-weights", bits))
        theirs = args.work / f"nncf_{bits}"
        report(
            f"{bits}, NNCF",
            theirs,
            cost(sys.executable, "-c", NNCF, args.work / "fp32" / XML, theirs / XML, bits, group),
        )

    print_row("Tokens per second", "After", "onnx2ir", "optimum-intel", "Ratio")
    for bits in ("fp32", "int8", "int4"):
        ours, theirs = args.work / bits, args.work / f"optimum_{bits}"
        grouping = ["--group-size", args.group_size, "--ratio", "1"] if bits == "int4" else []
        export = [TOOLS / "optimum-cli", "export", "openvino", "--task", "text-generation-with-past"]
        cost(*export, "--model", args.model, "--weight-format", bits, *grouping, theirs)
        for file in theirs.glob("openvino_*tokenizer.*"):
            shutil.copy(file, ours)
        measured = compare_speed(ours, theirs, [tokens[:length] for length in PROMPT_LENGTHS], args.rounds)
        for length, (*speeds, ratio) in zip(PROMPT_LENGTHS, measured, strict=True):
            print_row(bits, length, *(f"{speed:.1f}" for speed in speeds), f"{ratio:.2f}")


if __name__ == "__main__":
    main()
