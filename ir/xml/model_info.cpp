// The <rt_info> of a whole model.
#include <algorithm>
#include <iterator>
#include "ir/xml/write.hpp"

namespace onnx2ir::xml {
namespace {

/// OpenVINO's own way to write a key that is no XML name.
XmlWriter& open_key(XmlWriter& xml, const std::string& key, bool may_be_tag) {
  const auto is_letter = [](char one) {
    return (one >= 'a' && one <= 'z') || (one >= 'A' && one <= 'Z') || one == '_';
  };
  const auto may_follow = [&](char one) {
    return is_letter(one) || (one >= '0' && one <= '9') || one == '-' || one == '.';
  };
  const bool is_name = !key.empty() && is_letter(key.front()) && std::ranges::all_of(key, may_follow);
  return may_be_tag && is_name ? xml.open(key) : xml.open("info").attribute("name", key);
}

/// The entries have their first `depth` keys in common.
void write_entries(XmlWriter& xml, std::span<const Graph::Info> entries, std::size_t depth) {
  while (!entries.empty()) {
    const auto& [path, value] = entries.front();
    // A model's own keys can be any text, so they are no tags.
    open_key(xml, path[depth], depth != 1 || path.front() != "framework" || path.size() > 2);
    const auto is_inside = [&entries, depth](const Graph::Info& entry) {
      return entry.path.size() > depth + 1 && entry.path[depth] == entries.front().path[depth];
    };
    const auto count = static_cast<std::size_t>(std::ranges::find_if_not(entries, is_inside) - entries.begin());
    if (count == 0) xml.attribute("value", value);
    write_entries(xml, entries.first(count), depth + 1);
    xml.close();
    entries = entries.subspan(std::max<std::size_t>(count, 1));
  }
}

}  // namespace

void write_model_info(const Graph& graph, XmlWriter& xml) {
  std::vector<Graph::Info> entries;
  const auto add_section = [&](const std::string& name, const Graph::Metadata& section) {
    for (const auto& [key, value] : section) entries.push_back({{name, key}, value});
    std::ranges::copy_if(graph.other_info, std::back_inserter(entries),
                         [&name](const Graph::Info& entry) { return entry.path.front() == name; });
  };
  std::ranges::copy_if(graph.other_info, std::back_inserter(entries), [](const Graph::Info& entry) {
    return entry.path.front() != "runtime_options" && entry.path.front() != "framework" &&
           entry.path.front() != "onnx2ir";
  });
  add_section("runtime_options", graph.runtime_options);
  add_section("framework", graph.metadata);
  add_section("onnx2ir", graph.conversion);
  if (entries.empty()) return;
  xml.open("rt_info");
  write_entries(xml, entries, 0);
  xml.close();
}

}  // namespace onnx2ir::xml
