#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "ir/tensor.hpp"

/// An ONNX model as plain data: checked, sorted, its functions inlined, its large tensors views into the file.
namespace onnx2ir::frontend {

struct Graph;

/// Valid ONNX that the IR cannot hold, such as a string tensor. It is an error only if something needs it.
struct Unsupported {
  std::string what;  ///< "a string tensor"
};

struct Attribute {
  std::string name;
  std::variant<Unsupported, std::int64_t, float, std::string, Tensor, std::shared_ptr<const Graph>, Ints,
               std::vector<float>, std::vector<std::string>>
      value;
};

struct Node {
  std::string name;
  std::string op_type;
  /// Empty for the default domain, however the file spells it.
  std::string domain;
  /// The version of `domain` that applies to this node.
  std::int64_t opset = 0;
  /// An empty name is an omitted input or output.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<Attribute> attributes;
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
};

struct Initializer {
  std::string name;
  /// Sparse ones are made dense.
  std::variant<Unsupported, Tensor> value;
};

struct Graph {
  std::string name;
  /// In the main graph, without those that have an initializer.
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  /// Notes on inner values, which are often stale.
  std::vector<ValueInfo> value_info;
  std::vector<Initializer> initializers;
  /// Each comes after the nodes whose outputs it or its subgraphs read. Every name is defined exactly once per graph.
  std::vector<Node> nodes;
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
};

/// The names that `graph` and its subgraphs read from enclosing graphs, in order of first use.
std::vector<std::string> captured_names(const Graph& graph);

/// The element type for a TensorProto.DataType number; throws, naming the type, if the IR has none.
ElementType element_type(std::int64_t onnx_type);

}  // namespace onnx2ir::frontend
