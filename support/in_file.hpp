#pragma once

#include <string>

#include "support/error.hpp"
#include "support/text.hpp"

namespace onnx2ir {

/// What `work` returns. An Error from it is prefixed with the file's path.
template <class Work>
auto in_file(const std::string& path, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw error.within(printable(path));
  }
}

}  // namespace onnx2ir
