#pragma once

#include <onnx2ir/convert.hpp>

#include "converter/convert.hpp"

namespace onnx2ir {

/// Throws std::invalid_argument, naming the option, if one is malformed.
ConvertOptions parse_options(const Options& options);

Converted convert_source(const ModelSource& source, const std::string& destination, const ConvertOptions& options);

/// What `work` returns. Whatever it throws becomes a std::runtime_error with a complete message.
template <class Work>
auto with_plain_errors(const Work& work) {
  try {
    return work();
  } catch (const std::exception& failure) {
    throw std::runtime_error(describe_failure(failure));
  }
}

}  // namespace onnx2ir
