// Arithmetic for releases that have no operation for it, or compute it through f32.

#include <bit>
#include <cmath>
#include <limits>

#include <numbers>
#include "converter/rewriting/patterns.hpp"
#include "converter/targets/opset/limits.hpp"
#include "converter/targets/opset/rewrites.hpp"
#include "ir/layers/fourier.hpp"
#include "ir/layers/reduce.hpp"
#include "ir/xml/opset/forms.hpp"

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
Value low_bits(Builder& b, Value x, ElementType to) {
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
  b.keep_precision();
  const double mask = single_number(layer.input(1)).value_or(-1);
  if (op->is(Operation::bitwise_and) && mask > 0 && mask < 1 << 24 && layer.input(1).rank() <= layer.input(0).rank() &&
      std::has_single_bit(static_cast<std::uint32_t>(mask) + 1)) {
    // The first remainder is off by a few periods, but small enough for the second to be exact.
    const Value x = layer.input(0);
    const Value periods = b.cast(b.apply(Function::floor, b.div(b.cast(x, f32), mask + 1)), element);
    const Value rest = is_modest(x) ? x : b.sub(x, b.mul(periods, mask + 1));
    return {b.cast(remainder(b, b.cast(rest, f32), mask + 1), element)};
  }
  if (!std::ranges::all_of(layer.inputs(), is_modest)) return {};
  // The last of these bits is the sign.
  const Value powers = powers_of_two(b, width + 1);
  const auto bits_of = [&](Value x) {
    return remainder(b, b.apply(Function::floor, b.div(b.unsqueeze(b.cast(x, f32), {-1}), powers)), 2);
  };
  const Value left = bits_of(layer.input(0));
  const Value right = bits_of(layer.input(1));
  const Operation extreme = op->is(Operation::bitwise_or) ? Operation::max : Operation::min;
  const Value bits =
      op->is(Operation::bitwise_xor) ? b.apply(Function::abs, b.sub(left, right)) : b.eltwise(extreme, left, right);
  const auto count = static_cast<std::int64_t>(width);
  const Value weights = b.concat({b.slice(powers, 0, 0, count), b.mul(b.slice(powers, 0, count, count + 1), -1)});
  return {b.cast(b.reduce(Reduce::Operation::sum, b.mul(bits, weights), {-1}, false), element)};
}

Values shift_by_arithmetic(Builder& b, const Layer& layer) {
  const auto* op = layer.as<Eltwise>();
  if (op == nullptr || !op->is(Operation::shift_left, Operation::shift_right)) return {};
  const ElementType element = layer.output().element();
  const std::size_t width = bit_width(element);
  b.keep_precision();
  const Value power = b.gather(powers_of_two(b, width + 1), b.max(b.min(b.cast(layer.input(1), i64), width), 0));
  const Value x = b.cast(layer.input(0), f32);
  return {op->is(Operation::shift_left) ? low_bits(b, b.mul(x, power), element)
                                        : b.cast(b.apply(Function::floor, b.div(x, power)), element)};
}

Values expand_softsign(Builder& b, const Layer& layer) {
  if (!is_activation(layer, Function::softsign)) return {};
  return {b.div(layer.input(0), b.add(b.apply(Function::abs, layer.input(0)), 1))};
}

/// The minimum is computed as the negated maximum of the negated operands.
Values take_minimum_with_sign(Builder& b, const Layer& layer) {
  if (!is_eltwise(layer, Operation::min) || !is_unsigned(layer.output().element())) return {};
  const ElementType element = layer.output().element();
  const Value least = b.min(b.cast(layer.input(0), i64), b.cast(layer.input(1), i64));
  return {b.emit(xml::Rearranged{Cast{element}, {layer.output().type()}}, {least})};
}

/// Only whether a difference is zero has to survive the rounding. With two readers, it is not fused into their floats.
Values compare_integers_exactly(Builder& b, const Layer& layer) {
  const auto* op = layer.as<Eltwise>();
  if (op == nullptr || !op->is_comparison() || !std::ranges::all_of(layer.inputs(), may_be_large)) return {};
  const Value x = layer.input(0);
  const Value y = layer.input(1);
  const bool is_symmetric = op->is(Operation::equal, Operation::not_equal);
  const Value excess =
      is_symmetric ? b.sub(x, y) : b.sub(b.max(x, y), op->is(Operation::less, Operation::greater_equal) ? x : y);
  const bool holds_for_equals = op->is(Operation::equal, Operation::less_equal, Operation::greater_equal);
  return {b.emit(
      xml::Rearranged{Eltwise{holds_for_equals ? Operation::equal : Operation::not_equal}, {layer.output().type()}},
      {excess, b.add(excess, excess)})};
}

Values select_by_arithmetic(Builder& b, const Layer& layer) {
  if (!layer.is<Select>() || !may_be_large(layer.output())) return {};
  const Value chosen = b.cast(layer.input(0), layer.output().element());
  return {b.add(layer.input(2), b.mul(chosen, b.sub(layer.input(1), layer.input(2))))};
}

/// Sums the n^2 terms, as OpenVINO does for most lengths.
Values dft_by_products(Builder& b, const Layer& layer) {
  const auto* op = layer.as<Dft>();
  if (op == nullptr || layer.input(0).type().is_static()) return {};
  const ElementType element = layer.output().element();
  const auto axis = static_cast<std::int64_t>(op->axis);
  b.keep_precision();
  const Value x = b.swap_axes(layer.input(0), axis, -2);
  const Value n = b.dim(x, -2);
  const Value steps = b.iota(n);
  const Value phases = b.eltwise(Operation::floor_mod, b.mul(b.unsqueeze(steps, {1}), steps), n);
  const double turn = op->inverse ? 2 * std::numbers::pi : -2 * std::numbers::pi;
  const Value angles = b.mul(b.div(b.cast(phases, element), b.cast(n, element)), turn);
  const Value rotated = b.concat({b.mul(b.slice(x, -1, 1, 2), -1), b.slice(x, -1, 0, 1)}, -1);
  const auto summed = [&](Function part, Value terms) {
    return b.matmul(b.swap_axes(terms, -1, -2), b.apply(part, angles));
  };
  const Value y = b.swap_axes(b.add(summed(Function::cos, x), summed(Function::sin, rotated)), -1, -2);
  return {b.swap_axes(op->inverse ? b.div(y, b.cast(n, element)) : y, axis, -2)};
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

Values compare_booleans_by_logic(Builder& b, const Layer& layer) {
  if (!is_eltwise(layer, Operation::equal) || layer.input(0).element() != ElementType::boolean) return {};
  return {b.logical_not(b.eltwise(Operation::logical_xor, layer.input(0), layer.input(1)))};
}

}  // namespace onnx2ir::opset
