#include "ir/op.hpp"

namespace onnx2ir::fields {

void print(std::string& out, std::int64_t value) {
  const fmt::format_int digits(value);
  out.append(digits.data(), digits.size()) += ' ';
}

// The shortest form that reads back exactly, so equal text means equal numbers.
void print(std::string& out, double value) { out += fmt::format("{} ", value); }

void print(std::string& out, const std::string& value) { out += fmt::format("{}:{} ", value.size(), value); }
void print(std::string& out, const TensorType& value) { out += to_string(value) + ' '; }
void print(std::string& out, const Tensor& value) { print(out, value.type()); }

}  // namespace onnx2ir::fields
