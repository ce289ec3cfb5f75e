#include "ir/layers/convolution.hpp"

#include <algorithm>
#include <array>

#include "ir/layers/matrix.hpp"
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
    require(inputs.size() == 2, "only data and weights are supported as inputs");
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

Values read_convolution(Builder& b, const NetLayer& source, const Values& inputs) {
  const Filters filters(b, source, inputs);
  return {
      b.emit(Convolution{filters.window.resolved(inputs[0].shape()), filters.groups}, {inputs[0], filters.weights})};
}

Form deconvolution_form(const Deconvolution& layer, const Values& /*inputs*/) {
  Form form{layer.groups == 1 ? "ConvolutionBackpropData" : "GroupConvolutionBackpropData", 1,
            window_attributes(layer.window, true)};
  form.attributes.emplace_back("output_padding", layer.output_padding);
  return form;
}

Values read_deconvolution(Builder& b, const NetLayer& source, const Values& inputs) {
  const Filters filters(b, source, inputs);
  const Ints output_padding = source.integers("output_padding", Ints(filters.window.rank(), 0));
  return {b.emit(Deconvolution{filters.window, filters.groups, output_padding}, {inputs[0], filters.weights})};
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

Values read_pooling(Builder& b, const NetLayer& source, const Values& inputs) {
  const bool is_max = source.type == "MaxPool";
  const std::size_t rounding =
      choice_index(source, "rounding_type", std::to_array<std::string_view>({"floor", "ceil", "ceil_torch"}));
  const Window window = read_window(source, source.integers("kernel"));
  require(source.outputs.size() == 1 ||
              (source.integer("axis", 0) == 0 && source.text("index_element_type", "i64") == "i64"),
          "only flat i64 indices are supported");
  return b.emit_all(
      Pooling{is_max ? Pooling::Method::max : Pooling::Method::average, window.resolved(operand(inputs, 0).shape()),
              rounding != 0 && window.auto_pad == Window::AutoPad::none,
              is_max || source.flag("exclude-pad", source.flag("exclude_pad", false)), source.outputs.size() == 2},
      inputs);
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
