#include "tools/simplify/excerpt.hpp"

#include <algorithm>

#include "ir/layers/basic.hpp"
#include "mapping/scope.hpp"

namespace onnx2ir::editing {
namespace {

// The result of a custom operator often has no declared type, but the step that reads it gives some of that away.

ElementType implied_element(const Step& reader) {
  if (ignores_element_type(reader)) return ElementType::f32;
  if (!reader.is({"Add", "Sub", "Mul", "Div", "Concat", "MatMul", "Gemm", "Conv", "ConvTranspose"}))
    return ElementType::undefined;
  for (const Term* other : {reader.input(0), reader.input(1)}) {
    if (other != nullptr && other->is_typed()) return other->facts.type.element;
  }
  return ElementType::undefined;
}

std::optional<Shape> implied_shape(const Step& reader) {
  const Ints* order = reader.is({"Transpose"}) ? reader.attribute<Ints>("perm") : nullptr;
  if (order != nullptr && order->size() <= kMaxRank) return Shape::unknown(order->size());
  const Term* weights = reader.input(1);
  const bool has_weights = reader.is({"Conv", "ConvTranspose"}) || (reader.is({"Gemm"}) && reader.node.opset >= 7);
  if (!has_weights || weights == nullptr || weights->shape() == nullptr) return std::nullopt;
  return Shape::unknown(weights->shape()->size());
}

TensorType implied_type(const Term& term, const Step& reader) {
  TensorType type = term.facts.type;
  const bool is_data = reader.input(0) == &term;
  if (!term.is_typed() && (is_data || !ignores_element_type(reader))) type.element = implied_element(reader);
  if (!type.shape && is_data) type.shape = implied_shape(reader);
  return type;
}

/// Terms need not have distinct names, so the importer knows them by number.
class Numbering {
 public:
  bool contains(const Term* term) const { return names_.contains(term); }
  const std::string& operator()(const Term* term) {
    return names_.try_emplace(term, term != nullptr ? std::to_string(names_.size()) : "").first->second;
  }

 private:
  std::unordered_map<const Term*, std::string> names_;
};

}  // namespace

bool ignores_element_type(const Step& step) {
  return step.is({"Transpose", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Shape"});
}

Excerpt::Excerpt(std::initializer_list<const Step*> steps, Constants constants) {
  Builder builder(graph_, &folding_);
  frontend::Graph source;
  const mapping::ImportOptions options;
  Diagnostics diagnostics;
  mapping::Scope::Shared shared{options, diagnostics};
  mapping::Scope scope(builder, source, shared);
  Numbering name_of;
  for (const Step* step : steps) {
    frontend::Node& node = source.nodes.emplace_back(step->described());
    for (Term* input : step->inputs) {
      if (input != nullptr && !name_of.contains(input))
        scope.bind(name_of(input), add_operand(builder, *input, *step, constants));
      node.inputs.push_back(name_of(input));
    }
    for (const Term* output : step->outputs) node.outputs.push_back(name_of(output));
  }
  scope.map_nodes();
  for (const std::string& name : source.nodes.back().outputs) {
    if (!name.empty()) graph_.add_output(name, scope.value(name));
    outputs_.push_back(name.empty() ? nullptr : graph_.outputs().back());
  }
  problems_ = mapping::unconverted_nodes(graph_);
  // The importer warns where it departs from the model.
  is_exact_ = diagnostics.warnings.empty() &&
              std::ranges::none_of(graph_, [](const Layer& layer) { return layer.as<Unconverted>() != nullptr; });
}

Value Excerpt::add_operand(Builder& b, Term& term, const Step& reader, Constants constants) {
  if (term.constant() != nullptr && (term.is_stored || constants == Constants::all_known)) {
    const Value constant = b.constant(*term.constant());
    operands_.emplace(term.constant()->storage().get(), &term);
    // The passes leave shared weights alone, so they have to see the other readers.
    if (term.readers > 1 && constants == Constants::only_stored) graph_.add_output({}, constant);
    return constant;
  }
  const TensorType type = implied_type(term, reader);
  const Value input = graph_.add_input({}, type);
  input.refine({type, std::nullopt, term.facts.symbolic});
  operands_.emplace(&input.producer(), &term);
  return input;
}

bool Excerpt::apply(std::span<const Rewrite> rewrites) {
  try {
    return std::ranges::any_of(rewrite_graph(graph_, folding_, rewrites), [](std::size_t times) { return times > 0; });
  } catch (const Error&) {
    return false;  // A pass needs to know more than is known here, such as a rank.
  }
}

Value Excerpt::output(std::size_t index) const { return outputs_.at(index)->input(0); }

Term* Excerpt::term_of(Value value) const {
  const Tensor* constant = value.constant();
  const void* const key = constant != nullptr ? static_cast<const void*>(constant->storage().get()) : &value.producer();
  Term* found = nullptr;
  for (auto [entry, end] = operands_.equal_range(key); entry != end; ++entry) {
    if (constant == nullptr || entry->second->facts.type == value.type()) found = entry->second;
  }
  return found;
}

}  // namespace onnx2ir::editing
