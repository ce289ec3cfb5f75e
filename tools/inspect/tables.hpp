#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>
#include "converter/targets/target.hpp"

// What `ops` tells: the converter's own tables.
namespace onnx2ir {

/// A row of the mapping table. Neighbouring rows that differ only in their opsets are one.
struct SupportedOperator {
  std::string name;
  std::int64_t first_opset = 1;
  std::optional<std::int64_t> last_opset;
  std::string layers;
  std::string classic_layers;
  Release oldest_target;

  /// "7-12", or "13+".
  std::string opsets() const;
};

/// Those that the target can take.
std::vector<SupportedOperator> supported_operators(const Target& target);
std::string to_json(const std::vector<SupportedOperator>& operators);
/// The whole of docs/operators.md.
std::string to_markdown(const std::vector<SupportedOperator>& operators);

/// The table in docs/limits.md.
std::string workarounds_as_markdown();

}  // namespace onnx2ir
