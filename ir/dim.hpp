#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "support/error.hpp"

namespace onnx2ir {

/// An integer that may be known only at run time: a coefficient times a product of symbols.
///
/// Anything else (a sum, an inexact quotient) becomes a new symbol named by a hash of the operation and its
/// operands. The same calculation therefore gives the same symbol, with no table to share between graphs or threads.
/// `a == b` means provably equal; `a != b` only that there is no proof.
class Dim {
 public:
  Dim() = default;
  Dim(std::int64_t value) : coefficient_(value) {}  // NOLINT(*-explicit-constructor): a number is a Dim

  /// A size that equals no other.
  static Dim unknown_size();
  /// An integer of either sign that equals no other.
  static Dim unknown_integer();
  /// The size that `operation` computes from `operands`.
  static Dim derived_size(std::string_view operation, std::initializer_list<Dim> operands);

  bool is_static() const { return symbols_.front() == 0; }
  /// Throws if the value is known only at run time.
  std::int64_t value() const {
    require(is_static(), "a size that must be known at conversion is known only at run time");
    return coefficient_;
  }
  /// Whether it provably is not negative.
  bool is_size() const;
  /// This value where it is used as a size, so cannot be negative in a valid model.
  Dim as_size() const { return is_size() || is_static() ? *this : derived_size("size", {*this}); }

  /// False only if the two provably differ.
  bool may_equal(const Dim& other) const;
  /// The quotient, if it provably has no remainder.
  std::optional<Dim> divide_exactly(const Dim& divisor) const;

  std::size_t hash() const { return derived("hash", {*this}, true).symbols_.front(); }

  /// Spelled out, since comparing the arrays whole is a call to memcmp.
  friend bool operator==(const Dim& a, const Dim& b) {
    return a.coefficient_ == b.coefficient_ && (a.is_static() ? b.is_static() : a.symbols_ == b.symbols_);
  }
  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator*(const Dim& a, const Dim& b);
  friend Dim operator-(const Dim& a, const Dim& b) { return a + b * -1; }
  /// Rounds toward zero.
  friend Dim operator/(const Dim& a, const Dim& b);
  friend Dim min(const Dim& a, const Dim& b);
  friend Dim max(const Dim& a, const Dim& b);

 private:
  using Symbol = std::uint64_t;

  static Dim of_symbol(std::uint64_t hash, bool is_size);
  static Dim derived(std::string_view operation, std::initializer_list<Dim> operands, bool is_size);
  static Dim commutative(std::string_view operation, const Dim& a, const Dim& b, bool is_size);

  std::int64_t coefficient_ = 0;
  /// Descending, padded with zeros. Symbols that may be negative are odd.
  std::array<Symbol, 3> symbols_{};
};

/// The number, or "?".
std::string to_string(const Dim& dim);

/// Arithmetic that throws where it would overflow.
std::int64_t checked_add(std::int64_t a, std::int64_t b);
std::int64_t checked_multiply(std::int64_t a, std::int64_t b);

}  // namespace onnx2ir

template <>
struct fmt::formatter<onnx2ir::Dim> : onnx2ir::FormatAsString<onnx2ir::Dim> {};
