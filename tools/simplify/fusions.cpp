// The converter's passes do the work here. A node, alone or with one that feeds it, is imported and the passes are run.
// If a single layer remains that ONNX has an operator for, it takes the node's place.

#include <algorithm>
#include <array>
#include <cmath>

#include "converter/passes/passes.hpp"
#include "ir/layers/convolution.hpp"
#include "ir/layers/matrix.hpp"
#include "ir/layers/reshaping.hpp"
#include "ir/layers/slicing.hpp"
#include "tools/simplify/excerpt.hpp"
#include "tools/simplify/rules.hpp"

namespace onnx2ir::editing {
namespace {

using frontend::Node;

constexpr std::array<Rewrite, 10> kRewrites{
    passes::remove_no_op,      passes::fold_shape,     passes::merge_reshapes, passes::merge_permutes,
    passes::merge_casts,       passes::fuse_transpose, passes::fuse_bias,      passes::fuse_scale_after,
    passes::fuse_scale_before, passes::fuse_pad,
};
constexpr std::array<Rewrite, 1> kScaleShiftRewrites{passes::merge_scale_shifts};

bool is_linear(const Step& step) { return step.is({"Conv", "ConvTranspose", "Gemm", "MatMul"}); }
bool is_reshape(const Step& step) { return step.is({"Reshape", "Flatten", "Squeeze", "Unsqueeze"}); }
bool is_normalization(const Step& step) { return step.is({"BatchNormalization"}); }

bool is_affine(const Step& step) {
  const auto is_stored = [](const Term* input) { return input != nullptr && input->is_stored; };
  return is_normalization(step) ||
         (step.is({"Add", "Sub", "Mul", "Div"}) && std::ranges::any_of(step.inputs, is_stored));
}

/// GELU and HardSwish end in a product times a number. Runtimes look for the whole pattern.
bool ends_activation(const Step& step) {
  const auto is_product = [](const Term* input) {
    return input != nullptr && input->producer != nullptr && input->producer->is({"Mul"}) &&
           !is_affine(*input->producer);
  };
  const auto is_number = [](const Term* input) {
    return input != nullptr && input->is_stored && input->constant()->size() == 1;
  };
  return step.is({"Mul", "Div"}) && std::ranges::any_of(step.inputs, is_product) &&
         std::ranges::any_of(step.inputs, is_number);
}

/// Runtimes compute these in integers, if they find them as they are.
bool is_quantized(const Step& step) {
  return std::ranges::any_of(step.inputs, [](const Term* input) {
    return input != nullptr && input->producer != nullptr && input->producer->node.op_type == "DequantizeLinear";
  });
}

/// Importing is not free, so only pairs that a pass may do something about are tried.
bool may_fuse(const Step& first, const Step& second) {
  if (is_affine(second) && is_linear(first)) return !is_quantized(first);
  if (is_affine(second)) return is_affine(first) && (is_normalization(first) || is_normalization(second));
  if (is_linear(second)) {
    return !is_quantized(second) && ((is_affine(first) && !ends_activation(first)) || first.is({"Pad", "Transpose"}));
  }
  return second.is({"Slice"}) && first.is({"ConstantOfShape", "Expand"});
}

/// In these pairs the second node can skip the first, whoever else reads that.
bool may_skip(const Step& first, const Step& second) {
  return (is_reshape(first) && is_reshape(second)) ||
         (first.node.op_type == second.node.op_type && first.is({"Transpose", "Cast"}) &&
          second.is({"Transpose", "Cast"}));
}

/// Puts the one layer that is left of `first` and `second` back into ONNX. `first` may be `second`.
class Translation {
 public:
  Translation(Draft& draft, const Excerpt& excerpt, const Step& first, Step& second)
      : draft_(draft), excerpt_(excerpt), layer_(excerpt.output().producer()), first_(first), second_(second) {}

  bool run() {
    if (Term* same = excerpt_.term_of(excerpt_.output())) {
      draft_.replace(*second_.output(), *same);
      return true;
    }
    if (const Tensor* constant = excerpt_.output().constant()) {
      if (constant->size() > kSmallConstant) return false;
      draft_.store(*second_.output(), *constant);
      return true;
    }
    const auto is_at_hand = [this](Value input) {
      return input.constant() != nullptr || excerpt_.term_of(input) != nullptr;
    };
    std::optional<Node> node = std::ranges::all_of(layer_.inputs(), is_at_hand) ? node_for_layer() : std::nullopt;
    if (!node) return false;
    Terms inputs = layer_.as<ScaleShift>() != nullptr ? normalization_inputs() : layer_inputs();
    draft_.rewrite(second_, std::move(*node), std::move(inputs));
    return true;
  }

 private:
  std::optional<Node> node_for_layer() const {
    if (const auto* layer = layer_.as<Convolution>()) return convolution(*layer);
    if (const auto* layer = layer_.as<MatMul>()) return product(*layer);
    if (const auto* layer = layer_.as<Reshape>()) return reshape(*layer);
    if (layer_.as<Deconvolution>() != nullptr) return linear().node;
    if (layer_.as<ScaleShift>() != nullptr) return normalization().node;
    if (layer_.as<Cast>() != nullptr && second_.is({"Cast"})) return second_.node;
    if (layer_.as<Concat>() != nullptr && second_.is({"Concat"})) return second_.node;
    const auto* permute = layer_.as<Permute>();
    if (permute == nullptr || !second_.is({"Transpose"})) return std::nullopt;
    Node node = second_.node;
    set_attribute(node, {"perm", permute->order});
    return node;
  }

  const Step& linear() const { return is_linear(first_) ? first_ : second_; }

  Node convolution(const Convolution& layer) const {
    Node node = linear().node;
    if (!first_.is({"Pad"}) || layer.window.auto_pad != Window::AutoPad::none) return node;
    Ints pads = layer.window.pads_begin;
    pads.insert(pads.end(), layer.window.pads_end.begin(), layer.window.pads_end.end());
    erase_attribute(node, "auto_pad");
    set_attribute(node, {"pads", std::move(pads)});
    return node;
  }

  std::optional<Node> product(const MatMul& layer) const {
    const bool has_bias = layer_.inputs().size() > 2;
    if (!has_bias && !layer.transpose_a && !layer.transpose_b) return recast(linear().node, "MatMul");
    const ElementType element = layer_.output().element();
    const bool has_kernel = element == ElementType::f32 || element == ElementType::f64 || linear().is({"Gemm"});
    const auto is_matrix = [](Value value) { return value.type().shape && value.rank() == 2; };
    if (!has_kernel || !is_matrix(layer_.input(0)) || !is_matrix(layer_.input(1)) ||
        (!has_bias && second_.node.opset < 11)) {
      return std::nullopt;
    }
    Node node = recast(linear().node, "Gemm");
    if (layer.transpose_a) set_attribute(node, {"transA", std::int64_t{1}});
    if (layer.transpose_b) set_attribute(node, {"transB", std::int64_t{1}});
    return node;
  }

  std::optional<Node> reshape(const Reshape& layer) const {
    const Tensor* constant = layer_.input(1).constant();
    if (constant == nullptr) return second_.is({"Reshape"}) ? std::optional(second_.node) : std::nullopt;
    const Ints target = constant->to_ints();
    Node node = recast(second_.node, "Reshape");
    if (std::ranges::count(target, 0) == 0) return node;
    if (layer.zero_copies) return fails_when_empty(target) ? std::nullopt : std::optional(node);
    set_attribute(node, {"allowzero", std::int64_t{1}});
    return node.opset >= 14 ? std::optional(node) : std::nullopt;
  }

  /// Beside a copied size, -1 has no answer when that size is 0. A model that copes with an empty cache still has to.
  bool fails_when_empty(const Ints& target) const {
    const auto remainder = std::ranges::find(target, -1);
    if (remainder == target.end()) return false;
    const std::optional<Shape> before =
        second_.is({"Reshape"}) && second_.input(1) != nullptr ? second_.input(1)->facts.contents() : std::nullopt;
    return !before || std::ranges::count(*before, Dim(-1)) == 0;
  }

  Terms layer_inputs() const {
    const bool has_weights = is_linear(linear());
    Terms terms;
    for (const Value input : layer_.inputs()) {
      Term* term = excerpt_.term_of(input);
      const std::string_view role = terms.size() == 1 ? "weight" : "bias";
      terms.push_back(term != nullptr ? term
                                      : draft_.add_constant(*input.constant(), second_, has_weights ? role : "shape"));
    }
    return terms;
  }

  /// A mean of 0 and a variance of 1, with the scale making up for epsilon.
  Terms normalization_inputs() const {
    const auto* epsilon = normalization().attribute<float>("epsilon");
    const double deviation = std::sqrt(1.0 + (epsilon != nullptr ? *epsilon : 1e-5F));
    const Tensor& scale = *layer_.input(1).constant();
    std::vector<double> scales = scale.to_doubles();
    for (double& value : scales) value *= deviation;
    const auto list = [&](const std::vector<double>& values, std::string_view role) {
      return draft_.add_constant(Tensor::from_doubles(scale.element(), scale.shape(), values), second_, role);
    };
    return {excerpt_.term_of(layer_.input(0)), list(scales, "scale"),
            list(layer_.input(2).constant()->to_doubles(), "bias"), list(std::vector<double>(scales.size(), 0), "mean"),
            list(std::vector<double>(scales.size(), 1), "variance")};
  }

  const Step& normalization() const { return is_normalization(first_) ? first_ : second_; }

  Draft& draft_;
  const Excerpt& excerpt_;
  const Layer& layer_;
  const Step& first_;
  Step& second_;
};

/// Two nodes that stay two are left as they are: a Reshape says less than the Squeeze that it would replace.
bool skip_or_fuse(Draft& draft, const Step& first, Step& second, bool first_goes) {
  Excerpt excerpt({&first, &second}, Excerpt::Constants::only_stored);
  const bool both_affine = is_affine(first) && is_affine(second);
  if (!excerpt.is_exact() || !excerpt.apply(both_affine ? std::span<const Rewrite>(kScaleShiftRewrites) : kRewrites))
    return false;
  const bool vanishes = excerpt.term_of(excerpt.output()) != nullptr;
  if (!first_goes && !vanishes && !second.is({"Reshape", "Transpose", "Cast"})) return false;
  return Translation(draft, excerpt, first, second).run();
}

bool may_change_alone(const Step& step) {
  if (step.is({"Reshape"})) return step.input(1) != nullptr && !step.input(1)->is_stored;
  const auto is_empty = [](const Term* piece) {
    return piece != nullptr && piece->shape() != nullptr && std::ranges::count(*piece->shape(), Dim(0)) > 0;
  };
  return step.is({"Concat"}) && std::ranges::any_of(step.inputs, is_empty);
}

}  // namespace

Step* sole_feeder(const Step& reader, std::size_t input) {
  const Term* term = reader.input(input);
  if (term == nullptr || term->producer == nullptr || term->readers != 1) return nullptr;
  return term->producer->home == reader.home && term->producer->outputs.size() == 1 ? term->producer : nullptr;
}

bool apply_passes(Draft& draft, Step& step) {
  // Before opset 7, Gemm and arithmetic broadcast by rules of their own.
  if (!step.is_understood || step.outputs.size() != 1 || step.node.opset < (is_affine(step) || is_linear(step) ? 7 : 5))
    return false;
  for (std::size_t index = 0; index < std::min<std::size_t>(step.inputs.size(), 2); ++index) {
    const Step* const first = step.input(index) != nullptr ? step.input(index)->producer : nullptr;
    if (first == nullptr || !first->is_understood || first->outputs.size() != 1) continue;
    const bool first_goes = sole_feeder(step, index) != nullptr;
    const bool is_promising = (index == 0 && may_skip(*first, step)) || (first_goes && may_fuse(*first, step));
    if (is_promising && skip_or_fuse(draft, *first, step, first_goes)) return true;
  }
  if (!may_change_alone(step)) return false;
  Excerpt excerpt({&step}, Excerpt::Constants::only_stored);
  return excerpt.is_exact() && excerpt.apply(kRewrites) && Translation(draft, excerpt, step, step).run();
}

}  // namespace onnx2ir::editing
