#include "ir/error.hpp"

namespace onnx2ir {

void throw_error(fmt::string_view format, fmt::format_args args) { throw Error(fmt::vformat(format, args)); }

}  // namespace onnx2ir
