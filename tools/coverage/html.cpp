// The coverage page. It has no script, and its policy forbids one, so that no name from a model can ever run.

#include <algorithm>

#include "support/text.hpp"
#include "tools/coverage/coverage.hpp"

namespace onnx2ir {
namespace {

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>onnx2ir coverage</title>
<style>
:root { color-scheme: light dark; --page: #fff; --text: #1f2328; --faint: #59636e; --line: #d1d9e0;
        --good: #1a7f37; --good-fill: #dafbe1; --bad: #b3202c; --bad-fill: #ffe0de; }
@media (prefers-color-scheme: dark) {
  :root { --page: #0d1117; --text: #e6edf3; --faint: #9198a1; --line: #3d444d;
          --good: #56d364; --good-fill: #12301c; --bad: #ff8f87; --bad-fill: #471a1c; }
}
body { margin: 2rem; background: var(--page); color: var(--text); font: 15px/1.45 system-ui, sans-serif; }
h1 { margin-bottom: 0; font-size: 1.6rem; }
h2 { margin: 2rem 0 .5rem; font-size: 1.2rem; }
h3 { margin: 1.2rem 0 .2rem; font-size: 1rem; }
h3, li, p, #blockers td { overflow-wrap: anywhere; }
ul { margin: .2rem 0; }
a { color: inherit; }
table { border-spacing: 0; }
th, td { padding: .3rem .6rem; border-bottom: 1px solid var(--line); text-align: left; vertical-align: top; }
meter { width: 6rem; margin-right: .5rem; }
.faint { color: var(--faint); }
.good { color: var(--good); }
.bad { color: var(--bad); }
#blockers td:first-child { white-space: nowrap; }
#grid { max-height: 85vh; overflow: auto; }
#grid th { position: sticky; background: var(--page); font-weight: normal; white-space: nowrap; }
#grid thead th { top: 0; z-index: 1; padding: .4rem; text-align: center; vertical-align: bottom; }
#grid thead span { max-height: 14rem; overflow: hidden; writing-mode: vertical-rl; rotate: 180deg; }
#grid tbody th { left: 0; max-width: 40vw; overflow: hidden; text-overflow: ellipsis; }
#grid td { padding: .3rem .4rem; text-align: center; white-space: nowrap; }
#grid td.good, #releases td.good { background: var(--good-fill); }
#grid td.bad, #releases td.bad { background: var(--bad-fill); font-weight: bold; }
#only:checked ~ #grid tr.converts { display: none; }
</style>
</head>
<body>
)";

std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : printable(text)) {
    const bool is_markup = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    result += is_markup ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return result;
}

bool has_details(const ModelCoverage& model) {
  return !model.is_supported() || !model.warnings.empty() || !differences_between_releases(model).empty();
}

std::string model_link(const Coverage& coverage, std::size_t index) {
  const ModelCoverage& model = coverage.models[index];
  if (!has_details(model)) return escaped(model.path);
  return fmt::format("<a href=\"#model-{}\">{}</a>", index, escaped(model.path));
}

std::string blocker_table(const Coverage& coverage, const std::vector<Coverage::Blocker>& blockers) {
  if (blockers.empty()) return {};
  std::string html =
      "<h2>Blockers</h2>\n<table id=\"blockers\">\n"
      "<thead><tr><th>Models stopped</th><th>Operator</th><th>Cause and remedy</th></tr></thead>\n<tbody>\n";
  for (const Coverage::Blocker& blocker : blockers) {
    html += fmt::format(R"(<tr><td><meter max="{0}" value="{1}"></meter>{1}</td><th>{2}</th><td>)",
                        coverage.models.size(), blocker.models.size(), escaped(blocker.op));
    for (const std::string& cause : blocker.causes) html += fmt::format("<div>{}</div>", escaped(cause));
    html += fmt::format("<div class=\"faint\">{}</div></td></tr>\n", escaped(blocker.remedy));
  }
  return html + "</tbody>\n</table>\n";
}

std::string release_table(const Coverage& coverage) {
  if (!coverage.compares_releases()) return {};
  std::string html = "<h2>Models and OpenVINO releases</h2>\n<table id=\"releases\">\n<thead><tr><th></th>";
  for (const Target& target : all_targets())
    html += fmt::format("<th scope=\"col\">{}</th>", to_string(target.release));
  html += "</tr></thead>\n<tbody>\n";
  for (std::size_t index = 0; index < coverage.models.size(); ++index) {
    html += fmt::format("<tr><th scope=\"row\">{}</th>", model_link(coverage, index));
    for (const ModelCoverage::InRelease& result : coverage.models[index].releases) {
      html += fmt::format("<td class=\"{}\">{}</td>", result.blockers.empty() ? "good" : "bad", verdict(result));
    }
    html += "</tr>\n";
  }
  return html + "</tbody>\n</table>\n";
}

/// The blockers in their order, then the other operators by name.
std::vector<std::string> columns_of(const Coverage& coverage, const std::vector<Coverage::Blocker>& blockers) {
  Tally others;
  for (const ModelCoverage& model : coverage.models) {
    for (const ModelCoverage::Operator& op : model.operators) ++others[op.name];
  }
  std::vector<std::string> columns;
  for (const Coverage::Blocker& blocker : blockers) {
    if (others.erase(blocker.op) > 0) columns.push_back(blocker.op);
  }
  for (const auto& [name, count] : others) columns.push_back(name);
  return columns;
}

std::string cell(const ModelCoverage& model, const std::string& name) {
  const auto op = std::ranges::lower_bound(model.operators, name, {}, &ModelCoverage::Operator::name);
  if (op == model.operators.end() || op->name != name) return "<td></td>";
  if (op->blocked > 0) {
    return fmt::format(R"(<td class="bad" title="{}: {} blocked">&#10007; {}</td>)", escaped(name), op->blocked,
                       op->count);
  }
  return fmt::format(R"(<td class="good" title="{}: {}">{}</td>)", escaped(name),
                     op->layers.empty() ? "not needed" : escaped(op->layers), op->count);
}

std::string grid(const Coverage& coverage, const std::vector<std::string>& columns) {
  std::string html =
      "<h2>Models and their operators</h2>\n"
      "<input type=\"checkbox\" id=\"only\"> <label for=\"only\">Hide the models that convert</label>\n"
      "<div id=\"grid\" tabindex=\"0\"><table>\n<thead><tr><th></th>";
  for (const std::string& name : columns) html += fmt::format("<th scope=\"col\"><span>{}</span></th>", escaped(name));
  html += "</tr></thead>\n<tbody>\n";
  for (std::size_t index = 0; index < coverage.models.size(); ++index) {
    const ModelCoverage& model = coverage.models[index];
    html += model.is_supported() ? R"(<tr class="converts"><th scope="row"><span class="good">&#10003;</span> )"
                                 : R"(<tr><th scope="row"><span class="bad">&#10007;</span> )";
    html += model_link(coverage, index) + "</th>";
    for (const std::string& name : columns) html += cell(model, name);
    html += "</tr>\n";
  }
  return html + "</tbody>\n</table></div>\n";
}

std::string details(const Coverage& coverage) {
  std::string html;
  for (std::size_t index = 0; index < coverage.models.size(); ++index) {
    const ModelCoverage& model = coverage.models[index];
    if (!has_details(model)) continue;
    html += fmt::format("<h3 id=\"model-{}\">{}</h3>\n<ul>\n", index, escaped(model.path));
    const auto item = [&html](std::string_view style, std::string_view label, const std::string& text) {
      html += fmt::format("<li><span class=\"{}\">{}:</span> {}</li>\n", style, label, escaped(text));
    };
    if (!model.error.empty()) item("bad", "Error", model.error);
    for (const Problem& blocker : model.blockers) item("bad", "Blocker", to_string(blocker));
    for (const Problem& warning : model.warnings) item("faint", "Warning", to_string(warning));
    for (const std::string& line : differences_between_releases(model)) item("faint", "OpenVINO", line);
    if (model.cut) item("good", "Cut", to_string(*model.cut));
    html += "</ul>\n";
  }
  return html.empty() ? html : "<h2>Details</h2>\n" + html;
}

}  // namespace

std::string to_html(const Coverage& coverage) {
  const std::vector<Coverage::Blocker> blockers = coverage.ranked_blockers();
  return fmt::format(
      "{}<h1>onnx2ir coverage</h1>\n<p id=\"verdict\">Supported in {}: {} of {}</p>\n{}{}{}{}</body>\n</html>\n", kHead,
      format_name(*coverage.target), coverage.supported_count(), counted(coverage.models.size(), "model"),
      release_table(coverage), blocker_table(coverage, blockers), grid(coverage, columns_of(coverage, blockers)),
      details(coverage));
}

}  // namespace onnx2ir
