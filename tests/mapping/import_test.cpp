#include "mapping/import.hpp"

#include <gtest/gtest.h>

#include "ir/layers/normalization.hpp"
#include "mapping/table.hpp"

namespace onnx2ir::mapping {
namespace {

/// A model from x, of shape [2, 3, 4], to y.
Graph import_nodes(std::vector<frontend::Node> nodes) {
  frontend::Model model;
  model.graph.inputs = {{"x", {ElementType::f32, Shape{2, 3, 4}}}};
  model.graph.outputs = {{"y"}};
  model.graph.nodes = std::move(nodes);
  Diagnostics diagnostics;
  Graph graph = import_model(model, nullptr, diagnostics);
  graph.erase_dead_layers();
  return graph;
}

std::string problems_of(std::vector<frontend::Node> nodes) {
  std::string text;
  for (const Problem& problem : unconverted_nodes(import_nodes(std::move(nodes)))) {
    text += fmt::format("{} {}: {}\n", problem.node, problem.op, problem.cause);
  }
  return text;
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

}  // namespace
}  // namespace onnx2ir::mapping
