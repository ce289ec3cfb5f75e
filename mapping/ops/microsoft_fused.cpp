// ONNX Runtime's fusions of an operator with the activation or the arithmetic beside it.

#include <algorithm>
#include <array>

#include "mapping/ops/families.hpp"

namespace onnx2ir::mapping {
namespace {

using Function = Activation::Function;

/// Maps the node as the default domain's operator, whose inputs and attributes it shares.
Value as_standard(Builder& b, const OnnxNode& node, std::string_view op) {
  return find_row(op, kNewestOpset)->map(b, node).at(0);
}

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
  Value y = as_standard(b, node, "Conv");
  if (const Value residual = node.optional_input(3)) y = b.add(y, residual);
  return {activate(b, node, y, node.attribute("activation_params", std::vector<float>()))};
}

Values fused_gemm(Builder& b, const OnnxNode& node) {
  std::vector<float> parameters;
  for (const std::string_view name : {"activation_alpha", "activation_beta", "activation_gamma"}) {
    if (const auto* given = node.find<float>(name)) parameters.push_back(*given);
  }
  return {activate(b, node, as_standard(b, node, "Gemm"), parameters)};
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

constexpr std::array kRows{
    Row{"com.microsoft.BiasGelu", {1}, after_bias<Function::gelu>, "Eltwise, Activation"},
    Row{"com.microsoft.FastGelu", {1}, after_bias<Function::gelu_tanh>, "Eltwise, Activation"},
    Row{"com.microsoft.FusedConv", {1}, fused_conv, "Convolution, Activation"},
    Row{"com.microsoft.FusedGemm", {1}, fused_gemm, "MatMul, Activation", "FullyConnected or GEMM, Activation"},
    Row{"com.microsoft.FusedMatMul", {1}, fused_matmul, "MatMul", "FullyConnected or GEMM"},
    Row{"com.microsoft.Gelu", {1}, after_bias<Function::gelu>, "Activation"},
    Row{"com.microsoft.QuickGelu", {1}, quick_gelu, "Activation"},
};

}  // namespace

std::span<const Row> microsoft_fused_rows() { return kRows; }

}  // namespace onnx2ir::mapping
