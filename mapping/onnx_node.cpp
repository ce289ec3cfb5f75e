#include "mapping/onnx_node.hpp"

#include "mapping/scope.hpp"

namespace onnx2ir::mapping {

OnnxNode::OnnxNode(Scope& scope, const frontend::Node& source, Values inputs)
    : scope_(scope),
      source_(source),
      inputs_(std::move(inputs)),
      input_read_(inputs_.size()),
      attribute_read_(source.attributes.size()) {}

std::string_view OnnxNode::producer() const { return scope_.producer(); }

Value OnnxNode::optional_input(std::size_t index) const {
  if (index >= inputs_.size()) return {};
  input_read_[index] = true;
  return inputs_[index];
}

Value OnnxNode::input(std::size_t index) const {
  const Value value = optional_input(index);
  require(static_cast<bool>(value), "required input {} is missing", index);
  return value;
}

Values OnnxNode::all_inputs() const {
  Values values{input(0)};
  for (std::size_t index = 1; index < inputs_.size(); ++index) values.push_back(input(index));
  return values;
}

const Tensor& OnnxNode::constant_input(std::size_t index, std::string_view what) const {
  const Tensor* tensor = input(index).constant();
  if (tensor == nullptr) {
    throw Error(fmt::format("input {} ({}) is known only at run time", index, what), "export it as a constant");
  }
  return *tensor;
}

Value OnnxNode::list_operand(Builder& b, std::string_view name, std::size_t index, std::int64_t input_since) const {
  if (opset() >= input_since) return optional_input(index);
  const Ints* values = find<Ints>(name);
  return values != nullptr ? b.list(*values) : Value();
}

const frontend::ValueInfo* OnnxNode::declared_output(std::size_t index) const {
  return has_output(index) ? scope_.declared(source_.outputs[index]) : nullptr;
}

bool OnnxNode::flag(std::string_view name, bool fallback) const {
  const std::int64_t value = integer(name, fallback ? 1 : 0);
  require(value == 0 || value == 1, "attribute {} is {}, but must be 0 or 1", quote(name), value);
  return value == 1;
}

std::size_t OnnxNode::axis(std::int64_t fallback, std::size_t rank) const {
  return normalize_axis(integer("axis", fallback), rank);
}

Values OnnxNode::captures(const frontend::Graph& subgraph) const {
  Values values;
  for (const std::string& name : frontend::captured_names(subgraph)) values.push_back(scope_.value(name));
  return values;
}

Values OnnxNode::import(Builder& into, const frontend::Graph& subgraph, const Values& arguments,
                        const Values& captured) const {
  if (arguments.size() != subgraph.inputs.size()) {
    fail("the subgraph has {}, but needs {}", counted(subgraph.inputs.size(), "input"), arguments.size());
  }
  const std::vector<std::string> names = frontend::captured_names(subgraph);
  Scope inner = scope_.nested(into, subgraph);
  for (std::size_t index = 0; index < names.size(); ++index) inner.bind(names[index], captured.at(index));
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    inner.bind(subgraph.inputs[index].name, arguments[index]);
  }
  Values outputs = inner.map_nodes();
  into.set_name(display_name(source_));
  into.set_origin(origin_of(source_));
  return outputs;
}

bool OnnxNode::decide(Value condition) const {
  const Tensor* known = condition.constant();
  return known != nullptr ? known->int_at(0) != 0 : scope_.decide(condition);
}

void OnnxNode::warn(std::string cause, std::string remedy) const {
  scope_.warn(problem_with(source_, std::move(cause), std::move(remedy)));
}

void OnnxNode::expect_all_read() const {
  for (std::size_t index = 0; index < inputs_.size(); ++index) {
    require(input_read_[index] || !inputs_[index], "input {} is not supported", index);
  }
  // Opset 1 to 5 marked inputs that could be overwritten in place.
  ignore("consumed_inputs");
  for (std::size_t index = 0; index < attribute_read_.size(); ++index) {
    const std::string& name = source_.attributes[index].name;
    // ONNX reserves names that start with two underscores for tools' own notes.
    if (!attribute_read_[index] && !name.starts_with("__")) fail("attribute {} is not supported", quote(name));
  }
}

const frontend::Attribute* OnnxNode::lookup(std::string_view name) const {
  for (std::size_t index = 0; index < source_.attributes.size(); ++index) {
    if (source_.attributes[index].name != name) continue;
    attribute_read_[index] = true;
    return &source_.attributes[index];
  }
  return nullptr;
}

void OnnxNode::fail_on_type(const frontend::Attribute& attribute) {
  if (const auto* unsupported = std::get_if<frontend::Unsupported>(&attribute.value)) {
    fail("attribute {} is {}, which is not supported", quote(attribute.name), unsupported->what);
  }
  fail("attribute {} has the wrong type", quote(attribute.name));
}

}  // namespace onnx2ir::mapping
