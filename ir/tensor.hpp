#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "ir/element_type.hpp"
#include "ir/shape.hpp"
#include "support/storage.hpp"

namespace onnx2ir {

/// The bytes that `shape` takes; throws on a negative size or an overflow.
std::size_t byte_size(ElementType element, std::span<const std::int64_t> shape);

/// A dense row-major array. Copies share their storage, which only its creator may write to.
class Tensor {
 public:
  Tensor() = default;
  /// Throws unless the storage has exactly the size that the shape needs.
  Tensor(ElementType element, Ints shape, std::shared_ptr<const Storage> storage);

  /// New memory with unspecified contents, to be filled through `writable`.
  static Tensor allocate(ElementType element, Ints shape);
  static Tensor zeros(ElementType element, Ints shape);
  /// Numbers converted to `element`: floats are rounded, integers truncated and saturated.
  static Tensor from_doubles(ElementType element, Ints shape, std::span<const double> values);
  /// Numbers converted to `element`; integers wrap round.
  static Tensor from_ints(ElementType element, Ints shape, std::span<const std::int64_t> values);
  static Tensor scalar(ElementType element, double value) { return from_doubles(element, {}, {&value, 1}); }
  /// A one-dimensional i64 tensor.
  static Tensor list(const Ints& values) { return of({std::ssize(values)}, values); }

  template <class T>
  static Tensor of(Ints shape, const std::vector<T>& values) {
    return {element_type_of<T>(), std::move(shape), std::make_shared<Buffer>(std::as_bytes(std::span(values)))};
  }

  ElementType element() const { return element_; }
  const Ints& shape() const { return shape_; }
  std::size_t rank() const { return shape_.size(); }
  TensorType type() const { return {element_, Shape(shape_)}; }
  /// The number of elements.
  std::size_t size() const { return size_; }
  std::size_t byte_size() const { return storage_->size(); }
  const std::shared_ptr<const Storage>& storage() const { return storage_; }

  // These load the whole tensor. Large weights should be read through `window`.

  /// Possibly misaligned.
  Bytes bytes() const { return {storage_->data(), storage_->size()}; }
  /// The bytes viewed as `T`, which need not be the element type: f16 is read as std::uint16_t.
  template <class T>
  std::span<const T> values() const {
    return {reinterpret_cast<const T*>(storage_->aligned_data()), storage_->size() / sizeof(T)};
  }
  /// Only for a tensor that the caller has just allocated.
  template <class T>
  std::span<T> writable() {
    return {const_cast<T*>(values<T>().data()), storage_->size() / sizeof(T)};
  }
  double double_at(std::size_t index) const;
  /// Floats are truncated and saturated.
  std::int64_t int_at(std::size_t index) const;
  std::vector<double> to_doubles() const;
  Ints to_ints() const;

  /// The same storage under another shape.
  Tensor reshaped(Ints shape) const { return {element_, std::move(shape), storage_}; }
  /// The elements from flat index `first` on, as a tensor of `shape` that takes memory only while it lives.
  Tensor window(std::size_t first, Ints shape) const;
  /// The lowest and the highest element, NaN apart, read window by window. Infinity and minus infinity if there is
  /// none.
  std::pair<double, double> extremes() const;

  /// Same type, shape and bytes.
  friend bool operator==(const Tensor& a, const Tensor& b);

 private:
  ElementType element_ = ElementType::undefined;
  Ints shape_;
  std::size_t size_ = 0;
  std::shared_ptr<const Storage> storage_;
};

using Tensors = std::vector<Tensor>;

}  // namespace onnx2ir
