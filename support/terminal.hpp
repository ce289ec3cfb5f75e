#pragma once

namespace onnx2ir {

/// Makes a closed pipe or a limit on file size an ordinary failure to write, instead of the end of the process, and
/// opens any standard stream that is closed. A mapped file that shrinks ends it with a message. For a program's start.
void prepare_standard_streams();

bool is_standard_error_a_terminal();

}  // namespace onnx2ir
