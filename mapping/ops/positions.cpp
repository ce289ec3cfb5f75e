// Operators that tell attention where its tokens stand.
#include <cmath>
#include "mapping/ops/attention_heads.hpp"
#include "mapping/ops/families.hpp"

namespace onnx2ir::mapping {
namespace {

/// Turns input 0 by the rows of the two tables at `positions`, or by the tables themselves if that is null.
Values rotate(Builder& b, const OnnxNode& node, Value heads, const std::array<Value, 2>& tables, Value positions) {
  const std::int64_t width = node.integer("rotary_embedding_dim", 0);
  require(width >= 0 && width % 2 == 0, "rotary_embedding_dim {} is not an even size", width);
  const auto angles = [&](Value table) {
    const Value rows = positions ? b.gather(table, positions) : table;
    return width == 0 ? rows : b.slice(rows, -1, 0, width / 2);
  };
  const Value turned = Rotation{angles(tables[0]), angles(tables[1]), node.flag("interleaved")}.apply(b, heads);
  return {node.input(0).rank() == 4 ? turned : merge_heads(b, turned)};
}

Values rotary_embedding(Builder& b, const OnnxNode& node) {
  return rotate(b, node, heads_input(b, node, 0, "num_heads"), {node.input(1), node.input(2)}, node.optional_input(3));
}

Values microsoft_rotary_embedding(Builder& b, const OnnxNode& node) {
  auto [x, positions, cosines, sines] = node.inputs<4>();
  require(node.number("scale", 1) == 1, "a scale other than 1 is not supported");
  require(!node.flag("is_packed_batching"), "packed batching is not supported");
  const std::int64_t count = node.integer("num_heads", 0);
  if (x.rank() != 4) x = split_heads(b, x, count != 0 ? count : (x.dim(-1) / (cosines.dim(-1) * 2)).value());
  // A single position is that of the first token.
  if (positions.rank() < 2) positions = b.unsqueeze(b.add(b.iota(b.dim(x, 2)), positions), {0});
  // ONNX Runtime takes the tables to have rows of the rotated width, even if they are wider.
  const std::int64_t pairs = node.integer("rotary_embedding_dim", 0) / 2;
  const auto in_rows = [&](Value table) {
    if (pairs <= 0 || table.dim(-1) == pairs) return table;
    return b.reshape(b.slice(b.reshape(table, Ints{-1}), 0, b.list({0}), b.mul(b.dim(table, 0), pairs)), {-1, pairs});
  };
  return rotate(b, node, x, {in_rows(cosines), in_rows(sines)}, positions);
}

/// Each pair of features turns by the token's place in time, its row or its column.
Values multimodal_rotary_embedding(Builder& b, const OnnxNode& node) {
  auto [x, positions, cosines, sines] = node.inputs<4>();
  require(!node.flag("is_packed_batching"), "packed batching is not supported");
  const Ints& sections = node.required<Ints>("mrope_section");
  require(sections.size() == 3 && std::ranges::min(sections) >= 0, "mrope_section needs three sizes");
  const std::int64_t pairs = sections[0] + sections[1] + sections[2];
  require(pairs <= cosines.dim(-1).value(), "the tables have fewer than {} columns", pairs);
  const bool is_interleaved = node.flag("mrope_layout");
  Ints streams;
  for (std::int64_t pair = 0; pair < pairs; ++pair) {
    const std::int64_t in_turn = pair < 3 * sections[pair % 3] ? pair % 3 : 0;
    const std::int64_t in_runs = (pair >= sections[0] ? 1 : 0) + (pair >= sections[0] + sections[1] ? 1 : 0);
    streams.push_back(is_interleaved ? in_turn : in_runs);
  }
  const Value rows = b.permute(b.gather(b.cast(positions, ElementType::i64), b.list(streams)), {1, 2, 0});
  const Value places = b.add(b.mul(rows, b.dim(cosines, 1)), b.list(index_range(0, pairs)));
  const auto angles = [&](Value table) {
    return b.mul(b.gather(b.reshape(table, Ints{-1}), places), node.number("scale", 1));
  };
  const std::int64_t count = node.integer("num_heads", 0);
  if (x.rank() != 4) x = split_heads(b, x, count != 0 ? count : (x.dim(-1) / (pairs * 2)).value());
  return rotate(b, node, x, {angles(cosines), angles(sines)}, {});
}

Values gemma_rotary_embedding(Builder& b, const OnnxNode& node) {
  const auto [angles, query, turned_query, key, turned_key] = node.inputs<5>();
  const auto factor = [&, &angles = angles, element = query.element()](Activation::Function function) {
    return b.unsqueeze(b.cast(b.apply(function, angles), element), {1});
  };
  const Value cosine = factor(Activation::Function::cos);
  const Value sine = factor(Activation::Function::sin);
  return {b.add(b.mul(query, cosine), b.mul(turned_query, sine)), b.add(b.mul(key, cosine), b.mul(turned_key, sine))};
}

/// T5's bias: distances fall into buckets, the short ones each into its own, and the rest by their logarithm.
Values relative_position_bias(Builder& b, const OnnxNode& node) {
  const Value table = node.input(0);
  const bool is_bidirectional = node.flag("is_bidirectional");
  const std::int64_t buckets = table.dim(0).value() / (is_bidirectional ? 2 : 1);
  const std::int64_t exact = buckets / 2;
  const auto longest = node.required<std::int64_t>("max_distance");
  require(exact > 0 && longest > exact && longest <= 1 << 20, "max_distance {} does not suit {} buckets", longest,
          buckets);
  Ints bucket_of = index_range(0, exact);
  const float range = std::log(static_cast<float>(longest) / static_cast<float>(exact));
  for (std::int64_t distance = exact; distance <= longest; ++distance) {
    const float share = std::log(static_cast<float>(distance) / static_cast<float>(exact)) / range;
    bucket_of.push_back(
        std::min(exact + static_cast<std::int64_t>(share * static_cast<float>(buckets - exact)), buckets - 1));
  }
  const Value behind = b.sub(b.unsqueeze(b.iota(node.input(1)), {1}), b.iota(node.input(2)));
  const Value distances = is_bidirectional ? b.apply(Activation::Function::abs, behind) : b.max(behind, 0);
  Value chosen = b.gather(b.list(bucket_of), b.min(distances, longest));
  if (is_bidirectional) chosen = b.select(b.less(behind, 0), b.add(chosen, buckets), chosen);
  // The table is stored head by head, whatever its shape says.
  return {b.unsqueeze(b.gather(b.reshape(table, b.dims(table, {1, 0})), chosen, 1), {0})};
}

}  // namespace

std::span<const Row> positions_rows() {
  static constexpr std::array kRows{
      Row{"RotaryEmbedding", {23}, rotary_embedding, "Gather, Slice, Eltwise, Concat"},
      Row{"com.microsoft.RotaryEmbedding", {1}, microsoft_rotary_embedding, "Gather, Slice, Eltwise, Concat"},
      Row{"com.microsoft.GemmaRotaryEmbedding", {1}, gemma_rotary_embedding, "Activation, Eltwise"},
      Row{"com.microsoft.MRotaryEmbedding", {1}, multimodal_rotary_embedding, "Gather, Slice, Eltwise, Concat"},
      Row{"com.microsoft.RelativePositionBias", {1}, relative_position_bias, "Gather"},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
