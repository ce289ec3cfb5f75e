#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace onnx2ir {

/// Paths are UTF-8 text everywhere. On Windows, std::filesystem would take a plain string to be in a legacy code page.
inline std::filesystem::path to_path(std::string_view text) { return std::u8string(text.begin(), text.end()); }

inline std::string to_text(const std::filesystem::path& path) {
  const std::u8string text = path.generic_u8string();
  return {text.begin(), text.end()};
}

}  // namespace onnx2ir
