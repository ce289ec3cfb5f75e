#include "ir/xml/net.hpp"

#include <algorithm>
#include <array>
#include <pugixml.hpp>

#include "ir/xml/net_edges.hpp"
#include "support/mapped_file.hpp"
#include "support/text.hpp"

namespace onnx2ir::xml {
namespace {

/// Bounds the recursion through bodies and metadata. Conversion nests no deeper.
constexpr std::size_t kMostNesting = 256;

NetAttributes read_attributes(pugi::xml_node node) {
  NetAttributes attributes;
  for (const pugi::xml_attribute item : node.attributes()) attributes.add(item.name(), item.value());
  return attributes;
}

std::vector<NetAttributes> read_children(pugi::xml_node parent, const char* tag) {
  std::vector<NetAttributes> list;
  for (const pugi::xml_node child : parent.children(tag)) list.push_back(read_attributes(child));
  return list;
}

std::int64_t integer_of(pugi::xml_node node, const char* key) {
  if (node.attribute(key).empty()) fail("a <{}> lacks attribute '{}'", printable(node.name()), key);
  return parse_integer(node.attribute(key).value(), key);
}

/// Takes both spellings, "FP32" and "f32". A type that onnx2ir lacks is an error only where it is needed.
ElementType element_of(pugi::xml_node node, ElementType inherited, const char* key = "precision") {
  std::string name = lower_case(node.attribute(key).value());
  if (name.empty() || name == "mixed" || name == "unspecified") return inherited;
  if (name.starts_with("fp")) name.erase(1, 1);
  return parse_element_type(name == "bool" ? "boolean" : name).value_or(ElementType::undefined);
}

/// A comma that belongs to a name has a backslash before it.
std::vector<std::string> split_names(std::string_view text) {
  std::vector<std::string> names(1);
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == ',') {
      names.emplace_back();
    } else {
      if (text.substr(at).starts_with("\\,")) ++at;
      names.back() += text[at];
    }
  }
  std::erase(names, std::string());
  return names;
}

Shape shape_of(pugi::xml_node port) {
  Shape shape;
  for (const pugi::xml_node dim : port.children("dim")) {
    // A comment in the middle splits the text in two.
    std::string text = dim.value();
    for (const pugi::xml_node piece : dim.children()) text += piece.value();
    const std::int64_t size = parse_integer(text, "dim");
    require(size >= -1, "a port has a size of {}", size);
    require(shape.size() < kMaxRank, "a port has more than {} axes", kMaxRank);
    shape.push_back(size == -1 ? Dim::unknown_size() : size);
  }
  shape.element_count();  // Throws on overflow.
  return shape;
}

pugi::xml_node hint_of(pugi::xml_node node, const char* name) {
  return node.child("rt_info").find_child_by_attribute("attribute", "name", name);
}

std::vector<NetPort> ports_of(pugi::xml_node list, ElementType inherited) {
  std::vector<NetPort> ports;
  for (const pugi::xml_node port : list.children("port")) {
    const TensorType type{element_of(port, inherited), shape_of(port)};
    ports.push_back({integer_of(port, "id"), type, split_names(port.attribute("names").value()),
                     hint_of(port, "layout").attribute("layout").value()});
  }
  std::ranges::sort(ports, {}, &NetPort::id);
  const auto repeated = std::ranges::adjacent_find(ports, {}, &NetPort::id);
  if (repeated != ports.end()) fail("two ports have id {}", repeated->id);
  return ports;
}

void collect_info(pugi::xml_node parent, std::vector<std::string>& path, Net& net) {
  constexpr std::size_t kLongestKey = 1024;
  require(path.size() < kMostNesting, "<rt_info> is nested more than {} deep", kMostNesting);
  for (const pugi::xml_node node : parent.children()) {
    if (node.type() != pugi::node_element) continue;
    path.emplace_back(node.attribute("name").as_string(node.name()));
    if (const pugi::xml_attribute value = node.attribute("value"); !value.empty()) {
      net.info.push_back({path, value.value()});
    } else if (joined(path).size() < kLongestKey) {
      collect_info(node, path, net);
    }
    path.pop_back();
  }
}

class NetParser {
 public:
  explicit NetParser(std::string bin_path) : bin_path_(std::move(bin_path)) {}

  Net parse(pugi::xml_node root) {
    require(std::string_view(root.name()) == "net" || std::string_view(root.name()) == "Net",
            "this is not an IR file: its root is <{}>, not <net>", printable(root.name()));
    Net net{root.attribute("name").value(), integer_of(root, "version")};
    require((net.version >= 4 && net.version <= 7) || net.version == 10 || net.version == 11,
            "IR version {} is not supported, only 4 to 7, 10 and 11", net.version);
    is_classic_ = net.is_classic();
    precision_ = element_of(root, ElementType::undefined);
    net.layers = layers_of(root, 0);
    require(!net.layers.empty(), "the network has no layers");
    std::vector<std::string> path;
    collect_info(root.child("rt_info"), path, net);
    net.has_statistics = !root.child("statistics").first_child().empty();
    for (const pugi::xml_node node : root.children("pre-process")) net.means.push_back(means_of(node));
    return net;
  }

 private:
  std::vector<NetLayer> layers_of(pugi::xml_node parent, std::size_t depth) {
    require(depth < kMostNesting, "bodies are nested more than {} deep", kMostNesting);
    std::vector<NetLayer> layers;
    pugi::xml_node list = parent.child("layers");
    const auto nodes = list.children("layer");
    layers.reserve(std::distance(nodes.begin(), nodes.end()));
    // What has been read gives its memory to what comes.
    for (pugi::xml_node node = list.child("layer"); !node.empty(); node = list.child("layer")) {
      NetLayer& layer = layers.emplace_back();
      layer.place = layers.size() - 1;
      layer.name = node.attribute("name").value();
      layer.type = node.attribute("type").value();
      try {
        fill(layer, node, depth);
      } catch (const Error& error) {
        throw error.within(layer.label());
      }
      while (list.first_child() != node) list.remove_child(list.first_child());
      list.remove_child(node);
    }
    connect_layers(layers, read_children(parent.child("edges"), "edge"), is_classic_ && depth > 0);
    return layers;
  }

  void fill(NetLayer& layer, pugi::xml_node node, std::size_t depth) {
    static_cast<NetAttributes&>(layer) = read_attributes(data_of(node));
    layer.id = integer_of(node, "id");
    layer.version = node.attribute("version").value();
    layer.output_names = split_names(node.attribute("output_names").value());
    layer.is_precise = !hint_of(node, "precise").empty();
    const ElementType precision = element_of(node, precision_);
    layer.inputs = ports_of(node.child("input"), ElementType::undefined);
    layer.outputs = ports_of(node.child("output"), precision);
    if (is_classic_) {
      const bool use_port = precision == ElementType::undefined && !layer.outputs.empty();
      add_blobs(layer, node, use_port ? layer.output().type.element : precision);
    } else if (layer.type == "Const") {
      const pugi::xml_node data = node.child("data");
      layer.blobs.push_back(blob_of(data, "custom", element_of(data, ElementType::undefined, "element_type")));
    }
    constexpr std::array<std::pair<const char*, const char*>, 3> kBodyTags{
        {{"body", "port_map"}, {"then_body", "then_port_map"}, {"else_body", "else_port_map"}}};
    for (const auto& [body, map] : kBodyTags) {
      if (node.child(body).empty()) continue;
      layer.bodies.push_back({layers_of(node.child(body), depth + 1), read_children(node.child(map), "input"),
                              read_children(node.child(map), "output"),
                              read_children(node.child("back_edges"), "edge")});
    }
  }

  /// Early files name the element after the layer, as in <convolution_data>.
  static pugi::xml_node data_of(pugi::xml_node layer) {
    return layer.find_child([](pugi::xml_node child) {
      const std::string_view tag = child.name();
      return tag == "data" || tag.ends_with("_data");
    });
  }

  /// Early files put <weights> and <biases> directly into the layer.
  void add_blobs(NetLayer& layer, pugi::xml_node node, ElementType precision) {
    std::vector<pugi::xml_node> nodes{node.child("weights"), node.child("biases")};
    for (const pugi::xml_node child : node.child("blobs").children()) nodes.push_back(child);
    for (const pugi::xml_node blob : nodes) {
      if (blob.type() != pugi::node_element || integer_of(blob, "size") == 0) continue;
      layer.blobs.push_back(blob_of(blob, blob.name(), element_of(blob, precision)));
    }
  }

  NetBlob blob_of(pugi::xml_node node, std::string name, ElementType element) {
    const std::int64_t offset = integer_of(node, "offset");
    const std::int64_t size = integer_of(node, "size");
    require(offset >= 0 && size >= 0, "blob {} has a negative offset or size", quote(name));
    if (size == 0) return {std::move(name), element, std::make_shared<Buffer>(0)};
    // A network without weights needs no .bin.
    if (!bin_) bin_ = MappedFile::open(bin_path_);
    try {
      return {std::move(name), element, bin_->view(static_cast<std::size_t>(offset), static_cast<std::size_t>(size))};
    } catch (const Error& error) {
      throw Error(fmt::format("{}: {}", quote(bin_path_), error.what()),
                  "check that the .bin is complete and belongs to this .xml");
    }
  }

  NetMeans means_of(pugi::xml_node node) {
    std::vector<pugi::xml_node> channels;
    for (const pugi::xml_node channel : node.children("channel")) channels.push_back(channel);
    NetMeans means{node.attribute("reference-layer-name").value(), Tensors(channels.size())};
    for (std::size_t place = 0; place < channels.size(); ++place) {
      const std::int64_t id = read_attributes(channels[place]).integer("id", static_cast<std::int64_t>(place));
      require(id >= 0 && id < std::ssize(channels) && !means.channels[id].storage(),
              "<pre-process> has a channel with id {}", id);
      require(read_attributes(channels[place].child("scale")).number("value", 1) == 1,
              "a <scale> in <pre-process> is not supported");
      const pugi::xml_node mean = channels[place].child("mean");
      means.channels[id] = mean.attribute("size").empty()
                               ? Tensor::scalar(ElementType::f32, read_attributes(mean).number("value", 0))
                               : blob_of(mean, "mean", element_of(node, ElementType::f32, "mean-precision")).list();
    }
    return means;
  }

  std::string bin_path_;
  std::shared_ptr<const MappedFile> bin_;
  ElementType precision_ = ElementType::undefined;
  bool is_classic_ = false;
};

}  // namespace

Tensor NetBlob::tensor(Ints shape) const {
  require(element != ElementType::undefined, "the precision of blob {} is missing or not supported", quote(name));
  const std::size_t needed = byte_size(element, shape);
  require(needed == bytes->size(), "blob {} has {} bytes, but {}{} takes {}", quote(name), bytes->size(), element,
          to_string(shape), needed);
  return {element, std::move(shape), bytes};
}

Tensor NetBlob::list() const {
  return tensor({static_cast<std::int64_t>(bytes->size() * 8 / std::max<std::size_t>(bit_width(element), 1))});
}

const NetBlob* NetLayer::find_blob(std::string_view blob_name) const {
  const auto found = std::ranges::find(blobs, blob_name, &NetBlob::name);
  return found == blobs.end() ? nullptr : &*found;
}

const NetBlob& NetLayer::blob(std::string_view blob_name) const {
  const NetBlob* found = find_blob(blob_name);
  if (found == nullptr) fail("blob {} is missing", quote(blob_name));
  return *found;
}

const NetPort& NetLayer::input(std::size_t index) const {
  if (index >= inputs.size()) fail("needs {}, but has {}", counted(index + 1, "input"), inputs.size());
  return inputs[index];
}

const NetPort& NetLayer::output(std::size_t index) const {
  if (index >= outputs.size()) fail("needs {}, but has {}", counted(index + 1, "output"), outputs.size());
  return outputs[index];
}

std::string NetLayer::label() const { return fmt::format("layer {} ({})", quote(name), printable(type)); }

std::string weights_path(const std::string& xml_path) {
  const std::size_t mark = xml_path.find_last_of("./");
  return xml_path.substr(0, mark != std::string::npos && xml_path[mark] == '.' ? mark : xml_path.size()) + ".bin";
}

Net read_net(const std::string& xml_path) {
  const auto file = MappedFile::open(xml_path);
  const Bytes text = file->bytes();
  require(!text.empty(), "the file is empty");
  pugi::xml_document document;
  if (const pugi::xml_parse_result result =
          document.load_buffer(text.data(), text.size(), pugi::parse_default | pugi::parse_embed_pcdata);
      !result) {
    const Bytes before = text.first(std::min(static_cast<std::size_t>(result.offset), text.size()));
    fail("the XML is malformed or cut short at line {}: {}", std::ranges::count(before, std::byte{'\n'}) + 1,
         lower_case(result.description()));
  }
  file->release(0, text.size());
  return NetParser(weights_path(xml_path)).parse(document.document_element());
}

}  // namespace onnx2ir::xml
