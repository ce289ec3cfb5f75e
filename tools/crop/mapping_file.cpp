#include "tools/crop/mapping_file.hpp"

#include <algorithm>
#include <vector>

#include "support/error.hpp"
#include "support/text.hpp"

namespace onnx2ir::crop {
namespace {

/// The parts between separators, without the blanks around them.
std::vector<std::string_view> split(std::string_view text, char separator) {
  constexpr std::string_view kBlanks = " \t\r";
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    std::string_view part = text.substr(start, end - start);
    part.remove_prefix(std::min(part.find_first_not_of(kBlanks), part.size()));
    parts.push_back(part.substr(0, part.find_last_not_of(kBlanks) + 1));
    start = end + 1;
  }
  return parts;
}

}  // namespace

MappingFile parse_mapping_file(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  constexpr std::size_t kLongestQuotation = 80;
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  MappingFile mapping;
  std::size_t number = 0;
  for (const std::string_view whole : split(text, '\n')) {
    ++number;
    const std::string_view line = whole.substr(0, whole.find('#'));
    if (line.empty()) continue;
    const std::vector<std::string_view> fields = split(line, ',');
    if (fields.size() != 3 || std::ranges::any_of(fields, &std::string_view::empty)) {
      fail("line {} is {}, but must have the form layer,type,object", number, quote(line.substr(0, kLongestQuotation)));
    }
    const std::string layer = lower_case(fields[0]);
    Names& objects = layer == "commonfile" ? mapping.common : mapping.layers[layer];
    objects.emplace(fields[2]);
  }
  require(!mapping.layers.empty(), "the mapping lists no layer");
  return mapping;
}

}  // namespace onnx2ir::crop
