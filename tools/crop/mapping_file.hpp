#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

namespace onnx2ir::crop {

using Names = std::set<std::string, std::less<>>;

/// Which objects of a library each layer needs.
struct MappingFile {
  Names common;
  /// By the name in lower case, for all element types together.
  std::map<std::string, Names> layers;
};

/// Reads lines of `layer,type,object`, in which the layer `CommonFile` marks what is always needed.
MappingFile parse_mapping_file(std::string_view text);

}  // namespace onnx2ir::crop
