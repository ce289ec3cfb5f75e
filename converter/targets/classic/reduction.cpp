// Layers that compute along some axes.

#include <algorithm>
#include <array>
#include <cmath>

#include "converter/targets/classic/translation.hpp"
#include "ir/layers/normalization.hpp"
#include "ir/layers/selection.hpp"

namespace onnx2ir::classic {
namespace {

/// One window over the whole of an image's axes from 2 up to, but not including, `end`.
Value pool_whole(Translation& t, Value x, std::string_view method, std::size_t end) {
  Ints shape = sizes_of(x);
  Ints kernel{1, 1};
  for (std::size_t axis = 2; axis < end; ++axis) std::swap(kernel[axis - 2], shape[axis]);
  return t.add("Pooling",
               {{"kernel", kernel},
                {"strides", Ints{1, 1}},
                {"pads_begin", Ints{0, 0}},
                {"pads_end", Ints{0, 0}},
                {"pool-method", method},
                {"exclude-pad", true},
                {"rounding_type", "floor"}},
               {x}, shape);
}

/// Reshape, Pooling, Reshape for each run of neighbouring axes, which stay with size 1.
Value pooled(Translation& t, Value x, std::string_view method, Ints axes) {
  std::ranges::sort(axes);
  if (method == "max" && x.rank() == 4 && axes == Ints{2, 3}) return pool_whole(t, x, method, 4);
  Ints shape = sizes_of(x);
  for (std::size_t at = 0; at < axes.size();) {
    const auto first = static_cast<std::size_t>(axes[at]);
    std::int64_t count = 1;
    for (std::int64_t axis = axes[at]; at < axes.size() && axes[at] == axis; ++at)
      count *= std::exchange(shape[axis++], 1);
    if (count == 1) continue;
    Ints working = around(shape, first);
    working[2] = count;
    if (first > 0) working[1] /= working[0] = shape[0];
    // The first Reshape is there even where it changes nothing, so that a reduction always looks the same.
    x = pool_whole(t, x.shape() == Shape(working) ? t.copy(x) : t.reshape(x, working), method, 3);
  }
  return t.reshape(x, shape);
}

/// For the layers ReduceSum and ReduceProd, whose axes stay with size 1.
Value reduced(Translation& t, std::string type, Value x, const Ints& axes) {
  Ints shape = sizes_of(x);
  for (const std::int64_t axis : axes) shape[axis] = 1;
  return t.add(std::move(type), {{"keep_dims", true}}, {x, t.list(axes)}, shape);
}

/// The old ReduceMax starts from the smallest positive float, so extremes are pooled as well.
Values reduce(Translation& t, const Layer& layer, const Reduce& op) {
  const Ints axes = normalize_axes(Translation::ints(layer.input(1), "the axes"), layer.input(0).rank());
  const Ints shape = sizes_of(layer.output());
  const ElementType element = layer.output().element();
  const bool is_whole = !is_float(element);
  const IntegerRange result = is_whole ? t.exact_range(layer) : IntegerRange();
  if (is_whole && (op.operation == Reduce::Operation::mean || op.operation == Reduce::Operation::l2 ||
                   !result.fits_f32() || !result.lies_in(IntegerRange::of(element)))) {
    refuse(fmt::format("IR v7 reduces in FP32, where this {} result could differ", element));
  }
  Value x = t.floats(layer.input(0));
  require(x.shape().element_count() != 0, "IR v7 cannot hold an empty tensor");
  if (axes.empty()) return {x};
  const auto count = static_cast<float>((x.shape().element_count() / element_count(shape)).value());
  const auto pool = [&](Value input, std::string_view method) {
    return t.reshape(pooled(t, input, method, axes), shape);
  };
  const auto sum = [&](Value input) {
    return is_whole ? t.reshape(reduced(t, "ReduceSum", input, axes), shape) : t.power(pool(input, "avg"), 1, count);
  };
  switch (op.operation) {
    case Reduce::Operation::mean: return {pool(x, "avg")};
    case Reduce::Operation::sum: return {sum(x)};
    case Reduce::Operation::l1: return {sum(t.unary("Abs", {}, x))};
    case Reduce::Operation::l2: return {t.power(pool(t.power(x, 2), "avg"), 0.5F, count)};
    case Reduce::Operation::prod: return {t.reshape(reduced(t, "ReduceProd", x, axes), shape)};
    case Reduce::Operation::max:
    case Reduce::Operation::logical_or: return {pool(x, "max")};
    default: return {t.power(pool(t.power(x, 1, -1), "max"), 1, -1)};
  }
}

/// Its indices are floats.
Values arg_max(Translation& t, const Layer& layer, const ArgMax& op) {
  if (!t.exact_range(layer).fits_f32()) refuse("the axis is too long for the float indices of IR v7");
  const Value x = t.floats(layer.input(0));
  return {t.add("ArgMax", {{"axis", op.axis}, {"top_k", 1}, {"out_max_val", 0}}, {op.minimum ? t.power(x, 1, -1) : x},
                sizes_of(layer.output()))};
}

/// With one output, the port's precision tells which it is.
Values top_k(Translation& t, const Layer& layer, const TopK& op) {
  const Shape& shape = layer.output().shape();
  const bool gives_values = !layer.output(0).uses().empty();
  const bool gives_indices = !layer.output(1).uses().empty();
  const std::string_view mode = op.smallest ? "min" : "max";
  ClassicLayer result{"TopK", {{"axis", op.axis}, {"mode", mode}, {"sort", "value"}}};
  if (gives_values) result.outputs.push_back({ElementType::f32, shape});
  if (gives_indices) result.outputs.push_back({ElementType::i32, shape});
  const Values found = t.add_all(std::move(result), {t.floats(layer.input(0)), t.list({shape[op.axis].value()})});
  return {gives_values ? found.front() : Value(), gives_indices ? found.back() : Value()};
}

Values softmax(Translation& t, const Layer& layer, const SoftMax& op) {
  const Ints shape = sizes_of(layer.output());
  const bool fits = shape.size() >= 2 && shape.size() <= kMostAxes;
  const std::int64_t axis = fits ? static_cast<std::int64_t>(op.axis) : 2;
  Value x = t.reshape(t.floats(layer.input(0)), fits ? shape : around(shape, op.axis));
  // The old LogSoftmax does not take the maximum off, and overflows.
  if (op.log) x = t.eltwise("sub", x, pooled(t, x, "max", {axis}));
  return {t.reshape(t.add(op.log ? "LogSoftmax" : "SoftMax", {{"axis", axis}}, {x}, sizes_of(x)), shape)};
}

/// The old layer's bias is an integer. Any other is taken out of the root.
Values norm(Translation& t, const Layer& layer, const Norm& op) {
  if (op.bias < 0 || (op.alpha < 0 && op.beta < 0)) refuse("IR v7 cannot normalise with these negative attributes");
  const Ints shape = sizes_of(layer.output());
  const Ints working =
      shape.size() == 4 ? shape : Ints{shape[0], shape[1], element_count(std::span(shape).subspan(2)), 1};
  const float bias = op.bias == 0 ? 1 : op.bias;
  Attributes attributes{{"alpha", op.alpha / bias}, {"beta", op.beta}, {"local-size", op.size}, {"region", "across"}};
  if (op.bias == 0) attributes.emplace_back("k", 0);
  const Value y = t.add("Norm", std::move(attributes), {t.reshape(t.floats(layer.input(0)), working)}, working);
  return {t.reshape(bias == 1 ? y : t.power(y, 1, std::pow(bias, -op.beta)), shape)};
}

/// The old layer normalises each channel of an image, so the axes are moved to the end and made that image.
Values mvn(Translation& t, const Layer& layer, const Mvn& op) {
  const Value x = t.floats(layer.input(0));
  Ints order = index_range(0, x.rank());
  Ints tail = op.axes;
  std::ranges::sort(tail);
  std::erase_if(order, [&tail](std::int64_t axis) { return std::ranges::binary_search(tail, axis); });
  order.insert(order.end(), tail.begin(), tail.end());
  const Value moved = t.permute(x, order);
  const Ints shape = sizes_of(moved);
  const std::int64_t count = element_count(std::span(shape).last(tail.size()));
  const Ints working = shape.size() == 4 && tail.size() == 2 ? shape : Ints{1, element_count(shape) / count, count, 1};
  const Value y = t.add("MVN", {{"across_channels", 0}, {"normalize_variance", 1}, {"eps", op.epsilon}},
                        {t.reshape(moved, working)}, working);
  Ints back(order.size());
  for (std::size_t axis = 0; axis < order.size(); ++axis) back[order[axis]] = static_cast<std::int64_t>(axis);
  return {t.permute(t.reshape(y, shape), back)};
}

}  // namespace

std::span<const Lowering> reduction_lowerings() {
  static constexpr std::array kLowerings{
      lowering<ArgMax, arg_max>(), lowering<Mvn, mvn>(),         lowering<Norm, norm>(),
      lowering<Reduce, reduce>(),  lowering<SoftMax, softmax>(), lowering<TopK, top_k>(),
  };
  return kLowerings;
}

}  // namespace onnx2ir::classic
