#include "converter/edit/batch_trace.hpp"

#include <algorithm>
#include <unordered_set>

#include "converter/rewriting/patterns.hpp"
#include "ir/layers/basic.hpp"
#include "ir/layers/convolution.hpp"
#include "ir/layers/elementwise.hpp"
#include "ir/layers/gather.hpp"
#include "ir/layers/matrix.hpp"
#include "ir/layers/normalization.hpp"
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

/// Any axis that the samples can be given is right, as long as later layers accept it. This picks the likeliest.
Place through_reshape(const Shape& input, const BatchPlace& place, const Shape& output, std::int64_t size) {
  const Dim before = input.part(0, place.axis).element_count() * place.outer;
  Place best;
  for (std::size_t axis = 0; axis < output.size(); ++axis) {
    const std::optional<Dim> outer = before.divide_exactly(output.part(0, axis).element_count());
    if (!outer || !output[axis].divide_exactly(*outer * size)) continue;
    if (output[axis] == size) return BatchPlace{axis, *outer};
    if (!best || axis + 1 < output.size()) best = {axis, *outer};
  }
  return best;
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

/// For the layers whose first input alone holds samples.
Place through_unary(const Layer& layer, const BatchPlace& place, std::int64_t size) {
  const Shape& input = layer.input(0).shape();
  const Shape& output = layer.output().shape();
  if (layer.is<Reshape>()) return through_reshape(input, place, output, size);
  if (layer.is<Squeeze, Unsqueeze, Reduce>()) return through_axes(layer, place);
  if (layer.traits().keeps_samples_apart) return unless(place.axis != 0, place);
  if (layer.is<Slice, Pad, Tile, Resample>()) return unless(!output[place.axis].may_equal(input[place.axis]), place);
  if (const auto* permute = layer.as<Permute>()) {
    const auto found = std::ranges::find(permute->order, static_cast<std::int64_t>(place.axis));
    return BatchPlace{static_cast<std::size_t>(found - permute->order.begin()), place.outer};
  }
  if (const auto* softmax = layer.as<SoftMax>()) return unless(softmax->axis == place.axis, place);
  if (const auto* arg_max = layer.as<ArgMax>()) return unless(arg_max->axis == place.axis, place);
  if (const auto* split = layer.as<Split>()) return unless(split->axis == place.axis, place);
  if (const auto* mvn = layer.as<Mvn>()) return unless(holds(mvn->axes, place.axis), place);
  return std::nullopt;
}

/// The place in the layer's outputs, or nothing if it may mix samples.
Place through(const Layer& layer, const Places& inputs, std::int64_t size) {
  const auto has_rank = [](Value value) { return value.type().shape.has_value(); };
  if (!std::ranges::all_of(layer.inputs(), has_rank) || !has_rank(layer.output())) return std::nullopt;
  if (layer.traits().elementwise) return aligned(layer, inputs, inputs.size());
  if (layer.is<MatMul>()) return through_matmul(layer, inputs);
  if (layer.is<Gather>()) return through_gather(layer, inputs);
  if (const auto* concat = layer.as<Concat>()) {
    const Place place = aligned(layer, inputs, inputs.size());
    return place ? unless(place->axis == concat->axis, *place) : place;
  }
  const auto is_batched = [](const Place& place) { return place.has_value(); };
  if (std::any_of(inputs.begin() + 1, inputs.end(), is_batched)) return std::nullopt;
  return layer.is<Broadcast>() ? aligned(layer, inputs, 1) : through_unary(layer, *inputs[0], size);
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

BatchTrace trace_batch(const Graph& graph, BatchTrace start, std::int64_t size) {
  BatchTrace trace = std::move(start);
  const std::unordered_set<const Layer*> needed = needed_layers(graph);
  for (const Layer& layer : graph) {
    if (!needed.contains(&layer) || layer.is<Output, ShapeOf>()) continue;
    Places inputs;
    bool is_batched = false;
    bool is_lost = false;
    for (const Value input : layer.inputs()) {
      const auto found = trace.places.find(input);
      const bool is_traced = found != trace.places.end();
      inputs.push_back(is_traced ? found->second : std::nullopt);
      is_batched = is_batched || is_traced;
      is_lost = is_lost || (is_traced && !found->second);
    }
    if (!is_batched) continue;
    const Place place = is_lost ? std::nullopt : through(layer, inputs, size);
    if (!place && trace.obstacle == nullptr) trace.obstacle = &layer;
    for (const Value output : layer.outputs()) trace.places[output] = place;
  }
  return trace;
}

}  // namespace onnx2ir
