#include "tools/simplify/simplify.hpp"

#include <algorithm>
#include <filesystem>

#include "converter/edit/edit_onnx.hpp"
#include "frontends/onnx/load.hpp"
#include "frontends/onnx/save.hpp"
#include "mapping/table.hpp"
#include "support/in_file.hpp"
#include "support/output_file.hpp"
#include "support/path.hpp"
#include "tools/simplify/analysis.hpp"
#include "tools/simplify/editor.hpp"
#include "tools/simplify/finish.hpp"

namespace onnx2ir {
namespace {

namespace fs = std::filesystem;
using editing::Declarations;

/// Before it, every initializer has to be listed among the inputs.
constexpr std::int64_t kIrVersionOfPlainInitializers = 4;

Declarations reshape_inputs(const std::vector<InputSpec>& specs, frontend::Model& model) {
  const std::vector<frontend::ValueInfo> before = model.graph.inputs;
  apply_input_specs(specs, model);
  Declarations declarations = Declarations::hold;
  for (std::size_t index = 0; index < before.size(); ++index) {
    const std::optional<Shape>& old_shape = before[index].type.shape;
    const std::optional<Shape>& shape = model.graph.inputs[index].type.shape;
    const auto is_kept = [](const Dim& old_size, const Dim& size) { return !old_size.is_static() || old_size == size; };
    if (old_shape && (!shape || !std::ranges::equal(*old_shape, *shape, is_kept))) return Declarations::are_void;
    if (old_shape != shape) declarations = Declarations::are_refined;
    if (!before[index].type.is_static()) declarations = std::max(declarations, Declarations::may_be_stale);
  }
  return declarations;
}

void remove_outputs(const std::vector<std::string>& names, frontend::Graph& graph) {
  for (const std::string& name : names) {
    const auto removed =
        std::erase_if(graph.outputs, [&name](const frontend::ValueInfo& port) { return port.name == name; });
    require(removed > 0, "the model has no output {}", quote(name));
  }
  require(!graph.outputs.empty(), "the model would be left without outputs");
}

/// Gives the model a simpler graph.
void simplify_graph(frontend::StoredModel& stored, const SimplifyOptions& options, Diagnostics& diagnostics) {
  // The calls stay, but what is wrong with them should be reported as conversion does.
  if (!stored.functions.empty()) frontend::inline_functions(stored);
  frontend::Definitions functions;
  frontend::add_definitions(std::move(stored.functions), "", functions);

  frontend::Model& model = stored.model;
  const Declarations declarations = reshape_inputs(options.inputs, model);
  remove_outputs(options.unused_outputs, model.graph);
  editing::Draft draft(model.graph);
  for (std::size_t index = 0; index < model.graph.inputs.size(); ++index) {
    draft.main().inputs[index]->facts = editing::declared_facts(model.graph.inputs[index]);
  }
  editing::edit(draft, functions, options.settings, diagnostics);
  if (!diagnostics.problems.empty()) throw Error(to_string(diagnostics.problems.front()));
  const auto opset = model.opsets.find("");
  if (opset != model.opsets.end() && opset->second > mapping::kNewestOpset) {
    diagnostics.warnings.push_back(
        {.cause = fmt::format("opset {} is newer than opset {}, so its operators are left as they are", opset->second,
                              mapping::kNewestOpset)});
  }
  model.graph = editing::finish(draft, opset != model.opsets.end() ? opset->second : 1, declarations);
  model.ir_version = std::max(model.ir_version, kIrVersionOfPlainInitializers);
}

std::size_t total_size(const std::vector<std::string>& files) {
  std::size_t total = 0;
  for (const std::string& file : files) {
    std::error_code error;
    const std::uintmax_t size = fs::file_size(to_path(file), error);
    total += error ? 0 : size;
  }
  return total;
}

}  // namespace

Simplification simplify_file(const std::string& model_path, const std::string& output_path,
                             const SimplifyOptions& options) {
  Simplification result;
  frontend::Source source = in_file(model_path, [&] { return frontend::Source(model_path); });
  const frontend::Model model = in_file(model_path, [&] {
    frontend::StoredModel stored = frontend::load_stored_model(source);
    result.operators_before = tally_operators(stored.model.graph);
    Diagnostics diagnostics;
    simplify_graph(stored, options, diagnostics);
    result.warnings = std::move(diagnostics.warnings);
    return std::move(stored.model);
  });
  result.operators_after = tally_operators(model.graph);
  result.size_before = total_size(source.files());

  const auto save = [&](const std::string& path) {
    return in_file(model_path, [&] { return frontend::save_model(model, source, path, options.largest_single_file); });
  };
  const auto compare_with = [&](const std::string& path) {
    VerifyOptions check = options.verification;
    check.shapes.insert(check.shapes.begin(), options.inputs.begin(), options.inputs.end());
    if (!options.unused_outputs.empty()) check.conversion.emplace().edits.outputs = names_of(model.graph.outputs);
    result.verification = verify_conversion(model_path, path, check);
  };
  const bool is_in_place = is_same_file(model_path, output_path);
  if (options.verify && is_in_place) {
    const ScratchFolder scratch(output_path);
    compare_with(save(to_text(to_path(scratch.path()) / to_path(output_path).filename())).front().path);
    if (!result.verification->passed()) return result;
  }
  for (const auto& [path, size] : save(output_path)) result.files.push_back({path, size});
  if (options.verify && !is_in_place) compare_with(output_path);
  return result;
}

}  // namespace onnx2ir
