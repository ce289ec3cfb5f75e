#include <algorithm>
#include <cmath>

#include "ir/layers/detection.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

/// Over `count` elements that lie `stride` apart.
template <class T>
void softmax(std::span<T> values, std::size_t count, std::size_t stride) {
  T largest = -std::numeric_limits<T>::infinity();
  for (std::size_t index = 0; index < count; ++index) largest = std::max(largest, values[index * stride]);
  T total = 0;
  for (std::size_t index = 0; index < count; ++index)
    total += values[index * stride] = std::exp(values[index * stride] - largest);
  for (std::size_t index = 0; index < count; ++index) values[index * stride] /= total;
}

template <class T>
void activate(const RegionYolo& layer, std::span<T> region, std::size_t area) {
  const auto sigmoid = [](std::span<T> values) {
    for (T& value : values) value = 1 / (1 + std::exp(-value));
  };
  const std::span scores = region.subspan(layer.coords * area);
  sigmoid(region.first(2 * area));
  sigmoid(layer.do_softmax ? scores.first(area) : scores);
  if (!layer.do_softmax || layer.classes == 0) return;
  for (std::size_t cell = 0; cell < area; ++cell) softmax(scores.subspan(area + cell), layer.classes, area);
}

Tensors compute(const RegionYolo& layer, const Call& call) {
  Tensor y = call.allocate_output();
  const auto area = static_cast<std::size_t>(call[0].shape()[2] * call[0].shape()[3]);
  const std::size_t size = (layer.coords + 1 + layer.classes) * area;
  with_float(y.element(), [&]<class T>(T) {
    const std::span out = y.writable<T>();
    std::ranges::copy(call[0].values<T>(), out.begin());
    for (std::size_t first = 0; first < out.size(); first += size) activate(layer, out.subspan(first, size), area);
  });
  return {y};
}

}  // namespace

extern const Kernel region_yolo_kernel = kernel_of<RegionYolo, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
