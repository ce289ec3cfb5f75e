#include "support/text.hpp"

#include <fmt/format.h>

#include <array>

namespace onnx2ir {
namespace {

/// The length of the printable non-ASCII character that starts `text`, or 0.
std::size_t multibyte_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const std::size_t length = 2U + (lead >= 0xE0 ? 1U : 0U) + (lead >= 0xF0 ? 1U : 0U);
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return 0;
  char32_t code = lead & (0x7FU >> length);
  for (const char next : text.substr(1, length - 1)) {
    const auto byte = static_cast<unsigned char>(next);
    if ((byte & 0xC0U) != 0x80) return 0;
    code = code << 6U | (byte & 0x3FU);
  }
  // The two-byte range starts after the C1 controls, which terminals obey.
  constexpr std::array<char32_t, 5> kSmallest{0, 0, 0xA0, 0x800, 0x10000};
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  const bool barred_from_xml = code == 0xFFFE || code == 0xFFFF;
  return code < kSmallest.at(length) || code > 0x10FFFF || surrogate || barred_from_xml ? 0 : length;
}

}  // namespace

std::string printable(std::string_view text, std::string_view kept) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text.front());
    const bool plain = (byte >= 0x20 && byte < 0x7F) || kept.find(text.front()) != std::string_view::npos;
    const std::size_t length = plain ? 1 : multibyte_length(text);
    if (length == 0) {
      result += fmt::format("\\x{:02x}", byte);
      text.remove_prefix(1);
    } else {
      result += text.substr(0, length);
      text.remove_prefix(length);
    }
  }
  return result;
}

std::string quote(std::string_view name) { return fmt::format("'{}'", printable(name)); }

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return result;
}

std::string UniqueNames::take(std::string name) {
  const auto [entry, is_new] = last_suffix_.try_emplace(name, 0);
  if (is_new) return name;
  std::size_t& suffix = entry->second;
  const std::string stem = std::move(name) + '_';
  while (true) {
    std::string candidate = stem + std::to_string(++suffix);
    if (last_suffix_.try_emplace(candidate, 0).second) return candidate;
  }
}

std::string joined(const std::vector<std::string>& items, std::string_view separator) {
  std::string text;
  for (const std::string& item : items) (text += &item == items.data() ? "" : separator) += item;
  return text;
}

}  // namespace onnx2ir
