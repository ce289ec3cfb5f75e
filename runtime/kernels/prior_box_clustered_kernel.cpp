#include "ir/layers/detection.hpp"
#include "runtime/helpers/boxes.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

Tensors compute(const PriorBoxClustered& layer, const Call& call) {
  const auto [rows, columns] = grid_size(call[0]);
  const auto height = static_cast<float>(grid_size(call[1]).first);
  const auto width = static_cast<float>(grid_size(call[1]).second);
  const bool spreads = layer.step_width == 0 && layer.step_height == 0;
  const float step_width = spreads ? width / static_cast<float>(columns) : layer.step_width;
  const float step_height = spreads ? height / static_cast<float>(rows) : layer.step_height;
  std::vector<Box> boxes;
  boxes.reserve(call.output_shape()[1] / 4);
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; ++column) {
      const float x = (static_cast<float>(column) + layer.offset) * step_width;
      const float y = (static_cast<float>(row) + layer.offset) * step_height;
      for (std::size_t index = 0; index < layer.widths.size(); ++index) {
        boxes.push_back(Box::around(x, y, layer.widths[index], layer.heights[index]).relative_to(width, height));
      }
    }
  }
  return {priors_tensor(call.session(), boxes, layer.variances, layer.clip)};
}

}  // namespace

extern const Kernel prior_box_clustered_kernel = kernel_of<PriorBoxClustered, compute>(Elements::any);

}  // namespace onnx2ir::runtime
