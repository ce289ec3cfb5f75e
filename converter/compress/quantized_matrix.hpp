#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>
#include "ir/tensor.hpp"

namespace onnx2ir {

/// How a matrix of weights is cut into groups, each of which has a scale and a zero point.
struct Grouping {
  /// u8, with f32 scales; or u4, with f16 scales.
  ElementType levels = ElementType::u8;
  std::size_t rows = 0;
  std::size_t columns = 0;
  /// Whether a group is part of a column, rather than of a row.
  bool runs_down = false;
  /// An even number that divides the length of the row or column. With u8, it is that length.
  std::size_t group_size = 0;
};

/// Float weights as levels on grids. Nothing is computed until the three tensors are read, window by window; the grids
/// are then kept until all of them have been.
class QuantizedMatrix : public std::enable_shared_from_this<QuantizedMatrix> {
 public:
  /// `owner` is what a message calls the layer.
  QuantizedMatrix(Tensor weights, const Grouping& grouping, std::string owner);

  /// All three are lists, in the order of the weights. Call it once.
  struct Parts {
    Tensor levels;
    Tensor zeros;
    Tensor scales;
  };
  Parts parts();

  /// The root of the squared errors over the squared weights, among the levels that have been read.
  double relative_error() const;

 private:
  struct Grids {
    std::vector<float> scales;
    std::vector<float> zeros;
  };
  class Part;

  std::size_t group_count() const { return weights_.size() / grouping_.group_size; }
  Tensor floats(std::size_t first_row, std::size_t row_count) const;
  Grids spanning_grids() const;
  Grids searched_grids() const;
  /// For the part that is about to give this many of its bytes.
  std::shared_ptr<const Grids> grids(std::size_t bytes);
  Tensor levels(const Grids& grids, std::size_t first_row, std::size_t row_count);

  Tensor weights_;
  Grouping grouping_;
  std::string owner_;
  std::size_t total_bytes_ = 0;
  std::mutex grids_lock_;
  std::shared_ptr<const Grids> grids_;
  std::size_t given_bytes_ = 0;
  std::atomic<double> squared_errors_ = 0;
  std::atomic<double> squares_ = 0;
};

}  // namespace onnx2ir
