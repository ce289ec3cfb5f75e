#include <filesystem>

#include "converter/cli/commands.hpp"
#include "converter/cli/console.hpp"
#include "converter/cli/summary.hpp"
#include "converter/cli/verify_command.hpp"
#include "converter/convert.hpp"

namespace onnx2ir::cli {
namespace {

namespace fs = std::filesystem;

struct Arguments {
  std::string model;
  std::string output;
  ConvertOptions options;
  bool verify = false;
  bool quiet = false;
  bool verbose = false;
};

/// `-o` names the .xml, or else a folder for one that is called after the model.
std::string xml_path(const Arguments& arguments) {
  const fs::path output = arguments.output;
  if (output.extension() == ".xml") return output;
  return (output / fs::path(arguments.model).stem()) += ".xml";
}

/// Returns the path of the .xml.
std::string write_files(const Arguments& arguments) {
  try {
    const Conversion conversion = prepare_conversion(arguments.model, arguments.options);
    for (const Problem& warning : conversion.diagnostics.warnings) {
      print_warning(fmt::format("{}: {}", arguments.model, to_string(warning)));
    }
    const WrittenIr written = write_conversion(conversion, xml_path(arguments));
    if (!arguments.quiet) print(arguments.model + '\n' + summarize(conversion, written, arguments.verbose));
    return written.xml.path;
  } catch (const Error& error) {
    throw error.within(arguments.model);
  }
}

int convert(const Arguments& arguments) {
  const std::string xml = write_files(arguments);
  if (!arguments.verify) return kDone;
  const VerifyOptions options{.shapes = arguments.options.inputs,
                              .op_libraries = arguments.options.op_libraries,
                              .conversion = arguments.options};
  return report(verify(arguments.model, xml, options), arguments.quiet);
}

int parse_ir_version(const std::string& text) {
  require(text == "11" || text == "7", "must be 11 or 7");
  return text == "7" ? 7 : 11;
}

std::string pass_names() {
  std::string names;
  for (const Pass& pass : all_passes()) (names += ' ') += pass.name;
  return names;
}

}  // namespace

Command convert_command() {
  using enum Option::Kind;
  using Text = const std::string&;
  const auto given = std::make_shared<Arguments>();
  ConvertOptions* options = &given->options;
  const auto disable_pass = [options](Text name) {
    options->disabled_passes.push_back(name);
    const Optimizer checks_the_name(options->disabled_passes);
  };
  return {
      "convert",
      "Convert an ONNX model, or an older IR, to an .xml and a .bin",
      "  onnx2ir model.onnx\n"
      "  onnx2ir model.onnx -o out --ir-version 7 --input \"x[1,3,224,224]\"",
      {
          {"model", "FILE", "An ONNX model or an IR's .xml", single, [given](Text v) { given->model = v; }, true},
          {"-o", "OUT.xml|DIR", "Where to write (default: the current folder)", single,
           [given](Text v) { given->output = v; }},
          {"--ir-version", "11|7", "Today's IR (default), or the classic one", single,
           [options](Text v) { options->ir_version = parse_ir_version(v); }},
          {"--input", "SHAPES", "Input shapes: \"x[1,3,224,224],mask[1,?]\"", single,
           [options](Text v) { options->inputs = parse_input_specs(v); }},
          {"--tensor-iterator", "", "Write RNN, GRU and LSTM as TensorIterator in v11 too", flag,
           [options](Text) { options->tensor_iterator = true; }},
          {"--op-library", "FILE.onnx", "Take definitions of operators from this file's functions", many,
           [options](Text v) { options->op_libraries.push_back(v); }},
          {"--disable-pass", "NAME", "Switch off a pass: all" + pass_names(), many, disable_pass},
          {"--verify", "", "Then run the model and the written files, and compare", flag,
           [given](Text) { given->verify = true; }},
          {"-q,--quiet", "", "Print only warnings and errors", flag, [given](Text) { given->quiet = true; }},
          {"-v,--verbose", "", "Print every list in full", flag, [given](Text) { given->verbose = true; }},
      },
      [given] { return convert(*given); },
  };
}

}  // namespace onnx2ir::cli
