#include "runtime/helpers/gemm.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "runtime/helpers/numbers.hpp"
#include "runtime/helpers/vector.hpp"

// The usual blocked product: a block of b is copied into panels that stay in the second-level cache, and a tile of c
// stays in registers while a few rows of a pass over one panel. a is read where it lies, so weights need no copy.
// The inner functions are always inlined: Clang's `flatten` goes one call deep, and would leave them without AVX2.
namespace onnx2ir::runtime {
namespace {

/// A vector must fit a register: GCC keeps a wider one in memory, which is many times slower.
using WideLanes = float __attribute__((vector_size(32)));
using NarrowLanes = float __attribute__((vector_size(16)));

template <class Lanes>
constexpr std::int64_t kLanes = sizeof(Lanes) / sizeof(float);
/// Twelve vectors of sums leave x86 the four registers that the operands need.
constexpr std::int64_t kTileRows = 6;
constexpr std::int64_t kPanelColumns = 2 * kLanes<WideLanes>;
constexpr std::int64_t kBlockDepth = 256;
constexpr std::int64_t kBlockColumns = 14 * kPanelColumns;
/// With fewer rows, copying b costs more than it saves.
constexpr std::int64_t kFewestBlockedRows = 4;

template <class T>
Matrix<T> part_of(const Matrix<T>& whole, std::int64_t row, std::int64_t rows, std::int64_t column,
                  std::int64_t columns) {
  return {&whole.at(row, column), std::min(rows, whole.rows - row), std::min(columns, whole.columns - column),
          whole.row_step, whole.column_step};
}

/// Copies at most kPanelColumns columns, and fills the rest with zeros.
[[gnu::always_inline]] inline void pack_panel(const Matrix<float>& b, float* panel) {
  for (std::int64_t row = 0; row < b.rows; ++row, panel += kPanelColumns) {
    if (b.columns == kPanelColumns && b.column_step == 1) {
      std::memcpy(panel, &b.at(row, 0), kPanelColumns * sizeof(float));
    } else {
      std::fill_n(panel, kPanelColumns, 0.0F);
      for (std::int64_t column = 0; column < b.columns; ++column) panel[column] = b.at(row, column);
    }
  }
}

template <class Lanes>
[[gnu::always_inline]] inline void add_row(const Lanes& sums, std::int64_t columns, float* c) {
  if (columns >= kLanes<Lanes>) {
    Lanes total;
    std::memcpy(&total, c, sizeof(total));
    total += sums;
    std::memcpy(c, &total, sizeof(total));
  } else {
    const Lanes partial = sums;
    for (std::int64_t column = 0; column < columns; ++column) c[column] += partial[column];
  }
}

/// A tile that is `Width` vectors wide. If a lacks rows, its last one is computed again and thrown away.
template <class Lanes, std::int64_t Width>
[[gnu::always_inline]] inline void multiply_tile(const Matrix<float>& a, const float* panel, std::int64_t columns,
                                                 float* c, std::int64_t c_step) {
  std::array<const float*, kTileRows> rows{};
  for (std::int64_t row = 0; row < kTileRows; ++row) rows[row] = &a.at(std::min(row, a.rows - 1), 0);
  Lanes sums[kTileRows][Width] = {};  // NOLINT(*-avoid-c-arrays): a template would drop the vector's attributes
  for (std::int64_t depth = 0; depth < a.columns; ++depth, panel += kPanelColumns) {
#pragma GCC unroll 6
    for (std::int64_t row = 0; row < kTileRows; ++row) {
#pragma GCC unroll 2
      for (std::int64_t part = 0; part < Width; ++part) {
        Lanes operand;
        std::memcpy(&operand, panel + part * kLanes<Lanes>, sizeof(operand));
        sums[row][part] += rows[row][depth * a.column_step] * operand;
      }
    }
  }
#pragma GCC unroll 6
  for (std::int64_t row = 0; row < kTileRows; ++row) {
#pragma GCC unroll 2
    for (std::int64_t part = 0; part < Width; ++part) {
      const std::int64_t first = part * kLanes<Lanes>;
      if (row < a.rows) add_row(sums[row][part], columns - first, c + row * c_step + first);
    }
  }
}

template <class Lanes>
[[gnu::always_inline]] inline void multiply_block(const Matrix<float>& a, const Matrix<float>& b, float* panels,
                                                  float* c, std::int64_t c_step) {
  for (std::int64_t column = 0; column < b.columns; column += kPanelColumns) {
    pack_panel(part_of(b, 0, b.rows, column, kPanelColumns), panels + column * b.rows);
  }
  for (std::int64_t row = 0; row < a.rows; row += kTileRows) {
    const Matrix<float> rows = part_of(a, row, kTileRows, 0, a.columns);
    for (std::int64_t column = 0; column < b.columns; column += 2 * kLanes<Lanes>) {
      const std::int64_t remaining = b.columns - column;
      const std::int64_t within = column % kPanelColumns;
      const float* const panel = panels + (column - within) * b.rows + within;
      if (remaining > kLanes<Lanes>) {
        multiply_tile<Lanes, 2>(rows, panel, remaining, c + row * c_step + column, c_step);
      } else {
        multiply_tile<Lanes, 1>(rows, panel, remaining, c + row * c_step + column, c_step);
      }
    }
  }
}

void multiply_blocked(Session& session, const Matrix<float>& a, const Matrix<float>& b, float* c, std::int64_t c_step) {
  // One panel row to spare, so that the panels can start on a cache line.
  Tensor scratch = session.allocate(ElementType::f32, {kBlockDepth * kBlockColumns + kPanelColumns});
  void* start = scratch.writable<float>().data();
  std::size_t space = scratch.byte_size();
  auto* const panels = static_cast<float*>(std::align(kPanelColumns * sizeof(float), 1, start, space));
  for (std::int64_t column = 0; column < b.columns; column += kBlockColumns) {
    for (std::int64_t depth = 0; depth < b.rows; depth += kBlockDepth) {
      const Matrix<float> left = part_of(a, 0, a.rows, depth, kBlockDepth);
      const Matrix<float> right = part_of(b, depth, kBlockDepth, column, kBlockColumns);
#ifdef __x86_64__
      if (has_wide_vectors()) {
        with_wide_vectors([&] { multiply_block<WideLanes>(left, right, panels, c + column, c_step); });
        continue;
      }
#endif
      multiply_block<NarrowLanes>(left, right, panels, c + column, c_step);
    }
  }
}

template <class T>
[[gnu::always_inline]] inline T dot(const T* a, std::int64_t a_step, const T* b, std::int64_t length) {
  // Independent sums, which the compiler may keep in vectors.
  std::array<T, kPanelColumns> sums{};
  std::int64_t at = 0;
  for (; a_step == 1 && at + kPanelColumns <= length; at += kPanelColumns) {
#pragma GCC unroll 16
    for (std::int64_t lane = 0; lane < kPanelColumns; ++lane) {
      sums[lane] = plus(sums[lane], times(a[at + lane], b[at + lane]));
    }
  }
  T total = 0;
  for (; at < length; ++at) total = plus(total, times(a[at * a_step], b[at]));
  for (const T sum : sums) total = plus(total, sum);
  return total;
}

/// Reads b in the order in which it lies in memory, once for each row of a.
template <class T>
[[gnu::always_inline]] inline void multiply_rows(const Matrix<T> a, const Matrix<T> b, T* c, std::int64_t c_step) {
  for (std::int64_t row = 0; row < a.rows; ++row) {
    T* const out = c + row * c_step;
    if (b.row_step == 1) {
      for (std::int64_t column = 0; column < b.columns; ++column) {
        out[column] = plus(out[column], dot(&a.at(row, 0), a.column_step, &b.at(0, column), b.rows));
      }
      continue;
    }
    for (std::int64_t depth = 0; depth < b.rows; ++depth) {
      const T factor = a.at(row, depth);
      const T* const in = &b.at(depth, 0);
      for (std::int64_t column = 0; column < b.columns; ++column) {
        out[column] = plus(out[column], times(factor, in[column]));
      }
    }
  }
}

}  // namespace

template <class T>
void multiply_add(Session& session, const Matrix<T>& a, const Matrix<T>& b, T* c, std::int64_t c_step) {
  if (a.rows == 0 || a.columns == 0 || b.columns == 0) return;
  if constexpr (std::is_same_v<T, float>) {
    if (a.rows >= kFewestBlockedRows && b.columns > 1) {
      multiply_blocked(session, a, b, c, c_step);
    } else {
      vectorised([&] { multiply_rows(a, b, c, c_step); });
    }
  } else {
    multiply_rows(a, b, c, c_step);
  }
}

template void multiply_add(Session&, const Matrix<float>&, const Matrix<float>&, float*, std::int64_t);
template void multiply_add(Session&, const Matrix<double>&, const Matrix<double>&, double*, std::int64_t);
template void multiply_add(Session&, const Matrix<std::int64_t>&, const Matrix<std::int64_t>&, std::int64_t*,
                           std::int64_t);
template void multiply_add(Session&, const Matrix<std::uint64_t>&, const Matrix<std::uint64_t>&, std::uint64_t*,
                           std::int64_t);

}  // namespace onnx2ir::runtime
