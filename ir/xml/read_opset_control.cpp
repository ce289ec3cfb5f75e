#include <algorithm>
#include <array>
#include <map>

#include "ir/xml/port_map.hpp"
#include "ir/xml/read_opset.hpp"
#include "support/text.hpp"

namespace onnx2ir::xml {
namespace {

/// Builds the graph of one body. Its Parameters are bound first, then it is read, then its Results are picked.
class BodyReader {
 public:
  BodyReader(const Builder& outer, const NetLayer& owner, std::size_t index, const Reading& reading)
      : body_(body_of(owner, index)),
        reading_(reading),
        index_(body_),
        values_(body_.layers.size()),
        builder_(outer.nested(*graph_)) {
    for (const NetAttributes& edge : body_.back_edges) {
      back_edges_[place_of(edge, "to-layer", "Parameter")] = place_of(edge, "from-layer", "Result");
    }
  }

  const std::shared_ptr<Graph>& graph() const { return graph_; }
  Builder& builder() { return builder_; }
  const std::vector<NetAttributes>& inputs() const { return body_.mapped_inputs; }

  /// The entries that feed the owner's outputs, in the order of those.
  std::vector<const NetAttributes*> outputs() const {
    std::map<std::int64_t, const NetAttributes*> by_port;
    for (const NetAttributes& entry : body_.mapped_outputs) {
      if (const std::int64_t port = entry.integer("external_port_id"); port >= 0) by_port.emplace(port, &entry);
    }
    std::vector<const NetAttributes*> entries;
    entries.reserve(by_port.size());
    for (const auto& [port, entry] : by_port) entries.push_back(entry);
    return entries;
  }

  std::optional<std::size_t> result_for(std::string_view purpose) const {
    for (const NetAttributes& entry : body_.mapped_outputs) {
      if (entry.text("purpose", "") == purpose) return result(entry);
    }
    return std::nullopt;
  }

  std::size_t parameter(const NetAttributes& entry) const { return place_of(entry, "internal_layer_id", "Parameter"); }
  std::size_t result(const NetAttributes& entry) const { return place_of(entry, "internal_layer_id", "Result"); }
  TensorType type(const NetAttributes& entry) const { return parameter_type(body_.layers[parameter(entry)]); }

  /// The Result that replaces an entry's Parameter after each step.
  std::optional<std::size_t> back_edge(const NetAttributes& entry) const {
    const auto found = back_edges_.find(parameter(entry));
    return found == back_edges_.end() ? std::nullopt : std::optional(found->second);
  }

  void bind(const NetAttributes& entry, Value value) { values_[parameter(entry)] = {value}; }
  /// `outer` is what the entry connects it to.
  void add_input(const NetAttributes& entry, Value outer) {
    TensorType inner = type(entry);
    const bool follows =
        !reading_.has_declared_sizes && inner.shape && outer.type().shape && inner.shape->size() == outer.rank();
    for (std::size_t axis = 0; follows && axis < outer.rank(); ++axis) {
      const bool is_sliced = entry.has("axis") && normalize_axis(entry.integer("axis"), outer.rank()) == axis;
      Dim& size = (*inner.shape)[axis];
      if (!is_sliced && (size.is_static() || !back_edge(entry))) size = outer.shape()[axis];
    }
    bind(entry, graph_->add_input(body_.layers[parameter(entry)].name, inner));
  }

  void read() { read_opset_layers(builder_, body_.layers, values_, reading_); }
  Value value(std::size_t result) const { return values_[result].front(); }

  /// Returns the new output's index.
  std::size_t add_output(std::size_t result) {
    graph_->add_output(body_.layers[result].name, value(result));
    return graph_->outputs().size() - 1;
  }

 private:
  static const NetBody& body_of(const NetLayer& owner, std::size_t index) {
    require(index < owner.bodies.size(), "a body is missing");
    return owner.bodies[index];
  }

  std::size_t place_of(const NetAttributes& entry, std::string_view key, std::string_view type) const {
    const std::size_t place = index_.place(entry, key);
    require(body_.layers[place].type == type, "{} is mapped as a {}", body_.layers[place].label(), type);
    return place;
  }

  const NetBody& body_;
  const Reading& reading_;
  BodyIndex index_;
  std::map<std::size_t, std::size_t> back_edges_;
  std::vector<Values> values_;
  std::shared_ptr<Graph> graph_ = std::make_shared<Graph>();
  Builder builder_;
};

std::size_t external_input(const NetAttributes& entry, const Values& inputs) {
  const std::int64_t port = entry.integer("external_port_id");
  require(port >= 0 && port < std::ssize(inputs), "the port map names input {}", port);
  return static_cast<std::size_t>(port);
}

Value as_scalar(Builder& b, Value x, ElementType element) {
  return b.cast(x.type().shape == Shape() ? x : b.reshape(x, Ints{}), element);
}

/// Joins the values that a Loop has stacked along a new first axis, on `axis` of those values.
Value joined(Builder& b, Value stack, const TensorIterator::Slicing& slicing) {
  const auto axis = static_cast<std::int64_t>(slicing.axis);
  if (slicing.reverse) stack = b.slice(stack, 0, -1, -Builder::kToTheEnd, -1);
  Ints order = index_range(1, stack.rank());
  order.insert(order.begin() + axis, 0);
  if (axis > 0) stack = b.permute(stack, order);
  if (stack.dim(axis + 1) == 1) return b.squeeze(stack, {axis + 1});
  return b.reshape(stack, b.concat({b.dims(stack, index_range(0, slicing.axis)), b.dim_product(stack, {axis, axis + 1}),
                                    b.dims(stack, index_range(slicing.axis + 2, stack.rank()))}));
}

/// Binds the Parameters that are not states, adding to the Loop's operands.
void bind_invariants(BodyReader& body, const Values& inputs, Value step, Values& operands) {
  Builder& inner = body.builder();
  for (const NetAttributes& entry : body.inputs()) {
    if (entry.text("purpose", "") == "current_iteration") {
      require(entry.integer("external_port_id") < 0, "a step number that starts from an input is not supported");
      const TensorType type = body.type(entry);
      body.bind(entry, inner.cast(type.shape == Shape{1} ? inner.unsqueeze(step, {0}) : step, type.element));
    } else if (!body.back_edge(entry)) {
      const Value whole = operands.emplace_back(inputs[external_input(entry, inputs)]);
      if (!entry.has("axis")) {
        body.add_input(entry, whole);
        continue;
      }
      const auto [axis, reverse] = *slicing_of(entry, whole.shape());
      const Value index = inner.unsqueeze(reverse ? inner.sub(-1, step) : step, {0});
      body.bind(entry, inner.gather(body.graph()->add_input({}, whole.type()), index, static_cast<std::int64_t>(axis)));
    }
  }
}

}  // namespace

Values read_tensor_iterator(Builder& b, const NetLayer& layer, const Values& inputs, const Reading& reading) {
  BodyReader body(b, layer, 0, reading);
  TensorIterator iterator{body.graph()};
  Values operands;
  for (const NetAttributes& entry : body.inputs()) {
    const Value operand = operands.emplace_back(inputs[external_input(entry, inputs)]);
    iterator.inputs.push_back({entry.has("axis") ? slicing_of(entry, operand.shape()) : std::nullopt});
    body.add_input(entry, operand);
  }
  body.read();
  for (std::size_t index = 0; index < operands.size(); ++index) {
    if (const auto result = body.back_edge(body.inputs()[index]))
      iterator.inputs[index].back_edge = body.add_output(*result);
  }
  for (const NetAttributes* entry : body.outputs()) {
    const Shape& whole = *layer.output(iterator.outputs.size()).type.shape;
    iterator.outputs.push_back({body.add_output(body.result(*entry)), slicing_of(*entry, whole)});
  }
  return b.emit_all(std::move(iterator), std::move(operands));
}

Values read_loop(Builder& b, const NetLayer& layer, const Values& inputs, const Reading& reading) {
  layer.input(1);  // Throws if it is missing.
  BodyReader body(b, layer, 0, reading);
  Values operands{as_scalar(b, inputs[0], ElementType::i64), as_scalar(b, inputs[1], ElementType::boolean)};
  const Value step = body.graph()->add_input("step", {ElementType::i64, Shape()});
  std::vector<std::size_t> states;
  for (const NetAttributes& entry : body.inputs()) {
    if (const auto result = body.back_edge(entry); result && !entry.has("purpose")) {
      operands.push_back(inputs[external_input(entry, inputs)]);
      body.add_input(entry, operands.back());
      states.push_back(*result);
    }
  }
  bind_invariants(body, inputs, step, operands);
  body.read();

  const std::optional<std::size_t> condition = body.result_for("execution_condition");
  require(condition.has_value(), "the body has no execution_condition");
  body.graph()->add_output("condition", as_scalar(body.builder(), body.value(*condition), ElementType::boolean));
  for (const std::size_t result : states) body.add_output(result);
  // Whatever is not a state's last value is taken from a stack of all its values.
  const std::vector<const NetAttributes*> entries = body.outputs();
  std::vector<std::size_t> places;
  for (const NetAttributes* entry : entries) {
    const auto state = entry->has("axis") ? states.end() : std::ranges::find(states, body.result(*entry));
    places.push_back(state == states.end() ? body.add_output(body.result(*entry)) - 1 : state - states.begin());
  }
  const Values results = b.emit_all(Loop{body.graph(), states.size()}, std::move(operands));
  Values outputs;
  for (const NetAttributes* entry : entries) {
    const std::size_t place = places[outputs.size()];
    const Value result = results[place];
    if (entry->has("axis")) {
      outputs.push_back(joined(b, result, *slicing_of(*entry, Shape::unknown(result.rank() - 1))));
    } else {
      outputs.push_back(place < states.size() ? result : b.gather(result, b.scalar(ElementType::i64, -1)));
    }
  }
  return outputs;
}

Values read_if(Builder& b, const NetLayer& layer, const Values& inputs, const Reading& reading) {
  layer.input();  // Throws if it is missing.
  std::array branches{BodyReader(b, layer, 0, reading), BodyReader(b, layer, 1, reading)};
  // The condition may be an operand as well.
  std::vector<bool> used(inputs.size());
  for (const BodyReader& branch : branches) {
    for (const NetAttributes& entry : branch.inputs()) used[external_input(entry, inputs)] = true;
  }
  Values operands{as_scalar(b, inputs[0], ElementType::boolean)};
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    if (used[index]) operands.push_back(inputs[index]);
  }
  for (BodyReader& branch : branches) {
    Values inner(inputs.size());
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      if (used[index]) inner[index] = branch.graph()->add_input(inputs[index].name(), inputs[index].type());
    }
    for (const NetAttributes& entry : branch.inputs()) {
      // What a branch declares may suit only the sizes for which it is taken.
      const Value input = inner[external_input(entry, inputs)];
      if (reading.has_declared_sizes) input.refine({branch.type(entry)});
      branch.bind(entry, input);
    }
    branch.read();
    for (const NetAttributes* entry : branch.outputs()) branch.add_output(branch.result(*entry));
  }
  return b.emit_all(If{branches[0].graph(), branches[1].graph()}, std::move(operands));
}

}  // namespace onnx2ir::xml
