// The wire walk, import, the passes and both lowerings. An Error is a sound answer; anything else is a finding.

#include "converter/convert.hpp"
#include "tests/fuzz/scratch_file.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  onnx2ir::ConvertOptions options;
  options.target = &onnx2ir::all_targets()[size % onnx2ir::all_targets().size()];
  try {
    onnx2ir::prepare_conversion(onnx2ir::test::scratch_file(".onnx", {data, size}), options);
  } catch (const onnx2ir::Error&) {
    return 0;
  }
  return 0;
}
