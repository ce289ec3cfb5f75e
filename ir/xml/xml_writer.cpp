#include "ir/xml/xml_writer.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace onnx2ir::xml {
namespace {

constexpr std::size_t kFlushSize = 256U << 10U;

bool is_plain(char letter) {
  return letter >= ' ' && letter <= '~' && letter != '&' && letter != '<' && letter != '>' && letter != '"';
}

void append_escaped(std::string& out, std::string_view text) {
  if (std::ranges::all_of(text, is_plain)) {
    out += text;
    return;
  }
  for (const char letter : as_written(text)) {
    switch (letter) {
      case '&': out += "&amp;"; break;
      case '<': out += "&lt;"; break;
      case '>': out += "&gt;"; break;
      case '"': out += "&quot;"; break;
      case '\t': out += "&#9;"; break;
      case '\n': out += "&#10;"; break;
      case '\r': out += "&#13;"; break;
      default: out += letter;
    }
  }
}

template <class Integer>
void append_number(std::string& out, Integer number) {
  const fmt::format_int digits(number);
  out.append(digits.data(), digits.size());
}

}  // namespace

std::string as_written(std::string_view text) { return printable(text, "\t\n\r"); }

std::string attribute_text(std::string_view text) { return std::string(text); }
std::string attribute_text(float number) { return fmt::format("{}", number); }
std::string attribute_text(double number) { return fmt::format("{}", number); }

XmlWriter::XmlWriter(Sink sink) : sink_(std::move(sink)), buffer_("<?xml version=\"1.0\"?>\n") {}

void XmlWriter::begin_line() {
  if (in_start_tag_) buffer_ += ">\n";
  in_start_tag_ = false;
  buffer_.append(open_tags_.size(), '\t');
}

XmlWriter& XmlWriter::open(std::string_view tag) {
  begin_line();
  (buffer_ += '<') += tag;
  open_tags_.push_back(tag);
  in_start_tag_ = true;
  return *this;
}

XmlWriter& XmlWriter::attribute(std::string_view name, std::string_view text) {
  ((buffer_ += ' ') += name) += "=\"";
  append_escaped(buffer_, text);
  buffer_ += '"';
  if (name == "type" && open_tags_.back() == "layer") ++layer_counts_[std::string(text)];
  return *this;
}

XmlWriter& XmlWriter::attribute(std::string_view name, std::size_t number) {
  ((buffer_ += ' ') += name) += "=\"";
  append_number(buffer_, number);
  buffer_ += '"';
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
    buffer_ += "/>\n";
    in_start_tag_ = false;
  } else {
    begin_line();
    ((buffer_ += "</") += tag) += ">\n";
  }
  if (buffer_.size() >= kFlushSize) finish();
}

void XmlWriter::dims(const Shape& shape) {
  for (const Dim& dim : shape) {
    begin_line();
    buffer_ += "<dim>";
    append_number(buffer_, dim.is_static() ? dim.value() : -1);
    buffer_ += "</dim>\n";
  }
}

void XmlWriter::finish() {
  sink_(buffer_);
  buffer_.clear();
}

}  // namespace onnx2ir::xml
