#include <algorithm>
#include "converter/rewriting/patterns.hpp"
#include "converter/targets/opset/rewrites.hpp"
#include "ir/layers/convolution.hpp"
#include "ir/layers/matrix.hpp"
#include "ir/layers/recurrent.hpp"
#include "ir/layers/resample.hpp"
#include "ir/layers/reshaping.hpp"
#include "ir/layers/slicing.hpp"
#include "ir/xml/opset/forms.hpp"

namespace onnx2ir::opset {
namespace {

/// 0 for any layer but the two convolutions.
std::int64_t groups_of(const Layer& layer) {
  if (const auto* convolution = layer.as<Convolution>()) return convolution->groups;
  const auto* deconvolution = layer.as<Deconvolution>();
  return deconvolution != nullptr ? deconvolution->groups : 0;
}

}  // namespace

Values rearranged(Builder& b, const Layer& layer, Values inputs, int opset) {
  xml::Rearranged result{layer.op(), {}, opset};
  for (const Value output : layer.outputs()) result.outputs.push_back(output.type());
  return b.emit_all(std::move(result), std::move(inputs));
}

Values separate_bias(Builder& b, const Layer& layer) {
  const bool is_matmul = layer.as<MatMul>() != nullptr;
  if ((!is_matmul && groups_of(layer) == 0) || layer.inputs().size() != 3) return {};
  const Value product = b.emit(layer.op(), {layer.input(0), layer.input(1)});
  product.set_name(layer.unbiased_name());
  const std::size_t rank = product.rank();
  return {b.add(product, b.along_axis(layer.input(2), is_matmul ? rank - 1 : 1, rank))};
}

Values expand_scale_shift(Builder& b, const Layer& layer) {
  if (layer.as<ScaleShift>() == nullptr) return {};
  Value x = layer.input(0);
  if (!is_all(layer.input(1), 1)) x = b.mul(x, b.along_axis(layer.input(1), 1, x.rank()));
  if (!is_all(layer.input(2), 0)) x = b.add(x, b.along_axis(layer.input(2), 1, x.rank()));
  return {x};
}

Values add_group_axis(Builder& b, const Layer& layer) {
  const std::int64_t groups = groups_of(layer);
  if (groups <= 1) return {};
  const Value weights = layer.input(1);
  const Value shape =
      b.concat({b.list({groups}), b.div(b.dim(weights, 0), groups), b.dims(weights, index_range(1, weights.rank()))});
  return rearranged(b, layer, {layer.input(0), b.reshape(weights, shape)});
}

/// PReLU reads a list of slopes as one per channel, where broadcasting would run it along the last axis.
Values align_slopes(Builder& b, const Layer& layer) {
  if (!is_eltwise(layer, Eltwise::Operation::prelu)) return {};
  const Value x = layer.input(0);
  const Value slopes = layer.input(1);
  // The plugin never broadcasts x itself.
  if (x.type().is_static() && layer.output().type().is_static() && x.shape() != layer.output().shape()) {
    return {b.emit(layer.op(), {b.broadcast(x, b.shape_of(layer.output())), slopes})};
  }
  if (x.rank() <= 2 || slopes.rank() != 1 || slopes.dim(0) == 1) return {};
  return {b.emit(layer.op(), {x, b.along_axis(slopes, x.rank() - 1, x.rank())})};
}

Values add_sequence_lengths(Builder& b, const Layer& layer) {
  const auto* sequence = layer.as<RecurrentSequence>();
  if (sequence == nullptr) return {};
  Values inputs = layer.inputs();
  const Value steps = b.dim(inputs.front(), 1);
  const Value lengths = b.broadcast(steps, b.dim(inputs.front(), 0));
  inputs.insert(inputs.begin() + static_cast<std::ptrdiff_t>(sequence->cell.state_count()) + 1, lengths);
  return rearranged(b, layer, std::move(inputs));
}

/// To OpenVINO's Squeeze an empty list of axes means all of them.
Values drop_empty_axes(Builder& /*b*/, const Layer& layer) {
  const bool takes_axes = layer.as<Squeeze>() != nullptr || layer.as<Unsqueeze>() != nullptr;
  return takes_axes && layer.input(1).shape().element_count() == 0 ? Values{layer.input(0)} : Values();
}

/// ONNX Runtime lets a scalar stand for a list of one.
Values list_scalar_operands(Builder& b, const Layer& layer) {
  if (!layer.is<Broadcast, Reshape, Tile, Slice, Split, Resample>()) return {};
  const auto is_scalar = [](Value operand) { return operand.type().shape == Shape(); };
  if (std::none_of(layer.inputs().begin() + 1, layer.inputs().end(), is_scalar)) return {};
  Values inputs = layer.inputs();
  for (Value& operand : std::span(inputs).subspan(1))
    operand = is_scalar(operand) ? b.unsqueeze(operand, {0}) : operand;
  return b.emit_all(layer.op(), inputs);
}

}  // namespace onnx2ir::opset
