#include "converter/compress/weights.hpp"
#include <map>
#include <tuple>
#include "converter/rewriting/constant_folding.hpp"
#include "ir/layers/basic.hpp"
#include "ir/layers/convolution.hpp"
#include "ir/layers/gather.hpp"
#include "ir/layers/matrix.hpp"
#include "ir/xml/opset/forms.hpp"

namespace onnx2ir {
namespace {

/// How a layer reads the weights.
struct Role {
  /// Whether an output's weights are a column, rather than a row.
  bool runs_down = false;
  /// How many leading axes make up the rows.
  std::size_t row_axes = 1;
  bool is_sensitive = true;
};

std::optional<Role> role_of(const Use& use, const Layer* last_product) {
  const Op& op = xml::original(use.layer->op());
  const std::size_t rank = use.layer->input(use.input).rank();
  if (const auto* matmul = op.as<MatMul>(); matmul != nullptr && use.input == 1 && rank == 2)
    return Role{!matmul->transpose_b, 1, use.layer == last_product};
  if (op.is<Gather>() && op.as<Gather>()->axis == 0 && use.input == 0 && rank == 2) return Role{};
  if (op.is<Convolution>() && use.input == 1) return Role{false, op.as<Convolution>()->groups > 1 ? 2U : 1U};
  return std::nullopt;
}

/// The stored floats behind a value, which may have been widened; else null.
const Tensor* stored_floats(Value value) {
  const Value stored = value.made_by<Cast>() != nullptr ? value.producer().input(0) : value;
  const bool is_large = stored.made_by<Constant>() != nullptr && stored.constant()->size() > kSmallConstant;
  return is_large && is_float(stored.element()) && bit_width(stored.element()) >= 16 && is_float(value.element())
             ? stored.constant()
             : nullptr;
}

/// Nothing unless all readers take the value as weights, and in the same way.
std::optional<Role> common_role(Value value, const Layer* last_product) {
  std::optional<Role> common;
  for (const Use& use : value.uses()) {
    const std::optional<Role> role = role_of(use, last_product);
    if (!role || (common && (common->runs_down != role->runs_down || common->row_axes != role->row_axes)))
      return std::nullopt;
    if (!common || role->is_sensitive) common = role;
  }
  return common;
}

Grouping grouping_for(const Tensor& weights, const Role& role, const WeightCompression& wanted) {
  const auto rows = static_cast<std::size_t>(element_count(std::span(weights.shape()).first(role.row_axes)));
  const std::size_t columns = weights.size() / rows;
  const std::size_t length = role.runs_down ? rows : columns;
  if (wanted.levels == ElementType::u4 && !role.is_sensitive) {
    for (const std::int64_t size : wanted.group_size > 0 ? Ints{wanted.group_size} : Ints{128, 64, 32}) {
      if (length % size == 0) return {ElementType::u4, rows, columns, role.runs_down, static_cast<std::size_t>(size)};
    }
  }
  return {ElementType::u8, rows, columns, role.runs_down, length};
}

Value decompressed(Builder& b, const QuantizedMatrix::Parts& parts, const Grouping& grouping, const Role& role,
                   Value original) {
  const Ints shape = original.shape().to_ints();
  Ints grouped = shape;
  Ints grid = shape;
  if (grouping.levels == ElementType::u4) {
    const auto size = static_cast<std::int64_t>(grouping.group_size);
    grid = grouped = role.runs_down ? Ints{shape[0] / size, size, shape[1]} : Ints{shape[0], shape[1] / size, size};
    grid[role.runs_down ? 1 : 2] = 1;
  } else if (role.runs_down) {
    grid[0] = 1;
  } else {
    std::fill(grid.begin() + static_cast<std::ptrdiff_t>(role.row_axes), grid.end(), 1);
  }
  const auto widened = [&](const Tensor& levels, const Ints& as) {
    return b.cast(b.constant(levels.reshaped(as)), parts.scales.element());
  };
  const Value levels = widened(parts.levels, grouped);
  const Value steps = b.sub(levels, widened(parts.zeros, grid));
  const Value weights = b.mul(steps, b.constant(parts.scales.reshaped(grid)));
  return b.cast(grouped == shape ? weights : b.reshape(weights, shape), original.element());
}

class Compressor {
 public:
  Compressor(const WeightCompression& wanted, const Graph& graph) : wanted_(wanted) {
    for_each_layer(graph, [this](const Layer& layer) {
      if (xml::original(layer.op()).is<MatMul>() && stored_floats(layer.input(1)) != nullptr) last_product_ = &layer;
    });
  }

  void compress(Graph& graph) {
    for (const Layer& layer : graph) {
      for (Graph* body : layer.op().bodies()) compress(*body);
      const Tensor* weights = layer.output_count() == 1 ? stored_floats(layer.output()) : nullptr;
      const std::optional<Role> role = weights != nullptr ? common_role(layer.output(), last_product_) : std::nullopt;
      if (role) replace(graph, layer.output(), *weights, *role);
    }
    graph.erase_dead_layers();
  }

  std::vector<CompressedWeights> take_report() { return std::move(report_); }

 private:
  /// Each reader gets layers of its own, since OpenVINO fuses them into it. The bytes are stored once.
  void replace(Graph& graph, Value value, const Tensor& weights, const Role& role) {
    const Grouping grouping = grouping_for(weights, role, wanted_);
    const std::vector<Use> uses(value.uses().begin(), value.uses().end());
    const auto [entry, is_new] =
        known_.try_emplace({weights.storage().get(), grouping.runs_down, grouping.columns, grouping.group_size});
    QuantizedMatrix::Parts& parts = entry->second;
    if (is_new) {
      const auto matrix = std::make_shared<QuantizedMatrix>(weights, grouping, describe(*uses.front().layer));
      parts = matrix->parts();
      report_.push_back({uses.front().layer->name(), grouping.levels, weights.byte_size(),
                         parts.levels.byte_size() + parts.zeros.byte_size() + parts.scales.byte_size(), matrix});
    }
    Builder b(graph);
    b.insert_before(Graph::position_of(value.producer()));
    for (const Use& use : uses) {
      b.set_name(use.layer->name() + "/weights");
      Graph::set_input(*use.layer, use.input, decompressed(b, parts, grouping, role, value));
    }
  }

  const WeightCompression& wanted_;
  const Layer* last_product_ = nullptr;
  std::map<std::tuple<const Storage*, bool, std::size_t, std::size_t>, QuantizedMatrix::Parts> known_;
  std::vector<CompressedWeights> report_;
};

}  // namespace

std::vector<CompressedWeights> compress_weights(const WeightCompression& wanted, Graph& graph) {
  Compressor compressor(wanted, graph);
  compressor.compress(graph);
  return compressor.take_report();
}

}  // namespace onnx2ir
