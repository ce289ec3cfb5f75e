"""Gather the small files that a test run left behind as the fuzzers' first inputs: collect_seeds.py RUN CORPUS."""

import hashlib
import sys
from pathlib import Path

LARGEST = 16_000
MOST = 1500

run, corpus = map(Path, sys.argv[1:])
for reader, suffix in (("onnx", ".onnx"), ("ir", ".xml"), ("npy", ".npy")):
    seeds = {}
    for path in run.rglob("*" + suffix):
        parts = [path, path.with_suffix(".bin")] if reader == "ir" else [path]
        if all(part.is_file() and part.stat().st_size <= LARGEST for part in parts):
            seed = b"\0".join(part.read_bytes() for part in parts)
            seeds[hashlib.sha1(seed).hexdigest()] = seed
    (corpus / reader).mkdir(parents=True, exist_ok=True)
    for name in sorted(seeds)[:MOST]:
        (corpus / reader / name).write_bytes(seeds[name])
