#include "frontends/onnx/read.hpp"

#include <algorithm>
#include <utility>

#include "frontends/onnx/data_types.hpp"
#include "frontends/onnx/limits.hpp"
#include "frontends/onnx/messages.hpp"
#include "frontends/onnx/tensor_reader.hpp"
#include "frontends/onnx/wrong_file.hpp"
#include "support/text.hpp"

namespace onnx2ir::frontend {
namespace {

using proto::AttributeProto;
using proto::FunctionProto;
using proto::GraphProto;
using proto::ModelProto;
using proto::NodeProto;
using proto::TypeProto;

using Opsets = std::map<std::string, std::int64_t>;
using AttributeValue = decltype(Attribute::value);

constexpr std::int64_t kFirstIrVersionWithOpsets = 3;

std::string canonical_domain(std::string_view domain) { return std::string(domain == "ai.onnx" ? "" : domain); }

std::string with_overload(std::string_view name, std::string_view overload) {
  return overload.empty() ? std::string(name) : fmt::format("{}:{}", name, overload);
}

template <class Imports>
void add_opsets(const Imports& imports, Opsets& opsets) {
  for (const auto& import : imports) opsets[canonical_domain(import.domain())] = import.version();
}

void read_tensor_type(const TypeProto::Tensor& tensor, ValueInfo& info) {
  if (tensor.has_shape() && std::cmp_greater(tensor.shape().dim_size(), kMaxRank)) {
    info.unsupported = fmt::format("a tensor of rank {}, above the limit of {}", tensor.shape().dim_size(), kMaxRank);
    return;
  }
  info.type.element = find_element_type(tensor.elem_type());
  if (info.type.element == ElementType::undefined && tensor.elem_type() != 0) {
    info.unsupported = tensor_of_type(tensor.elem_type());
  }
  if (!tensor.has_shape()) return;
  Shape& shape = info.type.shape.emplace();
  for (const auto& dim : tensor.shape().dim()) {
    shape.push_back(dim.has_dim_value() && dim.dim_value() >= 0 ? Dim(dim.dim_value()) : Dim::unknown_size());
    info.dim_names.push_back(dim.dim_param());
  }
}

void read_type(const TypeProto& type, ValueInfo& info) {
  if (type.has_tensor_type()) {
    read_tensor_type(type.tensor_type(), info);
  } else if (type.has_optional_type() && !info.is_sequence && !info.is_optional) {
    info.is_optional = true;
    read_type(type.optional_type().elem_type(), info);
  } else if (type.has_sequence_type() && !info.is_sequence) {
    info.is_sequence = true;
    read_type(type.sequence_type().elem_type(), info);
  } else if (type.has_map_type()) {
    info.unsupported = info.is_sequence ? "a sequence of maps" : "a map";
  } else if (type.has_sparse_tensor_type()) {
    info.unsupported = "a sparse tensor";
  } else if (type.value_case() != TypeProto::VALUE_NOT_SET) {
    info.unsupported = "a nested or opaque type";
  }
}

/// The first models left the type to be told from the field that is set.
AttributeProto::AttributeType type_of(const AttributeProto& attribute) {
  if (attribute.type() != AttributeProto::UNDEFINED) return attribute.type();
  if (attribute.has_f()) return AttributeProto::FLOAT;
  if (attribute.has_i()) return AttributeProto::INT;
  if (attribute.floats_size() > 0) return AttributeProto::FLOATS;
  if (attribute.ints_size() > 0) return AttributeProto::INTS;
  return AttributeProto::UNDEFINED;
}

AttributeValue attribute_value(Initializer tensor) {
  return std::visit([](auto& value) { return AttributeValue(std::move(value)); }, tensor.value);
}

void require_distinct(const std::vector<Attribute>& attributes) {
  if (attributes.size() < 2) return;
  std::vector<std::string_view> names;
  names.reserve(attributes.size());
  for (const Attribute& attribute : attributes) names.emplace_back(attribute.name);
  std::ranges::sort(names);
  const auto repeated = std::ranges::adjacent_find(names);
  if (repeated != names.end()) fail("the attribute {} is given twice", quote(*repeated));
}

/// Walks through graphs, nodes and attributes, which may hold weights, and leaves the small messages to protobuf.
class Reader {
 public:
  explicit Reader(Source& source) : source_(source), tensors_(source) {}

  StoredModel model();

 private:
  /// An attribute's fields that protobuf does not get to see.
  struct Bulk {
    std::optional<Bytes> tensor;
    std::optional<Bytes> sparse_tensor;
    std::optional<Bytes> graph;
    std::optional<std::string> text;
    std::vector<std::string> texts;
  };

  Function function(Bytes encoded);
  Graph graph(Bytes encoded);
  Node node(Bytes encoded);
  std::int64_t opset_of(const std::string& domain) const;
  Attribute attribute(Bytes encoded);
  AttributeValue value(Bulk& bulk);
  ValueInfo value_info(Bytes encoded);

  Source& source_;
  TensorReader tensors_;
  Opsets model_opsets_;
  /// Those of the function being read, which come first.
  Opsets function_opsets_;
  bool in_function_ = false;
  std::size_t depth_ = 0;
  // Reused, to spare allocations.
  AttributeProto attribute_;
  proto::ValueInfoProto value_info_;
};

ValueInfo Reader::value_info(Bytes encoded) {
  ValueInfo info{.encoded = encoded};
  parse_rest(encoded, value_info_, [&](const wire::Field& field) {
    if (field.holds(proto::ValueInfoProto::kNameFieldNumber)) info.name = field.text();
    return field.number != proto::ValueInfoProto::kTypeFieldNumber;
  });
  read_type(value_info_.type(), info);
  return info;
}

AttributeValue Reader::value(Bulk& bulk) {
  const AttributeProto::AttributeType type = type_of(attribute_);
  const auto is = [type](AttributeProto::AttributeType wanted, bool present) {
    return type == wanted || (type == AttributeProto::UNDEFINED && present);
  };
  if (type == AttributeProto::INT) return std::int64_t{attribute_.i()};
  if (type == AttributeProto::FLOAT) return attribute_.f();
  if (type == AttributeProto::INTS) return Ints(attribute_.ints().begin(), attribute_.ints().end());
  if (type == AttributeProto::FLOATS) return std::vector(attribute_.floats().begin(), attribute_.floats().end());
  if (is(AttributeProto::STRING, bulk.text.has_value())) return std::move(bulk.text).value_or("");
  if (is(AttributeProto::STRINGS, !bulk.texts.empty())) return std::move(bulk.texts);
  if (bulk.tensor && is(AttributeProto::TENSOR, true)) return attribute_value(tensors_.dense(*bulk.tensor));
  if (bulk.sparse_tensor && is(AttributeProto::SPARSE_TENSOR, true))
    return attribute_value(tensors_.sparse(*bulk.sparse_tensor));
  if (bulk.graph && is(AttributeProto::GRAPH, true))
    return std::shared_ptr<const Graph>(std::make_shared<Graph>(graph(*bulk.graph)));
  switch (type) {
    case AttributeProto::TENSORS:
    case AttributeProto::SPARSE_TENSORS: return Unsupported{"a list of tensors"};
    case AttributeProto::GRAPHS: return Unsupported{"a list of graphs"};
    case AttributeProto::TYPE_PROTO:
    case AttributeProto::TYPE_PROTOS: return Unsupported{"a type"};
    default: return Unsupported{"an attribute without a value"};
  }
}

Attribute Reader::attribute(Bytes encoded) {
  Attribute result{.encoded = encoded};
  Bulk bulk;
  parse_rest(encoded, attribute_, [&](const wire::Field& field) {
    if (field.type != wire::Type::delimited) return false;
    switch (field.number) {
      case AttributeProto::kNameFieldNumber: result.name = field.text(); break;
      case AttributeProto::kRefAttrNameFieldNumber: result.reference = field.text(); break;
      case AttributeProto::kSFieldNumber: bulk.text = field.text(); break;
      case AttributeProto::kStringsFieldNumber: bulk.texts.emplace_back(field.text()); break;
      case AttributeProto::kTFieldNumber: bulk.tensor = field.payload; break;
      case AttributeProto::kSparseTensorFieldNumber: bulk.sparse_tensor = field.payload; break;
      case AttributeProto::kGFieldNumber: bulk.graph = field.payload; break;
      case AttributeProto::kIntsFieldNumber:
      case AttributeProto::kFloatsFieldNumber: return false;
      default: break;
    }
    return true;
  });
  if (result.reference.empty()) {
    result.value = value(bulk);
  } else if (!in_function_) {
    fail("the attribute {} refers to a function's attribute, outside any function", quote(result.name));
  }
  return result;
}

std::int64_t Reader::opset_of(const std::string& domain) const {
  for (const Opsets* opsets : {&function_opsets_, &model_opsets_}) {
    const auto found = opsets->find(domain);
    if (found == opsets->end()) continue;
    require(found->second > 0, "the opset {} is not a valid version", found->second);
    return found->second;
  }
  if (domain.empty()) {
    throw Error("the model names no opset, so the file may be truncated", "download or export it again");
  }
  return 1;  // Graph editors often add a custom node and forget to import its domain.
}

Node Reader::node(Bytes encoded) {
  Node result{.encoded = encoded};
  std::string_view overload;
  std::size_t input_count = 0;
  std::size_t attribute_count = 0;
  for (const wire::Field& field : wire::Fields(encoded)) {
    if (field.holds(NodeProto::kInputFieldNumber)) ++input_count;
    if (field.holds(NodeProto::kAttributeFieldNumber)) ++attribute_count;
    if (field.holds(NodeProto::kOutputFieldNumber)) result.outputs.emplace_back(field.text());
    if (field.holds(NodeProto::kNameFieldNumber)) result.name = field.text();
    if (field.holds(NodeProto::kOpTypeFieldNumber)) result.op_type = field.text();
    if (field.holds(NodeProto::kDomainFieldNumber)) result.domain = canonical_domain(field.text());
    if (field.holds(kNodeOverloadField)) overload = field.text();
  }
  if (!overload.empty()) result.op_type = with_overload(result.op_type, overload);
  result.opset = opset_of(result.domain);
  result.inputs.reserve(input_count);
  result.attributes.reserve(attribute_count);
  const std::size_t depth = depth_;
  try {
    require(!result.op_type.empty(), "it names no operator");
    for (const wire::Field& field : wire::Fields(encoded)) {
      if (field.holds(NodeProto::kInputFieldNumber)) result.inputs.emplace_back(field.text());
      if (field.holds(NodeProto::kAttributeFieldNumber)) result.attributes.push_back(attribute(field.payload));
    }
    require_distinct(result.attributes);
  } catch (const Error& error) {
    // The innermost node says enough; a hundred that enclose it would bury the cause.
    if (depth_ > depth && depth > 1) throw;
    throw error.within(describe(result));
  }
  return result;
}

Graph Reader::graph(Bytes encoded) {
  require(depth_++ <= kMaxNesting, "graphs are nested deeper than the limit of {} levels", kMaxNesting);
  Graph result{.encoded = encoded};
  for (const wire::Field& field : wire::Fields(encoded)) {
    if (field.type != wire::Type::delimited) continue;
    switch (field.number) {
      case GraphProto::kNameFieldNumber: result.name = field.text(); break;
      case GraphProto::kNodeFieldNumber: result.nodes.push_back(node(field.payload)); break;
      case GraphProto::kInitializerFieldNumber: result.initializers.push_back(tensors_.dense(field.payload)); break;
      case GraphProto::kSparseInitializerFieldNumber:
        result.initializers.push_back(tensors_.sparse(field.payload));
        break;
      case GraphProto::kInputFieldNumber: result.inputs.push_back(value_info(field.payload)); break;
      case GraphProto::kOutputFieldNumber: result.outputs.push_back(value_info(field.payload)); break;
      case GraphProto::kValueInfoFieldNumber: result.value_info.push_back(value_info(field.payload)); break;
      default: break;
    }
    source_.passed(field.whole);
  }
  --depth_;
  return result;
}

Function Reader::function(Bytes encoded) {
  Function result{.body = {.encoded = encoded}};
  std::string_view name;
  std::string_view overload;
  FunctionProto header;
  parse_rest(encoded, header, [&](const wire::Field& field) {
    if (field.holds(FunctionProto::kNameFieldNumber)) name = field.text();
    if (field.holds(kFunctionOverloadField)) overload = field.text();
    if (field.holds(FunctionProto::kDomainFieldNumber)) result.domain = canonical_domain(field.text());
    if (field.holds(FunctionProto::kInputFieldNumber)) result.body.inputs.push_back({std::string(field.text())});
    if (field.holds(FunctionProto::kOutputFieldNumber)) result.body.outputs.push_back({std::string(field.text())});
    return field.number != FunctionProto::kOpsetImportFieldNumber;
  });
  result.name = with_overload(name, overload);
  function_opsets_.clear();
  add_opsets(header.opset_import(), function_opsets_);
  in_function_ = true;
  try {
    for (const wire::Field& field : wire::Fields(encoded)) {
      if (field.holds(FunctionProto::kNodeFieldNumber)) result.body.nodes.push_back(node(field.payload));
      if (field.holds(kFunctionDefaultField)) result.defaults.push_back(attribute(field.payload));
      source_.passed(field.whole);
    }
  } catch (const Error& error) {
    throw error.within("function " + quote(result.name));
  }
  return result;
}

std::pair<std::string, std::string> read_entry(Bytes encoded) {
  std::pair<std::string, std::string> entry;
  for (const wire::Field& field : wire::Fields(encoded)) {
    if (field.holds(proto::StringStringEntryProto::kKeyFieldNumber)) entry.first = field.text();
    if (field.holds(proto::StringStringEntryProto::kValueFieldNumber)) entry.second = field.text();
  }
  return entry;
}

StoredModel Reader::model() {
  require_whole_message(source_);
  StoredModel stored;
  Model& model = stored.model;
  std::vector<Bytes> graphs;
  std::vector<Bytes> functions;
  for (const wire::Field& field : wire::Fields(source_.bytes())) {
    if (field.holds(ModelProto::kGraphFieldNumber)) graphs.push_back(field.payload);
    if (field.holds(ModelProto::kFunctionsFieldNumber)) functions.push_back(field.payload);
    source_.passed(field.whole);
  }
  if (graphs.empty() && functions.empty()) return stored;
  require(graphs.size() <= 1, "the file holds {} graphs, as if several models had been joined", graphs.size());
  ModelProto header;
  parse_rest(source_.bytes(), header, [&](const wire::Field& field) {
    if (field.holds(ModelProto::kProducerNameFieldNumber)) model.producer = field.text();
    if (field.holds(ModelProto::kMetadataPropsFieldNumber)) model.metadata.push_back(read_entry(field.payload));
    source_.passed(field.whole);
    return field.number != ModelProto::kIrVersionFieldNumber && field.number != ModelProto::kOpsetImportFieldNumber;
  });
  model.ir_version = header.ir_version();
  if (model.ir_version > 0 && model.ir_version < kFirstIrVersionWithOpsets) model.opsets[""] = 1;
  add_opsets(header.opset_import(), model.opsets);
  model_opsets_ = model.opsets;
  if (!graphs.empty()) model.graph = graph(graphs.front());
  for (const Bytes encoded : functions) stored.functions.push_back(function(encoded));
  model.files = source_.files();
  model.encoded = source_.storage();
  source_.release();
  return stored;
}

}  // namespace

StoredModel read_model(Source& source) { return Reader(source).model(); }

}  // namespace onnx2ir::frontend
