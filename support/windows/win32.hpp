#pragma once

#include <windows.h>
#include <filesystem>
#include <string>
#include <system_error>
#include "support/path.hpp"

namespace onnx2ir::win32 {

/// From UTF-8, and back.
inline std::wstring wide(const std::string& text) { return to_path(text).wstring(); }
inline std::string narrow(const std::wstring& text) {
  const std::u8string bytes = std::filesystem::path(text).u8string();
  return {bytes.begin(), bytes.end()};
}

inline std::error_code last_error() { return {static_cast<int>(GetLastError()), std::system_category()}; }

inline void check(bool has_succeeded) {
  if (!has_succeeded) throw std::system_error(last_error());
}

}  // namespace onnx2ir::win32
