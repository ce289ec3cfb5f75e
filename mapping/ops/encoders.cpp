// Operators that turn categories into numbers.
#include "ir/layers/slicing.hpp"
#include "mapping/bodies.hpp"
#include "mapping/ops/families.hpp"

namespace onnx2ir::mapping {
namespace {

using enum ElementType;

constexpr const char* kNoStrings = "it takes or gives strings, which an IR has only as the labels of an output";

/// The attribute of this stem, in whichever of its forms holds numbers.
std::optional<Tensor> read_table(const OnnxNode& node, const std::string& stem) {
  if (const auto* tensor = node.find<Tensor>(stem + "_tensor")) return *tensor;
  if (const auto* list = node.find<Ints>(stem + "_int64s")) return Tensor::list(*list);
  if (const auto* list = node.find<std::vector<float>>(stem + "_floats")) return Tensor::of({std::ssize(*list)}, *list);
  return std::nullopt;
}

Values label_encoder(Builder& b, const OnnxNode& node) {
  const std::optional<Tensor> keys = read_table(node, "keys");
  const std::optional<Tensor> values = read_table(node, "values");
  require(keys && values, kNoStrings);
  require(keys->size() == values->size(), "there are {} keys, but {} values", keys->size(), values->size());
  node.ignore("default_string");
  const Tensor whole = Tensor::list({node.integer("default_int64", -1)});
  const Tensor fraction = Tensor::of<float>({1}, {node.number("default_float", -0.F)});
  const Tensor fallback = node.attribute("default_tensor", is_float(values->element()) ? fraction : whole);
  const Value table = b.concat({b.cast(b.constant(fallback.reshaped({1})), values->element()), b.constant(*values)});
  if (keys->size() == 0) return {b.broadcast(b.reshape(table, Ints{}), b.shape_of(node.input(0)))};

  b.keep_precision();
  const Value x = b.unsqueeze(node.input(0), {-1});
  const Value known = b.cast(b.constant(*keys), x.element());
  Value matches = b.equal(x, known);
  if (is_float(x.element())) {
    const auto is_nan = [&b](Value number) { return b.apply(Activation::Function::is_nan, number); };
    matches = b.logical_or(matches, b.logical_and(is_nan(x), is_nan(known)));
  }
  // Of equal keys the last counts.
  const Value places = b.select(matches, b.cast(b.list(index_range(1, keys->size() + 1)), f32), 0);
  return {b.gather(table, b.cast(b.reduce(Reduce::Operation::max, places, {-1}, false), i64))};
}

Values one_hot_encoder(Builder& b, const OnnxNode& node) {
  const Ints* categories = node.find<Ints>("cats_int64s");
  require(categories != nullptr && !categories->empty(), kNoStrings);
  const Value matches = b.equal(b.unsqueeze(b.cast(node.input(0), i64), {-1}), b.list(*categories));
  const Value ones = b.cast(matches, f32);
  if (node.flag("zeros", true)) return {ones};
  const Value is_known = b.reduce(Reduce::Operation::logical_or, matches, {-1}, false);
  return {guarded(b, ones, b.reduce(Reduce::Operation::logical_and, is_known, index_range(0, is_known.rank()), false))};
}

/// Each input is cut or padded to its declared number of features.
Values feature_vectorizer(Builder& b, const OnnxNode& node) {
  const Ints& sizes = node.required<Ints>("inputdimensions");
  require(sizes.size() == node.input_count(), "inputdimensions needs {} values", node.input_count());
  Values pieces;
  for (const Value input : node.all_inputs()) {
    const Value rows = b.cast(b.flatten(input, input.rank() > 1 ? 1 : 0), f32);
    const Value growth = b.concat({b.list({0}), b.sub(sizes[pieces.size()], b.dim(rows, 1))});
    pieces.push_back(b.emit(Pad{}, {rows, b.list({0, 0}), growth, b.scalar(f32, 0)}));
  }
  return {b.concat(pieces, 1)};
}

/// [N, n-grams]: how often each occurs in each row, with its items `stride` apart.
Value occurrences(Builder& b, Value rows, Value grams, std::int64_t stride) {
  const std::int64_t length = grams.dim(1).value();
  const Value starts = b.iota(b.max(b.sub(b.dim(rows, 1), (length - 1) * stride), 0));
  const Value windows =
      b.gather(rows, b.add(b.unsqueeze(starts, {1, 2}), b.mul(b.list(index_range(0, length)), stride)), 1);
  const Value is_found = b.reduce(Reduce::Operation::logical_and, b.equal(windows, grams), {3}, false);
  return b.reduce(Reduce::Operation::sum, b.cast(is_found, f32), {1}, false);
}

Values tf_idf_vectorizer(Builder& b, const OnnxNode& node) {
  constexpr std::int64_t kMostSkips = 256;
  const Ints* pool = node.find<Ints>("pool_int64s");
  require(pool != nullptr, kNoStrings);
  const Value x = node.input(0);
  const Value rows = b.cast(x.rank() == 1 ? b.unsqueeze(x, {0}) : x, i64);
  const auto skips = node.required<std::int64_t>("max_skip_count");
  require(skips <= kMostSkips, "more than {} skips are not supported", kMostSkips);
  const auto shortest = node.required<std::int64_t>("min_gram_length");
  const auto longest = node.required<std::int64_t>("max_gram_length");

  Ints bounds = node.required<Ints>("ngram_counts");
  bounds.push_back(std::ssize(*pool));
  Values pieces;
  for (std::int64_t length = 1; length < std::ssize(bounds); ++length) {
    if (bounds[length] == bounds[length - 1]) continue;
    const Value grams = b.reshape(b.slice(b.list(*pool), 0, bounds[length - 1], bounds[length]), {-1, length});
    Value counts = b.filled(f32, 0, b.concat({b.dim(rows, 0), b.dim(grams, 0)}));
    for (std::int64_t skip = 0; length >= shortest && length <= longest && skip <= (length > 1 ? skips : 0); ++skip) {
      counts = b.add(counts, occurrences(b, rows, grams, skip + 1));
    }
    pieces.push_back(counts);
  }

  const Ints& columns = node.required<Ints>("ngram_indexes");
  require(!columns.empty() && std::ranges::min(columns) >= 0 && std::ranges::max(columns) < 1 << 24,
          "ngram_indexes is out of range");
  Ints sources(std::ranges::max(columns) + 1, std::ssize(columns));
  for (std::int64_t gram = 0; gram < std::ssize(columns); ++gram) sources[columns[gram]] = gram;
  Value y = b.gather(b.pad(b.concat(pieces, 1), {0, 0}, {0, 1}), b.list(sources), 1);
  const auto [is_capped, is_weighted] = node.choice<std::pair<bool, bool>>(
      "mode", {{"TF", {false, false}}, {"IDF", {true, true}}, {"TFIDF", {false, true}}});
  if (is_capped) y = b.min(y, 1);
  const auto weights = node.attribute("weights", std::vector<float>());
  if (is_weighted && !weights.empty()) y = b.mul(y, b.slice(b.floats(weights), 0, 0, std::ssize(sources)));
  return {x.rank() == 1 ? b.squeeze(y, {0}) : y};
}

/// These two convert only where they give an output, which is then no longer theirs: see mapping/labels.hpp.
Values only_as_output(Builder& /*b*/, const OnnxNode& /*node*/) {
  fail("it takes strings or gives a result that other nodes read, and an IR has neither strings nor maps");
}

}  // namespace

std::span<const Row> encoders_rows() {
  static constexpr std::array kRows{
      Row{"TfIdfVectorizer", {9}, tf_idf_vectorizer, "Gather, Eltwise, Reduce"},
      Row{"ai.onnx.ml.CategoryMapper", {1}, only_as_output, "Eltwise, Gather"},
      Row{"ai.onnx.ml.FeatureVectorizer", {1}, feature_vectorizer, "Concat"},
      Row{"ai.onnx.ml.LabelEncoder", {2}, label_encoder, "Eltwise, Gather"},
      Row{"ai.onnx.ml.OneHotEncoder", {1}, one_hot_encoder, "Eltwise"},
      Row{"ai.onnx.ml.ZipMap", {1}, only_as_output, kNoLayer},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
