#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ir/graph.hpp"
#include "ir/xml/net_attributes.hpp"

namespace onnx2ir::xml {

// An IR document of any version, as it is written: what the layers mean is left to the readers.

/// An output port: places in a list of layers and in that layer's outputs.
struct NetSource {
  std::size_t layer = 0;
  std::size_t port = 0;
};

struct NetPort {
  std::int64_t id = 0;
  /// The element type is `undefined` where the file gives none. A <dim> of -1 is an unknown size.
  TensorType type;
  /// The tensor's names, from IR v10 on.
  std::vector<std::string> names;
  /// From its <rt_info>: "[N,C,H,W]", or empty.
  std::string layout;
  /// What feeds an input port. Only in a classic body may there be nothing.
  std::optional<NetSource> source;
  /// Whether an edge leaves an output port.
  bool is_read = false;
};

/// A part of the .bin, mapped but not read. A v10 Const has one, called "custom" as in the classic IR.
struct NetBlob {
  std::string name;
  ElementType element = ElementType::undefined;
  std::shared_ptr<const Storage> bytes;

  /// Throws, naming the blob, unless it has the size that the shape needs.
  Tensor tensor(Ints shape) const;
  /// All of it, as a list.
  Tensor list() const;
};

struct NetBody;

/// Its attributes are those of its <data>.
struct NetLayer : NetAttributes {
  std::int64_t id = 0;
  /// Its place among the layers as the file lists them.
  std::size_t place = 0;
  std::string name;
  std::string type;
  /// "opset8", or empty.
  std::string version;
  /// A Result's `output_names`.
  std::vector<std::string> output_names;
  /// Whether its <rt_info> keeps it in f32.
  bool is_precise = false;
  /// Both in ascending order of their ids.
  std::vector<NetPort> inputs;
  std::vector<NetPort> outputs;
  std::vector<NetBlob> blobs;
  /// One, or an If's two: then, else.
  std::vector<NetBody> bodies;

  /// Null if there is none.
  const NetBlob* find_blob(std::string_view blob_name) const;
  const NetBlob& blob(std::string_view blob_name) const;
  /// These throw if there are not that many.
  const NetPort& input(std::size_t index = 0) const;
  const NetPort& output(std::size_t index = 0) const;
  /// "layer 'conv1' (Convolution)".
  std::string label() const;
};

struct NetBody {
  /// Each comes after those that feed it. Layers without inputs come first, in the order of the file.
  std::vector<NetLayer> layers;
  /// The entries of the port map, and the back edges, with ids as they are written.
  std::vector<NetAttributes> mapped_inputs;
  std::vector<NetAttributes> mapped_outputs;
  std::vector<NetAttributes> back_edges;
};

/// A classic <pre-process>: the input has a mean subtracted from each channel.
struct NetMeans {
  /// Empty for the first input.
  std::string input;
  /// One per channel: a number, or an image.
  Tensors channels;
};

struct Net {
  static constexpr std::int64_t kFirstOpsetVersion = 10;

  std::string name;
  std::int64_t version = 0;
  /// Sorted like a body's.
  std::vector<NetLayer> layers;
  /// From <rt_info>.
  std::vector<Graph::Info> info;
  std::vector<NetMeans> means;
  /// Whether a classic file has the <statistics> from which the old engine derived 8-bit layers.
  bool has_statistics = false;

  bool is_classic() const { return version < kFirstOpsetVersion; }
};

/// Reads the .xml and maps the .bin beside it. A missing or short .bin, a blob outside it, a dangling edge or a cycle
/// is an error that names the layer.
Net read_net(const std::string& xml_path);

/// The .bin that belongs to an .xml.
std::string weights_path(const std::string& xml_path);

}  // namespace onnx2ir::xml
