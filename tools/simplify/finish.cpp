#include "tools/simplify/finish.hpp"

#include <algorithm>
#include <memory_resource>
#include <unordered_map>
#include <unordered_set>

#include "support/text.hpp"

namespace onnx2ir::editing {
namespace {

using frontend::ValueInfo;

bool is_initializer(const Term& term) { return term.is_stored || term.original != nullptr; }

class Finisher {
 public:
  Finisher(Draft& draft, std::int64_t opset, Declarations declarations)
      : draft_(draft), opset_(opset), declarations_(declarations) {}

  frontend::Graph run() {
    Body& main = draft_.main();
    std::vector<Body*> bodies{&main};
    for (std::size_t index = 0; index < bodies.size(); ++index) {
      settle_outputs(*bodies[index]);
      for (const Step* step : bodies[index]->steps)
        bodies.insert(bodies.end(), step->bodies.begin(), step->bodies.end());
    }
    // Names go to the model's inputs and outputs first, then to the file's values from the outside in, then to new
    // ones.
    for (Term* input : main.inputs) give_name(*input);
    for (Term* output : main.outputs) give_name(*output);
    for (const Body* body : bodies) {
      if (body->is_closed) keep_port_names(*body);
    }
    Terms terms;
    for (const Body* body : bodies) collect_terms(*body, terms);
    for (Term* term : terms) {
      if (!term->is_new) give_name(*term);
    }
    for (Term* term : terms) give_name(*term);
    return graph(main);
  }

 private:
  /// Each output needs a value of its own to bear its name. Where it has none, an Identity makes one.
  void settle_outputs(Body& body) {
    const bool is_main = body.parent == nullptr;
    std::unordered_map<std::string_view, Term*> settled;
    std::unordered_set<const Term*> claimed;
    for (std::size_t index = 0; index < body.outputs.size(); ++index) {
      Term*& output = body.outputs[index];
      const std::string& name = body.ports[index]->name;
      if (const auto repeated = settled.find(name); repeated != settled.end()) {
        output = repeated->second;
        continue;
      }
      const bool is_input = output->producer == nullptr && !is_initializer(*output);
      const bool is_own =
          output->producer != nullptr ? output->producer->home == &body : output->home == &body && output->name == name;
      const bool can_be_named = is_own || (is_main && !is_input);
      if (!can_be_named || !claimed.insert(output).second) output = add_identity(*output, body);
      if (is_main || body.is_closed || output->is_new) output->name = name;
      settled.emplace(name, output);
    }
  }

  Term* add_identity(Term& input, Body& body) {
    Step& step = draft_.add_step({.op_type = "Identity", .opset = opset_}, body);
    Term& output = draft_.add_term({}, body);
    output.facts = input.facts;
    output.producer = &step;
    step.inputs = {&input};
    step.outputs = {&output};
    body.steps.push_back(&step);
    return &output;
  }

  /// Also decides which graph stores each initializer. They come in the order in which they are first read.
  void collect_terms(const Body& body, Terms& terms) {
    const auto collect = [&](const Terms& some) {
      for (Term* term : some) {
        if (term == nullptr || !collected_.insert(term).second) continue;
        terms.push_back(term);
        const Body* home = term->home;
        while (home->is_dissolved) home = home->parent;
        if (is_initializer(*term)) initializers_[home].push_back(term);
      }
    };
    collect(body.inputs);
    for (const Step* step : body.steps) {
      collect(step->inputs);
      collect(step->outputs);
    }
    collect(body.outputs);
  }

  void give_name(Term& term) {
    if (named_.insert(&term).second) term.name = names_.take(std::move(term.name));
  }

  /// A custom operator may find them by name, even where that hides an outer one.
  void keep_port_names(const Body& body) {
    for (const Terms& ports : {body.inputs, body.outputs}) {
      for (const Term* port : ports) {
        if (named_.insert(port).second) names_.take(port->name);
      }
    }
  }

  /// A runtime plans its memory by the declared sizes, so those that cannot be vouched for are withdrawn.
  ValueInfo declaration(const ValueInfo& declared, const Term& term, bool is_port) const {
    ValueInfo info = declared;
    info.name = term.name;
    if (!info.type.shape || info.is_sequence || info.is_optional) return info;
    const Shape* known = term.shape();
    if (known != nullptr && known->size() != info.type.shape->size()) {
      if (!is_port && !term.is_guessed) info.type.shape = *known;
      return info;
    }
    const bool is_doubtful = declarations_ == Declarations::are_void ||
                             (declarations_ != Declarations::hold && !is_port && !term.is_guessed);
    const bool is_updated = declarations_ >= Declarations::are_refined;
    for (std::size_t axis = 0; axis < info.type.shape->size(); ++axis) {
      Dim& size = (*info.type.shape)[axis];
      if (known != nullptr && (*known)[axis].is_static()) {
        if (is_updated || (size.is_static() && !is_port)) size = (*known)[axis];
      } else if (is_doubtful) {
        size = Dim::unknown_size();
      }
    }
    return info;
  }

  frontend::Node node(const Step& step, UniqueNames& node_names) {
    frontend::Node result = step.node;
    // The nodes of a dissolved branch may be named like their new neighbours, which ONNX Runtime rejects.
    if (!result.name.empty()) result.name = node_names.take(std::move(result.name));
    for (const Term* input : step.inputs) result.inputs.push_back(input != nullptr ? input->name : "");
    for (const Term* output : step.outputs) result.outputs.push_back(output != nullptr ? output->name : "");
    auto body = step.bodies.begin();
    for (frontend::Attribute& attribute : result.attributes) {
      if (frontend::subgraph(attribute) != nullptr)
        attribute.value = std::make_shared<const frontend::Graph>(graph(**body++));
    }
    return result;
  }

  frontend::Graph graph(const Body& body) {
    frontend::Graph result{.name = body.source->name, .encoded = body.source->encoded};
    for (std::size_t index = 0; index < body.inputs.size(); ++index) {
      result.inputs.push_back(declaration(body.source->inputs[index], *body.inputs[index], true));
    }
    for (std::size_t index = 0; index < body.outputs.size(); ++index) {
      result.outputs.push_back(declaration(*body.ports[index], *body.outputs[index], true));
    }
    for (const Term* term : initializers_[&body]) {
      result.initializers.push_back(term->original != nullptr ? *term->original
                                                              : frontend::Initializer{.value = *term->constant()});
      result.initializers.back().name = term->name;
    }
    const std::unordered_set<const Term*> outputs(body.outputs.begin(), body.outputs.end());
    UniqueNames node_names;
    for (const Step* step : body.steps) {
      result.nodes.push_back(node(*step, node_names));
      for (const Term* term : step->outputs) {
        if (term != nullptr && term->note != nullptr && !outputs.contains(term))
          result.value_info.push_back(declaration(*term->note, *term, false));
      }
    }
    return result;
  }

  Draft& draft_;
  std::int64_t opset_;
  Declarations declarations_;
  UniqueNames names_;
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_set<const Term*> collected_{&arena_};
  std::pmr::unordered_set<const Term*> named_{&arena_};
  std::unordered_map<const Body*, Terms> initializers_;
};

}  // namespace

frontend::Graph finish(Draft& draft, std::int64_t opset, Declarations declarations) {
  return Finisher(draft, opset, declarations).run();
}

}  // namespace onnx2ir::editing
