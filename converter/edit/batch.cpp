#include "converter/edit/batch.hpp"

#include <algorithm>

#include "converter/edit/batch_trace.hpp"
#include "converter/edit/trial_import.hpp"
#include "mapping/import.hpp"
#include "support/text.hpp"

namespace onnx2ir {
namespace {

using frontend::Node;
using frontend::ValueInfo;

/// The axis that holds an input's batch, by the input's name.
using BatchAxes = std::map<std::string, std::size_t>;

const Layout* layout_of(const ValueInfo& input, const PortEdits& ports) {
  const auto port = ports.inputs.find(input.name);
  return port != ports.inputs.end() && port->second.source_layout ? &*port->second.source_layout : nullptr;
}

std::optional<std::size_t> batch_axis(const ValueInfo& input, const PortEdits& ports) {
  if (!input.type.shape || input.type.shape->empty()) return std::nullopt;
  const Layout* layout = layout_of(input, ports);
  return layout != nullptr ? layout->axis("N", input.type.shape->size()) : 0;
}

/// A first size above 1 may as well be the channels of a picture, the length of a sequence, or that of a list.
void check_is_batch(const ValueInfo& input, const std::vector<ValueInfo>& all) {
  const Shape& shape = *input.type.shape;
  if (!shape[0].is_static() || shape[0].value() <= 1) return;
  const auto agrees = [&shape](const ValueInfo& other) {
    return !other.type.shape || other.type.shape->empty() || other.type.shape->front() == shape[0];
  };
  if (shape.size() != 1 && shape.size() != 3 && std::ranges::all_of(all, agrees)) return;
  throw Error(fmt::format("--batch: it is not clear that the first axis of input {}, {}, is a batch", quote(input.name),
                          input.type),
              "mark the batch with N in --layout, or give whole shapes with --input");
}

void set_batch(std::int64_t batch, const PortEdits& ports, std::vector<ValueInfo>& inputs) {
  const std::vector<ValueInfo> before = inputs;
  bool found = false;
  for (ValueInfo& input : inputs) {
    const std::optional<std::size_t> axis = batch_axis(input, ports);
    if (!axis) continue;
    if (layout_of(input, ports) == nullptr) check_is_batch(input, before);
    (*input.type.shape)[*axis] = batch;
    found = true;
  }
  if (!found) throw Error("--batch: no input has a batch axis", "give whole shapes with --input");
}

/// A change from one batch size to another, with all other sizes as the model declares them.
class BatchChange {
 public:
  BatchChange(frontend::Model model, BatchAxes axes, std::int64_t size)
      : model_(std::move(model)),
        axes_(std::move(axes)),
        size_(size),
        before_(with_batch(size)),
        after_(with_batch(size * kGrowth)),
        trace_(trace_batch(before_.graph(), start(), size)) {}

  /// Whether the model runs at the new size as it stands, rightly or not.
  bool runs_as_it_is() const { return after_.is_complete(); }

  /// The first Reshape whose input follows the batch while its target does not.
  const Node* first_baked_reshape() const {
    const auto found = std::ranges::find_if(model_.graph.nodes, [this](const Node& node) { return is_baked(node); });
    return found == model_.graph.nodes.end() ? nullptr : &*found;
  }

  /// Repairs `graph`, which has this model's nodes.
  void repair(frontend::Graph& graph) {
    const std::string baked = frontend::describe(*first_baked_reshape());
    const auto refuse = [&](const std::string& obstacle, std::string_view reason) {
      throw Error(fmt::format("the batch size cannot be changed: {} has {} baked in, and {} {}", baked, size_,
                              obstacle == baked ? "it" : obstacle, reason),
                  "export the model with the batch size that you need, or with a dynamic one");
    };
    if (trace_.obstacle != nullptr) refuse(describe(*trace_.obstacle), "may mix the samples");
    if (const Node* node = merging_reshape())
      refuse(frontend::describe(*node), "leaves an output without a batch axis");
    const std::vector<Node> original = model_.graph.nodes;
    free_reshapes();
    const TrialImport repaired(with_batch(size_ * kGrowth));
    for (const Node& node : original) {
      if (!follows(node, repaired)) refuse(frontend::describe(node), "does not follow the batch size");
    }
    graph.nodes = std::move(model_.graph.nodes);
    graph.initializers = std::move(model_.graph.initializers);
  }

 private:
  /// Rare as a size in real models, so that nothing fits by chance.
  static constexpr std::int64_t kGrowth = 23;

  const frontend::Model& with_batch(std::int64_t batch) {
    for (ValueInfo& input : model_.graph.inputs) {
      if (axes_.contains(input.name)) (*input.type.shape)[axes_.at(input.name)] = batch;
    }
    return model_;
  }

  BatchTrace start() const {
    BatchTrace trace;
    for (const auto& [name, axis] : axes_) trace.places[before_.find(name)] = BatchPlace{axis};
    return trace;
  }

  const std::optional<BatchPlace>* place_of(const std::string& name) const {
    const auto found = trace_.places.find(before_.find(name));
    return found == trace_.places.end() ? nullptr : &found->second;
  }

  std::string describe(const Layer& layer) const {
    const auto node = std::ranges::find(model_.graph.nodes, layer.name(), mapping::display_name);
    return node != model_.graph.nodes.end() ? frontend::describe(*node) : "node " + quote(layer.name());
  }

  static std::optional<Ints> target_of(const Node& node, const TrialImport& trial) {
    if (node.op_type != "Reshape" || !node.domain.empty() || node.outputs.empty()) return std::nullopt;
    if (node.inputs.size() == 2) {
      const Tensor* target = trial.constant(node.inputs[1]);
      return target != nullptr && is_integer(target->element()) ? std::optional(target->to_ints()) : std::nullopt;
    }
    const auto old_style = std::ranges::find(node.attributes, "shape", &frontend::Attribute::name);
    const Ints* target = old_style != node.attributes.end() ? std::get_if<Ints>(&old_style->value) : nullptr;
    return target != nullptr && node.inputs.size() == 1 ? std::optional(*target) : std::nullopt;
  }

  /// For a Reshape of samples, the axis of its target that should follow the batch but holds a plain number.
  std::optional<std::size_t> fixed_axis(const Node& node) const {
    const std::optional<Ints> target = target_of(node, before_);
    if (!target || place_of(node.outputs[0]) == nullptr) return std::nullopt;
    const std::size_t axis = place_of(node.outputs[0])->value_or(BatchPlace()).axis;
    return axis < target->size() && (*target)[axis] > 0 ? std::optional(axis) : std::nullopt;
  }

  bool is_baked(const Node& node) const {
    if (!fixed_axis(node) || target_of(node, after_) != target_of(node, before_)) return false;
    const Value old_input = before_.find(node.inputs[0]);
    const Value new_input = after_.find(node.inputs[0]);
    return new_input.type().shape && old_input.type().shape && !new_input.shape().may_equal(old_input.shape());
  }

  /// Whether the tensor has an axis that holds the samples and nothing else.
  bool has_own_axis(const std::string& name) const {
    const std::optional<BatchPlace>* place = place_of(name);
    return place == nullptr || before_.find(name).shape()[(*place)->axis] == size_;
  }

  /// A Reshape that takes the batch axis away for good. How its samples should then be arranged is anyone's guess.
  const Node* merging_reshape() const {
    std::map<std::string, const Node*> merged_by;
    for (const Node& node : model_.graph.nodes) {
      const Node* culprit = fixed_axis(node) ? &node : nullptr;
      for (const std::string& input : node.inputs) culprit = merged_by.contains(input) ? merged_by[input] : culprit;
      for (const std::string& output : node.outputs) {
        if (culprit != nullptr && !has_own_axis(output)) merged_by[output] = culprit;
      }
    }
    for (const ValueInfo& output : model_.graph.outputs) {
      if (merged_by.contains(output.name)) return merged_by[output.name];
    }
    return nullptr;
  }

  bool follows(const Node& node, const TrialImport& repaired) const {
    return std::ranges::all_of(node.outputs, [&](const std::string& name) {
      const std::optional<BatchPlace>* place = place_of(name);
      if (place == nullptr) return true;
      Shape expected = before_.find(name).shape();
      expected[(*place)->axis] = expected[(*place)->axis] * kGrowth;
      const std::optional<Shape>& actual = repaired.find(name).type().shape;
      return actual && actual->may_equal(expected) && (actual->is_static() || !expected.is_static());
    });
  }

  /// Makes each fixed batch in a target a multiple of the input's, which import folds wherever it can.
  void free_reshapes() {
    std::vector<Node> nodes;
    std::vector<frontend::Initializer>& constants = model_.graph.initializers;
    std::size_t count = 0;
    const auto fresh_name = [&count] { return fmt::format("onnx2ir/batch/{}", count++); };
    const auto constant = [&](const Ints& values) {
      constants.push_back({fresh_name(), Tensor::list(values)});
      return constants.back().name;
    };
    const auto compute = [&](std::string op, std::vector<std::string> inputs) {
      nodes.push_back({.op_type = std::move(op), .opset = 13, .inputs = std::move(inputs), .outputs = {fresh_name()}});
      return nodes.back().outputs.front();
    };
    const auto& [input, input_axis] = *axes_.begin();
    const std::string batch =
        compute("Gather", {compute("Shape", {input}), constant({static_cast<std::int64_t>(input_axis)})});
    for (Node node : model_.graph.nodes) {
      if (const std::optional<std::size_t> axis = fixed_axis(node)) {
        const Ints target = *target_of(node, before_);
        Ints others(target.size(), 1);
        Ints per_sample(target.size(), 0);
        others[*axis] = 0;
        per_sample[*axis] = target[*axis] / size_;
        if (node.inputs.size() == 1)
          node = {node.name, node.op_type, "", 5, {node.inputs[0], constant(target)}, node.outputs};
        const std::string kept = compute("Mul", {node.inputs[1], constant(others)});
        node.inputs[1] = compute("Add", {kept, compute("Mul", {batch, constant(per_sample)})});
      }
      nodes.push_back(std::move(node));
    }
    model_.graph.nodes = std::move(nodes);
  }

  frontend::Model model_;
  BatchAxes axes_;
  std::int64_t size_;
  TrialImport before_;
  TrialImport after_;
  BatchTrace trace_;
};

/// What the model leaves open, the batch apart, is best known from the user.
void fill_open_sizes(Shape& declared, const Shape& given, std::size_t batch) {
  for (std::size_t axis = 0; axis < declared.size(); ++axis) {
    if (axis != batch && !declared[axis].is_static()) declared[axis] = given[axis];
  }
}

/// `declared` are the model's inputs as they were. A dynamic axis counts as a batch only if `--batch` says so.
void follow_batch_change(std::vector<ValueInfo> declared, bool by_flag, const PortEdits& ports,
                         frontend::Model& model) {
  BatchAxes axes;
  std::optional<std::int64_t> old_size;
  bool was_dynamic = false;
  for (std::size_t index = 0; index < declared.size(); ++index) {
    const ValueInfo& input = model.graph.inputs[index];
    std::optional<Shape>& shape = declared[index].type.shape;
    const std::optional<std::size_t> axis = batch_axis(input, ports);
    if (!shape || !input.type.shape || shape->size() != input.type.shape->size()) shape = input.type.shape;
    if (!axis) continue;
    fill_open_sizes(*shape, *input.type.shape, *axis);
    const Dim old_dim = (*shape)[*axis];
    const std::int64_t size = old_dim.is_static() ? old_dim.value() : 1;
    if ((*input.type.shape)[*axis] == size || (!old_dim.is_static() && !by_flag)) continue;
    if (size == 0 || size != old_size.value_or(size)) return;
    was_dynamic = was_dynamic || !old_dim.is_static();
    old_size = size;
    axes[input.name] = *axis;
  }
  if (!old_size) return;
  frontend::Model trial = model;
  trial.graph.inputs = std::move(declared);
  BatchChange change(std::move(trial), std::move(axes), *old_size);
  if (change.first_baked_reshape() == nullptr) return;
  try {
    change.repair(model.graph);
  } catch (const Error&) {
    // A model that declares a dynamic batch is taken at its word.
    if (!was_dynamic || !change.runs_as_it_is()) throw;
  }
}

}  // namespace

void reshape_inputs(const std::vector<InputSpec>& specs, std::optional<std::int64_t> batch, const PortEdits& ports,
                    frontend::Model& model) {
  if (specs.empty() && !batch) return;
  std::vector<ValueInfo> declared = model.graph.inputs;
  for (const InputSpec& spec : specs) {
    if (spec.shape) std::ranges::find(model.graph.inputs, spec.name, &ValueInfo::name)->type.shape = spec.shape;
  }
  if (batch) set_batch(*batch, ports, model.graph.inputs);
  follow_batch_change(std::move(declared), batch.has_value(), ports, model);
}

}  // namespace onnx2ir
