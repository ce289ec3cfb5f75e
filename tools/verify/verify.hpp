#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tools/verify/difference.hpp"
#include "tools/verify/feed.hpp"
#include "tools/verify/weights.hpp"

namespace onnx2ir {

/// What runs the result, besides the built-in runtime.
struct EngineChoice {
  bool uses_openvino = false;
  /// Empty for the CPU.
  std::string device;
  /// The folder of the Python package to take OpenVINO from. By default it is searched for.
  std::string package;

  /// Throws unless the name is "builtin" or "openvino".
  void set_engine(std::string_view name);
  /// Throws if there is a device but no engine that has devices.
  void check() const;
};

struct VerifyOptions {
  /// The user's own inputs, as tensors or as NAME=FILE. Any others are made up.
  Feed inputs;
  std::vector<std::string> input_files;
  /// Applied to an ONNX source, as in conversion.
  std::vector<InputSpec> shapes;
  std::vector<std::string> op_libraries;
  /// How the result was converted. By default, what the result records.
  std::optional<ConvertOptions> conversion;
  /// ONNX test data, whose inputs are used and whose outputs are taken as the truth.
  std::string data_folder;
  std::uint64_t seed = 0;
  /// How many sets of inputs to make up, each with the next seed.
  std::size_t trial_count = 1;
  /// See `compare_elements`. By default 0.001, 0.05 where either model holds 16-bit floats, and more for
  /// compressed weights.
  std::optional<double> tolerance;
  EngineChoice engine;
};

/// The result as OpenVINO computes it, on one set of inputs.
struct OpenVinoTrial {
  std::vector<Difference> outputs;
  /// For information: the same at the device's default precision, and which that is.
  std::vector<Difference> default_outputs;
  std::string default_precision;
  /// Why it could not be run.
  std::string failure;
};

/// The comparison on one set of inputs.
struct Trial {
  /// Where the inputs came from, in words.
  std::string inputs;
  /// In the source's order.
  std::vector<Difference> outputs;
  /// The first tensor that is wrong even though all the named tensors before it are given their right values.
  std::optional<Difference> first_divergence;
  /// How many tensors inside the models were compared.
  std::size_t inner_count = 0;
  /// Why the result could not be run; it then has no outputs.
  std::string failure;
  std::optional<OpenVinoTrial> openvino;

  bool passed() const;
};

struct Verification {
  double tolerance = 0;
  std::vector<Trial> trials;
  /// Absent unless converting the source again gives the same .xml.
  std::optional<WeightCheck> weights;
  /// "2026.5.1 on CPU", or empty if OpenVINO took no part.
  std::string openvino;
  std::vector<std::string> warnings;

  bool passed() const;
};

/// Runs the source, unoptimised, and the result on the same inputs. Each file may be ONNX or IR.
/// Throws if a file cannot be read or the source cannot be run.
Verification verify_conversion(const std::string& source_path, const std::string& result_path, VerifyOptions options);

/// The report for a user, without a final newline. Names are made printable.
std::string to_string(const Verification& verification);

}  // namespace onnx2ir
