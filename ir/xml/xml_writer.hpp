#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "ir/shape.hpp"

namespace onnx2ir::xml {

/// Text for an attribute: numbers read back exactly, and lists are separated by commas.
std::string attribute_text(std::string_view text);
std::string attribute_text(float number);
std::string attribute_text(double number);
template <class T>
  requires std::is_integral_v<T>
std::string attribute_text(T number) {
  if constexpr (std::is_same_v<T, bool>) return number ? "true" : "false";
  return std::to_string(number);
}
template <class T>
std::string attribute_text(const std::vector<T>& list) {
  std::string text;
  for (const T& item : list) text.append(text.empty() ? "" : ",").append(attribute_text(item));
  return text;
}

/// What a reader finds where `text` was written: XML cannot hold stray bytes or most control characters.
std::string as_written(std::string_view text);

struct Attribute {
  template <class T>
  Attribute(std::string_view key, const T& value) : name(key), text(attribute_text(value)) {}

  std::string name;
  std::string text;
};

using Attributes = std::vector<Attribute>;

/// Writes indented XML as it goes: a document tree would take several times the memory of the graph.
/// Whatever bytes a value holds, the result is well-formed.
class XmlWriter {
 public:
  using Sink = std::function<void(std::string_view)>;

  explicit XmlWriter(Sink sink);

  /// Attributes follow `open` directly. `tag` must stay valid until `close`.
  XmlWriter& open(std::string_view tag);
  XmlWriter& attribute(std::string_view name, std::string_view text);
  XmlWriter& attribute(std::string_view name, std::size_t number);
  XmlWriter& attributes(const Attributes& list);
  void close();
  /// One <dim> per axis, with -1 for a dynamic one.
  void dims(const Shape& shape);
  /// Hands the rest to the sink.
  void finish();

  /// How many <layer> elements of each `type` have been written.
  const std::map<std::string, std::size_t>& layer_counts() const { return layer_counts_; }

 private:
  void begin_line();
  template <class... Parts>
  void append(const Parts&... parts);

  Sink sink_;
  fmt::memory_buffer buffer_;
  std::vector<std::string_view> open_tags_;
  std::map<std::string, std::size_t> layer_counts_;
  bool in_start_tag_ = false;
};

}  // namespace onnx2ir::xml
