#include "ir/xml/port_map.hpp"

namespace onnx2ir::xml {

BodyIndex::BodyIndex(const NetBody& body) {
  for (const NetLayer& layer : body.layers) places_.emplace(layer.id, places_.size());
}

std::size_t BodyIndex::place(const NetAttributes& entry, std::string_view key) const {
  const std::int64_t id = entry.integer(key);
  const auto found = places_.find(id);
  require(found != places_.end(), "the body has no layer {}", id);
  return found->second;
}

std::optional<TensorIterator::Slicing> slicing_of(const NetAttributes& entry, const Shape& whole) {
  if (!entry.has("axis")) return std::nullopt;
  const std::size_t axis = normalize_axis(entry.integer("axis"), whole.size());
  const std::int64_t stride = entry.integer("stride", 1);
  require((stride == 1 || stride == -1) && entry.integer("part_size", 1) == 1,
          "only slices of one element, one after the other, are supported");
  const std::int64_t start = entry.integer("start", 0);
  const std::int64_t end = entry.integer("end", -1);
  const auto is_far_end = [&](std::int64_t bound) { return bound == -1 || whole[axis] == bound; };
  require((start == 0 && is_far_end(end)) || (end == 0 && is_far_end(start)),
          "iterating from {} to {}, over part of an axis, is not supported", start, end);
  return TensorIterator::Slicing{axis, stride < 0};
}

}  // namespace onnx2ir::xml
