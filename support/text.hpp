#pragma once

#include <charconv>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace onnx2ir {

/// Valid UTF-8 that cannot drive a terminal: control characters and stray bytes are spelled `\xNN`.
/// The ASCII control characters in `kept` stay as they are.
std::string printable(std::string_view text, std::string_view kept = {});

/// A name from a model, made printable and put in single quotes for a message.
std::string quote(std::string_view name);

/// "1 input", "2 inputs".
std::string counted(std::size_t count, std::string_view noun);

std::string lower_case(std::string_view text);

/// Hands out names, adding a numeric suffix to those already taken.
class UniqueNames {
 public:
  void reserve(std::size_t count) { last_suffix_.reserve(count); }
  std::string take(std::string name);

 private:
  std::unordered_map<std::string, std::size_t> last_suffix_;
};

/// The items with `separator` between them.
std::string joined(const std::vector<std::string>& items, std::string_view separator = ", ");

/// Nothing unless all of the text is a number of that type.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  text.remove_prefix(text.starts_with('+') ? 1 : 0);
  Number value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

}  // namespace onnx2ir
