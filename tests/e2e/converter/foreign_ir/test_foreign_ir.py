"""IRs that OpenVINO itself has written. What it computes for them is what we must."""

from xml.etree import ElementTree

import numpy as np
import openvino
import openvino.opset1 as opset1
import openvino.opset13 as opset13
import openvino.opset15 as ops
import pytest
import releases
from harness import CORE, assert_same, noise, onnx2ir, run_builtin, run_openvino
from openvino.utils.node_factory import NodeFactory

X = noise(2, 4, 6, 8)
f32 = np.float32


def ints(*values):
    return ops.constant(np.array(values, np.int32))


def op(kind, *inputs, opset="opset15", **attributes):
    nodes = [ops.constant(one) if isinstance(one, np.ndarray | np.generic) else one for one in inputs]
    return NodeFactory(opset).create(kind, nodes, attributes)


def saved(build, folder, feed, shape=None):
    inputs = [ops.parameter(shape or list(array.shape), array.dtype, name=name) for name, array in feed.items()]
    for name, port in zip(feed, inputs, strict=True):
        port.output(0).set_names({name})
    built = build(*inputs)
    net = openvino.Model(built if isinstance(built, list) else built.outputs(), inputs)
    openvino.save_model(net, folder / "theirs.xml", compress_to_fp16=False)
    return folder / "theirs.xml"


def check_ir(build, folder, feed, *flags, shape=None):
    theirs, ours = saved(build, folder, feed, shape), folder / "ours.xml"
    want = run_openvino(theirs, feed)
    onnx2ir(theirs, "-o", ours, *flags)
    assert_same(run_openvino(ours, feed), want)
    assert_same(run_builtin(theirs, feed), want)


def resized(x, mode, sizes, **more):
    return ops.interpolate(x, ints(*sizes), mode, "sizes", axes=ints(2, 3), **more)


def sequence(x):
    weights = [noise(1, 12, size, seed=size) for size in (8, 3)]
    state = np.zeros((2, 1, 3), f32)
    rows = ops.reshape(x, ints(2, 24, 8), False)
    return [ops.lstm_sequence(rows, state, state, ints(24, 5), *weights, noise(1, 12), 3, "forward").output(1)]


OPERATIONS = {
    "convert like": lambda x: ops.convert_like(x, ints(1)),
    "squared difference": lambda x: ops.squared_difference(x, noise(8)),
    "hard sigmoid": ops.hsigmoid,
    "is finite": lambda x: ops.is_finite(ops.log(x)),
    "round away": lambda x: ops.round(ops.divide(ops.floor(ops.multiply(x, f32(4))), f32(2)), "half_away_from_zero"),
    "integer clamp": lambda x: ops.clamp(ops.convert(ops.multiply(x, f32(3)), "i32"), -1.5, 2.5),
    "einsum": lambda x: ops.einsum([x, x], "abij,abkj->aik"),
    "batch norm": lambda x: ops.batch_norm_inference(
        x, noise(4), noise(4, seed=1), noise(4, seed=2), np.ones(4, f32), 0.1
    ),
    "group norm": lambda x: ops.group_normalization(x, noise(4), noise(4, seed=1), 2, 0.01),
    "mvn outside": lambda x: ops.mvn(x, ints(2, 3), True, 0.1, "outside_sqrt"),
    "mvn mean": lambda x: ops.mvn(x, ints(-1), False, 0.1, "inside_sqrt"),
    "normalize": lambda x: ops.normalize_l2(x, ints(1), 0.5, "max"),
    "grn": lambda x: ops.grn(x, 0.3),
    "bucketize": lambda x: ops.bucketize(x, ops.constant(f32([-1, 0, 0.5])), "i32"),
    "search sorted": lambda x: ops.search_sorted(ops.constant(f32([-1, 0, 0.5])), x),
    "real dft": lambda x: ops.rdft(x, ints(2, 3)),
    "inverse real dft": lambda x: ops.irdft(ops.reshape(x, ints(2, 4, 24, 2), False), ints(1, 2), ints(4, 40)),
    "padded dft": lambda x: ops.dft(ops.reshape(x, ints(8, 24, 2), False), ints(1), ints(32)),
    "split": lambda x: ops.split(x, np.int32(-1), 4),
    "split the rest": lambda x: ops.variadic_split(x, np.int32(2), ints(1, -1, 2)),
    "numpy index": lambda x: ops.strided_slice(
        x,
        ints(1, 0, 0, -2),
        ints(2, 0, 0, 0),
        ints(1, 1, 1, -2),
        [0] * 4,
        [0, 0, 0, 1],
        [0, 1, 0, 0],
        [1, 0, 0, 0],
        [0, 0, 1, 0],
    ),
    "slice scatter": lambda x: ops.slice_scatter(x, noise(2, 4, 2, 8), ints(1), ints(5), ints(2), ints(2)),
    "scatter update": lambda x: ops.scatter_update(x, ints(3, 0), noise(2, 2, 6, 8), np.int32(1)),
    "batched gather": lambda x: ops.gather(x, np.int32([[1, -1, 0], [2, 2, 5]]), np.int32(2), 1),
    "reverse": lambda x: op("Reverse", x, ints(1, 3), opset="opset1", mode="index"),
    "reverse sequence": lambda x: ops.reverse_sequence(x, ints(3, 6), 0, 2),
    "roll": lambda x: ops.roll(x, ints(-2, 9), ints(2, -1)),
    "depth to space": lambda x: ops.depth_to_space(x, "depth_first", 2),
    "space to depth": lambda x: ops.space_to_depth(x, "depth_first", 2),
    "shuffle": lambda x: ops.shuffle_channels(x, 2, 3),
    "space to batch": lambda x: ops.space_to_batch(x, ints(1, 1, 2, 3), ints(0, 0, 1, 0), ints(0, 0, 1, 1)),
    "batch to space": lambda x: ops.batch_to_space(
        ops.reshape(x, ints(12, 4, 4, 2), False), ints(1, 1, 2, 3), ints(0, 0, 1, 0), ints(0, 0, 0, 2)
    ),
    "short tile": lambda x: ops.tile(x, ints(2, 1)),
    "explicit broadcast": lambda x: ops.broadcast(x, ints(2, 3, 4, 6, 8), ints(0, 2, 3, 4), "explicit"),
    "one hot": lambda x: opset13.one_hot(ops.convert(x, "i32"), np.int32(3), f32(5), f32(-1), 1),
    "top k by index": lambda x: ops.topk(x, np.int32(3), -1, "max", "index"),
    "first interpolate": lambda x: opset1.interpolate(x, ints(9, 16), {"axes": [2, 3], "mode": "linear"}),
    "pillow": lambda x: resized(x, "bilinear_pillow", (4, 3)),
    "pillow cubic": lambda x: resized(x, "bicubic_pillow", (9, 5), cube_coeff=-0.5),
    "antialias": lambda x: resized(ops.unsqueeze(x, ints(4)), "linear", (3, 4), antialias=True),
    "simple rounding": lambda x: resized(
        x, "nearest", (4, 5), nearest_mode="simple", coordinate_transformation_mode="asymmetric"
    ),
    "adaptive mean": lambda x: ops.adaptive_avg_pool(x, ints(4, 3)),
    "adaptive maximum": lambda x: [ops.adaptive_max_pool(x, ints(5, 11), "i32").output(0)],
    "ceil average": lambda x: ops.avg_pool(x, [2, 3], [0, 1], [0, 0], [3, 3], False, "ceil"),
    "ceil into padding": lambda x: ops.avg_pool(x, [4, 3], [1, 1], [1, 1], [2, 2], False, "ceil"),
    "pooling indices": lambda x: ops.max_pool(
        x, [2, 2], [1, 1], [0, 0], [0, 0], [2, 2], index_element_type="i32", axis=2
    ),
    "sized deconvolution": lambda x: ops.convolution_backprop_data(
        x, noise(4, 2, 3, 3), [2, 2], ints(12, 14), auto_pad="same_upper"
    ),
    "sized deconvolution, lower": lambda x: ops.convolution_backprop_data(
        x, noise(4, 2, 3, 3), [2, 2], ints(12, 14), auto_pad="same_lower"
    ),
    "hard border": lambda x: ops.deformable_convolution(
        x, noise(2, 8, 5, 7), noise(3, 4, 2, 2), [1, 1], [0, 0], [0, 0], [1, 1]
    ),
    "short sequences": sequence,
    "embedding bags": lambda x: ops.embedding_bag_offsets(x, ints(1, 0, 1), ints(0, 1, 1), reduction="mean"),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_operation(name, tmp_path):
    check_ir(OPERATIONS[name], tmp_path, {"x": X})


def test_antialiasing_that_the_cpu_plugin_ignores_is_refused(tmp_path):
    theirs = saved(lambda x: resized(x, "linear", (3, 4), antialias=True), tmp_path, {"x": X})
    assert "disagree about antialias" in onnx2ir(theirs, "-o", tmp_path / "ours.xml", status=1).stderr


def boxes(count, size=100):
    corners = np.abs(noise(count, 4)) * f32(size / 3)
    return np.concatenate([corners[:, :2], corners[:, :2] + corners[:, 2:] + 1], 1)


def detectron(kind, **attributes):
    return lambda *inputs: op(f"ExperimentalDetectron{kind}", *inputs, opset="opset6", **attributes)


IMAGE = f32([90, 120, 1])
DETECTIONS = {
    "score_threshold": 0.3,
    "nms_threshold": 0.4,
    "max_delta_log_wh": 2.0,
    "num_classes": 3,
    "post_nms_count": 9,
}
DETECTIONS |= {"class_agnostic_box_regression": False, "deltas_weights": [10.0, 10.0, 5.0, 5.0]}
REGIONS = {"boxes": boxes(20), "offsets": noise(20, 12), "scores": noise(20, 3), "image": IMAGE[None]}
LEVELS = {
    "boxes": boxes(12, 400),
    "fine": noise(1, 2, 40, 40),
    "middle": noise(1, 2, 20, 20),
    "coarse": noise(1, 2, 10, 10),
}
PYRAMID = {"output_size": 3, "sampling_ratio": 2, "pyramid_scales": [8, 16, 32]}
ROTATED = {"boxes": np.abs(noise(1, 30, 5)) * 3 + 0.5, "scores": noise(1, 2, 30)}
DETECTORS = {
    "few detections": (detectron("DetectionOutput", max_detections_per_image=5, **DETECTIONS), REGIONS),
    "all detections": (detectron("DetectionOutput", max_detections_per_image=40, **DETECTIONS), REGIONS),
    "proposals": (
        detectron("GenerateProposalsSingleImage", min_size=2.0, nms_threshold=0.5, pre_nms_count=20, post_nms_count=25),
        {"image": IMAGE, "anchors": boxes(36), "offsets": noise(12, 3, 4) / 4, "scores": np.abs(noise(3, 3, 4))},
    ),
    "priors": (
        detectron("PriorGridGenerator", flatten=True, h=0, w=0, stride_x=0.0, stride_y=4.0),
        {"priors": boxes(3), "features": noise(1, 2, 3, 4), "image": noise(1, 3, 12, 20)},
    ),
    "best regions": (detectron("TopKROIs", max_rois=7), {"boxes": boxes(20), "scores": noise(20)}),
    "features": (detectron("ROIFeatureExtractor", aligned=False, **PYRAMID), LEVELS),
    "aligned features": (detectron("ROIFeatureExtractor", aligned=True, **PYRAMID), LEVELS),
    "rotated": (lambda *inputs: ops.nms_rotated(*inputs, np.int64(20), f32(0.2), f32(-0.5)), ROTATED),
    "anticlockwise": (
        lambda *inputs: ops.nms_rotated(*inputs, np.int64(20), f32(0.2), f32(-0.5), clockwise=False),
        ROTATED,
    ),
}


@pytest.mark.parametrize("name", DETECTORS)
def test_detector(name, tmp_path):
    check_ir(DETECTORS[name][0], tmp_path, DETECTORS[name][1])


def network(x):
    features = ops.relu(ops.convolution(x, noise(5, 4, 3, 3), [1, 1], [0, 0], [0, 0], [1, 1], "same_upper"))
    features.output(0).set_names({"features", "activations"})
    return ops.hsigmoid(ops.reduce_mean(features, ints(2, 3)))


def test_what_the_file_says_of_itself_is_kept(tmp_path):
    net = CORE.read_model(saved(network, tmp_path, {"x": X}, openvino.PartialShape("[1..4,4,?,8]")))
    net.input().set_names({"x", "image"})
    net.output().set_names({"y", "scores"})
    net.get_parameters()[0].layout = openvino.Layout("NCHW")
    net.get_results()[0].layout = openvino.Layout("NC")
    notes = {("runtime_options", "KV_CACHE_PRECISION"): "f16", ("model_info", "a/b <c>", "labels"): 'cat "dog"'}
    for path, value in notes.items():
        net.set_rt_info(value, list(path))
    openvino.save_model(net, tmp_path / "noted.xml")
    for flags in ([], ["--output", "y,features"]):
        onnx2ir(tmp_path / "noted.xml", "-o", tmp_path / "ours.xml", *flags)
        ours = CORE.read_model(tmp_path / "ours.xml")
        assert ours.input().partial_shape == net.input().partial_shape
        assert ours.input().names == {"x", "image"}
        assert ours.output(0).names == {"y", "scores"}
        assert str(ours.get_parameters()[0].layout) == "[N,C,H,W]"
        assert str(ours.get_results()[0].layout) == "[N,C]"
        assert {path: ours.get_rt_info(list(path)).astype(str) for path in notes} == notes
        ours.add_outputs("features")


@pytest.mark.parametrize(
    ("flags", "shape"), [(["--batch", "3"], (3, 4, 6, 8)), (["--input", "x[1,4,9,5]"], (1, 4, 9, 5))]
)
def test_an_ir_takes_other_sizes(flags, shape, tmp_path):
    theirs, feed = saved(network, tmp_path, {"x": X}), {"x": noise(*shape)}
    onnx2ir(theirs, "-o", tmp_path / "ours.xml", *flags, "--verify")
    net = CORE.read_model(theirs)
    net.reshape(list(shape))
    want = CORE.compile_model(net, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(feed)[0]
    assert_same(run_openvino(tmp_path / "ours.xml", feed), [want])


def test_an_ir_is_cut_at_any_name_of_a_tensor(tmp_path):
    theirs = saved(network, tmp_path, {"x": X})
    onnx2ir(theirs, "-o", tmp_path / "front.xml", "--output", "activations")
    onnx2ir(theirs, "-o", tmp_path / "back.xml", "--input", "activations")
    (features,) = run_openvino(tmp_path / "front.xml", {"x": X})
    assert_same(run_openvino(tmp_path / "back.xml", {"activations": features}), run_openvino(theirs, {"x": X}))


def test_a_new_ir_becomes_an_old_one(tmp_path):
    theirs = saved(network, tmp_path, {"x": X})
    onnx2ir(theirs, "-o", tmp_path / "old.xml", "--target", "2021.4")
    assert ElementTree.parse(tmp_path / "old.xml").getroot().get("version") == "10"
    assert_same(releases.run_in("2021.4", tmp_path / "old.xml", {"x": X})[0], run_openvino(theirs, {"x": X}))


def test_indices_that_nothing_reads_stand_in_no_way(tmp_path):
    window = {"strides": [2, 2], "dilations": [1, 1], "pads_begin": [1, 1], "pads_end": [1, 1], "kernel": [3, 3]}
    theirs = saved(lambda x: [op("MaxPool", x, **window).output(0)], tmp_path, {"x": X[:1]})
    onnx2ir(theirs, "-o", tmp_path / "old.xml", "--target", "2021.4", "--batch", "2")
    (got,) = releases.run_in("2021.4", tmp_path / "old.xml", {"x": X})[0]
    assert_same([got[1:]], run_openvino(theirs, {"x": X[1:]}))
