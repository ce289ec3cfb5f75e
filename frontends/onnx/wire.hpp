#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>

#include "support/error.hpp"
#include "support/storage.hpp"

/// Just enough of protobuf's wire format to step over tensor payloads, which its own parser would copy.
namespace onnx2ir::frontend::wire {

enum class Type : std::uint8_t { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };

struct Field {
  std::uint32_t number = 0;
  Type type = Type::varint;
  /// What follows the tag and the length.
  Bytes payload;
  /// With the tag and the length.
  Bytes whole;

  /// Whether this is the string, message or packed list with that number.
  bool holds(std::uint32_t wanted) const { return number == wanted && type == Type::delimited; }
  std::string_view text() const { return {reinterpret_cast<const char*>(payload.data()), payload.size()}; }
};

/// The bytes are no protobuf message.
class Malformed : public Error {
 public:
  explicit Malformed(std::string_view detail, std::uint64_t missing_bytes = 0);

  /// How far, at least, a field reaches past the end of its message; 0 for any other fault.
  std::uint64_t missing_bytes() const { return missing_bytes_; }

 private:
  std::uint64_t missing_bytes_;
};

/// Reads one number off the front of `bytes`.
std::uint64_t take_varint(Bytes& bytes);

/// The fields of a message, for one range-based loop.
class Fields {
 public:
  explicit Fields(Bytes message) : rest_(message) { ++*this; }

  Fields begin() const { return *this; }
  static std::default_sentinel_t end() { return {}; }
  const Field& operator*() const { return field_; }
  Fields& operator++();
  bool operator==(std::default_sentinel_t /*end*/) const { return field_.number == 0; }

 private:
  Bytes rest_;
  Field field_;
};

void append_varint(std::string& out, std::uint64_t value);
void append_tag(std::string& out, std::uint32_t number, Type type);

inline std::string_view as_text(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

}  // namespace onnx2ir::frontend::wire
