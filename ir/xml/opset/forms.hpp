#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/builder.hpp"
#include "ir/xml/net.hpp"
#include "ir/xml/xml_writer.hpp"

namespace onnx2ir::xml {

/// One operation of IR v11: how a layer is written. The opset is the oldest that expresses it.
struct Form {
  /// One of the layer's inputs, or a constant for what the layer holds as an attribute.
  struct Operand {
    Operand(Value input) : value(input) {}                   // NOLINT(*-explicit-constructor)
    Operand(Tensor tensor) : constant(std::move(tensor)) {}  // NOLINT(*-explicit-constructor)

    Value value;
    std::optional<Tensor> constant;
  };
  using Inputs = std::vector<Operand>;

  /// As `opset`, for an operation that the user's extension library defines.
  static constexpr int kExtension = 0;

  std::string type;
  int opset = 1;
  Attributes attributes;
  /// Absent if they are the layer's own.
  std::optional<Inputs> inputs;
  /// Entries of the operation's <rt_info>, such as "decompression".
  std::vector<std::string_view> hints;
};

/// A layer whose inputs have been arranged as its v11 operation takes them, which its own shape rule would reject:
/// a grouped convolution's weights with a group axis, for instance. Only lowering makes these, just before writing.
struct Rearranged {
  static constexpr std::string_view kName = "Rearranged";
  static Traits traits() { return {.opaque = true}; }
  Op op;
  Types outputs;
  /// If not 0, the inputs suit the operation of this older opset, which cannot do all that the layer can.
  int opset = 0;

  auto fields() const { return std::tie(outputs, opset); }
  std::vector<Graph*> bodies() const { return op.bodies(); }
  Types infer(const Operands& /*in*/) const { return outputs; }
};

/// The layer inside a Rearranged one, or any other as it is.
const Op& original(const Op& op);

struct FormRow {
  std::string_view layer;
  Form (*form)(const Op& op, const Values& inputs);
  /// As for a Rearranged layer.
  int opset = 0;
};

struct ReadRow {
  std::string_view operation;
  Values (*read)(Builder& b, const NetLayer& source, const Values& inputs);
};

/// The layers of one family and the operations that they are written as. Each file in this folder holds one.
struct Family {
  std::vector<FormRow> forms;
  std::vector<ReadRow> readers;
};

template <LayerType L, Form (*Write)(const L&, const Values&)>
FormRow form_row(int opset = 0) {
#ifdef ONNX2IR_WITHOUT_WRITERS
  // The runtime library only reads, and is smaller without a reference to `Write`.
  return {L::kName, nullptr, opset};
#else
  return {L::kName, [](const Op& op, const Values& inputs) { return Write(*op.as<L>(), inputs); }, opset};
#endif
}

/// Throws if the layer has no form, as it stands.
Form opset_form(const Op& op, const Values& inputs);
bool has_opset_form(std::string_view layer);

/// Adds the layers for one operation other than Parameter, Const, Result and those with bodies.
Values read_opset_operation(Builder& b, const NetLayer& source, const Values& inputs);

/// Whether a list of integers provably has no negative one, judging by at most `depth` layers before it.
bool is_never_negative(Value list, int depth = 8);

// For readers

/// Throws if the input is missing.
Value operand(const Values& inputs, std::size_t index);
/// Throws if the input is missing or not a constant.
const Tensor& constant_operand(const Values& inputs, std::size_t index);

/// The place of a text attribute's value, in any case, among `spellings`. A missing one is the first.
std::size_t choice_index(const NetLayer& source, std::string_view name, std::span<const std::string_view> spellings);

}  // namespace onnx2ir::xml
