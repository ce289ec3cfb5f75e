#include "cli/summary.hpp"

#include <algorithm>

#include <ranges>
#include "cli/console.hpp"
#include "ir/layers/state.hpp"
#include "support/text.hpp"

namespace onnx2ir::cli {
namespace {

constexpr std::size_t kShortList = 12;

std::string listed(std::vector<std::string> items, bool complete) {
  if (!complete && items.size() > kShortList + 1) {
    const std::size_t hidden = items.size() - kShortList;
    items.resize(kShortList);
    items.push_back(fmt::format("and {} more", hidden));
  }
  return items.empty() ? "none" : joined(items);
}

std::string describe_ports(const std::vector<Layer*>& ports, const GivenSizes& sizes, bool complete) {
  std::vector<std::string> items;
  for (const Layer* port : ports) {
    const Value value = port->output_count() > 0 ? port->output() : port->input(0);
    items.push_back(fmt::format("{} {}", printable(port->name()), sizes.resolve(value.type())));
  }
  return listed(items, complete);
}

std::string describe_passes(const std::vector<Optimizer::Count>& counts, bool verbose) {
  std::vector<std::string> items;
  std::string details;
  for (const auto& [name, times] : counts) {
    items.push_back(fmt::format("{} {}", name, times));
    details += fmt::format("\n    {:<22}{}", name, std::ranges::find(all_passes(), name, &Pass::name)->description);
  }
  return listed(items, true) + (verbose ? details : "");
}

std::string describe_fp16(const std::optional<Fp16Report>& report, bool complete) {
  if (!report) return {};
  std::map<std::string_view, std::vector<std::string>> by_reason;
  for (const auto& [name, reason] : report->kept) by_reason[reason].push_back(printable(name));
  std::string text = fmt::format("  FP16       {} compressed\n", counted(report->compressed, "constant"));
  for (const auto& [reason, names] : by_reason) {
    text += fmt::format("  Kept FP32  {} ({})\n", listed(names, complete), reason);
  }
  return text;
}

std::string describe_compression(const std::optional<std::vector<CompressedWeights>>& report, bool complete) {
  constexpr std::size_t kWorstShown = 3;
  if (!report || report->empty()) return {};
  std::size_t before = 0;
  std::size_t after = 0;
  std::vector<std::pair<double, std::string_view>> errors;
  for (const CompressedWeights& weights : *report) {
    before += weights.bytes_before;
    after += weights.bytes_after;
    errors.emplace_back(weights.matrix->relative_error(), weights.layer);
  }
  std::ranges::sort(errors, std::greater{});
  std::vector<std::string> worst;
  for (const auto& [error, layer] : errors | std::views::take(complete ? errors.size() : kWorstShown)) {
    worst.push_back(fmt::format("{} {:.1f}%", printable(layer), 100 * error));
  }
  const auto narrow = std::ranges::count(*report, ElementType::u4, &CompressedWeights::levels);
  return fmt::format("  Weights    {} compressed to {} ({} in int4, {} in int8)\n  Errors     largest in {}\n",
                     human_size(before), human_size(after), narrow, std::ssize(*report) - narrow, joined(worst));
}

std::string describe_state(const Graph& graph, bool complete) {
  std::vector<std::string> items;
  for (const Layer& layer : graph) {
    if (const auto* read = layer.as<ReadValue>())
      items.push_back(fmt::format("{} {}", printable(read->variable.id), read->variable.type));
  }
  if (!complete && items.size() > 3) items = {items[0], items[1], fmt::format("and {} more", items.size() - 2)};
  return items.empty() ? "" : fmt::format("  State      {}\n", joined(items));
}

std::string describe_companions(const WrittenIr& written) {
  const std::string copied =
      written.copied.empty() ? "" : fmt::format("  Copied     {}\n", printable(joined(written.copied)));
  return written.tokenizer_command.empty()
             ? copied
             : fmt::format("{}  Next       {}\n", copied, printable(written.tokenizer_command));
}

}  // namespace

std::string describe(const Tally& tally, bool complete) {
  std::vector<std::pair<std::string, std::size_t>> entries(tally.begin(), tally.end());
  std::ranges::stable_sort(entries, std::greater{}, [](const auto& entry) { return entry.second; });
  std::size_t total = 0;
  std::vector<std::string> items;
  for (const auto& [name, count] : entries) {
    total += count;
    items.push_back(fmt::format("{} {}", printable(name), count));
  }
  return total == 0 ? "0" : fmt::format("{} ({})", total, listed(items, complete));
}

std::string summarize(const Conversion& conversion, const WrittenIr& written, bool verbose) {
  const Graph& graph = conversion.graph;
  return fmt::format(
      "  Inputs     {}\n"
      "  Outputs    {}\n"
      "{}"
      "  Operators  {}\n"
      "  Layers     {}\n"
      "  Optimised  {}\n"
      "{}"
      "  Wrote      {} (IR v{}, {}), {} ({})\n"
      "{}"
      "  {}",
      describe_ports(graph.inputs(), graph.given_sizes, verbose),
      describe_ports(graph.outputs(), graph.given_sizes, verbose),
      describe_state(graph, verbose) +
          (conversion.is_for_given_sizes_alone
               ? "  Sizes      the IR is for this input size alone, and cannot be reshaped\n"
               : ""),
      describe(conversion.operators, verbose), describe(written.layers, verbose),
      describe_passes(conversion.passes, verbose),
      describe_compression(conversion.compressed, verbose) + describe_fp16(conversion.fp16, verbose),
      printable(written.xml.path), conversion.target->ir_version, human_size(written.xml.size),
      printable(written.bin.path), human_size(written.bin.size), describe_companions(written),
      compatibility(*conversion.runs_in));
}

}  // namespace onnx2ir::cli
