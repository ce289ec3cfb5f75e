#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "ir/layers/convolution.hpp"
#include "runtime/helpers/strides.hpp"

namespace onnx2ir::runtime {

/// The geometry of a window over one channel, of any rank, as runs that a simple loop can follow.
class Sliding {
 public:
  /// At `length` consecutive positions of the window, its element `tap` lies on the image, on pixels `step()` apart.
  /// All three indices are flat.
  struct Run {
    std::int64_t tap;
    std::int64_t position;
    std::int64_t pixel;
    std::int64_t length;
  };

  /// Both shapes are [N, C, spatial...]: the image's, and that of the window's positions.
  Sliding(const Window& window, const Ints& image, const Ints& positions);

  /// Without `auto_pad`.
  const Window& window() const { return window_; }
  std::int64_t step() const { return window_.strides.back(); }
  std::int64_t tap_count() const { return element_count(window_.kernel); }
  std::int64_t pixel_count() const { return element_count(image_); }
  std::int64_t position_count() const { return element_count(positions_); }
  /// Whether the window is a single element that visits every pixel.
  bool is_pointwise() const { return tap_count() == 1 && image_ == positions_ && !window_.has_padding(); }

  /// The runs of `count` positions from `first` on, which becomes position 0. Each position meets its taps in order.
  std::vector<Run> runs(std::int64_t first, std::int64_t count) const;
  /// How many positions to take at a time, if each needs `depth` elements of scratch memory.
  std::int64_t block_size(std::int64_t depth) const;

 private:
  /// Adds the runs of `row`, whose tap and pixel cover the axes before `axis`; it starts at `place`.
  void add_runs(const Ints& place, std::size_t axis, const Run& row, std::vector<Run>& runs) const;

  Window window_;
  Ints image_;
  Ints positions_;
};

/// Sets each channel of `y` [N, C, ...] to its bias, or to zero if there is none.
template <class T>
void fill_with_bias(Tensor& y, const Tensor* bias) {
  const AxisLayout layout(y.shape(), 1);
  T* const out = y.writable<T>().data();
  const T* const values = bias != nullptr ? bias->values<T>().data() : nullptr;
  for (std::int64_t plane = 0; plane < layout.outer * layout.size; ++plane) {
    std::fill_n(out + plane * layout.inner, layout.inner, values != nullptr ? values[plane % layout.size] : T{});
  }
}

}  // namespace onnx2ir::runtime
