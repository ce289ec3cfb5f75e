#pragma once

#include <limits>
#include "ir/builder.hpp"

/// What the legalisations and workarounds do for the IR versions that are made of opsets.
namespace onnx2ir::opset {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// arrange.cpp: layers that v11 spells with several operations, or with other operands
Values separate_bias(Builder& b, const Layer& layer);
Values expand_scale_shift(Builder& b, const Layer& layer);
Values add_group_axis(Builder& b, const Layer& layer);
Values align_slopes(Builder& b, const Layer& layer);
Values add_sequence_lengths(Builder& b, const Layer& layer);
Values drop_empty_axes(Builder& b, const Layer& layer);
Values list_scalar_operands(Builder& b, const Layer& layer);

// axes.cpp
Values skip_empty_work(Builder& b, const Layer& layer);
Values fill_channel_blocks(Builder& b, const Layer& layer);
Values count_new_axes_from_the_front(Builder& b, const Layer& layer);
Values reduce_nothing(Builder& b, const Layer& layer);
Values drop_axes_after_unsqueezing(Builder& b, const Layer& layer);
Values reduce_unknown_axes(Builder& b, const Layer& layer);
Values squeeze_unknown_axes(Builder& b, const Layer& layer);
Values drop_unknown_axis(Builder& b, const Layer& layer);
Values count_reduced_axes_from_the_front(Builder& b, const Layer& layer);
Values reduce_pieces_apart(Builder& b, const Layer& layer);
Values unsqueeze_unknown_axes(Builder& b, const Layer& layer);
Values tile_by_broadcasting(Builder& b, const Layer& layer);
Values split_high_rank_windows(Builder& b, const Layer& layer);

// convolution.cpp
Values shield_spatial_factors(Builder& b, const Layer& layer);
Values separate_wide_padding(Builder& b, const Layer& layer);
Values drop_unused_stride(Builder& b, const Layer& layer);
Values shield_all_spatial_factors(Builder& b, const Layer& layer);
Values shield_padded_maximum(Builder& b, const Layer& layer);
Values shield_padded_deconvolution(Builder& b, const Layer& layer);
Values convolve_by_product(Builder& b, const Layer& layer);
Values add_idle_channel(Builder& b, const Layer& layer);

// floats.cpp
Values round_through_half(Builder& b, const Layer& layer);
Values round_before_float8(Builder& b, const Layer& layer);
Values compare_instead_of_casting(Builder& b, const Layer& layer);
Values restore_infinities(Builder& b, const Layer& layer);
Values cast_positions_through_i32(Builder& b, const Layer& layer);
Values snap_quotients(Builder& b, const Layer& layer);
Values expand_zero_parameters(Builder& b, const Layer& layer);
Values pool_instead_of_norm(Builder& b, const Layer& layer);
Values factor_out_norm_bias(Builder& b, const Layer& layer);

// integers.cpp
Values select_integers_exactly(Builder& b, const Layer& layer);
Values divide_integers_exactly(Builder& b, const Layer& layer);
Values reduce_integers_exactly(Builder& b, const Layer& layer);
Values expand_integer_functions(Builder& b, const Layer& layer);
Values wrap_narrow_integers(Builder& b, const Layer& layer);

// indexing.cpp
Values stop_range_at_start(Builder& b, const Layer& layer);
Values keep_slice_before_gather(Builder& b, const Layer& layer);
/// For a Split.
Values split_by_slicing(Builder& b, const Layer& layer);
Values slice_by_computed_sizes(Builder& b, const Layer& layer);
Values hide_slice_ends(Builder& b, const Layer& layer);
Values pad_with_computed_value(Builder& b, const Layer& layer);
Values adjust_roi_align(Builder& b, const Layer& layer);
Values bound_suppression(Builder& b, const Layer& layer);
Values raise_suppression_threshold(Builder& b, const Layer& layer);
Values add_suppression_outputs(Builder& b, const Layer& layer);
Values gather_whole_bytes(Builder& b, const Layer& layer);
Values resample_positions(Builder& b, const Layer& layer);
Values resample_as_images(Builder& b, const Layer& layer);

// control.cpp
Values read_every_state(Builder& b, const Layer& layer);
Values copy_aliased_states(Builder& b, const Layer& layer);
Values keep_loop_unfolded(Builder& b, const Layer& layer);
Values arrange_loop(Builder& b, const Layer& layer);
Values select_branch(Builder& b, const Layer& layer);
Values tell_branches_apart(Builder& b, const Layer& layer);
Values await_branch(Builder& b, const Layer& layer);

// fourier.cpp
Values dft_by_convolution(Builder& b, const Layer& layer);
Values transform_frames(Builder& b, const Layer& layer);

// pooling.cpp
Values reduce_instead_of_pooling(Builder& b, const Layer& layer);
Values pad_instead_of_rounding(Builder& b, const Layer& layer);
Values add_pooling_indices(Builder& b, const Layer& layer);

// top_k.cpp
Values arg_max_as_top_k(Builder& b, const Layer& layer);
Values take_at_least_one(Builder& b, const Layer& layer);
Values drop_costly_tie_order(Builder& b, const Layer& layer);
Values order_ties_by_sorting(Builder& b, const Layer& layer);

// older_arithmetic.cpp
Values bitwise_by_arithmetic(Builder& b, const Layer& layer);
Values shift_by_arithmetic(Builder& b, const Layer& layer);
Values expand_softsign(Builder& b, const Layer& layer);
Values take_minimum_with_sign(Builder& b, const Layer& layer);
Values compare_integers_exactly(Builder& b, const Layer& layer);
Values select_by_arithmetic(Builder& b, const Layer& layer);
Values dft_by_products(Builder& b, const Layer& layer);
Values bound_clamp(Builder& b, const Layer& layer);
Values compare_booleans_by_logic(Builder& b, const Layer& layer);

// older_indexing.cpp
template <class L>
Values count_from_the_front(Builder& b, const Layer& layer);
Values gather_from_the_front(Builder& b, const Layer& layer);
Values scatter_from_the_front(Builder& b, const Layer& layer);
Values merge_batch_axes(Builder& b, const Layer& layer);
Values slice_by_strides(Builder& b, const Layer& layer);
Values crop_after_padding(Builder& b, const Layer& layer);
Values pad_before_deep_crop(Builder& b, const Layer& layer);
Values scatter_rows(Builder& b, const Layer& layer);
Values combine_by_comparing(Builder& b, const Layer& layer);
Values slice_around_empty_pieces(Builder& b, const Layer& layer);

// older_sampling.cpp
Values dilated_maximum_by_gathering(Builder& b, const Layer& layer);
Values dilated_average_by_gathering(Builder& b, const Layer& layer);
Values sample_grid_by_gathering(Builder& b, const Layer& layer);
Values align_regions_by_gathering(Builder& b, const Layer& layer);

// older_networks.cpp
Values complete_attention_mask(Builder& b, const Layer& layer);
Values expand_uneven_attention(Builder& b, const Layer& layer);
Values spell_out_recurrence(Builder& b, const Layer& layer);
Values widen_four_bit_constants(Builder& b, const Layer& layer);
Values widen_two_bit_constants(Builder& b, const Layer& layer);
Values resample_as_floats(Builder& b, const Layer& layer);
Values reflect_by_gathering(Builder& b, const Layer& layer);

// products.cpp
Values multiply_matrices_only(Builder& b, const Layer& layer);
Values repeat_for_stacked_weights(Builder& b, const Layer& layer);
Values put_thin_weights_first(Builder& b, const Layer& layer);
Values put_precise_weights_first(Builder& b, const Layer& layer);
Values reshape_transposed_vectors(Builder& b, const Layer& layer);
Values lengthen_short_sums(Builder& b, const Layer& layer);
Values copy_shared_queries(Builder& b, const Layer& layer);
Values guard_empty_sums(Builder& b, const Layer& layer);
Values guard_empty_reductions(Builder& b, const Layer& layer);

// special_values.cpp
Values keep_sought_infinities(Builder& b, const Layer& layer);
Values keep_softplus_tail(Builder& b, const Layer& layer);
Values keep_small_dividends(Builder& b, const Layer& layer);
Values keep_special_arguments(Builder& b, const Layer& layer);
Values keep_special_extremes(Builder& b, const Layer& layer);

// patterns.cpp
Values raise_rank_first(Builder& b, const Layer& layer);
Values squeeze_mean_apart(Builder& b, const Layer& layer);
Values squeeze_scalar_apart(Builder& b, const Layer& layer);
Values skip_needless_broadcast(Builder& b, const Layer& layer);
Values raise_rank_of_broadcast(Builder& b, const Layer& layer);
Values join_constants_flat(Builder& b, const Layer& layer);
Values select_scalar_slope(Builder& b, const Layer& layer);
Values squeeze_before_reshaping(Builder& b, const Layer& layer);
Values shield_from_reshaping(Builder& b, const Layer& layer);
Values copy_before_reshaping(Builder& b, const Layer& layer);
Values select_flat(Builder& b, const Layer& layer);
Values compare_before_non_zero(Builder& b, const Layer& layer);
Values select_computed_slopes(Builder& b, const Layer& layer);
Values take_magnitude_of_sizes(Builder& b, const Layer& layer);
Values repeat_instead_of_gathering(Builder& b, const Layer& layer);
Values gather_list_at_once(Builder& b, const Layer& layer);

// ports.cpp
void copy_shared_outputs(Graph& graph);
void copy_dynamic_inputs(Graph& graph);
void give_outputs_lasting_layers(Graph& graph);
void keep_activations_unquantized(Graph& graph);

// fused_kernels.cpp
Values classify_by_comparing(Builder& b, const Layer& layer);
Values copy_before_erf(Builder& b, const Layer& layer);

// post_ops.cpp
Values shield_channel_constants(Builder& b, const Layer& layer);
Values shield_reduced_integers(Builder& b, const Layer& layer);
Values shield_reduced_channels(Builder& b, const Layer& layer);

// priors.cpp
Values give_priors_sizes(Builder& b, const Layer& layer);

/// The same floats, behind a leaky ReLU with slope 1, which OpenVINO's fusions do not see through.
Value shielded(Builder& b, Value x);

// sequences.cpp
Values hide_shared_transposition(Builder& b, const Layer& layer);
Values keep_shared_iterator_unfused(Builder& b, const Layer& layer);

/// The layer once more, on inputs that are arranged for its operation, or for that of an older `opset`.
Values rearranged(Builder& b, const Layer& layer, Values inputs, int opset = 0);

}  // namespace onnx2ir::opset
