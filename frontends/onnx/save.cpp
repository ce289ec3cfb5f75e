#include "frontends/onnx/save.hpp"

#include <algorithm>
#include <climits>
#include <filesystem>

#include "frontends/onnx/write.hpp"
#include "support/output_file.hpp"
#include "support/path.hpp"
#include "support/text.hpp"

namespace onnx2ir::frontend {
namespace {

namespace fs = std::filesystem;

/// What protobuf can parse.
constexpr std::size_t kLargestMessage = INT_MAX;

/// The folder entry that a file renamed to `path` would take. A link there is replaced, not followed.
fs::path entry_of(const std::string& text) {
  const fs::path path = to_path(text);
  std::error_code error;
  return fs::weakly_canonical(fs::absolute(path, error).parent_path(), error) / path.filename();
}

bool would_replace(const std::string& output, const std::string& input) {
  return entry_of(output) == entry_of(input) || entry_of(output) == to_path(real_path(input));
}

bool would_replace_any(const std::string& output, std::span<const std::string> inputs) {
  return path_exists(output) &&
         std::ranges::any_of(inputs, [&](const std::string& input) { return would_replace(output, input); });
}

/// The origin's data may be replaced only together with the origin.
std::string data_path_for(const std::string& path, std::span<const std::string> inputs) {
  if (!inputs.empty() && would_replace(path, inputs.front())) return path + ".data";
  std::string candidate = path + ".data";
  for (int number = 1; would_replace_any(candidate, inputs); ++number)
    candidate = fmt::format("{}.{}.data", path, number);
  return candidate;
}

void fill(OutputFile& file, std::span<const Placement> placements, std::size_t size) {
  file.extend(size);
  WeightStream stream(file);
  for (const Placement& placement : placements) stream.add(placement);
  stream.finish();
}

}  // namespace

std::vector<SavedFile> save_model(const Model& model, Source& origin, const std::string& path,
                                  std::size_t largest_single_file) {
  EncodedModel encoded = encode_model(model, origin, "");
  // Only now has every tensor been visited, those of types that the IR lacks included.
  const std::vector<std::string> inputs = origin.files();
  const bool had_external_data = inputs.size() > 1;
  if (had_external_data && would_replace_any(path, std::span(inputs).subspan(1))) {
    throw Error(fmt::format("the output {} holds the model's own weights", quote(path)), "choose another name");
  }
  const std::string data_path = data_path_for(path, inputs);
  if (had_external_data || encoded.message.size() > std::min(kLargestMessage, largest_single_file)) {
    encoded = encode_model(model, origin, to_text(to_path(data_path).filename()));
  }
  require(encoded.message.size() <= kLargestMessage,
          "even without its weights, the model is over ONNX's limit of 2 GiB");

  OutputFile file(path);
  if (encoded.data.empty()) {
    fill(file, encoded.message.placements(), encoded.message.size());
    OutputFile::commit({&file});
    return {{path, file.size()}};
  }
  OutputFile data(data_path);
  fill(data, encoded.data, encoded.data_size);
  fill(file, encoded.message.placements(), encoded.message.size());
  OutputFile::commit({&data, &file});
  return {{path, file.size()}, {data_path, data.size()}};
}

}  // namespace onnx2ir::frontend
