#include "converter/edit/batch.hpp"

#include <algorithm>

#include "converter/edit/batch_trace.hpp"
#include "converter/edit/trial_import.hpp"
#include "ir/layers/resample.hpp"
#include "ir/layers/reshaping.hpp"
#include "support/text.hpp"

namespace onnx2ir {
namespace {

using frontend::ValueInfo;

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
    (*input.type.shape)[*axis] = batch == -1 ? Dim::unknown_size() : batch;
    found = true;
  }
  if (!found) throw Error("--batch: no input has a batch axis", "give whole shapes with --input");
}

void set_sizes(const std::map<std::string, std::size_t>& axes, const Dim& size, std::vector<ValueInfo>& inputs) {
  for (ValueInfo& input : inputs) {
    if (axes.contains(input.name)) input.type.shape->at(axes.at(input.name)) = size;
  }
}

/// Finds out whether a model has its batch size baked in, by importing it at that size and at a larger one.
class BatchProbe {
 public:
  BatchProbe(frontend::Model model, BatchChange& change)
      : model_(std::move(model)),
        change_(change),
        before_(with_batch(change.old_size)),
        after_(with_batch(change.old_size * kGrowth)) {
    for_each_tensor([&](const std::string& name, const Shape& old_shape, const Shape& new_shape) {
      const auto grown = std::ranges::mismatch(old_shape, new_shape, &Dim::may_equal).in1;
      if (grown != old_shape.end()) change.growing_axes[name] = grown - old_shape.begin();
    });
  }

  /// Whether the model runs at the new size as it stands, rightly or not.
  bool runs_as_it_is() const { return after_.is_complete() || !before_.is_complete(); }

  /// Whether a tensor of samples does not grow with the batch.
  bool has_baked_shape() const {
    const BatchTrace trace(before_.graph(), change_);
    bool found = false;
    for_each_tensor([&](const std::string& name, const Shape& old_shape, const Shape& new_shape) {
      const Value value = before_.find(name);
      if (!value.producer().is<Reshape, Resample>() || !trace.depends_on_batch(value) || old_shape.empty()) return;
      // Behind a layer that mixes samples, only the first axis is likely to have been meant for them.
      const std::size_t axis = trace.place_of(value).value_or(BatchPlace()).axis;
      const bool input_grows = change_.growing_axes.contains(value.producer().input(0).name()) ||
                               change_.axes.contains(value.producer().input(0).name());
      found = found || (input_grows && new_shape[axis].is_static() && new_shape[axis] == old_shape[axis]);
    });
    return found;
  }

  bool can_be_rebatched() const {
    const BatchTrace trace(before_.graph(), change_);
    return trace.obstacle() == nullptr && trace.merging_layer(before_.graph()) == nullptr;
  }

 private:
  /// Rare as a size in real models, so that nothing fits by chance.
  static constexpr std::int64_t kGrowth = 23;

  const frontend::Model& with_batch(std::int64_t batch) {
    set_sizes(change_.axes, batch, model_.graph.inputs);
    return model_;
  }

  /// Those that have the same rank at both sizes.
  template <class Visit>
  void for_each_tensor(const Visit& visit) const {
    for (const frontend::Node& node : model_.graph.nodes) {
      for (const std::string& name : node.outputs) {
        const Value old_value = before_.find(name);
        const Value new_value = after_.find(name);
        if (old_value && old_value.type().shape && new_value.type().shape && old_value.rank() == new_value.rank()) {
          visit(name, old_value.shape(), new_value.shape());
        }
      }
    }
  }

  frontend::Model model_;
  const BatchChange& change_;
  TrialImport before_;
  TrialImport after_;
};

/// What the model leaves open, the batch apart, is best known from the user.
void fill_open_sizes(Shape& declared, const Shape& given, std::size_t batch) {
  for (std::size_t axis = 0; axis < declared.size(); ++axis) {
    if (axis != batch && !declared[axis].is_static()) declared[axis] = given[axis];
  }
}

/// `declared` are the model's inputs as they were. A dynamic axis counts as a batch only if `--batch` says so.
void follow_batch_change(std::vector<ValueInfo> declared, bool by_flag, PortEdits& ports, frontend::Model& model) {
  BatchChange change;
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
    if (!change.axes.empty() && !change.new_size.may_equal((*input.type.shape)[*axis])) return;
    change.new_size = (*input.type.shape)[*axis];
    change.axes[input.name] = *axis;
  }
  if (!old_size) return;
  frontend::Model trial = model;
  trial.graph.inputs = std::move(declared);
  change.old_size = *old_size;
  const BatchProbe probe(std::move(trial), change);
  const bool is_baked = probe.has_baked_shape();
  if (!is_baked && probe.runs_as_it_is()) return;
  // A model that declares a dynamic batch is taken at its word.
  if (was_dynamic && probe.runs_as_it_is() && !probe.can_be_rebatched()) return;
  set_sizes(change.axes, change.old_size, model.graph.inputs);
  ports.batch_change = std::move(change);
}

}  // namespace

void reshape_inputs(const std::vector<InputSpec>& specs, std::optional<std::int64_t> batch, PortEdits& ports,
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
