#include "cli/verify_command.hpp"

#include <cmath>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/convert_options.hpp"
#include "converter/options/values.hpp"
#include "support/text.hpp"

namespace onnx2ir::cli {
namespace {

struct VerifyArguments {
  std::string source;
  std::string result;
  VerifyOptions options;
};

template <class Number>
Number parse_amount(const std::string& text) {
  const std::optional<Number> number = parse_number<Number>(text);
  require(number && !text.starts_with('-') && std::isfinite(*number), "must be a number that is not negative");
  return *number;
}

int compare(const VerifyArguments& arguments) {
  check_usage(arguments.options.engine);
  if (!arguments.options.data_folder.empty() && !arguments.options.input_files.empty()) {
    throw UsageError("--data brings its own inputs, so it cannot go with --input");
  }
  const Verification verification = verify_conversion(arguments.source, arguments.result, arguments.options);
  print(fmt::format("{} against {}", arguments.result, arguments.source));
  return report(verification);
}

}  // namespace

int report(const Verification& verification, bool quiet) {
  for (const std::string& warning : verification.warnings) print_warning(warning);
  if (!quiet || !verification.passed()) print(to_string(verification));
  if (verification.passed()) return kDone;
  print_error("verification failed");
  return kFailed;
}

std::vector<Option> engine_flags(EngineChoice& choice) {
  return {{"--engine", "NAME", "With 'openvino', also run the IR in the OpenVINO that you have installed",
           Option::Kind::single, [&choice](const std::string& name) { choice.set_engine(name); }},
          {"--device", "NAME", "The device that OpenVINO runs it on (default: CPU)", Option::Kind::single,
           [&choice](const std::string& name) { choice.device = name; }}};
}

Command verify_command() {
  using enum Option::Kind;
  const auto given = std::make_shared<VerifyArguments>();
  VerifyOptions* options = &given->options;
  return {
      "verify",
      "Check that a converted model computes what its source does",
      "  onnx2ir verify model.onnx model.xml\n"
      "  onnx2ir verify model.onnx model.xml --engine openvino --device GPU\n"
      "  onnx2ir verify model.onnx model.xml --input image=cat.npy\n"
      "  onnx2ir verify model.onnx model.xml --data test_data_set_0",
      std::vector<Option>{
          {"source", "FILE", "The model that was converted", single, [given](Text v) { given->source = v; }, true},
          {"result", "FILE", "The .xml that was written", single, [given](Text v) { given->result = v; }, true},
          {"--input", "NAME=FILE", "A .npy or ONNX .pb file for an input; the others are made up", many,
           [options](Text v) { options->input_files.push_back(v); }},
          {"--shape", "SHAPES", "Shapes for inputs that are made up: \"x[1,3,224,224]\"", single,
           [options](Text v) { options->shapes = parse_input_specs(v); }},
          {"--seed", "N", "Make up other inputs (default: 0)", single,
           [options](Text v) { options->seed = parse_amount<std::uint64_t>(v); }},
          {"--data", "DIR", "Take inputs and true outputs from ONNX test data", single,
           [options](Text v) { options->data_folder = v; }},
          {"--tolerance", "X", "The relative error allowed (default: 0.001, or 0.05 with 16-bit floats)", single,
           [options](Text v) { options->tolerance = parse_amount<double>(v); }},
          {"--op-library", "FILE.onnx", "As for convert", many,
           [options](Text v) { options->op_libraries.push_back(v); }},
      } + engine_flags(options->engine),
      [given] { return compare(*given); },
  };
}

}  // namespace onnx2ir::cli
