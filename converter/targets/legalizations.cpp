#include <array>

#include "converter/targets/classic/rewrites.hpp"
#include "converter/targets/opset/rewrites.hpp"
#include "converter/targets/rewrites.hpp"
#include "converter/targets/rules.hpp"
#include "ir/layers/indexing.hpp"

namespace onnx2ir {
namespace {

using enum Phase;

constexpr auto kLegalizations = std::to_array<Legalization>({
    {"integer-product", {narrow_integer_product}, integer_products, kAllReleases},
    {"two-bit-weights", {opset::widen_two_bit_constants}, stored_levels},
    {"fake-quantize", {as_fake_quantize}, fake_quantize},
    {"quantization-on-levels", {quantization_on_levels}, rounding},
    {"quantization-on-floats", {quantization_on_floats}, rounding, kClassic},

    {"operand-lists", {opset::list_scalar_operands}, decompose},
    {"precise-positions", {opset::cast_positions_through_i32}, decompose},
    {"bias", {opset::separate_bias}, decompose},
    {"scale-shift", {opset::expand_scale_shift}, decompose},
    {"no-axes", {opset::drop_empty_axes}, decompose},
    {"arg-max", {opset::arg_max_as_top_k}, decompose},
    {"global-pooling", {opset::reduce_instead_of_pooling}, decompose},
    {"prior-sizes", {opset::give_priors_sizes}, decompose},
    {"bitwise", {opset::bitwise_by_arithmetic}, decompose, until(2022, 3)},
    {"bit-shift", {opset::shift_by_arithmetic}, decompose, until(2023, 3)},
    {"recurrent-options", {opset::spell_out_recurrence}, decompose, until(2022, 3)},
    {"byte-resize", {opset::resample_as_floats}, decompose, until(2021, 4)},
    {"float-classes", {opset::classify_by_comparing}, decompose, until(2022, 3)},
    {"stft", {opset::transform_frames}, decompose, until(2024, 6)},
    {"dynamic-dft", {opset::dft_by_products}, decompose, until(2024, 6)},
    {"empty-pieces", {opset::slice_around_empty_pieces}, decompose, until(2022, 3)},
    {"gather-elements-indices",
     {.rewrite = opset::count_from_the_front<GatherElements>, .once = true},
     decompose,
     until(2024, 6)},
    {"gather-nd-indices",
     {.rewrite = opset::count_from_the_front<GatherND>, .once = true, .free = true},
     decompose,
     until(2024, 6)},
    {"scatter-nd-indices",
     {.rewrite = opset::count_from_the_front<ScatterND>, .once = true},
     decompose,
     until(2022, 3)},
    {"cropping-pad", {opset::crop_after_padding}, decompose, until(2022, 3)},
    {"combining-scatter-nd", {opset::scatter_rows}, decompose, until(2023, 3)},
    {"combining-scatter", {opset::combine_by_comparing}, decompose, until(2022, 3)},
    {"gather-batch-axes", {opset::merge_batch_axes}, decompose, until(2021, 4)},
    {"dilated-maximum", {opset::dilated_maximum_by_gathering}, decompose, until(2021, 4)},
    {"dilated-average", {opset::dilated_average_by_gathering}, decompose, until(2024, 6)},
    {"grid-sample", {opset::sample_grid_by_gathering}, decompose, until(2022, 1)},
    {"half-pixel-regions", {opset::align_regions_by_gathering}, decompose, until(2022, 1)},
    {"if", {opset::select_branch}, decompose, until(2021, 4)},
    {"group-axis", {opset::add_group_axis}, arrange},
    {"prelu-slopes", {opset::align_slopes}, arrange},
    {"sequence-lengths", {opset::add_sequence_lengths}, arrange},
    {"loop-scans", {opset::arrange_loop}, arrange},
    {"suppression-outputs", {opset::add_suppression_outputs}, arrange},
    {"pooling-indices", {opset::add_pooling_indices}, arrange},
    {"fast-top-k", {.rewrite = opset::drop_costly_tie_order, .strict = false}, arrange},
    {"stable-top-k", {opset::order_ties_by_sorting}, arrange, until(2022, 3)},
    {"scatter-indices", {opset::scatter_from_the_front}, arrange, until(2022, 3)},
    {"gather-indices", {opset::gather_from_the_front}, arrange, until(2021, 4)},
    {"strided-slice", {opset::slice_by_strides}, arrange, until(2021, 4)},
    {"output-names", {.walk = opset::give_outputs_lasting_layers}, arrange, until(2021, 4)},

    {"constants", {classic::fold_whatever_is_constant}, decompose, kClassic},
    {"constant-operand", {classic::invert_constant_operand}, decompose, kClassic},
    {"attention", {expand_attention}, decompose, {kClassicRelease, {2022, 3}}},
    {"activation", {classic::expand_activation}, decompose, kClassic},
    {"variable-scale-shift", {classic::expand_variable_scale_shift}, decompose, kClassic},
    {"resample", {classic::resample_by_axis}, arrange, kClassic},
    {"indexing", {classic::index_along_one_axis}, decompose, kClassic},
    {"cumulative-sum", {classic::cumulative_sum_by_doubling}, decompose, kClassic},
    {"counted-loop", {classic::counted_loop_as_tensor_iterator}, decompose, kClassic},
    {"recurrent-sequence", {classic::static_sequence_as_tensor_iterator}, decompose, kClassic},
});

}  // namespace

std::span<const Legalization> all_legalizations() { return kLegalizations; }

}  // namespace onnx2ir
