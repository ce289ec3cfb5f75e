#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ir/shape.hpp"

namespace onnx2ir::xml {

/// The attributes of one XML element. An empty attribute counts as absent.
/// The getters throw, naming the attribute, if it is malformed, or absent where there is no default.
class NetAttributes {
 public:
  void add(std::string key, std::string_view value);

  bool has(std::string_view key) const { return find(key) != nullptr; }
  /// True even if it is empty.
  bool mentions(std::string_view key) const;

  const std::string& text(std::string_view key) const;
  std::string text(std::string_view key, std::string_view otherwise) const;
  /// May be written "4.0".
  std::int64_t integer(std::string_view key) const;
  std::int64_t integer(std::string_view key, std::int64_t otherwise) const;
  double number(std::string_view key) const;
  double number(std::string_view key, double otherwise) const;
  /// A number, rounded to single precision.
  float single(std::string_view key) const;
  float single(std::string_view key, float otherwise) const;
  /// "true" or "false" in any case, or an integer.
  bool flag(std::string_view key) const;
  bool flag(std::string_view key, bool otherwise) const;

  // Lists are separated by commas.

  Ints integers(std::string_view key) const;
  Ints integers(std::string_view key, Ints otherwise) const;
  std::vector<float> numbers(std::string_view key) const;
  std::vector<float> numbers(std::string_view key, std::vector<float> otherwise) const;
  /// Empty if absent.
  std::vector<std::string> words(std::string_view key) const;

 private:
  const std::string* find(std::string_view key) const;

  std::vector<std::pair<std::string, std::string>> items_;
};

/// Throws, naming `what`, unless the text is an integer, which may have blanks around it.
std::int64_t parse_integer(std::string_view text, std::string_view what);

}  // namespace onnx2ir::xml
