#include <array>

#include "ir/layers/ctc.hpp"
#include "ir/xml/classic/layer_reader.hpp"

namespace onnx2ir::xml::classic {
namespace {

using Function = Activation::Function;
using Operation = Reduce::Operation;

/// The axes stay: the output port drops them if it should.
Value reduced(Builder& b, const LayerReader& layer, Operation operation, Value x) {
  return b.reduce(operation, x, layer.constant_ints(1));
}

template <Operation O>
Values reduce(Builder& b, const LayerReader& layer) {
  const bool is_logical = O == Operation::logical_and || O == Operation::logical_or;
  return {reduced(b, layer, O, is_logical ? b.cast(layer.raw(0), ElementType::boolean) : layer.data())};
}

Values reduce_sum_square(Builder& b, const LayerReader& layer) {
  const Value x = layer.data();
  return {reduced(b, layer, Operation::sum, b.mul(x, x))};
}

Values reduce_log_sum(Builder& b, const LayerReader& layer) {
  return {b.apply(Function::log, reduced(b, layer, Operation::sum, layer.floats()))};
}

Values reduce_log_sum_exp(Builder& b, const LayerReader& layer) {
  return {b.apply(Function::log, reduced(b, layer, Operation::sum, b.apply(Function::exp, layer.floats())))};
}

/// Without an axis it searches each whole sample, and `out_max_val` adds the values to the indices.
Values arg_max(Builder& b, const LayerReader& layer) {
  require(layer->integer("top_k", 1) == 1, "a top_k other than 1 is not supported");
  const bool has_axis = layer->has("axis");
  const Value x = has_axis ? layer.floats() : b.reshape(layer.floats(), {layer.raw(0).dim(0).value(), 1, -1});
  const std::size_t axis = has_axis ? layer.axis(0) : 2;
  const Value indices = b.cast(b.emit(ArgMax{axis}, {x}), ElementType::f32);
  if (!layer->flag("out_max_val", false)) return {indices};
  const Value values = b.reduce(Operation::max, x, {static_cast<std::int64_t>(axis)});
  return {has_axis ? values : b.concat({indices, values}, 1)};
}

/// The old kernel merged repeats whatever `ctc_merge_repeated` said.
Values ctc_greedy_decoder(Builder& b, const LayerReader& layer) {
  const Value scores = layer.floats();
  const Ints steps{scores.dim(0).value(), scores.dim(1).value()};
  const Value mask =
      layer.input_count() > 1 ? b.reshape(layer.floats(1), steps) : b.filled(ElementType::f32, 1, b.list(steps));
  // Nor did it look at the first step's mask, which Caffe's networks set to 0.
  const Value first = b.filled(ElementType::f32, 1, b.list({1, steps[1]}));
  const Value whole = steps[0] == 1 ? first : b.concat({first, b.slice(mask, 0, 1, Builder::kToTheEnd)});
  return {b.emit(CtcGreedyDecoder{}, {b.reshape(scores, {steps[0], steps[1], -1}), whole})};
}

constexpr std::array kReadings{
    Reading{"argmax", arg_max},
    Reading{"ctcgreedydecoder", ctc_greedy_decoder},
    Reading{"reduceand", reduce<Operation::logical_and>},
    Reading{"reducel1", reduce<Operation::l1>},
    Reading{"reducel2", reduce<Operation::l2>},
    Reading{"reducelogsum", reduce_log_sum},
    Reading{"reducelogsumexp", reduce_log_sum_exp},
    Reading{"reducemax", reduce<Operation::max>},
    Reading{"reducemean", reduce<Operation::mean>},
    Reading{"reducemin", reduce<Operation::min>},
    Reading{"reduceor", reduce<Operation::logical_or>},
    Reading{"reduceprod", reduce<Operation::prod>},
    Reading{"reducesum", reduce<Operation::sum>},
    Reading{"reducesumsquare", reduce_sum_square},
};

}  // namespace

std::span<const Reading> reduction_readings() { return kReadings; }

}  // namespace onnx2ir::xml::classic
