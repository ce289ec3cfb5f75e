#include "ir/graph.hpp"

#include <gtest/gtest.h>

#include "ir/builder.hpp"
#include "ir/layers/convolution.hpp"
#include "ir/layers/reshaping.hpp"
#include "tests/expect.hpp"

namespace onnx2ir {
namespace {

using test::fails_with;

class GraphTest : public testing::Test {
 public:
  Value input(Shape shape) { return graph.add_input("x", {ElementType::f32, std::move(shape)}); }

  Graph graph;
  Builder b{graph};
  Dim batch = Dim::unknown_size();
};

TEST_F(GraphTest, CountsAnOutputAsAUse) {
  const Value y = b.sqrt(input({2}));
  b.sqrt(y);
  EXPECT_TRUE(y.has_one_use());
  graph.add_output("y", y);
  EXPECT_EQ(y.uses().size(), 2);
}

TEST_F(GraphTest, ErasesWhatOnlyADeadLayerNeeded) {
  const Value x = input({2});
  const Value kept = b.sqrt(x);
  graph.add_output("y", kept);
  const Value twice = b.sqrt(kept);
  graph.erase_if_dead(b.add(twice, twice).producer());
  EXPECT_EQ(graph.size(), 3);
  EXPECT_TRUE(kept.has_one_use());
}

TEST_F(GraphTest, ErasesALongChainWithoutRecursion) {
  Value last = input({2});
  for (int step = 0; step < 50'000; ++step) last = b.sqrt(last);
  graph.erase_if_dead(last.producer());
  EXPECT_EQ(graph.size(), 1);
}

TEST_F(GraphTest, FollowsSizesThroughShapeArithmetic) {
  const Value x = input({batch, 6, 4});
  const Value target = b.concat({b.mul(b.dim(x, 0), 2), b.list({-1})});
  EXPECT_EQ(b.reshape(x, target).shape(), (Shape{batch * 2, 12}));
}

TEST_F(GraphTest, KnowsThatASizeIsNotMinusOne) {
  const Value is_placeholder = b.equal(b.shape_of(input({batch, 3})), -1);
  ASSERT_NE(is_placeholder.constant(), nullptr);
  EXPECT_EQ(is_placeholder.constant()->to_ints(), (Ints{0, 0}));
}

TEST_F(GraphTest, ReshapeCopiesAnEmptyAxis) {
  EXPECT_EQ(b.emit(Reshape{true}, {input({0, 2, 3}), b.list({0, -1})}).shape(), (Shape{0, 6}));
  EXPECT_TRUE(fails_with("cannot reshape", [&] { return b.reshape(input({2, 4}), {3, 5}); }));
}

TEST_F(GraphTest, SamePaddingKeepsADynamicSize) {
  Window window = Window::plain({3});
  window.pads_begin = window.pads_end = {1};
  const Value weights = b.constant(Tensor::zeros(ElementType::f32, {5, 2, 3}));
  EXPECT_EQ(b.emit(Convolution{window}, {input({1, 2, batch}), weights}).shape(), (Shape{1, 5, batch}));
}

TEST_F(GraphTest, PoolingDropsAWindowThatStartsInThePadding) {
  const Window window{{2}, {2}, {1}, {1}, {1}};
  const auto length = [&](std::int64_t size) {
    return b.emit(Pooling{Pooling::Method::max, window, true}, {input({1, 1, size})}).dim(2);
  };
  EXPECT_EQ(length(4), 3);
  EXPECT_EQ(length(5), 3);
}

TEST(Op, AttributesTellLayersApart) {
  const auto text = [](float alpha) { return Op(Activation{Activation::Function::elu, alpha}).attributes(); };
  EXPECT_EQ(text(0.1F), text(0.1F));
  EXPECT_NE(text(0.1F), text(0.10000001F));
  EXPECT_EQ(Op(ShapeOf{}).as<Reshape>(), nullptr);
}

}  // namespace
}  // namespace onnx2ir
