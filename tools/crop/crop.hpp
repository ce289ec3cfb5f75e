#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace onnx2ir::crop {

struct Request {
  std::string library;
  std::string mapping;
  /// IR files of any version.
  std::vector<std::string> models;
  /// May be the library itself, which is then replaced atomically.
  std::string output;
};

struct Report {
  struct Extent {
    std::size_t objects = 0;
    std::size_t bytes = 0;
  };

  /// The layer types that the models use and the mapping lists, sorted.
  std::vector<std::string> kept_layers;
  /// Those that it does not list: the library is taken not to compute them.
  std::vector<std::string> unlisted_layers;
  Extent before;
  Extent after;
};

/// Writes the library without the objects that the mapping gives only to layers that the models lack.
/// If it throws, no file has changed.
Report crop_library(const Request& request);

struct FoundModels {
  std::vector<std::string> models;
  /// The .xml files that are not IR.
  std::vector<std::string> skipped;
};

/// The IR files in a folder and below it, sorted. Throws if there are none.
FoundModels find_models(const std::string& folder);

}  // namespace onnx2ir::crop
