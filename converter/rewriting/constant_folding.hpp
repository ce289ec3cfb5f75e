#pragma once

#include <cstddef>
#include <cstdint>

#include "ir/builder.hpp"

namespace onnx2ir {

/// Folds layers on constants as a Builder adds them, with the runtime's kernels.
class ConstantFolding final : public ConstantEvaluator {
 public:
  enum class Policy : std::uint8_t {
    /// Works out small results, which shapes may depend on, but leaves their layers in the graph.
    annotate,
    /// Replaces layers on small constants. Large ones are left to `fold_constants`, which knows who else reads them.
    small,
    /// Replaces all layers on constants, whatever that does to the file's size.
    everything,
  };

  explicit ConstantFolding(Policy policy) : policy_(policy) {}

  std::optional<Tensors> fold(const Op& op, const Values& inputs, const Types& outputs) override;
  bool replace_with_constants() override;

  std::size_t replaced_count() const { return replaced_; }

 private:
  Policy policy_;
  std::size_t replaced_ = 0;
};

/// Constants up to this many elements are computed at once, and may grow the file.
inline constexpr std::size_t kSmallConstant = 4096;

/// The outputs of a layer on constants, or nothing if it has no kernel or a result would be unreasonably large.
/// Large results are not computed now, but window by window when they are read.
std::optional<Tensors> evaluate_constants(const Op& op, const Values& inputs, const Types& outputs);

}  // namespace onnx2ir
