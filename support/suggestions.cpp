#include "support/suggestions.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>

#include "support/text.hpp"

namespace onnx2ir {
namespace {

/// The fewest edits that turn `wanted` into some part of `text`: exporters wrap the names that users know in more.
std::size_t distance_to_part(std::string_view wanted, std::string_view text) {
  std::vector<std::size_t> column(wanted.size() + 1);
  std::iota(column.begin(), column.end(), 0);
  std::size_t best = wanted.size();
  for (const char letter : text) {
    std::size_t diagonal = 0;
    for (std::size_t row = 1; row < column.size(); ++row) {
      const std::size_t replaced = diagonal + (wanted[row - 1] == letter ? 0 : 1);
      diagonal = column[row];
      column[row] = std::min({replaced, column[row] + 1, column[row - 1] + 1});
    }
    best = std::min(best, column.back());
  }
  return best;
}

}  // namespace

std::string closest_matches(std::string_view name, const std::vector<std::string_view>& candidates) {
  constexpr std::size_t kShown = 3;
  constexpr std::size_t kLettersCompared = 200;
  const std::string wanted = lower_case(name.substr(0, kLettersCompared));
  std::set<std::tuple<std::size_t, std::size_t, std::string_view>> best;
  for (const std::string_view candidate : candidates) {
    if (candidate.empty()) continue;
    const std::size_t distance = distance_to_part(wanted, lower_case(candidate.substr(0, kLettersCompared)));
    best.emplace(distance, candidate.size(), candidate);
    if (best.size() > kShown) best.erase(std::prev(best.end()));
  }
  std::string text;
  for (const auto& match : best) text += (text.empty() ? "did you mean " : " or ") + quote(std::get<2>(match));
  return text.empty() ? text : text + '?';
}

std::string shell_word(std::string_view text) {
  if (text.find_first_of("\"$`\\!") == std::string_view::npos) return '"' + std::string(text) + '"';
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return word + '\'';
}

std::string escaped_name(std::string_view name) {
  std::string text;
  for (const char letter : name) {
    if (kPunctuation.find(letter) != std::string_view::npos) text += '\\';
    text += letter;
  }
  return text;
}

}  // namespace onnx2ir
