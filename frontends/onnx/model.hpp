#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "ir/problem.hpp"
#include "ir/tensor.hpp"

/// An ONNX model as plain data: checked, sorted, its functions inlined, its large tensors views into the file.
///
/// Each part remembers the bytes that it was read from as `encoded`, so that `save_model` can keep the fields that are
/// not modelled here. A part that is new, or whose value has been replaced, has none.
namespace onnx2ir::frontend {

struct Graph;
/// These two let an IR be cut and reshaped as an ONNX model is. The mapping defines them.
struct IrLayer;
struct IrModel;

/// Valid ONNX that the IR cannot hold, such as a string tensor. It is an error only if something needs it.
struct Unsupported {
  std::string what;  ///< "a string tensor"
  /// The elements, if it is a list of strings.
  std::vector<std::string> list;
};

struct Attribute {
  std::string name;
  std::variant<Unsupported, std::int64_t, float, std::string, Tensor, std::shared_ptr<const Graph>, Ints,
               std::vector<float>, std::vector<std::string>>
      value;
  /// In a function's body: the caller's attribute that gives the value.
  std::string reference;
  Bytes encoded;
};

struct Node {
  std::string name;
  /// A call to one overload of a function is "name:overload".
  std::string op_type;
  /// Empty for the default domain, however the file spells it.
  std::string domain;
  /// The version of `domain` that applies to this node.
  std::int64_t opset = 0;
  /// An empty name is an omitted input or output.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<Attribute> attributes;
  Bytes encoded;
  /// Set if the node stands for a layer of an IR.
  const IrLayer* ir_layer = nullptr;
};

/// What the file declares about a value.
struct ValueInfo {
  std::string name;
  /// Of the tensor, or of each tensor in a sequence. Every dynamic dimension is a symbol of its own, whatever it is
  /// called: exporters give one name to sizes that differ, and ONNX Runtime lets them.
  TensorType type;
  /// The file's name for each dimension, or "".
  std::vector<std::string> dim_names;
  bool is_sequence = false;
  bool is_optional = false;
  /// Set, with `type.element` undefined, for a type that the IR cannot hold: "a string tensor".
  std::string unsupported;
  Bytes encoded;
};

struct Initializer {
  std::string name;
  /// Sparse ones are made dense.
  std::variant<Unsupported, Tensor> value;
  Bytes encoded;
  bool is_sparse = false;
};

struct Graph {
  std::string name;
  /// Without those that have an initializer.
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  /// Notes on inner values, which are often stale.
  std::vector<ValueInfo> value_info;
  std::vector<Initializer> initializers;
  /// Each comes after the nodes whose outputs it or its subgraphs read. Every name is defined exactly once per graph.
  std::vector<Node> nodes;
  Bytes encoded;
};

struct Model {
  std::int64_t ir_version = 0;
  std::string producer;
  /// From domain to version.
  std::map<std::string, std::int64_t> opsets;
  std::vector<std::pair<std::string, std::string>> metadata;
  Graph graph;
  /// The model file and its external data files.
  std::vector<std::string> files;
  std::vector<Problem> warnings;
  /// Keeps `encoded` readable in all parts but those inlined from an operator library.
  std::shared_ptr<const Storage> encoded;
  /// Set if the model stands for an IR.
  std::shared_ptr<const IrModel> ir;
};

struct Function {
  std::string domain;
  /// As `Node::op_type` spells a call.
  std::string name;
  /// For the attributes that a call leaves out.
  std::vector<Attribute> defaults;
  /// Its inputs and outputs have names only.
  Graph body;
};

/// A model as its file has it, with functions that are still to be inlined.
struct StoredModel {
  Model model;
  std::vector<Function> functions;
};

/// The names that `graph` and its subgraphs read from enclosing graphs, in order of first use.
std::vector<std::string> captured_names(const Graph& graph);

/// The graph that an attribute holds, or null.
const Graph* subgraph(const Attribute& attribute);

/// The graphs in a node's attributes.
std::vector<const Graph*> subgraphs(const Node& node);

/// Calls `visit` on the graph and on all the graphs within it.
template <class Visit>
void for_each_graph(const Graph& graph, const Visit& visit) {
  visit(graph);
  for (const Node& node : graph.nodes) {
    for (const Graph* body : subgraphs(node)) for_each_graph(*body, visit);
  }
}

/// The names that a node reads, through its subgraphs too.
std::vector<std::string> names_read(const Node& node);

/// By node, whether one of these tensors depends on it.
std::vector<bool> nodes_behind(const Graph& graph, const std::vector<std::string>& tensors);

std::vector<std::string> names_of(const std::vector<ValueInfo>& ports);

/// "node 'conv1' (Conv-11)", for a message. A node without a name goes by its first output.
std::string describe(const Node& node);

/// The element type for a TensorProto.DataType number; throws, naming the type, if the IR has none.
ElementType element_type(std::int64_t number);
/// The other way round.
std::int64_t onnx_type(ElementType element);

}  // namespace onnx2ir::frontend
