#pragma once

#include <cstdint>
#include <span>

#include "ir/op.hpp"
#include "ir/tensor.hpp"

namespace onnx2ir::runtime {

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

/// One use of a kernel. The layer's shape rule has accepted the inputs, and not all outputs are known to be empty.
class Call {
 public:
  Call(std::span<const Tensor> inputs, const Types& outputs, Elements elements)
      : inputs_(inputs), outputs_(outputs), elements_(elements) {}

  std::span<const Tensor> inputs() const { return inputs_; }
  const Tensor& operator[](std::size_t index) const { return inputs_[index]; }
  /// Null if there are not that many inputs.
  const Tensor* optional(std::size_t index) const { return index < inputs_.size() ? &inputs_[index] : nullptr; }

  /// What the shape rule gave.
  const Types& outputs() const { return outputs_; }
  /// These two throw if the output's size depends on the data.
  Ints output_shape(std::size_t index = 0) const;
  /// Unspecified contents, in the element type that the kernel works in.
  Tensor allocate_output(std::size_t index = 0) const;

 private:
  std::span<const Tensor> inputs_;
  const Types& outputs_;
  Elements elements_;
};

struct Kernel {
  /// Null in the stub that stands in for a kernel in a cropped library.
  Tensors (*compute)(const Op&, const Call&) = nullptr;
  Elements elements = Elements::any;
};

/// Wraps `Tensors compute(const L&, const Call&)`.
template <LayerType L, Tensors (*Compute)(const L&, const Call&)>
constexpr Kernel kernel_of(Elements elements) {
  return {[](const Op& op, const Call& call) { return Compute(*op.as<L>(), call); }, elements};
}

}  // namespace onnx2ir::runtime
