#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "frontends/onnx/model.hpp"
#include "frontends/onnx/source.hpp"
#include "support/weight_stream.hpp"

namespace onnx2ir::frontend {

struct SavedFile {
  std::string path;
  std::size_t size = 0;
};

/// Writes a model that was read from `origin` and then edited. Its functions, metadata and all fields that `Model` does
/// not describe are those of `origin`. Weights are streamed; they go to PATH.data if `origin` has external data or the
/// file would be too large for ONNX or the caller. `path` may be the origin's own. Returns the model file, then the
/// data file if any.
std::vector<SavedFile> save_model(const Model& model, Source& origin, const std::string& path,
                                  std::size_t largest_single_file = SIZE_MAX);

}  // namespace onnx2ir::frontend
