"""Arithmetic that OpenVINO's CPU plugin would get wrong if it were written as it stands."""

import numpy as np
import pytest
from harness import check, model, noise, onnx2ir, save
from operators import Const, check_node, ints

EDGES = [0, 1, 2, 3, 7, 1000, 2**24 - 1, 2**24, 2**24 + 1, 2**30 + 1, 2**31 - 129, 2**31 - 1]
SIGNED = np.array(sorted({*EDGES, *(-edge for edge in EDGES)}))
SPECIAL = np.float32([0, -0.0, 0.1, -2.7, 2049, 2051, 65519, 65520, 1e-7, 3e-8, 1e30, np.inf, -np.inf, np.nan])


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize(("op", "attributes"), [("Div", {}), ("Mod", {}), ("Mod", {"fmod": 1})])
def test_integer_division_is_exact(tmp_path, op, attributes, dtype):
    random = np.random.default_rng(0).integers(-(2**31) + 1, 2**31, 200)
    dividends = np.r_[SIGNED, random].astype(dtype)[:, None]
    divisors = np.r_[SIGNED[SIGNED != 0], (random >> np.arange(200) % 31) | 1].astype(dtype)
    check_node(tmp_path, op, dividends, divisors, **attributes)
    check_node(tmp_path, op, dividends, Const(1000003, dtype), **attributes)


@pytest.mark.parametrize("op", ["ReduceSum", "ReduceMax", "ReduceMin", "ReduceMean", "ReduceL1"])
def test_integer_reduction_is_exact(tmp_path, op):
    check_node(tmp_path, op, np.int64(noise(2, 3, 4) * 2e7) | 1, ints(0, -1), keepdims=0)


def test_integer_functions_are_exact(tmp_path):
    check_node(tmp_path, "Div", np.int8([27, -27, 54]), np.int8([-4]))
    check_node(tmp_path, "Relu", np.int32(SIGNED))
    check_node(tmp_path, "Pow", np.int32([7, -9]), Const(9))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.uint16])
def test_narrow_integers_wrap_round(tmp_path, dtype):
    name = np.dtype(dtype).name
    proto = model(
        f"""({name}[6] a, int32[6] w) => (int32[6] y, {name}[6] z) {{
            b = CastLike(w, a) s = Add(a, b) z = Mul(s, a) d = Sub(b, z) y = CastLike(d, w)
        }}"""
    )
    a = np.array([np.iinfo(dtype).max, np.iinfo(dtype).min, 100, 3, 77, 0], dtype)
    w = np.int32([1, -1, 70000, -200, 255, 40000])
    z = (a + w.astype(dtype)) * a
    check(proto, tmp_path, feed={"a": a, "w": w}, want=[np.int32(w.astype(dtype) - z), z])


def test_shape_arithmetic_takes_no_detour(tmp_path):
    proto = model("(float[n,m] x) => (int64[2] y) { s = Shape(x) y = Div(s, k) }", k=np.int64([3, 5]))
    assert check(proto, tmp_path)["Divide"] == 1


def test_round_trip_through_f16_rounds(tmp_path):
    proto = model("(float[n] x) => (float[n] y) { h = Cast<to=10>(x) y = Cast<to=1>(h) }")
    x = np.r_[SPECIAL, noise(500) * 10 ** (noise(500, seed=1) * 3), np.nextafter(2 ** np.float32(range(-20, 16)), 0)]
    x = np.float32(x)
    with np.errstate(over="ignore"):
        check(proto, tmp_path, feed={"x": x}, want=[np.float32(np.float16(x))], rtol=0, atol=0)


def test_nan_is_true(tmp_path):
    check_node(tmp_path, "Cast", SPECIAL, to=9)


@pytest.mark.parametrize(("function", "selects"), [("Floor", 1), ("Ceil", 1), ("Sin", 0)])
def test_whole_quotients_are_whole(tmp_path, function, selects):
    proto = model(f"(float[n] a, float[n] b) => (float[n] y) {{ q = Div(a, b) y = {function}(q) }}")
    b = np.arange(1, 300, dtype=np.float32)
    assert check(proto, tmp_path, feed={"a": 3 * b + (b % 5 == 0), "b": b})["Select"] == selects


@pytest.mark.parametrize("body", ["y = Div(a, a)", "m = Abs(a) y = Div(a, m)", "q = Div(a, b) y = Equal(q, k)"])
def test_a_quotient_of_one_is_exact(tmp_path, body):
    proto = model(f"(float[n] a, float[n] b) => (y) {{ {body} }}", k=np.float32(1))
    values = np.arange(-299, 300, 2, dtype=np.float32)
    assert check(proto, tmp_path, feed={"a": values, "b": values}, rtol=0, atol=0)["Select"] == 1


@pytest.mark.parametrize(("op", "width", "shields"), [("Conv", 3, 1), ("ConvTranspose", 3, 1), ("Conv", 5, 0)])
def test_column_factors_stay_out_of_the_weights(tmp_path, op, width, shields):
    proto = model(
        f"(float[1,2,4,{width}] x) => (float[1,2,?,?] y) {{ m = Mul(x, k) y = {op}<pads=[1,1,1,1]>(m, w) }}",
        k=noise(width),
        w=noise(2, 2, 3, 3),
    )
    assert check(proto, tmp_path)["PReLU"] == shields


@pytest.mark.parametrize(
    ("op", "zero"), [("HardSigmoid", "alpha"), ("HardSigmoid", "beta"), ("Selu", "alpha"), ("Selu", "gamma")]
)
def test_a_parameter_of_zero_is_not_the_default(tmp_path, op, zero):
    check_node(tmp_path, op, noise(3, 7), **{zero: 0.0})


@pytest.mark.parametrize("pads", [[3, 5, 1, 1], [0, 0, 4, 4]])
def test_padding_wider_than_the_kernel(tmp_path, pads):
    check_node(tmp_path, "Conv", noise(1, 1, 3, 3), Const(noise(1, 1, 2, 2)), pads=pads)


@pytest.mark.parametrize("bias", [0.5, 1.0, 2.5])
def test_local_response_with_any_bias_and_channels(tmp_path, bias):
    check_node(tmp_path, "LRN", noise(2, 5, 3, 4), size=5, alpha=1.0, bias=bias)


@pytest.mark.parametrize(("op", "operand"), [("Unsqueeze", [3]), ("Unsqueeze", [1, 3]), ("Reshape", [2, 3, 1, 4])])
def test_reduction_after_new_axes_keeps_their_places(tmp_path, op, operand):
    text = f"(float[2,3,4] x) => (y) {{ u = {op}(x, k) y = ReduceMean<axes=[0]>(u) }}"
    check(model(text, k=np.array(operand)), tmp_path)


def test_slopes_may_be_larger_than_the_input(tmp_path):
    check(model("(float[3,4,1] x, float[3,4,5] slopes) => (y) { y = PRelu(x, slopes) }"), tmp_path)


def test_a_factor_that_adds_channels_stays_out_of_the_weights(tmp_path):
    text = "(float[N,1,4,4] x) => (y) { wide = Mul(x, k) y = Conv<group=2>(wide, w) }"
    check(model(text, k=noise(1, 2, 1, 1), w=noise(6, 1, 3, 1)), tmp_path)


@pytest.mark.parametrize(("width", "pads"), [(3, [0, 0, 0, 0]), (4, [0, 0, 0, 0]), (1, [0, 1, 0, 2])])
def test_a_stride_that_leaves_one_column(tmp_path, width, pads):
    text = f"(float[3,1,16,{width}] x) => (y) {{ y = Conv<strides=[1,2], pads={pads}>(x, w) }}"
    check(model(text, w=noise(2, 1, 3, 3)), tmp_path)


def test_bit_cast(tmp_path):
    x = np.float32(np.r_[SPECIAL, 1e-40, 3e38, noise(50)])
    check_node(tmp_path, "BitCast", x, opset=26, to=6, want=[x.view(np.int32)])
    check_node(tmp_path, "BitCast", x.view(np.uint32), opset=26, to=1, want=[x])


def test_integers_chosen_by_floats_stay_exact(tmp_path):
    proto = model("(float[3] x, int32[3] a) => (int32[3] y) { c = IsNaN(x) y = Where(c, k, a) }", k=np.int32(5))
    check(proto, tmp_path, feed={"x": SPECIAL[-3:], "a": np.int32(EDGES[-3:])})


@pytest.mark.parametrize(
    ("graph", "warning"),
    [
        ("(double[2] x) => (double[2] y) { y = Add(x, x) }", "f64 in f32"),
        ("(int64[2] x) => (int64[2] y) { k = Constant<value_int=2654435761>() y = Mul(x, k) }", "i64 in 32 bits"),
        ("() => (int64 y) { y = Constant<value_int=5000000000>() }", "i64 in 32 bits"),
        ("(uint32[2] x, uint32[2] z) => (uint32[2] y) { y = Max(x, z) }", "u32 and u64 as i32"),
        ("(int32[2,2] x) => (int32[2,2] y) { y = MatMul(x, x) }", "beyond 2^24"),
        ("(float[n,2,2,2,2,2,w] x) => (y) { y = Relu(x) }", "more than six axes"),
        ("(float[n,2,2,2,2,2,w] x, float[1] v) => (y) { s = Shape(x) y = Expand(v, s) }", "more than six axes"),
        ("(float[2,2,2,2,2,2,2] x, float[n,2,2,2,2,w] v) => (y, z) { y = Relu(x) z = Relu(v) }", None),
        ("(int64[2] x) => (int64[2] y) { k = Constant<value_int=512>() m = Mul(x, k) y = Add(m, x) }", None),
        ("(float[n] x) => (double[1] y) { s = Shape(x) d = Cast<to=11>(s) y = Sqrt(d) }", None),
    ],
)
def test_limits_are_warned_of_only_where_they_matter(tmp_path, graph, warning):
    messages = onnx2ir(save(model(graph), tmp_path), "-o", tmp_path).stderr
    assert warning in messages if warning else "OpenVINO" not in messages


def test_a_scalar_stays_one_through_leaky_relu(tmp_path):
    check(model("(float x) => (y) { y = LeakyRelu(x) }"), tmp_path)


def test_a_scalar_may_stand_for_a_list_of_one(tmp_path):
    check(model("(float[1] x) => (y) { y = Expand(x, k) }", k=3), tmp_path)


def test_a_stale_note_of_a_rank_does_no_harm_where_the_rank_is_not_needed(tmp_path):
    proto = model(
        "(float[2,6] x, int64[?] s) => (y) <float[?,?] t> { t = Reshape(x, s) r = Relu(t) y = Reshape(r, k) }", k=[-1]
    )
    check(proto, tmp_path, feed={"x": noise(2, 6), "s": np.int64([2, 3, 2])})


@pytest.mark.parametrize(("op", "groups"), [("Conv", 1), ("Conv", 2), ("ConvTranspose", 1), ("ConvTranspose", 2)])
def test_filters_of_dynamic_shape(tmp_path, op, groups):
    proto = model(
        f"(float[N,C,5,4] x, float[A,B,2,3] w) => (y) {{ y = {op}<group = {groups}, kernel_shape = [2,3], "
        f"strides = [2,1], pads = [1,0,0,1]>(x, w) }}"
    )
    check(
        proto,
        tmp_path,
        feed={"x": noise(2, 4, 5, 4), "w": noise(6, 4 // groups, 2, 3) if op == "Conv" else noise(4, 3, 2, 3)},
    )
