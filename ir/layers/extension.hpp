#pragma once

#include <string>
#include <vector>

#include "ir/op.hpp"

namespace onnx2ir {

/// (any inputs): an operation that the user's own OpenVINO extension defines. Nothing is known about what it computes.
struct Extension {
  static constexpr std::string_view kName = "Extension";
  static Traits traits() { return {.opaque = true}; }

  struct Attribute {
    std::string name;
    /// As the file spells it.
    std::string text;

    auto fields() const { return std::tie(name, text); }
  };

  std::string type;
  std::vector<Attribute> attributes;
  Types outputs;

  auto fields() const { return std::tie(type, attributes, outputs); }
  Types infer(const Operands& /*in*/) const { return outputs; }
};

}  // namespace onnx2ir
