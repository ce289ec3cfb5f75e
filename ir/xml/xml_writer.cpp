#include "ir/xml/xml_writer.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace onnx2ir::xml {
namespace {

constexpr std::size_t kFlushSize = 256U << 10U;

bool is_plain(char letter) {
  return letter >= ' ' && letter <= '~' && letter != '&' && letter != '<' && letter != '>' && letter != '"';
}

std::string_view escaped(const char& letter) {
  switch (letter) {
    case '&': return "&amp;";
    case '<': return "&lt;";
    case '>': return "&gt;";
    case '"': return "&quot;";
    case '\t': return "&#9;";
    case '\n': return "&#10;";
    case '\r': return "&#13;";
    default: return {&letter, 1};
  }
}

std::string_view text_of(std::string_view text) { return text; }
std::string_view text_of(const fmt::format_int& digits) { return {digits.data(), digits.size()}; }

}  // namespace

std::string as_written(std::string_view text) { return printable(text, "\t\n\r"); }

std::string attribute_text(std::string_view text) { return std::string(text); }
std::string attribute_text(float number) { return fmt::format("{}", number); }
std::string attribute_text(double number) { return fmt::format("{}", number); }

/// Makes room once for all the parts, most of which are a few letters long.
template <class... Parts>
void XmlWriter::append(const Parts&... parts) {
  const std::size_t used = buffer_.size();
  buffer_.resize(used + (text_of(parts).size() + ...));
  char* end = buffer_.data() + used;
  ((end = std::copy_n(text_of(parts).data(), text_of(parts).size(), end)), ...);
}

XmlWriter::XmlWriter(Sink sink) : sink_(std::move(sink)) { append("<?xml version=\"1.0\"?>\n"); }

void XmlWriter::begin_line() {
  if (in_start_tag_) append(">\n");
  in_start_tag_ = false;
  for (std::size_t level = 0; level < open_tags_.size(); ++level) buffer_.push_back('\t');
}

XmlWriter& XmlWriter::open(std::string_view tag) {
  begin_line();
  append("<", tag);
  open_tags_.push_back(tag);
  in_start_tag_ = true;
  return *this;
}

XmlWriter& XmlWriter::attribute(std::string_view name, std::string_view text) {
  if (std::ranges::all_of(text, [](char letter) { return is_plain(letter); })) {
    append(" ", name, "=\"", text, "\"");
  } else {
    append(" ", name, "=\"");
    for (const char& letter : as_written(text)) append(escaped(letter));
    append("\"");
  }
  if (name == "type" && open_tags_.back() == "layer") ++layer_counts_[std::string(text)];
  return *this;
}

XmlWriter& XmlWriter::attribute(std::string_view name, std::size_t number) {
  append(" ", name, "=\"", fmt::format_int(number), "\"");
  return *this;
}

XmlWriter& XmlWriter::attributes(const Attributes& list) {
  for (const Attribute& item : list) attribute(item.name, item.text);
  return *this;
}

void XmlWriter::close() {
  const std::string_view tag = open_tags_.back();
  open_tags_.pop_back();
  if (in_start_tag_) {
    append("/>\n");
    in_start_tag_ = false;
  } else {
    begin_line();
    append("</", tag, ">\n");
  }
  if (buffer_.size() >= kFlushSize) finish();
}

void XmlWriter::dims(const Shape& shape) {
  for (const Dim& dim : shape) {
    begin_line();
    append("<dim>", fmt::format_int(dim.is_static() ? dim.value() : -1), "</dim>\n");
  }
}

void XmlWriter::finish() {
  sink_({buffer_.data(), buffer_.size()});
  buffer_.clear();
}

}  // namespace onnx2ir::xml
