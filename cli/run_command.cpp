#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "support/text.hpp"
#include "tools/verify/run.hpp"

namespace onnx2ir::cli {
namespace {

struct RunArguments {
  std::string model;
  std::vector<std::string> inputs;
  std::string folder;
};

int run(const RunArguments& arguments) {
  for (const WrittenOutput& output : run_model(arguments.model, arguments.inputs, arguments.folder)) {
    print(fmt::format("{}: {} {}", output.path, printable(output.name), output.type));
  }
  return kDone;
}

}  // namespace

Command run_command() {
  using enum Option::Kind;
  const auto given = std::make_shared<RunArguments>();
  return {
      "run",
      "Run an IR of any version on the built-in runtime",
      "  onnx2ir run model.xml --input image=cat.npy -o out",
      {
          {"model", "FILE", "An IR's .xml", single, [given](Text v) { given->model = v; }, true},
          {"--input", "NAME=FILE", "A .npy or ONNX .pb file for an input", many,
           [given](Text v) { given->inputs.push_back(v); }},
          {"-o", "DIR", "Where to write output_0.npy, output_1.npy, ... (default: the current folder)", single,
           [given](Text v) { given->folder = v; }},
      },
      [given] { return run(*given); },
  };
}

}  // namespace onnx2ir::cli
