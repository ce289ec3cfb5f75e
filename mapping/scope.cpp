#include "mapping/scope.hpp"

#include <algorithm>

#include "ir/layers/basic.hpp"
#include "ir/layers/reshaping.hpp"
#include "mapping/extension.hpp"
#include "mapping/ir_model.hpp"
#include "mapping/refusals.hpp"
#include "mapping/sequence.hpp"
#include "mapping/table.hpp"

namespace onnx2ir::mapping {
namespace {

/// A body is mapped again for each guess at the shapes of each loop around it, which nesting multiplies.
constexpr std::size_t kMostVisits = 2000;

/// A large initializer has one layer, so that passes can see who shares it. A small one gets a layer per use,
/// which goes as soon as it has been folded.
bool is_large(const Tensor& tensor) { return tensor.size() > 4096; }

bool has_no_type(Value value) { return value && value.element() == ElementType::undefined; }

/// Reports the operators that the table lacks, in a node and in subgraphs that could not be entered.
void report_unknown_operators(const frontend::Node& node, std::vector<Problem>& problems) {
  if (node.ir_layer == nullptr && find_row(operator_name(node), node.opset) == nullptr) {
    const std::string_view reason = reason_to_refuse(node);
    problems.push_back(
        problem_with(node, fmt::format("the operator is not supported{}{}", reason.empty() ? "" : ": ", reason),
                     "define it as a function with --op-library, write it as an extension layer with "
                     "--keep-unknown, or cut it off with --output"));
  }
  for (const frontend::Graph* graph : subgraphs(node)) {
    for (const frontend::Node& inner : graph->nodes) report_unknown_operators(inner, problems);
  }
}

/// With each sequence replaced by what it holds.
Values tensors_in(const Values& values) {
  Values tensors;
  for (const Value value : values) {
    const Values held = is_tensor(value) ? Values{value} : value.producer().inputs();
    tensors.insert(tensors.end(), held.begin(), held.end());
  }
  return tensors;
}

/// A Reshape or Broadcast has no rank if its shape operand has no known length. Reshaping that operand to the declared
/// rank settles it, and fails at run time if the declaration is wrong.
Value with_declared_rank(Builder& b, Value value, const frontend::ValueInfo* declared) {
  if (declared == nullptr || !declared->type.shape) return value;
  const Layer& layer = value.producer();
  const std::size_t rank = declared->type.shape->size();
  const bool widens = layer.as<Broadcast>() != nullptr && layer.input(0).type().shape && layer.input(0).rank() < rank;
  if (!widens && layer.as<Reshape>() == nullptr) return value;
  return b.emit(layer.op(), {layer.input(0), b.reshape(layer.input(1), Ints{static_cast<std::int64_t>(rank)})});
}

bool lacks_output(const frontend::Node& node, const Values& outputs, std::size_t index) {
  return !node.outputs[index].empty() && !outputs[index];
}

}  // namespace

Scope::Scope(Builder& builder, const frontend::Graph& source, Shared& shared)
    : builder_(builder), source_(source), shared_(shared) {
  bindings_.reserve(source.initializers.size() + source.nodes.size());
  for (const frontend::Initializer& initializer : source.initializers) bindings_[initializer.name] = {{}, &initializer};
}

Scope Scope::nested(Builder& builder, const frontend::Graph& source) {
  require(++shared_.visits[&source] <= kMostVisits, "its subgraphs are nested too deeply to work out their shapes");
  Scope inner(builder, source, shared_);
  inner.is_main_ = false;
  if (&builder.graph() == &builder_.graph()) inner.host_ = this;
  return inner;
}

Value Scope::value(std::string_view name) {
  if (name.empty()) return {};
  const auto found = bindings_.find(name);
  if (found == bindings_.end() && fetch_) return fetch_(name);
  if (found == bindings_.end()) fail("tensor {} is not defined", quote(name));
  Binding& binding = found->second;
  if (binding.initializer == nullptr) return binding.value;
  if (const auto* unsupported = std::get_if<frontend::Unsupported>(&binding.initializer->value)) {
    const Problem problem{
        .cause = fmt::format("initializer {} is {}, which is not supported", quote(name), unsupported->what)};
    return builder_.emit(Unconverted{{problem}, Types(1)}, {});
  }
  const auto& tensor = std::get<Tensor>(binding.initializer->value);
  const Value constant = builder_.constant(tensor);
  if (is_large(tensor)) {
    constant.producer().set_name(std::string(name));
    binding = {constant, nullptr};
  }
  return constant;
}

const frontend::ValueInfo* Scope::declared(std::string_view name) {
  if (whole_ != nullptr) return whole_->declared(name);
  if (declared_.empty()) {
    for (const frontend::ValueInfo& info : source_.value_info) declared_[info.name] = &info;
    for (const frontend::ValueInfo& info : source_.outputs) declared_[info.name] = &info;
  }
  const auto found = declared_.find(name);
  return found == declared_.end() ? nullptr : found->second;
}

void Scope::warn(Problem warning) {
  const auto is_same = [&warning](const Problem& other) {
    return other.node == warning.node && other.cause == warning.cause;
  };
  // A loop's body may be mapped more than once.
  std::vector<Problem>& warnings = shared_.diagnostics.warnings;
  if (shared_.trials == 0 && (is_main_ || std::ranges::none_of(warnings, is_same))) {
    warnings.push_back(std::move(warning));
  }
}

Values Scope::map_nodes() {
  while (position_ < source_.nodes.size()) advance();
  Values outputs;
  for (const frontend::ValueInfo& output : source_.outputs) outputs.push_back(result(output.name));
  return outputs;
}

void Scope::define(std::string_view name, Value value) {
  if (is_main_) value.add_name(std::string(name));
  bind(name, value);
}

void Scope::map_node(const frontend::Node& node) {
  const std::size_t size_before = builder_.graph().size();
  builder_.set_name(display_name(node));
  builder_.set_origin(origin_of(node));
  builder_.keep_precision(false);
  Values inputs;
  inputs.reserve(node.inputs.size());
  for (const std::string& name : node.inputs) inputs.push_back(value(name));

  std::vector<Problem> problems;
  Values outputs = try_mapping(node, inputs, problems);
  const bool mapped = !outputs.empty();
  outputs.resize(node.outputs.size());
  bool complete = true;
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    if (!lacks_output(node, outputs, index)) continue;
    if (mapped) problems.push_back(problem_with(node, fmt::format("output {} is not supported", index)));
    complete = false;
  }
  if (!complete) add_placeholder(node, inputs, std::move(problems), outputs);

  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const std::string& name = node.outputs[index];
    if (name.empty()) continue;
    if (!outputs[index].type().shape) outputs[index] = with_declared_rank(builder_, outputs[index], declared(name));
    define(name, outputs[index]);
  }
  erase_temporaries(builder_.graph().size() - size_before, outputs);
}

Values Scope::try_mapping(const frontend::Node& node, const Values& inputs, std::vector<Problem>& problems) {
  const Row* row = find_row(operator_name(node), node.opset);
  const bool keeps_unknown = shared_.options.unknown != ImportOptions::Unknown::refuse;
  if ((row != nullptr || keeps_unknown || node.ir_layer != nullptr) && std::ranges::none_of(inputs, has_no_type)) {
    try {
      if (node.ir_layer != nullptr) return node.ir_layer->add(builder_, inputs);
      const OnnxNode view(*this, node, inputs);
      if (row == nullptr) {
        return extension(builder_, view, shared_.options.unknown == ImportOptions::Unknown::keep_with_declared_sizes);
      }
      Values outputs = row->map(builder_, view);
      view.expect_all_read();
      return outputs;
    } catch (const Error& error) {
      problems.push_back(problem_with(node, error.what(), error.remedy()));
      ++shared_.failures;
    }
  }
  if (!keeps_unknown) report_unknown_operators(node, problems);
  return {};
}

void Scope::add_placeholder(const frontend::Node& node, Values inputs, std::vector<Problem> problems, Values& outputs) {
  std::erase(inputs, Value());
  for (const frontend::Graph* graph : subgraphs(node)) {
    for (const std::string& name : frontend::captured_names(*graph)) inputs.push_back(value(name));
  }
  inputs = tensors_in(inputs);
  Unconverted placeholder{std::move(problems), {}};
  for (const std::string& name : node.outputs) placeholder.outputs.push_back(placeholder_type(name));
  const Values stand_ins = builder_.emit_all(std::move(placeholder), std::move(inputs));
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    if (lacks_output(node, outputs, index)) outputs[index] = stand_ins[index];
  }
}

TensorType Scope::placeholder_type(std::string_view name) {
  const frontend::ValueInfo* info = declared(name);
  if (info == nullptr || info->is_sequence || !info->type.shape) return {};
  // Declared sizes may be stale, and shape arithmetic would fold them into the result.
  return {info->type.element, Shape::unknown(info->type.shape->size())};
}

void Scope::erase_temporaries(std::size_t count, const Values& outputs) {
  Graph& graph = builder_.graph();
  std::vector<const Layer*> kept;
  for (const Value output : outputs) {
    if (output) kept.push_back(&output.producer());
  }
  std::ranges::sort(kept);
  for (auto position = graph.end(); count > 0; --count) {
    Layer& layer = *--position;
    const auto* constant = layer.as<Constant>();
    if (layer.is_live() || (constant != nullptr && is_large(constant->value))) continue;
    if (!std::ranges::binary_search(kept, &layer)) position = graph.erase(layer);
  }
}

}  // namespace onnx2ir::mapping
