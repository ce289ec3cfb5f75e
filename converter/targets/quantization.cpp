#include "converter/targets/rewrites.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "converter/rewriting/constant_folding.hpp"
#include "converter/rewriting/patterns.hpp"
#include "ir/layers/convolution.hpp"
#include "ir/layers/fake_quantize.hpp"
#include "ir/layers/gather.hpp"
#include "ir/layers/matrix.hpp"
#include "ir/layers/quantization.hpp"
#include "ir/layers/reshaping.hpp"
#include "ir/xml/opset/forms.hpp"

namespace onnx2ir {
namespace {

using enum ElementType;

bool is_product(const Layer& layer) {
  return layer.as<MatMul>() != nullptr || layer.as<Convolution>() != nullptr || layer.as<Deconvolution>() != nullptr;
}

// Products of levels, which the mapping of MatMulInteger and ConvInteger takes in double precision

constexpr std::int64_t kWidestLevel = 255;
/// Single precision holds every integer up to here.
constexpr std::int64_t kMostExact = 1 << 24;

bool is_centred_bytes(Value value) {
  return value.made_by<Dequantize>() != nullptr && bit_width(value.producer().input(0).element()) == 8 &&
         is_all(value.producer().input(1), 1);
}

bool is_integer_product(Value value) {
  const Layer& layer = value.producer();
  if (value.made_by<Cast>() == nullptr || value.element() != i32 || layer.input(0).element() != f64) return false;
  const Layer& product = layer.input(0).producer();
  return is_product(product) && product.inputs().size() == 2 && std::ranges::all_of(product.inputs(), is_centred_bytes);
}

Value in_single_precision(Builder& b, Value centred) {
  Values inputs = centred.producer().inputs();
  inputs[1] = b.scalar(f32, 1);
  return b.emit(Dequantize{}, inputs);
}

/// How many terms each sum has.
Dim depth_of(const Layer& product) {
  const Value left = product.input(0);
  const Value right = product.input(1);
  const auto* matmul = product.as<MatMul>();
  if (matmul == nullptr) return right.shape().part(1, right.rank()).element_count();
  return merge(left.dim(matmul->transpose_a && left.rank() > 1 ? -2 : -1),
               right.dim(matmul->transpose_b || right.rank() == 1 ? -1 : -2), "depth");
}

/// Multiplies digit by digit of the left operand, in a base that keeps every sum exact in single precision.
Value exact_product(Builder& b, const Layer& product) {
  b.keep_precision();
  const Dim depth = depth_of(product);
  const std::int64_t room =
      depth.is_static() ? kMostExact / kWidestLevel / std::max<std::int64_t>(depth.value(), 1) : 0;
  const auto base =
      static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(std::max<std::int64_t>(room, 2))));
  Value rest = in_single_precision(b, product.input(0));
  const Value right = in_single_precision(b, product.input(1));
  Value total;
  for (std::int64_t place = 1; rest; place *= base) {
    const Value higher =
        place * base < kWidestLevel ? b.apply(Activation::Function::floor, b.div(rest, base)) : Value();
    const Value part = b.cast(b.emit(product.op(), {higher ? b.sub(rest, b.mul(higher, base)) : rest, right}), i32);
    total = total ? b.add(total, b.mul(part, place)) : part;
    rest = higher;
  }
  return total;
}

bool casts_to_single(const Layer& layer) { return layer.as<Cast>() != nullptr && layer.output().element() == f32; }

// Exact arithmetic

bool is_power_of_two(double number) { return number == std::exp2(std::ilogb(number)); }

/// x / scale, correctly rounded wherever it is near the middle between two levels of `level_bits` bits.
/// OpenVINO divides by multiplying with the reciprocal, so this adds what remains of x to that middle. The scale is
/// taken in pieces short enough for their products with the middle to be exact.
Value careful_quotient(Builder& b, Value x, Value scale, std::size_t level_bits) {
  const Tensor* known = scale.constant();
  if (x.element() != f32 || (known != nullptr && std::ranges::all_of(known->to_doubles(), is_power_of_two))) {
    return b.div(x, scale);
  }
  constexpr std::size_t kPrecision = 24;
  const std::size_t middle_bits = level_bits + 2;
  const std::size_t piece_bits = kPrecision - middle_bits;
  const double reach = std::exp2(level_bits);
  const Value reciprocal = b.pow(scale, -1);
  const Value estimate = b.emit(Clamp{-reach, reach}, {b.mul(x, reciprocal)});
  const Value middle = b.add(b.apply(Activation::Function::floor, estimate), 0.5);
  for (std::size_t taken = piece_bits; taken < kPrecision; taken += piece_bits) {
    const Value shifted = b.add(b.mul(scale, std::exp2(middle_bits)), scale);  // Veltkamp's splitting.
    const Value piece = b.sub(shifted, b.sub(shifted, scale));
    x = b.sub(x, b.mul(middle, piece));
    scale = b.sub(scale, piece);
  }
  return b.add(middle, b.mul(b.sub(x, b.mul(middle, scale)), reciprocal));
}

/// The levels of a Quantize layer, as floats.
Value rounded_levels(Builder& b, const Layer& quantize) {
  b.keep_precision();
  const ElementType to = quantize.output().element();
  const Value quotient = careful_quotient(b, quantize.input(0), quantize.input(1), bit_width(to));
  Value levels = b.apply(Activation::Function::round, b.cast(quotient, f32));
  if (const Value zero_point = quantize.optional_input(2)) levels = b.add(levels, b.cast(zero_point, f32));
  return b.emit(Clamp{lowest_value(to), highest_value(to)}, {levels});
}

/// A Cast that is never folded.
Value lasting_cast(Builder& b, Value x, ElementType to) {
  if (x.constant() == nullptr || x.element() == to) return b.cast(x, to);
  return b.emit(xml::Rearranged{Cast{to}, {{to, x.shape()}}}, {x});
}

/// Such a Quantize layer is lowered along with the layers that read it.
bool is_only_dequantized(const Layer& quantize) {
  return std::ranges::all_of(quantize.output().uses(),
                             [](const Use& use) { return use.layer->as<Dequantize>() != nullptr && use.input == 0; });
}

Values as_arithmetic(Builder& b, const Layer& layer, bool keeps_levels) {
  if (const auto* quantize = layer.as<Quantize>(); quantize != nullptr && !is_only_dequantized(layer)) {
    return {b.cast(rounded_levels(b, layer), quantize->to)};
  }
  if (layer.as<Dequantize>() == nullptr) return {};
  const Value levels = layer.input(0);
  const Value scale = layer.input(1);
  const auto widened = [&](Value x) {
    return keeps_levels && levels.constant() != nullptr ? lasting_cast(b, x, scale.element())
                                                        : b.cast(x, scale.element());
  };
  Value x = widened(levels.made_by<Quantize>() != nullptr ? rounded_levels(b, levels.producer()) : levels);
  if (const Value zero_point = layer.optional_input(2)) x = b.sub(x, widened(zero_point));
  return {is_all(scale, 1) ? x : b.mul(x, scale)};
}

// Compressed weights

Value before_layout_changes(Value x) {
  constexpr int kMostChanges = 4;
  for (int step = 0; step < kMostChanges; ++step) {
    if (!x.producer().traits().only_reshapes && x.made_by<Permute>() == nullptr && x.made_by<Cast>() == nullptr) break;
    x = x.producer().input(0);
  }
  return x;
}

bool is_stored_as_levels(Value x) {
  const Layer& source = before_layout_changes(x).producer();
  return is_float(x.element()) && source.as<Dequantize>() != nullptr && source.input(0).constant() != nullptr;
}

/// The layer with a leaky ReLU of slope 1 before one input, which makes OpenVINO dequantise that when it loads.
Values with_shielded_input(Builder& b, const Layer& layer, std::size_t index) {
  Values inputs = layer.inputs();
  inputs[index] = b.emit(Activation{Activation::Function::relu, 1}, {inputs[index]});
  return {b.emit(layer.op(), inputs)};
}

/// The shape of a grid with an entry for each output of a matrix, or for each block of its inputs too.
/// Nothing if `dequantized`, which `weights` come from, is laid out in any other way.
std::optional<Shape> usual_grid(Value weights, bool outputs_first, Value dequantized) {
  constexpr std::int64_t kSmallestBlock = 16;
  if (weights.made_by<Cast>() != nullptr) weights = weights.producer().input(0);
  if (weights.rank() != 2) return std::nullopt;
  const Dim outputs = weights.dim(outputs_first ? 0 : 1);
  if (weights == dequantized) return outputs_first ? Shape{outputs, 1} : Shape{1, outputs};
  if (!weights.producer().traits().only_reshapes || weights.producer().input(0) != dequantized) return std::nullopt;
  Shape grid = dequantized.shape();
  if (grid.size() != 3 || grid[outputs_first ? 0 : 2] != outputs) return std::nullopt;
  const Dim block = std::exchange(grid[outputs_first ? 2 : 1], 1);
  const bool is_usual =
      block.value() >= kSmallestBlock && std::has_single_bit(static_cast<std::uint64_t>(block.value()));
  return is_usual ? std::optional(grid) : std::nullopt;
}

// FakeQuantize

/// Whether a Quantize or Dequantize layer has a constant grid of positive steps.
bool has_fixed_grid(const Layer& layer) {
  const auto is_fixed = [](Value input) { return input.constant() != nullptr; };
  if (layer.input(1).element() != f32 || !std::all_of(layer.inputs().begin() + 1, layer.inputs().end(), is_fixed)) {
    return false;
  }
  return std::ranges::all_of(layer.input(1).constant()->to_doubles(), [](double step) { return step > 0; });
}

/// FakeQuantize rounds after adding the zero point, so an odd one sends halves the other way. That shows where the
/// scale is a power of two, since exact halves are then common.
bool would_misround_halves(const Layer& quantize) {
  const Value zero_point = quantize.optional_input(2);
  return zero_point && std::ranges::any_of(quantize.input(1).constant()->to_doubles(), is_power_of_two) &&
         std::ranges::any_of(zero_point.constant()->to_ints(), [](std::int64_t level) { return level % 2 != 0; });
}

bool suits_fake_quantize(const Layer& layer) {
  const auto* quantize = layer.as<Quantize>();
  return quantize != nullptr && bit_width(quantize->to) == 8 && has_fixed_grid(layer) && !would_misround_halves(layer);
}

/// The real number that a level stands for on the layer's grid.
Value real_number(Builder& b, const Layer& layer, double level) {
  const Value zero_point = layer.optional_input(2);
  return b.mul(zero_point ? b.sub(level, b.cast(zero_point, f32)) : b.scalar(f32, level), layer.input(1));
}

/// Gives the real numbers on the grid of `dequantize`, or the levels if that is null.
Value emit_fake_quantize(Builder& b, const Layer& quantize, const Layer* dequantize) {
  const ElementType type = quantize.output().element();
  const std::array ends{lowest_value(type), highest_value(type)};
  Values inputs{quantize.input(0)};
  for (const double level : ends) inputs.push_back(real_number(b, quantize, level));
  for (const double level : ends) {
    inputs.push_back(dequantize != nullptr ? real_number(b, *dequantize, level) : b.scalar(f32, level));
  }
  return b.emit(FakeQuantize{}, inputs);
}

/// The Dequantize layer from bytes on a fixed grid that an operand comes from; else null.
const Layer* byte_source(Value operand) {
  const Layer& layer = before_layout_changes(operand).producer();
  if (layer.as<Dequantize>() == nullptr) return nullptr;
  const ElementType type = layer.input(0).element();
  return (type == u8 || type == i8) && !is_all(layer.input(1), 1) && has_fixed_grid(layer) ? &layer : nullptr;
}

/// Without VNNI, x86 adds pairs of products in 16 bits, which weights of 7 bits cannot overflow. A sample is enough,
/// since a quantiser uses the same range throughout.
bool may_saturate(const Tensor& weights) {
  const auto count = static_cast<std::int64_t>(std::min(weights.size(), kSmallConstant));
  const Ints sample = weights.window(0, {count}).to_ints();
  return weights.element() == i8 &&
         std::ranges::any_of(sample, [](std::int64_t level) { return std::abs(level) > 64; });
}

}  // namespace

Values narrow_integer_product(Builder& b, const Layer& layer) {
  if (layer.as<Cast>() == nullptr) return {};
  if (casts_to_single(layer) && is_integer_product(layer.input(0))) {
    const Layer& product = layer.input(0).producer().input(0).producer();
    const Value left = in_single_precision(b, product.input(0));
    return {b.emit(product.op(), {left, in_single_precision(b, product.input(1))})};
  }
  const auto rounds_anyway = [](const Use& use) { return casts_to_single(*use.layer); };
  if (!is_integer_product(layer.output()) || std::ranges::all_of(layer.output().uses(), rounds_anyway)) return {};
  return {exact_product(b, layer.input(0).producer())};
}

/// OpenVINO subtracts the zero point of a constant left operand in unsigned bytes.
Values shield_constant_activations(Builder& b, const Layer& layer) {
  return is_product(layer) && is_stored_as_levels(layer.input(0)) ? with_shielded_input(b, layer, 0) : Values();
}

/// OpenVINO hands the levels of a MatMul or Gather to a kernel whatever their grid, but that reads only the usual ones.
Values shield_unusual_grids(Builder& b, const Layer& layer) {
  const auto* matmul = layer.as<MatMul>();
  const std::size_t index = matmul != nullptr ? 1 : 0;
  if ((matmul == nullptr && layer.as<Gather>() == nullptr) || !is_stored_as_levels(layer.input(index))) return {};
  const Value weights = layer.input(index);
  const Value dequantized = before_layout_changes(weights);
  const std::optional<Shape> usual = usual_grid(weights, matmul == nullptr || matmul->transpose_b, dequantized);
  const auto is_usual = [&usual](Value grid) { return grid.shape().element_count() == 1 || grid.shape() == usual; };
  const Values& sources = dequantized.producer().inputs();
  return std::all_of(sources.begin() + 1, sources.end(), is_usual) ? Values() : with_shielded_input(b, layer, index);
}

Values as_fake_quantize(Builder& b, const Layer& layer) {
  if (layer.as<Dequantize>() != nullptr) {
    const Layer& source = layer.input(0).producer();
    return suits_fake_quantize(source) && has_fixed_grid(layer) ? Values{emit_fake_quantize(b, source, &layer)}
                                                                : Values();
  }
  if (!suits_fake_quantize(layer) || is_only_dequantized(layer)) return {};
  return {b.cast(emit_fake_quantize(b, layer, nullptr), layer.output().element())};
}

Values quantization_on_levels(Builder& b, const Layer& layer) { return as_arithmetic(b, layer, true); }

Values quantization_on_floats(Builder& b, const Layer& layer) { return as_arithmetic(b, layer, false); }

QuantizationSurvey survey_quantization(const Graph& graph) {
  QuantizationSurvey result;
  for_each_layer(graph, [&result](const Layer& layer) {
    result.is_quantized |= layer.as<Quantize>() != nullptr || layer.as<Dequantize>() != nullptr;
    if (!result.is_quantized || !is_product(layer) || byte_source(layer.input(0)) == nullptr) return;
    const Layer* const right = byte_source(layer.input(1));
    if (right == nullptr) return;
    result.runs_in_integers = true;
    const Tensor* const weights = right->input(0).constant();
    if (result.first_saturating == nullptr && weights != nullptr && may_saturate(*weights)) {
      result.first_saturating = &layer;
    }
  });
  return result;
}

}  // namespace onnx2ir
