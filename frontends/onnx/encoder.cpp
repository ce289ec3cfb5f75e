#include "frontends/onnx/encoder.hpp"

namespace onnx2ir::frontend::wire {

void Encoder::add_header(std::uint32_t number, std::size_t size) {
  append_tag(text_, number, Type::delimited);
  append_varint(text_, size);
}

void Encoder::add_number(std::uint32_t number, std::int64_t value) {
  append_tag(text_, number, Type::varint);
  append_varint(text_, static_cast<std::uint64_t>(value));
}

void Encoder::add_float(std::uint32_t number, float value) {
  append_tag(text_, number, Type::fixed32);
  text_ += as_text(std::as_bytes(std::span(&value, 1)));
}

void Encoder::add_text(std::uint32_t number, std::string_view text) {
  add_header(number, text.size());
  text_ += text;
}

void Encoder::add_payload(std::uint32_t number, std::shared_ptr<const Storage> bytes) {
  constexpr std::size_t kCheaperToCopy = 256;
  const std::size_t size = bytes->size();
  add_header(number, size);
  if (size <= kCheaperToCopy) {
    text_ += as_text({bytes->window(0, size)->data(), size});
    return;
  }
  payload_bytes_ += size;
  payloads_.push_back({text_.size(), std::move(bytes)});
}

void Encoder::add_message(std::uint32_t number, const Encoder& message) {
  add_header(number, message.size());
  for (const auto& [offset, bytes] : message.payloads_) payloads_.push_back({text_.size() + offset, bytes});
  payload_bytes_ += message.payload_bytes_;
  text_ += message.text_;
}

std::vector<Placement> Encoder::placements() const {
  const auto text = std::make_shared<const Buffer>(std::as_bytes(std::span(text_)));
  std::vector<Placement> pieces;
  std::size_t text_done = 0;
  std::size_t position = 0;
  const auto place = [&](std::shared_ptr<const Storage> bytes) {
    const std::size_t size = bytes->size();
    pieces.push_back({position, std::move(bytes)});
    position += size;
  };
  for (const auto& [offset, bytes] : payloads_) {
    place(text->window(text_done, offset - text_done));
    place(bytes);
    text_done = offset;
  }
  place(text->window(text_done, text_.size() - text_done));
  return pieces;
}

}  // namespace onnx2ir::frontend::wire
