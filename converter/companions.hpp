#pragma once

#include "converter/convert.hpp"

namespace onnx2ir {

/// The folder of a language model's configuration and tokenizer. On the Hub, the ONNX files are in one below it.
std::string model_folder_of(const std::string& model_path);

/// Writes the files beside the .xml that Ultralytics and OpenVINO GenAI read. One that is not ours is left alone.
void write_companions(const Conversion& conversion, WrittenIr& written);

}  // namespace onnx2ir
