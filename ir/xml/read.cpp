#include "ir/xml/read.hpp"

#include <algorithm>
#include <array>

#include <map>
#include "ir/xml/classic/read_classic.hpp"
#include "ir/xml/net.hpp"
#include "ir/xml/read_opset.hpp"
#include "support/mapped_file.hpp"
#include "support/text.hpp"

namespace onnx2ir::xml {

bool is_ir_file(const std::string& path) { return is_ir(MappedFile::open(path)->bytes()); }

bool is_ir(Bytes contents) {
  // Keeping visible ASCII alone passes over blanks, byte order marks and the zeros of UTF-16.
  std::string head;
  for (const std::byte byte : contents.first(std::min<std::size_t>(contents.size(), 4096))) {
    const auto code = std::to_integer<unsigned char>(byte);
    const bool is_blank = code == 0 || code == ' ' || code == '\t' || code == '\n' || code == '\r';
    if (!is_blank && code < 0x80) head += static_cast<char>(code);
  }
  // A web page or a server's error is a failed download, which the ONNX frontend explains.
  const auto holds = [text = lower_case(head)](const char* part) { return text.find(part) != std::string::npos; };
  if (!holds("<net") && (holds("<html") || holds("<!doctypehtml") || holds("<error"))) return false;
  constexpr std::array kOpenings{"<?xml", "<!--", "<!DOCTYPE", "<net", "<Net"};
  return std::ranges::any_of(kOpenings, [&head](const char* opening) { return head.starts_with(opening); });
}

Graph read_ir(const std::string& xml_path) { return read_ir(read_net(xml_path), {}); }

Graph read_ir(const Net& net, const Reading& reading) {
  Graph graph = net.is_classic() ? read_classic(net) : read_opset_net(net, reading);
  require(!graph.outputs().empty(), "the network has no outputs");
  graph.name = net.name;
  const std::map<std::string_view, Graph::Metadata*> sections{
      {"onnx2ir", &graph.conversion}, {"runtime_options", &graph.runtime_options}, {"framework", &graph.metadata}};
  for (const Graph::Info& info : net.info) {
    const auto section = sections.find(info.path.front());
    if (section != sections.end() && info.path.size() == 2) {
      section->second->emplace_back(info.path.back(), info.value);
    } else {
      graph.other_info.push_back(info);
    }
  }
  // The file's runtime options say it, if it may not.
  graph.may_round_activations = !net.is_classic();
  graph.erase_dead_layers();
  return graph;
}

}  // namespace onnx2ir::xml
