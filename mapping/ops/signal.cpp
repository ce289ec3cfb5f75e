// Fourier transforms, and the windows and filters that go with them. A last axis of 1 holds real numbers, of 2 complex.

#include <algorithm>
#include <array>
#include <numbers>

#include "ir/layers/fourier.hpp"
#include "mapping/ops/families.hpp"

namespace onnx2ir::mapping {
namespace {

using Function = Activation::Function;

/// An i64 list of one.
Value as_size(Builder& b, Value x) { return b.cast(b.reshape(x, Ints{1}), ElementType::i64); }

Value as_complex(Builder& b, Value x) {
  if (!x.dim(-1).is_static())
    throw Error("whether the signal is real or complex is known only at run time", "fix its last size with --input");
  if (x.dim(-1) != 1) return x;
  Ints end(x.rank());
  end.back() = 1;
  return b.pad(x, Ints(x.rank()), end);
}

/// Cut off, or continued with zeros.
Value with_length(Builder& b, Value x, std::int64_t axis, Value length) {
  if (length.facts().contents() == Shape{x.dim(axis)}) return x;
  const Value kept = b.slice(x, axis, b.list({0}), length);
  const Value missing = b.concat(
      {b.dims(x, index_range(0, axis)), b.sub(length, b.dim(kept, axis)), b.dims(x, index_range(axis + 1, x.rank()))});
  return b.concat({kept, b.filled(x.element(), 0, missing)}, axis);
}

Value half_length(Builder& b, Value length) { return b.add(b.div(length, 2), 1); }

Value forward(Builder& b, Value x, std::int64_t axis, bool one_sided) {
  const Value spectrum = b.emit(Dft{static_cast<std::size_t>(axis)}, {as_complex(b, x)});
  return one_sided ? b.slice(spectrum, axis, b.list({0}), half_length(b, b.dim(x, axis))) : spectrum;
}

/// The missing half of a real signal's spectrum holds the conjugates of the given one. In the real part of the result
/// that comes to counting each mirrored frequency twice.
Value inverse_to_real(Builder& b, Value half, std::int64_t axis, Value length) {
  const Value twice = b.mul(b.iota(length), 2);
  const Value own = b.cast(b.less(twice, b.add(length, 1)), half.element());
  const Value mirrored = b.cast(b.logical_and(b.less(0, twice), b.less(twice, length)), half.element());
  const Value counts = b.along_axis(b.add(own, mirrored), axis, half.rank());
  const Value spectrum = b.mul(with_length(b, as_complex(b, half), axis, length), counts);
  return b.slice(b.emit(Dft{static_cast<std::size_t>(axis), true}, {spectrum}), -1, 0, 1);
}

Value dft_along(Builder& b, const OnnxNode& node, Value x, std::int64_t axis) {
  const bool inverse = node.flag("inverse");
  const bool one_sided = node.flag("onesided");
  const Value given = node.optional_input(1);
  const Value own = b.dim(x, axis);
  if (inverse && one_sided) return inverse_to_real(b, x, axis, given ? as_size(b, given) : b.mul(b.sub(own, 1), 2));
  if (given) x = with_length(b, x, axis, as_size(b, given));
  return inverse ? b.emit(Dft{static_cast<std::size_t>(axis), true}, {as_complex(b, x)})
                 : forward(b, x, axis, one_sided);
}

/// An axis that is known only at run time is moved to the middle of [before, length, after, parts] by a Reshape.
Value dft_along(Builder& b, const OnnxNode& node, Value x, Value given_axis) {
  const Value axis = b.eltwise(Eltwise::Operation::floor_mod, as_size(b, given_axis), x.rank());
  const Value places = b.list(index_range(0, x.rank() - 1));
  const Value sizes = b.dims(x, index_range(0, x.rank() - 1));
  const auto product_where = [&](Value chosen) {
    return b.reduce(Reduce::Operation::prod, b.select(chosen, sizes, 1), {0});
  };
  const Value is_axis = b.equal(places, axis);
  const Value grouped = b.concat(
      {product_where(b.less(places, axis)), product_where(is_axis), product_where(b.less(axis, places)), b.dim(x, -1)});
  const Value y = dft_along(b, node, b.reshape(x, grouped), 1);
  return b.reshape(y, b.concat({b.select(is_axis, b.dim(y, 1), sizes), b.dim(y, -1)}));
}

Values dft(Builder& b, const OnnxNode& node) {
  b.keep_precision();
  const Value x = node.input(0);
  require(x.rank() >= 2, "the input has shape {}, but needs at least two axes", x.shape());
  const Value given = node.opset() >= 20 ? node.optional_input(2) : b.list({node.integer("axis", 1)});
  if (given && given.constant() == nullptr) return {dft_along(b, node, x, given)};
  const Ints axes = given ? given.constant()->to_ints() : Ints{-2};
  require(axes.size() == 1 && normalize_axis(axes[0], x.rank()) + 1 < x.rank(), "{} is not a signal axis", Shape(axes));
  return {dft_along(b, node, x, static_cast<std::int64_t>(normalize_axis(axes[0], x.rank())))};
}

Values stft(Builder& b, const OnnxNode& node) {
  b.keep_precision();
  // PyTorch exports a real signal without its last axis.
  const Value signal = node.input(0).rank() == 2 ? b.unsqueeze(node.input(0), {2}) : node.input(0);
  require(signal.rank() == 3, "the signal has shape {}, but needs rank 3", signal.shape());
  const Value hop = as_size(b, node.input(1));
  require(hop.constant() == nullptr || hop.constant()->int_at(0) > 0, "frame_step is not positive");
  const Value window = node.optional_input(2);
  const Value given = node.optional_input(3);
  Value length = window ? b.dim(window, 0) : b.dim(signal, 1);
  if (given) length = as_size(b, given);
  const bool one_sided = node.flag("onesided", true);
  if (one_sided && signal.dim(2) == 1 && hop.constant() != nullptr && length.constant() != nullptr) {
    const Value weights = window ? b.reshape(window, length) : b.filled(signal.element(), 1, length);
    const Value real = node.input(0).rank() == 2 ? node.input(0) : b.squeeze(signal, {2});
    if (weights.type().is_static()) return {b.emit(Stft{hop.constant()->int_at(0)}, {real, weights})};
  }
  const Value frames = frames_of(b, signal, hop, length);
  return {forward(b, window ? b.mul(frames, b.unsqueeze(window, {1})) : frames, 2, one_sided)};
}

/// Constants are worked out in double precision, which OpenVINO lacks.
ElementType working_type(const OnnxNode& node) {
  return std::ranges::all_of(node.all_inputs(), &Value::constant) ? ElementType::f64 : ElementType::f32;
}

Values as_output_type(Builder& b, const OnnxNode& node, Value x) {
  return {b.cast(x, frontend::element_type(node.integer("output_datatype", 1)))};
}

/// a0 - a1 cos(t) + a2 cos(2 t), for t once round the circle.
Values cosine_window(Builder& b, const OnnxNode& node, double a0, double a1, double a2 = 0) {
  b.keep_precision();
  const Value size = as_size(b, node.input(0));
  const Value period = b.cast(node.flag("periodic", true) ? size : b.sub(size, 1), working_type(node));
  const Value angles = b.div(b.mul(b.cast(b.iota(size), period.element()), 2 * std::numbers::pi), period);
  const Value window = b.sub(a0, b.mul(b.apply(Function::cos, angles), a1));
  return as_output_type(b, node, a2 == 0 ? window : b.add(window, b.mul(b.apply(Function::cos, b.mul(angles, 2)), a2)));
}

Values hann(Builder& b, const OnnxNode& node) { return cosine_window(b, node, 0.5, 0.5); }
Values hamming(Builder& b, const OnnxNode& node) {
  if (node.opset() < 29) return cosine_window(b, node, 25.0 / 46, 21.0 / 46);
  return cosine_window(b, node, node.number("alpha", 0.54F), node.number("beta", 0.46F));
}
Values blackman(Builder& b, const OnnxNode& node) { return cosine_window(b, node, 0.42, 0.5, 0.08); }

/// Triangles over the frequency bins, whose corners are evenly spaced in mels and rounded down to whole bins.
Values mel_weight_matrix(Builder& b, const OnnxNode& node) {
  b.keep_precision();
  const ElementType element = working_type(node);
  const auto number = [&](std::size_t index) { return b.cast(b.reshape(node.input(index), Ints{1}), element); };
  // The mel scale's constant factor cancels.
  const auto to_mel = [&b](Value hertz) { return b.apply(Function::log, b.add(b.div(hertz, 700), 1)); };
  const Value lowest = to_mel(number(3));
  const Value span = b.sub(to_mel(number(4)), lowest);
  const Value step = b.div(span, b.add(number(0), 2));
  const Value places = b.cast(b.iota(b.add(as_size(b, node.input(0)), 2)), element);
  const Value hertz = b.mul(b.sub(b.apply(Function::exp, b.add(b.mul(places, step), lowest)), 1), 700);
  const Value scaled = b.mul(hertz, b.add(number(1), 1));
  const Value corners = b.max(b.apply(Function::floor, b.div(scaled, number(2))), 0);

  const Value bins = b.unsqueeze(b.cast(b.iota(half_length(b, as_size(b, node.input(1)))), element), {1});
  const Value peaks = b.slice(corners, 0, 1, -1);
  const Value below = b.sub(peaks, b.slice(corners, 0, 0, -2));
  const Value above = b.sub(b.slice(corners, 0, 2, Builder::kToTheEnd), peaks);
  const Value widths = b.max(b.select(b.less(bins, peaks), below, above), 1);
  return as_output_type(b, node, b.max(b.sub(1, b.div(b.apply(Function::abs, b.sub(bins, peaks)), widths)), 0));
}

constexpr std::string_view kWindow = "Range and Activation, or a constant";
}  // namespace

std::span<const Row> signal_rows() {
  static constexpr std::array kRows{
      Row{"BlackmanWindow", {17}, blackman, kWindow},
      Row{"DFT", {17}, dft, "DFT"},
      Row{"HammingWindow", {17}, hamming, kWindow},
      Row{"HannWindow", {17}, hann, kWindow},
      Row{"MelWeightMatrix", {17}, mel_weight_matrix, "Range and Eltwise, or a constant"},
      Row{"STFT", {17}, stft, "STFT, or Gather and DFT"},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
