#include <map>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/onnxsim_options.hpp"
#include "cli/verify_command.hpp"
#include "converter/options/values.hpp"
#include "support/text.hpp"
#include "tools/simplify/simplify.hpp"

namespace onnx2ir::cli {
namespace {

struct SimplifyArguments {
  std::string model;
  std::string output;
  SimplifyOptions options;
  bool overwrites_shapes = false;
  bool has_more_shapes = false;
  bool quiet = false;
};

std::string row(std::string_view label, const std::string& before, const std::string& after) {
  return fmt::format("\n  {:<28} {:>10} {:>10}", label, before, after);
}

std::string summarize(const Simplification& result) {
  std::map<std::string, std::pair<std::size_t, std::size_t>> counts;
  for (const auto& [name, count] : result.operators_before) counts[name].first = count;
  for (const auto& [name, count] : result.operators_after) counts[name].second = count;
  std::string text = row("", "Before", "After");
  std::pair<std::size_t, std::size_t> total;
  for (const auto& [name, count] : counts) {
    text += row(printable(name), std::to_string(count.first), std::to_string(count.second));
    total = {total.first + count.first, total.second + count.second};
  }
  std::size_t size = 0;
  std::string paths;
  for (const WrittenFile& file : result.files) {
    size += file.size;
    paths += (paths.empty() ? "" : ", ") + file.path;
  }
  return text + row("Nodes", std::to_string(total.first), std::to_string(total.second)) +
         row("Size", human_size(result.size_before), human_size(size)) + "\n  Wrote " + paths;
}

int run(const SimplifyArguments& arguments) {
  if (arguments.has_more_shapes && !arguments.overwrites_shapes)
    throw UsageError("simplify takes one model and one output");
  const Simplification result = simplify_file(arguments.model, arguments.output, arguments.options);
  for (const Problem& warning : result.warnings)
    print_warning(fmt::format("{}: {}", arguments.model, to_string(warning)));
  if (!arguments.quiet && !result.files.empty()) print(arguments.model + summarize(result));
  return result.verification ? report(*result.verification, arguments.quiet) : kDone;
}

}  // namespace

Command simplify_command() {
  using enum Option::Kind;
  const auto given = std::make_shared<SimplifyArguments>();
  std::vector<InputSpec>* inputs = &given->options.inputs;
  const auto add_shapes = [inputs](Text v) {
    for (InputSpec& spec : parse_input_specs(v)) inputs->push_back(std::move(spec));
  };
  const auto overwrite_shape = [given, inputs](Text v) {
    given->overwrites_shapes = true;
    inputs->push_back(parse_onnxsim_shape(v));
  };
  const auto overwrite_another = [given, inputs](Text v) {
    if (const auto count = parse_number<std::size_t>(v)) {
      given->options.verify = given->options.verify || *count > 0;
      given->options.verification.trial_count = std::max<std::size_t>(*count, 1);
      return;
    }
    given->has_more_shapes = true;
    require(v.find(':') != std::string::npos, "{} is one argument too many", quote(v));
    inputs->push_back(parse_onnxsim_shape(v));
  };
  return {
      "simplify",
      "Write a smaller ONNX model that computes the same",
      "  onnx2ir simplify model.onnx simple.onnx\n"
      "  onnx2ir simplify model.onnx model.onnx --input \"x[1,3,224,224]\" --verify",
      std::vector<Option>{
          {"model", "FILE", "An ONNX model", single, [given](Text v) { given->model = v; }, true},
          {"output", "FILE", "Where to write; it may be the model itself", single,
           [given](Text v) { given->output = v; }, true},
          {"--input", "SHAPES", "Input shapes: \"x[1,3,224,224],mask[1,?]\"", many, add_shapes},
          {"--overwrite-input-shape,--input-shape", "NAME:SIZES", "The same as onnxsim spells it: x:1,3,224,224", many,
           overwrite_shape},
          {"more", "N|NAME:SIZES",
           "How many inputs to compare the models on, and further values of --overwrite-input-shape", many,
           overwrite_another},
          {"--verify", "", "Then run both models, and compare", flag, [given](Text) { given->options.verify = true; }},
          {"-q,--quiet", "", "Print only warnings and errors", flag, [given](Text) { given->quiet = true; }},
      } + onnxsim_flags(given->options),
      [given] { return run(*given); },
  };
}

}  // namespace onnx2ir::cli
