#include <algorithm>
#include <cmath>
#include <utility>

#include "ir/layers/detection.hpp"
#include "runtime/helpers/boxes.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

constexpr std::size_t kRowSize = 7;

/// Finds the objects in one image. A candidate is a prior and a class, as their place among the scores.
class Detector {
 public:
  Detector(const DetectionOutput& layer, const Call& call, std::size_t image)
      : layer_(layer),
        offsets_(part_of(call[0], image)),
        scores_(part_of(call[1], image)),
        priors_(part_of(call[2], call[2].shape()[0] == 1 ? 0 : image)),
        prior_count_(call[2].shape()[2] / layer.prior_size()),
        class_count_(scores_.size() / prior_count_) {}

  /// Fills rows from the start, class by class and best first, and returns the rest.
  std::span<float> write(std::size_t image, std::span<float> rows) const {
    std::vector<std::size_t> found = layer_.decrease_label_id ? best_class_survivors() : survivors();
    keep_best(found, scores_, limit(layer_.keep_top_k));
    std::ranges::stable_sort(found, {}, [this](std::size_t candidate) { return label(candidate); });
    for (const std::size_t candidate : found) {
      rows[0] = static_cast<float>(image);
      rows[1] = static_cast<float>(label(candidate) - (layer_.decrease_label_id ? 1 : 0));
      rows[2] = scores_[candidate];
      (layer_.clip_after_nms ? box(candidate).clipped(1, 1) : box(candidate)).store(rows.subspan(3));
      rows = rows.subspan(kRowSize);
    }
    return rows;
  }

 private:
  static std::span<const float> part_of(const Tensor& tensor, std::size_t image) {
    const std::size_t size = tensor.size() / static_cast<std::size_t>(tensor.shape()[0]);
    return tensor.values<float>().subspan(image * size, size);
  }
  std::size_t limit(std::int64_t count) const { return count < 0 ? scores_.size() : static_cast<std::size_t>(count); }
  std::size_t label(std::size_t candidate) const { return candidate % class_count_; }

  /// In pixels, an image number of -1 ends the priors.
  std::size_t listed_priors() const {
    std::size_t count = layer_.normalized ? prior_count_ : 0;
    while (count < prior_count_ && priors_[5 * count] != -1) ++count;
    return count;
  }

  Box box(std::size_t candidate) const {
    const std::size_t index = candidate / class_count_;
    const Box prior = layer_.normalized ? Box::at(priors_.subspan(4 * index))
                                        : Box::at(priors_.subspan(5 * index + 1))
                                              .relative_to(static_cast<float>(layer_.input_width),
                                                           static_cast<float>(layer_.input_height));
    const auto offset = [&](std::size_t corner) {
      const float variance = layer_.variance_encoded_in_target ? 1 : priors_[priors_.size() / 2 + 4 * index + corner];
      return variance * offsets_[4 * (layer_.share_location ? index : candidate) + corner];
    };
    const float width = prior.right - prior.left;
    const float height = prior.bottom - prior.top;
    const Box moved = layer_.center_size ? Box::around(offset(0) * width + (prior.left + prior.right) / 2,
                                                       offset(1) * height + (prior.top + prior.bottom) / 2,
                                                       std::exp(offset(2)) * width, std::exp(offset(3)) * height)
                                         : Box{prior.left + offset(0), prior.top + offset(1), prior.right + offset(2),
                                               prior.bottom + offset(3)};
    return layer_.clip_before_nms ? moved.clipped(1, 1) : moved;
  }

  /// Adds the best candidates, except those that overlap a better one of their class.
  void suppress(std::vector<std::size_t> candidates, std::vector<std::size_t>& found) const {
    keep_best(candidates, scores_, limit(layer_.top_k));
    std::vector<std::pair<std::size_t, Box>> kept;
    for (const std::size_t candidate : candidates) {
      const Box own = box(candidate);
      const auto hides = [&](const auto& other) {
        return other.first == label(candidate) && overlap(own, other.second) > layer_.nms_threshold;
      };
      if (std::ranges::any_of(kept, hides)) continue;
      kept.emplace_back(label(candidate), own);
      found.push_back(candidate);
    }
  }

  std::vector<std::size_t> survivors() const {
    std::vector<std::size_t> found;
    const std::size_t end = listed_priors() * class_count_;
    for (std::size_t first = 0; first < class_count_; ++first) {
      if (std::cmp_equal(first, layer_.background_label)) continue;
      std::vector<std::size_t> candidates;
      for (std::size_t candidate = first; candidate < end; candidate += class_count_) {
        if (scores_[candidate] > layer_.confidence_threshold) candidates.push_back(candidate);
      }
      suppress(std::move(candidates), found);
    }
    return found;
  }

  std::vector<std::size_t> best_class_survivors() const {
    std::vector<std::size_t> candidates;
    const std::size_t end = class_count_ > 1 ? listed_priors() * class_count_ : 0;
    for (std::size_t first = 1; first < end; first += class_count_) {
      const auto best = std::ranges::max_element(scores_.subspan(first, class_count_ - 1));
      if (*best >= layer_.confidence_threshold) candidates.push_back(first + (best - scores_.subspan(first).begin()));
    }
    std::vector<std::size_t> found;
    suppress(std::move(candidates), found);
    return found;
  }

  const DetectionOutput& layer_;
  std::span<const float> offsets_;
  std::span<const float> scores_;
  std::span<const float> priors_;
  std::size_t prior_count_;
  std::size_t class_count_;
};

Tensors compute(const DetectionOutput& layer, const Call& call) {
  require(call[0].element() == ElementType::f32, "is not defined on {}", call[0].element());
  Tensor y = call.session().allocate_zeros(ElementType::f32, call.output_shape());
  std::span rest = y.writable<float>();
  for (std::size_t image = 0; std::cmp_less(image, call[0].shape()[0]); ++image) {
    rest = Detector(layer, call, image).write(image, rest);
  }
  if (!rest.empty()) rest.front() = -1;
  return {y};
}

}  // namespace

extern const Kernel detection_output_kernel = kernel_of<DetectionOutput, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
