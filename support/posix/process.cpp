#include "support/process.hpp"

#include <cstdio>
#include <cstdlib>
#include <sstream>

namespace onnx2ir {

std::vector<std::string> program_arguments(int count, char** values) { return {values + 1, values + count}; }

std::vector<std::string> library_folders() {
  const char* const list = std::getenv("LD_LIBRARY_PATH");  // NOLINT(concurrency-mt-unsafe): set only at the start
  std::istringstream stream(list != nullptr ? list : "");
  std::vector<std::string> folders;
  for (std::string folder; std::getline(stream, folder, ':');) folders.push_back(folder);
  return folders;
}

std::string python_output(const std::string& script) {
  const std::string command = "python3 -c \"" + script + "\" 2>/dev/null";
  std::FILE* const pipe = popen(command.c_str(), "r");  // NOLINT(*-command-processor, cert-env33-c): our own text
  if (pipe == nullptr) return {};
  std::string output;
  for (int letter = std::fgetc(pipe); letter != EOF; letter = std::fgetc(pipe)) output += static_cast<char>(letter);
  pclose(pipe);
  return output;
}

void share_allocator_with_plugins() {
  // oneTBB would otherwise load its helpers with RTLD_DEEPBIND.
  setenv("TBB_ENABLE_SANITIZERS", "1", 0);  // NOLINT(concurrency-mt-unsafe): there is no other thread yet
}

}  // namespace onnx2ir
