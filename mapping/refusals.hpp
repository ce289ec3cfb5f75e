#pragma once

#include <span>
#include <string_view>
#include "frontends/onnx/model.hpp"

namespace onnx2ir::mapping {

/// Operators that are known, but have no mapping.
struct Refusal {
  /// Empty for the default one.
  std::string_view domain;
  /// Separated by spaces.
  std::string_view operators;
  std::string_view reason;
};

std::span<const Refusal> refusals();

/// Empty for an operator that is not listed.
std::string_view reason_to_refuse(const frontend::Node& node);

}  // namespace onnx2ir::mapping
