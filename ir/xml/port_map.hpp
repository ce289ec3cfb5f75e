#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <unordered_map>

#include "ir/layers/control.hpp"
#include "ir/xml/net.hpp"

namespace onnx2ir::xml {

/// Finds the layers that a port map and back edges name.
class BodyIndex {
 public:
  explicit BodyIndex(const NetBody& body);

  /// The place in the body of the layer whose id is in attribute `key`.
  std::size_t place(const NetAttributes& entry, std::string_view key = "internal_layer_id") const;

 private:
  std::unordered_map<std::int64_t, std::size_t> places_;
};

/// How an entry of a port map cuts up, or joins, a tensor of shape `whole`; nothing if it passes the tensor as it is.
/// Throws unless it covers the whole axis, one element a step.
std::optional<TensorIterator::Slicing> slicing_of(const NetAttributes& entry, const Shape& whole);

}  // namespace onnx2ir::xml
