#include <algorithm>

#include "ir/layers/selection.hpp"
#include "runtime/helpers/convert.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

struct Interval {
  float low;
  float high;

  static Interval of(float a, float b, bool centered) {
    return centered ? Interval{a - b / 2, a + b / 2} : Interval{std::min(a, b), std::max(a, b)};
  }
  float shared_with(Interval other) const {
    return std::max(std::min(high, other.high) - std::max(low, other.low), 0.F);
  }
};

struct Box {
  Box(const float* numbers, bool centered)
      : rows(Interval::of(numbers[0], numbers[2], centered)), columns(Interval::of(numbers[1], numbers[3], centered)) {}

  float shared_with(const Box& other) const {
    return rows.shared_with(other.rows) * columns.shared_with(other.columns);
  }
  /// Intersection over union.
  float overlap(const Box& other) const {
    const float shared = shared_with(other);
    return shared > 0 ? shared / (shared_with(*this) + other.shared_with(other) - shared) : 0;
  }

  Interval rows;
  Interval columns;
};

Ints best_first(std::span<const float> scores, float threshold) {
  Ints order = index_range(0, scores.size());
  std::erase_if(order, [&](std::int64_t box) { return !(scores[box] > threshold); });
  std::ranges::sort(
      order, [&](std::int64_t a, std::int64_t b) { return scores[a] != scores[b] ? scores[a] > scores[b] : a < b; });
  return order;
}

Tensors compute(const NonMaxSuppression& layer, const Call& call) {
  const Tensor boxes = convert(call.session(), call[0], ElementType::f32);
  const Tensor scores = convert(call.session(), call[1], ElementType::f32);
  const std::int64_t classes = scores.shape()[1];
  const std::int64_t count = scores.shape()[2];
  const std::int64_t most = call[2].int_at(0);
  const auto tolerated = static_cast<float>(call[3].double_at(0));
  Ints chosen;
  for (std::int64_t list = 0; count > 0 && list < scores.shape()[0] * classes; ++list) {
    const std::int64_t image = list / classes;
    std::vector<Box> kept;
    for (const std::int64_t index :
         best_first(scores.values<float>().subspan(list * count, count), static_cast<float>(call[4].double_at(0)))) {
      if (std::ssize(kept) >= most) break;
      const Box box(&boxes.values<float>()[(image * count + index) * 4], layer.centered);
      if (std::ranges::any_of(kept, [&](const Box& better) { return box.overlap(better) > tolerated; })) continue;
      kept.push_back(box);
      chosen.insert(chosen.end(), {image, list % classes, index});
    }
  }
  return {Tensor::of({std::ssize(chosen) / 3, 3}, chosen)};
}

}  // namespace

extern const Kernel non_max_suppression_kernel = kernel_of<NonMaxSuppression, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
