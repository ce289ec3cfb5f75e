// Layers that compute along some axes.

#include <algorithm>
#include <array>

#include "ir/layers/normalization.hpp"
#include "ir/layers/reduce.hpp"
#include "ir/xml/opset/families.hpp"

namespace onnx2ir::xml {
namespace {

/// In the order of Reduce::Operation.
constexpr auto kReductions =
    std::to_array<std::string_view>({"ReduceSum", "ReduceMean", "ReduceProd", "ReduceMax", "ReduceMin", "ReduceL1",
                                     "ReduceL2", "ReduceLogicalAnd", "ReduceLogicalOr"});

Form reduce_form(const Reduce& layer, const Values& /*inputs*/) {
  const bool is_norm = layer.operation == Reduce::Operation::l1 || layer.operation == Reduce::Operation::l2;
  return {std::string(kReductions.at(static_cast<std::size_t>(layer.operation))),
          is_norm ? 4 : 1,
          {{"keep_dims", layer.keep_dims}}};
}

Values read_reduce(Builder& b, const NetLayer& source, const Values& inputs) {
  const auto operation =
      static_cast<Reduce::Operation>(std::ranges::find(kReductions, source.type) - kReductions.begin());
  return {b.emit(Reduce{operation, source.flag("keep_dims", false)}, inputs)};
}

Form softmax_form(const SoftMax& layer, const Values& /*inputs*/) {
  return {layer.log ? "LogSoftmax" : "SoftMax", layer.log ? 5 : 1, {{"axis", layer.axis}}};
}

Values read_softmax(Builder& b, const NetLayer& source, const Values& inputs) {
  const std::size_t axis = normalize_axis(source.integer("axis", 1), operand(inputs, 0).rank());
  return {b.emit(SoftMax{axis, source.type == "LogSoftmax"}, inputs)};
}

Form norm_form(const Norm& layer, const Values& inputs) {
  return {"LRN",
          1,
          {{"alpha", layer.alpha}, {"beta", layer.beta}, {"bias", layer.bias}, {"size", layer.size}},
          Form::Inputs{inputs[0], Tensor::list({1})}};
}

Values read_norm(Builder& b, const NetLayer& source, const Values& inputs) {
  require(constant_operand(inputs, 1).to_ints() == Ints{1}, "only normalising across channels is supported");
  return {b.emit(Norm{source.integer("size"), source.single("alpha"), source.single("beta"), source.single("bias")},
                 {inputs[0]})};
}

Form mvn_form(const Mvn& layer, const Values& inputs) {
  return {"MVN",
          6,
          {{"eps", layer.epsilon}, {"normalize_variance", true}, {"eps_mode", "INSIDE_SQRT"}},
          Form::Inputs{inputs[0], Tensor::list(layer.axes)}};
}

Values read_mvn(Builder& b, const NetLayer& source, const Values& inputs) {
  require(source.flag("normalize_variance"), "only normalising the variance too is supported");
  choice_index(source, "eps_mode", std::to_array<std::string_view>({"inside_sqrt"}));
  const Ints axes = normalize_axes(constant_operand(inputs, 1).to_ints(), operand(inputs, 0).rank());
  return {b.emit(Mvn{axes, source.single("eps")}, {inputs[0]})};
}

}  // namespace

Family reduction_family() {
  Family family{{form_row<Reduce, reduce_form>(), form_row<SoftMax, softmax_form>(), form_row<Norm, norm_form>(),
                 form_row<Mvn, mvn_form>()},
                {{"SoftMax", read_softmax},
                 {"Softmax", read_softmax},
                 {"LogSoftmax", read_softmax},
                 {"LRN", read_norm},
                 {"MVN", read_mvn}}};
  for (const std::string_view type : kReductions) family.readers.push_back({type, read_reduce});
  return family;
}

}  // namespace onnx2ir::xml
