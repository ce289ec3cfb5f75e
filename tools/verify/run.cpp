#include "tools/verify/run.hpp"

#include <filesystem>

#include "converter/foreign_ir/read.hpp"
#include "ir/xml/read.hpp"
#include "runtime/executor.hpp"
#include "runtime/helpers/convert.hpp"
#include "runtime/npy.hpp"
#include "support/in_file.hpp"
#include "support/output_file.hpp"
#include "support/path.hpp"
#include "tools/verify/feed.hpp"

namespace onnx2ir {
namespace {

void save_npy(const Tensor& tensor, const std::string& path) {
  const Tensor stored = runtime::convert(tensor, runtime::npy_element_type(tensor.element()));
  OutputFile file(path);
  file.append(runtime::npy_header(stored));
  file.append(stored.bytes());
  OutputFile::commit({&file});
}

std::string output_path(const std::string& folder, std::size_t index, const std::vector<InputFile>& inputs) {
  std::string path = to_text(to_path(folder) / fmt::format("output_{}.npy", index));
  for (const InputFile& input : inputs) {
    if (is_same_file(input.path, path)) {
      throw Error(fmt::format("output {} would overwrite the input {}", index, quote(path)),
                  "choose another folder with -o");
    }
  }
  return path;
}

}  // namespace

std::vector<WrittenOutput> run_model(const std::string& xml_path, const std::vector<std::string>& inputs,
                                     const std::string& folder) {
  if (!xml::is_ir_file(xml_path)) {
    throw Error(fmt::format("{} is not an IR file", quote(xml_path)), "convert the model first, and run its .xml");
  }
  const Graph graph = in_file(xml_path, [&] { return read_any_ir(xml_path); });
  const std::vector<InputFile> files = in_file(xml_path, [&] { return resolve_input_files(inputs, graph); });
  std::vector<WrittenOutput> outputs;
  for (const Layer* output : graph.outputs()) {
    outputs.push_back({output->name(), {}, output_path(folder, outputs.size(), files)});
  }

  const Feed feed = load_feed(files);
  runtime::Session session;
  const Tensors results =
      in_file(xml_path, [&] { return runtime::Executor(graph).run(session, inputs_for(graph, feed)); });
  for (std::size_t index = 0; index < results.size(); ++index) {
    outputs[index].type = results[index].type();
    save_npy(results[index], outputs[index].path);
  }
  return outputs;
}

}  // namespace onnx2ir
