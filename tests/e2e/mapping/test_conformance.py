"""ONNX's conformance cases in OpenVINO and in `onnx2ir run`.

Every case passes unless it is listed here, and a listed case that passes is a failure too.
"""

import re

import numpy as np
import pytest
from harness import assert_same, check_in_releases, onnx2ir, run_builtin, run_onnxruntime, run_openvino, save
from node_cases import model_cases, node_cases

# Each pattern is matched against the whole name of a case, and gives a part of the message.
REFUSED = {
    r"gradient_of_add(_and_mul)?": "for training",
    r"image_decoder_.*": "decodes pictures",
    r"bitcast_(float64_to_int64|int64_to_float64)": "only be read from a constant",
    r"dequantizepacked_empty": "unsupported value",
    r"groupedmatmul_transB_nonzero_(-1|2)": "must be 0 or 1",
}
# Converted with this warning. `run` is right, and OpenVINO is not.
BEYOND_OPENVINO = {
    r"cast(like)?_FLOAT(16)?_to_DOUBLE(_expanded)?": "f64 in f32",
    r"(expm1|log1p)_special_values_float64|log1p_near_negative_one_float64": "f64 in f32",
    r"mod_float_edge_cases_fmod_0_float64": "f64 in f32",
    r"logsoftmax_tied_maxima.*": "f64 in f32",
    r"reduce_log_sum_exp_empty_set_expanded_ver29": "f64 in f32",
    r"(un)?pack_uint32_axis_expanded": "u32",
}
# Converted with this warning. The expected outputs are not ONNX Runtime's, whose outputs count instead.
DISPUTED = {
    r"averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": "last window",
}
# Their expected outputs are one draw of a particular generator.
RANDOM = r"bernoulli.*|training_dropout(_default)?(_mask)?|random(normal|uniform).*"

CASES = [
    case for case in (*node_cases(), *model_cases()) if not re.fullmatch(RANDOM, case.name) and case.has_plain_ports()
]


def listed(table, case):
    return next((text for pattern, text in table.items() if re.fullmatch(pattern, case.name)), None)


def test_the_lists_name_real_cases():
    assert len(CASES) > 1900, "this onnx package lacks the test data"
    for pattern in (*REFUSED, *BEYOND_OPENVINO, *DISPUTED):
        assert any(re.fullmatch(pattern, case.name) for case in CASES), pattern


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case, tmp_path):
    xml, source = tmp_path / "model.xml", save(case.model, tmp_path)
    reason, warning = listed(REFUSED, case), listed(BEYOND_OPENVINO, case)
    messages = onnx2ir(source, "-o", xml, status=1 if reason else 0).stderr
    if reason:
        assert reason in messages
        return
    for feed, stored in case.feeds():
        want = stored
        if dispute := listed(DISPUTED, case):
            assert dispute in messages
            want = run_onnxruntime(case.model, feed)
            assert not np.array_equal(want[0], stored[0])
        is_half = any(array.dtype == np.float16 for array in want)
        tolerance = {"rtol": 1e-2, "atol": 1e-3} if is_half else {}
        assert_same(run_builtin(xml, feed), want, **tolerance)
        got = run_openvino(xml, feed)
        if warning:
            assert warning in messages
            with pytest.raises(AssertionError):
                assert_same(got, want, **tolerance)
        else:
            assert_same(got, want, **tolerance)
            check_in_releases(source, tmp_path, [], [feed], [want], **tolerance)
