#include "mapping/ops/attention_heads.hpp"

#include "ir/layers/reshaping.hpp"

namespace onnx2ir::mapping {
namespace {

/// As the one free size of a Reshape. Naming it where it is known keeps an empty tensor's shape defined.
std::int64_t known_or_rest(const Dim& size) { return size.is_static() ? size.value() : -1; }

/// A 0 keeps that axis.
Value regroup(Builder& b, Value x, const Ints& shape) { return b.emit(Reshape{true}, {x, b.list(shape)}); }

}  // namespace

Value split_heads(Builder& b, Value x, std::int64_t heads) {
  require(x.rank() == 3, "needs [batch, sequence, features], but has {}", x.shape());
  require(heads > 0, "the number of heads is {}", heads);
  return b.swap_axes(regroup(b, x, {0, 0, heads, known_or_rest(x.dim(2) / heads)}), 1, 2);
}

Value merge_heads(Builder& b, Value x) {
  return regroup(b, b.swap_axes(x, 1, 2), {0, 0, known_or_rest(x.dim(1) * x.dim(3))});
}

Value share_heads(Builder& b, Value x, Value query) {
  const Dim& own = x.dim(1);
  const Dim& wanted = query.dim(1);
  if (own == wanted) return x;
  if (own.is_static() && wanted.is_static()) {
    require(wanted.divide_exactly(own).has_value(), "{} query heads cannot share {} key heads", wanted, own);
  }
  const Value repeats = b.concat({b.div(b.dim(query, 1), b.dim(x, 1)), b.list({1, 1})});
  const Value repeated = b.broadcast(b.unsqueeze(x, {2}), repeats);
  return b.reshape(repeated, b.concat({b.dim(x, 0), b.dim(query, 1), b.dims(x, {2, 3})}));
}

Value append_to_cache(Builder& b, Value past, Value fresh) { return past ? b.concat({past, fresh}, 2) : fresh; }

Value add_masks(Builder& b, Value first, Value second) {
  if (first && second) return b.add(first, second);
  return first ? first : second;
}

Value soft_cap(Builder& b, Value scores, float cap) {
  return cap > 0 ? b.mul(b.apply(Activation::Function::tanh, b.div(scores, cap)), cap) : scores;
}

/// Halves turn as they do in PyTorch's models, since that is the form that OpenVINO fuses.
Value Rotation::apply(Builder& b, Value x) const {
  require(cosines.rank() == 3 && sines.rank() == 3, "the angles {} are not [batch, sequence, pairs]", cosines.shape());
  const Value zero = b.list({0});
  const Value end = b.list({Builder::kToTheEnd});
  const Value pairs = b.dim(cosines, -1);
  const Value width = b.mul(pairs, 2);
  const bool turns_all = x.dim(-1) == cosines.dim(-1) * 2;
  const Value turning = turns_all ? x : b.slice(x, -1, zero, width);
  Value turned;
  if (interleaved) {
    const Value cosine = b.unsqueeze(cosines, {1});
    const Value sine = b.unsqueeze(sines, {1});
    const Value real = b.slice(turning, -1, zero, width, 2);
    const Value imaginary = b.slice(turning, -1, b.list({1}), width, 2);
    const Value first = b.sub(b.mul(real, cosine), b.mul(imaginary, sine));
    const Value second = b.add(b.mul(imaginary, cosine), b.mul(real, sine));
    const Value zipped = b.concat({b.unsqueeze(first, {4}), b.unsqueeze(second, {4})}, 4);
    turned = regroup(b, zipped, {0, 0, 0, known_or_rest(cosines.dim(-1) * 2)});
  } else {
    const auto twice = [&b](Value half) { return b.unsqueeze(b.concat({half, half}, -1), {1}); };
    const Value negated = b.apply(Activation::Function::neg, b.slice(turning, -1, pairs, end));
    const Value swapped = b.concat({negated, b.slice(turning, -1, zero, pairs)}, -1);
    const Value along = b.mul(turning, twice(cosines));
    turned = b.add(along, b.mul(swapped, twice(sines)));
  }
  return turns_all ? turned : b.concat({turned, b.slice(x, -1, width, end)}, -1);
}

Value heads_input(Builder& b, const OnnxNode& node, std::size_t index, std::string_view count) {
  const Value x = node.input(index);
  if (x.rank() != 4) return split_heads(b, x, node.required<std::int64_t>(count));
  node.ignore(count);
  return x;
}

Projections unpack(Builder& b, Value packed, const Ints& sizes) {
  require(sizes.size() == 3, "needs the sizes of query, key and value, but has {}", counted(sizes.size(), "size"));
  const Values parts = b.split(packed, -1, sizes);
  return {parts[0], parts[1], parts[2]};
}

Projections split_all_heads(Builder& b, const Projections& x, std::int64_t heads, std::int64_t shared_heads) {
  return {split_heads(b, x.query, heads), split_heads(b, x.key, shared_heads), split_heads(b, x.value, shared_heads)};
}

}  // namespace onnx2ir::mapping
