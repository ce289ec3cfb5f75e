"""If, Loop and Scan, sequences, and ranks that depend on the run."""

import numpy as np
import pytest
from harness import (
    CORE,
    assert_same,
    check,
    convert,
    layer_counts,
    model,
    noise,
    onnx2ir,
    refusal,
    run_builtin,
    run_onnxruntime,
    run_openvino,
    save,
)

NUMBERS = {"zero": np.int64(0), "one": np.int64(1), "yes": np.True_, "first": np.array([0]), "last": np.array([-1])}


def graph(text, opset=17, **initializers):
    return model(text, opset, domains=["vendor"], **NUMBERS, **initializers)


def check_all(proto, folder, feeds, *flags):
    """One conversion must suit every feed."""
    xml = convert(proto, folder, *flags)
    for values in feeds:
        feed = {port.name: np.asarray(value) for port, value in zip(proto.graph.input, values, strict=True)}
        want = run_onnxruntime(proto, feed)
        assert_same(run_openvino(xml, feed), want)
        assert_same(run_builtin(xml, feed), want)
    return layer_counts(xml)


def assert_fails_to_run(folder, **feed):
    # Not on one thread, where OpenVINO loses the error and runs on.
    with pytest.raises(RuntimeError, match="conflicts with the reshape pattern"):
        CORE.compile_model(folder / "model.xml", "CPU")(feed)
    with pytest.raises(AssertionError, match="error"):
        run_builtin(folder / "model.xml", feed)


def test_nested_branches_capture_values_and_hold_their_constants(tmp_path):
    proto = graph(
        """(bool[1] a, bool b, float[N, 3] x) => (float[N, 3] y, float[N, 3] z) {
          h = Tanh(x)
          y, z, unused = If(a) <
            then_branch = t () => (p, q, r) {
              p = If(b) <then_branch = tt () => (u) { u = MatMul(h, w) }, else_branch = te () => (u) { u = Neg(x) }>
              q = Identity(x)
              r = Exp(x) },
            else_branch = e () => (p, q, r) { p = Add(h, x) q = Identity(p) r = Exp(h) }> }""",
        w=noise(3, 3),
    )
    counts = check_all(proto, tmp_path, [([a], b, noise(2, 3)) for a in (True, False) for b in (True, False)])
    assert (counts["If"], counts["Exp"]) == (2, 0)
    assert counts["Parameter"] == 3 + 2 * 3 + 2 * 2


@pytest.mark.parametrize(("width", "ifs"), [("3", 0), ("W", 1)])
def test_condition_that_follows_from_a_shape_leaves_no_if(tmp_path, width, ifs):
    dead = "vendor.Unknown(x)" if ifs == 0 else "Neg(x)"
    proto = graph(f"""(float[N, {width}] x) => (y) {{
      s = Shape(x)
      w = Gather(s, one)
      c = Greater(w, one)
      y = If(c) <then_branch = t () => (p) {{ p = Relu(x) }}, else_branch = e () => (q) {{ q = {dead} }}> }}""")
    xml = convert(proto, tmp_path)
    assert layer_counts(xml)["If"] == ifs
    assert_same(run_openvino(xml, {"x": noise(2, 3)}), [np.maximum(noise(2, 3), 0)])


def test_condition_that_the_passes_work_out_leaves_no_if(tmp_path):
    proto = graph(
        """(float[2] x) => (float[2] y) {
          top = ReduceMax<keepdims = 0>(large)
          c = Cast<to = 9>(top)
          y = If(c) <then_branch = t () => (p) { p = Mul(x, top) }, else_branch = e () => (q) { q = Neg(x) }> }""",
        large=noise(100, 100),
    )
    counts = check_all(proto, tmp_path, [(noise(2),)])
    assert (counts["If"], counts["Negative"]) == (0, 0)


def test_every_blocker_in_a_body_is_reported(tmp_path):
    proto = graph("""(bool c, int64 n, float[2] x) => (float[2] y) {
      v = If(c) <then_branch = t () => (p) { p = vendor.First(x) }, else_branch = e () => (q) { q = Neg(x) }>
      y = Loop(n, yes, v) <body = b (i, go, s) => (more, next) {
        more = vendor.Second(go)
        u = vendor.Third(s)
        dead = vendor.Dead(s)
        next = Relu(u) }> }""")
    message = refusal(proto, tmp_path)
    assert "3 problems" in message
    assert all(name in message for name in ("First", "Second", "Third"))


@pytest.mark.parametrize("shape", ["2, 3", "N, 3"])
def test_loop_with_states_and_scans_takes_any_number_of_steps(tmp_path, shape):
    proto = graph(f"""(int64 n, bool c, float[{shape}] x) => (y, grown, ys, steps) {{
      y, grown, ys, steps = Loop(n, c, x, x) <
        body = b (int64 i, bool go, s, g) => (more, next, longer, float[{shape}] scan, int64 step) {{
          more = Less(i, one)
          next = Add(s, x)
          longer = Concat<axis = 0>(g, next)
          scan = Tanh(s)
          step = Identity(i) }}> }}""")
    check_all(proto, tmp_path, [(n, True, noise(2, 3)) for n in (1, 5)])
    x = noise(2, 3)
    for n, c in [(0, True), (-3, True), (5, False)]:
        for run in (run_openvino, run_builtin):
            got = run(tmp_path / "model.xml", {"n": np.array(n), "c": np.array(c), "x": x})
            assert_same(got[:2], [x, x])
            assert [(scan.ndim, len(scan)) for scan in got[2:]] == [(3, 0), (1, 0)]


@pytest.mark.parametrize("count", [0, 1, 3, 2**63 - 1])
@pytest.mark.parametrize("more", ["Identity(go)", "Less(i, one)"])
def test_loop_with_a_constant_count(tmp_path, count, more):
    if count > 3 and "go" in more:
        count = 7
    proto = graph(
        f"""(float[2] x, float[2] z) => (y, w, ys) {{
          y, w, ys = Loop(count, yes, x, z) <body = b (int64 i, bool go, s, t) => (more, u, v, float[2] scan) {{
            more = {more}
            u = Add(s, t)
            v = Identity(s)
            scan = Identity(s) }}> }}""",
        count=np.int64(count),
    )
    check_all(proto, tmp_path, [(noise(2), noise(2, seed=1))])


@pytest.mark.parametrize("flags", [[], ["--disable-pass", "all"]])
@pytest.mark.parametrize("start", ["zero, yes", "one, no"])
def test_loop_that_never_starts_is_removed(tmp_path, start, flags):
    proto = graph(
        f"""(float[2] x) => (y, ys) {{
          y, ys = Loop({start}, x) <body = b (int64 i, bool go, s) => (more, next, float[2] scan) {{
            more = Identity(go)
            next = Add(s, s)
            scan = Neg(s) }}> }}""",
        no=np.False_,
    )
    assert "Loop" not in check_all(proto, tmp_path, [(noise(2),)], *flags)


def test_scan_over_nothing_keeps_its_state(tmp_path):
    proto = graph("""(float[2] x, float[0, 2] items) => (y, ys) {
      y, ys = Scan(x, items) <num_scan_inputs = 1, body = b (float[2] s, float[2] item) => (float[2] t, float[2] u) {
        t = Add(s, item)
        u = Neg(s) }> }""")
    x, nothing = noise(2), noise(0, 2)
    check(proto, tmp_path, feed={"x": x, "items": nothing}, want=[x, nothing])


def test_states_that_swap_stay_or_become_constant(tmp_path):
    proto = graph(
        """(int64 n, float[2] x, float[2] z) => (a, b, c, d) {
          a, b, c, d = Loop(n, yes, x, z, x, z) <body = b (int64 i, bool go, s, t, u, v) => (more, p, q, r, k2) {
            more = Identity(go)
            column = Unsqueeze(t, last)
            p = Reshape(column, last)
            q = Identity(s)
            r = Identity(u)
            k2 = Identity(k) }> }""",
        k=noise(2, seed=2),
    )
    check_all(proto, tmp_path, [(n, noise(2), noise(2, seed=1)) for n in range(4)])


@pytest.mark.parametrize(("size", "result"), [("2", "Sin(z)"), ("N", "Concat<axis = 0>(z, z)")])
def test_state_that_the_body_never_reads_keeps_its_initial_value(tmp_path, size, result):
    proto = graph(f"""(int64 n, float[{size}] x, float[{size}] z) => (y) {{
      y = Loop(n, yes, x) <body = b (int64 i, bool go, s) => (more, t) {{ more = Identity(go) t = {result} }}> }}""")
    check_all(proto, tmp_path, [(n, noise(2), noise(2, seed=1)) for n in (0, 2)])


def test_inner_loop_whose_count_changes(tmp_path):
    proto = graph(
        """(int64 n, float[2] x) => (y) {
      y = Loop(n, yes, x) <body = b (int64 i, bool go, s) => (more, next) {
        more = Identity(go)
        odd = Mod(i, three)
        inner = Loop(odd, yes, s) <body = c (int64 j, bool on, t) => (again, u) { again = Identity(on) u = Add(t, x) }>
        next = Sin(inner) }> }""",
        three=np.int64(3),
    )
    check_all(proto, tmp_path, [(n, noise(2)) for n in (0, 1, 5)])


@pytest.mark.parametrize(("count", "loops"), [(4, 0), (3000, 1)])
def test_loop_on_constants_is_folded_if_it_is_short(tmp_path, count, loops):
    proto = graph(
        """(float[1] x) => (y, ys) {
          grown, ys = Loop(count, yes, first) <body = b (int64 i, bool go, s) => (more, t, int64 scan) {
            more = Identity(go)
            u = Unsqueeze(i, first)
            t = Concat<axis = 0>(s, u)
            scan = Add(i, i) }>
          f = Cast<to = 1>(grown)
          y = Mul(x, f) }""",
        count=np.int64(count),
    )
    assert check_all(proto, tmp_path, [(noise(1),)])["Loop"] == loops


def test_state_that_changes_rank_is_refused(tmp_path):
    proto = graph("""(int64 n, float[2] x) => (y) {
      y = Loop(n, yes, x) <body = b (i, go, s) => (more, u) { more = Identity(go) u = Unsqueeze(s, first) }> }""")
    assert "changes its rank" in refusal(proto, tmp_path)


def test_scan_in_any_direction_along_any_axis(tmp_path):
    proto = graph("""(float[3] h, float[3, T] x, float[T, 3] z) => (end, ys, zs) {
      end, ys, zs = Scan(h, x, z) <num_scan_inputs = 2, scan_input_axes = [-1, 0], scan_input_directions = [1, 0],
        scan_output_axes = [1, 0], scan_output_directions = [0, 1],
        body = b (float[3] s, float[3] a, float[3] c) => (float[3] t, float[3] p, float[3] q) {
          t = Add(s, a)
          p = Mul(t, c)
          q = Sub(h, t) }> }""")
    check_all(proto, tmp_path, [(noise(3), noise(3, t), noise(t, 3)) for t in (1, 4)])


def test_scan_of_opset_8_has_a_length_for_each_sample(tmp_path):
    proto = model(
        """(int64[2] lengths, float[2, 3] h, float[2, 4, 3] x) => (float[2, 3] end, float[2, 4, 3] ys) {
          end, ys = Scan(lengths, h, x) <num_scan_inputs = 1, directions = [1],
            body = b (float[3] s, float[3] a) => (float[3] t, float[3] p) { t = Add(s, a) p = Tanh(t) }> }""",
        opset=8,
    )
    check_all(proto, tmp_path, [([4, 2], noise(2, 3), noise(2, 4, 3))])


SQUEEZE_IF_ONE = """
  s = Shape(x)
  size = Gather(s, last)
  c = Equal(size, one)
  v = If(c) <then_branch = t () => (p) { p = Squeeze(x, last) }, else_branch = e () => (q) { q = Identity(x) }>"""


@pytest.mark.parametrize(("output", "rest"), [("y", "y = Gemm(r, w)"), ("float[N, 3] y", "y = Tanh(r)")])
def test_rank_that_later_nodes_need_or_declare_is_checked_at_run_time(tmp_path, output, rest):
    proto = graph(f"(float[N, 3, T] x) => ({output}) {{ {SQUEEZE_IF_ONE} r = Relu(v) {rest} }}", w=noise(3, 2))
    assert check_all(proto, tmp_path, [(noise(2, 3, 1),)])["If"] == 0
    assert_fails_to_run(tmp_path, x=noise(2, 3, 2))
    assert "fails on inputs" in onnx2ir(save(proto, tmp_path), "-o", tmp_path).stderr


def test_ranks_that_agree_again_keep_both_branches(tmp_path):
    proto = graph(f"(float[N, 3, T] x) => (y) {{ {SQUEEZE_IF_ONE} r = Softmax(v) f = Flatten(r) y = Exp(f) }}")
    counts = check_all(proto, tmp_path, [(noise(2, 3, t),) for t in (1, 2)])
    assert (counts["If"], counts["SoftMax"], counts["Exp"]) == (1, 2, 1)


def test_branch_on_a_rank_follows_the_branch_that_made_it(tmp_path):
    """PyTorch's LSTMCell adds a batch axis unless its input has one."""
    proto = graph(
        f"""(float[N, 3, T] x) => (y) {{ {SQUEEZE_IF_ONE}
          shape = Shape(v)
          rank = Size(shape)
          lone = Equal(rank, one)
          batch = If(lone) <then_branch = t () => (p) {{ p = Unsqueeze(v, first) }},
                            else_branch = e () => (q) {{ q = Identity(v) }}>
          steps = Unsqueeze(batch, first)
          y = RNN<hidden_size = 2>(steps, w, r) }}""",
        w=noise(1, 2, 3),
        r=noise(1, 2, 2),
    )
    assert check_all(proto, tmp_path, [(noise(2, 3, 1),)])["If"] == 0


def test_squeezes_without_axes_cost_one_if_each(tmp_path):
    blocks = "".join(f"s{k} = Squeeze(x{k}) m{k} = MatMul(s{k}, w) x{k + 1} = Reshape(m{k}, back) " for k in range(20))
    proto = graph(f"(float[N, 4, 1] x0) => (x20) {{ {blocks} }}", w=noise(4, 4) / 2, back=np.array([-1, 4, 1]))
    assert check_all(proto, tmp_path, [(noise(n, 4, 1),) for n in (1, 3)])["If"] == 20


def test_squeeze_without_axes_takes_the_declared_rank(tmp_path):
    check_all(graph("(float[N, 4, 1] x) => (float[N, 4] y) { y = Squeeze(x) }"), tmp_path, [(noise(3, 4, 1),)])
    assert_fails_to_run(tmp_path, x=noise(1, 4, 1))
    assert "declare the shape" in refusal(graph("(float[N, 4, 1] x) => (y) { y = Squeeze(x) }"), tmp_path)


def test_reshape_to_a_list_of_unknown_length_takes_the_declared_rank(tmp_path):
    proto = graph("(float[6] x, int64[K] s) => (float[A, B] y) { y = Reshape(x, s) }")
    check_all(proto, tmp_path, [(noise(6), [2, 3])])
    assert_fails_to_run(tmp_path, x=noise(6), s=np.array([1, 2, 3]))


def test_sequence_with_constant_positions_leaves_no_trace(tmp_path):
    proto = graph("""(float[2] a, float[3, 1] b) => (y, n) {
      s = SequenceConstruct(a, a)
      t = SequenceInsert(s, b, one)
      u = SequenceErase(t, zero)
      o = Optional(u)
      v = OptionalGetElement(o)
      item = SequenceAt(v, zero)
      y = Relu(item)
      n = SequenceLength(v) }""")
    assert set(check_all(proto, tmp_path, [(noise(2), noise(3, 1))])) == {"Parameter", "Const", "ReLU", "Result"}


@pytest.mark.parametrize("axis", [0, 1])
def test_sequence_with_positions_known_at_run_time(tmp_path, axis):
    proto = graph(f"""(float[A, B] a, float[C, D] b, int64 i, int64 j) => (item, whole) {{
      s = SequenceConstruct(a, b)
      negated = Neg(b)
      t = SequenceInsert(s, negated, i)
      item = SequenceAt(t, j)
      u = SequenceErase(t, j)
      whole = ConcatFromSequence<axis = {axis}>(u) }}""")
    a, b = (noise(1, 2), noise(3, 2)) if axis == 0 else (noise(2, 1), noise(2, 3))
    check_all(proto, tmp_path, [(a, b, i, j) for i, j in [(0, 0), (2, 1), (-1, -1)]])


@pytest.mark.parametrize("join", ["axis = 0", "axis = -1", "axis = 1, new_axis = 1"])
def test_sequence_that_a_branch_in_a_loop_appends_to(tmp_path, join):
    proto = graph(f"""(bool[T] keep, float[T, 2, 3] x) => (y, n) {{
      rows = SplitToSequence<keepdims = 0>(x)
      count = SequenceLength(rows)
      empty = SequenceEmpty()
      kept = Loop(count, yes, empty) <body = b (int64 i, bool go, seq(float[2, 3]) s) => (more, seq(float[2, 3]) t) {{
        more = Identity(go)
        c = Gather(keep, i)
        t = If(c) <then_branch = t () => (p) {{ row = SequenceAt(rows, i) p = SequenceInsert(s, row) }},
                   else_branch = e () => (q) {{ q = Identity(s) }}> }}>
      y = ConcatFromSequence<{join}>(kept)
      n = SequenceLength(kept) }}""")
    check_all(proto, tmp_path, [([False, True, False, True], noise(4, 2, 3)), ([True], noise(1, 2, 3))])


@pytest.mark.parametrize(("length", "loops"), [("5", False), ("T", True)])
def test_sequence_map_over_uneven_pieces(tmp_path, length, loops):
    proto = graph(
        f"""(float[3, {length}] x, float[3, 1] z) => (y) {{
          pieces = SplitToSequence<axis = 1>(x, two)
          mapped = SequenceMap(pieces, z) <body = b (float[3, ?] p, float[3, 1] q) => (float[3, ?] r) {{
            soft = Softmax(p)
            r = Add(soft, q) }}>
          y = ConcatFromSequence<axis = 1>(mapped) }}""",
        two=np.int64(2),
    )
    assert ("Loop" in check_all(proto, tmp_path, [(noise(3, 5), noise(3, 1))])) == loops


def test_sequence_as_an_output_is_refused(tmp_path):
    message = refusal(graph("(float[2] x) => (seq(float[2]) y) { y = SequenceConstruct(x) }"), tmp_path)
    assert "'y' is a sequence" in message
    assert "problems" not in message
