#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "converter/source.hpp"

namespace onnx2ir {

/// A model as its file has it, whether or not it can be converted.
struct Inspection {
  /// A name and its type: "f32[batch,3,224,224]".
  using Port = std::pair<std::string, std::string>;

  /// "ONNX" or "IR".
  std::string format;
  std::int64_t version = 0;
  std::string producer;
  /// Each domain with its version, or the opsets of an IR's layers.
  std::vector<std::string> opsets;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  /// An ONNX model's nodes, or an IR's layers.
  Tally operators;
  std::size_t weight_bytes = 0;
  std::vector<std::pair<std::string, std::string>> metadata;
};

Inspection inspect_model(const ModelSource& source);
std::string to_json(const Inspection& inspection);

}  // namespace onnx2ir
