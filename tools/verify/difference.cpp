#include "tools/verify/difference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/helpers/convert.hpp"

namespace onnx2ir {
namespace {

using runtime::convert;

/// Larger numbers stand for infinity in attention masks, and would hide every error beside them.
constexpr double kLargestScale = 1e30;
/// What cancels to zero on one side leaves rounding noise on the other.
constexpr double kSmallestScale = 1e-2;

double scale_of(std::span<const double> values) {
  double scale = 0;
  for (const double value : values) {
    const double magnitude = std::fabs(value);
    if (magnitude > scale && magnitude < kLargestScale) scale = magnitude;
  }
  return scale;
}

void compare_floats(std::span<const double> expected, std::span<const double> actual, double tolerance,
                    Difference& result) {
  const double floor = std::max(result.scale, kSmallestScale) / 10;
  const double* next = actual.data();
  for (const double want : expected) {
    const double got = *next++;
    if (got == want || (std::isnan(got) && std::isnan(want))) continue;
    const bool finite = std::isfinite(got) && std::isfinite(want);
    const double error = finite ? std::fabs(got - want) : std::numeric_limits<double>::infinity();
    result.largest_error = std::max(result.largest_error, error);
    if (!finite || error > tolerance * (std::fabs(want) + floor)) ++result.wrong_count;
  }
}

/// Doubles cannot tell large integers apart.
std::size_t count_unequal_integers(const Tensor& expected, const Tensor& actual) {
  const Tensor want = convert(expected, ElementType::i64);
  const Tensor got = convert(actual, ElementType::i64);
  const std::int64_t* next = got.values<std::int64_t>().data();
  return std::ranges::count_if(want.values<std::int64_t>(), [&next](std::int64_t value) { return value != *next++; });
}

}  // namespace

Difference compare_elements(const Tensor& expected, const Tensor& actual, double tolerance) {
  Difference result{{}, expected.type(), actual.type(), expected.size() != actual.size(), expected.size()};
  if (result.is_incomparable) return result;
  const Tensor want = convert(expected, ElementType::f64);
  const Tensor got = convert(actual, ElementType::f64);
  const bool exact = !is_float(expected.element());
  result.scale = scale_of(want.values<double>());
  compare_floats(want.values<double>(), got.values<double>(), exact ? 0 : tolerance, result);
  if (exact) result.wrong_count = std::max(result.wrong_count, count_unequal_integers(expected, actual));
  return result;
}

std::string to_string(const Difference& difference) {
  if (difference.actual.element == ElementType::undefined) return "is missing";
  if (difference.is_incomparable) return fmt::format("is {}, but should be {}", difference.actual, difference.expected);
  std::string error =
      fmt::format("largest error {:.2g} in values up to {:.3g}", difference.largest_error, difference.scale);
  if (difference.agrees()) return error;
  return fmt::format("{} of {} values are wrong; {}", difference.wrong_count, difference.element_count, error);
}

}  // namespace onnx2ir
