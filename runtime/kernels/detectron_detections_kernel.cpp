#include <limits>
#include "ir/layers/detectron.hpp"
#include "runtime/helpers/boxes.hpp"
#include "runtime/helpers/convert.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

Tensors compute(const DetectronDetections& layer, const Call& call) {
  constexpr float kNoEdge = std::numeric_limits<float>::infinity();
  const Tensor regions = convert(call.session(), call[0], ElementType::f32);
  const auto classes = static_cast<std::size_t>(layer.classes);
  // All three are by region and then by class.
  std::vector<Box> boxes(call[2].size());
  std::vector<float> scores(call[2].size());
  std::vector<std::size_t> chosen;
  for (std::size_t label = 1; label < classes; ++label) {
    std::vector<std::size_t> candidates;
    for (std::size_t at = label; at < scores.size(); at += classes) {
      const Box region = Box::at(regions.values<float>().subspan(at / classes * 4));
      const auto offset = [&](std::size_t part) {
        return static_cast<float>(call[1].double_at(4 * at + part)) / layer.offset_weights[part];
      };
      if (region.right > region.left && region.bottom > region.top) {
        boxes[at] =
            region.moved({offset(0), offset(1), offset(2), offset(3)}, layer.max_growth).clipped(kNoEdge, kNoEdge);
        scores[at] = static_cast<float>(call[2].double_at(at));
      }
      if (scores[at] > layer.score_threshold) candidates.push_back(at);
    }
    keep_best(candidates, scores, candidates.size());
    suppress(candidates, boxes, layer.nms_threshold, 1, static_cast<std::size_t>(layer.most_per_class));
    chosen.insert(chosen.end(), candidates.begin(), candidates.end());
  }
  if (std::ssize(chosen) > layer.most_detections)
    keep_best(chosen, scores, static_cast<std::size_t>(layer.most_detections));
  Session& session = call.session();
  Tensors results{session.allocate_zeros(ElementType::f32, call.output_shape(0)),
                  session.allocate_zeros(ElementType::i64, call.output_shape(1)),
                  session.allocate_zeros(ElementType::f32, call.output_shape(2))};
  for (std::size_t row = 0; row < chosen.size(); ++row) {
    boxes[chosen[row]].store(results[0].writable<float>().subspan(4 * row));
    results[1].writable<std::int64_t>()[row] = static_cast<std::int64_t>(chosen[row] % classes);
    results[2].writable<float>()[row] = scores[chosen[row]];
  }
  return results;
}

}  // namespace

extern const Kernel detectron_detections_kernel = kernel_of<DetectronDetections, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
