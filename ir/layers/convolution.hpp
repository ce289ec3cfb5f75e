#pragma once

#include <cstdint>

#include "ir/op.hpp"

namespace onnx2ir {

/// How a kernel slides over the spatial axes of [N, C, spatial...]. Each list has one entry per such axis.
struct Window {
  /// Padding that makes the output ceil(input / stride) long, an odd unit going to the end (upper) or the start.
  enum class AutoPad : std::uint8_t { none, same_upper, same_lower };

  Ints kernel;
  Ints strides;
  Ints dilations;
  Ints pads_begin;
  Ints pads_end;
  /// Overrides the pads. Only needed while the input's size is unknown: see `resolved`.
  AutoPad auto_pad = AutoPad::none;

  /// Stride 1, no dilation and no padding.
  static Window plain(Ints kernel);

  std::size_t rank() const { return kernel.size(); }
  /// The length that the dilated kernel covers.
  std::int64_t span(std::size_t axis) const;
  bool has_padding() const;
  bool is_dilated() const;
  /// Whether rounding up can give a last window that starts in the end padding.
  bool may_start_in_padding() const;
  /// Throws unless the lists are sound and suit an input of this shape.
  void validate(const Shape& input) const;
  /// With `auto_pad` turned into pads, if `input` is known well enough for that.
  Window resolved(const Shape& input) const;
  /// The number of places along a spatial axis of length `size`.
  Dim positions(std::size_t axis, const Dim& size, bool round_up = false) const;

  auto fields() const { return std::tie(kernel, strides, dilations, pads_begin, pads_end, auto_pad); }
};

/// (x [N, C, ...], weights [O, C / groups, kernel...], optional bias [O]).
struct Convolution {
  static constexpr std::string_view kName = "Convolution";
  static Traits traits() { return {.keeps_samples_apart = true, .has_weights = true}; }
  Window window;
  std::int64_t groups = 1;

  auto fields() const { return std::tie(window, groups); }
  Types infer(const Operands& in) const;
};

/// (x [N, C, ...], weights [C, O / groups, kernel...], optional bias [O]): the transposed convolution.
/// Its pads are cut off the output, and `output_padding` is then added at the end. It has no `auto_pad`.
struct Deconvolution {
  static constexpr std::string_view kName = "Deconvolution";
  static Traits traits() { return {.keeps_samples_apart = true, .has_weights = true}; }
  Window window;
  std::int64_t groups = 1;
  Ints output_padding;

  auto fields() const { return std::tie(window, groups, output_padding); }
  Types infer(const Operands& in) const;
};

/// (x [N, C, ...]). Padding never wins a maximum.
struct Pooling {
  static constexpr std::string_view kName = "Pooling";
  enum class Method : std::uint8_t { max, average };
  Method method = Method::max;
  Window window;
  /// Keeps a last window that overhangs the padded input, unless it would start in the end padding.
  /// The overhang never counts toward an average.
  bool round_up = false;
  /// Whether an average divides by the number of real elements alone.
  bool exclude_pad = true;
  /// Adds a second output, i64: the flat index in x of each first maximum.
  bool with_indices = false;

  Traits traits() const { return {.keeps_samples_apart = !with_indices, .gives_positions = with_indices}; }
  auto fields() const { return std::tie(method, window, round_up, exclude_pad, with_indices); }
  Types infer(const Operands& in) const;
};

}  // namespace onnx2ir
