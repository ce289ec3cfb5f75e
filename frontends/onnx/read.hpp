#pragma once

#include "frontends/onnx/model.hpp"
#include "frontends/onnx/source.hpp"

namespace onnx2ir::frontend {

/// Decodes a file. Its graphs are not yet checked or sorted, and `model.graph.encoded` is null if it has none.
StoredModel read_model(Source& source);

}  // namespace onnx2ir::frontend
