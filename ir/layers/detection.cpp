#include "ir/layers/detection.hpp"

#include <algorithm>
#include <cmath>

namespace onnx2ir {
namespace {

/// Far beyond any real network; it bounds the work that a malformed one can cause.
constexpr std::size_t kMostSizes = 1024;

void expect_sizes(const std::vector<float>& list, std::string_view name) {
  require(list.size() <= kMostSizes, "{} has more than {} values", name, kMostSizes);
  for (const float value : list)
    require(value > 0 && value < 0x1p24F, "{} holds {}, which is out of range", name, value);
}

Dim cell_count(const Operands& in, std::size_t index) {
  if (in.shape(index).size() != 1) return in.shape(index, 4).part(2, 4).element_count();
  const Shape sizes = in.list(index);
  require(sizes.size() == 2, "needs a height and a width, but has {}", sizes);
  for (const Dim& size : sizes) require(size.as_size().is_size(), "size {} is negative", size);
  return sizes[0].as_size() * sizes[1].as_size();
}

Types priors_type(const Operands& in, std::int64_t boxes_per_cell) {
  in.expect_count(2);
  require(boxes_per_cell > 0, "has no box sizes");
  require(cell_count(in, 1) != 0, "the image is empty");
  return {{ElementType::f32, Shape{2, cell_count(in, 0) * boxes_per_cell * 4}}};
}

}  // namespace

std::vector<float> PriorBox::distinct_ratios() const {
  std::vector<float> ratios{1};
  for (const float ratio : aspect_ratios) {
    if (std::ranges::any_of(ratios, [ratio](float seen) { return std::abs(ratio - seen) < 1e-6F; })) continue;
    ratios.push_back(ratio);
    if (flip) ratios.push_back(1 / ratio);
  }
  return ratios;
}

std::int64_t PriorBox::boxes_per_cell() const {
  const std::int64_t ratios = std::ssize(distinct_ratios());
  const std::int64_t sizes = std::ssize(min_sizes);
  std::int64_t count = sizes + std::ssize(max_sizes) + (ratios - 1) * (scale_all_sizes || sizes == 0 ? sizes : 1);
  for (const float density : densities) {
    const auto side = static_cast<std::int64_t>(density);
    count = checked_add(count, side * side * (fixed_ratios.empty() ? ratios : std::ssize(fixed_ratios)));
  }
  return count;
}

Types PriorBox::infer(const Operands& in) const {
  expect_sizes(min_sizes, "min_size");
  expect_sizes(max_sizes, "max_size");
  expect_sizes(aspect_ratios, "aspect_ratio");
  expect_sizes(fixed_sizes, "fixed_size");
  expect_sizes(fixed_ratios, "fixed_ratio");
  expect_sizes(densities, "density");
  require(max_sizes.size() <= min_sizes.size(), "there are more max sizes than min sizes");
  require(densities.size() == fixed_sizes.size() && std::ranges::all_of(densities, [](float d) { return d >= 1; }),
          "each fixed size needs a density of at least 1");
  require(variances.size() <= 1 || variances.size() == 4, "needs one variance or four, but has {}", variances.size());
  return priors_type(in, boxes_per_cell());
}

Types PriorBoxClustered::infer(const Operands& in) const {
  require(widths.size() == heights.size(), "has {} widths, but {} heights", widths.size(), heights.size());
  require(variances.size() == 4, "needs four variances, but has {}", variances.size());
  return priors_type(in, std::ssize(widths));
}

Types DetectionOutput::infer(const Operands& in) const {
  in.expect_count(3);
  const ElementType element = in.float_element();
  const Shape& offsets = in.shape(0, 2);
  const Shape& scores = in.shape(1, 2);
  const Shape& priors = in.shape(2, 3);
  const Dim images = merge(offsets[0], scores[0], "batch size");
  const Dim boxes = priors[2] / prior_size();
  require(boxes != 0 && priors[2].may_equal(boxes * prior_size()) &&
              (priors[0].may_equal(1) || priors[0].may_equal(images)) &&
              (priors[1].may_equal(2) || (variance_encoded_in_target && priors[1].may_equal(1))),
          "priors of shape {} do not suit the attributes", priors);
  const Dim classes = scores[1] / boxes;
  require(classes != 0 && scores[1].may_equal(boxes * classes), "scores {} do not suit {} priors", scores, boxes);
  require(offsets[1].may_equal(boxes * 4 * (share_location ? 1 : classes)), "offsets {} do not suit {} priors", offsets,
          boxes);
  require(top_k >= -1 && keep_top_k >= -1 && keep_top_k != 0, "top_k or keep_top_k is out of range");
  require(!decrease_label_id || (background_label == 0 && share_location),
          "decrease_label_id needs background label 0 and shared locations");
  const Dim rows = keep_top_k > 0 ? keep_top_k : classes * (top_k > 0 ? top_k : boxes);
  return {{element, Shape{1, 1, images * rows, 7}}};
}

Types RegionYolo::infer(const Operands& in) const {
  in.expect_count(1);
  const Shape& input = in.shape(0, 4);
  require(classes >= 0 && coords >= 2 && input[1].may_equal((Dim(classes) + coords + 1) * region_count()),
          "{} channels do not hold {} regions of {} classes", input[1], region_count(), classes);
  if (!do_softmax) return {{in.float_element(), input}};
  const std::size_t first = normalize_axis(axis, 4);
  const std::size_t last = normalize_axis(end_axis, 4) + 1;
  require(first < last, "axis {} comes after end_axis {}", axis, end_axis);
  Shape output = input.part(0, first);
  output.push_back(input.part(first, last).element_count());
  output.insert(output.end(), input.begin() + static_cast<std::ptrdiff_t>(last), input.end());
  return {{in.float_element(), output}};
}

}  // namespace onnx2ir
