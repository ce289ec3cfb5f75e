#include "frontends/onnx/inliner.hpp"

#include <algorithm>
#include <set>
#include <string_view>
#include <unordered_map>

#include "frontends/onnx/limits.hpp"
#include "support/text.hpp"

namespace onnx2ir::frontend {
namespace {

const Definition* find_definition(const Definitions& definitions, const Node& node) {
  const auto found = definitions.find({node.domain, node.op_type});
  return found == definitions.end() ? nullptr : &found->second;
}

void require_within_nesting(std::size_t depth) {
  require(depth <= kMaxNesting, "function calls and graphs are nested deeper than the limit of {} levels", kMaxNesting);
}

void require_within_expansion(std::size_t nodes) {
  require(nodes <= kMaxInlinedNodes, "the functions expand to too many nodes: more than the limit of {}",
          kMaxInlinedNodes);
}

/// Counts what calls will expand to without expanding them, so that recursion and explosive growth fail at once.
class Forecast {
 public:
  explicit Forecast(const Definitions& definitions) : definitions_(definitions) {}

  std::size_t inlined_nodes(const Graph& graph, bool in_function, std::size_t depth) {
    require_within_nesting(depth);
    std::size_t count = in_function ? graph.nodes.size() : 0;
    for (const Node& node : graph.nodes) {
      if (const Definition* callee = find_definition(definitions_, node)) count += size_of(callee->function, depth + 1);
      for (const Attribute& attribute : node.attributes) {
        if (const Graph* body = subgraph(attribute)) count += inlined_nodes(*body, in_function, depth + 1);
      }
      require_within_expansion(count);
    }
    return count;
  }

 private:
  std::size_t size_of(const Function& function, std::size_t depth) {
    const auto [entry, is_new] = sizes_.try_emplace(&function);
    if (is_new) entry->second = inlined_nodes(function.body, true, depth) + 1;
    if (!entry->second)
      fail("the function {} is recursive: it calls itself, directly or through others", quote(function.name));
    return *entry->second;
  }

  const Definitions& definitions_;
  /// Without a value while the function is being counted.
  std::map<const Function*, std::optional<std::size_t>> sizes_;
};

/// Roughly the memory that a copy takes. Tensors and graphs are shared.
std::size_t footprint(const Attribute& attribute) {
  std::size_t size = sizeof(Attribute) + attribute.name.size();
  if (const auto* text = std::get_if<std::string>(&attribute.value)) size += text->size();
  if (const auto* ints = std::get_if<Ints>(&attribute.value)) size += ints->size() * sizeof(std::int64_t);
  if (const auto* floats = std::get_if<std::vector<float>>(&attribute.value)) size += floats->size() * sizeof(float);
  if (const auto* texts = std::get_if<std::vector<std::string>>(&attribute.value)) {
    for (const std::string& text : *texts) size += sizeof(std::string) + text.size();
  }
  return size;
}

std::size_t footprint(const Graph& graph) {
  std::size_t size = sizeof(Graph) + graph.name.size();
  for (const auto* values : {&graph.inputs, &graph.outputs, &graph.value_info}) {
    for (const ValueInfo& value : *values) size += sizeof(ValueInfo) + value.encoded.size();
  }
  for (const Initializer& initializer : graph.initializers) size += sizeof(Initializer) + initializer.name.size();
  for (const Node& node : graph.nodes) {
    size += sizeof(Node) + node.name.size() + node.op_type.size() + node.domain.size();
    for (const std::string& input : node.inputs) size += sizeof(std::string) + input.size();
    for (const std::string& output : node.outputs) size += sizeof(std::string) + output.size();
    for (const Attribute& attribute : node.attributes) size += footprint(attribute);
  }
  return size;
}

/// One call being expanded.
struct Call {
  std::string prefix;
  /// The caller's attributes, and the defaults of the others.
  std::unordered_map<std::string_view, const Attribute*> attributes;
};

/// What the names in a function's body, or in a graph within it, become.
struct Renaming {
  const Renaming* outer = nullptr;
  std::unordered_map<std::string_view, std::string> names;

  std::string operator()(const std::string& name) const {
    const auto found = names.find(name);
    if (found != names.end()) return found->second;
    return outer != nullptr ? (*outer)(name) : name;
  }
};

class Inliner {
 public:
  Inliner(Model& model, const Definitions& definitions) : model_(model), definitions_(definitions) {}

  void run() {
    reserve_names(model_.graph);
    expand_graph(model_.graph, 0);
  }

 private:
  void reserve_names(const Graph& graph) {
    for (const ValueInfo& input : graph.inputs) names_.take(input.name);
    for (const ValueInfo& note : graph.value_info) names_.take(note.name);
    for (const Initializer& initializer : graph.initializers) names_.take(initializer.name);
    for (const Node& node : graph.nodes) {
      for (const std::string& output : node.outputs) names_.take(output);
      for (const Attribute& attribute : node.attributes) {
        if (const Graph* body = subgraph(attribute)) reserve_names(*body);
      }
    }
  }

  void expand_graph(Graph& graph, std::size_t depth) {
    require_within_nesting(depth);
    std::vector<Node> nodes = std::exchange(graph.nodes, {});
    for (Node& node : nodes) expand_node(std::move(node), graph.nodes, depth);
  }

  void expand_node(Node node, std::vector<Node>& out, std::size_t depth) {
    if (const Definition* callee = find_definition(definitions_, node)) {
      warn_if_replaced(node, *callee);
      expand_call(node, callee->function, out, depth + 1);
      return;
    }
    for (Attribute& attribute : node.attributes) {
      if (const Graph* body = subgraph(attribute)) {
        // A graph that was passed to a function may be copied for many nodes, which the forecast cannot see.
        if (calls_open_ > 0) spend(footprint(*body));
        auto copy = std::make_shared<Graph>(*body);
        expand_graph(*copy, depth + 1);
        attribute.value = std::shared_ptr<const Graph>(std::move(copy));
      }
    }
    out.push_back(std::move(node));
  }

  void warn_if_replaced(const Node& node, const Definition& callee) {
    if (!node.domain.empty() || callee.library.empty() || !warned_.insert(&callee).second) return;
    model_.warnings.push_back({.cause = fmt::format("the library {} defines {} in ONNX's own domain, and takes the "
                                                    "place of any standard operator of that name",
                                                    quote(callee.library), quote(node.op_type))});
  }

  void expand_call(const Node& node, const Function& function, std::vector<Node>& out, std::size_t depth) {
    require_within_nesting(depth);
    const Graph& body = function.body;
    if (node.inputs.size() > body.inputs.size() || node.outputs.size() > body.outputs.size()) {
      fail("{}: it has {} and {}, but the function has only {} and {}", describe(node),
           counted(node.inputs.size(), "input"), counted(node.outputs.size(), "output"), body.inputs.size(),
           body.outputs.size());
    }
    spend(sizeof(Attribute) * (function.defaults.size() + body.inputs.size()));
    Call call{(node.name.empty() ? node.op_type : node.name) + '/'};
    for (const Attribute& given : node.attributes) call.attributes.emplace(given.name, &given);
    for (const Attribute& fallback : function.defaults) call.attributes.emplace(fallback.name, &fallback);

    Renaming renaming;
    for (std::size_t index = 0; index < body.inputs.size(); ++index) {
      renaming.names.emplace(body.inputs[index].name, index < node.inputs.size() ? node.inputs[index] : "");
    }
    // An output that is also an input, or is returned twice, cannot simply be given the caller's name.
    std::vector<Node> copies;
    for (std::size_t index = 0; index < node.outputs.size(); ++index) {
      const std::string& result = body.outputs[index].name;
      if (node.outputs[index].empty() || renaming.names.emplace(result, node.outputs[index]).second) continue;
      copies.push_back({.name = call.prefix + "Identity",
                        .op_type = "Identity",
                        .opset = 16,
                        .inputs = {renaming(result)},
                        .outputs = {node.outputs[index]}});
    }
    ++calls_open_;
    for (Node& inner : instantiate(body.nodes, call, renaming)) expand_node(std::move(inner), out, depth);
    --calls_open_;
    out.insert(out.end(), copies.begin(), copies.end());
  }

  void define(const std::string& name, const Call& call, Renaming& renaming) {
    if (name.empty() || renaming.names.contains(name)) return;
    spend(call.prefix.size() + name.size());
    renaming.names.emplace(name, names_.take(call.prefix + name));
  }

  std::vector<Node> instantiate(const std::vector<Node>& nodes, const Call& call, Renaming& renaming) {
    std::vector<Node> result;
    result.reserve(nodes.size());
    for (const Node& node : nodes) {
      for (const std::string& output : node.outputs) define(output, call, renaming);
      Node& copy = result.emplace_back(
          Node{call.prefix + (node.name.empty() ? node.op_type : node.name), node.op_type, node.domain, node.opset});
      for (const std::string& input : node.inputs) copy.inputs.push_back(spent(renaming(input)));
      for (const std::string& output : node.outputs) copy.outputs.push_back(spent(renaming(output)));
      for (const Attribute& attribute : node.attributes) instantiate(attribute, call, renaming, copy);
      spend(sizeof(Node) + copy.name.size() + copy.op_type.size() + copy.domain.size());
    }
    return result;
  }

  void instantiate(const Attribute& attribute, const Call& call, const Renaming& renaming, Node& node) {
    if (const Graph* body = subgraph(attribute)) {
      node.attributes.push_back({attribute.name, instantiate(*body, call, renaming)});
    } else if (attribute.reference.empty()) {
      node.attributes.push_back({attribute.name, attribute.value});
    } else if (const auto given = call.attributes.find(attribute.reference); given != call.attributes.end()) {
      node.attributes.push_back({attribute.name, given->second->value});
    } else {
      return;  // The operator's own default applies.
    }
    spend(footprint(node.attributes.back()));
  }

  std::shared_ptr<const Graph> instantiate(const Graph& graph, const Call& call, const Renaming& outer) {
    auto copy = std::make_shared<Graph>(Graph{graph.name, graph.inputs, graph.outputs, {}, graph.initializers});
    Renaming renaming{&outer};
    for (const ValueInfo& input : graph.inputs) define(input.name, call, renaming);
    for (const Initializer& initializer : graph.initializers) define(initializer.name, call, renaming);
    copy->nodes = instantiate(graph.nodes, call, renaming);
    for (ValueInfo& input : copy->inputs) input.name = spent(renaming(input.name));
    for (ValueInfo& output : copy->outputs) output.name = spent(renaming(output.name));
    for (Initializer& initializer : copy->initializers) initializer.name = spent(renaming(initializer.name));
    return copy;
  }

  std::string spent(std::string name) {
    spend(sizeof(std::string) + name.size());
    return name;
  }

  void spend(std::size_t bytes) {
    spent_ += bytes;
    require(spent_ <= kMaxInlinedBytes, "the functions expand to too large a graph: more than the limit of {} MiB",
            kMaxInlinedBytes >> 20U);
  }

  Model& model_;
  const Definitions& definitions_;
  UniqueNames names_;
  std::set<const Definition*> warned_;
  std::size_t calls_open_ = 0;
  std::size_t spent_ = 0;
};

}  // namespace

void add_definitions(std::vector<Function> functions, const std::string& library, Definitions& definitions) {
  Definitions added;
  for (Function& function : functions) {
    const std::pair key(function.domain, function.name);
    const auto earlier = added.find(key);
    if (earlier == added.end()) {
      added.emplace(key, Definition{std::move(function), library});
    } else if (!std::ranges::equal(earlier->second.function.body.encoded, function.body.encoded)) {
      fail("the function {} is defined twice", quote(key.second));
    }
  }
  definitions.merge(added);
}

void inline_calls(Model& model, const Definitions& definitions) {
  if (definitions.empty() || Forecast(definitions).inlined_nodes(model.graph, false, 0) == 0) return;
  Inliner(model, definitions).run();
}

}  // namespace onnx2ir::frontend
