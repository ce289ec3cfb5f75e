#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "converter/convert.hpp"

namespace onnx2ir {

/// The values for --input and --output, either of which may be empty, that leave out all of a model's blockers.
struct Cut {
  std::string input;
  std::string output;
  /// False if the user has to fill in a shape, so that the cut could not be tried.
  bool is_tried = true;
};

/// As flags for a shell.
std::string to_string(const Cut& cut);

/// Whether one model converts, and what is in the way.
struct ModelCoverage {
  struct Operator {
    std::string name;
    std::size_t count = 0;
    /// What it becomes; empty for an operator that the mapping table lacks.
    std::string layers;
    /// How many of its nodes stop the conversion.
    std::size_t blocked = 0;
  };

  std::string path;
  /// Why the file could not be read. If so, nothing else is known.
  std::string error;
  /// All that it consists of, as far as that is known.
  std::vector<std::string> files;
  std::vector<Operator> operators;
  std::vector<Problem> blockers;
  std::vector<Problem> warnings;
  std::optional<Cut> cut;

  bool is_supported() const { return error.empty() && blockers.empty(); }
};

/// Does all that a conversion does but write. Nothing about the model makes it throw.
ModelCoverage cover(const ModelSource& source, ConvertOptions options);

struct Coverage {
  /// An operator that stops models, or else a cause that lies with no node.
  struct Blocker {
    std::string op;
    std::vector<std::string> causes;
    std::string remedy;
    /// Places in `models`.
    std::vector<std::size_t> models;
  };

  int ir_version = 11;
  std::vector<ModelCoverage> models;

  std::size_t supported_count() const;
  /// Those that stop the most models first.
  std::vector<Blocker> ranked_blockers() const;
};

/// A Problem's "Conv-11" as "Conv" and 11.
struct OperatorVersion {
  explicit OperatorVersion(const std::string& text);

  std::string name;
  std::optional<std::int64_t> opset;
};

std::string to_json(const Coverage& coverage);
/// One page that needs no other file.
std::string to_html(const Coverage& coverage);

}  // namespace onnx2ir
