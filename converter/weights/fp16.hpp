#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "converter/weights/survey.hpp"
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
  /// The names of the layers whose large weights turned out to hold NaN or an infinity, with their types.
  std::vector<std::pair<std::string, std::string>> non_finite;
};

/// Decides, constant by constant, whether FP16 can take the place of FP32.
class Fp16Judge {
 public:
  /// The graph is looked at only on the first question, and must not change from then on.
  explicit Fp16Judge(const Graph& graph) : graph_(graph) {}

  bool must_stay_fp32(Value constant);
  const Fp16Report& report() const { return report_; }

 private:
  void study_graph();
  /// Empty if FP16 will do.
  std::string_view objection(Value constant, const Survey& values) const;

  const Graph& graph_;
  bool has_studied_ = false;
  std::unordered_map<const Storage*, Survey> surveys_;
  std::unordered_set<Value, Value::Hash> delicate_;
  std::unordered_map<Value, bool, Value::Hash> verdicts_;
  Fp16Report report_;
};

/// In a graph that is lowered to IR v11, replaces each constant that allows it by an FP16 one and a Cast.
/// The values are converted only as they are written.
Fp16Report compress_to_fp16(Graph& graph);

/// Whether the layer has trained weights, of which many are summed for each result.
bool is_linear(const Layer& layer);
/// Whether a constant in this place is such weights, and not a bias.
bool is_weight_input(const Use& use);

}  // namespace onnx2ir
