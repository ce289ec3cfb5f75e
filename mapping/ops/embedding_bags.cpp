#include "mapping/ops/embedding_bags.hpp"
#include "ir/index_arithmetic.hpp"
#include "ir/layers/indexing.hpp"

namespace onnx2ir::mapping {

Value embedding_bags(Builder& b, const EmbeddingBags& bags) {
  using enum Reduce::Operation;
  Value rows = b.gather(bags.table, bags.indices);
  if (bags.weights) rows = b.mul(rows, b.unsqueeze(bags.weights, index_range(bags.weights.rank(), rows.rank())));
  if (!bags.offsets) return b.reduce(bags.averages ? mean : sum, rows, {1}, false);

  // An index belongs to the last bag that starts at it or before it.
  const Value starts = b.cast(bags.offsets, ElementType::i64);
  const Value count = b.dim(bags.indices, 0);
  const Value bag_starts = b.emit(
      ScatterElements{0, Combine::sum},
      {b.filled(ElementType::i64, 0, b.add(count, 1)), starts, b.filled(ElementType::i64, 1, b.shape_of(starts))});
  const Value owners = b.slice(b.emit(CumSum{}, {bag_starts, b.scalar(ElementType::i64, 0)}), 0, 0, -1);
  // Row 0 collects whatever comes before the first bag.
  const Value zeros = b.filled(rows.element(), 0, shape_with(b, rows, 0, b.add(b.dim(starts, 0), 1)));
  Value sums =
      b.slice(b.emit(ScatterND{Combine::sum}, {zeros, b.unsqueeze(owners, {1}), rows}), 0, 1, Builder::kToTheEnd);

  const Value ends = b.concat({b.slice(starts, 0, 1, Builder::kToTheEnd), count});
  const Value sizes = b.along_axis(b.sub(ends, starts), 0, sums.rank());
  if (bags.averages) sums = b.div(sums, b.cast(b.max(sizes, 1), sums.element()));
  if (!bags.default_index) return sums;
  const Value index = b.cast(bags.default_index, ElementType::i64);
  return b.select(b.logical_and(b.equal(sizes, 0), b.less(-1, index)), b.gather(bags.table, b.max(index, 0)), sums);
}

}  // namespace onnx2ir::mapping
