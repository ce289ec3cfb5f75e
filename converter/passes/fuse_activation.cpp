// Finds the functions that exporters write as elementwise arithmetic: GELU, Swish and HardSwish.

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "converter/passes/passes.hpp"
#include "converter/rewriting/patterns.hpp"

namespace onnx2ir::passes {
namespace {

using Function = Activation::Function;
using Operation = Eltwise::Operation;

/// No spelling in use nests its arithmetic deeper than this.
constexpr int kDeepest = 4;

/// A polynomial in a value x, up to x^3, and in a function of it called the gate, up to the first power.
/// Comparing these finds a formula in whatever order its terms and factors are written.
struct Polynomial {
  static constexpr std::size_t kPowers = 4;
  /// The coefficients of 1, x, x^2 and x^3, then of the same times the gate.
  std::array<double, 2 * kPowers> terms{};

  Polynomial plus(const Polynomial& other, double factor) const {
    Polynomial sum = *this;
    for (std::size_t at = 0; at < terms.size(); ++at) sum.terms[at] += other.terms[at] * factor;
    return sum;
  }

  std::optional<Polynomial> times(const Polynomial& other) const {
    Polynomial product;
    for (std::size_t i = 0; i < terms.size(); ++i) {
      for (std::size_t j = 0; j < terms.size(); ++j) {
        if (terms[i] == 0 || other.terms[j] == 0) continue;
        if (i % kPowers + j % kPowers >= kPowers || i + j >= terms.size()) return std::nullopt;
        product.terms[i + j] += terms[i] * other.terms[j];
      }
    }
    return product;
  }
};

constexpr Polynomial kX{{0, 1}};
constexpr Polynomial kGate{{0, 0, 0, 0, 1}};
constexpr Polynomial kXTimesGate{{0, 0, 0, 0, 0, 1}};

/// Constants are rounded to the model's type, and often written with five digits.
bool is_near(double given, double wanted, ElementType element) {
  return std::abs(given - wanted) <= std::abs(wanted) * (bit_width(element) < 32 ? 1e-3 : 2e-5);
}

bool is_near(const std::optional<Polynomial>& given, const Polynomial& wanted, ElementType element) {
  return given && std::ranges::equal(given->terms, wanted.terms,
                                     [element](double a, double b) { return is_near(a, b, element); });
}

bool is_arithmetic(Value value) {
  const auto* eltwise = value.made_by<Eltwise>();
  return eltwise != nullptr && (eltwise->is_arithmetic() || eltwise->is(Operation::pow));
}

/// `gate` may be null.
std::optional<Polynomial> as_polynomial(Value value, Value x, Value gate, int depth = kDeepest) {
  if (value == x) return kX;
  if (value == gate) return kGate;
  if (const std::optional<double> number = single_number(value)) return Polynomial{{*number}};
  if (depth == 0 || !is_arithmetic(value)) return std::nullopt;
  const Layer& layer = value.producer();
  const std::optional<Polynomial> left = as_polynomial(layer.input(0), x, gate, depth - 1);
  const std::optional<Polynomial> right = left ? as_polynomial(layer.input(1), x, gate, depth - 1) : std::nullopt;
  if (!left || !right) return std::nullopt;
  const std::optional<double> number = single_number(layer.input(1));
  switch (layer.as<Eltwise>()->operation) {
    case Operation::sum: return left->plus(*right, 1);
    case Operation::sub: return left->plus(*right, -1);
    case Operation::mul: return left->times(*right);
    case Operation::div: return number ? left->times({{1 / *number}}) : std::nullopt;
    default:
      const std::optional<Polynomial> square = left->times(*left);
      if (number == 2.0) return square;
      return number == 3.0 && square ? square->times(*left) : std::nullopt;
  }
}

/// Appends the computed values in the arithmetic behind `value`.
void collect_operands(Value value, Values& found, int depth = kDeepest) {
  if (depth == 0 || !is_arithmetic(value)) return;
  for (const Value input : value.producer().inputs()) {
    if (input.constant() != nullptr) continue;
    found.push_back(input);
    collect_operands(input, found, depth - 1);
  }
}

/// A function as `outer`, in x and its gate, where the gate takes `inner`.
struct Formula {
  Activation function;
  Polynomial outer;
  Polynomial inner;
};

std::optional<Formula> formula_with(Value gate) {
  constexpr Polynomial kHalfWay{{0, 0.5, 0, 0, 0, 0.5}};
  constexpr double kSlope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  if (const auto* clamp = gate.made_by<Clamp>(); clamp != nullptr && clamp->low == 0 && std::isnormal(clamp->high)) {
    const double high = clamp->high;
    return Formula{{Function::hard_swish}, Polynomial().plus(kXTimesGate, 1 / high), {{high / 2, high / 6}}};
  }
  const auto* activation = gate.made_by<Activation>();
  if (activation == nullptr) return std::nullopt;
  switch (activation->function) {
    case Function::erf: return Formula{{Function::gelu}, kHalfWay, {{0, 1 / std::numbers::sqrt2}}};
    case Function::tanh: return Formula{{Function::gelu_tanh}, kHalfWay, {{0, kSlope, 0, kSlope * 0.044715}}};
    case Function::sigmoid: return Formula{{Function::swish, 1}, kXTimesGate, kX};
    case Function::hard_sigmoid:
      if (activation->beta != 0.5F || activation->alpha == 0) return std::nullopt;
      return Formula{{Function::hard_swish}, kXTimesGate, {{0, 1 / (6.0 * activation->alpha)}}};
    default: return std::nullopt;
  }
}

/// The activation of x that `result` is, if any.
std::optional<Activation> match(Formula formula, Value result, Value x, Value gate) {
  if (x.rank() != result.rank() || !is_near(as_polynomial(result, x, gate), formula.outer, x.element())) return {};
  const std::optional<Polynomial> inner = as_polynomial(gate.producer().input(0), x, {});
  if (formula.function.function == Function::swish && inner && inner->terms[1] > 0) {
    formula.inner.terms[1] = inner->terms[1];
    formula.function.alpha = static_cast<float>(inner->terms[1]);
  }
  return is_near(inner, formula.inner, x.element()) ? std::optional(formula.function) : std::nullopt;
}

}  // namespace

Values fuse_activation(Builder& b, const Layer& layer) {
  if (!layer.is<Eltwise>() || !is_float(layer.output().element()) || !layer.output().type().shape) return {};
  Values operands;
  collect_operands(layer.output(), operands);
  for (const Value gate : operands) {
    const std::optional<Formula> formula = gate.has_one_use() ? formula_with(gate) : std::nullopt;
    if (!formula) continue;
    for (const Value x : operands) {
      if (const std::optional<Activation> found = match(*formula, layer.output(), x, gate))
        return {b.emit(*found, {x})};
    }
  }
  return {};
}

}  // namespace onnx2ir::passes
