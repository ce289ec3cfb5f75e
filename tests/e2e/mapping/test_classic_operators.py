"""ONNX's experimental operators, and those of domain org.openvinotoolkit, in both IR versions."""

import numpy as np
import pytest
from classic_limits import check_limits
from harness import (
    assert_same,
    check,
    convert,
    layer_counts,
    model,
    noise,
    random_feed,
    refusal,
    run_builtin,
    run_openvino,
    save,
)

X = noise(2, 3, 5, 6)
DOMAIN = "org.openvinotoolkit"


def check_both(proto, folder, feed, want):
    """Return the types of the layers in v11 and in v7."""
    modern = check(proto, folder, feed=feed, want=want)
    xml = convert(proto, folder, "--ir-version", "7")
    assert check_limits(xml) == ["y"]
    assert_same(run_builtin(xml, feed), want)
    return modern, layer_counts(xml)


@pytest.mark.parametrize(
    ("body", "want", "layer"),
    [
        ("y = Affine<alpha=1.5, beta=-2.0>(x)", X * 1.5 - 2, "ScaleShift"),
        (
            "y = ImageScaler<scale=0.5, bias=[1.0, 2.0, 3.0]>(x)",
            X / 2 + np.float32([1, 2, 3])[:, None, None],
            "ScaleShift",
        ),
        ("y = Crop<border=[1,2,3,0]>(x)", X[..., 2:, 1:-3], "Crop"),
        ("y = Crop<border=[1,2,0,0], scale=[2,4]>(x)", X[..., 2:4, 1:5], "Crop"),
        ("f = ConstantFill<value=2.0, shape=[6]>() y = Max(x, f)", np.maximum(X, 2), "Const"),
        ("f = ConstantFill<value=2.0>(x) y = Concat<axis=0>(x, f)", np.concatenate([X, X * 0 + 2]), "Const"),
    ],
)
def test_experimental_operators(body, want, layer, tmp_path):
    proto = model(f"(float[2,3,5,6] x) => (float[?,?,?,?] y) {{ {body} }}", 8)
    assert layer in check_both(proto, tmp_path, {"x": X}, [want])[1]


def test_a_crop_outside_the_image_is_refused(tmp_path):
    proto = model("(float[1,1,4,4] x) => (float[?,?,?,?] y) { y = Crop<border=[1,2,0,0], scale=[3,1]>(x) }", 8)
    assert "does not lie inside" in refusal(proto, tmp_path)


def openvino_node(inputs, node, **initializers):
    proto = model(f"({inputs}) => (float y) {{ y = {DOMAIN}.{node} }}", domains=[DOMAIN], **initializers)
    proto.graph.output[0].type.tensor_type.ClearField("shape")
    return proto


def as_openvino_reads_it(proto, folder, feed):
    """The expected values come from OpenVINO's own ONNX front end."""
    return run_openvino(save(proto, folder), feed)


VARIANCE = "variance=[0.1,0.1,0.2,0.3]"


@pytest.mark.parametrize(
    "node",
    [
        f"PriorBox<min_size=[4.0,6.0], max_size=[9.0,11.0], aspect_ratio=[2.0,3.0], flip=1, {VARIANCE}>",
        "PriorBox<min_size=[14.0], clip=1, step=7.0, offset=0.3>",
        "PriorBox<min_size=[5.0], aspect_ratio=[1.0,0.5], offset=0.5, variance=[0.2]>",
        "PriorBox<min_size=[0.2,0.4], aspect_ratio=[2.0], scale_all_sizes=0, step=-1.0, offset=0.5>",
        "PriorBox<fixed_size=[8.0,5.0], density=[2.0,1.0], aspect_ratio=[2.0], step=8.0, offset=0.5>",
        "PriorBox<fixed_size=[8.0], fixed_ratio=[0.5], density=[3.0], step=8.0, offset=0.5>",
        f"PriorBoxClustered<width=[3.0,9.5], height=[7.0,4.0], step_w=5.0, step_h=6.0, offset=0.5, clip=1, {VARIANCE}>",
        f"PriorBoxClustered<width=[30.0], height=[7.0], offset=0.4, {VARIANCE}>",
    ],
)
def test_prior_boxes(node, tmp_path):
    proto = openvino_node("float[1,2,2,3] x, float[1,3,16,24] image", f"{node}(x, image)")
    feed = random_feed(proto)
    for layers in check_both(proto, tmp_path, feed, as_openvino_reads_it(proto, tmp_path, feed)):
        assert node.split("<")[0] in layers


def test_prior_boxes_of_a_dynamic_image(tmp_path):
    proto = openvino_node("float[1,2,h,w] x, float[1,3,i,j] image", "PriorBox<min_size=[2.0], offset=0.5>(x, image)")
    feed = {"x": noise(1, 2, 2, 3), "image": noise(1, 3, 8, 9)}
    check(proto, tmp_path, feed=feed, want=as_openvino_reads_it(proto, tmp_path, feed))


@pytest.mark.parametrize(
    ("attributes", "offsets"),
    [
        ('keep_top_k=9, top_k=6, code_type="caffe.PriorBoxParameter.CENTER_SIZE"', 80),
        ("keep_top_k=-1, background_label_id=-1, clip_before_nms=1", 80),
        ("keep_top_k=-1, top_k=4, variance_encoded_in_target=1, clip_after_nms=1", 80),
        ("keep_top_k=50, share_location=0, background_label_id=1", 240),
        ("keep_top_k=30, decrease_label_id=1, background_label_id=0", 80),
    ],
)
def test_detection_output(attributes, offsets, tmp_path):
    attributes += ", nms_threshold=0.3, confidence_threshold=0.4, normalized=1"
    node = f"DetectionOutput<{attributes}>(offsets, scores, priors)"
    rows = 1 if "variance_encoded" in attributes else 2
    proto = openvino_node(f"float[2,{offsets}] offsets, float[2,60] scores, float[1,{rows},80] priors", node)
    corners = abs(noise(20, 2)) * 0.4
    priors = np.stack([np.hstack([corners, corners + 0.5]).ravel(), np.full(80, 0.4, np.float32)])[None, :rows]
    feed = {"offsets": noise(2, offsets) / 10, "scores": abs(noise(2, 60)) / 2, "priors": priors}
    want = as_openvino_reads_it(proto, tmp_path, feed)
    assert (want[0][0, 0, :, 2] > 0).sum() > 4
    for layers in check_both(proto, tmp_path, feed, want):
        assert "DetectionOutput" in layers


@pytest.mark.parametrize(
    "node",
    [
        "FakeQuantize<levels=16>(x, low, high, low, one)",
        "Normalize<eps=0.01, across_spatial=0, channel_shared=0>(x, scale)",
        "GroupNorm<num_groups=2, eps=0.01>(x, scale, scale)",
        "Swish(x)",
    ],
)
def test_other_operators(node, tmp_path):
    constants = {"low": np.float32(-1), "one": np.float32(1), "high": abs(noise(1, 4, 1, 1)), "scale": noise(4)}
    proto = openvino_node("float[2,4,3,5] x", node, **{k: v for k, v in constants.items() if k in node})
    feed = random_feed(proto)
    check_both(proto, tmp_path, feed, as_openvino_reads_it(proto, tmp_path, feed))
