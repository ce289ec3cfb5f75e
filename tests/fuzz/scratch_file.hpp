#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

namespace onnx2ir::test {

/// Writes a file for the readers that take a path, and returns that. Each fuzzing process has its own.
inline std::string scratch_file(std::string_view extension, std::string_view contents) {
  std::string path = std::filesystem::temp_directory_path() / ("onnx2ir-fuzz-" + std::to_string(getpid()));
  path += extension;
  std::filesystem::remove(path);
  std::ofstream(path, std::ios::binary) << contents;
  return path;
}

}  // namespace onnx2ir::test
