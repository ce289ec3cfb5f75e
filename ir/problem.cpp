#include "ir/problem.hpp"

#include <fmt/format.h>

#include <map>
#include "support/text.hpp"

namespace onnx2ir {

std::string to_string(const Problem& problem) {
  std::string text;
  if (!problem.node.empty()) text = fmt::format("node {} ({}): ", quote(problem.node), problem.op);
  text += problem.cause;
  if (!problem.remedy.empty()) text += "; " + problem.remedy;
  return printable(text);
}

std::vector<std::string> describe_by_kind(const std::vector<Problem>& problems) {
  std::vector<std::pair<const Problem*, std::size_t>> kinds;
  std::map<std::pair<std::string, std::string>, std::size_t> places;
  for (const Problem& problem : problems) {
    const auto [entry, is_new] = places.try_emplace({problem.op, problem.cause}, kinds.size());
    if (is_new) kinds.emplace_back(&problem, 0);
    ++kinds[entry->second].second;
  }
  std::vector<std::string> lines;
  for (const auto& [problem, count] : kinds) {
    lines.push_back(to_string(*problem));
    if (count > 1) lines.back() += fmt::format(" (and {})", counted(count - 1, "more such node"));
  }
  return lines;
}

}  // namespace onnx2ir
