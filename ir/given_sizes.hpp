#pragma once

#include <unordered_map>

#include "ir/shape.hpp"

namespace onnx2ir {

/// The numbers that symbolic sizes have, for inputs of one particular shape.
class GivenSizes {
 public:
  bool empty() const { return numbers_.empty(); }

  /// Notes each symbol of `symbolic` that `known` has a number for.
  void learn(const Shape& symbolic, const Shape& known);

  /// With numbers wherever they are known.
  Dim resolve(const Dim& dim) const;
  Shape resolve(Shape shape) const;
  TensorType resolve(TensorType type) const;

 private:
  struct Hash {
    std::size_t operator()(const Dim& dim) const { return dim.hash(); }
  };

  std::unordered_map<Dim, std::int64_t, Hash> numbers_;
};

}  // namespace onnx2ir
