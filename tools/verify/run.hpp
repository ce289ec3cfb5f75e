#pragma once

#include <string>
#include <vector>

#include "ir/shape.hpp"

namespace onnx2ir {

struct WrittenOutput {
  std::string name;
  TensorType type;
  std::string path;
};

/// Runs an IR on the built-in runtime and writes output_0.npy, output_1.npy, ... into `folder`.
/// `inputs` are of the form NAME=FILE.
std::vector<WrittenOutput> run_model(const std::string& xml_path, const std::vector<std::string>& inputs,
                                     const std::string& folder);

}  // namespace onnx2ir
