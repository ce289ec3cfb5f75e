"""ONNX's conformance cases, from the installed onnx package, in OpenVINO and in `onnx2ir run`.

Every case passes unless it is listed here, and a listed case that passes is a failure too.
"""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from harness import assert_same, check_in_releases, onnx2ir, run_builtin, run_onnxruntime, run_openvino

DATA = Path(onnx.__file__).parent / "backend/test/data"
SUITES = ("node", "simple", "pytorch-converted", "pytorch-operator")

# Each pattern is matched against the whole name of a case, without "test_", and gives a part of the message.
REFUSED = {
    r"(adagrad|adam|momentum)(_multiple)?|nesterov_momentum": "not supported",
    r"gradient_of_add(_and_mul)?": "not supported",
    r"image_decoder_.*": "not supported",
    r"tfidfvectorizer_.*": "not supported",
    r"bitcast_(float64_to_int64|int64_to_float64)": "only be read from a constant",
}
# Converted with this warning. `run` is right, and OpenVINO is not.
BEYOND_OPENVINO = {
    r"cast(like)?_FLOAT(16)?_to_DOUBLE(_expanded)?": "f64 in f32",
    r"operator_add(constant|(_size1_right|_size1_singleton)?_broadcast)": "f64 in f32",
}
# Converted with this warning. The expected outputs contradict the specification, so ONNX Runtime's count instead.
DISPUTED = {
    r"qlinearmatmul_[23]D_int8_float(16|32)": "results beyond int8 saturate",
}
# Their expected outputs are one draw of a particular generator.
RANDOM = r"bernoulli.*|training_dropout(_default)?(_mask)?"

# The others cannot pass through an .npy file.
NUMPY_TYPES = {onnx.helper.np_dtype_to_tensor_dtype(np.dtype(code)) for code in "?efdbhilBHIL"}


def short_name(case):
    return case.name.removeprefix("test_")


def has_plain_ports(case):
    graph = onnx.load(case / "model.onnx").graph
    return all(port.type.tensor_type.elem_type in NUMPY_TYPES for port in (*graph.input, *graph.output))


CASES = [
    case
    for suite in SUITES
    for case in sorted((DATA / suite).glob("test_*"))
    if not re.fullmatch(RANDOM, short_name(case)) and has_plain_ports(case)
]


def listed(table, case):
    return next((text for pattern, text in table.items() if re.fullmatch(pattern, short_name(case))), None)


def tensors(folder, kind):
    count = len(list(folder.glob(f"{kind}_*.pb")))
    return [onnx.numpy_helper.to_array(onnx.load_tensor(folder / f"{kind}_{index}.pb")) for index in range(count)]


def data_sets(case):
    """Yield each feed with its expected outputs."""
    graph = onnx.load(case / "model.onnx").graph
    stored = {tensor.name for tensor in graph.initializer}
    names = [port.name for port in graph.input if port.name not in stored]
    for folder in sorted(case.glob("test_data_set_*")):
        yield dict(zip(names, tensors(folder, "input"), strict=True)), tensors(folder, "output")


def test_the_lists_name_real_cases():
    assert len(CASES) > 1500, "this onnx package lacks the test data"
    for pattern in (*REFUSED, *BEYOND_OPENVINO, *DISPUTED):
        assert any(re.fullmatch(pattern, short_name(case)) for case in CASES), pattern


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{short_name(case)}")
def test_case(case, tmp_path):
    xml = tmp_path / "model.xml"
    reason, warning = listed(REFUSED, case), listed(BEYOND_OPENVINO, case)
    messages = onnx2ir(case / "model.onnx", "-o", xml, status=1 if reason else 0).stderr
    if reason:
        assert reason in messages
        return
    for feed, stored in data_sets(case):
        want = stored
        if dispute := listed(DISPUTED, case):
            assert dispute in messages
            want = run_onnxruntime(onnx.load(case / "model.onnx"), feed)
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
            check_in_releases(case / "model.onnx", tmp_path, [], [feed], [want], **tolerance)
