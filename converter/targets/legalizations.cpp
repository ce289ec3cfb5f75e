#include <array>

#include "converter/targets/classic/rewrites.hpp"
#include "converter/targets/opset/rewrites.hpp"
#include "converter/targets/rewrites.hpp"
#include "converter/targets/rules.hpp"

namespace onnx2ir {
namespace {

using enum Phase;

constexpr Releases kAll{kClassicRelease};
constexpr Releases kClassic{kClassicRelease, kClassicRelease};

constexpr auto kLegalizations = std::to_array<Legalization>({
    {"integer-product", {narrow_integer_product}, integer_products, kAll},
    {"fake-quantize", {as_fake_quantize}, fake_quantize},
    {"quantization-on-levels", {quantization_on_levels}, rounding},
    {"quantization-on-floats", {quantization_on_floats}, rounding, kClassic},

    {"bias", {opset::separate_bias}, decompose},
    {"scale-shift", {opset::expand_scale_shift}, decompose},
    {"no-axes", {opset::drop_empty_axes}, decompose},
    {"arg-max", {opset::arg_max_as_top_k}, decompose},
    {"global-pooling", {opset::reduce_instead_of_pooling}, decompose},
    {"prior-sizes", {opset::give_priors_sizes}, decompose},
    {"group-axis", {opset::add_group_axis}, arrange},
    {"prelu-slopes", {opset::align_slopes}, arrange},
    {"sequence-lengths", {opset::add_sequence_lengths}, arrange},
    {"loop-scans", {opset::arrange_loop}, arrange},
    {"suppression-outputs", {opset::add_suppression_outputs}, arrange},
    {"pooling-indices", {opset::add_pooling_indices}, arrange},

    {"constants", {classic::fold_whatever_is_constant}, decompose, kClassic},
    {"constant-operand", {classic::invert_constant_operand}, decompose, kClassic},
    {"attention", {expand_attention}, decompose, kClassic},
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
