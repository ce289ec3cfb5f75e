#pragma once

#include <string>
#include <vector>
#include "frontends/onnx/model.hpp"
#include "ir/builder.hpp"
#include "ir/xml/net.hpp"

namespace onnx2ir {

/// As `xml::read_ir`, but also for the operations that only other converters write.
Graph read_any_ir(const xml::Net& net, ConstantEvaluator& folding);
/// No layer is folded away.
Graph read_any_ir(const std::string& xml_path);

/// An IR as a model with a node for each layer, to be cut and reshaped as ONNX is.
frontend::Model ir_as_model(const std::string& xml_path);

/// What reading leaves out.
std::vector<Problem> reading_warnings(const xml::Net& net);

}  // namespace onnx2ir
