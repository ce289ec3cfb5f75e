#include <algorithm>
#include "ir/layers/detectron.hpp"
#include "runtime/helpers/boxes.hpp"
#include "runtime/helpers/convert.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

Tensors compute(const DetectronProposals& layer, const Call& call) {
  const auto floats = [&call](std::size_t input) { return convert(call.session(), call[input], ElementType::f32); };
  const Tensor image = floats(0);
  const Tensor anchors = floats(1);
  const Tensor offsets = floats(2);
  const auto per_cell = static_cast<std::size_t>(call[3].shape()[0]);
  const auto cells = static_cast<std::size_t>(call[3].shape()[1] * call[3].shape()[2]);
  std::vector<Box> boxes;
  std::vector<float> scores;
  std::vector<std::size_t> chosen;
  for (std::size_t index = 0; index < cells * per_cell; ++index) {
    const std::size_t cell = index / per_cell;
    const std::size_t anchor = index % per_cell;
    const auto offset = [&](std::size_t part) { return offsets.values<float>()[(anchor * 4 + part) * cells + cell]; };
    const Box box = Box::at(anchors.values<float>().subspan(4 * index))
                        .moved({offset(0), offset(1), offset(2), offset(3)}, DetectronDetections().max_growth)
                        .clipped(image.values<float>()[1] - 1, image.values<float>()[0] - 1);
    const bool is_large = std::min(box.right - box.left, box.bottom - box.top) + 1 >= layer.min_size;
    boxes.push_back(box);
    scores.push_back(is_large ? static_cast<float>(call[3].double_at(anchor * cells + cell)) : 0);
    chosen.push_back(index);
  }
  keep_best(chosen, scores, static_cast<std::size_t>(layer.pre_nms_count));
  suppress(chosen, boxes, layer.nms_threshold, 0, static_cast<std::size_t>(layer.post_nms_count));
  Tensors results{call.session().allocate_zeros(ElementType::f32, call.output_shape(0)),
                  call.session().allocate_zeros(ElementType::f32, call.output_shape(1))};
  for (std::size_t row = 0; row < chosen.size(); ++row) {
    boxes[chosen[row]].store(results[0].writable<float>().subspan(4 * row));
    results[1].writable<float>()[row] = scores[chosen[row]];
  }
  return results;
}

}  // namespace

extern const Kernel detectron_proposals_kernel = kernel_of<DetectronProposals, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
