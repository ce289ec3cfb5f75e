#pragma once

#include <cstdint>

#include "ir/op.hpp"

namespace onnx2ir {

/// (x, input low, input high, output low, output high), the bounds broadcast to x: rounds x to the nearest of `levels`
/// even steps of the input range, and gives that step of the output range.
struct FakeQuantize {
  static constexpr std::string_view kName = "FakeQuantize";
  /// On weights too it has to stay: it is how OpenVINO learns to run the network in integers.
  static Traits traits() { return {.opaque = true}; }
  std::int64_t levels = 256;

  auto fields() const { return std::tie(levels); }
  Types infer(const Operands& in) const;
};

}  // namespace onnx2ir
