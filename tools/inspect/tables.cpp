#include "tools/inspect/tables.hpp"

#include <set>

#include "converter/targets/oldest_targets.hpp"
#include "converter/targets/rules.hpp"
#include "mapping/refusals.hpp"
#include "mapping/table.hpp"

namespace onnx2ir {
namespace {

constexpr std::string_view kOperatorsPage = R"(# Supported operators

The mapping table holds {} operators. Those of ONNX's own domain have been checked against its definitions up to
opset {}.

The oldest target is the first [release](releases.md) that takes the operator in an ordinary form, with static shapes
and constant parameters. It can still refuse an attribute or a type that it cannot compute exactly.
`onnx2ir coverage MODEL --target all` gives the verdicts for a model, and `onnx2ir ops` prints this table.

The layers are the main ones that an operator becomes before fusion. They bear the classic names; IR v11 spells them as
OpenVINO's operations, so that an Eltwise is an Add or a Multiply there, and a Permute a Transpose.

<!-- Generated: scripts/generate_docs.sh -->

| Operator | Opsets | Oldest target | Layers | In IR v7, where it differs |
|---|---|---|---|---|)";

}  // namespace

std::string SupportedOperator::opsets() const {
  if (last_opset == first_opset) return std::to_string(first_opset);
  return last_opset ? fmt::format("{}-{}", first_opset, *last_opset) : fmt::format("{}+", first_opset);
}

std::vector<SupportedOperator> supported_operators(const Target& target) {
  std::vector<SupportedOperator> operators;
  for (const mapping::Row& row : mapping::table()) {
    SupportedOperator next{std::string(row.op),
                           row.opsets.first,
                           std::nullopt,
                           std::string(row.layers),
                           std::string(row.classic_layers.empty() ? row.layers : row.classic_layers),
                           oldest_release_for(row.op)};
    if (next.oldest_target > target.release) continue;
    if (row.opsets.last != mapping::Opsets::kOpenEnded) next.last_opset = row.opsets.last;
    const auto text = [](const SupportedOperator& op) { return std::tie(op.name, op.layers, op.classic_layers); };
    if (!operators.empty() && text(operators.back()) == text(next) &&
        operators.back().last_opset == row.opsets.first - 1) {
      operators.back().last_opset = next.last_opset;
    } else {
      operators.push_back(std::move(next));
    }
  }
  return operators;
}

std::string to_markdown(const std::vector<SupportedOperator>& operators) {
  std::set<std::string_view> names;
  for (const SupportedOperator& op : operators) names.insert(op.name);
  std::string page = fmt::format(kOperatorsPage, names.size(), mapping::kNewestOpset);
  for (const SupportedOperator& op : operators) {
    page += fmt::format("\n| {} | {} | {} | {} | {} |", op.name, op.opsets(), to_string(op.oldest_target), op.layers,
                        op.classic_layers == op.layers ? "" : op.classic_layers);
  }
  page += "\n\n## Refused operators\n\n| Domain | Operators | Why each is refused |\n|---|---|---|";
  for (const auto& [domain, listed, reason] : mapping::refusals())
    page += fmt::format("\n| {} | {} | {} |", domain, listed, reason);
  return page;
}

std::string workarounds_as_markdown() {
  std::string text = "| Name | Situation | OpenVINO would | The IR has | Releases |\n|---|---|---|---|---|";
  for (const Workaround& row : all_workarounds()) {
    text += fmt::format("\n| `{}` | {} | {} | {} | {} |", row.name, row.situation, row.effect, row.form,
                        to_string(row.releases));
  }
  return text;
}

}  // namespace onnx2ir
