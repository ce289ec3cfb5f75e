#include "converter/ultralytics.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "support/text.hpp"

namespace onnx2ir {
namespace {

constexpr auto kRequiredKeys = std::to_array<std::string_view>({"stride", "task", "imgsz", "names"});
/// Ultralytics stores these in ONNX as Python prints them. All others are text.
constexpr auto kLiteralKeys = std::to_array<std::string_view>(
    {"stride", "batch", "imgsz", "names", "args", "channels", "kpt_shape", "kpt_names", "end2end"});

/// YAML's double quotes take the `\xNN` that `printable` makes of control characters.
std::string quoted_text(std::string_view text) {
  std::string escaped;
  for (const char letter : text)
    escaped += letter == '"' || letter == '\\' ? std::string{'\\', letter} : std::string{letter};
  return '"' + printable(escaped) + '"';
}

/// Spells a Python literal in YAML. Throws on anything else, so that no text from a model becomes a tag or a key.
class LiteralTranslator {
 public:
  explicit LiteralTranslator(std::string_view text) : rest_(text) {}

  std::string whole() {
    std::string yaml = value(0);
    require(rest_.empty(), "text follows the literal");
    return yaml;
  }

 private:
  bool take(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
    const bool is_next = rest_.starts_with(token);
    if (is_next) rest_.remove_prefix(token.size());
    return is_next;
  }

  std::string value(int depth) {
    constexpr int kMostNesting = 8;
    require(depth < kMostNesting, "the literal is nested too deeply");
    if (take("{")) return '{' + items("}", depth) + '}';
    if (take("[")) return '[' + items("]", depth) + ']';
    if (take("(")) return '[' + items(")", depth) + ']';
    if (take("'")) return text('\'');
    if (take("\"")) return text('"');
    if (take("None")) return "null";
    if (take("True")) return "true";
    if (take("False")) return "false";
    const std::string_view number = rest_.substr(0, rest_.find_first_not_of("0123456789+-.e"));
    require(parse_number<double>(number).has_value(), "it is no literal");
    rest_.remove_prefix(number.size());
    return std::string(number);
  }

  std::string items(std::string_view closer, int depth) {
    std::vector<std::string> found;
    while (!take(closer)) {
      found.push_back(value(depth + 1));
      if (closer == "}") {
        require(take(":"), "a key has no value");
        found.back() += ": " + value(depth + 1);
      }
      require(take(",") || rest_.starts_with(closer), "a comma is missing");
    }
    return joined(found);
  }

  /// Python escapes only quotes, backslashes and what cannot be printed. The last is left to Ultralytics.
  std::string text(char quote_mark) {
    std::string plain;
    while (!rest_.starts_with(quote_mark)) {
      const bool is_escaped = rest_.starts_with("\\\\") || rest_.starts_with("\\'") || rest_.starts_with("\\\"");
      require(is_escaped || (!rest_.empty() && rest_.front() != '\\'), "the text is not plain");
      plain += rest_[is_escaped ? 1 : 0];
      rest_.remove_prefix(is_escaped ? 2 : 1);
    }
    rest_.remove_prefix(1);
    return quoted_text(plain);
  }

  std::string_view rest_;
};

std::string as_yaml(const std::string& key, const std::string& value) {
  try {
    return std::ranges::count(kLiteralKeys, key) > 0 ? LiteralTranslator(value).whole() : quoted_text(value);
  } catch (const Error&) {
    return quoted_text(value);
  }
}

}  // namespace

std::optional<std::string> ultralytics_metadata(const Graph& graph) {
  std::map<std::string, std::string, std::less<>> entries(graph.metadata.begin(), graph.metadata.end());
  if (!std::ranges::all_of(kRequiredKeys, [&entries](std::string_view key) { return entries.contains(key); }))
    return std::nullopt;

  // The flags may have changed the sizes that it was exported with.
  const TensorType image =
      graph.inputs().empty() ? TensorType() : graph.given_sizes.resolve(graph.inputs().front()->output().type());
  if (image.is_static() && image.shape->size() == 4 && (*image.shape)[1].value() <= (*image.shape)[3].value()) {
    entries["batch"] = to_string(image.shape->front());
    entries["imgsz"] = to_string(image.shape->part(2, 4));
  }
  std::string yaml(kUltralyticsHeading);
  for (const auto& [key, value] : entries) yaml += fmt::format("{}: {}\n", quoted_text(key), as_yaml(key, value));
  return yaml;
}

}  // namespace onnx2ir
