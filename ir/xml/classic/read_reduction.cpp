#include <array>

#include "ir/layers/ctc.hpp"
#include "ir/layers/indexing.hpp"
#include "ir/layers/selection.hpp"
#include "ir/xml/classic/layer_reader.hpp"

namespace onnx2ir::xml::classic {
namespace {

using Function = Activation::Function;

/// The axes stay: the output port drops them if it should.
Value reduced(Builder& b, const LayerReader& layer, Reduce::Operation operation, Value x) {
  return b.reduce(operation, x, layer.constant_ints(1));
}

template <Reduce::Operation O>
Values reduce(Builder& b, const LayerReader& layer) {
  const bool is_logical = O == Reduce::Operation::logical_and || O == Reduce::Operation::logical_or;
  return {reduced(b, layer, O, is_logical ? b.cast(layer.raw(0), ElementType::boolean) : layer.data())};
}

Values reduce_sum_square(Builder& b, const LayerReader& layer) {
  const Value x = layer.data();
  return {reduced(b, layer, Reduce::Operation::sum, b.mul(x, x))};
}

Values reduce_log_sum(Builder& b, const LayerReader& layer) {
  return {b.apply(Function::log, reduced(b, layer, Reduce::Operation::sum, layer.floats()))};
}

Values reduce_log_sum_exp(Builder& b, const LayerReader& layer) {
  return {b.apply(Function::log, reduced(b, layer, Reduce::Operation::sum, b.apply(Function::exp, layer.floats())))};
}

/// Without an axis it searches each whole sample, and `out_max_val` adds the values to the indices.
Values arg_max(Builder& b, const LayerReader& layer) {
  const bool has_axis = layer->has("axis");
  const Value x = has_axis ? layer.floats() : b.reshape(layer.floats(), {layer.raw(0).dim(0).value(), 1, -1});
  const std::size_t axis = has_axis ? layer.axis(0) : 2;
  const std::int64_t count = layer->integer("top_k", 1);
  const bool with_values = layer->flag("out_max_val", false);
  if (count == 1 && !with_values) return {b.emit(ArgMax{axis}, {x})};
  const Values found = b.emit_all(TopK{axis}, {x, b.scalar(ElementType::i64, static_cast<double>(count))});
  if (!with_values) return {found[1]};
  return {has_axis ? found[0] : b.concat({b.cast(found[1], ElementType::f32), found[0]}, 1)};
}

/// With one output, the port's precision tells whether it gives the values or their indices.
Values top_k(Builder& b, const LayerReader& layer) {
  const TopK op{layer.axis(-1), layer->text("mode", "max") != "max"};
  const Ints shape = layer.output_shape();
  require(op.axis < shape.size(), "the output has no axis {}", op.axis);
  const Value count = b.scalar(ElementType::i64, static_cast<double>(shape[op.axis]));
  const Value x = layer.floats();
  Values found = b.emit_all(op, {x, count});
  if (layer->text("sort", "index") != "value" && shape[op.axis] > 1) {
    found[1] = b.emit(TopK{op.axis, true}, {found[1], count});
    found[0] = b.emit(GatherElements{op.axis}, {x, found[1]});
  }
  return layer->outputs.size() == 1 && is_integer(layer->output().type.element) ? Values{found[1]} : found;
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
  return {
      b.emit(CtcGreedyDecoder{}, {scores.rank() == 3 ? scores : b.reshape(scores, {steps[0], steps[1], -1}), whole})};
}

}  // namespace

std::span<const Reading> reduction_readings() {
  static constexpr std::array kReadings{
      Reading{"argmax", arg_max},
      Reading{"ctcgreedydecoder", ctc_greedy_decoder},
      Reading{"reduceand", reduce<Reduce::Operation::logical_and>},
      Reading{"reducel1", reduce<Reduce::Operation::l1>},
      Reading{"reducel2", reduce<Reduce::Operation::l2>},
      Reading{"reducelogsum", reduce_log_sum},
      Reading{"reducelogsumexp", reduce_log_sum_exp},
      Reading{"reducemax", reduce<Reduce::Operation::max>},
      Reading{"reducemean", reduce<Reduce::Operation::mean>},
      Reading{"reducemin", reduce<Reduce::Operation::min>},
      Reading{"reduceor", reduce<Reduce::Operation::logical_or>},
      Reading{"reduceprod", reduce<Reduce::Operation::prod>},
      Reading{"reducesum", reduce<Reduce::Operation::sum>},
      Reading{"reducesumsquare", reduce_sum_square},
      Reading{"topk", top_k},
  };
  return kReadings;
}

}  // namespace onnx2ir::xml::classic
