"""Every option of RNN, GRU and LSTM, against ONNX Runtime."""

import numpy as np
import pytest
from harness import check, model, noise, run_onnxruntime

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
STEPS, BATCH, INPUTS, HIDDEN = 4, 3, 2, 5


def network(op, attributes="", direction="bidirectional", lengths=None, peepholes=False, sizes="T, N"):
    """Return the model and a feed."""
    count = 2 if direction == "bidirectional" else 1
    rows = GATES[op] * HIDDEN
    states = ["h", "c"] if op == "LSTM" else ["h"]
    ports = [f"float[{sizes}, {INPUTS}] x", *(f"float[?, ?, {HIDDEN}] {state}" for state in states)]
    feed = {"x": noise(STEPS, BATCH, INPUTS), **{state: noise(count, BATCH, HIDDEN, seed=state) for state in states}}
    if lengths is not None:
        ports.append("int32[?] lengths")
        feed["lengths"] = np.array(lengths, np.int32)
    operands = ["x", "w", "r", "b", '""' if lengths is None else "lengths", *states, *(["p"] if peepholes else [])]
    outputs = ", ".join(["y", *(f"last_{state}" for state in states)])
    settings = ", ".join(filter(None, [f'hidden_size = {HIDDEN}, direction = "{direction}"', attributes]))
    proto = model(
        f"({', '.join(ports)}) => ({outputs}) {{ {outputs} = {op}<{settings}>({', '.join(operands)}) }}",
        w=noise(count, rows, INPUTS),
        r=noise(count, rows, HIDDEN) / 3,
        b=noise(count, 2 * rows),
        p=noise(count, 3 * HIDDEN, seed=1),
    )
    return proto, feed


def activations(*names):
    return "activations = [" + ", ".join(f'"{name}"' for name in names) + "]"


@pytest.mark.parametrize("op", GATES)
def test_plain_network_is_one_operation(tmp_path, op):
    proto, feed = network(op)
    counts = check(proto, tmp_path, feed=feed)
    assert (counts[f"{op}Sequence"], counts["Loop"]) == (1, 0)


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(
    ("op", "attributes"), [("RNN", ""), ("GRU", ""), ("GRU", "linear_before_reset = 1"), ("LSTM", "")]
)
def test_short_sequences(tmp_path, op, attributes, direction):
    proto, feed = network(op, attributes, direction, lengths=[2, 4, 0])
    check(proto, tmp_path, feed=feed)


@pytest.mark.parametrize("flags", [[], ["--tensor-iterator"]])
@pytest.mark.parametrize("sizes", ["T, N", f"{STEPS}, {BATCH}"])
@pytest.mark.parametrize(
    ("op", "attributes"),
    [
        ("RNN", "clip = 0.4"),
        ("GRU", "clip = 0.4"),
        ("GRU", "clip = 0.4, linear_before_reset = 1"),
        ("LSTM", "clip = 0.4"),
        ("RNN", activations("Relu", "Relu")),
        ("RNN", activations("Sigmoid", "Sigmoid")),
        ("GRU", activations(*["Tanh", "Relu"] * 2)),
        ("LSTM", activations(*["Tanh", "Sigmoid", "Relu"] * 2)),
    ],
)
def test_options_that_the_operations_have(tmp_path, op, attributes, sizes, flags):
    proto, feed = network(op, attributes, sizes=sizes)
    check(proto, tmp_path, *flags, feed=feed)


@pytest.mark.parametrize(
    ("op", "attributes", "peepholes"),
    [
        ("LSTM", "", True),
        ("LSTM", "clip = 0.7", True),
        ("LSTM", "input_forget = 1", False),
        ("RNN", activations("Relu", "Tanh"), False),
        ("GRU", activations("Softsign", "Softplus", "Sigmoid", "Elu") + ", activation_alpha = [0.6]", False),
        (
            "LSTM",
            activations("HardSigmoid", "LeakyRelu", "Tanh", "ScaledTanh", "Affine", "ThresholdedRelu")
            + ", activation_alpha = [0.3, 0.1, 0.9, 0.5, 0.2], activation_beta = [0.4, 0.7, -0.2]",
            False,
        ),
    ],
)
def test_options_that_take_a_loop(tmp_path, op, attributes, peepholes):
    proto, feed = network(op, attributes, peepholes=peepholes)
    assert check(proto, tmp_path, feed=feed)["Loop"] == 2


@pytest.mark.parametrize("lengths", [None, [1, 4, 3]])
def test_batch_major(tmp_path, lengths):
    """ONNX Runtime has only the time-major layout."""
    time_major, feed = network("LSTM", lengths=lengths)
    y, *states = run_onnxruntime(time_major, feed)
    want = [y.transpose(2, 0, 1, 3), *(state.swapaxes(0, 1) for state in states)]
    feed = {name: value.swapaxes(0, 1).copy() if value.ndim == 3 else value for name, value in feed.items()}
    check(network("LSTM", "layout = 1", lengths=lengths)[0], tmp_path, feed=feed, want=want)
