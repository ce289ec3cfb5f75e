#include "frontends/onnx/tensor_reader.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "frontends/onnx/data_types.hpp"
#include "frontends/onnx/limits.hpp"
#include "frontends/onnx/sparse.hpp"
#include "support/text.hpp"

namespace onnx2ir::frontend {
namespace {

using proto::SparseTensorProto;
using proto::TensorProto;

bool is_list_of_values(const wire::Field& field) {
  return field.number == TensorProto::kFloatDataFieldNumber || field.number == TensorProto::kDoubleDataFieldNumber ||
         field.number == TensorProto::kInt32DataFieldNumber || field.number == TensorProto::kInt64DataFieldNumber ||
         field.number == TensorProto::kUint64DataFieldNumber || field.number == TensorProto::kStringDataFieldNumber;
}

/// The list that holds a tensor's values when it has no raw data.
std::uint32_t list_for(ElementType element) {
  switch (element) {
    case ElementType::f32: return TensorProto::kFloatDataFieldNumber;
    case ElementType::f64: return TensorProto::kDoubleDataFieldNumber;
    case ElementType::i64: return TensorProto::kInt64DataFieldNumber;
    case ElementType::u32:
    case ElementType::u64: return TensorProto::kUint64DataFieldNumber;
    default: return TensorProto::kInt32DataFieldNumber;
  }
}

/// Each number holds the bits of one element, or of two packed ones.
std::shared_ptr<const Storage> decode_varints(Bytes encoded, ElementType element) {
  const std::size_t width = std::max<std::size_t>(bit_width(element) / 8, 1);
  std::vector<Bytes> lists;
  std::size_t count = 0;
  for (const wire::Field& field : wire::Fields(encoded)) {
    if (field.number != list_for(element) || (field.type != wire::Type::varint && field.type != wire::Type::delimited))
      continue;
    lists.push_back(field.payload);
    count += std::ranges::count_if(field.payload, [](std::byte byte) { return byte < std::byte{0x80}; });
  }
  Tensor decoded = Tensor::allocate(ElementType::u8, {static_cast<std::int64_t>(count * width)});
  std::byte* out = decoded.writable<std::byte>().data();
  for (Bytes list : lists) {
    for (; !list.empty(); out += width) {
      std::uint64_t bits = wire::take_varint(list);
      if (element == ElementType::boolean) bits = bits != 0 ? 1 : 0;
      std::memcpy(out, &bits, width);
    }
  }
  return decoded.storage();
}

std::vector<std::string> strings_in(Bytes encoded) {
  std::vector<std::string> strings;
  for (const wire::Field& field : wire::Fields(encoded)) {
    if (field.holds(TensorProto::kStringDataFieldNumber)) strings.emplace_back(field.text());
  }
  return strings;
}

template <class List>
Ints checked_shape(const List& dims) {
  Ints shape(dims.begin(), dims.end());
  require(shape.size() <= kMaxRank, "its rank, {}, is above the limit of {}", shape.size(), kMaxRank);
  return shape;
}

std::size_t parse_size(const proto::StringStringEntryProto& entry) {
  const std::string& text = entry.value();
  std::size_t size = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
  if (error != std::errc() || end != text.data() + text.size()) {
    fail("the {} of its external data, {}, is not a number of bytes", entry.key(), quote(text));
  }
  return size;
}

Error within_tensor(const Error& error, const std::string& name) {
  return name.empty() ? error : error.within("tensor " + quote(name));
}

}  // namespace

void TensorReader::parse_header(Bytes encoded, Initializer& tensor) {
  raw_data_.reset();
  parse_rest(encoded, header_, [&](const wire::Field& field) {
    if (field.holds(TensorProto::kRawDataFieldNumber)) {
      raw_data_ = field.payload;
    } else if (field.holds(TensorProto::kNameFieldNumber)) {
      tensor.name = field.text();
    } else {
      return is_list_of_values(field) || field.number == TensorProto::kDocStringFieldNumber;
    }
    return true;
  });
}

std::shared_ptr<const Storage> TensorReader::read_external(std::optional<std::size_t> needed) {
  std::string location;
  std::size_t offset = 0;
  std::optional<std::size_t> length = needed;
  for (const auto& entry : header_.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = parse_size(entry);
    // ONNX's own loader takes a length of 0 for none.
    if (entry.key() == "length" && parse_size(entry) != 0) length = parse_size(entry);
  }
  return source_.external(location, offset, length);
}

/// A packed list of floats is the tensor itself. Only one that is split or not packed has to be copied.
std::shared_ptr<const Storage> TensorReader::join_fixed(Bytes encoded, std::uint32_t number) {
  Bytes first;
  std::string joined;
  for (const wire::Field& field : wire::Fields(encoded)) {
    if (field.number != number || field.type == wire::Type::varint) continue;
    if (first.empty()) {
      first = field.payload;
    } else {
      if (joined.empty()) joined = wire::as_text(first);
      joined += field.text();
    }
  }
  return joined.empty() ? source_.cut(first) : std::make_shared<Buffer>(std::as_bytes(std::span(joined)));
}

Tensor TensorReader::read_values(Bytes encoded, ElementType element) {
  require(!header_.has_segment(), "it is stored in segments, which are not supported");
  Ints shape = checked_shape(header_.dims());
  const std::size_t needed = byte_size(element, shape);
  std::shared_ptr<const Storage> storage;
  if (header_.data_location() == TensorProto::EXTERNAL) {
    storage = read_external(needed);
  } else if (raw_data_ && !raw_data_->empty()) {
    storage = source_.cut(*raw_data_);
  } else if (element == ElementType::f32 || element == ElementType::f64) {
    storage = join_fixed(encoded, list_for(element));
  } else {
    storage = decode_varints(encoded, element);
  }
  return {element, std::move(shape), std::move(storage)};
}

Initializer TensorReader::dense(Bytes encoded) {
  Initializer tensor{.encoded = encoded};
  try {
    parse_header(encoded, tensor);
    require(header_.data_type() != TensorProto::UNDEFINED, "it has no element type");
    const ElementType element = find_element_type(header_.data_type());
    if (element == ElementType::undefined) {
      tensor.value = Unsupported{tensor_of_type(header_.data_type()),
                                 header_.dims_size() == 1 ? strings_in(encoded) : std::vector<std::string>()};
    } else {
      tensor.value = read_values(encoded, element);
    }
  } catch (const Error& error) {
    throw within_tensor(error, tensor.name);
  }
  return tensor;
}

std::shared_ptr<const Storage> TensorReader::external_data(Bytes encoded) {
  Initializer tensor;
  parse_header(encoded, tensor);
  if (header_.data_location() != TensorProto::EXTERNAL) return nullptr;
  const ElementType element = find_element_type(header_.data_type());
  return element == ElementType::undefined ? read_external(std::nullopt) : read_values(encoded, element).storage();
}

Initializer TensorReader::sparse(Bytes encoded) {
  std::optional<Initializer> values;
  Initializer indices{.value = Tensor::list({})};
  SparseTensorProto header;
  parse_rest(encoded, header, [&](const wire::Field& field) {
    if (field.holds(SparseTensorProto::kValuesFieldNumber)) values = dense(field.payload);
    if (field.holds(SparseTensorProto::kIndicesFieldNumber)) indices = dense(field.payload);
    return field.number != SparseTensorProto::kDimsFieldNumber;
  });
  require(values.has_value(), "a sparse tensor has no values");
  Initializer tensor{values->name, values->value, encoded, true};
  if (std::holds_alternative<Unsupported>(tensor.value)) return tensor;
  try {
    require(std::holds_alternative<Tensor>(indices.value), "its sparse indices are not integers");
    const Tensor whole =
        densify(std::get<Tensor>(values->value), std::get<Tensor>(indices.value), checked_shape(header.dims()));
    densified_bytes_ += whole.byte_size();
    require(densified_bytes_ <= kMaxDensifiedBytes,
            "made dense, the sparse tensors are too large: they exceed the limit of {} GiB", kMaxDensifiedBytes >> 30U);
    tensor.value = whole;
  } catch (const Error& error) {
    throw within_tensor(error, tensor.name);
  }
  return tensor;
}

}  // namespace onnx2ir::frontend
