#include "cli/convert_options.hpp"

#include <array>

#include <algorithm>
#include "cli/console.hpp"
#include "converter/options/values.hpp"
#include "support/text.hpp"

namespace onnx2ir::cli {
namespace {

using enum Option::Kind;

bool is_half_type(std::string_view text) {
  const std::string type = lower_case(text);
  require(type == "fp16" || type == "half" || type == "fp32" || type == "float", "must be FP16 or FP32");
  return type == "fp16" || type == "half";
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
    Refusal{"--transformations-config", single,
            "mo's replacements cannot be run; end the model before those nodes with --output, or define them with "
            "--op-library"},
    Refusal{"--example-input,--example-output", single, "only ONNX is read; export with torch.onnx.export first"},
    Refusal{"--mean-file", single, "a mean image is not supported; give one mean per channel with --mean_values"},
    Refusal{"--disable-fusing,--disable-gfusing", toggle, "switch passes off by name with --disable-pass"},
    Refusal{"--generate-deprecated-IR-V7", toggle, "use --ir-version 7"},
    Refusal{"--input-proto,-d,--caffe-parser-path,-k,--input-checkpoint,--input-meta-graph,--saved-model-dir,"
            "--saved-model-tags,--tensorflow-object-detection-api-pipeline-config,--input-symbol,--counts",
            single, "only ONNX is read; export the model to ONNX first, or use ovc"},
};

Option::Kind kind_of(const OptionRow& row) {
  if (row.kind == OptionRow::Kind::pairs) return pairs;
  return row.kind == OptionRow::Kind::toggle ? toggle : single;
}

void apply_transform(ConvertOptions& options, Text text) {
  if (text.empty()) return;
  const std::optional<std::string> state = state_pairs_of_transform(text);
  require(state.has_value(),
          "OpenVINO's transformations cannot be run, but for MakeStateful; apply them to the IR with "
          "openvino.passes.Manager");
  set_option(options, "stateful", *state);
}

void check_framework(Text name) {
  require(lower_case(name) == "onnx", "only onnx is read; export the model to ONNX first, or use ovc");
}

}  // namespace

std::vector<Option> conversion_flags(ConvertOptions& options) {
  std::vector<Option> flags;
  for (const OptionRow& row : option_table()) {
    const auto set = [&options, &row](Text value) { set_option(options, row.name, value); };
    flags.push_back({std::string(row.flags), std::string(row.value_name), std::string(row.help), kind_of(row), set,
                     false, std::string(row.group)});
  }
  const auto set_type = [&options](Text type) { set_option(options, "fp16", is_half_type(type) ? "true" : "false"); };
  flags.push_back(
      {"--data-type", "FP16|FP32", "--fp16, as mo spelled it", single, set_type, false, flags.front().group});
  const auto keep_shapes = [&options](Text keeps) {
    if (keeps == "true") set_option(options, "static_shape", "false");
  };
  flags.push_back({"--keep-shape-ops", "", "Undo --static-shape", toggle, keep_shapes, false,
                   std::ranges::find(flags, "--static-shape", &Option::names)->group});
  flags.push_back({"--transform", "", "", single, [&options](Text text) { apply_transform(options, text); }});
  return flags;
}

std::vector<Option> foreign_flags() {
  std::vector<Option> options{
      {"--framework", "", "", single, check_framework},
      {"--progress,--stream-output,--share-weights,--use-new-frontend,--use-legacy-frontend", "", "", toggle,
       [](Text) {}},
  };
  for (const Refusal& refusal : kRefusals) {
    // An empty value is how mo is told to load no extensions.
    const auto refuse = [&refusal](Text value) { require(value.empty() || value == "false", "{}", refusal.reason); };
    options.push_back({refusal.names, "", "", refusal.kind, refuse});
  }
  return options;
}

std::vector<Option> grouped(const std::string& heading, std::vector<Option> options) {
  for (Option& option : options) option.group = heading;
  return options;
}

}  // namespace onnx2ir::cli
