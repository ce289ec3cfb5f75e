// Operators that choose among elements by their values.

#include "ir/layers/selection.hpp"

#include <array>
#include <limits>
#include <utility>

#include "ir/index_arithmetic.hpp"
#include "ir/layers/indexing.hpp"
#include "mapping/ops/families.hpp"

namespace onnx2ir::mapping {
namespace {

using enum ElementType;

Values top_k(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  const Value count = node.opset() < 10 ? b.list({node.required<std::int64_t>("k")}) : node.input(1);
  node.ignore("sorted");  // Any order will do without it.
  return b.emit_all(TopK{node.axis(-1, x.rank()), !node.flag("largest", true), true}, {x, b.reshape(count, Ints{})});
}

/// A scalar counts as a list of one, as in ONNX Runtime.
Values non_zero(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  return {b.emit(NonZero{}, {x.rank() == 0 ? b.unsqueeze(x, {0}) : x})};
}

Value places_of_true(Builder& b, Value list) { return b.squeeze(b.emit(NonZero{}, {list}), {0}); }

/// The input and the axis to work along. Without that attribute the input is flattened.
std::pair<Value, std::int64_t> input_and_axis(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  if (node.find<std::int64_t>("axis") == nullptr) return {b.reshape(x, Ints{-1}), 0};
  return {x, static_cast<std::int64_t>(node.axis(0, x.rank()))};
}

Values compress(Builder& b, const OnnxNode& node) {
  const auto [x, axis] = input_and_axis(b, node);
  const Value condition = node.input(1);
  require(condition.rank() == 1, "the condition has shape {}, but must be a list", condition.shape());
  return {b.gather(x, places_of_true(b, b.slice(condition, 0, b.list({0}), b.dim(x, axis))), axis)};
}

/// The order that sorts a list and leaves equal elements as they are.
Value ascending_order(Builder& b, Value list) {
  return b.emit_all(TopK{0, true}, {list, b.squeeze(b.dim(list, 0), {0})}).back();
}

/// Sorts by each column in turn, from the last to the first.
Value lexicographic_order(Builder& b, Value rows) {
  constexpr std::int64_t kMostColumns = 1024;
  if (!rows.dim(1).is_static() || rows.dim(1).value() > kMostColumns) {
    throw Error(fmt::format("slices need a fixed size of at most {} elements", kMostColumns),
                "fix the input shapes with --input");
  }
  Value order = b.iota(b.dim(rows, 0));
  for (std::int64_t column = rows.dim(1).value() - 1; column >= 0; --column) {
    const Value keys = b.gather(rows, b.scalar(i64, static_cast<double>(column)), 1);
    order = b.gather(order, ascending_order(b, b.gather(keys, order)));
  }
  return order;
}

/// Undoes `gather(..., order)`.
Value unpermuted(Builder& b, Value list, Value order) { return b.emit(ScatterElements{}, {list, order, list}); }

/// Sorting brings equal slices together in runs, each of which starts with its first occurrence.
Values unique(Builder& b, const OnnxNode& node) {
  const auto [x, axis] = input_and_axis(b, node);
  const Value slices = b.flatten(b.swap_axes(around_axis(b, x, axis), 0, 1), 1);
  const Value rows = x.element() == boolean ? b.cast(slices, i32) : slices;
  const Value order = lexicographic_order(b, rows);
  const Value places = b.iota(b.dim(rows, 0));
  const Value previous = b.gather(order, b.max(b.sub(places, 1), 0));
  const Value differs = b.eltwise(Eltwise::Operation::not_equal, b.gather(rows, order), b.gather(rows, previous));
  const Value is_start = b.logical_or(b.reduce(Reduce::Operation::logical_or, differs, {1}, false), b.equal(places, 0));
  const Value starts = places_of_true(b, is_start);
  const Value ends = b.slice(b.concat({starts, b.dim(rows, 0)}), 0, 1, Builder::kToTheEnd);

  Value firsts = b.gather(order, starts);
  Value inverse = unpermuted(b, b.sub(b.emit(CumSum{}, {b.cast(is_start, i64), b.scalar(i64, 0)}), 1), order);
  Value counts = b.sub(ends, starts);
  if (!node.flag("sorted", true)) {
    const Value by_occurrence = ascending_order(b, firsts);
    inverse = b.gather(unpermuted(b, b.iota(b.dim(firsts, 0)), by_occurrence), inverse);
    firsts = b.gather(firsts, by_occurrence);
    counts = b.gather(counts, by_occurrence);
  }
  return {b.gather(x, firsts, axis), firsts, inverse, counts};
}

Values non_max_suppression(Builder& b, const OnnxNode& node) {
  const auto setting = [&](std::size_t index, ElementType element, double fallback) {
    const Value given = node.optional_input(index);
    return given && given.shape().element_count() != 0 ? b.reshape(given, Ints{}) : b.scalar(element, fallback);
  };
  return {b.emit(NonMaxSuppression{node.flag("center_point_box")},
                 {node.input(0), node.input(1), setting(2, i64, 0), setting(3, f32, 0),
                  setting(4, f32, -std::numeric_limits<double>::infinity())})};
}

/// Before opset 13 all the axes from `axis` on count as one.
Values hardmax(Builder& b, const OnnxNode& node) {
  const Value given = node.input(0);
  const bool flattens = node.opset() < 13;
  const Value x = flattens ? b.flatten(given, node.axis(1, given.rank())) : given;
  const std::size_t axis = flattens ? 1 : node.axis(-1, x.rank());
  const Value y = b.cast(b.equal(b.emit(ArgMax{axis}, {x}), positions_along(b, x, axis)), x.element());
  return {flattens ? b.reshape(y, b.shape_of(given)) : y};
}

}  // namespace

std::span<const Row> selection_rows() {
  static constexpr std::array kRows{
      Row{"Compress", {9}, compress, "NonZero, Gather"},
      Row{"Hardmax", {1}, hardmax, "ArgMax, Eltwise"},
      Row{"NonMaxSuppression", {10}, non_max_suppression, "NonMaxSuppression"},
      Row{"NonZero", {9}, non_zero, "NonZero"},
      Row{"TopK", {1}, top_k, "TopK"},
      Row{"Unique", {11}, unique, "TopK, NonZero, Gather"},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
