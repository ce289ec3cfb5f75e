#pragma once

#include <map>
#include <string>
#include <vector>

#include "ir/graph.hpp"

namespace onnx2ir {

/// Tensors for a model's inputs, by name.
using Feed = std::map<std::string, Tensor>;

/// Reads a .npy file or an ONNX TensorProto, told by content.
Tensor load_tensor_file(const std::string& path);

struct InputFile {
  std::string name;
  std::string path;
};

/// Reads arguments of the form NAME=FILE, where either part may hold a '='. A bare FILE is for the input at its place.
std::vector<InputFile> resolve_input_files(const std::vector<std::string>& arguments, const Graph& graph);

Feed load_feed(const std::vector<InputFile>& files);

/// The graph's inputs in order. Since IR v7 lacks scalars and most element types, a scalar may stand for a list of one,
/// and a tensor of another type is converted if that changes no value.
Tensors inputs_for(const Graph& graph, const Feed& feed);

/// The Input layer of that name, or null.
const Layer* find_input(const Graph& graph, const std::string& name);

}  // namespace onnx2ir
