#include "converter/cli/convert_options.hpp"

#include <array>

#include "converter/cli/console.hpp"
#include "ir/text.hpp"

namespace onnx2ir::cli {
namespace {

using enum Option::Kind;
using Text = const std::string&;
using Setter = std::function<void(Text)>;

template <class Field, class Parsed>
Setter parsed_into(Field& field, Parsed (*parse)(std::string_view)) {
  return [&field, parse](Text value) { field = parse(value); };
}

Setter truth_into(bool& field) {
  return [&field](Text value) { field = value == "true"; };
}

int parse_ir_version(std::string_view text) {
  require(text == "11" || text == "7", "must be 11 or 7");
  return text == "7" ? 7 : 11;
}

bool is_half_type(std::string_view text) {
  const std::string type = lower_case(text);
  require(type == "fp16" || type == "half" || type == "fp32" || type == "float", "must be FP16 or FP32");
  return type == "fp16" || type == "half";
}

std::vector<Option> format_flags(ConvertOptions& options) {
  std::string passes = "all";
  for (const Pass& pass : all_passes()) (passes += ' ') += pass.name;
  const auto disable_pass = [&options](Text name) {
    options.disabled_passes.push_back(name);
    const Optimizer checks_the_name(options.disabled_passes);
  };
  return {
      {"--ir-version", "11|7", "Today's IR (default), or the classic one", single,
       parsed_into(options.ir_version, parse_ir_version)},
      {"--fp16,--compress-to-fp16", "[True|False]", "Store weights as FP16 where that is safe (default: False)", toggle,
       truth_into(options.fp16)},
      {"--data-type", "FP16|FP32", "The same, as mo spelled it", single, parsed_into(options.fp16, is_half_type)},
      {"--tensor-iterator", "", "Write RNN, GRU and LSTM as TensorIterator in v11 too", toggle,
       truth_into(options.tensor_iterator)},
      {"--op-library", "FILE.onnx", "Take definitions of operators from this file's functions", many,
       [&options](Text path) { options.op_libraries.push_back(path); }},
      {"--keep-unknown", "", "Write unknown operators as extension layers, for your own OpenVINO extension", toggle,
       truth_into(options.keep_unknown)},
      {"--disable-pass", "NAME", "Switch off a pass: " + passes, many, disable_pass},
  };
}

std::vector<Option> shape_flags(ConvertOptions& options) {
  Edits& edits = options.edits;
  return {
      {"--input", "INPUTS", "Inputs, or inner tensors to cut at: \"x[1,3,?,1..640]{u8},flag->False\"", single,
       parsed_into(edits.inputs, parse_input_specs)},
      {"--input-shape", "SHAPES", "Shapes in the order of the inputs: \"[1,3,224,224],[1,10]\"", single,
       parsed_into(edits.input_shapes, parse_input_shapes)},
      {"--freeze-placeholder-with-value", "", "", single, parsed_into(edits.frozen_inputs, parse_frozen_inputs)},
      {"--output", "NAMES", "Tensors or nodes at which the model ends: \"boxes,split:1\"", single,
       parsed_into(edits.outputs, parse_names)},
      {"-b,--batch", "N", "Set the batch size, repairing Reshapes that have the old one baked in", single,
       parsed_into(edits.batch, parse_count)},
      {"--static-shape", "", "Warn if a size is left open", toggle, truth_into(options.static_shape)},
  };
}

std::vector<Option> preprocessing_flags(Edits& edits) {
  return {
      {"--reverse-input-channels", "", "Take BGR instead of RGB, or the other way round", toggle,
       truth_into(edits.reverse_input_channels)},
      {"--mean-values", "VALUES", "Then subtract, in the model's order of channels: \"data[123.7,116.3,103.5]\"",
       single, parsed_into(edits.mean_values, parse_mean_values)},
      {"--scale-values", "VALUES", R"(Then divide: "data[58.4,57.1,57.4]" or "image[255]")", single,
       parsed_into(edits.scale_values, parse_scale_values)},
      {"-s,--scale", "X", "Or divide all inputs by one number", single, parsed_into(edits.scale, parse_scale)},
      {"--layout", "LAYOUTS", "What axes mean, and a new order for them: \"data(nchw->nhwc)\"", single,
       parsed_into(edits.layouts, parse_layouts)},
      {"--source-layout", "LAYOUTS", "The part before the arrow: the model's own layout", single,
       parsed_into(edits.source_layouts, parse_plain_layouts)},
      {"--target-layout", "LAYOUTS", "The part after it: the IR's layout", single,
       parsed_into(edits.target_layouts, parse_plain_layouts)},
  };
}

struct Refusal {
  const char* names;
  Option::Kind kind;
  const char* reason;
};

constexpr std::array kRefusals{
    Refusal{"--extension,--extensions", single,
            "OpenVINO extensions cannot be loaded; define the operator as an ONNX function with --op-library, or pass "
            "it through with --keep-unknown and load the extension when you run the IR"},
    Refusal{"--transform", single,
            "OpenVINO's transformations cannot be run; apply them to the IR with openvino.passes.Manager"},
    Refusal{"--transformations-config", single,
            "mo's replacements cannot be run; cut that part off with --output, or define it with --op-library"},
    Refusal{"--example-input,--example-output", single, "only ONNX is read; export with torch.onnx.export first"},
    Refusal{"--mean-file", single, "a mean image is not supported; give one mean per channel with --mean_values"},
    Refusal{"--disable-fusing,--disable-gfusing", toggle, "switch passes off by name with --disable-pass"},
    Refusal{"--generate-deprecated-IR-V7", toggle, "use --ir-version 7"},
    Refusal{"--input-proto,-d,--caffe-parser-path,-k,--input-checkpoint,--input-meta-graph,--saved-model-dir,"
            "--saved-model-tags,--tensorflow-object-detection-api-pipeline-config,--input-symbol,--counts",
            single, "only ONNX is read; export the model to ONNX first, or use ovc"},
};

void check_framework(Text name) {
  require(lower_case(name) == "onnx", "only onnx is read; export the model to ONNX first, or use ovc");
}

}  // namespace

std::vector<Option> conversion_flags(ConvertOptions& options) {
  return grouped("Format", format_flags(options)) + grouped("Shapes and cutting", shape_flags(options)) +
         grouped("Preprocessing", preprocessing_flags(options.edits));
}

std::vector<Option> foreign_flags() {
  std::vector<Option> options{
      {"--framework", "", "", single, check_framework},
      {"--progress,--stream-output,--share-weights,--use-new-frontend,--use-legacy-frontend,--keep-shape-ops", "", "",
       toggle, [](Text) {}},
  };
  for (const Refusal& refusal : kRefusals) {
    // An empty value is how mo is told to load no extensions.
    const auto refuse = [&refusal](Text value) { require(value.empty() || value == "false", "{}", refusal.reason); };
    options.push_back({refusal.names, "", "", refusal.kind, refuse});
  }
  return options;
}

void check_usage(const ConvertOptions& options) {
  try {
    options.edits.check();
  } catch (const Error& error) {
    throw UsageError(describe(error));
  }
}

std::vector<Option> grouped(const std::string& heading, std::vector<Option> options) {
  for (Option& option : options) option.group = heading;
  return options;
}

std::vector<Option> operator+(std::vector<Option> first, const std::vector<Option>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace onnx2ir::cli
