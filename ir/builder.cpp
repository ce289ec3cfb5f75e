#include "ir/builder.hpp"

#include <algorithm>

#include "ir/layers/basic.hpp"
#include "ir/layers/gather.hpp"
#include "ir/layers/matrix.hpp"
#include "ir/layers/reshaping.hpp"
#include "ir/layers/slicing.hpp"

namespace onnx2ir {
namespace {

void check_limits(const TensorType& type) {
  if (!type.shape) return;
  require(type.shape->size() <= kMaxRank, "rank {} exceeds the limit of {}", type.shape->size(), kMaxRank);
  type.shape->element_count();  // Throws on overflow.
}

/// Fills in what follows from shapes alone. Elements that nothing explains get symbols of their own.
void track_contents(const Op& op, const Operands& operands, bool is_only_output, Facts& facts) {
  if (!has_tracked_contents(facts.type)) return;
  std::optional<Shape> contents = is_only_output ? op.propagate(operands) : std::nullopt;
  if (!contents) {
    contents = Shape(static_cast<std::size_t>(facts.shape().element_count().value()));
    std::ranges::generate(*contents, Dim::unknown_integer);
  }
  if (contents->is_static()) {
    facts.constant = Tensor::from_ints(facts.type.element, facts.shape().to_ints(), contents->to_ints());
  } else {
    facts.symbolic = std::move(contents);
  }
}

}  // namespace

Builder Builder::nested(Graph& body) const {
  Builder inner(body, evaluator_);
  inner.name_ = name_;
  inner.origin_ = origin_;
  inner.is_precise_ = is_precise_;
  return inner;
}

Values Builder::emit_all(Op op, Values inputs) {
  std::vector<const Facts*> known(inputs.size());
  std::ranges::transform(inputs, known.begin(), [](Value input) { return &input.facts(); });
  const Operands operands(known);
  Types types = op.infer(operands);
  std::ranges::for_each(types, check_limits);

  const bool foldable = evaluator_ != nullptr && !op.traits().opaque;
  std::optional<Tensors> folded;
  if (foldable && std::ranges::all_of(inputs, &Value::constant)) folded = evaluator_->fold(op, inputs, types);
  std::vector<Facts> outputs(types.size());
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    if (folded) {
      outputs[index] = Facts::of(std::move(folded->at(index)));
    } else {
      outputs[index].type = std::move(types[index]);
      track_contents(op, operands, outputs.size() == 1, outputs[index]);
    }
  }

  const auto is_known = [](const Facts& facts) { return facts.constant.has_value(); };
  if (foldable && std::ranges::all_of(outputs, is_known) && evaluator_->replace_with_constants()) {
    Values constants;
    for (Facts& facts : outputs) constants.push_back(constant(std::move(facts.constant).value_or(Tensor())));
    return constants;
  }
  Layer& layer = graph_->insert(position_, std::move(op), name_, std::move(inputs), std::move(outputs));
  layer.set_origin(origin_);
  layer.set_precise(is_precise_);
  return layer.outputs();
}

Value Builder::constant(Tensor tensor) {
  std::vector<Facts> facts;
  facts.push_back(Facts::of(tensor));
  return graph_->insert(position_, Constant{std::move(tensor)}, {}, {}, std::move(facts)).output();
}

Value Builder::iota(Value count) {
  const Value stop = reshape(cast(count, ElementType::i64), Ints{});
  return emit(Range{}, {scalar(ElementType::i64, 0), stop, scalar(ElementType::i64, 1)});
}

Value Builder::typed_like(const ValueOrNumber& operand, const ValueOrNumber& other) {
  return operand.value_ ? operand.value_ : scalar(other.value_.element(), operand.number_);
}

Value Builder::eltwise(Eltwise::Operation operation, ValueOrNumber a, ValueOrNumber b) {
  return emit(Eltwise{operation}, {typed_like(a, b), typed_like(b, a)});
}

Value Builder::select(Value condition, ValueOrNumber then, ValueOrNumber otherwise) {
  return emit(Select{}, {condition, typed_like(then, otherwise), typed_like(otherwise, then)});
}

Value Builder::cast(Value x, ElementType to) { return x.element() == to ? x : emit(Cast{to}, {x}); }

Value Builder::shape_of(Value x) { return x.type().is_static() ? list(x.shape().to_ints()) : emit(ShapeOf{}, {x}); }

Value Builder::dims(Value x, const Ints& axes) {
  Shape sizes;
  Ints places;
  for (const std::int64_t axis : axes) {
    sizes.push_back(x.dim(axis));
    places.push_back(static_cast<std::int64_t>(normalize_axis(axis, x.rank())));
  }
  return sizes.is_static() ? list(sizes.to_ints()) : gather(shape_of(x), list(places));
}

Value Builder::dim_product(Value x, const Ints& axes) {
  const Value sizes = dims(x, axes);
  if (const Tensor* known = sizes.constant()) return list({element_count(known->to_ints())});
  return axes.size() == 1 ? sizes : reduce(Reduce::Operation::prod, sizes, {0});
}

Value Builder::reshape(Value x, Value shape) { return emit(Reshape{}, {x, shape}); }

Value Builder::flatten(Value x, std::size_t axis) {
  const Value rows = dim_product(x, index_range(0, axis));
  return reshape(x, concat({rows, dim_product(x, index_range(axis, x.rank()))}));
}

Value Builder::squeeze(Value x, const Ints& axes) { return axes.empty() ? x : emit(Squeeze{}, {x, list(axes)}); }

Value Builder::unsqueeze(Value x, const Ints& axes) { return axes.empty() ? x : emit(Unsqueeze{}, {x, list(axes)}); }

Value Builder::along_axis(Value list, std::size_t axis, std::size_t rank) {
  Ints others = index_range(0, rank);
  std::erase(others, static_cast<std::int64_t>(axis));
  return unsqueeze(list, others);
}

Value Builder::permute(Value x, Ints order) { return emit(Permute{std::move(order)}, {x}); }

Value Builder::swap_axes(Value x, std::int64_t first, std::int64_t second) {
  Ints order = index_range(0, x.rank());
  std::swap(order[normalize_axis(first, x.rank())], order[normalize_axis(second, x.rank())]);
  return permute(x, std::move(order));
}

Value Builder::broadcast(Value x, Value shape) { return emit(Broadcast{}, {x, shape}); }

Value Builder::concat(Values pieces, std::int64_t axis) {
  require(!pieces.empty(), "needs at least one input");
  const Concat layer{normalize_axis(axis, pieces.front().rank())};
  return pieces.size() == 1 ? pieces.front() : emit(layer, std::move(pieces));
}

Values Builder::split(Value x, std::int64_t axis, const Ints& sizes) {
  return emit_all(Split{normalize_axis(axis, x.rank())}, {x, list(sizes)});
}

Value Builder::slice(Value x, std::int64_t axis, std::int64_t start, std::int64_t end, std::int64_t step) {
  const Value first = list({start});
  return slice(x, axis, first, list({end}), step);
}

Value Builder::slice(Value x, std::int64_t axis, Value start, Value end, std::int64_t step) {
  const auto place = static_cast<std::int64_t>(normalize_axis(axis, x.rank()));
  return emit(Slice{}, {x, start, end, list({step}), list({place})});
}

Value Builder::gather(Value x, Value indices, std::int64_t axis) {
  return emit(Gather{normalize_axis(axis, x.rank())}, {x, indices});
}

Value Builder::pad(Value x, const Ints& begin, const Ints& end, double value) {
  return emit(Pad{}, {x, list(begin), list(end), scalar(x.element(), value)});
}

Value Builder::reduce(Reduce::Operation operation, Value x, const Ints& axes, bool keep_dims) {
  return emit(Reduce{operation, keep_dims}, {x, list(normalize_axes(axes, x.rank()))});
}

Value Builder::matmul(Value a, Value b, bool transpose_a, bool transpose_b) {
  return emit(MatMul{transpose_a, transpose_b}, {a, b});
}

}  // namespace onnx2ir
