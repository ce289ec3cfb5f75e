#pragma once

#include <gtest/gtest.h>

#include <fstream>
#include <iterator>
#include <string>
#include <string_view>

#include "support/error.hpp"
#include "support/output_file.hpp"

namespace onnx2ir::test {

/// Succeeds if `action` throws an Error whose message holds `text`.
template <class Action>
testing::AssertionResult fails_with(std::string_view text, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(text) != std::string_view::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the error is: " << error.what();
  }
  return testing::AssertionFailure() << "there is no error";
}

/// An empty folder that goes when the test ends.
class TemporaryFolder {
 public:
  std::string path(std::string_view name = {}) const { return folder_.path() + '/' + std::string(name); }

  /// Returns the file's path.
  std::string write(std::string_view name, std::string_view contents) const {
    std::ofstream(path(name), std::ios::binary) << contents;
    return path(name);
  }

  std::string read(std::string_view name) const {
    std::ifstream file(path(name), std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

 private:
  ScratchFolder folder_{testing::TempDir() + "test"};
};

}  // namespace onnx2ir::test
