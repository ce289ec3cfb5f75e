#include <algorithm>

#include <complex>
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

struct UprightBox {
  UprightBox(const float* numbers, bool centered)
      : rows(Interval::of(numbers[0], numbers[2], centered)), columns(Interval::of(numbers[1], numbers[3], centered)) {}

  float shared_with(const UprightBox& other) const {
    return rows.shared_with(other.rows) * columns.shared_with(other.columns);
  }
  /// Intersection over union.
  float overlap(const UprightBox& other) const {
    const float shared = shared_with(other);
    return shared > 0 ? shared / (shared_with(*this) + other.shared_with(other) - shared) : 0;
  }

  Interval rows;
  Interval columns;
};

class RotatedBox {
 public:
  RotatedBox(const float* numbers, bool /*centered*/) : area_(double{numbers[2]} * numbers[3]) {
    const Point centre(numbers[0], numbers[1]);
    const Point turn = std::polar(1.0, double{numbers[4]});
    const Point corner(numbers[2] / 2.0, numbers[3] / 2.0);
    for (const Point point : {corner, -std::conj(corner), -corner, std::conj(corner)})
      corners_.push_back(centre + turn * point);
  }

  /// Cuts off this box whatever lies outside each of the other's edges.
  float overlap(const RotatedBox& other) const {
    if (std::min(area_, other.area_) < 1e-14) return 0;
    std::vector<Point> shared = corners_;
    for (std::size_t edge = 0; edge < 4; ++edge)
      shared = left_of(shared, other.corners_[edge], other.corners_[(edge + 1) % 4]);
    double area = 0;
    for (std::size_t at = 0; at < shared.size(); ++at) area += cross(shared[at], shared[(at + 1) % shared.size()]) / 2;
    return static_cast<float>(area / (area_ + other.area_ - area));
  }

 private:
  using Point = std::complex<double>;

  static double cross(Point a, Point b) { return (std::conj(a) * b).imag(); }

  static std::vector<Point> left_of(const std::vector<Point>& polygon, Point from, Point to) {
    std::vector<Point> kept;
    for (std::size_t at = 0; at < polygon.size(); ++at) {
      const Point next = polygon[(at + 1) % polygon.size()];
      const double side = cross(to - from, polygon[at] - from);
      const double next_side = cross(to - from, next - from);
      if (side >= 0) kept.push_back(polygon[at]);
      if ((side >= 0) != (next_side >= 0))
        kept.push_back(polygon[at] + (next - polygon[at]) * (side / (side - next_side)));
    }
    return kept;
  }

  double area_;
  std::vector<Point> corners_;
};

Ints best_first(std::span<const float> scores, float threshold) {
  Ints order = index_range(0, scores.size());
  std::erase_if(order, [&](std::int64_t box) { return !(scores[box] > threshold); });
  std::ranges::sort(
      order, [&](std::int64_t a, std::int64_t b) { return scores[a] != scores[b] ? scores[a] > scores[b] : a < b; });
  return order;
}

template <class Outline>
Tensors choose(const NonMaxSuppression& layer, const Call& call) {
  const Tensor boxes = convert(call.session(), call[0], ElementType::f32);
  const Tensor scores = convert(call.session(), call[1], ElementType::f32);
  const std::int64_t classes = scores.shape()[1];
  const std::int64_t count = scores.shape()[2];
  const std::int64_t most = call[2].int_at(0);
  const auto tolerated = static_cast<float>(call[3].double_at(0));
  Ints chosen;
  for (std::int64_t list = 0; count > 0 && list < scores.shape()[0] * classes; ++list) {
    const std::int64_t image = list / classes;
    std::vector<Outline> kept;
    for (const std::int64_t index :
         best_first(scores.values<float>().subspan(list * count, count), static_cast<float>(call[4].double_at(0)))) {
      if (std::ssize(kept) >= most) break;
      const Outline box(&boxes.values<float>()[(image * count + index) * boxes.shape()[2]], layer.centered);
      if (std::ranges::any_of(kept, [&](const Outline& better) { return box.overlap(better) > tolerated; })) continue;
      kept.push_back(box);
      chosen.insert(chosen.end(), {image, list % classes, index});
    }
  }
  return {Tensor::of({std::ssize(chosen) / 3, 3}, chosen)};
}

Tensors compute(const NonMaxSuppression& layer, const Call& call) {
  return layer.rotated ? choose<RotatedBox>(layer, call) : choose<UprightBox>(layer, call);
}

}  // namespace

extern const Kernel non_max_suppression_kernel = kernel_of<NonMaxSuppression, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
