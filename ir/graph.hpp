#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ir/given_sizes.hpp"
#include "ir/op.hpp"
#include "ir/problem.hpp"

namespace onnx2ir {

class Layer;

/// One input slot that reads a value.
struct Use {
  Layer* layer;
  std::size_t input;
};

/// A handle to one output of one layer. A default one stands for an omitted input.
class Value {
 public:
  Value() = default;

  explicit operator bool() const { return port_ != nullptr; }
  friend bool operator==(Value, Value) = default;

  const Facts& facts() const { return *port().facts; }
  const TensorType& type() const { return facts().type; }
  ElementType element() const { return type().element; }
  /// These three throw if the rank is unknown.
  const Shape& shape() const { return facts().shape(); }
  std::size_t rank() const { return shape().size(); }
  const Dim& dim(std::int64_t axis) const { return shape()[normalize_axis(axis, rank())]; }
  /// Null unless the value is known at conversion.
  const Tensor* constant() const {
    const std::optional<Tensor>& constant = facts().constant;
    return constant ? &*constant : nullptr;
  }

  Layer& producer() const { return *port().producer; }
  /// Which of the producer's outputs this is.
  std::size_t index() const;
  /// The producer's attributes if it is an `L`, else null.
  template <LayerType L>
  const L* made_by() const;

  /// A graph output counts as a use.
  std::span<const Use> uses() const { return port().uses; }
  bool has_one_use() const { return uses().size() == 1; }

  /// The tensor's name in the source model; empty for values that conversion made up.
  const std::string& name() const { return port().name; }
  /// The names of further tensors in the source model that have turned out to be this one.
  const std::vector<std::string>& aliases() const { return port().aliases; }
  /// Takes the place of all its names.
  void set_name(std::string name) const;
  void add_name(std::string name) const;
  void add_names_of(Value other) const;
  /// Records a better description of the same value. Consumers keep the types that they have. References into the
  /// old description end here.
  void refine(Facts facts) const;

  struct Hash {
    std::size_t operator()(Value value) const { return std::hash<const void*>{}(value.port_); }
  };

 private:
  friend class Graph;
  friend class Layer;

  struct Port {
    /// Most layers give the type that they take, and then share it.
    std::shared_ptr<const Facts> facts;
    Layer* producer = nullptr;
    std::vector<Use> uses;
    std::string name;
    std::vector<std::string> aliases;
  };

  explicit Value(Port* port) : port_(port) {}
  Port& port() const {
    require(port_ != nullptr, "a required input is missing");
    return *port_;
  }

  Port* port_ = nullptr;
};

using Values = std::vector<Value>;

/// The ONNX node that a layer came from, as a Problem names it.
struct SourceNode {
  std::string name;
  std::string op;
};
/// Null for a layer that no node stands behind, as in a graph that was read from an IR.
using Origin = std::shared_ptr<const SourceNode>;

class Layer {
 public:
  Layer(Op op, std::string name) : op_(std::move(op)), name_(std::move(name)) {}
  Layer(const Layer&) = delete;
  Layer& operator=(const Layer&) = delete;
  ~Layer() = default;

  const Op& op() const { return op_; }
  template <LayerType L>
  const L* as() const {
    return op_.as<L>();
  }
  /// Whether it is of one of these types.
  template <LayerType... L>
  bool is() const {
    return op_.is<L...>();
  }
  Traits traits() const { return op_.traits(); }

  /// The source node's name, which need not be unique. Input and Output layers bear the name that users see.
  const std::string& name() const { return name_; }
  void set_name(std::string name) { name_ = std::move(name); }

  const Origin& origin() const { return origin_; }
  void set_origin(Origin origin) { origin_ = std::move(origin); }
  /// Whether it needs f32 even where the runtime computes in 16 bits, as arithmetic on positions does.
  bool is_precise() const { return is_precise_; }
  void set_precise(bool is_precise) { is_precise_ = is_precise; }
  /// For a layer that a bias has been fused into, the name of the tensor that it gave before.
  std::string unbiased_name() const;
  void set_unbiased_name(std::string name);

  const Values& inputs() const { return inputs_; }
  Value input(std::size_t index) const { return inputs_.at(index); }
  /// A null value if there are not that many inputs.
  Value optional_input(std::size_t index) const { return index < inputs_.size() ? inputs_[index] : Value(); }
  std::size_t output_count() const { return ports_.size(); }
  Value output(std::size_t index = 0) const { return Value(&ports_.at(index)); }
  Values outputs() const;

  /// Whether the graph needs it: it has a consumer or an effect, or is an input or output.
  bool is_live() const;

 private:
  friend class Graph;
  friend class Value;

  // What every walk over the graph reads comes first, next to the list's own links.
  Op op_;
  mutable std::vector<Value::Port> ports_;
  Values inputs_;
  std::string name_;
  std::unique_ptr<std::string> unbiased_name_;
  Origin origin_;
  bool is_precise_ = false;
  /// Where each input slot stands in its value's list of uses, so that it can leave in constant time.
  std::vector<std::size_t> use_positions_;
  std::list<Layer>::iterator position_;
};

/// A problem with the node that the layer came from, or else with the layer itself.
Problem problem_at(const Layer& layer, std::string cause, std::string remedy = {});
/// "node 'conv1' (Conv-11)", or else "layer 'conv1' (Convolution)".
std::string describe(const Layer& layer);

template <LayerType L>
const L* Value::made_by() const {
  return producer().as<L>();
}

/// Layers in an order in which they can run. A nested graph is closed: all that it reads is among its inputs.
/// Layers are added through a Builder.
class Graph {
 public:
  using Position = std::list<Layer>::iterator;
  using Metadata = std::vector<std::pair<std::string, std::string>>;

  /// An entry of the file's <rt_info>.
  struct Info {
    std::vector<std::string> path;
    std::string value;
  };

  std::string name;
  /// The model's own notes, such as its author and its class labels.
  Metadata metadata;
  /// Settings that the runtime is to load it with.
  Metadata runtime_options;
  /// How it was converted.
  Metadata conversion;
  /// The rest of <rt_info>. Entries that begin with the same path follow each other.
  std::vector<Info> other_info;
  /// Whether the runtime may round the floats that meet quantised weights to 8 bits, which is faster.
  bool may_round_activations = false;
  /// What the file says of sizes that the layers leave open, so that the loaded model can be given others.
  GivenSizes given_sizes;

  Graph() = default;
  Graph(Graph&&) = default;
  Graph& operator=(Graph&&) = default;
  ~Graph() = default;

  /// Appends to the inputs. The layer goes first, so that every other layer may read it.
  Value add_input(std::string input_name, TensorType type);
  void add_output(std::string output_name, Value value);
  /// The Input and Output layers, in the order that users see.
  const std::vector<Layer*>& inputs() const { return inputs_; }
  const std::vector<Layer*>& outputs() const { return outputs_; }
  /// The input must have no uses.
  void remove_input(std::size_t index);
  void remove_output(std::size_t index);

  std::size_t size() const { return layers_.size(); }
  Position begin() { return layers_.begin(); }
  Position end() { return layers_.end(); }
  auto begin() const { return layers_.begin(); }
  auto end() const { return layers_.end(); }
  static Position position_of(const Layer& layer) { return layer.position_; }

  Layer& insert(Position before, Op op, std::string layer_name, Values inputs, std::vector<Facts> outputs);
  /// Gives a layer other attributes that leave its outputs as they are.
  static void set_op(Layer& layer, Op op) { layer.op_ = std::move(op); }
  static void set_input(Layer& layer, std::size_t index, Value value);
  static void replace_uses(Value from, Value to);

  /// The layer must have no consumers. Returns the position after it.
  Position erase(Layer& layer);
  /// Erases the layer if it is dead, and then whatever only it needed.
  void erase_if_dead(Layer& layer);
  /// Erases every dead layer, in bodies too, and returns how many of them were not constants.
  std::size_t erase_dead_layers();

 private:
  static std::shared_ptr<const Facts> shared_facts(Facts facts, const Values& inputs);
  static void link(Layer& layer, std::size_t input);
  static void unlink(Layer& layer, std::size_t input);

  std::list<Layer> layers_;
  std::vector<Layer*> inputs_;
  std::vector<Layer*> outputs_;
};

/// Calls `visit` on every layer, and after it on the layers of its bodies.
template <class Visit>
void for_each_layer(const Graph& graph, const Visit& visit) {
  for (const Layer& layer : graph) {
    visit(layer);
    for (const Graph* body : layer.op().bodies()) for_each_layer(*body, visit);
  }
}

}  // namespace onnx2ir
