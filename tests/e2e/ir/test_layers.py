"""Every layer type has a kernel and a way into IR v11. The compiler sees to its shape rule."""

import re

from harness import ROOT

PORTS_AND_PLACEHOLDERS = {"Input", "Output", "Constant", "Unconverted"}


def found(pattern, *folders):
    sources = [path for folder in folders for path in (ROOT / folder).glob("*.?pp")]
    return {name for path in sources for name in re.findall(pattern, path.read_text())}


LAYERS = found(r"struct (\w+) \{\s+static constexpr std::string_view kName", "ir/layers") - PORTS_AND_PLACEHOLDERS


def test_every_layer_has_a_kernel():
    assert len(LAYERS) > 50
    assert LAYERS - found(r"kernel_of<(\w+)", "runtime/kernels") == {"Extension"}  # The user's library has its kernel.


def test_every_layer_has_a_v11_form_or_is_lowered_to_those_that_do():
    assert LAYERS - found(r"form_row<(\w+)", "ir/xml/opset") == {"ArgMax", "Dequantize", "Quantize", "ScaleShift"}
