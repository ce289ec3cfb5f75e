#include "converter/convert.hpp"

#include <algorithm>
#include <filesystem>
#include <new>

#include "converter/edit/cut.hpp"
#include "converter/edit/preprocess.hpp"
#include "converter/lower/lower.hpp"
#include "converter/parallel.hpp"
#include "ir/layers/basic.hpp"
#include "ir/text.hpp"
#include "ir/xml/net.hpp"
#include "ir/xml/read.hpp"
#include "ir/xml/write.hpp"
#include "mapping/import.hpp"

namespace onnx2ir {
namespace {

constexpr std::size_t kNodesWorthAThread = 2000;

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

PortEdits read_onnx(const ModelSource& source, const ConvertOptions& options, Folder& folder, Conversion& result) {
  frontend::Model model = source.load_onnx(options.op_libraries);
  PortEdits ports = edit_model(options.edits, model);
  result.source_files = model.files;
  append(result.diagnostics.warnings, model.warnings);
  std::vector<Problem> export_faults;
  const auto import = [&] {
    result.graph = mapping::import_model(model, &folder, result.diagnostics, import_options(options));
  };
  const auto study = [&] {
    result.operators = tally_operators(model.graph);
    export_faults = check_dependences(model.graph);
  };
  side_by_side(model.graph.nodes.size() >= kNodesWorthAThread, import, study);
  append(result.diagnostics.warnings, export_faults);
  check_layers(result.graph, result.diagnostics.warnings);
  if (options.fp16) name_constants(model, result.graph);
  return ports;
}

PortEdits read_ir(const std::string& path, const ConvertOptions& options, Conversion& result) {
  result.graph = xml::read_ir(path);
  for_each_layer(result.graph, [&result](const Layer& layer) { ++result.operators[std::string(layer.op().name())]; });
  for (const char* port : {"Input", "Output", "Constant"}) result.operators.erase(port);
  result.source_files = {path, xml::weights_path(path)};
  return edits_for_ir(options.edits, result.graph);
}

void lower_for_v11(const ConvertOptions& options, Conversion& result) {
  lower_to_v11(result.graph, {options.tensor_iterator}, result.diagnostics);
  if (options.fp16 && result.diagnostics.problems.empty()) result.fp16 = compress_to_fp16(result.graph);
}

void lower_for_v7(const ConvertOptions& options, Conversion& result) {
  if (const std::optional<Problem> problem = dynamic_input_problem(result.graph)) {
    result.diagnostics.problems.push_back(*problem);
    return;
  }
  Fp16Judge judge(result.graph);
  const auto must_stay_fp32 = [&judge](Value constant) { return judge.must_stay_fp32(constant); };
  const bool fp16 = options.fp16 && result.diagnostics.problems.empty();
  lower_to_classic(result.graph, result.diagnostics, {fp16, must_stay_fp32});
  if (fp16) result.fp16 = judge.report();
}

void lower(const ConvertOptions& options, Conversion& result) {
  const bool has_failed_already = !result.diagnostics.problems.empty();
  try {
    (options.ir_version == 11 ? lower_for_v11 : lower_for_v7)(options, result);
  } catch (const Error&) {
    // It may only have stumbled over a placeholder.
    if (!has_failed_already) throw;
  }
  if (!result.fp16) return;
  for (const auto& [layer, type] : result.fp16->non_finite) {
    result.diagnostics.warnings.push_back(non_finite_weights(layer, type));
  }
}

/// Later stages know layers only. The user knows nodes, by their operators and opsets.
void name_operators(const ModelSource& source, const ConvertOptions& options, Diagnostics& diagnostics) {
  std::multimap<std::string_view, Problem*> unnamed;
  for (std::vector<Problem>* list : {&diagnostics.problems, &diagnostics.warnings}) {
    for (Problem& problem : *list) {
      if (!problem.node.empty() && problem.op.find('-') == std::string::npos) unnamed.emplace(problem.node, &problem);
    }
  }
  if (unnamed.empty()) return;
  const frontend::Model model = source.load_onnx(options.op_libraries);
  for_each_graph(model.graph, [&unnamed](const frontend::Graph& graph) {
    for (const frontend::Node& node : graph.nodes) {
      const auto [first, last] = unnamed.equal_range(mapping::display_name(node));
      for (auto entry = first; entry != last; ++entry) entry->second->op = mapping::problem_with(node, {}).op;
      unnamed.erase(first, last);
    }
  });
}

[[noreturn]] void throw_problems(const std::vector<Problem>& problems) {
  const std::vector<std::string> lines = describe_by_kind(problems);
  std::string message = lines.size() > 1 ? fmt::format("{} problems:", lines.size()) : "";
  for (const std::string& line : lines) message += (lines.size() > 1 ? "\n  " : "") + line;
  throw Error(message);
}

void protect_sources(const Conversion& conversion, const std::string& target) {
  for (const std::string& source : conversion.source_files) {
    std::error_code ignored;
    if (std::filesystem::equivalent(source, target, ignored)) {
      throw Error(fmt::format("the output would overwrite {}, which is an input", quote(target)),
                  "choose another name with -o");
    }
  }
}

}  // namespace

PortEdits edits_for_ir(const Edits& edits, const Graph& graph) {
  if (edits.changes_nodes()) throw Error("an IR cannot be cut or reshaped", "convert the ONNX model instead");
  PortNames names;
  for (const Layer* input : graph.inputs()) names.inputs.push_back(input->name());
  for (const Layer* output : graph.outputs()) names.outputs.push_back(output->name());
  return gather_port_edits(edits, names);
}

Conversion prepare_conversion(const ModelSource& source, const ConvertOptions& options) {
  require(options.ir_version == 11 || options.ir_version == 7, "the IR version must be 11 or 7");
  Conversion result{.ir_version = options.ir_version};
  Optimizer optimizer(options.disabled_passes);
  const bool is_ir = source.is_ir();
  const PortEdits ports =
      is_ir ? read_ir(source.path, options, result) : read_onnx(source, options, optimizer.folder(), result);
  Graph& graph = result.graph;
  if (!options.model_name.empty()) graph.name = options.model_name;
  optimizer.run(graph);
  // Only now, when the first convolution has its final weights and padding.
  const Preprocessing style = options.disabled_passes.empty() ? Preprocessing::folded : Preprocessing::literal;
  if (preprocess(ports, style, graph, result.diagnostics)) optimizer.run(graph);
  result.passes = optimizer.counts();
  append(result.diagnostics.problems, mapping::unconverted_nodes(graph));
  if (std::optional<Problem> open = options.static_shape ? dynamic_inputs(graph) : std::nullopt) {
    open->cause.insert(0, "--static_shape cannot fold the sizes that stay open: ");
    result.diagnostics.warnings.push_back(*open);
  }
  if (!options.fp16) result.watches = watch_computed_weights(graph);
  lower(options, result);
  if (!is_ir) name_operators(source, options, result.diagnostics);
  return result;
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
  xml::BinLayout layout;
  (conversion.ir_version == 11 ? xml::write_v11 : xml::write_classic)(conversion.graph, xml, layout);
  xml.finish();
  bin_file.extend(layout.size());
  stream_weights(layout.placements(), bin_file, progress);
  OutputFile::commit({&bin_file, &xml_file});
  WrittenIr written{{xml_path, xml_file.size()}, {bin_path, bin_file.size()}, xml.layer_counts()};
  for (const auto& [weights, warning] : conversion.watches) {
    if (weights->saw_non_finite()) written.warnings.push_back(warning);
  }
  return written;
}

std::string output_path(const std::string& output, const std::string& name) {
  return output.ends_with(".xml") ? output : (std::filesystem::path(output) / (name + ".xml")).string();
}

std::vector<std::string> files_of(const std::string& model_path) {
  try {
    if (xml::is_ir_file(model_path)) return {model_path, xml::weights_path(model_path)};
    return ModelSource(model_path).load_onnx({}).files;
  } catch (const Error&) {
    return {model_path};
  }
}

std::vector<std::string> describe_by_kind(const std::vector<Problem>& problems) {
  std::vector<std::pair<const Problem*, std::size_t>> kinds;
  std::map<std::pair<std::string, std::string>, std::size_t> places;
  for (const Problem& problem : problems) {
    const auto [entry, is_new] = places.try_emplace({problem.op, problem.cause}, kinds.size());
    if (is_new) kinds.emplace_back(&problem, 0);
    ++kinds[entry->second].second;
  }
  std::vector<std::string> lines;
  for (const auto& [problem, count] : kinds) {
    lines.push_back(to_string(*problem));
    if (count > 1) lines.back() += fmt::format(" (and {})", counted(count - 1, "more such node"));
  }
  return lines;
}

std::string describe_failure(const std::exception& failure) {
  if (const auto* error = dynamic_cast<const Error*>(&failure)) {
    return error->remedy().empty() ? error->what() : fmt::format("{}; {}", error->what(), error->remedy());
  }
  if (dynamic_cast<const std::bad_alloc*>(&failure) != nullptr) return "out of memory";
  return fmt::format("internal error, please report it: {}", failure.what());
}

}  // namespace onnx2ir
