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

  /// The verdict for one of several targets.
  struct InRelease {
    const Target* target;
    /// Empty if the model converts.
    std::vector<Problem> blockers;
    std::vector<Problem> warnings;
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
  /// If it converts, the oldest target in which that IR is right.
  const Target* runs_in = nullptr;
  /// For each target, the oldest first, if all were asked for.
  std::vector<InRelease> releases;

  bool is_supported() const { return error.empty() && blockers.empty(); }
};

/// Does all that a conversion does but write. Nothing about the model makes it throw.
/// With `in_all_releases` it is done for every target too.
ModelCoverage cover(const ModelSource& source, ConvertOptions options, bool in_all_releases = false);

struct Coverage {
  /// An operator that stops models, or else a cause that lies with no node.
  struct Blocker {
    std::string op;
    std::vector<std::string> causes;
    std::string remedy;
    /// Places in `models`.
    std::vector<std::size_t> models;
  };

  const Target* target = nullptr;
  std::vector<ModelCoverage> models;

  std::size_t supported_count() const;
  bool compares_releases() const;
  /// Those that stop the most models first.
  std::vector<Blocker> ranked_blockers() const;
};

/// A Problem's "Conv-11" as "Conv" and 11.
struct OperatorVersion {
  explicit OperatorVersion(const std::string& text);

  std::string name;
  std::optional<std::int64_t> opset;
};

/// "IR v11", or "IR v11 for OpenVINO 2022.3" where the format serves later targets too.
std::string format_name(const Target& target);

/// "yes", "warning" or "no".
std::string_view verdict(const ModelCoverage::InRelease& result);

/// What the targets refuse or warn of, once for each run of them that say the same: "2020.4 to 2021.4: node ...".
std::vector<std::string> differences_between_releases(const ModelCoverage& model);

std::string to_json(const Coverage& coverage);
/// One page that needs no other file.
std::string to_html(const Coverage& coverage);

}  // namespace onnx2ir
