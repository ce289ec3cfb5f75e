// Operators that convert between real numbers and levels.

#include "mapping/ops/quantization.hpp"

#include <algorithm>
#include <array>

#include "frontends/onnx/data_types.hpp"
#include "ir/layers/quantization.hpp"
#include "mapping/ops/families.hpp"

namespace onnx2ir::mapping {
namespace {

using enum ElementType;

bool is_zero(Value zero_point) {
  const Tensor* known = zero_point.constant();
  if (known == nullptr) return false;
  const Tensor loaded = known->window(0, known->shape());
  return std::ranges::all_of(loaded.bytes(), [](std::byte byte) { return byte == std::byte{}; });
}

bool is_single(Value parameter) { return parameter.shape().element_count() == 1; }

Value aligned(Builder& b, Value parameter, Value data, std::int64_t axis) {
  if (is_single(parameter)) return parameter.rank() == 0 ? parameter : b.reshape(parameter, Ints{});
  if (parameter.rank() != 1 || data.rank() == 1) return parameter;
  return b.along_axis(parameter, normalize_axis(axis, data.rank()), data.rank());
}

Values operands(Builder& b, Value data, const Grid& grid, std::int64_t axis) {
  Values inputs{data, aligned(b, grid.scale, data, axis)};
  if (grid.zero_point && !is_zero(grid.zero_point)) inputs.push_back(aligned(b, grid.zero_point, data, axis));
  return inputs;
}

/// Blocks of `size` neighbours along `axis` share a scale and a zero point.
struct Blocks {
  std::int64_t axis;
  /// 0 if there are none.
  std::int64_t size;
};

/// The grid with the entry `owners[i]` at place i of `axis`.
Grid spread(Builder& b, const Grid& grid, Value owners, std::int64_t axis) {
  const auto pick = [&](Value parameter) {
    return !parameter || is_single(parameter) ? parameter : b.gather(parameter, owners, axis);
  };
  return {pick(grid.scale), pick(grid.zero_point)};
}

/// Calls `convert(data, grid, axis)` with a grid that broadcasts. Whole blocks get an axis of their own, so that
/// the grid stays small and OpenVINO keeps the weights compressed.
template <class Convert>
Value by_blocks(Builder& b, Value data, const Grid& grid, const Blocks& blocks, const Convert& convert) {
  require(blocks.size >= 0, "block_size {} is negative", blocks.size);
  if (blocks.size == 0 || is_single(grid.scale)) return convert(data, grid, blocks.axis);
  require(grid.scale.rank() == data.rank(), "blocks of {} cannot have scales {}", data.shape(), grid.scale.shape());
  const std::size_t index = normalize_axis(blocks.axis, data.rank());
  const auto axis = static_cast<std::int64_t>(index);
  if (data.dim(axis) != grid.scale.dim(axis) * blocks.size) {
    return convert(data, spread(b, grid, b.div(b.iota(b.dim(data, axis)), blocks.size), axis), axis);
  }
  const Value shape = b.concat({b.dims(data, index_range(0, index)), b.dim(grid.scale, axis), b.list({blocks.size}),
                                b.dims(data, index_range(index + 1, data.rank()))});
  const auto per_block = [&](Value parameter) {
    return parameter && !is_single(parameter) ? b.unsqueeze(parameter, {axis + 1}) : parameter;
  };
  const Grid blocked{per_block(grid.scale), per_block(grid.zero_point)};
  return b.reshape(convert(b.reshape(data, shape), blocked, axis), b.shape_of(data));
}

Value dequantize_blocks(Builder& b, Value levels, const Grid& grid, const Blocks& blocks) {
  return by_blocks(b, levels, grid, blocks,
                   [&b](Value data, const Grid& on, std::int64_t axis) { return dequantize(b, data, on, axis); });
}

Blocks read_blocks(const OnnxNode& node) { return {node.integer("axis", 1), node.integer("block_size", 0)}; }

ElementType type_attribute(const OnnxNode& node, std::string_view name, ElementType fallback) {
  const std::int64_t number = node.integer(name, 0);
  return number == 0 ? fallback : frontend::element_type(number);
}

Values dequantize_linear(Builder& b, const OnnxNode& node) {
  const auto [levels, scale] = node.inputs<2>();
  const ElementType to = type_attribute(node, "output_dtype", scale.element());
  // Half precision serves where it holds every difference of two levels.
  const bool stays_narrow = to == f16 && scale.element() == f16 && bit_width(levels.element()) <= 8;
  const Grid grid{stays_narrow ? scale : b.cast(scale, f32), node.optional_input(2)};
  return {b.cast(dequantize_blocks(b, levels, grid, read_blocks(node)), to)};
}

/// For float levels, the cast does the rounding.
Value quantize_to_float(Builder& b, const Values& inputs, ElementType to, bool saturate) {
  Value levels = b.div(inputs[0], inputs[1]);
  if (inputs.size() == 3) levels = b.add(levels, b.cast(inputs[2], levels.element()));
  return b.cast(saturate ? b.emit(Clamp{lowest_value(to), highest_value(to)}, {levels}) : levels, to);
}

Values quantize_linear(Builder& b, const OnnxNode& node) {
  const Value zero_point = node.optional_input(2);
  const ElementType to = type_attribute(node, "output_dtype", zero_point ? zero_point.element() : u8);
  require(!zero_point || zero_point.element() == to, "the zero point is not of the type {}", to);
  const ElementType precision = type_attribute(node, "precision", f32);
  const bool saturate = node.flag("saturate", true) || bit_width(to) < 8;
  const Grid grid{b.cast(node.input(1), precision), zero_point};
  const auto convert = [&](Value x, const Grid& on, std::int64_t axis) {
    return is_float(to) ? quantize_to_float(b, operands(b, x, on, axis), to, saturate) : quantize(b, x, on, axis, to);
  };
  return {by_blocks(b, b.cast(node.input(0), precision), grid, read_blocks(node), convert)};
}

/// range / 255. Adding the remainder's share makes that exact on a runtime that multiplies by the reciprocal.
Value one_step_of(Builder& b, Value range) {
  const Value estimate = b.div(range, 255);
  return b.add(estimate, b.div(b.add(b.sub(range, b.mul(estimate, 256)), estimate), 255));
}

Values dynamic_quantize_linear(Builder& b, const OnnxNode& node) {
  const auto [levels, grid] = quantize_dynamically(b, node.input(0));
  return {levels, grid.scale, grid.zero_point};
}

// ONNX Runtime's block-quantised weights, which it packs into bytes

ElementType packed_type(const OnnxNode& node) { return unsigned_type(node.integer("bits", 4)); }

/// One for each scale. Each row is padded to whole bytes, and the middle level is the default.
Value packed_zero_points(Builder& b, const OnnxNode& node, ElementType element, const Ints& shape) {
  const Value given = node.optional_input(3);
  if (!given) return b.scalar(element, (highest_value(element) + 1) / 2);
  if (given.element() != u8 || element == u8) return b.reshape(given, shape);
  const Value rows = unpacked(b, node.constant_input(3, "zero points"), element, {shape.begin(), shape.end() - 1});
  return rows.dim(-1) == shape.back() ? rows : b.slice(rows, -1, 0, shape.back());
}

Values matmul_n_bits(Builder& b, const OnnxNode& node) {
  const auto depth = node.required<std::int64_t>("K");
  const auto width = node.required<std::int64_t>("N");
  const auto block_size = node.required<std::int64_t>("block_size");
  require(depth > 0 && block_size > 0, "K and block_size must be positive");
  require(!node.flag("weight_prepacked"), "prepacked weights are not supported");
  // The least precision that will do for the activations: 4 stands for 8 bits.
  if (node.integer("accuracy_level", 0) == 4) b.graph().may_round_activations = true;
  const ElementType element = packed_type(node);
  const Ints grid_shape{width, (depth - 1) / block_size + 1};
  const Value levels = unpacked(b, node.constant_input(1, "weights"), element, {width});
  require(levels.dim(1) == Dim(grid_shape[1]) * block_size, "the weights do not have K by N elements");
  const Grid grid{b.reshape(node.input(2), grid_shape), packed_zero_points(b, node, element, grid_shape)};

  const Value padded = dequantize_blocks(b, levels, grid, {1, block_size});
  const Value weights = padded.dim(1) == depth ? padded : b.slice(padded, 1, 0, depth);
  const Value product = b.matmul(node.input(0), weights, false, true);
  const Value bias = node.optional_input(5);
  return {bias ? b.add(product, bias) : product};
}

Values gather_block_quantized(Builder& b, const OnnxNode& node) {
  auto [levels, indices, scales] = node.inputs<3>();
  Value zero_points = node.optional_input(3);
  const ElementType element = packed_type(node);
  if (levels.element() == u8) {
    require(levels.rank() > 0 && scales.rank() > 0, "the table and its scales cannot be scalars");
    levels = unpacked(b, node.constant_input(0, "table"), element, levels.shape().part(0, levels.rank() - 1).to_ints());
    zero_points = packed_zero_points(b, node, element, scales.shape().to_ints());
  }
  const Blocks blocks{node.integer("quantize_axis", 1), node.integer("block_size", 128)};
  return {
      b.gather(dequantize_blocks(b, levels, {scales, zero_points}, blocks), indices, node.integer("gather_axis", 0))};
}

/// bitsandbytes' 4-bit weights are indices into one of two tables, the first of a pair in the high bits.
Values matmul_bnb4(Builder& b, const OnnxNode& node) {
  constexpr std::array kFloats{0.F,  1.F / 192,  2.F / 3,  1.F,  1.F / 3,  0.5F,  1.F / 6,  0.25F,
                               -0.F, -1.F / 192, -2.F / 3, -1.F, -1.F / 3, -0.5F, -1.F / 6, -0.25F};
  constexpr std::array kQuantiles{
      -1.F,          -0.696192801F, -0.525073051F, -0.394917488F, -0.284441382F, -0.18477343F, -0.0910500363F, 0.F,
      0.0795802996F, 0.160930201F,  0.246112302F,  0.337915242F,  0.440709829F,  0.562617004F, 0.722956836F,   1.F};
  node.ignore("training_mode");
  const auto& table = node.flag("quant_type") ? kQuantiles : kFloats;
  std::vector<float> pairs;
  for (const float high : table) {
    for (const float low : table) pairs.insert(pairs.end(), {high, low});
  }
  const auto [x, bytes, scales] = node.inputs<3>();
  const Ints shape{node.required<std::int64_t>("N"), node.required<std::int64_t>("K")};
  const Value numbers = b.gather(b.cast(b.reshape(b.floats(pairs), {-1, 2}), x.element()), b.cast(bytes, i32));
  const Value flat = b.slice(b.reshape(numbers, Ints{-1}), 0, 0, element_count(shape));
  const Value owners = b.div(b.iota(b.dim(flat, 0)), node.required<std::int64_t>("block_size"));
  return {b.matmul(x, b.reshape(b.mul(flat, b.gather(scales, owners)), shape), false, node.flag("transB", true))};
}

}  // namespace

Value dequantize(Builder& b, Value levels, const Grid& grid, std::int64_t axis) {
  return b.emit(Dequantize{}, operands(b, levels, grid, axis));
}

Value quantize(Builder& b, Value x, const Grid& grid, std::int64_t axis, ElementType to) {
  return b.emit(Quantize{to}, operands(b, x, grid, axis));
}

Quantized quantize_dynamically(Builder& b, Value x) {
  const Ints axes = index_range(0, x.rank());
  const Value low = b.min(b.reduce(Reduce::Operation::min, x, axes, false), 0);
  const Value high = b.max(b.reduce(Reduce::Operation::max, x, axes, false), 0);
  const Value scale = b.select(b.equal(low, high), 1, one_step_of(b, b.sub(high, low)));
  const Grid grid{scale, quantize(b, b.apply(Activation::Function::neg, low), {scale}, 0, u8)};
  return {quantize(b, x, grid, 0, u8), grid};
}

std::span<const Row> quantization_rows() {
  static constexpr std::array kRows{
      Row{"DequantizeLinear", {10}, dequantize_linear, "Dequantize", "Eltwise, or a constant"},
      Row{"DynamicQuantizeLinear", {11}, dynamic_quantize_linear, "Reduce, Quantize"},
      Row{"QuantizeLinear", {10}, quantize_linear, "Quantize"},
      Row{"com.microsoft.DequantizeLinear", {1}, dequantize_linear, "Dequantize", "Eltwise, or a constant"},
      Row{"com.microsoft.GatherBlockQuantized", {1}, gather_block_quantized, "Dequantize, Gather", "Gather"},
      Row{"com.microsoft.MatMulNBits", {1}, matmul_n_bits, "Dequantize, MatMul", "FullyConnected"},
      Row{"com.microsoft.QuantizeLinear", {1}, quantize_linear, "Quantize"},
      Row{"com.microsoft.MatMulBnb4", {1}, matmul_bnb4, "Gather, MatMul"},
  };
  return kRows;
}

ElementType unsigned_type(std::int64_t bits) {
  require(bits == 2 || bits == 4 || bits == 8, "weights of {} bits are not supported", bits);
  return *parse_element_type(fmt::format("u{}", bits));
}

Value unpacked(Builder& b, const Tensor& bytes, ElementType element, Ints shape) {
  const std::int64_t rows = element_count(shape);
  require(bytes.element() == u8 && rows > 0, "{} does not hold packed rows {}", bytes.type(), Shape(shape));
  shape.push_back(static_cast<std::int64_t>(bytes.byte_size() * 8 / bit_width(element)) / rows);
  return b.constant(Tensor(element, std::move(shape), bytes.storage()));
}

}  // namespace onnx2ir::mapping
