// Operators that pack small numbers into bytes, and unpack them.
#include <bit>
#include <cmath>
#include "ir/index_arithmetic.hpp"
#include "ir/layers/slicing.hpp"
#include "mapping/ops/families.hpp"

namespace onnx2ir::mapping {
namespace {

using enum ElementType;
using Operation = Eltwise::Operation;

/// The digits of each number along a new last axis, the lowest first. OpenVINO divides exactly below 2^31.
Value digits_of(Builder& b, Value numbers, std::int64_t radix, std::int64_t count) {
  Ints powers{1};
  while (std::ssize(powers) < count) powers.push_back(checked_multiply(powers.back(), radix));
  return b.eltwise(Operation::floor_mod, b.div(b.unsqueeze(b.cast(numbers, i64), {-1}), b.list(powers)), radix);
}

/// The number that each row of digits spells.
Value number_of(Builder& b, Value digits, std::int64_t radix) {
  Value number = b.gather(digits, b.scalar(i64, -1), -1);
  for (std::int64_t place = digits.dim(-1).value() - 1; place-- > 0;) {
    number = b.add(b.mul(number, radix), b.gather(digits, b.scalar(i64, static_cast<double>(place)), -1));
  }
  return number;
}

Value with_last_axes_joined(Builder& b, Value x) {
  return b.reshape(x, b.concat({b.dims(x, index_range(0, x.rank() - 2)), b.dim_product(x, {-2, -1})}));
}

/// [..., groups, size], with zeros after the last element or without those that are left over.
Value in_groups(Builder& b, Value x, Value groups, std::int64_t size) {
  const Value growth = b.concat({b.list(Ints(x.rank() - 1)), b.sub(b.mul(groups, size), b.dim(x, -1))});
  const Value padded = b.emit(Pad{}, {x, b.list(Ints(x.rank())), growth, b.scalar(x.element(), 0)});
  return b.reshape(padded, shape_with(b, x, x.rank() - 1, b.concat({groups, b.list({size})})));
}

Value groups_needed(Builder& b, Value count, std::int64_t size) { return b.div(b.add(count, size - 1), size); }

/// Codes are the digits of a group's number, which takes `width` bits.
struct Packing {
  explicit Packing(const OnnxNode& node) : axis(static_cast<std::int64_t>(node.axis(-1, node.input(0).rank()))) {
    const std::int64_t bits = node.integer("bits", 0);
    require(bits >= 0 && bits <= 8, "bits is {}, but must be from 1 to 8", bits);
    radix = bits > 0 ? std::int64_t{1} << bits : node.required<std::int64_t>("radix");
    group_size = bits > 0 ? 1 : node.required<std::int64_t>("group_size");
    const double numbers = std::pow(radix, group_size);
    require(radix >= 2 && group_size > 0 && numbers <= 0x1p31, "OpenVINO's integers cannot hold a group of {} codes",
            group_size);
    width = static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(numbers) - 1));
  }

  std::int64_t axis;
  std::int64_t radix;
  std::int64_t group_size;
  std::int64_t width;
};

Values pack(Builder& b, const OnnxNode& node) {
  const Packing packing(node);
  const ElementType word = frontend::element_type(node.integer("output_type", frontend::onnx_type(u8)));
  const auto word_bits = static_cast<std::int64_t>(bit_width(word));
  const Value codes = b.cast(b.swap_axes(node.input(0), packing.axis, -1), i64);
  const Value groups = in_groups(b, codes, groups_needed(b, b.dim(codes, -1), packing.group_size), packing.group_size);
  const Value bits = with_last_axes_joined(b, digits_of(b, number_of(b, groups, packing.radix), 2, packing.width));
  const Value words = number_of(b, in_groups(b, bits, groups_needed(b, b.dim(bits, -1), word_bits), word_bits), 2);
  return {b.swap_axes(b.cast(words, word), packing.axis, -1)};
}

Value bits_of_words(Builder& b, Value words) {
  if (words.element() == u8) return digits_of(b, words, 2, 8);
  // The top bit is the sign, which must not reach a division.
  const Value numbers = b.cast(words, i32);
  const Value low = digits_of(b, b.eltwise(Operation::bitwise_and, numbers, highest_value(i32)), 2, 31);
  return b.concat({low, b.unsqueeze(b.cast(b.less(numbers, 0), i64), {-1})}, -1);
}

Values unpack(Builder& b, const OnnxNode& node) {
  const Packing packing(node);
  const Value count = b.reshape(node.input(1), {1});
  const Value bits = with_last_axes_joined(b, bits_of_words(b, b.swap_axes(node.input(0), packing.axis, -1)));
  const Value numbers = number_of(b, in_groups(b, bits, groups_needed(b, count, packing.group_size), packing.width), 2);
  const Value codes = with_last_axes_joined(b, digits_of(b, numbers, packing.radix, packing.group_size));
  return {b.swap_axes(b.cast(b.slice(codes, -1, b.list({0}), count), u8), packing.axis, -1)};
}

/// GGUF's blocks of 32 numbers. Each starts with its scale.
struct BlockFormat {
  /// How many bits a level has: 4, 5 or 8.
  std::int64_t bits;
  /// The bytes of the header: a scale, and perhaps an offset or a sum.
  std::int64_t header;
  /// What the levels stand for, where that is not their own value.
  std::vector<float> table;
};

/// A 16-bit float from its two bytes.
Value half_at(Builder& b, Value blocks, std::int64_t place) {
  std::vector<float> steps;
  for (int high = 0; high < 256; ++high) {
    const double step = std::ldexp(high < 128 ? 1 : -1, std::max(high >> 2 & 31, 1) - 25);
    steps.push_back(static_cast<float>((high >> 2 & 31) == 31 ? step * std::numeric_limits<double>::infinity() : step));
  }
  const Value high = b.slice(blocks, 1, place + 1, place + 2);
  const Value is_normal = b.less(3, b.eltwise(Operation::floor_mod, high, 128));
  const Value top_bits = b.add(b.eltwise(Operation::floor_mod, high, 4), b.mul(b.cast(is_normal, i64), 4));
  return b.mul(b.cast(b.add(b.mul(top_bits, 256), b.slice(blocks, 1, place, place + 1)), f32),
               b.gather(b.floats(steps), high));
}

Value powers_at(Builder& b, Value blocks) {
  std::vector<float> powers(256);
  for (int exponent = 0; exponent < 256; ++exponent) powers[exponent] = std::ldexp(1.F, exponent - 128);
  return b.gather(b.floats(powers), b.slice(blocks, 1, 0, 1));
}

Values dequantize_packed(Builder& b, const OnnxNode& node) {
  node.required<std::string>("format");
  const auto format = node.choice<BlockFormat>(
      "format", {{"gguf:q4_0", {4, 2}},
                 {"gguf:q4_1", {4, 4}},
                 {"gguf:q5_0", {5, 2}},
                 {"gguf:q5_1", {5, 4}},
                 {"gguf:q8_0", {8, 2}},
                 {"gguf:q8_1", {8, 4}},
                 {"gguf:iq4_nl", {4, 2, {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113}}},
                 {"gguf:mxfp4", {4, 1, {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12}}}});
  const Ints& shape = node.required<Ints>("shape");
  const ElementType to = frontend::element_type(node.integer("output_dtype", 1));
  const std::int64_t size = format.header + 4 * format.bits;
  const Value blocks = b.cast(b.reshape(node.input(0), {element_count(shape) / 32, size}), i64);
  if (element_count(shape) == 0) return {b.constant(Tensor::zeros(to, shape))};
  b.keep_precision();

  Value levels = b.slice(blocks, 1, size - (format.bits == 8 ? 32 : 16), size);
  if (format.bits == 8) {
    levels = b.select(b.less(levels, 128), levels, b.sub(levels, 256));
  } else {
    levels = b.concat({b.eltwise(Operation::floor_mod, levels, 16), b.div(levels, 16)}, 1);
  }
  if (format.bits == 5) {
    const Value fifth_bits = digits_of(b, b.slice(blocks, 1, format.header, format.header + 4), 2, 8);
    levels = b.add(levels, b.mul(with_last_axes_joined(b, fifth_bits), 16));
  }
  const bool has_offset = format.header == 4 && format.bits < 8;
  Value numbers = format.table.empty() ? b.cast(levels, f32) : b.gather(b.floats(format.table), levels);
  if (format.table.empty() && !has_offset && format.bits < 8) numbers = b.sub(numbers, 1 << (format.bits - 1));
  numbers = b.mul(numbers, format.header == 1 ? powers_at(b, blocks) : half_at(b, blocks, 0));
  return {b.cast(b.reshape(has_offset ? b.add(numbers, half_at(b, blocks, 2)) : numbers, shape), to)};
}

}  // namespace

std::span<const Row> packing_rows() {
  static constexpr std::array kRows{
      Row{"DequantizePacked", {29}, dequantize_packed, "Eltwise, Gather"},
      Row{"Pack", {29}, pack, "Eltwise"},
      Row{"Unpack", {29}, unpack, "Eltwise"},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
