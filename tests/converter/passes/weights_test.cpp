// The passes around the layers that have weights.

#include <limits>

#include "ir/layers/convolution.hpp"
#include "ir/layers/matrix.hpp"
#include "ir/layers/slicing.hpp"
#include "tests/converter/passes/fixture.hpp"

namespace onnx2ir::test {
namespace {

Value image(Sketch& b) { return b.input({Dim::unknown_size(), 4, 6, 6}); }
Value feature_rows(Sketch& b) { return b.input({Dim::unknown_size(), 4}); }
Value per_channel(Sketch& b) { return b.weights({4, 1, 1}); }

Value scale_shift(Sketch& b, Value x) {
  const std::int64_t channels = x.dim(1).value();
  return b.emit(ScaleShift{}, {x, b.weights({channels}), b.weights({channels})});
}

Window window_of_three(const Ints& pads_begin = {0, 0}, const Ints& pads_end = {0, 0}) {
  return {{3, 3}, {1, 1}, {1, 1}, pads_begin, pads_end};
}

Window auto_padded() {
  Window window = window_of_three();
  window.auto_pad = Window::AutoPad::same_upper;
  return window;
}

/// Keeps the number of channels, and has no bias.
Value convolve(Sketch& b, Value x, const Window& window = window_of_three()) {
  const std::int64_t channels = x.dim(1).value();
  return b.emit(Convolution{window}, {x, b.weights({channels, channels, 3, 3})});
}

/// From four channels, in two groups, and with a bias.
Value convolve_groups(Sketch& b, Value x, std::int64_t filters) {
  return b.emit(Convolution{window_of_three(), 2}, {x, b.weights({filters, 2, 3, 3}), b.weights({filters})});
}

Value deconvolve(Sketch& b, Value x, std::int64_t groups = 1, std::int64_t filters_per_group = 3) {
  return b.emit(Deconvolution{window_of_three(), groups, {0, 0}}, {x, b.weights({4, filters_per_group, 3, 3})});
}

TEST(FuseBias, GivesALayerABias) {
  expect_rewritten("Convolution", [](Sketch& b) { return b.add(per_channel(b), convolve(b, image(b))); });
  expect_rewritten("Deconvolution", [](Sketch& b) { return b.add(deconvolve(b, image(b)), 2); });
  expect_rewritten("MatMul",
                   [](Sketch& b) { return b.sub(b.matmul(feature_rows(b), b.weights({4, 5})), b.weights({5})); });
}

TEST(FuseBias, JoinsTheBiasThatIsThereAndKeepsTheLayersName) {
  const Graph graph = expect_rewritten("Convolution", [](Sketch& b) {
    b.set_name("conv");
    b.set_origin(std::make_shared<SourceNode>(SourceNode{"conv", "Conv-11"}));
    const Value product = convolve_groups(b, image(b), 4);
    b.set_name("sub");
    b.set_origin(std::make_shared<SourceNode>(SourceNode{"sub", "Sub-14"}));
    return b.sub(product, per_channel(b));
  });
  EXPECT_EQ(last_layer(graph).name(), "conv");
  EXPECT_EQ(describe(last_layer(graph)), "node 'conv' (Conv-11)");
}

TEST(FuseBias, LeavesAnAddendPerRow) {
  expect_left_alone([](Sketch& b) { return b.add(b.matmul(b.input({5, 4}), b.weights({4, 5})), b.weights({5, 1})); });
}

TEST(FuseBias, LeavesAResultThatIsSubtracted) {
  expect_left_alone([](Sketch& b) { return b.sub(per_channel(b), convolve(b, image(b))); });
}

TEST(FuseScaleShift, ScalesTheFiltersOfAConvolution) {
  expect_rewritten("Convolution", [](Sketch& b) { return scale_shift(b, convolve(b, image(b))); });
  expect_rewritten("Convolution", [](Sketch& b) { return scale_shift(b, convolve_groups(b, image(b), 240)); });
}

TEST(FuseScaleShift, ScalesTheFiltersOfADeconvolution) {
  expect_rewritten("Deconvolution", [](Sketch& b) { return scale_shift(b, deconvolve(b, image(b))); });
  expect_rewritten("Deconvolution", [](Sketch& b) { return scale_shift(b, deconvolve(b, image(b), 2, 120)); });
}

TEST(FuseScaleShift, ScalesTheColumnsOfAMatMul) {
  expect_rewritten("MatMul", [](Sketch& b) { return scale_shift(b, b.matmul(feature_rows(b), b.weights({4, 5000}))); });
  expect_rewritten("MatMul", [](Sketch& b) {
    return scale_shift(b, b.emit(MatMul{false, true}, {feature_rows(b), b.weights({5, 4}), b.weights({5})}));
  });
}

TEST(FuseScaleShift, TakesADivisionAndASubtractionOfTheResult) {
  expect_rewritten("Convolution", [](Sketch& b) { return b.div(convolve(b, image(b)), per_channel(b)); });
  expect_rewritten("Convolution", [](Sketch& b) { return b.sub(per_channel(b), convolve(b, image(b))); });
}

TEST(FuseScaleShift, LeavesAResultWithASecondReader) {
  expect_left_alone([](Sketch& b) {
    const Value product = convolve(b, image(b));
    return b.add(scale_shift(b, product), product);
  });
  expect_left_alone([](Sketch& b) {
    const Value product = convolve(b, image(b));
    b.graph().add_output("product", product);
    return scale_shift(b, product);
  });
}

TEST(FuseScaleShift, LeavesLargeWeightsThatAreShared) {
  expect_left_alone([](Sketch& b) {
    const Value weights = b.weights({4, 2000});
    b.graph().add_output("other", b.matmul(feature_rows(b), weights));
    return scale_shift(b, b.matmul(feature_rows(b), weights));
  });
}

TEST(FuseScaleShift, LeavesAFactorAlongAnotherAxis) {
  expect_left_alone([](Sketch& b) { return b.mul(convolve(b, image(b)), b.weights({4})); });
  expect_left_alone([](Sketch& b) { return scale_shift(b, b.matmul(image(b), b.weights({6, 4}))); });
}

TEST(FuseScaleShift, LeavesAFactorThatAddsChannels) {
  expect_left_alone([](Sketch& b) { return b.mul(deconvolve(b, image(b), 1, 1), per_channel(b)); });
}

TEST(FuseScaleShift, LeavesADivisionByTheResult) {
  expect_left_alone([](Sketch& b) { return b.div(per_channel(b), convolve(b, image(b))); });
}

TEST(FuseScaleShift, LeavesAnInfiniteFactor) {
  expect_left_alone([](Sketch& b) { return b.mul(convolve(b, image(b)), std::numeric_limits<double>::infinity()); });
}

TEST(MergeScaleShifts, ComposesArithmeticPerChannel) {
  expect_rewritten("ScaleShift",
                   [](Sketch& b) { return b.div(scale_shift(b, b.sub(image(b), per_channel(b))), per_channel(b)); });
}

TEST(MergeScaleShifts, FillsInAMissingScaleOrShift) {
  expect_rewritten("ScaleShift", [](Sketch& b) { return b.mul(b.mul(image(b), per_channel(b)), 3); });
  expect_rewritten("ScaleShift", [](Sketch& b) { return b.add(b.add(image(b), per_channel(b)), 3); });
}

TEST(MergeScaleShifts, LeavesTwoPlainNumbers) {
  expect_left_alone([](Sketch& b) { return b.add(b.mul(image(b), 2), 3); });
}

TEST(MergeScaleShifts, LeavesIntegers) {
  expect_left_alone([](Sketch& b) {
    const Value k = b.list({3, 4});
    return b.mul(b.div(b.input(Tensor::of<std::int64_t>({2, 2}, {5, 6, 7, 9})), k), k);
  });
}

TEST(FuseInputScale, TurnsAShiftIntoABias) {
  expect_rewritten("Convolution", [](Sketch& b) { return convolve_groups(b, scale_shift(b, image(b)), 6); });
  expect_rewritten("MatMul", [](Sketch& b) { return b.matmul(scale_shift(b, feature_rows(b)), b.weights({4, 2000})); });
  expect_rewritten("MatMul",
                   [](Sketch& b) { return b.matmul(b.add(feature_rows(b), 2), b.weights({5, 4}), false, true); });
}

TEST(FuseInputScale, MovesAFactorPastPadding) {
  expect_rewritten("Convolution", [](Sketch& b) {
    return convolve(b, b.mul(image(b), per_channel(b)), window_of_three({1, 1}, {1, 1}));
  });
  expect_rewritten("Deconvolution", [](Sketch& b) { return deconvolve(b, b.mul(image(b), per_channel(b)), 2); });
}

TEST(FuseInputScale, LeavesAShiftThatSomeWeightsWouldNotSee) {
  for (const Window& window : {window_of_three({0, 0}, {0, 1}), auto_padded()}) {
    expect_left_alone([&window](Sketch& b) { return convolve(b, b.add(image(b), per_channel(b)), window); });
  }
  expect_left_alone([](Sketch& b) { return deconvolve(b, b.add(image(b), per_channel(b))); });
}

TEST(FuseInputScale, LeavesChannelsThatAMatMulDoesNotSumOver) {
  expect_left_alone([](Sketch& b) { return b.matmul(scale_shift(b, b.input({4, 4})), b.weights({4, 4}), true); });
  expect_left_alone([](Sketch& b) { return b.matmul(scale_shift(b, b.input({2, 4, 4})), b.weights({4, 4})); });
}

TEST(FusePad, AddsToTheConvolutionsOwnPads) {
  const Graph graph = expect_rewritten("Convolution", [](Sketch& b) {
    return convolve(b, b.pad(image(b), {0, 0, 1, 2}, {0, 0, 3, 0}), window_of_three({1, 0}, {0, 1}));
  });
  ASSERT_TRUE(last_layer(graph).is<Convolution>());
  EXPECT_EQ(last_layer(graph).as<Convolution>()->window.pads_begin, (Ints{2, 2}));
  EXPECT_EQ(last_layer(graph).as<Convolution>()->window.pads_end, (Ints{3, 1}));
}

TEST(FusePad, LeavesPaddingWithAnythingButZeros) {
  const Ints pads{0, 0, 1, 1};
  expect_left_alone([&pads](Sketch& b) { return convolve(b, b.pad(image(b), pads, pads, 1)); });
  expect_left_alone([&pads](Sketch& b) {
    const Values operands{image(b), b.list(pads), b.list(pads), b.scalar(ElementType::f32, 0)};
    return convolve(b, b.emit(Pad{Pad::Mode::reflect}, operands));
  });
}

TEST(FusePad, LeavesCroppingAndPaddingOfOtherAxes) {
  for (const Ints& pads : {Ints{0, 0, -1, 0}, Ints{0, 1, 0, 0}, Ints{1, 0, 0, 0}}) {
    expect_left_alone([&pads](Sketch& b) { return convolve(b, b.pad(image(b), {0, 0, 0, 0}, pads)); });
  }
}

TEST(FusePad, LeavesAConvolutionThatChoosesItsOwnPads) {
  expect_left_alone([](Sketch& b) { return convolve(b, b.pad(image(b), {0, 0, 1, 1}, {0, 0, 1, 1}), auto_padded()); });
}

/// Looks words up in a table, and multiplies them by a transposed copy of it whose last element is off by `error`.
Value embed_and_project(Sketch& b, float error) {
  constexpr std::int64_t kWords = 300;
  constexpr std::int64_t kWidth = 16;
  const Tensor table = b.noise({kWords, kWidth});
  std::vector<float> copy(table.size());
  for (std::size_t at = 0; at < copy.size(); ++at) copy[at % kWidth * kWords + at / kWidth] = table.values<float>()[at];
  copy.back() += error;
  const Value words = b.gather(b.constant(table), b.input(Tensor::list({7, 299})));
  return b.matmul(words, b.constant(Tensor::of({kWidth, kWords}, copy)));
}

TEST(ShareTiedWeights, ReadsTheTableInPlaceOfItsCopy) {
  const Graph graph = expect_rewritten("Gather MatMul", [](Sketch& b) { return embed_and_project(b, 0); });
  EXPECT_EQ(last_layer(graph).input(1), last_layer(graph).input(0).producer().input(0));
}

TEST(ShareTiedWeights, LeavesACopyThatDiffersInOneElement) {
  expect_left_alone([](Sketch& b) { return embed_and_project(b, 1e-6F); });
}

}  // namespace
}  // namespace onnx2ir::test
