#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>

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
  std::string take(std::string name);

 private:
  std::unordered_map<std::string, std::size_t> last_suffix_;
};

}  // namespace onnx2ir
