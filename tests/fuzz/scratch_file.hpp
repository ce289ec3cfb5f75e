#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "support/output_file.hpp"

namespace onnx2ir::test {

/// Writes a file for the readers that take a path, and returns that. Each fuzzing process has its own.
inline std::string scratch_file(std::string_view extension, std::string_view contents) {
  static const ScratchFolder folder(std::filesystem::temp_directory_path() / "input");
  std::string path = folder.path() + "/input" + std::string(extension);
  std::filesystem::remove(path);
  std::ofstream(path, std::ios::binary) << contents;
  return path;
}

}  // namespace onnx2ir::test
