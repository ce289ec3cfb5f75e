#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <type_traits>

#include "ir/graph.hpp"
#include "ir/layers/elementwise.hpp"
#include "ir/layers/reduce.hpp"

namespace onnx2ir {

/// Computes layers on constants for a Builder. The IR itself has no kernels.
class ConstantEvaluator {
 public:
  ConstantEvaluator() = default;
  ConstantEvaluator(const ConstantEvaluator&) = delete;
  ConstantEvaluator& operator=(const ConstantEvaluator&) = delete;
  virtual ~ConstantEvaluator() = default;

  /// The outputs of a layer whose inputs are all constant, or nothing if it is to stay a layer for now.
  virtual std::optional<Tensors> fold(const Op& op, const Values& inputs, const Types& outputs) = 0;
  /// Asked once for each layer whose outputs are known: whether constants take its place.
  virtual bool replace_with_constants() = 0;
};

/// A value, or a number that takes the element type of the value beside it.
class ValueOrNumber {
 public:
  ValueOrNumber(Value value) : value_(value) {}  // NOLINT(*-explicit-constructor)
  template <class Number>
    requires std::is_arithmetic_v<Number>
  ValueOrNumber(Number number) : number_(static_cast<double>(number)) {}  // NOLINT(*-explicit-constructor)

 private:
  friend class Builder;

  Value value_;
  double number_ = 0;
};

/// Adds layers to a graph, checking them and inferring their types at once.
///
/// Size arithmetic needs no separate code for static and dynamic models: `dim` and `shape_of` give constants where
/// they can, and layers on small constants fold as they are added.
class Builder {
 public:
  /// As the end of a slice.
  static constexpr std::int64_t kToTheEnd = std::numeric_limits<std::int64_t>::max();

  /// Appends to `graph`. Without an evaluator only shape arithmetic is worked out, and no layer is replaced.
  explicit Builder(Graph& graph, ConstantEvaluator* evaluator = nullptr)
      : graph_(&graph), evaluator_(evaluator), position_(graph.end()) {}

  Graph& graph() const { return *graph_; }
  /// A builder like this one, for a body.
  Builder nested(Graph& body) const;
  void insert_before(Graph::Position position) { position_ = position; }
  /// The name that new layers get.
  void set_name(std::string name) { name_ = std::move(name); }
  /// The node that new layers come from.
  void set_origin(Origin origin) { origin_ = std::move(origin); }
  /// Whether new layers are precise. It holds until the next node is mapped, or the next rewrite is tried.
  void keep_precision(bool keeps = true) { is_precise_ = keeps; }

  Values emit_all(Op op, Values inputs);
  /// Returns the first output.
  Value emit(Op op, Values inputs) { return emit_all(std::move(op), std::move(inputs)).at(0); }

  // Constants

  Value constant(Tensor tensor);
  Value scalar(ElementType element, double value) { return constant(Tensor::scalar(element, value)); }
  /// An i64 list.
  Value list(const Ints& values) { return constant(Tensor::list(values)); }
  /// An f32 list.
  Value floats(const std::vector<float>& values) { return constant(Tensor::of({std::ssize(values)}, values)); }
  /// `value`, broadcast to `shape`.
  Value filled(ElementType element, double value, Value shape) { return broadcast(scalar(element, value), shape); }
  /// The i64 numbers from 0 up to, but not including, the one in `count`.
  Value iota(Value count);

  // Elementwise layers

  Value eltwise(Eltwise::Operation operation, ValueOrNumber a, ValueOrNumber b);
  Value add(ValueOrNumber a, ValueOrNumber b) { return eltwise(Eltwise::Operation::sum, a, b); }
  Value sub(ValueOrNumber a, ValueOrNumber b) { return eltwise(Eltwise::Operation::sub, a, b); }
  Value mul(ValueOrNumber a, ValueOrNumber b) { return eltwise(Eltwise::Operation::mul, a, b); }
  Value div(ValueOrNumber a, ValueOrNumber b) { return eltwise(Eltwise::Operation::div, a, b); }
  Value pow(ValueOrNumber a, ValueOrNumber b) { return eltwise(Eltwise::Operation::pow, a, b); }
  Value max(ValueOrNumber a, ValueOrNumber b) { return eltwise(Eltwise::Operation::max, a, b); }
  Value min(ValueOrNumber a, ValueOrNumber b) { return eltwise(Eltwise::Operation::min, a, b); }
  Value equal(ValueOrNumber a, ValueOrNumber b) { return eltwise(Eltwise::Operation::equal, a, b); }
  Value less(ValueOrNumber a, ValueOrNumber b) { return eltwise(Eltwise::Operation::less, a, b); }
  Value logical_and(Value a, Value b) { return eltwise(Eltwise::Operation::logical_and, a, b); }
  Value logical_or(Value a, Value b) { return eltwise(Eltwise::Operation::logical_or, a, b); }
  Value apply(Activation::Function function, Value x) { return emit(Activation{function}, {x}); }
  Value logical_not(Value x) { return apply(Activation::Function::logical_not, x); }
  Value sqrt(Value x) { return apply(Activation::Function::sqrt, x); }
  Value select(Value condition, ValueOrNumber then, ValueOrNumber otherwise);
  /// Adds nothing if x has that type already.
  Value cast(Value x, ElementType to);

  // Sizes, as i64 lists

  Value shape_of(Value x);
  Value dims(Value x, const Ints& axes);
  /// A list of one.
  Value dim(Value x, std::int64_t axis) { return dims(x, {axis}); }
  /// A list of one: the product of the sizes on `axes`.
  Value dim_product(Value x, const Ints& axes);

  // Moving elements. Axes may be negative.

  /// -1 stands for what remains, and 0 for 0.
  Value reshape(Value x, Value shape);
  Value reshape(Value x, const Ints& shape) { return reshape(x, list(shape)); }
  /// A matrix whose rows are the axes before `axis`.
  Value flatten(Value x, std::size_t axis);
  Value squeeze(Value x, const Ints& axes);
  Value unsqueeze(Value x, const Ints& axes);
  /// A list [C], shaped to broadcast along `axis` of a tensor of rank `rank`.
  Value along_axis(Value list, std::size_t axis, std::size_t rank);
  Value permute(Value x, Ints order);
  Value swap_axes(Value x, std::int64_t first, std::int64_t second);
  Value broadcast(Value x, Value shape);
  Value concat(Values pieces, std::int64_t axis = 0);
  Values split(Value x, std::int64_t axis, const Ints& sizes);
  Value slice(Value x, std::int64_t axis, std::int64_t start, std::int64_t end, std::int64_t step = 1);
  Value slice(Value x, std::int64_t axis, Value start, Value end, std::int64_t step = 1);
  Value gather(Value x, Value indices, std::int64_t axis = 0);
  /// With a constant value.
  Value pad(Value x, const Ints& begin, const Ints& end, double value = 0);

  Value reduce(Reduce::Operation operation, Value x, const Ints& axes, bool keep_dims = true);
  Value matmul(Value a, Value b, bool transpose_a = false, bool transpose_b = false);

 private:
  Value typed_like(const ValueOrNumber& operand, const ValueOrNumber& other);

  Graph* graph_;
  ConstantEvaluator* evaluator_;
  Graph::Position position_;
  std::string name_;
  Origin origin_;
  bool is_precise_ = false;
};

}  // namespace onnx2ir
