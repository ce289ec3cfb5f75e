#include "library/library.hpp"

#include <limits>
#include <variant>

#include "support/in_file.hpp"
#include "support/text.hpp"
#include "tools/coverage/coverage.hpp"
#include "tools/inspect/inspect.hpp"
#include "tools/inspect/tables.hpp"
#include "tools/simplify/simplify.hpp"

namespace onnx2ir {
namespace {

using Texts = std::vector<std::string>;

Texts spelled(const Texts& texts) { return texts; }
Texts spelled(const std::string& text) { return text.empty() ? Texts() : Texts{text}; }
template <class Number>
Texts spelled(Number number) {
  return number == Number() ? Texts() : Texts{fmt::format("{}", number)};
}

template <auto Field>
Texts field(const Options& options) {
  return spelled(options.*Field);
}

/// The default leaves the choice to the other options.
Texts ir_version(const Options& options) {
  return options.ir_version == Options().ir_version ? Texts() : Texts{std::to_string(options.ir_version)};
}

constexpr auto kFields = std::to_array<std::pair<std::string_view, Texts (*)(const Options&)>>({
    {"ir_version", ir_version},
    {"target", field<&Options::target>},
    {"strict", field<&Options::strict>},
    {"stateful", field<&Options::stateful>},
    {"compress_weights", field<&Options::compress_weights>},
    {"group_size", field<&Options::group_size>},
    {"input", field<&Options::input>},
    {"input_shape", field<&Options::input_shape>},
    {"output", field<&Options::output>},
    {"batch", field<&Options::batch>},
    {"layout", field<&Options::layout>},
    {"source_layout", field<&Options::source_layout>},
    {"target_layout", field<&Options::target_layout>},
    {"reverse_input_channels", field<&Options::reverse_input_channels>},
    {"mean_values", field<&Options::mean_values>},
    {"scale_values", field<&Options::scale_values>},
    {"fp16", field<&Options::fp16>},
    {"tensor_iterator", field<&Options::tensor_iterator>},
    {"keep_unknown", field<&Options::keep_unknown>},
    {"op_libraries", field<&Options::op_libraries>},
    {"disabled_passes", field<&Options::disabled_passes>},
    {"model_name", field<&Options::model_name>},
    {"scale", field<&Options::scale>},
    {"static_shape", field<&Options::static_shape>},
    {"frozen_inputs", field<&Options::frozen_inputs>},
    {"disabled_workarounds", field<&Options::disabled_workarounds>},
});

std::vector<InputSpec> parse_shapes(const std::string& text) {
  return checked_options(spell_options({.input = text})).edits.inputs;
}

std::vector<CoverageReport::Problem> reported(const std::vector<Problem>& problems) {
  std::vector<CoverageReport::Problem> list;
  for (const Problem& problem : problems) {
    const OperatorVersion op(problem.op);
    list.push_back({problem.node, op.name, op.opset, problem.cause, problem.remedy});
  }
  return list;
}

Tally with_printable_names(const Tally& tally) {
  Tally result;
  for (const auto& [name, count] : tally) result[printable(name)] = count;
  return result;
}

void note_errors(const std::vector<Difference>& outputs, std::map<std::string, double>& largest) {
  for (const Difference& output : outputs) {
    double& error = largest[printable(output.name)];
    error = output.is_incomparable ? std::numeric_limits<double>::infinity() : std::max(error, output.largest_error);
  }
}

}  // namespace

Graph::Metadata spell_options(const Options& options) {
  Graph::Metadata given;
  for (const auto& [name, spell] : kFields) {
    for (std::string& text : spell(options)) given.emplace_back(name, std::move(text));
  }
  return given;
}

Converted convert_source(const ModelSource& source, const std::string& destination, const ConvertOptions& options) {
  return in_file(source.path, [&] {
    const Conversion conversion = prepare_conversion(source, options);
    const WrittenIr written = write_conversion(conversion, output_path(destination, source.path, options));
    Converted result{written.xml.path, written.bin.path, written.layers};
    result.compatibility = compatibility(*conversion.runs_in);
    result.tokenizer_command = written.tokenizer_command;
    for (const CompressedWeights& weights : conversion.compressed.value_or(std::vector<CompressedWeights>())) {
      result.weight_errors[printable(weights.layer)] = weights.matrix->relative_error();
    }
    for (const auto& [constant, reason] : conversion.fp16.value_or(Fp16Report()).kept) {
      result.kept_fp32[printable(constant)] = reason;
    }
    for (const std::vector<Problem>& warnings : {conversion.diagnostics.warnings, written.warnings}) {
      for (const Problem& warning : warnings) result.warnings.push_back(to_string(warning));
    }
    return result;
  });
}

Verified verify_files(const std::string& model_path, const std::string& xml_path, const VerifySettings& settings,
                      VerifyOptions options) {
  for (const auto& [name, file] : settings.inputs) options.input_files.push_back(fmt::format("{}={}", name, file));
  options.shapes = parse_shapes(settings.shape);
  options.data_folder = settings.data;
  options.seed = settings.seed;
  options.tolerance = settings.tolerance;
  options.engine.device = settings.device;
  throwing<std::invalid_argument>([&] {
    options.engine.set_engine(settings.engine);
    options.engine.check();
  });
  if (options.conversion) options.op_libraries = options.conversion->op_libraries;

  const Verification done = verify_conversion(model_path, xml_path, std::move(options));
  Verified result{.passed = done.passed(), .warnings = done.warnings, .report = printable(to_string(done), "\n")};
  for (const Trial& trial : done.trials) {
    note_errors(trial.outputs, result.errors);
    if (trial.openvino) {
      note_errors(trial.openvino->outputs, result.errors);
      note_errors(trial.openvino->default_outputs, result.errors_at_default_precision);
    }
    if (trial.first_divergence && !result.first_divergence)
      result.first_divergence = printable(trial.first_divergence->name);
  }
  return result;
}

Converted convert(const std::string& model_path, const std::string& destination, const Options& options) {
  const ConvertOptions parsed = checked_options(spell_options(options));
  return throwing<std::runtime_error>([&] { return convert_source(model_path, destination, parsed); });
}

Converted convert(std::span<const std::byte> model, const std::string& destination, const Options& options) {
  const ConvertOptions parsed = checked_options(spell_options(options));
  return throwing<std::runtime_error>([&] { return convert_source(ModelSource(model), destination, parsed); });
}

std::vector<std::string> find_blockers(const std::string& model_path, const Options& options) {
  const ModelCoverage found = cover(model_path, checked_options(spell_options(options)));
  std::vector<std::string> reasons;
  if (!found.error.empty()) reasons.push_back(found.error);
  for (const Problem& blocker : found.blockers) reasons.push_back(to_string(blocker));
  return reasons;
}

CoverageReport coverage(const std::string& model_path, const Options& options) {
  const bool in_all_releases = options.target == "all";
  Options own = options;
  if (in_all_releases) own.target.clear();
  const ModelCoverage found = cover(model_path, checked_options(spell_options(own)), in_all_releases);
  if (!found.error.empty()) throw std::runtime_error(printable(model_path) + ": " + found.error);
  CoverageReport report{found.is_supported(), {}, reported(found.blockers), reported(found.warnings)};
  for (const auto& [name, count, layers, blocked] : found.operators)
    report.operators.push_back({name, count, layers, blocked});
  if (found.cut) report.cut[found.cut->input.empty() ? "output" : "input"] = found.cut->input + found.cut->output;
  if (found.runs_in != nullptr) report.compatibility = compatibility(*found.runs_in);
  for (const auto& result : found.releases)
    report.releases[to_string(result.target->release)] = result.blockers.empty();
  return report;
}

std::map<std::string, std::string> ops(const std::string& target) {
  std::map<std::string, std::string> oldest;
  for (const SupportedOperator& op : supported_operators(*checked_options({{"target", target}}).target)) {
    oldest[op.name] = to_string(op.oldest_target);
  }
  return oldest;
}

Verified verify(const std::string& model_path, const std::string& xml_path, const VerifySettings& settings) {
  VerifyOptions options;
  if (settings.options) options.conversion = checked_options(spell_options(*settings.options));
  return throwing<std::runtime_error>([&] { return verify_files(model_path, xml_path, settings, options); });
}

Simplified simplify(const std::string& model_path, const std::string& destination, const SimplifySettings& settings) {
  return throwing<std::runtime_error>([&] {
    const Simplification done = simplify_file(model_path, destination, {parse_shapes(settings.input), settings.verify});
    if (done.verification) require(done.verification->passed(), "{}", to_string(*done.verification));
    return Simplified{with_printable_names(done.operators_before), with_printable_names(done.operators_after),
                      describe_by_kind(done.warnings)};
  });
}

Inspected inspect(const std::string& model_path) {
  const Inspection found =
      throwing<std::runtime_error>([&] { return in_file(model_path, [&] { return inspect_model(model_path); }); });
  return {found.format,  found.version,   found.producer,     found.opsets,  found.inputs,
          found.outputs, found.operators, found.weight_bytes, found.metadata};
}

std::string_view version() { return ONNX2IR_VERSION; }

}  // namespace onnx2ir
