#include "converter/targets/classic/connect.hpp"

#include <algorithm>
#include <unordered_set>

namespace onnx2ir::classic {
namespace {

using Layers = std::unordered_set<const Layer*>;

/// Adds all that edges join to `start`. Constants join nothing: the engine may give each reader its own.
void add_part(const Layer& start, Layers& reached) {
  std::vector<const Layer*> pending{&start};
  while (!pending.empty()) {
    const Layer& layer = *pending.back();
    pending.pop_back();
    if (repeated_blob(layer) != nullptr || !reached.insert(&layer).second) continue;
    for (const Value input : layer.inputs()) pending.push_back(&input.producer());
    for (const Value output : layer.outputs()) {
      for (const Use& use : output.uses()) pending.push_back(use.layer);
    }
  }
}

/// No number is less than itself, not even NaN or an infinity.
Value zero_from(ClassicBuilder& b, Value x) {
  const Value first = b.gather(b.reshape(x, {element_count(sizes_of(x))}), b.list({0}), 0);
  return b.convert(b.eltwise("less", first, first), ElementType::f32);
}

}  // namespace

void connect_parts(ClassicBuilder& b) {
  b.erase_dead_layers();
  const Graph& graph = b.graph();
  Layers reached;
  Values sources;
  for (const Layer* input : graph.inputs()) {
    if (!reached.contains(input)) sources.push_back(input->output());
    add_part(*input, reached);
  }
  std::vector<Layer*> readers = graph.outputs();
  std::erase_if(readers, [&reached](const Layer* output) { return reached.contains(output); });
  if (readers.empty()) {
    if (sources.size() == 1) return;
    const auto size = [](const Layer* output) { return element_count(sizes_of(output->input(0))); };
    readers = {std::ranges::min(graph.outputs(), {}, size)};
  }

  b.set_name("connection");
  b.constants().insert_before(Graph::position_of(*graph.outputs().front()));
  Value zero = zero_from(b, sources.front());
  for (const Value source : std::span(sources).subspan(1)) zero = b.eltwise("max", zero, zero_from(b, source));
  for (Layer* output : readers) {
    const Value y = output->input(0);
    b.constants().insert_before(Graph::position_of(*output));
    Graph::set_input(*output, 0, b.reshape(b.eltwise("sub", y, b.convert(zero, y.element())), sizes_of(y)));
  }
  b.constants().insert_before(b.graph().end());
}

}  // namespace onnx2ir::classic
