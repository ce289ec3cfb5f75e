#include "ir/element_type.hpp"

#include <array>
#include <limits>

namespace onnx2ir {
namespace {

struct Format {
  std::string_view name;
  std::size_t bits;
  int significant_bits;
  double lowest;
  double highest;
};

template <class T>
constexpr Format native(std::string_view name) {
  using Limits = std::numeric_limits<T>;
  return {name, sizeof(T) * 8, Limits::digits, static_cast<double>(Limits::lowest()),
          static_cast<double>(Limits::max())};
}

// In the order of the enumeration.
constexpr std::array kFormats{
    Format{"undefined", 0, 0, 0, 0},
    native<bool>("boolean"),
    Format{"f4e2m1", 4, 2, -6, 6},
    Format{"f8e4m3", 8, 4, -448, 448},
    Format{"f8e5m2", 8, 3, -57344, 57344},
    Format{"f8e8m0", 8, 1, 0x1p-127, 0x1p127},
    Format{"f16", 16, 11, -65504, 65504},
    Format{"bf16", 16, 8, -0x1.FEp127, 0x1.FEp127},
    native<float>("f32"),
    native<double>("f64"),
    Format{"i2", 2, 1, -2, 1},
    Format{"i4", 4, 3, -8, 7},
    native<std::int8_t>("i8"),
    native<std::int16_t>("i16"),
    native<std::int32_t>("i32"),
    native<std::int64_t>("i64"),
    Format{"u2", 2, 2, 0, 3},
    Format{"u4", 4, 4, 0, 15},
    native<std::uint8_t>("u8"),
    native<std::uint16_t>("u16"),
    native<std::uint32_t>("u32"),
    native<std::uint64_t>("u64"),
};

const Format& format_of(ElementType type) { return kFormats.at(static_cast<std::size_t>(type)); }

}  // namespace

std::string_view to_string(ElementType type) { return format_of(type).name; }

std::optional<ElementType> parse_element_type(std::string_view name) {
  for (std::size_t index = 1; index < kFormats.size(); ++index) {
    if (kFormats.at(index).name == name) return static_cast<ElementType>(index);
  }
  return std::nullopt;
}

std::size_t bit_width(ElementType type) { return format_of(type).bits; }
double lowest_value(ElementType type) { return format_of(type).lowest; }
double highest_value(ElementType type) { return format_of(type).highest; }

bool converts_exactly(ElementType from, ElementType to) {
  if (from == ElementType::undefined || (is_float(from) && !is_float(to))) return false;
  const Format& source = format_of(from);
  const Format& target = format_of(to);
  return source.significant_bits <= target.significant_bits && source.lowest >= target.lowest &&
         source.highest <= target.highest;
}

}  // namespace onnx2ir
