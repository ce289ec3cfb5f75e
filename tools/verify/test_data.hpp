#pragma once

#include <string>
#include <vector>

#include "tools/verify/feed.hpp"

namespace onnx2ir {

struct DataSet {
  std::string folder;
  Feed inputs;
  /// In the graph's order.
  Tensors outputs;
};

/// The folder itself if it holds input_0.pb, output_0.pb and so on, else its test_data_set_N subfolders.
std::vector<std::string> find_data_sets(const std::string& folder);

DataSet load_data_set(const std::string& folder, const Graph& graph);

}  // namespace onnx2ir
