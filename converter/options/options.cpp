#include "converter/options/options.hpp"

#include <bit>
#include "converter/options/values.hpp"
#include "converter/passes/optimize.hpp"
#include "converter/targets/rules.hpp"
#include "support/text.hpp"

namespace onnx2ir {
namespace {

using enum OptionRow::Kind;
using Text = std::string_view;

template <auto Field, auto Parse>
void edit(ConvertOptions& options, Text text) {
  options.edits.*Field = Parse(text);
}

template <auto Field, auto Parse>
void set(ConvertOptions& options, Text text) {
  options.*Field = Parse(text);
}

template <auto Field, void (*Check)(const std::string&)>
void add_names(ConvertOptions& options, Text text) {
  for (const std::string& name : parse_names(text)) Check((options.*Field).emplace_back(name));
}

bool is_given(const ConvertOptions& options, Text name) {
  return std::ranges::count(options.given, name, &Graph::Metadata::value_type::first) > 0;
}

void check_same_format(const Target& named, const Target& versioned) {
  require(named.ir_version == versioned.ir_version, "OpenVINO {} gets IR v{}, not v{}", to_string(named.release),
          named.ir_version, versioned.ir_version);
}

void set_target(ConvertOptions& options, Text text) {
  if (is_given(options, "ir_version")) check_same_format(target_named(text), *options.target);
  options.target = &target_named(text);
}

void set_ir_version(ConvertOptions& options, Text text) {
  if (is_given(options, "target")) {
    check_same_format(*options.target, target_with_ir_version(text));
  } else {
    options.target = &target_with_ir_version(text);
  }
}

void add_op_library(ConvertOptions& options, Text path) { options.op_libraries.emplace_back(path); }
Text as_it_is(Text text) { return text; }

bool parse_truth(Text text) {
  require(text == "true" || text == "false", "must be True or False");
  return text == "true";
}

std::optional<ElementType> parse_levels(Text text) {
  require(lower_case(text) == "int8" || lower_case(text) == "int4", "must be int8 or int4");
  return text.ends_with('8') ? ElementType::u8 : ElementType::u4;
}

/// OpenVINO's kernels misread other groups.
std::int64_t parse_group_size(Text text) {
  const std::int64_t size = parse_count(text);
  require(size >= 16 && std::has_single_bit(static_cast<std::uint64_t>(size)), "must be a power of two from 16 on");
  return size;
}

constexpr Text kFormat = "Format";
constexpr Text kLanguage = "Language models";
constexpr Text kShapes = "Shapes and cutting";
constexpr Text kPreprocessing = "Preprocessing";
constexpr Text kFaults = "Finding faults";

// clang-format off
constexpr auto kOptions = std::to_array<OptionRow>({
    {"target", "--target", single, set_target,
     kFormat, "RELEASE", "The oldest OpenVINO that has to run the IR, such as 2022.3 (default: latest)"},
    {"ir_version", "--ir-version", single, set_ir_version,
     kFormat, "11|10|7", "Today's IR (default), that of OpenVINO 2021.4, or the classic one"},
    {"fp16", "--fp16,--compress-to-fp16", toggle, set<&ConvertOptions::fp16, parse_truth>,
     kFormat, "[True|False]", "Store weights as FP16 where that is safe (default: False)"},
    {"strict", "--strict", toggle, set<&ConvertOptions::strict, parse_truth>,
     kFormat, "", "Keep NaN, infinities and the order of equal values exact, even if slower"},
    {"model_name", "-n,--model-name", single, set<&ConvertOptions::model_name, as_it_is>,
     kFormat, "NAME", "The name of the network, and of its files in a folder"},
    {"tensor_iterator", "--tensor-iterator", toggle, set<&ConvertOptions::tensor_iterator, parse_truth>,
     kFormat, "", "Write RNN, GRU and LSTM as TensorIterator in v11 too"},
    {"op_libraries", "--op-library", paths, add_op_library,
     kFormat, "FILE.onnx", "Take definitions of operators from this file's functions"},
    {"keep_unknown", "--keep-unknown", toggle, set<&ConvertOptions::keep_unknown, parse_truth>,
     kFormat, "", "Write unknown operators as extension layers, for your own OpenVINO extension"},

    {"stateful", "--stateful", pairs, set<&ConvertOptions::stateful, parse_state_request>,
     kLanguage, "[PAIRS]", "Keep the cache as state, for OpenVINO GenAI; or these inputs: \"h_in=h_out,c_in=c_out\""},
    {"compress_weights", "--compress-weights", single, set<&ConvertOptions::compressed_levels, parse_levels>,
     kLanguage, "int8|int4", "Store the weights as integers, which needs no data"},
    {"group_size", "--group-size", single, set<&ConvertOptions::group_size, parse_group_size>,
     kLanguage, "N", "How many int4 weights share a scale (default: 128, 64 or 32, as fits each layer)"},

    {"input", "--input", single, edit<&Edits::inputs, parse_input_specs>,
     kShapes, "INPUTS", "Inputs, or inner tensors to cut at: \"x[1,3,?,1..640]{u8},flag->False\""},
    {"input_shape", "--input-shape", single, edit<&Edits::input_shapes, parse_input_shapes>,
     kShapes, "SHAPES", "Shapes in the order of the inputs: \"[1,3,224,224],[1,10]\""},
    {"frozen_inputs", "--freeze-placeholder-with-value", single, edit<&Edits::frozen_inputs, parse_frozen_inputs>,
     kShapes, "VALUES", "Inputs to replace by constants: \"flag->False\""},
    {"output", "--output", single, edit<&Edits::outputs, parse_names>,
     kShapes, "NAMES", "Tensors or nodes at which the model ends: \"boxes,split:1\""},
    {"batch", "-b,--batch", single, edit<&Edits::batch, parse_batch>,
     kShapes, "N", "Set the batch size, even where the old one is baked in; -1 makes it dynamic"},
    {"static_shape", "--static-shape", toggle, set<&ConvertOptions::static_shape, parse_truth>,
     kShapes, "", "Fold the given sizes into the layers, so that the IR is for those alone"},

    {"reverse_input_channels", "--reverse-input-channels", toggle, edit<&Edits::reverse_input_channels, parse_truth>,
     kPreprocessing, "", "Take BGR instead of RGB, or the other way round"},
    {"mean_values", "--mean-values", single, edit<&Edits::mean_values, parse_mean_values>,
     kPreprocessing, "VALUES", "Then subtract, in the model's order of channels: \"data[123.7,116.3,103.5]\""},
    {"scale_values", "--scale-values", single, edit<&Edits::scale_values, parse_scale_values>,
     kPreprocessing, "VALUES", R"(Then divide: "data[58.4,57.1,57.4]" or "image[255]")"},
    {"scale", "-s,--scale", single, edit<&Edits::scale, parse_scale>,
     kPreprocessing, "X", "Or divide all inputs by one number"},
    {"layout", "--layout", single, edit<&Edits::layouts, parse_layouts>,
     kPreprocessing, "LAYOUTS", "What axes mean, and a new order for them: \"data(nchw->nhwc)\""},
    {"source_layout", "--source-layout", single, edit<&Edits::source_layouts, parse_plain_layouts>,
     kPreprocessing, "LAYOUTS", "The part before the arrow: the model's own layout"},
    {"target_layout", "--target-layout", single, edit<&Edits::target_layouts, parse_plain_layouts>,
     kPreprocessing, "LAYOUTS", "The part after it: the IR's layout"},

    {"disabled_passes", "--disable-pass", names, add_names<&ConvertOptions::disabled_passes, check_pass_name>,
     kFaults, "NAMES", "Switch off optimisation passes, or all; 'onnx2ir ops --passes' lists them"},
    {"disabled_workarounds", "--disable-workaround", names,
     add_names<&ConvertOptions::disabled_workarounds, check_workaround_name>,
     kFaults, "NAMES", "Let faults of OpenVINO strike; 'onnx2ir ops --workarounds' lists them"},
});
// clang-format on

}  // namespace

void ConvertOptions::check() const {
  edits.check();
  require(group_size == 0 || compressed_levels == ElementType::u4, "--group-size needs --compress-weights int4");
}

std::span<const OptionRow> option_table() { return kOptions; }

void set_option(ConvertOptions& options, std::string_view name, const std::string& text) {
  const auto row = std::ranges::find(kOptions, name, &OptionRow::name);
  require(row != kOptions.end(), "there is no option {}", quote(name));
  row->parse(options, text);
  if (row->kind == paths) return;
  const auto earlier = std::ranges::find(options.given, name, &Graph::Metadata::value_type::first);
  if (earlier == options.given.end()) {
    options.given.emplace_back(name, text);
  } else {
    earlier->second = row->kind == names ? earlier->second + ',' + text : text;
  }
  // However they were typed, the same options give the same file.
  if (row->kind == toggle && text == "false") std::erase(options.given, std::pair(std::string(name), text));
  std::ranges::sort(options.given);
}

ConvertOptions parse_options(const Graph::Metadata& given) {
  ConvertOptions options;
  for (const auto& [name, text] : given) {
    try {
      set_option(options, name, text);
    } catch (const Error& error) {
      throw error.within(printable(name));
    }
  }
  options.check();
  return options;
}

}  // namespace onnx2ir
