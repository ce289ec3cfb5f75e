#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>
#include "onnx2ir/api.hpp"

/// Converts ONNX models to OpenVINO IR. Nothing is printed, and any number of threads may convert at the same time.
/// A malformed option is thrown as std::invalid_argument; whatever is wrong with a model or a file as
/// std::runtime_error. The messages are meant for the user.
namespace onnx2ir {

/// Each field is the flag of `onnx2ir convert` with the same name, and text is spelled as on the command line.
/// Empty text or 0 leaves a flag out.
struct Options {
  int ir_version = 11;
  std::string input;
  std::string input_shape;
  std::string output;
  long long batch = 0;
  std::string layout;
  std::string source_layout;
  std::string target_layout;
  bool reverse_input_channels = false;
  std::string mean_values;
  std::string scale_values;
  bool fp16 = false;
  bool tensor_iterator = false;
  bool keep_unknown = false;
  std::vector<std::string> op_libraries;
  std::vector<std::string> disabled_passes;
  std::string model_name;
  double scale = 0;
  bool static_shape = false;
  std::string frozen_inputs;
  std::vector<std::string> disabled_workarounds;
  std::string target;
  bool strict = false;
  /// "true" finds a language model's cache; "h_in=h_out,c_in=c_out" names the pairs.
  std::string stateful;
  std::string compress_weights;
  int group_size = 0;
};

struct Converted {
  std::string xml_path;
  std::string bin_path;
  /// How many layers of each type the .xml has.
  std::map<std::string, std::size_t> layers;
  /// With `fp16`, the constants that stay FP32, each with the reason.
  std::map<std::string, std::string> kept_fp32;
  std::vector<std::string> warnings;
  /// "Runs in OpenVINO 2023.3 and later".
  std::string compatibility;
  /// With `compress_weights`, each layer's error as a part of its weights, both as root mean squares.
  std::map<std::string, double> weight_errors;
  /// For a language model, the command that completes the folder for OpenVINO GenAI.
  std::string tokenizer_command;
};

/// Converts an ONNX or IR file. `destination` is the .xml, or else a folder for one that is called after the model.
/// If it throws, any earlier .xml and .bin are as they were.
ONNX2IR_API Converted convert(const std::string& model_path, const std::string& destination,
                              const Options& options = {});

/// The same for the bytes of an ONNX model without external data. In a folder it is called model.xml.
ONNX2IR_API Converted convert(std::span<const std::byte> model, const std::string& destination,
                              const Options& options = {});

/// Every reason why `convert` would refuse the model, found without writing anything. Empty if there is none.
ONNX2IR_API std::vector<std::string> find_blockers(const std::string& model_path, const Options& options = {});

/// "1.2.3".
ONNX2IR_API std::string_view version();

}  // namespace onnx2ir
