#pragma once

#include <cstddef>
#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "converter/edit/edits.hpp"
#include "converter/export_checks.hpp"
#include "converter/passes/optimize.hpp"
#include "converter/source.hpp"
#include "converter/weights/fp16.hpp"
#include "ir/graph.hpp"
#include "ir/problem.hpp"
#include "ir/weight_stream.hpp"

namespace onnx2ir {

struct ConvertOptions {
  /// 11 or 7.
  int ir_version = 11;
  Edits edits;
  /// Warns if an input is left dynamic. Shapes that are known are always folded.
  bool static_shape = false;
  bool fp16 = false;
  /// For the IR, instead of the graph's own.
  std::string model_name;
  std::vector<std::string> disabled_passes;
  std::vector<std::string> op_libraries;
  bool tensor_iterator = false;
  /// Writes the operators that the table lacks as extension layers.
  bool keep_unknown = false;
};

/// A model made ready for writing. Its large weights have been read only if `fp16` had to judge them.
struct Conversion {
  int ir_version = 11;
  Graph graph;
  /// With any problems, the graph cannot be written.
  Diagnostics diagnostics;
  /// The source's operators, or layers if it is an IR.
  Tally operators;
  std::vector<Optimizer::Count> passes;
  std::optional<Fp16Report> fp16;
  std::vector<WeightWatch> watches;
  /// Everything that was read, and so must not be overwritten.
  std::vector<std::string> source_files;
};

/// Reads an ONNX or IR model, and edits, maps, optimises and lowers it. Throws if it cannot be read or edited; what
/// merely cannot be converted is listed in the result.
Conversion prepare_conversion(const ModelSource& source, const ConvertOptions& options);

/// For an IR, whose ports can be preprocessed but which cannot be cut or reshaped.
PortEdits edits_for_ir(const Edits& edits, const Graph& graph);

struct WrittenFile {
  std::string path;
  std::size_t size = 0;
};

struct WrittenIr {
  WrittenFile xml;
  WrittenFile bin;
  /// By the type that they have in the file.
  Tally layers;
  /// Those that only writing could find.
  std::vector<Problem> warnings;
};

/// Writes the .xml and the .bin beside it, or else throws and leaves any earlier ones as they were.
/// A conversion's problems are thrown as one Error.
WrittenIr write_conversion(const Conversion& conversion, const std::string& xml_path, const Progress& progress = {});

/// Where `-o` puts a model: it names the .xml, or else a folder for one that is called `name`.
std::string output_path(const std::string& output, const std::string& name);

/// The files that a model consists of, as far as it can be read.
std::vector<std::string> files_of(const std::string& model_path);

/// One line for each kind of problem, so that a thousand alike do not hide the next.
std::vector<std::string> describe_by_kind(const std::vector<Problem>& problems);

/// What to tell the user about any exception: an Error's cause and remedy, a lack of memory, or a bug.
std::string describe_failure(const std::exception& failure);

}  // namespace onnx2ir
