#include "ir/layers/sampling.hpp"

namespace onnx2ir {

Types GridSample::infer(const Operands& in) {
  in.expect_count(2);
  in.float_element(1, 2);
  const Shape& image = in.shape(0, 4);
  const Shape& grid = in.shape(1, 4);
  merge(grid[3], 2, "number of coordinates");
  return {{in.float_element(0, 1), Shape{merge(image[0], grid[0], "batch size"), image[1], grid[1], grid[2]}}};
}

Types RoiAlign::infer(const Operands& in) const {
  in.expect_count(3);
  in.expect_integers(2);
  require(height > 0 && width > 0 && samples >= 0 && scale > 0, "an output size, sampling ratio or scale is too small");
  const Shape& boxes = in.shape(1, 2);
  merge(boxes[1], 4, "number of coordinates");
  const Dim count = merge(boxes[0], in.shape(2, 1)[0], "number of boxes");
  return {{in.float_element(0, 2), Shape{count, in.shape(0, 4)[1], height, width}}};
}

}  // namespace onnx2ir
