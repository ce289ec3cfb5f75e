// The passes that find one layer in the arithmetic that exporters write for it.

#include <limits>
#include <numbers>

#include "ir/layers/attention.hpp"
#include "ir/layers/normalization.hpp"
#include "tests/converter/passes/fixture.hpp"

namespace onnx2ir::test {
namespace {

using Function = Activation::Function;

constexpr double kTanhSlope = 0.79788456;

Value tokens(Sketch& b) { return b.input({Dim::unknown_size(), 4, 8}); }

void expect_activation(const Activation& wanted, const Build& build) {
  const Graph graph = expect_rewritten("Activation", build);
  EXPECT_EQ(last_layer(graph).op().attributes(), Op(wanted).attributes());
}

Value erf_gelu(Sketch& b, double divisor, double factor) {
  const Value x = tokens(b);
  return b.mul(b.mul(x, b.add(b.apply(Function::erf, b.div(x, divisor)), 1)), factor);
}

Value tanh_gelu(Sketch& b, double power, double factor) {
  const Value x = tokens(b);
  const Value gate = b.apply(Function::tanh, b.mul(b.add(x, b.mul(b.pow(x, power), factor)), kTanhSlope));
  return b.mul(b.mul(x, 0.5), b.add(gate, 1));
}

Value clamped_swish(Sketch& b, double shift, double low) {
  const Value x = b.input(Tensor::of<float>({6}, {-4, -2.5F, -1, 0.5F, 2.5F, 4}));
  return b.div(b.mul(x, b.emit(Clamp{low, 6}, {b.add(x, shift)})), 6);
}

Value gated(Sketch& b, const Activation& gate) {
  const Value x = tokens(b);
  return b.mul(b.emit(gate, {x}), x);
}

TEST(FuseActivation, FindsGelu) {
  expect_activation({Function::gelu}, [](Sketch& b) { return erf_gelu(b, std::numbers::sqrt2, 0.5); });
}

TEST(FuseActivation, FindsGeluByTanhHoweverItIsFactored) {
  expect_activation({Function::gelu_tanh}, [](Sketch& b) { return tanh_gelu(b, 3, 0.044715); });
  expect_activation({Function::gelu_tanh}, [](Sketch& b) {
    const Value x = tokens(b);
    const Value inner = b.mul(b.mul(x, kTanhSlope), b.add(1, b.mul(b.mul(0.044715, x), x)));
    return b.mul(x, b.mul(0.5, b.add(1, b.apply(Function::tanh, inner))));
  });
}

TEST(FuseActivation, FindsSwishAndItsSlope) {
  expect_activation({Function::swish, 1}, [](Sketch& b) { return gated(b, {Function::sigmoid}); });
  expect_activation({Function::swish, 1.702F}, [](Sketch& b) {
    const Value x = tokens(b);
    return b.mul(x, b.apply(Function::sigmoid, b.mul(x, 1.702)));
  });
}

TEST(FuseActivation, FindsHardSwish) {
  expect_activation({Function::hard_swish}, [](Sketch& b) { return clamped_swish(b, 3, 0); });
  expect_activation({Function::hard_swish},
                    [](Sketch& b) { return gated(b, {Function::hard_sigmoid, 1.0F / 6, 0.5F}); });
}

TEST(FuseActivation, LeavesOtherNumbers) {
  expect_left_alone([](Sketch& b) { return erf_gelu(b, 1.41, 0.5); });
  expect_left_alone([](Sketch& b) { return erf_gelu(b, std::numbers::sqrt2, 2); });
  expect_left_alone([](Sketch& b) { return tanh_gelu(b, 2, 0.044715); });
  expect_left_alone([](Sketch& b) { return tanh_gelu(b, 3, 0.04); });
  expect_left_alone([](Sketch& b) { return clamped_swish(b, 2, 0); });
  expect_left_alone([](Sketch& b) { return clamped_swish(b, 3, 1); });
  expect_left_alone([](Sketch& b) { return gated(b, {Function::hard_sigmoid, 0.2F, 0.5F}); });
}

TEST(FuseActivation, LeavesAGateOnAnotherValue) {
  expect_left_alone([](Sketch& b) { return b.mul(tokens(b), b.apply(Function::sigmoid, tokens(b))); });
  expect_left_alone([](Sketch& b) {
    const Value x = tokens(b);
    return b.mul(x, b.apply(Function::sigmoid, b.add(x, 3)));
  });
}

Value mean(Sketch& b, Value x, std::int64_t axis = 2) { return b.reduce(Reduce::Operation::mean, x, {axis}); }

Value centred(Sketch& b, std::int64_t axis = 2) {
  const Value x = tokens(b);
  return b.sub(x, mean(b, x, axis));
}

Value spread(Sketch& b, Value x, std::int64_t axis = 2) { return b.add(mean(b, b.pow(x, 2), axis), 0.01); }
Value normalized(Sketch& b, Value x, std::int64_t axis = 2) { return b.div(x, b.sqrt(spread(b, x, axis))); }

TEST(FuseLayerNorm, FindsTheAxisAndTheEpsilon) {
  for (const std::int64_t axis : {1, 2}) {
    const Graph graph = expect_rewritten("MVN", [axis](Sketch& b) { return normalized(b, centred(b, axis), axis); });
    EXPECT_EQ(last_layer(graph).op().attributes(), Op(Mvn{{axis}, 0.01F}).attributes());
  }
}

TEST(FuseLayerNorm, FindsOtherSpellingsOfThePowers) {
  expect_rewritten("MVN", [](Sketch& b) {
    const Value x = centred(b);
    return b.mul(b.div(1, b.sqrt(b.add(0.01, mean(b, b.mul(x, x))))), x);
  });
  expect_rewritten("MVN", [](Sketch& b) {
    const Value x = centred(b);
    return b.mul(x, b.pow(spread(b, x), -0.5));
  });
}

TEST(FuseLayerNorm, LeavesAVarianceOverAnotherAxisOrValue) {
  expect_left_alone([](Sketch& b) { return normalized(b, centred(b, 2), 1); });
  expect_left_alone([](Sketch& b) {
    const Value x = tokens(b);
    return b.div(b.sub(x, mean(b, x)), b.sqrt(spread(b, x)));
  });
}

TEST(FuseLayerNorm, LeavesADifferenceThatDoesNotCentre) {
  expect_left_alone([](Sketch& b) { return normalized(b, b.sub(b.input({4, 4, 8}), mean(b, b.input({4, 4, 8})))); });
  expect_left_alone([](Sketch& b) {
    const Value x = tokens(b);
    return normalized(b, b.sub(mean(b, x), x));
  });
}

TEST(FuseLayerNorm, LeavesAnEpsilonOutsideTheRoot) {
  expect_left_alone([](Sketch& b) {
    const Value x = centred(b);
    return b.div(x, b.add(b.sqrt(mean(b, b.pow(x, 2))), 0.01));
  });
}

constexpr double kLowest = std::numeric_limits<float>::lowest();

/// [batch 2, heads 2, queries 3, keys 5].
Value scores(Sketch& b) { return b.div(b.matmul(b.input({2, 2, 3, 4}), b.swap_axes(b.input({2, 2, 5, 4}), 2, 3)), 4); }

/// The first sample sees no key.
Value visible(Sketch& b) {
  return b.input(Tensor::from_ints(ElementType::boolean, {2, 1, 1, 5}, Ints{0, 0, 0, 0, 0, 1, 0, 1, 1, 0}));
}

Value softmax(Sketch& b, Value x) { return b.emit(SoftMax{3}, {x}); }
Value weigh_values(Sketch& b, Value weights) { return b.matmul(weights, b.input({2, 2, 5, 3})); }

Value without_nans(Sketch& b, Value weights, double instead) {
  return b.select(b.apply(Function::is_nan, weights), instead, weights);
}

TEST(FuseAttention, CollectsTheFactorsOfAllOperands) {
  const Graph graph = expect_rewritten("Attention", [](Sketch& b) {
    const Value product = b.matmul(b.mul(b.input({2, 2, 3, 4}), 0.5), b.mul(3, b.input({2, 2, 5, 4})), false, true);
    return weigh_values(b, softmax(b, b.div(product, 4)));
  });
  EXPECT_EQ(last_layer(graph).op().attributes(), Op(Attention{0.375F}).attributes());
}

TEST(FuseAttention, FindsKeysThatAreTransposedWithTheirBatchFlattened) {
  expect_rewritten("Attention", [](Sketch& b) {
    const Value flat = b.swap_axes(b.reshape(b.input({2, 2, 5, 4}), {4, 5, 4}), 1, 2);
    return weigh_values(b, softmax(b, b.matmul(b.input({2, 2, 3, 4}), b.reshape(flat, {2, 2, 4, 5}))));
  });
}

TEST(FuseAttention, TakesAnAddedMask) {
  const Graph graph = expect_rewritten(
      "Attention", [](Sketch& b) { return weigh_values(b, softmax(b, b.add(b.input({2, 2, 3, 5}), scores(b)))); });
  EXPECT_EQ(last_layer(graph).inputs().size(), 4);
}

TEST(FuseAttention, TurnsAFilledMaskIntoAnAddedOne) {
  expect_rewritten("Select Attention",
                   [](Sketch& b) { return weigh_values(b, softmax(b, b.select(visible(b), scores(b), kLowest))); });
}

TEST(FuseAttention, KeepsTheZerosOfAQueryThatSeesNoKey) {
  expect_rewritten("Select Attention Eltwise Reduce Select", [](Sketch& b) {
    return weigh_values(b, without_nans(b, softmax(b, b.select(visible(b), scores(b), kMasked)), 0));
  });
}

TEST(FuseAttention, LeavesAFillThatAScoreWouldChange) {
  expect_left_alone([](Sketch& b) { return weigh_values(b, softmax(b, b.select(visible(b), scores(b), -100))); });
}

TEST(FuseAttention, LeavesWeightsThatAreAnOutput) {
  expect_left_alone([](Sketch& b) {
    const Value weights = softmax(b, scores(b));
    b.graph().add_output("weights", weights);
    return weigh_values(b, weights);
  });
}

TEST(FuseAttention, LeavesAnotherSoftMax) {
  for (const SoftMax& layer : {SoftMax{2}, SoftMax{3, true}}) {
    expect_left_alone([&layer](Sketch& b) { return weigh_values(b, b.emit(layer, {scores(b)})); });
  }
}

TEST(FuseAttention, LeavesAFactorOnTheMask) {
  expect_left_alone(
      [](Sketch& b) { return weigh_values(b, softmax(b, b.mul(b.add(scores(b), b.input({2, 2, 3, 5})), 0.5))); });
}

TEST(FuseAttention, LeavesAGuardThatGivesAnythingButZeros) {
  expect_left_alone([](Sketch& b) { return weigh_values(b, without_nans(b, softmax(b, scores(b)), 0.5)); });
}

}  // namespace
}  // namespace onnx2ir::test
