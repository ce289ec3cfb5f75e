#pragma once

#include <cstdint>
#include <vector>

// Apart from kernel.hpp so that the stubs, which need nothing else, compile quickly.
namespace onnx2ir {
class Op;
class Tensor;
}  // namespace onnx2ir

namespace onnx2ir::runtime {

class Call;

/// The element types that a kernel is written for. Inputs of other types are converted on the way in, and results to
/// the layer's output types on the way out, which rounds floats and wraps integers round.
enum class Elements : std::uint8_t {
  /// f32, f64, i64 and u64. Booleans arrive as i64, but a boolean output is allocated as `bool`.
  numbers,
  /// Any type of one byte or more: for kernels that only move data.
  whole_bytes,
  /// Everything, as it is.
  any,
};

struct Kernel {
  /// Null in the stub that stands in for a kernel in a cropped library.
  std::vector<Tensor> (*compute)(const Op&, const Call&) = nullptr;
  Elements elements = Elements::any;
};

}  // namespace onnx2ir::runtime
