#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/shape.hpp"

namespace onnx2ir {

/// What a tensor's axes mean: "nchw", "[n,h,w,c]", "?c??" or "n...c".
class Layout {
 public:
  static constexpr std::string_view kAnyAxes = "...";

  /// Each word names an axis, or is "?" or "...".
  explicit Layout(const std::vector<std::string_view>& words);

  /// The place of the axis with this upper-case name. Throws unless the layout suits the rank.
  std::optional<std::size_t> axis(std::string_view name, std::size_t rank) const;
  /// The Permute that turns a tensor in this layout into one in the other.
  Ints order_to(const Layout& other, std::size_t rank) const;
  /// Throws unless the layout suits the rank.
  void check(std::size_t rank) const { spelled_out(rank); }
  /// As IR v11 spells it: "[N,C,H,W]".
  std::string text() const;

 private:
  /// With "?" for each axis that "..." stands for.
  std::vector<std::string> spelled_out(std::size_t rank) const;

  std::vector<std::string> names_;
};

/// What the user says about the axes of one input or output.
struct LayoutSpec {
  /// Empty for the input at the same place in the model's list.
  std::string name;
  /// In the original model.
  std::optional<Layout> source;
  /// In the IR, if that is to differ.
  std::optional<Layout> target;
};

}  // namespace onnx2ir
