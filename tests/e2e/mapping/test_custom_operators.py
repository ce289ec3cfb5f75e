"""Operator libraries, extension layers and deformable convolution."""

from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from harness import check, layer_counts, model, noise, onnx2ir, refusal, run_openvino, save
from onnx.reference import ReferenceEvaluator

SOFT_CLIP = """
<domain: "vendor", opset_import: ["" : 17]>
SoftClip <limit: float = 1.0> (x) => (y) {
  bound = Constant<value_float: float = @limit>()
  scaled = Div(x, bound)
  soft = Tanh(scaled)
  y = Mul(soft, bound)
}"""


def test_library_defines_an_operator_wherever_it_is_called(tmp_path):
    onnx.save(model("() => () { }", domains=["vendor"], functions=SOFT_CLIP), tmp_path / "library.onnx")
    proto = model(
        """(float[4] x, bool c) => (y, z) {
          y = vendor.SoftClip<limit = 3.0>(x)
          z = If(c) <then_branch = t () => (p) { p = vendor.SoftClip(x) },
                     else_branch = e () => (q) { q = Neg(x) }> }""",
        domains=["vendor"],
    )
    assert "--op-library" in refusal(proto, tmp_path)
    x = noise(4)
    want = [3 * np.tanh(x / 3), np.tanh(x)]
    check(proto, tmp_path, "--op-library", tmp_path / "library.onnx", feed={"x": x, "c": np.array(True)}, want=want)


def with_unknown(notes):
    return model(
        f"""(float[1, 2, 4, 4] x) => (y) {notes} {{
          u = vendor.Warp<gain = 0.1, taps = [1, 2], mode = "a<b">(x, b)
          c = Conv(u, w)
          y = BatchNormalization(c, b, b, b, b) }}""",
        domains=["vendor"],
        w=noise(2, 2, 1, 1),
        b=abs(noise(2)),
    )


@pytest.mark.parametrize(("flags", "sizes"), [([], "1 2 4 4"), (["--input", "x[1,2,8,8]"], "-1 -1 -1 -1")])
def test_unknown_operator_is_kept_in_an_optimised_graph(tmp_path, flags, sizes):
    source = save(with_unknown("<float[1, 2, 4, 4] u>"), tmp_path)
    assert "extension layer" in onnx2ir(source, "-o", tmp_path, "--keep-unknown", *flags).stderr
    layer = ElementTree.parse(tmp_path / "model.xml").find(".//layer[@type='Warp']")
    assert layer.get("version") == "extension"
    assert layer.find("data").attrib == {"gain": "0.1", "taps": "1,2", "mode": "a<b"}
    assert len(layer.findall("input/port")) == 2
    assert [dim.text for dim in layer.findall("output/port/dim")] == sizes.split()
    assert set(layer_counts(tmp_path / "model.xml")) == {"Parameter", "Const", "Warp", "Convolution", "Add", "Result"}


def test_unknown_operator_needs_declared_outputs(tmp_path):
    assert "value_info" in refusal(with_unknown(""), tmp_path, "--keep-unknown")


def test_known_operator_that_fails_is_not_kept(tmp_path):
    proto = model("(float[2] x) => (float[2] y) { y = Relu<odd = 1>(x) }")
    assert "'odd'" in refusal(proto, tmp_path, "--keep-unknown")


def deformable(node, batch="N", rows=3):
    ports = f"float[{batch}, 4, 6, 5] x, float[{batch}, 24, {rows}, 3] offsets, float[{batch}, 12, {rows}, 3] mask"
    text = f"({ports}) => (y) {{ y = {node} }}"
    return model(text, 19, domains=["mmcv", "mmdeploy"], w=noise(6, 2, 3, 2), b=noise(6))


def standard(operands, pads="1, 0, 1, 0"):
    return f"DeformConv<group = 2, offset_group = 2, strides = [2, 1], dilations = [1, 2], pads = [{pads}]>({operands})"


MMCV = "groups = 2, deform_groups = 2, stride = [2, 1], dilation = [1, 2], padding = [1, 0]"


@pytest.mark.parametrize("batch", ["N", "2"])
@pytest.mark.parametrize(
    ("node", "same"),
    [
        (standard("x, w, offsets, b, mask", "2, 0, 0, 0"), None),
        (f"mmcv.MMCVDeformConv2d<{MMCV}, bias = 0, im2col_step = 32>(x, offsets, w)", standard("x, w, offsets")),
        (f"mmdeploy.MMCVModulatedDeformConv2d<{MMCV}>(x, offsets, mask, w, b)", standard("x, w, offsets, b, mask")),
    ],
)
def test_deformable_convolution(tmp_path, node, same, batch):
    feed = {"x": noise(2, 4, 6, 5), "offsets": 2 * noise(2, 24, 3, 3), "mask": noise(2, 12, 3, 3)}
    want = ReferenceEvaluator(deformable(same or node)).run(None, feed)
    assert check(deformable(node, batch), tmp_path, feed=feed, want=want)["DeformableConvolution"] == 1


def test_offsets_of_the_wrong_size_are_refused(tmp_path):
    assert "offsets have shape" in refusal(deformable(standard("x, w, offsets"), rows=4), tmp_path)


def test_detectron_and_rotated_boxes_agree_with_openvinos_own_importer(tmp_path):
    proto = model(
        """(float[9,4] regions, float[9] merits, float[1,9,5] boxes) => (float[?,?] best, int64[?,3] chosen) {
            best = org.openvinotoolkit.ExperimentalDetectronTopKROIs<max_rois=4>(regions, merits)
            scores = Reshape(merits, shape)
            chosen = mmdeploy.NMSRotated<iou_threshold=0.2, score_threshold=-1.0>(boxes, scores) }""",
        domains=["org.openvinotoolkit", "mmdeploy"],
        shape=[1, 1, 9],
    )
    feed = {"regions": noise(9, 4), "merits": noise(9), "boxes": np.abs(noise(1, 9, 5)) * 2 + 0.5}
    check(proto, tmp_path, feed=feed, want=run_openvino(save(proto, tmp_path), feed))


@pytest.mark.parametrize(
    ("body", "formula"),
    [
        ("y = ScaledTanh<alpha=2.0, beta=0.5>(x)", lambda x: 2 * np.tanh(x / 2)),
        ("y = ParametricSoftplus<alpha=2.0, beta=0.5>(x)", lambda x: 2 * np.log1p(np.exp(x / 2))),
        (
            'y = ATen<operator="embedding_bag", mode=1>(x, indices, offsets)',
            lambda x: np.stack([x[2], (x[0] + x[3]) / 2]),
        ),
    ],
)
def test_experimental_operators(body, formula, tmp_path):
    proto = model(f"(float[4,3] x) => (y) {{ {body} }}", indices=[2, 0, 3], offsets=[0, 1])
    check(proto, tmp_path, feed={"x": noise(4, 3)}, want=[formula(noise(4, 3))])
