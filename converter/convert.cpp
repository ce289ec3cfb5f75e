#include "converter/convert.hpp"

#include <algorithm>
#include <filesystem>
#include <new>

#include "converter/companions.hpp"
#include "converter/edit/edit_onnx.hpp"
#include "converter/edit/open_sizes.hpp"
#include "converter/edit/preprocess.hpp"
#include "converter/edit/rebatch.hpp"
#include "converter/foreign_ir/read.hpp"
#include "converter/passes/passes.hpp"
#include "converter/targets/lowering.hpp"
#include "ir/layers/basic.hpp"
#include "ir/xml/net.hpp"
#include "ir/xml/write.hpp"
#include "mapping/import.hpp"
#include "support/parallel.hpp"
#include "support/path.hpp"
#include "support/text.hpp"

namespace onnx2ir {
namespace {

constexpr std::size_t kNodesWorthAThread = 2000;
/// The last entry of an IR's record.
constexpr std::string_view kCompatibilityKey = "compatibility";

void append(std::vector<Problem>& list, const std::vector<Problem>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

mapping::ImportOptions import_options(const ConvertOptions& options) {
  using enum mapping::ImportOptions::Unknown;
  if (!options.keep_unknown) return {refuse};
  const Edits& edits = options.edits;
  const bool is_reshaped = !edits.inputs.empty() || !edits.input_shapes.empty() || edits.batch;
  return {is_reshaped ? keep_with_declared_ranks : keep_with_declared_sizes};
}

/// Lets the summary call small constants, too, what the model calls them.
void name_constants(const frontend::Model& model, const Graph& graph) {
  std::unordered_map<const Storage*, const std::string*> names;
  for (const frontend::Initializer& initializer : model.graph.initializers) {
    if (const auto* tensor = std::get_if<Tensor>(&initializer.value))
      names[tensor->storage().get()] = &initializer.name;
  }
  for (const Layer& layer : graph) {
    const auto* constant = layer.as<Constant>();
    const auto name = names.find(constant != nullptr ? constant->value.storage().get() : nullptr);
    if (name != names.end()) layer.output().set_name(*name->second);
  }
}

void import_onnx(const frontend::Model& model, const ConvertOptions& options, ConstantEvaluator& folding,
                 Conversion& result) {
  result.source_files = model.files;
  append(result.diagnostics.warnings, model.warnings);

  std::vector<Problem> export_faults;
  const auto import = [&] {
    result.graph = mapping::import_model(model, &folding, result.diagnostics, import_options(options));
  };
  const auto study = [&] {
    result.operators = tally_operators(model.graph);
    if (!model.ir) export_faults = check_nodes(model.graph);
  };
  side_by_side(model.graph.nodes.size() >= kNodesWorthAThread, import, study);
  append(result.diagnostics.warnings, export_faults);
  if (options.fp16) name_constants(model, result.graph);
}

/// Returns the oldest target that reads the result.
const Target& compress(const ConvertOptions& options, Conversion& result) {
  const ElementType levels = *options.compressed_levels;
  // Earlier releases take the two halves of a byte in the other order.
  const Target& oldest = levels == ElementType::u4 ? target_after({2022, 3}) : oldest_with_format_of(*options.target);
  if (options.target < &oldest) {
    result.diagnostics.problems.push_back(
        {.cause = fmt::format("OpenVINO {} misreads 4-bit weights", to_string(options.target->release)),
         .remedy = fmt::format("compress to int8; the oldest target that would do is {}", to_string(oldest.release))});
  }
  result.compressed = compress_weights({levels, options.group_size}, result.graph);
  if (result.compressed->empty())
    result.diagnostics.warnings.push_back({.cause = "--compress-weights found no large float weights to compress"});
  return oldest;
}

void lower(const ConvertOptions& options, Conversion& result) {
  const Target& target = *options.target;
  Diagnostics& diagnostics = result.diagnostics;
  const bool has_failed_already = !diagnostics.problems.empty();
  try {
    const Target* legal = &legalize(
        result.graph, target, {options.tensor_iterator, options.disabled_workarounds, options.strict}, diagnostics);
    if (options.compressed_levels && !has_failed_already) legal = std::max(legal, &compress(options, result));
    // Only now, since legalising computes constants too: 1 / c may overflow FP16 where c does not.
    std::optional<Fp16Plan> fp16;
    if (options.fp16 && !has_failed_already) fp16.emplace(result.graph, target.is_classic());
    result.runs_in = std::max(legal, &encode(result.graph, target, fp16 ? &*fp16 : nullptr, diagnostics));
    result.graph.conversion.emplace_back(kCompatibilityKey, compatibility(*result.runs_in));
    if (fp16) append(diagnostics.warnings, result.fp16.emplace(fp16->report()).warnings);
  } catch (const Error&) {
    // It may only have stumbled over a placeholder.
    if (!has_failed_already) throw;
  }
}

/// The way from a graph that has just been imported or read to one that can be written.
void convert_graph(const PortEdits& ports, const ConvertOptions& options, Optimizer& optimizer, Conversion& result,
                   bool was_merged = false) {
  Graph& graph = result.graph;
  Diagnostics& diagnostics = result.diagnostics;
  if (!options.model_name.empty()) graph.name = options.model_name;

  optimizer.run(graph);
  // Only now, when the first convolution has its final weights and padding.
  const Preprocessing style =
      optimizer.runs(passes::fuse_scale_before) ? Preprocessing::folded : Preprocessing::literal;
  if (preprocess(ports, style, graph, diagnostics)) optimizer.run(graph);
  result.passes = optimizer.counts();

  append(diagnostics.problems, mapping::unconverted_nodes(graph));
  if (options.target->is_classic() && (options.stateful || options.compressed_levels)) {
    diagnostics.problems.push_back(
        {.cause = fmt::format("IR v7 is written without {}", options.stateful ? "state" : "compressed weights"),
         .remedy = fmt::format("target {} or later", to_string(kFirstOpsetRelease))});
    return;
  }
  if (options.compressed_levels) graph.may_round_activations = true;
  if (options.stateful && diagnostics.problems.empty()) {
    make_stateful(*options.stateful, was_merged, graph, diagnostics.warnings);
    if (options.stateful->is_for_decoder() && !result.source_files.empty())
      result.model_folder = model_folder_of(result.source_files.front());
  }
  std::optional<Problem> open = dynamic_inputs(graph);
  if (open && options.target->needs_static_shapes()) {
    open->cause.insert(0, fmt::format("IR v{} needs static shapes, but ", options.target->ir_version));
    open->remedy += fmt::format(", or target {} or later", to_string(oldest_with_format_of(latest_target()).release));
    diagnostics.problems.push_back(*open);
    return;
  }
  if (open && options.static_shape) {
    open->cause.insert(0, "--static_shape cannot fold the sizes that stay open: ");
    diagnostics.warnings.push_back(*open);
  }
  propagate_given_sizes(graph);
  if (!options.fp16 && !options.compressed_levels) result.watches = watch_computed_weights(graph);
  lower(options, result);
  propagate_given_sizes(graph);
}

/// The first entry of an IR's record. The options follow it.
Graph::Metadata::value_type source_entry(bool is_ir) { return {"source", is_ir ? "ir" : "onnx"}; }

void record_options(const ConvertOptions& options, bool source_is_ir, Graph& graph) {
  graph.conversion = options.given;
  graph.conversion.insert(graph.conversion.begin(), source_entry(source_is_ir));
}

/// For a model that `edit_onnx` has been through.
Conversion convert_edited(frontend::Model model, const PortEdits& ports, GivenSizes sizes,
                          const ConvertOptions& options) {
  Conversion result{options.target};
  Optimizer optimizer(options.disabled_passes);
  const bool is_ir = model.ir != nullptr;
  const bool was_merged = options.stateful && options.stateful->is_for_decoder() && prepare_decoder(model);
  import_onnx(std::exchange(model, {}), options, optimizer.folding(), result);
  if (ports.batch_change) rebatch(*ports.batch_change, optimizer.folding(), result.graph);
  result.graph.given_sizes = std::move(sizes);
  check_layers(result.graph, result.diagnostics.warnings);
  record_options(options, is_ir, result.graph);
  convert_graph(ports, options, optimizer, result, was_merged);
  return result;
}

/// Nothing if the model does not convert without the numbers.
std::optional<Conversion> convert_with_open_sizes(frontend::Model model, const PortEdits& ports,
                                                  const ConvertOptions& options) {
  try {
    GivenSizes sizes = reopen_sizes(ports, model);
    Conversion result = convert_edited(std::move(model), ports, std::move(sizes), options);
    if (result.diagnostics.problems.empty()) return result;
  } catch (const Error&) {
    return std::nullopt;
  }
  return std::nullopt;
}

[[noreturn]] void throw_problems(const std::vector<Problem>& problems) {
  const std::vector<std::string> lines = describe_by_kind(problems);
  std::string message = lines.size() > 1 ? fmt::format("{} problems:", lines.size()) : "";
  for (const std::string& line : lines) message += (lines.size() > 1 ? "\n  " : "") + line;
  throw Error(message);
}

void protect_sources(const Conversion& conversion, const std::string& target) {
  for (const std::string& source : conversion.source_files) {
    if (is_same_file(source, target)) {
      throw Error(fmt::format("the output would overwrite {}, which is an input", quote(target)),
                  "choose another name with -o");
    }
  }
}

}  // namespace

Conversion prepare_conversion(const ModelSource& source, const ConvertOptions& options) {
  std::optional<frontend::Model> model = source.load_if_onnx(options.op_libraries);
  return model ? prepare_conversion(std::move(*model), options) : prepare_ir_conversion(source.path, options);
}

Conversion prepare_conversion(frontend::Model model, const ConvertOptions& options) {
  const PortEdits ports = edit_onnx(options.edits, model);
  std::optional<Conversion> open;
  if (has_open_sizes(ports) && !options.static_shape && !options.stateful && !options.target->folds_sizes()) {
    open = convert_with_open_sizes(model, ports, options);
    if (open && open->diagnostics.warnings.empty()) return std::move(*open);
  }
  Conversion folded = convert_edited(std::move(model), ports, {}, options);
  folded.is_for_given_sizes_alone = has_open_sizes(ports);
  // A warning may concern only sizes that the user does not have.
  const bool is_no_better = open && folded.diagnostics.warnings.size() >= open->diagnostics.warnings.size();
  return std::move(is_no_better ? *open : folded);
}

Conversion prepare_ir_conversion(const std::string& xml_path, const ConvertOptions& options) {
  if (options.edits.changes_nodes()) return prepare_conversion(ir_as_model(xml_path), options);
  Optimizer optimizer(options.disabled_passes);
  Conversion result{options.target};
  {
    const xml::Net net = xml::read_net(xml_path);
    result.graph = read_any_ir(net, optimizer.folding());
    result.diagnostics.warnings = reading_warnings(net);
  }
  result.source_files = {xml_path, xml::weights_path(xml_path)};
  for_each_layer(result.graph, [&result](const Layer& layer) {
    if (!layer.is<Input, Output, Constant>()) ++result.operators[std::string(layer.op().name())];
  });
  record_options(options, true, result.graph);
  convert_graph(edits_for_ir(options.edits, result.graph), options, optimizer, result);
  return result;
}

std::optional<ConvertOptions> recorded_options(const Graph& graph, bool source_is_ir) {
  if (graph.conversion.empty() || graph.conversion.front() != source_entry(source_is_ir)) return std::nullopt;
  try {
    Graph::Metadata given(graph.conversion.begin() + 1, graph.conversion.end());
    std::erase_if(given, [](const auto& entry) { return entry.first == kCompatibilityKey; });
    ConvertOptions options = parse_options(given);
    // No file may make us open others.
    options.op_libraries.clear();
    return options;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void serialize(const Conversion& conversion, xml::XmlWriter& xml, xml::BinLayout& bin) {
  if (conversion.target->is_classic()) {
    xml::write_classic(conversion.graph, xml, bin);
  } else {
    xml::write_opset(conversion.graph, conversion.target->ir_version, xml, bin);
  }
  xml.finish();
}

WrittenIr write_conversion(const Conversion& conversion, const std::string& xml_path, const Progress& progress) {
  if (!conversion.diagnostics.problems.empty()) throw_problems(conversion.diagnostics.problems);
  const std::string bin_path = xml::weights_path(xml_path);
  require(bin_path != xml_path, "the .xml cannot be called {}", quote(xml_path));
  protect_sources(conversion, xml_path);
  protect_sources(conversion, bin_path);

  OutputFile xml_file(xml_path);
  OutputFile bin_file(bin_path);
  xml::XmlWriter xml([&xml_file](std::string_view text) { xml_file.append(text); });
  WeightStream weights(bin_file);
  xml::BinLayout layout(&weights);
  serialize(conversion, xml, layout);
  weights.finish(progress);
  OutputFile::commit({&bin_file, &xml_file});
  WrittenIr written{{xml_path, xml_file.size()}, {bin_path, bin_file.size()}, xml.layer_counts()};
  write_companions(conversion, written);
  for (const auto& [watch, warning] : conversion.watches) {
    if (watch->saw_non_finite()) written.warnings.push_back(warning);
  }
  return written;
}

std::string output_path(const std::string& output, const std::string& model_path, const ConvertOptions& options) {
  const std::string name = options.model_name.empty() ? to_text(to_path(model_path).stem()) : options.model_name;
  return output.ends_with(".xml") ? output : to_text(to_path(output) / to_path(name + ".xml"));
}

}  // namespace onnx2ir
