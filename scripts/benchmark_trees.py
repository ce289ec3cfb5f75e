"""Compares how fast OpenVINO runs converted tree ensembles with ONNX Runtime, on one thread.

    python -m scripts.benchmark_trees

Needs scikit-learn and skl2onnx.
"""

import argparse
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import openvino
from skl2onnx import to_onnx
from sklearn import datasets, ensemble

from scripts.networks.engines import convert_with_onnx2ir

BATCHES = (1, 100, 1000, 10_000)
MODELS = {
    "Random forest, 100 trees of depth 8": ensemble.RandomForestClassifier(max_depth=8, random_state=0),
    "Random forest, 100 full trees": ensemble.RandomForestClassifier(random_state=0),
    "Gradient boosting, 200 trees of depth 3": ensemble.GradientBoostingRegressor(n_estimators=200, random_state=0),
    "Gradient boosting, 100 trees of depth 6": ensemble.GradientBoostingRegressor(max_depth=6, random_state=0),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--program", type=Path, default=Path("build/onnx2ir"), help="default: %(default)s")
    program = parser.parse_args().program
    samples, labels = datasets.make_classification(12_000, n_informative=10, n_classes=3, random_state=0)
    samples = samples.astype(np.float32)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1

    print(f"| OpenVINO / ONNX Runtime, at a batch of | {' | '.join(map(str, BATCHES))} |\n|---|{'--:|' * len(BATCHES)}")
    for name, model in MODELS.items():
        model.fit(samples[-2000:], labels[-2000:])
        proto = to_onnx(model, samples[:1], options={"zipmap": False} if hasattr(model, "classes_") else None)
        with tempfile.TemporaryDirectory() as folder:
            source, xml = Path(folder, "trees.onnx"), Path(folder, "trees.xml")
            source.write_bytes(proto.SerializeToString())
            convert_with_onnx2ir(program, source, xml, [])
            request = openvino.Core().compile_model(xml, "CPU", {"INFERENCE_NUM_THREADS": 1}).create_infer_request()
            session = onnxruntime.InferenceSession(source, options)
        ratios = []
        for batch in BATCHES:
            feed = {"X": samples[:batch]}
            runs = (partial(request.infer, feed, share_inputs=True), partial(session.run, None, feed))
            ours, theirs = (min(timeit.repeat(run, number=1, repeat=15)) for run in runs)
            ratios.append(f"{ours / theirs:.1f}")
        print(f"| {name} | {' | '.join(ratios)} |", flush=True)


if __name__ == "__main__":
    main()
