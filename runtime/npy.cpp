#include "runtime/npy.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <string_view>

#include "runtime/helpers/movement.hpp"
#include "support/text.hpp"

namespace onnx2ir::runtime {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

struct TypeCode {
  std::string_view code;
  ElementType element;
};

constexpr auto kTypeCodes = std::to_array<TypeCode>({
    {"b1", ElementType::boolean},
    {"f2", ElementType::f16},
    {"f4", ElementType::f32},
    {"f8", ElementType::f64},
    {"i1", ElementType::i8},
    {"i2", ElementType::i16},
    {"i4", ElementType::i32},
    {"i8", ElementType::i64},
    {"u1", ElementType::u8},
    {"u2", ElementType::u16},
    {"u4", ElementType::u32},
    {"u8", ElementType::u64},
});

std::string_view text_of(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

std::string_view without_leading(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

/// The header is a Python dictionary; this is all that follows a key in it.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::size_t at = header.find(key);
  require(at != std::string_view::npos, "the .npy header has no '{}'", key);
  return without_leading(header.substr(at + key.size()), "'\": ");
}

ElementType parse_type(std::string_view descriptor) {
  descriptor = descriptor.substr(0, descriptor.find_first_of("'\""));
  const auto* const found = std::ranges::find(kTypeCodes, without_leading(descriptor, "<>|="), &TypeCode::code);
  if (found == kTypeCodes.end()) {
    throw Error(fmt::format("the array's type {} is not supported", quote(descriptor.substr(0, 20))),
                "save an array of booleans, integers or floats");
  }
  return found->element;
}

Ints parse_shape(std::string_view text) {
  require(text.starts_with('('), "the .npy header's shape is malformed");
  Ints shape;
  // Python 2 wrote an L after each number.
  for (text = without_leading(text, "( "); !text.starts_with(')'); text = without_leading(text, "L, ")) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), shape.emplace_back());
    require(error == std::errc() && shape.size() <= kMaxRank, "the .npy header's shape is malformed");
    text.remove_prefix(end - text.data());
  }
  return shape;
}

/// Takes the header off the front of `file`.
std::string_view take_header(Bytes& file) {
  require(is_npy(file), "it is not a .npy file");
  constexpr std::size_t kLengthOffset = kMagic.size() + 2;
  require(file.size() >= kLengthOffset + 4, "the .npy header is cut off");
  const auto version = std::to_integer<int>(file[kMagic.size()]);
  require(version >= 1 && version <= 3, ".npy version {} is not supported", version);
  const std::size_t start = kLengthOffset + (version == 1 ? 2 : 4);
  std::size_t length = 0;
  for (std::size_t at = start; at-- > kLengthOffset;) length = length << 8U | std::to_integer<std::size_t>(file[at]);
  require(length <= file.size() - start, "the .npy header is cut off");
  const std::string_view header = text_of(file.subspan(start, length));
  file = file.subspan(start + length);
  return header;
}

}  // namespace

bool is_npy(Bytes file) { return text_of(file).starts_with(kMagic); }

Tensor read_npy(const Storage& file) {
  Bytes contents(file.data(), file.size());
  const std::string_view header = take_header(contents);
  const std::string_view descriptor = value_of(header, "descr");
  const ElementType element = parse_type(descriptor);
  Ints shape = parse_shape(value_of(header, "shape"));
  const bool column_major = value_of(header, "fortran_order").starts_with("True");
  if (column_major) std::ranges::reverse(shape);

  Tensor tensor(element, std::move(shape), std::make_shared<Buffer>(contents));
  if (descriptor.starts_with('>')) {
    const std::span bytes = tensor.writable<std::byte>();
    const std::size_t width = bit_width(element) / 8;
    for (std::size_t at = 0; at < bytes.size(); at += width) std::ranges::reverse(bytes.subspan(at, width));
  }
  if (!column_major) return tensor;
  Ints order = index_range(0, tensor.rank());
  std::ranges::reverse(order);
  Session session;
  return permuted(session, tensor, order);
}

std::string npy_header(const Tensor& tensor) {
  const auto* const found = std::ranges::find(kTypeCodes, tensor.element(), &TypeCode::element);
  require(found != kTypeCodes.end(), "NumPy has no {} type", tensor.element());
  std::string sizes;
  for (const std::int64_t size : tensor.shape()) sizes += fmt::format("{},", size);
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({})}}",
                                   bit_width(tensor.element()) == 8 ? '|' : '<', found->code, sizes);
  constexpr std::size_t kAlignment = 64;
  constexpr std::size_t kPreamble = kMagic.size() + 4;
  header.append(kAlignment - 1 - (kPreamble + header.size()) % kAlignment, ' ') += '\n';
  const std::array<char, 4> version_and_length{1, 0, static_cast<char>(header.size() & 0xFFU),
                                               static_cast<char>(header.size() >> 8U)};
  return std::string(kMagic).append(version_and_length.data(), version_and_length.size()).append(header);
}

ElementType npy_element_type(ElementType element) {
  if (std::ranges::count(kTypeCodes, element, &TypeCode::element) > 0) return element;
  if (is_float(element)) return ElementType::f32;
  return is_unsigned(element) ? ElementType::u8 : ElementType::i8;
}

}  // namespace onnx2ir::runtime
