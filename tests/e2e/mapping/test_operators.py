"""Dynamic shapes, old opsets and attribute combinations that the conformance cases leave out."""

import numpy as np
import pytest
from harness import check, noise, onnx2ir, refusal, save
from operators import Const, Fixed, check_node, floats, ints, one_node

IMAGE = noise(2, 3, 7, 6)
HYPER = noise(1, 2, 2, 2, 4, 2)
TIES = np.round(noise(3, 40))
EMPTY = np.zeros((0, 3), np.float32)
BOXES = np.float32([[0, 0, 5, 6], [1.3, 2.1, 3.9, 4.2], [-3, -2, 2, 3], [4, 4, 12, 13], [2, 2, 2, 2]])


def case(op, *inputs, **options):
    label = "-".join([op, *(f"{value}" for key, value in options.items() if key != "want")])
    return pytest.param(op, inputs, options, id=label.replace(" ", ""))


def resize(x, scales=None, sizes=None, roi=None, coordinates="half_pixel", **options):
    return case("Resize", x, roi, scales, sizes, coordinate_transformation_mode=coordinates, **options)


def indices(limit, *shape):
    return np.int64(noise(*shape) * 100) % (2 * limit) - limit


RESIZING = [
    *(
        resize(IMAGE, target if by_scales else None, None if by_scales else target, mode=mode, coordinates=coordinates)
        for mode in ("nearest", "linear", "cubic")
        for coordinates in ("half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners")
        for by_scales, target in ((True, floats(1, 1, 0.5, 1.7)), (False, ints(2, 3, 1, 9)))
    ),
    *(
        resize(IMAGE, sizes=ints(2, 3, 14, 4), nearest_mode=rounding, coordinates=coordinates)
        for rounding in ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
        for coordinates in ("half_pixel", "asymmetric", "tf_half_pixel_for_nn")
    ),
    resize(IMAGE, floats(1, 1, 1.1, 2), mode="linear"),
    resize(IMAGE, Fixed([1, 1, 3, 1.5], np.float32), coordinates="asymmetric", nearest_mode="floor"),
    resize(IMAGE, floats(1, 2, 2, 1), mode="linear"),
    resize(IMAGE, floats(1, 1, 0.3, 0.6), mode="cubic", antialias=1, exclude_outside=1),
    resize(IMAGE, sizes=ints(3, 9), axes=[3, 2], mode="linear", antialias=1),
    resize(IMAGE, sizes=ints(4, 9), axes=[2, 3], mode="linear", keep_aspect_ratio_policy="not_larger"),
    resize(IMAGE, floats(1, 1, 0.6, 1.5), mode="linear", coordinates="half_pixel_symmetric", opset=19),
    resize(
        IMAGE,
        sizes=ints(2, 3, 5, 1),
        roi=floats(0, 0, -0.2, 0.1, 1, 1, 0.9, 0.8),
        mode="linear",
        coordinates="tf_crop_and_resize",
        extrapolation_value=7.0,
    ),
    resize(noise(2, 3, 5), floats(1, 1, 2.5), mode="linear", reference=True),
    resize(noise(1, 2, 3, 4, 3), floats(1, 1, 2, 0.5, 2), mode="linear"),
    resize(noise(1, 1, 3, 4, 3), floats(1, 1, 2, 0.5, 2), mode="cubic", reference=True),
    resize(np.int32(IMAGE * 1e8) + 1, floats(1, 1, 2, 2)),
    resize(np.uint8(abs(IMAGE) * 50), floats(1, 1, 2, 2)),
    case("Resize", IMAGE, floats(1, 1, 0.6, 0.75), opset=10),
    case("Resize", IMAGE, floats(1, 1, 2, 1.5), opset=10, mode="linear"),
    case("Upsample", IMAGE, opset=7, scales=[1.0, 1.0, 2.0, 3.0]),
    case("Upsample", IMAGE, Fixed([1, 1, 2, 2.5], np.float32), opset=9, mode="linear"),
    case("Upsample", IMAGE, opset=1, height_scale=2.0, width_scale=1.0, want=[IMAGE.repeat(2, 2)]),
]

SAMPLING = [
    *(
        case("GridSample", x, grid, opset=20, mode=mode, padding_mode=padding, align_corners=corners)
        for x, grid in ((IMAGE, noise(2, 4, 5, 2) * 2), (noise(2, 2, 3, 1, 4), noise(2, 3, 2, 4, 3)))
        for mode in ("nearest", "linear")
        for padding, corners in (("zeros", 0), ("border", 1), ("reflection", 0), ("reflection", 1))
        if x.shape[-2] > 1 or not corners
    ),
    *(
        case("GridSample", IMAGE, noise(2, 4, 5, 2), opset=16, mode="bicubic", padding_mode=padding)
        for padding in ("zeros", "border", "reflection")
    ),
    case("AffineGrid", noise(2, 2, 3), Fixed([2, 1, 3, 4]), opset=20),
    *(
        case("RoiAlign", IMAGE, BOXES, np.int64([0, 1, 1, 0, 1]), output_height=2, output_width=3, **options)
        for mode in ("avg", "max")
        for options in (
            {"mode": mode, "opset": 10, "spatial_scale": 0.8},
            {"mode": mode, "opset": 16},
            {"mode": mode, "opset": 16, "sampling_ratio": 2},
        )
    ),
    case("RoiAlign", IMAGE, BOXES[:0], np.int64([]), opset=16),
    case("MaxRoiPool", IMAGE, np.c_[np.float32([0, 1, 1, 0, 1]), BOXES], pooled_shape=[2, 3], spatial_scale=0.9),
]

INDEXING = [
    case("GatherElements", IMAGE, indices(7, 1, 2, 9, 6), axis=-2),
    case("GatherElements", IMAGE > 0, indices(2, 3, 3, 7, 6)),
    case("GatherND", IMAGE, Fixed(indices(6, 2, 3, 4, 1)), batch_dims=2),
    case("GatherND", IMAGE, Fixed(indices(2, 5, 2))),
    case("Gather", IMAGE, np.int64([]), axis=1),
    case("Scatter", TIES, np.int64([[1, -1]]), noise(1, 2), opset=9, axis=1),
    *(
        one
        for reduction in ("add", "mul", "min", "max")
        for one in (
            case("ScatterElements", IMAGE, indices(3, 2, 5, 4, 6), noise(2, 5, 4, 6), axis=1, reduction=reduction),
            case("ScatterND", IMAGE, Fixed(indices(2, 9, 2)), noise(9, 7, 6), reduction=reduction),
        )
    ),
    case("ScatterND", IMAGE, Fixed([[-1, -2]]), noise(1, 7, 6)),
    case("ScatterND", TIES, Fixed(np.zeros((0, 2)), np.int64), np.float32([])),
    case("TensorScatter", IMAGE, noise(2, 3, 2, 6), np.int64([6, 1]), opset=24, mode="circular"),
    case("OneHot", indices(6, 2, 3), Fixed(np.float32(4)), floats(-1, 2), axis=1),
    case("Trilu", IMAGE > 0, Fixed(np.int64(-2)), upper=0),
    case("EyeLike", TIES, k=-1, dtype=7),
    case("ReverseSequence", IMAGE, np.int64([3, 1]), batch_axis=0, time_axis=1),
    case("CumSum", IMAGE, Const(-2), exclusive=1, reverse=1),
    case("CumProd", IMAGE, Const(-2), opset=26, want=[np.cumprod(IMAGE, -2)]),
    case("SoftmaxCrossEntropyLoss", IMAGE, indices(3, 2, 7, 6) % 3, noise(3) + 5, outputs=2, ignore_index=1),
]

SELECTION = [
    case("TopK", TIES, ints(8), outputs=2),
    case("TopK", TIES, Fixed([2]), outputs=2, axis=0, largest=0),
    case("TopK", TIES, ints(0), outputs=2),
    case("TopK", TIES, Fixed([0]), outputs=2),
    case("TopK", EMPTY, Fixed([0]), outputs=2, axis=0),
    case("TopK", TIES, outputs=2, opset=9, k=3),
    case("ArgMax", TIES, axis=1, keepdims=0),
    case("ArgMin", TIES, axis=1, select_last_index=1),
    case("ArgMax", np.round(noise(2, 19, 5, 7)), axis=1),
    case("ArgMax", np.int64([2**24, 2**24 + 1, 3]), keepdims=0),
    case("Hardmax", np.round(IMAGE), opset=11, axis=2),
    case("NonZero", TIES),
    case("NonZero", EMPTY),
    case("Compress", IMAGE, np.array([False, True, True]), axis=-2),
    case("Compress", IMAGE, np.array([False, False])),
    case("Unique", TIES, outputs=4, sorted=0),
    case("Unique", Fixed(np.int64(TIES.T > 0)), outputs=4, axis=0),
    case("Unique", np.float32([]), outputs=4, want=[np.float32([]), *[np.int64([])] * 3]),
    case("NonMaxSuppression", noise(2, 30, 4), noise(2, 3, 30), ints(2**62), floats(0.2)),
    case("NonMaxSuppression", noise(1, 30, 4), np.round(noise(1, 1, 30)), ints(9), floats(0), floats(0)),
    case("NonMaxSuppression", abs(noise(1, 30, 4)), noise(1, 2, 30), ints(9), Fixed([0.3], "f"), center_point_box=1),
    case("NonMaxSuppression", noise(1, 0, 4), noise(1, 2, 0), ints(9), floats(0.5)),
    case("NonMaxSuppression", noise(1, 3, 4), noise(1, 2, 3)),
]

MATRICES = [
    case("Einsum", noise(2, 3, 4, 5), noise(2, 6, 4, 5), equation="bqhd,bkhd->bhqk"),
    case("Einsum", noise(2, 1, 3, 4), noise(5, 4, 2), equation="...ij, ...jk", reference=True),
    case("Einsum", noise(3, 3, 2, 3), noise(2, 4), noise(4), equation="iiji,jk,k->i"),
    case("Einsum", noise(2, 3), noise(4), equation="ba,C", reference=True),
    case("Einsum", noise(2, 3), noise(2, 3), equation="ab,ab->"),
    case("Det", Fixed(noise(2, 3, 5, 5))),
    case("Det", Fixed(np.float32([[0, 1, 2], [0, 3, 4], [0, 5, 7]]))),
    case("MatMul", EMPTY.T, noise(0, 2)),
]

WINDOWS = [
    *(
        case(op, IMAGE, kernel_shape=kernel, strides=strides, pads=pads, ceil_mode=1, opset=19, **options)
        for op, options in (("MaxPool", {}), ("AveragePool", {}), ("AveragePool", {"count_include_pad": 1}))
        for kernel, strides, pads in (
            ([2, 3], [2, 2], [0] * 4),
            ([2, 3], [2, 3], [1] * 4),
            ([3, 1], [3, 4], [1, 0] * 2),
        )
    ),
    case("MaxPool", np.round(IMAGE), outputs=2, kernel_shape=[2, 3], pads=[1, 1, 0, 1], storage_order=1),
    case("MaxPool", np.round(IMAGE), outputs=2, kernel_shape=[2, 2], strides=[2, 2], dilations=[2, 1], ceil_mode=1),
    case("MaxPool", IMAGE, kernel_shape=[3, 3], strides=[2, 2], auto_pad="SAME_LOWER"),
    case("AveragePool", IMAGE, kernel_shape=[3, 3], strides=[2, 2], auto_pad="SAME_UPPER", count_include_pad=1),
    case("AveragePool", IMAGE, kernel_shape=[2, 2], dilations=[2, 3], pads=[1] * 4, opset=19),
    case("MaxPool", Fixed(IMAGE[:0]), kernel_shape=[2, 2]),
    case("ConvTranspose", IMAGE, Const(noise(3, 2, 3, 3)), strides=[2, 2], auto_pad="SAME_UPPER"),
    case("LpPool", IMAGE, kernel_shape=[2, 3], strides=[2, 2], pads=[0, 1, 0, 1], ceil_mode=1, p=3),
    case("GlobalLpPool", IMAGE, p=1),
    case("MaxUnpool", noise(1, 1, 2, 2), np.int64([[[[0, 3], [9, 15]]]]), kernel_shape=[2, 2], strides=[2, 2]),
    case(
        "MaxUnpool",
        noise(1, 1, 2, 2),
        np.int64([[[[0, 3], [16, 18]]]]),
        ints(1, 1, 5, 5),
        kernel_shape=[2, 2],
        strides=[2, 2],
    ),
    case("Col2Im", noise(2, 12, 12), ints(5, 6), ints(2, 3), pads=[1, 0, 1, 0], strides=[2, 1], dilations=[2, 1]),
    case("Conv", noise(2, 4, 5, 3, 3, 4), Const(noise(6, 2, 2, 2, 1, 3)), group=2, pads=[1] * 8, strides=[2, 1, 1, 2]),
    case("ConvTranspose", noise(2, 4, 3, 2, 2, 3), Const(noise(4, 3, 3, 2, 1, 2)), group=2, strides=[2, 1, 1, 2]),
    case("ConvTranspose", IMAGE, Const(noise(3, 2, 3, 3)), strides=[2, 3], pads=[1, 0, 0, 1], output_padding=[1, 2]),
    case("Conv", IMAGE, Fixed(noise(2, 3, 2, 3)), noise(2), auto_pad="SAME_LOWER", strides=[2, 2]),
    case("MaxPool", HYPER, kernel_shape=[2, 2, 1, 2], want=[HYPER.max((2, 3, 5), keepdims=True)]),
]

MOVEMENT = [
    case("DepthToSpace", noise(2, 8, 3, 2), blocksize=2, mode="CRD"),
    case("DepthToSpace", noise(2, 8, 3, 2), blocksize=2, opset=9),
    case("SpaceToDepth", noise(2, 2, 6, 3), blocksize=3),
    case("CenterCropPad", IMAGE, Fixed([4, 9]), axes=[-2, 3]),
    case("Pad", IMAGE, ints(9, 1, 2, 13), None, ints(2, -1), mode="wrap", opset=19, reference=True),
    case(
        "Pad",
        Fixed(noise(3, 2)),
        ints(7, 0, 1, 4),
        mode="reflect",
        want=[np.pad(noise(3, 2), [(7, 1), (0, 4)], "reflect")],
    ),
    *(case("Pad", IMAGE, ints(0, 1, -1, 2, 0, 0, 2, -2), mode=mode) for mode in ("constant", "edge", "reflect")),
    case("Pad", EMPTY, ints(1, 0, 1, 1), Fixed(np.float32(2))),
    case("Pad", TIES, ints(1, 0, 1, -1), Fixed(np.float32(2))),
    case("Tile", IMAGE, Fixed([3, 1, 2, 4])),
    case("Tile", TIES, Const(2), Const(1), opset=1, want=[np.tile(TIES, (1, 2))]),
    case("Squeeze", noise(1, 3, 1, 2), Fixed([-2, 0])),
    case("Unsqueeze", TIES, Fixed([-1, 1])),
    case("Slice", IMAGE, Fixed([-1, 9]), Fixed([-(2**63), 1]), Fixed([3, 2]), Fixed([-2, -1])),
    case("Split", IMAGE, outputs=3, axis=2, num_outputs=3),
    case("Concat", EMPTY, noise(2, 3), axis=0),
    case("Range", Fixed(5), Fixed(1), Const(1)),
    case("Range", Fixed(1), Fixed(5), Fixed(-2)),
    case("Expand", noise(1, 3), Fixed([0, 1])),
    case("Flatten", EMPTY, axis=0),
    case("ReduceSum", IMAGE, Fixed([-1, 1]), keepdims=0),
    case("ReduceMax", IMAGE > 1, Fixed([2]), opset=20),
    case("ReduceMean", noise(2, 3, 2, 2, 3, 2, 2), ints(1, 4)),
    case("ReduceSum", np.int64(EMPTY), ints(0)),
    case("ReduceLogSum", np.int32(abs(TIES) * 9), ints(1)),
    case("ReduceLogSumExp", IMAGE * 100, opset=11, axes=[1]),
]


@pytest.mark.parametrize(
    ("op", "inputs", "options"), [*RESIZING, *SAMPLING, *INDEXING, *SELECTION, *MATRICES, *WINDOWS, *MOVEMENT]
)
def test_operator(tmp_path, op, inputs, options):
    check_node(tmp_path, op, *inputs, **options)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_common_resize_is_one_interpolate(tmp_path, mode):
    counts = check_node(tmp_path, "Resize", IMAGE, None, floats(1, 1, 2, 0.5), mode=mode)
    assert set(counts) == {"Parameter", "Const", "Interpolate", "Result"}


def test_corners_are_aligned_with_the_rounded_size(tmp_path):
    attributes = {"mode": "linear", "coordinate_transformation_mode": "align_corners"}
    proto, feed = one_node("Resize", [IMAGE, None, floats(1, 1, 0.5, 0.5)], 20, 1, True, attributes)
    assert "ONNX 1.21 did not round" in onnx2ir(save(proto, tmp_path), "-o", tmp_path).stderr
    assert check(proto, tmp_path, feed=feed)["Interpolate"] == 1
    proto.producer_name = "pytorch"
    assert not onnx2ir(save(proto, tmp_path), "-o", tmp_path).stderr


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "message"),
    [
        ("Einsum", [TIES], {"equation": "abc->a"}, "does not suit shape"),
        ("Einsum", [TIES], {"equation": "ab->c"}, "no input has"),
        ("Resize", [IMAGE, None, floats(1, 1, 0, 2)], {}, "not positive"),
        ("Resize", [IMAGE, None, floats(2, 2)], {}, "do not suit 4 axes"),
        ("Resize", [IMAGE, None, floats(1, 1, 2, 2)], {"mode": "area"}, "unsupported value 'area'"),
        ("ArgMax", [TIES], {"keepdims": 2}, "must be 0 or 1"),
        ("TopK", [TIES, ints(41)], {}, "cannot take 41 of 40"),
        ("GatherND", [TIES, ints(0, 0, 0)], {}, "do not suit shape"),
        ("GatherElements", [Const(TIES), Const([[3]])], {}, "out of range"),
        ("DepthToSpace", [IMAGE], {"blocksize": 2}, "cannot reshape"),
    ],
)
def test_invalid_node_is_refused(tmp_path, op, inputs, attributes, message):
    assert message in refusal(one_node(op, inputs, 18, 1, False, attributes)[0], tmp_path)
