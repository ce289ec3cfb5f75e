"""Tiny language models of random weights, in the forms that exporters write."""

import numpy as np
import onnx
from harness import model, noise, run_onnxruntime

WORDS, WIDTH, HEADS, SHARED_HEADS, HEAD_SIZE, LONGEST = 96, 64, 4, 2, 16, 128
CACHE = f"float[batch,{SHARED_HEADS},past,{HEAD_SIZE}]"
PORTS = f"int64[batch,fresh] input_ids, int64[batch,total] attention_mask, {CACHE} past_key, {CACHE} past_value"
RESULTS = f"(float[batch,fresh,{WORDS}] logits, float[?,?,?,?] present_key, float[?,?,?,?] present_value)"
PROJECTIONS = "x = Gather(table, input_ids) q = MatMul(x, to_query) k = MatMul(x, to_key) v = MatMul(x, to_value)"
HEAD = "mixed = MatMul(merged, to_output) sum = Add(x, mixed) tied = Transpose(table) logits = MatMul(sum, tied)"
ANGLES = np.arange(LONGEST, dtype=np.float32)[:, None] * 100 ** np.linspace(0, -1, HEAD_SIZE // 2, dtype=np.float32)
WEIGHTS = {
    "table": noise(WORDS, WIDTH) / 4,
    "to_query": noise(WIDTH, WIDTH, seed=1),
    "to_key": noise(WIDTH, SHARED_HEADS * HEAD_SIZE, seed=2),
    "to_value": noise(WIDTH, SHARED_HEADS * HEAD_SIZE, seed=3),
    "to_output": noise(WIDTH, WIDTH, seed=4),
}


def heads(name, turns):
    text = f"{name}_4 = Reshape({name}, in_heads) {name}_h = Transpose<perm=[0,2,1,3]>({name}_4) "
    if not turns:
        return text
    return (
        text
        + f"""{name}_1, {name}_2 = Split<axis=-1>({name}_h) {name}_n = Neg({name}_2)
        {name}_s = Concat<axis=-1>({name}_n, {name}_1) {name}_a = Mul({name}_h, cos) {name}_b = Mul({name}_s, sin)
        {name}_r = Add({name}_a, {name}_b) """
    )


def shared(name):
    return f"""{name}_5 = Unsqueeze({name}, two) {name}_e = Expand({name}_5, groups)
        {name}_all = Reshape({name}_e, all_heads) """


def traced_body(window):
    """PyTorch's attention, with its guard against rows that see nothing."""
    return f"""{PROJECTIONS}
        c = Gather(cosines, position_ids) cos = Unsqueeze(c, one)
        s = Gather(sines, position_ids) sin = Unsqueeze(s, one)
        {heads("q", True)} {heads("k", True)} {heads("v", False)}
        present_key = Concat<axis=-2>(past_key, k_r) present_value = Concat<axis=-2>(past_value, v_h)
        {shared("present_key")} {shared("present_value")}
        before = Shape<start=2, end=3>(past_key) first = Squeeze(before)
        after = Shape<start=2, end=3>(present_key) last = Squeeze(after)
        rows = Range(first, last, step) queries = Unsqueeze(rows, one) keys = Range(start, last, step)
        earlier = LessOrEqual(keys, queries) distance = Sub(queries, keys) near = Less(distance, window)
        {"causal = And(earlier, near)" if window else "causal = Identity(earlier)"}
        given = Cast<to=9>(attention_mask) unpadded = Unsqueeze(given, middle) visible = And(causal, unpadded)
        mask = Where(visible, zero, hidden) keys_t = Transpose<perm=[0,1,3,2]>(present_key_all)
        products = MatMul(q_r, keys_t) scaled = Mul(products, scale) scores = Add(scaled, mask)
        weights = Softmax<axis=-1>(scores) lost = IsNaN(weights) guarded = Where(lost, zero, weights)
        attended = MatMul(guarded, present_value_all) by_token = Transpose<perm=[0,2,1,3]>(attended)
        tokens = Shape<end=2>(x) flat = Concat<axis=0>(tokens, rest) merged = Reshape(by_token, flat) {HEAD}"""


def traced(window=0, merged=False):
    """As Optimum exports it. A merged export has the whole decoder in both branches of an If."""
    constants = {"cosines": np.tile(np.cos(ANGLES), 2), "sines": np.tile(np.sin(ANGLES), 2), "window": np.int64(window)}
    constants |= {"one": [1], "two": [2], "middle": [1, 2], "start": np.int64(0), "step": np.int64(1)}
    constants |= {"in_heads": [0, 0, -1, HEAD_SIZE], "groups": [1, 1, HEADS // SHARED_HEADS, 1, 1]}
    constants |= {"all_heads": [0, HEADS, -1, HEAD_SIZE], "rest": [-1], "zero": np.float32(0)}
    constants |= {"hidden": np.float32(-np.inf), "scale": np.float32(0.05)}
    body, ports = traced_body(window), f"{PORTS}, int64[batch,fresh] position_ids"
    if merged:
        branch = f"() => {RESULTS} {{ {body} }}"
        for name in ("logits", "present_key", "present_value"):
            branch = branch.replace(name, f"inner_{name}")
        branches = f"then_branch = a {branch}, else_branch = b {branch}"
        body = f"logits, present_key, present_value = If<{branches}>(use_cache_branch)"
        ports += ", bool[1] use_cache_branch"
    return model(f"({ports}) => {RESULTS} {{ {body} }}", **WEIGHTS, **constants)


def built(window=-1):
    """As ONNX Runtime GenAI's builder writes it."""
    body = f"""{PROJECTIONS}
        counts = ReduceSum<keepdims=0>(attention_mask, one) lasts = Sub(counts, one) lengths = Cast<to=6>(lasts)
        sizes = Shape(attention_mask) size = Gather(sizes, second) longest = Cast<to=6>(size)
        merged, present_key, present_value = com.microsoft.GroupQueryAttention<num_heads={HEADS},
            kv_num_heads={SHARED_HEADS}, do_rotary=1, scale=0.05, local_window_size={window}>
            (q, k, v, past_key, past_value, lengths, longest, cosines, sines)
        {HEAD}"""
    constants = {"cosines": np.cos(ANGLES), "sines": np.sin(ANGLES), "one": [1], "second": np.int64(1)}
    return model(f"({PORTS}) => {RESULTS} {{ {body} }}", 21, ["com.microsoft"], **WEIGHTS, **constants)


def greedy_tokens(proto: onnx.ModelProto, prompt, count):
    """What ONNX Runtime generates, with the cache fed by hand."""
    tokens, past = list(prompt), 0
    keys = values = np.zeros((1, SHARED_HEADS, 0, HEAD_SIZE), np.float32)
    for _ in range(count):
        places = np.arange(len(tokens))[None]
        feed = {"input_ids": np.array([tokens[past:]]), "attention_mask": np.ones_like(places)}
        feed |= {"position_ids": places[:, past:], "use_cache_branch": np.array([past > 0])}
        feed |= {"past_key": keys, "past_value": values}
        logits, keys, values = run_onnxruntime(proto, {port.name: feed[port.name] for port in proto.graph.input})
        past = len(tokens)
        tokens.append(int(logits[0, -1].argmax()))
    return tokens[len(prompt) :]
