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
from pathlib import Path

import numpy as np
import openvino
import openvino_genai
from tokenizers import Tokenizer

PROGRAM = os.environ.get("ONNX2IR", "build/onnx2ir")
TOOLS = Path(sys.executable).parent
XML = "openvino_model.xml"
EXACT = {"INFERENCE_PRECISION_HINT": "f32", "KV_CACHE_PRECISION": "f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0}
WINDOW, NEW_TOKENS = 512, 32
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


def tokens_per_second(folders: list[Path], prompts: list[list[int]], rounds: int) -> list[list[float]]:
    """For each prompt and folder, from the median time between two tokens, with the default settings.

    The pipelines take turns. Each round loads them anew and in the other order, since their place in memory matters.
    """
    gaps: list[dict[Path, list[float]]] = [{folder: [] for folder in folders} for _ in prompts]
    for turn in range(rounds):
        pipelines = {folder: openvino_genai.LLMPipeline(folder, "CPU") for folder in folders[:: -1 if turn % 2 else 1]}
        for prompt, found in zip(prompts, gaps, strict=True):
            for folder, pipeline in pipelines.items():
                ids = openvino.Tensor(np.array([prompt]))
                result = pipeline.generate(ids, max_new_tokens=NEW_TOKENS, ignore_eos=True)
                found[folder] += list(np.diff(result.perf_metrics.raw_metrics.m_new_token_times))
    return [[1000 / statistics.median(found[folder]) for folder in folders] for found in gaps]


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("export", "model", "text", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--group-size", default="64", help="for the others' int4, which must fit every layer")
    parser.add_argument("--tokens", type=int, default=8192, help="how much of the text to read")
    parser.add_argument("--rounds", type=int, default=4)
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
        measured = tokens_per_second([ours, theirs], [tokens[:length] for length in PROMPT_LENGTHS], args.rounds)
        for length, speeds in zip(PROMPT_LENGTHS, measured, strict=True):
            print_row(bits, length, *(f"{speed:.1f}" for speed in speeds), f"{speeds[0] / speeds[1]:.2f}")


if __name__ == "__main__":
    main()
