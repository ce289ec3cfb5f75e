#include "converter/edit/batch_trace.hpp"

#include <algorithm>
#include <unordered_set>

#include <functional>
#include "converter/rewriting/patterns.hpp"
#include "ir/layers/attention.hpp"
#include "ir/layers/basic.hpp"
#include "ir/layers/control.hpp"
#include "ir/layers/convolution.hpp"
#include "ir/layers/elementwise.hpp"
#include "ir/layers/fake_quantize.hpp"
#include "ir/layers/gather.hpp"
#include "ir/layers/indexing.hpp"
#include "ir/layers/matrix.hpp"
#include "ir/layers/normalization.hpp"
#include "ir/layers/quantization.hpp"
#include "ir/layers/recurrent.hpp"
#include "ir/layers/reduce.hpp"
#include "ir/layers/resample.hpp"
#include "ir/layers/reshaping.hpp"
#include "ir/layers/slicing.hpp"

namespace onnx2ir {
namespace {

using Place = std::optional<BatchPlace>;
/// By input; nothing for one that is the same for all samples.
using Places = std::vector<Place>;

bool holds(const Ints& axes, std::size_t axis) { return std::ranges::count(axes, static_cast<std::int64_t>(axis)) > 0; }

Place moved(BatchPlace place, std::int64_t by) { return BatchPlace{place.axis + by, place.outer}; }

Place unless(bool mixes, const BatchPlace& place) { return mixes ? std::nullopt : Place(place); }

std::optional<Ints> axes_operand(const Layer& layer, std::size_t index, std::size_t rank) {
  const std::optional<Ints> axes = constant_ints(layer.input(index));
  return axes ? std::optional(normalize_axes(*axes, rank)) : std::nullopt;
}

/// The one place that the first `count` inputs give the output, when their last axes are aligned with its own.
Place aligned(const Layer& layer, const Places& inputs, std::size_t count) {
  Place common;
  for (std::size_t index = 0; index < count; ++index) {
    if (!inputs[index]) continue;
    const Value input = layer.input(index);
    const Place place = moved(*inputs[index], std::ssize(layer.output().shape()) - std::ssize(input.shape()));
    if (place->axis >= layer.output().rank() || (common && common != place)) return std::nullopt;
    if (!layer.output().shape()[place->axis].may_equal(input.shape()[inputs[index]->axis])) return std::nullopt;
    common = place;
  }
  return common;
}

Place through_matmul(const Layer& layer, const Places& inputs) {
  const MatMul& matmul = *layer.as<MatMul>();
  if (layer.input(0).rank() < 2 || layer.input(1).rank() < 2 || (inputs.size() > 2 && inputs[2])) return std::nullopt;
  Places kept = inputs;
  for (const std::size_t index : {0U, 1U}) {
    const std::size_t rank = layer.input(index).rank();
    if (!kept[index] || kept[index]->axis + 2 < rank) continue;
    // Of a matrix's own two axes, the one that is not summed over survives.
    const std::size_t survivor = rank - 2 + index;
    const bool is_transposed = index == 0 ? matmul.transpose_a : matmul.transpose_b;
    if ((kept[index]->axis == survivor) == is_transposed) return std::nullopt;
    kept[index]->axis = survivor;
  }
  return aligned(layer, kept, 2);
}

Place without_axes(const BatchPlace& place, const Ints& axes) {
  return moved(place, -std::ranges::count_if(axes, [&place](std::size_t axis) { return axis < place.axis; }));
}

Place through_unsqueeze(BatchPlace place, Ints axes) {
  std::ranges::sort(axes);
  for (const std::size_t axis : axes) place.axis += axis <= place.axis ? 1 : 0;
  return place;
}

/// For the layers that take a list of axes as their second input.
Place through_axes(const Layer& layer, const BatchPlace& place) {
  const bool inserts = layer.as<Unsqueeze>() != nullptr;
  const std::optional<Ints> axes = axes_operand(layer, 1, (inserts ? layer.output() : layer.input(0)).rank());
  if (axes && inserts) return through_unsqueeze(place, *axes);
  if (!axes || holds(*axes, place.axis)) return std::nullopt;
  return layer.output().rank() == layer.input(0).rank() ? place : without_axes(place, *axes);
}

Place through_gather(const Layer& layer, const Places& inputs) {
  const std::size_t axis = layer.as<Gather>()->axis;
  if (inputs[1]) return inputs[0] ? std::nullopt : moved(*inputs[1], static_cast<std::int64_t>(axis));
  if (inputs[0]->axis == axis) return std::nullopt;
  return inputs[0]->axis < axis ? inputs[0] : moved(*inputs[0], std::ssize(layer.input(1).shape()) - 1);
}

/// Whether a Slice, Pad, Tile or Resample leaves each place on the axis where it is.
bool keeps_axis(const Layer& layer, std::size_t axis) {
  const Dim& size = layer.input(0).shape()[axis];
  if (layer.output().shape()[axis] != size) return false;
  if (layer.is<Pad>()) return layer.input(1).facts().contents().value_or(Shape::unknown(axis + 1))[axis] == 0;
  if (!layer.is<Slice>()) return true;
  const std::optional<Ints> axes = axes_operand(layer, 4, layer.input(0).rank());
  const std::optional<Ints> steps = constant_ints(layer.input(3));
  if (!axes || !steps) return false;
  const auto listed = std::ranges::find(*axes, static_cast<std::int64_t>(axis));
  return listed == axes->end() || size == 1 || (*steps)[listed - axes->begin()] > 0;
}

/// For the layers whose first input alone holds samples.
Place through_unary(const Layer& layer, const BatchPlace& place) {
  const Shape& input = layer.input(0).shape();
  if (layer.is<Squeeze, Unsqueeze, Reduce>()) return through_axes(layer, place);
  if (layer.is<CumSum>())
    return unless(holds(axes_operand(layer, 1, input.size()).value_or(index_range(0, input.size())), place.axis),
                  place);
  if (layer.is<Slice, Pad, Tile, Resample>()) return unless(!keeps_axis(layer, place.axis), place);
  if (const auto* permute = layer.as<Permute>()) {
    const auto found = std::ranges::find(permute->order, static_cast<std::int64_t>(place.axis));
    return BatchPlace{static_cast<std::size_t>(found - permute->order.begin()), place.outer};
  }
  return layer.is<Broadcast>() ? aligned(layer, {place}, 1) : std::nullopt;
}

/// Whether the layer's inputs broadcast against each other on the axes that may hold samples.
bool broadcasts(const Layer& layer) {
  return layer.traits().elementwise || layer.is<Dequantize, FakeQuantize, Attention, MatMul>();
}

bool takes_samples(const Layer& layer, std::size_t input) {
  const Traits traits = layer.traits();
  if (traits.keeps_samples_apart) return input == 0 || (input < 8 && (traits.further_samples >> input & 1U) != 0);
  return traits.works_along != 0 && layer.input(input).rank() == layer.output().rank();
}

/// Whether all the samples of an old batch had the same part of the value.
bool is_uniform_along(Value value, std::size_t axis) {
  if (value.shape()[axis] == 1) return true;
  if (const Tensor* known = value.constant()) {
    const std::span<const std::int64_t> sizes = known->shape();
    const auto count = static_cast<std::size_t>(sizes[axis]);
    const std::size_t step = byte_size(known->element(), sizes.subspan(axis + 1));
    const Bytes bytes = known->bytes();
    for (std::size_t at = 0; at < bytes.size(); at += step) {
      if (at / step % count > 0 && !std::ranges::equal(bytes.subspan(at, step), bytes.subspan(at - step, step)))
        return false;
    }
    return true;
  }
  const Layer& producer = value.producer();
  const auto is_uniform = [&](Value input) {
    const std::size_t added = value.rank() - input.rank();
    return axis < added || is_uniform_along(input, axis - added);
  };
  if (producer.is<Broadcast, Tile>()) return is_uniform(producer.input(0));
  return producer.is<Cast>() && is_uniform(producer.input(0));
}

std::unordered_set<const Layer*> needed_layers(const Graph& graph) {
  std::unordered_set<const Layer*> needed(graph.outputs().begin(), graph.outputs().end());
  for (auto layer = graph.end(); layer != graph.begin();) {
    if (!needed.contains(&*--layer)) continue;
    for (const Value input : layer->inputs()) needed.insert(&input.producer());
  }
  return needed;
}

}  // namespace

bool acts_as_reshape(const Layer& layer, const BatchPlace& place) {
  if (layer.is<Reshape>()) return true;
  const auto* gather = layer.as<Gather>();
  if (gather != nullptr && gather->axis == place.axis)
    return layer.input(0).shape()[place.axis] == 1 && layer.input(1).rank() <= 1 &&
           layer.input(1).shape().element_count() == 1;
  return layer.is<Squeeze>() && holds(axes_operand(layer, 1, layer.input(0).rank()).value_or(Ints()), place.axis);
}

BatchTrace::BatchTrace(const Graph& graph, const BatchChange& change) : change_(change) {
  for (const Layer* input : graph.inputs()) {
    if (change.axes.contains(input->name())) places_[input->output()] = BatchPlace{change.axes.at(input->name())};
  }
  follow(graph);
}

Place BatchTrace::place_of(Value value) const { return depends_on_batch(value) ? places_.at(value) : std::nullopt; }

Place BatchTrace::place_needed(const Layer& layer, std::size_t input) const {
  const Value value = layer.input(input);
  if (const auto* loop = layer.as<Loop>())
    return input < 2 ? std::nullopt : place_of(loop->body->inputs()[input - 1]->output());
  const Place result = layer.output_count() > 0 ? place_of(layer.output()) : std::nullopt;
  if (!result || !value.type().shape) return std::nullopt;
  if (!broadcasts(layer)) return unless(!takes_samples(layer, input), *result);
  const std::size_t from_the_end = layer.output().rank() - result->axis;
  if (from_the_end > value.rank() || (layer.is<MatMul>() && from_the_end <= 2)) return std::nullopt;
  const BatchPlace place{value.rank() - from_the_end, result->outer};
  // OpenVINO's attention does not broadcast its queries, keys and values.
  return unless(value.shape()[place.axis] == 1 && (!layer.is<Attention>() || input >= 3), place);
}

const Layer* BatchTrace::merging_layer(const Graph& graph) const {
  std::unordered_map<Value, const Layer*, Value::Hash> merged_by;
  for (const Layer& layer : graph) {
    const auto merged = std::ranges::find_if(layer.inputs(), [&](Value input) { return merged_by.contains(input); });
    const Layer* culprit = merged != layer.inputs().end() ? merged_by[*merged] : nullptr;
    if (culprit != nullptr && layer.is<Output>()) return culprit;
    for (const Value output : layer.outputs()) {
      const Place place = place_of(output);
      if (!place || output.shape()[place->axis] == change_.old_size) continue;
      const std::optional<Shape> target = layer.is<Reshape>() ? layer.input(1).facts().contents() : std::nullopt;
      const bool is_open = target && (*target)[place->axis] == -1;
      if (culprit == nullptr && !is_open && acts_as_reshape(layer, place_of(layer.input(0)).value_or(BatchPlace())))
        culprit = &layer;
      if (culprit != nullptr) merged_by[output] = culprit;
    }
  }
  return nullptr;
}

void BatchTrace::follow(const Graph& graph) {
  const std::unordered_set<const Layer*> needed = needed_layers(graph);
  const auto is_batched = [this](Value value) { return depends_on_batch(value); };
  const auto is_lost = [this](Value value) { return depends_on_batch(value) && !place_of(value); };
  for (const Layer& layer : graph) {
    // All samples would get the same random numbers.
    const bool is_affected = layer.traits().random || std::ranges::any_of(layer.inputs(), is_batched);
    if (!needed.contains(&layer) || layer.is<Output, ShapeOf>() || !is_affected) continue;
    bool keeps_apart = std::ranges::none_of(layer.inputs(), is_lost) && !layer.traits().random;
    if (keeps_apart && layer.is<If, Loop>()) {
      keeps_apart = layer.is<If>() ? follow_branches(layer) : follow_loop(layer);
    } else if (keeps_apart) {
      const Place place = through(layer);
      for (const Value output : layer.outputs()) places_[output] = place;
      keeps_apart = place.has_value();
    }
    if (keeps_apart && (is_tentative_ || can_be_spread(layer))) continue;
    if (obstacle_ == nullptr) obstacle_ = &layer;
    for (const Value output : layer.outputs()) places_[output] = std::nullopt;
  }
}

/// The place in the layer's outputs, or nothing if it may mix samples.
Place BatchTrace::through(const Layer& layer) const {
  const auto has_rank = [](Value value) { return value.type().shape.has_value(); };
  if (!std::ranges::all_of(layer.inputs(), has_rank) || !has_rank(layer.output())) return std::nullopt;
  Places inputs;
  for (const Value input : layer.inputs()) inputs.push_back(place_of(input));
  if (layer.is<MatMul>()) return through_matmul(layer, inputs);
  const Traits traits = layer.traits();
  if (broadcasts(layer) || traits.works_along != 0) {
    const Place place = aligned(layer, inputs, inputs.size());
    const bool is_matrix_axis = place && layer.is<Attention>() && place->axis + 2 >= layer.output().rank();
    return place ? unless(is_matrix_axis || (traits.works_along & axis_bit(place->axis)) != 0, *place) : place;
  }
  if (traits.keeps_samples_apart) {
    const BatchPlace place = **std::ranges::find_if(inputs, &Place::has_value);
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      if (inputs[index] && (inputs[index] != place || !takes_samples(layer, index))) return std::nullopt;
    }
    return unless(place.axis != 0, place);
  }
  const bool is_first_alone = std::none_of(inputs.begin() + 1, inputs.end(), std::mem_fn(&Place::has_value));
  if (is_first_alone && acts_as_reshape(layer, *inputs[0])) return through_reshape(layer);
  if (layer.is<Gather>()) return through_gather(layer, inputs);
  return is_first_alone ? through_unary(layer, *inputs[0]) : std::nullopt;
}

/// Any axis that the samples can be given is right, as long as later layers accept it. This picks the likeliest.
Place BatchTrace::through_reshape(const Layer& layer) const {
  const BatchPlace from = *place_of(layer.input(0));
  const Shape& output = layer.output().shape();
  const Dim before = layer.input(0).shape().part(0, from.axis).element_count() * from.outer;
  const auto growing = change_.growing_axes.find(layer.output().name());
  Place own;
  Place shared;
  for (std::size_t axis = 0; axis < output.size(); ++axis) {
    const std::optional<Dim> outer = before.divide_exactly(output.part(0, axis).element_count());
    if (!outer || !output[axis].divide_exactly(*outer * change_.old_size)) continue;
    if (output[axis] != change_.old_size) {
      if (!shared || axis + 1 < output.size()) shared = {axis, *outer};
    } else if (!own || (growing != change_.growing_axes.end() && growing->second == axis)) {
      own = {axis, *outer};
    }
  }
  return own ? own : shared;
}

void BatchTrace::hand_over(Value from, Value to) {
  if (depends_on_batch(from)) places_[to] = place_of(from);
}

bool BatchTrace::follow_branches(const Layer& layer) {
  for (const Graph* body : layer.op().bodies()) {
    for (std::size_t index = 1; index < layer.inputs().size(); ++index)
      hand_over(layer.input(index), body->inputs()[index - 1]->output());
    follow(*body);
    for (std::size_t index = 0; index < layer.output_count(); ++index) {
      const Value result = body->outputs()[index]->input(0);
      if (!depends_on_batch(result)) continue;
      if (!place_of(result) || place_of(layer.output(index)).value_or(*place_of(result)) != place_of(result))
        return false;
      hand_over(result, layer.output(index));
    }
  }
  return !depends_on_batch(layer.input(0));
}

/// A state that starts the same for all samples may come to differ, so the body is followed until nothing changes.
bool BatchTrace::follow_loop(const Layer& layer) {
  const Loop& loop = *layer.as<Loop>();
  const auto inner = [&loop](std::size_t index) { return loop.body->inputs()[index]->output(); };
  const auto result = [&loop](std::size_t index) { return loop.body->outputs()[index]->input(0); };
  for (std::size_t index = 2; index < layer.inputs().size(); ++index) hand_over(layer.input(index), inner(index - 1));
  const bool was_tentative = std::exchange(is_tentative_, true);
  bool states_agree = true;
  for (bool has_grown = true; states_agree && std::exchange(has_grown, false);) {
    follow(*loop.body);
    for (std::size_t state = 1; state <= loop.state_count; ++state) {
      if (!depends_on_batch(result(state))) continue;
      has_grown = has_grown || !depends_on_batch(inner(state));
      const Place place = place_of(result(state));
      states_agree = states_agree && place && place_of(inner(state)).value_or(*place) == place;
      hand_over(result(state), inner(state));
    }
  }
  is_tentative_ = was_tentative;
  if (!states_agree) return false;
  if (!is_tentative_) follow(*loop.body);
  for (std::size_t index = 1; index <= layer.output_count(); ++index) {
    const Value source = index <= loop.state_count ? inner(index) : result(index);
    if (!depends_on_batch(source)) continue;
    if (!place_of(source)) return false;
    places_[layer.output(index - 1)] = moved(*place_of(source), index <= loop.state_count ? 0 : 1);
  }
  return !depends_on_batch(layer.input(0)) && !depends_on_batch(layer.input(1)) && !depends_on_batch(result(0));
}

/// Whether the inputs that lack samples, but need them, can be repeated for each.
bool BatchTrace::can_be_spread(const Layer& layer) const {
  for (std::size_t index = 0; index < layer.inputs().size(); ++index) {
    const Value input = layer.input(index);
    const Place place = depends_on_batch(input) ? std::nullopt : place_needed(layer, index);
    if (!place) continue;
    if (!place->outer.is_static() || (change_.old_size != 1 && !is_uniform_along(input, place->axis))) return false;
  }
  return true;
}

}  // namespace onnx2ir
