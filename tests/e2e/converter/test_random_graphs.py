"""Random valid graphs give the same values before and after conversion. Set ONNX2IR_SEEDS for a longer run."""

import os

import numpy as np
import pytest
from harness import assert_same, check, convert, run_builtin, run_onnxruntime
from random_graph import RandomGraph


@pytest.mark.parametrize("seed", range(int(os.environ.get("ONNX2IR_SEEDS", "150"))))
def test_conversion_keeps_the_values(seed, tmp_path):
    graph = RandomGraph(seed)
    proto, feed = graph.model(), graph.feed()
    want = run_onnxruntime(proto, feed)
    tolerance = {"atol": 1e-4 * max(1, *(np.abs(output).max() for output in want))}
    check(proto, tmp_path, feed=feed, want=want, **tolerance)

    classic = convert(proto, tmp_path, "--ir-version", "7", "--input", f"x{list(feed['x'].shape)}")
    got = run_builtin(classic, feed)
    assert_same(got, want, **tolerance)
