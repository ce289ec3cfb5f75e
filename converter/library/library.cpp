#include "converter/library/library.hpp"

#include <filesystem>

#include "converter/in_file.hpp"
#include "converter/report/coverage.hpp"

namespace onnx2ir {
namespace {

template <class Field, class Parse>
void parse_into(Field& field, const char* name, const std::string& text, const Parse& parse) {
  try {
    if (!text.empty()) field = parse(text);
  } catch (const Error& error) {
    throw error.within(name);
  }
}

Edits parse_edits(const Options& given) {
  Edits edits{.reverse_input_channels = given.reverse_input_channels};
  parse_into(edits.inputs, "input", given.input, parse_input_specs);
  parse_into(edits.input_shapes, "input_shape", given.input_shape, parse_input_shapes);
  parse_into(edits.outputs, "output", given.output, parse_names);
  parse_into(edits.batch, "batch", given.batch == 0 ? "" : std::to_string(given.batch), parse_count);
  parse_into(edits.layouts, "layout", given.layout, parse_layouts);
  parse_into(edits.source_layouts, "source_layout", given.source_layout, parse_plain_layouts);
  parse_into(edits.target_layouts, "target_layout", given.target_layout, parse_plain_layouts);
  parse_into(edits.mean_values, "mean_values", given.mean_values, parse_mean_values);
  parse_into(edits.scale_values, "scale_values", given.scale_values, parse_scale_values);
  edits.check();
  return edits;
}

Converted write_ir(const ModelSource& source, const std::string& destination, const ConvertOptions& options) {
  const Conversion conversion = prepare_conversion(source, options);
  const std::string name = std::filesystem::path(source.path).stem();
  const WrittenIr written = write_conversion(conversion, output_path(destination, name));
  Converted result{written.xml.path, written.bin.path, written.layers};
  for (const auto& [constant, reason] : conversion.fp16.value_or(Fp16Report()).kept) {
    result.kept_fp32[printable(constant)] = reason;
  }
  for (const std::vector<Problem>& warnings : {conversion.diagnostics.warnings, written.warnings}) {
    for (const Problem& warning : warnings) result.warnings.push_back(to_string(warning));
  }
  return result;
}

}  // namespace

Converted convert_source(const ModelSource& source, const std::string& destination, const ConvertOptions& options) {
  return in_file(source.path, [&] { return write_ir(source, destination, options); });
}

ConvertOptions parse_options(const Options& options) {
  try {
    require(options.ir_version == 11 || options.ir_version == 7, "ir_version: must be 11 or 7");
    const Optimizer checks_the_names(options.disabled_passes);
    return {.ir_version = options.ir_version,
            .edits = parse_edits(options),
            .fp16 = options.fp16,
            .disabled_passes = options.disabled_passes,
            .op_libraries = options.op_libraries,
            .tensor_iterator = options.tensor_iterator,
            .keep_unknown = options.keep_unknown};
  } catch (const Error& error) {
    throw std::invalid_argument(describe_failure(error));
  }
}

Converted convert(const std::string& model_path, const std::string& destination, const Options& options) {
  const ConvertOptions parsed = parse_options(options);
  return with_plain_errors([&] { return convert_source(model_path, destination, parsed); });
}

Converted convert(std::span<const std::byte> model, const std::string& destination, const Options& options) {
  const ConvertOptions parsed = parse_options(options);
  return with_plain_errors([&] { return convert_source(ModelSource(model), destination, parsed); });
}

std::vector<std::string> find_blockers(const std::string& model_path, const Options& options) {
  const ModelCoverage coverage = cover(model_path, parse_options(options));
  std::vector<std::string> reasons;
  if (!coverage.error.empty()) reasons.push_back(coverage.error);
  for (const Problem& blocker : coverage.blockers) reasons.push_back(to_string(blocker));
  return reasons;
}

std::string_view version() { return ONNX2IR_VERSION; }

}  // namespace onnx2ir
