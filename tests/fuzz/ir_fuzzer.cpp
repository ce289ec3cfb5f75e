// The IR readers. An input is the .xml, a zero byte, and the .bin.

#include <algorithm>

#include "ir/xml/read.hpp"
#include "tests/fuzz/scratch_file.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const std::string_view both(data, size);
  const std::string_view xml = both.substr(0, both.find('\0'));
  onnx2ir::test::scratch_file(".bin", both.substr(std::min(xml.size() + 1, size)));
  try {
    onnx2ir::xml::read_ir(onnx2ir::test::scratch_file(".xml", xml));
  } catch (const onnx2ir::Error&) {
    return 0;
  }
  return 0;
}
