// Operations on pictures, sequences and embeddings.
#include <algorithm>
#include <array>
#include "converter/foreign_ir/operations.hpp"
#include "converter/rewriting/patterns.hpp"
#include "ir/index_arithmetic.hpp"
#include "ir/layers/resample.hpp"
#include "ir/layers/reshaping.hpp"
#include "ir/layers/sampling.hpp"
#include "mapping/ops/embedding_bags.hpp"
#include "mapping/recurrence.hpp"

namespace onnx2ir::foreign {
namespace {

/// The version of opset 1 has other attributes, and takes sizes alone.
Values first_interpolate(Builder& b, const NetLayer& source, const Values& inputs) {
  require(!source.flag("antialias", false), "antialiasing is not supported in this version");
  const auto mode = static_cast<Resample::Mode>(
      choice_index(source, "mode", std::to_array<std::string_view>({"nearest", "linear", "cubic"})));
  const Ints axes = source.integers("axes");
  const Value sizes = integers(b, inputs, 1);
  const auto coordinates =
      source.flag("align_corners", true) ? Resample::Coordinates::align_corners : Resample::Coordinates::asymmetric;
  return {b.emit(Resample{axes, {}, mode, coordinates},
                 {inputs[0], sizes.dim(0) == std::ssize(axes) ? sizes : b.gather(sizes, b.list(axes))})};
}

Value padded_for_interpolation(Builder& b, const NetLayer& source, Value x) {
  Ints begin = source.integers("pads_begin", {});
  Ints end = source.integers("pads_end", {});
  begin.resize(x.rank());
  end.resize(x.rank());
  return begin == Ints(x.rank()) && end == begin ? x : b.pad(x, begin, end);
}

/// Modes `linear` and Pillow's weigh only the pixels that exist; `antialias` means nothing to the other modes.
Values interpolate(Builder& b, const NetLayer& source, const Values& inputs) {
  Values operands = inputs;
  const Value x = operands.at(0) = padded_for_interpolation(b, source, operand(inputs, 0));
  if (!source.has("shape_calculation_mode")) return first_interpolate(b, source, operands);
  const std::size_t scales_input = source.version == "opset11" ? 1 : 2;
  const bool by_sizes = lower_case(source.text("shape_calculation_mode")) == "sizes";
  const std::string mode = lower_case(source.text("mode"));
  const bool is_pillow = mode.ends_with("_pillow");
  const bool smooths = is_pillow || (mode == "linear" && source.flag("antialias", false));
  require(!smooths || is_pillow || x.rank() > 4,
          "OpenVINO's CPU plugin and its specification disagree about antialias here");
  const std::string coordinates =
      is_pillow ? "half_pixel" : lower_case(source.text("coordinate_transformation_mode", "half_pixel"));
  std::string rounding = lower_case(source.text("nearest_mode", "round_prefer_floor"));
  const bool is_ordinary =
      !smooths && coordinates != "tf_half_pixel_for_nn" && rounding != "simple" && !source.flag("antialias", false);
  if (is_ordinary && x == inputs[0] && (by_sizes || operand(inputs, scales_input).constant() != nullptr)) return {};

  const Ints axes =
      inputs.size() > scales_input + 1 ? constant_ints(inputs, scales_input + 1) : index_range(0, x.rank());
  const Value scales = by_sizes ? Value() : b.cast(inputs[scales_input], ElementType::f32);
  const Value sizes = by_sizes ? integers(b, inputs, 1) : Value();
  if (rounding == "simple") {
    // It rounds up where it shrinks.
    const Tensor* shrinks = (by_sizes ? b.less(sizes, b.dims(x, axes)) : b.less(scales, 1)).constant();
    require(mode != "nearest" || (shrinks != nullptr && shrinks->extremes().first == shrinks->extremes().second),
            "nearest_mode 'simple' is supported only where all axes are known to grow, or all to shrink");
    rounding = shrinks != nullptr && shrinks->int_at(0) != 0 ? "ceil" : "floor";
  }
  const std::string smooth_mode = mode.find("cubic") != std::string::npos ? "cubic" : "linear";
  return apply_operator(b, "Resize", {x, Value(), scales, sizes},
                        {{"axes", axes},
                         {"mode", mode == "nearest" ? mode : smooth_mode},
                         {"coordinate_transformation_mode", coordinates},
                         {"nearest_mode", rounding},
                         {"cubic_coeff_a", source.single("cube_coeff", -0.75F)},
                         {"antialias", std::int64_t{smooths}},
                         {"exclude_outside", std::int64_t{smooths}}});
}

/// Along one axis, bin i reaches from floor(i * size / bins) to ceil((i + 1) * size / bins).
Value adaptive_pool_axis(Builder& b, Value x, std::size_t axis, Value bins, Reduce::Operation operation) {
  const auto place = static_cast<std::int64_t>(axis);
  if (bins.constant() != nullptr && bins.constant()->int_at(0) == 1) return b.reduce(operation, x, {place});
  const Value size = b.dim(x, place);
  const Value first = b.div(b.mul(b.iota(bins), size), bins);
  const Value end = b.div(b.add(b.mul(b.add(b.iota(bins), 1), size), b.sub(bins, 1)), bins);
  const Value reached = b.add(b.unsqueeze(first, {1}), b.iota(b.add(b.div(size, bins), 2)));
  const Value last = b.unsqueeze(b.sub(end, 1), {1});
  const Value picked = b.gather(x, b.min(reached, last), place);
  if (operation == Reduce::Operation::max) return b.reduce(operation, picked, {place + 1}, false);
  const Value shares = b.div(b.cast(b.logical_not(b.less(last, reached)), x.element()),
                             b.cast(b.unsqueeze(b.sub(end, first), {1}), x.element()));
  return b.reduce(Reduce::Operation::sum, b.mul(picked, b.unsqueeze(shares, index_range(2, x.rank() - axis + 1))),
                  {place + 1}, false);
}

/// The positions of the maxima are not supported.
Values adaptive_pool(Builder& b, const NetLayer& source, const Values& inputs) {
  Value x = operand(inputs, 0);
  const Reduce::Operation operation =
      source.type == "AdaptiveAvgPool" ? Reduce::Operation::mean : Reduce::Operation::max;
  const Value sizes = integers(b, inputs, 1);
  if (sizes.constant() != nullptr && sizes.constant()->to_ints() == Ints(x.rank() - 2, 1))
    return {b.reduce(operation, x, index_range(2, x.rank()))};
  for (std::size_t axis = 2; axis < x.rank(); ++axis)
    x = adaptive_pool_axis(b, x, axis, entry(b, sizes, axis - 2), operation);
  return {x};
}

/// Mode `half_pixel` first moves the boxes on by half a unit.
Values roi_align(Builder& b, const NetLayer& source, const Values& inputs) {
  if (lower_case(source.text("aligned_mode", "")) != "half_pixel") return {};
  choice_index(source, "mode", std::to_array<std::string_view>({"avg"}));
  const RoiAlign layer{source.integer("pooled_h"), source.integer("pooled_w"), source.integer("sampling_ratio"),
                       source.single("spatial_scale"), true};
  return {b.emit(layer, {operand(inputs, 0), b.add(operand(inputs, 1), 0.5), operand(inputs, 2)})};
}

/// Samples of unequal length are run step by step.
Values sequence(Builder& b, const NetLayer& source, const Values& inputs) {
  const std::size_t place = source.type == "LSTMSequence" ? 3 : 2;
  const Value lengths = operand(inputs, place);
  Values at_full_length = inputs;
  at_full_length[place] = b.dim(inputs[0], 1);
  Values outputs = xml::read_opset_operation(b, source, at_full_length);
  Value one = lengths;
  while (one.producer().is<Broadcast, Tile, Cast>() || one.producer().traits().only_reshapes)
    one = one.producer().input(0);
  const std::optional<Shape> known =
      one.constant() != nullptr ? Shape(one.constant()->to_ints()) : one.facts().contents();
  const auto* layer = outputs[0].made_by<RecurrentSequence>();
  if (layer == nullptr ||
      (known && std::ranges::all_of(*known, [&inputs](const Dim& length) { return length == inputs[0].dim(1); })))
    return outputs;
  return mapping::Recurrence::of(*layer).emit_sequence(b, outputs[0].producer().inputs(),
                                                       b.cast(lengths, ElementType::i64));
}

Values embedding_bags(Builder& b, const NetLayer& source, const Values& inputs) {
  const bool has_offsets = source.type.find("Offsets") != std::string::npos;
  const std::size_t weights = has_offsets ? 4 : 2;
  mapping::EmbeddingBags bags{
      .table = operand(inputs, 0),
      .indices = integers(b, inputs, 1),
      .averages = choice_index(source, "reduction", std::to_array<std::string_view>({"sum", "mean"})) == 1};
  if (has_offsets) bags.offsets = integers(b, inputs, 2);
  if (has_offsets && inputs.size() > 3 && constant_ints(inputs, 3) != Ints{-1})
    bags.default_index = integers(b, inputs, 3);
  if (inputs.size() > weights) bags.weights = inputs[weights];
  return {mapping::embedding_bags(b, bags)};
}

}  // namespace

std::span<const ReadRow> network_readers() {
  static constexpr std::array kReaders{
      ReadRow{"AdaptiveAvgPool", adaptive_pool},
      ReadRow{"AdaptiveMaxPool", adaptive_pool},
      ReadRow{"EmbeddingBagOffsets", embedding_bags},
      ReadRow{"EmbeddingBagOffsetsSum", embedding_bags},
      ReadRow{"EmbeddingBagPacked", embedding_bags},
      ReadRow{"EmbeddingBagPackedSum", embedding_bags},
      ReadRow{"GRUSequence", sequence},
      ReadRow{"Interpolate", interpolate},
      ReadRow{"LSTMSequence", sequence},
      ReadRow{"RNNSequence", sequence},
      ReadRow{"ROIAlign", roi_align},
  };
  return kReaders;
}

}  // namespace onnx2ir::foreign
