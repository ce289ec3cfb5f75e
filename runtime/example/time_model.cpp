// Prints the processor time of each of several runs, in milliseconds:
//
//     time_model 20 model.xml input_0.npy input_1.npy

#include <cstdio>
#include <ctime>
#include <exception>
#include <onnx2ir/runtime.hpp>

int main(int argc, char** argv) {
  if (argc < 3) {
    std::fprintf(stderr, "usage: time_model RUNS MODEL.xml INPUT.npy...\n");
    return 2;
  }
  try {
    const onnx2ir::runtime::Model model(argv[2]);
    std::vector<onnx2ir::runtime::Array> inputs;
    for (int index = 3; index < argc; ++index) inputs.push_back(onnx2ir::runtime::Array::load_npy(argv[index]));
    for (int runs = std::stoi(argv[1]); runs > 0; --runs) {
      const std::clock_t start = std::clock();
      model.run(inputs);
      std::printf("%.3f\n", 1000.0 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
  return 0;
}
