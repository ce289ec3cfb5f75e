#pragma once

#include <string_view>

#include "converter/targets/target.hpp"

namespace onnx2ir {

/// The oldest target that takes an operator of the mapping table, given static shapes and constant parameters.
/// This is for the user to read: a conversion judges each layer by itself.
Release oldest_release_for(std::string_view op);

}  // namespace onnx2ir
