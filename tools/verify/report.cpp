// A verification in words.

#include "support/text.hpp"
#include "tools/verify/verify.hpp"

namespace onnx2ir {
namespace {

std::string describe(const std::optional<WeightCheck>& weights) {
  if (!weights) return "checked by running alone";
  if (!weights->damage) return counted(weights->tensor_count, "tensor") + ", as a fresh conversion gives them";
  return fmt::format("those of layer {} differ from a fresh conversion's: {}", quote(weights->damage->name),
                     to_string(*weights->damage));
}

std::string describe(const OpenVinoTrial& trial) {
  std::string text;
  for (const Difference& output : trial.outputs) {
    text += fmt::format("  OpenVINO   {}: {}\n", printable(output.name), to_string(output));
  }
  const std::string precision = trial.default_precision.empty() ? "" : ", " + trial.default_precision;
  for (Difference output : trial.default_outputs) {
    // The tolerance is not meant for this precision.
    output.wrong_count = 0;
    text += fmt::format("  OpenVINO   {} at the default precision{}: {}\n", printable(output.name), precision,
                        to_string(output));
  }
  return trial.failure.empty() ? text : text + fmt::format("  OpenVINO   failed: {}\n", trial.failure);
}

std::string describe(const Trial& trial) {
  std::string text = fmt::format("  Inputs     {}\n", trial.inputs);
  for (const Difference& output : trial.outputs) {
    text += fmt::format("  Output     {} {}: {}\n", printable(output.name), output.expected, to_string(output));
  }
  if (!trial.failure.empty()) {
    text += fmt::format("  Not run    {}\n", trial.failure);
  } else if (const std::optional<Difference>& first = trial.first_divergence) {
    text += fmt::format("  Diverges   first at tensor {}: {}\n", quote(first->name), to_string(*first));
  } else {
    text += fmt::format("  Inside     {} compared, of which none diverges by itself\n",
                        counted(trial.inner_count, "tensor"));
  }
  return trial.openvino ? text + describe(*trial.openvino) : text;
}

}  // namespace

std::string to_string(const Verification& verification) {
  std::string text;
  for (const Trial& trial : verification.trials) text += describe(trial);
  text += fmt::format("  Weights    {}\n", describe(verification.weights));
  text += verification.openvino.empty()
              ? "  Engine     the built-in runtime; OpenVINO was not involved (see --engine openvino)\n"
              : fmt::format("  Engine     the built-in runtime, and OpenVINO {}\n", verification.openvino);
  return text + fmt::format("  Verified   {} (tolerance {})", verification.passed() ? "yes" : "NO: the models differ",
                            verification.tolerance);
}

}  // namespace onnx2ir
