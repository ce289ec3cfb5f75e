#pragma once

#include <string>

#include "converter/convert.hpp"

namespace onnx2ir::cli {

/// "122 (Conv 53, Relu 49, ...)", the most frequent first. Unless `complete`, a long list is cut short.
std::string describe(const Tally& tally, bool complete);

/// What `convert` prints when it is done.
std::string summarize(const Conversion& conversion, const WrittenIr& written, bool verbose);

}  // namespace onnx2ir::cli
