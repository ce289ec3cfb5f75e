#include "converter/targets/oldest_targets.hpp"

#include <algorithm>
#include <array>
#include "support/error.hpp"

namespace onnx2ir {
namespace {

struct Newcomers {
  Release release;
  /// With a space around each.
  std::string_view operators;
};

// All other operators are in the classic IR. The tests hold these lists to what conversion does.
constexpr std::array kNewcomers{
    Newcomers{{2021, 4}, " BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Col2Im DFT If OneHot STFT Unique "},
    Newcomers{
        {2022, 1},
        " Bernoulli Multinomial NonMaxSuppression RandomNormal RandomNormalLike RandomUniform RandomUniformLike "},
    Newcomers{{2022, 3},
              " DeformConv NonZero mmcv.MMCVDeformConv2d mmcv.MMCVModulatedDeformConv2d mmdeploy.MMCVDeformConv2d "
              "mmdeploy.MMCVModulatedDeformConv2d "},
};

}  // namespace

Release oldest_release_for(std::string_view op) {
  const std::string word = fmt::format(" {} ", op);
  const auto* found = std::ranges::find_if(
      kNewcomers, [&word](const Newcomers& list) { return list.operators.find(word) != std::string_view::npos; });
  return found != kNewcomers.end() ? found->release : kClassicRelease;
}

}  // namespace onnx2ir
