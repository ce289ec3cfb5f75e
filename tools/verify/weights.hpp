#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>

#include "converter/convert.hpp"
#include "tools/verify/difference.hpp"

namespace onnx2ir {

struct WeightCheck {
  std::size_t tensor_count = 0;
  /// The first part of the .bin that is not what it should be, named after its layer.
  std::optional<Difference> damage;
  /// From a layer's name to that of the source's tensor that it computes.
  std::map<std::string, std::string> tensor_names;
};

/// Converts the source again, in memory. If that gives the very same .xml, the .bin is compared with what it should
/// hold, which reaches the weights that no input does. Otherwise nothing can be said.
std::optional<WeightCheck> check_weights(const std::string& source_path, const std::string& xml_path,
                                         const ConvertOptions& options, std::optional<double> tolerance);

}  // namespace onnx2ir
