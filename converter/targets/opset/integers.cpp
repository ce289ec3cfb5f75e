// OpenVINO's CPU plugin holds integers as i32 or as bytes, and takes some operations on them through f32.

#include <algorithm>
#include <array>

#include "converter/rewriting/patterns.hpp"
#include "converter/targets/opset/limits.hpp"
#include "converter/targets/opset/rewrites.hpp"
#include "ir/index_arithmetic.hpp"
#include "ir/layers/indexing.hpp"
#include "ir/layers/selection.hpp"
#include "ir/xml/opset/forms.hpp"

namespace onnx2ir::opset {
namespace {

using enum ElementType;
using Operation = Eltwise::Operation;
using Function = Activation::Function;

bool is_wide(ElementType element) { return element == i32 || element == i64 || element == u32 || element == u64; }
bool is_narrow(ElementType element) { return is_integer(element) && !is_wide(element) && bit_width(element) >= 8; }

/// The layer as it is, which lowering does not look at again.
Value verbatim(Builder& b, const Op& op, const Values& inputs, const TensorType& type) {
  return b.emit(xml::Rearranged{op, {type}}, inputs);
}

struct Division {
  Value quotient;
  Value remainder;
};

/// The first quotient is off by the rounding to f32. What it leaves is small enough for the second to be exact,
/// but may have either sign.
Division divide_twice(Builder& b, Value x, Value y, const TensorType& type) {
  const Eltwise divide{Operation::div};
  const Value first = verbatim(b, divide, {x, y}, type);
  const Value rest = b.sub(x, b.mul(first, y));
  const Value second = verbatim(b, divide, {rest, y}, type);
  return {b.add(first, second), b.sub(rest, b.mul(second, y))};
}

/// The low bits of x, as the narrow type `to`.
Value wrapped(Builder& b, Value x, ElementType to) {
  const double lowest = lowest_value(to);
  Value bits = b.cast(x, i32);
  if (lowest != 0) bits = b.sub(bits, lowest);
  bits = b.eltwise(Operation::bitwise_and, bits, highest_value(to) - lowest);
  return verbatim(b, Cast{to}, {lowest != 0 ? b.add(bits, lowest) : bits}, {to, x.type().shape});
}

/// CumSum and TopK are exact. The padding is the result for an empty axis.
Value reduce_axis_exactly(Builder& b, Reduce::Operation operation, Value x, std::int64_t axis) {
  const bool is_sum = operation == Reduce::Operation::sum;
  const bool is_min = operation == Reduce::Operation::min;
  if (!x.dim(axis).is_static()) {
    const double extreme = is_min ? highest_value(i32) : std::max(lowest_value(x.element()), lowest_value(i32));
    const Value filler = b.filled(x.element(), is_sum ? 0 : extreme, shape_with(b, x, axis, b.list({1})));
    x = b.concat({x, filler}, axis);
  }
  if (!is_sum) return b.emit(TopK{static_cast<std::size_t>(axis), is_min}, {x, b.scalar(i64, 1)});
  // Not a Slice, whose size on a dynamic axis a reader could not know.
  return b.gather(b.emit(CumSum{.reverse = true}, {x, b.scalar(i64, static_cast<double>(axis))}), b.list({0}), axis);
}

/// Whether a condition is a test of floats, or at most `depth` logical operations away from one.
bool tests_floats(Value condition, int depth) {
  const Layer& producer = condition.producer();
  if (producer.as<Eltwise>() == nullptr && producer.as<Activation>() == nullptr) return false;
  return std::ranges::any_of(producer.inputs(), [depth](Value input) {
    return is_float(input.element()) || (input.element() == boolean && depth > 0 && tests_floats(input, depth - 1));
  });
}

}  // namespace

/// The plugin would fuse the test and the Select into one loop over floats. A Cast keeps them apart.
Values select_integers_exactly(Builder& b, const Layer& layer) {
  if (layer.as<Select>() == nullptr || !is_wide(layer.output().element()) || !tests_floats(layer.input(0), 4))
    return {};
  if (!may_be_large(layer.output())) return {};
  return {b.select(b.less(0, b.cast(layer.input(0), i32)), layer.input(1), layer.input(2))};
}

Values divide_integers_exactly(Builder& b, const Layer& layer) {
  const bool wants_quotient = is_eltwise(layer, Operation::div);
  const bool follows_divisor = is_eltwise(layer, Operation::floor_mod);
  if (!wants_quotient && !follows_divisor && !is_eltwise(layer, Operation::mod)) return {};
  if (layer.output().element() == u64 || !may_be_large(layer.input(0))) return {};
  const ElementType element = layer.output().element();
  const ElementType working = element == i32 ? i32 : i64;

  const Value x = b.cast(layer.input(0), working);
  const Value y = b.cast(layer.input(1), working);
  const auto [quotient, remainder] = divide_twice(b, x, y, {working, layer.output().type().shape});
  const Value wanted_sign = b.apply(Function::sign, follows_divisor ? y : x);
  const Value is_overshot = b.less(b.mul(b.apply(Function::sign, remainder), wanted_sign), 0);
  const Value step = b.select(is_overshot, b.mul(wanted_sign, b.apply(Function::sign, y)), 0);
  return {b.cast(wants_quotient ? b.sub(quotient, step) : b.add(remainder, b.mul(step, y)), element)};
}

Values reduce_integers_exactly(Builder& b, const Layer& layer) {
  using enum Reduce::Operation;
  const auto* source = layer.as<Reduce>();
  if (source == nullptr || source->operation == prod || source->operation == l2) return {};
  const std::optional<Ints> listed = constant_ints(layer.input(1));
  if (!listed || layer.input(0).shape().element_count() == 0 || !may_be_large(layer.input(0))) return {};
  Value x = layer.input(0);
  const Ints axes = normalize_axes(*listed, x.rank());
  if (source->operation == l1) x = b.apply(Function::abs, x);
  const bool is_extreme = source->operation == max || source->operation == min;
  for (const std::int64_t axis : axes) x = reduce_axis_exactly(b, is_extreme ? source->operation : sum, x, axis);
  if (source->operation == mean) x = b.div(x, b.cast(b.dim_product(layer.input(0), axes), x.element()));
  return {source->keep_dims ? x : b.squeeze(x, axes)};
}

Values expand_integer_functions(Builder& b, const Layer& layer) {
  const auto* activation = layer.as<Activation>();
  if (activation != nullptr && activation->function == Function::relu && is_integer(layer.input(0).element())) {
    return {b.max(layer.input(0), 0)};
  }
  if (!is_eltwise(layer, Operation::pow) || !is_integer(layer.input(0).element()) || !is_small_power(layer)) return {};
  Value product = layer.input(0);
  for (std::int64_t left = layer.input(1).constant()->int_at(0); left > 1; --left) {
    product = b.mul(product, layer.input(0));
  }
  return {product};
}

/// Bytes would saturate or round their quotients, and 16-bit integers would keep the bits that they should lose.
Values wrap_narrow_integers(Builder& b, const Layer& layer) {
  if (layer.output_count() != 1 || !is_narrow(layer.output().element())) return {};
  const ElementType element = layer.output().element();
  if (layer.as<Cast>() != nullptr) {
    const Value x = layer.input(0);
    const bool may_wrap = is_integer(x.element()) && !converts_exactly(x.element(), element) && x.constant() == nullptr;
    return may_wrap ? Values{wrapped(b, x, element)} : Values();
  }
  constexpr std::array kAffected{Operation::sum, Operation::sub, Operation::mul, Operation::div, Operation::shift_left};
  const auto* activation = layer.as<Activation>();
  const bool is_affected =
      activation != nullptr
          ? activation->function == Function::neg || activation->function == Function::abs ||
                activation->function == Function::bitwise_not
          : std::ranges::any_of(kAffected, [&layer](Operation one) { return is_eltwise(layer, one); });
  if (!is_affected) return {};
  Values inputs;
  for (const Value input : layer.inputs()) inputs.push_back(b.cast(input, i32));
  return {wrapped(b, b.emit(layer.op(), inputs), element)};
}

}  // namespace onnx2ir::opset
