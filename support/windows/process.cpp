#include "support/process.hpp"
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include "support/windows/win32.hpp"

namespace onnx2ir {

std::vector<std::string> program_arguments(int /*count*/, char** /*values*/) {
  int count = 0;
  wchar_t** const words = CommandLineToArgvW(GetCommandLineW(), &count);
  std::vector<std::string> arguments;
  for (int index = 1; index < count; ++index) arguments.push_back(win32::narrow(words[index]));
  LocalFree(static_cast<HLOCAL>(words));
  return arguments;
}

std::vector<std::string> library_folders() {
  const wchar_t* const list = _wgetenv(L"PATH");
  std::istringstream stream(list != nullptr ? win32::narrow(list) : "");
  std::vector<std::string> folders;
  for (std::string folder; std::getline(stream, folder, ';');) folders.push_back(folder);
  return folders;
}

std::string python_output(const std::string& script) {
  // The shell would otherwise run a program of that name that came with a model.
  _wputenv(L"NoDefaultCurrentDirectoryInExePath=1");
  std::FILE* const pipe = _wpopen(win32::wide("python -X utf8 -c \"" + script + "\" 2>nul").c_str(), L"rb");
  if (pipe == nullptr) return {};
  std::string output;
  for (int letter = std::fgetc(pipe); letter != EOF; letter = std::fgetc(pipe)) output += static_cast<char>(letter);
  _pclose(pipe);
  return output;
}

/// Each library has its own allocator on Windows.
void share_allocator_with_plugins() {}

}  // namespace onnx2ir
