#include "ir/xml/net_attributes.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>

#include "support/text.hpp"

namespace onnx2ir::xml {
namespace {

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) + 1 - first);
}

template <class Number>
std::optional<Number> parse(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  Number value{};
  const char* const end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, value);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

double parse_number(std::string_view text, std::string_view what) {
  const std::optional<double> value = parse<double>(text);
  if (!value) fail("{} is {}, which is not a number", quote(what), quote(text));
  return *value;
}

/// Parsed directly where possible: rounding to a double first could move the result by one step.
float parse_single(std::string_view text, std::string_view what) {
  if (const std::optional<float> value = parse<float>(text)) return *value;
  const double wide = parse_number(text, what);
  return (std::abs(wide) > 1 ? std::numeric_limits<float>::infinity() : 0.0F) * (wide < 0 ? -1.0F : 1.0F);
}

}  // namespace

std::int64_t parse_integer(std::string_view text, std::string_view what) {
  if (const auto value = parse<std::int64_t>(text)) return *value;
  const std::optional<double> value = parse<double>(text);
  if (value && std::abs(*value) < 0x1p53 && *value == std::trunc(*value)) return static_cast<std::int64_t>(*value);
  fail("{} is {}, which is not an integer", quote(what), quote(text));
}

void NetAttributes::add(std::string key, std::string_view value) {
  items_.emplace_back(std::move(key), trimmed(value));
}

bool NetAttributes::mentions(std::string_view key) const {
  return std::ranges::any_of(items_, [key](const auto& entry) { return entry.first == key; });
}

const std::string* NetAttributes::find(std::string_view key) const {
  const auto item = std::ranges::find_if(items_, [key](const auto& entry) { return entry.first == key; });
  return item == items_.end() || item->second.empty() ? nullptr : &item->second;
}

const std::string& NetAttributes::text(std::string_view key) const {
  const std::string* value = find(key);
  if (value == nullptr) fail("attribute {} is missing", quote(key));
  return *value;
}

std::string NetAttributes::text(std::string_view key, std::string_view otherwise) const {
  return has(key) ? text(key) : std::string(otherwise);
}

std::int64_t NetAttributes::integer(std::string_view key) const { return parse_integer(text(key), key); }

std::int64_t NetAttributes::integer(std::string_view key, std::int64_t otherwise) const {
  return has(key) ? integer(key) : otherwise;
}

double NetAttributes::number(std::string_view key) const { return parse_number(text(key), key); }

double NetAttributes::number(std::string_view key, double otherwise) const {
  return has(key) ? number(key) : otherwise;
}

float NetAttributes::single(std::string_view key) const { return parse_single(text(key), key); }

float NetAttributes::single(std::string_view key, float otherwise) const { return has(key) ? single(key) : otherwise; }

bool NetAttributes::flag(std::string_view key) const {
  const std::string word = lower_case(text(key));
  if (word == "true" || word == "false") return word == "true";
  const std::optional<double> value = parse<double>(word);
  if (!value) fail("{} is {}, which is neither true nor false", quote(key), quote(text(key)));
  return *value != 0;
}

bool NetAttributes::flag(std::string_view key, bool otherwise) const { return has(key) ? flag(key) : otherwise; }

std::vector<std::string> NetAttributes::words(std::string_view key) const {
  std::vector<std::string> list;
  const std::string* value = find(key);
  for (std::string_view rest = value != nullptr ? std::string_view(*value) : ""; !rest.empty();) {
    const std::size_t comma = std::min(rest.find(','), rest.size());
    list.emplace_back(trimmed(rest.substr(0, comma)));
    rest.remove_prefix(std::min(comma + 1, rest.size()));
  }
  return list;
}

Ints NetAttributes::integers(std::string_view key) const {
  text(key);  // Throws if it is absent.
  Ints list;
  for (const std::string& word : words(key)) list.push_back(parse_integer(word, key));
  return list;
}

Ints NetAttributes::integers(std::string_view key, Ints otherwise) const {
  return has(key) ? integers(key) : std::move(otherwise);
}

std::vector<float> NetAttributes::numbers(std::string_view key) const {
  text(key);  // Throws if it is absent.
  std::vector<float> list;
  for (const std::string& word : words(key)) list.push_back(parse_single(word, key));
  return list;
}

std::vector<float> NetAttributes::numbers(std::string_view key, std::vector<float> otherwise) const {
  return has(key) ? numbers(key) : std::move(otherwise);
}

}  // namespace onnx2ir::xml
