#include "ir/layers/control.hpp"

#include "ir/layers/random.hpp"
#include "tests/converter/passes/fixture.hpp"

namespace onnx2ir::test {
namespace {

using enum ElementType;

using Body = std::function<Values(Builder& b, const Values& inputs)>;

std::shared_ptr<Graph> body_of(const Values& operands, const Body& build) {
  auto graph = std::make_shared<Graph>();
  Values inputs;
  for (const Value operand : operands) inputs.push_back(graph->add_input("", operand.type()));
  Builder b(*graph);
  for (const Value output : build(b, inputs)) graph->add_output("", output);
  return graph;
}

/// Gives x + k or else exp(x), and then x * k or else -x.
Values branch(Sketch& b, Value condition, Value x, Value k) {
  const Body then = [](Builder& inner, const Values& in) {
    return Values{inner.add(in[0], in[1]), inner.mul(in[0], in[1])};
  };
  const Body otherwise = [](Builder& inner, const Values& in) {
    return Values{inner.apply(Activation::Function::exp, in[0]), inner.apply(Activation::Function::neg, in[0])};
  };
  return b.emit_all(If{body_of({x, k}, then), body_of({x, k}, otherwise)}, {condition, x, k});
}

/// Adds k to the state at each step, and goes on while the step's number is below `last`. Gives the state and its scan.
Values summing_loop(Sketch& b, Value limit, Value condition, Value state, Value k, double last = 1e6) {
  const Body step = [last](Builder& inner, const Values& in) {
    const Value sum = inner.add(in[1], in[2]);
    return Values{inner.less(in[0], last), sum, sum};
  };
  return b.emit_all(Loop{body_of({limit, state, k}, step), 1}, {limit, condition, state, k});
}

/// Makes the first value an output of the graph, and returns the second.
Value both(Sketch& b, const Values& values) {
  b.graph().add_output("first", values.at(0));
  return values.at(1);
}

Value given(Sketch& b, ElementType element, double number) { return b.input(Tensor::scalar(element, number)); }

TEST(InlineBranches, TakesTheBranchThatAConstantChooses) {
  for (const bool condition : {true, false}) {
    expect_rewritten(condition ? "Eltwise Eltwise" : "Activation Activation", [condition](Sketch& b) {
      return both(b, branch(b, b.scalar(boolean, condition ? 1 : 0), b.input({4}), b.input({4})));
    });
  }
}

TEST(InlineBranches, LeavesAConditionThatIsComputed) {
  expect_left_alone([](Sketch& b) { return both(b, branch(b, given(b, boolean, 1), b.input({4}), b.input({4}))); });
}

TEST(SkipIdleLoops, PassesTheStateOnIfTheLimitIsZero) {
  expect_rewritten("", [](Sketch& b) {
    return both(b, summing_loop(b, b.scalar(i64, 0), given(b, boolean, 1), b.input({4}), b.input({4})));
  });
}

TEST(SkipIdleLoops, PassesTheStateOnIfTheConditionIsFalse) {
  expect_rewritten("", [](Sketch& b) {
    return both(b, summing_loop(b, given(b, i64, 5), b.scalar(boolean, 0), b.input({4}), b.input({4})));
  });
}

TEST(SkipIdleLoops, LeavesALoopOfOneStep) {
  expect_left_alone([](Sketch& b) {
    return both(b, summing_loop(b, b.scalar(i64, 1), b.scalar(boolean, 1), b.input({4}), b.input({4})));
  });
}

Values constant_loop(Sketch& b, double limit, double last = 1e6) {
  return summing_loop(b, b.scalar(i64, limit), b.scalar(boolean, 1), b.weights({4}), b.weights({4}), last);
}

TEST(FoldLoops, RunsUpToTheLimit) {
  const Graph graph = expect_rewritten("", [](Sketch& b) { return both(b, constant_loop(b, 5)); });
  EXPECT_EQ(to_string(last_layer(graph).output().type()), "f32[5,4]");
}

TEST(FoldLoops, RunsUntilTheBodySaysStop) {
  const Graph graph = expect_rewritten("", [](Sketch& b) { return both(b, constant_loop(b, -1, 2)); });
  EXPECT_EQ(to_string(last_layer(graph).output().type()), "f32[3,4]");
}

TEST(FoldLoops, LeavesALongLoop) {
  expect_left_alone([](Sketch& b) { return constant_loop(b, 1500).front(); });
}

TEST(FoldLoops, LeavesAComputedOperand) {
  expect_left_alone([](Sketch& b) {
    return both(b, summing_loop(b, b.scalar(i64, 2), b.scalar(boolean, 1), b.weights({4}), b.input({4})));
  });
}

/// A Loop on constants whose body draws random numbers. It has an operand that it does not read.
Value random_loop(Sketch& b) {
  const Body step = [](Builder& inner, const Values& in) {
    inner.set_origin(std::make_shared<SourceNode>(SourceNode{"noise", "RandomUniform-1"}));
    return Values{inner.scalar(boolean, 1), inner.add(in[1], inner.emit(RandomUniform{7}, {inner.list({4})}))};
  };
  const Value limit = b.scalar(i64, 2);
  const Value state = b.weights({4});
  b.set_origin(std::make_shared<SourceNode>(SourceNode{"repeat", "Loop-16"}));
  return b.emit(Loop{body_of({limit, state, state}, step), 1}, {limit, b.scalar(boolean, 1), state, state});
}

TEST(FoldLoops, LeavesARandomBody) { expect_left_alone(random_loop); }

TEST(TrimBodies, KeepsTheOriginOfALoopThatWouldNotFold) {
  const Graph graph = expect_rewritten("Loop {RandomUniform Eltwise}", random_loop);
  EXPECT_EQ(describe(last_layer(graph)), "node 'repeat' (Loop-16)");
}

TEST(TrimBodies, DropsAnUnusedOutputAndWhatOnlyItNeeded) {
  for (const double condition : {0, 1}) {
    const Graph graph = expect_rewritten("If {Eltwise} {Activation}", [condition](Sketch& b) {
      return branch(b, given(b, boolean, condition), b.input({4}), b.input({4})).back();
    });
    EXPECT_EQ(last_layer(graph).output_count(), 1);
  }
}

TEST(TrimBodies, MovesAConstantInAndDropsAnUnusedScan) {
  const Graph graph = expect_rewritten("Loop {Eltwise Eltwise}", [](Sketch& b) {
    return summing_loop(b, given(b, i64, 3), b.scalar(boolean, 1), b.input({4}), b.weights({4})).front();
  });
  EXPECT_EQ(last_layer(graph).inputs().size(), 3);
  EXPECT_EQ(last_layer(graph).output_count(), 1);
}

TEST(TrimBodies, LeavesAStateThatStartsConstantAndEndsUnused) {
  expect_left_alone([](Sketch& b) {
    return summing_loop(b, given(b, i64, 3), b.scalar(boolean, 1), b.weights({4}), b.input({4})).back();
  });
}

TEST(TrimBodies, LeavesAnOperandThatOneBranchReads) {
  expect_left_alone([](Sketch& b) { return both(b, branch(b, given(b, boolean, 1), b.input({4}), b.input({4}))); });
}

}  // namespace
}  // namespace onnx2ir::test
