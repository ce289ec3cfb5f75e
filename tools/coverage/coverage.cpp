#include "tools/coverage/coverage.hpp"

#include <algorithm>
#include <unordered_set>

#include "converter/edit/edit_onnx.hpp"
#include "converter/options/values.hpp"
#include "ir/xml/net.hpp"
#include "mapping/import.hpp"
#include "mapping/table.hpp"
#include "support/suggestions.hpp"
#include "support/text.hpp"

namespace onnx2ir {
namespace {

using frontend::Node;
using Names = std::unordered_set<std::string>;

bool holds_any(const Names& set, const std::vector<std::string>& names) {
  return std::ranges::any_of(names, [&set](const std::string& name) { return set.contains(name); });
}

/// By node of the main graph, whether it or a node in its subgraphs has one of these names.
std::vector<bool> nodes_named(const frontend::Graph& graph, const Names& names) {
  std::vector<bool> found;
  for (const Node& node : graph.nodes) {
    bool is_named = names.contains(mapping::display_name(node));
    for (const frontend::Graph* body : subgraphs(node))
      is_named |= std::ranges::count(nodes_named(*body, names), true) > 0;
    found.push_back(is_named);
  }
  return found;
}

/// The tensors, among those that nodes compute, which depend on the inputs' values.
Names varying_tensors(const frontend::Graph& graph) {
  const std::vector<std::string> inputs = names_of(graph.inputs);
  Names varying(inputs.begin(), inputs.end());
  for (const Node& node : graph.nodes) {
    if (holds_any(varying, names_read(node))) varying.insert(node.outputs.begin(), node.outputs.end());
  }
  for (const std::string& name : inputs) varying.erase(name);
  varying.erase("");
  return varying;
}

/// One way to cut: the tensors on the border, and how many nodes stay.
struct Border {
  std::vector<std::string> tensors;
  std::ptrdiff_t kept = 0;
};

/// Leaves out the blocked nodes and all that follows them.
Border border_before(const frontend::Graph& graph, const std::vector<bool>& blocked) {
  const std::vector<bool> needed = nodes_behind(graph, names_of(graph.outputs));
  Names usable = varying_tensors(graph);
  Names lost;
  Border border;
  const auto offer = [&](const std::string& name) {
    if (!lost.contains(name) && usable.erase(name) > 0) border.tensors.push_back(name);
  };
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    if (!needed[index] || (!blocked[index] && !holds_any(lost, names_read(node)))) continue;
    std::ranges::for_each(names_read(node), offer);
    lost.insert(node.outputs.begin(), node.outputs.end());
  }
  std::ranges::for_each(names_of(graph.outputs), offer);
  border.kept = std::ranges::count(nodes_behind(graph, border.tensors), true);
  return border;
}

/// Leaves out the blocked nodes and all that only they need.
Border border_after(const frontend::Graph& graph, const std::vector<bool>& blocked) {
  Names lost;
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    if (blocked[index]) lost.insert(graph.nodes[index].outputs.begin(), graph.nodes[index].outputs.end());
  }
  const std::vector<std::string> outputs = names_of(graph.outputs);
  if (holds_any(lost, outputs)) return {};
  Names wanted(outputs.begin(), outputs.end());
  Border border;
  for (std::size_t index = graph.nodes.size(); index-- > 0;) {
    const Node& node = graph.nodes[index];
    if (blocked[index] || !holds_any(wanted, node.outputs)) continue;
    ++border.kept;
    for (const std::string& name : names_read(node)) {
      if (wanted.insert(name).second && lost.contains(name)) border.tensors.push_back(name);
    }
  }
  std::ranges::reverse(border.tensors);
  return border;
}

std::string comma_list(std::vector<std::string> names, const std::string& suffix = {}) {
  for (std::string& name : names) name = escaped_name(name).append(suffix);
  return joined(names, ",");
}

bool converts_with(const Cut& cut, const frontend::Model& source, ConvertOptions options) {
  try {
    if (!cut.output.empty()) options.edits.outputs = parse_names(cut.output);
    if (!cut.input.empty()) options.edits.inputs = parse_input_specs(cut.input);
    return prepare_conversion(source, options).diagnostics.problems.empty();
  } catch (const Error&) {
    return false;
  }
}

/// Of the cuts that work, the one that keeps more of the model.
std::optional<Cut> suggest_cut(const frontend::Model& source, const ConvertOptions& options,
                               const std::vector<Problem>& blockers) {
  frontend::Model model = source;
  edit_onnx(options.edits, model);
  Names names;
  for (const Problem& blocker : blockers) names.insert(blocker.node);
  const std::vector<bool> blocked = nodes_named(model.graph, names);
  if (std::ranges::count(blocked, true) == 0) return std::nullopt;
  const Border before = border_before(model.graph, blocked);
  const Border after = border_after(model.graph, blocked);
  Cut without_tail{.output = comma_list(before.tensors)};
  Cut without_head{.input = comma_list(after.tensors)};
  const bool tail_works = !before.tensors.empty() && converts_with(without_tail, source, options);
  if (tail_works && (after.tensors.empty() || before.kept >= after.kept)) return without_tail;
  if (after.tensors.empty()) return std::nullopt;
  if (converts_with(without_head, source, options)) return without_head;
  if (tail_works) return without_tail;
  return Cut{.input = comma_list(after.tensors, "[SHAPE]"), .is_tried = false};
}

/// What the table says of the operator in the opset of the nodes that the model has.
std::map<std::string, std::string> layers_by_operator(const frontend::Graph& graph, const Target& target) {
  std::map<std::string, std::string> layers;
  for_each_graph(graph, [&](const frontend::Graph& part) {
    for (const Node& node : part.nodes) {
      const std::string name = mapping::operator_name(node);
      const mapping::Row* row = mapping::find_row(name, node.opset);
      if (row != nullptr)
        layers[name] = target.is_classic() && !row->classic_layers.empty() ? row->classic_layers : row->layers;
    }
  });
  return layers;
}

Conversion prepare(const ModelSource& source, const std::optional<frontend::Model>& model,
                   const ConvertOptions& options) {
  return model ? prepare_conversion(*model, options) : prepare_ir_conversion(source.path, options);
}

ModelCoverage::InRelease try_target(const ModelSource& source, const std::optional<frontend::Model>& model,
                                    ConvertOptions options, const Target& target) {
  options.target = &target;
  try {
    auto [problems, warnings] = prepare(source, model, options).diagnostics;
    return {&target, std::move(problems), std::move(warnings)};
  } catch (const Error& error) {
    return {&target, {{.cause = error.what(), .remedy = error.remedy()}}};
  }
}

void fill(ModelCoverage& result, const ModelSource& source, const ConvertOptions& options, bool in_all_releases) {
  const std::optional<frontend::Model> model = source.load_if_onnx(options.op_libraries);
  if (model) result.files = model->files;
  Conversion conversion = prepare(source, model, options);
  result.blockers = std::move(conversion.diagnostics.problems);
  result.warnings = std::move(conversion.diagnostics.warnings);
  if (result.blockers.empty()) result.runs_in = conversion.runs_in;
  if (in_all_releases) {
    for (const Target& target : all_targets()) result.releases.push_back(try_target(source, model, options, target));
  }
  std::map<std::string, std::string> layers;
  if (model) layers = layers_by_operator(model->graph, *options.target);
  Tally blocked;
  for (const Problem& blocker : result.blockers) ++blocked[OperatorVersion(blocker.op).name];
  for (const auto& [name, count] : conversion.operators) {
    result.operators.push_back({name, count, model ? layers[name] : name, std::min(blocked[name], count)});
  }
  if (model && !result.blockers.empty()) result.cut = suggest_cut(*model, options, result.blockers);
}

}  // namespace

std::string to_string(const Cut& cut) {
  return cut.input.empty() ? "--output " + shell_word(cut.output) : "--input " + shell_word(cut.input);
}

OperatorVersion::OperatorVersion(const std::string& text) : name(text) {
  const std::size_t dash = text.rfind('-');
  if (dash != std::string::npos) opset = parse_number<std::int64_t>(std::string_view(text).substr(dash + 1));
  if (opset) name.resize(dash);
}

ModelCoverage cover(const ModelSource& source, ConvertOptions options, bool in_all_releases) {
  // None of these stops a conversion, and they would read the weights.
  options.fp16 = false;
  for (const Pass& pass : all_passes()) {
    if (pass.reads_weights) options.disabled_passes.emplace_back(pass.name);
  }
  ModelCoverage result{.path = source.path, .files = {source.path, xml::weights_path(source.path)}};
  try {
    fill(result, source, options, in_all_releases);
  } catch (const std::exception& error) {
    result = {source.path, describe_failure(error), result.files};
    for (const Target& target : in_all_releases ? all_targets() : std::span<const Target>()) {
      result.releases.push_back({&target, {{.cause = result.error}}});
    }
  }
  return result;
}

std::string format_name(const Target& target) {
  const std::string format = fmt::format("IR v{}", target.ir_version);
  const bool is_implied = &target == &target_with_ir_version(std::to_string(target.ir_version));
  return is_implied ? format : fmt::format("{} for OpenVINO {}", format, to_string(target.release));
}

std::string_view verdict(const ModelCoverage::InRelease& result) {
  if (!result.blockers.empty()) return "no";
  return result.warnings.empty() ? "yes" : "warning";
}

std::vector<std::string> differences_between_releases(const ModelCoverage& model) {
  const auto reason = [](const ModelCoverage::InRelease& result) {
    const std::vector<Problem>& problems = result.blockers.empty() ? result.warnings : result.blockers;
    return problems.empty() ? std::string() : to_string(problems.front());
  };
  std::vector<std::string> lines;
  for (auto first = model.releases.begin(); first != model.releases.end();) {
    const auto end =
        std::find_if(first, model.releases.end(), [&](const auto& one) { return reason(one) != reason(*first); });
    const Releases run{first->target->release, std::prev(end)->target->release};
    if (!reason(*first).empty()) lines.push_back(to_string(run) + ": " + reason(*first));
    first = end;
  }
  return lines;
}

bool Coverage::compares_releases() const { return !models.empty() && !models.front().releases.empty(); }

std::size_t Coverage::supported_count() const { return std::ranges::count_if(models, &ModelCoverage::is_supported); }

std::vector<Coverage::Blocker> Coverage::ranked_blockers() const {
  std::map<std::pair<std::string, std::string>, Blocker> found;
  for (std::size_t index = 0; index < models.size(); ++index) {
    std::vector<Problem> problems = models[index].blockers;
    if (!models[index].error.empty()) problems.push_back({.cause = models[index].error});
    for (Problem& problem : problems) {
      // Which input it is, and the flag for it, differ from model to model.
      if (const std::size_t end = problem.cause.find(", but input "); problem.op.empty() && end != std::string::npos) {
        problem = {.cause = problem.cause.substr(0, end), .remedy = "give the shapes with --input"};
      }
      const std::string op = OperatorVersion(problem.op).name;
      const std::pair key(op, op.empty() ? problem.cause : "");
      Blocker& blocker = found.try_emplace(key, Blocker{op, {}, problem.remedy}).first->second;
      constexpr std::size_t kMostCauses = 5;
      if (blocker.causes.size() < kMostCauses && std::ranges::count(blocker.causes, problem.cause) == 0) {
        blocker.causes.push_back(problem.cause);
      }
      if (blocker.models.empty() || blocker.models.back() != index) blocker.models.push_back(index);
    }
  }
  std::vector<Blocker> ranked;
  ranked.reserve(found.size());
  for (auto& [key, blocker] : found) ranked.push_back(std::move(blocker));
  std::ranges::stable_sort(ranked, std::greater{}, [](const Blocker& blocker) { return blocker.models.size(); });
  return ranked;
}

}  // namespace onnx2ir
