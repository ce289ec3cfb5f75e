#include "converter/edit/syntax.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>
#include <set>

#include "ir/error.hpp"
#include "ir/text.hpp"

namespace onnx2ir::syntax {
namespace {

constexpr std::string_view kOpeners = "[({";
constexpr std::string_view kClosers = "])}";

int depth_change(char letter) {
  if (kOpeners.find(letter) != std::string_view::npos) return 1;
  return kClosers.find(letter) != std::string_view::npos ? -1 : 0;
}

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

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\n"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\n") + 1);
}

std::vector<std::string_view> items(std::string_view text) {
  std::vector<std::string_view> found;
  int depth = 0;
  std::size_t start = 0;
  for (std::size_t at = 0; at < text.size() && depth >= 0; ++at) {
    depth += depth_change(text[at]);
    if (depth != 0 || text[at] != ',') continue;
    found.push_back(trimmed(text.substr(start, at - start)));
    start = at + 1;
  }
  require(depth == 0, "the brackets in {} do not match", quote(text));
  found.push_back(trimmed(text.substr(start)));
  require(std::ranges::none_of(found, &std::string_view::empty), "{} has an empty item", quote(text));
  return found;
}

std::vector<std::string_view> words(std::string_view text) {
  std::vector<std::string_view> found;
  if (trimmed(text).empty()) return found;
  for (std::string_view item : items(text)) {
    while (!item.empty()) {
      found.push_back(item.substr(0, item.find(' ')));
      item = trimmed(item.substr(found.back().size()));
    }
  }
  return found;
}

std::optional<std::string_view> take_group(std::string_view& text, std::string_view openers) {
  if (text.empty() || depth_change(text.back()) != -1) return std::nullopt;
  std::size_t start = text.size() - 1;
  for (int depth = -1; depth != 0 && start > 0;) depth += depth_change(text[--start]);
  const bool matches = kOpeners.find(text[start]) == kClosers.find(text.back());
  if (!matches || openers.find(text[start]) == std::string_view::npos) return std::nullopt;
  const std::string_view group = text.substr(start + 1, text.size() - start - 2);
  text = trimmed(text.substr(0, start));
  return trimmed(group);
}

std::optional<std::string_view> take_after_arrow(std::string_view& text) {
  const std::size_t arrow = text.rfind("->");
  if (arrow == std::string_view::npos) return std::nullopt;
  const std::string_view rest = text.substr(arrow + 2);
  text = trimmed(text.substr(0, arrow));
  return trimmed(rest);
}

double number(std::string_view text) {
  const std::string_view digits = text.substr(text.starts_with('+') ? 1 : 0);
  double value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  require(error == std::errc() && end == digits.data() + digits.size(), "{} is not a number", quote(text));
  return value;
}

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
  if (text.find_first_of("\"$`\\!") == std::string_view::npos) return fmt::format("\"{}\"", text);
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return word + '\'';
}

}  // namespace onnx2ir::syntax
