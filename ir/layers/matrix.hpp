#pragma once

#include "ir/op.hpp"

namespace onnx2ir {

/// (a, b, optional bias [N]): NumPy's matmul. A transposition swaps the last two axes and leaves a vector alone.
struct MatMul {
  static constexpr std::string_view kName = "MatMul";
  static Traits traits() { return {.has_weights = true}; }
  bool transpose_a = false;
  bool transpose_b = false;

  auto fields() const { return std::tie(transpose_a, transpose_b); }
  Types infer(const Operands& in) const;
};

}  // namespace onnx2ir
