// Prints the likeliest class for one input:
//
//     onnx2ir models/digits.onnx -o digits.xml
//     classify digits.xml models/digit.npy

#include <algorithm>
#include <cstdio>
#include <exception>
#include <onnx2ir/runtime.hpp>

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fprintf(stderr, "usage: classify MODEL.xml INPUT.npy\n");
    return 2;
  }
  try {
    using onnx2ir::runtime::Array;
    const onnx2ir::runtime::Model model(argv[1]);
    const std::vector<Array> outputs = model.run({Array::load_npy(argv[2])});
    const std::span<const float> scores = outputs.at(0).values<float>();
    std::printf("%td\n", std::ranges::max_element(scores) - scores.begin());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
  return 0;
}
