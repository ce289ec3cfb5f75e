#include "converter/targets/classic/classic_builder.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "ir/xml/classic/read_classic.hpp"

namespace onnx2ir::classic {
namespace {

Ints with_rank(Ints shape, std::size_t rank, std::int64_t filler = 1) {
  shape.insert(shape.begin(), rank - shape.size(), filler);
  return shape;
}

/// Joins neighbouring axes along which both operands of an Eltwise broadcast alike.
void merge_axes(Ints& a, Ints& b) {
  for (std::size_t axis = a.size() - 1; axis > 0; --axis) {
    const bool idle = (a[axis] == 1 && b[axis] == 1) || (a[axis - 1] == 1 && b[axis - 1] == 1);
    if (!idle && ((a[axis] == 1) != (a[axis - 1] == 1) || (b[axis] == 1) != (b[axis - 1] == 1))) continue;
    for (Ints* shape : {&a, &b}) {
      (*shape)[axis - 1] *= (*shape)[axis];
      shape->erase(shape->begin() + static_cast<std::ptrdiff_t>(axis));
    }
  }
}

Ints elementwise_shape(const Ints& shape) {
  return shape.empty() || shape.size() > kMostAxes ? Ints{1, element_count(shape)} : shape;
}

void check_shape(const Shape& shape) {
  require(shape.element_count() != 0, "IR v7 cannot hold an empty tensor, here of shape {}", shape);
  for (const Dim& size : shape) {
    require(size.value() <= std::numeric_limits<std::int32_t>::max(), "shape {} is too large for IR v7", shape);
  }
}

}  // namespace

Ints around(const Ints& shape, std::size_t axis) {
  const std::span sizes(shape);
  return {1, element_count(sizes.first(axis)), shape[axis], element_count(sizes.subspan(axis + 1))};
}

bool is_of_type(const Layer& layer, std::string_view type) {
  const auto* classic = layer.as<ClassicLayer>();
  return classic != nullptr && classic->type == type;
}

const Tensor* repeated_blob(const Layer& layer) {
  const Layer* source = &layer;
  while (is_of_type(*source, "Tile") || is_of_type(*source, "Reshape")) source = &source->input(0).producer();
  return is_of_type(*source, "Const") ? &source->as<ClassicLayer>()->blobs.front().tensor : nullptr;
}

void ClassicBuilder::choose_storage(const Values& sources) {
  stores_fp16_ = fp16_ != nullptr && std::ranges::none_of(sources, [this](Value one) { return fp16_->keeps(one); });
}

void ClassicBuilder::erase_dead_layers() {
  const_layers_.clear();
  as_f32_.clear();
  graph().erase_dead_layers();
}

Tensor ClassicBuilder::stored(const Tensor& tensor) {
  if (!is_float(tensor.element()) || tensor.element() == (stores_fp16_ ? ElementType::f16 : ElementType::f32))
    return tensor;
  if (stores_fp16_) return fp16_->rounded(tensor);
  auto [entry, is_new] = as_f32_.try_emplace(tensor.storage().get());
  if (is_new) entry->second = *builder_.cast(builder_.constant(tensor), ElementType::f32).constant();
  return entry->second.reshaped(tensor.shape());
}

Values ClassicBuilder::add_all(ClassicLayer layer, Values inputs) {
  std::erase_if(layer.attributes, [](const xml::Attribute& attribute) { return attribute.text.empty(); });
  if (inputs.empty() || !std::ranges::all_of(inputs, &Value::constant))
    return emit(std::move(layer), std::move(inputs));
  // The engine would compute such a layer as it loads, which it cannot do for most types, and does wrongly for others.
  const Values results = xml::read_back(builder_, layer, std::move(inputs));
  require(std::ranges::all_of(results, &Value::constant), "a constant is too large for IR v7");
  return results;
}

Values ClassicBuilder::emit(ClassicLayer layer, Values inputs) {
  for (Value& input : inputs) input = placed(input);
  for (const TensorType& type : layer.outputs) check_shape(*type.shape);
  for (auto& [name, tensor] : layer.blobs) {
    check_shape(Shape(tensor.shape()));
    tensor = stored(tensor);
  }
  for (const xml::Attribute& attribute : layer.attributes) {
    require(!attribute.text.ends_with("nan"), "IR v7 cannot hold NaN as attribute '{}'", attribute.name);
  }
  builder_.set_name(name_ + '/' + layer.type);
  return builder_.emit_all(std::move(layer), std::move(inputs));
}

Value ClassicBuilder::add(std::string type, Attributes attributes, Values inputs, const Ints& shape, Blobs blobs) {
  Types outputs{{inputs.front().element(), Shape(shape)}};
  return add_all({std::move(type), std::move(attributes), std::move(blobs), std::move(outputs)}, std::move(inputs))
      .front();
}

Value ClassicBuilder::unary(std::string type, Attributes attributes, Value x) {
  const Ints shape = sizes_of(x);
  const Ints working = elementwise_shape(shape);
  return reshape(add(std::move(type), std::move(attributes), {reshape(x, working)}, working), shape);
}

Value ClassicBuilder::add_const(const Tensor& tensor) {
  return add_all({"Const", {}, {{"custom", tensor}}, {tensor.type()}}, {}).front();
}

Value ClassicBuilder::placed(Value x) {
  if (x.constant() == nullptr) return x;
  if (!const_layers_.contains(x)) const_layers_.emplace(x, add_const(*x.constant()));
  return const_layers_.at(x);
}

Value ClassicBuilder::list(const Ints& values) {
  return builder_.constant(Tensor::from_ints(ElementType::i32, {std::ssize(values)}, values));
}

Value ClassicBuilder::add_reshape(Value x, const Ints& shape) { return add("Reshape", {{"dim", shape}}, {x}, shape); }

Value ClassicBuilder::copy(Value x) {
  return x.constant() != nullptr ? add_const(*x.constant()) : add_reshape(x, sizes_of(x));
}

Value ClassicBuilder::convert(Value x, ElementType to) {
  if (x.element() == to || x.constant() != nullptr) return builder_.cast(x, to);
  // There is no layer for this before 2020, but the engine converts between ports whose precisions differ.
  const Ints shape = sizes_of(x);
  const Ints working = elementwise_shape(shape);
  const ClassicLayer layer{"Power", {{"power", 1}, {"scale", 1}, {"shift", 0}}, {}, {{to, Shape(working)}}};
  return reshape(add_all(layer, {reshape(x, working)}).front(), shape);
}

Value ClassicBuilder::power(Value x, float exponent, float scale, float shift) {
  return unary("Power", {{"power", exponent}, {"scale", scale}, {"shift", shift}}, convert(x, ElementType::f32));
}

Value ClassicBuilder::eltwise(std::string_view operation, Value a, Value b) {
  const Ints shape = onnx2ir::broadcast(a.shape(), b.shape()).to_ints();
  Ints left = with_rank(sizes_of(a), std::max<std::size_t>(shape.size(), 1));
  Ints right = with_rank(sizes_of(b), left.size());
  if (left.size() > kMostAxes) merge_axes(left, right);
  if (left.size() > kMostAxes) return eltwise(operation, broadcast(a, shape), broadcast(b, shape));
  const Ints working = onnx2ir::broadcast(Shape(left), Shape(right)).to_ints();
  return reshape(add("Eltwise", {{"operation", operation}}, {reshape(a, left), reshape(b, right)}, working), shape);
}

Value ClassicBuilder::eltwise(std::string_view operation, Value a, double b) {
  return eltwise(operation, a, builder_.scalar(a.element(), b));
}

Value ClassicBuilder::reshape(Value x, const Ints& shape) {
  if (x.shape() == Shape(shape)) return x;
  if (x.constant() != nullptr) return builder_.constant(x.constant()->reshaped(shape));
  return is_made_by(x, "Reshape") ? reshape(x.producer().input(0), shape) : add_reshape(x, shape);
}

Value ClassicBuilder::permute(Value x, const Ints& order) {
  Ints shape;
  Ints moved;
  for (const std::int64_t axis : order) {
    shape.push_back(x.dim(axis).value());
    if (shape.back() != 1) moved.push_back(axis);
  }
  if (std::ranges::is_sorted(moved)) return reshape(x, shape);
  return x.constant() != nullptr ? builder_.permute(x, order) : add("Permute", {{"order", order}}, {x}, shape);
}

Value ClassicBuilder::tile(Value x, const Ints& repeats) {
  Ints shape = sizes_of(x);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (repeats[axis] == 1) continue;
    const bool fits = shape.size() <= kMostAxes;
    Ints working = fits ? shape : around(shape, axis);
    const std::size_t place = fits ? axis : 2;
    x = reshape(x, working);
    // Repeating a constant is left to the engine, to keep the file small. It does that right if nothing else reads it.
    if (x.constant() != nullptr) x = copy(x);
    working[place] = shape[axis] = checked_multiply(shape[axis], repeats[axis]);
    x = add("Tile", {{"axis", place}, {"tiles", repeats[axis]}}, {x}, working);
  }
  return reshape(x, shape);
}

Value ClassicBuilder::broadcast(Value x, const Ints& shape) {
  const Ints aligned = with_rank(sizes_of(x), shape.size());
  Ints repeats(shape.size());
  std::ranges::transform(aligned, shape, repeats.begin(), [](auto from, auto to) { return from == to ? 1 : to; });
  return tile(reshape(x, aligned), repeats);
}

Value ClassicBuilder::crop(Value x, const Ints& offsets, const Ints& shape) {
  const Ints whole = sizes_of(x);
  Ints axes = index_range(0, shape.size());
  std::erase_if(axes, [&](std::int64_t axis) { return shape[axis] == whole[axis]; });
  if (axes.empty()) return x;
  if (shape.size() > kMostAxes) {
    const auto axis = static_cast<std::size_t>(axes.front());
    Ints part = whole;
    Ints rest = offsets;
    part[axis] = shape[axis];
    const Ints first{0, 0, std::exchange(rest[axis], 0), 0};
    return crop(reshape(crop(reshape(x, around(whole, axis)), first, around(part, axis)), part), rest, shape);
  }
  // The CPU crops ranks 2, 4 and 5 only.
  if (shape.size() == 1 || shape.size() == 3) {
    return reshape(crop(reshape(x, with_rank(whole, 4)), with_rank(offsets, 4, 0), with_rank(shape, 4)), shape);
  }
  Ints starts;
  Ints sizes;
  for (const std::int64_t axis : axes) {
    starts.push_back(offsets[axis]);
    sizes.push_back(shape[axis]);
  }
  return add("Crop", {{"axis", axes}, {"offset", starts}, {"dim", sizes}}, {x}, shape);
}

Value ClassicBuilder::concat(const Values& pieces, std::size_t axis) {
  if (pieces.size() == 1) return pieces.front();
  Ints shape = sizes_of(pieces.front());
  const bool fits = shape.size() <= kMostAxes;
  Values inputs;
  shape[axis] = 0;
  for (const Value piece : pieces) {
    shape[axis] += piece.shape()[axis].value();
    inputs.push_back(fits ? piece : reshape(piece, around(sizes_of(piece), axis)));
  }
  return reshape(add("Concat", {{"axis", fits ? axis : 2}}, std::move(inputs), fits ? shape : around(shape, axis)),
                 shape);
}

Value ClassicBuilder::gather(Value x, Value indices, std::size_t axis) {
  Ints shape = sizes_of(x);
  const auto place = shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(axis));
  const Ints inserted = sizes_of(indices);
  shape.insert(place, inserted.begin(), inserted.end());
  if (inserted.empty()) return reshape(gather(x, reshape(indices, {1}), axis), shape);
  return add("Gather", {{"axis", axis}}, {x, indices}, shape);
}

Value ClassicBuilder::pad(Value x, const Ints& begin, const Ints& end, std::string_view mode, float value) {
  Ints shape = sizes_of(x);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) shape[axis] += begin[axis] + end[axis];
  if (Shape(shape) == x.shape()) return x;
  Attributes attributes{{"pads_begin", begin}, {"pads_end", end}, {"pad_mode", mode}};
  if (mode == "constant") attributes.emplace_back("pad_value", value);
  return add("Pad", std::move(attributes), {x}, shape);
}

}  // namespace onnx2ir::classic
