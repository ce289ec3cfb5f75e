#include "ir/layers/elementwise.hpp"

#include <algorithm>

namespace onnx2ir {
namespace {

using Operation = Eltwise::Operation;

std::optional<Shape> broadcast_inputs(const Operands& in) {
  Shape shape;
  for (std::size_t index = 0; index < in.size(); ++index) {
    const std::optional<Shape>& next = in.type(index).shape;
    if (!next) return std::nullopt;
    shape = broadcast(shape, *next);
  }
  return shape;
}

/// Applies `compute` to each set of corresponding elements of the inputs' contents.
template <class Compute>
std::optional<Shape> map_contents(const Operands& in, const Compute& compute) {
  std::vector<Shape> lists;
  std::size_t length = 1;
  for (std::size_t index = 0; index < in.size(); ++index) {
    std::optional<Shape> contents = in[index].contents();
    if (!contents) return std::nullopt;
    if (contents->size() != 1) length = contents->size();
    lists.push_back(std::move(*contents));
  }
  Shape result(length);
  Shape arguments(lists.size());
  for (std::size_t at = 0; at < length; ++at) {
    std::ranges::transform(lists, arguments.begin(), [at](const Shape& list) { return list[at % list.size()]; });
    result[at] = compute(arguments);
  }
  return result;
}

Dim truth(bool value) { return value ? 1 : 0; }

Dim is_equal(const Dim& a, const Dim& b) { return a == b || !a.may_equal(b) ? truth(a == b) : Dim::unknown_size(); }

Dim is_less(const Dim& a, const Dim& b) {
  if (a.is_static() && b.is_static()) return truth(a.value() < b.value());
  if (a == b || (a.is_size() && b.is_static() && b.value() <= 0)) return 0;
  return b.is_size() && a.is_static() && a.value() < 0 ? 1 : Dim::unknown_size();
}

Dim negate(const Dim& value) { return is_equal(value, 0); }

Dim remainder(const Dim& a, const Dim& b) {
  if (!a.is_size() || !b.is_size() || b == 0) return Dim::unknown_integer();
  if (a.is_static() && b.is_static()) return a.value() % b.value();
  return a.divide_exactly(b) ? 0 : Dim::derived_size("remainder", {a, b});
}

/// Exporters compute with INT64_MAX as "to the end"; such sums are left to the kernels, where they wrap round.
bool is_huge(const Dim& dim) {
  constexpr std::int64_t kHuge = std::int64_t{1} << 30;
  return dim.is_static() && (dim.value() > kHuge || dim.value() < -kHuge);
}

Dim apply(Operation operation, const Dim& a, const Dim& b) {
  if (Eltwise{operation}.is_arithmetic() && (is_huge(a) || is_huge(b))) return Dim::unknown_integer();
  switch (operation) {
    case Operation::sum: return a + b;
    case Operation::sub: return a - b;
    case Operation::mul: return a * b;
    case Operation::div: return b == 0 ? Dim::unknown_integer() : a / b;
    case Operation::max: return max(a, b);
    case Operation::min: return min(a, b);
    case Operation::mod:
    case Operation::floor_mod: return remainder(a, b);
    case Operation::equal: return is_equal(a, b);
    case Operation::not_equal: return negate(is_equal(a, b));
    case Operation::less: return is_less(a, b);
    case Operation::less_equal: return negate(is_less(b, a));
    case Operation::greater: return is_less(b, a);
    case Operation::greater_equal: return negate(is_less(a, b));
    case Operation::logical_and: return a * b;
    case Operation::logical_or: return negate(negate(a) * negate(b));
    default: return Dim::unknown_integer();
  }
}

}  // namespace

bool Eltwise::is_arithmetic() const { return is(Operation::sum, Operation::sub, Operation::mul, Operation::div); }

bool Eltwise::is_comparison() const {
  using enum Operation;
  return is(equal, not_equal, less, less_equal, greater, greater_equal);
}

bool Eltwise::is_logical() const { return is(Operation::logical_and, Operation::logical_or, Operation::logical_xor); }

bool Eltwise::is_bitwise() const {
  using enum Operation;
  return is(bitwise_and, bitwise_or, bitwise_xor, shift_left, shift_right);
}

Traits Eltwise::traits() const {
  return {.elementwise = true, .stepwise = is_comparison(), .periodic = is(Operation::mod, Operation::floor_mod)};
}

Traits Activation::traits() const {
  using enum Function;
  return {.elementwise = true, .stepwise = is(floor, ceil, round), .periodic = is(sin, cos, tan)};
}

Types Eltwise::infer(const Operands& in) const {
  in.expect_count(2);
  const ElementType element = in.common_element();
  const bool on_booleans = element == ElementType::boolean;
  require(on_booleans == is_logical() || operation == Operation::equal || operation == Operation::not_equal,
          "is not defined on {}", element);
  if (is_bitwise()) in.expect_integers(0);
  return {{is_comparison() ? ElementType::boolean : element, broadcast_inputs(in)}};
}

std::optional<Shape> Eltwise::propagate(const Operands& in) const {
  return map_contents(in, [this](const Shape& pair) { return apply(operation, pair[0], pair[1]); });
}

Types Activation::infer(const Operands& in) const {
  in.expect_count(1);
  const ElementType element = in.element(0);
  require((function == Function::logical_not) == (element == ElementType::boolean), "is not defined on {}", element);
  if (function == Function::bitwise_not) in.expect_integers(0);
  using enum Function;
  if (!is(abs, neg, sign, relu, logical_not, bitwise_not) || alpha != 0) in.float_element();
  const bool is_test = function == Function::is_nan || function == Function::is_inf;
  return {{is_test ? ElementType::boolean : element, in.type(0).shape}};
}

std::optional<Shape> Activation::propagate(const Operands& in) const {
  if (function != Function::logical_not) return std::nullopt;
  return map_contents(in, [](const Shape& one) { return negate(one[0]); });
}

Types Clamp::infer(const Operands& in) const {
  in.expect_count(1);
  in.float_element();
  require(low <= high, "the lower bound {} exceeds the upper bound {}", low, high);
  return {in.type(0)};
}

Types ScaleShift::infer(const Operands& in) {
  in.expect_count(3);
  const ElementType element = in.float_element();
  Shape shape = in.shape(0);
  require(shape.size() >= 2, "the input's shape {} has no channel axis", shape);
  for (const std::size_t index : {1U, 2U}) shape[1] = merge(shape[1], in.shape(index, 1)[0], "channel count");
  return {{element, shape}};
}

Types Select::infer(const Operands& in) {
  in.expect_count(3);
  require(in.element(0) == ElementType::boolean, "the condition is {}, but must be boolean", in.element(0));
  return {{in.common_element(1, 3), broadcast_inputs(in)}};
}

std::optional<Shape> Select::propagate(const Operands& in) {
  return map_contents(in, [](const Shape& three) {
    if (three[0].is_static()) return three[0] == 0 ? three[2] : three[1];
    return three[1] == three[2] ? three[1] : Dim::unknown_integer();
  });
}

Types Cast::infer(const Operands& in) const {
  in.expect_count(1);
  return {{to, in.type(0).shape}};
}

std::optional<Shape> Cast::propagate(const Operands& in) const {
  return map_contents(in, [&](const Shape& one) {
    if (to == ElementType::boolean) return negate(negate(one[0]));
    const bool fits = to == ElementType::i64 || (one[0].is_size() && !is_huge(one[0])) || one[0] == -1;
    return fits ? one[0] : Dim::unknown_integer();
  });
}

}  // namespace onnx2ir
