#pragma once

#include <onnx.pb.h>

#include <climits>
#include <cstdint>
#include <string>

#include "frontends/onnx/wire.hpp"

/// ONNX's protobuf messages. Only this folder's .cpp files include this.
namespace onnx2ir::frontend {

namespace proto = ::onnx;

// Fields that ONNX 1.12's messages lack.
inline constexpr std::uint32_t kNodeOverloadField = 8;
inline constexpr std::uint32_t kFunctionDefaultField = 11;
inline constexpr std::uint32_t kFunctionOverloadField = 13;

/// Offers each field of `encoded` to `take`, and has protobuf parse those for which it returns false.
template <class Message, class Take>
void parse_rest(Bytes encoded, Message& message, Take take) {
  std::string rest;
  for (const wire::Field& field : wire::Fields(encoded)) {
    if (!take(field)) rest += wire::as_text(field.whole);
  }
  if (rest.size() > INT_MAX || !message.ParseFromString(rest)) throw wire::Malformed("a message cannot be parsed");
}

}  // namespace onnx2ir::frontend
