#include "tools/crop/archive.hpp"

#include <charconv>
#include <cstdint>
#include <limits>
#include <map>
#include <utility>

#include "support/error.hpp"

// An archive is a signature and then entries, each a 60-byte header and contents padded to an even length. Two entries
// are special: "/" lists every symbol with the offset of its member, and "//" holds the names that a header cannot.
namespace onnx2ir::crop {
namespace {

constexpr std::string_view kSignature = "!<arch>\n";
constexpr std::string_view kHeaderEnd = "`\n";
constexpr std::size_t kNameWidth = 16;
constexpr std::size_t kAttributesWidth = 32;
constexpr std::size_t kSizeWidth = 10;
constexpr std::size_t kHeaderSize = kNameWidth + kAttributesWidth + kSizeWidth + kHeaderEnd.size();
constexpr std::string_view kIndexAttributes = "0           0     0     0";

void require_sound(bool condition) { require(condition, "the archive is damaged or cut off"); }

std::string_view trimmed(std::string_view field) { return field.substr(0, field.find_last_not_of(' ') + 1); }

std::size_t parse_decimal(std::string_view digits) {
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  require_sound(error == std::errc() && end == digits.data() + digits.size());
  return number;
}

std::size_t take_big_endian(std::string_view& bytes, std::size_t width) {
  require_sound(bytes.size() >= width);
  std::size_t number = 0;
  for (const char byte : bytes.substr(0, width)) number = number << 8U | static_cast<unsigned char>(byte);
  bytes.remove_prefix(width);
  return number;
}

void append_big_endian(std::string& out, std::size_t number) {
  require(number <= std::numeric_limits<std::uint32_t>::max(), "the cropped library would exceed 4 GB");
  for (const unsigned shift : {24U, 16U, 8U, 0U}) out += static_cast<char>(number >> shift & 0xFFU);
}

std::size_t entry_size(std::size_t contents) { return kHeaderSize + contents + contents % 2; }

Member read_entry(std::string_view rest) {
  require_sound(rest.size() >= kHeaderSize && rest.substr(0, kHeaderSize).ends_with(kHeaderEnd));
  const std::size_t size = parse_decimal(trimmed(rest.substr(kNameWidth + kAttributesWidth, kSizeWidth)));
  require_sound(size <= rest.size() - kHeaderSize);
  return {trimmed(rest.substr(0, kNameWidth)), rest.substr(kNameWidth, kAttributesWidth),
          rest.substr(kHeaderSize, size)};
}

void append_entry(std::string& out, std::string_view name, std::string_view attributes, std::string_view contents) {
  out += fmt::format("{:<{}}{:<{}}{:<{}}{}", name, kNameWidth, attributes, kAttributesWidth, contents.size(),
                     kSizeWidth, kHeaderEnd);
  out.append(contents).append(contents.size() % 2, '\n');
}

std::string_view member_name(std::string_view field, std::string_view long_names) {
  if (field.starts_with("#1/") || field.starts_with("__.SYMDEF")) {
    throw Error("the archive is in the BSD format", "create it with GNU ar, or with llvm-ar --format=gnu");
  }
  if (!field.starts_with('/')) return field.substr(0, field.find('/'));
  const std::size_t start = parse_decimal(field.substr(1));
  const std::size_t end = long_names.find("/\n", start);
  require_sound(end != std::string_view::npos);
  return long_names.substr(start, end - start);
}

void assign_symbols(const Member& index, std::map<std::size_t, Member>& members) {
  const std::size_t width = index.name == "/" ? 4 : 8;
  std::string_view offsets = index.contents;
  const std::size_t count = take_big_endian(offsets, width);
  require_sound(count <= offsets.size() / width);
  std::string_view names = offsets.substr(count * width);
  for (std::size_t symbol = 0; symbol < count; ++symbol) {
    const auto member = members.find(take_big_endian(offsets, width));
    const std::size_t end = names.find('\0');
    require_sound(member != members.end() && end != std::string_view::npos);
    member->second.symbols.push_back(names.substr(0, end));
    names.remove_prefix(end + 1);
  }
}

/// `before` is the size of what lies between the index and the first member.
std::string index_of(const std::vector<Member>& members, std::size_t before) {
  std::string names;
  std::size_t count = 0;
  for (const Member& member : members) {
    for (const std::string_view symbol : member.symbols) names.append(symbol) += '\0';
    count += member.symbols.size();
  }
  names.append(names.size() % 2, '\0');
  std::string index;
  append_big_endian(index, count);
  std::size_t offset = kSignature.size() + entry_size(4 * (count + 1) + names.size()) + before;
  for (const Member& member : members) {
    for (std::size_t symbol = 0; symbol < member.symbols.size(); ++symbol) append_big_endian(index, offset);
    offset += entry_size(member.contents.size());
  }
  return index + names;
}

}  // namespace

std::vector<Member> read_archive(std::string_view bytes) {
  if (bytes.starts_with("!<thin>\n")) throw Error("it is a thin archive", "create it without ar's T option");
  require(bytes.starts_with(kSignature), "it is not a static library");
  Member index;
  std::string_view long_names;
  std::map<std::size_t, Member> by_offset;
  for (std::size_t offset = kSignature.size(); offset < bytes.size();) {
    Member entry = read_entry(bytes.substr(offset));
    const std::size_t start = std::exchange(offset, offset + entry_size(entry.contents.size()));
    if (entry.name == "/" || entry.name == "/SYM64/") {
      index = std::move(entry);
    } else if (entry.name == "//") {
      long_names = entry.contents;
    } else {
      entry.name = member_name(entry.name, long_names);
      by_offset.emplace(start, std::move(entry));
    }
  }
  if (!index.name.empty()) assign_symbols(index, by_offset);
  std::vector<Member> members;
  members.reserve(by_offset.size());
  for (auto& [offset, member] : by_offset) members.push_back(std::move(member));
  return members;
}

std::string write_archive(const std::vector<Member>& members) {
  std::string long_names;
  std::vector<std::string> name_fields;
  bool has_symbols = false;
  for (const Member& member : members) {
    name_fields.push_back(fmt::format("/{}", long_names.size()));
    long_names.append(member.name) += "/\n";
    has_symbols = has_symbols || !member.symbols.empty();
  }
  long_names.append(long_names.size() % 2, '\n');

  std::string out(kSignature);
  if (has_symbols) append_entry(out, "/", kIndexAttributes, index_of(members, entry_size(long_names.size())));
  append_entry(out, "//", "", long_names);
  for (std::size_t at = 0; at < members.size(); ++at) {
    append_entry(out, name_fields[at], members[at].attributes, members[at].contents);
  }
  return out;
}

}  // namespace onnx2ir::crop
