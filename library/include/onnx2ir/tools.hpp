#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "onnx2ir/convert.hpp"

/// What the commands `coverage`, `ops`, `verify`, `simplify` and `inspect` do. They throw as `convert` does.
namespace onnx2ir {

struct CoverageReport {
  struct Operator {
    std::string name;
    std::size_t count = 0;
    /// What it becomes; empty for an operator that is not known.
    std::string layers;
    /// How many of its nodes stop the conversion.
    std::size_t blocked = 0;
  };
  struct Problem {
    /// These three are empty for a problem with the model as a whole.
    std::string node;
    std::string op;
    std::optional<std::int64_t> opset;
    std::string cause;
    std::string remedy;
  };

  bool supported = false;
  std::vector<Operator> operators;
  std::vector<Problem> blockers;
  std::vector<Problem> warnings;
  /// The option, `input` or `output`, and its value that leave the blockers out, if there is one.
  std::map<std::string, std::string> cut;
  /// As for a conversion, if the model converts.
  std::string compatibility;
  /// With the target "all", whether the model converts for each tested release. The rest is then for the latest.
  std::map<std::string, bool> releases;
};

/// Tells whether `convert` would succeed, and lists everything that is in the way.
ONNX2IR_API CoverageReport coverage(const std::string& model_path, const Options& options = {});

/// The operators that this OpenVINO release can take, each with the oldest release that can.
ONNX2IR_API std::map<std::string, std::string> ops(const std::string& target = "latest");

struct VerifySettings {
  /// For each input's name, a .npy or ONNX .pb file. The other inputs are made up.
  std::map<std::string, std::string> inputs;
  /// The shapes of inputs that are made up: "x[1,3,224,224]".
  std::string shape;
  /// A folder of ONNX test data, instead of both.
  std::string data;
  std::uint64_t seed = 0;
  std::optional<double> tolerance;
  /// Those that the model was converted with. By default, those that the IR records.
  std::optional<Options> options;
  /// With "openvino", the OpenVINO that is installed runs the IR too, on `device` or else on the CPU.
  std::string engine = "builtin";
  std::string device;
};

struct Verified {
  bool passed = false;
  /// The largest absolute error in each output.
  std::map<std::string, double> errors;
  /// The first tensor that is wrong, where that is known.
  std::optional<std::string> first_divergence;
  std::vector<std::string> warnings;
  std::string report;
  /// With the engine "openvino", the same as `errors` at the device's default precision.
  std::map<std::string, double> errors_at_default_precision;
};

/// Runs the model and the IR on the same inputs, and compares.
ONNX2IR_API Verified verify(const std::string& model_path, const std::string& xml_path,
                            const VerifySettings& settings = {});

struct SimplifySettings {
  /// New shapes for inputs: "x[1,3,224,224]".
  std::string input;
  /// Runs both models, and throws if they differ.
  bool verify = false;
};

struct Simplified {
  std::map<std::string, std::size_t> operators_before;
  std::map<std::string, std::size_t> operators_after;
  std::vector<std::string> warnings;
};

/// Writes a smaller ONNX model that computes the same.
ONNX2IR_API Simplified simplify(const std::string& model_path, const std::string& destination,
                                const SimplifySettings& settings = {});

/// A model as its file has it, whether or not it can be converted.
struct Inspected {
  using Pairs = std::vector<std::pair<std::string, std::string>>;

  /// "ONNX" or "IR".
  std::string format;
  std::int64_t version = 0;
  std::string producer;
  std::vector<std::string> opsets;
  /// Each name with its type: "f32[batch,3,224,224]".
  Pairs inputs;
  Pairs outputs;
  /// An ONNX model's nodes, or an IR's layers.
  std::map<std::string, std::size_t> operators;
  std::size_t weight_bytes = 0;
  Pairs metadata;
};

ONNX2IR_API Inspected inspect(const std::string& model_path);

}  // namespace onnx2ir
