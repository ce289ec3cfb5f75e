"""The real OpenVINO releases that scripts/install_releases.sh installs, each in a process of its own."""

import functools
import json
import os
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np

HOME = Path(__file__).resolve().parents[2] / "build-releases"
OLDER = ("2021.4", "2022.1", "2022.3", "2023.3", "2024.6", "2025.3")
CLASSIC, LATEST = "2020.4", "2026.5"


class EngineError(Exception):
    """OpenVINO refused a model, or died of it."""


def chosen():
    """The releases for the current test: those in ONNX2IR_RELEASES, or else one that its name picks."""
    wanted = os.environ.get("ONNX2IR_RELEASES")
    if wanted is None:
        return [OLDER[zlib.crc32(os.environ["PYTEST_CURRENT_TEST"].encode()) % len(OLDER)]]
    return OLDER if wanted == "all" else [release for release in wanted.split(",") if release]


@functools.cache
def worker(release, is_native):
    python, environment = sys.executable, dict(os.environ)
    if release != LATEST:
        folder = HOME / release
        assert folder.is_dir(), f"OpenVINO {release} is missing: run scripts/install_releases.sh"
        python = HOME / "python/bin/python"
        libraries = [folder / "openvino/libs", folder / "cv2", HOME / "python/lib"]
        environment |= {"PYTHONPATH": str(folder), "LD_LIBRARY_PATH": os.pathsep.join(map(str, libraries))}
    if not is_native and "ONNX2IR_RELEASES" not in os.environ:
        # The same kernels on every machine, so that a fault shows in all of CI's runs or in none. 2021.4 ignores it.
        environment |= {"ONEDNN_MAX_CPU_ISA": "AVX2", "DNNL_MAX_CPU_ISA": "AVX2"}
    command = [python, "-W", "ignore", Path(__file__).with_name("release_worker.py"), release]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment)


def run_in(release, xml, *feeds, native=False):
    """The outputs for each feed, from one infer request. Its kernels are AVX2's, unless `native`."""
    files = [xml.with_name(f"inference_{index}.npz") for index in range(len(feeds))]
    for file, feed in zip(files, feeds, strict=True):
        np.savez(file, **feed)
    process = worker(release, native)
    print(json.dumps([str(xml), *map(str, files)]), file=process.stdin, flush=True)
    answer = process.stdout.readline()
    if not answer:
        worker.cache_clear()
        raise EngineError(f"OpenVINO {release} died")
    if error := json.loads(answer):
        raise EngineError(f"OpenVINO {release}: {error}")
    return [list(np.load(file).values()) for file in files]
