#include "ir/layers/resample.hpp"

#include <bit>
#include <cmath>

namespace onnx2ir {
namespace {

Dim scaled(const Dim& size, float scale) {
  require(scale > 0 && scale < 0x1p30F, "scale {} is out of range", scale);
  if (scale == std::floor(scale)) return size * static_cast<std::int64_t>(scale);
  if (!size.is_static()) return Dim::derived_size("scaled", {size, std::bit_cast<std::int32_t>(scale)});
  // In single precision, as ONNX Runtime computes it.
  const float product = static_cast<float>(size.value()) * scale;
  require(product < 0x1p62F, "size {} times {} is too large", size, scale);
  return static_cast<std::int64_t>(product);
}

}  // namespace

Types Resample::infer(const Operands& in) const {
  in.expect_count(scales.empty() ? 2 : 1);
  if (mode != Mode::nearest) in.float_element(0, 1);
  Shape output = in.shape(0);
  const Shape sizes = scales.empty() ? in.list(1) : Shape(scales.size());
  require(sizes.size() == axes.size() && normalize_axes(axes, output.size()) == axes, "{} sizes do not suit axes {}",
          sizes.size(), Shape(axes));
  for (std::size_t at = 0; at < axes.size(); ++at) {
    Dim& size = output.begin()[axes[at]];
    const Dim resized = scales.empty() ? sizes[at].as_size() : scaled(size, scales[at]);
    require(resized.is_size() && (size != 0 || resized == 0), "size {} cannot become {}", size, resized);
    size = resized;
  }
  return {{in.element(0), output}};
}

}  // namespace onnx2ir
