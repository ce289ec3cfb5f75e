#pragma once

#include <cstddef>
#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "converter/compress/fp16.hpp"
#include "converter/compress/weights.hpp"
#include "converter/export_checks.hpp"
#include "converter/options/options.hpp"
#include "converter/passes/optimize.hpp"
#include "converter/source.hpp"
#include "ir/graph.hpp"
#include "ir/problem.hpp"
#include "ir/xml/write.hpp"
#include "support/weight_stream.hpp"

namespace onnx2ir {

/// A model made ready for writing. Its large weights have been read only if `fp16` had to judge them.
struct Conversion {
  const Target* target = nullptr;
  Graph graph;
  /// With any problems, the graph cannot be written.
  Diagnostics diagnostics;
  /// The oldest target in which the IR is right. It may be older than the one that was asked for.
  const Target* runs_in = target;
  /// Whether sizes that the model leaves open have been folded into the layers.
  bool is_for_given_sizes_alone = false;
  /// The source's operators, or layers if it is an IR.
  Tally operators;
  std::vector<Optimizer::Count> passes;
  std::optional<Fp16Report> fp16;
  std::optional<std::vector<CompressedWeights>> compressed;
  /// For OpenVINO GenAI: the folder that holds the model's configuration and its tokenizer.
  std::optional<std::string> model_folder;
  std::vector<WeightWatch> watches;
  /// Everything that was read, and so must not be overwritten.
  std::vector<std::string> source_files;
};

/// Reads an ONNX or IR model, and edits, maps, optimises and lowers it. Throws if it cannot be read or edited; what
/// merely cannot be converted is listed in the result.
Conversion prepare_conversion(const ModelSource& source, const ConvertOptions& options);
/// The same for a model that has been loaded.
Conversion prepare_conversion(frontend::Model model, const ConvertOptions& options);
Conversion prepare_ir_conversion(const std::string& xml_path, const ConvertOptions& options);

/// The options that an IR records for a source of that kind. Nothing if it has no such record that this release can
/// read.
std::optional<ConvertOptions> recorded_options(const Graph& graph, bool source_is_ir);

/// Writes the .xml's text, and lays out the .bin.
void serialize(const Conversion& conversion, xml::XmlWriter& xml, xml::BinLayout& bin);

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
  /// The files beside the model that have been copied.
  std::vector<std::string> copied;
  /// The command that completes the folder for OpenVINO GenAI, if it is meant for that.
  std::string tokenizer_command;
};

/// Writes the .xml and the .bin beside it, or else throws and leaves any earlier ones as they were.
/// A conversion's problems are thrown as one Error.
WrittenIr write_conversion(const Conversion& conversion, const std::string& xml_path, const Progress& progress = {});

/// Where `-o` puts a model: it names the .xml, or else a folder for one that is called after the network or its file.
std::string output_path(const std::string& output, const std::string& model_path, const ConvertOptions& options);

}  // namespace onnx2ir
