#pragma once

#include <cstdint>

#include "ir/op.hpp"

namespace onnx2ir {

/// (a, b), broadcast against each other.
struct Eltwise {
  static constexpr std::string_view kName = "Eltwise";
  enum class Operation : std::uint8_t {
    sum,
    sub,
    mul,
    div,  ///< Integers round toward zero.
    pow,
    max,
    min,
    mod,        ///< Takes the sign of a.
    floor_mod,  ///< Takes the sign of b.
    prelu,      ///< a where it is positive, else a * b.
    equal,
    not_equal,
    less,
    less_equal,
    greater,
    greater_equal,
    logical_and,
    logical_or,
    logical_xor,
    bitwise_and,
    bitwise_or,
    bitwise_xor,
    shift_left,
    shift_right,
  };
  Operation operation = Operation::sum;

  template <class... Operations>
  bool is(Operations... wanted) const {
    return ((operation == wanted) || ...);
  }
  /// Addition, subtraction, multiplication or division.
  bool is_arithmetic() const;
  bool is_comparison() const;
  bool is_logical() const;
  bool is_bitwise() const;
  Traits traits() const;

  auto fields() const { return std::tie(operation); }
  Types infer(const Operands& in) const;
  std::optional<Shape> propagate(const Operands& in) const;
};

/// (x): a function of each element.
struct Activation {
  static constexpr std::string_view kName = "Activation";
  enum class Function : std::uint8_t {
    // On any number.
    abs,
    neg,
    sign,
    relu,  ///< `alpha` is the slope below zero.
    // On floats.
    sigmoid,
    tanh,
    elu,           ///< alpha * (exp(x) - 1) below zero.
    selu,          ///< beta * elu(x).
    hard_sigmoid,  ///< alpha * x + beta, clamped to [0, 1].
    hard_swish,
    swish,  ///< x * sigmoid(alpha * x).
    mish,
    gelu,
    gelu_tanh,
    softplus,
    softsign,
    exp,
    log,
    sqrt,
    erf,
    floor,
    ceil,
    round,  ///< Halves go to the even neighbour.
    sin,
    cos,
    tan,
    asin,
    acos,
    atan,
    sinh,
    cosh,
    asinh,
    acosh,
    atanh,
    // From floats to booleans.
    is_nan,
    is_inf,
    // On booleans and on integers.
    logical_not,
    bitwise_not,
  };
  Function function = Function::relu;
  float alpha = 0;
  float beta = 0;

  template <class... Functions>
  bool is(Functions... wanted) const {
    return ((function == wanted) || ...);
  }
  Traits traits() const;
  auto fields() const { return std::tie(function, alpha, beta); }
  Types infer(const Operands& in) const;
  std::optional<Shape> propagate(const Operands& in) const;
};

/// (x) -> min(max(x, low), high), on floats.
struct Clamp {
  static constexpr std::string_view kName = "Clamp";
  static Traits traits() { return {.elementwise = true}; }
  double low = 0;
  double high = 0;

  auto fields() const { return std::tie(low, high); }
  Types infer(const Operands& in) const;
};

/// (x [N, C, ...], scale [C], shift [C]) -> x * scale + shift, channel by channel.
struct ScaleShift {
  static constexpr std::string_view kName = "ScaleShift";
  static Traits traits() { return {.keeps_samples_apart = true}; }

  static Types infer(const Operands& in);
};

/// (condition, then, otherwise), all broadcast against each other.
struct Select {
  static constexpr std::string_view kName = "Select";
  static Traits traits() { return {.elementwise = true}; }

  static Types infer(const Operands& in);
  static std::optional<Shape> propagate(const Operands& in);
};

/// (x): floats become integers by truncation, integers wrap round, and anything but zero is true.
struct Cast {
  static constexpr std::string_view kName = "Cast";
  ElementType to = ElementType::f32;

  Traits traits() const { return {.elementwise = true, .stepwise = is_integer(to)}; }
  auto fields() const { return std::tie(to); }
  Types infer(const Operands& in) const;
  std::optional<Shape> propagate(const Operands& in) const;
};

}  // namespace onnx2ir
