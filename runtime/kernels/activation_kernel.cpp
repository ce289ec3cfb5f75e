#include <algorithm>
#include <numbers>

#include "ir/layers/elementwise.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

using Function = Activation::Function;

template <class T, class Map>
void apply(const Tensor& x, Tensor& y, const Map& map) {
  const std::span in = x.values<T>();
  std::transform(in.begin(), in.end(), y.writable<decltype(map(T{}))>().begin(), map);
}

template <class T>
T sigmoid(T x) {
  // With an exponent that is never positive, tiny results do not become zero through an overflow.
  const T small = std::exp(-std::fabs(x));
  return (x < 0 ? small : 1) / (1 + small);
}

template <class T>
T softplus(T x) {
  return std::max(x, T{}) + std::log1p(std::exp(-std::fabs(x)));
}

template <class T>
T unit_clamp(T x) {
  return std::min(std::max(x, T{}), T{1});
}

template <class T>
T gelu_tanh(T x) {
  constexpr T kScale = std::numbers::sqrt2_v<T> * std::numbers::inv_sqrtpi_v<T>;
  return x * sigmoid(2 * kScale * (x + static_cast<T>(0.044715) * x * x * x));
}

template <class T>
T sign(T x) {
  if (is_negative(x)) return static_cast<T>(-1);
  return x > 0 ? 1 : x;
}

/// The functions that call the C library gain nothing from a loop of their own.
template <class T>
auto library_function(Function function) -> T (*)(T) {
  switch (function) {
    case Function::tanh: return [](T x) { return std::tanh(x); };
    case Function::mish: return [](T x) { return x * std::tanh(softplus(x)); };
    case Function::gelu: return [](T x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2_v<T>); };
    case Function::gelu_tanh: return gelu_tanh<T>;
    case Function::sigmoid: return sigmoid<T>;
    case Function::softplus: return softplus<T>;
    case Function::exp: return [](T x) { return std::exp(x); };
    case Function::log: return [](T x) { return std::log(x); };
    case Function::sqrt: return [](T x) { return std::sqrt(x); };
    case Function::erf: return [](T x) { return std::erf(x); };
    case Function::floor: return [](T x) { return std::floor(x); };
    case Function::ceil: return [](T x) { return std::ceil(x); };
    case Function::round: return [](T x) { return std::nearbyint(x); };
    case Function::sin: return [](T x) { return std::sin(x); };
    case Function::cos: return [](T x) { return std::cos(x); };
    case Function::tan: return [](T x) { return std::tan(x); };
    case Function::asin: return [](T x) { return std::asin(x); };
    case Function::acos: return [](T x) { return std::acos(x); };
    case Function::atan: return [](T x) { return std::atan(x); };
    case Function::sinh: return [](T x) { return std::sinh(x); };
    case Function::cosh: return [](T x) { return std::cosh(x); };
    case Function::asinh: return [](T x) { return std::asinh(x); };
    case Function::acosh: return [](T x) { return std::acosh(x); };
    case Function::atanh: return [](T x) { return std::atanh(x); };
    default: fail("has an unknown function");
  }
}

template <class T>
void activate_floats(const Activation& layer, const Tensor& input, Tensor& y) {
  const T alpha = layer.alpha;
  const T beta = layer.beta;
  const auto each = [&](const auto& map) { apply<T>(input, y, map); };
  const auto elu = [alpha](T x) { return x < 0 ? alpha * std::expm1(x) : x; };
  switch (layer.function) {
    case Function::relu: return each([alpha](T x) { return x < 0 ? alpha * x : x; });
    case Function::elu: return each(elu);
    case Function::selu: return each([=](T x) { return beta * elu(x); });
    case Function::hard_sigmoid: return each([=](T x) { return unit_clamp(alpha * x + beta); });
    case Function::hard_swish: return each([](T x) { return x * unit_clamp((x + 3) / 6); });
    case Function::swish: return each([alpha](T x) { return x * sigmoid(alpha * x); });
    case Function::softsign: return each([](T x) { return x / (1 + std::fabs(x)); });
    case Function::is_nan: return each([](T x) { return std::isnan(x); });
    case Function::is_inf: return each([](T x) { return std::isinf(x); });
    default: return each(library_function<T>(layer.function));
  }
}

template <class T>
void activate(const Activation& layer, const Tensor& input, Tensor& y) {
  const auto each = [&](const auto& map) { apply<T>(input, y, map); };
  const Function function = layer.function;
  if (function == Function::abs) return each([](T x) { return magnitude(x); });
  if (function == Function::neg) return each([](T x) { return times(x, static_cast<T>(-1)); });
  if (function == Function::sign) return each(sign<T>);
  if (function == Function::relu && layer.alpha == 0) return each([](T x) { return is_negative(x) ? T{} : x; });
  if constexpr (std::is_floating_point_v<T>) {
    activate_floats<T>(layer, input, y);
  } else if (function == Function::logical_not) {
    each([](T x) { return x == 0; });
  } else {
    require(function == Function::bitwise_not, "is not defined on integers");
    each([](T x) { return ~x; });
  }
}

Tensors compute(const Activation& layer, const Call& call) {
  Tensor y = call.allocate_output();
  with_number(call[0].element(), [&]<class T>(T) { activate<T>(layer, call[0], y); });
  return {y};
}

}  // namespace

extern const Kernel activation_kernel = kernel_of<Activation, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
