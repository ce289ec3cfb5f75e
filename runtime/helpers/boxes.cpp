#include "runtime/helpers/boxes.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace onnx2ir::runtime {
namespace {

/// NaN becomes 0.
float bounded(float value, float limit) { return std::max(0.0F, std::min(value, limit)); }

float grid_point(float low, float high, std::int64_t index, std::int64_t count, std::int64_t size) {
  const auto last = static_cast<float>(size - 1);
  if (count == 1) return (low + high) / 2 * last;
  // The last point is taken as it is, lest rounding push it over the edge.
  if (index == count - 1) return high * last;
  return static_cast<float>(index) * ((high - low) * last / static_cast<float>(count - 1)) + low * last;
}

}  // namespace

Box Box::clipped(float width, float height) const {
  return {bounded(left, width), bounded(top, height), bounded(right, width), bounded(bottom, height)};
}

void Box::store(std::span<float> corners) const {
  std::ranges::copy(std::initializer_list{left, top, right, bottom}, corners.begin());
}

Box Box::moved(const std::array<float, 4>& offsets, float max_growth) const {
  const float width = right - left + 1;
  const float height = bottom - top + 1;
  const Box box =
      around(offsets[0] * width + (left + width / 2), offsets[1] * height + (top + height / 2),
             std::exp(std::min(offsets[2], max_growth)) * width, std::exp(std::min(offsets[3], max_growth)) * height);
  return {box.left, box.top, box.right - 1, box.bottom - 1};
}

float overlap(const Box& a, const Box& b, float border) {
  const float width = std::min(a.right, b.right) - std::max(a.left, b.left);
  const float height = std::min(a.bottom, b.bottom) - std::max(a.top, b.top);
  const float shared = (width + border) * (height + border);
  if (width < 0 || height < 0 || shared <= 0) return 0;
  const auto area = [border](const Box& box) {
    return (box.right - box.left + border) * (box.bottom - box.top + border);
  };
  return shared / (area(a) + area(b) - shared);
}

void keep_best(std::vector<std::size_t>& candidates, std::span<const float> scores, std::size_t count) {
  const auto key = [scores](std::size_t index) {
    return std::pair(std::isnan(scores[index]) ? std::numeric_limits<float>::infinity() : -scores[index], index);
  };
  count = std::min(count, candidates.size());
  std::ranges::partial_sort(candidates, candidates.begin() + static_cast<std::ptrdiff_t>(count), {}, key);
  candidates.resize(count);
}

void suppress(std::vector<std::size_t>& candidates, std::span<const Box> boxes, float threshold, float border,
              std::size_t count) {
  std::vector<std::size_t> kept;
  for (const std::size_t candidate : candidates) {
    if (kept.size() == count) break;
    const auto covers = [&](std::size_t better) {
      return overlap(boxes[candidate], boxes[better], border) > threshold;
    };
    if (std::ranges::none_of(kept, covers)) kept.push_back(candidate);
  }
  candidates = std::move(kept);
}

std::pair<std::int64_t, std::int64_t> grid_size(const Tensor& input) {
  if (input.rank() == 1) return {input.int_at(0), input.int_at(1)};
  return {input.shape()[2], input.shape()[3]};
}

Tensor priors_tensor(Session& session, std::span<const Box> boxes, std::span<const float> variances, bool clip) {
  Tensor y = session.allocate(ElementType::f32, {2, 4 * std::ssize(boxes)});
  const std::span out = y.writable<float>();
  for (std::size_t index = 0; index < boxes.size(); ++index) {
    (clip ? boxes[index].clipped(1, 1) : boxes[index]).store(out.subspan(4 * index));
  }
  for (std::size_t at = out.size() / 2; at < out.size(); ++at) out[at] = variances[at % variances.size()];
  return y;
}

std::pair<std::int64_t, std::int64_t> Plane::within(float first, float last, std::int64_t size) {
  const auto place = [size](float value) {
    return std::min(static_cast<std::int64_t>(bounded(value, static_cast<float>(size))), size);
  };
  return {place(first), place(last)};
}

float Plane::sample(const Box& box, std::int64_t row, std::int64_t rows, std::int64_t column,
                    std::int64_t columns) const {
  const float y = grid_point(box.top, box.bottom, row, rows, height);
  const float x = grid_point(box.left, box.right, column, columns, width);
  const bool is_inside = y >= 0 && y <= static_cast<float>(height - 1) && x >= 0 && x <= static_cast<float>(width - 1);
  if (!is_inside) return 0;
  const auto at = [this](float down, float across) {
    return values[std::min(static_cast<std::int64_t>(down), height - 1) * width +
                  std::min(static_cast<std::int64_t>(across), width - 1)];
  };
  const auto along = [&](float down) {
    return std::lerp(at(down, std::floor(x)), at(down, std::ceil(x)), x - std::floor(x));
  };
  return std::lerp(along(std::floor(y)), along(std::ceil(y)), y - std::floor(y));
}

std::vector<std::pair<std::size_t, Box>> listed_regions(const Tensor& regions, const Tensor& x) {
  require(x.element() == ElementType::f32, "is not defined on {}", x.element());
  std::vector<std::pair<std::size_t, Box>> list;
  for (std::span rest = regions.values<float>(); !rest.empty() && rest.front() != -1; rest = rest.subspan(5)) {
    const double image = rest.front();
    require(image >= 0 && image < static_cast<double>(x.shape()[0]), "a region lies in image {}, which does not exist",
            image);
    list.emplace_back(static_cast<std::size_t>(image), Box::at(rest.subspan(1)));
  }
  return list;
}

Plane plane_of(const Tensor& x, std::size_t image, std::int64_t channel) {
  const Ints& shape = x.shape();
  const auto area = static_cast<std::size_t>(shape[2] * shape[3]);
  return {x.values<float>().subspan((image * shape[1] + channel) * area, area), shape[2], shape[3]};
}

}  // namespace onnx2ir::runtime
