// Calls one function of onnx2ir/tools.hpp, and prints what it returns.

#include <iostream>
#include <onnx2ir/tools.hpp>
#include <stdexcept>

namespace {

void print(std::string_view heading, const auto& pairs) {
  for (const auto& [key, value] : pairs) std::cout << heading << ' ' << key << ' ' << value << '\n';
}

void coverage(const std::string& model) {
  const onnx2ir::CoverageReport report = onnx2ir::coverage(model);
  std::cout << "supported " << report.supported << '\n';
  for (const auto& op : report.operators) std::cout << "operator " << op.name << ' ' << op.count - op.blocked << '\n';
  for (const auto& blocker : report.blockers) {
    std::cout << "blocker " << blocker.node << ' ' << blocker.op << ' ' << blocker.opset.value_or(0) << '\n';
  }
  print("cut", report.cut);
}

void verify(const std::string& model, const std::string& xml, const std::string& input) {
  const onnx2ir::Verified result = onnx2ir::verify(model, xml, {.inputs = {{"x", input}}});
  std::cout << "passed " << result.passed << "\ndiverges " << result.first_divergence.value_or("nowhere") << '\n';
  print("error", result.errors);
}

void simplify(const std::string& model, const std::string& destination, const std::string& shapes) {
  const onnx2ir::Simplified result = onnx2ir::simplify(model, destination, {.input = shapes, .verify = true});
  print("before", result.operators_before);
  print("after", result.operators_after);
}

void inspect(const std::string& model) {
  const onnx2ir::Inspected found = onnx2ir::inspect(model);
  std::cout << found.format << ' ' << found.version << "\nweights " << found.weight_bytes << '\n';
  print("input", found.inputs);
  print("output", found.outputs);
  print("operator", found.operators);
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  try {
    if (words.at(0) == "coverage") coverage(words.at(1));
    if (words.at(0) == "verify") verify(words.at(1), words.at(2), words.at(3));
    if (words.at(0) == "simplify") simplify(words.at(1), words.at(2), words.at(3));
    if (words.at(0) == "inspect") inspect(words.at(1));
    return 0;
  } catch (const std::exception& error) {
    std::cout << error.what() << '\n';
    return dynamic_cast<const std::invalid_argument*>(&error) != nullptr ? 2 : 1;
  }
}
