#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "converter/source.hpp"

// What `ops` and `inspect` tell.
namespace onnx2ir {

/// A row of the mapping table. Neighbouring rows that differ only in their opsets are one.
struct SupportedOperator {
  std::string name;
  std::int64_t first_opset = 1;
  std::optional<std::int64_t> last_opset;
  std::string layers;
  std::string classic_layers;

  /// "7-12", or "13+".
  std::string opsets() const;
};

std::vector<SupportedOperator> supported_operators();
std::string to_json(const std::vector<SupportedOperator>& operators);
/// The whole of docs/operators.md.
std::string to_markdown(const std::vector<SupportedOperator>& operators);

/// A model as its file has it, whether or not it can be converted.
struct Inspection {
  struct Port {
    std::string name;
    /// "f32[batch,3,224,224]".
    std::string type;
  };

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

Inspection inspect(const ModelSource& source);
std::string to_json(const Inspection& inspection);

}  // namespace onnx2ir
