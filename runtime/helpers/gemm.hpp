#pragma once

#include <cstdint>
#include "runtime/session.hpp"

namespace onnx2ir::runtime {

/// A view of a matrix that someone else holds. One of its steps is 1.
template <class T>
struct Matrix {
  const T* data;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t row_step = columns;
  std::int64_t column_step = 1;

  const T& at(std::int64_t row, std::int64_t column) const { return data[row * row_step + column * column_step]; }
  Matrix transposed() const { return {data, columns, rows, column_step, row_step}; }
};

/// c += a * b, where the rows of c start `c_step` elements apart. For float, double and the 64-bit integers.
template <class T>
void multiply_add(Session& session, const Matrix<T>& a, const Matrix<T>& b, T* c, std::int64_t c_step);

}  // namespace onnx2ir::runtime
