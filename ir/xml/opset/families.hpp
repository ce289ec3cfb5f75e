#pragma once

#include "ir/xml/opset/forms.hpp"

namespace onnx2ir::xml {

Family attention_family();
Family control_family();
Family convolution_family();
Family detection_family();
Family elementwise_family();
Family indexing_family();
Family movement_family();
Family recurrent_family();
Family reduction_family();
Family sampling_family();
Family special_family();
Family state_family();

/// "recurrent" for "LSTMCell"; empty if no family reads the operation. A family is in the file of its name.
std::string_view family_reading(std::string_view operation);

}  // namespace onnx2ir::xml
