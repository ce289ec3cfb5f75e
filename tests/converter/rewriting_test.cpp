#include <gtest/gtest.h>

#include "converter/rewriting/constant_folding.hpp"
#include "converter/rewriting/patterns.hpp"
#include "converter/rewriting/rewrite.hpp"
#include "ir/layers/control.hpp"
#include "tests/expect.hpp"

namespace onnx2ir {
namespace {

using Counts = std::vector<std::size_t>;
using Function = Activation::Function;

bool is_sqrt(const Layer& layer) { return layer.is<Activation>() && layer.as<Activation>()->is(Function::sqrt); }

/// Also builds a layer that nothing comes to need.
Values sqrt_as_power(Builder& b, const Layer& layer) {
  b.scalar(ElementType::f32, 7);
  return is_sqrt(layer) ? Values{b.pow(layer.input(0), 0.5)} : Values();
}

Values power_by_logarithm(Builder& b, const Layer& layer) {
  if (!is_eltwise(layer, Eltwise::Operation::pow)) return {};
  return {b.apply(Function::exp, b.mul(b.apply(Function::log, layer.input(0)), layer.input(1)))};
}

/// Each of these two would fire on its own result without end.
Values sqrt_of_positive(Builder& b, const Layer& layer) {
  return is_sqrt(layer) ? Values{b.sqrt(b.max(layer.input(0), 0))} : Values();
}

Values sqrt_of_finite(Builder& b, const Layer& layer) {
  return is_sqrt(layer) ? Values{b.sqrt(b.min(layer.input(0), 1e30))} : Values();
}

Values sqrt_as_wrong_type(Builder& b, const Layer& layer) {
  return is_sqrt(layer) ? Values{b.cast(layer.input(0), ElementType::i32)} : Values();
}

Values sqrt_as_wrong_shape(Builder& b, const Layer& layer) {
  return is_sqrt(layer) ? Values{b.unsqueeze(layer.input(0), {0})} : Values();
}

Values refuse_sqrt(Builder& /*b*/, const Layer& layer) {
  require(!is_sqrt(layer), "there are no roots here");
  return {};
}

/// Makes `graph` give sqrt(x), as a node called `name` would.
void add_root(Graph& graph, const std::string& name) {
  Builder b(graph);
  b.set_name(name);
  b.set_origin(std::make_shared<SourceNode>(SourceNode{name, "Sqrt-13"}));
  const Value root = b.sqrt(graph.add_input("x", {ElementType::f32, Shape{2}}));
  root.set_name(name + "_output");
  graph.add_output("y", root);
}

class Rewriting : public testing::Test {
 public:
  Rewriting() { add_root(graph, "root"); }

  Counts rewrite(const std::vector<Rewrite>& rewrites, RewriteSet once = {}) {
    return rewrite_graph(graph, folding, rewrites, once);
  }

  std::string layers() const {
    std::string text;
    for_each_layer(graph, [&text](const Layer& layer) { text += fmt::format("{} ", layer.op().name()); });
    return text;
  }

  Graph graph;
  ConstantFolding folding{ConstantFolding::Policy::small};
};

TEST_F(Rewriting, ErasesTheOldLayerAndWhatARewriteBuiltInVain) {
  EXPECT_EQ(rewrite({sqrt_as_power}), Counts{1});
  EXPECT_EQ(layers(), "Input Constant Eltwise Output ");
}

TEST_F(Rewriting, TriesTheRewritesOnWhatOneHasAdded) {
  EXPECT_EQ(rewrite({power_by_logarithm, sqrt_as_power}), (Counts{1, 1}));
  EXPECT_EQ(layers(), "Input Constant Activation Eltwise Activation Output ");
}

TEST_F(Rewriting, TheFirstRewriteThatFiresWins) { EXPECT_EQ(rewrite({sqrt_as_power, refuse_sqrt}), (Counts{1, 0})); }

TEST_F(Rewriting, HandsOnNamesAndOrigins) {
  rewrite({sqrt_as_power, power_by_logarithm});
  EXPECT_EQ(graph.outputs().front()->input(0).name(), "root_output");
  std::vector<std::string> names;
  for (const Layer& layer : graph) {
    if (layer.is<Activation, Eltwise>()) names.push_back(layer.name() + " from " + describe(layer));
  }
  EXPECT_EQ(names, std::vector<std::string>(3, "root from node 'root' (Sqrt-13)"));
}

TEST_F(Rewriting, MendsALayerOnceWithEachRewriteThatIsMarkedSo) {
  EXPECT_EQ(rewrite({sqrt_of_positive, sqrt_of_finite}, RewriteSet(0b11)), (Counts{1, 1}));
  EXPECT_EQ(layers(), "Input Constant Eltwise Constant Eltwise Activation Output ");
}

TEST_F(Rewriting, AMendedLayerIsOpenToOtherRewritesAndTheNextLayerToAll) {
  graph.add_output("z", Builder(graph).sqrt(graph.outputs().front()->input(0)));
  EXPECT_EQ(rewrite({sqrt_of_positive, sqrt_as_power}, RewriteSet(0b01)), (Counts{2, 2}));
}

TEST_F(Rewriting, EntersBodies) {
  const If choice{std::make_shared<Graph>(), std::make_shared<Graph>()};
  add_root(*choice.then_body, "then");
  add_root(*choice.else_body, "else");
  const Value condition = graph.add_input("condition", {ElementType::boolean, Shape()});
  graph.add_output("z", Builder(graph).emit(choice, {condition, graph.inputs().front()->output()}));
  EXPECT_EQ(rewrite({sqrt_as_power}), Counts{3});
  const Layer& inner = choice.else_body->outputs().front()->input(0).producer();
  EXPECT_TRUE(is_eltwise(inner, Eltwise::Operation::pow));
  EXPECT_EQ(describe(inner), "node 'else' (Sqrt-13)");
}

TEST_F(Rewriting, AnErrorNamesTheNode) {
  EXPECT_TRUE(test::fails_with("node 'root' (Sqrt-13): there are no roots here", [this] { rewrite({refuse_sqrt}); }));
}

TEST_F(Rewriting, RejectsAReplacementOfAnotherType) { EXPECT_THROW(rewrite({sqrt_as_wrong_type}), std::logic_error); }

TEST_F(Rewriting, RejectsAReplacementOfAnotherShape) { EXPECT_THROW(rewrite({sqrt_as_wrong_shape}), std::logic_error); }

}  // namespace
}  // namespace onnx2ir
