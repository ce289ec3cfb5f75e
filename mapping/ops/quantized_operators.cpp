// Operators that compute on levels. Most become the float operator between Dequantize and Quantize layers, which
// OpenVINO turns back into integer kernels.

#include <algorithm>
#include <array>

#include "ir/layers/normalization.hpp"
#include "ir/layers/slicing.hpp"
#include "mapping/ops/families.hpp"
#include "mapping/ops/quantization.hpp"
#include "mapping/ops/recurrent.hpp"
#include "mapping/ops/window.hpp"

namespace onnx2ir::mapping {
namespace {

using enum ElementType;

// Where a list of scales or zero points runs along a matrix operand.
constexpr std::int64_t kByRow = -2;
constexpr std::int64_t kByColumn = -1;

/// The scale at input `index`, and the zero point after it.
Grid grid_at(Builder& b, const OnnxNode& node, std::size_t index) {
  return {b.cast(node.input(index), f32), node.optional_input(index + 1)};
}

/// The real numbers of the levels at input `index`, whose grid follows them.
Value real_input(Builder& b, const OnnxNode& node, std::size_t index, std::int64_t axis = 1) {
  return dequantize(b, node.input(index), grid_at(b, node, index + 1), axis);
}

/// Quantises y on the grid at input `index`. Without a zero point, the levels have the type of input `like`.
Values quantized_output(Builder& b, const OnnxNode& node, Value y, std::size_t index, std::size_t like = 0) {
  const Grid grid = grid_at(b, node, index);
  return {quantize(b, y, grid, 1, (grid.zero_point ? grid.zero_point : node.input(like)).element())};
}

/// Calls `compute` on x laid out [N, C, ...], for an operator that may have its channels last.
template <class Compute>
Value with_channels_first(Builder& b, const OnnxNode& node, Value x, const Compute& compute) {
  require(x.rank() >= 2, "the input's shape {} has no channel axis", x.shape());
  if (!node.flag("channels_last")) return compute(x);
  Ints there = index_range(0, x.rank());
  Ints back = there;
  std::rotate(there.begin() + 1, there.end() - 1, there.end());
  std::rotate(back.begin() + 1, back.begin() + 2, back.end());
  return b.permute(compute(b.permute(x, there)), back);
}

/// An integer bias is on the grid of the products of inputs 0 and 3.
Value real_bias(Builder& b, const OnnxNode& node, Value bias) {
  return b.mul(b.cast(bias, f32), b.mul(grid_at(b, node, 1).scale, grid_at(b, node, 4).scale));
}

Values qlinear_conv(Builder& b, const OnnxNode& node) {
  const Value weights = real_input(b, node, 3, 0);
  const Value y = with_channels_first(b, node, real_input(b, node, 0), [&](Value x) {
    Values inputs{x, weights};
    if (const Value bias = node.optional_input(8)) inputs.push_back(real_bias(b, node, bias));
    return b.emit(read_convolution(node, x, weights), inputs);
  });
  return quantized_output(b, node, y, 6);
}

Values qlinear_matmul(Builder& b, const OnnxNode& node) {
  if (node.input(7).element() == i8) {
    node.warn("results beyond int8 saturate, as in ONNX Runtime; the reference of ONNX 1.21 wraps them round");
  }
  const Value left = real_input(b, node, 0, kByRow);
  return quantized_output(b, node, b.matmul(left, real_input(b, node, 3, kByColumn)), 6);
}

Values qgemm(Builder& b, const OnnxNode& node) {
  const bool transposed = node.flag("transB");
  const Value left = real_input(b, node, 0);
  Value y = b.matmul(left, real_input(b, node, 3, transposed ? 0 : 1), node.flag("transA"), transposed);
  if (const Value bias = node.optional_input(6)) y = b.add(y, real_bias(b, node, bias));
  if (const float alpha = node.number("alpha", 1); alpha != 1) y = b.mul(y, alpha);
  return node.optional_input(7) ? quantized_output(b, node, y, 7) : Values{y};
}

template <Eltwise::Operation Operation>
Values qlinear_binary(Builder& b, const OnnxNode& node) {
  const Value left = real_input(b, node, 0);
  return quantized_output(b, node, b.eltwise(Operation, left, real_input(b, node, 3)), 6);
}

Values qlinear_sigmoid(Builder& b, const OnnxNode& node) {
  return quantized_output(b, node, b.apply(Activation::Function::sigmoid, real_input(b, node, 0)), 3);
}

Values qlinear_leaky_relu(Builder& b, const OnnxNode& node) {
  const Activation layer{Activation::Function::relu, node.number("alpha", 0.01F)};
  return quantized_output(b, node, b.emit(layer, {real_input(b, node, 0)}), 3);
}

Values qlinear_softmax(Builder& b, const OnnxNode& node) {
  const Value x = real_input(b, node, 0);
  const std::size_t axis = node.axis(-1, x.rank());
  const bool flattens = node.required<std::int64_t>("opset") < 13 && axis + 1 < x.rank();
  const Value y =
      flattens ? b.reshape(b.emit(SoftMax{1}, {b.flatten(x, axis)}), b.shape_of(x)) : b.emit(SoftMax{axis}, {x});
  return quantized_output(b, node, y, 3);
}

Values qlinear_concat(Builder& b, const OnnxNode& node) {
  Values pieces;
  for (std::size_t index = 2; index < node.input_count(); index += 3) pieces.push_back(real_input(b, node, index));
  return quantized_output(b, node, b.concat(pieces, node.required<std::int64_t>("axis")), 0, 2);
}

Values qlinear_where(Builder& b, const OnnxNode& node) {
  const Value then = real_input(b, node, 1);
  return quantized_output(b, node, b.select(node.input(0), then, real_input(b, node, 4)), 7, 1);
}

Values qlinear_global_average_pool(Builder& b, const OnnxNode& node) {
  const auto average = [&b](Value x) { return b.reduce(Reduce::Operation::mean, x, index_range(2, x.rank())); };
  return quantized_output(b, node, with_channels_first(b, node, real_input(b, node, 0), average), 3);
}

Values qlinear_average_pool(Builder& b, const OnnxNode& node) {
  const auto pool = [&](Value x) {
    const Window window = read_window(node, x.shape(), node.required<Ints>("kernel_shape"));
    const bool round_up = node.flag("ceil_mode") && window.auto_pad == Window::AutoPad::none;
    Pooling layer{Pooling::Method::average, window.resolved(x.shape()), round_up, !node.flag("count_include_pad")};
    Value y = b.emit(layer, {x});
    if (!round_up || layer.exclude_pad) return y;
    // Unlike AveragePool, it counts the overhang of a last window too.
    const Value sizes = b.shape_of(y);
    Ints begin{0, 0};
    Ints end{0, 0};
    for (std::size_t axis = 0; axis < window.rank(); ++axis) {
      begin.push_back(std::exchange(layer.window.pads_begin[axis], 0));
      end.push_back(std::exchange(layer.window.pads_end[axis], 0) + window.strides[axis] - 1);
    }
    layer.round_up = false;
    y = b.emit(layer, {b.pad(x, begin, end)});
    return b.emit(Slice{},
                  {y, b.list(Ints(y.rank())), sizes, b.list(Ints(y.rank(), 1)), b.list(index_range(0, y.rank()))});
  };
  return quantized_output(b, node, with_channels_first(b, node, real_input(b, node, 0), pool), 3);
}

/// Levels minus their zero point. Double precision holds any sum of their products; the lowering finds a cheaper way.
Value centred(Builder& b, Value levels, Value zero_point, std::int64_t axis, ElementType element = f64) {
  const ElementType type = levels.element();
  require(type == u8 || type == i8, "is not defined on {}", type);
  return dequantize(b, levels, {b.scalar(element, 1), zero_point}, axis);
}

Values conv_integer(Builder& b, const OnnxNode& node) {
  const Value x = centred(b, node.input(0), node.optional_input(2), 1);
  const Value weights = centred(b, node.input(1), node.optional_input(3), 0);
  return {b.cast(b.emit(read_convolution(node, x, weights), {x, weights}), i32)};
}

Values matmul_integer(Builder& b, const OnnxNode& node) {
  const Value left = centred(b, node.input(0), node.optional_input(2), kByRow);
  return {b.cast(b.matmul(left, centred(b, node.input(1), node.optional_input(3), kByColumn)), i32)};
}

/// The product of the levels, scaled afterwards, as ONNX Runtime rounds it. `bias` may be null.
Values scaled_product(Builder& b, const Quantized& left, const Quantized& right, Value bias) {
  const Value rows = centred(b, left.levels, left.grid.zero_point, kByRow, f32);
  const Value product = b.matmul(rows, centred(b, right.levels, right.grid.zero_point, kByColumn, f32));
  const Value scale = b.mul(b.cast(left.grid.scale, f32), b.cast(right.grid.scale, f32));
  const Value y = b.cast(b.mul(product, scale), right.grid.scale.element());
  return {bias ? b.add(y, bias) : y};
}

Values dynamic_quantize_matmul(Builder& b, const OnnxNode& node) {
  const Quantized weights{node.input(1), {node.input(2), node.optional_input(3)}};
  return scaled_product(b, quantize_dynamically(b, node.input(0)), weights, node.optional_input(4));
}

Values matmul_integer_to_float(Builder& b, const OnnxNode& node) {
  return scaled_product(b, {node.input(0), {node.input(2), node.optional_input(4)}},
                        {node.input(1), {node.input(3), node.optional_input(5)}}, node.optional_input(6));
}

/// An LSTM whose weights are levels [directions, inputs, 4 * hidden_size], and which quantises what they multiply.
Values dynamic_quantize_lstm(Builder& b, const OnnxNode& node) {
  const auto weights = [&](std::size_t levels, std::size_t grid) {
    const auto by_direction = [&](Value list) { return b.unsqueeze(list, list.rank() == 1 ? Ints{1, 2} : Ints{1}); };
    const Grid spread{by_direction(node.input(grid)), by_direction(node.input(grid + 1))};
    return b.swap_axes(dequantize(b, node.input(levels), spread, 0), 1, 2);
  };
  const auto round_trip = [](Builder& within, Value x) {
    const auto [levels, grid] = quantize_dynamically(within, x);
    return dequantize(within, levels, grid, 0);
  };
  const Value w = weights(1, 8);
  return map_recurrent(b, node, RecurrentCell::Kind::lstm, w, weights(2, 10), round_trip);
}

Values qlinear_reduce_mean(Builder& b, const OnnxNode& node) {
  const Value mean = b.reduce(Reduce::Operation::mean, real_input(b, node, 0), node.required<Ints>("axes"),
                              node.flag("keepdims", true));
  return quantized_output(b, node, mean, 3);
}

}  // namespace

std::span<const Row> quantized_operator_rows() {
  static constexpr std::array kRows{
      Row{"ConvInteger", {10}, conv_integer, "Dequantize, Convolution, Cast"},
      Row{"MatMulInteger", {10}, matmul_integer, "Dequantize, MatMul, Cast"},
      Row{"QLinearConv", {10}, qlinear_conv, "Dequantize, Convolution, Quantize"},
      Row{"QLinearMatMul", {10}, qlinear_matmul, "Dequantize, MatMul, Quantize"},
      Row{"com.microsoft.DynamicQuantizeLSTM", {1}, dynamic_quantize_lstm, "Quantize, Dequantize, TensorIterator"},
      Row{"com.microsoft.DynamicQuantizeMatMul", {1}, dynamic_quantize_matmul, "Quantize, Dequantize, MatMul"},
      Row{"com.microsoft.MatMulIntegerToFloat", {1}, matmul_integer_to_float, "Dequantize, MatMul, Eltwise"},
      Row{"com.microsoft.QGemm", {1}, qgemm, "Dequantize, MatMul, Quantize"},
      Row{"com.microsoft.QLinearAdd", {1}, qlinear_binary<Eltwise::Operation::sum>, "Dequantize, Eltwise, Quantize"},
      Row{"com.microsoft.QLinearAveragePool", {1}, qlinear_average_pool, "Dequantize, Pooling, Quantize"},
      Row{"com.microsoft.QLinearConcat", {1}, qlinear_concat, "Dequantize, Concat, Quantize"},
      Row{"com.microsoft.QLinearConv", {1}, qlinear_conv, "Dequantize, Convolution, Quantize"},
      Row{"com.microsoft.QLinearGlobalAveragePool", {1}, qlinear_global_average_pool, "Dequantize, Reduce, Quantize"},
      Row{"com.microsoft.QLinearLeakyRelu", {1}, qlinear_leaky_relu, "Dequantize, Activation, Quantize"},
      Row{"com.microsoft.QLinearMul", {1}, qlinear_binary<Eltwise::Operation::mul>, "Dequantize, Eltwise, Quantize"},
      Row{"com.microsoft.QLinearSigmoid", {1}, qlinear_sigmoid, "Dequantize, Activation, Quantize"},
      Row{"com.microsoft.QLinearSoftmax", {1}, qlinear_softmax, "Dequantize, SoftMax, Quantize"},
      Row{"com.microsoft.QLinearWhere", {1}, qlinear_where, "Dequantize, Select, Quantize"},
      Row{"com.microsoft.QLinearReduceMean", {1}, qlinear_reduce_mean, "Dequantize, Reduce, Quantize"},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
