#include "ir/problem.hpp"

#include <fmt/format.h>

#include "ir/text.hpp"

namespace onnx2ir {

std::string to_string(const Problem& problem) {
  std::string text;
  if (!problem.node.empty()) text = fmt::format("node {} ({}): ", quote(problem.node), problem.op);
  text += problem.cause;
  if (!problem.remedy.empty()) text += "; " + problem.remedy;
  return printable(text);
}

}  // namespace onnx2ir
