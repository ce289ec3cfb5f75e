#include "converter/stateful/mask_probe.hpp"
#include <algorithm>
#include <utility>
#include "converter/rewriting/constant_folding.hpp"
#include "converter/rewriting/rewrite.hpp"

namespace onnx2ir {
namespace {

/// One run of a decoder. The first `padding` tokens of the last row are hidden.
struct Probe {
  std::int64_t batch;
  std::int64_t past;
  std::int64_t fresh;
  std::int64_t padding;

  std::int64_t total() const { return past + fresh; }
  bool is_padding(std::int64_t row, std::int64_t token) const { return row + 1 == batch && token < padding; }
};

/// The attention mask, or else the positions of the fresh tokens.
Tensor token_numbers(ElementType element, bool is_mask, const Probe& probe) {
  Ints numbers;
  for (std::int64_t row = 0; row < probe.batch; ++row) {
    for (std::int64_t token = is_mask ? 0 : probe.past; token < probe.total(); ++token) {
      numbers.push_back(is_mask ? std::int64_t{!probe.is_padding(row, token)} : token);
    }
  }
  return Tensor::from_ints(element, {probe.batch, std::ssize(numbers) / probe.batch}, numbers);
}

Value probe_input(Builder& b, const Layer& input, const std::vector<StatePair>& caches, const Probe& probe) {
  const ElementType element = input.output().element();
  if (input.name() == kAttentionMask || input.name() == kPositions)
    return b.constant(token_numbers(element, input.name() == kAttentionMask, probe));
  Shape shape = input.output().shape();
  const auto cache = std::ranges::find(caches, &input, &StatePair::input);
  const std::int64_t tokens = cache != caches.end() ? probe.past : probe.fresh;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis].is_static()) continue;
    const std::int64_t initial = cache != caches.end() ? cache->initial_sizes[axis] : 0;
    const std::int64_t size = initial > 0 ? initial : tokens;
    shape[axis] = axis == 0 ? probe.batch : size;
  }
  return b.graph().add_input(input.name(), {element, shape});
}

/// Each mask as [batch, 1, fresh, total]. Nothing for one that has another shape, or depends on the tokens.
/// Throws if the model does not run at these sizes.
std::vector<std::optional<Tensor>> masks_at(const Graph& graph, const std::vector<StatePair>& caches,
                                            const Values& masks, const Probe& probe) {
  Graph trial;
  ConstantFolding folding(ConstantFolding::Policy::everything);
  Builder b(trial, &folding);
  Values arguments;
  for (const Layer* input : graph.inputs()) arguments.push_back(probe_input(b, *input, caches, probe));
  const Ints shape{probe.batch, 1, probe.fresh, probe.total()};
  std::vector<std::optional<Tensor>> results;
  for (const Value mask : inlined(b, graph, arguments, masks)) {
    const Tensor* known = b.broadcast(mask, b.list(shape)).constant();
    results.push_back(known != nullptr && known->shape() == shape ? std::optional(known->window(0, shape))
                                                                  : std::nullopt);
  }
  return results;
}

/// Exporters hide a key with anything from -10000 down.
bool hides(double entry) { return entry <= -1e4; }

bool is_usual(const std::optional<Tensor>& mask, const Probe& probe) {
  for (std::int64_t at = 0; mask && std::cmp_less(at, mask->size()); ++at) {
    const std::int64_t key = at % probe.total();
    const std::int64_t query = probe.past + at / probe.total() % probe.fresh;
    const bool is_hidden = key > query || probe.is_padding(at / probe.total() / probe.fresh, key);
    const double entry = mask->double_at(static_cast<std::size_t>(at));
    if (is_hidden ? !hides(entry) : entry != 0) return false;
  }
  return mask.has_value();
}

/// Longer than the window of any model. One with a table of positions gets the longest past that it takes.
constexpr std::int64_t kLongPast = 1 << 16;

}  // namespace

std::vector<MaskFindings> probe_masks(const Graph& graph, const std::vector<StatePair>& caches, const Values& masks) {
  std::vector<MaskFindings> findings(masks.size());
  const Dim batch = batch_source(graph, caches).dim(0);
  const auto run = [&](std::int64_t past, std::int64_t fresh, std::int64_t padding, const auto& judge) {
    const Probe probe{batch.is_static() ? batch.value() : 1 + padding, past, fresh, padding};
    try {
      const std::vector<std::optional<Tensor>> found = masks_at(graph, caches, masks, probe);
      for (std::size_t index = 0; index < found.size(); ++index) judge(findings[index], found[index], probe);
      return true;
    } catch (const Error&) {
      return false;
    }
  };
  const std::int64_t padding = find_port(graph.inputs(), kAttentionMask) != nullptr ? 1 : 0;
  run(2, 1, padding,
      [](MaskFindings& one, const auto& mask, const Probe& probe) { one.suits_one_token = is_usual(mask, probe); });
  run(2, 3, padding, [](MaskFindings& one, const auto& mask, const Probe& probe) {
    one.suits_several_tokens = is_usual(mask, probe);
  });
  const auto find_window = [](MaskFindings& one, const std::optional<Tensor>& mask, const Probe& probe) {
    if (!mask) return;
    const std::vector<double> entries = mask->to_doubles();
    const std::int64_t hidden = std::ranges::count_if(entries, hides) / probe.batch;
    if (hidden > 0) one.window = std::max<std::int64_t>(probe.total() - hidden, 1);
  };
  for (std::int64_t total = kLongPast; total > 4 && !run(total - 1, 1, 0, find_window);) total /= 2;
  return findings;
}

}  // namespace onnx2ir
