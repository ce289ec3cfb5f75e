#include <gtest/gtest.h>

#include <atomic>
#include <numeric>

#include "converter/passes/optimize.hpp"
#include "ir/layers/convolution.hpp"

namespace onnx2ir {
namespace {

Tensor counting(Ints shape) {
  std::vector<float> numbers(static_cast<std::size_t>(element_count(shape)));
  std::iota(numbers.begin(), numbers.end(), 1.0F);
  return Tensor::of(std::move(shape), numbers);
}

/// Notes how many of its bytes have been asked for.
class Watched final : public Storage {
 public:
  explicit Watched(const Tensor& source) : Storage(source.byte_size()), source_(source.storage()) {}

  const std::byte* data() const override { return window(0, size())->data(); }
  std::shared_ptr<const Storage> window(std::size_t offset, std::size_t size) const override {
    read_ += size;
    return source_->window(offset, size);
  }
  std::size_t read() const { return read_; }

 private:
  std::shared_ptr<const Storage> source_;
  mutable std::atomic<std::size_t> read_ = 0;
};

class FoldingTest : public testing::Test {
 public:
  /// Optimises a graph that gives `result`, and returns what it gives then.
  Value optimized(Value result) {
    graph.add_output("y", result);
    optimizer.run(graph);
    return graph.outputs().back()->input(0);
  }

  Graph graph;
  Optimizer optimizer;
  Builder b{graph, &optimizer.folding()};
};

TEST_F(FoldingTest, FusingReadsNoWeightsAndAWindowReadsOnlyItsOwn) {
  const Tensor source = counting({64, 128, 1, 1});
  const auto watched = std::make_shared<Watched>(source);
  const Value x = graph.add_input("x", {ElementType::f32, Shape{1, 128, 2, 2}});
  const Value weights = b.constant({ElementType::f32, source.shape(), watched});
  const Value product = b.emit(Convolution{Window::plain({1, 1})}, {x, weights});
  const Value y = optimized(b.emit(ScaleShift{}, {product, b.constant(counting({64})), b.constant(counting({64}))}));

  ASSERT_NE(y.made_by<Convolution>(), nullptr);
  const Tensor* fused = y.producer().input(1).constant();
  ASSERT_NE(fused, nullptr);
  EXPECT_EQ(watched->read(), 0);
  EXPECT_EQ(fused->window(std::size_t{2} * 128, {2}).to_doubles(), (std::vector<double>{257 * 3, 258 * 3}));
  EXPECT_EQ(watched->read(), 128 * sizeof(float));
}

TEST_F(FoldingTest, ADeferredTranspositionHasTheRightElements) {
  const Value y = optimized(b.permute(b.constant(counting({131, 77})), {1, 0}));
  ASSERT_NE(y.constant(), nullptr);
  EXPECT_GT(y.constant()->storage()->pending_steps(), 0);
  const Tensor part = y.constant()->window(100, {9000});
  for (std::size_t at = 0; at < part.size(); ++at) {
    const std::size_t row = (at + 100) / 131;
    const std::size_t column = (at + 100) % 131;
    ASSERT_EQ(part.double_at(at), column * 77 + row + 1) << at;
  }
}

TEST_F(FoldingTest, AThinBandOfATranspositionReadsOnlyItsStrips) {
  const Tensor source = counting({5, 20'000});
  const auto watched = std::make_shared<Watched>(source);
  const Value y = optimized(b.permute(b.constant({ElementType::f32, source.shape(), watched}), {1, 0}));
  ASSERT_NE(y.constant(), nullptr);
  const Tensor band = y.constant()->window(35, {2, 5});
  EXPECT_EQ(band.to_ints(), (Ints{8, 20'008, 40'008, 60'008, 80'008, 9, 20'009, 40'009, 60'009, 80'009}));
  EXPECT_EQ(watched->read(), band.byte_size());
}

TEST_F(FoldingTest, FindingTheExtremesComputesADeferredResultOnce) {
  const Tensor source = counting({50, 40, 60});
  const auto watched = std::make_shared<Watched>(source);
  const Value y = optimized(b.permute(b.constant({ElementType::f32, source.shape(), watched}), {2, 0, 1}));
  ASSERT_NE(y.constant(), nullptr);
  EXPECT_EQ(y.constant()->extremes(), std::pair(1.0, 120'000.0));
  EXPECT_EQ(watched->read(), source.byte_size());
}

TEST_F(FoldingTest, ALongChainOnALargeConstantStaysShallow) {
  Value sum = b.constant(counting({5000}));
  for (int step = 0; step < 200; ++step) sum = b.add(sum, 1);
  const Tensor* result = optimized(sum).constant();
  ASSERT_NE(result, nullptr);
  EXPECT_LE(result->storage()->pending_steps(), 16);
  EXPECT_EQ(result->double_at(4999), 5200);
}

}  // namespace
}  // namespace onnx2ir
