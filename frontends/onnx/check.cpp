#include "frontends/onnx/check.hpp"

#include <algorithm>
#include <limits>
#include <memory_resource>
#include <string_view>
#include <unordered_map>

#include "support/text.hpp"

namespace onnx2ir::frontend {
namespace {

/// In place of a node's index, for values that exist from the start.
constexpr std::size_t kInput = std::numeric_limits<std::size_t>::max();
constexpr std::size_t kInitializer = kInput - 1;

/// For each node, the nodes that it reads from.
struct Dependencies {
  std::vector<std::size_t> producers;
  /// Node `i` has those from `starts[i]` up to `starts[i + 1]`.
  std::vector<std::size_t> starts{0};
  bool sorted = true;
};

/// Each node comes as early as it did in the file, with whatever it needs pulled in front of it.
std::vector<std::size_t> sorted_order(const std::vector<Node>& nodes, const Dependencies& dependencies) {
  enum class State : std::uint8_t { waiting, open, placed };
  std::vector<State> states(nodes.size(), State::waiting);
  std::vector<std::size_t> next = dependencies.starts;
  std::vector<std::size_t> order;
  std::vector<std::size_t> path;
  const auto visit = [&](std::size_t index) {
    if (states[index] == State::open)
      fail("the graph has a cycle: {} depends on its own output", describe(nodes[index]));
    if (states[index] == State::placed) return;
    states[index] = State::open;
    path.push_back(index);
  };
  for (std::size_t root = 0; root < nodes.size(); ++root) {
    for (visit(root); !path.empty();) {
      const std::size_t index = path.back();
      if (next[index] < dependencies.starts[index + 1]) {
        visit(dependencies.producers[next[index]++]);
      } else {
        states[index] = State::placed;
        order.push_back(index);
        path.pop_back();
      }
    }
  }
  return order;
}

/// The names of one graph while it is checked.
class Scope {
 public:
  Scope(Graph& graph, Scope* outer) : graph_(graph), outer_(outer) {}

  void check_and_sort() {
    if (!define_initializers()) {
      drop_repeated_initializers();
      define_initializers();
    }
    define_inputs();
    define_node_outputs();
    for (Node& node : graph_.nodes) read_inputs(node);
    for (const ValueInfo& output : graph_.outputs) {
      if (!read(output.name)) fail("nothing produces the output {}", quote(output.name));
    }
    if (dependencies_.sorted) return;
    std::vector<Node> sorted;
    sorted.reserve(graph_.nodes.size());
    for (const std::size_t index : sorted_order(graph_.nodes, dependencies_))
      sorted.push_back(std::move(graph_.nodes[index]));
    graph_.nodes = std::move(sorted);
  }

 private:
  /// False if a name repeats.
  bool define_initializers() {
    producers_.clear();
    producers_.reserve(graph_.inputs.size() + graph_.initializers.size() + graph_.nodes.size());
    return std::ranges::all_of(graph_.initializers, [&](const Initializer& initializer) {
      require(!initializer.name.empty(), "an initializer has no name");
      return producers_.emplace(initializer.name, kInitializer).second;
    });
  }

  /// Some exporters write a shared weight once for each use.
  void drop_repeated_initializers() {
    std::unordered_map<std::string, std::size_t> positions;
    std::vector<Initializer> kept;
    for (Initializer& initializer : graph_.initializers) {
      const auto [position, is_new] = positions.emplace(initializer.name, kept.size());
      if (is_new) {
        kept.push_back(std::move(initializer));
        continue;
      }
      const auto* first = std::get_if<Tensor>(&kept[position->second].value);
      const auto* again = std::get_if<Tensor>(&initializer.value);
      require(first != nullptr && again != nullptr && *first == *again, "two different initializers are named {}",
              quote(initializer.name));
    }
    graph_.initializers = std::move(kept);
  }

  void define_inputs() {
    std::erase_if(graph_.inputs, [&](const ValueInfo& input) { return producers_.contains(input.name); });
    for (const ValueInfo& input : graph_.inputs) {
      require(!input.name.empty(), "an input has no name");
      if (!producers_.emplace(input.name, kInput).second) fail("two inputs are named {}", quote(input.name));
    }
  }

  void define_node_outputs() {
    for (std::size_t index = 0; index < graph_.nodes.size(); ++index) {
      for (const std::string& output : graph_.nodes[index].outputs) {
        if (output.empty()) continue;
        const auto [earlier, is_new] = producers_.emplace(output, index);
        if (is_new) continue;
        fail("{}: its output {} is already defined by {}", describe(graph_.nodes[index]), quote(output),
             describe_producer(earlier->second));
      }
    }
  }

  std::string describe_producer(std::size_t producer) const {
    if (producer == kInput) return "an input";
    return producer == kInitializer ? "an initializer" : describe(graph_.nodes[producer]);
  }

  void read_inputs(Node& node) {
    for (const std::string& input : node.inputs) {
      if (!input.empty() && !read(input)) fail("{}: nothing defines its input {}", describe(node), quote(input));
    }
    for (const Attribute& attribute : node.attributes) {
      if (const Graph* body = subgraph(attribute)) {
        // The reader has just made it, and nothing shares it yet.
        Scope(const_cast<Graph&>(*body), this).check_and_sort();
      }
    }
    dependencies_.starts.push_back(dependencies_.producers.size());
  }

  /// Notes that the current node of the graph that defines `name` reads it. False if none does.
  bool read(std::string_view name) {
    const auto found = producers_.find(name);
    if (found == producers_.end()) return outer_ != nullptr && outer_->read(name);
    if (found->second < kInitializer) {
      dependencies_.producers.push_back(found->second);
      if (found->second >= dependencies_.starts.size() - 1) dependencies_.sorted = false;
    }
    return true;
  }

  Graph& graph_;
  Scope* outer_;
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<std::string_view, std::size_t> producers_{&arena_};
  Dependencies dependencies_;
};

}  // namespace

void check_and_sort(Graph& graph) { Scope(graph, nullptr).check_and_sort(); }

}  // namespace onnx2ir::frontend
