#include "converter/edit/rebatch.hpp"

#include <algorithm>
#include <unordered_map>

#include "converter/edit/batch_trace.hpp"
#include "converter/rewriting/patterns.hpp"
#include "ir/index_arithmetic.hpp"
#include "ir/layers/basic.hpp"
#include "ir/layers/control.hpp"
#include "ir/layers/gather.hpp"
#include "ir/layers/resample.hpp"
#include "ir/layers/reshaping.hpp"
#include "ir/layers/slicing.hpp"

// Whatever does not depend on the samples is computed as before, and so are all shapes. Only where such a value meets
// the samples is it adapted: a target shape gets the new batch size, and a tensor is repeated for each sample.
namespace onnx2ir {
namespace {

Value with_entry(Builder& b, Value list, std::size_t index, Value number) {
  const auto at = static_cast<std::int64_t>(index);
  const Value sizes = b.cast(list, ElementType::i64);
  return b.concat({b.slice(sizes, 0, 0, at), number, b.slice(sizes, 0, at + 1, Builder::kToTheEnd)});
}

/// Copies one graph or body.
class Rebatcher {
 public:
  Rebatcher(const BatchChange& change, const BatchTrace& trace, Builder builder)
      : change_(change), trace_(trace), b_(std::move(builder)) {}

  void add_inputs(const Graph& source) {
    for (const Layer* input : source.inputs()) {
      const Value old = input->output();
      TensorType type = old.type();
      if (const auto place = trace_.place_of(old)) {
        Dim& size = type.shape->at(place->axis);
        size = size.divide_exactly(change_.old_size).value_or(Dim::unknown_size()) * change_.new_size;
      }
      copies_[old] = b_.graph().add_input(input->name(), std::move(type));
      Graph::set_op(copies_[old].producer(), input->op());
    }
  }

  /// The new batch size is that of the first input that has one.
  void measure_batch(const Graph& source) {
    const Layer* input = *std::ranges::find_if(
        source.inputs(), [this](const Layer* one) { return trace_.depends_on_batch(one->output()); });
    batch_ = b_.dim(copies_.at(input->output()), static_cast<std::int64_t>(trace_.place_of(input->output())->axis));
  }

  /// `receivers` stand for where the outputs go, which may need samples that they lack.
  void copy_layers(const Graph& source, const Values& receivers = {}) {
    for (const Layer& layer : source) {
      if (layer.is<Input, Output>()) continue;
      b_.set_name(layer.name());
      b_.set_origin(layer.origin());
      b_.keep_precision(layer.is_precise());
      const Values outputs = copy(layer);
      for (std::size_t index = 0; index < outputs.size(); ++index) {
        outputs[index].add_names_of(layer.output(index));
        copies_[layer.output(index)] = outputs[index];
      }
    }
    for (const Layer* output : source.outputs()) {
      const std::size_t index = b_.graph().outputs().size();
      const auto place = index < receivers.size() ? trace_.place_of(receivers[index]) : std::nullopt;
      b_.graph().add_output(output->name(), operand(output->input(0), place));
      Graph::set_op(*b_.graph().outputs().back(), output->op());
    }
  }

 private:
  Values copy(const Layer& layer) {
    if (const auto* constant = layer.as<Constant>()) {
      const Value value = b_.constant(constant->value);
      value.producer().set_name(layer.name());
      return {value};
    }
    Values inputs;
    for (const Value input : layer.inputs())
      inputs.push_back(operand(input, trace_.place_needed(layer, inputs.size())));
    if (layer.is<If, Loop>()) return copy_with_bodies(layer, std::move(inputs));
    const auto from = inputs.empty() ? std::nullopt : trace_.place_of(layer.input(0));
    if (from && layer.is<ShapeOf>()) return {old_shape(inputs[0], from->axis)};
    if (from && acts_as_reshape(layer, *from) && !trace_.depends_on_batch(layer.input(1)))
      return {reshaped(layer, inputs, from->axis)};
    if (from) free_batch_axis(layer, *from, inputs);
    return b_.emit_all(layer.op(), std::move(inputs));
  }

  /// The copy of a value, with samples at `needed` if that is given.
  Value operand(Value old, const std::optional<BatchPlace>& needed) {
    const Value x = copies_.at(old);
    if (!needed || trace_.depends_on_batch(old)) return x;
    const auto axis = static_cast<std::int64_t>(needed->axis);
    if (x.dim(axis) == 1 || x.dim(axis) == change_.old_size) {
      return b_.broadcast(b_.slice(x, axis, 0, 1), with_entry(b_, b_.list(Ints(x.rank(), 1)), axis, batch_));
    }
    const Value parts = b_.reshape(x, shape_with(b_, x, axis, b_.list({needed->outer.value(), change_.old_size, -1})));
    const Value repeated =
        b_.broadcast(b_.slice(parts, axis + 1, 0, 1), with_entry(b_, b_.list(Ints(parts.rank(), 1)), axis + 1, batch_));
    return b_.reshape(repeated, shape_with(b_, x, axis, grown(b_.dim(x, axis))));
  }

  Value grown(Value old_size) { return b_.mul(b_.div(old_size, change_.old_size), batch_); }

  Value old_shape(Value x, std::size_t axis) {
    const Value size = b_.dim(x, static_cast<std::int64_t>(axis));
    return shape_with(b_, x, axis, b_.mul(b_.div(size, batch_), change_.old_size));
  }

  Value reshaped(const Layer& layer, const Values& inputs, std::size_t from) {
    const Value result = layer.output();
    const Value target = result.type().is_static() ? b_.list(result.shape().to_ints())
                                                   : old_target(layer, old_shape(inputs[0], from), inputs[1]);
    const std::size_t axis = trace_.place_of(result)->axis;
    const Value size = entry(b_, target, axis);
    return b_.reshape(inputs[0], with_entry(b_, target, axis, is_all(size, -1) ? size : grown(size)));
  }

  /// The shape that a layer which acts as a Reshape gave, with at most a -1 left to work out.
  Value old_target(const Layer& layer, Value input_shape, Value operand) {
    const std::size_t rank = layer.input(0).rank();
    if (const auto* reshape = layer.as<Reshape>()) {
      const std::optional<Shape> sizes = operand.facts().contents();
      for (std::size_t axis = 0; reshape->zero_copies && sizes && axis < std::min(rank, sizes->size()); ++axis) {
        if ((*sizes)[axis] == 0) operand = with_entry(b_, operand, axis, entry(b_, input_shape, axis));
      }
      return operand;
    }
    const auto* gather = layer.as<Gather>();
    if (gather != nullptr && operand.rank() > 0) return input_shape;
    Ints kept = index_range(0, rank);
    const Ints dropped =
        gather != nullptr ? index_range(gather->axis, gather->axis + 1) : normalize_axes(*constant_ints(operand), rank);
    for (const std::int64_t axis : dropped) std::erase(kept, axis);
    return b_.gather(input_shape, b_.list(kept));
  }

  /// Keeps operands that list a size for the batch axis from cutting or stretching it.
  void free_batch_axis(const Layer& layer, const BatchPlace& place, Values& inputs) {
    const auto index_in = [&](Ints axes) {
      axes = normalize_axes(std::move(axes), inputs[0].rank());
      return static_cast<std::size_t>(std::ranges::find(axes, static_cast<std::int64_t>(place.axis)) - axes.begin());
    };
    const auto set = [&](std::size_t input, std::size_t index, Value number) {
      if (std::cmp_less(index, inputs[input].shape().element_count().value())) {
        inputs[input] = with_entry(b_, inputs[input], index, number);
      }
    };
    if (layer.is<Slice>()) {
      const std::size_t index = index_in(*constant_ints(inputs[4]));
      set(1, index, b_.list({0}));
      set(2, index, b_.list({Builder::kToTheEnd}));
      set(3, index, b_.list({1}));
    } else if (layer.is<Resample>() && inputs.size() > 1) {
      set(1, index_in(layer.as<Resample>()->axes), b_.dim(inputs[0], static_cast<std::int64_t>(place.axis)));
    } else if (layer.is<Broadcast>()) {
      // An index below zero wraps round, and so is none.
      set(1, inputs[1].shape().element_count().value() - (inputs[0].rank() - place.axis), b_.list({1}));
    }
  }

  /// A body gets the batch size as a further operand.
  std::shared_ptr<Graph> copy_body(const Graph& source, const Values& receivers) {
    auto body = std::make_shared<Graph>();
    Rebatcher inner(change_, trace_, b_.nested(*body));
    inner.add_inputs(source);
    inner.batch_ = body->add_input("batch", batch_.type());
    if (change_.new_size.is_static()) inner.batch_ = inner.b_.list({change_.new_size.value()});
    inner.copy_layers(source, receivers);
    return body;
  }

  Values copy_with_bodies(const Layer& layer, Values inputs) {
    inputs.push_back(batch_);
    if (const auto* choice = layer.as<If>()) {
      auto then_body = copy_body(*choice->then_body, layer.outputs());
      return b_.emit_all(If{std::move(then_body), copy_body(*choice->else_body, layer.outputs())}, std::move(inputs));
    }
    const Loop& loop = *layer.as<Loop>();
    Values states;
    for (std::size_t index = 0; index <= loop.state_count; ++index)
      states.push_back(loop.body->inputs()[index]->output());
    return b_.emit_all(Loop{copy_body(*loop.body, states), loop.state_count}, std::move(inputs));
  }

  const BatchChange& change_;
  const BatchTrace& trace_;
  Builder b_;
  /// A list of one.
  Value batch_;
  std::unordered_map<Value, Value, Value::Hash> copies_;
};

}  // namespace

void rebatch(const BatchChange& change, ConstantEvaluator& folding, Graph& graph) {
  graph.erase_dead_layers();
  const BatchTrace trace(graph, change);
  const auto refuse = [&change](const Layer* layer, std::string_view reason) {
    if (layer == nullptr) return;
    throw Error(fmt::format("the batch size cannot be changed: the model has {} baked in, and {} {}", change.old_size,
                            describe(*layer), reason),
                "export the model with the batch size that you need, or with a dynamic one");
  };
  refuse(trace.obstacle(), "may mix the samples");
  refuse(trace.merging_layer(graph), "leaves an output without a batch axis");
  for (const Layer* output : graph.outputs()) {
    const bool is_left_behind =
        !trace.depends_on_batch(output->input(0)) && change.growing_axes.contains(output->name());
    refuse(is_left_behind ? &output->input(0).producer() : nullptr, "does not follow the batch size");
  }

  Graph result;
  result.name = graph.name;
  result.metadata = graph.metadata;
  result.other_info = graph.other_info;
  result.may_round_activations = graph.may_round_activations;
  Rebatcher rebatcher(change, trace, Builder(result, &folding));
  rebatcher.add_inputs(graph);
  rebatcher.measure_batch(graph);
  rebatcher.copy_layers(graph);
  graph = std::move(result);
}

}  // namespace onnx2ir
