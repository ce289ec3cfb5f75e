// The old engines resize in a few ways only, and not all alike. Whatever they cannot do is done axis by axis: nearest
// neighbours by a Gather, and interpolation by a matrix.

#include "ir/layers/resample.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "converter/targets/classic/rewrites.hpp"
#include "converter/targets/classic/translation.hpp"
#include "runtime/evaluate.hpp"

namespace onnx2ir::classic {
namespace {

using Coordinates = Resample::Coordinates;

constexpr std::int64_t kMostWeights = 1 << 24;

bool is_within_limits(const Layer& layer, const Resample& op) {
  return std::ranges::all_of(op.axes, [&](std::int64_t axis) {
    const std::int64_t from = layer.input(0).dim(axis).value();
    const std::int64_t to = layer.output().dim(axis).value();
    return op.mode == Resample::Mode::nearest ? std::max(from, to) <= kMostWeights
                                              : std::max(from, to) <= kMostWeights / from;
  });
}

/// What the layer does along its axis number `at`, done to the last axis of a matrix. Asking the kernel leaves the
/// many conventions of resizing in one place.
Tensor resized_rows(const Layer& layer, Resample op, std::size_t at, const Tensor& rows) {
  Tensors inputs{rows};
  if (op.scales.empty()) {
    inputs.push_back(Tensor::list({layer.output().dim(op.axes[at]).value()}));
  } else {
    op.scales = {op.scales[at]};
  }
  op.axes = {1};
  return runtime::evaluate(op, inputs).front();
}

Ints nearest_sources(const Layer& layer, const Resample& op, std::size_t at) {
  const std::int64_t size = layer.input(0).dim(op.axes[at]).value();
  return resized_rows(layer, op, at, Tensor::of({1, size}, index_range(0, size))).to_ints();
}

/// [old size, new size].
Tensor interpolation_matrix(const Layer& layer, const Resample& op, std::size_t at) {
  const std::int64_t size = layer.input(0).dim(op.axes[at]).value();
  Tensor identity = Tensor::zeros(ElementType::f32, {size, size});
  for (std::int64_t index = 0; index < size; ++index) identity.writable<float>()[index * size + index] = 1;
  return resized_rows(layer, op, at, identity);
}

/// A classic layer's way of resizing the same axes.
Resample reference(const Resample& op, Coordinates coordinates) {
  Resample plain;
  plain.axes = op.axes;
  plain.mode = op.mode;
  plain.coordinates = coordinates;
  return plain;
}

/// Whether each scale is just the ratio of the sizes, which is all that the classic layers know.
bool has_plain_scales(const Layer& layer, const Resample& op) {
  for (std::size_t at = 0; at < op.scales.size(); ++at) {
    const auto from = static_cast<double>(layer.input(0).dim(op.axes[at]).value());
    if (from * op.scales[at] != static_cast<double>(layer.output().dim(op.axes[at]).value())) return false;
  }
  return true;
}

bool acts_like(const Layer& layer, const Resample& op, const Resample& other) {
  for (std::size_t at = 0; at < op.axes.size(); ++at) {
    if (op.mode == Resample::Mode::nearest) {
      if (nearest_sources(layer, op, at) != nearest_sources(layer, other, at)) return false;
      continue;
    }
    const Tensor a = interpolation_matrix(layer, op, at);
    const Tensor b = interpolation_matrix(layer, other, at);
    const auto is_close = [](float x, float y) { return std::abs(x - y) <= 1e-4F; };
    if (!std::ranges::equal(a.values<float>(), b.values<float>(), is_close)) return false;
  }
  return true;
}

/// Only whole factors give the same neighbours in both engines. That of 2019 doubles the depth with the other two.
/// That of 2020 multiplies by the inverse of the factor, which for some, such as 41, falls short of the next pixel.
bool has_whole_factors(const Ints& from, const Ints& to) {
  for (std::size_t axis = 2; axis < from.size(); ++axis) {
    if (to[axis] % from[axis] != 0) return false;
    const std::int64_t factor = to[axis] / from[axis];
    const float step = static_cast<float>(from[axis]) / static_cast<float>(to[axis]);
    for (std::int64_t place = 1; place < std::min(from[axis], kMostWeights); ++place) {
      if (static_cast<float>(place * factor) * step < static_cast<float>(place)) return false;
    }
  }
  return from.size() < 5 || to[4] != 2 * from[4] || to[3] != 2 * from[3] || to[2] == 2 * from[2];
}

/// The coordinates of the classic layer that gives the same result, if there is one.
std::optional<Coordinates> classic_coordinates(const Layer& layer, const Resample& op) {
  const Ints from = sizes_of(layer.input(0));
  const Ints to = sizes_of(layer.output());
  const bool is_nearest = op.mode == Resample::Mode::nearest;
  const bool is_image =
      from.size() >= 3 && from.size() <= (is_nearest ? 5U : 4U) && from[0] == to[0] && from[1] == to[1];
  if (!is_image || !is_float(layer.output().element()) || op.mode == Resample::Mode::cubic) return std::nullopt;
  if (is_nearest && !has_whole_factors(from, to)) return std::nullopt;
  if (!is_nearest && op.coordinates != Coordinates::pytorch_half_pixel && has_plain_scales(layer, op))
    return op.coordinates;
  if (!is_within_limits(layer, op)) return std::nullopt;
  for (const Coordinates coordinates : {Coordinates::asymmetric, Coordinates::half_pixel, Coordinates::align_corners}) {
    if (acts_like(layer, op, reference(op, coordinates))) return coordinates;
    if (is_nearest) break;
  }
  return std::nullopt;
}

Values resample(Translation& t, const Layer& layer, const Resample& op) {
  require(has_static_types(layer), "IR v7 cannot hold an empty tensor");
  const std::optional<Coordinates> coordinates = classic_coordinates(layer, op);
  if (!coordinates) refuse("an axis is too long to be resized exactly in IR v7");
  Ints from = sizes_of(layer.input(0));
  Ints to = sizes_of(layer.output());
  if (from.size() == 3) {
    for (Ints* shape : {&from, &to}) shape->insert(shape->begin() + 2, 1);
  }
  const Value x = t.reshape(t.floats(layer.input(0)), from);
  const bool is_nearest = op.mode == Resample::Mode::nearest;
  Attributes attributes{{"height", to[to.size() - 2]}, {"width", to.back()}};
  if (!is_nearest && coordinates != Coordinates::half_pixel) {
    attributes.insert(
        attributes.end(),
        {{"align_corners", coordinates == Coordinates::align_corners ? 1 : 0}, {"pad_beg", 0}, {"pad_end", 0}});
    return {t.reshape(t.add("Interp", std::move(attributes), {x}, to), sizes_of(layer.output()))};
  }
  // The engine takes the scales from the ports. It demands a factor all the same, but uses it only to change shapes.
  const std::int64_t factor = to.back() / from.back();
  if (std::equal(from.begin() + 2, from.end(), to.begin() + 2, [factor](auto a, auto b) { return a * factor == b; })) {
    attributes.clear();
  }
  attributes.emplace_back("factor", static_cast<float>(to.back()) / static_cast<float>(from.back()));
  const std::string type = std::string("caffe.ResampleParameter.") + (is_nearest ? "NEAREST" : "LINEAR");
  attributes.insert(attributes.end(), {{"type", type}, {"antialias", 0}});
  return {t.reshape(t.add("Resample", std::move(attributes), {x}, to), sizes_of(layer.output()))};
}

}  // namespace

Values resample_by_axis(Builder& b, const Layer& layer) {
  const auto* op = layer.as<Resample>();
  if (op == nullptr || !has_static_types(layer) || !is_within_limits(layer, *op) || classic_coordinates(layer, *op))
    return {};
  Value y = layer.input(0);
  for (std::size_t at = 0; at < op->axes.size(); ++at) {
    const std::int64_t axis = op->axes[at];
    if (layer.output().dim(axis) == y.dim(axis) && (op->scales.empty() || op->scales[at] == 1)) continue;
    if (op->mode == Resample::Mode::nearest) {
      y = b.gather(y, b.list(nearest_sources(layer, *op, at)), axis);
    } else {
      const Value matrix = b.cast(b.constant(interpolation_matrix(layer, *op, at)), y.element());
      y = b.swap_axes(b.matmul(b.swap_axes(y, axis, -1), matrix), axis, -1);
    }
  }
  return {y};
}

std::span<const Lowering> resample_lowerings() {
  static constexpr std::array kLowerings{lowering<Resample, resample>()};
  return kLowerings;
}

}  // namespace onnx2ir::classic
