#include <array>

#include "ir/index_arithmetic.hpp"
#include "ir/layers/indexing.hpp"
#include "ir/layers/slicing.hpp"
#include "mapping/ops/families.hpp"
#include "mapping/ops/window.hpp"

namespace onnx2ir::mapping {
namespace {

Pooling read_pooling(const OnnxNode& node, Pooling::Method method) {
  const Shape& input = node.input(0).shape();
  const Window window = read_window(node, input, node.required<Ints>("kernel_shape"));
  // SAME padding leaves no partial window to round up to.
  const bool round_up = node.flag("ceil_mode") && window.auto_pad == Window::AutoPad::none;
  return {method, window.resolved(input), round_up};
}

bool may_overhang(const Window& window, const Shape& input) {
  window.validate(input);
  return std::ranges::any_of(index_range(0, window.rank()), [&](std::size_t axis) {
    const Dim room = input[axis + 2] + window.pads_begin[axis] + window.pads_end[axis] - window.span(axis);
    return window.strides[axis] > 1 && (!room.is_static() || room.value() % window.strides[axis] != 0);
  });
}

Values average_pool(Builder& b, const OnnxNode& node) {
  Pooling layer = read_pooling(node, Pooling::Method::average);
  layer.exclude_pad = !node.flag("count_include_pad");
  if (layer.round_up && !layer.exclude_pad && layer.window.is_dilated() &&
      may_overhang(layer.window, node.input(0).shape())) {
    node.warn(
        "a last window that overhangs is averaged over what it covers, as in ONNX Runtime; ONNX's own test data "
        "divides by the whole window");
  }
  return {b.emit(layer, {node.input(0)})};
}

/// Flat indices into x, with its spatial axes in reverse order.
Value column_major(Builder& b, Value x, Value indices) {
  Value within = b.scalar(ElementType::i64, 0);
  for (std::int64_t axis = std::ssize(x.shape()) - 1; axis >= 2; --axis) {
    const Value size = b.dim(x, axis);
    const Value rest = b.div(indices, size);
    within = b.add(b.mul(within, size), b.sub(indices, b.mul(rest, size)));
    indices = rest;
  }
  return b.add(b.mul(indices, b.dim_product(x, index_range(2, x.rank()))), within);
}

Values max_pool(Builder& b, const OnnxNode& node) {
  Pooling layer = read_pooling(node, Pooling::Method::max);
  layer.with_indices = node.has_output(1);
  Values outputs = b.emit_all(layer, {node.input(0)});
  if (node.flag("storage_order") && layer.with_indices) outputs[1] = column_major(b, node.input(0), outputs[1]);
  return outputs;
}

template <Reduce::Operation Operation>
Values global_pool(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  require(x.rank() >= 2, "the input's shape {} has no channel axis", x.shape());
  const Shape image = x.shape().part(2, x.rank());
  if (image.size() != 2 || !image.is_static() || image.element_count() == 0) {
    return {b.reduce(Operation, x, index_range(2, x.rank()))};
  }
  const auto method = Operation == Reduce::Operation::max ? Pooling::Method::max : Pooling::Method::average;
  return {b.emit(Pooling{method, Window::plain(image.to_ints())}, {x})};
}

/// Zero for the batch and channel axes, and then the list.
Ints on_all_axes(Ints spatial) {
  spatial.insert(spatial.begin(), 2, 0);
  return spatial;
}

/// The p-th root of what `sum` makes of the p-th powers.
template <class Sum>
Value lp_norm(Builder& b, const OnnxNode& node, const Sum& sum) {
  const double p = node.opset() == 1 ? node.number("p", 2) : static_cast<double>(node.integer("p", 2));
  require(p > 0, "p is not positive");
  return b.pow(sum(b.pow(b.apply(Activation::Function::abs, node.input(0)), p)), 1 / p);
}

/// A sum is an average times the window's size, once an overhanging window has been given zeros to cover.
Values lp_pool(Builder& b, const OnnxNode& node) {
  Pooling layer = read_pooling(node, Pooling::Method::average);
  layer.exclude_pad = false;
  const auto sum = [&](Value x) {
    Value mean = b.emit(layer, {x});
    if (layer.round_up) {
      const Ints spatial = index_range(2, x.rank());
      const Value counts = b.dims(mean, spatial);
      layer.round_up = false;
      mean = b.emit(layer, {b.pad(x, Ints(x.rank(), 0), on_all_axes(layer.window.strides))});
      mean = b.emit(Slice{},
                    {mean, b.list(Ints(spatial.size(), 0)), counts, b.list(Ints(spatial.size(), 1)), b.list(spatial)});
    }
    return b.mul(mean, element_count(layer.window.kernel));
  };
  return {lp_norm(b, node, sum)};
}

Values global_lp_pool(Builder& b, const OnnxNode& node) {
  return {lp_norm(b, node, [&b](Value x) { return b.reduce(Reduce::Operation::sum, x, index_range(2, x.rank())); })};
}

/// The indices are flat in the result, which by default is the smallest tensor that pools to x.
Values max_unpool(Builder& b, const OnnxNode& node) {
  const auto [x, indices] = node.inputs<2>();
  const Window window = read_window(node, x.shape(), node.required<Ints>("kernel_shape"));
  const Value covered =
      b.add(b.mul(b.sub(b.dims(x, index_range(2, x.rank())), 1), b.list(window.strides)), b.list(window.kernel));
  const Value smallest =
      b.concat({b.dims(x, {0, 1}), b.sub(covered, b.add(b.list(window.pads_begin), b.list(window.pads_end)))});
  const Value shape = node.optional_input(2) ? b.reshape(node.input(2), {std::ssize(x.shape())}) : smallest;
  if (shape != smallest && (!shape.facts().contents() || shape.facts().contents() != smallest.facts().contents())) {
    node.warn(
        "the indices are read as places in output_shape, as ONNX and ONNX Runtime do; up to ONNX 1.21, its test data "
        "took them for places in the smallest result");
  }
  const Value zeros = b.filled(x.element(), 0, b.reduce(Reduce::Operation::prod, shape, {0}));
  return {b.reshape(b.emit(ScatterElements{}, {zeros, b.reshape(indices, Ints{-1}), b.reshape(x, Ints{-1})}), shape)};
}

/// Adds each element of x [N, C * taps, windows] to the pixel that its tap covers, in an image that includes the pads.
Values col2im(Builder& b, const OnnxNode& node) {
  const auto [x, image, kernel] = node.inputs<3>();
  const auto rank = static_cast<std::size_t>(image.shape().element_count().value());
  require(x.rank() == 3 && rank + 2 <= kMaxRank && kernel.shape().may_equal(image.shape()),
          "the inputs' shapes do not suit each other");
  const Window window = read_window(node, Shape::unknown(rank + 2), Ints(rank, 1));
  const Value padded = b.add(image, b.add(b.list(window.pads_begin), b.list(window.pads_end)));
  Value pixels = b.filled(ElementType::i64, 0, b.list({1, 1}));
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const Value size = entry(b, padded, axis);
    const Value taps = entry(b, kernel, axis);
    const Value travel = b.sub(b.sub(size, b.mul(b.sub(taps, 1), window.dilations[axis])), 1);
    const Value starts = b.mul(b.iota(b.add(b.div(travel, window.strides[axis]), 1)), window.strides[axis]);
    const Value along = b.add(b.unsqueeze(b.mul(b.iota(taps), window.dilations[axis]), {1, 2}), starts);
    pixels = b.flatten(b.add(b.mul(b.unsqueeze(pixels, {1, 3}), size), along), 2);
  }
  const Value planes = b.concat({b.dim(x, 0), b.div(b.dim(x, 1), b.dim(pixels, 0))});
  const Value columns = b.reshape(x, b.concat({planes, b.dim_product(pixels, {0, 1})}));
  const Value zeros = b.filled(x.element(), 0, b.concat({planes, b.reduce(Reduce::Operation::prod, padded, {0})}));
  const Value sums = b.emit(ScatterElements{2, Combine::sum},
                            {zeros, b.broadcast(b.reshape(pixels, Ints{-1}), b.shape_of(columns)), columns});
  const Value first = b.list(window.pads_begin);
  return {b.emit(Slice{}, {b.reshape(sums, b.concat({planes, padded})), first, b.add(first, image),
                           b.list(Ints(rank, 1)), b.list(index_range(2, rank + 2))})};
}

}  // namespace

std::span<const Row> pooling_rows() {
  static constexpr std::array kRows{
      Row{"AveragePool", {1}, average_pool, "Pooling"},
      Row{"Col2Im", {18}, col2im, "ScatterElements"},
      Row{"GlobalAveragePool", {1}, global_pool<Reduce::Operation::mean>, "Reduce", "Pooling"},
      Row{"GlobalLpPool", {1}, global_lp_pool, "Eltwise, Reduce"},
      Row{"GlobalMaxPool", {1}, global_pool<Reduce::Operation::max>, "Reduce", "Pooling"},
      Row{"LpPool", {1}, lp_pool, "Eltwise, Pooling"},
      Row{"MaxPool", {1}, max_pool, "Pooling"},
      Row{"MaxUnpool", {9}, max_unpool, "ScatterElements"},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
