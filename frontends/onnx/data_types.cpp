#include "frontends/onnx/data_types.hpp"

#include <algorithm>
#include <array>

#include "frontends/onnx/model.hpp"

namespace onnx2ir::frontend {
namespace {

struct DataType {
  std::string_view name;
  ElementType element = ElementType::undefined;
};

using enum ElementType;

// In the order of TensorProto.DataType, of which ONNX 1.12 knows only the first 17.
constexpr auto kDataTypes = std::to_array<DataType>({
    {"undefined"},          {"float", f32},         {"uint8", u8},
    {"int8", i8},           {"uint16", u16},        {"int16", i16},
    {"int32", i32},         {"int64", i64},         {"string"},
    {"bool", boolean},      {"float16", f16},       {"double", f64},
    {"uint32", u32},        {"uint64", u64},        {"complex64"},
    {"complex128"},         {"bfloat16", bf16},     {"float8e4m3fn", f8e4m3},
    {"float8e4m3fnuz"},     {"float8e5m2", f8e5m2}, {"float8e5m2fnuz"},
    {"uint4", u4},          {"int4", i4},           {"float4e2m1", f4e2m1},
    {"float8e8m0", f8e8m0}, {"uint2", u2},          {"int2", i2},
    {"float6e2m3"},         {"float6e3m2"},
});

bool is_known(std::int64_t number) { return number > 0 && number < std::ssize(kDataTypes); }

}  // namespace

ElementType find_element_type(std::int64_t number) {
  return is_known(number) ? kDataTypes.at(number).element : undefined;
}

std::string tensor_of_type(std::int64_t number) {
  if (!is_known(number)) return fmt::format("a tensor of the unknown element type {}", number);
  const std::string_view name = kDataTypes.at(number).name;
  return fmt::format("{} {} tensor", name.starts_with('i') ? "an" : "a", name);
}

ElementType element_type(std::int64_t number) {
  const ElementType element = find_element_type(number);
  if (element == undefined) fail("{} is not supported", tensor_of_type(number));
  return element;
}

std::int64_t onnx_type(ElementType element) {
  return std::ranges::find(kDataTypes, element, &DataType::element) - kDataTypes.begin();
}

}  // namespace onnx2ir::frontend
