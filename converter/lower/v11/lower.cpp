#include "converter/lower/lower.hpp"

#include <algorithm>
#include <vector>

#include "converter/lower/quantization.hpp"
#include "converter/lower/tensor_iterator.hpp"
#include "converter/lower/v11/limits.hpp"
#include "converter/lower/v11/rewrites.hpp"
#include "converter/passes/constant_folder.hpp"
#include "converter/passes/rewrite.hpp"
#include "converter/passes/rewrites.hpp"
#include "ir/layers/basic.hpp"
#include "ir/xml/v11/forms.hpp"

namespace onnx2ir {
namespace {

std::vector<Rewrite> rewrites_for(const LowerOptions& options) {
  // clang-format off
  return {
      v11::separate_bias,
      v11::expand_scale_shift,
      v11::split_high_rank_windows,
      v11::separate_wide_padding,
      v11::drop_unused_stride,
      v11::shield_spatial_factors,
      v11::shield_channel_constants,
      v11::add_group_axis,
      v11::align_slopes,
      v11::hide_shared_transposition,
      v11::keep_shared_iterator_unfused,
      options.tensor_iterator ? sequence_as_tensor_iterator : v11::add_sequence_lengths,
      v11::drop_empty_axes,
      v11::pool_nothing,
      passes::skip_idle_loop,  // OpenVINO cannot load one, so it goes even if the pass is off.
      v11::arrange_loop,
      v11::dft_by_convolution,
      v11::reduce_nothing,
      v11::drop_axes_after_unsqueezing,
      v11::reduce_unknown_axes,
      v11::squeeze_unknown_axes,
      v11::unsqueeze_unknown_axes,
      v11::tile_by_broadcasting,
      v11::round_through_half,
      v11::round_before_float8,
      v11::compare_instead_of_casting,
      v11::restore_infinities,
      v11::snap_quotients,
      v11::spell_out_zero_parameters,
      v11::factor_out_norm_bias,
      v11::divide_integers_exactly,
      v11::reduce_integers_exactly,
      v11::spell_out_integer_functions,
      v11::wrap_narrow_integers,
      v11::select_integers_exactly,
      v11::take_at_least_one,
      v11::keep_slice_before_gather,
      v11::pad_with_computed_value,
      v11::stop_range_at_start,
      v11::adjust_roi_align,
      v11::adjust_suppression,
      v11::arg_max_as_top_k,
      v11::resample_as_images,
      v11::reduce_instead_of_pooling,
      v11::pad_instead_of_rounding,
      v11::add_pooling_indices,
      v11::give_priors_sizes,
  };
  // clang-format on
}

bool has_unknown_rank(Value value) { return !value.type().shape && value.element() != ElementType::undefined; }

void check_writable(const Layer& layer, Diagnostics& diagnostics) {
  if (layer.as<Constant>() != nullptr || layer.as<Output>() != nullptr || layer.as<Unconverted>() != nullptr) return;
  const auto refuse = [&](std::string cause, std::string remedy) {
    diagnostics.problems.push_back(
        {layer.name(), std::string(xml::original(layer.op()).name()), std::move(cause), std::move(remedy)});
  };
  if (std::ranges::any_of(layer.outputs(), has_unknown_rank) &&
      std::ranges::none_of(layer.inputs(), has_unknown_rank)) {
    refuse("its rank is known only at run time, which OpenVINO cannot load", "fix the input shapes with --input");
  } else if (layer.as<Input>() == nullptr) {
    try {
      xml::v11_form(layer.op(), layer.inputs());
    } catch (const Error& error) {
      refuse(error.what(), error.remedy());
    }
  }
}

}  // namespace

void lower_to_v11(Graph& graph, const LowerOptions& options, Diagnostics& diagnostics) {
  lower_quantization_to_v11(graph, diagnostics);
  v11::warn_of_runtime_limits(graph, diagnostics);
  ConstantFolder folder(ConstantFolder::Policy::small);
  rewrite_graph(graph, folder, rewrites_for(options));
  for_each_layer(graph, [&diagnostics](const Layer& layer) { check_writable(layer, diagnostics); });
}

}  // namespace onnx2ir
