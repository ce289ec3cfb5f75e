#pragma once

#include "ir/op.hpp"

namespace onnx2ir {

/// (scores [T, N, classes], mask [T, N]) -> [N, T, 1, 1]: the best class of each step as a float, without the blank,
/// which is the last class, and padded with -1. A sequence ends at the first zero in its mask.
struct CtcGreedyDecoder {
  static constexpr std::string_view kName = "CTCGreedyDecoder";
  bool merge_repeated = true;

  auto fields() const { return std::tie(merge_repeated); }
  static Types infer(const Operands& in);
};

}  // namespace onnx2ir
