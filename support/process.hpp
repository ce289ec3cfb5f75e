#pragma once

#include <string>
#include <vector>

namespace onnx2ir {

/// The program's arguments without its name, in UTF-8 where the system has another encoding for them.
std::vector<std::string> program_arguments(int count, char** values);

/// The folders that the system searches first for shared libraries, as the user has set them.
std::vector<std::string> library_folders();

/// What the Python on the path prints for a script, which holds no quotation marks. Empty if there is no Python.
std::string python_output(const std::string& script);

/// For a program with a malloc of its own, which the libraries that OpenVINO loads must use too. Call it first of all.
void share_allocator_with_plugins();

}  // namespace onnx2ir
