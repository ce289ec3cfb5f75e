"""Random valid graphs give the same values before and after conversion. scripts/check_random_graphs.sh runs more."""

import os

import numpy as np
import pytest
import releases
from harness import assert_same, check, check_in_releases, convert, run_builtin, run_onnxruntime
from random_graph import RandomGraph
from restless_graph import RestlessGraph

SEEDS = range(int(os.environ.get("ONNX2IR_SEEDS", "150")))


@pytest.mark.parametrize("seed", SEEDS)
def test_conversion_keeps_the_values(seed, tmp_path):
    graph = RandomGraph(seed)
    proto, feed = graph.model(), graph.feed()
    want = run_onnxruntime(proto, feed)
    tolerance = {"atol": 1e-4 * max(1, *(np.abs(output).max() for output in want))}
    check(proto, tmp_path, feed=feed, want=want, **tolerance)

    classic = convert(proto, tmp_path, "--ir-version", "7", "--input", f"x{list(feed['x'].shape)}")
    got = run_builtin(classic, feed)
    assert_same(got, want, **tolerance)


@pytest.mark.parametrize("seed", SEEDS)
def test_one_request_follows_changing_sizes(seed, tmp_path):
    graph = RestlessGraph(seed)
    proto = graph.model()
    wants = [run_onnxruntime(proto, feed) for feed in graph.feeds]
    xml = convert(proto, tmp_path)
    for feed, got, want in zip(graph.feeds, releases.run_in(releases.LATEST, xml, *graph.feeds), wants, strict=True):
        assert_same(got, want)
        assert_same(run_builtin(xml, feed), want)
    check_in_releases(tmp_path / "model.onnx", tmp_path, [], graph.feeds, wants)
