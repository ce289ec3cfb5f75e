#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "converter/input_spec.hpp"
#include "converter/passes/optimize.hpp"
#include "ir/graph.hpp"
#include "ir/problem.hpp"
#include "ir/weight_stream.hpp"

namespace onnx2ir {

struct ConvertOptions {
  /// 11 or 7.
  int ir_version = 11;
  std::vector<InputSpec> inputs;
  std::vector<std::string> disabled_passes;
  std::vector<std::string> op_libraries;
  bool tensor_iterator = false;
};

/// How often each name occurs.
using Tally = std::map<std::string, std::size_t>;

/// A model made ready for writing, without its large weights having been read.
struct Conversion {
  int ir_version = 11;
  Graph graph;
  /// With any problems, the graph cannot be written.
  Diagnostics diagnostics;
  /// The source's operators, or layers if it is an IR.
  Tally operators;
  std::vector<Optimizer::Count> passes;
  /// Everything that was read, and so must not be overwritten.
  std::vector<std::string> source_files;
};

/// Reads an ONNX or IR file, and maps, optimises and lowers it. Throws if it cannot be read; what merely cannot be
/// converted is listed in the result.
Conversion prepare_conversion(const std::string& model_path, const ConvertOptions& options);

struct WrittenFile {
  std::string path;
  std::size_t size = 0;
};

struct WrittenIr {
  WrittenFile xml;
  WrittenFile bin;
  /// By the type that they have in the file.
  Tally layers;
};

/// Writes the .xml and the .bin beside it, or else throws and leaves any earlier ones as they were.
/// A conversion's problems are thrown as one Error.
WrittenIr write_conversion(const Conversion& conversion, const std::string& xml_path, const Progress& progress = {});

}  // namespace onnx2ir
