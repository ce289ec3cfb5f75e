#pragma once

#include <cstddef>
#include <memory>

#include "frontends/onnx/messages.hpp"
#include "frontends/onnx/model.hpp"
#include "frontends/onnx/source.hpp"

namespace onnx2ir::frontend {

/// Reads tensors in every form that ONNX stores them in.
class TensorReader {
 public:
  explicit TensorReader(Source& source) : source_(source) {}

  /// A TensorProto.
  Initializer dense(Bytes encoded);
  /// A SparseTensorProto.
  Initializer sparse(Bytes encoded);
  /// The data of a TensorProto of any element type, or null unless it is external.
  std::shared_ptr<const Storage> external_data(Bytes encoded);

 private:
  void parse_header(Bytes encoded, Initializer& tensor);
  Tensor read_values(Bytes encoded, ElementType element);
  std::shared_ptr<const Storage> read_external(std::optional<std::size_t> needed);
  std::shared_ptr<const Storage> join_fixed(Bytes encoded, std::uint32_t number);

  Source& source_;
  /// The current tensor, without its name and values. It is reused to spare allocations.
  proto::TensorProto header_;
  std::optional<Bytes> raw_data_;
  std::size_t densified_bytes_ = 0;
};

}  // namespace onnx2ir::frontend
