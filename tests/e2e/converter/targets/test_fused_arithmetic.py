"""OpenVINO compiles neighbouring elementwise layers into one kernel, where none may spoil its operands."""

import numpy as np
import pytest
import releases
from harness import as_given_by, assert_same, convert, model, noise, refusal, run_onnxruntime

FUNCTIONS = """Abs Acos Asin Asinh Atan Atanh Ceil Celu Cos Cosh Elu Erf Exp Floor Gelu Gelu<approximate="tanh">
HardSigmoid HardSwish IsInf IsInf<detect_negative=0> IsNaN LeakyRelu Log Mish Neg Reciprocal Relu Round Selu Shrink
Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Tan Tanh ThresholdedRelu Cast<to=6> Cast<to=9>"""
OPERATIONS = "Add Div Equal Greater GreaterOrEqual Less LessOrEqual Max Min Mod<fmod=1> Mul Pow PRelu Sub"
LOGIC = ["And(p, q)", "Or(p, q)", "Xor(p, q)", "Not(p)", "Where(p, a, b)"]
CALLS = [*(f"{name}(a)" for name in FUNCTIONS.split()), *(f"{name}(a, b)" for name in OPERATIONS.split()), *LOGIC]


@pytest.mark.parametrize("release", [*releases.OLDER, releases.LATEST])
@pytest.mark.parametrize("call", CALLS)
def test_operands_can_be_read_again(call, release, tmp_path):
    proto = model(
        f"""(float[2,3,21] x, float[2,3,21] z) => (y) {{
            a = Mul(x, x) b = Mul(z, z) p = Less(a, half) q = Less(b, half)
            r = {call} f = Cast<to = 1>(r)
            s = Add(f, a) t = Add(s, b) u = Where(p, t, s) v = Where(q, u, f) y = Add(v, t) }}""",
        21,
        half=np.float32(0.5),
    )
    feed = {"x": np.linspace(0.2, 0.95, 126, dtype=np.float32).reshape(2, 3, 21), "z": noise(2, 3, 21)}
    want = run_onnxruntime(proto, feed)
    xml = convert(proto, tmp_path, "--target", release)
    for native in (False, True):
        [got] = releases.run_in(release, xml, feed, native=native)
        assert_same(as_given_by(release, got, want), want)


def test_infinities_are_not_sought_in_an_input_that_loses_them(tmp_path):
    proto = model("(float16[3] x) => (y) { y = IsInf(x) }", 21)
    assert "the oldest target that would do is 2024.6" in refusal(proto, tmp_path, "--target", "2023.3")
