#pragma once

#include "converter/compress/fp16.hpp"

namespace onnx2ir::classic {

/// Replaces a legalised graph, whose inputs are static, by one of classic layers. With `fp16`, the net, its layers and
/// its ports are FP16, and so are the blobs of each layer that has no constant which must keep its precision.
void encode(Graph& graph, Fp16Plan* fp16, Diagnostics& diagnostics);

}  // namespace onnx2ir::classic
