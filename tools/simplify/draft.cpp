#include "tools/simplify/draft.hpp"

#include <algorithm>
#include <memory_resource>
#include <unordered_map>
#include <utility>

#include "mapping/table.hpp"
#include "support/text.hpp"

namespace onnx2ir::editing {
namespace {

bool is_read(const Step& step) {
  return std::ranges::any_of(step.outputs, [](const Term* output) { return output != nullptr && output->readers > 0; });
}

/// Marks the step as dead, and then whatever only it needed.
void bury_if_unread(Step* step) {
  for (std::vector<Step*> candidates{step}; !candidates.empty();) {
    Step* const candidate = candidates.back();
    candidates.pop_back();
    if (candidate == nullptr || candidate->is_dead || is_read(*candidate)) continue;
    candidate->is_dead = true;
    for (Term* input : candidate->inputs) {
      if (input != nullptr && --current(input)->readers == 0) candidates.push_back(current(input)->producer);
    }
  }
}

void count_readers_in(Body& body) {
  for (std::size_t index = 0; index < body.outputs.size(); ++index) {
    Term* const output = body.outputs[index] = current(body.outputs[index]);
    ++output->readers;
    const frontend::ValueInfo* port = body.ports[index];
    if (output->home == &body && port->type.element != ElementType::undefined) output->note = port;
  }
  for (std::size_t index = body.steps.size(); index-- > 0;) {
    Step& step = *body.steps[index];
    step.is_dead = !is_read(step);
    if (step.is_dead) continue;
    update_inputs(step);
    for (Term* input : step.inputs) {
      if (input != nullptr) ++input->readers;
    }
    for (Body* inner : step.bodies) count_readers_in(*inner);
  }
  std::erase_if(body.steps, [](const Step* step) { return step->is_dead; });
}

/// The frontend does not look into these, so the values that they read would be taken for dead.
void refuse_graph_lists(const frontend::Node& node) {
  for (const frontend::Attribute& attribute : node.attributes) {
    const auto* unsupported = std::get_if<frontend::Unsupported>(&attribute.value);
    if (unsupported != nullptr && unsupported->what == "a list of graphs") {
      fail("{}: the attribute {} is a list of graphs, which is not supported", describe(node), quote(attribute.name));
    }
  }
}

}  // namespace

bool Step::is(std::initializer_list<std::string_view> op_types) const {
  return node.domain.empty() && !is_call && mapping::has_known_opset(node) &&
         std::ranges::find(op_types, node.op_type) != op_types.end();
}

Body* Step::body(std::string_view name) const {
  auto next = bodies.begin();
  for (const frontend::Attribute& candidate : node.attributes) {
    if (frontend::subgraph(candidate) == nullptr) continue;
    if (candidate.name == name) return *next;
    ++next;
  }
  return nullptr;
}

std::int64_t Step::integer(std::string_view name, std::int64_t fallback) const {
  const auto* value = attribute<std::int64_t>(name);
  return value != nullptr ? *value : fallback;
}

std::optional<Ints> Step::list(std::string_view name, std::size_t index) const {
  if (const Ints* values = attribute<Ints>(name)) return *values;
  if (input(index) == nullptr || input(index)->constant() == nullptr) return std::nullopt;
  return input(index)->constant()->to_ints();
}

frontend::Node Step::described() const {
  frontend::Node result = node;
  if (result.name.empty() && output() != nullptr) result.name = output()->name;
  return result;
}

Term* current(Term* term) {
  Term* last = term;
  while (last != nullptr && last->replacement != nullptr) last = last->replacement;
  while (term != last) term = std::exchange(term->replacement, last);
  return last;
}

void update_inputs(Step& step) { std::ranges::transform(step.inputs, step.inputs.begin(), current); }

/// The names of one graph while it is read.
struct Draft::Names {
  const Names* outer;
  std::pmr::monotonic_buffer_resource arena;
  std::pmr::unordered_map<std::string_view, Term*> terms{&arena};

  Term* find(std::string_view name) const {
    const auto found = terms.find(name);
    if (found != terms.end()) return found->second;
    return outer != nullptr ? outer->find(name) : nullptr;
  }
};

Draft::Draft(const frontend::Graph& graph) { read_graph(graph, nullptr, nullptr); }

Term& Draft::define(const std::string& name, Body& body, Names& names) {
  return *(names.terms[name] = &terms_.emplace_back(Term{.name = name, .home = &body}));
}

void Draft::read_node(const frontend::Node& node, Body& body, Names& names) {
  refuse_graph_lists(node);
  Step& step =
      add_step({node.name, node.op_type, node.domain, node.opset, {}, {}, node.attributes, node.encoded}, body);
  body.steps.push_back(&step);
  for (const std::string& name : node.inputs) step.inputs.push_back(names.find(name));
  for (const frontend::Attribute& attribute : node.attributes) {
    if (const frontend::Graph* inner = frontend::subgraph(attribute)) {
      step.bodies.push_back(&read_graph(*inner, &body, &names));
      step.bodies.back()->is_closed = !node.domain.empty();
    }
  }
  for (const std::string& name : node.outputs) {
    step.outputs.push_back(name.empty() ? nullptr : &define(name, body, names));
    if (!name.empty()) step.outputs.back()->producer = &step;
  }
}

Body& Draft::read_graph(const frontend::Graph& graph, Body* parent, const Names* outer) {
  Body& body = bodies_.emplace_back(Body{&graph, parent});
  Names names{outer};
  names.terms.reserve(graph.nodes.size() + graph.initializers.size());
  for (const frontend::ValueInfo& input : graph.inputs) body.inputs.push_back(&define(input.name, body, names));
  for (const frontend::Initializer& initializer : graph.initializers) {
    Term& term = define(initializer.name, body, names);
    term.original = &initializer;
    const auto* tensor = std::get_if<Tensor>(&initializer.value);
    if (tensor == nullptr) continue;
    // Whatever was computed from a sparse tensor would be stored dense.
    term.is_stored = !initializer.is_sparse;
    term.facts = term.is_stored ? Facts::of(*tensor) : Facts{tensor->type()};
  }
  for (const frontend::Node& node : graph.nodes) read_node(node, body, names);
  for (const frontend::ValueInfo& note : graph.value_info) {
    if (const auto found = names.terms.find(note.name); found != names.terms.end()) found->second->note = &note;
  }
  for (const frontend::ValueInfo& output : graph.outputs) {
    body.outputs.push_back(names.find(output.name));
    body.ports.push_back(&output);
  }
  return body;
}

Term& Draft::add_term(std::string name, Body& home) {
  return terms_.emplace_back(Term{.name = std::move(name), .home = &home, .is_new = true});
}

Term* Draft::add_constant(Tensor tensor, const Step& reader, std::string_view role) {
  Term& term = add_term(fmt::format("{}_{}", reader.output()->name, role), *reader.home);
  term.facts = Facts::of(std::move(tensor));
  term.is_stored = true;
  return &term;
}

Step& Draft::add_step(frontend::Node node, Body& home) {
  return steps_.emplace_back(Step{.node = std::move(node), .home = &home});
}

void Draft::count_readers() {
  for (Term& term : terms_) term.readers = 0;
  count_readers_in(main());
}

void Draft::replace(Term& from, Term& to) {
  from.replacement = &to;
  to.readers += std::exchange(from.readers, 0);
  bury_if_unread(from.producer);
  ++edits_;
}

void Draft::store(Term& term, Tensor value) {
  Step* const step = std::exchange(term.producer, nullptr);
  term.facts = Facts::of(std::move(value));
  term.is_stored = true;
  // Another output may keep the step alive, and then this one still needs a name.
  Term& unread = add_term(term.name, *step->home);
  unread.producer = step;
  std::ranges::replace(step->outputs, &term, &unread);
  bury_if_unread(step);
  ++edits_;
}

void Draft::rewrite(Step& step, frontend::Node node, Terms inputs) {
  for (Term* input : inputs) {
    if (input != nullptr) ++input->readers;
  }
  step.node = std::move(node);
  for (Term* input : std::exchange(step.inputs, std::move(inputs))) {
    if (input != nullptr) release(*input);
  }
  ++edits_;
}

void release(Term& term) {
  Term* const read = current(&term);
  --read->readers;
  bury_if_unread(read->producer);
}

void erase_attribute(frontend::Node& node, std::string_view name) {
  std::erase_if(node.attributes, [name](const frontend::Attribute& attribute) { return attribute.name == name; });
}

void set_attribute(frontend::Node& node, frontend::Attribute attribute) {
  erase_attribute(node, attribute.name);
  node.attributes.push_back(std::move(attribute));
}

frontend::Node recast(frontend::Node node, std::string op_type) {
  node.op_type = std::move(op_type);
  node.attributes.clear();
  return node;
}

}  // namespace onnx2ir::editing
