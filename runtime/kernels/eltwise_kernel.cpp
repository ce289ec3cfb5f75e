#include "ir/layers/elementwise.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/helpers/strides.hpp"
#include "runtime/helpers/vector.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

using Operation = Eltwise::Operation;

template <class T>
T quotient(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    require(b != 0, "an integer is divided by zero");
    if (is_negative(b) && b == static_cast<T>(-1)) return minus(T{}, a);
  }
  return a / b;
}

template <class T>
T truncated_remainder(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return minus(a, times(quotient(a, b), b));
  } else {
    return std::fmod(a, b);
  }
}

template <class T>
T floored_remainder(T a, T b) {
  const T rest = truncated_remainder(a, b);
  return rest != 0 && is_negative(rest) != is_negative(b) ? rest + b : rest;
}

template <class T>
T power(T base, T exponent) {
  if constexpr (std::is_integral_v<T>) {
    if (is_negative(exponent)) base = quotient(T{1}, base);
    T result = 1;
    for (auto bits = static_cast<std::uint64_t>(magnitude(exponent)); bits != 0; bits >>= 1U) {
      if ((bits & 1U) != 0) result = times(result, base);
      base = times(base, base);
    }
    return result;
  } else {
    return exponent == 2 ? base * base : std::pow(base, exponent);
  }
}

template <class T>
T shifted_left(T value, T count) {
  return static_cast<std::uint64_t>(count) < 64 ? value << count : 0;
}

template <class T>
T shifted_right(T value, T count) {
  return static_cast<std::uint64_t>(count) < 64 ? value >> count : value >> 63 >> 1;
}

/// A step is 0 or 1. With the three cases apart, each loop can be vectorised.
template <class T, class Result, class Function>
void combine_row(const T* a, const T* b, const Rows& row, Result* out, const Function& function) {
  const std::int64_t length = row.length();
  if (row.step(0) == 0) {
    const T left = *a;
    for (std::int64_t at = 0; at < length; ++at) out[at] = function(left, b[at]);
  } else if (row.step(1) == 0) {
    const T right = *b;
    for (std::int64_t at = 0; at < length; ++at) out[at] = function(a[at], right);
  } else {
    for (std::int64_t at = 0; at < length; ++at) out[at] = function(a[at], b[at]);
  }
}

/// Applies functions of two elements to the broadcast inputs.
template <class T>
class Pairs {
 public:
  Pairs(const Call& call, Tensor& y)
      : a_(call[0].values<T>().data()),
        b_(call[1].values<T>().data()),
        out_(y.writable<std::byte>().data()),
        row_(y.shape(), {broadcast_strides(call[0].shape(), y.rank()), broadcast_strides(call[1].shape(), y.rank())}) {}

  /// For the operations that weights and whole networks pass through, if `T` is their type.
  template <auto Function>
  void apply_fast() {
    if constexpr (std::is_same_v<T, float>) {
      vectorised([this] {
        auto* const out = reinterpret_cast<T*>(out_);
        for (; row_; ++row_) {
          combine_row(a_ + row_.offset(0), b_ + row_.offset(1), row_, out + row_.start(),
                      [](T a, T b) { return Function(a, b); });
        }
      });
    } else {
      apply<T>(Function);
    }
  }

  /// One loop serves all other operations, which keeps the library small.
  template <class Result>
  [[gnu::noinline]] void apply(Result (*function)(T, T)) {
    for (auto* out = reinterpret_cast<Result*>(out_); row_; ++row_) {
      const T* const a = a_ + row_.offset(0);
      const T* const b = b_ + row_.offset(1);
      for (std::int64_t at = 0; at < row_.length(); ++at) *out++ = function(a[at * row_.step(0)], b[at * row_.step(1)]);
    }
  }

  void test(bool (*function)(T, T)) { apply<bool>(function); }

 private:
  const T* a_;
  const T* b_;
  std::byte* out_;
  Rows row_;
};

template <class T>
T leaky(T value, T slope) {
  return value > 0 ? value : times(value, slope);
}

template <class T>
void combine_bits(Operation operation, Pairs<T>& pairs) {
  switch (operation) {
    case Operation::logical_and: return pairs.test([](T a, T b) { return (a & b) != 0; });
    case Operation::logical_or: return pairs.test([](T a, T b) { return (a | b) != 0; });
    case Operation::logical_xor: return pairs.test([](T a, T b) { return a != b; });
    case Operation::bitwise_and: return pairs.apply(+[](T a, T b) { return a & b; });
    case Operation::bitwise_or: return pairs.apply(+[](T a, T b) { return a | b; });
    case Operation::bitwise_xor: return pairs.apply(+[](T a, T b) { return a ^ b; });
    case Operation::shift_left: return pairs.apply(shifted_left<T>);
    case Operation::shift_right: return pairs.apply(shifted_right<T>);
    default: fail("has an unknown operation");
  }
}

template <class T>
void combine(Operation operation, Pairs<T> pairs) {
  switch (operation) {
    case Operation::sum: return pairs.template apply_fast<plus<T>>();
    case Operation::sub: return pairs.template apply_fast<minus<T>>();
    case Operation::mul: return pairs.template apply_fast<times<T>>();
    case Operation::div: return pairs.template apply_fast<quotient<T>>();
    case Operation::max: return pairs.template apply_fast<maximum<T>>();
    case Operation::min: return pairs.template apply_fast<minimum<T>>();
    case Operation::prelu: return pairs.template apply_fast<leaky<T>>();
    case Operation::pow: return pairs.apply(power<T>);
    case Operation::mod: return pairs.apply(truncated_remainder<T>);
    case Operation::floor_mod: return pairs.apply(floored_remainder<T>);
    case Operation::equal: return pairs.test([](T a, T b) { return a == b; });
    case Operation::not_equal: return pairs.test([](T a, T b) { return a != b; });
    case Operation::less: return pairs.test([](T a, T b) { return a < b; });
    case Operation::less_equal: return pairs.test([](T a, T b) { return a <= b; });
    case Operation::greater: return pairs.test([](T a, T b) { return a > b; });
    case Operation::greater_equal: return pairs.test([](T a, T b) { return a >= b; });
    default:
      if constexpr (std::is_integral_v<T>) return combine_bits(operation, pairs);
      fail("is not defined on floats");
  }
}

Tensors compute(const Eltwise& layer, const Call& call) {
  Tensor y = call.allocate_output();
  with_number(call[0].element(), [&]<class T>(T) { combine(layer.operation, Pairs<T>(call, y)); });
  return {y};
}

}  // namespace

extern const Kernel eltwise_kernel = kernel_of<Eltwise, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
