// The .npy reader. What it accepts must survive being written and read again.

#include <cstdlib>

#include "runtime/npy.hpp"

namespace {

onnx2ir::Tensor read(std::string_view file) {
  return onnx2ir::runtime::read_npy(*std::make_shared<onnx2ir::Buffer>(std::as_bytes(std::span(file))));
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  onnx2ir::Tensor tensor;
  try {
    tensor = read({data, size});
  } catch (const onnx2ir::Error&) {
    return 0;
  }
  std::string file = onnx2ir::runtime::npy_header(tensor);
  file.append(reinterpret_cast<const char*>(tensor.bytes().data()), tensor.byte_size());
  if (read(file) != tensor) std::abort();
  return 0;
}
