#pragma once

#include "converter/compress/quantized_matrix.hpp"
#include "ir/graph.hpp"

namespace onnx2ir {

struct WeightCompression {
  /// u8 or u4.
  ElementType levels = ElementType::u8;
  /// For u4. With 0, each layer gets the largest of 128, 64 and 32 that fits it.
  std::int64_t group_size = 0;
};

struct CompressedWeights {
  /// Of the first layer that reads them.
  std::string layer;
  ElementType levels;
  std::size_t bytes_before;
  std::size_t bytes_after;
  /// Knows its error once the weights have been written.
  std::shared_ptr<const QuantizedMatrix> matrix;
};

/// Stores the weights of matrix products, embeddings and convolutions as levels, with the layers that OpenVINO takes
/// for their decompression. Embeddings, convolutions, the last product and whatever no group fits get 8 bits in any
/// case.
std::vector<CompressedWeights> compress_weights(const WeightCompression& wanted, Graph& graph);

}  // namespace onnx2ir
