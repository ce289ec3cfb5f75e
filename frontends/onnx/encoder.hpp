#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "frontends/onnx/wire.hpp"
#include "support/weight_stream.hpp"

namespace onnx2ir::frontend::wire {

/// A message being written. Large payloads are only referred to, so that they can be streamed to the file.
class Encoder {
 public:
  std::size_t size() const { return text_.size() + payload_bytes_; }

  void add_number(std::uint32_t number, std::int64_t value);
  void add_float(std::uint32_t number, float value);
  void add_text(std::uint32_t number, std::string_view text);
  void add_payload(std::uint32_t number, std::shared_ptr<const Storage> bytes);
  void add_message(std::uint32_t number, const Encoder& message);
  void add_copy(const Field& field) { text_ += as_text(field.whole); }

  /// The whole message, from offset 0 on.
  std::vector<Placement> placements() const;

 private:
  void add_header(std::uint32_t number, std::size_t size);

  std::string text_;
  /// Each goes in at its offset in `text_`.
  std::vector<Placement> payloads_;
  std::size_t payload_bytes_ = 0;
};

}  // namespace onnx2ir::frontend::wire
