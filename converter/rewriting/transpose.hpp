#pragma once

#include <cstddef>

namespace onnx2ir {

/// Part of a matrix of 4-byte elements, which may be misaligned. `stride` is the bytes from row to row.
template <class Byte>
struct MatrixBytes {
  static constexpr std::size_t kElementSize = 4;
  Byte* first;
  std::size_t stride;

  Byte* at(std::size_t row, std::size_t column) const { return first + row * stride + column * kElementSize; }
};

/// Writes the `height` rows and `width` columns of `from` as columns and rows of `to`, at close to memory speed.
void transpose(MatrixBytes<const std::byte> from, MatrixBytes<std::byte> to, std::size_t height, std::size_t width);

}  // namespace onnx2ir
