// Elementwise layers for releases that have no operation for them.

#include <bit>
#include <cmath>
#include <limits>

#include "converter/rewriting/patterns.hpp"
#include "converter/targets/opset/limits.hpp"
#include "converter/targets/opset/rewrites.hpp"
#include "ir/layers/reduce.hpp"

namespace onnx2ir::opset {
namespace {

using enum ElementType;
using Operation = Eltwise::Operation;
using Function = Activation::Function;

/// 1, 2, 4 and so on, as f32.
Value powers_of_two(Builder& b, std::size_t count) {
  std::vector<float> powers;
  while (powers.size() < count) powers.push_back(std::ldexp(1.0F, static_cast<int>(powers.size())));
  return b.constant(Tensor::of({std::ssize(powers)}, powers));
}

/// Exact, where `power` is a power of two.
Value remainder(Builder& b, Value x, ValueOrNumber power) {
  return b.sub(x, b.mul(b.apply(Function::floor, b.div(x, power)), power));
}

/// The bits that an integer needs in f32, its sign included: all that its type has, or else 24.
std::size_t exact_width(ElementType element) { return std::min<std::size_t>(bit_width(element), 24); }

/// The floats as integers of that type, without the bits that it has no room for.
Value wrapped(Builder& b, Value x, ElementType to) {
  if (bit_width(to) > exact_width(to)) return b.cast(x, to);
  const double lowest = lowest_value(to);
  return b.cast(b.add(remainder(b, b.sub(x, lowest), highest_value(to) - lowest + 1), lowest), to);
}

}  // namespace

/// A mask of low bits is a remainder. Anything else is done bit by bit, along a new last axis.
Values bitwise_by_arithmetic(Builder& b, const Layer& layer) {
  const auto* activation = layer.as<Activation>();
  if (activation != nullptr && activation->is(Function::bitwise_not)) {
    const ElementType element = layer.output().element();
    return {b.sub(is_unsigned(element) && bit_width(element) < 32 ? highest_value(element) : -1, layer.input(0))};
  }
  const auto* op = layer.as<Eltwise>();
  if (op == nullptr || !op->is(Operation::bitwise_and, Operation::bitwise_or, Operation::bitwise_xor)) return {};
  const ElementType element = layer.output().element();
  const std::size_t width = exact_width(element);
  const double mask = single_number(layer.input(1)).value_or(-1);
  if (op->is(Operation::bitwise_and) && mask > 0 && mask < 1 << 24 && layer.input(1).rank() <= layer.input(0).rank() &&
      std::has_single_bit(static_cast<std::uint32_t>(mask) + 1)) {
    return {b.cast(remainder(b, b.cast(layer.input(0), f32), mask + 1), element)};
  }
  // The last of these bits is the sign.
  const Value powers = powers_of_two(b, width + 1);
  const auto bits_of = [&](Value x) {
    return remainder(b, b.apply(Function::floor, b.div(b.unsqueeze(b.cast(x, f32), {-1}), powers)), 2);
  };
  const Value left = bits_of(layer.input(0));
  const Value right = bits_of(layer.input(1));
  const Value bits = op->is(Operation::bitwise_xor)  ? b.apply(Function::abs, b.sub(left, right))
                     : op->is(Operation::bitwise_or) ? b.max(left, right)
                                                     : b.min(left, right);
  const auto count = static_cast<std::int64_t>(width);
  const Value weights = b.concat({b.slice(powers, 0, 0, count), b.mul(b.slice(powers, 0, count, count + 1), -1)});
  return {b.cast(b.reduce(Reduce::Operation::sum, b.mul(bits, weights), {-1}, false), element)};
}

Values shift_by_arithmetic(Builder& b, const Layer& layer) {
  const auto* op = layer.as<Eltwise>();
  if (op == nullptr || !op->is(Operation::shift_left, Operation::shift_right)) return {};
  const ElementType element = layer.output().element();
  const std::size_t width = bit_width(element);
  const Value power = b.gather(powers_of_two(b, width + 1), b.max(b.min(b.cast(layer.input(1), i64), width), 0));
  const Value x = b.cast(layer.input(0), f32);
  return {op->is(Operation::shift_left) ? wrapped(b, b.mul(x, power), element)
                                        : b.cast(b.apply(Function::floor, b.div(x, power)), element)};
}

Values expand_newer_functions(Builder& b, const Layer& layer) {
  const auto* op = layer.as<Activation>();
  if (op == nullptr) return {};
  const Value x = layer.input(0);
  switch (op->function) {
    case Function::softsign: return {b.div(x, b.add(b.apply(Function::abs, x), 1))};
    case Function::is_nan: return {b.logical_not(b.equal(x, x))};
    case Function::is_inf: return {b.equal(b.apply(Function::abs, x), std::numeric_limits<double>::infinity())};
    default: return {};
  }
}

/// The largest double becomes an infinity again in whatever type OpenVINO computes.
Values bound_clamp(Builder& b, const Layer& layer) {
  constexpr double kLargest = std::numeric_limits<double>::max();
  const auto* op = layer.as<Clamp>();
  if (op == nullptr || (std::isfinite(op->low) && std::isfinite(op->high))) return {};
  if (std::isnan(op->low) || std::isnan(op->high)) return {};
  return {b.emit(Clamp{std::clamp(op->low, -kLargest, kLargest), std::clamp(op->high, -kLargest, kLargest)},
                 layer.inputs())};
}

}  // namespace onnx2ir::opset
