// ONNX Runtime's fusions of an operator with the activation or the arithmetic beside it.

#include <algorithm>
#include <array>

#include "ir/layers/normalization.hpp"
#include "mapping/apply.hpp"
#include "mapping/ops/families.hpp"
#include "mapping/ops/microsoft_fused.hpp"

namespace onnx2ir::mapping {
namespace {

using Function = Activation::Function;

Value activate(Builder& b, const OnnxNode& node, Value x, const std::vector<float>& parameters) {
  const std::string name = node.text("activation", "");
  if (name.empty()) return x;
  const auto parameter = [&](std::size_t index) {
    require(index < parameters.size(), "activation {} lacks a parameter", quote(name));
    return parameters[index];
  };
  if (name == "Clip") return b.emit(Clamp{std::min(parameter(0), parameter(1)), parameter(1)}, {x});
  if (name == "LeakyRelu") return b.emit(Activation{Function::relu, parameter(0)}, {x});
  if (name == "Elu") return b.emit(Activation{Function::elu, parameter(0)}, {x});
  if (name == "HardSigmoid") return b.emit(Activation{Function::hard_sigmoid, parameter(0), parameter(1)}, {x});
  if (name == "Selu") return b.emit(Activation{Function::selu, parameter(0), parameter(1)}, {x});
  if (name == "ScaledTanh") return b.mul(b.apply(Function::tanh, b.mul(x, parameter(1))), parameter(0));
  if (name == "ParametricSoftplus") return b.mul(b.apply(Function::softplus, b.mul(x, parameter(1))), parameter(0));
  if (name == "ThresholdedRelu") return b.select(b.less(parameter(0), x), x, 0);
  return b.apply(node.choice<Function>("activation", {{"Relu", Function::relu},
                                                      {"Sigmoid", Function::sigmoid},
                                                      {"Tanh", Function::tanh},
                                                      {"HardSwish", Function::hard_swish},
                                                      {"Softplus", Function::softplus},
                                                      {"Softsign", Function::softsign}}),
                 x);
}

Values fused_conv(Builder& b, const OnnxNode& node) {
  Value y = map_as(b, node, "Conv").front();
  if (const Value residual = node.optional_input(3)) y = b.add(y, residual);
  return {activate(b, node, y, node.attribute("activation_params", std::vector<float>()))};
}

Values activate_by_attributes(Builder& b, const OnnxNode& node, Value x) {
  std::vector<float> parameters;
  for (const std::string_view name : {"activation_alpha", "activation_beta", "activation_gamma"}) {
    if (const auto* given = node.find<float>(name)) parameters.push_back(*given);
  }
  return {activate(b, node, x, parameters)};
}

Values fused_gemm(Builder& b, const OnnxNode& node) {
  return activate_by_attributes(b, node, map_as(b, node, "Gemm").front());
}

/// With its batch transposed, an operand has its rows on the first axis.
Value with_batch_first(Builder& b, Value x, bool transposed) {
  if (!transposed) return x;
  require(x.rank() >= 3, "shape {} has no batch to transpose", x.shape());
  Ints order = index_range(0, x.rank());
  std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
  return b.permute(x, order);
}

Values fused_matmul(Builder& b, const OnnxNode& node) {
  const Value left = with_batch_first(b, node.input(0), node.flag("transBatchA"));
  const Value right = with_batch_first(b, node.input(1), node.flag("transBatchB"));
  const Value product = b.matmul(left, right, node.flag("transA"), node.flag("transB"));
  const float alpha = node.number("alpha", 1);
  return {alpha == 1 ? product : b.mul(product, alpha)};
}

template <Function F>
Values after_bias(Builder& b, const OnnxNode& node) {
  const Value bias = node.optional_input(1);
  return {b.apply(F, bias ? b.add(node.input(0), bias) : node.input(0))};
}

Values quick_gelu(Builder& b, const OnnxNode& node) {
  return {b.emit(Activation{Function::swish, node.number("alpha", 1.702F)}, {node.input(0)})};
}

Values fused_matmul_activation(Builder& b, const OnnxNode& node) {
  const Value product = fused_matmul(b, node).front();
  if (node.text("activation", "") != "Softmax") return activate_by_attributes(b, node, product);
  return {b.emit(SoftMax{normalize_axis(node.integer("activation_axis", -1), product.rank())}, {product})};
}

Values gemm_fast_gelu(Builder& b, const OnnxNode& node) {
  const Value product = b.matmul(node.input(0), node.input(1));
  return {b.apply(Function::gelu_tanh, node.optional_input(2) ? b.add(product, node.input(2)) : product)};
}

Values bias_add(Builder& b, const OnnxNode& node) {
  return {b.add(b.add(node.input(0), node.input(1)), node.input(2))};
}

Values bias_dropout(Builder& b, const OnnxNode& node) {
  const Value sum = b.add(node.input(0), node.input(1));
  const Value training = node.optional_input(4);
  require(!training || (training.constant() != nullptr && training.constant()->int_at(0) == 0),
          "training mode is not supported");
  node.optional_input(3);
  node.ignore("seed");
  return {node.optional_input(2) ? b.add(sum, node.input(2)) : sum, b.filled(ElementType::boolean, 1, b.shape_of(sum))};
}

/// The bias repeats for neighbouring rows, or else again and again from its first row.
Values bias_softmax(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  const Value rows = b.flatten(x, node.axis(1, x.rank()));
  const Value bias = b.reshape(node.input(1), b.concat({b.list({-1}), b.dim(rows, 1)}));
  const Value places = b.iota(b.dim(rows, 0));
  const Value owners = node.flag("is_inner_broadcast")
                           ? b.div(places, b.div(b.dim(rows, 0), b.dim(bias, 0)))
                           : b.eltwise(Eltwise::Operation::floor_mod, places, b.dim(bias, 0));
  return {b.reshape(b.emit(SoftMax{1}, {b.add(rows, b.gather(bias, owners))}), b.shape_of(x))};
}

Values halves(Builder& b, Value x) { return apply_operator(b, "Split", {x}, {{"axis", -1}}, 2); }

Values bias_split_gelu(Builder& b, const OnnxNode& node) {
  const Values parts = halves(b, b.add(node.input(0), node.input(1)));
  return {b.mul(parts[0], b.apply(Function::gelu, parts[1]))};
}

Values swiglu(Builder& b, const OnnxNode& node) {
  node.ignore("round_activation");
  const Values parts = node.optional_input(1) ? node.all_inputs() : halves(b, node.input(0));
  const float limit = node.number("limit", 0);
  return {clamped_swiglu(b, parts[0], parts[1],
                         {node.number("activation_alpha", 1), node.number("activation_beta", 0),
                          limit > 0 ? limit : std::numeric_limits<float>::infinity()})};
}

Values scaled_silu(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  const Value alpha = b.scalar(x.element(), node.number("alpha", 1));
  return {b.emit(Activation{Function::swish, 1},
                 {b.mul(x, node.optional_input(1) ? b.cast(node.input(1), x.element()) : alpha)})};
}

Values gated_add(Builder& b, const OnnxNode& node) {
  const Value gate =
      node.optional_input(3) ? b.apply(Function::sigmoid, b.matmul(node.input(2), node.input(3))) : node.input(2);
  return {b.add(node.input(0), b.mul(node.input(1), gate))};
}

Values gated_rms_norm(Builder& b, const OnnxNode& node) {
  const auto [x, scale, gate] = node.inputs<3>();
  const Value groups = b.reshape(b.cast(x, ElementType::f32), b.concat({b.list({-1}), b.dim(scale, 0)}));
  const Value normalized = apply_operator(b, "RMSNormalization", {groups, b.cast(scale, ElementType::f32)},
                                          attributes_of(node, {"activation"}))
                               .front();
  const auto function = node.choice<Function>(
      "activation", {{"silu", Function::swish}, {"swish", Function::swish}, {"sigmoid", Function::sigmoid}});
  return {b.cast(
      b.mul(b.reshape(normalized, b.shape_of(x)), b.emit(Activation{function, 1}, {b.cast(gate, ElementType::f32)})),
      x.element())};
}

// Images whose channels come last

Value channels_first(Builder& b, Value x) {
  Ints order = index_range(0, x.rank());
  require(x.rank() >= 3, "shape {} is not that of an image", x.shape());
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return b.permute(x, order);
}

Value channels_last(Builder& b, Value x) {
  Ints order = index_range(0, x.rank());
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return b.permute(x, order);
}

/// Its weights have their input channels last too.
Values nhwc_conv(Builder& b, const OnnxNode& node) {
  const Values inputs{channels_first(b, node.input(0)), channels_first(b, node.input(1)), node.optional_input(2)};
  return {channels_last(b, apply_operator(b, "Conv", inputs, attributes_of(node)).front())};
}

Values nhwc_fused_conv(Builder& b, const OnnxNode& node) {
  const Values inputs{channels_first(b, node.input(0)), node.input(1), node.optional_input(2)};
  Value y = apply_operator(b, "Conv", inputs, attributes_of(node, {"activation", "activation_params"})).front();
  if (const Value residual = node.optional_input(3)) y = b.add(y, channels_first(b, residual));
  return {channels_last(b, activate(b, node, y, node.attribute("activation_params", std::vector<float>())))};
}

Values nhwc_max_pool(Builder& b, const OnnxNode& node) {
  return {
      channels_last(b, apply_operator(b, "MaxPool", {channels_first(b, node.input(0))}, attributes_of(node)).front())};
}

/// Also SkipGroupNorm, which first adds a tensor and a bias, and gives that sum too.
Values group_norm(Builder& b, const OnnxNode& node) {
  const bool has_channels_last = node.flag("channels_last", true);
  Value sum = node.input(0);
  if (const Value skip = node.optional_input(3)) {
    require(has_channels_last, "the channels must come last");
    sum = b.add(sum, skip.rank() == 2 ? b.unsqueeze(skip, {1, 2}) : skip);
    if (const Value bias = node.optional_input(4)) sum = b.add(sum, bias);
  }
  const Attributes settings{{"num_groups", node.required<std::int64_t>("groups")},
                            {"epsilon", node.number("epsilon", 1e-5F)}};
  Value y = apply_operator(b, "GroupNormalization",
                           {has_channels_last ? channels_first(b, sum) : sum, node.input(1), node.input(2)}, settings)
                .front();
  if (node.flag("activation")) y = b.emit(Activation{Function::swish, 1}, {y});
  return {has_channels_last ? channels_last(b, y) : y, sum};
}

}  // namespace

std::span<const Row> microsoft_fused_rows() {
  static constexpr std::array kRows{
      Row{"com.microsoft.BiasGelu", {1}, after_bias<Function::gelu>, "Eltwise, Activation"},
      Row{"com.microsoft.FastGelu", {1}, after_bias<Function::gelu_tanh>, "Eltwise, Activation"},
      Row{"com.microsoft.FusedConv", {1}, fused_conv, "Convolution, Activation"},
      Row{"com.microsoft.FusedGemm", {1}, fused_gemm, "MatMul, Activation", "FullyConnected or GEMM, Activation"},
      Row{"com.microsoft.FusedMatMul", {1}, fused_matmul, "MatMul", "FullyConnected or GEMM"},
      Row{"com.microsoft.Gelu", {1}, after_bias<Function::gelu>, "Activation"},
      Row{"com.microsoft.QuickGelu", {1}, quick_gelu, "Activation"},
      Row{"com.microsoft.BiasAdd", {1}, bias_add, "Eltwise"},
      Row{"com.microsoft.BiasDropout", {1}, bias_dropout, "Eltwise"},
      Row{"com.microsoft.BiasSoftmax", {1}, bias_softmax, "Gather, Eltwise, SoftMax"},
      Row{"com.microsoft.BiasSplitGelu", {1}, bias_split_gelu, "Split, Activation, Eltwise"},
      Row{"com.microsoft.FusedMatMulActivation", {1}, fused_matmul_activation, "MatMul, Activation"},
      Row{"com.microsoft.GatedAdd", {1}, gated_add, "Eltwise"},
      Row{"com.microsoft.GatedRMSNorm", {1}, gated_rms_norm, "Reduce, Activation, Eltwise"},
      Row{"com.microsoft.GemmFastGelu", {1}, gemm_fast_gelu, "MatMul, Activation"},
      Row{"com.microsoft.GroupNorm", {1}, group_norm, "Permute, MVN, ScaleShift"},
      Row{"com.microsoft.NhwcConv", {1}, nhwc_conv, "Permute, Convolution"},
      Row{"com.microsoft.NhwcFusedConv", {1}, nhwc_fused_conv, "Permute, Convolution, Activation"},
      Row{"com.microsoft.NhwcMaxPool", {1}, nhwc_max_pool, "Permute, Pooling"},
      Row{"com.microsoft.ScaledSiLU", {1}, scaled_silu, "Activation, Eltwise"},
      Row{"com.microsoft.SkipGroupNorm", {1}, group_norm, "Permute, MVN, ScaleShift"},
      Row{"com.microsoft.SwiGLU", {1}, swiglu, "Activation, Eltwise"},
      Row{"com.microsoft.TransposeMatMul", {1}, fused_matmul, "MatMul"},
  };
  return kRows;
}

Value clamped_swiglu(Builder& b, Value gate, Value linear, const SwiGlu& settings) {
  if (std::isfinite(settings.limit)) {
    gate = b.min(gate, settings.limit);
    linear = b.emit(Clamp{-settings.limit, settings.limit}, {linear});
  }
  return b.mul(b.emit(Activation{Function::swish, settings.alpha}, {gate}), b.add(linear, settings.beta));
}

}  // namespace onnx2ir::mapping
