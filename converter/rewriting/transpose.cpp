#include "converter/rewriting/transpose.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

namespace onnx2ir {
namespace {

using Source = MatrixBytes<const std::byte>;
using Target = MatrixBytes<std::byte>;

constexpr std::size_t kSize = Source::kElementSize;
constexpr std::size_t kTileHeight = 128;
constexpr std::size_t kTileWidth = 512;

void transpose_singly(Source from, Target to, std::size_t height, std::size_t width) {
  for (std::size_t row = 0; row < height; ++row) {
    for (std::size_t column = 0; column < width; ++column) std::memcpy(to.at(column, row), from.at(row, column), kSize);
  }
}

inline void transpose_square_of_four(Source from, Target to) {
#ifdef __SSE__
  const auto load = [from](std::size_t row) { return _mm_loadu_ps(reinterpret_cast<const float*>(from.at(row, 0))); };
  const auto store = [to](std::size_t row, __m128 four) {
    _mm_storeu_ps(reinterpret_cast<float*>(to.at(row, 0)), four);
  };
  __m128 first = load(0);
  __m128 second = load(1);
  __m128 third = load(2);
  __m128 fourth = load(3);
  _MM_TRANSPOSE4_PS(first, second, third, fourth);
  store(0, first);
  store(1, second);
  store(2, third);
  store(3, fourth);
#else
  transpose_singly(from, to, 4, 4);
#endif
}

void transpose_tile(Source from, Target to, std::size_t height, std::size_t width) {
  const std::size_t rows = height / 8 * 8;
  const std::size_t columns = width / 4 * 4;
  for (std::size_t row = 0; row < rows; row += 8) {
    for (std::size_t column = 0; column < columns; column += 4) {
      transpose_square_of_four({from.at(row, column), from.stride}, {to.at(column, row), to.stride});
      transpose_square_of_four({from.at(row + 4, column), from.stride}, {to.at(column, row + 4), to.stride});
    }
  }
  transpose_singly({from.at(0, columns), from.stride}, {to.at(columns, 0), to.stride}, rows, width - columns);
  if (rows < height)
    transpose_singly({from.at(rows, 0), from.stride}, {to.at(0, rows), to.stride}, height - rows, width);
}

}  // namespace

// Weights' rows are often a power of two apart, and so compete for the same few places in the cache. Going through a
// scratch tile whose rows are not lets both matrices be visited in long runs.
void transpose(Source from, Target to, std::size_t height, std::size_t width) {
  constexpr std::size_t kScratchStride = (kTileHeight + 16) * kSize;
  std::vector<std::byte> memory((kTileWidth + 1) * kScratchStride);
  const Target scratch{memory.data(), kScratchStride};
  for (std::size_t top = 0; top < height; top += kTileHeight) {
    const std::size_t rows = std::min(kTileHeight, height - top);
    for (std::size_t left = 0; left < width; left += kTileWidth) {
      const std::size_t columns = std::min(kTileWidth, width - left);
      transpose_tile({from.at(top, left), from.stride}, scratch, rows, columns);
      for (std::size_t column = 0; column < columns; ++column) {
        std::memcpy(to.at(left + column, top), scratch.at(column, 0), rows * kSize);
      }
    }
  }
}

}  // namespace onnx2ir
