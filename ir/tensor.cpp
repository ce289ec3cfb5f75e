#include "ir/tensor.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "ir/narrow_float.hpp"

namespace onnx2ir {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX and IR files are little-endian");

std::uint64_t load_bits(const Tensor& tensor, std::size_t index) {
  require(index < tensor.size(), "element {} of a tensor of {} is needed", index, tensor.size());
  const std::size_t width = bit_width(tensor.element());
  const std::byte* const address = tensor.bytes().data() + index * width / 8;
  if (width < 8) return std::to_integer<unsigned>(*address) >> (index * width % 8) & ((1U << width) - 1);
  std::uint64_t bits = 0;
  std::memcpy(&bits, address, width / 8);
  return bits;
}

/// `tensor` must start as zeros.
void store_bits(Tensor& tensor, std::size_t index, std::uint64_t bits) {
  const std::size_t width = bit_width(tensor.element());
  std::byte* const address = tensor.writable<std::byte>().data() + index * width / 8;
  if (width < 8) {
    *address |= static_cast<std::byte>((bits & ((1U << width) - 1)) << (index * width % 8));
  } else {
    std::memcpy(address, &bits, width / 8);
  }
}

std::int64_t saturate(double value) {
  if (std::isnan(value)) return 0;
  if (value >= 0x1p63) return std::numeric_limits<std::int64_t>::max();
  return static_cast<std::int64_t>(std::max(value, -0x1p63));
}

std::uint64_t encode(ElementType element, double value) {
  if (element == ElementType::f32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  if (element == ElementType::f64) return std::bit_cast<std::uint64_t>(value);
  if (element == ElementType::boolean) return value != 0 ? 1 : 0;
  if (is_narrow_float(element)) return encode_narrow_float(element, value);
  if (element == ElementType::u64 && value >= 0x1p63) {
    return value >= 0x1p64 ? std::numeric_limits<std::uint64_t>::max() : static_cast<std::uint64_t>(value);
  }
  return static_cast<std::uint64_t>(saturate(std::clamp(value, lowest_value(element), highest_value(element))));
}

Tensor zeros_for(ElementType element, Ints shape, std::size_t count) {
  Tensor tensor = Tensor::zeros(element, std::move(shape));
  require(tensor.size() == count, "a tensor of {} elements is given {} values", tensor.size(), count);
  return tensor;
}

}  // namespace

std::size_t byte_size(ElementType element, std::span<const std::int64_t> shape) {
  const std::int64_t bits = checked_multiply(element_count(shape), static_cast<std::int64_t>(bit_width(element)));
  return (static_cast<std::size_t>(bits) + 7) / 8;
}

Tensor::Tensor(ElementType element, Ints shape, std::shared_ptr<const Storage> storage)
    : element_(element),
      shape_(std::move(shape)),
      size_(static_cast<std::size_t>(element_count(shape_))),
      storage_(std::move(storage)) {
  const std::size_t needed = onnx2ir::byte_size(element_, shape_);
  if (storage_->size() != needed) fail("a {} tensor needs {} bytes, but has {}", type(), needed, storage_->size());
}

Tensor Tensor::allocate(ElementType element, Ints shape) {
  auto buffer = std::make_shared<Buffer>(onnx2ir::byte_size(element, shape));
  return {element, std::move(shape), std::move(buffer)};
}

Tensor Tensor::zeros(ElementType element, Ints shape) {
  Tensor tensor = allocate(element, std::move(shape));
  std::ranges::fill(tensor.writable<std::byte>(), std::byte{});
  return tensor;
}

Tensor Tensor::from_doubles(ElementType element, Ints shape, std::span<const double> values) {
  Tensor tensor = zeros_for(element, std::move(shape), values.size());
  for (std::size_t index = 0; index < values.size(); ++index) store_bits(tensor, index, encode(element, values[index]));
  return tensor;
}

Tensor Tensor::from_ints(ElementType element, Ints shape, std::span<const std::int64_t> values) {
  Tensor tensor = zeros_for(element, std::move(shape), values.size());
  for (std::size_t index = 0; index < values.size(); ++index) {
    const std::int64_t value = values[index];
    store_bits(tensor, index,
               is_integer(element) ? static_cast<std::uint64_t>(value) : encode(element, static_cast<double>(value)));
  }
  return tensor;
}

double Tensor::double_at(std::size_t index) const {
  const std::uint64_t bits = load_bits(*this, index);
  if (element_ == ElementType::f32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (element_ == ElementType::f64) return std::bit_cast<double>(bits);
  if (is_narrow_float(element_)) return decode_narrow_float(element_, static_cast<std::uint16_t>(bits));
  return is_unsigned(element_) ? static_cast<double>(bits) : static_cast<double>(int_at(index));
}

std::int64_t Tensor::int_at(std::size_t index) const {
  if (is_float(element_)) return saturate(double_at(index));
  const std::uint64_t bits = load_bits(*this, index);
  if (element_ == ElementType::boolean) return bits != 0 ? 1 : 0;
  const std::size_t unused = is_unsigned(element_) ? 0 : 64 - bit_width(element_);
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

std::vector<double> Tensor::to_doubles() const {
  std::vector<double> result(size_);
  for (std::size_t index = 0; index < size_; ++index) result[index] = double_at(index);
  return result;
}

Ints Tensor::to_ints() const {
  Ints result(size_);
  for (std::size_t index = 0; index < size_; ++index) result[index] = int_at(index);
  return result;
}

Tensor Tensor::window(std::size_t first, Ints shape) const {
  const std::size_t first_bit = first * bit_width(element_);
  require(first_bit % 8 == 0, "a window of a packed tensor must start on a byte");
  auto part = storage_->window(first_bit / 8, onnx2ir::byte_size(element_, shape));
  return {element_, std::move(shape), std::move(part)};
}

std::pair<double, double> Tensor::extremes() const {
  // Eight elements of any type fill whole bytes.
  const std::size_t step = 8 * ((storage_->window_step(1U << 16U) - 1) / bit_width(element_) + 1);
  double low = std::numeric_limits<double>::infinity();
  double high = -low;
  for (std::size_t first = 0; first < size_; first += step) {
    for (const double value : window(first, {static_cast<std::int64_t>(std::min(step, size_ - first))}).to_doubles()) {
      low = std::min(low, value);
      high = std::max(high, value);
    }
  }
  return {low, high};
}

bool operator==(const Tensor& a, const Tensor& b) {
  return a.element_ == b.element_ && a.shape_ == b.shape_ && same_bytes(*a.storage_, *b.storage_);
}

}  // namespace onnx2ir
