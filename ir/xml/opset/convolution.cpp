#include "ir/layers/convolution.hpp"

#include <algorithm>
#include <array>

#include "ir/layers/matrix.hpp"
#include "ir/layers/slicing.hpp"
#include "ir/xml/opset/families.hpp"

namespace onnx2ir::xml {
namespace {

/// In the order of Window::AutoPad, and then two more spellings of `none`.
constexpr auto kAutoPads = std::to_array<std::string_view>({"explicit", "same_upper", "same_lower", "valid", "notset"});

Attributes window_attributes(const Window& window, bool with_dilations) {
  Attributes attributes{{"strides", window.strides},
                        {"pads_begin", window.pads_begin},
                        {"pads_end", window.pads_end},
                        {"auto_pad", kAutoPads.at(static_cast<std::size_t>(window.auto_pad))}};
  if (with_dilations) attributes.emplace_back("dilations", window.dilations);
  return attributes;
}

Window read_window(const NetLayer& source, Ints kernel) {
  Window window = Window::plain(std::move(kernel));
  window.strides = source.integers("strides", window.strides);
  window.dilations = source.integers("dilations", window.dilations);
  const std::size_t auto_pad = choice_index(source, "auto_pad", kAutoPads);
  if (kAutoPads.at(auto_pad).starts_with("same")) {
    window.auto_pad = static_cast<Window::AutoPad>(auto_pad);
  } else if (kAutoPads.at(auto_pad) != "valid") {
    window.pads_begin = source.integers("pads_begin", window.pads_begin);
    window.pads_end = source.integers("pads_end", window.pads_end);
  }
  return window;
}

/// Weights, and the groups that a leading axis of theirs stood for.
struct Filters {
  Filters(Builder& b, const NetLayer& source, const Values& inputs) : weights(operand(inputs, 1)) {
    if (source.type.starts_with("Group")) {
      groups = weights.dim(0).value();
      weights = b.reshape(weights,
                          b.concat({b.dim_product(weights, {0, 1}), b.dims(weights, index_range(2, weights.rank()))}));
    }
    window = read_window(source, weights.shape().part(2, weights.rank()).to_ints());
  }

  Value weights;
  std::int64_t groups = 1;
  Window window;
};

Form convolution_form(const Convolution& layer, const Values& /*inputs*/) {
  return {layer.groups == 1 ? "Convolution" : "GroupConvolution", 1, window_attributes(layer.window, true)};
}

/// OpenVINO convolves integers as floats too.
Values read_convolution(Builder& b, const NetLayer& source, const Values& inputs) {
  require(inputs.size() == 2, "only data and weights are supported as inputs");
  const Filters filters(b, source, inputs);
  const ElementType element = inputs[0].element();
  const ElementType working = is_float(element) ? element : ElementType::f32;
  const Convolution layer{filters.window.resolved(inputs[0].shape()), filters.groups};
  return {b.cast(b.emit(layer, {b.cast(inputs[0], working), b.cast(filters.weights, working)}), element)};
}

Form deconvolution_form(const Deconvolution& layer, const Values& /*inputs*/) {
  Form form{layer.groups == 1 ? "ConvolutionBackpropData" : "GroupConvolutionBackpropData", 1,
            window_attributes(layer.window, true)};
  form.attributes.emplace_back("output_padding", layer.output_padding);
  return form;
}

/// A third input gives the output's sizes. With `auto_pad`, the padding follows from those, and is none without them.
Values read_deconvolution(Builder& b, const NetLayer& source, const Values& inputs) {
  const Filters filters(b, source, inputs);
  Deconvolution layer{filters.window, filters.groups,
                      source.integers("output_padding", Ints(filters.window.rank(), 0))};
  const Window::AutoPad auto_pad = std::exchange(layer.window.auto_pad, Window::AutoPad::none);
  if (inputs.size() == 2) return {b.emit(layer, {inputs[0], filters.weights})};
  const Ints front = std::exchange(layer.window.pads_begin, layer.window.pads_end = Ints(layer.window.rank(), 0));
  const Value whole = b.emit(layer, {inputs[0], filters.weights});
  const Value excess = b.sub(b.dims(whole, index_range(2, whole.rank())), b.cast(inputs[2], ElementType::i64));
  Value begin = b.list(front);
  if (auto_pad != Window::AutoPad::none)
    begin = b.div(b.add(b.max(excess, 0), auto_pad == Window::AutoPad::same_upper ? 1 : 0), 2);
  const auto amounts = [&b](Value spatial) { return b.concat({b.list({0, 0}), spatial}); };
  return {
      b.emit(Pad{}, {whole, amounts(b.sub(0, begin)), amounts(b.sub(begin, excess)), b.scalar(whole.element(), 0)})};
}

Form pooling_form(const Pooling& layer, const Values& /*inputs*/) {
  const bool is_max = layer.method == Pooling::Method::max;
  const bool drops_window = layer.round_up && layer.window.may_start_in_padding();
  int opset = drops_window ? 14 : 1;
  if (is_max && layer.with_indices) opset = std::max(opset, 8);
  if (!is_max && layer.window.is_dilated()) opset = 16;
  require(!is_max || layer.with_indices || (opset == 1 && !layer.window.is_dilated()), "needs an output for indices");

  Form form{is_max ? "MaxPool" : "AvgPool", opset, window_attributes(layer.window, layer.with_indices || opset == 16)};
  form.attributes.emplace_back("kernel", layer.window.kernel);
  const std::string_view rounding_up = drops_window ? "ceil_torch" : "ceil";
  form.attributes.emplace_back("rounding_type", layer.round_up ? rounding_up : "floor");
  if (!is_max) form.attributes.emplace_back("exclude-pad", layer.exclude_pad);
  if (layer.with_indices) form.attributes.insert(form.attributes.end(), {{"index_element_type", "i64"}, {"axis", 0}});
  return form;
}

/// Rounding type `ceil` keeps a last window that starts in the end padding, and an average counts what it overhangs.
/// Both come to more padding and rounding down.
Pooling with_overhang_as_padding(Pooling layer, const Shape& input) {
  Window& window = layer.window;
  for (std::size_t axis = 0; axis < window.rank(); ++axis) {
    const Dim room = input[axis + 2] + window.pads_begin[axis] + window.pads_end[axis] - window.span(axis);
    const std::int64_t stride = window.strides[axis];
    window.pads_end[axis] += room.is_static() ? (stride - room.value() % stride) % stride : stride - 1;
  }
  layer.round_up = false;
  return layer;
}

Values read_pooling(Builder& b, const NetLayer& source, const Values& inputs) {
  constexpr auto kRoundings = std::to_array<std::string_view>({"floor", "ceil", "ceil_torch"});
  const bool is_max = source.type == "MaxPool";
  const std::string_view rounding = kRoundings.at(choice_index(source, "rounding_type", kRoundings));
  const Value x = operand(inputs, 0);
  const Window window = read_window(source, source.integers("kernel"));
  window.validate(x.shape());
  Pooling layer{is_max ? Pooling::Method::max : Pooling::Method::average, window.resolved(x.shape()),
                rounding != "floor" && window.auto_pad == Window::AutoPad::none,
                is_max || source.flag("exclude-pad", source.flag("exclude_pad", false))};
  // From version 8 on, MaxPool has a port for indices, wanted or not.
  layer.with_indices = source.outputs.size() == 2 && source.outputs[1].is_read;
  if (layer.round_up && rounding == "ceil" && (window.may_start_in_padding() || !layer.exclude_pad)) {
    layer = with_overhang_as_padding(std::move(layer), x.shape());
  }
  Values outputs = b.emit_all(layer, inputs);
  if (!layer.with_indices) return outputs;
  if (const std::size_t axis = normalize_axis(source.integer("axis", 0), x.rank()); axis > 0) {
    outputs[1] = b.eltwise(Eltwise::Operation::floor_mod, outputs[1], b.dim_product(x, index_range(axis, x.rank())));
  }
  return {outputs[0], b.cast(outputs[1], source.output(1).type.element)};
}

Form matmul_form(const MatMul& layer, const Values& /*inputs*/) {
  return {"MatMul", 1, {{"transpose_a", layer.transpose_a}, {"transpose_b", layer.transpose_b}}};
}

Values read_matmul(Builder& b, const NetLayer& source, const Values& inputs) {
  return {b.matmul(operand(inputs, 0), operand(inputs, 1), source.flag("transpose_a", false),
                   source.flag("transpose_b", false))};
}

}  // namespace

Family convolution_family() {
  return {{form_row<Convolution, convolution_form>(), form_row<Deconvolution, deconvolution_form>(),
           form_row<Pooling, pooling_form>(), form_row<MatMul, matmul_form>()},
          {{"Convolution", read_convolution},
           {"GroupConvolution", read_convolution},
           {"ConvolutionBackpropData", read_deconvolution},
           {"GroupConvolutionBackpropData", read_deconvolution},
           {"MaxPool", read_pooling},
           {"AvgPool", read_pooling},
           {"MatMul", read_matmul}}};
}

}  // namespace onnx2ir::xml
