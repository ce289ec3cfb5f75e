#include "ir/layers/regions.hpp"

namespace onnx2ir {
namespace {

Types pooled_type(const Operands& in, const Dim& channels, std::int64_t height, std::int64_t width) {
  in.expect_count(2);
  const Shape& regions = in.shape(1, 2);
  require(regions[1].may_equal(5), "regions of shape {} do not have five numbers each", regions);
  require(height > 0 && width > 0, "the pooled size is not positive");
  require(in.shape(0, 4).element_count() != 0, "the input is empty");
  return {{in.float_element(), Shape{regions[0], channels, height, width}}};
}

}  // namespace

Types Proposal::infer(const Operands& in) const {
  in.expect_count(3);
  const ElementType element = in.float_element();
  const Shape& scores = in.shape(0, 4);
  const Dim anchors = Dim(std::ssize(ratios)) * std::ssize(scales);
  require(anchors != 0 && scores[1].may_equal(anchors * 2), "scores {} do not suit {} anchors", scores, anchors);
  require(in.shape(1).may_equal(Shape{scores[0], anchors * 4, scores[2], scores[3]}),
          "offsets {} do not suit scores {}", in.shape(1), scores);
  const Dim facts = in.shape(2, 1)[0];
  require(facts.may_equal(3) || facts.may_equal(4), "the image's description has {} numbers, not 3 or 4", facts);
  require(pre_nms_count > 0 && post_nms_count > 0, "pre_nms_topn or post_nms_topn is not positive");
  Types types{{element, Shape{scores[0] * post_nms_count, 5}}};
  if (with_scores) types.push_back({element, Shape{scores[0] * post_nms_count}});
  return types;
}

Types RoiPooling::infer(const Operands& in) const { return pooled_type(in, in.shape(0, 4)[1], height, width); }

Types PsRoiPooling::infer(const Operands& in) const {
  const Dim bins = bilinear ? Dim(bins_x) * bins_y : Dim(size) * size;
  require(channels > 0 && bins_x > 0 && bins_y > 0 && in.shape(0, 4)[1].may_equal(bins * channels),
          "{} channels are not {} for each of {} bins", in.shape(0, 4)[1], channels, bins);
  return pooled_type(in, channels, size, size);
}

}  // namespace onnx2ir
