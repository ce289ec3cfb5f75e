// All the JSON that the commands print. Fields may be added here, but never renamed or removed.

#include <nlohmann/json.hpp>

#include "tools/coverage/coverage.hpp"
#include "tools/inspect/inspect.hpp"
#include "tools/inspect/tables.hpp"

namespace onnx2ir {
namespace {

using Json = nlohmann::ordered_json;

/// ASCII alone, so that no name can drive a terminal. Bytes that are not UTF-8 become U+FFFD.
std::string dump(const Json& json) { return json.dump(2, ' ', true, Json::error_handler_t::replace); }

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }
Json or_null(std::optional<std::int64_t> number) { return number ? Json(*number) : Json(); }

template <class Item>
Json list(const std::vector<Item>& items, Json (*convert)(const Item&)) {
  Json array = Json::array();
  for (const Item& item : items) array.push_back(convert(item));
  return array;
}

Json problem_json(const Problem& problem) {
  const OperatorVersion op(problem.op);
  return {{"node", or_null(problem.node)},
          {"operator", or_null(op.name)},
          {"opset", or_null(op.opset)},
          {"cause", problem.cause},
          {"remedy", or_null(problem.remedy)}};
}

Json operator_json(const ModelCoverage::Operator& op) {
  return {{"name", op.name}, {"count", op.count}, {"layers", or_null(op.layers)}, {"blocked", op.blocked}};
}

Json cut_json(const Cut& cut) {
  return {{"input", or_null(cut.input)}, {"output", or_null(cut.output)}, {"tried", cut.is_tried}};
}

Json release_json(const ModelCoverage::InRelease& result) {
  return {{"target", to_string(result.target->release)},
          {"supported", result.blockers.empty()},
          {"blockers", list(result.blockers, problem_json)},
          {"warnings", list(result.warnings, problem_json)}};
}

Json model_json(const ModelCoverage& model) {
  Json json{{"path", model.path},
            {"supported", model.is_supported()},
            {"error", or_null(model.error)},
            {"operators", list(model.operators, operator_json)},
            {"blockers", list(model.blockers, problem_json)},
            {"warnings", list(model.warnings, problem_json)},
            {"cut", model.cut ? cut_json(*model.cut) : Json()},
            {"compatibility", model.runs_in != nullptr ? Json(compatibility(*model.runs_in)) : Json()}};
  if (!model.releases.empty()) json["releases"] = list(model.releases, release_json);
  return json;
}

Json blocker_json(const Coverage::Blocker& blocker) {
  return {{"operator", or_null(blocker.op)}, {"causes", blocker.causes}, {"models", blocker.models.size()}};
}

Json row_json(const SupportedOperator& op) {
  return {{"name", op.name},     {"first_opset", op.first_opset},       {"last_opset", or_null(op.last_opset)},
          {"layers", op.layers}, {"classic_layers", op.classic_layers}, {"oldest_target", to_string(op.oldest_target)}};
}

Json port_json(const Inspection::Port& port) { return {{"name", port.first}, {"type", port.second}}; }

}  // namespace

std::string to_json(const Coverage& coverage) {
  return dump({{"ir_version", coverage.target->ir_version},
               {"target", to_string(coverage.target->release)},
               {"supported", coverage.supported_count() == coverage.models.size()},
               {"models", list(coverage.models, model_json)},
               {"blockers", list(coverage.ranked_blockers(), blocker_json)}});
}

std::string to_json(const std::vector<SupportedOperator>& operators) { return dump(list(operators, row_json)); }

std::string to_json(const Inspection& inspection) {
  return dump({{"format", inspection.format},
               {"version", inspection.version},
               {"producer", or_null(inspection.producer)},
               {"opsets", inspection.opsets},
               {"inputs", list(inspection.inputs, port_json)},
               {"outputs", list(inspection.outputs, port_json)},
               {"operators", inspection.operators},
               {"weight_bytes", inspection.weight_bytes},
               {"metadata", std::map(inspection.metadata.begin(), inspection.metadata.end())}});
}

}  // namespace onnx2ir
