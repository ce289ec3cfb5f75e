#pragma once

#include <functional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "frontends/onnx/model.hpp"
#include "ir/builder.hpp"
#include "mapping/import.hpp"

namespace onnx2ir::mapping {

/// Maps the nodes of one ONNX graph, keeping track of the value that each name stands for.
class Scope {
 public:
  /// What all scopes of one import have in common.
  struct Shared {
    const ImportOptions& options;
    Diagnostics& diagnostics;
    std::string_view producer;
    /// Whether OnnxNode::decide may answer. What is built then need not hold for every input of the model.
    bool settles_ranks = false;
    /// How many mappings have thrown.
    std::size_t failures = 0;
    /// How many trials are under way, one inside another. Their layers are thrown away.
    std::size_t trials = 0;
    /// How many trials have been started inside the outermost.
    std::size_t nested_trials = 0;
    std::unordered_map<const frontend::Graph*, std::size_t> visits;
  };

  Scope(Builder& builder, const frontend::Graph& source, Shared& shared);

  /// For a subgraph. It sees no outer name that is not bound again.
  Scope nested(Builder& builder, const frontend::Graph& source);

  /// `name` must outlive the scope.
  void bind(std::string_view name, Value value) { bindings_[name] = {value, nullptr}; }
  Value value(std::string_view name);
  const frontend::ValueInfo* declared(std::string_view name);
  std::string_view producer() const { return shared_.producer; }
  void warn(Problem warning);
  /// See OnnxNode::decide.
  bool decide(Value condition);

  /// Returns the graph's outputs.
  Values map_nodes();

 private:
  struct Binding {
    Value value;
    /// Set until a layer stands for the initializer for good.
    const frontend::Initializer* initializer = nullptr;
  };
  using Names = std::vector<std::string_view>;
  class Trial;
  struct Verdict;

  // scope.cpp: one node

  void map_node(const frontend::Node& node);
  /// Returns nothing if the node cannot be mapped, and adds the reasons unless they lie with an earlier node.
  Values try_mapping(const frontend::Node& node, const Values& inputs, std::vector<Problem>& problems);
  /// Fills the gaps in `outputs` with an Unconverted layer's.
  void add_placeholder(const frontend::Node& node, Values inputs, std::vector<Problem> problems, Values& outputs);
  TensorType placeholder_type(std::string_view name);
  /// Of the last `count` layers, erases those that neither `outputs` nor another layer needs.
  void erase_temporaries(std::size_t count, const Values& outputs);
  void define(std::string_view name, Value value);

  // fork.cpp: nodes whose ranks depend on the run

  /// Goes on from `whole`'s current node with one more answer, in another graph that `fetch` brings values into.
  Scope(Builder& builder, Scope& whole, bool answer, std::function<Value(std::string_view)> fetch);
  /// Maps the next node, and with it those that have to be mapped twice because of it.
  void advance();
  /// Finds out which answers the later nodes allow.
  Verdict weigh();
  void map_both_ways(Value condition, const Verdict& verdict);
  /// Whether a node from `position` on reads the name, or the graph gives it.
  bool is_needed_from(std::size_t position, std::string_view name);
  /// The value, checked at run time against what has been assumed.
  Value result(std::string_view name);

  Builder& builder_;
  const frontend::Graph& source_;
  Shared& shared_;
  /// Only the main graph's names are unique in the model, so only its values are named.
  bool is_main_ = true;
  std::size_t position_ = 0;
  std::unordered_map<std::string_view, Binding> bindings_;
  /// These two are filled on first use.
  std::unordered_map<std::string_view, const frontend::ValueInfo*> declared_;
  std::unordered_map<std::string, std::size_t> last_reader_;

  /// For a subgraph that is mapped in line: the scope of its node, which decides for it.
  Scope* host_ = nullptr;
  /// For a scope that maps only some nodes of the graph: the one that maps the rest.
  Scope* whole_ = nullptr;
  std::function<Value(std::string_view)> fetch_;
  /// For the current node's calls to `decide`, in order.
  std::vector<bool> answers_;
  std::size_t answers_given_ = 0;
  bool is_undecidable_ = false;
  /// A boolean scalar, or null.
  Value assumed_;
};

}  // namespace onnx2ir::mapping
