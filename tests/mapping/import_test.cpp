#include "mapping/import.hpp"

#include <gtest/gtest.h>

#include "frontends/onnx/load.hpp"
#include "ir/layers/basic.hpp"
#include "ir/layers/normalization.hpp"
#include "mapping/table.hpp"

namespace onnx2ir::mapping {
namespace {

/// A model from x, of shape [2, 3, 4], to y.
Graph import_nodes(std::vector<frontend::Node> nodes, std::vector<frontend::Function> functions = {}) {
  frontend::Model model;
  model.graph.inputs = {{"x", {ElementType::f32, Shape{2, 3, 4}}}};
  model.graph.outputs = {{"y"}};
  model.graph.nodes = std::move(nodes);
  Diagnostics diagnostics;
  Graph graph =
      import_model(frontend::inline_functions({std::move(model), std::move(functions)}), nullptr, diagnostics);
  graph.erase_dead_layers();
  return graph;
}

std::string problems_of(std::vector<frontend::Node> nodes, std::vector<frontend::Function> functions = {}) {
  std::string text;
  for (const Problem& problem : unconverted_nodes(import_nodes(std::move(nodes), std::move(functions)))) {
    text += fmt::format("{} {}: {}\n", problem.node, problem.op, problem.cause);
  }
  return text;
}

/// A line for each layer that computes, bodies included: its type, and the node that it comes from.
std::string origins_in(const Graph& graph) {
  std::string text;
  for_each_layer(graph, [&text](const Layer& layer) {
    if (!layer.is<Input, Output, Constant>()) text += fmt::format("{} from {}\n", layer.op().name(), describe(layer));
  });
  return text;
}

/// A body without inputs that applies one operator to x.
std::shared_ptr<const frontend::Graph> branch(const std::string& name, const std::string& op) {
  return std::make_shared<frontend::Graph>(
      frontend::Graph{.outputs = {{name}}, .nodes = {{name, op, "", 17, {"x"}, {name}}}});
}

std::vector<frontend::Node> choice_between(const std::string& then_op, const std::string& else_op) {
  const std::vector<frontend::Attribute> branches{{"then_branch", branch("yes", then_op)},
                                                  {"else_branch", branch("no", else_op)}};
  return {{"peak", "ReduceMax", "", 17, {"x"}, {"peak"}, {{"keepdims", std::int64_t{0}}}},
          {"test", "IsNaN", "", 17, {"peak"}, {"condition"}},
          {"choice", "If", "", 17, {"condition"}, {"y"}, branches}};
}

/// com.example.Gate, which applies `op` with the call's `slope` as its alpha, by default 0.5.
frontend::Function gate(const std::string& op) {
  const frontend::Node inner{"inner", op, "", 16, {"in"}, {"out"}, {{.name = "alpha", .reference = "slope"}}};
  return {"com.example", "Gate", {{"slope", 0.5F}}, {.inputs = {{"in"}}, .outputs = {{"out"}}, .nodes = {inner}}};
}

TEST(Table, GivesEachOpsetOfAnOperatorAtMostOneRow) {
  const std::vector<Row>& rows = table();
  for (std::size_t index = 0; index < rows.size(); ++index) {
    EXPECT_LE(rows[index].opsets.first, rows[index].opsets.last) << rows[index].op;
    EXPECT_FALSE(rows[index].layers.empty()) << rows[index].op;
    if (index > 0 && rows[index - 1].op == rows[index].op) {
      EXPECT_LT(rows[index - 1].opsets.last, rows[index].opsets.first) << rows[index].op;
    }
  }
}

TEST(Import, TheOpsetDecidesWhatSoftmaxMeans) {
  const auto is_plain = [](std::int64_t opset) {
    const Graph graph = import_nodes({{"", "Softmax", "", opset, {"x"}, {"y"}, {{"axis", std::int64_t{1}}}}});
    return graph.outputs().front()->input(0).made_by<SoftMax>() != nullptr;
  };
  EXPECT_FALSE(is_plain(12));
  EXPECT_TRUE(is_plain(13));
}

TEST(Import, ReportsEveryUnknownOperatorThatIsNeeded) {
  EXPECT_EQ(problems_of({{"first", "Fancy", "", 17, {"x"}, {"a"}},
                         {"between", "Relu", "", 17, {"a"}, {"b"}},
                         {"dead", "Unused", "", 17, {"b"}, {"c"}},
                         {"", "Warp", "com.example", 1, {"b"}, {"y"}}}),
            "first Fancy-17: the operator is not supported\ny com.example.Warp-1: the operator is not supported\n");
}

TEST(Import, RefusesWhatAMappingDidNotRead) {
  EXPECT_EQ(problems_of({{"n", "Relu", "", 17, {"x"}, {"y"}, {{"gain", 2.0F}}}}),
            "n Relu-17: attribute 'gain' is not supported\n");
  EXPECT_EQ(problems_of({{"n", "Relu", "", 17, {"x", "x"}, {"y"}}}), "n Relu-17: input 1 is not supported\n");
  EXPECT_EQ(problems_of({{"n", "Relu", "", 17, {"x"}, {"a", "y"}}}), "n Relu-17: output 1 is not supported\n");
}

TEST(Import, NamesAnAttributeOfTheWrongType) {
  EXPECT_EQ(problems_of({{"n", "Softmax", "", 17, {"x"}, {"y"}, {{"axis", std::string("last")}}}}),
            "n Softmax-17: attribute 'axis' has the wrong type\n");
}

TEST(Import, EveryLayerKnowsTheNodeThatItComesFrom) {
  const Graph graph =
      import_nodes({{"total", "Sum", "", 13, {"x", "x", "x"}, {"a"}}, {"", "Relu", "", 14, {"a"}, {"y"}}});
  EXPECT_EQ(origins_in(graph),
            "Eltwise from node 'total' (Sum-13)\n"
            "Eltwise from node 'total' (Sum-13)\n"
            "Activation from node 'y' (Relu-14)\n");
}

TEST(Import, ABodyAndItsLayersHaveOriginsOfTheirOwn) {
  EXPECT_EQ(origins_in(import_nodes(choice_between("Exp", "Neg"))),
            "Reduce from node 'peak' (ReduceMax-17)\n"
            "Activation from node 'test' (IsNaN-17)\n"
            "If from node 'choice' (If-17)\n"
            "Activation from node 'yes' (Exp-17)\n"
            "Activation from node 'no' (Neg-17)\n");
}

TEST(Import, NamesTheNodeWhoseShapesDoNotFitAndGoesOn) {
  const std::string problems = problems_of({{"product", "MatMul", "", 17, {"x", "x"}, {"a"}},
                                            {"after", "Relu", "", 17, {"a"}, {"b"}},
                                            {"scores", "Softmax", "", 17, {"x"}, {"c"}, {{"axis", std::int64_t{3}}}},
                                            {"sum", "Add", "", 17, {"b", "c"}, {"y"}}});
  EXPECT_TRUE(problems.starts_with("product MatMul-17: ")) << problems;
  EXPECT_NE(problems.find("\nscores Softmax-17: axis 3"), std::string::npos) << problems;
  EXPECT_EQ(std::ranges::count(problems, '\n'), 2) << problems;
}

TEST(Import, NamesANodeInABody) {
  EXPECT_EQ(problems_of(choice_between("Exp", "Fancy")), "no Fancy-17: the operator is not supported\n");
}

TEST(Import, EachCallOfAFunctionHasItsOwnAttributes) {
  const Graph graph = import_nodes({{"given", "Gate", "com.example", 1, {"x"}, {"a"}, {{"slope", 0.25F}}},
                                    {"default", "Gate", "com.example", 1, {"a"}, {"y"}}},
                                   {gate("LeakyRelu")});
  std::vector<float> slopes;
  for (const Layer& layer : graph) {
    if (const auto* activation = layer.as<Activation>()) slopes.push_back(activation->alpha);
  }
  EXPECT_EQ(slopes, (std::vector{0.25F, 0.5F}));
}

TEST(Import, NamesANodeInAFunctionByItsCall) {
  EXPECT_EQ(problems_of({{"call", "Gate", "com.example", 1, {"x"}, {"y"}}}, {gate("Relu")}),
            "call/inner Relu-16: attribute 'alpha' is not supported\n");
}

}  // namespace
}  // namespace onnx2ir::mapping
