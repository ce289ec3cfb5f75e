#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <vector>

#include "ir/graph.hpp"
#include "ir/tensor.hpp"

namespace onnx2ir {

/// What one pass over an f32 tensor tells of its values.
struct Survey {
  std::size_t nonzero = 0;
  /// Not zero, yet so small that FP16 keeps fewer than 6 of their bits.
  std::size_t tiny = 0;
  /// The largest finite magnitude.
  float largest = 0;
  bool is_finite = true;
  /// Whether FP16's 11 bits hold every value's significand.
  bool is_short = true;

  void add(const Survey& other);
};

/// Reads the tensors window by window, on two threads if they are large.
std::vector<Survey> survey(const Tensors& tensors);

/// Stands for f32 weights that are still to be computed, and looks at them when someone else has them computed.
class WatchedWeights final : public Storage {
 public:
  explicit WatchedWeights(std::shared_ptr<const Storage> weights);

  /// Whether NaN or an infinity has been read so far.
  bool saw_non_finite() const { return saw_non_finite_; }

  const std::byte* data() const override { return weights_->data(); }
  const std::byte* aligned_data() const override { return weights_->aligned_data(); }
  std::shared_ptr<const Storage> window(std::size_t offset, std::size_t size) const override;
  std::size_t pending_steps() const override { return weights_->pending_steps(); }
  std::size_t window_granularity() const override { return weights_->window_granularity(); }

 private:
  std::shared_ptr<const Storage> weights_;
  mutable std::atomic<bool> saw_non_finite_ = false;
};

/// Whether a constant in this place is trained weights, and not a bias.
bool is_weight_input(const Use& use);

/// The warning for a layer whose weights hold NaN or an infinity.
Problem non_finite_weights(const Layer& layer);

}  // namespace onnx2ir
