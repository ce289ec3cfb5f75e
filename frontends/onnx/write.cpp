#include "frontends/onnx/write.hpp"

#include <algorithm>
#include <array>
#include <initializer_list>

#include "frontends/onnx/limits.hpp"
#include "frontends/onnx/messages.hpp"
#include "frontends/onnx/tensor_reader.hpp"
#include "support/text.hpp"

namespace onnx2ir::frontend {
namespace {

using proto::AttributeProto;
using proto::GraphProto;
using proto::ModelProto;
using proto::NodeProto;
using proto::SparseTensorProto;
using proto::TensorProto;
using wire::Encoder;

/// Smaller tensors stay in the model, where shape inference can read them. ONNX's own writer draws the same line.
constexpr std::size_t kSmallestExternal = 1024;
constexpr std::size_t kPageSize = 4096;

enum class Kind : std::uint8_t { model, function, graph, node, attribute, sparse_tensor, tensor };

struct Nesting {
  Kind parent;
  std::uint32_t field;
  Kind child;
};

/// Every way down to a tensor. Even a message that is kept as it is cannot just be copied: its data may be external.
constexpr auto kNestings = std::to_array<Nesting>({
    {Kind::model, ModelProto::kFunctionsFieldNumber, Kind::function},
    {Kind::function, proto::FunctionProto::kNodeFieldNumber, Kind::node},
    {Kind::function, kFunctionDefaultField, Kind::attribute},
    {Kind::graph, GraphProto::kNodeFieldNumber, Kind::node},
    {Kind::graph, GraphProto::kInitializerFieldNumber, Kind::tensor},
    {Kind::graph, GraphProto::kSparseInitializerFieldNumber, Kind::sparse_tensor},
    {Kind::node, NodeProto::kAttributeFieldNumber, Kind::attribute},
    {Kind::attribute, AttributeProto::kTFieldNumber, Kind::tensor},
    {Kind::attribute, AttributeProto::kTensorsFieldNumber, Kind::tensor},
    {Kind::attribute, AttributeProto::kGFieldNumber, Kind::graph},
    {Kind::attribute, AttributeProto::kSparseTensorFieldNumber, Kind::sparse_tensor},
    {Kind::attribute, AttributeProto::kSparseTensorsFieldNumber, Kind::sparse_tensor},
    {Kind::sparse_tensor, SparseTensorProto::kValuesFieldNumber, Kind::tensor},
    {Kind::sparse_tensor, SparseTensorProto::kIndicesFieldNumber, Kind::tensor},
});

using FieldNumbers = std::initializer_list<std::uint32_t>;

bool has_field(Bytes encoded, std::uint32_t number) {
  bool found = false;
  for (const wire::Field& field : wire::Fields(encoded))
    found = found || (field.holds(number) && !field.payload.empty());
  return found;
}

/// Makes the declared sizes agree with `shape`. Names of dimensions that stay dynamic are kept.
void set_shape(proto::TypeProto::Tensor& type, const Shape& shape) {
  proto::TensorShapeProto& declared = *type.mutable_shape();
  if (declared.dim_size() != std::ssize(shape)) declared.clear_dim();
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    auto& dim = axis < declared.dim_size() ? *declared.mutable_dim(axis) : *declared.add_dim();
    if (shape[axis].is_static()) {
      dim.set_dim_value(shape[axis].value());
    } else if (dim.has_dim_value() && dim.dim_value() >= 0) {
      dim.clear_dim_value();
    }
  }
}

Encoder encode_value_info(const ValueInfo& info) {
  using proto::ValueInfoProto;
  Encoder out;
  out.add_text(ValueInfoProto::kNameFieldNumber, info.name);
  for (const wire::Field& field : wire::Fields(info.encoded)) {
    proto::TypeProto type;
    if (field.holds(ValueInfoProto::kTypeFieldNumber) && info.type.shape &&
        type.ParseFromString(std::string(field.text())) && type.has_tensor_type()) {
      set_shape(*type.mutable_tensor_type(), *info.type.shape);
      out.add_text(field.number, type.SerializeAsString());
    } else if (field.number != ValueInfoProto::kNameFieldNumber) {
      out.add_copy(field);
    }
  }
  return out;
}

Encoder encode_entry(std::string_view key, std::string_view value) {
  Encoder out;
  out.add_text(proto::StringStringEntryProto::kKeyFieldNumber, key);
  out.add_text(proto::StringStringEntryProto::kValueFieldNumber, value);
  return out;
}

class Writer {
 public:
  Writer(Source& origin, const std::string& data_location)
      : origin_(origin), tensors_(origin), data_location_(data_location) {}

  EncodedModel model(const Model& model) && {
    if (has_field(origin_.bytes(), ModelProto::kTrainingInfoFieldNumber)) {
      throw Error("the model holds training graphs, which refer to the values that editing replaces",
                  "clear its training_info, or export it for inference");
    }
    Encoder& out = result_.message;
    out.add_number(ModelProto::kIrVersionFieldNumber, model.ir_version);
    copy_fields(Kind::model, origin_.bytes(), {ModelProto::kIrVersionFieldNumber, ModelProto::kGraphFieldNumber}, out);
    if (!has_field(origin_.bytes(), ModelProto::kOpsetImportFieldNumber) && model.opsets.contains("")) {
      Encoder implied;
      implied.add_number(proto::OperatorSetIdProto::kVersionFieldNumber, model.opsets.at(""));
      out.add_message(ModelProto::kOpsetImportFieldNumber, implied);
    }
    // Last, so that a file cut off anywhere is seen to be.
    out.add_message(ModelProto::kGraphFieldNumber, graph(model.graph));
    origin_.release();
    return std::move(result_);
  }

 private:
  void copy_fields(Kind kind, Bytes encoded, FieldNumbers except, Encoder& out) {
    for (const wire::Field& field : wire::Fields(encoded)) {
      const auto* nesting = std::ranges::find_if(
          kNestings, [&](const Nesting& way) { return way.parent == kind && field.holds(way.field); });
      if (std::ranges::find(except, field.number) != except.end()) {
        origin_.passed(field.whole);
      } else if (nesting == kNestings.end()) {
        out.add_copy(field);
      } else {
        out.add_message(field.number, copy(nesting->child, field.payload));
      }
    }
  }

  Encoder copy(Kind kind, Bytes encoded) {
    if (kind == Kind::tensor) return copy_tensor(encoded, nullptr, false);
    require(++depth_ <= 4 * kMaxNesting, "messages are nested too deeply");
    Encoder out;
    copy_fields(kind, encoded, {}, out);
    --depth_;
    return out;
  }

  /// Keeps the name if there is no new one. Data that was not external becomes so only if it `may_move`.
  Encoder copy_tensor(Bytes encoded, const std::string* name, bool may_move) {
    Encoder out;
    std::shared_ptr<const Storage> data = tensors_.external_data(encoded);
    may_move = may_move || data != nullptr;
    for (const wire::Field& field : wire::Fields(encoded)) {
      if (field.holds(TensorProto::kRawDataFieldNumber)) {
        if (!data) data = origin_.cut(field.payload);
      } else if (field.holds(TensorProto::kFloatDataFieldNumber) || field.holds(TensorProto::kDoubleDataFieldNumber)) {
        out.add_payload(field.number, origin_.cut(field.payload));
      } else if (field.number != TensorProto::kExternalDataFieldNumber &&
                 field.number != TensorProto::kDataLocationFieldNumber &&
                 (name == nullptr || field.number != TensorProto::kNameFieldNumber)) {
        out.add_copy(field);
      }
    }
    origin_.passed(encoded);
    if (name != nullptr) out.add_text(TensorProto::kNameFieldNumber, *name);
    if (data) add_data(std::move(data), may_move, out);
    return out;
  }

  void add_data(std::shared_ptr<const Storage> data, bool may_move, Encoder& tensor) {
    const std::size_t size = data->size();
    if (!may_move || data_location_.empty() || size < kSmallestExternal) {
      tensor.add_payload(TensorProto::kRawDataFieldNumber, std::move(data));
      return;
    }
    // Runtimes map large tensors straight from the file.
    const std::size_t alignment = size >= 16 * kPageSize ? kPageSize : 64;
    const std::size_t offset = (result_.data_size + alignment - 1) / alignment * alignment;
    result_.data.push_back({offset, std::move(data)});
    result_.data_size = offset + size;
    tensor.add_message(TensorProto::kExternalDataFieldNumber, encode_entry("location", data_location_));
    tensor.add_message(TensorProto::kExternalDataFieldNumber, encode_entry("offset", std::to_string(offset)));
    tensor.add_message(TensorProto::kExternalDataFieldNumber, encode_entry("length", std::to_string(size)));
    tensor.add_number(TensorProto::kDataLocationFieldNumber, TensorProto::EXTERNAL);
  }

  Encoder dense(const Initializer& initializer) {
    if (!initializer.encoded.empty()) return copy_tensor(initializer.encoded, &initializer.name, true);
    const auto& tensor = std::get<Tensor>(initializer.value);
    Encoder out;
    for (const std::int64_t size : tensor.shape()) out.add_number(TensorProto::kDimsFieldNumber, size);
    out.add_number(TensorProto::kDataTypeFieldNumber, onnx_type(tensor.element()));
    out.add_text(TensorProto::kNameFieldNumber, initializer.name);
    add_data(tensor.storage(), true, out);
    return out;
  }

  Encoder sparse(const Initializer& initializer) {
    Encoder out;
    for (const wire::Field& field : wire::Fields(initializer.encoded)) {
      if (field.holds(SparseTensorProto::kValuesFieldNumber)) {
        out.add_message(field.number, copy_tensor(field.payload, &initializer.name, false));
      }
    }
    copy_fields(Kind::sparse_tensor, initializer.encoded, {SparseTensorProto::kValuesFieldNumber}, out);
    return out;
  }

  Encoder attribute(const Attribute& attribute) {
    Encoder out;
    if (const Graph* body = subgraph(attribute)) {
      copy_fields(Kind::attribute, attribute.encoded, {AttributeProto::kGFieldNumber}, out);
      out.add_message(AttributeProto::kGFieldNumber, graph(*body));
      return out;
    }
    if (!attribute.encoded.empty()) return copy(Kind::attribute, attribute.encoded);
    out.add_text(AttributeProto::kNameFieldNumber, attribute.name);
    out.add_number(AttributeProto::kTypeFieldNumber, add_value(attribute, out));
    return out;
  }

  static AttributeProto::AttributeType add_value(const Attribute& attribute, Encoder& out) {
    if (const auto* integer = std::get_if<std::int64_t>(&attribute.value)) {
      out.add_number(AttributeProto::kIFieldNumber, *integer);
      return AttributeProto::INT;
    }
    if (const auto* number = std::get_if<float>(&attribute.value)) {
      out.add_float(AttributeProto::kFFieldNumber, *number);
      return AttributeProto::FLOAT;
    }
    const auto* list = std::get_if<Ints>(&attribute.value);
    require(list != nullptr, "the new attribute {} is of a type that cannot be written", quote(attribute.name));
    for (const std::int64_t item : *list) out.add_number(AttributeProto::kIntsFieldNumber, item);
    return AttributeProto::INTS;
  }

  Encoder node(const Node& node) {
    Encoder out;
    for (const std::string& input : node.inputs) out.add_text(NodeProto::kInputFieldNumber, input);
    for (const std::string& output : node.outputs) out.add_text(NodeProto::kOutputFieldNumber, output);
    if (!node.name.empty()) out.add_text(NodeProto::kNameFieldNumber, node.name);
    std::string_view op_type = node.op_type;
    for (const wire::Field& field : wire::Fields(node.encoded)) {
      if (field.holds(kNodeOverloadField) && op_type.ends_with(':' + std::string(field.text()))) {
        op_type.remove_suffix(field.payload.size() + 1);
      }
    }
    out.add_text(NodeProto::kOpTypeFieldNumber, op_type);
    for (const Attribute& item : node.attributes) out.add_message(NodeProto::kAttributeFieldNumber, attribute(item));
    if (node.encoded.empty() && !node.domain.empty()) out.add_text(NodeProto::kDomainFieldNumber, node.domain);
    copy_fields(Kind::node, node.encoded,
                {NodeProto::kInputFieldNumber, NodeProto::kOutputFieldNumber, NodeProto::kNameFieldNumber,
                 NodeProto::kOpTypeFieldNumber, NodeProto::kAttributeFieldNumber},
                out);
    return out;
  }

  Encoder graph(const Graph& graph) {
    Encoder out;
    for (const Node& item : graph.nodes) out.add_message(GraphProto::kNodeFieldNumber, node(item));
    for (const Initializer& item : graph.initializers) {
      out.add_message(item.is_sparse ? GraphProto::kSparseInitializerFieldNumber : GraphProto::kInitializerFieldNumber,
                      item.is_sparse ? sparse(item) : dense(item));
    }
    for (const ValueInfo& input : graph.inputs)
      out.add_message(GraphProto::kInputFieldNumber, encode_value_info(input));
    for (const ValueInfo& output : graph.outputs)
      out.add_message(GraphProto::kOutputFieldNumber, encode_value_info(output));
    for (const ValueInfo& note : graph.value_info)
      out.add_message(GraphProto::kValueInfoFieldNumber, encode_value_info(note));
    copy_fields(
        Kind::graph, graph.encoded,
        {GraphProto::kNodeFieldNumber, GraphProto::kInitializerFieldNumber, GraphProto::kSparseInitializerFieldNumber,
         GraphProto::kInputFieldNumber, GraphProto::kOutputFieldNumber, GraphProto::kValueInfoFieldNumber},
        out);
    return out;
  }

  Source& origin_;
  TensorReader tensors_;
  const std::string& data_location_;
  EncodedModel result_;
  std::size_t depth_ = 0;
};

}  // namespace

EncodedModel encode_model(const Model& model, Source& origin, const std::string& data_location) {
  return Writer(origin, data_location).model(model);
}

}  // namespace onnx2ir::frontend
