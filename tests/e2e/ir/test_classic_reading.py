"""Classic IR files: running them, upgrading them to v11, and refusing broken ones."""

import re
from xml.etree.ElementTree import SubElement

import numpy as np
import openvino
import openvino.opset4 as ops
import pytest
from classic_limits import check_limits
from classic_net import ClassicNet
from harness import (
    CORE,
    assert_same,
    check,
    layer_counts,
    model,
    noise,
    onnx2ir,
    run_builtin,
    run_onnxruntime,
    run_openvino,
)

X = noise(2, 4, 6, 6)


def check_old(net, folder, feed, want, **tolerance):
    """Run the old file, its upgrade in OpenVINO and in `run`, and its rewriting as v7. Return the upgrade's layers."""
    old = net.save(folder)
    assert_same(run_builtin(old, feed), want, **tolerance)
    onnx2ir("convert", old, "-o", folder / "new.xml")
    assert_same(run_openvino(folder / "new.xml", feed), want, **tolerance)
    assert_same(run_builtin(folder / "new.xml", feed), want, **tolerance)
    onnx2ir("convert", old, "-o", folder / "v7.xml", "--ir-version", "7")
    check_limits(folder / "v7.xml")
    assert_same(run_builtin(folder / "v7.xml", feed), want, **tolerance)
    return layer_counts(folder / "new.xml")


def by_onnx(body, **initializers):
    proto = model(f"(float[2,4,6,6] x) => (float y) {{ {body} }}", **initializers)
    proto.graph.output[0].type.tensor_type.ClearField("shape")
    return run_onnxruntime(proto, {"x": X})[0]


def by_openvino(make, **feed):
    parameters = [ops.parameter(array.shape, np.float32) for array in feed.values()]
    network = openvino.Model(make(*parameters).outputs(), parameters)
    compiled = CORE.compile_model(network, "CPU", {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1})
    return list(compiled(list(feed.values())).to_tuple())


def channels(values):
    return values[:, None, None]


def resized(size, mode, coordinates, rounding="floor"):
    attributes = f'mode="{mode}", coordinate_transformation_mode="{coordinates}", nearest_mode="{rounding}"'
    return by_onnx(f"y = Resize<{attributes}>(x, , , s)", s=np.array([2, 4, *size]))


def within_channel_norm():
    squares = np.pad(X**2, [(0, 0), (0, 0), (1, 1), (1, 1)])
    return X / (1 + 0.5 * np.lib.stride_tricks.sliding_window_view(squares, (3, 3), (2, 3)).mean((4, 5))) ** 0.75


W, C, D = noise(4, 4, 3, 2), noise(4), noise(4, seed=1)
CENTRED = X - X.mean((2, 3), keepdims=True)
KERNEL = {"kernel": [3, 2], "output": 4, "strides": [2, 2]}
WRONG_PADS = {"pads_begin": [2, 0], "pads_end": [0, 2]}
NEAREST = {"type": "caffe.ResampleParameter.NEAREST"}
SORTED = -np.sort(-X, axis=1)

# Type, attributes, blobs, constant inputs, result.
LAYERS = [
    (
        "Convolution",
        {**KERNEL, **WRONG_PADS, "auto_pad": "same_lower"},
        {"weights": W},
        [],
        by_onnx('y = Conv<strides=[2,2], auto_pad="SAME_LOWER">(x, w)', w=W),
    ),
    (
        "convolution",
        {**KERNEL, "pads_begin": "1, 0"},
        {},
        [W, C],
        by_onnx("y = Conv<strides=[2,2], pads=[1,0,1,0]>(x, w, c)", w=W, c=C),
    ),
    (
        "Convolution",
        {"kernel-x": 2, "kernel-y": 3, "pad-y": 1, "output": "4.0"},
        {"weights": W},
        [],
        by_onnx("y = Conv<pads=[1,0,1,0]>(x, w)", w=W),
    ),
    (
        "Deconvolution",
        {**KERNEL, **WRONG_PADS, "auto_pad": "same_upper"},
        {"weights": W, "biases": C},
        [],
        by_onnx("y = ConvTranspose<strides=[2,2], pads=[0,0,1,0]>(x, w, c)", w=W, c=C),
    ),
    (
        "Pooling",
        {"kernel": [3, 3], "strides": [2, 2], "pool-method": "max"},
        {},
        [],
        by_onnx("y = MaxPool<kernel_shape=[3,3], strides=[2,2], ceil_mode=1>(x)"),
    ),
    (
        "Pooling",
        {"kernel": [3, 3], "pads_begin": [1, 1], "pool-method": "avg"},
        {},
        [],
        by_onnx("y = AveragePool<kernel_shape=[3,3], pads=[1,1,1,1], count_include_pad=1>(x)"),
    ),
    (
        "InnerProduct",
        {"out-size": 4},
        {"weights": noise(4, 144), "biases": C},
        [],
        X.reshape(2, -1) @ noise(4, 144).T + C,
    ),
    ("ScaleShift", {"broadcast": 1}, {"weights": C[:1], "biases": D}, [], X * C[0] + channels(D)),
    (
        "BatchNormalization",
        {"epsilon": 0.1},
        {"weights": C**2, "biases": D},
        [],
        (X - channels(D)) / channels(np.sqrt(C**2 + 0.1)),
    ),
    ("Power", {"power": 2, "scale": -0.5, "shift": 1}, {}, [], (1 - X / 2) ** 2),
    ("Eltwise", {"coeff": [2, -1]}, {}, [channels(C)], 2 * X - channels(C)),
    ("Eltwise", {"operation": "squared_diff"}, {}, [channels(C)], (X - channels(C)) ** 2),
    ("Eltwise", {"operation": "greater"}, {}, [channels(C)], channels(C) < X),
    ("PReLU", {"channel_shared": 0}, {"weights": C}, [], np.where(X > 0, X, X * channels(C))),
    ("PReLU", {"channel_shared": "True"}, {"weights": C[:1]}, [], np.where(X > 0, X, X * C[0])),
    ("Activation", {"type": "relu6"}, {}, [], X.clip(0, 6)),
    ("Clamp", {"min": "-inf", "max": 0.5}, {}, [], np.minimum(X, 0.5)),
    ("Logistic", {}, {}, [], 1 / (1 + np.exp(-X))),
    (
        "Norm",
        {"local_size": 3, "alpha": 0.5, "beta": 0.75, "region": "across", "k": 2},
        {},
        [],
        by_onnx("y = LRN<size=3, alpha=0.5, bias=2.0>(x)"),
    ),
    ("Norm", {"local-size": 3, "alpha": 0.5, "beta": 0.75, "region": "same"}, {}, [], within_channel_norm()),
    ("Normalize", {"eps": 0.1}, {"weights": C}, [], X / np.sqrt((X**2).sum(1, keepdims=True) + 0.1) * channels(C)),
    (
        "Normalize",
        {"eps": 0.1, "across_spatial": 1, "channel_shared": 1},
        {"weights": C[:1]},
        [],
        X / np.sqrt((X**2).sum((1, 2, 3), keepdims=True) + 0.1) * C[0],
    ),
    ("GRN", {"bias": 1}, {}, [], X / np.sqrt((X**2).sum(1, keepdims=True) + 1)),
    ("MVN", {"eps": 0.1, "normalize_variance": 1}, {}, [], CENTRED / np.sqrt(X.var((2, 3), keepdims=True) + 0.1)),
    ("MVN", {"eps": 0.1, "across_channels": 1}, {}, [], X - X.mean((1, 2, 3), keepdims=True)),
    ("Interp", {"pad_beg": 0, "pad_end": 0}, {}, [], resized([11, 9], "linear", "align_corners")),
    ("Interp", {"align_corners": 0}, {}, [], resized([12, 9], "linear", "asymmetric")),
    ("Resample", {"type": "caffe.ResampleParameter.LINEAR"}, {}, [], resized([12, 9], "linear", "half_pixel")),
    ("Resample", NEAREST, {}, [], X.repeat(2, 2).repeat(3, 3)),
    ("Resample", NEAREST, {}, [], resized([10, 14], "nearest", "half_pixel", "round_prefer_ceil")),
    ("Tile", {"axis": 1, "tiles": 3}, {}, [], np.tile(X, (1, 3, 1, 1))),
    ("Flatten", {"axis": 1, "end_axis": 2}, {}, [], X.reshape(2, 24, 6)),
    ("Reshape", {}, {}, [np.float32([0, -1, 3])], X.reshape(2, -1, 3)),
    ("Crop", {"axis": [2, 3], "offset": [1, 2]}, {}, [noise(1, 1, 3, 2)], X[..., 1:4, 2:4]),
    ("Gather", {"axis": 1}, {}, [np.float32([3, 0])], X[:, [3, 0]]),
    (
        "StridedSlice",
        {"begin_mask": [1, 0, 1], "end_mask": [1, 0, 0], "shrink_axis_mask": [1, 0, 0]},
        {},
        [np.int32([1, 0, 4]), np.int32([2, 0, 0]), np.int32([1, 2, -3])],
        X[1, ::2, 4::-3],
    ),
    (
        "StridedSlice",
        {"ellipsis_mask": [1, 0, 0], "new_axis_mask": [0, 1, 0]},
        {},
        [np.int32([0, 0, 1]), np.int32([0, 0, -1])],
        X[..., None, 1:-1],
    ),
    ("ShuffleChannels", {"group": 2}, {}, [], X[:, [0, 2, 1, 3]]),
    ("DepthToSpace", {"block_size": 2}, {}, [], by_onnx("y = DepthToSpace<blocksize=2>(x)")),
    ("SpaceToDepth", {"block_size": 3}, {}, [], by_onnx("y = SpaceToDepth<blocksize=3>(x)")),
    ("ReorgYolo", {"stride": 2}, {}, [], by_openvino(lambda x: ops.reorg_yolo(x, [2]), x=X)[0]),
    ("ReduceMean", {"keep_dims": "False"}, {}, [np.int64([1, -1])], X.mean((1, 3))),
    ("ArgMax", {"axis": 1, "top_k": 2}, {}, [], np.argsort(-X, axis=1)[:, :2]),
    (
        "ArgMax",
        {"top_k": 1, "out_max_val": 1},
        {},
        [],
        np.stack([X.reshape(2, -1).argmax(1), X.max((1, 2, 3))], 1)[..., None],
    ),
    ("TopK", {"axis": 1, "sort": "value"}, {}, [np.int32([2])], SORTED[:, :2]),
    ("Quantize", {"levels": 3}, {}, [np.float32([v]) for v in (-1, 1, 0, 4)], np.round(X.clip(-1, 1) + 1) * 2),
]


@pytest.mark.parametrize(("kind", "data", "blobs", "constants", "want"), LAYERS, ids=[row[0] for row in LAYERS])
def test_layer(kind, data, blobs, constants, want, tmp_path):
    net = ClassicNet()
    net.add(kind, [net.input("x", X.shape), *map(net.const, constants)], want.shape, data=data, blobs=blobs)
    check_old(net, tmp_path, {"x": X}, [want.astype(np.float32)])


def check_kept(kind, data, make, folder, **feed):
    """A layer that v11 has too must give what OpenVINO's operation gives."""
    want = by_openvino(make, **feed)[:1]
    net = ClassicNet()
    net.add(kind, [net.input(name, array.shape) for name, array in feed.items()], want[0].shape, data=data)
    assert kind in check_old(net, folder, feed, want)


@pytest.mark.parametrize(("softmax", "mask", "regions"), [(True, [], 2), (False, [1, 2], 3)])
def test_region_yolo(softmax, mask, regions, tmp_path):
    data = {"coords": 4, "classes": 3, "num": regions, "do_softmax": softmax, "mask": mask, "axis": 1, "end_axis": 3}
    check_kept(
        "RegionYolo",
        {**data, "anchors": [1.5, 2]},
        lambda x: ops.region_yolo(x, **data),
        tmp_path,
        x=noise(2, 16, 3, 2),
    )
    assert 'anchors="1.5,2"' in (tmp_path / "new.xml").read_text()


@pytest.mark.parametrize("framework", ["", "tensorflow"])
def test_proposal(framework, tmp_path):
    data = {"base_size": 8, "pre_nms_topn": 60, "post_nms_topn": 40, "nms_thresh": 0.5, "feat_stride": 8, "min_size": 2}
    data |= {"ratio": [0.5, 2.0], "scale": [1.0, 3.0], "framework": framework, "normalize": bool(framework)}
    typed = {key: np.uint32(value) if type(value) is int else value for key, value in data.items()}
    feed = {"scores": abs(noise(2, 8, 4, 5)), "offsets": noise(2, 16, 4, 5) / 5, "image": np.float32([[32, 40, 1]])}
    check_kept("Proposal", data, lambda s, o, i: ops.proposal(s, o, ops.squeeze(i, 0), typed), tmp_path, **feed)


PIXELS = np.float32([[0, 1, 2, 9, 7], [1, 0, 0, 11, 11], [1, 5, 5, 5, 14]])
PARTS = np.float32([[0, 0.1, 0.2, 0.9, 0.7], [1, 0, 0.3, 0.5, 1.3]])


@pytest.mark.parametrize(("method", "regions"), [("max", PIXELS), ("bilinear", PARTS)])
def test_roi_pooling(method, regions, tmp_path):
    data = {"pooled_h": 2, "pooled_w": 3, "spatial_scale": 0.5, "method": method}
    check_kept(
        "ROIPooling", data, lambda x, r: ops.roi_pooling(x, r, [2, 3], 0.5, method), tmp_path, x=X, regions=regions
    )


@pytest.mark.parametrize(("mode", "regions", "scale"), [("average", PIXELS, 0.5), ("bilinear", PARTS, 1.0)])
def test_position_sensitive_pooling(mode, regions, scale, tmp_path):
    data = {
        "output_dim": 2,
        "group_size": 2,
        "spatial_scale": scale,
        "spatial_bins_x": 2,
        "spatial_bins_y": 2,
        "mode": mode,
    }
    check_kept(
        "PSROIPooling",
        data,
        lambda x, r: ops.psroi_pooling(x, r, **data),
        tmp_path,
        x=noise(2, 8, 6, 7),
        regions=regions,
    )


def test_a_decoded_sequence_may_begin_with_a_zero_mask(tmp_path):
    scores = np.eye(4, dtype=np.float32)[[1, 1, 3, 1, 2, 0]][:, None]
    net = ClassicNet()
    net.add("CTCGreedyDecoder", [net.input("scores", scores.shape), net.input("mask", (6, 1))], (1, 6, 1, 1))
    feed = {"scores": scores, "mask": np.float32([0, 1, 1, 1, 1, 0])[:, None]}
    check_old(net, tmp_path, feed, [np.float32([1, 1, 2, -1, -1, -1]).reshape(1, 6, 1, 1)])


def test_unread_pieces_are_outputs_named_by_position(tmp_path):
    net = ClassicNet()
    first = net.add("Slice", [net.input("x", X.shape)], (2, 1, 6, 6), (2, 3, 6, 6), name="pieces")
    net.add("ReLU", [first], first[2], name="y")
    check_old(net, tmp_path, {"x": X}, [X[:, 1:], X[:, :1].clip(0)])
    assert [port.any_name for port in CORE.read_model(tmp_path / "new.xml").outputs] == ["pieces.1", "y"]


def test_half_precision_computes_in_floats(tmp_path):
    net = ClassicNet(precision="FP16")
    half = W.astype(np.float16)
    y = net.add("Convolution", [net.input("x", X.shape)], (2, 4, 2, 3), data=KERNEL, blobs={"weights": half})
    y = net.add("Eltwise", [y, net.const(np.float16([[[[0.1]]]]))], y[2])
    net.add("Reshape", [y, net.const(np.float16([0, -1]))], (2, 24))
    want = by_onnx("y = Conv<strides=[2,2]>(x, w)", w=half.astype(np.float32)) + np.float32(np.float16(0.1))
    check_old(net, tmp_path, {"x": X}, [want.reshape(2, 24)])


@pytest.mark.parametrize("means", [C, noise(4, 6, 6)], ids=["values", "images"])
def test_means_are_subtracted(means, tmp_path):
    net = ClassicNet()
    net.add("ReLU", [net.input("x", X.shape)], X.shape)
    process = SubElement(net.root, "pre-process", {"reference-layer-name": "x", "mean-precision": "FP32"})
    for index, mean in reversed(list(enumerate(means))):
        SubElement(
            SubElement(process, "channel", id=str(index)),
            "mean",
            net.store(mean) if mean.ndim else {"value": str(mean)},
        )
    check_old(net, tmp_path, {"x": X}, [(X - (means if means.ndim == 3 else channels(means))).clip(0)])


def small_net(folder):
    net = ClassicNet()
    y = net.add("ScaleShift", [net.input("x", X.shape)], X.shape, blobs={"weights": C}, name="scale")
    net.add("Clamp", [y], X.shape, data={"min": 0, "max": 1}, name="clamp")
    return net.save(folder)


def reverse_layers(text):
    layers = re.findall(r"<layer .*?</layer>", text, re.DOTALL)
    return re.sub(r"<layers>.*</layers>", f"<layers>{''.join(reversed(layers))}</layers>", text, flags=re.DOTALL)


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("utf-8", "utf-16").encode("utf-16"),
        lambda text: re.sub(r"<\?.*\?>", "\n<!-- <layer> -->", text).replace("<dim>", "<dim><!-- size --> ").encode(),
        lambda text: re.sub(r'(id="\d+") (name="\w+")', r"\2\n\1", text).replace('"', "'").encode(),
        lambda text: reverse_layers(text).encode(),
    ],
    ids=["windows", "utf16", "comments", "attribute_order", "unsorted"],
)
def test_files_as_editors_save_them(edit, tmp_path):
    xml = small_net(tmp_path)
    xml.write_bytes(edit(xml.read_text()))
    onnx2ir("convert", xml, "-o", tmp_path / "new.xml")
    assert_same(run_builtin(tmp_path / "new.xml", {"x": X}), [(X * channels(C)).clip(0, 1)])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('offset="0"', 'offset="4"', "'scale'.*past the end"),
        ('offset="0"', 'offset="-4"', "'scale'.*negative"),
        ('size="16"', 'size="12"', "'scale'.*12 bytes"),
        ('from-layer="1"', 'from-layer="9"', "'clamp'.*layer 9"),
        ('to-layer="2" to-port="0"', 'to-layer="2" to-port="7"', "'clamp'.*no input port 7"),
        ('from-layer="0" from-port="0"', 'from-layer="2" from-port="1"', "'scale'.*cycle"),
        ('to-layer="2"', 'to-layer="1"', "'scale'.*two edges"),
        ('layer id="2"', 'layer id="1"', "'scale'.*'clamp'.*id 1"),
        ('type="Clamp"', 'type="Warp"', r"'clamp' \(Warp\)"),
        ('max="1"', 'max="one"', "'clamp'.*'max'.*not a number"),
        ('max="1"', "", "'clamp'.*'max' is missing"),
        ("<dim>6</dim>", "<dim>7</dim>", "'scale'.*shape"),
        ("<dim>6</dim>", "<dim>0</dim>", "'x'.*positive"),
        ('version="5"', 'version="9"', "version 9"),
        ("</net>", "", "cut short"),
    ],
)
def test_broken_files(old, new, message, tmp_path):
    xml = small_net(tmp_path)
    xml.write_text(xml.read_text().replace(old, new, 1))
    assert re.search(message, onnx2ir("convert", xml, "-o", tmp_path / "new.xml", status=1).stderr)
    assert not (tmp_path / "new.xml").exists()


def test_missing_weights(tmp_path):
    xml = small_net(tmp_path)
    xml.with_suffix(".bin").unlink()
    assert re.search(r"'scale'.*old\.bin", onnx2ir("convert", xml, "-o", tmp_path / "new.xml", status=1).stderr)


@pytest.mark.parametrize(
    "second",
    ["b = GRU<hidden_size=3>(x, other, r)", "t = Transpose<perm=[1,0,2]>(x) b = Unsqueeze(t, axis)"],
)
def test_sequences_that_share_their_input(second, tmp_path):
    """OpenVINO's CPU plugin scrambles a transposition that a sequence shares with anything else."""
    weights = {"w": noise(1, 9, 5), "other": noise(1, 9, 5, seed=1), "r": noise(1, 9, 3), "axis": np.array([0])}
    text = f"(float[4,2,5] x) => (float[?,?,?,?] a, float[?,?,?,?] b) {{ a = GRU<hidden_size=3>(x, w, r) {second} }}"
    proto = model(text, **weights)
    check(proto, tmp_path)
    check(proto, tmp_path, "--tensor-iterator")


def test_time_major_iterators_that_share_their_input(tmp_path):
    x, w, r = noise(4, 2, 5), noise(2, 3, 5), noise(2, 3, 3)
    net = ClassicNet()
    operands = [net.input("x", x.shape), net.const(np.zeros((2, 3), np.float32))]
    for direction, order in enumerate([{}, {"stride": "-1", "start": "-1", "end": "0"}]):
        net.add("TensorIterator", operands, (4, 2, 3))
        iterator, body = net.layers[-1], ClassicNet()
        body.weights = net.weights
        step = body.add("Reshape", [(None, None, (1, 2, 5))], (2, 5))
        blobs = {"weights": np.hstack([w[direction], r[direction]])}
        state = body.add("RNNCell", [step, (None, None, (2, 3))], (2, 3), data={"hidden_size": 3}, blobs=blobs)
        body.add("Reshape", [state], (1, 2, 3))
        net.weights = body.weights
        SubElement(iterator, "body").extend(body.root)
        ports = SubElement(iterator, "port_map")
        SubElement(ports, "input", order, external_port_id="0", internal_layer_id="0", internal_port_id="0", axis="0")
        SubElement(ports, "input", external_port_id="1", internal_layer_id="1", internal_port_id="1")
        SubElement(ports, "output", order, external_port_id="2", internal_layer_id="2", internal_port_id="1", axis="0")
        ends = {"from-layer": "1", "from-port": "2", "to-layer": "1", "to-port": "1"}
        SubElement(SubElement(iterator, "back_edges"), "edge", ends)
    text = '(float[4,2,5] x) => (float[4,2,2,3] y) { y = RNN<hidden_size=3, direction="bidirectional">(x, w, r) }'
    (y,) = run_onnxruntime(model(text, w=w, r=r), {"x": x})
    check_old(net, tmp_path, {"x": x}, [y[:, 0], y[:, 1]])
    onnx2ir(net.save(tmp_path), "-o", tmp_path / "bare.xml", "--disable-workaround", "shared-iterator-input")
    assert not np.allclose(run_openvino(tmp_path / "bare.xml", {"x": x}), [y[:, 0], y[:, 1]], atol=1e-3)


def upgraded(net, folder, *flags):
    onnx2ir(net.save(folder), "-o", folder / "new.xml", *flags)
    return folder / "new.xml"


def test_binary_convolution(tmp_path):
    bits = noise(3, 4, 2, 2) > 0
    net = ClassicNet()
    data = {
        "kernel": (2, 2),
        "output": 3,
        "pads_begin": (1, 0),
        "pads_end": (0, 1),
        "pad_value": -1,
        "mode": "xnor-popcount",
    }
    net.add(
        "BinaryConvolution",
        [net.input("x", X.shape)],
        (2, 3, 6, 6),
        data=data,
        blobs={"weights": np.packbits(bits, bitorder="little")},
    )
    body = "s = Sign(x) p = Pad(s, pads, low) y = Conv(p, w)"
    want = by_onnx(body, w=np.where(bits, 1, -1).astype(np.float32), pads=[0, 0, 1, 0, 0, 0, 0, 1], low=np.float32(-1))
    assert_same(run_openvino(upgraded(net, tmp_path), {"x": X}), [want])


def test_deformable_convolution(tmp_path):
    net, offsets, weights = ClassicNet(), noise(2, 8, 5, 5), noise(3, 4, 2, 2)
    inputs = [net.input("x", X.shape), net.const(offsets)]
    net.add(
        "DeformableConvolution", inputs, (2, 3, 5, 5), data={"kernel": (2, 2), "output": 3}, blobs={"weights": weights}
    )
    x = ops.parameter(X.shape, np.float32)
    theirs = openvino.Model(ops.deformable_convolution(x, offsets, weights, [1, 1], [0, 0], [0, 0], [1, 1]), [x])
    want = CORE.compile_model(theirs, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(X)[0]
    assert_same(run_builtin(net.save(tmp_path), {"x": X}), [want])
    assert_same(run_openvino(upgraded(net, tmp_path), {"x": X}), [want])


def test_negative_padding_adds_places_to_a_deconvolution(tmp_path):
    net, weights, biases = ClassicNet(), noise(4, 2, 2, 2), noise(2)
    data = {"kernel": (2, 2), "strides": (2, 2), "output": 2, "pads_begin": (-1, 0), "pads_end": (0, -3)}
    net.add(
        "Deconvolution",
        [net.input("x", X.shape)],
        (2, 2, 13, 15),
        data=data,
        blobs={"weights": weights, "biases": biases},
    )
    want = np.pad(by_onnx("y = ConvTranspose<strides=[2,2]>(x, w)", w=weights), [(0, 0), (0, 0), (1, 0), (0, 3)])
    assert_same(run_openvino(upgraded(net, tmp_path), {"x": X}), [want + biases[:, None, None]])


def test_suppression_fills_its_output_with_minus_one(tmp_path):
    net = ClassicNet()
    boxes = np.float32([[[0, 0, 1, 1], [0, 0.1, 1, 1.1], [0, 5, 1, 6]]])
    inputs = [net.const(boxes), net.input("x", (1, 1, 3)), net.integers(3), net.const(np.float32([0.5]))]
    net.add("NonMaxSuppression", inputs, (3, 3), precision="I32")
    (got,) = run_openvino(upgraded(net, tmp_path), {"x": np.float32([[[0.5, 0.6, 0.9]]])})
    assert got.tolist() == [[0, 0, 2], [0, 0, 1], [-1, -1, -1]]


def test_memory_layers_become_state(tmp_path):
    net = ClassicNet()
    earlier = net.add("Memory", [], (1, 3), data={"id": "total", "index": 1, "size": 2})
    total = net.add("Eltwise", [net.input("x", (1, 3)), earlier], (1, 3), data={"operation": "sum"})
    net.add("Memory", [total], data={"id": "total", "index": 0, "size": 2})
    net.add("Power", [total], (1, 3), data={"scale": 2, "power": 1, "shift": 0})
    request = CORE.compile_model(upgraded(net, tmp_path), "CPU").create_infer_request()
    assert [request.infer([np.ones((1, 3), np.float32)])[0][0, 0] for _ in range(3)] == [2, 4, 6]


def test_detectron_layers_are_read(tmp_path):
    net, boxes = ClassicNet(), noise(5, 4)
    net.add("ExperimentalDetectronTopKROIs", [net.const(boxes), net.input("x", (5,))], (2, 4), data={"max_rois": 2})
    assert_same(run_openvino(upgraded(net, tmp_path), {"x": np.float32([1, 5, 2, 9, 3])}), [boxes[[3, 1]]])


def test_statistics_are_said_to_be_ignored_and_only_the_batch_can_change(tmp_path):
    net = ClassicNet()
    net.add("ReLU", [net.input("x", (1, 4, 6, 6))], (1, 4, 6, 6))
    SubElement(SubElement(net.root, "statistics"), "layer")
    assert "INT8 statistics are ignored" in onnx2ir(net.save(tmp_path), "-o", tmp_path / "new.xml").stderr
    assert_same(run_openvino(upgraded(net, tmp_path, "--batch", "2"), {"x": X}), [np.maximum(X, 0)])
    assert (
        "only its batch"
        in onnx2ir(tmp_path / "old.xml", "-o", tmp_path / "new.xml", "--input", "x[1,4,8,8]", status=1).stderr
    )
