#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "converter/compress/survey.hpp"
#include "ir/graph.hpp"

namespace onnx2ir {

struct Fp16Report {
  struct Kept {
    /// The constant's name, or else that of the layer that reads it.
    std::string name;
    std::string_view reason;
  };

  std::size_t compressed = 0;
  std::vector<Kept> kept;
  /// Of large weights that turned out to hold NaN or an infinity.
  std::vector<Problem> warnings;
};

/// The decision, for each float constant of a graph, whether FP16 can take its place. Every IR version follows it.
class Fp16Plan {
 public:
  /// Reads the f32 constants once, window by window; with `of_all_floats`, those of the other float types too.
  Fp16Plan(const Graph& graph, bool of_all_floats);

  /// Whether the constant must keep its precision.
  bool keeps(Value constant) const { return kept_.contains(constant); }
  /// The tensor in FP16. A large one is rounded only as it is written, and once for all who share it.
  Tensor rounded(const Tensor& floats);
  /// Replaces the f32 constants that need not be kept by FP16 ones, each with a Cast back.
  void store_with_casts(Graph& graph);

  const Fp16Report& report() const { return report_; }

 private:
  std::unordered_set<Value, Value::Hash> kept_;
  std::unordered_map<const Storage*, Tensor> rounded_;
  Fp16Report report_;
};

}  // namespace onnx2ir
