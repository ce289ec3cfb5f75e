#pragma once

#include <string_view>

#include "converter/edit/edits.hpp"
#include "converter/stateful/stateful.hpp"

// Each of these reads the value of an option, spelled as mo and ovc spell it, and throws if it is malformed.
namespace onnx2ir {

/// Reads "x[1,3,224,224],mask[1..8,?]", and mo's "x[1 3 224 224]{f32},flag->False".
std::vector<InputSpec> parse_input_specs(std::string_view text);

/// Reads shapes without names: "[1,3,224,224],(1,10)".
std::vector<InputSpec> parse_input_shapes(std::string_view text);

std::vector<InputSpec> parse_frozen_inputs(std::string_view text);

std::vector<std::string> parse_names(std::string_view text);

std::int64_t parse_count(std::string_view text);
/// A count, or -1.
std::int64_t parse_batch(std::string_view text);

/// "data[1, 2, 3],image[255]", or the same without names.
std::vector<ChannelValues> parse_mean_values(std::string_view text);

std::vector<ChannelValues> parse_scale_values(std::string_view text);

double parse_scale(std::string_view text);

/// Reads "data(NCHW),x(nhwc->nchw)", or the same without names.
std::vector<LayoutSpec> parse_layouts(std::string_view text);

/// The same without arrows. Each layout is taken as the source's.
std::vector<LayoutSpec> parse_plain_layouts(std::string_view text);

/// Reads "h_in=h_out,c_in=c_out", "true" or "false".
std::optional<StateRequest> parse_state_request(std::string_view text);

/// Turns mo's "MakeStateful[param_res_names={'h_in':'h_out'}]" into "h_in=h_out". Nothing for another transformation.
std::optional<std::string> state_pairs_of_transform(std::string_view text);

}  // namespace onnx2ir
