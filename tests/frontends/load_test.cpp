#include "frontends/onnx/load.hpp"

#include <gtest/gtest.h>

#include <cstring>
#include <numeric>

#include "frontends/onnx/encoder.hpp"
#include "frontends/onnx/messages.hpp"
#include "frontends/onnx/sparse.hpp"
#include "tests/expect.hpp"

namespace onnx2ir::frontend {
namespace {

using test::fails_with;

std::vector<float> counting(std::size_t count) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), 1.0F);
  return values;
}

void add_node(proto::GraphProto& graph, const std::vector<std::string>& inputs, const std::string& output) {
  proto::NodeProto& node = *graph.add_node();
  node.set_op_type("Sum");
  for (const std::string& input : inputs) node.add_input(input);
  node.add_output(output);
}

/// Has an input x and an output y, but no nodes yet.
proto::ModelProto shell() {
  proto::ModelProto model;
  model.set_ir_version(8);
  model.add_opset_import()->set_version(17);
  model.mutable_graph()->add_input()->set_name("x");
  model.mutable_graph()->add_output()->set_name("y");
  return model;
}

proto::ModelProto with_weights(bool raw, int count = 1000) {
  proto::ModelProto model = shell();
  add_node(*model.mutable_graph(), {"x", "w"}, "y");
  proto::TensorProto& tensor = *model.mutable_graph()->add_initializer();
  tensor.set_name("w");
  tensor.set_data_type(proto::TensorProto::FLOAT);
  tensor.add_dims(count);
  const std::vector<float> values = counting(count);
  if (raw) {
    tensor.set_raw_data(values.data(), values.size() * sizeof(float));
  } else {
    tensor.mutable_float_data()->Add(values.begin(), values.end());
  }
  return model;
}

Model load(const std::string& bytes) { return load_model(std::make_shared<Buffer>(std::as_bytes(std::span(bytes)))); }
Model load(const proto::ModelProto& model) { return load(model.SerializeAsString()); }

const Tensor& weights_of(const Model& model) { return std::get<Tensor>(model.graph.initializers.at(0).value); }

TEST(Load, LargeWeightsAreViewsIntoTheFile) {
  const test::TemporaryFolder folder;
  constexpr int kCount = 100'000;
  for (const bool raw : {true, false}) {
    const Model model = load_model(folder.write(raw ? "raw" : "list", with_weights(raw, kCount).SerializeAsString()));
    const std::byte* const start = model.encoded->data();
    const std::byte* const weights = weights_of(model).storage()->data();
    EXPECT_GT(weights, start);
    EXPECT_LT(weights, start + model.encoded->size());
    EXPECT_EQ(weights_of(model), Tensor::of({kCount}, counting(kCount)));
  }
}

TEST(Load, WeightsInMemoryAreAlignedWhereverTheyLie) {
  proto::ModelProto source = with_weights(true);
  for (std::size_t shift = 0; shift < 8; ++shift) {
    source.set_producer_name(std::string(shift, '-'));
    const Model model = load(source);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(weights_of(model).values<float>().data()) % alignof(double), 0U);
    EXPECT_EQ(weights_of(model).values<float>().back(), 1000);
  }
}

TEST(Load, AModelInMemoryCannotReachFiles) {
  proto::ModelProto source = with_weights(true);
  proto::TensorProto& tensor = *source.mutable_graph()->mutable_initializer(0);
  tensor.set_data_location(proto::TensorProto::EXTERNAL);
  tensor.add_external_data()->set_key("location");
  tensor.mutable_external_data(0)->set_value("data");
  EXPECT_TRUE(fails_with("in memory", [&] { load(source); }));
}

TEST(Load, AListOfFloatsMayComeInPieces) {
  proto::TensorProto head;
  head.set_data_type(proto::TensorProto::FLOAT);
  head.add_dims(3);
  head.add_float_data(1);
  head.add_float_data(2);
  const std::string unpacked_three("\x25\x00\x00\x40\x40", 5);
  const test::TemporaryFolder folder;
  EXPECT_EQ(load_tensor(folder.write("t.pb", head.SerializeAsString() + unpacked_three)).tensor,
            Tensor::of({3}, counting(3)));
}

TEST(Load, SortingMovesOnlyWhatMustMove) {
  proto::ModelProto source = shell();
  add_node(*source.mutable_graph(), {"x"}, "a");
  add_node(*source.mutable_graph(), {"d"}, "b");
  add_node(*source.mutable_graph(), {"x"}, "c");
  add_node(*source.mutable_graph(), {"x"}, "d");
  add_node(*source.mutable_graph(), {"a", "b", "c"}, "y");
  const Model model = load(source);
  std::string order;
  for (const Node& node : model.graph.nodes) order += node.outputs.front();
  EXPECT_EQ(order, "adbcy");
}

TEST(Load, ALongReversedChainNeedsNoDeepStack) {
  constexpr int kLength = 50'000;
  proto::ModelProto source = shell();
  add_node(*source.mutable_graph(), {"1"}, "y");
  for (int link = 1; link < kLength; ++link)
    add_node(*source.mutable_graph(), {std::to_string(link + 1)}, std::to_string(link));
  add_node(*source.mutable_graph(), {"x"}, std::to_string(kLength));
  const Model model = load(source);
  EXPECT_EQ(model.graph.nodes.front().inputs.front(), "x");
  EXPECT_EQ(model.graph.nodes.back().outputs.front(), "y");
}

TEST(Load, DimensionsWithoutASizeAreSymbolsOfTheirOwn) {
  proto::ModelProto source = with_weights(true);
  auto& shape = *source.mutable_graph()->mutable_input(0)->mutable_type()->mutable_tensor_type()->mutable_shape();
  shape.add_dim()->set_dim_param("n");
  shape.add_dim()->set_dim_param("n");
  shape.add_dim()->set_dim_value(-1);
  shape.add_dim()->set_dim_value(0);
  const ValueInfo input = load(source).graph.inputs.at(0);
  EXPECT_EQ(to_string(*input.type.shape), "[?,?,?,0]");
  EXPECT_NE((*input.type.shape)[0], (*input.type.shape)[1]);
  EXPECT_EQ(input.dim_names, (std::vector<std::string>{"n", "n", "", ""}));
}

TEST(Load, AnyDamagedByteGivesAModelOrAnError) {
  proto::ModelProto source = with_weights(false);
  source.mutable_graph()->mutable_initializer(0)->mutable_float_data()->Truncate(2);
  source.mutable_graph()->mutable_initializer(0)->set_dims(0, 2);
  const std::string sound = source.SerializeAsString();
  std::size_t refused = 0;
  for (std::size_t bit = 0; bit < sound.size() * 8; ++bit) {
    std::string damaged = sound;
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ 1 << bit % 8);
    refused += fails_with("", [&] { load(damaged); }) ? 1 : 0;
  }
  EXPECT_GT(refused, sound.size());
}

TEST(Sparse, EveryWindowMatchesTheDenseTensor) {
  for (const ElementType element : {ElementType::i4, ElementType::f32}) {
    const Tensor sparse = densify(Tensor::from_ints(element, {3}, Ints{-3, 5, 7}), Tensor::list({5, 0, 2}), {2, 3});
    const Tensor dense = Tensor::from_ints(element, {2, 3}, Ints{5, 0, 7, 0, 0, -3});
    for (std::size_t first = 0; first < dense.byte_size(); ++first) {
      const std::size_t size = (dense.byte_size() - first + 1) / 2;
      EXPECT_TRUE(same_bytes(*sparse.storage()->window(first, size), *dense.storage()->window(first, size)));
    }
    EXPECT_EQ(sparse.to_ints(), dense.to_ints());
  }
}

TEST(Encoder, ProtobufReadsNestedPayloadsBack) {
  const Tensor weights = Tensor::of({1000}, counting(1000));
  wire::Encoder tensor;
  tensor.add_payload(proto::TensorProto::kRawDataFieldNumber, weights.storage());
  tensor.add_number(proto::TensorProto::kDimsFieldNumber, -1);
  wire::Encoder graph;
  graph.add_message(proto::GraphProto::kInitializerFieldNumber, tensor);
  graph.add_message(proto::GraphProto::kInitializerFieldNumber, tensor);
  std::string bytes(graph.size(), '\0');
  for (const auto& [offset, piece] : graph.placements())
    std::memcpy(bytes.data() + offset, piece->data(), piece->size());
  proto::GraphProto parsed;
  ASSERT_TRUE(parsed.ParseFromString(bytes));
  EXPECT_EQ(parsed.initializer(1).raw_data(), wire::as_text(weights.bytes()));
  EXPECT_EQ(parsed.initializer(1).dims(0), -1);
}

}  // namespace
}  // namespace onnx2ir::frontend
