#pragma once

#include <span>

#include "ir/op.hpp"
#include "ir/tensor.hpp"
#include "runtime/kernel_entry.hpp"
#include "runtime/session.hpp"

namespace onnx2ir::runtime {

/// One use of a kernel. The layer's shape rule has accepted the inputs, and not all outputs are known to be empty.
class Call {
 public:
  Call(Session& session, std::span<const Tensor> inputs, const Types& outputs, Elements elements)
      : session_(session), inputs_(inputs), outputs_(outputs), elements_(elements) {}

  Session& session() const { return session_; }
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
  Session& session_;
  std::span<const Tensor> inputs_;
  const Types& outputs_;
  Elements elements_;
};

/// Wraps `Tensors compute(const L&, const Call&)`.
template <LayerType L, Tensors (*Compute)(const L&, const Call&)>
constexpr Kernel kernel_of(Elements elements) {
  return {[](const Op& op, const Call& call) { return Compute(*op.as<L>(), call); }, elements};
}

}  // namespace onnx2ir::runtime
