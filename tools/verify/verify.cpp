#include "tools/verify/verify.hpp"

#include <algorithm>
#include <cmath>

#include "converter/edit/edit_onnx.hpp"
#include "converter/edit/preprocess.hpp"
#include "converter/edit/rebatch.hpp"
#include "converter/foreign_ir/read.hpp"
#include "converter/rewriting/constant_folding.hpp"
#include "ir/xml/net.hpp"
#include "ir/xml/read.hpp"
#include "ir/xml/xml_writer.hpp"
#include "mapping/import.hpp"
#include "runtime/helpers/convert.hpp"
#include "support/in_file.hpp"
#include "tools/verify/comparer.hpp"
#include "tools/verify/openvino_engine.hpp"
#include "tools/verify/sample_inputs.hpp"
#include "tools/verify/steps.hpp"
#include "tools/verify/test_data.hpp"

namespace onnx2ir {
namespace {

constexpr double kTolerance = 1e-3;
constexpr double kHalfTolerance = 5e-2;
/// A value near zero may be off by a tenth of these times the largest. The weights are checked exactly as well.
constexpr double kInt8Tolerance = 1;
constexpr double kInt4Tolerance = 5;
/// Made-up inputs may never meet the condition that ends a loop.
constexpr std::int64_t kMostLoopSteps = 20'000;

/// Gives the model's open dimensions the sizes that conversion has fixed, which nothing else would run with.
void adopt_input_shapes(const Graph& result, frontend::Model& model) {
  for (frontend::ValueInfo& input : model.graph.inputs) {
    const Layer* const converted = find_input(result, input.name);
    if (converted == nullptr || !converted->output().type().shape) continue;
    const Shape& fixed = converted->output().shape();
    std::optional<Shape>& shape = input.type.shape;
    if (!shape || (fixed.is_static() && fixed.size() == shape->size())) shape = fixed;
    for (std::size_t axis = 0; shape->size() == fixed.size() && axis < fixed.size(); ++axis) {
      if (fixed[axis].is_static()) (*shape)[axis] = fixed[axis];
    }
  }
}

/// No pass runs, and no layer is folded away.
Graph import_as_it_is(const frontend::Model& model) {
  ConstantFolding folding(ConstantFolding::Policy::annotate);
  Diagnostics diagnostics;
  Graph graph = mapping::import_model(model, &folding, diagnostics);
  graph.erase_dead_layers();
  for (const std::vector<Problem>& problems : {diagnostics.problems, mapping::unconverted_nodes(graph)}) {
    if (!problems.empty()) throw Error(to_string(problems.front()));
  }
  return graph;
}

Graph load_result(const std::string& path, const VerifyOptions& options) {
  const std::optional<frontend::Model> model = ModelSource(path).load_if_onnx(options.op_libraries);
  return model ? import_as_it_is(*model) : read_any_ir(path);
}

/// The source, edited as in conversion.
Graph load_source(const std::string& path, const VerifyOptions& options, const Graph& result) {
  const Edits edits = options.conversion ? options.conversion->edits : Edits();
  std::optional<frontend::Model> model = ModelSource(path).load_if_onnx(options.op_libraries);
  if (!model && edits.changes_nodes()) model = ir_as_model(path);
  PortEdits ports;
  if (model) {
    ports = edit_onnx(edits, *model);
    apply_input_specs(options.shapes, *model);
    if (!options.conversion) adopt_input_shapes(result, *model);
  }
  Graph graph = model ? import_as_it_is(*model) : read_any_ir(path);
  ConstantFolding folding(ConstantFolding::Policy::annotate);
  if (ports.batch_change) rebatch(*ports.batch_change, folding, graph);
  Diagnostics ignored;
  preprocess(model ? ports : edits_for_ir(edits, graph), Preprocessing::literal, graph, ignored);
  return graph;
}

/// Gives the result's inputs and outputs back the names that its file could not spell.
void restore_port_names(const std::vector<Layer*>& source, const std::vector<Layer*>& result) {
  for (const Layer* port : source) {
    const std::string written = xml::as_written(port->name());
    if (written == port->name() || std::ranges::count(source, written, &Layer::name) > 0) continue;
    const auto twin = std::ranges::find(result, written, &Layer::name);
    if (twin != result.end()) (*twin)->set_name(port->name());
  }
}

bool is_classic(const std::string& path) { return xml::is_ir_file(path) && xml::read_net(path).is_classic(); }

bool holds_halves(const Graph& graph) {
  bool found = false;
  for_each_layer(graph, [&found](const Layer& layer) {
    for (const Value value : layer.inputs()) {
      found = found || value.element() == ElementType::f16 || value.element() == ElementType::bf16;
    }
  });
  return found;
}

double usual_tolerance(const Graph& source, const Graph& result, const VerifyOptions& options) {
  if (options.conversion && options.conversion->compressed_levels) {
    return options.conversion->compressed_levels == ElementType::u4 ? kInt4Tolerance : kInt8Tolerance;
  }
  return holds_halves(source) || holds_halves(result) ? kHalfTolerance : kTolerance;
}

bool has_nan(const Tensor& tensor) {
  const Tensor floats = runtime::convert(tensor, ElementType::f32);
  return std::ranges::any_of(floats.values<float>(), [](float value) { return std::isnan(value); });
}

/// Tries recipes until the source runs, and if possible without NaN, which would compare equal whatever its cause.
Comparer::Truth run_on_samples(const Comparer& comparer, const Graph& source, const Feed& given, std::uint64_t seed) {
  runtime::Session session;
  if (given.size() < source.inputs().size()) session.most_loop_steps = kMostLoopSteps;
  std::optional<Comparer::Truth> with_nan;
  std::string first_failure;
  for (const Recipe& recipe : recipes_for(source, given)) {
    if (with_nan && recipe.numbers == Recipe::Numbers::mixed) break;
    try {
      Comparer::Truth truth = comparer.run_source(sample_inputs(source, given, recipe, seed), session);
      if (std::ranges::none_of(truth.outputs, has_nan)) return truth;
      if (!with_nan) with_nan = std::move(truth);
    } catch (const Error& error) {
      if (given.size() == source.inputs().size()) throw;
      if (first_failure.empty()) first_failure = error.what();
    }
  }
  if (with_nan) return std::move(*with_nan);
  throw Error("the model does not run on made-up inputs: " + first_failure,
              "pass your own to 'onnx2ir verify' with --input NAME=FILE.npy, or their shapes with --shape");
}

std::string describe_inputs(const Feed& inputs, const Feed& given, std::uint64_t seed) {
  std::vector<std::string> items;
  for (const auto& [name, tensor] : inputs)
    items.push_back(fmt::format("{} {}{}", printable(name), tensor.type(), given.contains(name) ? " (given)" : ""));
  std::string text = joined(items);
  if (given.size() < inputs.size()) text += fmt::format("; seed {}", seed);
  return text.empty() ? "none" : text;
}

void warn_of_blind_spots(const Graph& source, const Tensors& outputs, std::vector<std::string>& warnings) {
  for (std::size_t at = 0; at < outputs.size(); ++at) {
    if (outputs[at].size() > 0 && !has_nan(outputs[at])) continue;
    warnings.push_back(fmt::format("output {} {} on these inputs, so it proves little; try inputs of your own",
                                   quote(source.outputs()[at]->name()),
                                   outputs[at].size() == 0 ? "is empty" : "holds NaN"));
  }
}

Feed given_inputs(const Graph& source, const VerifyOptions& options) {
  Feed given = load_feed(resolve_input_files(options.input_files, source));
  for (const auto& [name, tensor] : options.inputs) {
    require(find_input(source, name) != nullptr, "there is no input {}", quote(name));
    given[name] = tensor;
  }
  require(given.empty() || options.data_folder.empty(), "test data brings its own inputs");
  return given;
}

/// IR v7 names layers alone, and a fused layer is called after its first node, not after the tensor that it gives.
void restore_tensor_names(const Graph& classic, const std::optional<WeightCheck>& fresh) {
  for (const Layer& layer : classic) {
    for (const Value value : layer.outputs()) {
      const bool is_known = fresh && fresh->tensor_names.contains(value.name());
      value.set_name(is_known ? fresh->tensor_names.at(value.name()) : "");
    }
  }
}

bool draws_random_numbers(const Graph& graph) {
  bool found = false;
  for_each_layer(graph, [&found](const Layer& layer) { found = found || layer.traits().random; });
  return found;
}

/// Has OpenVINO run a result, and compares its outputs with the source's.
class OpenVinoCheck {
 public:
  OpenVinoCheck(const EngineChoice& choice, std::string path, const Graph& result)
      : engine_(choice.package),
        device_(choice.device.empty() ? "CPU" : choice.device),
        path_(std::move(path)),
        result_(result) {}

  std::string name() const { return fmt::format("{} on {}", engine_.version(), printable(device_)); }

  /// `history` holds the inputs of each step, up to the one that `truth` is for.
  OpenVinoTrial compare(const Comparer& comparer, const Comparer::Truth& truth,
                        const std::vector<Feed>& history) const {
    using enum OpenVino::Precision;
    OpenVinoTrial trial;
    try {
      std::vector<Tensors> inputs;
      inputs.reserve(history.size());
      for (const Feed& feed : history) inputs.push_back(inputs_for(result_, feed));
      trial.outputs =
          comparer.compare_outputs(truth.outputs, engine_.run(path_, result_, inputs, device_, accurate).outputs);
      OpenVino::Run usual = engine_.run(path_, result_, inputs, device_, device_default);
      trial.default_outputs = comparer.compare_outputs(truth.outputs, usual.outputs);
      trial.default_precision = std::move(usual.precision);
    } catch (const Error& error) {
      trial.failure = error.what();
    }
    return trial;
  }

 private:
  OpenVino engine_;
  std::string device_;
  std::string path_;
  const Graph& result_;
};

void adopt_recorded_options(VerifyOptions& options, const std::string& source_path, const Graph& result) {
  options.conversion = in_file(source_path, [&] { return recorded_options(result, xml::is_ir_file(source_path)); });
  if (options.conversion) options.conversion->op_libraries = options.op_libraries;
}

/// Nothing unless the result keeps state.
std::optional<Steps> steps_for(const Graph& source, const VerifyOptions& options) {
  if (!options.conversion || !options.conversion->stateful) return std::nullopt;
  require(options.data_folder.empty(), "test data cannot be fed to a model whose inputs have become state");
  return Steps(*options.conversion->stateful, source);
}

void check_openvino_can_judge(const Graph& result, bool is_classic) {
  require(!is_classic, "OpenVINO has not read the classic IR since 2021, so only the built-in runtime can check it");
  require(!draws_random_numbers(result), "the model draws random numbers, and OpenVINO's cannot be compared with ours");
}

}  // namespace

void EngineChoice::set_engine(std::string_view name) {
  uses_openvino = lower_case(name) == "openvino";
  require(uses_openvino || lower_case(name) == "builtin", "the engine must be builtin or openvino");
}

void EngineChoice::check() const { require(uses_openvino || device.empty(), "a device needs the engine openvino"); }

bool Trial::passed() const {
  const auto all_agree = [](const auto& run) {
    return run.failure.empty() && std::ranges::all_of(run.outputs, &Difference::agrees);
  };
  return all_agree(*this) && !first_divergence && (!openvino || all_agree(*openvino));
}

bool Verification::passed() const {
  return std::ranges::all_of(trials, &Trial::passed) && !(weights && weights->damage);
}

Verification verify_conversion(const std::string& source_path, const std::string& result_path, VerifyOptions options) {
  const Graph result = in_file(result_path, [&] { return load_result(result_path, options); });
  if (!options.conversion) adopt_recorded_options(options, source_path, result);
  const Graph source = in_file(source_path, [&] { return load_source(source_path, options, result); });
  restore_port_names(source.inputs(), result.inputs());
  restore_port_names(source.outputs(), result.outputs());
  const std::optional<Steps> steps = in_file(source_path, [&] { return steps_for(source, options); });
  for (const Layer* input : result.inputs()) {
    require(find_input(source, input->name()) != nullptr || (steps && steps->is_added_input(input->name())),
            "{} has an input {} that {} lacks", quote(result_path), quote(input->name()), quote(source_path));
  }
  Verification verification{options.tolerance.value_or(usual_tolerance(source, result, options))};
  const bool classic = is_classic(result_path);
  if (options.conversion && xml::is_ir_file(result_path)) {
    verification.weights = check_weights(source_path, result_path, *options.conversion, options.tolerance);
  }
  if (classic) restore_tensor_names(result, verification.weights);

  Comparer comparer(source, result, verification.tolerance, classic || is_classic(source_path));
  std::optional<OpenVinoCheck> openvino;
  if (options.engine.uses_openvino) {
    check_openvino_can_judge(result, classic);
    verification.openvino = openvino.emplace(options.engine, result_path, result).name();
  }
  // Only steps go on from each other.
  Comparer::Variables variables;
  std::vector<Feed> history;
  const auto add_trial = [&](const Comparer::Truth& truth, std::string inputs) {
    if (!steps) {
      variables.clear();
      history.clear();
    }
    Trial& trial = verification.trials.emplace_back(comparer.compare(truth, variables));
    trial.inputs = std::move(inputs);
    history.push_back(truth.inputs);
    if (openvino) trial.openvino = openvino->compare(comparer, truth, history);
  };
  const Feed given = in_file(source_path, [&] { return given_inputs(source, options); });

  if (steps) {
    for (const std::string& output : steps->state_outputs()) comparer.leave_out(output);
    for (const Comparer::Truth& truth :
         in_file(source_path, [&] { return steps->run(comparer, given, options.seed); })) {
      add_trial(truth,
                fmt::format("step {}: {}", history.size() + 1, describe_inputs(truth.inputs, given, options.seed)));
    }
    return verification;
  }
  if (options.data_folder.empty()) {
    for (std::uint64_t seed = options.seed; verification.trials.size() < options.trial_count; ++seed) {
      const auto truth = in_file(source_path, [&] { return run_on_samples(comparer, source, given, seed); });
      if (seed == options.seed) warn_of_blind_spots(source, truth.outputs, verification.warnings);
      add_trial(truth, describe_inputs(truth.inputs, given, seed));
    }
    return verification;
  }
  for (const std::string& folder : find_data_sets(options.data_folder)) {
    const DataSet set = load_data_set(folder, source);
    Comparer::Truth truth = in_file(folder, [&] { return comparer.run_source(set.inputs); });
    truth.outputs = set.outputs;
    add_trial(truth, printable(folder));
  }
  return verification;
}

}  // namespace onnx2ir
