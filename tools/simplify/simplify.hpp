#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <limits>
#include "converter/convert.hpp"
#include "tools/simplify/settings.hpp"
#include "tools/verify/verify.hpp"

namespace onnx2ir {

struct SimplifyOptions {
  /// New shapes for inputs.
  std::vector<InputSpec> inputs;
  /// Runs the model and the written file, and compares. A model is replaced by its result only if they agree.
  bool verify = false;
  /// How that is done. The inputs' shapes there are only for the comparison.
  VerifyOptions verification;
  /// Outputs to remove, with whatever only they need.
  std::vector<std::string> unused_outputs;
  editing::Settings settings;
  /// The weights of a larger model go to a file of their own.
  std::size_t largest_single_file = std::numeric_limits<std::size_t>::max();
};

struct Simplification {
  /// Nodes by operator, those of subgraphs included.
  Tally operators_before;
  Tally operators_after;
  /// The model file and its external data.
  std::size_t size_before = 0;
  /// The model file, then its external data if it has any.
  std::vector<WrittenFile> files;
  std::vector<Problem> warnings;
  std::optional<Verification> verification;
};

/// Writes a smaller ONNX model that computes the same. The two paths may be one. Errors name the model.
Simplification simplify_file(const std::string& model_path, const std::string& output_path,
                             const SimplifyOptions& options = {});

}  // namespace onnx2ir
