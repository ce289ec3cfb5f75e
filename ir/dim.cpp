#include "ir/dim.hpp"

#include <algorithm>
#include <atomic>
#include <functional>
#include <tuple>

namespace onnx2ir {
namespace {

/// SplitMix64's finaliser, so that every input bit affects every output bit.
std::uint64_t mix(std::uint64_t state, std::uint64_t input) {
  std::uint64_t bits = (state ^ input) + 0x9E3779B97F4A7C15U;
  bits = (bits ^ bits >> 30U) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ bits >> 27U) * 0x94D049BB133111EBU;
  return bits ^ bits >> 31U;
}

std::uint64_t unique_hash() {
  static std::atomic<std::uint64_t> counter;
  return mix(0, counter.fetch_add(1, std::memory_order_relaxed));
}

}  // namespace

std::int64_t checked_add(std::int64_t a, std::int64_t b) {
  std::int64_t sum = 0;
  require(!__builtin_add_overflow(a, b, &sum), "sizes are too large: {} + {} overflows", a, b);
  return sum;
}

std::int64_t checked_multiply(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  require(!__builtin_mul_overflow(a, b, &product), "sizes are too large: {} * {} overflows", a, b);
  return product;
}

Dim Dim::of_symbol(std::uint64_t hash, bool is_size) {
  Dim dim(1);
  dim.symbols_.front() = hash << 2U | (is_size ? 2U : 3U);
  return dim;
}

Dim Dim::unknown_size() { return of_symbol(unique_hash(), true); }
Dim Dim::unknown_integer() { return of_symbol(unique_hash(), false); }

Dim Dim::derived(std::string_view operation, std::initializer_list<Dim> operands, bool is_size) {
  std::uint64_t hash = std::hash<std::string_view>{}(operation);
  for (const Dim& operand : operands) {
    hash = mix(hash, static_cast<std::uint64_t>(operand.coefficient_));
    for (const Symbol symbol : operand.symbols_) hash = mix(hash, symbol);
  }
  return of_symbol(hash, is_size);
}

Dim Dim::derived_size(std::string_view operation, std::initializer_list<Dim> operands) {
  return derived(operation, operands, true);
}

Dim Dim::commutative(std::string_view operation, const Dim& a, const Dim& b, bool is_size) {
  const bool ordered = std::tie(a.symbols_, a.coefficient_) < std::tie(b.symbols_, b.coefficient_);
  return ordered ? derived(operation, {a, b}, is_size) : derived(operation, {b, a}, is_size);
}

bool Dim::is_size() const {
  return coefficient_ >= 0 && std::ranges::all_of(symbols_, [](Symbol symbol) { return symbol % 2 == 0; });
}

bool Dim::may_equal(const Dim& other) const {
  if (is_static() && other.is_static()) return *this == other;
  const auto is_negative = [](const Dim& dim) { return dim.is_static() && dim.coefficient_ < 0; };
  return !(is_size() && is_negative(other)) && !(other.is_size() && is_negative(*this));
}

std::optional<Dim> Dim::divide_exactly(const Dim& divisor) const {
  if (divisor == 1) return *this;
  // Only sizes cancel: other integers may have wrapped round.
  if (!is_size() || !divisor.is_size() || divisor == 0 || coefficient_ % divisor.coefficient_ != 0) return {};
  Dim quotient = *this;
  quotient.coefficient_ /= divisor.coefficient_;
  for (const Symbol symbol : divisor.symbols_) {
    if (symbol == 0) break;
    auto* const match = std::ranges::find(quotient.symbols_, symbol);
    if (match == quotient.symbols_.end()) return std::nullopt;
    *match = 0;
  }
  std::ranges::sort(quotient.symbols_, std::greater{});
  return quotient;
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a == 0) return b;
  if (b == 0) return a;
  if (a.symbols_ != b.symbols_) return Dim::commutative("sum", a, b, a.is_size() && b.is_size());
  Dim sum = a;
  sum.coefficient_ = checked_add(a.coefficient_, b.coefficient_);
  return sum.coefficient_ == 0 ? Dim(0) : sum;
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a.is_static() && b.is_static()) return checked_multiply(a.coefficient_, b.coefficient_);
  Dim product = a;
  product.coefficient_ = checked_multiply(a.coefficient_, b.coefficient_);
  if (product.coefficient_ == 0) return 0;
  for (const Dim::Symbol symbol : b.symbols_) {
    if (symbol == 0) break;
    if (product.symbols_.back() != 0) return Dim::commutative("product", a, b, a.is_size() && b.is_size());
    product.symbols_.back() = symbol;
    std::ranges::sort(product.symbols_, std::greater{});
  }
  return product;
}

Dim operator/(const Dim& a, const Dim& b) {
  require(b != 0, "a size is divided by zero");
  if (b == -1) return a * -1;
  if (a.is_static() && b.is_static()) return a.coefficient_ / b.coefficient_;
  return a.divide_exactly(b).value_or(Dim::derived("quotient", {a, b}, a.is_size() && b.is_size()));
}

Dim min(const Dim& a, const Dim& b) {
  if (a.is_static() && b.is_static()) return std::min(a.coefficient_, b.coefficient_);
  return a == b ? a : Dim::commutative("min", a, b, a.is_size() && b.is_size());
}

Dim max(const Dim& a, const Dim& b) {
  if (a.is_static() && b.is_static()) return std::max(a.coefficient_, b.coefficient_);
  if (a == b || (a.is_size() && b == 0)) return a;
  return b.is_size() && a == 0 ? b : Dim::commutative("max", a, b, a.is_size() || b.is_size());
}

std::string to_string(const Dim& dim) { return dim.is_static() ? std::to_string(dim.value()) : "?"; }

}  // namespace onnx2ir
