#include "converter/convert.hpp"

#include <filesystem>

#include "converter/lower/lower.hpp"
#include "frontends/onnx/load.hpp"
#include "ir/text.hpp"
#include "ir/xml/net.hpp"
#include "ir/xml/read.hpp"
#include "ir/xml/write.hpp"
#include "mapping/import.hpp"
#include "mapping/table.hpp"

namespace onnx2ir {
namespace {

void count_operators(const frontend::Graph& graph, Tally& tally) {
  for (const frontend::Node& node : graph.nodes) {
    ++tally[mapping::operator_name(node)];
    for (const frontend::Attribute& attribute : node.attributes) {
      if (const auto* body = std::get_if<std::shared_ptr<const frontend::Graph>>(&attribute.value)) {
        count_operators(**body, tally);
      }
    }
  }
}

void read_onnx(const std::string& path, const ConvertOptions& options, Folder& folder, Conversion& result) {
  frontend::Model model = frontend::load_model(path, {options.op_libraries});
  apply_input_specs(options.inputs, model);
  count_operators(model.graph, result.operators);
  result.source_files = model.files;
  result.graph = mapping::import_model(model, &folder, result.diagnostics);
}

void read_ir(const std::string& path, const ConvertOptions& options, Conversion& result) {
  require(options.inputs.empty(), "the inputs of an IR cannot be changed");
  result.graph = xml::read_ir(path);
  for_each_layer(result.graph, [&result](const Layer& layer) { ++result.operators[std::string(layer.op().name())]; });
  for (const char* port : {"Input", "Output", "Constant"}) result.operators.erase(port);
  result.source_files = {path, xml::weights_path(path)};
}

void lower(const ConvertOptions& options, Conversion& result) {
  if (options.ir_version == 11) {
    lower_to_v11(result.graph, {options.tensor_iterator}, result.diagnostics);
  } else if (const std::optional<Problem> problem = dynamic_input_problem(result.graph)) {
    result.diagnostics.problems.push_back(*problem);
  } else if (result.diagnostics.problems.empty()) {
    lower_to_classic(result.graph, result.diagnostics);
  }
}

/// Nodes that fail for one reason share a line, so that a thousand of them do not hide the next.
[[noreturn]] void throw_problems(const std::vector<Problem>& problems) {
  std::vector<std::pair<const Problem*, std::size_t>> kinds;
  std::map<std::pair<std::string, std::string>, std::size_t> places;
  for (const Problem& problem : problems) {
    const auto [entry, is_new] = places.try_emplace({problem.op, problem.cause}, kinds.size());
    if (is_new) kinds.emplace_back(&problem, 0);
    ++kinds[entry->second].second;
  }
  std::string message = kinds.size() > 1 ? fmt::format("{} problems:", kinds.size()) : "";
  for (const auto& [problem, count] : kinds) {
    message += (kinds.size() > 1 ? "\n  " : "") + to_string(*problem);
    if (count > 1) message += fmt::format(" (and {})", counted(count - 1, "more such node"));
  }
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

Conversion prepare_conversion(const std::string& model_path, const ConvertOptions& options) {
  require(options.ir_version == 11 || options.ir_version == 7, "the IR version must be 11 or 7");
  Conversion result{.ir_version = options.ir_version};
  Optimizer optimizer(options.disabled_passes);
  if (xml::is_ir_file(model_path)) {
    read_ir(model_path, options, result);
  } else {
    read_onnx(model_path, options, optimizer.folder(), result);
  }
  optimizer.run(result.graph);
  result.passes = optimizer.counts();
  for (Problem& problem : mapping::unconverted_nodes(result.graph)) {
    result.diagnostics.problems.push_back(std::move(problem));
  }
  lower(options, result);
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
  return {{xml_path, xml_file.size()}, {bin_path, bin_file.size()}, xml.layer_counts()};
}

}  // namespace onnx2ir
