// Resize and Upsample. The common variants are a Resample layer; the rest are spelled out, one axis at a time.

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "ir/index_arithmetic.hpp"
#include "mapping/ops/families.hpp"
#include "mapping/ops/interpolation.hpp"

namespace onnx2ir::mapping {
namespace {

using enum ElementType;
using Function = Activation::Function;
using Mode = Resample::Mode;
using Rounding = Resample::Rounding;

/// Those of Resample::Coordinates, in its order, and then the ones that it lacks.
enum class Coordinates : std::uint8_t {
  half_pixel,
  pytorch_half_pixel,
  asymmetric,
  align_corners,
  half_pixel_symmetric,
  tf_half_pixel_for_nn,
  tf_crop_and_resize,
};

struct Method {
  Mode mode = Mode::nearest;
  Coordinates coordinates = Coordinates::asymmetric;
  Rounding rounding = Rounding::floor;
  float cubic_coefficient = -0.75F;
  bool antialias = false;
  bool exclude_outside = false;
  float extrapolation = 0;

  Resample layer() const {
    const bool is_shared = coordinates <= Coordinates::align_corners;
    const auto shared = is_shared ? static_cast<Resample::Coordinates>(coordinates) : Resample::Coordinates::half_pixel;
    return {{}, {}, mode, shared, rounding, cubic_coefficient};
  }
};

/// What becomes of one axis. The values are lists of one.
struct Target {
  std::int64_t axis = 0;
  /// At least one of these two is given. Without a scale it is the ratio of the sizes.
  Value size;
  Value scale;
  /// For tf_crop_and_resize, as fractions of the axis.
  Value start;
  Value end;
};

std::optional<float> known_scale(Value x, const Target& target) {
  if (target.scale) {
    const Tensor* scale = target.scale.constant();
    return scale != nullptr ? std::optional(static_cast<float>(scale->double_at(0))) : std::nullopt;
  }
  const std::optional<Shape> size = target.size.facts().contents();
  if (!size) return std::nullopt;
  const Dim& old_size = x.dim(target.axis);
  if (size->front() == old_size) return 1;
  if (!size->is_static() || !old_size.is_static()) return std::nullopt;
  return static_cast<float>(size->front().value()) / static_cast<float>(old_size.value());
}

/// Runtimes differ in how they round size * scale, and in whether they touch an axis that keeps its size.
bool is_unambiguous(const Dim& size, float scale) {
  if (scale == std::floor(scale)) return true;
  if (!size.is_static()) return scale * 256 == std::floor(scale * 256) && (scale < 1 || scale >= 1.5F);
  const auto length = static_cast<float>(size.value());
  const float resized = std::floor(length * scale);
  return resized != length && resized == std::floor(length * (scale + 1e-6F));
}

/// Whether size * scale provably needs no rounding.
bool has_whole_length(Value x, const Target& target) {
  if (!target.scale) return true;
  const std::optional<float> scale = known_scale(x, target);
  const Dim& size = x.dim(target.axis);
  const float length = scale.value_or(1) * static_cast<float>(size.is_static() ? size.value() : 1);
  return scale && length == std::floor(length);
}

bool suits_resample(const Method& method, Value x, const Target& target) {
  const std::optional<float> scale = known_scale(x, target);
  if (target.scale && (target.size || !scale || !is_unambiguous(x.dim(target.axis), *scale))) return false;
  if (method.mode == Mode::cubic && method.exclude_outside) return false;
  if (method.mode != Mode::nearest && method.antialias && scale.value_or(0) < 1) return false;
  if (method.coordinates == Coordinates::half_pixel_symmetric) return has_whole_length(x, target);
  return method.coordinates <= Coordinates::align_corners;
}

Value resample(Builder& b, const Method& method, Value x, const std::vector<Target>& targets) {
  Resample layer = method.layer();
  Values sizes;
  for (const Target& target : targets) {
    layer.axes.push_back(target.axis);
    if (target.scale) {
      layer.scales.push_back(known_scale(x, target).value_or(1));
    } else {
      sizes.push_back(target.size);
    }
  }
  return b.emit(layer, sizes.empty() ? Values{x} : Values{x, b.concat(sizes)});
}

/// One axis, resized by gathering the pixels around each new one.
class GatheredAxis {
 public:
  GatheredAxis(Builder& builder, const Method& method, Value x, const Target& target)
      : b_(builder), method_(method), target_(target), rank_(x.rank()) {
    old_size_ = b_.cast(b_.dim(x, target.axis), f32);
    last_ = b_.sub(old_size_, 1);
    new_size_ = target.size ? b_.cast(target.size, f32) : b_.apply(Function::floor, b_.mul(old_size_, target.scale));
    scale_ = target.scale ? target.scale : b_.div(new_size_, old_size_);
    centres_ = centres(b_.cast(b_.iota(target.size ? target.size : new_size_), f32));
  }

  Value resize(Value x) const { return method_.mode == Mode::nearest ? pixels(x, nearest()) : filtered(x); }

  /// Whether each new pixel lies beyond the old ones.
  Value is_outside() const {
    return b_.along_axis(b_.logical_or(b_.less(centres_, 0), b_.less(last_, centres_)), target_.axis, rank_);
  }

 private:
  /// Where the new pixels lie among the old.
  Value centres(Value places) const {
    const Value length = target_.scale ? b_.mul(old_size_, scale_) : new_size_;
    const Value has_ends = b_.less(1, new_size_);
    const Value steps = b_.max(b_.sub(new_size_, 1), 1);
    const auto half_pixel = [&] { return b_.sub(b_.div(b_.add(places, 0.5), scale_), 0.5); };
    switch (method_.coordinates) {
      case Coordinates::half_pixel: return half_pixel();
      case Coordinates::pytorch_half_pixel: return b_.select(has_ends, half_pixel(), 0);
      case Coordinates::asymmetric: return b_.div(places, scale_);
      case Coordinates::align_corners: return b_.div(b_.mul(places, last_), steps);
      case Coordinates::half_pixel_symmetric:
        return b_.add(b_.mul(b_.mul(old_size_, 0.5), b_.sub(1, b_.div(new_size_, length))), half_pixel());
      case Coordinates::tf_half_pixel_for_nn:
        return b_.select(b_.equal(scale_, 1), places, b_.div(b_.add(places, 0.5), scale_));
      case Coordinates::tf_crop_and_resize: break;
    }
    const Value extent = b_.sub(target_.end, target_.start);
    const Value spread = b_.add(b_.mul(target_.start, last_), b_.div(b_.mul(b_.mul(places, extent), last_), steps));
    return b_.select(has_ends, spread, b_.mul(b_.mul(b_.add(target_.start, target_.end), 0.5), last_));
  }

  Value nearest() const {
    if (method_.rounding == Rounding::round_prefer_floor) return b_.apply(Function::ceil, b_.sub(centres_, 0.5));
    if (method_.rounding == Rounding::round_prefer_ceil) return b_.apply(Function::floor, b_.add(centres_, 0.5));
    return b_.apply(method_.rounding == Rounding::floor ? Function::floor : Function::ceil, centres_);
  }

  Value inside(Value places) const { return b_.max(b_.min(places, last_), 0); }

  Value pixels(Value x, Value places) const { return b_.gather(x, b_.cast(inside(places), i64), target_.axis); }

  /// Antialiasing stretches the filter by the factor that the axis shrinks by.
  Value filtered(Value x) const {
    const Value squeeze = method_.antialias ? b_.min(scale_, 1) : b_.scalar(f32, 1);
    const Value reach = b_.apply(Function::ceil, b_.div(filter_reach(method_.mode), squeeze));
    const Value taps = b_.sub(b_.cast(b_.iota(b_.mul(reach, 2)), f32), b_.sub(reach, 1));
    const Value centres = b_.unsqueeze(centres_, {1});
    const Value places = b_.add(b_.apply(Function::floor, centres), taps);
    Value weights =
        filter_weight(b_, method_.mode, b_.mul(b_.sub(places, centres), squeeze), method_.cubic_coefficient);
    if (method_.exclude_outside) weights = b_.select(b_.equal(inside(places), places), weights, 0);
    if (method_.exclude_outside || method_.antialias) {
      const Value total = b_.reduce(Reduce::Operation::sum, weights, {1});
      weights = b_.div(weights, b_.select(b_.equal(total, 0), 1, total));
    }
    const Value aligned = b_.unsqueeze(b_.cast(weights, x.element()), index_range(2, rank_ + 1 - target_.axis));
    return b_.reduce(Reduce::Operation::sum, b_.mul(pixels(x, places), aligned), {target_.axis + 1}, false);
  }

  Builder& b_;
  const Method& method_;
  const Target& target_;
  std::size_t rank_;
  Value old_size_;
  Value last_;
  Value new_size_;
  Value scale_;
  Value centres_;
};

Value gathered(Builder& b, const Method& method, Value x, const std::vector<Target>& targets) {
  b.keep_precision();
  Value outside;
  for (const Target& target : targets) {
    const GatheredAxis axis(b, method, x, target);
    x = axis.resize(x);
    if (target.start) outside = outside ? b.logical_or(outside, axis.is_outside()) : axis.is_outside();
  }
  return outside ? b.select(outside, method.extrapolation, x) : x;
}

bool changes_nothing(Value x, const Target& target) {
  const auto is_at = [](Value bound, double place) {
    return !bound || (bound.constant() != nullptr && bound.constant()->double_at(0) == place);
  };
  const std::optional<float> scale = known_scale(x, target);
  require(!target.scale || scale.value_or(1) > 0, "scale {} is not positive", scale.value_or(1));
  return scale == 1 && is_at(target.start, 0) && is_at(target.end, 1);
}

Value resized(Builder& b, const Method& method, Value given, std::vector<Target> targets) {
  std::erase_if(targets, [given](const Target& target) { return changes_nothing(given, target); });
  if (targets.empty()) return given;
  std::ranges::sort(targets, {}, &Target::axis);
  const ElementType element = given.element();
  const Value x = method.mode == Mode::nearest || is_float(element) ? given : b.cast(given, f32);
  const bool is_plain = std::ranges::all_of(targets, [&](const Target& one) { return suits_resample(method, x, one); });
  Value y = is_plain ? resample(b, method, x, targets) : gathered(b, method, x, targets);
  if (y.element() == element) return y;
  // As in ONNX Runtime, integers are truncated unless they were antialiased.
  if (method.antialias) y = b.apply(Function::round, y);
  return b.cast(b.emit(Clamp{lowest_value(element), highest_value(element)}, {y}), element);
}

std::vector<Target> by_scales(Builder& b, const Ints& axes, Value scales) {
  require(scales.shape().may_equal({std::ssize(axes)}), "scales {} do not suit {} axes", scales.shape(), axes.size());
  std::vector<Target> targets;
  for (const std::int64_t axis : axes) targets.push_back({axis, {}, entry(b, b.cast(scales, f32), targets.size())});
  return targets;
}

std::vector<Target> by_sizes(Builder& b, const OnnxNode& node, const Ints& axes, Value sizes) {
  using Policy = std::optional<Reduce::Operation>;
  require(sizes.shape().may_equal({std::ssize(axes)}), "sizes {} do not suit {} axes", sizes.shape(), axes.size());
  const auto policy = node.choice<Policy>(
      "keep_aspect_ratio_policy",
      {{"stretch", std::nullopt}, {"not_larger", Reduce::Operation::min}, {"not_smaller", Reduce::Operation::max}});
  Value scale;
  if (policy) {
    const Value old_sizes = b.cast(b.dims(node.input(0), axes), f32);
    scale = b.reduce(*policy, b.div(b.cast(sizes, f32), old_sizes), {0});
    sizes = b.apply(Function::floor, b.add(b.mul(old_sizes, scale), 0.5));
  }
  std::vector<Target> targets;
  for (const std::int64_t axis : axes) targets.push_back({axis, entry(b, b.cast(sizes, i64), targets.size()), scale});
  return targets;
}

Method read_method(const OnnxNode& node) {
  using enum Coordinates;
  return {node.choice<Mode>("mode", {{"nearest", Mode::nearest}, {"linear", Mode::linear}, {"cubic", Mode::cubic}}),
          node.choice<Coordinates>("coordinate_transformation_mode", {{"half_pixel", half_pixel},
                                                                      {"pytorch_half_pixel", pytorch_half_pixel},
                                                                      {"asymmetric", asymmetric},
                                                                      {"align_corners", align_corners},
                                                                      {"half_pixel_symmetric", half_pixel_symmetric},
                                                                      {"tf_half_pixel_for_nn", tf_half_pixel_for_nn},
                                                                      {"tf_crop_and_resize", tf_crop_and_resize}}),
          node.choice<Rounding>("nearest_mode", {{"round_prefer_floor", Rounding::round_prefer_floor},
                                                 {"round_prefer_ceil", Rounding::round_prefer_ceil},
                                                 {"floor", Rounding::floor},
                                                 {"ceil", Rounding::ceil}}),
          node.number("cubic_coeff_a", -0.75F),
          node.flag("antialias"),
          node.flag("exclude_outside"),
          node.number("extrapolation_value", 0)};
}

/// Exporters pass an empty tensor for an input that they mean to omit.
Value given_list(const OnnxNode& node, std::size_t index) {
  const Value list = node.optional_input(index);
  return list && list.shape().element_count() != 0 ? list : Value();
}

Values resize(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  const Value region = given_list(node, 1);
  const Value scales = given_list(node, 2);
  const Value sizes = given_list(node, 3);
  require(scales || sizes, "needs scales or sizes");
  const Method method = read_method(node);
  const Ints axes = normalize_axes(node.attribute("axes", index_range(0, x.rank())), x.rank());
  if (!sizes) node.ignore("keep_aspect_ratio_policy");
  std::vector<Target> targets = sizes ? by_sizes(b, node, axes, sizes) : by_scales(b, axes, scales);
  const bool may_mean_otherwise = node.opset() >= 19 && node.producer() != "pytorch";
  if (method.coordinates == Coordinates::align_corners && may_mean_otherwise &&
      !std::ranges::all_of(targets, [x](const Target& target) { return has_whole_length(x, target); })) {
    node.warn(
        "size * scale is rounded down before the corners are aligned, as in ONNX and ONNX Runtime; the reference of "
        "ONNX 1.21 did not round it",
        "give sizes instead of scales");
  }
  if (method.coordinates == Coordinates::tf_crop_and_resize) {
    require(region && region.shape().may_equal({2 * std::ssize(axes)}), "roi needs {} values", 2 * axes.size());
    for (std::size_t index = 0; index < axes.size(); ++index) {
      targets[index].start = entry(b, b.cast(region, f32), index);
      targets[index].end = entry(b, b.cast(region, f32), index + axes.size());
    }
  }
  return {resized(b, method, x, targets)};
}

Value legacy_scales(Builder& b, const OnnxNode& node) {
  if (node.opset() >= 9 && node.input_count() > 1) return node.input(1);
  const std::vector<float> scales =
      node.opset() >= 7 || node.find<float>("height_scale") == nullptr
          ? node.required<std::vector<float>>("scales")
          : std::vector<float>{1, 1, node.required<float>("height_scale"), node.required<float>("width_scale")};
  return b.constant(Tensor::of({std::ssize(scales)}, scales));
}

/// Up to opset 10 the nearest pixel is the one before on an axis that grows, and the one after on one that shrinks.
Values upsample(Builder& b, const OnnxNode& node) {
  Value x = node.input(0);
  Method method{
      node.choice<Mode>("mode", {{"nearest", Mode::nearest}, {"linear", Mode::linear}, {"bilinear", Mode::linear}})};
  const std::vector<Target> targets = by_scales(b, index_range(0, x.rank()), legacy_scales(b, node));
  if (method.mode != Mode::nearest || node.source().op_type == "Upsample") return {resized(b, method, x, targets)};
  std::vector<Target> growing = targets;
  std::vector<Target> shrinking = targets;
  for (Target& target : growing) target.scale = b.max(target.scale, 1);
  for (Target& target : shrinking) target.scale = b.min(target.scale, 1);
  x = resized(b, method, x, growing);
  method.rounding = Rounding::ceil;
  return {resized(b, method, x, shrinking)};
}

}  // namespace

Value filter_weight(Builder& b, Resample::Mode mode, Value offset, float cubic_coefficient) {
  const Value distance = b.min(b.apply(Function::abs, offset), filter_reach(mode));
  if (mode != Mode::cubic) return b.sub(1, distance);
  const double a = cubic_coefficient;
  const Value near = b.add(b.mul(b.sub(b.mul(distance, a + 2), a + 3), b.mul(distance, distance)), 1);
  const Value far = b.mul(b.sub(b.mul(b.add(b.mul(b.sub(distance, 5), distance), 8), distance), 4), a);
  return b.select(b.less(distance, 1), near, far);
}

std::span<const Row> resize_rows() {
  static constexpr std::array kRows{
      Row{"Resize", {10, 10}, upsample, "Resample"},
      Row{"Resize", {11}, resize, "Resample, or Gather and Eltwise", "Resample or Interp"},
      Row{"Upsample", {1}, upsample, "Resample"},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
