#pragma once

#include <stdexcept>

#include "converter/convert.hpp"
#include "onnx2ir/tools.hpp"
#include "tools/verify/verify.hpp"

// What the C++ library shares with the Python module.
namespace onnx2ir {

/// The fields that are set, under their names in the option table and spelled as on the command line.
Graph::Metadata spell_options(const Options& options);

Converted convert_source(const ModelSource& source, const std::string& destination, const ConvertOptions& options);

/// `options` brings what `settings` cannot hold.
Verified verify_files(const std::string& model_path, const std::string& xml_path, const VerifySettings& settings,
                      VerifyOptions options);

/// What `work` returns. Whatever it throws becomes an `Exception` with a complete message.
template <class Exception, class Work>
auto throwing(const Work& work) {
  try {
    return work();
  } catch (const std::invalid_argument&) {
    throw;
  } catch (const std::exception& failure) {
    throw Exception(describe_failure(failure));
  }
}

/// Throws std::invalid_argument, naming the option, if one is malformed.
inline ConvertOptions checked_options(const Graph::Metadata& given) {
  return throwing<std::invalid_argument>([&given] { return parse_options(given); });
}

}  // namespace onnx2ir
