#include "frontends/onnx/wrong_file.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "frontends/onnx/wire.hpp"
#include "support/text.hpp"

namespace onnx2ir::frontend {
namespace {

using namespace std::string_view_literals;

struct Mistake {
  std::size_t offset;
  std::string_view magic;
  std::string_view what;
  std::string_view remedy;
  /// If not empty, the start of the file must hold this too.
  std::string_view mark;
};

constexpr std::size_t kInspectedSize = 4096;

constexpr auto kUnpack = "unpack it and pass the .onnx file inside"sv;
constexpr auto kDownload = R"(download the file itself, with the site's "raw" or "download" link)"sv;
constexpr auto kTorchExport = "load it in PyTorch and export the model with torch.onnx.export"sv;
constexpr auto kOriginal = "pass the model that it was made from, exported to ONNX"sv;
constexpr auto kTensorFlowExport = "convert it to ONNX with tf2onnx"sv;
constexpr auto kPassTheModel = "pass the .onnx file"sv;

// The first match counts.
constexpr auto kBinaryMistakes = std::to_array<Mistake>({
    {0, "PK\3\4", "a PyTorch checkpoint (a zip archive)", kTorchExport, "data.pkl"},
    {0, "PK\3\4", "a Keras model (a zip archive)", kTensorFlowExport, "keras_version"},
    {0, "PK\3\4", "a zip archive of NumPy arrays", kPassTheModel, ".npy"},
    {0, "PK\3\4", "a zip archive", kUnpack},
    {8, "{\"", "a safetensors file of weights",
     "export the model that uses them to ONNX, for example with `optimum-cli export onnx`"},
    {0, "\x1F\x8B", "compressed with gzip", kUnpack},
    {0, "BZh", "compressed with bzip2", kUnpack},
    {0,
     "\xFD"
     "7zXZ",
     "compressed with xz", kUnpack},
    {0, "\x28\xB5\x2F\xFD", "compressed with Zstandard", kUnpack},
    {0, "7z\xBC\xAF", "a 7-Zip archive", kUnpack},
    {0, "Rar!", "a RAR archive", kUnpack},
    {257, "ustar", "a tar archive", kUnpack},
    {0, "\x80\x02", "a Python pickle, such as a PyTorch checkpoint", kTorchExport},
    {0, "\x80\x03", "a Python pickle, such as a PyTorch checkpoint", kTorchExport},
    {0, "\x80\x04", "a Python pickle, such as a PyTorch checkpoint", kTorchExport},
    {0, "\x80\x05", "a Python pickle, such as a PyTorch checkpoint", kTorchExport},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model", kTensorFlowExport},
    {4, "TFL3", "a TensorFlow Lite model", kTensorFlowExport},
    {0, "\n", "a TensorFlow graph", kTensorFlowExport, "\x12\x0BPlaceholder"},
    {0, "\x08\x01\x12", "a TensorFlow SavedModel", kTensorFlowExport, "\x0BPlaceholder"},
    {4, "ORTM", "a model in ONNX Runtime's own .ort format", kOriginal},
    {0, "GGUF", "a GGUF model", kOriginal},
    {0, "ftrt", "a TensorRT engine", kOriginal},
    {0, "\x93NUMPY", "a NumPy array", kPassTheModel},
    {0, "\x89PNG", "a PNG image", kPassTheModel},
    {0, "\xFF\xD8\xFF", "a JPEG image", kPassTheModel},
    {0, "\0\0\0\0\0\0\0\0"sv, "a file that starts with zeros, such as an unfinished download", "download it again"},
});

// Matched in lower case, after any white space.
constexpr auto kTextMistakes = std::to_array<Mistake>({
    {0, "version https://git-lfs", "a Git LFS pointer", "run `git lfs pull`, or download the file itself"},
    {0, "/annex/objects/", "a git-annex pointer", "run `git annex get`"},
    {0, "<", "a web page (HTML)", kDownload, "html"},
    {0, "<", "an OpenVINO IR", kPassTheModel, "<net "},
    {0, "", "a model in a text format", "load it with onnx.load and save it as .onnx", "ir_version"},
    {0, "<", "an XML document, such as a server's error message", kDownload},
    {0, "{", "a JSON document, such as a configuration or a server's error message", kPassTheModel},
});

[[noreturn]] void refuse(const Mistake& mistake) {
  throw Error(fmt::format("this is {}, not an ONNX model", mistake.what), std::string(mistake.remedy));
}

void refuse_matching(std::span<const Mistake> mistakes, std::string_view start) {
  for (const Mistake& mistake : mistakes) {
    if (start.size() >= mistake.offset && start.substr(mistake.offset).starts_with(mistake.magic) &&
        start.find(mistake.mark) != std::string_view::npos) {
      refuse(mistake);
    }
  }
}

bool is_text(std::string_view start) {
  return std::ranges::none_of(start, [](unsigned char byte) { return byte < '\t' || (byte > '\r' && byte < ' '); });
}

}  // namespace

void refuse_known_mistake(Bytes bytes) {
  std::string_view start = wire::as_text(bytes).substr(0, kInspectedSize);
  refuse_matching(kBinaryMistakes, start);
  if (start.empty() || !is_text(start)) return;
  if (start.starts_with("\xEF\xBB\xBF")) start.remove_prefix(3);
  start.remove_prefix(std::min(start.find_first_not_of(" \t\r\n"), start.size()));
  refuse_matching(kTextMistakes, lower_case(start));
  const std::string_view first_line = start.substr(0, std::min<std::size_t>(start.find_first_of("\r\n"), 60));
  refuse({.what = fmt::format("a text file that starts with {}", quote(first_line)), .remedy = kDownload});
}

void require_whole_message(Source& source) {
  const Bytes bytes = source.bytes();
  if (bytes.empty()) throw Error("the file is empty", "download or export it again");
  try {
    for (const wire::Field& field : wire::Fields(bytes)) source.passed(field.whole);
  } catch (const wire::Malformed& error) {
    // Arbitrary bytes also claim fields longer than the file, but every exporter starts with the IR version.
    if (error.missing_bytes() == 0 || bytes.front() != std::byte{0x08}) throw;
    throw Error(fmt::format("the file is truncated: it ends after {}, at least {} too early",
                            counted(bytes.size(), "byte"), error.missing_bytes()),
                "download or copy it again");
  }
}

}  // namespace onnx2ir::frontend
