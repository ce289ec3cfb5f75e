"""--stateful: a language model's cache, and named pairs of inputs and outputs."""

import json
import os
import sys

import decoders
import numpy as np
import pytest
import releases
from built import BUILD, COMPILER, call
from harness import (
    CORE,
    ROOT,
    assert_same,
    convert,
    layer_counts,
    model,
    noise,
    onnx2ir,
    refusal,
    run_onnxruntime,
    save,
)

DECODERS = {"traced": decoders.traced(), "merged": decoders.traced(merged=True), "built": decoders.built()}
PROMPTS = [[5, 17, 80, 3, 41, 9], [62, 7]]
GENERATE = """
import json, sys, numpy as np, openvino, openvino_genai
folder, back_end, prompts = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
exact = {"INFERENCE_PRECISION_HINT": "f32", "KV_CACHE_PRECISION": "f32"}
tokenizer = openvino_genai.Tokenizer(folder)
pipeline = openvino_genai.LLMPipeline(folder, tokenizer, "CPU", ATTENTION_BACKEND=back_end, **exact)
longest = max(map(len, prompts))
ids = np.array([[0] * (longest - len(one)) + one for one in prompts])
mask = np.array([[0] * (longest - len(one)) + [1] * len(one) for one in prompts])
padded = openvino_genai.TokenizedInputs(openvino.Tensor(ids), openvino.Tensor(mask))
assert pipeline.generate(openvino.Tensor(ids[:1]), max_new_tokens=3, num_beams=2, ignore_eos=True).tokens
print(json.dumps(pipeline.generate(padded, max_new_tokens=8, ignore_eos=True).tokens))
"""
STREAM = model(
    """(float[N,3] x, float[1,N,4] h_in, float[N,3] sum_in)
        => (float[1,1,N,4] y, float[1,N,4] h_out, float[N,3] sum_out) {
        sum_out = Add(x, sum_in) steps = Unsqueeze(sum_out, first)
        y, h_out = GRU<hidden_size=4>(steps, w, r, , , h_in) }""",
    first=[0],
    w=noise(1, 12, 3),
    r=noise(1, 12, 4),
)
PAIRS = "h_in=h_out,sum_in=sum_out"


@pytest.mark.parametrize("back_end", ["PA", "SDPA"])
@pytest.mark.parametrize("name", DECODERS)
def test_genai_generates_what_onnx_runtime_does_for_a_padded_batch(name, back_end, tmp_path):
    (tmp_path / "generation_config.json").write_text('{"eos_token_id": 0}')
    done = onnx2ir(save(DECODERS[name], tmp_path), "-o", tmp_path / "out/openvino_model.xml", "--stateful")
    assert not done.stderr
    environment = os.environ | {"PYTHONPATH": str(releases.HOME / "genai")}
    tokens = call(sys.executable, "-c", GENERATE, tmp_path / "out", back_end, json.dumps(PROMPTS), env=environment)
    assert json.loads(tokens) == [decoders.greedy_tokens(DECODERS[name], prompt, 8) for prompt in PROMPTS]


@pytest.mark.parametrize("name", DECODERS)
def test_verify_takes_several_steps(name, tmp_path):
    xml = convert(DECODERS[name], tmp_path, "--stateful")
    assert {port.any_name for port in CORE.read_model(xml).inputs} == {
        "input_ids",
        "attention_mask",
        "position_ids",
        "beam_idx",
    }
    assert "step 3" in onnx2ir("verify", tmp_path / "model.onnx", xml).stdout
    # With the variables crossed, the first step is still right.
    keys, values = (f'<data variable_id="past_{part}"/>' for part in ("key", "value"))
    xml.write_text(xml.read_text().replace(keys, "@").replace(values, keys).replace("@", values))
    first, second, _ = onnx2ir("verify", tmp_path / "model.onnx", xml, status=1).stdout.split("Inputs")[1:]
    assert "none diverges" in first
    assert "none diverges" not in second


def test_openvino_fuses_the_cache_and_the_rotation(tmp_path):
    compiled = CORE.compile_model(convert(DECODERS["built"], tmp_path, "--stateful"), "CPU")
    nodes = compiled.get_runtime_model().get_ops()
    kinds = {node.name: node.rt_info["layerType"].astype(str) for node in nodes}
    assert list(kinds.values()).count("RoPE") == 2
    (attention,) = (node for node in nodes if kinds[node.name] == "ScaledDotProductAttention")
    assert [kinds[value.node.name] for value in attention.input_values()].count("MemoryInput") == 2


def test_no_shape_is_computed_to_join_the_heads(tmp_path):
    layers = CORE.read_model(convert(decoders.traced(), tmp_path, "--stateful")).get_ops()
    (joined,) = (layer for layer in layers if "merged" in layer.output(0).names)
    assert joined.input_value(1).node.data.tolist() == [0, 0, decoders.WIDTH]


@pytest.mark.parametrize("proto", [decoders.traced(window=20), decoders.built(window=20)])
def test_a_sliding_window_is_kept_and_warned_of(proto, tmp_path):
    assert "sliding window of 20 tokens" in onnx2ir(save(proto, tmp_path), "-o", tmp_path, "--stateful").stderr
    request = CORE.compile_model(
        tmp_path / "model.xml", "CPU", {"INFERENCE_PRECISION_HINT": "f32", "KV_CACHE_PRECISION": "f32"}
    )
    places = np.arange(30)[None]
    feed = {"input_ids": places * 3, "attention_mask": np.ones_like(places), "position_ids": places}
    logits = request(feed | {"beam_idx": np.zeros(1, np.int32)})[0]
    feed |= dict.fromkeys(["past_key", "past_value"], np.zeros((1, 2, 0, 16), np.float32))
    want = run_onnxruntime(proto, {port.name: feed[port.name] for port in proto.graph.input})[0]
    assert_same([logits], [want], atol=1e-3)


def test_the_configuration_is_copied_but_never_over_another(tmp_path):
    (tmp_path / "onnx").mkdir()
    source, out = save(DECODERS["built"], tmp_path / "onnx"), tmp_path / "out"
    for name in ("config.json", "generation_config.json"):
        (tmp_path / name).write_text(name)
    assert "convert_tokenizer" in onnx2ir(source, "-o", out, "--stateful").stdout
    assert (out / "generation_config.json").read_text() == "generation_config.json"
    (out / "config.json").write_text("mine")
    assert "is kept as it is" in onnx2ir(source, "-o", out, "--stateful").stderr
    assert (out / "config.json").read_text() == "mine"


def stream_outputs(feeds):
    state = {"h_in": np.zeros((1, 2, 4), np.float32), "sum_in": np.zeros((2, 3), np.float32)}
    for feed in feeds:
        y, state["h_in"], state["sum_in"] = run_onnxruntime(STREAM, feed | state)
        yield [y]


FEEDS = [{"x": noise(2, 3, seed=step)} for step in range(3)]


@pytest.mark.parametrize("release", [*releases.OLDER, releases.LATEST])
def test_named_pairs_become_state_in_every_release(release, tmp_path):
    sizes = ["--input", "x[2,3],h_in[1,2,4],sum_in[2,3]"] if release < "2023.3" else []
    xml = convert(STREAM, tmp_path, "--stateful", PAIRS, "--target", release, *sizes, "--verify")
    for got, want in zip(releases.run_in(release, xml, *FEEDS), stream_outputs(FEEDS), strict=True):
        assert_same(got, want)


def test_a_stateful_ir_converts_again(tmp_path):
    onnx2ir(convert(STREAM, tmp_path, "--stateful", PAIRS), "-o", tmp_path / "again.xml", "--fp16")
    assert layer_counts(tmp_path / "again.xml")["Assign"] == 2
    *_, got = releases.run_in(releases.LATEST, tmp_path / "again.xml", *FEEDS)
    assert_same(got, list(stream_outputs(FEEDS))[-1], atol=5e-3)


def test_make_stateful_is_the_same(tmp_path):
    named = convert(STREAM, tmp_path, "--stateful", PAIRS).read_text()
    transform = "MakeStateful[param_res_names={'h_in':'h_out', 'sum_in':'sum_out'}]"
    assert convert(STREAM, tmp_path, "--transform", transform).read_text() == named


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--stateful"], "no cache was found"),
        (["--stateful", "h_inn=h_out"], "no input 'h_inn'"),
        (["--stateful", "h_in=sum_out"], "cannot feed input 'h_in'"),
        (["--stateful", PAIRS, "--target", "2022.3"], "no state whose shape changes"),
        (["--stateful", PAIRS, "--ir-version", "7"], "without state"),
    ],
)
def test_refusals_say_why(flags, message, tmp_path):
    assert message in refusal(STREAM, tmp_path, *flags)


@pytest.mark.libraries
def test_the_runtime_library_goes_on_from_a_state(tmp_path):
    total = model("(float[1] x, float[1] before) => (y, after) { after = Add(x, before) y = Neg(after) }")
    (tmp_path / "main.cpp").write_text("""#include <onnx2ir/runtime.hpp>
        #include <cstdio>
        int main(int, char** paths) {
          using namespace onnx2ir::runtime;
          const Model model(paths[1]);
          const std::vector inputs{Array::of<float>({1}, std::vector{2.F})};
          State state;
          for (int step = 0; step < 3; ++step) std::printf("%g ", model.run(inputs, state)[0].values<float>()[0]);
          std::printf("%g", model.run(inputs)[0].values<float>()[0]);
        }""")
    libraries = [BUILD / "libonnx2ir_runtime.a", "-lpugixml", "-lfmt"]
    call(COMPILER, "-std=c++20", f"-I{ROOT}/runtime/include", "main.cpp", *libraries, "-o", "main", cwd=tmp_path)
    assert call(tmp_path / "main", convert(total, tmp_path, "--stateful", "before=after")) == "-2 -4 -6 -2"
