#include "converter/edit/layout.hpp"

#include <algorithm>
#include <cctype>

#include "converter/edit/syntax.hpp"
#include "ir/text.hpp"

namespace onnx2ir {
namespace {

constexpr std::string_view kAnyAxis = "?";
constexpr std::string_view kAnyAxes = "...";

std::vector<std::string_view> split_axes(std::string_view text) {
  if (const auto listed = syntax::take_group(text, "["); listed && text.empty()) return syntax::words(*listed);
  std::vector<std::string_view> axes;
  for (; !text.empty(); text.remove_prefix(axes.back().size())) {
    axes.push_back(text.substr(0, text.starts_with(kAnyAxes) ? kAnyAxes.size() : 1));
  }
  return axes;
}

std::string axis_name(std::string_view word) {
  std::string name(word);
  if (name == kAnyAxis || name == kAnyAxes) return name;
  require(name.find('*') == std::string::npos, "axes cannot be merged with '*': add a Reshape to the model");
  for (char& letter : name) {
    const auto byte = static_cast<unsigned char>(letter);
    require(std::isalnum(byte) != 0 || letter == '_', "{} is not the name of an axis", quote(word));
    letter = static_cast<char>(std::toupper(byte));
  }
  if (name == "BATCH" || name == "CHANNELS" || name == "DEPTH" || name == "HEIGHT" || name == "WIDTH") {
    return name == "BATCH" ? "N" : name.substr(0, 1);
  }
  return name;
}

LayoutSpec parse_layout_spec(std::string_view text) {
  LayoutSpec spec;
  std::string_view name = text;
  if (const auto group = syntax::take_group(name, "(")) {
    text = *group;
    spec.name = name;
  } else if (const std::size_t open = text.find('['); open != std::string_view::npos && open < text.find("->")) {
    spec.name = syntax::trimmed(text.substr(0, open));
    text.remove_prefix(open);
    const bool is_list = text.ends_with(']') && (text.find(',') != std::string_view::npos || spec.name.empty());
    if (!is_list && text.find("]->") == std::string_view::npos) text = syntax::take_group(text, "[").value_or(text);
  }
  if (const auto target = syntax::take_after_arrow(text)) spec.target.emplace(*target);
  spec.source.emplace(text);
  return spec;
}

}  // namespace

Layout::Layout(std::string_view text) {
  for (const std::string_view word : split_axes(text)) {
    std::string name = axis_name(word);
    require(name == kAnyAxis || std::ranges::count(names_, name) == 0, "layout {} repeats {}", quote(text), name);
    names_.push_back(std::move(name));
  }
  require(!names_.empty(), "a layout is empty");
}

std::vector<std::string> Layout::spelled_out(std::size_t rank) const {
  std::vector<std::string> names = names_;
  if (const auto rest = std::ranges::find(names, kAnyAxes); rest != names.end() && names.size() <= rank + 1) {
    const std::size_t count = rank + 1 - names.size();
    const auto place = names.erase(rest);
    names.insert(place, count, std::string(kAnyAxis));
  }
  require(names.size() == rank, "layout {} does not suit a tensor of rank {}", text(), rank);
  return names;
}

std::optional<std::size_t> Layout::axis(std::string_view name, std::size_t rank) const {
  const std::vector<std::string> names = spelled_out(rank);
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? std::nullopt : std::optional<std::size_t>(found - names.begin());
}

Ints Layout::order_to(const Layout& other, std::size_t rank) const {
  std::vector<std::string> from = spelled_out(rank);
  std::vector<std::string> to = other.spelled_out(rank);
  // An axis that only one side names is among the other side's unnamed ones, which keep their order.
  const auto forget_unmatched = [](std::vector<std::string>& names, const std::vector<std::string>& others) {
    if (std::ranges::count(others, kAnyAxis) == 0) return;
    for (std::string& name : names) {
      if (std::ranges::count(others, name) == 0) name = kAnyAxis;
    }
  };
  forget_unmatched(from, to);
  forget_unmatched(to, spelled_out(rank));
  Ints order;
  for (const std::string& name : to) {
    const auto found = std::ranges::find(from, name);
    require(found != from.end(), "layouts {} and {} do not have the same axes", text(), other.text());
    order.push_back(found - from.begin());
    found->clear();
  }
  return order;
}

std::string Layout::text() const {
  std::string text;
  for (const std::string& name : names_) text += (text.empty() ? "[" : ",") + name;
  return text + ']';
}

std::vector<LayoutSpec> parse_layouts(std::string_view text) {
  std::vector<LayoutSpec> specs;
  for (const std::string_view item : syntax::items(text)) {
    specs.push_back(parse_layout_spec(item));
    require(specs.back().name.empty() == specs.front().name.empty(), "name all the layouts' tensors or none");
  }
  return specs;
}

std::vector<LayoutSpec> parse_plain_layouts(std::string_view text) {
  std::vector<LayoutSpec> specs = parse_layouts(text);
  for (const LayoutSpec& spec : specs) require(!spec.target, "only --layout takes '->'");
  return specs;
}

}  // namespace onnx2ir
