#pragma once

#include <map>
#include <string>
#include <utility>

#include "frontends/onnx/model.hpp"

namespace onnx2ir::frontend {

struct Definition {
  /// Checked and sorted.
  Function function;
  /// The operator library that it comes from; empty for the model's own.
  std::string library;
};

/// By domain and name.
using Definitions = std::map<std::pair<std::string, std::string>, Definition>;

/// Definitions that are there already win. Within `functions`, two different ones of one name are an error.
void add_definitions(std::vector<Function> functions, const std::string& library, Definitions& definitions);

/// Replaces each call in the model's graph and subgraphs by the function's body. Values outside the bodies keep their
/// names; those inside get new ones, which start with the name of the call.
void inline_calls(Model& model, const Definitions& definitions);

}  // namespace onnx2ir::frontend
