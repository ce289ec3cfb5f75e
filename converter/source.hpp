#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "frontends/onnx/model.hpp"

namespace onnx2ir {

/// A model file, or an ONNX model in memory.
struct ModelSource {
  ModelSource(std::string file) : path(std::move(file)) {}  // NOLINT(*-explicit-constructor): a path is a source
  /// The bytes are not copied, and must outlive whatever is made from them.
  explicit ModelSource(Bytes model);

  /// Opens and parses the model, unless it is an IR.
  std::optional<frontend::Model> load_if_onnx(const std::vector<std::string>& op_libraries = {}) const;

  /// For a model in memory, what messages call it.
  std::string path;
  std::shared_ptr<const Storage> bytes;
};

/// The paths as they are, but with each folder replaced by the .onnx files anywhere below it, sorted.
struct FoundModel {
  std::string path;
  /// The path below the folder that it was found in; empty for a file that was named.
  std::string subpath;
};
std::vector<FoundModel> find_models(const std::vector<std::string>& paths);

/// For each model, an .xml in `folder` that is called after it and that no other shares.
std::vector<std::string> distinct_outputs(const std::vector<FoundModel>& models, const std::string& folder);

/// How often each name occurs.
using Tally = std::map<std::string, std::size_t>;

/// Nodes by operator, those of subgraphs included.
Tally tally_operators(const frontend::Graph& graph);

}  // namespace onnx2ir
