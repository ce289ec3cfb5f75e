#include "tests/converter/passes/fixture.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "converter/passes/optimize.hpp"
#include "runtime/executor.hpp"

namespace onnx2ir::test {
namespace {

std::string pass_under_test() {
  const std::string suite = testing::UnitTest::GetInstance()->current_test_suite()->name();
  for (const Pass& pass : all_passes()) {
    if (suite_name(pass.name) == suite) return std::string(pass.name);
  }
  fail("no pass is called like the suite {}", suite);
}

std::string computing_layers(const Graph& graph) {
  std::string text;
  for (const Layer& layer : graph) {
    if (!runtime::needs_kernel(layer)) continue;
    text += fmt::format("{}{}", text.empty() ? "" : " ", layer.op().name());
    for (const Graph* body : layer.op().bodies()) text += " {" + computing_layers(*body) + '}';
  }
  return text;
}

/// Every layer, with its attributes and the types of its inputs.
std::string listing(const Graph& graph) {
  std::string text;
  for_each_layer(graph, [&text](const Layer& layer) {
    text += fmt::format("\n{}{}", layer.op().name(), layer.op().attributes());
    for (const Value input : layer.inputs()) text += ' ' + to_string(input.type());
  });
  return text;
}

Tensors run(const Graph& graph, const Tensors& feed) {
  runtime::Session session;
  return runtime::Executor(graph).run(session, feed);
}

void expect_same_numbers(const Tensor& got, const Tensor& want) {
  ASSERT_EQ(to_string(got.type()), to_string(want.type()));
  const std::vector<double> actual = got.to_doubles();
  const std::vector<double> expected = want.to_doubles();
  for (std::size_t at = 0; at < expected.size(); ++at) {
    if (actual[at] == expected[at]) continue;
    ASSERT_TRUE(std::isfinite(expected[at])) << "element " << at << " was " << expected[at];
    ASSERT_NEAR(actual[at], expected[at], 1e-5 * (1 + std::abs(expected[at]))) << "element " << at;
  }
}

struct Outcome {
  Graph graph;
  std::string listing_before;
  bool pass_acted = false;
};

/// Builds a graph and optimises it, expecting the same numbers before and after.
Outcome optimized(const Build& build, const std::vector<std::string>& disabled) {
  Outcome outcome;
  Sketch sketch(outcome.graph);
  outcome.graph.add_output("y", build(sketch));
  outcome.listing_before = listing(outcome.graph);
  const Tensors want = run(outcome.graph, sketch.feed());

  Optimizer optimizer(disabled);
  optimizer.run(outcome.graph);
  outcome.pass_acted = std::ranges::count(optimizer.counts(), pass_under_test(), &Optimizer::Count::pass) > 0;

  const Tensors got = run(outcome.graph, sketch.feed());
  EXPECT_EQ(got.size(), want.size());
  for (std::size_t index = 0; index < want.size(); ++index) expect_same_numbers(got.at(index), want[index]);
  return outcome;
}

}  // namespace

Value Sketch::input(const Shape& shape) {
  Ints sizes;
  for (const Dim& dim : shape) sizes.push_back(dim.is_static() ? dim.value() : 3);
  feed_.push_back(noise(sizes));
  return graph().add_input(fmt::format("x{}", feed_.size()), {ElementType::f32, shape});
}

Value Sketch::input(const Tensor& fed) {
  feed_.push_back(fed);
  return graph().add_input(fmt::format("x{}", feed_.size()), fed.type());
}

Tensor Sketch::noise(Ints shape) {
  std::vector<float> numbers(static_cast<std::size_t>(element_count(shape)));
  for (float& number : numbers) {
    const float centred = static_cast<float>(random_() % 2001) / 1000 - 1;
    number = centred + std::copysign(0.25F, centred);
  }
  return Tensor::of(std::move(shape), numbers);
}

Graph expect_rewritten(std::string_view layers, const Build& build) {
  Outcome outcome = optimized(build, {});
  EXPECT_TRUE(outcome.pass_acted);
  EXPECT_EQ(computing_layers(outcome.graph), layers);
  EXPECT_NE(listing(optimized(build, {pass_under_test()}).graph), listing(outcome.graph));
  return std::move(outcome.graph);
}

void expect_left_alone(const Build& build) {
  std::vector<std::string> others;
  for (const Pass& pass : all_passes()) others.emplace_back(pass.name);
  std::erase(others, pass_under_test());
  const Outcome alone = optimized(build, others);
  EXPECT_FALSE(alone.pass_acted);
  EXPECT_EQ(listing(alone.graph), alone.listing_before);
  optimized(build, {});
}

std::string suite_name(std::string_view pass) {
  std::string name;
  char previous = '-';
  for (const char letter : pass) {
    if (letter != '-') name += previous == '-' ? static_cast<char>(std::toupper(letter)) : letter;
    previous = letter;
  }
  return name;
}

}  // namespace onnx2ir::test
