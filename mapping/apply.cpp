#include "mapping/apply.hpp"

#include <algorithm>

#include "mapping/scope.hpp"
#include "mapping/table.hpp"

namespace onnx2ir::mapping {

Values apply_operator(Builder& b, std::string_view op, Values inputs, Attributes attributes, std::size_t output_count) {
  const frontend::Node node{.op_type = std::string(op),
                            .opset = kNewestOpset,
                            .outputs = std::vector<std::string>(output_count, "result"),
                            .attributes = std::move(attributes)};
  const frontend::Graph graph;
  const ImportOptions options;
  Diagnostics unheard;
  Scope::Shared shared{options, unheard};
  Scope scope(b, graph, shared);
  const OnnxNode view(scope, node, std::move(inputs));
  Values outputs = map_as(b, view, op);
  view.expect_all_read();
  return outputs;
}

Attributes attributes_of(const OnnxNode& node, std::initializer_list<std::string_view> except) {
  Attributes attributes = node.source().attributes;
  std::erase_if(attributes,
                [except](const frontend::Attribute& one) { return std::ranges::count(except, one.name) > 0; });
  for (const frontend::Attribute& attribute : attributes) node.ignore(attribute.name);
  return attributes;
}

Values map_as(Builder& b, const OnnxNode& node, std::string_view op) {
  return find_row(op, kNewestOpset)->map(b, node);
}

}  // namespace onnx2ir::mapping
