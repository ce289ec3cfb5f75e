// Layers that interpolate.

#include "ir/layers/sampling.hpp"

#include <algorithm>
#include <array>

#include "ir/layers/resample.hpp"
#include "ir/xml/opset/families.hpp"

namespace onnx2ir::xml {
namespace {

// Each list is in the order of its enumeration.
/// The last is `linear` once more: without antialiasing the two compute the same.
constexpr auto kModes = std::to_array<std::string_view>({"nearest", "linear_onnx", "cubic", "linear"});
constexpr auto kCoordinates =
    std::to_array<std::string_view>({"half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners"});
constexpr auto kRoundings =
    std::to_array<std::string_view>({"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
constexpr auto kGridModes = std::to_array<std::string_view>({"nearest", "bilinear", "bicubic"});
constexpr auto kGridPaddings = std::to_array<std::string_view>({"zeros", "border", "reflection"});
constexpr auto kAlignments = std::to_array<std::string_view>({"asymmetric", "half_pixel_for_nn"});

/// This version takes both sizes and scales, and ignores one of them.
Form resample_form(const Resample& layer, const Values& inputs) {
  const bool by_sizes = layer.scales.empty();
  const std::size_t count = layer.axes.size();
  const Form::Operand sizes = by_sizes ? Form::Operand(inputs[1]) : Form::Operand(Tensor::list(Ints(count, 1)));
  const Tensor scales = Tensor::of({std::ssize(layer.axes)}, by_sizes ? std::vector<float>(count, 1) : layer.scales);
  const Ints no_pads(inputs[0].rank(), 0);
  return {"Interpolate",
          4,
          {{"mode", kModes.at(static_cast<std::size_t>(layer.mode))},
           {"shape_calculation_mode", by_sizes ? "sizes" : "scales"},
           {"coordinate_transformation_mode", kCoordinates.at(static_cast<std::size_t>(layer.coordinates))},
           {"nearest_mode", kRoundings.at(static_cast<std::size_t>(layer.rounding))},
           {"antialias", false},
           {"pads_begin", no_pads},
           {"pads_end", no_pads},
           {"cube_coeff", layer.cubic_coefficient}},
          Form::Inputs{inputs[0], sizes, scales, Tensor::list(layer.axes)}};
}

void expect_plain_interpolation(const NetLayer& source) {
  const auto is_zero = [](std::int64_t pad) { return pad == 0; };
  require(source.has("shape_calculation_mode") && !source.flag("antialias", false) &&
              std::ranges::all_of(source.integers("pads_begin", {}), is_zero) &&
              std::ranges::all_of(source.integers("pads_end", {}), is_zero),
          "padding, antialiasing and the version of opset 1 are not supported");
}

Values read_resample(Builder& b, const NetLayer& source, const Values& inputs) {
  expect_plain_interpolation(source);
  const Value x = operand(inputs, 0);
  const std::size_t scales_input = source.version == "opset11" ? 1 : 2;
  const std::size_t mode = choice_index(source, "mode", kModes);
  Resample layer{
      inputs.size() > scales_input + 1 ? normalize_axes(constant_operand(inputs, scales_input + 1).to_ints(), x.rank())
                                       : index_range(0, x.rank()),
      {},
      kModes.at(mode) == "linear" ? Resample::Mode::linear : static_cast<Resample::Mode>(mode),
      static_cast<Resample::Coordinates>(choice_index(source, "coordinate_transformation_mode", kCoordinates)),
      static_cast<Resample::Rounding>(choice_index(source, "nearest_mode", kRoundings)),
      source.single("cube_coeff", -0.75F)};
  if (choice_index(source, "shape_calculation_mode", std::to_array<std::string_view>({"sizes", "scales"})) == 0) {
    return {b.emit(layer, {x, operand(inputs, 1)})};
  }
  for (const double scale : constant_operand(inputs, scales_input).to_doubles()) {
    layer.scales.push_back(static_cast<float>(scale));
  }
  return {b.emit(layer, {x})};
}

Form grid_sample_form(const GridSample& layer, const Values& /*inputs*/) {
  return {"GridSample",
          9,
          {{"align_corners", layer.align_corners},
           {"mode", kGridModes.at(static_cast<std::size_t>(layer.mode))},
           {"padding_mode", kGridPaddings.at(static_cast<std::size_t>(layer.padding))}}};
}

Values read_grid_sample(Builder& b, const NetLayer& source, const Values& inputs) {
  GridSample layer;
  if (source.has("mode")) layer.mode = static_cast<Resample::Mode>(choice_index(source, "mode", kGridModes));
  layer.padding = static_cast<GridSample::Padding>(choice_index(source, "padding_mode", kGridPaddings));
  layer.align_corners = source.flag("align_corners", false);
  return {b.emit(layer, inputs)};
}

Form roi_align_form(const RoiAlign& layer, const Values& /*inputs*/) {
  Form form{"ROIAlign",
            layer.half_pixel ? 9 : 3,
            {{"pooled_h", layer.height},
             {"pooled_w", layer.width},
             {"sampling_ratio", layer.samples},
             {"spatial_scale", layer.scale},
             {"mode", "avg"}}};
  if (layer.half_pixel) form.attributes.emplace_back("aligned_mode", kAlignments[1]);
  return form;
}

Values read_roi_align(Builder& b, const NetLayer& source, const Values& inputs) {
  choice_index(source, "mode", std::to_array<std::string_view>({"avg"}));
  return {b.emit(RoiAlign{source.integer("pooled_h"), source.integer("pooled_w"), source.integer("sampling_ratio"),
                          source.single("spatial_scale"), choice_index(source, "aligned_mode", kAlignments) == 1},
                 inputs)};
}

}  // namespace

Family sampling_family() {
  return {{form_row<Resample, resample_form>(), form_row<GridSample, grid_sample_form>(),
           form_row<RoiAlign, roi_align_form>()},
          {{"Interpolate", read_resample}, {"GridSample", read_grid_sample}, {"ROIAlign", read_roi_align}}};
}

}  // namespace onnx2ir::xml
