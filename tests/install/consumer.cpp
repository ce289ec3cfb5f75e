#include <cstdio>
#include <onnx2ir/convert.hpp>
#include <stdexcept>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  try {
    const onnx2ir::Converted result = onnx2ir::convert(argv[1], argv[2], {.scale_values = "[4]"});
    std::puts(result.xml_path.c_str());
    return 0;
  } catch (const std::runtime_error& error) {
    std::printf("%s\n%zu blockers\n", error.what(), onnx2ir::find_blockers(argv[1]).size());
    return 1;
  }
}
