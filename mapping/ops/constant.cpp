// Operators that make a tensor, or pass one on as it is.

#include <array>

#include "ir/layers/slicing.hpp"
#include "mapping/ops/families.hpp"

namespace onnx2ir::mapping {
namespace {

Tensor constant_value(const OnnxNode& node) {
  if (const auto* value = node.find<float>("value_float")) return Tensor::of<float>({}, {*value});
  if (const auto* value = node.find<std::int64_t>("value_int")) return Tensor::of<std::int64_t>({}, {*value});
  if (const auto* list = node.find<std::vector<float>>("value_floats")) return Tensor::of({std::ssize(*list)}, *list);
  if (const auto* list = node.find<Ints>("value_ints")) return Tensor::list(*list);
  if (const auto* tensor = node.find<Tensor>("sparse_value")) return *tensor;
  require(node.find<std::string>("value_string") == nullptr &&
              node.find<std::vector<std::string>>("value_strings") == nullptr,
          "strings are not supported");
  return node.required<Tensor>("value");
}

Values constant(Builder& b, const OnnxNode& node) { return {b.constant(constant_value(node))}; }

Values constant_of_shape(Builder& b, const OnnxNode& node) {
  const Tensor value = node.attribute("value", Tensor::scalar(ElementType::f32, 0));
  require(value.size() == 1, "attribute 'value' has {} elements, but needs one", value.size());
  return {b.broadcast(b.constant(value.reshaped({})), node.input(0))};
}

/// 16-bit floats are counted in f32, unless `stash_type` says otherwise.
Values range(Builder& b, const OnnxNode& node) {
  b.keep_precision();
  const ElementType element = node.input(0).element();
  const ElementType stash = frontend::element_type(node.integer("stash_type", 1));
  const ElementType working = is_float(element) && bit_width(element) == 16 ? stash : element;
  Values bounds{node.input(0), node.input(1), node.optional_input(2) ? node.input(2) : b.scalar(element, 1)};
  for (Value& bound : bounds) bound = b.cast(bound.rank() == 0 ? bound : b.reshape(bound, Ints{}), working);
  return {b.cast(b.emit(Range{}, bounds), element)};
}

Values identity(Builder& /*b*/, const OnnxNode& node) { return {node.input(0)}; }

bool may_be_nonzero(Value value) { return value.constant() == nullptr || value.constant()->double_at(0) != 0; }

bool drops_anything(const OnnxNode& node) {
  node.ignore("seed");
  node.ignore("ratio");
  // Runtimes never honoured the old is_test attribute, and exporters seldom set it.
  node.ignore("is_test");
  const Value ratio = node.optional_input(1);
  const Value training = node.optional_input(2);
  return training && may_be_nonzero(training) && (!ratio || may_be_nonzero(ratio));
}

Values dropout(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  if (drops_anything(node)) {
    node.warn("Dropout is left in training mode; it is removed, as for inference",
              "call model.eval() before exporting");
  }
  if (!node.has_output(1)) return {x};
  return {x, b.filled(node.opset() >= 10 ? ElementType::boolean : x.element(), 1, b.shape_of(x))};
}

/// Counts the powers that x has outgrown.
Value power_of_two_near(Builder& b, const OnnxNode& node, Value x) {
  constexpr int kHighest = 127;
  const auto step = node.choice<double>("round_mode", {{"up", 1 + 0x1p-23}, {"down", 2}, {"nearest", 1.5}});
  std::vector<float> powers;
  std::vector<float> bounds;
  for (int exponent = -kHighest; exponent <= kHighest; ++exponent) {
    powers.push_back(std::ldexp(1.F, exponent));
    if (exponent < kHighest) bounds.push_back(static_cast<float>(std::ldexp(step, exponent)));
  }
  b.keep_precision();
  const Value size = b.apply(Activation::Function::abs, x);
  const Value is_past = b.eltwise(Eltwise::Operation::less_equal, b.floats(bounds), b.unsqueeze(size, {-1}));
  // The first bound is subnormal, and so 0 to some processors.
  const Value count = b.reduce(Reduce::Operation::sum, b.cast(is_past, ElementType::i32), {-1}, false);
  const Value power = b.gather(b.floats(powers), b.select(b.equal(size, 0), 0, count));
  const Value fits =
      node.flag("saturate", true)
          ? b.equal(x, x)
          : b.logical_and(b.less(0, size), b.eltwise(Eltwise::Operation::less_equal, size, powers.back()));
  return b.select(fits, power, std::numeric_limits<double>::quiet_NaN());
}

Value convert(Builder& b, const OnnxNode& node, ElementType to) {
  Value x = node.input(0);
  if (to == ElementType::f8e8m0 && x.element() != to)
    return b.cast(power_of_two_near(b, node, b.cast(x, ElementType::f32)), to);
  node.ignore("round_mode");
  const bool is_8_bit_float = is_float(to) && bit_width(to) == 8;
  if (node.flag("saturate", true) && is_8_bit_float && x.element() != to) {
    x = b.emit(Clamp{lowest_value(to), highest_value(to)}, {b.cast(x, ElementType::f32)});
  }
  return b.cast(x, to);
}

Values cast_by_name(Builder& b, const OnnxNode& node) {
  using enum ElementType;
  node.required<std::string>("to");
  const auto to = node.choice<ElementType>("to", {{"FLOAT", f32},
                                                  {"DOUBLE", f64},
                                                  {"FLOAT16", f16},
                                                  {"BOOL", boolean},
                                                  {"INT8", i8},
                                                  {"INT16", i16},
                                                  {"INT32", i32},
                                                  {"INT64", i64},
                                                  {"UINT8", u8},
                                                  {"UINT16", u16},
                                                  {"UINT32", u32},
                                                  {"UINT64", u64}});
  return {b.cast(node.input(0), to)};
}

Values cast(Builder& b, const OnnxNode& node) {
  return {convert(b, node, frontend::element_type(node.required<std::int64_t>("to")))};
}

Values cast_like(Builder& b, const OnnxNode& node) { return {convert(b, node, node.input(1).element())}; }

}  // namespace

std::span<const Row> constant_rows() {
  static constexpr std::array kRows{
      Row{"Cast", {1, 5}, cast_by_name, "Cast"},
      Row{"Cast", {6}, cast, "Cast"},
      Row{"CastLike", {15}, cast_like, "Cast"},
      Row{"Constant", {1}, constant, "Constant"},
      Row{"ConstantOfShape", {9}, constant_of_shape, "Broadcast, or a constant"},
      Row{"Dropout", {1}, dropout, kNoLayer},
      Row{"Identity", {1}, identity, kNoLayer},
      Row{"Range", {11}, range, "Range, or a constant"},
      Row{"com.microsoft.Range", {1}, range, "Range, or a constant"},
      Row{"MemcpyFromHost", {1}, identity, kNoLayer},
      Row{"MemcpyToHost", {1}, identity, kNoLayer},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
