#include <algorithm>

#include "ir/layers/resample.hpp"
#include "runtime/helpers/interpolation.hpp"
#include "runtime/helpers/movement.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/helpers/strides.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

using Coordinates = Resample::Coordinates;
using Rounding = Resample::Rounding;

struct Axis {
  std::size_t index;
  std::int64_t old_size;
  std::int64_t new_size;
  float scale;

  /// Where an output element lies in the input. In single precision, so that ties fall as in ONNX Runtime.
  float source(Coordinates coordinates, std::int64_t place) const {
    const auto at = static_cast<float>(place);
    if (coordinates == Coordinates::asymmetric) return at / scale;
    if (new_size == 1 && coordinates != Coordinates::half_pixel) return 0;
    if (coordinates != Coordinates::align_corners) return (at + 0.5F) / scale - 0.5F;
    return at * static_cast<float>(old_size - 1) / static_cast<float>(new_size - 1);
  }

  std::int64_t inside(double place) const {
    return static_cast<std::int64_t>(std::clamp(place, 0.0, static_cast<double>(old_size - 1)));
  }
};

double rounded(Rounding rounding, double place) {
  if (rounding == Rounding::round_prefer_floor) return std::ceil(place - 0.5);
  if (rounding == Rounding::round_prefer_ceil) return std::floor(place + 0.5);
  return rounding == Rounding::floor ? std::floor(place) : std::ceil(place);
}

Tensor nearest(Session& session, const Resample& layer, const Tensor& x, const Axis& axis) {
  Ints sources(axis.new_size);
  for (std::int64_t at = 0; at < axis.new_size; ++at) {
    sources[at] = axis.inside(rounded(layer.rounding, axis.source(layer.coordinates, at)));
  }
  return taken(session, x, axis.index, sources);
}

template <class T>
Tensor interpolated(Session& session, const Resample& layer, const Tensor& x, const Axis& axis) {
  struct Term {
    std::int64_t to;
    std::int64_t from;
    T weight;
  };
  const int reach = layer.mode == Resample::Mode::linear ? 1 : 2;
  const AxisLayout layout(x.shape(), axis.index);
  std::vector<Term> terms;
  for (std::int64_t at = 0; at < axis.new_size; ++at) {
    const double centre = axis.source(layer.coordinates, at);
    for (int offset = 1 - reach; offset <= reach; ++offset) {
      const double place = std::floor(centre) + offset;
      const auto weight = static_cast<T>(filter_weight(layer.mode, std::fabs(place - centre), layer.cubic_coefficient));
      if (weight != 0) terms.push_back({at * layout.inner, axis.inside(place) * layout.inner, weight});
    }
  }

  Ints shape = x.shape();
  shape[axis.index] = axis.new_size;
  Tensor y = session.allocate_zeros(x.element(), shape);
  for (std::int64_t before = 0; before < layout.outer; ++before) {
    const T* const in = x.values<T>().data() + layout.offset(before, 0, 0);
    T* const out = y.writable<T>().data() + before * axis.new_size * layout.inner;
    for (const Term term : terms) {
      for (std::int64_t at = 0; at < layout.inner; ++at) out[term.to + at] += term.weight * in[term.from + at];
    }
  }
  return y;
}

/// Every mode is separable, so the axes are resized one after the other.
Tensors compute(const Resample& layer, const Call& call) {
  const Ints shape = call.output_shape();
  Tensor y = call[0];
  for (std::size_t at = 0; at < layer.axes.size(); ++at) {
    const auto index = static_cast<std::size_t>(layer.axes[at]);
    const float ratio = static_cast<float>(shape[index]) / static_cast<float>(y.shape()[index]);
    const Axis axis{index, y.shape()[index], shape[index], layer.scales.empty() ? ratio : layer.scales[at]};
    if (axis.scale == 1) continue;
    y = layer.mode == Resample::Mode::nearest
            ? nearest(call.session(), layer, y, axis)
            : with_float(y.element(), [&]<class T>(T) { return interpolated<T>(call.session(), layer, y, axis); });
  }
  return {y};
}

}  // namespace

extern const Kernel resample_kernel = kernel_of<Resample, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
