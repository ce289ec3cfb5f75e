// Random operators. They keep their distributions, but no two runtimes draw the same numbers.

#include <array>
#include <bit>
#include <numbers>

#include "ir/layers/random.hpp"
#include "mapping/ops/families.hpp"

namespace onnx2ir::mapping {
namespace {

using Function = Activation::Function;

/// FNV-1a, which unlike std::hash is the same everywhere.
std::uint32_t name_hash(const OnnxNode& node) {
  std::uint32_t hash = 2166136261U;
  for (const std::string& name : node.source().outputs) {
    for (const char letter : name) hash = (hash ^ static_cast<unsigned char>(letter)) * 16777619U;
  }
  return hash;
}

Value unit_noise(Builder& b, const OnnxNode& node, Value shape) {
  b.keep_precision();
  const auto* seed = node.find<float>("seed");
  // ONNX leaves a missing seed to the implementation. One from the name keeps nodes apart, and runs repeatable.
  const auto bits = seed != nullptr ? std::bit_cast<std::uint32_t>(*seed) : name_hash(node);
  return b.emit(RandomUniform{std::int64_t{bits} + 1}, {shape});
}

Value uniform(Builder& b, const OnnxNode& node, Value shape) {
  const float low = node.number("low", 0);
  return b.add(b.mul(unit_noise(b, node, shape), node.number("high", 1) - low), low);
}

/// The Box-Muller transform. Both its factors come from one draw, so they are independent whatever the seed.
Value normal(Builder& b, const OnnxNode& node, Value shape) {
  const Value pair = unit_noise(b, node, b.concat({b.list({2}), shape}));
  const auto half = [&](double index) { return b.gather(pair, b.scalar(ElementType::i64, index)); };
  const Value radius = b.sqrt(b.mul(b.apply(Function::log, b.sub(1, half(0))), -2));
  const Value standard = b.mul(radius, b.apply(Function::cos, b.mul(half(1), 2 * std::numbers::pi)));
  return b.add(b.mul(standard, node.number("scale", 1)), node.number("mean", 0));
}

Value as_dtype(Builder& b, const OnnxNode& node, Value x, ElementType fallback) {
  const auto* dtype = node.find<std::int64_t>("dtype");
  return b.cast(x, dtype != nullptr ? frontend::element_type(*dtype) : fallback);
}

using Draw = Value (*)(Builder&, const OnnxNode&, Value shape);

template <Draw Distribution>
Values of_shape(Builder& b, const OnnxNode& node) {
  return {as_dtype(b, node, Distribution(b, node, b.list(node.required<Ints>("shape"))), ElementType::f32)};
}

template <Draw Distribution>
Values like(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  return {as_dtype(b, node, Distribution(b, node, b.shape_of(x)), x.element())};
}

Values bernoulli(Builder& b, const OnnxNode& node) {
  const Value p = node.input(0);
  const Value noise = unit_noise(b, node, b.shape_of(p));
  return {as_dtype(b, node, b.less(noise, b.cast(p, ElementType::f32)), p.element())};
}

/// With Gumbel noise added to the logarithms of their probabilities, each class is the largest that often.
Values multinomial(Builder& b, const OnnxNode& node) {
  const Value logits = b.cast(node.input(0), ElementType::f32);
  require(logits.rank() == 2, "the input has shape {}, but needs rank 2", logits.shape());
  const Value shape = b.concat({b.dim(logits, 0), b.list({node.integer("sample_size", 1)}), b.dim(logits, 1)});
  const Value noise = b.apply(Function::log, b.mul(b.apply(Function::log, unit_noise(b, node, shape)), -1));
  const Value winners = b.emit(ArgMax{2}, {b.sub(b.unsqueeze(logits, {1}), noise)});
  return {as_dtype(b, node, b.squeeze(winners, {2}), ElementType::i32)};
}

}  // namespace

std::span<const Row> random_rows() {
  static constexpr std::array kRows{
      Row{"Bernoulli", {15}, bernoulli, "RandomUniform, Eltwise"},
      Row{"Multinomial", {7}, multinomial, "RandomUniform, ArgMax"},
      Row{"RandomNormal", {1}, of_shape<normal>, "RandomUniform, Activation"},
      Row{"RandomNormalLike", {1}, like<normal>, "RandomUniform, Activation"},
      Row{"RandomUniform", {1}, of_shape<uniform>, "RandomUniform"},
      Row{"RandomUniformLike", {1}, like<uniform>, "RandomUniform"},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
