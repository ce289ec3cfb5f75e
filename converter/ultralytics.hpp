#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ir/graph.hpp"

namespace onnx2ir {

/// Ultralytics opens a folder with an IR only if this file is in it too.
inline constexpr std::string_view kUltralyticsFile = "metadata.yaml";
/// The first line of the ones that we write.
inline constexpr std::string_view kUltralyticsHeading = "# Written by onnx2ir from the model's metadata\n";

/// The text of that file. Nothing unless the model's metadata has Ultralytics' keys.
std::optional<std::string> ultralytics_metadata(const Graph& graph);

}  // namespace onnx2ir
