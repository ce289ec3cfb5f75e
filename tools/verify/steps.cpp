#include "tools/verify/steps.hpp"
#include <algorithm>
#include <array>

namespace onnx2ir {
namespace {

/// The tokens that a decoder gets at each step: a prompt, and then one at a time.
constexpr std::array<std::int64_t, 3> kNewTokens{4, 1, 1};

/// What OpenVINO GenAI would feed beside the tokens, with no padding and no beam search.
void add_decoder_inputs(std::int64_t batch, std::int64_t past, std::int64_t fresh, Feed& feed) {
  Ints positions;
  for (std::int64_t at = 0; at < batch * fresh; ++at) positions.push_back(past + at % fresh);
  feed[kPositions] = Tensor::of({batch, fresh}, positions);
  feed[kAttentionMask] = Tensor::of({batch, past + fresh}, Ints(batch * (past + fresh), 1));
  feed[kBeams] = Tensor::from_ints(ElementType::i32, {batch}, index_range(0, batch));
  if (const auto branch = feed.find(kCacheBranch); branch != feed.end()) {
    branch->second = Tensor::scalar(ElementType::boolean, past > 0 ? 1 : 0).reshaped(Ints(branch->second.rank(), 1));
  }
}

}  // namespace

Steps::Steps(const StateRequest& request, const Graph& source)
    : source_(source), pairs_(find_state_pairs(request, source)), is_decoder_(request.is_for_decoder()) {}

std::vector<std::string> Steps::state_outputs() const {
  std::vector<std::string> names;
  names.reserve(pairs_.size());
  for (const StatePair& pair : pairs_) names.push_back(pair.output->name());
  return names;
}

bool Steps::is_added_input(const std::string& name) const {
  return is_decoder_ && (name == kAttentionMask || name == kPositions || name == kBeams);
}

std::vector<Comparer::Truth> Steps::run(const Comparer& comparer, const Feed& given, std::uint64_t seed) const {
  std::string first_failure;
  for (const Recipe& recipe : recipes_for(source_, given)) {
    try {
      return run(comparer, given, recipe, seed);
    } catch (const Error& error) {
      if (first_failure.empty()) first_failure = error.what();
    }
  }
  throw Error("the model does not run on made-up inputs: " + first_failure,
              "pass your own to 'onnx2ir verify' with --input NAME=FILE.npy");
}

std::vector<Comparer::Truth> Steps::run(const Comparer& comparer, const Feed& given, const Recipe& recipe,
                                        std::uint64_t seed) const {
  std::vector<Comparer::Truth> truths;
  std::int64_t past = 0;
  for (const std::int64_t tokens : kNewTokens) {
    Feed feed =
        sample_inputs(source_, given, is_decoder_ ? Recipe{recipe.numbers, recipe.batch, tokens, tokens} : recipe,
                      seed + truths.size());
    const auto size = [&](std::size_t axis) {
      return feed.at(batch_source(source_, pairs_).producer().name()).shape().at(axis);
    };
    for (const StatePair& pair : pairs_) {
      Ints sizes = pair.initial_sizes;
      if (std::ranges::count(sizes, StatePair::kBatch) > 0) std::ranges::replace(sizes, StatePair::kBatch, size(0));
      const auto place = std::ranges::find(source_.outputs(), pair.output) - source_.outputs().begin();
      feed[pair.input->name()] =
          truths.empty() ? Tensor::zeros(pair.input->output().element(), sizes) : truths.back().outputs.at(place);
    }
    if (is_decoder_) {
      require(batch_source(source_, pairs_).rank() > 1, "no input has an axis of tokens");
      add_decoder_inputs(size(0), past, size(1), feed);
      past += size(1);
    }
    Comparer::Truth& truth = truths.emplace_back(comparer.run_source(std::move(feed)));
    for (const StatePair& pair : pairs_) truth.inputs.erase(pair.input->name());
  }
  return truths;
}

}  // namespace onnx2ir
