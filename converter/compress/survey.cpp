#include "converter/compress/survey.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "ir/layers/recurrent.hpp"
#include "ir/xml/opset/forms.hpp"
#include "runtime/helpers/vector.hpp"
#include "support/parallel.hpp"

namespace onnx2ir {
namespace {

constexpr std::size_t kWindowSize = 512U << 10U;
constexpr std::size_t kWorthASecondThread = 2U << 20U;

// Magnitudes compare as their bits do, and on integers the loops vectorise whatever the rules for NaN.
constexpr auto kInfinity = std::bit_cast<std::int32_t>(std::numeric_limits<float>::infinity());
constexpr auto kTiny = std::bit_cast<std::int32_t>(0x1p-19F);
constexpr std::int32_t kBitsThatFp16Drops = 0x1FFF;

std::int32_t magnitude_at(const std::byte* floats, std::size_t index) {
  std::int32_t bits = 0;
  std::memcpy(&bits, floats + index * sizeof(bits), sizeof(bits));
  return bits & std::numeric_limits<std::int32_t>::max();
}

std::int32_t largest_magnitude(const Storage& window, std::int32_t most = std::numeric_limits<std::int32_t>::max()) {
  const std::byte* const floats = window.data();
  const std::size_t count = window.size() / sizeof(float);
  std::int32_t result = 0;
  runtime::vectorised([=, &result] {
    std::int32_t largest = 0;
    for (std::size_t at = 0; at < count; ++at) {
      const std::int32_t magnitude = magnitude_at(floats, at);
      largest = std::max(largest, magnitude <= most ? magnitude : 0);
    }
    result = largest;
  });
  return result;
}

Survey survey_window(const Storage& window) {
  const std::byte* const floats = window.data();
  const std::size_t count = window.size() / sizeof(float);
  Survey result;
  runtime::vectorised([=, &result] {
    std::uint32_t zeros = 0;
    std::uint32_t small = 0;
    std::int32_t largest = 0;
    std::int32_t all_bits = 0;
    for (std::size_t at = 0; at < count; ++at) {
      const std::int32_t magnitude = magnitude_at(floats, at);
      zeros += magnitude == 0 ? 1 : 0;
      small += magnitude < kTiny ? 1 : 0;
      largest = std::max(largest, magnitude);
      all_bits |= magnitude;
    }
    result = {count - zeros, small - zeros, std::bit_cast<float>(largest), largest < kInfinity,
              (all_bits & kBitsThatFp16Drops) == 0};
  });
  if (!result.is_finite) result.largest = std::bit_cast<float>(largest_magnitude(window, kInfinity - 1));
  return result;
}

}  // namespace

void Survey::add(const Survey& other) {
  nonzero += other.nonzero;
  tiny += other.tiny;
  largest = std::max(largest, other.largest);
  is_finite = is_finite && other.is_finite;
  is_short = is_short && other.is_short;
}

std::vector<Survey> survey(const Tensors& tensors) {
  struct Part {
    std::size_t tensor;
    std::size_t offset;
    std::size_t size;
    Survey result;
  };
  std::vector<Part> parts;
  std::size_t total = 0;
  for (std::size_t index = 0; index < tensors.size(); ++index) {
    const Storage& bytes = *tensors[index].storage();
    const std::size_t step = bytes.window_step(kWindowSize);
    for (std::size_t at = 0; at < bytes.size(); at += step)
      parts.push_back({index, at, std::min(step, bytes.size() - at)});
    total += bytes.size();
  }
  in_parallel(parts.size(), total >= kWorthASecondThread ? 2 : 1, [&](std::size_t index) {
    Part& part = parts[index];
    part.result = survey_window(*tensors[part.tensor].storage()->window(part.offset, part.size));
  });
  std::vector<Survey> surveys(tensors.size());
  for (const Part& part : parts) surveys[part.tensor].add(part.result);
  return surveys;
}

WatchedWeights::WatchedWeights(std::shared_ptr<const Storage> weights)
    : Storage(weights->size()), weights_(std::move(weights)) {}

std::shared_ptr<const Storage> WatchedWeights::window(std::size_t offset, std::size_t size) const {
  std::shared_ptr<const Storage> part = weights_->window(offset, size);
  if (offset % sizeof(float) == 0 && largest_magnitude(*part) >= kInfinity) saw_non_finite_ = true;
  return part;
}

bool is_weight_input(const Use& use) {
  const Op& op = xml::original(use.layer->op());
  return op.traits().has_weights && (use.input < 2 || op.is<RecurrentCell, RecurrentSequence>());
}

Problem non_finite_weights(const Layer& layer) {
  return problem_at(layer, "its weights hold NaN or infinite values",
                    "training has probably diverged: export an earlier checkpoint");
}

}  // namespace onnx2ir
