#include "converter/edit/layout.hpp"

#include <algorithm>
#include <cctype>

#include "support/text.hpp"

namespace onnx2ir {
namespace {

constexpr std::string_view kAnyAxis = "?";

std::string axis_name(std::string_view word) {
  std::string name(word);
  if (name == kAnyAxis || name == Layout::kAnyAxes) return name;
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

}  // namespace

Layout::Layout(const std::vector<std::string_view>& words) {
  for (const std::string_view word : words) {
    std::string name = axis_name(word);
    require(name == kAnyAxis || std::ranges::count(names_, name) == 0, "the layout repeats {}", name);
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

std::string Layout::text() const { return '[' + joined(names_, ",") + ']'; }

}  // namespace onnx2ir
