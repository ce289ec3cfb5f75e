#include "converter/options/syntax.hpp"

#include <algorithm>

#include "support/error.hpp"
#include "support/suggestions.hpp"
#include "support/text.hpp"

namespace onnx2ir::syntax {
namespace {

constexpr std::string_view kOpeners = "[({";
constexpr std::string_view kClosers = "])}";

bool is_escaped(std::string_view text, std::size_t at) {
  const std::size_t first_backslash = text.substr(0, at).find_last_not_of('\\') + 1;
  return (at - first_backslash) % 2 == 1;
}

int depth_change(std::string_view text, std::size_t at) {
  const bool opens = kOpeners.find(text[at]) != std::string_view::npos;
  if ((!opens && kClosers.find(text[at]) == std::string_view::npos) || is_escaped(text, at)) return 0;
  return opens ? 1 : -1;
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
    depth += depth_change(text, at);
    if (depth != 0 || text[at] != ',' || is_escaped(text, at)) continue;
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
  if (text.empty() || depth_change(text, text.size() - 1) != -1) return std::nullopt;
  std::size_t start = text.size() - 1;
  for (int depth = -1; depth != 0 && start > 0;) depth += depth_change(text, --start);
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

std::string name(std::string_view text) {
  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\' && text.find_first_of(kPunctuation, at + 1) == at + 1) ++at;
    result += text[at];
  }
  return result;
}

}  // namespace onnx2ir::syntax
