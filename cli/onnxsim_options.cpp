#include "cli/onnxsim_options.hpp"

#include <cmath>

#include "converter/options/values.hpp"
#include "support/text.hpp"

namespace onnx2ir::cli {
namespace {

using editing::Edit;
using enum Option::Kind;

constexpr const char* kGroup = "As in onnxsim";

/// The passes of onnxoptimizer, by how their names begin, and our edits that do their work.
constexpr auto kEditsOfPasses = std::to_array<std::pair<std::string_view, Edit>>({
    {"eliminate_nop_dropout", Edit::dropout},
    {"eliminate_nop_", Edit::no_ops},
    {"eliminate_identity", Edit::no_ops},
    {"eliminate_if_", Edit::branches},
    {"eliminate_shape_", Edit::folding},
    {"eliminate_slice_after_shape", Edit::folding},
    {"eliminate_common_", Edit::sharing},
    {"eliminate_duplicate_", Edit::sharing},
    {"eliminate_consecutive_", Edit::fusion},
    {"fuse_bn_", Edit::batch_norm},
    {"fuse_matmul_add_", Edit::gemm},
    {"fuse_matmul_add_", Edit::fusion},
    {"fuse_consecutive_", Edit::merging},
    {"fuse_", Edit::fusion},
});

void skip_optimization(Text pass, std::set<Edit>& skipped) {
  if (pass == "nop" || pass == "rewrite_where") return;
  bool is_known = false;
  for (const auto& [stem, edit] : kEditsOfPasses) {
    if (pass.empty() ? edit == Edit::folding : !pass.starts_with(stem)) continue;
    skipped.insert(edit);
    is_known = true;
    // A narrower stem further up says all, unless two kinds of edit share the work.
    if (!pass.empty() && edit != Edit::gemm && edit != Edit::merging) break;
  }
  if (is_known) return;
  throw Error(fmt::format("{} cannot be skipped", quote(pass)),
              "dead nodes and unused initializers always go, and Constant nodes always become initializers");
}

/// "1.5MB", or "1M". The units are powers of 1024.
std::size_t parse_size(Text text) {
  const std::size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::optional<double> number = parse_number<double>(text.substr(0, end));
  std::string unit = lower_case(text.substr(end));
  if (unit.ends_with('b')) unit.pop_back();
  const std::size_t power = unit.empty() ? 0 : std::string_view(" kmgt").find(unit);
  require(number && power <= 4 && unit.size() <= 1, "{} is not a size such as 100KB", quote(text));
  return static_cast<std::size_t>(std::min(std::ldexp(*number, static_cast<int>(10 * power)), 0x1p62));
}

std::string given(Text value) {
  require(!value.empty(), "needs a value");
  return value;
}

std::vector<Option> refusals() {
  return {
      refused("--mutable-initializer,--initializers-as-non-constants", flag,
              "initializers are always constants; turn those that you want to change into inputs first"),
      refused("--skip-shape-inference", flag,
              "shapes are always worked out; --skip-constant-folding leaves their nodes in"),
      refused("--enable-optimization", list, "there are no further passes: all are on unless they are skipped"),
      refused("--enable-onnxruntime-optimization", flag,
              "save the result from ONNX Runtime, with optimized_model_filepath"),
      refused("--check-atol", list, "the tolerance scales with each tensor's values; set it with --check-rtol"),
      refused("--certify", flag, "nothing is proved; compare the two models with --verify"),
      refused("--target-opset", list, "the opset is kept; change it first with onnx.version_converter"),
      refused("--inline-functions", flag, "calls are kept, and seen through; inline them first with onnx.inliner"),
      refused("--providers,--cuda", list, "constants are folded by the built-in runtime; leave the flag out"),
      refused("--profile,--ort-profile,--merge-ort-profile,--node-reduction-plot,--graph-diff", list,
              "no trace or picture is drawn; the summary gives the operators before and after"),
      refused("--list-default-optimizers,--list-other-optimizers", flag, "'onnx2ir ops --passes' lists the passes"),
      refused("--emit-mlir,--mlir-target,--onnx-mlir,--emit-coreml,--coreml-format,--coreml-compute-units,"
              "--coreml-io-dtype,--coreml-minimum-deployment-target,--emit-tflite,--tflite-optimize,--tflite-backend,"
              "--tflite-int8,--tflite-calibration-samples,--tflite-io-dtype,--tflite-flex,--tflite-layout,"
              "--tflite-edgetpu,--tflite-edgetpu-compiler,--tflite-edgetpu-check",
              list, "only ONNX is written; give the result to that format's own converter"),
      refused("--dynamic-quantize,--dynamic-quantize-matmul-integer-to-float,--ternary-quantize,--weight-only-quantize,"
              "--weight-only-quantize-int4,--weight-only-quantize-int16,--weight-only-quantize-int8-block,"
              "--fp16-quantize,--bf16-quantize,--fp8-quantize,--fp8-format,--static-quantize,--static-quantize-int16,"
              "--qoperator-quantize,--qoperator-quantize-elementwise,--qoperator-quantize-activation,"
              "--qoperator-quantize-concat,--qoperator-quantize-softmax,--qoperator-quantize-pool,"
              "--qoperator-quantize-where,--qoperator-quantize-gemm,--calibration-dataset,--calibration-samples,"
              "--calibration-method",
              list,
              "values are kept; quantise with onnxruntime.quantization, or convert with --fp16 or --compress-weights"),
  };
}

}  // namespace

InputSpec parse_onnxsim_shape(const std::string& text) {
  const std::size_t colon = text.rfind(':');
  const bool is_named = colon != std::string::npos;
  InputSpec spec = parse_input_specs(fmt::format("[{}]", text.substr(is_named ? colon + 1 : 0))).at(0);
  if (is_named) spec.name = text.substr(0, colon);
  return spec;
}

std::vector<Option> onnxsim_flags(SimplifyOptions& options) {
  std::set<Edit>& skipped = options.settings.skipped;
  VerifyOptions& check = options.verification;
  std::vector<Option> flags{
      {"--skip-optimization,--skip-optimizer", "[PASS...]", "Skip these passes of onnxoptimizer, or all but folding",
       list, [&skipped](Text v) { skip_optimization(v, skipped); }},
      {"--skip-fuse-bn", "", "Leave BatchNormalization as it is", flag,
       [&skipped](Text) { skipped.insert(Edit::batch_norm); }},
      {"--skip-constant-folding", "", "Leave nodes on constants in", flag,
       [&skipped](Text) { skipped.insert(Edit::folding); }},
      {"--unused-output", "NAME...", "Remove these outputs", list,
       [&options](Text v) { options.unused_outputs.push_back(given(v)); }},
      {"--no-large-tensor", "[SIZE]", "Let no fold add more than this to the file (default: 1KB)", list,
       [&options](Text v) { options.settings.most_growth = parse_size(v.empty() ? "1KB" : v); }},
      {"--save-as-external-data", "", "Put the weights in a file of their own", flag,
       [&options](Text) { options.largest_single_file = 0; }},
      {"--external-data-threshold", "SIZE", "The same, if the model is larger than this", single,
       [&options](Text v) { options.largest_single_file = std::min(options.largest_single_file, parse_size(v)); }},
      {"--test-input-shape", "NAME:SIZES...", "Input shapes for the comparison alone", list,
       [&check](Text v) { check.shapes.push_back(parse_onnxsim_shape(given(v))); }},
      {"--input-data-path", "NAME:FILE...", "Inputs for the comparison, as .npy files", list,
       [&check](Text v) {
         std::string& file = check.input_files.emplace_back(given(v));
         if (const std::size_t colon = file.rfind(':'); colon != std::string::npos) file[colon] = '=';
       }},
      {"--check-rtol", "X", "The relative error that the comparison allows", single,
       [&check](Text v) {
         check.tolerance = parse_number<double>(v);
         require(check.tolerance >= 0, "must be a number that is not negative");
       }},
      {"--input-fill", "", "", single,
       [](Text v) { require(v == "random", "only random inputs are made up; give others with --input-data-path"); }},
      // These ask for what is done anyway, or do nothing in onnxsim either.
      {"--enable-fuse-bn,--dynamic-input-shape,--include-subgraph,--skip-schema-import,--no-certify", "", "", flag,
       [](Text) {}},
      {"--custom-lib", "", "", single, [](Text) {}},
  };
  for (Option& option : flags) option.group = kGroup;
  return flags + refusals();
}

}  // namespace onnx2ir::cli
