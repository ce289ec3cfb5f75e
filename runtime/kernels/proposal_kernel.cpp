#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "ir/layers/regions.hpp"
#include "runtime/helpers/boxes.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

/// Proposes regions, one image at a time. In TensorFlow's order, what is called x and width here is y and height.
class Proposer {
 public:
  Proposer(const Proposal& layer, const Call& call)
      : layer_(layer),
        call_(call),
        border_(layer.tensorflow ? 0 : 1),
        image_(call[2].values<float>()),
        width_(image_[layer.tensorflow ? 0 : 1]),
        height_(image_[layer.tensorflow ? 1 : 0]) {
    for (const float ratio : layer.ratios) {
      for (const float scale : layer.scales) anchors_.push_back(anchor(ratio, scale));
    }
  }

  void write(std::size_t image, std::span<float> regions, std::span<float> region_scores) {
    enumerate(image);
    const std::vector<std::size_t> kept = survivors();
    for (std::size_t row = 0; row < kept.size(); ++row) {
      const Box box = layer_.clip_after_nms ? boxes_[kept[row]].clipped(width_, height_) : boxes_[kept[row]];
      regions[5 * row] = static_cast<float>(image);
      (layer_.normalize ? box.relative_to(width_, height_) : box).store(regions.subspan(5 * row + 1));
      region_scores[row] = scores_[kept[row]];
    }
    if (std::ssize(kept) < layer_.post_nms_count) regions[5 * kept.size()] = -1;
  }

 private:
  Box anchor(float ratio, float scale) const {
    const auto base = static_cast<float>(layer_.base_size);
    const auto rounded = [this](float size) { return layer_.tensorflow ? size : std::round(size); };
    const float width = rounded(std::sqrt(base * base / ratio));
    const float centre = layer_.tensorflow ? 0 : (base - 1) / 2;
    return Box::around(centre, centre, width * scale - border_, rounded(width * ratio) * scale - border_);
  }

  Box moved(std::size_t image, std::size_t index, std::int64_t cell) const {
    const std::int64_t columns = call_[0].shape()[3];
    const std::int64_t row = cell / columns;
    const auto stride = static_cast<float>(layer_.stride);
    const float x = static_cast<float>(layer_.tensorflow ? row : cell % columns) * stride;
    const float y = static_cast<float>(layer_.tensorflow ? cell % columns : row) * stride;
    const Box& shape = anchors_[index];
    Box box{x + shape.left, y + shape.top, x + shape.right, y + shape.bottom};
    if (layer_.tensorflow) box = box.clipped(width_, height_);
    const auto offset = [&](std::size_t part, float scale) {
      return plane_of(call_[1], image, static_cast<std::int64_t>(4 * index + part)).values[cell] / scale;
    };
    const float width = box.right - box.left + border_;
    const float height = box.bottom - box.top + border_;
    box = Box::around(offset(0, layer_.coordinate_scale) * width + (box.left + width / 2),
                      offset(1, layer_.coordinate_scale) * height + (box.top + height / 2),
                      std::exp(offset(2, layer_.size_scale)) * width, std::exp(offset(3, layer_.size_scale)) * height);
    return layer_.clip_before_nms ? box.clipped(width_ - border_, height_ - border_) : box;
  }

  /// A box that is too small stays, with a score of 0.
  void enumerate(std::size_t image) {
    boxes_.clear();
    scores_.clear();
    const auto least = static_cast<float>(layer_.min_size);
    for (std::int64_t cell = 0; cell < call_[0].shape()[2] * call_[0].shape()[3]; ++cell) {
      for (std::size_t index = 0; index < anchors_.size(); ++index) {
        const Box& box = boxes_.emplace_back(moved(image, index, cell));
        const bool is_large = box.right - box.left + border_ >= least * image_.back() &&
                              box.bottom - box.top + border_ >= least * image_[2];
        scores_.push_back(
            is_large ? plane_of(call_[0], image, std::ssize(anchors_) + static_cast<std::int64_t>(index)).values[cell]
                     : 0);
      }
    }
  }

  std::vector<std::size_t> survivors() const {
    std::vector<std::size_t> candidates(boxes_.size());
    std::iota(candidates.begin(), candidates.end(), 0);
    keep_best(candidates, scores_, layer_.pre_nms_count);
    std::vector<std::size_t> kept;
    for (const std::size_t candidate : candidates) {
      const auto hides = [&](std::size_t other) {
        return overlap(boxes_[other], boxes_[candidate], border_) > layer_.nms_threshold;
      };
      if (std::ranges::none_of(kept, hides)) kept.push_back(candidate);
      if (std::ssize(kept) == layer_.post_nms_count) break;
    }
    return kept;
  }

  const Proposal& layer_;
  const Call& call_;
  float border_;
  std::span<const float> image_;
  float width_;
  float height_;
  std::vector<Box> anchors_;
  std::vector<Box> boxes_;
  std::vector<float> scores_;
};

Tensors compute(const Proposal& layer, const Call& call) {
  require(call[0].element() == ElementType::f32, "is not defined on {}", call[0].element());
  Tensor regions = call.session().allocate_zeros(ElementType::f32, call.output_shape());
  Tensor scores = call.session().allocate_zeros(ElementType::f32, {regions.shape()[0]});
  Proposer proposer(layer, call);
  for (std::size_t image = 0; std::cmp_less(image, call[0].shape()[0]); ++image) {
    const std::size_t first = image * layer.post_nms_count;
    proposer.write(image, regions.writable<float>().subspan(5 * first), scores.writable<float>().subspan(first));
  }
  return layer.with_scores ? Tensors{regions, scores} : Tensors{regions};
}

}  // namespace

extern const Kernel proposal_kernel = kernel_of<Proposal, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
