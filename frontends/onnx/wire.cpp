#include "frontends/onnx/wire.hpp"

namespace onnx2ir::frontend::wire {
namespace {

constexpr std::uint64_t kLargestFieldNumber = (1U << 29U) - 1;

/// Leaves `rest` at the start of the payload.
std::uint64_t payload_size(Type type, Bytes& rest) {
  switch (type) {
    case Type::varint: {
      Bytes after = rest;
      take_varint(after);
      return rest.size() - after.size();
    }
    case Type::delimited: return take_varint(rest);
    case Type::fixed32: return 4;
    case Type::fixed64: return 8;
  }
  throw Malformed("a field has an unknown encoding");
}

}  // namespace

Malformed::Malformed(std::string_view detail, std::uint64_t missing_bytes)
    : Error(fmt::format("the file is damaged or is not ONNX: {}", detail), "download or export it again"),
      missing_bytes_(missing_bytes) {}

std::uint64_t take_varint(Bytes& bytes) {
  std::uint64_t value = 0;
  for (std::size_t index = 0; index < 10; ++index) {
    if (index == bytes.size()) throw Malformed("a number runs past the end of its message", 1);
    const auto byte = std::to_integer<std::uint64_t>(bytes[index]);
    value |= (byte & 0x7FU) << (7 * index);
    if (byte < 0x80) {
      bytes = bytes.subspan(index + 1);
      return value;
    }
  }
  throw Malformed("a number is longer than 64 bits");
}

Fields& Fields::operator++() {
  field_.number = 0;
  if (rest_.empty()) return *this;
  const Bytes start = rest_;
  const std::uint64_t tag = take_varint(rest_);
  if (tag >> 3U == 0 || tag >> 3U > kLargestFieldNumber) throw Malformed("a field has an invalid number");
  const auto type = static_cast<Type>(tag & 7U);
  const std::uint64_t size = payload_size(type, rest_);
  if (size > rest_.size()) throw Malformed("a field runs past the end of its message", size - rest_.size());
  const Bytes payload = rest_.first(size);
  rest_ = rest_.subspan(size);
  field_ = {static_cast<std::uint32_t>(tag >> 3U), type, payload, start.first(start.size() - rest_.size())};
  return *this;
}

void append_varint(std::string& out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7U) out += static_cast<char>(value | 0x80U);
  out += static_cast<char>(value);
}

void append_tag(std::string& out, std::uint32_t number, Type type) {
  append_varint(out, std::uint64_t{number} << 3U | static_cast<std::uint64_t>(type));
}

}  // namespace onnx2ir::frontend::wire
