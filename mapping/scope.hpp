#pragma once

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
  Scope(Builder& builder, const frontend::Graph& source, const ImportOptions& options, Diagnostics& diagnostics);

  /// For a subgraph. It sees no outer name that is not bound again.
  Scope nested(Builder& builder, const frontend::Graph& source) const;

  /// `name` must outlive the scope.
  void bind(std::string_view name, Value value) { bindings_[name] = {value, nullptr}; }
  Value value(std::string_view name);
  const frontend::ValueInfo* declared(std::string_view name);
  void warn(Problem warning);

  /// Returns the graph's outputs.
  Values map_nodes();

 private:
  struct Binding {
    Value value;
    /// Set until a layer stands for the initializer for good.
    const frontend::Initializer* initializer;
  };

  void map_node(const frontend::Node& node);
  /// Returns nothing if the node cannot be mapped, and adds the reasons unless they lie with an earlier node.
  Values try_mapping(const frontend::Node& node, const Values& inputs, std::vector<Problem>& problems);
  /// Fills the gaps in `outputs` with an Unconverted layer's.
  void add_placeholder(const frontend::Node& node, Values inputs, std::vector<Problem> problems, Values& outputs);
  TensorType placeholder_type(std::string_view name);
  /// Of the last `count` layers, erases those that neither `outputs` nor another layer needs.
  void erase_temporaries(std::size_t count, const Values& outputs);

  Builder& builder_;
  const frontend::Graph& source_;
  const ImportOptions& options_;
  Diagnostics& diagnostics_;
  /// Only the main graph's names are unique in the model, so only its values are named.
  bool is_main_ = true;
  std::unordered_map<std::string_view, Binding> bindings_;
  /// Filled on first use.
  std::unordered_map<std::string_view, const frontend::ValueInfo*> declared_;
};

}  // namespace onnx2ir::mapping
