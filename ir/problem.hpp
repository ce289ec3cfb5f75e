#pragma once

#include <string>
#include <vector>

namespace onnx2ir {

/// Something about a model that the user needs to know.
struct Problem {
  /// The node's name, which is also that of its layers; empty if the problem is with the model as a whole.
  std::string node;
  /// The node's operator and opset, "Conv-11" or "com.example.Warp-1", or else the layer's type.
  std::string op;
  std::string cause;
  std::string remedy;
};

/// Each stage goes on past a problem and adds it here, so that one run reports them all.
struct Diagnostics {
  /// These stop the conversion.
  std::vector<Problem> problems;
  std::vector<Problem> warnings;
};

/// "node 'conv1' (Conv-11): the cause; the remedy".
std::string to_string(const Problem& problem);

/// One line for each kind of problem, so that a thousand alike do not hide the next.
std::vector<std::string> describe_by_kind(const std::vector<Problem>& problems);

}  // namespace onnx2ir
